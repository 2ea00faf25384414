"""An autoregression of the residuals, to take their serial correlation out before a test that assumes none."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from betahat.numerics.arrays import Floats
from betahat.numerics.system import COLLINEAR
from betahat.numerics.triangular import independent, norms, solve, triangle

_FEWEST_LAGS, _MOST_LAGS = 4, 24  # that are tried; a whole season is, between these
_ROWS_TO_A_LAG = 6
_MOST_ROWS = 50_000  # so many fix the coefficients to two decimals, which is all that a filter needs
_MOST_PERSISTENT = 0.99  # the sum of the coefficients; at 1 the filter would remove the constant


def autoregression(
    residuals: Floats, season: int, absorbed: float = 0, most_persistent: float = _MOST_PERSISTENT
) -> Floats:
    """φ in e_t = φ₁e_t−1 + ... + φ_p e_t−p + v_t by least squares, with p ≥ 1 chosen by Schwarz's criterion.

    Fitting a mean lowers Σφ by about (1 + ρ)/n, and least squares by 2ρ/n more (Kendall, 1954). That is put back, for
    so many `absorbed` means, breaks and trends.
    """
    residuals = residuals[:_MOST_ROWS]
    most = max(1, min(max(season + 1, _FEWEST_LAGS), _MOST_LAGS, len(residuals) // _ROWS_TO_A_LAG))
    windows = sliding_window_view(residuals / (np.abs(residuals).max() or 1.0), most + 1)
    factor, count = triangle(windows[:, [*range(most - 1, -1, -1), most]]), len(windows)
    if len(independent(factor, COLLINEAR * norms(factor))) <= most:
        return np.zeros(1)  # they follow an exact recurrence, so nothing would be left to test
    left = np.cumsum(np.square(factor[::-1, -1]))[::-1][1:]  # by each order from 1
    order = 1 + int(np.argmin(count * np.log(left) + np.log(count) * np.arange(most)))
    coefficients = solve(factor[:order, :order], factor[:order, -1])
    total = coefficients.sum()
    bias = (absorbed * (1 + total) + 2 * total) / count if absorbed else 0.0
    coefficients[0] += min(total + bias, most_persistent) - total
    return coefficients


def filtered(values: Floats, coefficients: Floats) -> Floats:
    """x_t − φ₁x_t−1 − ... − φ_p x_t−p along the last axis, which loses its first p."""
    order, count = len(coefficients), values.shape[-1]
    left = values[..., order:].copy()
    for lag, coefficient in enumerate(coefficients, 1):
        left -= coefficient * values[..., order - lag : count - lag]
    return left
