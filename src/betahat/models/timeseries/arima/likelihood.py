"""The log-likelihood as a function of the ARMA coefficients alone.

Given them, the regression is generalised least squares and σ² is S/n, for the weighted sum of squares S. That leaves

    ℓ = −½ [n ln(2πS/n) + n + ln|Σ|].
"""

import math
from typing import NamedTuple

import numpy as np

from betahat.models.timeseries.arima.banded import Complete, solve_each
from betahat.models.timeseries.arima.gaps import Gapped
from betahat.models.timeseries.arima.orders import Orders
from betahat.models.timeseries.arima.spliced import Spliced
from betahat.models.timeseries.arima.spliced_gaps import SplicedGaps
from betahat.numerics.arrays import Floats, Integers

_LONG = 1500  # periods, from which splicing repays its overhead
_MOST_PAIRED = 2**24  # cells, in the cross-periodograms of all the columns


class Differenced(NamedTuple):
    """The regressors and last the outcome, a row for each, with any gaps filled before they were differenced.

    They are in a basis where their products lose no digits: see `series`.
    """

    columns: Floats
    gaps: Integers  # periods, counted before differencing

    @property
    def nobs(self) -> int:
        return int(self.columns.shape[1]) - len(self.gaps)


class Tie(NamedTuple):
    """Restrictions make the regression origin + response · (ARMA coefficients) + free · anything."""

    origin: Floats
    response: Floats
    free: Floats

    def weights(self, coefficients: Floats) -> Floats:
        """On the columns, for each model: the free regressors, and the outcome less the rest."""
        count, free = self.free.shape
        weights = np.zeros((len(coefficients), count + 1, free + 1))
        weights[:, :-1, :-1], weights[:, -1, -1] = self.free, 1.0
        weights[:, :-1, -1] = -self.origin - coefficients @ self.response.T
        return weights


class Concentrated(NamedTuple):
    """For each model."""

    coefficients: Floats
    loglik: Floats  # −∞ where there is none
    slopes: Floats  # of the regression
    squares: Floats  # S
    products: Floats  # of the whitened columns, less any that are tied

    def part(self, models: slice) -> "Concentrated":
        return Concentrated(*[own[models] for own in self])


class ArmaLikelihood:
    """If it `is_residual`, the regression is integrated out: n loses its columns, and ln|Σ| gains ln|X'Σ⁻¹X|."""

    def __init__(self, data: Differenced, orders: Orders, tie: Tie | None = None, *, is_residual: bool = False) -> None:
        self.data, self.orders, self.tie, self.is_residual = data, orders, tie, is_residual
        self.nobs = data.nobs - is_residual * (tie.free.shape[1] if tie else len(data.columns) - 1)
        count, length = data.columns.shape
        splices = length >= _LONG and count * count * length <= _MOST_PAIRED and orders.width > 0
        self._method: Gapped | Spliced | Complete
        if len(data.gaps):
            self._method = (SplicedGaps if splices else Gapped)(data.columns, orders, data.gaps)
        else:
            self._method = (Spliced if splices else Complete)(data.columns, orders)

    def at(self, coefficients: Floats) -> Concentrated:
        """For rows of stationary coefficients. The caller silences NumPy's warnings."""
        (products, log_determinant), n = self._method.sums(coefficients), self.nobs
        if self.tie:
            weights = self.tie.weights(coefficients)
            products = weights.transpose(0, 2, 1) @ products @ weights
        slopes, squares = products[:, :-1, -1], products[:, -1, -1]
        if slopes.shape[1]:
            slopes = solve_each(products[:, :-1, :-1], products[:, :-1, -1:])[:, :, 0]
            squares = squares - np.vecdot(slopes, products[:, :-1, -1])
            if self.is_residual:
                log_determinant = log_determinant + np.linalg.slogdet(products[:, :-1, :-1])[1]
        if self.tie:
            slopes = slopes @ self.tie.free.T - weights[:, :-1, -1]
        loglik = -0.5 * (n * np.log(squares * (2 * math.pi * math.e / n)) + log_determinant)
        loglik[~np.isfinite(loglik)] = -np.inf
        return Concentrated(coefficients, loglik, slopes, squares, products)
