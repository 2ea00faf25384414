"""Engle and Granger's (1987) test, whose null hypothesis is that a regression in levels leaves a unit root."""

from betahat.models.timeseries.unit_roots.autoregression import autoregression
from betahat.models.timeseries.unit_roots.deterministic import standardised
from betahat.models.timeseries.unit_roots.dickey_fuller import RootTest, tau_test
from betahat.numerics.arrays import Floats


def engle_granger(residuals: Floats, trend: str, variables: int, lags: int | None = None, season: int = 1) -> RootTest:
    """The Dickey-Fuller test of `residuals`, by period with NaN in gaps, with no deterministic terms of its own.

    Least squares makes residuals look as stationary as it can, so the distribution depends on the regression that left
    them: on its `trend`, and on its integrated `variables`, of which the outcome is one.
    """
    return tau_test(autoregression(standardised(residuals, "none"), "none", lags, season), trend, variables)
