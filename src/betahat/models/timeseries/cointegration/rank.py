"""The number of cointegrating relations: the first rank that the trace test does not reject.

The tables alone reject too often, in short samples and wherever they assume a drift that the series lack. So the table
is picked by the data, and a rejection must also stand with seasons taken out, with enough lags, and in a bootstrap.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from betahat.inference.distributions import SIGNIFICANCE
from betahat.models.timeseries.cointegration.bootstrap import bootstrap_pvalue
from betahat.models.timeseries.cointegration.corrections import Corrections, RankLags
from betahat.models.timeseries.cointegration.johansen import RankTest, limiting, rank_tests, trace_statistics
from betahat.models.timeseries.cointegration.lone import lone_pvalues
from betahat.models.timeseries.cointegration.reduced_rank import ReducedRank
from betahat.models.timeseries.unit_roots.evidence import LENIENT
from betahat.models.timeseries.unit_roots.long_run import bartlett, short_bandwidth
from betahat.models.timeseries.unit_roots.seasons import seasonal_pattern
from betahat.models.timeseries.unit_roots.volatility import is_unsteady
from betahat.numerics.arrays import Floats

_CLEAR_DRIFT = 4.0  # the t ratio of a mean change, from which the tables with drift are nearly right
_AMPLE_ROWS = 60  # for each column, from which the tables need no bootstrap if the variance is steady
_MOST_WORK = 5e6  # rows times columns squared, for each draw: a second or two in all
_STEP_WIDTH = 20  # columns that take as long as simulating a period does
_BEYOND_DOUBT, _BEYOND_ANY = 1e-6, 1e-12  # p-values that no bootstrap would raise to 5%, with a steady variance or any


class Rank(NamedTuple):
    rank: int
    pvalues: list[float]  # that hold their level up to 10%, for each rank that was tested
    is_bootstrapped: bool  # whether the last of them was


def drifts(changes: Floats) -> bool:
    """Whether any row of `changes` clearly has a mean other than 0."""
    for row in changes:
        seen = row[~np.isnan(row)]
        spread = bartlett(seen - seen.mean(), 2 * short_bandwidth(len(seen)), len(seen))
        if abs(seen.mean()) * math.sqrt(len(seen)) > _CLEAR_DRIFT * math.sqrt(spread):
            return True
    return False


def without_seasons(values: Floats, season: int) -> Floats:
    """`values` itself, if no row has a seasonal pattern."""
    patterns = [seasonal_pattern(row, season) for row in values]
    if all(pattern is None for pattern in patterns):
        return values
    return np.array([row if pattern is None else row - pattern for row, pattern in zip(values, patterns, strict=True)])


@dataclass(frozen=True, eq=False)
class RankSearch:
    model: Corrections
    asked_lags: int | None = None
    season: int = 1

    @cached_property
    def _choice(self) -> RankLags:
        return self.model.chosen_lags(self.season)

    @property
    def lags(self) -> int:
        return self._choice.best if self.asked_lags is None else self.asked_lags

    @cached_property
    def solved(self) -> ReducedRank:
        return self.model.solved(self.lags)

    @cached_property
    def case(self) -> str:
        if self.model.trend == "constant":
            return "drift" if drifts(self._adjusted.changes) else "constant"
        return "restricted trend" if self.model.trend == "trend" else "none"

    @cached_property
    def tests(self) -> list[RankTest]:
        return rank_tests(self.solved, self.case)

    @cached_property
    def _adjusted(self) -> Corrections:
        values = without_seasons(self.model.values, self.season)
        return self.model if values is self.model.values else Corrections(values, self.model.trend)

    @cached_property
    def _adjusted_choice(self) -> RankLags:
        return self._adjusted.chosen_lags(self.season) if self.is_seasonal else self._choice

    @cached_property
    def _careful(self) -> tuple[int, ReducedRank]:
        model, lags = self._adjusted, max(self._adjusted_choice.careful, self.asked_lags or 0)
        return lags, self.solved if (model, lags) == (self.model, self.lags) else model.solved(lags)

    @property
    def careful_lags(self) -> int:
        return self._careful[0]

    @property
    def is_seasonal(self) -> bool:
        return self._adjusted is not self.model

    @cached_property
    def lone_pvalues(self) -> list[float]:
        """Of the hypothesis that each series is one of the relations that were found, or the only one if none was."""
        return lone_pvalues(self._adjusted, self.careful_lags, self.found.rank or 1)

    @cached_property
    def frugal(self) -> tuple[int, float]:
        """The lags that BIC chooses, and the table's p-value for rank 0 with them."""
        lags = self._adjusted_choice.frugal
        return lags, rank_tests(self._adjusted.solved(lags), self.case)[0].trace_pvalue

    def _guarded(self, test: RankTest) -> tuple[float, bool]:
        """The statistic is scaled by (n − Kp)/n, for K series and p lags in levels (Reinsel and Ahn, 1992)."""
        if test.trace_pvalue >= LENIENT:
            return test.trace_pvalue, False
        model, (lags, solved) = self._adjusted, self._careful
        count, width = len(model.values), model.width(lags)
        null, trace = limiting("trace", self.case, count - test.rank), float(trace_statistics(solved)[test.rank])
        plain, scaled = null.pvalue(trace), null.pvalue(trace * (1 - count * (lags + 1) / solved.nobs))
        is_costly = solved.nobs * max(width, _STEP_WIDTH) ** 2 > _MOST_WORK
        is_sure = solved.nobs >= _AMPLE_ROWS * width or scaled < _BEYOND_DOUBT
        if is_costly or plain >= LENIENT or (is_sure and (scaled < _BEYOND_ANY or not is_unsteady(model.changes))):
            return max(test.trace_pvalue, scaled), False
        drawn = bootstrap_pvalue(model, lags, solved, test.rank, drifts=self.case != "constant")
        return max(test.trace_pvalue, plain, drawn), True

    @cached_property
    def found(self) -> Rank:
        pvalues = []
        for test in self.tests:
            pvalue, is_bootstrapped = self._guarded(test)
            pvalues.append(pvalue)
            if pvalue >= SIGNIFICANCE:
                return Rank(test.rank, pvalues, is_bootstrapped)
        return Rank(len(pvalues), pvalues, False)
