"""The distribution of a Wald statistic when the outcome has a unit root.

Let τ be the t ratio of γ, which has the Dickey-Fuller distribution. Any other t ratio is ρτ + √(1 − ρ²) z, where ρ is
the correlation of its estimate with γ's, and z is its t ratio once γ = 0 is imposed, which has the usual distribution.
Each further restriction adds a usual square. Taking τ as independent of the rest errs on the side of caution.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import special

from betahat.inference.distributions import Alternative, f_pvalue, t_pvalue
from betahat.models.timeseries.unit_roots import mackinnon
from betahat.numerics.arrays import Floats

_EDGES = np.linspace(-12, 6, 361)  # of the cells that stand for the distribution of τ
_TAUS = (_EDGES[1:] + _EDGES[:-1]) / 2
_NODES = 15  # for z, in Gauss and Hermite's rule
_TERMS = {"none": "no constant", "constant": "a constant", "trend": "a trend", "quadratic": "a quadratic trend"}


@dataclass(frozen=True)
class RootDistribution:
    """With other integrated regressors, the tables of Engle and Granger's test bound τ's distribution from below."""

    trend: str
    nobs: int
    variables: int
    df: float
    is_exact: bool

    @property
    def name(self) -> str:
        if self.is_exact:
            return f"Dickey-Fuller distribution with {_TERMS[self.trend]}"
        return "Dickey-Fuller bound" + (f" for {self.variables} series" if self.variables > 1 else "")

    @property
    def critical_values(self) -> dict[str, float]:
        return mackinnon.critical_values(self.trend, self.nobs, self.variables)

    def below(self, tau: float) -> float:
        return mackinnon.pvalue(tau, self.trend, self.nobs, self.variables)

    def of_t(self, t: float, correlation: float, alternative: Alternative) -> float:
        """Never below t's own p-value, since τ tends to that distribution under a drift that the model has no trend
        for, or with regressors that explain the changes well."""
        if alternative == "!=":
            pvalue = self._tail(-abs(t), correlation) + self._tail(-abs(t), -correlation)
        else:
            pvalue = self._tail(t, correlation) if alternative == "<" else self._tail(-t, -correlation)
        if self.is_exact and abs(correlation) == 1 and self.trend in ("trend", "quadratic"):
            return pvalue
        return max(pvalue, float(t_pvalue(t, self.df, alternative)))

    def _tail(self, t: float, correlation: float) -> float:
        """P(ρτ + √(1 − ρ²) z < t)."""
        if abs(correlation) == 1:
            return self.below(t) if correlation > 0 else 1 - self.below(-t)
        return float(_chances(self) @ special.stdtr(self.df, (t - correlation * _TAUS) / (1 - correlation**2) ** 0.5))

    def of_f(self, F: float, q: int, correlation: float) -> float:
        """P(t² + (q − 1) F' > qF), for the usual F' of q − 1 restrictions."""
        z, weights = np.polynomial.hermite_e.hermegauss(_NODES if correlation < 1 else 1)
        squares = np.square(correlation * _TAUS[:, None] + (1 - correlation**2) ** 0.5 * z)
        tails = special.fdtrc(q - 1, self.df, np.maximum(q * F - squares, 0) / (q - 1))
        return min(1.0, max(float(_chances(self) @ tails @ weights / weights.sum()), f_pvalue(F, (q, self.df))))


@lru_cache(maxsize=32)
def _chances(distribution: RootDistribution) -> Floats:
    """Of each cell."""
    return np.diff([0.0, *map(distribution.below, _EDGES[1:-1].tolist()), 1.0])
