"""A random walk buried in noise, for which the tests reject a unit root however their lags are chosen (Schwert, 1989).

Its changes are a moving average, Δy[t] = e[t] − θ e[t−1], which is told from a stationary series by the likelihood of

    y[t] − ρ y[t−1] = e[t] − θ e[t−1]

The series' cosine transform, at ω = πj/n for j from 1, is free of its mean and has independent terms whose variances
are in proportion to (1 + θ² − 2θ cos ω) / (1 + ρ² − 2ρ cos ω). That is exact for ρ = 1, and nearly so for the rest.
"""

import numpy as np

from betahat.numerics.arrays import Floats

_LONGEST = 1_000  # values. A longer series affords the lags that noise needs, and KPSS finds the walk
_STEPS = 30  # of the grid, from 1 to 0, closer together near 1
_NEGATIVE = (-0.2, -0.4, -0.6, -0.8)
# The θ that must be ruled out. No test has power against all of them (Faust, 1996), so the range grows with the sample.
_LOWEST_THETA, _HIGHEST_THETA, _REACH = 0.3, (0.8, 0.94), 30  # up to 1 − 30/n, held within these bounds
# Differences of −2 ln L
_PARAMETER = 2.0  # the price of the one that an ARMA(1,1) has beyond an AR(1)
_CLEARLY = 3.84, 5.02  # χ² on 1 at 5%; and at 2.5% around a trend, which takes up much of a walk


def _cosines(y: Floats) -> Floats:
    """Σ y[t] cos(πj (t + ½)/n) for j from 1, doubled."""
    n = len(y)
    return np.asarray(
        (np.fft.rfft(np.concatenate([y, y[::-1]]))[:n] * np.exp(-0.5j * np.pi * np.arange(n) / n)).real[1:]
    )


def deviances(y: Floats, grid: Floats, has_trend: bool) -> Floats:
    """−2 ln L but for a constant, by ρ in `grid` (rows) and by θ (columns). A trend is integrated out."""
    n, terms = len(y), _cosines(y)
    gains = 1 + grid[:, None] ** 2 - 2 * grid[:, None] * np.cos(np.pi * np.arange(1, n) / n)
    logs, weights = np.log(gains).sum(axis=1), 1 / gains.T
    squares, determinants = (gains * terms**2) @ weights, logs - logs[:, None]
    if has_trend:
        line = _cosines(np.arange(n, dtype=float))
        lengths = (gains * line**2) @ weights
        squares -= ((gains * line * terms) @ weights) ** 2 / lengths
        determinants += np.log(lengths)
    return np.asarray((n - 1 - has_trend) * np.log(squares) + determinants)


def is_noisy_walk(deviations: Floats, has_trend: bool) -> bool:
    """Whether that explains the `deviations` from the mean or trend about as well as anything stationary does."""
    if len(deviations) > _LONGEST:
        return False
    highest = np.clip(1 - _REACH / len(deviations), *_HIGHEST_THETA)
    grid = np.concatenate([[1], 1 - np.geomspace(0.5 / len(deviations), 1, _STEPS), _NEGATIVE, [highest]])
    table = deviances(deviations, grid, has_trend)
    walk, autoregression = table[0, (grid >= _LOWEST_THETA) & (grid <= highest)].min(), table[:, _STEPS].min()
    return bool(walk < min(autoregression, table.min() + _PARAMETER) + _CLEARLY[has_trend])
