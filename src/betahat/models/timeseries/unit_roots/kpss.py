"""The test of Kwiatkowski, Phillips, Schmidt and Shin (1992), whose null hypothesis is that a series is stationary."""

import math
from typing import NamedTuple

import numpy as np

from betahat.errors import DataError, counted
from betahat.models.timeseries.unit_roots.autoregression import Autoregression
from betahat.models.timeseries.unit_roots.deterministic import ScaledSeries, detrended, exact_rule
from betahat.models.timeseries.unit_roots.dickey_fuller import RootTest
from betahat.models.timeseries.unit_roots.long_run import bartlett, chosen_bandwidth
from betahat.models.timeseries.unit_roots.tables import tabulated
from betahat.numerics.arrays import Floats


class Deviations(NamedTuple):
    """From the mean or trend."""

    values: Floats  # with zeros in gaps
    wandering: float  # Σ S[t]² / n², for their partial sums S
    present: int
    trend: str


def deviations(series: ScaledSeries, trend: str) -> Deviations:
    e = detrended(series.values, trend)
    sums = np.cumsum(e[~np.isnan(e)] if series.has_gaps else e)
    e = np.nan_to_num(e) if series.has_gaps else e
    if e.dot(e) <= series.present * series.noise**2:
        raise exact_rule()
    return Deviations(e, float(sums.dot(sums)) / series.present**2, series.present, trend)


def stationarity_test(around: Deviations, lags: int | None) -> RootTest:
    """η = Σ S[t]² / (n² s²), for the long-run variance s² with Bartlett weights."""
    e, wandering, count, trend = around
    if lags is None:
        lags = chosen_bandwidth(e, count)
    elif lags >= count:
        raise DataError(f"{counted(lags, 'lag')} are too many for {counted(count, 'value')}. Use fewer.")
    return RootTest.of(wandering / bartlett(e, lags, count), lags, count, tabulated("kpss", trend))


def persistent_pvalue(around: Deviations, fit: Autoregression, cap: float = 0.0) -> float:
    """The p-value with the long-run variance σ²/γ² of the series' autoregression, which holds its level where Bartlett
    weights fall far short. The largest root, about 1 + γ/(1 − Σφ), is capped at 1 − 1/√n, or else a unit root could
    never be found (Sul, Phillips and Choi, 2005). A higher `cap` makes the level hold for roots up to it."""
    pull = max(-fit.slope, abs(1 - fit.lag_sum) * min(1 / math.sqrt(around.present), 1 - cap))
    return tabulated("kpss", around.trend).pvalue(around.wandering * pull**2 / fit.variance)
