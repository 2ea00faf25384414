"""Integrals over σ, by the trapezoidal rule in t = ln(σ/σ₀).

The integrands are analytic and die away, so the error falls exponentially as the step shrinks (Trefethen and Weideman,
2014). Given b, σ is inverse chi on some `count` of degrees of freedom. Its density is a mixture of those, and so falls
by at most count δ² within δ to the right of any mode. That sets the step, and lets a coarse search miss no mode.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from betahat.numerics.arrays import Floats
from betahat.numerics.triangular import thin_qr

DEPTH = 40.0  # nodes whose log-density is so far below the highest are left out: e⁻⁴⁰ is 4e-18
FARTHEST = 100.0  # in t. A heavy tail is geometric long before, and its remainder is summed as such
FEWEST_DF = DEPTH / FARTHEST  # with fewer, a part of σ's distribution that matters lies beyond that

_STEP_IN_SDS, _LONGEST_STEP = 0.4, 0.08  # the second is for a skewed density, on few degrees of freedom
_REFINEMENT, _COARSE_NODES = 8, 200


@dataclass(frozen=True, eq=False)
class SigmaGrid:
    nodes: Floats  # values of t, rising
    log_heights: Floats  # of the density there, up to a constant
    step: float
    df: float  # the density falls as exp(−df t) in the end

    def log_integral(self, order: int = 0) -> float:
        """Of the density times (σ/σ₀)^order."""
        terms = self.log_heights + order * self.nodes
        if self._is_cut:
            terms[-1] -= math.log(-math.expm1((order - self.df) * self.step))
        return log_sum(terms) + math.log(self.step)

    def moment(self, order: int) -> float:
        """E (σ/σ₀)^order, or NaN if it does not exist."""
        return math.exp(self.log_integral(order) - self.log_integral()) if self.df > order else math.nan

    @property
    def sd(self) -> float:
        """Of σ/σ₀. Where the tail is light it is summed about the mean, since a difference of moments would cancel."""
        if self._is_cut or not self.df > 2:
            return math.sqrt(self.moment(2) - self.moment(1) ** 2)
        return math.sqrt(self.weights @ (np.exp(self.nodes) - self.moment(1)) ** 2)

    @property
    def _is_cut(self) -> bool:
        return bool(self.nodes[-1] + self.step > FARTHEST)

    @cached_property
    def weights(self) -> Floats:
        heights = np.exp(self.log_heights - self.log_heights.max())
        return np.asarray(heights / heights.sum())

    @property
    def mode(self) -> float:
        return float(self.nodes[self.log_heights.argmax()])

    def gauss_rule(self, count: int) -> tuple[Floats, Floats]:
        """So many nodes, with their weights, that match 2 count − 1 of its moments (Golub and Welsch, 1969)."""
        centred = self.nodes - self.mode
        powers = np.vander(centred / np.ptp(centred), count, increasing=True)
        polynomials = thin_qr(np.sqrt(self.weights)[:, None] * powers)[0]
        nodes, vectors = np.linalg.eigh(polynomials.T * centred @ polynomials)
        return nodes + self.mode, vectors[0] ** 2

    def cdf_and_density(self, t: Floats) -> tuple[Floats, Floats]:
        """Of t, from the sinc series through the nodes (Stenger, 1993)."""
        steps = (t[:, None] - self.nodes) / self.step
        return 0.5 + special.sici(np.pi * steps)[0] @ self.weights / np.pi, np.sinc(steps) @ self.weights / self.step


def log_sum(terms: Floats) -> float:
    """As SciPy's logsumexp, which takes many times as long on so few terms."""
    highest = float(terms.max())
    return highest + math.log(np.exp(terms - highest).sum()) if math.isfinite(highest) else highest


@np.errstate(all="ignore")  # far from any mode, the density may overflow to 0
def sigma_grid(log_density: Callable[[Floats], Floats], low: float, high: float, count: float, df: float) -> SigmaGrid:
    """The nodes that matter between `low` and `high`, for the density and for the first two moments that it has."""
    finest = min(_LONGEST_STEP, _STEP_IN_SDS / math.sqrt(2 * count))
    coarsenings = max(0, math.ceil(math.log((high - low) / (finest * _COARSE_NODES), _REFINEMENT)))
    step, order = finest * _REFINEMENT**coarsenings, min(2, math.ceil(df) - 1)
    places, around = np.arange(math.floor(low / step), high // step + 1), np.arange(-_REFINEMENT, _REFINEMENT + 1)
    while True:
        nodes = places * step
        heights = log_density(nodes)
        heights[np.isnan(heights)] = -np.inf
        top = heights.argmax()
        slack = count * step**2 if coarsenings else 0.0
        kept = heights + order * np.maximum(nodes - nodes[top], 0) >= heights[top] - DEPTH - slack
        if not coarsenings or not np.isfinite(heights[top]):
            return SigmaGrid(nodes[kept], heights[kept], step, df)
        coarsenings, step = coarsenings - 1, step / _REFINEMENT
        places = np.unique(_REFINEMENT * places[kept, None] + around)
        places = places[places * step <= high]
