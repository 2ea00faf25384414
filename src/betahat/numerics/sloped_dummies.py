"""Dummies of which some are also multiplied by variables, so that each level has its own slopes.

The method is that of `absorb`, with those products as further columns of their set. The first set is still eliminated
exactly, since its cross-products join only the columns of one level. What is new is how columns can be redundant: a
trend for each firm, summed over the firms, is a combination of the years' dummies.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from betahat.numerics.absorb import Dummies, Reweighted
from betahat.numerics.arrays import Floats, Integers, Mask, Sparse
from betahat.numerics.effect_rows import EffectRows
from betahat.numerics.groups import is_nested
from betahat.numerics.slope_basis import SlopeBasis
from betahat.numerics.triangular import norms

_EXPLAINED = 1e-12  # a column of which another set leaves less than this share of the sum of squares is redundant
_PIVOT = 1e-10  # of a variable's size; a smaller difference may be rounding, and is left to the search for a null space
_PROBES = 2  # random vectors of the null space; a row is most unlikely to be orthogonal to both by chance
_ORTHOGONAL = 1e-5  # a row's product with one, relative to the size of the row, that is only the solver's error
_MOST_ERROR = 1e-3  # in a null vector of length 1; the solver's is far smaller
_NO_ENERGY = 1e-14  # a z'Sz that is only rounding
_LOST = 1e-15  # an eigenvalue of a level's cross-products, relative to the largest, that is only rounding


class SlopedDummies(Dummies):
    def __init__(self, bases: Sequence[SlopeBasis], weights: Floats | None) -> None:
        self.bases = bases
        self._place([basis.rows for basis in bases], weights)

    def reweighted(self, weights: Floats) -> Dummies:
        return _Reweighted(self, weights)

    def _unweighted(self) -> Dummies:
        return SlopedDummies([SlopeBasis.of(*own.rows[:2], own.variables, None) for own in self.bases], None)

    @property
    def _may_be_singular(self) -> bool:
        return len(self.sets) > 1

    @property
    def _first_rank(self) -> int:
        return self.bases[0].rank

    @cached_property
    def free(self) -> Integers:
        """Beside the pinned levels, it leaves out what an earlier set explains, and what earlier trends make up."""
        is_free = self._anchors != np.arange(self.starts[-1])
        for j in range(1, len(self.sets)):
            own = is_free[self.starts[j - 1] : self.starts[j]]
            own[self._spanned_by_trends(j)] = False
            own &= self.bases[j].is_present
            for i in range(j):
                explained = np.asarray(self.links[i, j].power(2).T @ (1 / self.totals[i]))
                own &= explained < (1 - _EXPLAINED) * self.totals[j]
        return np.flatnonzero(is_free)

    def _spanned_by_trends(self, j: int) -> Integers:
        """More levels of set j to pin, which spares the search for a null space most of its work.

        If a variable of an earlier set's slopes is constant in each level of set j, both sets make up that variable in
        each connected group. Gaussian elimination with pivoting picks levels at which those variables and the constant
        are independent.
        """
        codes, levels, _ = self.sets[j]
        shared = {i: [v for v in self.bases[i].variables if is_nested(codes, levels, v)] for i in range(j)}
        i = max(shared, key=lambda i: len(shared[i]))
        groups, anchors = self.components[i, j][1], self._anchors[self.starts[j - 1] :][:levels] - self.starts[j - 1]
        if not np.array_equal(groups, groups[anchors]) or len(np.unique(anchors)) != len(np.unique(groups)):
            return np.zeros(0, dtype=np.intp)  # the constant is pinned in the finer groups of another set
        table, pinned = np.empty((len(shared[i]), levels)), np.zeros(levels, dtype=bool)
        for by_level, values in zip(table, shared[i], strict=True):
            by_level[codes] = values
        floors = _PIVOT * np.abs(table).max(axis=1)
        table -= table[:, anchors]
        for s, floor in enumerate(floors):
            largest = np.empty(levels, dtype=np.intp)
            rising = np.argsort(np.abs(table[s]))
            largest[anchors[rising]] = rising  # the last to be written stays
            pivots = largest[anchors]
            is_usable = np.abs(table[s, pivots]) > floor
            pinned[pivots[is_usable]] = True
            table -= table[:, pivots] * (table[s] / np.where(is_usable, table[s, pivots], np.inf))
        return np.flatnonzero(pinned)

    @property
    def null_space(self) -> Floats:
        """Less the directions z that are only weak, as when short trends overlap along many periods.

        For the Schur complement S, a null vector with the error e has z'Sz = e'Se, which is at most |e| |Sz|.
        """
        if not (found := super().null_space).size:
            return found
        image = self.schur.times(found)
        energies, turn = np.linalg.eigh(found.T @ image)
        residuals = norms(image @ turn / np.sqrt(self.free_totals)[:, None])
        return np.asarray((found @ turn)[:, energies < np.maximum(_MOST_ERROR * residuals, _NO_ENERGY)])

    def solve(self, sums: Sequence[Floats], lengths: Floats | None = None) -> tuple[list[Floats], Floats]:
        fitted, slack = super().solve(sums, lengths)
        for basis, totals, own in zip(self.bases, self.totals, fitted, strict=True):
            slack = slack + norms(own * (basis.rounding * np.sqrt(totals))[:, None])
        return fitted, slack

    @cached_property
    def _null_vectors(self) -> list[Floats]:
        """Random effects, less those that fitting their sum in each row recovers."""
        random = np.random.default_rng(0)
        effects = [random.standard_normal((count, _PROBES)) for count in self.counts]
        rows = np.sum([own.take(a) for own, a in zip(self.sets, effects, strict=True)], axis=0).T * self.row_weights()
        return list(map(np.subtract, effects, self.solve([own.sums(rows).T for own in self.sets])[0]))

    def is_estimable(self, rows: Sequence[EffectRows]) -> Mask:
        products = np.sum([own.take(z) for own, z in zip(rows, self._null_vectors, strict=True)], axis=0)
        sizes = 1 + sum(np.abs(values) for own in rows for values in own.slopes)
        return np.asarray(np.abs(products).max(axis=1) < _ORTHOGONAL * sizes)


class _Reweighted(Reweighted):
    """Under other weights, the columns of one level are no longer orthogonal."""

    def __init__(self, original: SlopedDummies, weights: Floats) -> None:
        super().__init__(original, weights)
        self.free = original.free

    @property
    def _may_be_singular(self) -> bool:
        return self.original._may_be_singular

    @cached_property
    def first_root(self) -> Sparse:
        """U Λ^−½, for the cross-products U Λ U' of each level's columns."""
        first = self.sets[0]
        width, scale = first.columns // first.levels, self.totals[0].reshape(-1, first.levels).T ** -0.5
        products = first.sums(np.array([self.row_weights() * values for _, values in first.entries()]))
        blocks = products.reshape(width, width, first.levels).T * scale[:, None] * scale[..., None]
        values, vectors = np.linalg.eigh(blocks)
        roots = scale[..., None] * vectors * np.where(values > _LOST * values[:, -1:], values, np.inf)[:, None] ** -0.5
        places = np.arange(first.columns).reshape(width, first.levels).T
        rows, columns = np.broadcast_arrays(places[..., None], places[:, None])
        return sparse.csr_array((roots.ravel(), (rows.ravel(), columns.ravel())))

    def divided(self, sums: Floats) -> Floats:
        return np.asarray(self.first_root @ (self.first_root.T @ sums))

    @cached_property
    def means(self) -> Sparse:
        return sparse.csr_array(self.first_root @ (self.first_root.T @ self._coupling))

    def _own_products(self, j: int) -> Sparse:
        return self._link(j, j)
