"""The linear estimators that `method` can name."""

from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, Self

from betahat.design.blocks import Block
from betahat.design.rows import Rows
from betahat.errors import IdentificationError, SpecError, counted
from betahat.estimation.collinearity import check_order, identify
from betahat.estimation.estimator import Estimator, Planned, Reducible
from betahat.estimation.plan import Plan
from betahat.estimation.reduction import Reduction, reduce_rows
from betahat.language.arithmetic import constant
from betahat.language.formula import Formula
from betahat.language.nodes import Call
from betahat.models.linear.fit import LinearEquation, LinearFit
from betahat.models.linear.solving import GMMSolver, LimitedInformationSolver, LinearSolver, TwoStageSolver
from betahat.numerics.threads import NARROW, single_threaded_blas

_LARGEST_CONSTANT = 1e6  # Fuller's is 1 or 4 in practice, so anything beyond this is a mistake


class LinearEstimator(Estimator):
    fit_type: ClassVar[type[LinearEquation]] = LinearFit

    @property
    def solver(self) -> LinearSolver:
        return TwoStageSolver()

    def adapt(self, formula: Formula) -> Formula:
        if not formula.endogenous:
            raise IdentificationError(f"{self.name} needs instruments. Add a block, as in y ~ w + [x ~ z].")
        return formula

    def passes(self, plan: Plan) -> dict[str, int]:
        return plan.reducing_passes

    def plan(self, plan: Plan, rows: Rows[Block]) -> Planned:
        check_order(plan.layout)
        plan = plan.for_least_squares(self.passes(plan))
        return Planned(plan, partial(self._estimate, plan, rows))

    def reduce(self, plan: Plan, rows: Rows[Block]) -> Reduction:
        return reduce_rows(rows, plan.model.formula.effects, plan.layout.instruments, plan.layout.endogenous)

    def _estimate(self, plan: Plan, rows: Rows[Block], reduction: Reduction | None = None) -> LinearEquation:
        layout = plan.layout
        with single_threaded_blas(layout.width < NARROW):
            reduction = reduction or self.reduce(plan, rows)
            identified = identify(reduction, layout)
            if plan.nobs is None:  # a stream is counted as it is reduced
                plan = replace(plan, nobs=reduction.nobs, dropped=reduction.dropped)
            if identified.system.endogenous:
                instruments = counted(identified.system.instruments, "independent instrument")
                plan = replace(plan, rank_condition=f"holds: {instruments} move every endogenous regressor separately")
            return self.fit_type.solving(plan, reduction, identified, self.solver)


class _OnRawRows(LinearEstimator):
    """It reduces the rows as they are, so the models of one sample can share that pass."""

    def plan(self, plan: Plan, rows: Rows[Block]) -> Planned:
        plan = super().plan(plan, rows).plan
        estimate, model = partial(self._estimate, plan, rows), plan.model
        return Planned(plan, estimate, Reducible(rows, model.formula.effects, model.covariance.is_robust, estimate))


class OLS(_OnRawRows):
    name, description = "OLS", "least squares"

    def adapt(self, formula: Formula) -> Formula:
        return formula.without_instruments() if formula.endogenous else formula


class TwoStage(_OnRawRows):
    name, description = "2SLS", "two-stage least squares"


class LIML(_OnRawRows):
    name, description = "LIML", "limited-information maximum likelihood"

    @property
    def solver(self) -> LinearSolver:
        return LimitedInformationSolver(self.name, constant=0.0)


@dataclass(frozen=True)
class Fuller(_OnRawRows):
    constant: float = 1.0

    name, description = "Fuller", "Fuller's modified LIML"

    @classmethod
    def with_arguments(cls, call: Call) -> Self:
        if len(call.operands) != 1 or not 0 <= (value := constant(call.operands[0])) <= _LARGEST_CONSTANT:
            raise SpecError("Fuller's constant is one number from 0 to 1e6, as in fuller(4).", call.span)
        return cls(value)

    @property
    def solver(self) -> LinearSolver:
        return LimitedInformationSolver(self.name, constant=self.constant)


class GMM(_OnRawRows):
    name, description = "GMM", "efficient two-step GMM"

    @property
    def solver(self) -> LinearSolver:
        return GMMSolver()

    def passes(self, plan: Plan) -> dict[str, int]:
        is_weighted = plan.model.covariance.is_robust and plan.layout.instruments > plan.layout.endogenous
        return {"to reduce the rows": 1, "for the GMM weights": int(is_weighted)} | super().passes(plan)
