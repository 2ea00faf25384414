"""A dynamic panel's fit, with all that it can do. It only hands work on."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from betahat.covariance.contract import Covariance
from betahat.design.blocks import Block
from betahat.design.effects import Effects, absorb
from betahat.design.rows import Rows
from betahat.estimation.absorbed_index import AbsorbedIndex, LeastSquaresEffects
from betahat.estimation.capabilities import HasEffects, HasMean, Restrictable
from betahat.estimation.diagnostics import DiagnosticChoices, Diagnostics
from betahat.estimation.fitted import names_of
from betahat.estimation.mean import Errors, Mean
from betahat.estimation.presentation import Presentation
from betahat.estimation.restriction import Restriction, impose
from betahat.inference.coefficients import Coefficients, Meat
from betahat.inference.compiler import Hypothesis
from betahat.inference.distributions import Numbers
from betahat.inference.names import Names
from betahat.inference.weak import guarding_weak
from betahat.language.terms import Term
from betahat.models.panel.dynamic.diagnostics import Specification
from betahat.models.panel.dynamic.gmm import NEAREST_LAGS, PanelMoments, Steps
from betahat.models.panel.dynamic.lags import lag_sets
from betahat.models.panel.dynamic.mean import DynamicErrors
from betahat.models.panel.dynamic.plan import DynamicPlan
from betahat.models.panel.dynamic.presentation import DynamicPresentation
from betahat.models.panel.dynamic.regressors import LevelColumns
from betahat.models.panel.dynamic.scores import DynamicScores, meat_of, suited
from betahat.numerics.arrays import Floats, Integers
from betahat.numerics.effect_rows import EffectRows


@dataclass(frozen=True, eq=False)
class DynamicFit(HasMean, HasEffects, Restrictable):
    plan: DynamicPlan
    sample_rows: Rows[Block]  # those that have an equation. In differences, a unit's first row has none
    scores: DynamicScores
    meat: Meat

    instead = "A dynamic panel is judged by its J and AR tests, which are in fit.diagnose()."

    @classmethod
    def of(
        cls,
        plan: DynamicPlan,
        moments: PanelMoments,
        levels: Rows[Block],
        rows: Rows[Block],
        restriction: Restriction | None = None,
    ) -> Self:
        origin, free = _space(restriction, moments.columns)
        scores = DynamicScores(Steps.of(moments, plan.steps, origin, free), levels, free.shape[1])
        return cls(plan, restriction, rows, scores, meat_of(plan.model.covariance, scores))

    @property
    def steps(self) -> Steps:
        return self.scores.steps

    @property
    def columns(self) -> LevelColumns:
        return self.steps.moments.columns

    @property
    def rows(self) -> Rows[Block]:
        return self.sample_rows

    @property
    def nobs(self) -> int:
        assert self.plan.nobs is not None
        return self.plan.nobs

    @property
    def names(self) -> Names:
        return names_of(self.layout, self.columns.written, (), self.vocabulary)

    @property
    def _places(self) -> Integers:
        """Of the coefficients that are not dropped."""
        return self.columns.places[self.columns.estimated]

    @cached_property
    def coefficients(self) -> Coefficients:
        (origin, free), found = _space(self.restriction, self.columns), self.steps.last.params
        params, bread = origin + free @ found[len(found) - free.shape[1] :], free @ self.scores.bread
        imposed, count = self.restriction.imposed if self.restriction else None, len(self.columns.named)
        usual = Coefficients.scattered(params, bread, self._places, count, self.meat, imposed, self.columns.aliases)
        return guarding_weak(usual, self._weakly_instrumented)

    def _weakly_instrumented(self) -> dict[str, int]:
        columns, weak = self.columns, self.steps.moments.too_weak(is_widened=self.covariance.is_robust)
        return {columns.name(j): int(columns.places[j - columns.first]) for j in weak}

    @property
    def parameters(self) -> int:
        return len(self.steps.last.params)

    @property
    def measures(self) -> Mapping[str, Callable[[], float]]:
        return {"sigma": lambda: self.steps.sigma}

    @property
    def estimation_notes(self) -> tuple[str, ...]:
        moments = self.steps.moments
        if self.meat.safeguards is None or moments.fewer is None:
            return self.columns.notes
        fewer = "collapse=TRUE"
        if moments.fewer.listed.depth < moments.listed.depth:
            fewer += f" and each variable's nearest {NEAREST_LAGS} lags"
        many = (
            f"{self.plan.instrument_count:,} instruments for {self.plan.units:,} units can bias the estimates. "
            f"Verdicts are widened by the distance from those with {fewer}, which is the safer choice."
        )
        return (*self.columns.notes, many)

    @property
    def presentation(self) -> Presentation:
        return DynamicPresentation(self, self.plan, self.columns)

    def diagnose(self, choices: DiagnosticChoices) -> Diagnostics:
        choices._replace(lags=None).require_usual(self.plan.estimator)
        clusters = next(iter(self.covariance.groups), None)
        return Specification(self.steps, lag_sets(self.formula.by_period), clusters).diagnostics(choices.lags)

    # Other fits

    def with_covariance(self, covariance: Covariance) -> Self:
        """The estimates stay, since the second step always weights by unit."""
        assert self.unit is not None
        has_model_variance = not self.columns.is_system or self.plan.steps == 2
        own = suited(covariance, Term.of([self.unit]), self.columns.grid, has_model_variance=has_model_variance)
        plan = self.plan.with_covariance(own, self.plan.covariance_note)
        return replace(self, plan=plan, meat=meat_of(own, self.scores))

    def restricted(self, hypothesis: Hypothesis) -> Self:
        """Both steps are taken again, with the same instruments."""
        restriction = impose(hypothesis, self.restriction, self._places, self.typical[self._places])
        return self.of(self.plan, self.steps.moments, self.scores.levels, self.rows, restriction)

    # The mean

    @cached_property
    def effects(self) -> Effects:
        return absorb(self.rows.whole("its effects"), self.formula.effects)

    @cached_property
    def _recovered(self) -> LeastSquaresEffects:
        weights = np.zeros(self.layout.width)
        weights[list(self.columns.written)], weights[-1] = -self.coefficients.known, 1
        return LeastSquaresEffects(self.rows, self.effects, weights)

    @cached_property
    def index(self) -> Mean:
        columns = np.array(self.columns.written, dtype=np.intp)
        return AbsorbedIndex(self.formula.outcome.label, self.coefficients.known, columns, self._recovered)

    @property
    def errors(self) -> Errors:
        return DynamicErrors(self._recovered, self.steps.sigma)

    @cached_property
    def typical(self) -> Floats:
        return np.sqrt(self.rows.mean(lambda block: np.square(block.matrix[list(self.columns.written)])))

    def residuals(self) -> "pd.Series[float]":
        return self.rows.series(self._recovered.residuals, "residual")

    def fitted(self) -> "pd.Series[float]":
        return self.rows.series(lambda block: block.outcome - self._recovered.residuals(block), "fitted")

    def by_level(self) -> list[Floats]:
        return self._recovered.by_level

    def effects_variance(self, groups: Sequence[EffectRows] | None) -> Numbers | None:
        return None

    @property
    def effects_obstacle(self) -> str:
        return "a unit's effect rests on its own few rows, whose errors its lagged values hold too"


def _space(restriction: Restriction | None, columns: LevelColumns) -> tuple[Floats, Floats]:
    """The coefficients are origin + free a."""
    count = len(columns.estimated)
    return (restriction.origin, restriction.free) if restriction else (np.zeros(count), np.eye(count))
