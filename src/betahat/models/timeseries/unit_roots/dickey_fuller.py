"""The augmented Dickey-Fuller test (Said and Dickey, 1984), whose null hypothesis is a unit root."""

from typing import NamedTuple

from betahat.models.timeseries.unit_roots import mackinnon
from betahat.models.timeseries.unit_roots.autoregression import Autoregression
from betahat.models.timeseries.unit_roots.tables import NullDistribution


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
