"""Newton's method for a maximum: the step is I⁻¹g, for the gradient g and the information I, which is −Hessian.

Where I is not positive definite its eigenvalues are made so, and a step is halved until it gains (Nocedal and Wright,
2006). Nothing here depends on the units of the parameters.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from betahat.numerics.arrays import EPSILON, Floats
from betahat.numerics.triangular import norms

# The size of a step is its largest change in any parameter, relative to that parameter's own size plus its unit.
_CONVERGED = 1e-9  # the information was last summed one such step away, and the estimates are exact to its square
_ROUNDED = 1e-6  # a step that is this small and no longer shrinks is rounding in the gradient
_DRIFTING = 1e-3  # a step that gains nothing, and is this large or no longer shrinks, is on its way to infinity
_FARTHEST = 10.0  # a longer step comes from a region too flat to trust
_SLIGHT = 0.5  # of a step; a correction that is more shows that the step is too long to take unchecked
_RESOLVED = 1e-13  # of a parameter's information, that the others must leave. With less, its gradient is rounding
NO_LOSS = 1e-12  # of the value, which a sum over the rows may lose by rounding
_MOST_STEPS, _MOST_HALVINGS = 200, 40


class Nuisance(NamedTuple):
    """Further parameters, such as fixed effects, which follow the others in a point and are partialled out of them.

    When the others take the step s, Newton's step in these is `step` − `response` s.
    """

    step: Floats
    response: Floats
    gain: float  # their gradient times `step`


class Evaluation(NamedTuple):
    """Those of two blocks of rows add."""

    value: float
    gradient: Floats
    information: Floats
    nuisance: Nuisance | None = None

    def merge(self, other: "Evaluation") -> "Evaluation":
        return Evaluation(
            self.value + other.value, self.gradient + other.gradient, self.information + other.information
        )

    def along(self, directions: Floats) -> "Evaluation":
        """As a function of how far the parameters move along each of some directions."""
        nuisance = self.nuisance and self.nuisance._replace(response=self.nuisance.response @ directions)
        information = directions.T @ self.information @ directions
        return Evaluation(self.value, directions.T @ self.gradient, information, nuisance)


Evaluator = Callable[[Floats], Evaluation]


def within(evaluate: Evaluator, base: Floats, directions: Floats) -> Evaluator:
    """As a function of the moves from `base` along some directions, and then of any nuisance parameters."""
    q = directions.shape[1]
    return lambda own: evaluate(np.append(base + directions @ own[:q], own[q:])).along(directions)


def units_along(directions: Floats, units: Floats) -> Floats:
    """Those of the coordinates of `within`."""
    k = len(directions)
    return np.append(1 / norms(directions / units[:k, None]), units[k:])


class Ascent(NamedTuple):
    point: Floats
    value: float
    step: Floats  # the last one
    factor: Floats | None  # U with U'U = I, if it converged


def cholesky(information: Floats) -> Floats | None:
    """None unless it is positive definite by more than rounding."""
    if not len(information):
        return information
    factor, failed = lapack.dpotrf(information)
    is_definite = not failed and (np.square(factor.diagonal()) > _RESOLVED * information.diagonal()).all()
    return np.asarray(factor) if is_definite else None


@np.errstate(all="ignore")
def maximize(
    evaluate: Evaluator,
    start: Floats,
    units: Floats,
    *,
    least_gain: float = 0.0,
    most_steps: int = _MOST_STEPS,
    tolerance: float = _CONVERGED,
) -> Ascent:
    """`units` holds, for each parameter, a change that moves the model by about 1.

    It gives up once a long step promises less than `least_gain`, as happens where there is no maximum.
    """
    point, here, step, last_size = start, evaluate(start), np.zeros(len(start)), np.inf
    if not len(start):
        return Ascent(point, here.value, step, here.information if _is_usable(here) else None)
    for _ in range(most_steps if _is_usable(here) else 0):
        factor = cholesky(here.information)
        step, gain = _newton_step(here, factor, units)
        size = float(np.max(np.abs(step) / (units + np.abs(point))))
        if factor is not None and (size < tolerance or last_size / 2 < size < _ROUNDED):
            return Ascent(point + step, here.value, step, factor)
        if gain <= least_gain and (factor is None or size > min(_DRIFTING, last_size / 2)):
            break
        if (found := _line_search(evaluate, point, here, step * min(1.0, _FARTHEST / size))) is None:
            break
        (point, here), last_size = found, size
    return Ascent(point, here.value, step, None)


@np.errstate(all="ignore")
def leap(evaluate: Evaluator, sample: Evaluator, rough: Ascent, units: Floats) -> Floats:
    """From the maximum of a `sample` of a sum's terms, a step towards that of the whole sum, by Chebyshev's method.

    Newton's step s misses by a term in the third derivatives, which the sample shows well enough: at the end of the
    step its gradient would be −I₀s without them, for its information I₀. So the step becomes s + (s + I₀⁻¹g₀).
    """
    here = evaluate(rough.point)
    if rough.factor is None or not _is_usable(here) or (factor := cholesky(here.information)) is None:
        return rough.point
    step, _ = _newton_step(here, factor, units)
    miss = step + _newton_step(sample(rough.point + step), rough.factor, units)[0]
    is_nearly_quadratic = np.abs(miss / units).max() < _SLIGHT * np.abs(step / units).max()
    return rough.point + step + miss if is_nearly_quadratic else rough.point


def _is_usable(evaluation: Evaluation) -> bool:
    return bool(np.isfinite(evaluation.value + evaluation.gradient.sum() + evaluation.information.sum()))


def _newton_step(here: Evaluation, factor: Floats | None, units: Floats) -> tuple[Floats, float]:
    """The step, and twice what it promises to gain."""
    if factor is None:
        step = _modified_step(here, units[: len(here.gradient)])
    else:
        step = lapack.dpotrs(factor, here.gradient)[0] if len(factor) else here.gradient
    gain = float(here.gradient @ step)
    if (nuisance := here.nuisance) is None:
        return step, gain
    return np.append(step, nuisance.step - nuisance.response @ step), gain + nuisance.gain


def _modified_step(here: Evaluation, units: Floats) -> Floats:
    values, vectors = np.linalg.eigh(here.information * units * units[:, None])
    gradient = vectors.T @ (here.gradient * units)
    floor = EPSILON * max(np.abs(values).max(), np.abs(gradient).max(), EPSILON)
    return np.asarray(units * (vectors @ (gradient / np.maximum(np.abs(values), floor))))


def _line_search(
    evaluate: Evaluator, point: Floats, here: Evaluation, step: Floats
) -> tuple[Floats, Evaluation] | None:
    for _ in range(_MOST_HALVINGS):
        there = evaluate(point + step)
        if _is_usable(there) and there.value >= here.value - NO_LOSS * abs(here.value):
            return point + step, there
        step = step / 2
    return None
