"""An estimator that maximises a likelihood. A family says only how its outcome becomes one."""

from abc import abstractmethod
from dataclasses import replace
from functools import partial
from typing import ClassVar, NamedTuple

from betahat.covariance.hc import HC
from betahat.design.blocks import Block
from betahat.design.rows import Rows
from betahat.design.sample import columns_of
from betahat.design.schema import no_rows
from betahat.errors import SpecError
from betahat.estimation.estimator import Estimator, Planned
from betahat.estimation.fitted import FittedModel
from betahat.estimation.plan import Plan
from betahat.language.formula import Formula
from betahat.language.nodes import Node, is_call, walk
from betahat.language.terms import INTERCEPT
from betahat.language.vocabulary import Variable
from betahat.models.likelihood.absorbed.groups import informative
from betahat.models.likelihood.absorbed.problem import AbsorbedProblem
from betahat.models.likelihood.contract import Likelihood
from betahat.models.likelihood.fit import LikelihoodFit, PredictingFit
from betahat.models.likelihood.problem import Problem
from betahat.models.likelihood.search.solving import solve
from betahat.numerics.arrays import Floats
from betahat.numerics.threads import NARROW, single_threaded_blas

_WEIGHTED = "the classical one takes each weight for a count of rows. If they are counts, write them as frequency(n)"


class Reading(NamedTuple):
    """What a family makes of its outcome."""

    likelihood: Likelihood
    rows: Rows[Block]  # with the outcome as the likelihood takes it
    coding: str = ""  # for the summary, where it needs saying
    misspecified: str = ""  # why the classical covariance would be wrong, if so
    notes: tuple[str, ...] = ()


def lagged_outcome(formula: Formula) -> Node | None:
    """The first lag among the regressors that is built from the outcome's columns."""
    own, nodes = set(columns_of(formula.outcome.node)), (node for v in formula.variables for node in walk(v.node))
    return next((node for node in nodes if is_call(node, "lag") and own & set(columns_of(node))), None)


class LikelihoodEstimator(Estimator):
    description = "maximum likelihood"
    has_intercept: ClassVar[bool] = True  # or else the likelihood's `shift` stands in for it
    absorbs: ClassVar[bool] = False  # fixed effects, which needs a concave likelihood of one index
    alternative: ClassVar[str] = "leave out the method, for a linear model"  # for many small groups
    fitted: ClassVar[type[LikelihoodFit]] = PredictingFit

    @abstractmethod
    def read(self, outcome: Variable, rows: Rows[Block]) -> Reading:
        """Refuses an outcome of the wrong kind."""

    def guess(self, problem: Problem) -> Floats | None:
        """At the kept parameters, where a start with no slopes is a poor one."""
        return None

    def adapt(self, formula: Formula) -> Formula:
        if formula.endogenous:
            raise SpecError(
                f"{self.name} takes no instruments, and a first stage's fitted values in it would be inconsistent. "
                "Leave out the method, for a linear model by 2SLS.",
                formula.endogenous[0].span,
            )
        if formula.effects and not self.absorbs:
            raise SpecError(
                f"{self.name} cannot absorb fixed effects. If each group has many rows, enter it as a factor, as in "
                f"y ~ x + C(g). With few rows to a group that is biased: {self.alternative}.",
                formula.effects[0].span,
            )
        if self.has_intercept or formula.has_intercept:
            return formula
        return replace(formula, regressors=(INTERCEPT, *formula.regressors))  # factors are coded as if it were there

    def plan(self, plan: Plan, rows: Rows[Block]) -> Planned:
        passes = rows.source.passes
        reading = self.read(plan.model.formula.outcome, rows)
        return self.planned(plan.with_passes({"for the outcome": rows.source.passes - passes}), reading)

    def planned(self, plan: Plan, reading: Reading) -> Planned:
        likelihood, rows, coding, misspecified, notes = reading
        if plan.model.needs.weights and rows.weighting.gives_precisions:
            misspecified = misspecified or _WEIGHTED
        if misspecified and "vcov" not in plan.model.given and not plan.covariance_note:
            plan = plan.with_covariance(HC(1), f"The covariance is HC1, because {misspecified}.")
        if not self.has_intercept:
            plan = replace(plan, layout=replace(plan.layout, written=plan.layout.written[1:]))
        if effects := plan.model.formula.effects:
            rows = informative(likelihood, rows, effects)
            if (lagged := lagged_outcome(plan.model.formula)) is not None:
                notes = (
                    *notes,
                    f"Beside fixed effects, {lagged} biases the estimates unless each group has many periods.",
                )
        if rows.in_memory:
            plan = replace(plan, nobs=rows.in_memory.sample.nobs, dropped=rows.in_memory.sample.dropped)
            if not plan.nobs:
                raise no_rows(plan.dropped)
        plan = plan.with_passes(plan.reducing_passes)
        remarks, purpose = (*plan.remarks, *notes), "to maximise the likelihood"
        plan = replace(plan, outcome_coding=coding, remarks=remarks, further_passes=purpose, iterates=True)
        return Planned(plan, partial(self._run, plan, likelihood, rows))

    def _run(self, plan: Plan, likelihood: Likelihood, rows: Rows[Block]) -> FittedModel:
        with single_threaded_blas(plan.layout.width < NARROW), rows.source.checked_once():
            return self.estimate(plan, likelihood, rows)

    def problem(self, plan: Plan, likelihood: Likelihood, rows: Rows[Block]) -> Problem:
        effects = plan.model.formula.effects
        return (AbsorbedProblem if effects else Problem).of(likelihood, rows, effects)

    def estimate(self, plan: Plan, likelihood: Likelihood, rows: Rows[Block]) -> FittedModel:
        unrestricted = solve(self.problem(plan, likelihood, rows), plan.model, self.guess)
        return self.fitted.of(plan, unrestricted)
