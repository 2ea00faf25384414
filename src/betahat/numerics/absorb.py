"""Least squares on any number of sets of dummies, worked on levels rather than rows.

Write A for the largest set, B for the others and W for the weights. Since n = A'WA is diagonal, A is eliminated
exactly (Frisch and Waugh, 1933; Lovell, 1963). With M = n⁻¹A'WB, the effects a and b of a column x solve

    (B'WB − B'WA M) b = B'Wx − M'A'Wx,    a = n⁻¹A'Wx − M b.

The matrix on the left is a Schur complement, and `schur` solves with it. Here the equations are set up, and the levels
that are redundant are found, which gives the rank and says what is estimable.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from betahat.numerics import small_sets
from betahat.numerics.arrays import Floats, Integers, Mask, Sparse
from betahat.numerics.effect_rows import EffectRows
from betahat.numerics.iterative import LinearMap
from betahat.numerics.schur import SchurComplement
from betahat.numerics.triangular import norms

# Accuracy.
_TOLERANCE = 1e-11  # of the residual of the equations for b, relative to their right side
_REWEIGHTED_TOLERANCE = 1e-9  # where no rank rests on the solution, and an error in it reaches estimates only squared
_ROUNDING = 2e-14  # of a long sum, relative to its size
_TOLERANCE_MARGIN, _ROUNDING_MARGIN = 100, 10  # the error in the fitted values can exceed each by about so much

# Rank.
_SPARE_PROBES = 3  # beyond the nullity, so that a direction is most unlikely to be missed
_SMALLEST_NULL_PART = 1e-3  # of a probe; a true one is about 1, and the solver's error is far smaller
_ORTHOGONAL = 1e-5  # a product with a null vector, relative to its largest entry, that is only the solver's error
_UNEVEN = 1e6  # the ratio of weights past which a light link can pass for none

# Steps of the quick method: at first, and once it has shown the levels to be well mixed, as uneven weights slow it.
_QUICK_STEPS, _REWEIGHTED_STEPS = 25, 150


class Dummies:
    """Sets of dummies, largest first. `codes[j]` gives each row's level in set j, and every level occurs."""

    _tolerance = _TOLERANCE

    def __init__(self, codes: Sequence[Integers], counts: Sequence[int], weights: Floats | None) -> None:
        self._place(list(map(EffectRows, codes, counts)), weights)

    def _place(self, sets: Sequence[EffectRows], weights: Floats | None) -> None:
        """`counts` are of each set's columns, and `totals` their weighted sums of squares."""
        self.sets, self.weights = sets, weights
        self.codes, self.counts = [own.codes for own in sets], [own.columns for own in sets]
        self.starts = np.cumsum([0, *self.counts[1:]])
        self.totals = [_totals(own, weights) for own in sets]
        self.links = {(i, j): self._link(i, j) for j in range(len(sets)) for i in range(j)}
        self._null_space: Floats | None = None

    def reweighted(self, weights: Floats) -> "Dummies":
        return Reweighted(self, weights)

    def _unweighted(self) -> "Dummies":
        return Dummies(self.codes, self.counts, None)

    @cached_property
    def components(self) -> dict[tuple[int, int], tuple[Integers, Integers]]:
        return {(i, j): _components(link, self.sets[i], self.sets[j]) for (i, j), link in self.links.items()}

    def sums(self, values: Floats) -> list[Floats]:
        """D'x, for each set."""
        return [own.sums(values[None])[0] for own in self.sets]

    def row_weights(self) -> Floats:
        return np.ones(len(self.codes[0])) if self.weights is None else self.weights

    def shares(self) -> list[Floats]:
        """For each set, each row's share of the weight of its level."""
        weights = self.row_weights()
        return [weights / totals[codes] for codes, totals in zip(self.codes, self.totals, strict=True)]

    def _link(self, i: int, j: int) -> Sparse:
        """The weight that each level of set i shares with each level of set j."""
        return cross_products(self.sets[i], self.sets[j], self.weights)

    @cached_property
    def _anchors(self) -> Integers:
        """For each level after the first set, the level that is pinned at 0 in its stead.

        In each connected group of two sets, both sets' dummies sum to the same column, so one level is redundant
        (Abowd, Creecy and Kramarz, 2002). The columns of any slopes follow their levels, and are not pinned.
        """
        anchors = np.empty(self.starts[-1], dtype=np.intp)
        for j in range(1, len(self.codes)):
            groups = max((self.components[i, j][1] for i in range(j)), key=lambda labels: int(labels.max()))
            heaviest_first = np.argsort(-self.totals[j][: len(groups)], kind="stable")
            pinned = heaviest_first[np.unique(groups[heaviest_first], return_index=True)[1]]
            anchors[self.starts[j - 1] : self.starts[j]] = self.starts[j - 1] + np.resize(
                pinned[groups], self.counts[j]
            )
        return anchors

    @cached_property
    def free(self) -> Integers:
        """The levels after the first set that are not known to be redundant."""
        return np.flatnonzero(self._anchors != np.arange(self.starts[-1]))

    def _jacobi(self, scale: Floats) -> LinearMap:
        """Divides by `scale` as if no level were pinned, since a pin leaves one direction that is slow to converge."""
        pinned, groups = np.unique(self._anchors[self.free], return_inverse=True)
        is_level = np.concatenate([np.arange(own.columns) < own.levels for own in self.sets[1:]])[self.free]
        members: Sparse = sparse.csr_array((1.0 * is_level, groups, np.arange(len(groups) + 1)))
        sums, totals = members.T.tocsr(), np.concatenate(self.totals[1:])[pinned, None]
        return lambda residual: residual / scale + np.asarray(members @ (np.asarray(sums @ residual) / totals))

    def _quick_preconditioner(self) -> LinearMap:
        small = np.flatnonzero(self.free >= self.counts[1])
        if not 0 < len(small) <= small_sets.MOST_LEVELS or any(own.slopes for own in self.sets[1:]):
            return self._jacobi(self.free_totals[:, None])
        links = sparse.hstack([self.links[1, j] for j in range(2, len(self.sets))], format="csr")
        links, gram = links[:, self.free[small] - self.counts[1]], self._gram[small][:, small]
        return small_sets.exact_inverse(self.totals[1], self._anchors[: self.counts[1]], links, gram)

    @cached_property
    def free_totals(self) -> Floats:
        return np.concatenate(self.totals[1:])[self.free]

    @cached_property
    def _coupling(self) -> Sparse:
        """A'WB: the first set against the free levels of the rest."""
        return sparse.hstack([self.links[0, j] for j in range(1, len(self.codes))], format="csr")[:, self.free]

    def divided(self, sums: Floats) -> Floats:
        """n⁻¹ times some columns."""
        return np.asarray(sums / self.totals[0][:, None])

    @cached_property
    def first_root(self) -> Sparse:
        """R, with RR' = n⁻¹."""
        return sparse.diags_array(self.totals[0] ** -0.5, format="csr")

    @cached_property
    def means(self) -> Sparse:
        """M: the mean of each free dummy within each level of the first set."""
        means = self._coupling.copy()
        means.data /= np.repeat(self.totals[0], np.diff(means.indptr))
        return means

    @cached_property
    def _gram(self) -> Sparse:
        """B'WB, for the free levels."""
        rest = range(1, len(self.codes))
        blocks = [
            [self.links[i, j] if i < j else self.links[j, i].T if i > j else self._own_products(i) for j in rest]
            for i in rest
        ]
        return sparse.csr_array(sparse.block_array(blocks, format="csr"))[self.free][:, self.free]

    def _own_products(self, j: int) -> Sparse:
        return sparse.diags_array(self.totals[j], format="csr")

    @cached_property
    def schur(self) -> SchurComplement:
        return SchurComplement(
            self._gram,
            self._coupling.T,
            self.means,
            self.free_totals,
            sets=len(self.sets),
            rows=len(self.codes[0]),
            may_be_singular=self._may_be_singular,
            quick_steps=self._quick_steps,
        )

    @property
    def _quick_steps(self) -> int:
        return _QUICK_STEPS

    def solve(self, sums: Sequence[Floats], lengths: Floats | None = None) -> tuple[list[Floats], Floats]:
        """The effects of each set, given the weighted sums of some columns by level (levels down, columns across).

        Also gives, for each column, a bound on the length of the error in its fitted values.
        Columns whose sums mostly cancel, as residuals' do, need their `lengths` to tell what is rounding.
        """
        first, width = self.divided(sums[0]), sums[0].shape[1]
        rest, slack = np.zeros((self.starts[-1], width)), np.zeros(width)
        if len(self.free):
            raw, root = np.concatenate(sums[1:])[self.free], np.sqrt(self.free_totals)[:, None]
            floor = np.zeros(width)
            if self._may_be_singular:  # rounding in the sums has a part along any redundancy, which no solution removes
                floor = _ROUNDING * (norms(raw / root) if lengths is None else lengths)
            rest[self.free] = solved = self._solve_and_probe(raw - self._coupling.T @ first, floor)
            first -= np.asarray(self.means @ solved)
            slack = self._slack(solved) + _ROUNDING_MARGIN * floor
        return [first, *(rest[a:b] for a, b in zip(self.starts[:-1], self.starts[1:], strict=True))], slack

    def _slack(self, solved: Floats) -> Floats:
        return _TOLERANCE_MARGIN * self._tolerance * norms(solved * np.sqrt(self.free_totals)[:, None])

    @property
    def _may_be_singular(self) -> bool:
        """Three or more sets can have redundancies that connected groups do not reveal.

        A set that another one nests has no free levels, and does not count.
        """
        return len(self.codes) > 2 and bool(np.count_nonzero(np.diff(np.searchsorted(self.free, self.starts))) > 1)

    def _solve_rest(self, right: Floats, floor: Floats) -> Floats:
        goal = np.maximum(self._tolerance * norms(right / np.sqrt(self.free_totals[:, None])), floor)
        return self.schur.solve(right, goal, self._jacobi, self._quick_preconditioner)

    def _solve_and_probe(self, right: Floats, floor: Floats) -> Floats:
        """Solves for `right`, and finds the null space on the way, since a few more columns cost little.

        A random vector, less the solution for its own image, lies in the null space. So the rank of a few
        such probes is the nullity, once there are more probes than that.
        """
        if not self._may_be_singular or self._null_space is not None:
            return self._solve_rest(right, floor)
        random, root = np.random.default_rng(0), np.sqrt(self.free_totals)[:, None]
        probes, solutions = _SPARE_PROBES, []
        while self._null_space is None:
            vectors = random.standard_normal((len(root), probes)) / root
            raw = np.asarray(self._gram @ vectors)
            image = np.asarray(raw - self._coupling.T @ (self.means @ vectors))
            solved = self._solve_rest(np.hstack([image, right]), np.append(_ROUNDING * norms(raw / root), floor))
            directions, values, _ = np.linalg.svd((vectors - solved[:, :probes]) * root, full_matrices=False)
            if (nullity := int(np.count_nonzero(values > _SMALLEST_NULL_PART))) <= probes - _SPARE_PROBES:
                self._null_space = directions[:, :nullity] / root
            solutions.append(solved[:, probes:])
            probes, right, floor = 2 * nullity + _SPARE_PROBES, right[:, :0], floor[:0]
        return solutions[0]

    @property
    def null_space(self) -> Floats:
        """The combinations of free levels that the first set cancels exactly. Two sets have none."""
        nothing = np.zeros((len(self.free), 0))
        if self._null_space is None and self._may_be_singular and len(self.free):
            self._solve_and_probe(nothing, np.zeros(0))
        return nothing if self._null_space is None else self._null_space

    @cached_property
    def rank(self) -> int:
        """Of all the dummies together, which is the degrees of freedom that they take. Weights do not change it."""
        nullity, weights = len(self.null_space.T), self.weights
        if nullity and weights is not None and weights.max() > _UNEVEN * weights.min():
            return self._unweighted().rank
        return self._first_rank + len(self.free) - nullity

    @property
    def _first_rank(self) -> int:
        return self.counts[0]

    def _net(self, codes: Sequence[Integers]) -> Sparse:
        """The free dummies of rows with these levels, less their means within the first set."""
        count = len(codes[0])
        columns = np.column_stack([start + c for start, c in zip(self.starts[:-1], codes[1:], strict=True)])
        pointers = np.arange(count + 1) * columns.shape[1]
        dummies = sparse.csr_array((np.ones(columns.size), columns.ravel(), pointers), shape=(count, self.starts[-1]))
        return dummies[:, self.free] - self.means[codes[0]]

    def is_estimable(self, rows: Sequence[EffectRows]) -> Mask:
        """For these rows, whether the data determine the sum of their effects.

        They do if the row's dummies are orthogonal to the null space of the sample's (Searle, 1971).
        """
        codes = [own.codes for own in rows]
        estimable = np.ones(len(codes[0]), dtype=bool)
        for (i, j), (groups_i, groups_j) in self.components.items():
            estimable &= groups_i[codes[i]] == groups_j[codes[j]]
        if self.null_space.size:
            products = np.abs(np.asarray(self._net(codes) @ self.null_space))
            estimable &= (products < _ORTHOGONAL * np.abs(self.null_space).max()).all(axis=1)
        return estimable


class Reweighted(Dummies):
    """The same dummies under other weights, which change neither their links nor their redundancies."""

    _tolerance = _REWEIGHTED_TOLERANCE

    def __init__(self, original: Dummies, weights: Floats) -> None:
        self._place(original.sets, weights)
        self.original, self.components = original, original.components

    @property
    def _quick_steps(self) -> int:
        return _REWEIGHTED_STEPS if self.original.schur.quick_steps else 0

    def reweighted(self, weights: Floats) -> Dummies:
        return self.original.reweighted(weights)

    def _solve_and_probe(self, right: Floats, floor: Floats) -> Floats:
        return self._solve_rest(right, floor)

    @cached_property
    def rank(self) -> int:
        return self.original.rank

    def is_estimable(self, rows: Sequence[EffectRows]) -> Mask:
        return self.original.is_estimable(rows)


def _totals(rows: EffectRows, weights: Floats | None) -> Floats:
    """A slope that its level lacks is a column of zeros. It is given the level's weight, to be divided by."""
    plain = np.bincount(rows.codes, weights, rows.levels).astype(np.float64)
    squares = (np.bincount(rows.codes, _times(own * own, weights), rows.levels) for own in rows.slopes)
    return np.concatenate([plain, *(np.where(own > 0, own, plain) for own in squares)])


def _times(first: Floats | None, second: Floats | None) -> Floats | None:
    """None stands for ones."""
    return second if first is None else first if second is None else first * second


def cross_products(down: EffectRows, across: EffectRows, weights: Floats | None) -> Sparse:
    """D'WE, for the columns D and E of two sets."""
    shape = down.levels, across.levels
    blocks = [
        [cross_table(down.codes, across.codes, shape, _times(weights, _times(a, b))) for b in (None, *across.slopes)]
        for a in (None, *down.slopes)
    ]
    return sparse.csr_array(sparse.block_array(blocks, format="csr")) if down.slopes or across.slopes else blocks[0][0]


def cross_table(down: Integers, across: Integers, shape: tuple[int, int], values: Floats | None) -> Sparse:
    """The sum of `values`, or the number of rows, in each cell of two sets of codes, as a sparse matrix."""
    if shape[0] * shape[1] <= len(down):
        cells = np.bincount(down * np.intp(shape[1]) + across, values, shape[0] * shape[1])
        return sparse.csr_array(cells.reshape(shape), shape=shape, dtype=np.float64)
    entries = np.ones(len(down)) if values is None else values
    return sparse.csr_array((entries, (down.astype(np.int32), across.astype(np.int32))), shape=shape)


def _components(link: Sparse, down: EffectRows, across: EffectRows) -> tuple[Integers, Integers]:
    """The connected group of each level of two sets."""
    if link.shape != (shape := (down.levels, across.levels)):
        link = link[: down.levels][:, : across.levels]
    rows, columns = shape
    if np.diff(link.indptr).max() == columns:  # as when some unit of a panel is seen in every period
        return np.zeros(rows, dtype=np.int32), np.zeros(columns, dtype=np.int32)
    pointers = np.append(link.indptr, np.full(columns, link.nnz, dtype=link.indptr.dtype))
    graph = sparse.csr_array((link.data, link.indices + rows, pointers), shape=(rows + columns,) * 2)
    groups = csgraph.connected_components(graph, directed=False)[1]
    return groups[:rows], groups[rows:]
