"""Intervals for a function of the coefficients that bends within its own margin of error.

The delta method's ends are those of the tangent at b ± c V g / √(g'V g), for the gradient g. A slope among rare events
is nearly exponential there, so a low estimate has a small error too. The interval then takes in the function's own
values at those two points.
"""

from dataclasses import dataclass

import numpy as np

from betahat.inference.allowance import Allowance
from betahat.inference.coefficients import Coefficients, Meat
from betahat.inference.distributions import USUAL_LEVEL, critical_value
from betahat.numerics.arrays import Floats

_CAUSE = "the function bends within it"
_MATTERS = 1.25  # of the usual margin. What is short by less on one side is long on the other, and keeps its level


def moves_to_ends(coefficients: Coefficients, contrast: Floats, margin: float) -> Floats:
    """The two changes in the coefficients, as columns, that move the tangent by ∓`margin`."""
    root = np.dot(contrast, coefficients.meat.root)
    move = np.dot(coefficients.bread, coefficients.meat.root) @ root * (margin / (root @ root))
    return np.column_stack([-move, move])


def bent(changes: Floats, margin: float) -> tuple[float, float]:
    """From the function's changes at those points: the shift and the error of a normal interval that holds them."""
    if not (np.isfinite(changes).all() and np.abs(changes).max() > _MATTERS * margin):
        return 0.0, 0.0
    return float(changes.mean()), float(np.ptp(changes) / 2 / critical_value(np.inf, USUAL_LEVEL))


def allowance_of(bends: list[tuple[float, float]]) -> Allowance:
    shifts, errors = np.array(bends).T
    return Allowance(shifts, errors, np.inf, _CAUSE)


@dataclass(frozen=True)
class Bends:
    """A meat's `allowances`, for functions that are known by the bytes of their contrasts."""

    by_contrast: dict[bytes, tuple[float, float]]

    def __call__(self, _: Meat, contrasts: Floats) -> Allowance:
        return allowance_of([self.by_contrast.get(own.tobytes(), (0.0, 0.0)) for own in contrasts])
