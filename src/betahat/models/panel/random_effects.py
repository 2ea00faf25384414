"""The random-effects fit: least squares on quasi-demeaned rows, which is GLS at the estimated variances."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from betahat.covariance.hac import DriscollKraay
from betahat.covariance.hc import HC
from betahat.display import numbers
from betahat.errors import DataError, SpecError
from betahat.estimation.capabilities import HasComponents
from betahat.estimation.diagnostics import Assumption, DiagnosticChoices, Diagnostics
from betahat.estimation.mean import Errors
from betahat.estimation.presentation import Lines, Presentation, TableStatistic, measure_row
from betahat.inference.coefficients import Coefficients
from betahat.inference.distributions import Numbers
from betahat.models.linear.diagnostics.inputs import DiagnosticInputs
from betahat.models.linear.diagnostics.remedies import better_covariance
from betahat.models.linear.diagnostics.report import PANEL, constant_variance, on_the_mean, uncorrelated_errors
from betahat.models.linear.presentation import LinearPresentation
from betahat.models.linear.scores import LinearScores
from betahat.models.panel.components import VarianceComponents
from betahat.models.panel.decomposition import sum_of_squares
from betahat.models.panel.diagnostics.choice import choice_of_model
from betahat.models.panel.diagnostics.dependence import independent_units
from betahat.models.panel.diagnostics.inputs import Treatment, UnitEffects
from betahat.models.panel.few_units import FewUnits
from betahat.models.panel.lagged_outcome import lagged_outcome_notes
from betahat.models.panel.transformations import QuasiDemeaned
from betahat.models.panel.transformed_fit import RowErrors, TransformedFit, described_units
from betahat.numerics.system import TriangularSystem

_OF_TRANSFORMED_ROWS = ("rss", "ess", "tss", "sigma", "rsquared", "rsquared_adj")
_PARTS = ("within", "between", "overall")


class _GLSScores(LinearScores):
    @property
    def df(self) -> float:
        """The weights are estimated, so only large-sample theory applies."""
        return math.inf


class RandomEffectsFit(TransformedFit, HasComponents):
    """A restricted fit keeps the variances of the unrestricted one."""

    reduction: QuasiDemeaned

    scores_type = _GLSScores
    instead = "This is GLS, whose weights differ from model to model. Use test(), or a pooled or fixed-effects fit."

    @property
    def components(self) -> VarianceComponents:
        return self.reduction.components

    def variance_components(self) -> "pd.Series[float]":
        return pd.Series({"unit": self.components.unit, "error": self.components.error}, name="variance")

    @cached_property
    def coefficients(self) -> Coefficients:
        found = super().coefficients
        if self.covariance.is_robust:
            return found
        few_units = FewUnits(self.reduction, self.system.lift(self.solution.basis))
        return replace(found, meat=replace(found.meat, safeguards=few_units))

    @property
    def for_weak_instruments(self) -> Self:
        """Weak instruments spoil the estimates of the variances, which leaves each unit's errors correlated."""
        if self.covariance.groups or isinstance(self.covariance, DriscollKraay) or not self.is_iv:
            return self
        return self.with_covariance(self.parts.clustered)

    @property
    def measures(self) -> Mapping[str, Callable[[], float]]:
        transformed, parts = super().measures, self.parts
        return {name: transformed[name] for name in _OF_TRANSFORMED_ROWS} | {
            "rsquared_within": lambda: self._explained(parts.within, centred=False),
            "rsquared_between": lambda: self._explained(parts.between, centred=self.has_constant),
            "rsquared_overall": lambda: self._explained(parts.pooled, centred=self.has_constant),
        }

    def _explained(self, part: TriangularSystem, *, centred: bool) -> float:
        """1 − RSS/TSS in one part of the data, at the fit's coefficients. The intercept's row comes first."""
        variation = float(np.linalg.norm(part.factor[int(centred) :, -1]))
        if variation <= part.noise[-1]:
            return math.nan
        return 1 - sum_of_squares(part, self.residual_weights) / variation**2

    @property
    def presentation(self) -> Presentation:
        return RandomEffectsPresentation(self, self._goodness, self._inputs)

    @property
    def estimation_notes(self) -> tuple[str, ...]:
        notes = [*super().estimation_notes, *self.components.notes, *lagged_outcome_notes(self, "random effects")]
        if isinstance(self.covariance, HC):
            notes.append(
                f"{self.covariance} takes the quasi-demeaned errors as uncorrelated, which under heteroskedasticity "
                f"they are only roughly. cluster({self.parts.unit.label}) does not need that."
            )
        return tuple(notes)

    def diagnose(self, choices: DiagnosticChoices) -> Diagnostics:
        if choices.lags is not None:
            raise SpecError("lags is for the Breusch-Godfrey test, which this fit lacks. Leave it out.")
        return super().diagnose(choices)

    def assumptions(self, inputs: DiagnosticInputs) -> list[Assumption]:
        effects = UnitEffects(self, Treatment.RANDOM, self.parts)
        errors = [constant_variance(inputs, self._variance_advice), uncorrelated_errors(inputs, PANEL)]
        return [choice_of_model(effects), *on_the_mean(inputs), *errors, independent_units(effects)]

    def _variance_advice(self, _: Diagnostics) -> str:
        return f"Use vcov {vcov}." if (vcov := better_covariance(self)) else "The fit's covariance allows for this."

    @property
    def errors(self) -> Errors:
        return _CompositeErrors(self)

    def residuals(self) -> "pd.Series[float]":
        return self.rows.series(self.row_residuals, "residual")

    def fitted(self) -> "pd.Series[float]":
        return self.rows.series(lambda block: block.outcome - self.row_residuals(block), "fitted")

    def first_stage_fits(self) -> Mapping[str, Self]:
        raise DataError(
            "The first stage of RE is weighted by the variances of the main equation, so it is no model of its own. "
            'Read first_stage, or fit the endogenous regressor itself with method="re".'
        )

    def reduced_form_fit(self) -> Self:
        raise DataError(
            "The reduced form of RE has variances of its own, which this fit does not estimate. "
            'Fit the outcome on the exogenous regressors and the instruments, with method="re".'
        )


@dataclass(frozen=True, eq=False)
class _CompositeErrors(RowErrors):
    fit: RandomEffectsFit

    @cached_property
    def sigma(self) -> float:
        return math.sqrt(self.variance())

    def variance(self, weights: Numbers = 1.0) -> Numbers:
        """σᵤ² + σₑ²/w."""
        return self.fit.components.unit + self.fit.components.error / weights


class RandomEffectsPresentation(LinearPresentation):
    fit: RandomEffectsFit

    @property
    def _theta(self) -> tuple[float, float]:
        """The least and the greatest."""
        theta = 1 - self.fit.components.kept(self.fit.parts.precisions)
        return float(theta.min()), float(theta.max())

    def settings(self) -> Lines:
        return [("", f"{'G2SLS' if self.fit.is_iv else 'GLS'}, with Swamy and Arora's variances")]

    def statistics(self) -> Lines:
        fit, measures = self.fit, self.fit.measures
        unit, error = fit.variance_components()
        variances = f"unit {numbers.number(unit)}, error {numbers.number(error)}"
        if not fit.precisions:
            variances += f"; the units have {unit / (unit + error):.1%} of the total"
        theta = " to ".join(dict.fromkeys(f"{end:.4f}" for end in self._theta))
        shares = {part: measures[f"rsquared_{part}"]() for part in _PARTS}
        others = "; ".join(f"{part} {value:.4f}" for part, value in shares.items() if not math.isnan(value))
        return [
            ("Rows", f"{fit.nobs:,}"),
            ("Units", described_units(fit.parts)),
            ("Variances", variances),
            ("Theta", f"{theta}, the share of each unit's mean that is taken out"),
            ("R-squared", f"{measures['rsquared']():.4f} after that ({others})"),
        ]

    def to_dict(self, level: float) -> dict[str, object]:
        fit = self.fit
        return super().to_dict(level) | {
            **{name: numbers.json_number(fit.measures[name]()) for name in ("rsquared_between", "rsquared_overall")},
            "units": fit.parts.count,
            "variance_components": fit.variance_components().to_dict(),
            "theta": list(self._theta),
        }

    def table_statistics(self) -> Mapping[str, TableStatistic]:
        fit = self.fit
        return {
            **super().table_statistics(),
            "unit_variance": measure_row("Variance of unit effects", lambda: fit.components.unit, usual=True),
            "error_variance": measure_row("Variance of errors", lambda: fit.components.error, usual=True),
        }

    def table_facts(self) -> list[str]:
        fact = f"random effects of {self.fit.parts.unit.label}, with the R-squared of the quasi-demeaned rows"
        return [*super().table_facts(), fact]
