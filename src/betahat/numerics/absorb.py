"""Least squares on any number of sets of dummies, worked on levels rather than rows.

Write A for the largest set, B for the others and W for the weights. Since n = A'WA is diagonal, A is eliminated
exactly (Frisch and Waugh, 1933; Lovell, 1963). With M = n⁻¹A'WB, the effects a and b of a column x solve

    (B'WB − B'WA M) b = B'Wx − M'A'Wx,    a = n⁻¹A'Wx − M b.

The matrix on the left, a Schur complement, is sparse and like a graph's Laplacian, and conjugate gradients solve it.
Where the graph is well connected the diagonal is a good preconditioner. Where it is poorly connected a factorisation
is cheap, for the same reason, and serves as a nearly exact one.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import SuperLU, splu

from betahat.errors import DataError
from betahat.numerics.arrays import Floats, Integers, Mask, Sparse
from betahat.numerics.effect_rows import EffectRows
from betahat.numerics.iterative import LinearMap, conjugate_gradients
from betahat.numerics.threads import each, single_threaded_blas, spans, thread_count
from betahat.numerics.triangular import norms

# Accuracy.
_TOLERANCE = 1e-11  # of the residual of the equations for b, relative to their right side
_REWEIGHTED_TOLERANCE = 1e-9  # where no rank rests on the solution, and an error in it reaches estimates only squared
_ROUNDING = 2e-14  # of a long sum, relative to its size
_TOLERANCE_MARGIN, _ROUNDING_MARGIN = 100, 10  # the error in the fitted values can exceed each by about so much
_SMALLEST_DIAGONAL = 1e-8  # of a level's weight; one that the first set explains has 0, which cannot be divided by
# Shares of each level's weight that are added to the diagonal, so that no pivot is 0. Redundancies need more.
_RIDGE, _SINGULAR_RIDGE = 1e-14, 1e-8

# Rank.
_SPARE_PROBES = 3  # beyond the nullity, so that a direction is most unlikely to be missed
_SMALLEST_NULL_PART = 1e-3  # of a probe; a true one is about 1, and the solver's error is far smaller
_ORTHOGONAL = 1e-5  # a product with a null vector, relative to its largest entry, that is only the solver's error
_UNEVEN = 1e6  # the ratio of weights past which a light link can pass for none

# The choice of method, which changes only the time taken.
_DEAR_TO_FORM = 4  # multiplications for each row of the data, past which forming the Schur complement dominates
_FEW_LEVELS = 200  # so few are quick to form and factor, however they are linked
_DENSE_SHARE = 0.1  # of the entries of A'WB, past which dense arithmetic forms it sooner
_FEWEST_THREADED = 50_000  # entries of M; a product with fewer is done before threads start
_CHEAP_FACTOR = 2e9  # operations
_TRIVIAL_FACTOR = _CHEAP_FACTOR / 20  # not worth the time of looking for a band
_HUB_LINKS = 10  # times the root of the number of levels; a level with so many links is ordered last
_QUICK_STEPS, _PATIENT_STEPS, _FACTORED_STEPS = 25, 2_000, 500
_REWEIGHTED_STEPS = 150  # of the quick method, once it has shown the levels to be well mixed; uneven weights slow it

NOT_CONVERGED = (
    "Absorbing the fixed effects did not converge, so there is no result. Absorb fewer effects, "
    "keep to the largest connected group, or trim extreme weights."
)


class _Method(NamedTuple):
    """One way to run conjugate gradients on the Schur complement."""

    multiply: LinearMap
    precondition: LinearMap
    steps: int
    threads: int = 1


class Dummies:
    """Sets of dummies, largest first. `codes[j]` gives each row's level in set j, and every level occurs."""

    _quick_steps, _tolerance = _QUICK_STEPS, _TOLERANCE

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
        self._quick_method_failed = False

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_factor"}  # SuperLU does not pickle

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
    def schur(self) -> Sparse:
        """B'WB − B'WA M: the cross-products of the free dummies once the first set is partialled out."""
        if self._coupling.nnz > _DENSE_SHARE * np.prod(self._coupling.shape):
            return sparse.csr_array(self._gram.toarray() - self._coupling.toarray().T @ self.means.toarray())
        return (self._gram - self._coupling.T @ self.means).tocsr()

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
        """Three or more sets can have redundancies that connected groups do not reveal."""
        return len(self.codes) > 2

    def _solve_rest(self, right: Floats, floor: Floats) -> Floats:
        """b, by the first of three methods that suits the links between levels and converges.

        1. If the levels are well mixed: a few steps that never form the Schur complement. Failing shows that they
           are not mixed after all, so later calls skip this.
        2. Unless a factorisation is cheap: many steps, preconditioned by the diagonal.
        3. Steps preconditioned by a factorisation.

        Each starts from where the one before it stopped.
        """
        diagonal, solution = self.free_totals[:, None], np.zeros_like(right)
        goal = np.maximum(self._tolerance * norms(right / np.sqrt(diagonal)), floor)

        def converges(method: _Method) -> bool:
            multiply, precondition, steps, threads = method

            def part(columns: slice) -> bool:
                own = right[:, columns], solution[:, columns]
                return conjugate_gradients(multiply, precondition, *own, diagonal, goal[columns], steps)

            with single_threaded_blas():
                return all(each(spans(right.shape[1], -(-right.shape[1] // threads)), part))

        if self._is_well_mixed and not self._quick_method_failed:
            if converges(self._quick_method()):
                return solution
            self._quick_method_failed = True
        if not self._factors_cheaply and converges(self._patient_method()):
            return solution
        if converges(_Method(self._times_schur, self._nearly_solve, _FACTORED_STEPS)):
            return solution
        raise DataError(NOT_CONVERGED)

    def _times_schur(self, effects: Floats) -> Floats:
        return np.asarray(self.schur @ effects)

    def _quick_method(self) -> _Method:
        gram, coupling, means = self._gram, self._coupling.T, self.means
        threads = thread_count() if means.nnz > _FEWEST_THREADED else 1
        precondition = self._jacobi(self.free_totals[:, None])
        return _Method(
            lambda b: np.asarray(gram @ b - coupling @ (means @ b)), precondition, self._quick_steps, threads
        )

    def _patient_method(self) -> _Method:
        diagonal = np.maximum(self.schur.diagonal(), _SMALLEST_DIAGONAL * self.free_totals)
        return _Method(self._times_schur, self._jacobi(diagonal[:, None]), _PATIENT_STEPS, thread_count())

    @cached_property
    def _is_well_mixed(self) -> bool:
        """Whether the first set's levels each meet many others, which makes the Schur complement dear to form.

        Its cost is the sum of the squares of those counts. The same links make the diagonal a good preconditioner.
        """
        cost = float(np.square(np.diff(self.means.indptr), dtype=float).sum())
        return len(self.free) > _FEW_LEVELS and cost > _DEAR_TO_FORM * len(self.codes[0])

    @cached_property
    def _factors_cheaply(self) -> bool:
        """Under a banding order, a Cholesky factor costs at most Σ (a row's width)² (George and Liu, 1981)."""
        size = len(self.free)
        if size**3 / 3 < _TRIVIAL_FACTOR:
            return True
        # A few levels that meet everything, such as years, add little when they are ordered last.
        ordinary = np.flatnonzero(np.diff(self.schur.indptr) < _HUB_LINKS * np.sqrt(size))
        if not len(ordinary):
            return False
        graph = (self.schur[ordinary][:, ordinary] + sparse.eye_array(len(ordinary))).tocsr()
        place = np.argsort(csgraph.reverse_cuthill_mckee(graph, symmetric_mode=True))
        widths = place - np.minimum.reduceat(place[graph.indices], graph.indptr[:-1]) + (size - len(ordinary))
        return bool(np.square(widths, dtype=float).sum() < _CHEAP_FACTOR)

    @cached_property
    def _factor(self) -> "SuperLU[np.float64]":
        ridge = _SINGULAR_RIDGE if self._may_be_singular else _RIDGE
        ridged = (self.schur + sparse.diags_array(ridge * self.free_totals)).tocsc()
        order: Literal["MMD_AT_PLUS_A", "COLAMD"] = "MMD_AT_PLUS_A" if len(self.codes) == 2 else "COLAMD"
        return splu(ridged, permc_spec=order, diag_pivot_thresh=0, options={"SymmetricMode": True})

    def _nearly_solve(self, right: Floats) -> Floats:
        solved: Floats = self._factor.solve(right)
        # The ridged factor magnifies rounding along a redundancy. Multiplying by the system takes it out again.
        return self._factor.solve(self._times_schur(solved)) if self._may_be_singular else solved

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

    _quick_steps, _tolerance = _REWEIGHTED_STEPS, _REWEIGHTED_TOLERANCE

    def __init__(self, original: Dummies, weights: Floats) -> None:
        self._place(original.sets, weights)
        self.original, self.components = original, original.components
        self._quick_method_failed = original._quick_method_failed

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
