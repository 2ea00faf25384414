"""The F test that decides a hypothesis where a system has too few rows for its usual test.

That test takes Σ as known. In truth Σ is over n where ν = n − k degrees of freedom are left, and GLS spends m more of
them on the other equations' residuals, which act as m covariates. Their cost is known exactly in the growth-curve
model (Rao, 1967): the estimates vary (ν − 1)/(ν − 1 − m) times as much, and their printed variance is short by
(ν − m)/ν. Here m is taken from Kenward and Roger's (1997) expansion. It is 0 if all equations share their regressors.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from betahat.inference.coefficients import Departure, Meat
from betahat.inference.distributions import chi2_critical, f_pvalue
from betahat.inference.findings import HIGHEST_LEVEL
from betahat.inference.safeguard import Safeguard
from betahat.inference.wald import rescaled_wald, standardise
from betahat.models.systems.scores import SystemScores
from betahat.numerics.arrays import Floats

_MOST_WORK = 10**7  # multiplications for each restriction; beyond it, m is taken to be its largest
_KURTOSIS = 3  # of normal regressors. It divides the degrees of freedom of a robust variance
_ROUNDING = 1e-8  # of a contrast's length, in an equation that it does not involve


class _Reference(NamedTuple):
    """factor × χ²/q is about F on q and df."""

    factor: float
    df: float

    def holds_level(self, q: int) -> bool:
        """Whether the χ² test does, as it stands."""
        return self.factor > 0 and f_pvalue(self.factor * chi2_critical(q) / q, (q, self.df)) <= HIGHEST_LEVEL


@dataclass(frozen=True, eq=False)
class SmallSample:
    scores: SystemScores
    jackknife: Callable[[Meat, Sequence[Departure]], list[Safeguard | None]] | None  # of a robust covariance

    def __call__(self, meat: Meat, departures: Sequence[Departure]) -> list[Safeguard | None]:
        found = self.jackknife(meat, departures) if self.jackknife else [None] * len(departures)
        pairs = zip(departures, found, strict=True)
        return [self._allowing(own, departure) if own else self._f_test(meat, departure) for departure, own in pairs]

    @property
    def _most_borrowed(self) -> int:
        return self.scores.lines - 1 if self.scores.solution.is_efficient else 0

    def _allowing(self, jackknife: Safeguard, departure: Departure) -> Safeguard:
        """The jackknife leaves rows out of all but Σ."""
        if math.isnan(jackknife.pvalue) or not self._most_borrowed:
            return jackknife
        if (factor := self._cost(self._borrowed(self._on_moments(departure)))) <= 0:
            return Safeguard("row", "", self.scores.nobs)
        before, after = (f_pvalue(own * jackknife.F, jackknife.df) for own in (1, factor))
        bound = jackknife.pvalue / before if before else 1  # Bonferroni's, if it has one
        t, error = jackknife.t * math.sqrt(factor), jackknife.std_error / math.sqrt(factor)
        return replace(jackknife, F=factor * jackknife.F, pvalue=min(1, bound * after), t=t, std_error=error)

    def _f_test(self, meat: Meat, departure: Departure) -> Safeguard | None:
        q = len(departure.discrepancy)
        if self._reference(self._most_borrowed, min(q, self.scores.lines)).holds_level(q):
            return None
        weights = self._on_moments(departure)
        if (reference := self._reference(self._borrowed(weights), min(q, self._equations_in(weights)))).holds_level(q):
            return None
        base = Safeguard("row", "", self.scores.nobs)
        if reference.factor <= 0:
            return base
        named = replace(base, method="small-sample F test")
        return rescaled_wald(named, meat, departure, min(reference.df, meat.df), reference.factor)

    def _cost(self, borrowed: float) -> float:
        """The printed variance over the true one, on account of m alone."""
        free = self.scores.df_resid
        return (free - borrowed) / free * (free - 1 - borrowed) / (free - 1) if free - 1 > borrowed else 0.0

    def _reference(self, borrowed: float, involved: int) -> _Reference:
        """As in Hotelling's T², each further equation that the hypothesis involves takes a degree of freedom.

        In one step, an equation takes only one, even if it is borrowed from too. Iterating fits Σ more closely.
        """
        free, spent = self.scores.df_resid, borrowed + involved - 1
        df = free - (spent if self.scores.solution.iterations else min(spent, self.scores.lines - 1))
        if df < 1:
            return _Reference(0.0, df)
        factor = self._cost(borrowed) * df / (free - borrowed)
        if self.jackknife:  # a robust covariance, which has a factor for ν of its own
            return _Reference(factor, df / _KURTOSIS)
        return _Reference(factor * free / self.scores.step.divisor, df)

    def _on_moments(self, departure: Departure) -> Floats:
        """Orthonormal contrasts, as weights on the moments."""
        return np.asarray(standardise(departure.contrasts, departure.discrepancy)[0] @ self.scores.moments.mixing)

    def _equations_in(self, weights: Floats) -> int:
        scaled = np.abs(weights * np.sqrt(np.diagonal(self.scores.moments.weights))[self.scores.step.owners])
        return int(np.count_nonzero((scaled @ self.scores.step.is_own).max(axis=0) > _ROUNDING * scaled.max()))

    def _borrowed(self, weights: Floats) -> float:
        """m = M + 1 − Σ_ab (C_ab c)'(C_ab c + C_ba c), averaged over the orthonormal contrasts c.

        C_ab = Q_a'Q_b, for the part Q_a of the whitened system's orthonormal basis that lies in its equation a.
        """
        step, (_, owners, _, whitening, mixing) = self.scores.step, self.scores.moments
        if not self._most_borrowed or whitening.size * mixing.size > _MOST_WORK:
            return self._most_borrowed
        lines, total = whitening[:, owners], 0.0
        for contrast in weights:
            along = (lines * contrast) @ step.overlaps  # q_k'Q_b c, with a row for each b
            crossed = (lines[:, None] * along) @ mixing.T
            total += float((crossed * (crossed + crossed.transpose(1, 0, 2))).sum())
        return float(np.clip(len(lines) + 1 - total / len(weights), 0, self._most_borrowed))
