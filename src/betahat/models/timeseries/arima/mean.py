"""The regression part of the model, which is the outcome's mean where nothing is known of its past."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from betahat.estimation.mean import Errors, LinearIndex, Partial, Points, Response
from betahat.models.timeseries.arima.banded import autocovariances
from betahat.models.timeseries.arima.estimates import ArimaEstimates
from betahat.models.timeseries.arima.maximum import Summit
from betahat.numerics.arrays import Floats


@dataclass(frozen=True, eq=False)
class AboutMeans(LinearIndex):
    """ȳ + (x − x̄)'b. Differencing leaves the slopes, but no level of its own, so elasticities take the sample's."""

    centres: Floats  # x̄
    centre: float  # ȳ, less any offset

    def at(self, points: Points) -> Response:
        own, rows = self.combination(points), np.arange(len(self.columns))
        shift = self.centre - self.params[self.first + rows] @ self.centres
        partials = [*own.partials(), Partial(self.first + rows, -self.centres[:, None], rows)]
        level = own._replace(value=own.value + shift, partials=lambda: partials, constant=points.offset + self.centre)
        return Response(level, self.combination)


def regression_of(fit: ArimaEstimates) -> LinearIndex:
    name, params, first = fit.formula.outcome.label, fit.coefficients.known, int(fit.has_drift)
    columns = np.array(fit.layout.written[first:], dtype=np.intp)
    if not fit.orders.lost:
        return LinearIndex(name, params, columns)
    means = np.nanmean(fit.series.levels.values, axis=1)
    return AboutMeans(name, params, columns, means[columns], float(means[-1]), first=first)


def _spread(maximum: Summit) -> float:
    """0 for a top that lies at a unit root, and so has none."""
    variance = float(autocovariances(*maximum.orders.polynomials(maximum.arma[None]))[0][0, 0])
    return maximum.sigma * math.sqrt(max(variance, 0.0))


@dataclass(frozen=True, eq=False)
class StationaryErrors(Errors):
    """The ARMA errors about that mean."""

    fit: ArimaEstimates

    @cached_property
    def sigma(self) -> float:
        """Maximum likelihood understates it in a short or persistent series, where the residual likelihood gives it."""
        usual, unbiased = self.fit.maximum, self.fit.irregularities.unbiased
        tops = [usual, unbiased.maximum] if unbiased and not unbiased.maximum.is_flat else [usual]
        return max(map(_spread, tops))

    def smearing(self, scale: float) -> float:
        series = self.fit.series
        return float(np.exp(scale * series.errors(self.fit.maximum.slopes)[series.levels.axis.places]).mean())
