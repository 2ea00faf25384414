"""A Bayesian fit with all that it can do. It only hands work on."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from numbers import Integral
from types import MappingProxyType
from typing import Self

import numpy as np
import pandas as pd

from betahat import limits
from betahat.covariance.contract import Covariance
from betahat.errors import DataError, SpecError, listing
from betahat.estimation.capabilities import Comparable, HasPosterior, TakesRestrictions
from betahat.estimation.diagnostics import DiagnosticChoices, Diagnostics
from betahat.estimation.fitted import WALD, Resampling
from betahat.estimation.presentation import Presentation
from betahat.estimation.restriction import Restriction
from betahat.inference.coefficients import Coefficients, Meat, Restrictions
from betahat.inference.distributions import check_seed
from betahat.inference.forms import Quantities, Scope
from betahat.inference.linear import Form
from betahat.inference.names import Names
from betahat.inference.posterior import PosteriorEstimate, PosteriorTest
from betahat.language.nodes import Call, Node
from betahat.language.parser import Claim
from betahat.models.bayes import hypotheses
from betahat.models.bayes.beliefs import Beliefs
from betahat.models.bayes.coefficients import PosteriorCoefficients
from betahat.models.bayes.conflict import determined
from betahat.models.bayes.estimates import posterior_estimate
from betahat.models.bayes.plan import BayesPlan
from betahat.models.bayes.posterior import FEWEST_DRAWS, Simulation
from betahat.models.bayes.prior import SIGMA
from betahat.models.linear.fit import LinearFit, LinearPredictor
from betahat.numerics.arrays import Floats
from betahat.numerics.kclass import residual_weights
from betahat.numerics.normal import LOG_ROOT_2PI
from betahat.numerics.threads import NARROW, single_threaded_blas

_STANDARD = Meat(1.0, 1.0, math.inf, "")  # the coordinates are of about unit size


def require_classical(covariance: Covariance) -> None:
    if covariance.is_robust:
        raise SpecError(
            f"A posterior follows from the model's own errors, so it cannot take the covariance {covariance}. Leave "
            "out vcov, or set it to classical, and model the errors with weights or effects. Or use OLS."
        )


@dataclass(frozen=True, eq=False)
class BayesFit(LinearPredictor, HasPosterior, Comparable, TakesRestrictions):
    """It is built on the least-squares solution. Its coefficients, residuals and predictions are the posterior's."""

    plan: BayesPlan
    least_squares: LinearFit  # on the same rows, less any collinear columns
    beliefs: Beliefs

    criteria = MappingProxyType({"log_marginal_likelihood": None})
    overall_obstacle = 'A posterior has no F test. Weigh the same hypothesis with test("slopes = 0").'

    @classmethod
    def of(cls, least_squares: LinearFit, beliefs: Beliefs, imposed: str = "") -> Self:
        shared = {own.name: getattr(least_squares, own.name) for own in fields(least_squares)}
        shared["restriction"] = _restriction(beliefs, imposed)
        fit = cls(**shared, least_squares=least_squares, beliefs=beliefs)
        _ = fit.coefficients  # so that a posterior which cannot be computed is refused at once
        return fit

    @cached_property
    def residual_weights(self) -> Floats:
        """At the posterior mean, as `rss` is."""
        in_columns = self.beliefs.posterior.means[np.argsort(self.written)]
        return self.reduction.system.lift(residual_weights(self.reduction.system, in_columns))

    @cached_property
    def rss(self) -> float:
        left = self.beliefs.data.residuals(self.beliefs.posterior.means)
        return self.beliefs.data.rest + float(left @ left)

    @cached_property
    def names(self) -> Names:
        every = self.plan.names
        return Names(every.parameters[:-1], every.vocabulary)

    @cached_property
    def coefficients(self) -> PosteriorCoefficients:
        posterior = self.beliefs.posterior
        loadings = posterior.given.loadings
        return PosteriorCoefficients(posterior.means, loadings, _STANDARD, posterior=posterior, sigma=self.sigma)

    @cached_property
    def sigma(self) -> float:
        """Its posterior mean; or where there is none, its median."""
        posterior = self.beliefs.posterior
        return posterior.sigma_moment(1) if posterior.df > 1 else posterior.of_sigma.quantiles([0.5]).item()

    @property
    def parameters(self) -> int:
        return self.beliefs.whole.given.kernel.dimension + self.absorbed

    @property
    def df_resid(self) -> int:
        return max(0, self.nobs - self.parameters)

    @cached_property
    def overall(self) -> str:
        return ""

    @property
    def estimation_notes(self) -> tuple[str, ...]:
        notes = []
        if unknown := [self.names.labels[j] for j in np.flatnonzero(~determined(self.least_squares)).tolist()]:
            notes.append(
                f"Through collinearity, the data do not determine {listing(unknown)}, and least squares has no "
                "estimate. What the data leave open, the prior decides."
            )
        if self.unit is not None:  # flat priors on its effects leave a lagged outcome the bias of least squares
            from betahat.models.panel.lagged_outcome import nickell_notes

            notes += nickell_notes(self.least_squares)
        return tuple(notes)

    @property
    def measures(self) -> Mapping[str, Callable[[], float]]:
        return {
            "sigma": partial(self.beliefs.posterior.sigma_moment, 1),
            "rsquared": self._rsquared,
            "log_marginal_likelihood": lambda: self.evidence[0],
        }

    def _rsquared(self) -> float:
        """Of the posterior mean."""
        total = self.least_squares.measures["tss"]()
        return 1 - self.rss / total if total else math.nan

    @property
    def improper(self) -> list[str]:
        """What has no proper prior. Restrictions may pin a coefficient that had none."""
        names = [self.names.labels[j] for j in np.flatnonzero(self.beliefs.flat.any(axis=1)).tolist()]
        names += [] if self.plan.prior.sigma.df else [SIGMA]
        return [*names, "the fixed effects"] if self.effects else names

    @cached_property
    def evidence(self) -> tuple[float, float]:
        if names := self.improper:
            factors = ", entering the fixed effects as factors" if self.effects else ""
            raise DataError(
                f"There is no marginal likelihood, because the improper prior on {listing(names)} would make it "
                f"arbitrary. Give every coefficient and sigma a prior{factors}."
            )
        value, error = self.beliefs.log_evidence(self.beliefs.flat)
        if not math.isfinite(value):
            raise DataError("There is no marginal likelihood: too few of the prior's draws satisfy the inequalities.")
        of_weights = self.rows.total_log_precision() / 2
        return value - self.nobs * LOG_ROOT_2PI + of_weights, error

    def nested_test(self, smaller: Comparable, hypothesis: str) -> None:
        return None

    def with_covariance(self, covariance: Covariance) -> Self:
        require_classical(covariance)
        return self

    def vif(self) -> "pd.Series[float]":
        return self.least_squares.vif()

    @property
    def presentation(self) -> Presentation:
        from betahat.models.bayes.presentation import BayesPresentation

        return BayesPresentation(self)

    def diagnose(self, choices: DiagnosticChoices) -> Diagnostics:
        from betahat.models.bayes.diagnostics import diagnose

        return diagnose(self.least_squares, self._without_equalities, choices)

    @cached_property
    def _without_equalities(self) -> Beliefs:
        """The prior as written is what is set against the data. That check never reads the inequalities."""
        return replace(self.beliefs, equalities=None) if self.beliefs.equalities else self.beliefs

    # The posterior

    def _checked(self, count: object, fewest: int) -> int:
        most = limits.DRAW_CELLS // len(self.plan.names.labels)
        if not isinstance(count, Integral) or isinstance(count, bool) or not fewest <= int(count) <= most:
            raise SpecError(f"The number of draws is a whole number from {fewest:,} to this model's limit of {most:,}.")
        return int(count)

    def draws(self, count: int, seed: int | None) -> pd.DataFrame:
        posterior, labels = self.beliefs.posterior, self.plan.names.index
        with single_threaded_blas(len(labels) < NARROW):
            drawn = posterior.coordinates(self._checked(count, 1), np.random.default_rng(check_seed(seed)))
            return pd.DataFrame(posterior.parameters(drawn).T, columns=labels.view(), copy=False)

    def scope_with(self, quantities: Quantities) -> Scope:
        """In hypotheses, σ follows the coefficients."""
        own, equalities = self.coefficients, self.beliefs.equalities
        bread = np.pad(own.bread, (0, 1))
        bread[-1, -1] = self.sigma
        with_sigma = Coefficients(
            np.append(own.params, self.sigma), bread, _STANDARD, equalities and equalities.imposed
        )
        return Scope(self.plan.names, with_sigma, {name: partial(_widened, own) for name, own in quantities.items()})

    def estimate(self, node: Node, quantities: Quantities) -> PosteriorEstimate:
        return posterior_estimate(self.scope_with(quantities).form(node), self.beliefs.posterior)

    def test(
        self, claims: Sequence[Claim], quantities: Quantities, method: str, resampling: Resampling
    ) -> PosteriorTest:
        if str(method).lower() != WALD:
            raise SpecError(f"A posterior weighs a hypothesis in one way only. Leave out the method {method!r}.")
        count = None if resampling.draws == Resampling().draws else self._checked(resampling.draws, FEWEST_DRAWS)
        simulation = Simulation(check_seed(resampling.seed), count)
        return hypotheses.weigh(self.beliefs, claims, self.scope_with(quantities), simulation)

    def methods_to_try(self, claims: Sequence[Claim], quantities: Quantities, asked: Sequence[str]) -> Sequence[str]:
        scope = self.scope_with(quantities)
        for side in (side for claim in claims for side in claim.sides):
            scope.form(side)
        return (WALD,)

    def subject_to(self, claims: Sequence[Claim], quantities: Quantities) -> Self:
        """With the prior confined to where these equalities and inequalities hold."""
        beliefs, text = hypotheses.restricted(self.beliefs, claims, self.scope_with(quantities))
        fit = self.of(self.least_squares, beliefs, f"{self.restriction.text}; {text}" if self.restriction else text)
        return fit.with_plan(self.plan)


def _restriction(beliefs: Beliefs, text: str) -> Restriction | None:
    """In words, it has the inequalities too."""
    if not text:
        return None
    width = len(beliefs.lengths)
    free = Restriction("", Restrictions(np.zeros((0, width)), np.zeros(0)), np.zeros(width), np.eye(width))
    return (beliefs.equalities or free)._replace(text=text)


def _widened(quantity: Callable[[Call], Form], call: Call) -> Form:
    form = quantity(call)
    return form._replace(gradient=np.pad(form.gradient, ((0, 0), (0, 1))), source=None)
