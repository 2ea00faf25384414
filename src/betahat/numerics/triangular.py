"""The triangular factor R of a tall matrix M, with R'R = M'M: reducing, merging, inverting, and rank."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy.linalg import lapack, qr_delete

from betahat.numerics.arrays import Floats, Integers, Mask
from betahat.numerics.threads import fold, spans

_WORKSPACE = 64  # doubles for each column, which lets LAPACK work in blocks
_MERGED_BLOCK = 32  # columns that LAPACK takes at a time
_BLOCK_CELLS = 60_000  # which stay in the processor's cache
_CHECKED_COLUMNS = 1000  # at a time, since a copy of the widest factor takes 800 MB
# A column whose residual exceeds this share of its length, plus this multiple of its noise, is spared the full test.
_SUSPECT_SHARE, _SUSPECT_NOISE = 1e-3, 1e3


@lru_cache(maxsize=8)
def _upper(size: int) -> Mask:
    return ~np.tri(size, k=-1, dtype=bool)


def triangle(matrix: Floats, *, overwrite: bool = False) -> Floats:
    """The square factor of `matrix`, by Householder QR (Golub and Van Loan, 2013)."""
    rows, width = matrix.shape
    factor = np.zeros((width, width), order="F")
    if rows and width:
        packed = lapack.dgeqrf(matrix, lwork=_WORKSPACE * width, overwrite_a=overwrite)[0][:width]
        np.copyto(factor[:rows], packed, where=_upper(width)[:rows])
    return factor


def merge(first: Floats, second: Floats) -> Floats:
    """The factor of two row blocks together, from the factor of each.

    M'M = R₁'R₁ + R₂'R₂, so it is the factor of R₁ stacked on R₂ (Demmel, Grigori, Hoemmen and Langou, 2012).
    """
    rows = size = len(first)
    if size > 1 and not second[-1, -1]:  # a block with fewer rows than columns fills only the top of its factor
        rows = int(np.flatnonzero(second.any(axis=1)).max(initial=0)) + 1
    block = min(size, _MERGED_BLOCK)
    merged: Floats = lapack.dtpqrt(rows, block, first, second[:rows], overwrite_a=True, overwrite_b=True)[0]
    return merged


def triangle_by_blocks(rows: int, width: int, block: Callable[[slice], Floats]) -> Floats:
    """The factor of a matrix that is never held whole. `block` builds some of its rows, which are overwritten."""
    parts = spans(rows, max(_BLOCK_CELLS // width, 4 * width))
    return fold(parts, lambda part: triangle(block(part), overwrite=True), merge)


def inverse(factor: Floats) -> Floats:
    """The inverse of an upper triangular matrix; all infinite if it is singular."""
    if not len(factor):
        return factor
    result, singular = lapack.dtrtri(factor)
    return np.full(factor.shape, np.inf) if singular else result


def solve(factor: Floats, right: Floats) -> Floats:
    """R⁻¹ `right`, by back substitution."""
    return lapack.dtrtrs(factor, right)[0] if len(factor) else right


def dots(first: Floats, second: Floats) -> Floats:
    """The product of each column of one matrix with the same column of the other."""
    adjacent = first.strides[0] == first.itemsize  # each column's values, which is when BLAS is the quicker
    products: Floats = np.vecdot(first.T, second.T) if adjacent else np.einsum("ij,ij->j", first, second)
    return products


def norms(matrix: Floats) -> Floats:
    """The length of each column."""
    return np.sqrt(dots(matrix, matrix))


def thin_qr(matrix: Floats) -> tuple[Floats, Floats]:
    """As NumPy's, for a matrix with no more columns than rows, but several times as quick on a small one."""
    width = matrix.shape[1]
    if not width:
        return matrix, np.zeros((0, 0))
    packed, scalars, _, _ = lapack.dgeqrf(matrix, lwork=_WORKSPACE * width)
    return lapack.dorgqr(packed, scalars, lwork=_WORKSPACE * width)[0], packed[:width] * _upper(width)


def definite_root(matrix: Floats, floor: float) -> Floats | None:
    """L with LL' = `matrix`, if its eigenvalues are surely all above `floor`. They exceed 1 / Σ L⁻¹[i, j]²."""
    factor, failed = lapack.dpotrf(matrix)
    inverted = inverse(factor).ravel("K")
    return None if failed or not floor * inverted.dot(inverted) < 1 else factor.T


def independent(factor: Floats, noise: Floats, inverted: Floats | None = None) -> Integers:
    """The columns that are not combinations of earlier ones, where column j is uncertain by `noise[j]`.

    A column is dependent when moving each column by its noise would make it an exact combination.
    That test is free of units, and also catches a small difference of two large columns. Regressed on the earlier
    columns, column j has coefficients b and a residual of length |R[j, j]|. It is dependent if

        |R[j, j]| <= noise[j] + Σ |b[i]| noise[i].

    Column j of R⁻¹ is (−b, 1) / R[j, j], so `inverted` shows at once when none is.
    """
    inverted = inverse(factor) if inverted is None else inverted
    with np.errstate(all="ignore"):
        for j in range(0, len(factor), _CHECKED_COLUMNS):
            if not noise.dot(np.abs(inverted[:, j : j + _CHECKED_COLUMNS])).max() < 1:
                return _without_dependent(factor, noise)
    return np.arange(len(factor))


def _without_dependent(factor: Floats, noise: Floats) -> Integers:
    """The test of `independent`, column by column. Each that fails is deleted from the factor before the next."""
    lengths = norms(factor)
    kept = list(np.flatnonzero(lengths > noise))
    factor, j = triangle(factor[:, kept]), 0
    while j < len(kept):
        residual, column = abs(factor[j, j]), kept[j]
        suspect = residual < _SUSPECT_SHARE * lengths[column] + _SUSPECT_NOISE * noise[column]
        if suspect and residual <= noise[column] + noise[kept[:j]] @ np.abs(solve(factor[:j, :j], factor[:j, j])):
            if (norms(factor[j:, j:]) <= noise[kept[j:]]).all():  # as when the rows have run out
                return np.array(kept[:j], dtype=np.intp)
            identity = np.eye(len(factor), order="F")
            shortened = qr_delete(identity, factor, j, which="col", overwrite_qr=True, check_finite=False)[1]
            factor = np.asarray(shortened[:-1], dtype=np.float64)
            del kept[j]
        else:
            j += 1
    return np.array(kept, dtype=np.intp)
