"""Sun and Abraham's (2021) regression, without its column for each cohort in each period.

They regress y on the fixed effects, the covariates and a dummy for each cell, D, and then average the cells'
coefficients δ: θ = Aδ, where a row of A holds each cohort's share of the weight in one relative period. So δ = Pθ + ν,
where P gives each cell its period's average, and the deviations ν obey Aν = 0. The regression is then

    y = (DP) θ + Xb + Dν + effects + e,

in which DP are the plain dummies of the relative periods. The deviations are absorbed, as the effects are. That is the
same fit by the Frisch-Waugh-Lovell theorem, but a row costs a look-up where it would cost a column for each cell.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy import sparse
from scipy.linalg import solve_triangular

from betahat.design.blocks import Block
from betahat.design.effects import Effects, absorb
from betahat.design.rows import Matrix, Rows
from betahat.design.whitening import Absorbed, Whitened, whiten
from betahat.estimation.reduction import Reduction, reduce_rows
from betahat.language.terms import Term
from betahat.numerics import threads
from betahat.numerics.arrays import Floats, Integers, Mask
from betahat.numerics.effect_rows import EffectRows
from betahat.numerics.groups import group_sums
from betahat.numerics.triangular import definite_root, norms

_SPANNED = 1e-9  # of a cell's weight; what the effects and the other cells leave of it below this is rounding
_INVOLVED = 1e-10  # a cell's squared part in the combinations that vanish
_SOLVED_AT_ONCE = 2**22  # numbers in a table of levels by cells


@dataclass(frozen=True, eq=False)
class NetCells:
    """√w D̃C for some combinations C of the dummies, as look-ups: that of the cell, less that of each fixed effect."""

    tables: Absorbed

    def within(self, block: Whitened) -> Floats:
        """With a row for each combination."""
        columns, *effects = (rows.at(block.positions).take(table) for rows, table in self.tables)
        for own in effects:
            columns -= own
        return np.asarray(columns.T if block.root_weights is None else columns.T * block.root_weights)


@dataclass(frozen=True, eq=False)
class CellDummies:
    """D, and D̃ for what the fixed effects F leave of it."""

    codes: Integers  # each row's cell, or `count` if it has no dummy
    count: int
    others: Integers  # the columns of a row block that are not the event's
    net: Matrix[Whitened]  # those columns, less the effects
    effects: Effects  # on those columns

    @classmethod
    def of(cls, matrix: Matrix[Block], terms: tuple[Term, ...], codes: Integers, event: Term) -> "CellDummies":
        layout = matrix.design.layout
        others = np.flatnonzero([*(column.term != event for column in layout.columns), True])
        narrow = matrix.map(partial(_only, others))
        effects = absorb(narrow, terms)
        return cls(codes, int(codes.max()), others, narrow.map(partial(whiten, absorbed=effects.absorbed)), effects)

    @cached_property
    def totals(self) -> Floats:
        """The weight of each cell."""
        return np.asarray(np.bincount(self.codes, self.effects.dummies.row_weights())[:-1], dtype=np.float64)

    @cached_property
    def _shared(self) -> list[sparse.csc_array]:
        """F'WD: for each set of effects, the weight that each level shares with each cell."""
        weights = self.effects.dummies.row_weights()
        return [sparse.csc_array((weights, (group.codes, self.codes)))[:, :-1] for group in self.effects.groups]

    def net_cells(self, combinations: Floats) -> NetCells:
        on_cells = EffectRows(self.codes, self.count + 1), _with_zeros(combinations)
        if not combinations.size:  # one cohort has no deviations
            return NetCells([on_cells])
        fitted, _ = self.effects.dummies.solve([own @ combinations for own in self._shared])
        return NetCells([on_cells, *zip(self.effects.dummies.sets, fitted, strict=True)])

    @cached_property
    def gram(self) -> Floats:
        """G = D̃'WD̃ = D'WD − D'WF (F'WF)⁻ F'WD."""
        gram, size = np.diag(self.totals), max(1, _SOLVED_AT_ONCE // self.effects.dummies.counts[0])
        for some in threads.spans(self.count, size):
            fitted, _ = self.effects.dummies.solve([own[:, some].toarray(order="C") for own in self._shared])
            gram[:, some] -= sum(own.T @ on for own, on in zip(self._shared, fitted, strict=True))
        return np.asarray((gram + gram.T) / 2)

    @cached_property
    def _scaled_gram(self) -> Floats:
        return np.asarray(self.gram / np.sqrt(np.outer(self.totals, self.totals)))

    @cached_property
    def unidentified(self) -> Mask:
        """The cells that have a part in a combination which the effects absorb, so that its size is unknown."""
        if definite_root(self._scaled_gram, _SPANNED) is not None:
            return np.zeros(self.count, dtype=bool)
        values, vectors = np.linalg.eigh(self._scaled_gram)
        return np.asarray(np.square(vectors[:, values < _SPANNED]).sum(axis=1) > _INVOLVED)

    def deviations(self, membership: Floats) -> Floats:
        """N, whose columns span the ν with Aν = 0 and make D̃N orthonormal. `membership` is P.

        With G = LL', N = L'⁻¹U for the orthonormal complement U of L⁻¹A'. A' is P times the cells' weights, to scale.
        """
        roots, lower = np.sqrt(self.totals)[:, None], np.linalg.cholesky(self._scaled_gram)
        rotation, _ = np.linalg.qr(solve_triangular(lower, membership * roots, lower=True), mode="complete")
        return np.asarray(solve_triangular(lower.T, rotation[:, membership.shape[1] :]) / roots)

    def sums(self, membership: Floats) -> Floats:
        """D̃'Wx, for each column x of a row block. For the dummies of the relative periods that is GP."""

        def of_block(block: Whitened) -> Floats:
            weighted = block.matrix if block.root_weights is None else block.matrix * block.root_weights
            return group_sums(self.codes[block.positions], self.count + 1, weighted)

        sums = np.empty((self.count, len(self.others) + membership.shape[1]))
        sums[:, self.others] = self.net.fold(of_block, threads.add).T[:-1]
        sums[:, np.delete(np.arange(sums.shape[1]), self.others)] = self.gram @ membership
        return sums


def _only(columns: Integers, block: Block) -> Block:
    return block.holding(block.less_offset()[columns])


@dataclass(frozen=True, eq=False)
class CohortReduction(Reduction):
    """Its `rows` and its factor are net of the deviations as well as of the effects."""

    dummies: CellDummies
    basis: Floats  # N
    on_columns: Floats  # the deviations in each column of a row block: cells down, and last a row of zeros
    explained: float  # the outcome's sum of squares that they account for

    @property
    def absorbed(self) -> int:
        return super().absorbed + int(self.basis.shape[1])

    @cached_property
    def orthonormal(self) -> NetCells:
        """√w D̃N. Only leverage needs it."""
        return self.dummies.net_cells(self.basis)


def _with_zeros(by_cell: Floats) -> Floats:
    return np.vstack([by_cell, np.zeros(by_cell.shape[1])])


def reduce_cohorts(raw: Rows[Block], terms: tuple[Term, ...], dummies: CellDummies, since: Integers) -> CohortReduction:
    """A column's deviations are its regression on D̃N: ν = NN'D̃'Wx. `since` is each cell's relative period."""
    membership = np.asarray(since[:, None] == np.unique(since), dtype=np.float64)
    basis = dummies.deviations(membership)
    coordinates = basis.T @ dummies.sums(membership)
    on_columns = _with_zeros(basis @ coordinates)
    net = reduce_rows(raw.map(partial(_less_deviations, dummies.codes, on_columns)), terms)
    # A column that the deviations absorb leaves rounding, which must be judged against its size before that.
    lost = norms(on_columns[:-1] * np.sqrt(dummies.totals)[:, None])
    system = replace(net.system, sizes=np.hypot(net.system.sizes, lost))
    explained = float(np.square(coordinates[:, -1]).sum())
    return CohortReduction(
        raw, net.rows, net.effects, system, net.nobs, net.dropped, dummies, basis, on_columns, explained
    )


def _less_deviations(codes: Integers, on_columns: Floats, block: Block) -> Block:
    np.subtract(block.matrix, on_columns.take(codes[block.positions], axis=0).T, out=block.matrix)
    return block
