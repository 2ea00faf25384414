"""A fitted ARIMA model, with all that it can do. It only hands work on."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from types import MappingProxyType
from typing import Self

import numpy as np
import pandas as pd

from betahat.design.future import Future
from betahat.errors import DataError
from betahat.estimation.capabilities import (
    ChoosesOrders,
    Comparable,
    Forecasts,
    HasInflation,
    HasMean,
    HasRoots,
    Restrictable,
)
from betahat.estimation.diagnostics import DiagnosticChoices, Diagnostics
from betahat.estimation.error_process import ErrorProcess, HasErrorProcess, LagFactor
from betahat.estimation.fitted import TestMethod
from betahat.estimation.mean import Errors, Mean
from betahat.estimation.presentation import Presentation
from betahat.estimation.projection import Projection
from betahat.inference.compiler import Hypothesis
from betahat.inference.tests import Test
from betahat.models.timeseries.arima.diagnostics import diagnose
from betahat.models.timeseries.arima.estimates import ArimaEstimates
from betahat.models.timeseries.arima.forecasting import projection, refuse_lagged_outcome
from betahat.models.timeseries.arima.mean import StationaryErrors, regression_of
from betahat.models.timeseries.arima.presentation import ArimaPresentation
from betahat.models.timeseries.arima.tests import lm_test, lr_test, nested_test
from betahat.numerics.arrays import Floats
from betahat.numerics.triangular import inverse, norms

_LETTERS = {"ar": "φ", "ma": "θ", "sar": "Φ", "sma": "Θ"}


class ArimaFit(
    ArimaEstimates, HasMean, Restrictable, Comparable, Forecasts, HasRoots, ChoosesOrders, HasInflation, HasErrorProcess
):
    criteria = MappingProxyType({"loglik": "log-lik.", "aic": "AIC", "aicc": "AICc", "bic": "BIC"})

    @property
    def presentation(self) -> Presentation:
        return ArimaPresentation(self)

    @property
    def test_methods(self) -> Mapping[str, TestMethod]:
        return {"lr": lambda claim, _: lr_test(self, claim), "lm": lambda claim, _: lm_test(self, claim)}

    def diagnose(self, choices: DiagnosticChoices) -> Diagnostics:
        return diagnose(self, choices)

    def restricted(self, hypothesis: Hypothesis) -> Self:
        return self.under(hypothesis).checked()

    def nested_test(self, smaller: Comparable, hypothesis: str) -> Test | None:
        return nested_test(smaller, self, hypothesis) if isinstance(smaller, ArimaEstimates) else None

    @property
    def scope(self) -> str:
        orders = self.orders
        if not orders.lost:
            return "of the levels"
        seasonal = f" and D = {orders.D} at lag {orders.period}" if orders.D else ""
        return f"of the differences with d = {orders.d}{seasonal}"

    @cached_property
    def index(self) -> Mean:
        return regression_of(self)

    @property
    def errors(self) -> Errors | None:
        return None if self.orders.lost else StationaryErrors(self)

    @cached_property
    def typical(self) -> Floats:
        columns = self.series.levels.values[list(self.layout.written)]
        return np.append(np.sqrt(np.nanmean(np.square(columns), axis=1)), np.ones(self.orders.width))

    def _by_row(self, by_period: Floats, name: str) -> "pd.Series[float]":
        """For the rows that have a one-step error."""
        sample, values = self.rows.whole(name).sample, by_period[self.series.levels.axis.places]
        known = ~np.isnan(values)
        return pd.Series(values[known], sample.values.table.index[sample.rows()][known], name=name)

    def residuals(self) -> "pd.Series[float]":
        return self._by_row(self.innovations.raw, "residual")

    def fitted(self) -> "pd.Series[float]":
        return self._by_row(self.trace.observed - self.innovations.raw, "fitted")

    @property
    def forecast_notes(self) -> tuple[str, ...]:
        notes = []
        if self.irregularities.roots.near_unit:
            notes.append("An autoregressive root could be 1. If it is, the intervals are too narrow far ahead.")
        if self.maximum.is_flat:
            notes.append("The intervals take the ARMA coefficients as known, since these have no standard errors.")
        return tuple(notes)

    def projections(self, future: Future) -> Sequence[Projection]:
        refuse_lagged_outcome(self.formula, future.steps)
        ahead = partial(projection, self.series, self.coefficients.aliases, self.formula.outcome, future)
        usual = ahead(self.maximum, np.dot(np.eye(self.maximum.free), self.meat.root))
        if future.steps == 1 or (other := self.irregularities.more_persistent) is None:
            return [usual]
        return [usual._replace(rival=ahead(other, np.eye(other.free)))]

    def vif(self) -> "pd.Series[float]":
        """Of the regressors as they are differenced, about any intercept or drift."""
        series, inflation = self.series, np.full(len(self.layout.written), np.nan)
        variation = norms(
            inverse(series.to_params)[int(series.levels.has_intercept and self.orders.d + self.orders.D < 2) :]
        )
        inflation[series.kept] = np.square(norms(series.to_params.T) * variation)
        return pd.Series(inflation[self.names.slopes], self.names.index[self.names.slopes], name="vif")

    def roots(self) -> pd.DataFrame:
        return self.irregularities.roots.table()

    def orders_tried(self) -> pd.DataFrame:
        if self.choice is None:
            raise DataError('The orders were given, so no others were tried. Write method="arima" to have them chosen.')
        return self.choice.table()

    @property
    def error_process(self) -> ErrorProcess:
        orders, places = self.orders, range(len(self.layout.written), len(self.names.parameters))
        factors = [LagFactor(_LETTERS[own.name], places[own.places], own.sign, own.step) for own in orders.factors]
        differences = {lag: count for lag, count in ((1, orders.d), (orders.period, orders.D)) if count}
        ar, ma = ([own for own in factors if own.sign == sign] for sign in (-1, 1))
        return ErrorProcess(ar, differences, ma, 0 if self.has_drift else None)
