"""Series as the tests of unit roots and cointegration take them."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from betahat.design.axis import TimeAxis, axis_of
from betahat.design.rows import table_sample
from betahat.design.sample import Needs, dropped_notes
from betahat.design.schema import learn, no_rows
from betahat.design.values import Context
from betahat.errors import SpecError
from betahat.estimation.model import WrittenSeries, option_variable
from betahat.language.vocabulary import Vocabulary, inputs
from betahat.numerics.arrays import Floats


@dataclass(frozen=True, eq=False)
class Observed:
    labels: tuple[str, ...]
    values: Floats  # a row for each series and a column for each period. Where one is missing, all are NaN
    axis: TimeAxis
    notes: tuple[str, ...] = ()  # on the rows that were dropped


@lru_cache(maxsize=256)
def _needs(expressions: tuple[str, ...], time: str | None, where: str | None, vocabulary: Vocabulary) -> Needs:
    variables = tuple(option_variable(text, vocabulary) for text in expressions)
    for j, variable in enumerate(variables):
        if not any(inputs(variable.node, through_lags=True)):
            raise SpecError("A series must use a column of the data.", variable.node.span)
        if variable in variables[:j]:
            raise SpecError(f"{variable.label} is named twice. Keep one.", variable.node.span)
    clock, condition = (None if text is None else option_variable(text, vocabulary) for text in (time, where))
    return Needs(variables, (clock,) if clock else (), condition)


def observe(written: WrittenSeries) -> Observed:
    expressions, table, time, where, functions, vocabulary = written
    needs = _needs(tuple(expressions), time, where, vocabulary)
    variables, clock = needs.variables, next(iter(needs.groups), None)
    table = table.head(needs.columns)
    sample = table_sample(needs, learn(needs, Context(functions, clock.node if clock else None), table), table)
    if not len(sample):
        raise no_rows(sample.dropped)
    with np.errstate(all="ignore"):
        values = np.array([sample.values.numbers(variable.node, sample.rows()) for variable in variables])
    axis = axis_of(sample)
    return Observed(tuple(own.label for own in variables), axis.spread(values), axis, dropped_notes(sample.dropped))
