"""The conditional logit as an estimator, and its fit. It estimates no effects, so a row has no mean of its own."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Self

import numpy as np
import pandas as pd
from scipy import special

from betahat import limits
from betahat.covariance.cluster import Cluster
from betahat.covariance.contract import Covariance
from betahat.covariance.hc import HC
from betahat.covariance.leveraged import LeveragedCluster
from betahat.design.blocks import Block
from betahat.design.rows import Rows
from betahat.design.sample import Sample
from betahat.errors import DataError, SpecError, counted
from betahat.estimation.capabilities import Conditional
from betahat.estimation.diagnostics import Assumption
from betahat.estimation.estimator import Planned
from betahat.estimation.mean import LinearIndex
from betahat.estimation.plan import Plan
from betahat.estimation.presentation import Lines, Presentation
from betahat.language.formula import Formula
from betahat.language.terms import Term
from betahat.language.trends import refuse_trends
from betahat.language.vocabulary import Variable
from betahat.models.binary.conditional.diagnostics import ConditionalTests, classification
from betahat.models.binary.conditional.problem import ConditionalProblem
from betahat.models.binary.diagnostics import residuals
from betahat.models.binary.logit import LogitLikelihood
from betahat.models.binary.outcome import binary_reading
from betahat.models.likelihood.contract import Likelihood
from betahat.models.likelihood.estimator import LikelihoodEstimator, Reading
from betahat.models.likelihood.fit import LikelihoodFit
from betahat.models.likelihood.mean import linear_indexes
from betahat.models.likelihood.probabilities.classification import prediction
from betahat.models.likelihood.probabilities.plots import ProbabilityPresentation
from betahat.models.likelihood.problem import Problem
from betahat.numerics.arrays import Floats, Integers
from betahat.numerics.groups import is_nested


class ConditionalPresentation(ProbabilityPresentation):
    @property
    def has_roc(self) -> bool:
        """The totals alone would tell much of the outcomes apart."""
        return False

    def plots(self) -> Mapping[str, Callable[..., object]]:
        return {"calibration": super().plots()["calibration"]}

    def settings(self) -> Lines:
        (term,), sample = self.fit.formula.effects, self.fit.rows.whole("its groups").sample
        return [("Groups", f"{term} ({counted(len(sample.groups(term).levels), 'level')}), given their totals")]


class ConditionalFit(LikelihoodFit, Conditional):
    instead = (
        "It never estimates the groups' effects, on which a probability depends. Read its odds ratios, or leave out "
        "the method, for a linear model."
    )

    @property
    def _conditional(self) -> ConditionalProblem:
        assert isinstance(self.problem, ConditionalProblem)
        return self.problem

    @property
    def presentation(self) -> Presentation:
        return ConditionalPresentation(self)

    def assumptions(self) -> list[Assumption]:
        form = ConditionalTests(self, residuals).functional_form(of_probabilities=True)
        return [form, prediction(partial(classification, self._conditional, self.optimum.point))]

    @property
    def scope(self) -> str:
        return f"the probability of the outcome given its total in each {self.formula.effects[0]}"

    @cached_property
    def null_loglik(self) -> float:
        return self.problem.evaluator()(np.zeros(len(self.problem.places))).value

    def with_covariance(self, covariance: Covariance) -> Self:
        plan = _by_group(self.plan.with_covariance(covariance), self._conditional.held.matrix.sample)
        return super().with_covariance(plan.model.covariance).with_plan(plan)

    @property
    def index(self) -> LinearIndex:
        return linear_indexes(self.problem, self.coefficients.known)[0]

    @property
    def typical(self) -> Floats:
        return self.problem.typical

    def within_groups(self, index: Floats, groups: Integers) -> Floats:
        """exp(η) over its sum in the group."""
        problem = self._conditional
        members = problem.members
        if (np.bincount(problem.held.effects.groups[0].codes[members], problem.held.y[members]) != 1).any():
            raise DataError(
                "A new row's probability would depend on its group's effect, which a conditional logit never "
                'estimates. Ask for scale="link", or see fit.fitted for the probabilities given each total.'
            )
        odds = np.exp(index - pd.Series(index).groupby(groups).transform("max").to_numpy())
        return np.asarray(odds / np.bincount(groups, odds)[groups])

    def fitted(self) -> "pd.Series[float]":
        """Given each group's total."""
        odds = self._conditional.log_odds(self.optimum.point)
        return self.rows.series(lambda block: special.expit(odds[block.positions]), "fitted")

    def residuals(self) -> "pd.Series[float]":
        return self.fitted().rsub(self._conditional.held.y).rename("residual")


class ConditionalLogit(LikelihoodEstimator):
    name, description = "conditional logit", "maximum likelihood given each group's total"
    takes_labels, absorbs, fitted = True, True, ConditionalFit

    def adapt(self, formula: Formula) -> Formula:
        if len(formula.effects) != 1:
            raise SpecError(
                "A conditional logit has one set of groups, after the bar, as in y ~ x + C(year) | id. "
                "Enter any other as a factor."
            )
        refuse_trends(formula.effects, "A conditional logit", "With long groups, write logit(conditional=FALSE).")
        return super().adapt(formula)

    def read(self, outcome: Variable, rows: Rows[Block]) -> Reading:
        return binary_reading(LogitLikelihood, outcome, rows)

    def planned(self, plan: Plan, reading: Reading) -> Planned:
        (term,), sample = plan.model.formula.effects, reading.rows.whole(self.name).sample
        if reading.misspecified:
            raise DataError(
                "A conditional logit is for an outcome of 0 or 1, not a share. Write logit(conditional=FALSE)."
            )
        if (counts := sample.counts()) is not None:
            _check_counts(counts, sample, term)
        elif (weights := sample.weights()) is not None:
            if not is_nested(sample.groups(term).codes, len(sample.groups(term).levels), weights):
                raise DataError(
                    f"A conditional logit weighs whole groups, but the weights vary within {term}. Use one."
                )
            if "vcov" not in plan.model.given:
                plan = plan.with_covariance(HC(1))
        plan = replace(plan, model=replace(plan.model, estimator=self.name, description=self.description))
        return super().planned(_by_group(plan, sample), reading)

    def problem(self, plan: Plan, likelihood: Likelihood, rows: Rows[Block]) -> Problem:
        return ConditionalProblem.of(likelihood, rows, plan.model.formula.effects)


def _check_counts(counts: Floats, sample: Sample, term: Term) -> None:
    """A count repeats a row inside its group. Other tools repeat the group, which gives other estimates."""
    groups = sample.groups(term)
    if counts.max() > 1 and is_nested(groups.codes, len(groups.levels), counts):
        raise DataError(
            f"The frequencies are the same throughout each {term}, so they may count its rows or whole groups, and "
            f"a conditional logit tells those apart. For groups, give weights {sample.weighted_by} with vcov "
            "classical. For rows, repeat them in the data."
        )
    if sample.nobs > max(limits.CONDITIONAL_STATES, len(sample)):
        raise DataError(
            f"A conditional logit visits every observation, but these counts come to {sample.nobs:,}, past the limit "
            f"of {limits.CONDITIONAL_STATES:,}. Write logit(conditional=FALSE)."
        )


def _by_group(plan: Plan, sample: Sample) -> Plan:
    """Given their total, the rows of a group are not independent. So no robust covariance may part them."""
    (term,), covariance = plan.model.formula.effects, plan.model.covariance
    if isinstance(covariance, HC):
        whole = Cluster((term,)) if covariance.kind <= 1 else LeveragedCluster(f"CR{covariance.kind}", term)
        return plan.with_covariance(whole, f"The covariance is {whole}, because a group counts as one observation.")
    if covariance.is_robust and (covariance.uses_time or not _hold_whole(covariance.groups, term, sample)):
        raise DataError(
            f"In a conditional logit a group counts as one observation, but {covariance} parts those of {term}. "
            f"Use cluster({term}), or clusters that hold whole groups."
        )
    return plan


def _hold_whole(ways: Sequence[Term], term: Term, sample: Sample) -> bool:
    groups = sample.groups(term)
    return all(is_nested(groups.codes, len(groups.levels), sample.groups(way).codes) for way in ways)
