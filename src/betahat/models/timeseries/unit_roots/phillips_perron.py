"""Phillips and Perron's (1988) test, which corrects the Dickey-Fuller statistic for serial correlation afterwards."""

import math

import numpy as np

from betahat.models.timeseries.unit_roots import mackinnon
from betahat.models.timeseries.unit_roots.autoregression import autoregression
from betahat.models.timeseries.unit_roots.deterministic import ScaledSeries, detrended
from betahat.models.timeseries.unit_roots.dickey_fuller import RootTest
from betahat.models.timeseries.unit_roots.long_run import bartlett, short_bandwidth


def phillips_perron(series: ScaledSeries, trend: str, lags: int | None = None) -> RootTest:
    """Z = t √(s²/λ²) − n (λ² − s²) / (2 λ √Σ ỹ[t−1]²), as in Hamilton (1994, chapter 17).

    t is from the regression with no lagged differences, s² and λ² are the variance and the long-run variance of its
    residuals, and ỹ is detrended.
    """
    fit, changes = autoregression(series, trend, 0), np.diff(series.values)
    level = np.nan_to_num(detrended(np.where(np.isnan(changes), np.nan, series.values[:-1]), trend))
    residuals = np.nan_to_num(detrended(changes, trend)) - fit.slope * level
    lags = short_bandwidth(fit.nobs) if lags is None else lags
    short, long = residuals.dot(residuals) / fit.nobs, bartlett(residuals, lags, fit.nobs)
    statistic = fit.statistic * math.sqrt(short / long) - fit.nobs * (long - short) / math.sqrt(
        4 * long * level.dot(level)
    )
    return RootTest.of(float(statistic), lags, fit.nobs, mackinnon.distribution(trend, fit.nobs))
