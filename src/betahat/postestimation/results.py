"""A fitted model with the name and the hypotheses that its spec gave it. Summaries, tables and reports start here."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress, product

import pandas as pd

from betahat.covariance.choice import choose_covariance
from betahat.design.factors import refuse_split_groups
from betahat.errors import SpecError, listing
from betahat.estimation.capabilities import HasEquations, HasMean, TakesRestrictions, require
from betahat.estimation.fitted import WALD, FittedModel, Resampling
from betahat.inference.compiler import Hypothesis, compile_hypothesis
from betahat.inference.estimates import Estimate
from betahat.inference.forms import Quantities
from betahat.inference.linear import Form
from betahat.inference.names import Names
from betahat.inference.posterior import PosteriorEstimate, PosteriorTest
from betahat.inference.tests import Test
from betahat.language.nodes import Call, Node, is_call, walk
from betahat.language.parser import Claim
from betahat.options.fits import HYPOTHESIS_OPTIONS
from betahat.postestimation.equations import in_system
from betahat.postestimation.group import Group
from betahat.postestimation.marginal import MarginalEffects, marginal_effects
from betahat.postestimation.named_effects import effect
from betahat.postestimation.questions import Questions
from betahat.postestimation.slopes import elasticity, percent_effect, slope
from betahat.postestimation.turning import turning_point

_QUANTITIES = {function.__name__: function for function in (effect, slope, elasticity, turning_point, percent_effect)}
_MOST_LEVELS_SHOWN = 12  # a factor with more is mostly a control, and each level costs as much as a variable
_USUAL_RESAMPLING, _NO_QUESTIONS = Resampling(), Questions()


def _quantity(function: Callable[[HasMean, Call], Form], fit: FittedModel, call: Call) -> Form:
    if isinstance(fit, HasEquations):
        return in_system(fit, call, partial(_quantity, function))
    return function(require(fit, HasMean, call.function), call)


def names_a_quantity(claims: Sequence[Claim], names: Names) -> bool:
    """Such as effect(x) or att, which each model spells out in its own coefficients."""
    nodes = (node for claim in claims for side in claim.sides for node in walk(side))
    return any(is_call(node, *_QUANTITIES) or node.text in (*names.sets, *names.averages) for node in nodes)


def test_methods_of(given: object) -> tuple[str, ...]:
    """The names in a `test_method` option. Whether a fit has each is known only when it is asked to test."""
    if given is None:
        return (WALD,)
    text = " ".join(map(str, given)) if isinstance(given, list | tuple) else given
    if not isinstance(text, str) or not (names := text.replace(",", " ").split()):
        example = HYPOTHESIS_OPTIONS["test_method"].example
        raise SpecError(f'test_method names one or more ways to test, as in test_method="{example}".')
    return tuple(dict.fromkeys(name.lower() for name in names))


@dataclass(frozen=True, eq=False)
class Results:
    fit: FittedModel
    hypotheses: tuple[tuple[Claim, ...], ...] = ()
    name: str | None = None
    test_methods: tuple[str, ...] = (WALD,)
    questions: Questions = _NO_QUESTIONS
    group: Group | None = None

    @property
    def level(self) -> float:
        """Of every interval for which no other is asked."""
        return self.questions.level

    @cached_property
    def tests(self) -> tuple[Test | PosteriorTest, ...]:
        return tuple(self.test(claims, method) for claims, method in self.trials)

    @property
    def trials(self) -> list[tuple[tuple[Claim, ...], str]]:
        """What `tests` holds: each hypothesis in turn, by each of the methods."""
        return list(product(self.hypotheses, self.test_methods))

    def about(self, fit: FittedModel, name: str | None = None) -> "Results":
        """Another fit, such as a first stage, of which nothing is asked but intervals at the same level."""
        return Results(fit, name=name, questions=Questions(self.level))

    def tested_by(self, test_method: object) -> "Results":
        """With other methods for its hypotheses, if the option is given."""
        if test_method is None or (methods := test_methods_of(test_method)) == self.test_methods:
            return self
        return replace(self, test_methods=methods)

    @cached_property
    def average_effects(self) -> MarginalEffects | None:
        """Those to show beside the coefficients, where these are not effects themselves."""
        if not isinstance(fit := self.fit, HasMean) or not fit.presentation.shows_effects:
            return None
        return marginal_effects(fit, most_levels=_MOST_LEVELS_SHOWN)

    @property
    def notes(self) -> list[str]:
        untested: dict[str, list[str]] = {}
        replaced = []
        for j, safeguard in self.fit.coefficients.safeguards.items():
            name = self.fit.names.labels[j]
            if math.isnan(safeguard.pvalue):
                untested.setdefault(safeguard.obstacle, []).append(name)
            elif safeguard.replaces:
                replaced.append(f"The p-value of {name} is from the {safeguard.method}, because {safeguard.cause}.")
        return [
            *self.fit.notes,
            *replaced,
            *self._on_wider_intervals,
            *(f"There is no test of {listing(names)}: {obstacle}." for obstacle, names in untested.items()),
        ]

    @property
    def _on_wider_intervals(self) -> list[str]:
        own = self.fit.coefficients
        if not own.allowance or not (wider := own.allowance.widens(own.std_errors, own.dfs)).any():
            return []
        names = listing(list(compress(self.fit.names.labels, wider)))
        return [f"The interval is wider than the textbook's for {names}, because {own.allowance.cause}."]

    def tidy(self, level: float | None = None, *, deciding: bool = False) -> pd.DataFrame:
        level = self.level if level is None else level
        return self.fit.coefficients.tidy(self.fit.names.labels, level, deciding=deciding)

    @property
    def _quantities(self) -> Quantities:
        return {name: partial(_quantity, function, self.fit) for name, function in _QUANTITIES.items()}

    def compile(self, claims: Sequence[Claim]) -> Hypothesis:
        return compile_hypothesis(claims, self.fit.scope_with(self._quantities))

    def estimate(self, node: Node) -> Estimate | PosteriorEstimate:
        return replace(self.fit.estimate(node, self._quantities), level=self.level)

    def test(
        self, claims: Sequence[Claim], method: str = WALD, resampling: Resampling = _USUAL_RESAMPLING
    ) -> Test | PosteriorTest:
        return self.fit.test(claims, self._quantities, method, resampling)

    def methods_to_try(self, claims: Sequence[Claim]) -> Sequence[str]:
        return self.fit.methods_to_try(claims, self._quantities, self.test_methods)

    def restricted(self, claims: Sequence[Claim]) -> "Results":
        """What was asked of the old fit may have no answer in the new, and is left behind."""
        fit = require(self.fit, TakesRestrictions, "restricted fit").subject_to(claims, self._quantities)
        return replace(self, fit=fit, hypotheses=(), questions=Questions(self.level))

    def with_vcov(self, text: str) -> "Results":
        covariance = choose_covariance(text, self.fit.vocabulary)
        if matrix := self.fit.rows.in_memory:
            refuse_split_groups(matrix.sample, (variable for term in covariance.groups for variable in term.variables))
        return replace(self, fit=self.fit.with_covariance(covariance))
