"""A linear fit whose rows are periods. It only hands work on, to modules that are imported when first needed."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import pandas as pd

from betahat.design.future import Future
from betahat.estimation.capabilities import Forecasts
from betahat.estimation.diagnostics import Assumption
from betahat.estimation.fitted import Resampling, TestMethod
from betahat.estimation.presentation import Presentation
from betahat.estimation.projection import Projection
from betahat.inference.coefficients import Coefficients, Departure, Meat
from betahat.inference.compiler import Hypothesis
from betahat.inference.safeguard import Safeguard
from betahat.inference.tests import Test, guarded, wald_test
from betahat.models.linear.diagnostics.inputs import DiagnosticInputs
from betahat.models.linear.fit import LinearFit
from betahat.models.linear.regression import Regression
from betahat.models.timeseries.regression.forecasting import projection

if TYPE_CHECKING:
    from betahat.models.timeseries.regression.analysis import SeriesAnalysis


class _Conventional:
    """The same fit with the usual tests, and its analysis. The coefficients hold this, and so make no cycle."""

    def __init__(self, fit: Regression) -> None:
        self.fit = LinearFit(*(getattr(fit, field.name) for field in fields(Regression)))

    @cached_property
    def analysis(self) -> "SeriesAnalysis":
        from betahat.models.timeseries.regression.analysis import SeriesAnalysis

        return SeriesAnalysis(self.fit)

    def safeguards(self, _: Meat, departures: Sequence[Departure]) -> list[Safeguard | None]:
        return self.analysis.safeguards(departures)


class TimeSeriesFit(LinearFit, Forecasts):
    """Where the rows turn out not to be one series, it is a plain linear fit."""

    @cached_property
    def _conventional(self) -> _Conventional:
        return _Conventional(self)

    @property
    def _analysis(self) -> "SeriesAnalysis":
        return self._conventional.analysis

    @cached_property
    def coefficients(self) -> Coefficients:
        usual = self._conventional.fit.coefficients
        if self.meat.undefined or self.rows.in_memory is None:
            return usual
        return replace(usual, meat=replace(usual.meat, safeguards=self._conventional.safeguards))

    @property
    def test_methods(self) -> Mapping[str, TestMethod]:
        return {name: partial(self._guarded, method) for name, method in super().test_methods.items()}

    def _guarded(self, method: TestMethod, hypothesis: Hypothesis, resampling: Resampling) -> Test:
        """A unit root voids every method's distribution as it does Wald's, so they share that test's safeguard."""
        test = method(hypothesis, resampling)
        if self._analysis.root is None:
            return guarded(test, self._analysis.withheld)
        safeguard = wald_test(hypothesis, self.coefficients).safeguard
        return guarded(test, safeguard) if safeguard and safeguard.cause else test

    def chow(self, condition: str) -> Test:
        return guarded(super().chow(condition), self._analysis.withheld)

    def assumptions(self, inputs: DiagnosticInputs) -> list[Assumption]:
        from betahat.models.timeseries.regression.diagnostics import assumptions

        usual, stability = super().assumptions(inputs), self._analysis.stability
        return assumptions(usual, inputs, self._analysis, stability) if stability else usual

    @property
    def presentation(self) -> Presentation:
        from betahat.models.timeseries.regression.presentation import TimeSeriesPresentation

        if (stability := self._analysis.stability) is None:
            return super().presentation
        return TimeSeriesPresentation(self, self._goodness, self._inputs, self._analysis, stability)

    def row_names(self, index: pd.Index) -> pd.Index:
        chronicle = self._analysis.chronicle
        return chronicle.dates if chronicle and chronicle.axis.is_dated else index

    def projections(self, future: Future) -> Sequence[Projection]:
        return [projection(self, future)]

    @property
    def forecast_caution(self) -> str:
        if self._analysis.root or not self._analysis.levels.finding.rejects:
            return ""
        return (
            "The residuals wander or trend, so these forecasts may be far off, and their intervals too narrow. "
            'Forecast the differences, or fit the same formula with method="arima".'
        )

    @property
    def forecast_notes(self) -> tuple[str, ...]:
        if self.forecast_caution or not self.diagnostics["breusch_godfrey"].rejects:
            return ()
        return (
            "The errors are serially correlated, which these forecasts and intervals ignore. Add lags, or use arima.",
        )
