"""One equation of a fitted system, as a model of its own: the system's estimates, with their covariance."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
import pandas as pd
from scipy.linalg import null_space

from betahat.covariance.contract import Covariance
from betahat.display import numbers
from betahat.estimation.capabilities import Instrumented
from betahat.estimation.diagnostics import DiagnosticChoices, Diagnostics
from betahat.estimation.fitted import FittedModel
from betahat.estimation.presentation import EquationForm, Lines, Presentation, TableStatistic, measure_row
from betahat.estimation.restriction import Restriction
from betahat.inference.coefficients import Coefficients, Restrictions, Spread
from betahat.inference.confidence_set import ConfidenceSet
from betahat.inference.distributions import Numbers, interval
from betahat.models.linear.fit import LinearFit, LinearPredictor
from betahat.models.systems.solved import SolvedSystem
from betahat.numerics import kclass
from betahat.numerics.arrays import Floats

_CANCELLED = 1e-12  # of the terms of a weight in an implied restriction


@dataclass(frozen=True, eq=False)
class _EquationCoefficients(Coefficients):
    df_resid: int = field(kw_only=True)

    def spread(self, centre: Floats, jacobian: Floats, variance: Numbers, level: float) -> Spread:
        """Its intervals are by t, since σ rests on this equation's rows alone."""
        error = super().spread(centre, jacobian, variance, level).error
        df = np.minimum(self.df_of(np.dot(self.bread.T, jacobian).T), self.df_resid)
        return Spread(error, *interval(centre, error, df, level))


@dataclass(frozen=True, eq=False)
class EquationFit(LinearPredictor, Instrumented):
    """What does not depend on the estimates, as its first stage and its diagnostics, is that of its fit alone."""

    whole: SolvedSystem
    name: str

    instead = "Ask the whole system, or fit this equation by itself."

    @classmethod
    def of(cls, whole: SolvedSystem, name: str) -> Self:
        first, weighted, j = whole.step.fits[name], whole.solution.weighted, list(whole.step.fits).index(name)
        params, bread = weighted.params[whole.step.owners == j], weighted.bread[whole.step.owners == j]
        residual, rss = (
            kclass.residual_weights(first.system, params),
            float(np.square(whole.residual_coordinates[:, j]).sum()),
        )
        solution = kclass.Solution(params, residual, rss, first.solution.basis, bread, bread)
        shared = whole.plan.model
        model = replace(
            first.plan.model, covariance=shared.covariance, estimator=shared.estimator, description=shared.description
        )
        plan = replace(first.plan, model=model, choice=f"it is the equation {name} of a system")
        parts = (first.reduction, first.identified, first.solver, first.system)
        return cls(plan, _own_restriction(whole, name, params, bread), *parts, solution, None, whole.meat, whole, name)

    def with_covariance(self, covariance: Covariance) -> Self:
        return self.of(self.whole.with_covariance(covariance), self.name)

    @property
    def alone(self) -> LinearFit:
        return self.whole.alone[self.name]

    @cached_property
    def coefficients(self) -> Coefficients:
        shared, span = self.whole.coefficients, self.whole.spans[self.name]
        imposed, aliases = self.restriction and self.restriction.imposed, self._aliases()
        own = (shared.params[span], shared.bread[span], shared.meat, imposed, aliases)
        return _EquationCoefficients(*own, df_resid=self.df_resid)

    @property
    def parameters(self) -> int:
        return super().parameters - (len(self.restriction.imposed.r) if self.restriction else 0)

    @property
    def rsquared(self) -> float:
        return 1 - self.rss / tss if (tss := self._goodness.tss) else np.nan

    @property
    def measures(self) -> Mapping[str, Callable[[], float]]:
        own = {name: partial(getattr, self._goodness, name) for name in ("rss", "tss", "sigma", "rsquared_within")}
        return {"rsquared": lambda: self.rsquared, **own}

    @property
    def presentation(self) -> Presentation:
        return EquationPresentation(self)

    def diagnose(self, choices: DiagnosticChoices) -> Diagnostics:
        return self.alone.diagnostics if choices.are_usual else self.alone.diagnose(choices)

    def first_stage(self) -> pd.DataFrame:
        return self.alone.first_stage()

    def first_stage_fits(self) -> Mapping[str, FittedModel]:
        return self.alone.first_stage_fits()

    def reduced_form_fit(self) -> FittedModel:
        return self.alone.reduced_form_fit()

    def weak_iv_set(self, name: str | None, level: float, method: str) -> ConfidenceSet:
        return self.alone.weak_iv_set(name, level, method)


def _own_restriction(whole: SolvedSystem, name: str, params: Floats, bread: Floats) -> Restriction | None:
    """It imposes those combinations of the system's restrictions in which the other equations cancel."""
    if whole.restriction is None:
        return None
    (matrix, values), span = whole.restriction.imposed, whole.spans[name]
    combinations = null_space(np.delete(matrix, span, axis=1).T).T
    rows = combinations @ np.column_stack([matrix[:, span], values])
    rows[np.abs(rows) < _CANCELLED * np.abs(np.column_stack([matrix[:, span], values])).max(axis=0)] = 0
    return Restriction(whole.restriction.text, Restrictions(rows[:, :-1], rows[:, -1]), params, bread)


@dataclass(frozen=True, eq=False)
class EquationPresentation(Presentation):
    fit: EquationFit

    equation_form = EquationForm(has_error=True)

    def statistics(self) -> Lines:
        fit = self.fit
        return [
            ("Rows", f"{fit.nobs:,}"),
            ("R-squared", f"{fit.rsquared:.4f}"),
            ("Sigma", f"{numbers.number(fit.sigma)}, the standard error of the regression"),
        ]

    def to_dict(self, level: float) -> dict[str, object]:
        return {name: numbers.json_number(measure()) for name, measure in self.fit.measures.items()}

    def table_statistics(self) -> Mapping[str, TableStatistic]:
        measures = self.fit.measures
        return {
            "rsquared": measure_row("R-squared", measures["rsquared"], usual=True),
            "sigma": measure_row("Sigma", measures["sigma"]),
            "rss": measure_row("RSS", measures["rss"]),
        }

    def plots(self) -> Mapping[str, Callable[..., object]]:
        """Those that need no leverage. The instruments' are of the equation alone."""
        from betahat.models.linear.plots.residuals import residuals_fitted

        alone = self.fit.alone.presentation.plots()
        return {"residuals_fitted": partial(residuals_fitted, self.fit)} | {
            kind: alone[kind] for kind in ("first_stage", "anderson_rubin")
        }
