"""Evaluates the variables of a model on one table."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from betahat import limits
from betahat.data.columns import DataColumn
from betahat.data.durations import in_hours
from betahat.data.labels import Labels, NotNumbers, are_zero_or_one, factorize, in_level_order
from betahat.data.table import DataTable
from betahat.design.calendar import Calendar
from betahat.design.coding import places_among
from betahat.design.custom import CustomCall, as_argument, is_custom, looks_at_other_rows
from betahat.design.dates import Dates, cycle
from betahat.design.frequency import Frequency, in_order
from betahat.design.group_means import Averaging, means_by_level
from betahat.design.times import time_levels
from betahat.design.transforms import LEARNED, Basis
from betahat.errors import DataError, SpecError, listing, quoted
from betahat.language.arithmetic import constant, evaluate, numeric, whole_number
from betahat.language.dual import Dual, through
from betahat.language.indicators import EVENT, REFERENCE_PERIOD
from betahat.language.nodes import Call, Name, Node, String, is_call
from betahat.language.numerals import looks_like_number
from betahat.language.precision import DOUBLE, precision_of
from betahat.language.vocabulary import EVER, GROUP_MEAN, OF_CALENDAR
from betahat.numerics.arrays import Floats, Integers, Positions

ALL = slice(None)
PERIOD = "period of"  # a function that no formula can name
_NO_PERIOD = -(2**62)
_DATE_PARTS = ("year", "quarter", "month")

# The calls that take one column and then fixed settings.
SIGNATURES: dict[str, inspect.Signature] = {
    **{name: inspect.signature(function) for name, function in LEARNED.items()},
    **dict.fromkeys(("number", "missing", "offset", *_DATE_PARTS), inspect.signature(lambda x: None)),
    **dict.fromkeys(("lag", "lead", "diff"), inspect.signature(lambda x, k=1: None)),
    "trend": inspect.signature(lambda: None),
    "season": inspect.signature(lambda period=None: None),
    "mean": inspect.signature(lambda x, *, by=None: None),
    EVER: inspect.signature(lambda condition, by: None),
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
    precisions: Mapping[str, int] = field(default_factory=dict)  # of the fit's columns that are less than doubles
    since_event: "Callable[[Values], Floats] | None" = None  # each row's periods since its unit was first treated


class Values:
    """Arithmetic is done a block of rows at a time. Whatever needs a whole column is done once, and kept."""

    def __init__(
        self, table: DataTable, context: Context, fitted: "Values | None" = None, averaging: Averaging | None = None
    ) -> None:
        """`fitted` are the values of the fit, if these rows are new."""
        self.table, self.context, self.fitted, self.averaging = table, context, fitted, averaging
        self._row_wise: dict[Node, bool] = {}
        self._whole: dict[Node, DataColumn] = {}
        self._labels: dict[Node, Labels] = {}

    def __len__(self) -> int:
        return len(self.table.index)

    def get(self, node: Node, rows: Positions) -> Any:
        """Float64 values, or labels. A basis gives one row for each of its columns."""
        if isinstance(node, Name):
            return column_part(self.table.column(node.name), rows)
        if isinstance(basis := self.context.learned.get(node), Basis):
            return through(basis, self.numbers(node.children[0], rows))
        value = self._evaluate(node, rows)
        if isinstance(value, Labels) or np.ndim(numeric(value, node)):
            return value
        return np.full(len(range(len(self))[rows] if isinstance(rows, slice) else rows), value, dtype=np.float64)

    def numbers(self, node: Node, rows: Positions = ALL) -> Floats:
        if self.context.learned:
            self._refuse_several(node)
        value: Floats = self.get(node, rows)
        return value if type(value) is np.ndarray else numeric(value, node)

    def condition(self, node: Node, rows: Positions = ALL) -> Floats:
        """`numbers`, where 0 and 1 are expected, and so may have value labels."""
        if self.is_factor(node) and are_zero_or_one((labels := self.labels(node)).levels):
            return labels[rows].spread(_as_numbers(labels, node))
        return self.numbers(node, rows)

    def write(self, node: Node, rows: Positions, out: Floats) -> None:
        """`numbers`, into `out`. Scattered rows of a column of doubles go straight there."""
        column = self.table.column(node.name) if isinstance(node, Name) else None
        if isinstance(column, np.ndarray) and isinstance(rows, slice):
            out[:] = column[rows]
        elif isinstance(column, np.ndarray) and column.dtype == np.float64 and column.flags.contiguous:
            column.take(cast(Integers, rows), out=out, mode="wrap")  # the default mode would buffer
        else:
            out[:] = self.numbers(node, rows)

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
        return column_part(self._whole[node], rows)

    def custom(self, node: Call, rows: Positions) -> CustomCall:
        arguments = [x.value if isinstance(x, String) else as_argument(self._evaluate(x, rows)) for x in node.operands]
        return CustomCall(node, self.context.functions, arguments, len(self))

    def is_row_wise(self, node: Call) -> bool:
        """Whether a function of the user's gives a row its value without looking at the others."""
        if node not in self._row_wise:
            with np.errstate(all="ignore"):
                self._row_wise[node] = self.custom(node, ALL).is_row_wise()
        return self._row_wise[node]

    def precision(self, node: Node) -> int:
        """New rows are compared at the fit's precision, unless their own is lower."""

        def of_column(name: str) -> int:
            own = self.table.precision(name) if name in self.table.names else DOUBLE
            return min(own, self.context.precisions.get(name, DOUBLE))

        return precision_of(node, of_column)

    def is_factor(self, node: Node) -> bool:
        return isinstance(self.get(node, slice(0)), Labels)

    def labels(self, node: Node) -> Labels:
        """The whole column as labels, even if it is numbers."""
        if node not in self._labels:
            if isinstance(node, Name):
                labels, bits = self.table.labels(node.name), self.context.precisions.get(node.name, DOUBLE)
                if bits < DOUBLE and bits < self.table.precision(node.name):
                    labels = labels.at_precision(bits)
                self._labels[node] = labels
            else:
                with np.errstate(all="ignore"):
                    value = self.get(node, ALL) if self.is_factor(node) else self.numbers(node)
                self._labels[node] = (
                    value if isinstance(value, Labels) else factorize(value).at_precision(self.precision(node))
                )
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

    @cached_property
    def calendar(self) -> Calendar:
        if (time := self.context.time) is not None:
            self.dated.check_unique(self.table, self.labels(time), has_unit=self.context.unit is not None)
        return self.dated

    @cached_property
    def dates(self) -> Dates:
        time, frequency = self.context.time, self.context.frequency
        assert time is not None
        if frequency is None:  # it is being learned
            raise SpecError("trend() and season() follow time, so they cannot make it. Give a plain column.", time.span)
        if frequency.first is None and not frequency.doubt:
            raise DataError(f"{time} has only one value, so these rows are no series in time. Check time=.", time.span)
        frequency.require_step(time)
        written = self.labels(time).used()
        times = in_order(time_levels(written, time))[0]
        are_months = all(isinstance(own, str) and len(own) == len("1990-03") for own in written.levels[:1])
        return Dates(times, frequency.periods_of(times, time), frequency, are_months)

    @cached_property
    def period_numbers(self) -> Integers:
        """Each row's period, from 0 at the first of the fit's data. A row with no time is far in the past."""
        if (time := self.context.time) is None:
            if self.fitted is not None and not self.table.index.equals(self.fitted.table.index):
                raise DataError(
                    "Without time= there is no telling where in trend() or season() new rows stand. Fit with time=, "
                    "or for the periods after the sample use forecast."
                )
            return self.dated.periods
        periods, times = self.dates.periods, self.labels(time).used()
        return np.append(periods[in_order(time_levels(times, time))[1]], _NO_PERIOD).take(times.codes)

    def require_step(self) -> None:
        if self.context.time is not None and self.context.frequency is not None and self.dated.length > 1:
            self.context.frequency.require_step(self.context.time)

    @np.errstate(all="ignore")
    def _evaluate(self, node: Node, rows: Positions) -> Any:
        return evaluate(node, lambda leaf: self.leaf(leaf, rows), self.precision)

    def _refuse_several(self, node: Node) -> None:
        if getattr(self.context.learned.get(node), "width", None):
            raise SpecError(f"{node} makes several columns, so it can stand only as a term.", node.span)

    def _compute(self, node: Call) -> DataColumn:
        if is_custom(node):
            call = self.custom(node, ALL)
            if self.fitted is not None and len(self) and not self.fitted.custom(node, ALL).extends_to(call):
                raise looks_at_other_rows(node, "in new rows")
            assert not isinstance(call.result, Dual)
            return call.result
        if node.function in OF_CALENDAR:
            return self._season(node) if node.function == "season" else self._trend()
        inner = node.operands[0]
        if node.function == "offset":
            raise SpecError("An offset is added to the other terms, as in y ~ x + offset(w).", node.span)
        if node.function == "C":
            return replace(self.labels(inner), declared=True)
        if node.function == EVENT:
            return self._event(inner)
        if node.function == GROUP_MEAN:
            return self._group_mean(*node.operands)
        if node.function == EVER:
            return self._ever(*node.operands)
        if node.function == PERIOD:
            return self.dated.by_period(self.labels(inner))
        if node.function in _DATE_PARTS:
            dates = self.labels(inner)
            if not hasattr(levels := time_levels(dates, inner), node.function):
                raise DataError(f"{node.function}() needs dates, but {inner} holds numbers.", node.span)
            return dates.spread(getattr(levels, node.function))
        value = self.labels(inner) if self.is_factor(inner) else self.numbers(inner)
        if node.function == "lag":
            return self._lagged(value, int(constant(node.operands[1])))
        if node.function == "missing":
            return value.codes < 0 if isinstance(value, Labels) else np.isnan(value)
        assert node.function == "number"
        return value.spread(_as_numbers(value, inner)) if isinstance(value, Labels) else value.copy()

    def _event(self, treatment: Node) -> Floats:
        """Until the estimator has dated the units from its sample, every row that has a treatment is a reference."""
        if self.context.since_event:
            return self.context.since_event(self)
        try:
            return 0 * self.condition(treatment) + REFERENCE_PERIOD
        except NotNumbers as error:
            if error.example[0] != treatment:
                raise
            levels = listing([*map(quoted, in_level_order(self.labels(treatment).used().levels))])
            raise DataError(
                f"event() needs a treatment that is 0 or 1, but {treatment} holds {levels}. Write "
                f'event({treatment} == "..."), with the one that means treated.',
                treatment.span,
            ) from None

    def _trend(self) -> Floats:
        return np.where(self.period_numbers == _NO_PERIOD, np.nan, self.period_numbers + 1.0)

    def _season(self, node: Call) -> Labels:
        usual = self.context.frequency.season if self.context.frequency else 1
        length = whole_number(node.operands[0], "The season's length", 2, limits.SEASON) if node.operands else usual
        periods = self.period_numbers
        if length == 1:
            cause = f"{self.context.time} has no seasons" if self.context.time else "there is no calendar"
            cure = "Give time= a column of quarters, months or days, or give the season's length, as in season(4)."
            raise DataError(f"season() cannot be made, because {cause}. {cure}", node.span)
        known = np.where(periods == _NO_PERIOD, 0, periods)
        seasons = (self.dates.seasons(known) if length == usual and (periods != _NO_PERIOD).any() else None) or cycle(
            known, length
        )
        return replace(seasons, codes=np.where(periods == _NO_PERIOD, -1, seasons.codes))

    def _means_by_level(self, x: Node, by: Node) -> Floats:
        rows, weights = self.averaging or Averaging()
        return means_by_level(self.numbers(x), self.labels(by), self.numbers(weights) if weights else None, rows)

    def _group_mean(self, x: Node, by: Node) -> Floats:
        """In new rows, a group that the fit has keeps the fit's mean. Any other has that of its new rows."""
        groups, means = self.labels(by), self._means_by_level(x, by)
        if self.fitted is None:
            return np.where(np.isfinite(self.numbers(x)), groups.spread(means), np.nan)
        places = places_among(groups.levels, self.fitted.labels(by).levels, self.precision(by))
        known = np.append(self.fitted._means_by_level(x, by), np.nan)[places]
        return groups.spread(np.where(np.isnan(known), means, known))

    def _ever_by_level(self, condition: Node, by: Node) -> Floats:
        holds = self.condition(condition)
        return np.ceil(means_by_level(np.where(np.isnan(holds), np.nan, holds != 0), self.labels(by), None, None))

    def _ever(self, condition: Node, by: Node) -> Floats:
        """Whether it holds in any of the group's rows, in the sample or not. New rows add to those of the fit."""
        groups, found = self.labels(by), self._ever_by_level(condition, by)
        if self.fitted is not None:
            places = places_among(groups.levels, self.fitted.labels(by).levels, self.precision(by))
            found = np.fmax(found, np.append(self.fitted._ever_by_level(condition, by), np.nan)[places])
        return groups.spread(found)

    def _lagged(self, value: Labels | Floats, lag: int) -> DataColumn:
        """The same unit's value so many periods before; missing where it has no such row."""
        frequency = self.context.frequency
        calendar, periods = self.calendar, frequency.periods_in(lag) if frequency else lag
        if lag:
            self.require_step()
        if calendar.is_consecutive and not isinstance(value, Labels) and 0 < periods < len(self):
            return np.concatenate([np.full(periods, np.nan), value[:-periods]])
        earlier = calendar.earlier(periods)
        if isinstance(value, Labels):
            return replace(value, codes=np.append(value.codes, -1)[earlier])
        return np.asarray(np.append(value, np.nan)[earlier])


def is_lag(node: Node) -> bool:
    return is_call(node, "lag")


def column_part(column: DataColumn, rows: Positions) -> Any:
    if isinstance(column, Labels):
        return column[rows]
    # `take` is quicker than indexing, but first copies the whole of a column that is not contiguous.
    part = column[rows] if isinstance(rows, slice) or not column.flags.contiguous else column.take(rows)
    return part.astype(np.float64, copy=False)


def _as_numbers(labels: Labels, node: Node) -> ArrayLike:
    """A number for each level. Times and durations become hours, and words missing values."""
    levels = labels.levels
    if isinstance(levels, pd.PeriodIndex):
        return levels.astype(np.int64)
    if isinstance(levels, pd.DatetimeIndex):
        return (levels.tz_localize(None) - pd.Timestamp("1970-01-01")) / pd.Timedelta(days=1)
    if labelled := labels.labelled_numbers(as_amounts=True):
        return labelled
    numbers, clocks = [], {}
    for at, level in enumerate(levels):
        try:
            numbers.append(float(level))
        except (TypeError, ValueError):
            if looks_like_number(str(level)):
                message = f"{node} holds {level!r}, which is not a plain number. Remove its symbols and separators."
                raise DataError(message, node.span) from None
            numbers.append(np.nan)
            if (hours := in_hours(level)) is not None:
                clocks[at] = hours
    if clocks and (plain := np.flatnonzero(np.nan_to_num(numbers))).size:
        found = f"{node} holds both {levels[min(clocks)]!r} and {levels[plain[0]]!r}"
        raise DataError(f"{found}, which has no unit. Write the whole column one way.", node.span)
    return [clocks.get(at, number) for at, number in enumerate(numbers)]
