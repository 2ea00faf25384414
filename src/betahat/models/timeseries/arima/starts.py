"""Where the search begins.

The first start is Hannan and Rissanen's (1982). The others are for the maxima that it can miss. In those, a root of
the moving average lies on the unit circle, or a pair of roots nearly cancel to make a narrow peak or trough in the
spectrum. So each is a smaller model times such a factor, at one frequency or another.
"""

import math
from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from scipy.linalg import lapack

from betahat.models.timeseries.arima.orders import Orders
from betahat.models.timeseries.arima.polynomials import impulse_response, inverse_roots, reflected, with_inverse_roots
from betahat.numerics.arrays import Floats, Integers

_RIDGE = 1e-3  # relative; it picks a small solution where the orders are too high for there to be just one
_DIRECT = 1000  # periods, up to which one call for every lag is quicker than a call for each that is wanted
_LARGEST_ROOT = 0.98  # of the smaller model
_REAL_FACTORS = ((0.85, 0.99), (0.97, 0.85), (0.6, 0.6))  # the moduli of φ's inverse root and of θ's
_COMPLEX_FACTORS = ((0.9, 0.99), (0.98, 0.9))
_FREQUENCIES = 48  # which take in those of quarters and months
_NEAR_CIRCLE = 0.95
_WORTH_MOVING = 0.5  # the modulus of an inverse root


@lru_cache(maxsize=256)
def _regression(orders: Orders, reach: int) -> tuple[Integers, Integers]:
    """The normal equations of wₜ on its lags and those of the shocks, as places in [γ, σ²ψ, 0], each up to `reach`."""
    terms = [(own.step * lag, not own.is_autoregressive) for own in orders.factors for lag in range(1, own.order + 1)]

    def covariance(first: tuple[int, bool], second: tuple[int, bool]) -> int:
        (i, is_shock), (j, has_shock) = sorted((first, second), key=lambda term: term[1])
        if not has_shock:
            return abs(i - j)
        return reach + 1 + j - i if j == i or (j > i and not is_shock) else -1

    matrix = np.array([[covariance(first, second) for second in terms] for first in terms])
    return matrix, np.array([covariance((0, False), term) for term in terms])


@lru_cache(maxsize=16)
def _toeplitz(size: int) -> Integers:
    return np.abs(np.subtract.outer(np.arange(size), np.arange(size))).astype(np.intp)


class Starts:
    """From a long autoregression of the series, for any orders up to the `largest`."""

    def __init__(self, w: Floats, largest: Orders) -> None:
        n, self.reach = len(w), max(largest.ar_degree, largest.ma_degree)
        self.order = max(1, min(n // 3, max(int(10 * math.log10(n)), 2 * self.reach)))
        count = max(self.order, self.reach) + 1
        padded = np.append(w, np.zeros(count - 1))
        gamma = np.correlate(padded, w) if n <= _DIRECT else np.array([padded[h : h + n] @ w for h in range(count)])
        phi = lapack.dposv(gamma[_toeplitz(self.order)], gamma[1 : self.order + 1])[1]
        squares = float(gamma[0] - phi @ gamma[1 : self.order + 1])
        self.squares = squares  # of its residuals
        psi = impulse_response(np.append(1.0, -phi), np.ones(1), self.reach + 1)
        self._moments = np.concatenate([gamma[: self.reach + 1], squares * psi, [0.0]])

    def first(self, orders: Orders) -> Floats:
        """The regression on lags of the series and of the autoregression's residuals, from their moments."""
        if not orders.width:
            return np.zeros(0)
        places, right = _regression(orders, self.reach)
        matrix = self._moments[places]
        matrix.flat[:: len(matrix) + 1] += _RIDGE * self.squares
        _, solution, failed = lapack.dposv(matrix, self._moments[right])
        return np.zeros(orders.width) if failed or not math.isfinite(solution.sum()) else np.asarray(solution)


def smaller_models(orders: Orders) -> list[Orders]:
    """Those that `rivals` builds on."""
    return list(dict.fromkeys(_less(orders, first, *cut) for first in (0, 2) for cut in _cuts(orders, first)))


def _cuts(orders: Orders, first: int) -> list[tuple[int, int]]:
    """The orders that a factor may take from φ and θ, or from Φ and Θ."""
    p, q = orders.sizes[first : first + 2]
    return [(a, b) for a, b in ((1, 1), (2, 2), (0, 1), (1, 0)) if a <= p and b <= q]


def _less(orders: Orders, first: int, ar: int, ma: int) -> Orders:
    sizes = list(orders.sizes)
    sizes[first : first + 2] = sizes[first] - ar, sizes[first + 1] - ma
    return orders.resized(*sizes)


def _factors(cut: tuple[int, int], is_seasonal: bool) -> Iterator[tuple[Floats, Floats]]:
    """Families of them: rows of polynomials for φ, and for θ."""
    if cut == (2, 2):
        count = _FREQUENCIES // 4 if is_seasonal else _FREQUENCIES
        waves = np.column_stack(
            [np.ones(count - 1), -2 * np.cos(np.arange(1, count) * np.pi / count), np.ones(count - 1)]
        )
        for ar, ma in _COMPLEX_FACTORS:
            yield waves * ar ** np.arange(3), waves * ma ** np.arange(3)
        return
    for sign in (-1, 1):
        for ar, ma in _REAL_FACTORS if cut == (1, 1) else ((_NEAR_CIRCLE, _NEAR_CIRCLE),):
            yield np.array([[1, sign * ar]])[:, : cut[0] + 1], np.array([[1, sign * ma]])[:, : cut[1] + 1]


def rivals(orders: Orders, smaller: dict[Orders, Floats]) -> Iterator[Floats]:
    """Families of starts, from the coefficients of the `smaller_models`. A family's rows are in order of frequency."""
    ends = np.cumsum([0, *orders.sizes]).tolist()
    for first in (0, 2):
        for cut in _cuts(orders, first):
            lower, base = _less(orders, first, *cut), np.zeros(orders.width)
            base[lower.places_in(orders)] = smaller[lower]
            for pair in _factors(cut, first > 0):
                family = np.tile(base, (len(pair[0]), 1))
                for j, sign, factors, taken in zip((first, first + 1), (-1, 1), pair, cut, strict=True):
                    rest = sign * base[ends[j] : ends[j + 1] - taken]
                    own = np.append(1.0, reflected(rest, _LARGEST_ROOT) if sign > 0 else rest)
                    family[:, ends[j] : ends[j + 1]] = [sign * np.convolve(own, factor)[1:] for factor in factors]
                yield family


def on_the_circle(orders: Orders, coefficients: Floats) -> Iterator[Floats]:
    """The estimates with each moving-average root in turn moved out to the unit circle, where a maximum often is."""
    for factor in orders.factors:
        if not factor.is_autoregressive:
            roots = inverse_roots(coefficients[factor.places])
            for root in roots[(roots.imag >= 0) & (np.abs(roots) > _WORTH_MOVING)]:
                moved, is_pair = coefficients.copy(), (roots == root) | (roots == root.conjugate())
                moved[factor.places] = with_inverse_roots(np.where(is_pair, roots / abs(root), roots))
                yield moved
