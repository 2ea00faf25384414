"""Recursive residuals: each row's error of prediction from the rows before it, scaled to the variance σ².

Rotating a row of [X y] into the triangular factor of the earlier rows zeroes its regressors, and what is left of its
outcome is the recursive residual (Gentleman, 1973). That is sequential, so the rows are cut into stretches, which all
take their steps together, each from the factor of everything before it.
"""

import math

import numpy as np

from betahat.numerics.arrays import Floats
from betahat.numerics.system import COLLINEAR
from betahat.numerics.triangular import norms

_MOST_STRETCHES = 2048  # so many make NumPy's overhead slight, and their factors stay in the cache
_MOST_CELLS = 2**21  # in all the factors
_STRETCHES_TO_A_STEP = 4  # a step costs more than a stretch, which is only one more element in each array


def recursive_residuals(columns: Floats) -> Floats:
    """w_t = (y_t − x_t'b_t−1) / √(1 + x_t'(X_t−1'X_t−1)⁻¹x_t), from the rows [X y] along the last axis.

    A row that cannot be predicted is NaN: each of the first k, or the first in which a dummy is on.
    """
    width, count = columns.shape
    sizes = norms(columns.T)
    sizes[sizes == 0] = 1
    stretches = min(math.isqrt(_STRETCHES_TO_A_STEP * count), _MOST_STRETCHES, _MOST_CELLS // width**2)
    steps = max(-(-count // max(stretches, 1)), width)
    stretches = -(-count // steps)
    padded = np.zeros((width, stretches * steps))
    np.divide(columns, sizes[:, None], out=padded[:, :count])
    by_stretch = padded.reshape(width, stretches, steps)
    own = np.asarray(np.linalg.qr(by_stretch.transpose(1, 2, 0), mode="r"))
    factors = _factors_before(own.transpose(1, 2, 0)[:-1])
    found = np.array([_rotate_in(factors, by_stretch[:, :, step].copy()) for step in range(steps)])
    return np.asarray(found.T.ravel()[:count] * sizes[-1])


def _factors_before(own: Floats) -> Floats:
    """From each stretch's own factor, that of all the stretches before it. The reach doubles in each round."""
    factors: Floats = np.zeros(own.shape)
    for row in own[:, :, :-1]:
        _rotate_in(factors[:, :, 1:], row.copy())
    reach = 1
    while reach < np.size(factors, -1):
        for first, row in enumerate(factors[:, :, :-reach].copy()):
            _rotate_in(factors[first:, first:, reach:], row[first:])
        reach *= 2
    return factors


def _rotate_in(factors: Floats, rows: Floats) -> Floats:
    """Adds one row to each factor by Givens rotations, and returns what is left of its outcome. Both are overwritten.

    The last axis runs over the stretches. Where a diagonal is still 0, the row either fills it or adds only rounding.
    """
    fills = np.zeros(rows.shape[-1], dtype=bool)
    for j, upper in enumerate(factors):
        diagonal, entry = upper[j], rows[j]
        if diagonal.all():
            length = np.sqrt(diagonal**2 + entry**2)
            cosine, sine = diagonal / length, entry / length
        else:
            is_empty = diagonal == 0
            is_idle = is_empty & (np.abs(entry) <= COLLINEAR)
            fills |= is_empty & ~is_idle
            length = np.where(is_idle, 1.0, np.sqrt(diagonal**2 + entry**2))
            cosine, sine = np.where(is_idle, 1.0, diagonal / length), np.where(is_idle, 0.0, entry / length)
        top, bottom = upper[j:], rows[j:]
        lifted = sine * bottom
        bottom *= cosine
        bottom -= sine * top
        top *= cosine
        top += lifted
    return np.where(fills, np.nan, rows[-1])
