"""Evaluates the variables of a model on one table."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from betahat.data.columns import Column, convert
from betahat.data.labels import NUMBER_LIKE, Labels, factorize
from betahat.data.table import Table
from betahat.design.calendar import Calendar
from betahat.design.frequency import Frequency
from betahat.design.times import time_levels
from betahat.design.transforms import LEARNED, Basis
from betahat.errors import DataError, SpecError
from betahat.language.arithmetic import constant, evaluate, numeric
from betahat.language.dual import through
from betahat.language.nodes import Call, Name, Node, String, is_call
from betahat.language.vocabulary import CUSTOM
from betahat.numerics.arrays import Floats, Integers, Positions

ALL = slice(None)
PERIOD = "period of"  # a function that no formula can name
_DATE_PARTS = ("year", "quarter", "month")

# The calls that take one column and then fixed settings.
SIGNATURES: dict[str, inspect.Signature] = {
    **{name: inspect.signature(function) for name, function in LEARNED.items()},
    **dict.fromkeys(("number", "missing", "offset", *_DATE_PARTS), inspect.signature(lambda x: None)),
    **dict.fromkeys(("lag", "lead", "diff"), inspect.signature(lambda x, k=1: None)),
    "C": inspect.signature(lambda x, contrast=None, ref=None, levels=None: None),
}


@dataclass(frozen=True)
class Context:
    """Everything beside the table that a variable's value depends on."""

    functions: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    time: Node | None = None
    unit: Node | None = None
    frequency: Frequency | None = None
    learned: Mapping[Node, Basis | float] = field(default_factory=dict)


class Values:
    """Arithmetic is done a block of rows at a time. Whatever needs a whole column is done once, and kept."""

    def __init__(self, table: Table, context: Context) -> None:
        self.table, self.context = table, context
        self._whole: dict[Node, Column] = {}
        self._labels: dict[Node, Labels] = {}

    def __len__(self) -> int:
        return len(self.table.index)

    def get(self, node: Node, rows: Positions) -> Any:
        """Float64 values, or labels. A basis gives one row for each of its columns."""
        if isinstance(node, Name):
            return _part(self.table.column(node.name), rows)
        if isinstance(basis := self.context.learned.get(node), Basis):
            return through(basis, self.numbers(node.children[0], rows))
        value = evaluate(node, lambda leaf: self.leaf(leaf, rows))
        if isinstance(value, Labels) or np.ndim(numeric(value, node)):
            return value
        return np.full(len(range(len(self))[rows] if isinstance(rows, slice) else rows), value, dtype=np.float64)

    def numbers(self, node: Node, rows: Positions = ALL) -> Floats:
        if self.context.learned:
            self._refuse_several(node)
        value: Floats = self.get(node, rows)
        return value if type(value) is np.ndarray else numeric(value, node)

    def leaf(self, node: Node, rows: Positions) -> Any:
        self._refuse_several(node)
        if isinstance(learned := self.context.learned.get(node), float):
            return learned
        if isinstance(node, Name) or learned is not None:
            return self.get(node, rows)
        if node not in self._whole:
            assert isinstance(node, Call)
            with np.errstate(all="ignore"):
                self._whole[node] = self._compute(node)
        return _part(self._whole[node], rows)

    def is_factor(self, node: Node) -> bool:
        return isinstance(self.get(node, slice(0)), Labels)

    def labels(self, node: Node) -> Labels:
        """The whole column as labels, even if it is numbers."""
        if node not in self._labels:
            if isinstance(node, Name):
                self._labels[node] = self.table.labels(node.name)
            else:
                with np.errstate(all="ignore"):
                    value = self.get(node, ALL) if self.is_factor(node) else self.numbers(node)
                self._labels[node] = value if isinstance(value, Labels) else factorize(value)
        return self._labels[node]

    @cached_property
    def dated(self) -> Calendar:
        """Every row's unit and period, which other rows may share."""
        time, unit, frequency = self.context.time, self.context.unit, self.context.frequency
        units = np.zeros(len(self), dtype=np.intp) if unit is None else self.labels(unit).codes
        if time is None or frequency is None:
            return Calendar.by_row_order(units)
        times = self.labels(time).used()
        return Calendar.by_ticks(units, times.codes, frequency.ticks(times, time), frequency.step)

    @property
    def periods(self) -> Integers:
        return self.dated.periods

    @cached_property
    def calendar(self) -> Calendar:
        if (time := self.context.time) is not None:
            self.dated.check_unique(self.table, self.labels(time), has_unit=self.context.unit is not None)
        return self.dated

    def require_step(self) -> None:
        if self.context.time is not None and self.context.frequency is not None and self.dated.length > 1:
            self.context.frequency.require_step(self.context.time)

    def _refuse_several(self, node: Node) -> None:
        if getattr(self.context.learned.get(node), "width", None):
            raise SpecError(f"{node} makes several columns, so it can stand only as a term.", node.span)

    def _compute(self, node: Call) -> Column:
        if node.function.startswith(CUSTOM):
            arguments = [x.value if isinstance(x, String) else self._for_custom(x) for x in node.operands]
            result = call_custom(node, self.context, arguments)
            if np.shape(result) != (len(self),):
                name = node.function.removeprefix(CUSTOM)
                raise DataError(
                    f"{name} must return one value for each row, but gave shape {np.shape(result)}.", node.span
                )
            return convert(node.text, pd.Series(result, copy=True))
        inner = node.operands[0]
        if node.function == "offset":
            raise SpecError("An offset is added to the other terms, as in y ~ x + offset(w).", node.span)
        if node.function == "C":
            return replace(self.labels(inner), declared=True)
        if node.function == PERIOD:
            return self.dated.by_period(self.labels(inner))
        if node.function in _DATE_PARTS:
            dates = self.labels(inner)
            if not hasattr(levels := time_levels(dates, inner), node.function):
                raise DataError(f"{node.function}() needs dates, but {inner} holds numbers.", node.span)
            return dates.spread(getattr(levels, node.function))
        value = self.labels(inner) if self.is_factor(inner) else self.numbers(inner)
        if node.function == "lag":
            earlier = self.calendar.earlier(periods := int(constant(node.operands[1])))
            if periods:
                self.require_step()
            if isinstance(value, Labels):
                return replace(value, codes=np.append(value.codes, -1)[earlier])
            return np.asarray(np.append(value, np.nan)[earlier])
        if node.function == "missing":
            return value.codes < 0 if isinstance(value, Labels) else np.isnan(value)
        assert node.function == "number"
        return value.spread(_as_numbers(value, inner)) if isinstance(value, Labels) else value.copy()

    def _for_custom(self, node: Node) -> Any:
        value = evaluate(node, lambda leaf: self.leaf(leaf, ALL))
        if isinstance(value, Labels):
            return np.append(value.levels.to_numpy(dtype=object), [None]).take(value.codes)
        # A copy, since the function may write to its argument.
        return np.array(value) if np.ndim(value) else int(value) if float(value).is_integer() else value


def call_custom(node: Call, context: Context, arguments: list[Any]) -> Any:
    name, count = node.function.removeprefix(CUSTOM), len(node.positional)
    try:
        return context.functions[name](*arguments[:count], **dict(zip(node.keywords, arguments[count:], strict=True)))
    except Exception as error:
        raise DataError(f"Your function {name} failed with {type(error).__name__}: {error}", node.span) from error


def is_custom(node: Node) -> bool:
    return isinstance(node, Call) and node.function.startswith(CUSTOM)


def is_lag(node: Node) -> bool:
    return is_call(node, "lag")


def _part(column: Column, rows: Positions) -> Any:
    if isinstance(column, Labels):
        return column[rows]
    # `take` is quicker than indexing, but first copies the whole of a column that is not contiguous.
    part = column[rows] if isinstance(rows, slice) or not column.flags.contiguous else column.take(rows)
    return part.astype(np.float64, copy=False)


def _as_numbers(labels: Labels, node: Node) -> Any:
    """A number for each level. Words become missing values."""
    levels = labels.levels
    if isinstance(levels, pd.PeriodIndex):
        return levels.asi8
    if isinstance(levels, pd.DatetimeIndex):
        return (levels.tz_localize(None) - pd.Timestamp("1970-01-01")) / pd.Timedelta(days=1)
    if labelled := labels.labelled_numbers:
        return labelled
    numbers = []
    for level in levels:
        try:
            numbers.append(float(level))
        except (TypeError, ValueError):
            if NUMBER_LIKE.fullmatch(str(level)):
                message = f"{node} holds {level!r}, which is not a plain number. Remove its symbols and separators."
                raise DataError(message, node.span) from None
            numbers.append(np.nan)
    return numbers
