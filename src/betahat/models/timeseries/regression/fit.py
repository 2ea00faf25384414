"""A linear fit whose rows are periods. It only hands work on."""

from collections.abc import Sequence

from betahat.design.future import Future
from betahat.estimation.capabilities import Forecasts
from betahat.estimation.projection import Projection
from betahat.models.linear.fit import LinearFit
from betahat.models.timeseries.regression.forecasting import projection


class TimeSeriesFit(LinearFit, Forecasts):
    def projections(self, future: Future) -> Sequence[Projection]:
        return [projection(self, future)]
