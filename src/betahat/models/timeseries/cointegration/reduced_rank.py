"""Johansen's (1988) reduced-rank regression, Δy[t] = α β' y[t−1] + Γ z[t] + e[t], as canonical correlations.

With R₀ and R₁ the differences and the lagged levels less their regressions on z, and Sᵢⱼ = Rᵢ'Rⱼ / n, it solves
|λ S₁₁ − S₁₀ S₀₀⁻¹ S₀₁| = 0. The λ are the squared cosines of the angles between R₀ and R₁, which one QR and one SVD
give with no cross products (Björck and Golub, 1973).
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from betahat.errors import DataError, counted
from betahat.numerics.arrays import EPSILON, Floats, Mask
from betahat.numerics.triangular import independent, norms

_ROUNDING = 64 * EPSILON  # of a column's length: what the data's own rounding and the QR leave of an exact combination


class ReducedRank(NamedTuple):
    """Any leading axis counts the draws of a bootstrap."""

    eigenvalues: Floats  # λ, falling; one for each differenced series
    vectors: Floats  # β, a column for each λ, with β' S₁₁ β = I
    loadings: Floats  # α = S₀₁ β. For rank r, take the first r columns of both
    log_remainders: Floats  # ln(1 − λ), which keeps its digits where λ is near 1
    nobs: int


def from_factor(factor: Floats, nobs: int, series: int, levels: int) -> ReducedRank:
    """From the triangular factor of [others, levels, differences], of which the last two have these many columns.
    The levels may end in terms that are restricted to the relations."""
    if nobs < len(factor):
        raise DataError(
            f"{counted(nobs, 'period')} are too few to estimate the cointegrating relations, which take at least "
            f"{len(factor):,}. Use fewer lags or fewer series."
        )
    if len(independent(factor, _ROUNDING * norms(factor))) < len(factor):
        raise DataError(
            "One of the series, or its change, is an exact combination of the others, their lags and the trend, as "
            "in an identity. Leave it out."
        )
    return reduced_rank(factor, nobs, series, levels)


def reduced_rank(factors: Floats, nobs: int, series: int, levels: int) -> ReducedRank:
    """As `from_factor`, for any number of factors that are known to be regular."""
    own = factors[..., -series - levels :, -series - levels :]
    basis = np.linalg.qr(own[..., levels:]).Q  # of R₀, in coordinates whose first axes span R₁
    directions, cosines, _ = np.linalg.svd(basis[..., :levels, :], full_matrices=False)
    sines = np.linalg.svd(basis[..., levels:, :], compute_uv=False)[..., ::-1][..., : cosines.shape[-1]]
    eigenvalues = np.minimum(cosines, 1) ** 2
    remainders = np.where(eigenvalues < 0.5, np.log1p(-np.minimum(eigenvalues, 0.5)), 2 * np.log(sines))
    vectors = np.linalg.solve(own[..., :levels, :levels], directions) * math.sqrt(nobs)
    loadings = own[..., :levels, levels:].mT @ directions / math.sqrt(nobs)
    return ReducedRank(eigenvalues, vectors, loadings, remainders, nobs)


def triangles(matrices: ArrayLike) -> Floats:
    """The triangular factor of each."""
    return np.asarray(np.linalg.qr(np.asarray(matrices), mode="r"))


def are_regular(factors: Floats) -> Mask:
    """Whether each is finite, with no column that is a combination of those before it."""
    diagonals = np.abs(np.diagonal(factors, axis1=-2, axis2=-1))
    return np.asarray((diagonals > _ROUNDING * np.linalg.norm(factors, axis=-2)).all(axis=-1))
