"""The chain rule from a likelihood's indexes to its parameters, for one block of rows.

With indexes η_a = X_a θ, the gradient is Σ_a X_a' ℓ_a and the information is −Σ_ab X_a' diag(ℓ_ab) X_b.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from betahat.design.blocks import Block, Stretch
from betahat.design.rows import MOST_BLOCK_CELLS, Matrix, Rows
from betahat.inference.distributions import Numbers
from betahat.models.likelihood.contract import Likelihood
from betahat.models.likelihood.tallies import tallied
from betahat.numerics.arrays import Floats, Integers, Positions
from betahat.numerics.cross_products import NO_SWEEP, Sweep, gram
from betahat.numerics.derivatives import Derivatives
from betahat.numerics.newton import Evaluation

_FEWEST_ALIKE, _NARROW = 3, 24  # indexes and columns; otherwise a matrix product for each pair is as quick


class Index(NamedTuple):
    places: slice  # of the parameters that it is linear in
    columns: Floats  # X_a', with a row for each of those
    is_shared: bool = False  # it is one parameter, the same in every row

    def value(self, params: Floats) -> Floats:
        return params[self.places] if self.is_shared else np.dot(params[self.places], self.columns)


def ancillary_indexes(likelihood: Likelihood, first: int, y: Floats) -> list[Index]:
    """`first` is the place of the first ancillary parameter."""
    last = first + len(likelihood.ancillary)
    if (carriers := likelihood.carriers(y)) is not None:
        return [Index(slice(first, last), own) for own in carriers]
    return [Index(slice(j, j + 1), np.ones((1, len(y))), is_shared=True) for j in range(first, last)]


def values_of(indexes: Sequence[Index], params: Floats, offset: Numbers | None = None) -> list[Floats]:
    values = [index.value(params) for index in indexes]
    if offset is not None:
        values[0] += offset
    return values


@dataclass(frozen=True, eq=False)
class IndexBlock(Stretch):
    likelihood: Likelihood
    y: Floats
    offset: Floats | None
    indexes: Sequence[Index]

    def derivatives(self, params: Floats) -> Derivatives:
        """Of each row's log-likelihood, times its weight."""
        found = self.likelihood.loglik(self.y, values_of(self.indexes, params, self.offset))
        return found if self.weights is None else found.times(self.weights)

    @np.errstate(all="ignore")  # a point that is impossible gives NaN, and the solver steps back
    def evaluate(self, params: Floats) -> Evaluation:
        value, first, second = self.derivatives(params)
        gradient, information = np.zeros(len(params)), np.zeros((len(params), len(params)))
        if alike := _alike(self.indexes):
            together = slice(self.indexes[alike - 1].places.stop)
            information[together, together] = -_for_every_pair(self.indexes[0].columns, second, alike)
        for a, (places, columns, _) in enumerate(self.indexes):
            gradient[places] += np.dot(columns, first[a])
            if a < alike:
                continue
            information[places, places] += weighted_products(columns, -second(a, a), columns)
            for b, (other_places, other_columns, _) in enumerate(self.indexes[:a]):
                mixed = weighted_products(columns, second(a, b), other_columns)
                information[places, other_places] -= mixed
                information[other_places, places] -= mixed.T
        return Evaluation(float(value.sum()), gradient, information)


def weighted_products(first: Floats, weights: Floats, second: Floats) -> Floats:
    if first is second and weights.min(initial=0) >= 0:
        return gram(first * np.sqrt(weights))  # which takes half the work
    return np.asarray(np.dot(first * weights, second.T))


def _alike(indexes: Sequence[Index]) -> int:
    """How many of the first indexes have the same columns; or 0, unless it pays to multiply those only once."""
    count = sum(own.columns is indexes[0].columns for own in indexes)
    return count if count >= _FEWEST_ALIKE and len(indexes[0].columns) <= _NARROW else 0


def _for_every_pair(columns: Floats, second: Callable[[int, int], Floats], count: int) -> Floats:
    """The blocks X' diag(ℓ_ab) X as one matrix. Each product of two columns is made once, and serves them all."""
    k, rows = columns.shape
    products = np.empty((k * (k + 1) // 2, rows))
    for i in range(k):
        np.multiply(columns[: i + 1], columns[i], out=products[i * (i + 1) // 2 :][: i + 1])
    sums = np.dot(np.array([second(a, b) for a in range(count) for b in range(a + 1)]), products.T)
    index, column = np.divmod(np.arange(count * k), max(k, 1))
    return np.asarray(sums[_packed(index[:, None], index), _packed(column[:, None], column)])


def _packed(i: Integers | int, j: Integers | int) -> Integers:
    """The place of an entry of a symmetric matrix, among those of its lower triangle."""
    row = np.maximum(i, j)
    return np.asarray(row * (row + 1) // 2 + np.minimum(i, j))


class Placement(NamedTuple):
    """Where in a row block the regressors of some equations are."""

    span: slice  # of all the columns of their design
    kept: Positions  # among those
    sweep: Sweep = NO_SWEEP  # which takes from some of them what earlier ones nearly explain
    equations: int = 1  # that have these regressors


def keepable_rows(matrix: Matrix[IndexBlock]) -> int:
    return max(MOST_BLOCK_CELLS // max(matrix.design.layout.width, matrix.cells), 1)


class Indexer(NamedTuple):
    """From a raw block to its indexes. It travels to the rows."""

    likelihood: Likelihood
    placements: Sequence[Placement]

    def over(self, rows: Rows[Block]) -> Rows[IndexBlock]:
        """A row takes a second derivative for each pair of equations, and two carriers for each cut point."""
        return rows.map(self.of, cells=len(self.likelihood.equations) ** 2 + 2 * len(self.likelihood.ancillary))

    @np.errstate(all="ignore")
    def distinct(self, rows: Rows[Block]) -> IndexBlock | None:
        """The rows that differ, weighted by their counts, where they are far fewer. They serve only for sums."""
        if (matrix := self.over(rows).in_memory) is None:
            return None
        block = tallied(rows.whole("Newton's method"), keepable_rows(matrix))
        return None if block is None else self.of(block)

    def of(self, block: Block) -> IndexBlock:
        indexes, place, y = [], 0, block.outcome
        for span, kept, sweep, equations in self.placements:
            sweep.apply(own := block.matrix[span])
            columns = own[kept]
            for _ in range(equations):
                indexes.append(Index(slice(place, place + len(columns)), columns))
                place += len(columns)
        indexes += ancillary_indexes(self.likelihood, place, y)
        return IndexBlock(block.sample, block.positions, block.weights, self.likelihood, y, block.offset, indexes)
