"""Splits the rows of a table by the levels of some variables."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from betahat import limits
from betahat.data.labels import Labels, in_level_order
from betahat.data.part import PartOfTable
from betahat.data.table import DataTable
from betahat.design.coding import places_among
from betahat.design.custom import is_custom
from betahat.design.factors import refuse_split_groups
from betahat.design.residence import settled
from betahat.design.rows import table_sample
from betahat.design.sample import Needs, Sample, dropped_notes
from betahat.design.schema import calls_in, learn, no_rows
from betahat.design.transforms import LEARNED
from betahat.design.values import Context
from betahat.errors import DataError, Span, SpecError
from betahat.estimation.model import Model, as_expression
from betahat.job import Job
from betahat.language.nodes import Chain, Name, Node, Number, is_call
from betahat.language.parser import parse_expression
from betahat.language.terms import Term
from betahat.language.vocabulary import EVER, OF_CALENDAR, Variable, Vocabulary, inputs, joins_ids
from betahat.numerics.arrays import Integers
from betahat.numerics.groups import is_nested
from betahat.postestimation.group import Group

_PLACE = "the group's place"  # a column that is added to the table


def by_variables(by: object, vocabulary: Vocabulary) -> tuple[Variable, ...]:
    """One expression or several: in a list, or joined by commas. Plain columns may be joined by : or + as well."""
    texts: Sequence[Any] = [by] if isinstance(by, Span) or not isinstance(by, list | tuple) else by
    if not texts or not all(isinstance(text, str | Span) for text in texts):
        raise SpecError('by is text, as in by="region", or a list of such, so that rows cannot be misaligned.')
    listed = [node for text in texts for node in _expressions(as_expression(text, vocabulary))]
    nodes = [own for node in listed for own in (node.children if joins_ids(node) else [node])]
    variables = tuple(dict.fromkeys(map(vocabulary.expression, nodes)))
    for variable in variables:
        if not any(inputs(variable.node, through_lags=True)):
            raise SpecError("by must use a column of the data, written without quotes.", variable.node.span)
    return variables


def _expressions(text: str | Span) -> tuple[Node, ...]:
    try:
        return (parse_expression(text),)
    except SpecError:
        with suppress(SpecError):
            listed = parse_expression(f"c({text.text if isinstance(text, Span) else text}\n)")
            if is_call(listed, "c") and len(listed.operands) > 1 and not listed.keywords:
                return listed.operands
        raise


@dataclass(frozen=True, eq=False)
class Partition:
    """The groups, in the order of their levels."""

    table: DataTable
    by: tuple[Variable, ...]
    levels: list[Hashable]  # tuples, if there are several variables
    places: Integers  # each row's group, or -1
    notes: tuple[str, ...]

    def group(self, level: Hashable) -> Group:
        return Group(self.by, level)

    @cached_property
    def _tables(self) -> list[DataTable]:
        """The rows are sorted once, so that each group's columns are views."""
        counts = np.bincount(self.places + 1, minlength=len(self.levels) + 1)
        narrow = self.places.astype(np.min_scalar_type(-len(self.levels)))  # which NumPy sorts by radix
        in_order = PartOfTable(self.table, np.argsort(narrow, kind="stable")[counts[0] :])
        ends = np.cumsum(counts[1:]).tolist()
        return [PartOfTable(in_order, slice(*pair)) for pair in zip([0, *ends], ends, strict=False)]

    @cached_property
    def _marked(self) -> DataTable:
        """A copy, as the sorted rows are, so that the caller's later changes cannot reach it."""
        return PartOfTable(self.table, np.arange(len(self.places)), {_PLACE: self.places})

    def jobs(self, job: Job) -> list[Job]:
        """A group's rows are its data. But where lags or ever() reach into other groups, it is chosen as by `where`."""
        model = job.resolved.model
        if not (self._cuts_lags(model, job) or self._cuts_ever(model, job)):
            return [replace(job, source=table) for table in self._tables]
        models = [_confined(model, place, str(self.group(level))) for place, level in enumerate(self.levels)]
        return [replace(job, source=self._marked, resolved=job.resolved._replace(model=own)) for own in models]

    def _cuts_ever(self, model: Model, job: Job) -> bool:
        for by in (Variable(call.operands[1], "") for call in calls_in(model.needs) if call.function == EVER):
            known = table_sample(Needs(groups=(by,)), Context(job.functions), self.table)
            groups = known.groups(Term.of([by]))
            if not is_nested(groups.codes, len(groups.levels), self.places[known.rows()]):
                return True
        return False

    def _cuts_lags(self, model: Model, job: Job) -> bool:
        """Whether time dates each row of a unit in the whole table, and some unit has rows in several groups."""
        if model.time is None or not any(call.function == "lag" for call in calls_in(model.needs)):
            return False
        clock = tuple(filter(None, (model.unit, model.time)))
        dated = table_sample(Needs(groups=clock), Context(job.functions), self.table)
        if len(dated.groups(Term.of(clock)).levels) < len(dated):
            return False
        places = self.places[dated.rows()]
        units = dated.groups(Term.of([model.unit])).codes if model.unit else np.zeros(len(dated), dtype=np.intp)
        return not is_nested(units, int(units.max(initial=0)) + 1, places)


def _confined(model: Model, place: int, label: str) -> Model:
    node: Node = Chain((Name(_PLACE), Number(float(place))), ("==",))
    if where := model.needs.where:
        node, label = Chain((node, where.node), ("&",), span=where.node.span), f"{label} & ({where.label})"
    return replace(model, needs=replace(model.needs, where=Variable(node, label)))


def partition(by: object, jobs: Sequence[Job]) -> Partition:
    """For jobs that differ only in their formulas. A level that `where` leaves no row of is no group."""
    model, functions = jobs[0].resolved.model, jobs[0].functions
    variables = by_variables(by, model.vocabulary)
    needs = Needs(groups=variables)
    table = _in_memory(jobs[0], [*needs.columns, *(name for job in jobs for name in job.columns)])
    time, unit = (variable.node if variable else None for variable in (model.time, model.unit))
    follows_time = any(call.function in ("lag", *OF_CALENDAR) for call in calls_in(needs))
    context = learn(needs, Context(functions, time, unit) if follows_time else Context(functions), table)
    sample = chosen = table_sample(needs, context, table)
    refuse_split_groups(sample, variables)
    dropped = sample.dropped
    if (where := model.needs.where) and _is_row_wise(where):
        chosen = table_sample(replace(needs, where=where), context, table)
        dropped = chosen.dropped - table_sample(Needs(where=where), context, table).dropped
    if not len(chosen):
        raise no_rows(chosen.dropped)
    groups = sample.groups(Term.of(variables))
    codes = np.full(len(sample.values), -1)
    codes[sample.rows()] = groups.codes
    wanted = np.flatnonzero(np.bincount(codes[chosen.rows()]))
    _check_count(len(wanted), len(jobs), variables)
    wanted = wanted[_order(sample, variables, groups, wanted)]
    places = np.full(len(groups.levels) + 1, -1)
    places[wanted] = np.arange(len(wanted))
    return Partition(table, variables, groups.levels[wanted].tolist(), places[codes], dropped_notes(dropped))


def _in_memory(job: Job, columns: Sequence[str]) -> DataTable:
    columns = list(dict.fromkeys(columns))
    source = settled(job.source, columns, job.stream, "by", "Or fit each group by itself, with where.")
    return source.head(columns)


def _is_row_wise(variable: Variable) -> bool:
    """Whether it has the same value in a group's own table as in the whole."""
    calls = calls_in(Needs(where=variable))
    return not any(is_custom(call) or call.function in ("lag", EVER, *LEARNED, *OF_CALENDAR) for call in calls)


def _check_count(groups: int, formulas: int, by: Sequence[Variable]) -> None:
    if groups * formulas > limits.MODELS:
        raise DataError(
            f"{Term.of(by)} forms {groups:,} groups, so there would be {groups * formulas:,} models, past the limit of "
            f"{limits.MODELS:,}. Make wider groups, or choose some with where.",
            by[0].node.span,
        )


def _order(sample: Sample, by: Sequence[Variable], groups: Labels, wanted: Integers) -> Integers:
    """As a factor's levels are sorted, unless the data declare an order. The first variable is slowest."""
    example = np.empty(len(groups.levels), dtype=np.intp)
    example[groups.codes] = np.arange(len(sample))
    ranks = []
    for variable in by:
        own = sample.groups(Term.of([variable]))
        codes = own.codes[example[wanted]]
        ranks.append(
            codes if own.ordered else places_among(own.levels, tuple(in_level_order(own.levels.tolist())))[codes]
        )
    return np.lexsort(ranks[::-1])
