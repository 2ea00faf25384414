"""Covariances for errors that are correlated over time: Newey-West, and Driscoll-Kraay for panels.

Both are Σ_t Σ_u K(t − u) s_t s_u', with Bartlett's kernel K(j) = max(0, 1 − |j|/(L + 1)). For Newey and West (1987)
s_t is a row's score, and for Driscoll and Kraay (1998) the sum of the scores in period t.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np

from betahat.covariance.cluster import small_sample
from betahat.covariance.contract import Covariance
from betahat.covariance.grouping import Grouping
from betahat.covariance.jackknife import Jackknife, guard
from betahat.covariance.meat import robust_meat
from betahat.covariance.persistence import PersistenceGuard
from betahat.covariance.scores import Scores
from betahat.covariance.sums import bartlett, cluster_sums
from betahat.design.timeline import period_line, period_term, timeline
from betahat.errors import DataError, SpecError, counted
from betahat.inference.coefficients import Meat
from betahat.language.arithmetic import whole_number
from betahat.language.nodes import Node
from betahat.language.vocabulary import Vocabulary
from betahat.numerics.arrays import Floats, Integers, Positions

_MOST_LAGS = 10**6


@dataclass(frozen=True)
class HAC(Covariance):
    lags: int | None
    names: ClassVar[tuple[str, ...]] = ("HAC", "NW")
    streams = False
    uses_time = True

    @classmethod
    def parse(cls, name: str, arguments: tuple[Node, ...], vocabulary: Vocabulary, node: Node) -> Covariance:
        if len(arguments) > 1:
            raise SpecError(f"{name} takes only the number of lags, as in {name}(4).", node.span)
        return cls(whole_number(arguments[0], "The number of lags", 0, _MOST_LAGS) if arguments else None)

    def __str__(self) -> str:
        return self.names[0] + ("" if self.lags is None else f"({self.lags})")

    def _lags(self, count: int) -> int:
        """Left out, L = ⌊4 (n/100)^(2/9)⌋ (Newey and West, 1994)."""
        if self.lags is not None and self.lags >= count:
            raise DataError(f"{self} asks for more lags than a sample of {count:,} can give. Use fewer.")
        return int(4 * (count / 100) ** (2 / 9)) if self.lags is None else self.lags

    def summed(self, scores: Scores) -> Meat:
        scores.rows.weighting.refuse_counts("HAC errors", "Use cluster(), or DK, which adds up each period's rows.")
        matrix, lags = scores.rows.whole("HAC errors"), self._lags(scores.nobs)
        order, clock = timeline(matrix.sample, lags)

        def in_order(stretch: slice) -> Floats:
            positions: Positions = stretch if order is None else order[stretch]
            return matrix.block(positions).scores()

        label = f"HAC (Newey-West), Bartlett kernel with {counted(lags, 'lag')}"
        summed = partial(bartlett, in_order, clock, lags)
        grouping = Grouping("row", None, scores.nobs, _placed(clock, order), lags)
        meat = robust_meat(scores, summed, scores.correction, scores.df_resid + 1, scores.df, label)
        return replace(meat, safeguards=_guard(scores, grouping))


@dataclass(frozen=True)
class DriscollKraay(HAC):
    names = ("DK",)

    def summed(self, scores: Scores) -> Meat:
        sample, time = scores.rows.whole("Driscoll-Kraay errors").sample, scores.rows.design.context.time
        if time is None:
            raise SpecError(
                "Driscoll-Kraay errors add up the rows of each period. Name the period's column with time=."
            )
        term = period_term(time)
        groups, (sums,) = sample.groups(term), cluster_sums(scores.rows, [term], lambda block: block.scores())
        if (count := len(groups.levels)) < 2:
            raise DataError("Driscoll-Kraay errors need at least two periods. Choose another vcov.")
        order, clock = period_line(sample, time, lags := self._lags(count))
        summed = partial(bartlett, lambda stretch: sums[:, order[stretch]], clock, lags)
        label = f"Driscoll-Kraay over {count:,} periods, Bartlett kernel with {counted(lags, 'lag')}"
        grouping = Grouping("period", term, count, _placed(clock, order), lags)
        meat = robust_meat(scores, summed, small_sample(scores, count, ()), count, count - 1, label)
        return replace(meat, shortage=f"there are only {count:,} periods", safeguards=_guard(scores, grouping, sums))


def _guard(scores: Scores, grouping: Grouping, sums: Floats | None = None) -> Jackknife | None:
    """To ask for no lags is to say that there is no correlation."""
    if scores.lines and grouping.lags:
        return PersistenceGuard(scores, (grouping,), sums=sums)
    return guard(scores, [grouping])


def _placed(clock: Integers, order: Integers | None) -> Integers:
    """Each row's or period's own time, from the times in increasing order."""
    if order is None:
        return clock
    times = np.empty_like(clock)
    times[order] = clock
    return times
