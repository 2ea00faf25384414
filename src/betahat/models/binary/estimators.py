"""Logit and probit, and the choice of how to treat their fixed effects.

An effect that is estimated from T rows biases the slopes by the order of 1/T, and doubles them when T is 2 (Neyman and
Scott, 1948; Abrevaya, 1997).
"""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

from betahat.design.blocks import Block
from betahat.design.rows import Rows
from betahat.errors import DataError, SpecError
from betahat.estimation.estimator import Planned, arguments_of, truth_of
from betahat.estimation.plan import Plan
from betahat.language.formula import Formula
from betahat.language.nodes import Call
from betahat.language.terms import Term
from betahat.language.trends import slopes_of
from betahat.language.vocabulary import Variable
from betahat.models.binary.conditional.estimator import ConditionalLogit
from betahat.models.binary.diagnostics import BinaryFit
from betahat.models.binary.likelihood import BinaryLikelihood
from betahat.models.binary.logit import LogitLikelihood
from betahat.models.binary.outcome import binary_reading
from betahat.models.binary.probit import ProbitLikelihood
from betahat.models.likelihood.estimator import LikelihoodEstimator, Reading, lagged_outcome

_SHORT = 20  # rows to a group, on average; with fewer, the bias passes about 5%


@dataclass(frozen=True)
class _Binary(LikelihoodEstimator):
    conditional: bool | None = None  # None leaves it to the size of the groups

    likelihood: ClassVar[type[BinaryLikelihood]]
    takes_labels = absorbs = True
    fitted = BinaryFit

    @classmethod
    def with_arguments(cls, call: Call) -> Self:
        given = arguments_of(call, ("conditional",), f"{cls.name}(conditional=FALSE)")
        value = truth_of(given, "conditional")
        if value and cls.likelihood is not LogitLikelihood:
            message = f"Only a logit can be conditioned on its groups' totals, and so there is no such {cls.name}."
            raise SpecError(f"{message} Write logit(conditional=TRUE).", call.span)
        return cls(value)

    def adapt(self, formula: Formula) -> Formula:
        return ConditionalLogit().adapt(formula) if self.conditional else super().adapt(formula)

    def read(self, outcome: Variable, rows: Rows[Block]) -> Reading:
        return binary_reading(self.likelihood, outcome, rows)

    def planned(self, plan: Plan, reading: Reading) -> Planned:
        if not (effects := plan.model.formula.effects):
            return super().planned(plan, reading)
        sample = reading.rows.whole("absorbing fixed effects").sample
        counts = {term: len(sample.groups(term).levels) * (1 + len(slopes_of(term))) for term in effects}
        size = sample.nobs / counts[shortest := max(effects, key=counts.__getitem__)]
        each = " to each level and slope" if slopes_of(shortest) else ""
        groups = f"the groups of {shortest} average {size:,.1f} rows{each}"
        if self.conditional:
            return ConditionalLogit().planned(plan, reading)
        if self.conditional is None and size < _SHORT:
            if self.likelihood is not LogitLikelihood or len(effects) > 1 or reading.misspecified or each:
                raise DataError(self._refusal(plan.model.formula, shortest, groups, reading))
            if (lagged := lagged_outcome(plan.model.formula)) is not None:
                raise DataError(
                    f"{lagged} carries past outcomes, which badly biases a logit with so few rows to a group, even a "
                    "conditional one. Leave it out; or to accept the bias, write logit(conditional=TRUE).",
                    lagged.span,
                )
            why = f"{groups}, and estimating an effect from so few would bias the slopes"
            return ConditionalLogit().planned(replace(plan, choice=why), reading)
        note = f"Estimating the effects inflates the slopes by about 1 part in {size:,.0f}, since {groups}."
        return super().planned(plan, reading if size > _SHORT**2 else reading._replace(notes=(note,)))

    def _refusal(self, formula: Formula, shortest: Term, groups: str, reading: Reading) -> str:
        slopes = formula.text.rpartition(" | ")[0]
        factors = "".join(f" + {term.as_factors}" for term in formula.effects if term != shortest)
        conditional = f"fit the logit {slopes}{factors} | {shortest.typed}, which is then conditional; or "
        if reading.misspecified or any(map(slopes_of, formula.effects)):
            conditional = ""
        return (
            f"This {self.name} would be badly biased, because {groups}, too few to estimate their effects. Instead "
            f"{conditional}leave out the method, for a linear model. "
            f"To accept the bias, write {self.name}(conditional=FALSE)."
        )


class Logit(_Binary):
    name, likelihood = "logit", LogitLikelihood


class Probit(_Binary):
    name, likelihood = "probit", ProbitLikelihood
