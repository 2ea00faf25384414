"""The between fit: least squares on one row of means for each unit. Its n is the number of units."""

from collections.abc import Mapping
from typing import Self

import numpy as np

from betahat.covariance.contract import Covariance
from betahat.design.blocks import outcome_of
from betahat.errors import DataError, SpecError, counted
from betahat.estimation.diagnostics import Assumption, DiagnosticChoices, Diagnostics
from betahat.estimation.presentation import Lines, Presentation, TableStatistic, measure_row
from betahat.inference.tests import Test
from betahat.models.linear.diagnostics.inputs import DiagnosticInputs
from betahat.models.linear.diagnostics.remedies import for_heteroskedasticity
from betahat.models.linear.diagnostics.report import constant_variance, on_the_mean
from betahat.models.linear.fit import LinearFit
from betahat.models.linear.presentation import LinearPresentation
from betahat.models.panel.lagged_outcome import lagged_outcome_notes
from betahat.models.panel.transformed_fit import TransformedFit, described_units


def require_timeless(covariance: Covariance) -> None:
    if covariance.uses_time:
        raise SpecError(f"The units' means have no order in time, which {covariance} needs. Use HC1 or cluster().")


class BetweenFit(TransformedFit, LinearFit):
    @property
    def presentation(self) -> Presentation:
        return BetweenPresentation(self, self._goodness, self._inputs)

    @property
    def scope(self) -> str:
        return f"that of the means by {self.parts.unit.label}"

    @property
    def estimation_notes(self) -> tuple[str, ...]:
        meaning = f"Those causes are in the means by {self.parts.unit.label}, which are this fit's rows."
        lagged = lagged_outcome_notes(self, "the between estimator, towards 1 in the lag's coefficient")
        return (*super().estimation_notes, *([meaning] if self.identified.aliases else []), *lagged)

    def with_covariance(self, covariance: Covariance) -> Self:
        require_timeless(covariance)
        return super().with_covariance(covariance)

    def diagnose(self, choices: DiagnosticChoices) -> Diagnostics:
        if choices.lags is not None or choices.variables is not None:
            raise SpecError("lags and variables are for tests on rows, but this fit is of means. Leave them out.")
        return super().diagnose(choices)

    def assumptions(self, inputs: DiagnosticInputs) -> list[Assumption]:
        return [*on_the_mean(inputs), constant_variance(inputs, self._variance_advice)]

    def _variance_advice(self, _: Diagnostics) -> str:
        return for_heteroskedasticity(self, correlated=False)

    def chow(self, condition: str) -> Test:
        raise DataError(
            "A Chow test splits the rows, but this fit is of the units' means. Interact the regressors with a dummy "
            "for the units on one side, and test those terms."
        )


class BetweenPresentation(LinearPresentation):
    fit: BetweenFit

    def statistics(self) -> Lines:
        fit, (_, *measures) = self.fit, super().statistics()
        means = (
            f"{fit.nobs:,}, of {counted(fit.parts.nobs, 'row')}, leaving {counted(fit.df_resid, 'degree')} of freedom"
        )
        return [("Units", described_units(fit.parts)), ("Means", means), *measures]

    def to_dict(self, level: float) -> dict[str, object]:
        return super().to_dict(level) | {"units": self.fit.parts.count, "rows": self.fit.parts.nobs}

    def table_statistics(self) -> Mapping[str, TableStatistic]:
        return {**super().table_statistics(), "mean": measure_row("Mean of outcome", self._mean_of_units)}

    def _mean_of_units(self) -> float:
        """Each unit weighs as its rows do on average, however many it has."""
        parts = self.fit.parts
        outcome, weights = outcome_of(parts.rows.design, parts.sample), parts.sample.weights()
        return float(
            np.average(outcome, weights=(1 if weights is None else weights) / parts.periods[parts.units.codes])
        )

    def table_facts(self) -> list[str]:
        return [*super().table_facts(), f"each observation is the mean of one {self.fit.parts.unit.label}"]
