"""The distributions of some functions of the parameters, each by itself."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from betahat.models.bayes.quadrature import SigmaGrid
from betahat.numerics.arrays import Floats, Integers
from betahat.numerics.normal import LOG_ROOT_2PI

_SOLVED = 1e-7  # of the spread. After a Newton step so short, the error is about its square
_MOST_STEPS = 300
_BINS, _OUTERMOST = 30, 0.001  # of a density from draws; the second is the share beyond the bins at each end


class Marginals(ABC):
    @abstractmethod
    def quantiles(self, shares: Sequence[float]) -> Floats:
        """A row for each share."""

    @abstractmethod
    def above_zero(self) -> Floats: ...

    @abstractmethod
    def density(self, x: Floats) -> Floats:
        """Of the only function."""

    def simulation_errors(self) -> Floats:
        """A row for those of the means, and one for those of the medians."""
        return np.zeros((2, 1))

    def times(self, factor: float) -> "Marginals":
        """Of the same functions, times a positive number."""
        return _Multiples(self, factor)


@dataclass(frozen=True, eq=False)
class _Multiples(Marginals):
    base: Marginals
    factor: float

    def quantiles(self, shares: Sequence[float]) -> Floats:
        return self.factor * self.base.quantiles(shares)

    def above_zero(self) -> Floats:
        return self.base.above_zero()

    def simulation_errors(self) -> Floats:
        return self.factor * self.base.simulation_errors()

    def density(self, x: Floats) -> Floats:
        return self.base.density(x / self.factor) / self.factor


def _root(
    gap_and_slope: Callable[[Floats, Integers], tuple[Floats, Floats]],
    start: Floats,
    ends: tuple[Floats, Floats],
    scale: Floats,
) -> Floats:
    """Where each of some rising functions is 0, by Newton's method. A step that leaves the `ends` gives way to halving.

    That halves asinh(distance/scale), since under heavy tails the ends may be many powers of ten apart.
    """
    low, high = (np.array(end) for end in ends)
    x, active = np.clip(start, low, high), np.flatnonzero(high > low)
    for _ in range(_MOST_STEPS):
        if not len(active):
            break
        now, origin, unit = x[active], start[active], scale[active]
        gap, slope = gap_and_slope(now, active)
        low[active] = below = np.where(gap < 0, now, low[active])
        high[active] = above = np.where(gap < 0, high[active], now)
        middle = origin + unit * np.sinh(
            (np.arcsinh((below - origin) / unit) + np.arcsinh((above - origin) / unit)) / 2
        )
        newton = now - gap / slope
        x[active] = after = np.where((below <= newton) & (newton <= above), newton, middle)
        active = active[np.abs(after - now) > _SOLVED * (unit + np.abs(now - origin))]
    return x


@dataclass(frozen=True, eq=False)
class NormalMixtures(Marginals):
    """Each function is its `centre` plus a mixture of normals. Those have a row each, and the functions a column."""

    centre: Floats
    weights: Floats
    means: Floats
    sds: Floats

    @np.errstate(all="ignore")
    def quantiles(self, shares: Sequence[float]) -> Floats:
        # Each is sought in its own tail, where the probabilities have their digits.
        return np.array([self._lower(p, 1) if p <= 0.5 else -self._lower(1 - p, -1) for p in shares]) + self.centre

    def _lower(self, share: float, sign: int) -> Floats:
        means = sign * self.means

        def gap_and_slope(x: Floats, columns: Integers) -> tuple[Floats, Floats]:
            chosen = slice(None) if len(columns) == len(self.centre) else columns
            sds = self.sds[:, chosen]
            z = (x - means[:, chosen]) / sds
            return self.weights @ special.ndtr(z) - share, self.weights @ (np.exp(-z * z / 2 - LOG_ROOT_2PI) / sds)

        each, heaviest = means + special.ndtri(share) * self.sds, self.weights.argmax()
        return _root(gap_and_slope, each[heaviest], (each.min(axis=0), each.max(axis=0)), self.sds[heaviest])

    @np.errstate(all="ignore")
    def above_zero(self) -> Floats:
        return np.minimum(self.weights @ special.ndtr((self.centre + self.means) / self.sds), 1.0)

    def density(self, x: Floats) -> Floats:
        z = (x - self.centre - self.means) / self.sds
        return np.asarray(self.weights @ (np.exp(-z * z / 2 - LOG_ROOT_2PI) / self.sds))


@dataclass(frozen=True, eq=False)
class Sampled(Marginals):
    values: Floats  # a row for each function, and a column for each draw

    @cached_property
    def _sorted(self) -> Floats:
        """Sorting once is quicker than selecting for each quantile."""
        return np.sort(self.values, axis=1)

    @np.errstate(invalid="ignore")
    def quantiles(self, shares: Sequence[float]) -> Floats:
        """Between the order statistics, as NumPy's are."""
        fractions, places = np.modf(np.array(shares) * (self.values.shape[1] - 1))
        low, high = (self._sorted.take(places.astype(np.intp) + step, axis=1, mode="clip") for step in (0, 1))
        return np.asarray(np.where(low == high, low, low + fractions * (high - low)).T)

    def above_zero(self) -> Floats:
        return np.asarray(np.mean(self.values > 0, axis=1))

    @np.errstate(all="ignore")
    def simulation_errors(self) -> Floats:
        """A mean's is sd/√n. A median's is a quarter of the gap between the quantiles at ½ ± 1/√n."""
        step, sizes = self.values.shape[1] ** -0.5, np.abs(self.values).max(axis=1, initial=np.finfo(float).tiny)
        sds = sizes * (self.values / sizes[:, None]).std(axis=1, ddof=1)
        return np.vstack([sds * step, np.diff(self.quantiles([0.5 - step, 0.5 + step]), axis=0) / 4])

    def density(self, x: Floats) -> Floats:
        """From bins between quantiles, closer in the tails. They keep the edge where an inequality cuts it off."""
        even = np.linspace(0, 1, 2 * _BINS + 1)
        shares = _OUTERMOST + (1 - 2 * _OUTERMOST) * (even + 2 * special.betainc(2, 2, even)) / 3
        points = self.quantiles(shares.tolist())[:, 0]  # the edges, and between them the middles
        heights = np.diff(shares[::2]) / np.maximum(np.diff(points[::2]), np.finfo(float).tiny)
        is_outside = (x < self.values.min()) | (x > self.values.max())
        return np.where(is_outside, 0.0, np.exp(np.interp(x, points[1::2], np.log(heights))))


@dataclass(frozen=True, eq=False)
class OfSigma(Marginals):
    grid: SigmaGrid
    unit: float

    @np.errstate(all="ignore")
    def quantiles(self, shares: Sequence[float]) -> Floats:
        grid, wanted = self.grid, np.array(shares)

        def gap_and_slope(t: Floats, chosen: Integers) -> tuple[Floats, Floats]:
            below, density = grid.cdf_and_density(t)
            return below - wanted[chosen], density

        start = grid.nodes[np.minimum(grid.weights.cumsum().searchsorted(wanted), len(grid.nodes) - 1)]
        ends = np.full(len(wanted), grid.nodes[0]), np.full(len(wanted), grid.nodes[-1])
        return self.unit * np.exp(_root(gap_and_slope, start, ends, np.full(len(wanted), grid.step)))[:, None]

    def above_zero(self) -> Floats:
        return np.ones(1)

    def density(self, x: Floats) -> Floats:
        return np.asarray(np.maximum(self.grid.cdf_and_density(np.log(x / self.unit))[1], 0) / x)
