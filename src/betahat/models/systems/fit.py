"""A fitted system with all that it can do. It only hands work on."""

import math
from collections.abc import Callable, Mapping
from functools import cached_property
from types import MappingProxyType
from typing import NoReturn, Self

import pandas as pd

from betahat.errors import DataError, HypothesisError, listing
from betahat.estimation.capabilities import Comparable, HasEquations, HasInflation, Instrumented, Restrictable
from betahat.estimation.diagnostics import DiagnosticChoices, Diagnostics
from betahat.estimation.fitted import FittedModel, TestMethod
from betahat.estimation.measures import criteria
from betahat.estimation.presentation import Presentation
from betahat.inference.compiler import Hypothesis
from betahat.inference.confidence_set import ConfidenceSet
from betahat.inference.tests import Test
from betahat.models.linear.fit import LinearFit
from betahat.models.systems import likelihood
from betahat.models.systems.diagnostics import diagnose
from betahat.models.systems.equation import EquationFit
from betahat.models.systems.presentation import SystemPresentation, first_stages
from betahat.models.systems.reduced_form import ImpliedForm
from betahat.models.systems.sigma import correlations, mcelroy_rsquared
from betahat.models.systems.solved import SolvedSystem


class SystemFit(SolvedSystem, HasEquations, Restrictable, Instrumented, HasInflation):
    instead = "Fit an equation by itself for that. Systems compare by the likelihood of sur(iterate)."

    @cached_property
    def equations(self) -> Mapping[str, EquationFit]:
        return {name: EquationFit.of(self, name) for name in self.step.fits}

    @property
    def measures(self) -> Mapping[str, Callable[[], float]]:
        return {"rsquared": lambda: mcelroy_rsquared(self.step, self.residual_coordinates)}

    @property
    def presentation(self) -> Presentation:
        return SystemPresentation(self, self.equations, self.residual_correlations(), self._implied)

    @property
    def test_methods(self) -> Mapping[str, TestMethod]:
        return {} if self.step.is_instrumented else dict.fromkeys(("lr", "lm"), _needs_likelihood)

    def diagnose(self, choices: DiagnosticChoices) -> Diagnostics:
        return diagnose(self, choices)

    def restricted(self, hypothesis: Hypothesis) -> Self:
        return self.solving(self.plan, self.step, self.solver, self.restriction_by(hypothesis))

    def residual_covariance(self) -> pd.DataFrame:
        root = self.solution.sigma_root
        return pd.DataFrame(root.T @ root, list(self.step.fits), list(self.step.fits))

    def residual_correlations(self) -> pd.DataFrame:
        return pd.DataFrame(correlations(self.solution.sigma_root), list(self.step.fits), list(self.step.fits))

    @cached_property
    def _implied(self) -> ImpliedForm:
        return ImpliedForm(self)

    def reduced_form(self, level: float) -> pd.DataFrame:
        return self._implied.table(level)

    def solved_at(self, new: object) -> pd.DataFrame:
        return self._implied.predict(new)

    # Each equation's instruments and collinearity, under the names of the coefficients

    @property
    def _instrumented(self) -> dict[str, LinearFit]:
        if not self.step.is_instrumented:
            raise DataError(f"This {self.plan.estimator} fit instruments no regressor, so it has no first stage.")
        return {name: own for name, own in self.alone.items() if own.is_iv}

    def first_stage(self) -> pd.DataFrame:
        return first_stages(self._instrumented)

    def first_stage_fits(self) -> Mapping[str, FittedModel]:
        stages = {name: own.first_stage_fits() for name, own in self._instrumented.items()}
        return {f"{name}[{regressor}]": stage for name, own in stages.items() for regressor, stage in own.items()}

    def reduced_form_fit(self) -> NoReturn:
        raise DataError("A system has several outcomes. Use reduced_form(), or ask one of its equations.")

    def weak_iv_set(self, name: str | None, level: float, method: str) -> ConfidenceSet:
        known = {f"{key}[{x}]": (own, x) for key, own in self._instrumented.items() for x in own.plan.endogenous}
        chosen = [pair for label, pair in known.items() if name in (None, label, pair[1])]
        if len(chosen) != 1:
            raise DataError(f"Name the coefficient of one endogenous regressor: {listing(list(known), 20, 'or')}.")
        alone, regressor = chosen[0]
        return alone.weak_iv_set(regressor, level, method)

    def vif(self) -> "pd.Series[float]":
        return pd.concat([own.vif().add_prefix(f"{name}[").add_suffix("]") for name, own in self.step.fits.items()])


def _needs_likelihood(*_: object) -> NoReturn:
    raise HypothesisError("That test needs the likelihood's maximum. Set method to sur(iterate), or test by wald.")


class LikelihoodSystemFit(SystemFit, Comparable):
    """Iterated SUR."""

    criteria = MappingProxyType({"loglik": "log-lik.", "aic": "AIC", "bic": "BIC", "rsquared": "system R2"})

    @property
    def measures(self) -> Mapping[str, Callable[[], float]]:
        """The criteria count the coefficients and the distinct entries of Σ."""
        count = self.parameters + math.comb(len(self.step.fits) + 1, 2)
        return {
            **super().measures,
            "loglik": lambda: self._loglik,
            **criteria(("aic", "bic"), lambda: self._loglik, count, self.nobs, self.weighting),
        }

    @cached_property
    def _loglik(self) -> float:
        return likelihood.loglik(self)

    @property
    def test_methods(self) -> Mapping[str, TestMethod]:
        return {
            "lr": lambda hypothesis, _: likelihood.lr_test(self, hypothesis),
            "lm": lambda hypothesis, _: likelihood.lm_test(self, hypothesis),
        }

    @property
    def scope(self) -> str:
        names = sorted(own.outcome.node.text for own in self.formula.equations.values())
        return f"that of {listing(names, len(names))}"

    def nested_test(self, smaller: Comparable, hypothesis: str) -> Test | None:
        return likelihood.nested_test(smaller, self, hypothesis) if isinstance(smaller, SolvedSystem) else None
