"""A linear fit whose rows are periods. It only hands work on, to modules that are imported when first needed."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import pandas as pd

from betahat.design.future import Future
from betahat.estimation.capabilities import Forecasts
from betahat.estimation.diagnostics import Assumption, DiagnosticChoices, Diagnostics
from betahat.estimation.fitted import Resampling, TestMethod
from betahat.estimation.presentation import Presentation
from betahat.estimation.projection import Projection
from betahat.inference.allowance import Allowance
from betahat.inference.coefficients import Coefficients, Departure, Meat
from betahat.inference.compiler import Hypothesis
from betahat.inference.safeguard import Safeguard
from betahat.inference.tests import Test, guarded, wald_test
from betahat.models.linear.diagnostics.inputs import DiagnosticInputs
from betahat.models.linear.fit import LinearFit
from betahat.models.linear.regression import Regression
from betahat.models.timeseries.regression.forecasting import projection
from betahat.numerics.arrays import Floats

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

    def allowances(self, _: Meat, contrasts: Floats) -> Allowance | None:
        return self.analysis.allowance(contrasts)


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
        own = self._conventional
        return replace(usual, meat=replace(usual.meat, safeguards=own.safeguards, allowances=own.allowances))

    @property
    def test_methods(self) -> Mapping[str, TestMethod]:
        return {name: partial(self._guarded, method) for name, method in super().test_methods.items()}

    def _guarded(self, method: TestMethod, hypothesis: Hypothesis, resampling: Resampling) -> Test:
        """A unit root or correlated errors void every method as they do Wald's, so they share its safeguard."""
        test = method(hypothesis, resampling)
        if self._analysis.root is None and (self._analysis.withheld or self.is_iv or not self._analysis.is_correlated):
            return guarded(test, self._analysis.withheld)
        safeguard = wald_test(hypothesis, self.coefficients).safeguard
        return guarded(test, safeguard) if safeguard and safeguard.cause else test

    def chow(self, condition: str) -> Test:
        return guarded(super().chow(condition), self._analysis.withheld)

    def diagnose(self, choices: DiagnosticChoices) -> Diagnostics:
        from betahat.models.timeseries.regression.diagnostics import allowing_for_correlation

        return allowing_for_correlation(super().diagnose(choices), self._analysis)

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
        usual, root, serial = projection(self, future), self._analysis.root, self._analysis.serial
        if serial and (found := serial.reappraisal):
            return [usual._replace(rival=projection(self, future, found.shift, found.root))]
        if root and future.steps > 1 and root.gamma < 0 and (bias := root.bias) is not None:
            share = min(1.0, -root.gamma / float(root.contrast @ bias))  # past a unit root they would explode
            return [usual._replace(rival=projection(self, future, share * bias))]
        return [usual]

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
