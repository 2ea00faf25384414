"""The augmented Dickey-Fuller test (Said and Dickey, 1984), whose null hypothesis is a unit root."""

from typing import NamedTuple

from betahat.models.timeseries.unit_roots import mackinnon
from betahat.models.timeseries.unit_roots.autoregression import Autoregression, autoregression
from betahat.models.timeseries.unit_roots.deterministic import standardised
from betahat.models.timeseries.unit_roots.tables import NullDistribution
from betahat.numerics.arrays import Floats


class RootTest(NamedTuple):
    statistic: float
    lags: int
    nobs: int
    pvalue: float
    critical_values: dict[str, float]

    @classmethod
    def of(cls, statistic: float, lags: int, nobs: int, null: NullDistribution) -> "RootTest":
        return cls(statistic, lags, nobs, null.pvalue(statistic), null.critical_values)


def tau_test(fit: Autoregression, trend: str, variables: int = 1) -> RootTest:
    return RootTest.of(fit.statistic, fit.lags, fit.nobs, mackinnon.distribution(trend, fit.nobs, variables))


def adf(y: Floats, trend: str, lags: int | None = None, season: int = 1) -> RootTest:
    """`y` is by period, with NaN in gaps. Left out, the lagged differences are chosen, up to a `season` at least.

    A series that is too short, constant or without a random part is a DataError.
    """
    return tau_test(autoregression(standardised(y, trend), trend, lags, season), trend)
