"""The triangular factor R of a tall matrix M, with R'R = M'M: reducing, merging, inverting, and rank."""

from functools import lru_cache

import numpy as np
from scipy.linalg import lapack, qr_delete

from betahat.numerics.arrays import Floats, Integers, Mask


@lru_cache(maxsize=8)
def _upper(size: int) -> Mask:
    return ~np.tri(size, k=-1, dtype=bool)


def triangle(matrix: Floats, *, overwrite: bool = False) -> Floats:
    """The square factor of `matrix`, by Householder QR."""
    rows, width = matrix.shape
    factor = np.zeros((width, width), order="F")
    if rows and width:
        packed = lapack.dgeqrf(matrix, lwork=64 * width, overwrite_a=overwrite)[0][:width]
        np.copyto(factor[:rows], packed, where=_upper(width)[:rows])
    return factor


def merge(first: Floats, second: Floats) -> Floats:
    """The factor of two row blocks together, from the factor of each."""
    rows = size = len(first)
    if size > 1 and not second[-1, -1]:  # a block with fewer rows than columns fills only the top of its factor
        rows = int(np.flatnonzero(second.any(axis=1)).max(initial=0)) + 1
    merged: Floats = lapack.dtpqrt(rows, min(size, 32), first, second[:rows], overwrite_a=True, overwrite_b=True)[0]
    return merged


def inverse(factor: Floats) -> Floats:
    """The inverse of an upper triangular matrix; all infinite if it is singular."""
    if not len(factor):
        return factor
    result, singular = lapack.dtrtri(factor)
    return np.full(factor.shape, np.inf) if singular else result


def solve(factor: Floats, right: Floats) -> Floats:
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
    packed, scalars, _, _ = lapack.dgeqrf(matrix, lwork=64 * width)
    return lapack.dorgqr(packed, scalars, lwork=64 * width)[0], packed[:width] * _upper(width)


def definite_root(matrix: Floats, floor: float) -> Floats | None:
    """L with LL' = `matrix`, if its eigenvalues are surely all above `floor`."""
    factor, failed = lapack.dpotrf(matrix)
    inverted = inverse(factor).ravel("K")
    return None if failed or not floor * inverted.dot(inverted) < 1 else factor.T


def independent(factor: Floats, noise: Floats, inverted: Floats | None = None) -> Integers:
    """The columns that are not combinations of earlier ones, where column j is uncertain by `noise[j]`.

    A column is dependent when moving each column by its noise would make it an exact combination.
    That test is free of units, and also catches a small difference of two large columns.
    """
    inverted = inverse(factor) if inverted is None else inverted
    with np.errstate(all="ignore"):
        # Some columns at a time, since a copy of the widest factor takes 800 MB.
        for j in range(0, len(factor), 1000):
            if not noise.dot(np.abs(inverted[:, j : j + 1000])).max() < 1:
                break
        else:
            return np.arange(len(factor))
    lengths = norms(factor)
    kept = list(np.flatnonzero(lengths > noise))
    factor, j = triangle(factor[:, kept]), 0
    while j < len(kept):
        left, column = abs(factor[j, j]), kept[j]
        suspect = left < 1e-3 * lengths[column] + 1e3 * noise[column]
        if suspect and left <= noise[column] + noise[kept[:j]] @ np.abs(solve(factor[:j, :j], factor[:j, j])):
            identity = np.eye(len(factor), order="F")
            shortened = qr_delete(identity, factor, j, which="col", overwrite_qr=True, check_finite=False)[1]
            factor = np.asarray(shortened[:-1], dtype=np.float64)
            del kept[j]
        else:
            j += 1
    return np.array(kept, dtype=np.intp)
