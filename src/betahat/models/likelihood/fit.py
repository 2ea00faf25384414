"""A fit by maximum likelihood, with all that it can do. It only hands work on."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Self

import pandas as pd

from betahat.errors import DataError
from betahat.estimation import inflation
from betahat.estimation.capabilities import Comparable, HasEffects, HasInflation, HasMean, Restrictable
from betahat.estimation.diagnostics import Assumption, DiagnosticChoices, Diagnostics
from betahat.estimation.fitted import TestMethod
from betahat.estimation.mean import LinearIndex, Mean
from betahat.estimation.presentation import Presentation
from betahat.inference.coefficients import Coefficients
from betahat.inference.compiler import Hypothesis
from betahat.inference.distributions import Numbers
from betahat.inference.tests import Test
from betahat.models.likelihood import observations
from betahat.models.likelihood.absorbed import errors as absorbed_errors
from betahat.models.likelihood.absorbed.effects import EstimatedEffects
from betahat.models.likelihood.maximum import Maximum
from betahat.models.likelihood.mean import LikelihoodMean, linear_indexes
from betahat.models.likelihood.nesting import nested_test
from betahat.models.likelihood.presentation import LikelihoodPresentation
from betahat.models.likelihood.tests import lm_test, lr_test
from betahat.numerics.arrays import Floats
from betahat.numerics.effect_rows import EffectRows


class LikelihoodFit(Maximum, Restrictable, Comparable, HasInflation):
    criteria = MappingProxyType({"loglik": "log-lik.", "pseudo_rsquared": "pseudo R2", "aic": "AIC", "bic": "BIC"})

    @property
    def presentation(self) -> Presentation:
        return LikelihoodPresentation(self)

    @property
    def test_methods(self) -> Mapping[str, TestMethod]:
        return {"lr": lambda claim, _: lr_test(self, claim), "lm": lambda claim, _: lm_test(self, claim)}

    def assumptions(self) -> list[Assumption]:
        """A family's own diagnostics."""
        return []

    def diagnose(self, choices: DiagnosticChoices) -> Diagnostics:
        choices.require_usual(self.plan.estimator)
        identified = self.problem.regressors.identified._replace(notes=self.dropping_notes)
        return Diagnostics([*self.assumptions(), inflation.collinearity(self, identified)])

    def vif(self) -> "pd.Series[float]":
        return inflation.vif(self, self.problem.regressors.identified)

    def restricted(self, hypothesis: Hypothesis) -> Self:
        return self.at(self.plan, self.unrestricted, *self.under(hypothesis))

    def nested_test(self, smaller: Comparable, hypothesis: str) -> Test | None:
        return nested_test(smaller, self, hypothesis) if isinstance(smaller, Maximum) else None

    @property
    def scope(self) -> str:
        return self.problem.likelihood.scope

    @property
    def reading_of_weights(self) -> str:
        if self.precisions is None:
            return ""
        return "relative weights" if self.covariance.is_robust else "weights that count rows"


class PredictingFit(LikelihoodFit, HasMean, HasEffects):
    """Of a likelihood in which each row stands by itself, and so has a mean."""

    @cached_property
    def _estimated_effects(self) -> EstimatedEffects | None:
        return EstimatedEffects.of(self)

    @cached_property
    def equations(self) -> tuple[LinearIndex, ...]:
        if effects := self._estimated_effects:
            return (effects.index(),)
        return linear_indexes(self.problem, self.coefficients.known)

    @property
    def index(self) -> LinearIndex:
        return self.equations[0]

    @cached_property
    def means(self) -> Mapping[object, Mean]:
        likelihood = self.problem.likelihood
        return {key: LikelihoodMean(likelihood, self.equations, own) for key, own in likelihood.expectations.items()}

    @property
    def typical(self) -> Floats:
        return self.problem.typical

    def fitted(self) -> "pd.Series[float] | pd.DataFrame":
        return observations.fitted(self)

    def residuals(self) -> "pd.Series[float]":
        if None not in self.means:
            raise DataError("A category has no residual. Set it against the probabilities in fit.fitted.")
        return observations.residuals(self)

    def effects_variance(self, groups: Sequence[EffectRows] | None) -> Numbers | None:
        return absorbed_errors.variance(effects, groups) if (effects := self._estimated_effects) else 0.0

    @property
    def effects_obstacle(self) -> str:
        return absorbed_errors.obstacle(effects) if (effects := self._estimated_effects) else ""

    def with_uncertain_effects(self, given: Coefficients, gradients: Mapping[int, Floats]) -> Coefficients:
        assert self._estimated_effects is not None
        return absorbed_errors.with_uncertain_effects(self._estimated_effects, given, gradients)

    def by_level(self) -> list[Floats]:
        assert self._estimated_effects is not None
        return self._estimated_effects.normalised()
