"""The estimators that `method` can name for a system."""

from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, Self

from betahat import limits
from betahat.design.blocks import Block
from betahat.design.rows import Rows
from betahat.errors import DataError, IdentificationError, SpecError, listing
from betahat.estimation.estimator import Estimator, Planned, switch_of
from betahat.estimation.plan import Plan
from betahat.estimation.reduction import reduce_rows
from betahat.language.formula import Formula
from betahat.language.nodes import Call
from betahat.models.systems import gls
from betahat.models.systems.first_step import first_step
from betahat.models.systems.fit import LikelihoodSystemFit, SystemFit
from betahat.models.systems.identification import check_exogenous, check_identified
from betahat.models.systems.plan import SystemPlan
from betahat.models.systems.solved import SystemSolver
from betahat.models.systems.structure import Structure
from betahat.numerics.threads import NARROW, single_threaded_blas

_RANK_AS_WRITTEN = "holds as the system is written, and is checked again once the data are reduced"
_RANK_IN_DATA = "holds: what it excludes moves each of its endogenous regressors separately"


class _System(Estimator):
    takes_system = True
    uses_instruments: ClassVar[bool]

    @property
    def solver(self) -> SystemSolver:
        return gls.by_equation

    @property
    def fit_class(self) -> type[SystemFit]:
        return SystemFit

    def adapt(self, formula: Formula) -> Formula:
        if not formula.equations:
            raise SpecError(
                f"{self.name} is for several equations. Give each a line, as in equation demand: q ~ p + income, or "
                "pass a dict of formulas."
            )
        endogenous = list(dict.fromkeys(term for own in formula.equations.values() for term in own.endogenous))
        if not endogenous:
            return replace(formula, notes=(*formula.notes, *_shared_outcomes(formula)))
        if self.uses_instruments:
            return formula
        note = (
            f"{self.name} was asked for, so {listing(endogenous)} {'is' if len(endogenous) == 1 else 'are'} taken as "
            "exogenous. That is consistent only if the system is recursive, with uncorrelated errors."
        )
        equations = {name: replace(own, endogenous=(), instruments=()) for name, own in formula.equations.items()}
        return replace(formula, equations=equations, notes=(*formula.notes, note))

    def plan(self, plan: Plan, rows: Rows[Block]) -> Planned:
        structure = Structure(plan.model.formula, rows.design)
        if (
            count := sum(len(own.layout.written) for own in rows.design.equations.values())
        ) > limits.SYSTEM_COEFFICIENTS:
            raise DataError(
                f"The system has {count:,} coefficients, past the limit of {limits.SYSTEM_COEFFICIENTS:,}. Absorb a "
                "factor with many levels as a fixed effect, as in y ~ x | id."
            )
        check_identified(structure)
        planned = replace(
            SystemPlan(**vars(plan.for_least_squares()), structure=structure), rank_condition=_RANK_AS_WRITTEN
        )
        return Planned(planned, partial(self._estimate, planned, rows))

    def _estimate(self, plan: SystemPlan, rows: Rows[Block]) -> SystemFit:
        with single_threaded_blas(plan.layout.width < NARROW):
            reduction = reduce_rows(rows, plan.model.formula.effects)
            plan.structure.check_identities(reduction)
            plan = replace(plan, nobs=reduction.nobs, dropped=reduction.dropped, rank_condition=_RANK_IN_DATA)
            step = first_step(plan, plan.structure.columns, reduction)
            if self.uses_instruments or self.solver is not gls.by_equation:  # OLS uses no other equation's regressors
                check_exogenous(plan.structure, step)
            return self.fit_class.solving(plan, step, self.solver)


def _shared_outcomes(formula: Formula) -> list[str]:
    """Two equations for one variable, as demand and supply are, mostly mean that another is determined with it."""
    by_outcome = {
        left: [name for name, own in formula.equations.items() if own.outcome == left] for left in formula.outcomes
    }
    return [
        f"{listing(names)} explain the same variable, {left.label}, and every regressor is taken as exogenous. If one "
        f"is determined together with {left.label}, as a price is, name it with endogenous."
        for left, names in by_outcome.items()
        if len(names) > 1
    ]


class EquationOLS(_System):
    name, description, uses_instruments = "OLS", "least squares on each equation", False


class EquationTwoStage(_System):
    name, description, uses_instruments = "2SLS", "two-stage least squares on each equation", True

    def adapt(self, formula: Formula) -> Formula:
        return _require_endogenous(super().adapt(formula), self.name)


def _require_endogenous(formula: Formula, estimator: str) -> Formula:
    if not any(own.endogenous for own in formula.equations.values()):
        raise IdentificationError(
            f"{estimator} needs an endogenous regressor, and this system has none. Name it with endogenous, or set "
            "method to ols."
        )
    return formula


@dataclass(frozen=True)
class _Joint(_System):
    iterate: bool = False

    full_name: ClassVar[str]

    @classmethod
    def with_arguments(cls, call: Call) -> Self:
        mistake = f"{call.function} takes only the word iterate, as in {call.function}(iterate)."
        return cls(switch_of(call, "iterate", mistake))

    @property
    def description(self) -> str:  # type: ignore[override]
        return f"iterated {self.full_name}" if self.iterate else self.full_name

    @property
    def solver(self) -> SystemSolver:
        return gls.iterated if self.iterate else gls.feasible


class SUR(_Joint):
    name, full_name, uses_instruments = "SUR", "seemingly unrelated regressions", False

    @property
    def fit_class(self) -> type[SystemFit]:
        return LikelihoodSystemFit if self.iterate else SystemFit


class ThreeStage(_Joint):
    name, full_name, uses_instruments = "3SLS", "three-stage least squares", True
