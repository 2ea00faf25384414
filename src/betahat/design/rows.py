"""The design matrix, never built whole: blocks of rows, made on demand and summarised on threads.

The blocks start raw. An estimator maps them to what it works with, such as demeaned columns or scores.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd

from betahat.data.table import DataTable, Source
from betahat.design.blocks import Block, Categories, Design, Stretch, build, level_codes
from betahat.design.layout import Layout
from betahat.design.sample import Needs, Sample, columns_of, screen
from betahat.design.values import Context, Values
from betahat.design.weights import Weighting
from betahat.display.frames import frame_of
from betahat.errors import DataError
from betahat.language.nodes import Node
from betahat.numerics import threads
from betahat.numerics.arrays import Floats, Integers, Mask, Positions

T = TypeVar("T")
B_co = TypeVar("B_co", bound=Stretch, covariant=True)
C = TypeVar("C", bound=Stretch)

BLOCK_CELLS = 2**17  # 1 MB, which stays in a core's cache
FEWEST_BLOCK_ROWS = 4096
MOST_BLOCK_CELLS = 2**21  # 16 MB, in an array that is worked out from a block
_WIDEST_SHARED = 5000  # columns; past this, a factor for each thread would take gigabytes, so BLAS does the threading
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True, eq=False)
class Matrix(Generic[B_co]):
    """The design matrix of one table."""

    design: Design
    sample: Sample
    block: Callable[[Positions], B_co]
    cells: int = 1  # that the work on a block takes for each row, where that may be far more than the design has

    def map(self, wrap: Callable[[B_co], C], cells: int = 1) -> "Matrix[C]":
        return Matrix(self.design, self.sample, partial(_in_turn, self.block, wrap), max(self.cells, cells))

    def spans(self, at_least: int = 0) -> list[slice]:
        width = self.design.layout.width
        usual = max(BLOCK_CELLS // width, FEWEST_BLOCK_ROWS)
        affordable = max(MOST_BLOCK_CELLS, usual * width) // self.cells
        return threads.spans(len(self.sample), max(min(usual, affordable), at_least, 1))

    def fold(self, summarise: Callable[[B_co], T], merge: Callable[[T, T], T], at_least: int = 0) -> T:
        """Blocks have `at_least` rows or so, where a summary is too large to be worth making more often."""
        count = 1 if self.design.layout.width > _WIDEST_SHARED else 0
        return threads.fold(self.spans(at_least), lambda span: summarise(self.block(span)), merge, count)

    def gather(self, function: Callable[[B_co], Floats]) -> Floats:
        """Values for each row, along the last axis."""
        parts: list[Floats] = self.fold(lambda block: [function(block)], threads.extend)
        return np.concatenate(parts, axis=-1)

    @np.errstate(all="ignore")
    def scattered(self, count: int) -> B_co:
        """Some rows spread by the golden ratio, which falls in step with no panel."""
        positions: Integers = (np.arange(count) * _GOLDEN % 1 * len(self.sample)).astype(np.intp)
        return self.block(np.sort(positions))


def matrix_of(design: Design, sample: Sample) -> Matrix[Block]:
    return Matrix(design, sample, partial(build, design, sample, level_codes(design, sample)))


@dataclass(frozen=True, eq=False)
class Rows(Generic[B_co]):
    """The design matrix of a whole source. In memory, streamed or on Dask, a pass is the same map and merge."""

    source: Source
    design: Design
    in_memory: Matrix[B_co] | None
    # What each table of a stream goes through, from its raw matrix. They travel to Dask's workers, so hold no rows.
    steps: tuple[Callable[[Matrix[Any]], Matrix[Any]], ...] = ()

    def _then(self, step: Callable[[Matrix[B_co]], Matrix[C]]) -> "Rows[C]":
        if self.in_memory is None:
            return Rows(self.source, self.design, None, (*self.steps, step))
        return Rows(self.source, self.design, step(self.in_memory))

    def map(self, wrap: Callable[[B_co], C], cells: int = 1) -> "Rows[C]":
        """The same rows, with each block passed through `wrap`. Blocks are shorter if a row then takes many `cells`."""
        return self._then(partial(Matrix.map, wrap=wrap, cells=cells))

    def without(self: "Rows[Block]", unwanted: Callable[[Block], Mask], cause: str) -> "Rows[Block]":
        """The raw rows less some, which the sample then counts under this cause."""
        return self._then(partial(_without, unwanted, cause))

    def narrowed(self: "Rows[Block]", narrow: Callable[[Sample], Sample]) -> "Rows[Block]":
        """The raw rows that `narrow` leaves of each table's sample."""
        return self._then(partial(_narrowed, narrow))

    def beside(self: "Rows[Block]", design: Design, join: Callable[[Block, Block], C]) -> "Rows[C]":
        """Each block joined to that of another design, for the same rows."""
        return self._then(partial(_beside, design, join))

    def with_categories(self: "Rows[Block]", categories: Categories) -> "Rows[Block]":
        """The raw rows, with the outcome as places among these values."""
        return self.redesigned(replace(self.design, categories=categories))

    def with_layout(self: "Rows[Block]", layout: Layout) -> "Rows[Block]":
        """The raw rows, with the same variables coded otherwise."""
        return self.redesigned(replace(self.design, layout=layout, pieces=layout.pieces))

    def redesigned(self: "Rows[Block]", design: Design) -> "Rows[Block]":
        """The raw rows of the same sample, under another design."""
        return replace(self, design=design, in_memory=self.in_memory and matrix_of(design, self.in_memory.sample))

    def reading(self, also: Iterable[Node]) -> "Rows[B_co]":
        """For a pass that evaluates expressions beyond the model's own."""
        return replace(self, design=replace(self.design, needs=replace(self.design.needs, also=tuple(also))))

    def each_table(
        self, summarise: Callable[[Matrix[B_co]], T], merge: Callable[[T, T], T], also: Iterable[Node] = ()
    ) -> T:
        """`also` holds any expressions beyond the model's own that `summarise` evaluates."""
        names = _columns_with(self.design.needs, tuple(also))
        if self.in_memory is not None:
            self.source.head(names)
            return summarise(self.in_memory)
        return self.source.fold(names, partial(_summarise_table, self.design, self.steps, summarise), merge)

    def fold(self, summarise: Callable[[B_co], T], merge: Callable[[T, T], T]) -> T:
        return self.each_table(lambda matrix: matrix.fold(summarise, merge), merge)

    def average(self, total: Callable[[B_co, Floats], Floats]) -> Floats:
        """Weighted means over the sample. From a block and its rows' weights, `total` gives the weighted sums."""

        def sums(block: B_co) -> Floats:  # type: ignore[misc]
            weights = block.row_weights()
            return np.append(total(block, weights), weights.sum())

        totals: Floats = self.fold(sums, threads.add)
        return totals[:-1] / totals[-1:]

    def mean(self, function: Callable[[B_co], Floats]) -> Floats:
        """The weighted mean over the sample of values that lie along the last axis."""
        return self.average(lambda block, weights: np.dot(np.atleast_2d(function(block)), weights))

    def total_weight(self) -> float:
        return float(self.each_table(lambda matrix: matrix.sample.total_weight, threads.add))

    def total_log_precision(self) -> float:
        """Σ ln w, for the variances σ²/w. A normal log-likelihood holds half of it."""
        if not (self.design.needs.weights and self.weighting.gives_precisions):
            return 0.0
        return float(self.each_table(lambda matrix: _total_log_precision(matrix.sample), threads.add))

    @property
    def weighting(self) -> Weighting:
        return self.design.needs.weighting

    def length(self, nobs: int) -> int:
        """How many rows hold the sample's `nobs` observations."""
        if not self.weighting.counts_rows:
            return nobs
        return int(self.each_table(lambda matrix: len(matrix.sample), threads.add))

    def gather(self, function: Callable[[B_co], Floats], names: Sequence[object]) -> pd.DataFrame:
        """A table with one row for each row of the sample, on the caller's index."""
        return frame_of(*self._gathered(function), names)

    def series(self, function: Callable[[B_co], Floats], name: str) -> "pd.Series[float]":
        """As `gather`, of one figure for each row."""
        values, index = self._gathered(function)
        return pd.Series(values[0], index, name=name, copy=False)

    def _gathered(self, function: Callable[[B_co], Floats]) -> tuple[Floats, "pd.Index[Any]"]:
        def of_table(matrix: Matrix[B_co]) -> list[tuple[Floats, "pd.Index[Any]"]]:
            return [(np.atleast_2d(matrix.gather(function)), matrix.sample.values.table.index[matrix.sample.rows()])]

        parts = self.each_table(of_table, threads.extend)
        values, (first, *others) = zip(*parts, strict=True)
        return (np.hstack(values), first.append(others)) if others else parts[0]

    def first_values(self) -> Values:
        """Of the whole table, or of enough of a stream to tell each column's type."""
        head = self.source.head(self.design.needs.columns)
        return Values(head, self.design.context) if self.in_memory is None else self.in_memory.sample.values

    def whole(self, purpose: str) -> Matrix[B_co]:
        if self.in_memory is None:
            raise DataError(not_streamable(purpose))
        self.source.head(self.design.needs.columns)  # which checks that they have not changed
        return self.in_memory


def _total_log_precision(sample: Sample) -> float:
    return 0.0 if (precisions := sample.precisions()) is None else float(np.log(precisions).sum())


def _in_turn(first: Callable[[Positions], T], second: Callable[[T], C], positions: Positions) -> C:
    return second(first(positions))


def _without(unwanted: Callable[[Block], Mask], cause: str, matrix: Matrix[Block]) -> Matrix[Block]:
    marks: list[Mask] = matrix.fold(lambda block: [unwanted(block)], threads.extend)
    return matrix_of(matrix.design, matrix.sample.without(np.concatenate(marks), cause))


def _narrowed(narrow: Callable[[Sample], Sample], matrix: Matrix[Block]) -> Matrix[Block]:
    return matrix if (sample := narrow(matrix.sample)) is matrix.sample else matrix_of(matrix.design, sample)


def _beside(design: Design, join: Callable[[Block, Block], C], matrix: Matrix[Block]) -> Matrix[C]:
    other = matrix_of(design, matrix.sample)
    return Matrix(matrix.design, matrix.sample, partial(_joined, join, matrix.block, other.block))


def _joined(
    join: Callable[[T, T], C], first: Callable[[Positions], T], second: Callable[[Positions], T], positions: Positions
) -> C:
    return join(first(positions), second(positions))


@lru_cache(maxsize=128)
def _columns_with(needs: Needs, also: tuple[Node, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(needs.columns + columns_of(*also)))


def not_streamable(purpose: str) -> str:
    return (
        f"Streamed data cannot serve for {purpose}, because that needs all the rows at once. "
        "Load the columns into memory: stream=False for a file, .compute() for Dask."
    )


def table_sample(needs: Needs, context: Context, table: DataTable) -> Sample:
    return screen(Values(table.head(needs.columns), context), needs)


def _summarise_table(
    design: Design,
    steps: Sequence[Callable[[Matrix[Any]], Matrix[Any]]],
    summarise: Callable[[Matrix[Any]], T],
    table: DataTable,
) -> T:
    matrix = matrix_of(design, table_sample(design.needs, design.context, table))
    for step in steps:
        matrix = step(matrix)
    return summarise(matrix)
