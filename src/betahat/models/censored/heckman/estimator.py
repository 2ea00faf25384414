"""Heckman's selection model, by maximum likelihood or in two steps. The two steps also start the search."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from betahat.design.blocks import Block
from betahat.design.rows import Rows
from betahat.design.sample import columns_of
from betahat.errors import DataError, SpecError, counted, listing
from betahat.estimation.estimator import Planned, switch_of
from betahat.estimation.fitted import FittedModel
from betahat.estimation.model import Model
from betahat.estimation.outcomes import extent_of
from betahat.estimation.plan import Plan
from betahat.language.formula import Formula
from betahat.language.nodes import Call
from betahat.language.vocabulary import Variable
from betahat.models.binary.probit import ProbitLikelihood
from betahat.models.censored.heckman import selection
from betahat.models.censored.heckman.fit import HeckmanFit, TwoStepFit
from betahat.models.censored.heckman.likelihood import SelectionLikelihood
from betahat.models.censored.heckman.population import SelectionProblem
from betahat.models.censored.heckman.two_steps import TwoSteps
from betahat.models.likelihood.contract import Likelihood
from betahat.models.likelihood.estimator import LikelihoodEstimator, Reading
from betahat.models.likelihood.problem import Problem
from betahat.models.likelihood.regressors import Regressors
from betahat.models.likelihood.search.solving import Unrestricted, solve

_STARTING_RHO = 0.9  # at most. The two steps may put it at ±1, where the likelihood is undefined
_NO_EXCLUSION = (
    "Every variable of the selection equation is in the outcome's too, so only the normal distribution tells "
    "selection from their own effects, and the estimates are fragile. Add one that bears on selection alone."
)


@dataclass(frozen=True)
class Heckman(LikelihoodEstimator):
    in_two_steps: bool = False

    name, takes_selection = "Heckman", True

    @classmethod
    def with_arguments(cls, call: Call) -> Self:
        return cls(switch_of(call, "twostep", "Write heckman for maximum likelihood, or heckman(twostep)."))

    def adapt(self, formula: Formula) -> Formula:
        if (choice := formula.selection) is None:
            raise SpecError('Heckman needs the equation that selects the rows, as in selection="works ~ z + x".')
        if choice.offsets:
            raise SpecError("The selection equation takes no offset. Make it a regressor.", choice.offsets[0].node.span)
        if choice.outcome == formula.outcome:
            message = (
                f"The selection equation explains whether the outcome is seen, as in !missing({choice.outcome.node})."
            )
            raise SpecError(message, choice.outcome.node.span)
        return replace(super().adapt(formula), selection=super().adapt(choice))

    def read(self, outcome: Variable, rows: Rows[Block]) -> Reading:
        rows, label, share, coding = selection.read_selection(rows)
        try:
            extent_of(outcome, selection.selected(rows))
        except DataError as error:
            if not coding:
                raise
            turned = f"The selected rows are those that are 1 in {coding}. To turn that round, use C(..., ref=...)."
            raise DataError(f"{error.message} {turned}", error.span) from None
        coding = f"{outcome.label}, selected by {coding}" if coding else ""
        return Reading(SelectionLikelihood(label, share), rows, coding)

    def planned(self, plan: Plan, reading: Reading) -> Planned:
        formula = plan.model.formula
        assert formula.selection is not None
        own, choosing = (set(columns_of(*(v.node for v in side.variables))) for side in (formula, formula.selection))
        if self.in_two_steps:
            model = replace(plan.model, estimator="two-step Heckman", description="a probit, then least squares")
            plan = replace(plan, model=model)
        return super().planned(plan, reading._replace(notes=(_NO_EXCLUSION,)) if choosing <= own else reading)

    def estimate(self, plan: Plan, likelihood: Likelihood, rows: Rows[Block]) -> FittedModel:
        assert isinstance(likelihood, SelectionLikelihood)
        probit, regressors = _probit(plan.model, likelihood, rows), Regressors.of(selection.selected(rows))
        if (count := regressors.reduction.nobs) <= len(regressors.kept) + 1:
            raise DataError(f"With {counted(count, 'row')} selected, there are too few. Use fewer terms or more data.")
        _, spread = regressors.least_squares()
        if regressors.identified.system.is_zero(np.eye(len(regressors.kept) + 1)[-1], spread * math.sqrt(count)):
            raise DataError(f"The regressors fit {plan.model.formula.outcome.label} exactly. Leave out the method.")
        equations = regressors, probit.problem.regressors
        problem = SelectionProblem(replace(likelihood, spread=spread), selection.joint(rows), equations, rows)
        steps = TwoSteps.of(problem, probit.optimum)
        if self.in_two_steps:
            plan = replace(plan, nobs=problem.nobs, dropped=probit.problem.regressors.reduction.dropped)
            return TwoStepFit(plan, None, steps, plan.model.covariance.meat(steps))
        guess = np.append(steps.params[:-1], [steps.sigma, np.clip(steps.rho, -_STARTING_RHO, _STARTING_RHO)])
        return HeckmanFit.of(plan, solve(problem, plan.model, lambda _: guess))


def _probit(model: Model, likelihood: SelectionLikelihood, rows: Rows[Block]) -> Unrestricted:
    """Rows that it predicts exactly cannot just be dropped, since those that are selected tell of the outcome."""
    assert model.formula.selection is not None
    own = replace(model, formula=model.formula.selection, estimator="The probit of selection")
    found = solve(Problem.of(ProbitLikelihood(likelihood.label, likelihood.share), selection.choosing(rows)), own)
    if found.problem is not found.before:
        dropped = found.problem.regressors.reduction.dropped - found.before.regressors.reduction.dropped
        raise DataError(
            f"The estimates do not exist, because in {counted(dropped.total(), 'row')} {listing(list(dropped))} "
            "(separation). Take that out of the selection equation, or leave those rows out with where=."
        )
    return found
