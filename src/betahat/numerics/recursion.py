"""Linear difference equations, by LAPACK's banded triangular solver."""

import numpy as np
from scipy.linalg import lapack

from betahat.numerics.arrays import Floats


def recursion(weights: Floats, right: Floats) -> Floats:
    """The z with Σ_j weights[j] z[t − j] = right[t], and z = 0 before the start. Time runs down the first axis.

    `weights` has one value for each lag from 0, or a row for each with its values over t.
    """
    steps = len(right)
    if not right.size:
        return right.copy()
    bands = np.zeros((min(len(weights), steps), steps), order="F")
    for lag in range(len(bands)):
        bands[lag, : steps - lag] = weights[lag] if weights.ndim == 1 else weights[lag, lag:]
    solution, _ = lapack.dtbtrs(bands, right.reshape(steps, -1), uplo="L")
    return np.asarray(solution).reshape(right.shape)
