"""Learns what a design needs from the data: frozen transforms, the calendar, the sample and the levels."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from betahat.data.durations import in_hours
from betahat.data.labels import Labels, NotNumbers, in_level_order
from betahat.data.table import DataTable, Source
from betahat.design.blocks import Block, Categories, Design
from betahat.design.coding import Levels, arrange, contrast_of
from betahat.design.effects import refuse_text_slopes
from betahat.design.factors import SampleLevels, refuse_split_groups, survey
from betahat.design.frequency import infer_frequency
from betahat.design.instrument_lists import refuse_measurements
from betahat.design.joint import joined
from betahat.design.layout import Layout, Shapes, lay_out, spelling_of
from betahat.design.learning import Learner
from betahat.design.mentions import check_levels
from betahat.design.rows import Rows, matrix_of, table_sample
from betahat.design.sample import Needs, Sample, columns_of, with_group_means
from betahat.design.shared_samples import SharedSamples
from betahat.design.spelling import refuse_respelt
from betahat.design.times import counted_as
from betahat.design.transforms import LEARNED, OF_POPULATION, Basis
from betahat.design.values import Context, Values
from betahat.errors import DataError, counted, listing
from betahat.language.arithmetic import constant
from betahat.language.formula import Formula
from betahat.language.nodes import Call, Name, Node, is_call
from betahat.language.precision import DOUBLE
from betahat.language.vocabulary import Variable, data_operands
from betahat.numerics.arrays import Floats


@lru_cache(maxsize=128)
def calls_in(needs: Needs) -> tuple[Call, ...]:
    """Every distinct call in a model, inner ones first."""
    found: list[Node] = list(needs.nodes)
    for node in found:
        found.extend(data_operands(node))
    return tuple(dict.fromkeys(node for node in reversed(found) if isinstance(node, Call)))


def learn(needs: Needs, context: Context, source: Source) -> Context:
    """As in R, transforms learn from every row, before any is dropped."""
    if context.time is not None and context.frequency is None and isinstance(source, DataTable):
        values = Values(source, context)
        times, units = values.labels(context.time).used(), values.labels(context.unit) if context.unit else None
        context = replace(context, frequency=infer_frequency(times, units, context.time))
    if needs.weights and not needs.weighting.gives_precisions:
        context = learn(Needs((needs.weights,)), context, source)  # what they are made of cannot be weighted by them
    for call in calls_in(needs):
        if call.function in LEARNED and call not in context.learned:
            learner = _learner(call, needs, context, source)
            context = replace(context, learned={**context.learned, call: LEARNED[call.function](learner, **call.named)})
    return context


def date_notes(needs: Needs, context: Context, source: Source) -> list[str]:
    """What a name does not show: that a slope on number(date) is per day or per period, and how far a lag reaches."""
    notes, frequency = [], context.frequency
    for call in (call for call in calls_in(needs) if call.function == "lag"):
        if frequency and frequency.could_be_ticks(lag := int(constant(call.operands[1]))):
            periods = counted(abs(frequency.periods_in(lag)), "period")
            notes.append(f"{call} reaches {periods}, with {context.time} in {frequency.name}.")
    if not (conversions := [call for call in calls_in(needs) if call.function == "number"]):
        return notes
    values = Values(source.head(needs.columns), context)
    for call in conversions:
        with np.errstate(all="ignore"):
            value = values.get(call.operands[0], slice(0))
        if isinstance(value, Labels) and value.are_dates:
            notes.append(f"{call} counts {counted_as(value.levels)}.")
        elif isinstance(value, Labels) and any(map(in_hours, value.levels[:100])):
            notes.append(f"{call} counts hours.")
    return notes


def _learner(call: Call, needs: Needs, context: Context, source: Source) -> Learner:
    """Counts weigh all that is learned. Sampling weights weigh what describes the population, and not a mere basis."""
    node, weighting = call.operands[0], needs.weighting
    is_weighted = weighting.counts_rows or (weighting.is_sampling and call.function in OF_POPULATION)
    fold = partial(_fold_finite, source, context, node, needs.weights.node if needs.weights and is_weighted else None)
    learner = Learner(node, fold, isinstance(source, DataTable))
    return learner.with_mean_count_of_one() if is_weighted and weighting.is_sampling else learner


def _fold_finite(
    source: Source,
    context: Context,
    node: Node,
    weights: Node | None,
    summarise: Callable[[Floats, Floats | None], Any],
    merge: Callable[[Any, Any], Any],
) -> Any:
    def of_table(table: DataTable) -> Any:
        with np.errstate(all="ignore"):  # as a decorator it would not pickle, for Dask's workers
            x = (values := Values(table, context)).numbers(node)
            if weights is None:
                return summarise(x[np.isfinite(x)], None)
            counts = values.numbers(weights)
            usable = np.isfinite(x) & np.isfinite(counts) & (counts > 0)
            return summarise(x[usable], counts[usable])

    return source.fold(columns_of(node, *filter(None, [weights])) or source.names[:1], of_table, merge)


class Prepared(NamedTuple):
    rows: Rows[Block]
    found: SampleLevels | None  # None for a stream that has no levels to find, and so has not been read
    notes: list[str]


def prepare(
    formula: Formula,
    needs: Needs,
    context: Context,
    source: Source,
    *,
    labelled_outcome: bool = False,
    shared: SharedSamples | None = None,
) -> Prepared:
    """The rows of a model. With `labelled_outcome`, its left side may be labels as well as numbers."""
    head = source.head(needs.columns)
    shared = shared if shared and head is source else SharedSamples()
    try:
        context = learn(needs, shared.dated(context), source)
        sample = shared.screened(needs, context, head)
        has_labels = labelled_outcome and formula.outcome in sample.factors
        offsets = [offset for own in (formula, *formula.equations.values()) for offset in own.offsets]
        with np.errstate(all="ignore"):
            for variable in offsets if has_labels else (*formula.outcomes, *offsets):
                sample.values.numbers(variable.node, slice(0))
            refuse_text_slopes(formula.effects, sample)
    except NotNumbers as error:
        raise _with_row(error, head) from None
    factors, found, notes = sample.factors, None, check_levels(needs.nodes, context, source, sample.values)
    if head is source:
        refuse_split_groups(sample, needs.groups)
        if formula.effects:
            whole, sample = sample, with_group_means(shared.without_singletons(sample, formula.effects), needs)
            refuse_measurements(formula, whole, sample)
        found = survey(sample, factors, needs.optional)
    elif factors or needs.weighting.is_sampling:
        found = source.fold(needs.columns, partial(_survey_table, needs, context, factors), SampleLevels.merge)
    if found is not None:
        _check_survey(found, sample, source)
        if needs.weighting.is_sampling:  # scaled once and for all, so that nothing can depend on their scale
            needs = replace(needs, weighting=replace(needs.weighting, divisor=found.weight / found.rows))
            sample = replace(sample, weighting=needs.weighting)
    levels = {variable: found.sorted_levels(variable) for variable in factors if found}
    context = _with_precisions(context, needs, sample)

    def design_of(own: Formula) -> Design:
        categories = _categories(own.outcome, levels[own.outcome], sample) if own.outcome in levels else None
        layout, offsets = _layout(own, levels, context), tuple(offset.node for offset in own.offsets)
        selection = design_of(own.selection) if own.selection else None
        if equations := {name: design_of(equation) for name, equation in own.equations.items()}:
            layout = joined(own, layout, [equation.layout for equation in equations.values()])
        return Design(needs, context, layout, layout.pieces, own.outcome, offsets, categories, selection, equations)

    design = design_of(formula)
    return Prepared(Rows(source, design, matrix_of(design, sample) if head is source else None), found, notes)


def _survey_table(needs: Needs, context: Context, factors: tuple[Variable, ...], table: DataTable) -> SampleLevels:
    return survey(table_sample(needs, context, table), factors, needs.optional)


def _check_survey(found: SampleLevels, sample: Sample, source: Source) -> None:
    if not found.nobs:
        raise no_rows(found.dropped)
    found.refuse_disguised()
    for variable in sample.factors if source.path else ():
        if not sample.values.labels(variable.node).declared:
            refuse_respelt(variable, found.levels[variable])


def _categories(outcome: Variable, levels: Levels, sample: Sample) -> Categories:
    labels, is_listed = (
        sample.values.labels(outcome.node),
        is_call(outcome.node, "C") and "levels" in outcome.node.named,
    )
    is_ordered = is_listed or labels.ordered or all(isinstance(level, Real) for level in levels)
    if not is_ordered and (codes := labels.labelled_numbers(as_amounts=True)):
        _require_answers(outcome, levels, dict(zip(labels.levels, codes, strict=True)))
        levels, is_ordered = tuple(in_level_order(levels)), True
    levels = arrange(outcome, levels)
    return Categories(levels, is_ordered, contrast_of(outcome, levels).base)


def _require_answers(outcome: Variable, levels: Levels, codes: Mapping[object, float]) -> None:
    """Value labels are ranked by their codes, unless one is for no answer."""
    if unanswered := [level for level in levels if np.isnan(codes[level])]:
        raise DataError(
            f"{outcome.label} has the label {unanswered[0]}, which is no answer and so has no place among the others. "
            f"Leave those rows out with where=, or make the outcome number({outcome.node}).",
            outcome.node.span,
        )


def _layout(formula: Formula, levels: dict[Variable, Levels], context: Context) -> Layout:
    if not levels and not context.learned:
        return lay_out(formula, (), "")
    levels = {variable: levels[variable] for variable in formula.variables if variable in levels}
    bases = {variable: context.learned.get(variable.node) for variable in formula.variables}
    widths = {variable: basis.width for variable, basis in bases.items() if isinstance(basis, Basis) and basis.width}
    shapes: Shapes = (*levels.items(), *widths.items())
    return lay_out(formula, shapes, spelling_of(levels))


def _with_precisions(context: Context, needs: Needs, sample: Sample) -> Context:
    """For new rows, which may hold the same numbers as doubles. A plain regressor is neither compared nor named."""
    names = _compared_or_named(needs, sample.factors)
    narrow = {name: bits for name in names if (bits := sample.values.table.precision(name)) < DOUBLE}
    return replace(context, precisions=narrow) if narrow else context


@lru_cache(maxsize=128)
def _compared_or_named(needs: Needs, factors: tuple[Variable, ...]) -> tuple[str, ...]:
    return columns_of(*(node for node in needs.nodes if node.children), *(v.node for v in (*factors, *needs.groups)))


def _with_row(error: NotNumbers, table: DataTable) -> DataError:
    node, level = error.example
    rows = np.flatnonzero(table.labels(node.name).codes == level) if isinstance(node, Name) else np.empty(0)
    return error.in_row(table.row_name(int(rows[0]))) if len(rows) else error


def no_rows(dropped: Counter[str]) -> DataError:
    causes = [f"{counted(count, 'row')} because {cause}" for cause, count in dropped.items()]
    return DataError(f"No rows are left to fit. Dropped: {listing(causes)}." if causes else "The data have no rows.")
