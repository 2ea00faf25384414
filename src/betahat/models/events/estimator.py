"""Least squares for a formula that has event()."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from betahat.covariance.cluster import Cluster
from betahat.design.blocks import Block
from betahat.design.factors import survey
from betahat.design.layout import Layout, lay_out, spelling_of
from betahat.design.rows import Rows, matrix_of
from betahat.design.sample import Sample, columns_of, with_group_means, without_singletons
from betahat.design.values import Values
from betahat.errors import DataError, SpecError, counted, listing
from betahat.estimation.collinearity import Identified, identify, partners_of
from betahat.estimation.estimator import Estimator, Planned
from betahat.estimation.plan import Plan
from betahat.estimation.reduction import Reduction
from betahat.language.events import events_of
from betahat.language.formula import Formula
from betahat.language.indicators import REFERENCE_PERIOD, is_event
from betahat.language.nodes import Node, is_call, walk
from betahat.language.terms import Term
from betahat.language.trends import refuse_trends
from betahat.models.events.adoption import NEVER, Adoption, comparable, date_units
from betahat.models.events.cells import CohortCells, cells_of
from betahat.models.events.deviations import CellDummies, reduce_cohorts
from betahat.models.events.fit import EventFit, EventPlan, refuse_spatial
from betahat.models.linear.solving import TwoStageSolver
from betahat.numerics.threads import NARROW, single_threaded_blas
from betahat.numerics.triangular import norms


class EventStudy(Estimator):
    name, description = "Sun-Abraham", "each cohort's effects, averaged"
    streams = False

    def adapt(self, formula: Formula) -> Formula:
        cure = "Trends of units cannot be told from its effects, and any other slopes can stand before the |."
        refuse_trends(formula.effects, "event()", cure)
        outcome = set(columns_of(formula.outcome.node))
        for node in (inner for variable in formula.variables for inner in walk(variable.node)):
            if is_call(node, "lag") and outcome <= set(columns_of(node)):
                raise SpecError(
                    "The treatment moves the outcome's own lags, so with those held still the coefficients of event() "
                    "are not its effects. Leave them out.",
                    node.span,
                )
        treatment = _treatment(formula)
        for term in formula.regressors:
            if any(treatment in walk(own.node) for own in term.variables if not is_event(own)):
                raise SpecError(
                    f"{term} holds the treatment, so its coefficient would take a part of the effect that event() "
                    "measures. Leave it out. For the effects in a part of the sample, keep that part and the controls "
                    "with where=.",
                    term.span,
                )
        return formula

    def plan(self, plan: Plan, rows: Rows[Block]) -> Planned:
        model, sample = plan.model, rows.whole("event()").sample
        assert model.unit is not None and model.time is not None
        if "vcov" not in model.given:
            note = f"The errors are clustered by {model.unit.label}, as an event study's are unless vcov is given."
            plan = plan.with_covariance(Cluster((Term.of([model.unit]),)), note)
        refuse_spatial(model.covariance)
        adoption = date_units(sample, _treatment(model.formula), model.unit.node, model.time.node)
        dated = _dated(plan, rows, sample, adoption)
        return Planned(dated[0], partial(_estimate, plan, *dated, adoption))


def _treatment(formula: Formula) -> Node:
    return events_of(formula)[0].node.children[0].children[0]


def _dated(plan: Plan, rows: Rows[Block], sample: Sample, adoption: Adoption) -> tuple[EventPlan, Rows[Block]]:
    """The rows that can be used, with a dummy for each relative period that they have."""
    formula, design = plan.model.formula, rows.design
    sample = with_group_means(comparable(sample, adoption, formula.effects), design.needs)
    cells, old = cells_of(sample, adoption), sample.values
    context = replace(design.context, since_event=cells)
    sample = replace(sample, values=Values(old.table, context, averaging=old.averaging))
    found = survey(sample, tuple(plan.layout.levels))
    levels = {variable: found.sorted_levels(variable) for variable in plan.layout.levels}
    widths = {variable: shape for variable, shape in plan.layout.shapes.items() if isinstance(shape, int)}
    layout = lay_out(formula, (*levels.items(), *widths.items()), spelling_of(levels))
    design = replace(design, context=context, layout=layout, pieces=layout.pieces)
    left_out = _left_out(sample.dropped - plan.dropped, cells, adoption)
    plan = replace(plan, layout=layout, nobs=found.nobs, dropped=sample.dropped, choice="the formula has event()")
    plan = replace(plan, remarks=(*plan.remarks, *_remarks(cells, adoption)))
    event_plan = EventPlan(**vars(plan), cells=cells, groups=tuple(_groups(cells, adoption)), left_out=left_out)
    return event_plan, Rows(rows.source, design, matrix_of(design, sample))


def _estimate(undated: Plan, plan: EventPlan, rows: Rows[Block], adoption: Adoption) -> EventFit:
    effects, event = plan.model.formula.effects, Term.of(events_of(plan.model.formula))
    while True:
        matrix, cells = rows.whole("event()"), plan.cells
        codes = cells.grid[cells.places(matrix.sample.values)][matrix.sample.rows()]
        dummies = CellDummies.of(matrix, effects, codes, event)
        if not dummies.unidentified.any():
            break
        cause = "the fixed effects absorb their cohort's effect in that period"
        rest = matrix.sample.without(np.append(dummies.unidentified, False)[codes], cause, with_levels=True)
        plan, rows = _dated(undated, rows, without_singletons(rest, effects), adoption)
    with single_threaded_blas(dummies.count < NARROW):
        reduction = reduce_cohorts(rows, effects, dummies, cells.since)
        identified = identify(reduction, plan.layout)
        _refuse_collinear(identified, reduction, plan.layout, event)
        return EventFit.solving(plan, reduction, identified, TwoStageSolver())


def _refuse_collinear(identified: Identified, reduction: Reduction, layout: Layout, event: Term) -> None:
    """To drop one such column would fix the effects by an arbitrary choice. Trends of units are the usual case."""
    lengths, noise = norms(reduction.system.factor), reduction.system.noise
    for dropped, alias in identified.aliases.items():
        involved = [dropped, *(partners_of(dropped, alias, lengths) if lengths[dropped] > noise[dropped] else ())]
        if event in (terms := dict.fromkeys(layout.columns[j].term for j in involved)):
            others = listing([term for term in terms if term != event] or ["the fixed effects"])
            raise DataError(
                f"The effects of event() cannot be told from those of {others}. Remove any regressor that is made of "
                "the treatment or its timing, and any trends of units or cohorts."
            )


def _groups(cells: CohortCells, adoption: Adoption) -> Iterator[tuple[str, str]]:
    """Who is compared with whom."""
    is_control = cells.cohort_of == len(cells.starts)
    treated = counted(int(np.count_nonzero((cells.cohort_of >= 0) & ~is_control)), "unit")
    first, last = (adoption.period_name(int(start)) for start in cells.starts[[0, -1]])
    cohorts = f"in {first}" if first == last else f"in {len(cells.starts):,} cohorts from {first} to {last}"
    yield "Treated", f"{treated}, for which {cells.treatment} turns to 1 {cohorts}"
    starts, kinds = adoption.starts[is_control], []
    if never := int(np.count_nonzero(starts == NEVER)):
        kinds.append(f"{counted(never, 'unit')} never treated")
    if later := len(starts) - never:
        kinds.append(f"{counted(later, 'unit')} not treated until {adoption.period_name(int(starts.min()))}")
        kinds[-1] += " or later" if (starts[starts != NEVER] > starts.min()).any() else ""
    yield "Controls", listing(kinds)


def _left_out(dropped: Counter[str], cells: CohortCells, adoption: Adoption) -> str:
    """The rows that a two-way fit would use, and the event study cannot."""
    if not dropped:
        return ""
    causes = listing([f"{counted(count, 'row')} because {cause}" for cause, count in dropped.items()])
    kept = int(np.count_nonzero(cells.cohort_of >= 0))
    return f"dropped {causes}" + (f", which leaves {kept:,} of {adoption.seen:,} units" if kept < adoption.seen else "")


def _remarks(cells: CohortCells, adoption: Adoption) -> Iterator[str]:
    if (moved := cells.references != cells.starts + REFERENCE_PERIOD).any():
        pairs = zip(cells.references[moved].tolist(), cells.starts[moved].tolist(), strict=True)
        named = [f"{adoption.period_name(own)} for that of {adoption.period_name(start)}" for own, start in pairs]
        yield f"A cohort with no row in period -1 is measured from its last untreated period: {listing(named)}."
    is_treated = (cells.cohort_of >= 0) & (cells.cohort_of < len(cells.starts))
    if count := int(np.count_nonzero(adoption.undated & is_treated)):
        yield (
            f"For {counted(count, 'unit')} the data lack the period before the first treated row, which is taken as "
            "period 0. If treatment began in the gap, add a treated row for that period, with no outcome."
        )
