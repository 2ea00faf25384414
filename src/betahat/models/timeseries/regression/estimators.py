"""The linear estimators, for data that are one series in time."""

from betahat.models.linear.estimators import GMM, LIML, OLS, Fuller, TwoStage
from betahat.models.timeseries.regression.fit import TimeSeriesFit


class TimeSeriesOLS(OLS):
    fit_type = TimeSeriesFit


class TimeSeriesTwoStage(TwoStage):
    fit_type = TimeSeriesFit


class TimeSeriesLIML(LIML):
    fit_type = TimeSeriesFit


class TimeSeriesFuller(Fuller):
    fit_type = TimeSeriesFit


class TimeSeriesGMM(GMM):
    fit_type = TimeSeriesFit
