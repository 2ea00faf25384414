"""The whole sample of a likelihood with fixed effects, in memory. A point is b, and then the effects of each set."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from betahat.design.blocks import Block
from betahat.design.effects import Effects
from betahat.design.rows import Matrix
from betahat.models.likelihood.contract import Likelihood
from betahat.models.likelihood.indexes import Index, IndexBlock, Indexer, weighted_products
from betahat.numerics import threads
from betahat.numerics.arrays import Floats, Positions
from betahat.numerics.derivatives import Derivatives
from betahat.numerics.newton import Evaluation

LEAST_CURVATURE = 1e-280  # of a row; every level must keep some, to be divided by
_LIGHT_ROWS = 2**15  # to a thread at a time, where the regressors are not read and so more rows stay in the cache


class ByRow(NamedTuple):
    value: float
    slope: Floats  # g
    curvature: Floats  # the diagonal of H


@dataclass(frozen=True, eq=False)
class Held:
    likelihood: Likelihood
    matrix: Matrix[Block]
    effects: Effects  # as least squares absorbs them
    columns: Floats  # in working coordinates, and net of those effects
    y: Floats
    offset: Floats | None

    @classmethod
    def of(cls, matrix: Matrix[Block], effects: Effects, indexer: Indexer, width: int) -> "Held":
        count = len(matrix.sample)
        columns, y, offset = np.empty((width, count)), np.empty(count), np.empty(count)

        def fill(span: slice) -> None:
            block = matrix.block(span)
            y[span] = block.outcome
            block.matrix[...] -= effects.in_rows(span)
            columns[:, span] = indexer.of(block).indexes[0].columns
            if block.offset is not None:
                offset[span] = block.offset

        threads.each(matrix.spans(), fill)
        return cls(indexer.likelihood, matrix, effects, columns, y, offset if matrix.design.offsets else None)

    @property
    def weights(self) -> Floats | None:
        return self.effects.dummies.weights

    @cached_property
    def spans(self) -> list[slice]:
        return self.matrix.spans()

    @cached_property
    def light_spans(self) -> list[slice]:
        return threads.spans(len(self.y), _LIGHT_ROWS)

    def by_level(self, point: Floats) -> list[Floats]:
        """Views of each set's effects."""
        ends = accumulate([len(self.columns), *self.effects.dummies.counts])
        return [point[start:stop] for start, stop in pairwise(ends)]

    def linear(self, point: Floats, rows: Positions = slice(None)) -> Floats:
        """Xb + Da."""
        index = np.dot(point[: len(self.columns)], self.columns[:, rows])
        for placed, effects in zip(self.effects.dummies.sets, self.by_level(point), strict=True):
            index += placed.at(rows).take(effects)
        return np.asarray(index)

    def index(self, point: Floats, rows: Positions) -> Floats:
        return self.linear(point, rows) if self.offset is None else self.linear(point, rows) + self.offset[rows]

    def derivatives(self, index: Floats, rows: Positions) -> Derivatives:
        found = self.likelihood.loglik(self.y[rows], [index])
        return found if self.weights is None else found.times(self.weights[rows])

    def by_row(self, index_of: Callable[[slice], Floats]) -> ByRow:
        slope, curvature = np.empty(len(self.y)), np.empty(len(self.y))

        def fill(span: slice) -> float:
            value, (slope[span],), second = self.derivatives(index_of(span), span)
            np.maximum(-second(0, 0), LEAST_CURVATURE, out=curvature[span])
            return float(value.sum())

        return ByRow(threads.fold(self.light_spans, fill, threads.add), slope, curvature)

    def net(self, effects: Effects | None, rows: Positions) -> Floats:
        """The columns less some further effects on them."""
        return self.columns[:, rows] if effects is None else self.columns[:, rows] - effects.in_rows(rows)

    def in_slopes(self, found: ByRow, effects: Effects | None = None) -> Evaluation:
        """X'g and X'HX, for the columns less these `effects`."""

        def of_span(span: slice) -> Evaluation:
            own = self.net(effects, span)
            return Evaluation(0.0, np.dot(own, found.slope[span]), weighted_products(own, found.curvature[span], own))

        return threads.fold(self.spans, of_span, Evaluation.merge)._replace(value=found.value)

    def level_sums(self, found: ByRow) -> Sequence[Floats]:
        """D'HX and then D'g, for each set."""

        def of_column(j: int) -> list[Floats]:
            return self.effects.dummies.sums(
                self.columns[j] * found.curvature if j < len(self.columns) else found.slope
            )

        by_column = threads.each(range(len(self.columns) + 1), of_column, 0 if len(self.spans) > 1 else 1)
        return [np.column_stack(own) for own in zip(*by_column, strict=True)]

    def block(self, index_of: Callable[[Positions], Floats], effects: Effects | None, rows: Positions) -> IndexBlock:
        """The columns less these `effects`, with the whole index as their offset."""
        indexes, weights = [Index(slice(len(self.columns)), self.net(effects, rows))], self.weights
        own = None if weights is None else weights[rows]
        return IndexBlock(self.matrix.sample, rows, own, self.likelihood, self.y[rows], index_of(rows), indexes)
