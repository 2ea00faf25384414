"""Covariances for errors that are correlated over time: Newey-West, and Driscoll-Kraay for panels."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from betahat.covariance.cluster import small_sample
from betahat.covariance.contract import Covariance, Scores
from betahat.covariance.grouping import Grouping
from betahat.covariance.jackknife import Jackknife
from betahat.covariance.sums import bartlett, cluster_sums
from betahat.design.timeline import period_line, period_term, timeline
from betahat.errors import DataError, SpecError, counted
from betahat.inference.coefficients import Meat
from betahat.language.arithmetic import whole_number
from betahat.language.nodes import Node
from betahat.language.vocabulary import Vocabulary
from betahat.numerics.arrays import Floats, Integers, Positions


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
        return cls(whole_number(arguments[0], "The number of lags", 0, 10**6) if arguments else None)

    def __str__(self) -> str:
        return self.names[0] + ("" if self.lags is None else f"({self.lags})")

    def _lags(self, count: int) -> int:
        if self.lags is not None and self.lags >= count:
            raise DataError(f"{self} asks for more lags than a sample of {count:,} can give. Use fewer.")
        return int(4 * (count / 100) ** (2 / 9)) if self.lags is None else self.lags

    def meat(self, scores: Scores) -> Meat:
        matrix, weights, lags = scores.rows.whole("HAC errors"), scores.weights, self._lags(scores.nobs)
        order, clock = timeline(matrix.sample, lags)

        def in_order(stretch: slice) -> Floats:
            positions: Positions = stretch if order is None else order[stretch]
            return weights.of(matrix.block(positions))

        label = f"HAC (Newey-West), Bartlett kernel with {counted(lags, 'lag')}"
        summed = partial(bartlett, in_order, clock, lags)
        jackknife = Jackknife(scores, (Grouping("row", None, scores.nobs, _placed(clock, order), lags),))
        return scores.meat(summed, scores.nobs / scores.df_resid, scores.df_resid, label, safeguards=jackknife)


@dataclass(frozen=True)
class DriscollKraay(HAC):
    names = ("DK",)

    def meat(self, scores: Scores) -> Meat:
        sample, time = scores.rows.whole("Driscoll-Kraay errors").sample, scores.rows.design.context.time
        if time is None:
            raise SpecError(
                "Driscoll-Kraay errors add up the rows of each period. Name the period's column with time=."
            )
        term = period_term(time)
        groups, (sums,) = sample.groups(term), cluster_sums(scores.rows, [term], scores.weights.of)
        if (count := len(groups.levels)) < 2:
            raise DataError("Driscoll-Kraay errors need at least two periods. Choose another vcov.")
        order, clock = period_line(sample, time, lags := self._lags(count))
        return scores.meat(
            partial(bartlett, lambda stretch: sums[:, order[stretch]], clock, lags),
            small_sample(scores, count, ()),
            count - 1,
            f"Driscoll-Kraay over {count:,} periods, Bartlett kernel with {counted(lags, 'lag')}",
            shortage=f"there are only {count:,} periods",
            safeguards=Jackknife(scores, (Grouping("period", term, count, _placed(clock, order), lags),)),
        )


def _placed(clock: Integers, order: Integers | None) -> Integers:
    """Each row's or period's own time, from the times in increasing order."""
    if order is None:
        return clock
    times = np.empty_like(clock)
    times[order] = clock
    return times
