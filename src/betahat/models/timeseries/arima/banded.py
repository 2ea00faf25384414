"""The exact likelihood of an ARMA series with no gaps, by Ansley's (1979) transformation.

Let zₜ be wₜ for the first p periods, and φ(B)wₜ after them. The Jacobian is 1, and the covariance σ²Σ of z is banded,
so its Cholesky factor L takes time linear in the length, and L⁻¹z are the standardised one-step errors.

On a short series a call of NumPy costs more than its arithmetic. So every function takes many models at once, a row
of `ar` and of `ma` for each, and their matrices are factored as the blocks of one.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from betahat.models.timeseries.arima.orders import Orders
from betahat.numerics.arrays import Floats, Integers

_MOST_CELLS = 2**19  # 4 MB, in the bands of the models that are factored together


class WhitenedSums(NamedTuple):
    """All that the likelihood needs of the columns Z, for each model."""

    products: Floats  # Z'Σ⁻¹Z
    log_determinant: Floats  # of Σ; infinite where rounding leaves that indefinite

    @classmethod
    def of(cls, errors: Floats, deviations: Floats) -> "WhitenedSums":
        """From what `whitened_by` gives."""
        return cls(np.vecdot(errors[:, :, None], errors[:, None]), 2 * np.log(deviations).sum(axis=1))

    @classmethod
    def joined(cls, parts: "list[WhitenedSums]") -> "WhitenedSums":
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))


def batches(models: int, cells: int) -> list[slice]:
    """For models that take so many cells each."""
    size = max(1, _MOST_CELLS // cells)
    return [slice(first, first + size) for first in range(0, models, size)]


class _Patterns(NamedTuple):
    """Matrices of places in a polynomial. One beyond its degree stands for a zero."""

    ahead: Integers  # θ[h + j]
    behind: Integers  # φ[h − j], square in the degree of θ
    folded: Integers  # the two φ that multiply γ[j] in the equation for lag h
    corner: Integers  # the first p columns of the band, among the γ and then the covariances of z with w


@lru_cache(maxsize=32)
def _patterns(p: int, q: int) -> _Patterns:
    def within(lags: Integers, degree: int) -> Integers:
        return np.where((lags >= 0) & (lags <= degree), lags, degree + 1)

    h, j = np.ogrid[: max(p, q) + 1, : max(p, q) + 1]
    folded = np.array([within(h - j, p), within(np.where(j > 0, h + j, -1), p)])[:, : p + 1, : p + 1]
    corner = np.where(h + j < p, j, p + 1 + j)[:p, : max(q + 1, p)]
    return _Patterns(within(h + j, q)[:, : q + 1], within(h - j, p)[: q + 1, : q + 1], folded, corner)


def _with_zero(polynomials: Floats) -> Floats:
    padded = np.zeros((len(polynomials), polynomials.shape[1] + 1))
    padded[:, :-1] = polynomials
    return padded


def solve_each(matrices: Floats, right: Floats) -> Floats:
    """Zeros for a matrix that is singular."""
    if matrices.shape[1] == 1:
        return right / matrices
    try:
        return np.asarray(np.linalg.solve(matrices, right), dtype=np.float64)
    except np.linalg.LinAlgError:
        if len(right) == 1:
            return np.zeros_like(right)
        return np.concatenate([solve_each(a[None], b[None]) for a, b in zip(matrices, right, strict=True)])


def autocovariances(ar: Floats, ma: Floats) -> tuple[Floats, Floats]:
    """γ₀ … γₚ for shocks of variance 1, and the covariances cₕ of θ(B)εₜ with wₜ₋ₕ.

    cₕ = Σⱼ θₕ₊ⱼ ψⱼ, and γₕ − Σᵢ φᵢ γₕ₋ᵢ = cₕ (McLeod, 1975).
    """
    patterns, padded = _patterns(ar.shape[1] - 1, ma.shape[1] - 1), _with_zero(ar)
    weights = ma[:, :, None]
    if ma.shape[1] > 1:
        weights = solve_each(padded.take(patterns.behind, axis=1), weights)
    cross = _with_zero(ma).take(patterns.ahead, axis=1) @ weights
    system = padded.take(patterns.folded[0], axis=1) + padded.take(patterns.folded[1], axis=1)
    return solve_each(system, cross[:, : ar.shape[1]])[:, :, 0], cross[:, :, 0]


def covariance_band(ar: Floats, ma: Floats, length: int) -> Floats:
    """Σ[t + h, t] by model, t and h."""
    p, q = ar.shape[1] - 1, ma.shape[1] - 1
    patterns, width = _patterns(p, q), max(q + 1, p)
    moving = _with_zero(ma).take(patterns.ahead[:width], axis=1) @ ma[:, :, None]
    band = moving.reshape(-1, 1, width).repeat(length, axis=1)
    if p:
        band[:, :p] = np.concatenate(autocovariances(ar, ma), axis=1).take(patterns.corner[:length], axis=1)
    if width > 1:
        band[:, -width:] *= _inside(width)[-length:]
    return band


@lru_cache(maxsize=32)
def _inside(width: int) -> Floats:
    """Of the last columns of a band, which would otherwise tie one model's block to the next."""
    return np.tri(width)[::-1].copy()


def whitened_by(band: Floats, columns: Floats) -> tuple[Floats, Floats]:
    """L⁻¹z by model, column and period, for z by column, model and period; and the diagonal of L, which is infinite for
    a model that has no Cholesky factor. Both arguments are overwritten."""
    models, length, width = band.shape
    failed, first = list[int](), 0
    while first < models and (row := lapack.dpbtrf(band[first:].reshape(-1, width).T, lower=1, overwrite_ab=1)[1]):
        first += (row - 1) // length + 1
        band[first - 1] = np.eye(1, width)
        failed.append(first - 1)
    solved = lapack.dtbtrs(band.reshape(-1, width).T, columns.reshape(len(columns), -1).T, uplo="L", overwrite_b=1)[0]
    if failed:
        band[failed] = np.inf
    return solved.T.reshape(columns.shape).transpose(1, 0, 2), band[:, :, 0]


class Complete:
    """Columns with no gaps, a row for each, ready for models of these orders."""

    def __init__(self, columns: Floats, orders: Orders) -> None:
        self.orders, self.lags, p, length = orders, orders.ar_lags, orders.ar_degree, columns.shape[1]
        self.lagged = np.zeros((len(columns), len(self.lags), length))
        self.lagged[:, 0] = columns
        for j, lag in enumerate(self.lags[1:] if p < length else [], 1):
            self.lagged[:, j, p:] = columns[:, p - lag : length - lag]

    def filtered(self, ar: Floats) -> Floats:
        """z, by column, model and period."""
        return (ar if len(self.lags) == ar.shape[1] else ar[:, self.lags]) @ self.lagged

    def whitened(self, ar: Floats, ma: Floats) -> tuple[Floats, Floats]:
        """The standardised one-step errors, and their deviations over σ before that."""
        return whitened_by(covariance_band(ar, ma, self.lagged.shape[2]), self.filtered(ar))

    def sums(self, coefficients: Floats) -> WhitenedSums:
        (count, _, length), (ar, ma) = self.lagged.shape, self.orders.polynomials(coefficients)
        some = batches(len(ar), length * max(ar.shape[1], ma.shape[1], count))
        return WhitenedSums.joined([WhitenedSums.of(*self.whitened(ar[own], ma[own])) for own in some])
