"""The DF-GLS test of Elliott, Rothenberg and Stock (1996): the Dickey-Fuller test of a series detrended by GLS."""

import numpy as np

from betahat.models.timeseries.unit_roots import mackinnon
from betahat.models.timeseries.unit_roots.autoregression import autoregression
from betahat.models.timeseries.unit_roots.deterministic import ScaledSeries, powers
from betahat.models.timeseries.unit_roots.dickey_fuller import RootTest
from betahat.models.timeseries.unit_roots.tables import tabulated
from betahat.numerics.triangular import solve, triangle

_ALTERNATIVE = {"constant": 7.0, "trend": 13.5}  # c, at which the best test has a power of one half


def gls_detrended(series: ScaledSeries, trend: str) -> ScaledSeries:
    """y − z'b, where b regresses y[t] − ρ y[t−1] on z[t] − ρ z[t−1], for ρ = 1 − c/n, and the first row is as it is.

    Across a gap of d periods ρ becomes ρ^d, and the row is divided by √d.
    """
    y = series.values
    places = np.flatnonzero(~np.isnan(y))
    terms, root = powers(np.arange(len(y), dtype=float), len(y), trend), 1 - _ALTERNATIVE[trend] / len(y)
    rows, steps = np.vstack([terms, y])[:, places], np.diff(places) if series.has_gaps else 1
    rows[:, 1:] = (rows[:, 1:] - root**steps * rows[:, :-1]) / np.sqrt(steps)
    factor = triangle(rows.T)
    return series._replace(values=y - solve(factor[:-1, :-1], factor[:-1, -1]) @ terms)


def dfgls(series: ScaledSeries, trend: str, lags: int) -> RootTest:
    """With no deterministic terms there is nothing to take out, and it is the ADF test."""
    is_plain = trend == "none"
    fit = autoregression(series if is_plain else gls_detrended(series, trend), "none", lags)
    null = mackinnon.distribution(trend, fit.nobs) if is_plain else tabulated("dfgls", trend, fit.nobs)
    return RootTest.of(fit.statistic, lags, fit.nobs, null)
