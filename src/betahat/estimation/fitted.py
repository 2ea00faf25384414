"""The contract of a fitted model: all that tests, tables and reports may ask of any family.

What only some families can do is in `capabilities`, and what a family shows of itself is in `presentation`.
"""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import ClassVar, NamedTuple, Self

from betahat.covariance.contract import Covariance
from betahat.design.blocks import Block
from betahat.design.effects import Effects
from betahat.design.layout import Layout
from betahat.design.rows import Rows
from betahat.design.sample import Needs
from betahat.design.values import Context
from betahat.design.weights import Weighting
from betahat.errors import HypothesisError, SpecError, listing
from betahat.estimation.diagnostics import DiagnosticChoices, Diagnostics
from betahat.estimation.plan import Plan
from betahat.estimation.presentation import Presentation
from betahat.estimation.restriction import Restriction
from betahat.inference.coefficients import Coefficients
from betahat.inference.compiler import Hypothesis, claims_of, compile_hypothesis
from betahat.inference.estimates import Estimate, estimate_of
from betahat.inference.forms import Quantities, Scope
from betahat.inference.names import Names
from betahat.inference.parameters import Parameter
from betahat.inference.posterior import PosteriorEstimate, PosteriorTest
from betahat.inference.tests import Test, wald_test
from betahat.inference.wald import Wald, guarded_wald
from betahat.language.formula import Formula
from betahat.language.nodes import Node
from betahat.language.parser import Claim
from betahat.language.vocabulary import Variable, Vocabulary

WALD = "wald"  # the test method that every model has


class Resampling(NamedTuple):
    """The settings of a test that draws samples."""

    seed: int | None = 0
    draws: int = 9999
    weights: str = "rademacher"


TestMethod = Callable[[Hypothesis, Resampling], Test]


@lru_cache(maxsize=128)
def names_of(layout: Layout, columns: tuple[int, ...], ancillary: tuple[str, ...], vocabulary: Vocabulary) -> Names:
    """The coefficients of some columns, then parameters that have none. Backticks tell a column from its namesake."""
    chosen = [layout.columns[j] for j in columns]
    coefficients = [Parameter(f"`{own.name}`" if own.name in ancillary else own.name, own) for own in chosen]
    return Names((*coefficients, *map(Parameter, ancillary)), vocabulary)


@dataclasses.dataclass(frozen=True, eq=False)
class FittedModel(ABC):
    """It is immutable, and works out nothing beyond its estimates and their covariance until it is asked."""

    plan: Plan
    restriction: Restriction | None

    instead: ClassVar[str] = ""  # what to do about a capability that it lacks
    overall_obstacle: ClassVar[str] = ""  # why no fit of its kind has an overall test, with the cure

    @property
    @abstractmethod
    def rows(self) -> Rows[Block]:
        """The sample."""

    @property
    @abstractmethod
    def nobs(self) -> int: ...

    @property
    @abstractmethod
    def names(self) -> Names:
        """The parameters."""

    @property
    @abstractmethod
    def coefficients(self) -> Coefficients:
        """Their estimates, covariance and reference distribution."""

    @property
    @abstractmethod
    def parameters(self) -> int:
        """How many were estimated: less those that are dropped or imposed, and with any that are absorbed."""

    @property
    @abstractmethod
    def measures(self) -> Mapping[str, Callable[[], float]]:
        """Of fit, by their public names. One that is undefined for these data is NaN."""

    @property
    @abstractmethod
    def presentation(self) -> Presentation: ...

    @abstractmethod
    def with_covariance(self, covariance: Covariance) -> Self: ...

    @abstractmethod
    def diagnose(self, choices: DiagnosticChoices) -> Diagnostics: ...

    @property
    def test_methods(self) -> Mapping[str, TestMethod]:
        """Those beside Wald's, which every model has."""
        return {}

    @property
    def effects(self) -> Effects | None:
        """The absorbed ones."""
        return None

    @property
    def estimation_notes(self) -> tuple[str, ...]:
        """What estimation dropped or repaired, and why."""
        return ()

    # Inference. `quantities` are the functions, such as elasticity(x), that an expression may use

    def scope_with(self, quantities: Quantities) -> Scope:
        return Scope(self.names, self.coefficients, quantities)

    def estimate(self, node: Node, quantities: Quantities) -> Estimate | PosteriorEstimate:
        return estimate_of(self.scope_with(quantities).form(node), self.coefficients)

    def test(
        self, claims: Sequence[Claim], quantities: Quantities, method: str, resampling: Resampling
    ) -> Test | PosteriorTest:
        hypothesis, word = compile_hypothesis(claims, self.scope_with(quantities)), str(method).lower()
        if word == WALD:
            return wald_test(hypothesis, self.coefficients)
        if word not in (methods := self.test_methods):
            choices = listing([WALD, *methods])
            raise SpecError(f"There is no test method {method!r} for {self.plan.estimator}. The choices are {choices}.")
        return methods[word](hypothesis, resampling)

    def methods_to_try(self, claims: Sequence[Claim], quantities: Quantities, asked: Sequence[str]) -> Sequence[str]:
        """Where several models are asked for the same tests. An error, if the claims say nothing of this one."""
        compile_hypothesis(claims, self.scope_with(quantities))
        return asked

    # What follows from the above

    def with_plan(self, plan: Plan) -> Self:
        """The same fit, with its plan brought up to date."""
        return dataclasses.replace(self, plan=plan)

    @property
    def formula(self) -> Formula:
        return self.plan.model.formula

    @property
    def covariance(self) -> Covariance:
        return self.plan.model.covariance

    @property
    def time(self) -> Variable | None:
        return self.plan.model.time

    @property
    def unit(self) -> Variable | None:
        return self.plan.model.unit

    @property
    def sample_needs(self) -> Needs:
        return self.plan.model.needs

    @property
    def weighting(self) -> Weighting:
        return self.sample_needs.weighting

    @property
    def precisions(self) -> Variable | None:
        """The weights, if they say that a row's error has the variance σ²/w."""
        return self.sample_needs.weights if self.weighting.gives_precisions else None

    @property
    def vocabulary(self) -> Vocabulary:
        return self.plan.model.vocabulary

    @property
    def layout(self) -> Layout:
        return self.plan.layout

    @property
    def context(self) -> Context:
        """What the values of its variables depend on, beside the table."""
        return self.rows.design.context

    @property
    def df_resid(self) -> int:
        return self.nobs - self.parameters

    @cached_property
    def diagnostics(self) -> Diagnostics:
        return self.diagnose(DiagnosticChoices())

    @cached_property
    def notes(self) -> tuple[str, ...]:
        coefficients, meat = self.coefficients, self.coefficients.meat
        notes = [*self.plan.notes, *self.estimation_notes, *meat.notes]
        if meat.undefined:
            notes.append(f"There are no tests, because {meat.undefined}.")
        elif blind := [self.names.labels[j] for j in coefficients.without_errors]:
            cause = f"the covariance has no information on it, as {meat.shortage}"
            notes.append(f"There is no standard error for {listing(blind)}: {cause}.")
        return tuple(notes)

    @cached_property
    def overall(self) -> Wald | str:
        """Wald's test that all slopes are zero, or why there is none; nothing where none is expected."""
        coefficients = self.coefficients
        slopes = [j for j in self.names.slopes if not coefficients.dropped[j]]
        if not slopes:
            return "The model has no slopes."
        try:
            if not self.restriction:
                return guarded_wald(coefficients.meat, coefficients.bread[slopes], coefficients.params[slopes])
            # Compiling leaves out what the fit imposes already.
            claims = claims_of([f"b[{j + 1}]" for j in slopes])
            hypothesis = compile_hypothesis(claims, Scope(self.names, coefficients))
            contrasts = hypothesis.restrictions.R @ coefficients.bread
            return guarded_wald(coefficients.meat, contrasts, hypothesis.discrepancy)
        except HypothesisError as error:
            return error.cause or error.message
