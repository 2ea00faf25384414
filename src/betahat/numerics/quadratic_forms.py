"""The exact distribution of the Durbin-Watson statistic, without an n by n matrix."""

from functools import cache

import numpy as np

from betahat.numerics.arrays import Floats, Integers


@cache
def unit_quadrature(count: int) -> tuple[Floats, Floats]:
    """Gauss-Legendre nodes and weights on (0, 1)."""
    nodes, weights = np.polynomial.legendre.leggauss(count)
    return (nodes + 1) / 2, weights / 2


def durbin_watson_exact(basis: Floats, runs: Integers, statistic: float) -> float:
    """P(d <= statistic), for regressors with the orthonormal rows `basis`, in unbroken runs of these lengths.

    Cosines diagonalise the sum of squared differences. Taking out the regressors then changes the characteristic
    function only by the determinant of a small matrix, and Imhof's integral inverts it.
    """
    from scipy.fft import dct

    rotated = np.hstack(
        [dct(part, norm="ortho") if len(part) else part for part in np.split(basis, np.cumsum(runs)[:-1], axis=1)]
    )
    roots = np.concatenate([2 - 2 * np.cos(np.pi * np.arange(run) / run) for run in runs]) - statistic
    nodes, weights = unit_quadrature(128)
    factors = 1 - 1j * np.outer(3 * nodes / (1 - nodes) / np.linalg.norm(roots), roots)
    # Every eigenvalue has a positive real part, so principal logarithms add up to the right branch.
    values = np.linalg.eigvals(rotated / factors[:, None] @ rotated.T)
    characteristic = np.exp(-(np.log(factors).sum(axis=1) + np.log(values).sum(axis=1)) / 2)
    return float(np.clip(0.5 - weights @ (characteristic.imag / (nodes * (1 - nodes))) / np.pi, 0, 1))
