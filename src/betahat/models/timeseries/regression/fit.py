"""A linear fit whose rows are periods. It only hands work on."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from functools import cached_property, partial

import pandas as pd

from betahat.design.future import Future
from betahat.estimation.capabilities import Forecasts
from betahat.estimation.diagnostics import Assumption
from betahat.estimation.fitted import Resampling, TestMethod
from betahat.estimation.presentation import Presentation
from betahat.estimation.projection import Projection
from betahat.inference.coefficients import Coefficients
from betahat.inference.compiler import Hypothesis
from betahat.inference.tests import Test, guarded, wald_test
from betahat.models.linear.diagnostics.inputs import DiagnosticInputs
from betahat.models.linear.fit import LinearFit
from betahat.models.linear.regression import Regression
from betahat.models.timeseries.regression import diagnostics
from betahat.models.timeseries.regression.analysis import SeriesAnalysis
from betahat.models.timeseries.regression.forecasting import projection
from betahat.models.timeseries.regression.presentation import TimeSeriesPresentation
from betahat.models.timeseries.regression.stability.tests import Stability


class TimeSeriesFit(LinearFit, Forecasts):
    """Where the rows turn out not to be one series, it is a plain linear fit."""

    @cached_property
    def _analysis(self) -> SeriesAnalysis:
        return SeriesAnalysis(LinearFit(*(getattr(self, field.name) for field in fields(Regression))))

    @cached_property
    def _stability(self) -> Stability | None:
        chronicle, root = self._analysis.chronicle, self._analysis.root
        return Stability(chronicle, root.persistence if root else None) if chronicle else None

    @cached_property
    def coefficients(self) -> Coefficients:
        usual = self._analysis.fit.coefficients
        if self.meat.undefined or self.rows.in_memory is None:
            return usual
        return replace(usual, meat=replace(usual.meat, safeguards=self._analysis.safeguards))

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
        usual = super().assumptions(inputs)
        return diagnostics.assumptions(usual, inputs, self._analysis, self._stability) if self._stability else usual

    @property
    def presentation(self) -> Presentation:
        if self._stability is None:
            return super().presentation
        return TimeSeriesPresentation(self, self._goodness, self._inputs, self._analysis, self._stability)

    def row_names(self, index: pd.Index) -> pd.Index:
        chronicle = self._analysis.chronicle
        return chronicle.dates if chronicle and chronicle.axis.is_dated else index

    def projections(self, future: Future) -> Sequence[Projection]:
        return [projection(self, future)]
