"""The limiting distributions of the CUSUM and sup-Wald statistics, when the coefficients are constant."""

import math

import numpy as np
from scipy import linalg, special

from betahat.inference.distributions import SIGNIFICANCE, chi2_critical, chi2_pvalue
from betahat.numerics.arrays import Floats

CUSUM_CRITICAL = {"10%": 0.850, "5%": 0.948, "1%": 1.143}  # the roots of `cusum_pvalue`

_SERIES_FROM = 0.3  # below it the terms of the series are too few, and the p-value is above 0.95
_HALVINGS = 12  # for as many digits as the p-values have
_CELLS = 160  # which give three digits
_UNVISITED = 1e-10  # the share of χ² that is cut off near 0, where its density is too steep for the cells
_FAR_TAIL = 1e-7  # a p-value below this would be lost in the rounding of the smallest eigenvalue


def cusum_pvalue(a: float) -> float:
    """The chance that a Brownian motion on [0, 1] leaves the band ±a(1 + 2t), by the first reflections."""
    if a < _SERIES_FROM:
        return 1 - (1 - cusum_pvalue(_SERIES_FROM)) * a / _SERIES_FROM
    inside = special.ndtr(a) - special.ndtr(-5 * a)
    return 2 * float(special.ndtr(-3 * a) + math.exp(-4 * a * a) * inside - math.exp(-16 * a * a) * special.ndtr(-a))


def sup_wald_pvalue(statistic: float, q: int, trimming: float) -> float:
    """P(sup |B(π)|² / (π(1 − π)) > c) for a Brownian bridge B of q dimensions, and π within the trimming.

    That is the limit of Andrews (1993). On the clock s = ½ ln(π/(1 − π)), the root r of the ratio is a stationary
    diffusion with the χ density m and the generator (m f')'/m. So no table is needed: it stays below √c for a time T
    with the chance Σ a_j² exp(−λ_j T), for the generator's eigenvalues −λ_j with a wall at √c, and the coordinates a_j
    of the constant 1. Finite volumes make that a tridiagonal problem.
    """
    lowest = float(special.chdtri(q, 1 - _UNVISITED))
    if chi2_pvalue(statistic, q) > 1 - _FAR_TAIL:
        return 1.0
    if math.isinf(statistic):
        return 0.0
    duration = math.log((1 - trimming) / trimming)
    if statistic > q and 0 <= (tail := _far_tail(statistic, q, duration)) < _FAR_TAIL:
        return tail
    step = (math.sqrt(statistic) - math.sqrt(lowest)) / _CELLS
    edges = math.sqrt(lowest) + step * np.arange(1, _CELLS + 1)
    at_edges, at_centres = _log_chi_density(edges, q), _log_chi_density(edges - step / 2, q)
    upward, downward = np.exp(at_edges - at_centres), np.exp(at_edges[:-1] - at_centres[1:])
    beside = -np.sqrt(upward[:-1] * downward)
    upward[-1] *= 2  # the wall is half a cell away
    rates, modes = linalg.eigh_tridiagonal((upward + np.append(0, downward)) / step**2, beside / step**2)
    shares = np.square(np.sqrt(step * np.exp(at_centres)) @ modes)
    return min(1.0, chi2_pvalue(statistic, q) - float(shares @ np.expm1(-rates * duration)))


def sup_wald_critical(q: int, trimming: float) -> float:
    """At 5%, by bisection. It lies between that of one date and three times as much."""
    low, high = chi2_critical(q), 3 * chi2_critical(q)
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (low, middle) if sup_wald_pvalue(middle, q, trimming) < SIGNIFICANCE else (middle, high)
    return (low + high) / 2


def _log_chi_density(r: Floats, q: int) -> Floats:
    return np.asarray((q - 1) * np.log(r) - r * r / 2 - (q / 2 - 1) * math.log(2) - math.lgamma(q / 2))


def _far_tail(c: float, q: int, duration: float) -> float:
    """(c/2)^(q/2) exp(−c/2) / Γ(q/2) × [2T (1 − q/c) + 4/c], the expansion for large c."""
    return math.exp(q / 2 * math.log(c / 2) - c / 2 - math.lgamma(q / 2)) * (2 * duration * (1 - q / c) + 4 / c)
