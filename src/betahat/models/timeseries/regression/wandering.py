"""Whether one variable of a regression should be treated as integrated.

Von Neumann's ratio Σ(Δx)²/Σx² is of order 1/n for a random walk (Sargan and Bhargava, 1983). In short samples it tells
a stationary series from one more often than the ADF test does, but short-run noise inflates it. So it is scaled down by
the long-run variance of the changes, from the ADF regression (Stock, 1999).
"""

import numpy as np

from betahat.errors import DataError
from betahat.models.timeseries.unit_roots.autoregression import autoregression
from betahat.models.timeseries.unit_roots.deterministic import detrended, standardised
from betahat.models.timeseries.unit_roots.dickey_fuller import tau_test
from betahat.numerics.arrays import Floats

# n times the ratio passes these in 2.5% of random walks of 100 periods, by simulation. A warning needs two or more
# series to stay below, so at 5% too many spurious regressions would get none.
_MOST_TURNS = {"constant": 31, "trend": 47, "quadratic": 57}
_GROWTH = 1 / 7  # the power of n that keeps that level in shorter samples, and lowers it in longer ones
_ROUGH = 0.8  # a ratio that means a first autocorrelation below 0.6, too little to mislead whatever its cause
_ADF_LEVEL = 0.005  # for a series that returns to its mean in slow swings, which the ratio misses


def is_rough(values: Floats, trend: str = "constant") -> bool:
    """Too much so for any further test to be needed."""
    return _ratio(values, trend) >= max(_most_turns(trend, len(values)) / len(values), _ROUGH)


def wanders(values: Floats, trend: str, season: int) -> bool:
    """False too if the series is too short to tell, or has no random part."""
    try:
        series = standardised(values, trend)
        if is_rough(series.values, trend):
            return False
        fit = autoregression(series, trend, season=season)
    except DataError:
        return False
    lasting = fit.variance / max((1 - fit.lag_sum) ** 2 * float(np.diff(series.values).var()), fit.variance)
    turns = len(values) * _ratio(series.values, trend) * (lasting if fit.lags else 1)
    return turns < _most_turns(trend, len(values)) and tau_test(fit, trend).pvalue >= _ADF_LEVEL


def _most_turns(trend: str, count: int) -> float:
    return float(_MOST_TURNS[trend] * (count / 100) ** _GROWTH)


def _ratio(values: Floats, trend: str) -> float:
    left = detrended(values, trend)
    return float(np.square(np.diff(left)).sum() / squares) if (squares := left @ left) else np.inf
