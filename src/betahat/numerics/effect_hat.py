"""Parts of the hat matrix of absorbed dummies, worked on levels, so that nothing of rows × levels is ever formed.

Write A for the first set's dummies and B for the later sets' free ones, both times the root weights. With n = A'A
(diagonal, or with slopes a block for each level) and M = n⁻¹A'B, the Frisch–Waugh–Lovell theorem splits the hat
matrix as

    P = A n⁻¹ A' + (B − AM) S (B − AM)',

where S inverts the cross-products of B − AM. Only S is dense, and its order is limited.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.sparse.linalg import aslinearoperator

from betahat.errors import DataError
from betahat.numerics.absorb import Dummies, cross_products
from betahat.numerics.arrays import Floats, Integers
from betahat.numerics.effect_rows import EffectRows
from betahat.numerics.groups import group_sums
from betahat.numerics.iterative import LinearMap
from betahat.numerics.loadings import Array, Loading, is_filled, product
from betahat.numerics.threads import blas_on_every_core, spans

MOST_LEVELS = 4_000  # the order of S, which then takes 128 MB
_REDUNDANT = 1e-10  # a dummy of which earlier ones leave less than this share of the sum of squares
_FEWEST_THREADED = 500  # levels; a smaller inverse gains nothing from threads
_GATHERED = 2**20  # entries of S that are looked up at a time
_WORTH_COPYING = 1 / 2  # of the levels; for fewer, a copy of their part of S pays for itself
_STRIP = 256  # rows of S that fit in the cache together


@dataclass(frozen=True, eq=False)
class EffectHat:
    dummies: Dummies

    def __post_init__(self) -> None:
        if (levels := len(self.dummies.free)) > MOST_LEVELS:
            raise DataError(
                f"This needs the leverage of the fixed effects, which is limited to {MOST_LEVELS:,} levels beside "
                f"the largest effect; these have {levels:,}. Use vcov HC1 or cluster(...)."
            )

    @cached_property
    def _inverse(self) -> Floats:
        """S, from the cross-products scaled to at most 1."""
        scale = self.dummies.free_totals**-0.5
        scaled = self.dummies.schur.matrix.tocoo()
        scaled.data = scaled.data * scale[scaled.col] * scale[scaled.row]
        with blas_on_every_core(len(scale) > _FEWEST_THREADED):
            # Two sets have no redundant free levels, unless slopes make some or extreme weights make it look so.
            inverse = _definite_inverse(scaled.toarray(order="F")) if len(self.dummies.codes) == 2 else None
            if inverse is None:
                inverse = _generalised_inverse(scaled.toarray(order="F"))
        inverse *= scale
        inverse *= scale[:, None]
        return inverse

    @cached_property
    def _root_weights(self) -> Floats:
        return np.sqrt(self.dummies.row_weights())

    @cached_property
    def diagonal(self) -> Floats:
        """What the effects add to the leverage of each row of the sample."""
        return self.leverage(self.dummies.sets) * self.dummies.row_weights()

    def _later(self, placed: Sequence[EffectRows]) -> tuple[Integers, Integers, Floats]:
        """The entries of B in some rows, before any weights: the row, the column and the value of each."""
        dummies = self.dummies
        column_of = np.full(dummies.starts[-1], -1)
        column_of[dummies.free] = np.arange(len(dummies.free))
        sets = zip(dummies.starts[:-1], placed[1:], strict=True)
        entries = [(column_of[start + places], own) for start, rows in sets for places, own in rows.entries()]
        columns = np.column_stack([places for places, _ in entries])
        rows = np.nonzero(is_free := columns >= 0)[0]
        if len(entries) == len(placed) - 1:  # there are no slopes
            return rows, columns[is_free], np.broadcast_to(1.0, len(rows))
        values = np.column_stack([np.broadcast_to(own, len(columns)) for _, own in entries])
        return rows, columns[is_free], values[is_free]

    def leverage(self, placed: Sequence[EffectRows]) -> Floats:
        """The diagonal of P for some rows of weight 1: a'n⁻¹a + (b − M'a)'S(b − M'a), multiplied out."""
        dummies, first, count = self.dummies, placed[0], len(placed[0].codes)
        leverage, part_of = np.zeros(count), np.arange(first.columns) // first.levels
        for part, (_, a) in enumerate(first.entries()):
            leverage += a * first.take(dummies.divided(1.0 * (part_of == part)[:, None])[:, 0])
        if not len(dummies.free):
            return leverage
        (rows, columns, b), means = self._later(placed), dummies.means.tocoo()
        for part, (places, a) in enumerate(first.entries()):
            partners = means.row % first.levels + part * first.levels  # the column of this part in the same level
            entries = self._means_times_inverse(np.append(partners, places[rows]), np.append(means.col, columns))
            leverage += a * first.take(group_sums(means.row, first.columns, means.data * entries[None, : means.nnz])[0])
            leverage -= 2 * a * np.bincount(rows, b * entries[means.nnz :], count)
        for step in range(sum(1 + len(own.slopes) for own in placed[1:])):  # b'Sb, over pairs of entries in one row
            pairs = np.flatnonzero(rows[step:] == rows[: len(rows) - step])
            products = b[pairs] * b[pairs + step] * self._inverse[columns[pairs], columns[pairs + step]]
            leverage += (2 if step else 1) * np.bincount(rows[pairs], products, count)
        return leverage

    def _means_times_inverse(self, rows: Integers, columns: Integers) -> Floats:
        """Some entries of MS."""
        means = self.dummies.means
        if is_filled(means):
            return np.asarray((means.toarray() @ self._inverse)[rows, columns])
        entries, lookups = np.empty(len(rows)), int(np.diff(means.indptr)[rows].sum())
        for some in spans(len(rows), max(1, len(rows) * _GATHERED // max(1, lookups))):
            own = means[rows[some]].tocoo()
            entries[some] = np.bincount(
                own.row, own.data * self._inverse[columns[some][own.row], own.col], own.shape[0]
            )
        return entries

    def within(self, members: Integers, present: Floats) -> LinearMap:
        """Multiplies by the diagonal blocks of P, for a stack of clusters whose rows are `members`.

        Clusters are padded to one length, and `present` is 0 in the padding. Each cluster's sums by level get columns
        of their own, over only the levels that the stack touches.

        For a cluster's rows v, P v = A (n⁻¹A'v − M c) + B c, where c = S (B'v − M'A'v).
        """
        count, placed = len(members), [own.at(members.ravel()) for own in self.dummies.sets]
        cluster, root = np.arange(count).repeat(members.shape[1]), (self._root_weights[members] * present).ravel()

        def summing(rows: Integers, places: Integers, values: Floats, levels: int) -> Array:
            entries = root[rows] * values, (places * count + cluster[rows], rows)
            return sparse.csr_array(entries, shape=(levels * count, len(root)))

        levels, places = np.unique(np.concatenate([own for own, _ in placed[0].entries()]), return_inverse=True)
        values = np.concatenate([np.ones(len(root)), *placed[0].slopes])
        sum_first = summing(np.arange(len(values)) % len(root), places, values, len(levels))
        first_root = self.dummies.first_root[levels]
        first_inverse = first_root @ first_root.T
        has_later = len(self.dummies.free) > 0
        if has_later:
            means, inverse = self.dummies.means[levels], self._inverse
            rows, columns, values = self._later(placed)
            if len(touched := np.union1d(means.indices, columns)) < _WORTH_COPYING * len(inverse):
                means, inverse = means[:, touched], inverse[np.ix_(touched, touched)]
                columns = np.searchsorted(touched, columns)
            sum_later = summing(rows, columns, values, len(inverse))
            own_means: Array = means.toarray() if is_filled(means) else means

        def project(vectors: Floats) -> Floats:
            width = vectors.shape[2]
            flat = vectors.reshape(-1, width)
            sums = (sum_first @ flat).reshape(-1, count * width)
            first, projected = first_inverse @ sums, np.zeros_like(flat)
            if has_later:
                later = inverse @ ((sum_later @ flat).reshape(-1, count * width) - own_means.T @ sums)
                first -= own_means @ later
                projected += sum_later.T @ later.reshape(-1, width)
            projected += sum_first.T @ first.reshape(-1, width)
            return projected.reshape(vectors.shape)

        return project

    def loadings(
        self, series: Floats, clusters: Integers, wanted: Integers, first_nested: bool, *, factored: bool = False
    ) -> list[Loading]:
        """For each `wanted` cluster, the products of its rows of a series with An^-½ and with B − AM.

        The series must be orthogonal to the dummies, so that a first set nested in the clusters leaves only zeros.
        With AM multiplied out, a cluster has entries for far more levels than its rows have. `factored` leaves it an
        operator, which serves for `loadings.combined`.
        """
        dummies, values, down = self.dummies, series * self._root_weights, EffectRows(clusters, int(clusters.max()) + 1)
        parts, first = [], None
        if not first_nested:
            first = cross_products(down, dummies.sets[0], values)[wanted]
            parts.append(Loading(first @ dummies.first_root))
        if len(dummies.free):
            tables = [cross_products(down, own, values) for own in dummies.sets[1:]]
            later: Array = sparse.hstack(tables, format="csr")[wanted][:, dummies.free]
            if first is not None and factored:
                later = aslinearoperator(later) - aslinearoperator(first) @ aslinearoperator(dummies.means)
            elif first is not None:
                later = later - product(first, dummies.means)
            parts.append(Loading(later, self._inverse))
        return parts


def _definite_inverse(matrix: Floats) -> Floats | None:
    """By a Cholesky factor. None if some level is redundant."""
    factor, failed = lapack.dpotrf(matrix, overwrite_a=True)
    return None if failed or np.diagonal(factor).min() ** 2 <= _REDUNDANT else _inverse_from(factor)


def _generalised_inverse(matrix: Floats) -> Floats:
    """By a pivoted Cholesky factor (Higham, 2002). Redundant levels get rows of zeros."""
    factor, pivots, rank, _ = lapack.dpstrf(matrix, tol=_REDUNDANT, overwrite_a=True)
    inverse = np.zeros(matrix.shape)
    if rank and factor[0, 0] ** 2 > _REDUNDANT:  # LAPACK accepts the first pivot unchecked
        inverse[np.ix_(pivots[:rank] - 1, pivots[:rank] - 1)] = _inverse_from(factor[:rank, :rank])
    return inverse


def _inverse_from(factor: Floats) -> Floats:
    """The inverse of R'R. LAPACK gives one triangle, which is mirrored a strip at a time to stay in the cache."""
    inverse: Floats = lapack.dpotri(factor, overwrite_c=True)[0].T
    for strip in spans(len(inverse), _STRIP):
        inverse[strip, strip] = np.tril(inverse[strip, strip]) + np.tril(inverse[strip, strip], -1).T
        inverse[strip, strip.stop :] = inverse[strip.stop :, strip].T
    return inverse
