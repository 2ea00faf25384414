"""Transforms that learn from the data once, and are then frozen: for every row block, and for prediction.

To add one, write a function of a `Learner` and its settings that returns a `Basis`, and list it in LEARNED.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from betahat import limits
from betahat.design.learning import Learner, Moments
from betahat.errors import DataError, SpecError
from betahat.language.arithmetic import constant, constants, whole_number
from betahat.language.nodes import Node, Number
from betahat.numerics.arrays import Floats
from betahat.numerics.threads import add

if TYPE_CHECKING:
    from scipy.interpolate import BSpline  # slow to import

_NO, _YES, _CUBIC = Number(0.0), Number(1.0), Number(3.0)
_HIGHEST_DEGREE = 50  # each degree of a polynomial takes a pass
_CONSTANT = 1e-14  # a standard deviation, relative to the mean, that is only the rounding of that mean
_NUDGE = 1 / 8  # of the way to the next knot, by which R moves one that ties have put on a bound


class Basis(ABC):
    """A function of one column that gives one column, or `width` of them as rows."""

    @property
    def width(self) -> int | None:
        return None

    @abstractmethod
    def __call__(self, x: Floats, order: int) -> Floats:
        """The derivative of this order; order 0 is the value."""


@dataclass(frozen=True)
class Standardised(Basis):
    """(x − centre) / spread."""

    centre: float
    spread: float

    def __call__(self, x: Floats, order: int) -> Floats:
        if order == 0:
            return (x - self.centre) / self.spread
        return np.full_like(x, 1 / self.spread if order == 1 else 0.0)


@dataclass(frozen=True)
class Polynomials(Basis):
    """p[1], p[2], ... of the three-term recurrence that starts from p[−1] = 0 and p[0] = `constant`:

        p[k + 1] = ((x − alphas[k]) p[k] − betas[k] p[k − 1]) / norms[k].

    The derivative of order m obeys the same, with m times that of order m − 1 of p[k] added inside the brackets.
    """

    constant: float
    alphas: tuple[float, ...]
    betas: tuple[float, ...]
    norms: tuple[float, ...]

    @property
    def width(self) -> int:
        return len(self.alphas)

    def __call__(self, x: Floats, order: int) -> Floats:
        return self._from_degree_zero(x, order)[1:]

    def _from_degree_zero(self, x: Floats, order: int) -> Floats:
        rows = np.zeros((self.width + 2, len(x)))  # p[k] is in row k + 1
        if order == 0:
            rows[1] = self.constant
        lower = self._from_degree_zero(x, order - 1) if order else None
        for k, (alpha, beta, norm) in enumerate(zip(self.alphas, self.betas, self.norms, strict=True)):
            product_rule = 0 if lower is None else order * lower[k]
            rows[k + 2] = ((x - alpha) * rows[k + 1] - beta * rows[k] + product_rule) / norm
        return rows[1:]


@dataclass(frozen=True, eq=False)
class Splines(Basis):
    """Combinations of B-splines (de Boor, 1978). Beyond a bound c, each is s(c) + (x − c) s'(c)."""

    spline: "BSpline[np.float64]"
    bounds: tuple[float, float] | None  # None to continue the outermost pieces instead

    @property
    def width(self) -> int:
        return int(self.spline.c.shape[1])

    def __call__(self, x: Floats, order: int) -> Floats:
        # SciPy refuses arrays that are not aligned in memory, as those sent to a Dask worker may not be.
        inside = np.require(x, requirements="A") if self.bounds is None else np.clip(x, *self.bounds)
        values = self.spline(inside, order)
        if len(beyond := np.flatnonzero(inside != x)) and order == 0:
            values[beyond] += (x - inside)[beyond, None] * self.spline(inside[beyond], 1)
        return values.T

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(deepcopy(state))  # a copy is aligned


def center(x: Learner) -> Basis:
    """x − mean."""
    return Standardised(x.moments().mean, 1.0)


def scale(x: Learner, center: Node = _YES, scale: Node = _YES) -> Basis:
    """(x − m) / √(Σ (x − m)² / (n − 1)), as R's `scale`. m is the mean or, without centring, 0."""
    for switch in (center, scale):
        whole_number(switch, "This setting is TRUE or FALSE, so it", 0, 1)
    moments = x.moments()
    if not constant(center):
        moments = moments._replace(mean=0.0, squares=moments.squares + moments.weight * moments.mean**2)
    if constant(scale) and moments.sd <= _CONSTANT * abs(moments.mean):
        raise DataError(f"{x.node} is constant, so it cannot be scaled. Leave it out.", x.node.span)
    return Standardised(moments.mean, moments.sd if constant(scale) else 1.0)


def poly(x: Learner, degree: Node = _YES, raw: Node = _NO) -> Basis:
    """Polynomials that are orthonormal over the data, as R's `poly`; or, if `raw`, the powers of x."""
    count = whole_number(degree, "The degree", 1, _HIGHEST_DEGREE)
    if constant(raw):
        return Polynomials(1.0, (0.0,) * count, (0.0,) * count, (1.0,) * count)
    moments = x.moments()
    distinct = x.fold(lambda v, _: np.unique(v)[: count + 1], lambda a, b: np.union1d(a, b)[: count + 1])
    if len(distinct) <= count:
        raise DataError(f"{x.node} has {len(distinct)} distinct values, so the degree must be lower.", degree.span)
    return _orthonormal_polynomials(x, moments, count)


def _orthonormal_polynomials(x: Learner, moments: Moments, degree: int) -> Polynomials:
    """A pass for each degree (Forsythe, 1957). With q the next polynomial before it is scaled to length 1,

        norms[k] = √(Σ q²),    alphas[k + 1] = Σ x q² / Σ q²,    betas[k + 1] = norms[k].

    The sum for alpha is taken about the mean, so that a large mean costs no digits.
    """
    first, mean = moments.weight**-0.5, moments.mean
    alphas: tuple[float, ...] = (mean,)
    norms: tuple[float, ...] = ()
    for _ in range(degree):
        unscaled = Polynomials(first, alphas, (0.0, *norms), (*norms, 1.0))

        def sums(values: Floats, counts: Floats | None, basis: Basis = unscaled) -> Floats:
            squares = basis(values, 0)[-1] ** 2 * (1 if counts is None else counts)
            return np.array([squares.sum(), (squares * (values - mean)).sum()])

        total, moment = x.fold(sums, add)
        alphas, norms = (*alphas, mean + moment / total), (*norms, total**0.5)
    return Polynomials(first, alphas[:-1], (0.0, *norms[:-1]), norms)


def bs(
    x: Learner,
    df: Node | None = None,
    knots: Node | None = None,
    degree: Node = _CUBIC,
    intercept: Node = _NO,
    bounds: Node | None = None,
) -> Basis:
    """B-splines, as R's `bs`. They sum to 1, so the first is left out unless `intercept` asks for it."""
    from scipy.interpolate import BSpline

    power, skipped = whole_number(degree, "The degree", 1, _HIGHEST_DEGREE), 0 if constant(intercept) else 1
    sequence = _knots(x, df, knots, bounds, power, unknotted=power + 1 - skipped)
    return Splines(BSpline(sequence, np.eye(len(sequence) - power - 1)[:, skipped:], power), None)


def ns(
    x: Learner, df: Node | None = None, knots: Node | None = None, intercept: Node = _NO, bounds: Node | None = None
) -> Basis:
    """Natural cubic splines, as R's `ns`: the combinations s of cubic B-splines with s'' = 0 at both bounds."""
    from scipy.interpolate import BSpline

    skipped = 0 if constant(intercept) else 1
    sequence = _knots(x, df, knots, bounds, 3, unknotted=2 - skipped)
    cubic, ends = np.eye(len(sequence) - 4)[:, skipped:], (sequence[0], sequence[-1])
    # The null space of those two constraints, in the basis that R picks for it.
    straight = np.linalg.qr(BSpline(sequence, cubic, 3)(ends, 2).T, mode="complete")[0][:, 2:]
    return Splines(BSpline(sequence, cubic @ straight, 3), ends)


def _knots(x: Learner, df: Node | None, knots: Node | None, bounds: Node | None, degree: int, unknotted: int) -> Floats:
    """The full knot sequence of a spline that has `unknotted` columns when it has no inner knots.

    Each bound stands degree + 1 times. Between them are the given knots, or df − `unknotted` evenly spaced quantiles.
    """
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
        inner = np.clip(inner, low + (between[0] - low) * _NUDGE, high - (high - between[-1]) * _NUDGE)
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
OF_POPULATION = ("center", "scale", "mean", "sd", "median")  # those that sampling weights bear on
