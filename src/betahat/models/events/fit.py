"""A fitted event study. Its coefficients are the averages over the cohorts, and then those of the covariates."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from betahat.covariance.conley import Conley
from betahat.covariance.contract import Covariance
from betahat.covariance.jackknife import Jackknife
from betahat.errors import HypothesisError, SpecError
from betahat.estimation.diagnostics import Assumption, Check, DiagnosticChoices, Diagnostics
from betahat.estimation.mean import Mean
from betahat.estimation.plan import Plan
from betahat.estimation.presentation import Presentation
from betahat.inference.coefficients import Coefficients
from betahat.inference.compiler import Hypothesis, claims_of, compile_hypothesis
from betahat.inference.estimates import Estimate, estimate_of
from betahat.inference.findings import Finding, f_finding
from betahat.inference.forms import Scope
from betahat.inference.names import Names
from betahat.inference.wald import Wald, guarded_wald
from betahat.language.indicators import is_event
from betahat.language.parser import parse_expression
from betahat.models.events.cells import CohortCells
from betahat.models.events.deviations import CohortReduction
from betahat.models.events.mean import cohort_index
from betahat.models.events.presentation import PRE_TRENDS, EventPresentation
from betahat.models.events.scores import CohortScores
from betahat.models.events.small_cohorts import SmallCohorts
from betahat.models.linear.diagnostics.inputs import DiagnosticInputs
from betahat.models.linear.fit import SolvedFromFactor
from betahat.models.linear.goodness import Goodness
from betahat.numerics.effect_rows import EffectRows


@dataclass(frozen=True, eq=False, repr=False)
class EventPlan(Plan):
    cells: CohortCells = field(kw_only=True)
    groups: tuple[tuple[str, str], ...] = field(kw_only=True)  # lines on the treated and the controls
    left_out: str = field(kw_only=True)  # a clause on the rows that it alone drops

    def calendar(self) -> list[tuple[str, str]]:
        return [*super().calendar(), *self.groups]

    def particulars(self) -> dict[str, object]:
        return {label.lower(): text for label, text in self.groups}


@dataclass(frozen=True, eq=False)
class EventGoodness(Goodness):
    fit: "EventFit"

    @cached_property
    def tss_within(self) -> float:
        """The deviations are part of the treatment's effect, so what they explain is within."""
        return super().tss_within + self.fit.reduction.explained


class EventFit(SolvedFromFactor):
    """It lacks whatever would fit again from the raw rows, since that would leave out the deviations.

    A restriction binds the averages, and the cohorts still deviate from them freely.
    """

    plan: EventPlan
    reduction: CohortReduction

    scores_type = CohortScores

    @cached_property
    def coefficients(self) -> Coefficients:
        plain, scores = super().coefficients, self.scores
        if not isinstance(usual := self.meat.safeguards, Jackknife):
            return plain
        assert isinstance(scores, CohortScores)
        safeguards = SmallCohorts(scores, self.plan.cells, usual)
        return replace(plain, meat=replace(self.meat, safeguards=safeguards))

    @cached_property
    def names(self) -> Names:
        """att = Σ n_e θ_e / Σ n_e over the periods e ≥ 0, for the rows n_e, or their weight, in each."""
        names, since = super().names, self.plan.cells.since
        places = np.flatnonzero([any(is_event(variable) for variable, _ in own.parts) for own in names.parameters])
        periods, period_of = np.unique(since, return_inverse=True)
        weights = np.zeros(len(names.parameters))
        weights[places] = np.bincount(period_of, self.reduction.dummies.totals) * (periods >= 0)
        pre, att = places[periods < 0].tolist(), weights / weights.sum()
        return replace(names, sets={"pre": pre, "event[pre]": pre}, averages={"att": att, "event[att]": att})

    @cached_property
    def att(self) -> Estimate:
        form = Scope(self.names, self.coefficients).form(parse_expression("event[att]"))
        return estimate_of(form._replace(text="att"), self.coefficients)

    def _pre_trends(self) -> Finding:
        if not self.names.sets["pre"]:
            return Finding("There is no test, as no cohort is seen in two periods before its treatment.")
        hypothesis = compile_hypothesis(claims_of("event[pre] = 0"), Scope(self.names, self.coefficients))
        return f_finding(
            _joint_test(self.coefficients, hypothesis),
            "No sign that the treated and the controls were drifting apart before treatment.",
            "The treated and the controls were already drifting apart, so the effects may be biased.",
            'Look at plot("event"). If units act ahead of their treatment, date it earlier. Otherwise compare more '
            "similar units, as effects such as region:year do.",
        )

    def diagnose(self, choices: DiagnosticChoices) -> Diagnostics:
        choices.require_usual(self.plan.estimator)
        return Diagnostics([Assumption("Parallel trends", {PRE_TRENDS: Check("Pre-trends", self._pre_trends)})])

    @cached_property
    def _goodness(self) -> Goodness:
        return EventGoodness(self)

    @property
    def presentation(self) -> Presentation:
        return EventPresentation(self, self._goodness, DiagnosticInputs(self), self.att, self.plan.left_out)

    def with_covariance(self, covariance: Covariance) -> Self:
        refuse_spatial(covariance)
        return super().with_covariance(covariance)

    @cached_property
    def index(self) -> Mean:
        return cohort_index(self, self.reduction, self.plan.cells)

    def effects_variance(self, groups: Sequence[EffectRows] | None) -> None:
        return None

    @property
    def effects_obstacle(self) -> str:
        return "an event study has no standard errors for the units' and the cohorts' own effects"


def refuse_spatial(covariance: Covariance) -> None:
    """The tests for small cohorts take groups as independent, which overlapping neighbourhoods are not."""
    if isinstance(covariance, Conley):
        raise SpecError(
            "Conley errors miss the noise of an event study's small cohorts. Cluster by an area that holds the nearby "
            "places, as in cluster(state)."
        )


def _joint_test(coefficients: Coefficients, hypothesis: Hypothesis) -> Wald:
    """Where the covariance cannot carry so many restrictions, the safeguard may still test them one by one."""
    meat, departure = coefficients.meat, hypothesis.departure(coefficients)
    try:
        return guarded_wald(meat, departure.contrasts, departure.discrepancy)
    except HypothesisError:
        safeguard = meat.safeguard(departure)
        if safeguard is None or np.isnan(safeguard.pvalue):
            raise
        return Wald(safeguard.F, safeguard.df, safeguard)
