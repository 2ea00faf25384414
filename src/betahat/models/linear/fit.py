"""A linear fit with all that it can do. It only hands work on."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from types import MappingProxyType
from typing import Self

import pandas as pd

from betahat.estimation import inflation
from betahat.estimation.capabilities import (
    Comparable,
    HasEffects,
    HasInflation,
    HasMean,
    Instrumented,
    LeastSquares,
    Restrictable,
)
from betahat.estimation.diagnostics import Assumption, DiagnosticChoices, Diagnostics
from betahat.estimation.fitted import WALD, Resampling, TestMethod
from betahat.estimation.mean import Errors, Mean
from betahat.estimation.presentation import Presentation
from betahat.estimation.restriction import impose
from betahat.inference.compiler import Hypothesis, compile_hypothesis
from betahat.inference.confidence_set import ConfidenceSet
from betahat.inference.distributions import Numbers
from betahat.inference.forms import Quantities
from betahat.inference.posterior import PosteriorTest
from betahat.inference.tests import Test
from betahat.language.parser import Claim
from betahat.models.linear import observations, regressors
from betahat.models.linear.bootstrap import wild_test
from betahat.models.linear.chow import chow
from betahat.models.linear.diagnostics.inputs import DiagnosticInputs
from betahat.models.linear.diagnostics.relevance import doubt_on_t_tests, strength
from betahat.models.linear.diagnostics.report import diagnose, inputs_of, on_the_errors, on_the_mean
from betahat.models.linear.goodness import MEASURES, Goodness
from betahat.models.linear.influence import influence
from betahat.models.linear.iv.anderson_rubin import ar_test
from betahat.models.linear.iv.clr import clr_test
from betahat.models.linear.iv.first_stage import first_stage_fit, reduced_form_fit
from betahat.models.linear.iv.verdicts import with_robust_verdict
from betahat.models.linear.iv.weak import weak_iv_set
from betahat.models.linear.mean import LinearErrors, effects_of, effects_variance, mean_of
from betahat.models.linear.nesting import nested_test
from betahat.models.linear.presentation import LinearPresentation
from betahat.models.linear.regression import Regression
from betahat.models.linear.staggered import staggered_notes
from betahat.models.linear.tests import lm_test, lr_test
from betahat.numerics.arrays import Floats
from betahat.numerics.effect_rows import EffectRows
from betahat.numerics.triangular import norms


class LinearPredictor(Regression, HasMean, HasEffects, HasInflation):
    """What follows from the coefficients, however they were estimated."""

    @cached_property
    def _goodness(self) -> Goodness:
        return Goodness(self)

    @cached_property
    def index(self) -> Mean:
        return mean_of(self)

    @property
    def means(self) -> Mapping[object, Mean]:
        return {None: self.index}

    @property
    def errors(self) -> Errors:
        return LinearErrors(self)

    @property
    def typical(self) -> Floats:
        return self.reduction.typical[list(self.written)]

    def vif(self) -> "pd.Series[float]":
        return inflation.vif(self, self.identified)

    def residuals(self) -> "pd.Series[float]":
        return observations.residuals(self)

    def fitted(self) -> "pd.Series[float]":
        return observations.fitted(self)

    def by_level(self) -> list[Floats]:
        return effects_of(self).by_level

    def effects_variance(self, groups: Sequence[EffectRows] | None) -> Numbers | None:
        return effects_variance(self, groups)


class SolvedFromFactor(LinearPredictor, Restrictable):
    """Its coefficients are its solver's on its own factor, so it can be solved again under restrictions."""

    @property
    def measures(self) -> Mapping[str, Callable[[], float]]:
        return {name: partial(getattr, self._goodness, name) for name in MEASURES}

    def restricted(self, hypothesis: Hypothesis) -> Self:
        system = self.identified.system
        restriction = impose(hypothesis, self.restriction, self.places, norms(system.factor)[system.regressors])
        return self.solving(self.plan, self.reduction, self.identified, self.solver, restriction)


class LinearEquation(SolvedFromFactor, Instrumented):
    """What holds under generalised least squares too, whose sums of squares rest on estimated weights."""

    @cached_property
    def _inputs(self) -> DiagnosticInputs:
        """The usual ones. They hold the reduced form, which IV tests and the summary share with the diagnostics."""
        return DiagnosticInputs(self)

    @property
    def presentation(self) -> Presentation:
        return LinearPresentation(self, self._goodness, self._inputs)

    @property
    def test_methods(self) -> Mapping[str, TestMethod]:
        return {
            "ar": lambda hypothesis, _: ar_test(self._inputs.weak_form, hypothesis),
            "clr": lambda hypothesis, _: clr_test(self._inputs.weak_form, hypothesis),
            "wild": partial(wild_test, self),
        }

    def test(
        self, claims: Sequence[Claim], quantities: Quantities, method: str, resampling: Resampling
    ) -> Test | PosteriorTest:
        found = super().test(claims, quantities, method, resampling)
        if not (self.is_iv and isinstance(found, Test) and str(method).lower() == WALD):
            return found
        if not (found.R[:, self._inputs.reduced_form.places].any() and self._doubts_wald_tests):
            return found
        hypothesis, is_weak = compile_hypothesis(claims, self.scope_with(quantities)), strength(self._inputs).rejects
        return with_robust_verdict(found, hypothesis, self._inputs.weak_form, is_weak=is_weak)

    @cached_property
    def _doubts_wald_tests(self) -> bool:
        """A restriction may identify what the instruments do not, and their strength is of the unrestricted model."""
        return not self.restriction and bool(doubt_on_t_tests(self._inputs))

    def diagnose(self, choices: DiagnosticChoices) -> Diagnostics:
        inputs = self._inputs if choices.are_usual else inputs_of(self, choices)
        return diagnose(inputs, self.assumptions(inputs))

    def assumptions(self, inputs: DiagnosticInputs) -> list[Assumption]:
        return [*on_the_mean(inputs), *on_the_errors(inputs)]

    # Instruments

    def first_stage(self) -> pd.DataFrame:
        return self._inputs.reduced_form.first_stage.copy()

    def first_stage_fits(self) -> Mapping[str, Self]:
        return {name: first_stage_fit(self, j) for j, name in enumerate(self._inputs.reduced_form.names)}

    def reduced_form_fit(self) -> Self:
        _ = self._inputs.reduced_form  # which refuses a fit that has no instruments
        return reduced_form_fit(self)

    def weak_iv_set(self, name: str | None, level: float, method: str) -> ConfidenceSet:
        return weak_iv_set(self._inputs.weak_form, name, level, method)


class LinearFit(LinearEquation, Comparable, LeastSquares):
    criteria = MappingProxyType(
        {"rss": None, "rsquared": "R2", "rsquared_adj": "adj. R2", "loglik": None}
        | {"aic": "AIC", "bic": "BIC", "akaike": "Akaike", "schwarz": "Schwarz"}
    )
    ranked_by = "schwarz"  # which IV has too

    @property
    def estimation_notes(self) -> tuple[str, ...]:
        return (*super().estimation_notes, *staggered_notes(self))

    @property
    def test_methods(self) -> Mapping[str, TestMethod]:
        return {
            "lr": lambda hypothesis, _: lr_test(self, hypothesis),
            "lm": lambda hypothesis, _: lm_test(self, hypothesis),
            **super().test_methods,
        }

    # Comparison

    @property
    def scope(self) -> str:
        return "that of the rows"

    def nested_test(self, smaller: Comparable, hypothesis: str) -> Test | None:
        return nested_test(smaller, self, hypothesis) if isinstance(smaller, Regression) else None

    @property
    def ranking_caveat(self) -> str:
        if not self.is_iv:
            return ""
        return "IV does not maximise the fit, so it has no likelihood, and the ranking is no guide to choosing it."

    # Sums of squares

    def anova(self) -> pd.DataFrame:
        return self._goodness.anova()

    def chow(self, condition: str) -> Test:
        return chow(self, condition)

    def influence(self) -> pd.DataFrame:
        return influence(self)

    def standardized(self) -> "pd.Series[float]":
        return regressors.standardized(self)

    def partial_correlations(self) -> "pd.Series[float]":
        return regressors.partial_correlations(self)
