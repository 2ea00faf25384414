"""The series in the order of time, from which the row blocks of any order take their lags as slices."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from betahat.design.axis import axis_of
from betahat.design.blocks import Block
from betahat.design.rows import Matrix, Rows, matrix_of
from betahat.estimation.plan import Plan
from betahat.models.timeseries.var.terms import Written, with_lags
from betahat.numerics.arrays import Floats, Integers, Positions

NO_LAGS = "the lags are not available"


@dataclass(frozen=True, eq=False)
class SeriesHistory:
    """As for lag(), any row of the table serves as a lag, also one that `where` or a regressor leaves out."""

    plan: Plan  # of the formula's own terms
    base: Rows[Block]
    values: Floats  # a row for each series, and a column for each row of the table that has a time
    moments: Integers  # the column of each row of the base sample
    depths: Integers  # how many periods just before that row have all the series

    @classmethod
    def of(cls, plan: Plan, rows: Rows[Block]) -> "SeriesHistory":
        sample = rows.whole(plan.estimator).sample
        axis_of(sample)  # which refuses rows that are no series in time
        calendar, nodes = sample.values.calendar, [own.node for own in plan.model.formula.series]
        with np.errstate(all="ignore"):
            values = np.array([sample.values.numbers(node) for node in nodes])
        has_next, columns = np.isfinite(values).all(axis=0), np.arange(len(sample.values))
        places = columns
        if not calendar.is_consecutive:
            order, columns = calendar.order, np.empty_like(columns)
            values, places, has_next = values[:, order], places[: len(order)], has_next[order]
            columns[order] = places
            has_next[:-1] &= np.diff(calendar.ticks[order]) == calendar.step
        depths = places if has_next.all() else places - np.maximum.accumulate(places * np.append(True, ~has_next[:-1]))
        moments = columns[sample.rows()]
        return cls(plan, rows, values, moments, depths[moments])

    @property
    def count(self) -> int:
        """Of the series."""
        return len(self.values)

    @property
    def exogenous(self) -> int:
        """The columns of the formula's own terms."""
        return len(self.plan.layout.columns)

    def rows_with(self, order: int) -> int:
        return int(np.count_nonzero(self.depths >= order))

    def moments_with(self, order: int) -> Integers:
        return self.moments[self.depths >= order]

    def written(self, order: int) -> Written:
        return with_lags(self.plan.model, self.plan.layout, order)

    def rows(self, order: int) -> Rows[Block]:
        """Those that have so many lags. A block holds the formula's terms, the lags of each series, and the series."""
        design, sample = self.written(order).design(self.base.design), self.base.whole(self.plan.estimator).sample
        if (short := self.depths < order).any():
            sample = sample.without(short, NO_LAGS)
        terms, moments = matrix_of(replace(design, pieces=self.base.design.pieces), sample), self.moments[~short]
        start = int(moments[0]) if len(moments) and (np.diff(moments) == 1).all() else None
        block = partial(_with_lags, terms, self.values, moments, start, order)
        return Rows(self.base.source, design, Matrix(design, sample, block))


def _with_lags(
    terms: Matrix[Block], values: Floats, moments: Integers, start: int | None, order: int, positions: Positions
) -> Block:
    """`start` is the first of the `moments`, if they are consecutive."""
    block, count = terms.block(positions), len(values)
    lags = block.matrix[-count * (order + 1) : -count].reshape(count, order, -1)
    for lag in range(order + 1):
        if start is not None and isinstance(positions, slice):
            found = values[:, start + positions.start - lag : start + positions.stop - lag]
        else:
            found = values.take(moments[positions] - lag, axis=1)
        (lags[:, lag - 1] if lag else block.matrix[-count:])[:] = found
    return block
