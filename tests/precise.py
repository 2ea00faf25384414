"""Linear algebra to 80 digits, on the very floats of the data."""

from decimal import Decimal, localcontext

import numpy as np


def eighty_digits():
    return localcontext(prec=80)


def precise(values):
    return np.vectorize(Decimal)(np.asarray(values, dtype=float))


def inverse(matrix):
    """Of a positive definite matrix, which needs no pivoting."""
    size = len(matrix)
    work = np.hstack([matrix, precise(np.eye(size))])
    for j in range(size):
        work[j] = work[j] / work[j, j]
        for i in set(range(size)) - {j}:
            work[i] = work[i] - work[i, j] * work[j]
    return work[:, size:]


def projection(columns):
    return columns @ inverse(columns.T @ columns) @ columns.T


def digits(fit, params, vcov):
    """The fewest that are right in any coefficient, and in any standard error. What is fixed at 0 does not count."""
    errors = np.sqrt(np.diag(vcov).astype(float))
    pairs = (fit.params, params.astype(float)), (fit.std_errors, errors)
    return [-np.log10(np.abs(found[errors > 0] / true[errors > 0] - 1).max() + 1e-17) for found, true in pairs]
