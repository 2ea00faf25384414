"""A solved system: what every later analysis of one starts from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Self

import numpy as np

from betahat.covariance.contract import Covariance
from betahat.design.blocks import Block
from betahat.design.effects import Effects
from betahat.design.rows import Rows
from betahat.errors import listing
from betahat.estimation.fitted import FittedModel
from betahat.estimation.plan import Plan
from betahat.estimation.restriction import Restriction, impose
from betahat.inference.coefficients import Coefficients, Meat
from betahat.inference.compiler import Hypothesis
from betahat.inference.estimability import Alias
from betahat.inference.findings import Finding
from betahat.inference.names import Names
from betahat.inference.weak import guarding_weak
from betahat.models.linear.diagnostics.inputs import DiagnosticInputs
from betahat.models.linear.diagnostics.relevance import deciding_key
from betahat.models.linear.fit import LinearFit
from betahat.models.systems.first_step import FirstStep
from betahat.models.systems.gls import SystemSolution
from betahat.models.systems.scores import SystemScores
from betahat.models.systems.small_samples import SmallSample
from betahat.numerics.arrays import Floats, Integers
from betahat.numerics.triangular import norms

SystemSolver = Callable[[FirstStep, Restriction | None], SystemSolution]


@dataclass(frozen=True, eq=False)
class SolvedSystem(FittedModel):
    step: FirstStep
    solver: SystemSolver
    solution: SystemSolution
    meat: Meat

    @classmethod
    def solving(cls, plan: Plan, step: FirstStep, solver: SystemSolver, restriction: Restriction | None = None) -> Self:
        solution = solver(step, restriction)
        return cls(plan, restriction, step, solver, solution, _meat(plan.model.covariance, step, solution))

    def with_covariance(self, covariance: Covariance) -> Self:
        return replace(
            self, plan=self.plan.with_covariance(covariance), meat=_meat(covariance, self.step, self.solution)
        )

    def restriction_by(self, hypothesis: Hypothesis) -> Restriction:
        """On top of the fit's own. The errors of the equations set their units."""
        step = self.step
        lengths = norms(step.factor @ step.regressors) / norms(step.residuals)[step.owners]
        return impose(hypothesis, self.restriction, self.places, lengths)

    @property
    def rows(self) -> Rows[Block]:
        return self.step.reduction.raw

    @property
    def nobs(self) -> int:
        return self.step.reduction.nobs

    @property
    def effects(self) -> Effects | None:
        return self.step.reduction.effects

    @property
    def parameters(self) -> int:
        return len(self.solution.weighted.mixing) + self.step.reduction.absorbed * len(self.step.fits)

    @property
    def df_resid(self) -> int:
        """Of all the equations together, each of which has n rows."""
        return self.nobs * len(self.step.fits) - self.parameters

    @cached_property
    def alone(self) -> Mapping[str, LinearFit]:
        """Each equation's own OLS or 2SLS fit, with no restrictions and under this covariance."""
        return {
            name: fit if fit.covariance == self.covariance else fit.with_covariance(self.covariance)
            for name, fit in self.step.fits.items()
        }

    @cached_property
    def spans(self) -> Mapping[str, slice]:
        """Each equation's places among the coefficients."""
        ends = pairwise([0, *accumulate(len(fit.written) for fit in self.step.fits.values())])
        return {name: slice(*own) for name, own in zip(self.step.fits, ends, strict=True)}

    @cached_property
    def places(self) -> Integers:
        """For each kept regressor, in the first step's order, its place among the coefficients."""
        return np.concatenate([self.spans[name].start + fit.places for name, fit in self.step.fits.items()])

    @cached_property
    def names(self) -> Names:
        each = (own._replace(equation=name) for name, fit in self.step.fits.items() for own in fit.names.parameters)
        return Names(tuple(each), self.vocabulary, "The system")

    @cached_property
    def coefficients(self) -> Coefficients:
        weighted, count, aliases = self.solution.weighted, len(self.names.labels), []
        for name, fit in self.step.fits.items():
            for alias in fit.coefficients.aliases:
                direction = np.zeros(count)
                direction[self.spans[name]] = alias.direction
                aliases.append(Alias(f"{name}[{alias.name}]", direction))
        imposed = self.restriction.imposed if self.restriction else None
        found = Coefficients.scattered(
            weighted.params, weighted.bread, self.places, count, self.meat, imposed, tuple(aliases)
        )
        return guarding_weak(found, lambda: self.weakly_instrumented) if self.step.is_instrumented else found

    @cached_property
    def strengths(self) -> Mapping[str, Finding]:
        """Of the instruments, for each equation that has any."""
        return {name: own.diagnostics[strength_key(own)] for name, own in self.alone.items() if own.is_iv}

    @property
    def weakly_instrumented(self) -> dict[str, int]:
        """The places of the endogenous regressors of the equations whose instruments are weak."""
        weak = {name: self.alone[name].plan.endogenous for name, own in self.strengths.items() if own.rejects}
        parameters = enumerate(self.names.parameters)
        return {own.label: j for j, own in parameters if own.name in weak.get(own.equation or "", ())}

    @cached_property
    def residual_coordinates(self) -> Floats:
        return self.step.residuals_after(self.solution.weighted.shift)

    @property
    def estimation_notes(self) -> tuple[str, ...]:
        sharing: dict[str, list[str]] = {}
        for name, fit in self.step.fits.items():
            for note in (*fit.layout.notes, *fit.estimation_notes):
                sharing.setdefault(note, []).append(name)
        notes = [f"In {listing(names)}: {note}" for note, names in sharing.items()]
        if self.step.has_many_effects and not self.covariance.is_robust:
            notes.append(f"The residual covariance is over {self.step.divisor:,}, the rows less the absorbed effects.")
        if self.step.is_instrumented and self.step.spare_rows <= 0:
            notes.append(
                "The instruments fit every row, so instrumenting changes nothing and removes no bias. Use fewer "
                "exogenous variables or more data."
            )
        return tuple(notes)


def strength_key(alone: LinearFit) -> str:
    return deciding_key(DiagnosticInputs(alone))


def _meat(covariance: Covariance, step: FirstStep, solution: SystemSolution) -> Meat:
    meat = covariance.meat(scores := SystemScores(step, solution))
    return meat if meat.undefined else replace(meat, safeguards=SmallSample(scores, meat.safeguards))
