"""A preconditioner for three or more sets of dummies, of which those after the second have few levels.

Such sets are often nested in the second, or nearly so: airlines in aircraft, industries in firms. The diagonal of B'WB
misses that, and conjugate gradients then take hundreds of steps. But B'WB can be inverted exactly. The second set's
block is a diagonal n, so with K for its products with the small sets, and H for their own,

    (H − K'n⁻¹K) c = r₃ − K'n⁻¹r₂,    b = n⁻¹(r₂ − K c).
"""

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from betahat.numerics.arrays import Floats, Integers, Sparse
from betahat.numerics.iterative import LinearMap
from betahat.numerics.schur import net_products

MOST_LEVELS = 400  # of the small sets together, whose equations are dense
_REDUNDANT = 1e-9  # a level is left out if the others leave less than this share of its weight


def exact_inverse(totals: Floats, anchors: Integers, links: Sparse, gram: Sparse) -> LinearMap:
    """Of B'WB, for the free levels. `totals`, `anchors` and the rows of `links` (K) are of all the second set's levels.

    That set is solved for whole and pinned afterwards, since a pin leaves one direction that is slow to converge.
    """
    levels = sparse.eye_array(len(totals), format="csr")
    pin = (levels - levels[anchors])[np.flatnonzero(anchors != np.arange(len(totals)))]
    unpin, across, means = pin.T.tocsr(), links.T.tocsr(), sparse.diags_array(1 / totals, format="csr") @ links
    inverse = _generalised_inverse(net_products(gram, across, means).toarray(), gram.diagonal())

    def precondition(residual: Floats) -> Floats:
        second = np.asarray(unpin @ residual[: pin.shape[0]]) / totals[:, None]
        small = inverse @ (residual[pin.shape[0] :] - across @ second)
        return np.vstack([pin @ (second - means @ small), small])

    return precondition


def _generalised_inverse(matrix: Floats, totals: Floats) -> Floats:
    """By Cholesky's factor with pivoting, with zeros for the levels that it finds redundant."""
    scale, inverse = np.outer(totals, totals) ** -0.5, np.zeros_like(matrix)
    if (matrix.diagonal() > _REDUNDANT * totals).any():  # LAPACK takes its first pivot, however small
        factor, pivots, rank, _ = lapack.dpstrf(matrix * scale, tol=_REDUNDANT)
        kept = pivots[:rank] - 1
        inverse[np.ix_(kept, kept)] = lapack.dpotrs(factor[:rank, :rank], np.eye(rank))[0]
    return np.asarray(inverse * scale)
