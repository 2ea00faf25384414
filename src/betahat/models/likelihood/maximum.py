"""A likelihood at its maximum, with its covariance: what every later analysis of one starts from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from betahat.covariance.contract import Covariance
from betahat.design.blocks import Block
from betahat.design.effects import Effects
from betahat.design.rows import Rows
from betahat.errors import listing
from betahat.estimation.fitted import FittedModel
from betahat.estimation.measures import criteria
from betahat.estimation.plan import Plan
from betahat.estimation.restriction import Restriction, impose
from betahat.inference.coefficients import Coefficients, Meat
from betahat.inference.compiler import Hypothesis
from betahat.inference.names import Names
from betahat.models.likelihood.problem import Optimum, Problem
from betahat.models.likelihood.scores import LikelihoodScores, Sandwich
from betahat.models.likelihood.search.restricting import lengths_of, restricted_optimum
from betahat.models.likelihood.search.rivals import rival_notes
from betahat.models.likelihood.search.solving import Unrestricted, constant_of, null_loglik
from betahat.models.likelihood.small_samples import Widening
from betahat.numerics.arrays import Floats


@dataclass(frozen=True, eq=False)
class Maximum(FittedModel):
    unrestricted: Unrestricted
    optimum: Optimum
    scores: LikelihoodScores
    sandwich: Sandwich

    @classmethod
    def of(cls, plan: Plan, unrestricted: Unrestricted) -> Self:
        problem = unrestricted.problem
        layout = replace(problem.layout, written=problem.regressors.written)  # separation may have moved a reference
        plan = replace(plan, layout=layout, nobs=problem.nobs, dropped=problem.equations[-1].reduction.dropped)
        return cls.at(plan, unrestricted, unrestricted.optimum)

    @classmethod
    def at(
        cls, plan: Plan, unrestricted: Unrestricted, optimum: Optimum, restriction: Restriction | None = None
    ) -> Self:
        scores = unrestricted.problem.scores(optimum.point, optimum.root)
        return cls(plan, restriction, unrestricted, optimum, scores, scores.sandwich(plan.model.covariance))

    def with_covariance(self, covariance: Covariance) -> Self:
        return replace(self, plan=self.plan.with_covariance(covariance), sandwich=self.scores.sandwich(covariance))

    @property
    def expected_root(self) -> Callable[[], Floats] | None:
        """For a robust covariance to be set against: the root of the scores' variance, by a model of each row's."""
        return None

    @cached_property
    def small_sample(self) -> Widening:
        return Widening(
            self.unrestricted, self.optimum, self.scores, self.covariance.is_robust, *self.sandwich, self.expected_root
        )

    @cached_property
    def meat(self) -> Meat:
        return replace(self.sandwich.meat, safeguards=self.small_sample)

    @cached_property
    def bread(self) -> Floats:
        """Of the kept parameters."""
        return self.optimum.bread @ self.sandwich.turn

    def under(self, hypothesis: Hypothesis) -> tuple[Optimum, Restriction]:
        """The maximum under a hypothesis, on top of this fit's own restriction."""
        problem, free, *_ = self.unrestricted
        restriction = impose(hypothesis, self.restriction, problem.places, lengths_of(problem, free))
        return restricted_optimum(problem, free, restriction), restriction

    @property
    def problem(self) -> Problem:
        return self.unrestricted.problem

    @property
    def rows(self) -> Rows[Block]:
        return self.problem.rows

    @property
    def nobs(self) -> int:
        return self.problem.nobs

    @property
    def effects(self) -> Effects | None:
        return self.scores.effects

    @property
    def parameters(self) -> int:
        return self.scores.parameters

    @cached_property
    def names(self) -> Names:
        return self.problem.names(self.vocabulary, self.problem.likelihood.ancillary)

    @cached_property
    def coefficients(self) -> Coefficients:
        problem, imposed = self.problem, self.restriction.imposed if self.restriction else None
        aliases = problem.aliases(self.names, self._separating)
        return Coefficients.scattered(
            self.optimum.params, self.bread, problem.places, problem.count, self.meat, imposed, aliases
        )

    @property
    def _separating(self) -> list[int]:
        """The columns that were dropped only once the rows that they predict had gone."""
        before = self.unrestricted.before.regressors.identified.aliases
        return [j for j in self.problem.regressors.identified.aliases if j not in before]

    @property
    def dropping_notes(self) -> tuple[str, ...]:
        problem, notes = self.problem, self.unrestricted.before.notes()
        if separating := self._separating:
            names, partners = listing(problem.layout.names(separating)), problem.regressors.partners(separating)
            notes.append(
                f"There is no finite estimate for {names} (separation). The rest are for the rows that remain."
            )
            if partners:
                notes.append(f"In those rows, the coefficients of {listing(partners)} take up the part of {names}.")
        return tuple(notes)

    @property
    def estimation_notes(self) -> tuple[str, ...]:
        if self.restriction:
            return self.dropping_notes
        problem, optimum = self.problem, self.optimum
        rivals = rival_notes(problem, self.unrestricted.rivals, optimum.loglik)
        own = problem.likelihood.notes(problem.ancillary_at(optimum.params))
        effects = problem.regressors.reduction.effects
        return (*self.dropping_notes, *(effects.notes if effects else ()), *own, *rivals)

    @cached_property
    def null_loglik(self) -> float:
        return null_loglik(self.problem) + self._constant

    @cached_property
    def _constant(self) -> float:
        return constant_of(self.problem)

    @property
    def loglik(self) -> float:
        return self.optimum.loglik + self._constant

    @property
    def weight_of_a_row(self) -> float:
        """Bare weights count rows under the classical covariance. Otherwise their scale must not sway a criterion."""
        return self.problem.mean_weight if self.covariance.is_robust else 1.0

    @property
    def measures(self) -> Mapping[str, Callable[[], float]]:
        """AIC and BIC count every parameter. The pseudo R² is McFadden's (1974)."""
        counts = self.parameters, self.nobs
        return {
            "loglik": lambda: self.loglik,
            **criteria(("aic", "bic"), lambda: self.loglik / self.weight_of_a_row, *counts, self.weighting),
            "pseudo_rsquared": lambda: 1 - self.loglik / self.null_loglik,
        }
