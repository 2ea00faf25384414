"""The variables, groups and rows behind a table of summary statistics or of balance."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from betahat import limits
from betahat.data.labels import level_text
from betahat.data.table import DataTable, Source
from betahat.design.coding import arrange, places_among
from betahat.design.factors import SampleLevels, refuse_split_groups, survey
from betahat.design.mentions import check_levels
from betahat.design.residence import other_rows_needed, settled
from betahat.design.rows import table_sample
from betahat.design.sample import Needs, Sample, columns_of, dropped_notes
from betahat.design.schema import learn
from betahat.design.spelling import refuse_respelt
from betahat.design.values import Context, Values
from betahat.errors import DataError, Span, SpecError, listing
from betahat.estimation.model import WrittenWeights, as_expression, option_variable
from betahat.estimation.presentation import CellFormat
from betahat.habits.options import not_text
from betahat.language.column_lists import listed_columns
from betahat.language.nodes import Call, Chain, Dot, Node, Prefix, is_call, is_chain
from betahat.language.parser import parse_expression
from betahat.language.terms import Expander, Term, summands
from betahat.language.vocabulary import Variable, Vocabulary, joins_ids
from betahat.numerics.arrays import Floats, Integers
from betahat.options.tables import ROW_OPTIONS
from betahat.planner.planning import Functions
from betahat.postestimation.variables import is_condition, label_of, uncoded
from betahat.reporting.tables.text import item_spans

T = TypeVar("T")
Text = str | Span
Listed = Text | Sequence[Text] | None  # variables; None for every column

_MOST_UNASKED_LEVELS = 20  # text with more is likelier a name or an id


class Quantity(NamedTuple):
    """A row of the table: a number, or the dummy for one level of a factor."""

    variable: Variable
    levels: tuple[object, ...] = ()
    place: int = 0

    @property
    def name(self) -> str:
        return (
            f"{shown_name(self.variable)}[{level_text(self.levels[self.place])}]"
            if self.levels
            else self.variable.label
        )

    def label(self, style: CellFormat) -> str:
        if self.name in style.labels or not self.levels:
            return style.name(self.name)
        return f"{style.name(shown_name(self.variable))}: {level_text(self.levels[self.place])}"

    def of(self, sample: Sample) -> Floats:
        """In each row; not finite where it is missing."""
        if not self.levels:
            with np.errstate(all="ignore"):
                return sample.values.numbers(self.variable.node, sample.rows())
        labels = sample.values.labels(self.variable.node)[sample.rows()]
        return labels.spread(places_among(labels.levels, self.levels) == self.place)


@dataclass(frozen=True)
class Grouped:
    """`by` and its levels, of which there are none without it. It travels to Dask's workers."""

    by: Variable | None
    levels: tuple[object, ...]

    def codes(self, sample: Sample) -> Integers:
        if self.by is None:
            return np.zeros(len(sample), dtype=np.intp)
        labels = sample.values.labels(self.by.node)[sample.rows()]
        return places_among(labels.levels, self.levels).take(labels.codes)

    def headings(self, style: CellFormat) -> list[str]:
        """A bare 0 or 1 would say nothing, so a number has its variable's name. A label for g[1] replaces either."""
        if self.by is None:
            return []
        name, is_binary = shown_name(self.by), is_condition(uncoded(self.by))

        def heading(level: object) -> str:
            if is_binary:
                return style.name(name) if level else f"not {style.name(name)}"
            return level if isinstance(level, str) else f"{style.name(name)} = {level_text(level)}"

        return [style.labels.get(f"{name}[{level_text(level)}]", str(heading(level))) for level in self.levels]


@dataclass(frozen=True)
class Subjects:
    """A row that lacks one variable still counts for the others."""

    source: Source
    needs: Needs
    context: Context
    quantities: tuple[Quantity, ...]
    grouped: Grouped
    notes: tuple[str, ...]

    def fold(self, summarise: Callable[[Sample], T], merge: Callable[[T, T], T]) -> T:
        return self.source.fold(self.needs.columns, partial(_summarised, self.needs, self.context, summarise), merge)


def _summarised(needs: Needs, context: Context, summarise: Callable[[Sample], T], table: DataTable) -> T:
    return summarise(table_sample(needs, context, table))


def shown_name(variable: Variable) -> str:
    """Without any C() that only makes it a factor."""
    is_written = is_call(variable.node, "C") and variable.label.startswith("C(")
    return label_of(uncoded(variable)) if is_written else variable.label


def text_option(options: Mapping[str, Any], name: str, example: str) -> Text | None:
    if not isinstance(given := options.get(name), str | Span | None):
        raise not_text(name, given, example)
    return given


def subjects_of(
    source: Source,
    vocabulary: Vocabulary,
    listed: Listed,
    options: Mapping[str, Any],
    functions: Functions,
    style: CellFormat,
    others: Sequence[Term] = (),
) -> Subjects:
    """Every row must have the `others`, such as strata and clusters."""
    texts = {name: text_option(options, name, own.example) for name, own in ROW_OPTIONS.items()}
    weights = WrittenWeights.of(texts.pop("weights"), vocabulary)
    given = {name: option_variable(text, vocabulary) for name, text in texts.items() if text is not None}
    by, where, time, unit = (given.get(name) for name in ("by", "where", "time", "unit"))
    if by and joins_ids(by.node):
        raise SpecError("by is one id. Make a column with one for each combination, or write 1000*a + b.", by.node.span)
    if by and not is_call(by.node, "C"):
        by = Variable(Call((by.node,), "C", span=by.node.span), by.label)
    groups = (*filter(None, (by, time, unit)), *(own for term in others for own in term.variables))
    taken = columns_of(*(own.node for own in (*groups, weights.variable) if own))
    variables, unasked = _variables(listed, vocabulary, [name for name in vocabulary.columns if name not in taken])
    needs = Needs(variables, groups, where, weights.variable, optional=variables, weighting=weights.weighting)
    source = settled(source, needs.columns, None, other_rows_needed(needs))
    context = learn(needs, Context(functions, time.node if time else None, unit.node if unit else None), source)
    first = Values(source.head(needs.columns), context)
    if unfit := {own: kind for own in unasked if (kind := _why_unfit(own, first))}:
        variables = tuple(own for own in variables if own not in unfit)
        needs = replace(needs, variables=variables, optional=variables)
    if not variables:
        raise SpecError("There are no variables to summarise. List some, as in wage, log(hours), region.")
    with np.errstate(all="ignore"):
        factors = tuple(own for own in variables if first.is_factor(own.node))
    notes = check_levels(needs.nodes, context, source, first)
    surveyed = partial(_survey, (*factors, *([by] if by else [])), groups if isinstance(source, DataTable) else ())
    found = source.fold(needs.columns, partial(_summarised, needs, context, surveyed), SampleLevels.merge)
    if not found.rows:
        raise DataError(" ".join(["No rows are left.", *dropped_notes(found.dropped)]))
    levels, refused = {}, dict[Variable, str]()
    for own in found.levels:
        try:
            levels[own] = _levels(own, found, is_typed=bool(source.path))
        except DataError as error:
            if own not in unasked or len(refused) == len(variables) - 1:
                raise
            refused[own] = f"Left out: {error.message}"
    quantities = [
        Quantity(own, levels[own], j) if own in factors else Quantity(own)
        for own in variables
        if own not in refused
        for j in range(len(levels[own]) if own in factors else 1)
    ]
    notes += [f"Rows where {where.label}."] if where else []
    found.dropped.pop(f"{where.label} is false" if where else "", None)
    notes += dropped_notes(found.dropped)
    notes += (
        [f"Weighted by {style.name(weights.variable.label)} ({weights.weighting.kind})."] if weights.variable else []
    )
    for kind in dict.fromkeys(unfit.values()):
        notes.append(f"Left out, as {kind}: {listing([own.label for own in unfit if unfit[own] == kind])}.")
    grouped = Grouped(by, levels[by] if by else ())
    return Subjects(source, needs, context, tuple(quantities), grouped, (*notes, *refused.values(), *weights.doubts))


def _survey(factors: tuple[Variable, ...], groups: Sequence[Variable], sample: Sample) -> SampleLevels:
    refuse_split_groups(sample, groups)
    return survey(sample, factors, factors)


def _levels(factor: Variable, found: SampleLevels, *, is_typed: bool) -> tuple[object, ...]:
    replace(found, digits={own: digits for own, digits in found.digits.items() if own == factor}).refuse_disguised()
    if len(levels := found.sorted_levels(factor, by_code=True)) > limits.CATEGORIES:
        message = f"{shown_name(factor)} has {len(levels):,} values, and a table takes {limits.CATEGORIES}. Group them."
        raise DataError(message, factor.node.span)
    if is_typed and not is_call(factor.node, "C"):
        refuse_respelt(factor, levels)
    return arrange(factor, levels)


def _why_unfit(column: Variable, first: Values) -> str:
    """What it holds, if that has no place in a table of all the columns."""
    try:
        labels = first.labels(column.node) if first.is_factor(column.node) else None
    except DataError:
        return "durations or other values that are neither numbers nor categories"
    return (
        "dates or text of many kinds"
        if labels and (labels.are_dates or len(labels.levels) > _MOST_UNASKED_LEVELS)
        else ""
    )


def _variables(listed: Listed, vocabulary: Vocabulary, rest: list[str]) -> tuple[tuple[Variable, ...], list[Variable]]:
    """All of them, and those that only a dot stands for. Commas or + part them, and other operators are arithmetic."""
    given = ["."] if listed is None else [listed] if isinstance(listed, str | Span) else listed
    if not (hasattr(given, "__iter__") and all(isinstance(own, str | Span) for own in given)):
        raise SpecError('The variables are text, as in "wage, log(hours), region", or a list of texts.')
    expander = Expander(vocabulary, rest)

    def is_list(node: Node) -> bool:
        return isinstance(node, Dot) or listed_columns(node, vocabulary) is not None

    def terms_of(node: Node) -> list[Term]:
        parts = list(summands(node)) if is_chain(node, "+") else []
        if parts and all(added for added, _ in parts):
            return [term for _, part in parts for term in terms_of(part)]
        if isinstance(node, Chain | Prefix) and not is_list(parts[0][1] if parts else node):
            return [Term.of([vocabulary.expression(node)])]
        return expander.expand(node)

    found: dict[Variable, bool] = {}
    for node in (parse_expression(item) for own in given for item in item_spans(as_expression(own, vocabulary))):
        is_dot = any(isinstance(part, Dot) for _, part in summands(node))
        for term in terms_of(node):
            if len(term.variables) > 1:
                raise SpecError(f"{term} is an interaction. For a product write a*b, and for groups use by.", node.span)
            found[term.variables[0]] = found.get(term.variables[0], True) and is_dot
    return tuple(found), [own for own, is_unasked in found.items() if is_unasked]
