"""Transforms that learn from the data once, and are then frozen: for every row block, and for prediction.

To add one, write a function of a `Learner` and its settings that returns a `Basis`, and list it in LEARNED.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

from betahat import limits
from betahat.design.learning import Learner
from betahat.errors import DataError, SpecError
from betahat.language.arithmetic import constant, constants, whole_number
from betahat.language.nodes import Node, Number
from betahat.numerics.arrays import Floats
from betahat.numerics.threads import add

_NO, _YES, _CUBIC = Number(0.0), Number(1.0), Number(3.0)
_HIGHEST_DEGREE = 50


class Basis(ABC):
    """A function of one column that gives one column, or `width` of them as rows."""

    @property
    def width(self) -> int | None:
        return None

    @abstractmethod
    def __call__(self, x: Floats, order: int) -> Any:
        """The derivative of this order; order 0 is the value."""


@dataclass(frozen=True)
class Standardised(Basis):
    centre: float
    spread: float

    def __call__(self, x: Floats, order: int) -> Any:
        return (x - self.centre) / self.spread if order == 0 else np.full_like(x, (order == 1) / self.spread)


@dataclass(frozen=True)
class Polynomials(Basis):
    """p[k + 1] = ((x - centres[k]) p[k] - falls[k] p[k - 1]) / lengths[k], from p[0] = first."""

    first: float
    centres: tuple[float, ...]
    falls: tuple[float, ...]
    lengths: tuple[float, ...]

    @property
    def width(self) -> int:
        return len(self.centres)

    def __call__(self, x: Floats, order: int) -> Floats:
        rows = np.zeros((self.width + 2, len(x)))
        rows[1] = self.first * (order == 0)
        lower = [self.first * (order == 1), *self(x, order - 1)] if order else []
        for k, (centre, fall, length) in enumerate(zip(self.centres, self.falls, self.lengths, strict=True)):
            rows[k + 2] = ((x - centre) * rows[k + 1] - fall * rows[k] + (order * lower[k] if order else 0)) / length
        return rows[2:]


@dataclass(frozen=True, eq=False)
class Splines(Basis):
    spline: Any
    bounds: tuple[float, float] | None  # beyond these it goes on as a straight line

    @property
    def width(self) -> int:
        return int(self.spline.c.shape[1])

    def __call__(self, x: Floats, order: int) -> Any:
        # SciPy refuses arrays that are not aligned in memory, as those sent to a Dask worker may not be.
        inside = np.require(x, requirements="A") if self.bounds is None else np.clip(x, *self.bounds)
        values = self.spline(inside, order)
        if len(beyond := np.flatnonzero(inside != x)) and order == 0:
            values[beyond] += (x - inside)[beyond, None] * self.spline(inside[beyond], 1)
        return values.T

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(deepcopy(state))  # a copy is aligned


def center(x: Learner) -> Basis:
    return Standardised(x.moments().mean, 1.0)


def scale(x: Learner, center: Node = _YES, scale: Node = _YES) -> Basis:
    for switch in (center, scale):
        whole_number(switch, "This setting is TRUE or FALSE, so it", 0, 1)
    moments = x.moments()
    if not constant(center):  # R then divides by the root mean square
        moments = moments._replace(mean=0.0, squares=moments.squares + moments.weight * moments.mean**2)
    if constant(scale) and moments.sd <= 1e-14 * abs(moments.mean):
        raise DataError(f"{x.node} is constant, so it cannot be scaled. Leave it out.", x.node.span)
    return Standardised(moments.mean, moments.sd if constant(scale) else 1.0)


def poly(x: Learner, degree: Node = _YES, raw: Node = _NO) -> Basis:
    count = whole_number(degree, "The degree", 1, _HIGHEST_DEGREE)
    if constant(raw):
        return Polynomials(1.0, (0.0,) * count, (0.0,) * count, (1.0,) * count)
    moments = x.moments()
    distinct = x.fold(lambda v: np.unique(v)[: count + 1], lambda a, b: np.union1d(a, b)[: count + 1])
    if len(distinct) <= count:
        raise DataError(f"{x.node} has {len(distinct)} distinct values, so the degree must be lower.", degree.span)
    centres, lengths = [moments.mean], [0.0]
    for _ in range(count):
        unscaled = Polynomials(moments.weight**-0.5, tuple(centres), tuple(lengths), (*lengths[1:], 1.0))

        def sums(values: Floats, basis: Basis = unscaled) -> Floats:
            squares = basis(values, 0)[-1] ** 2
            return np.array([squares.sum(), (squares * (values - moments.mean)).sum()])

        total, moment = x.fold(sums, add)
        centres.append(moments.mean + moment / total)
        lengths.append(total**0.5)
    return Polynomials(moments.weight**-0.5, tuple(centres[:-1]), tuple(lengths[:-1]), tuple(lengths[1:]))


def bs(
    x: Learner,
    df: Node | None = None,
    knots: Node | None = None,
    degree: Node = _CUBIC,
    intercept: Node = _NO,
    bounds: Node | None = None,
) -> Basis:
    from scipy.interpolate import BSpline

    power, skipped = whole_number(degree, "The degree", 1, _HIGHEST_DEGREE), int(not constant(intercept))
    sequence = _knots(x, df, knots, bounds, power, unknotted=power + 1 - skipped)
    return Splines(BSpline(sequence, np.eye(len(sequence) - power - 1)[:, skipped:], power), None)


def ns(
    x: Learner, df: Node | None = None, knots: Node | None = None, intercept: Node = _NO, bounds: Node | None = None
) -> Basis:
    from scipy.interpolate import BSpline

    skipped = int(not constant(intercept))
    sequence = _knots(x, df, knots, bounds, 3, unknotted=2 - skipped)
    cubic, ends = np.eye(len(sequence) - 4)[:, skipped:], (sequence[0], sequence[-1])
    # The combinations with no curvature at either end, in the basis that R picks for them.
    straight = np.linalg.qr(BSpline(sequence, cubic, 3)(ends, 2).T, mode="complete")[0][:, 2:]
    return Splines(BSpline(sequence, cubic @ straight, 3), ends)


def _knots(x: Learner, df: Node | None, knots: Node | None, bounds: Node | None, degree: int, unknotted: int) -> Floats:
    """The full knot sequence of a spline that has `unknotted` columns when it has no inner knots."""
    if df is not None and knots is not None:
        raise SpecError("Give either df or knots, not both.", df.span)
    count = 0 if df is None else whole_number(df, "df", unknotted, limits.COLUMNS) - unknotted
    given = _numbers(bounds) if bounds is not None else [-np.inf, np.inf]
    if len(given) != 2:
        raise SpecError("The bounds are two numbers, as in bounds=c(0, 10).", bounds.span if bounds else None)
    quantiles = x.quantiles(np.linspace(0, 1, count + 2).tolist(), given)
    low, high = given if bounds is not None else quantiles[[0, -1]]
    inner = quantiles[1:-1] if knots is None else np.array(_numbers(knots))
    between = inner[(low < inner) & (inner < high)]
    if low == high or (len(between) < len(inner) and (knots is not None or not len(between))):
        message = f"The knots must lie strictly between the bounds of {x.node}, {low:g} and {high:g}. Give other knots."
        raise DataError(message, x.node.span)
    if len(between):
        # Ties can put a quantile on a bound. As in R, it moves an eighth of the way to the next knot.
        inner = np.clip(inner, low + (between[0] - low) / 8, high - (high - between[-1]) / 8)
    return np.concatenate([[low] * (degree + 1), inner, [high] * (degree + 1)])


def _numbers(node: Node) -> list[float]:
    values = constants(node)
    if any(isinstance(value, str) for value in values):
        raise SpecError("These must be numbers, without quotes.", node.span)
    return sorted(map(float, values))


# A function that returns a plain number stands for that number in every row.
LEARNED: dict[str, Callable[..., Basis | float]] = {
    "center": center,
    "scale": scale,
    "poly": poly,
    "bs": bs,
    "ns": ns,
    "mean": lambda x: x.moments().mean,
    "sd": lambda x: x.moments().sd,
    "median": lambda x: float(x.quantiles([0.5])[0]),
    "min": lambda x: float(x.quantiles([0.0])[0]),
    "max": lambda x: float(x.quantiles([1.0])[0]),
}
