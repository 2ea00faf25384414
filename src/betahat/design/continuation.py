"""Joins the last rows of a series to the values that are known of its coming periods."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from betahat.data.columns import DataColumn, Stored
from betahat.data.labels import Labels, whole_numbers
from betahat.data.table import DataTable
from betahat.design.axis import TimeAxis
from betahat.design.frequency import in_order
from betahat.design.sample import columns_of
from betahat.design.times import Times, time_levels
from betahat.design.values import Values
from betahat.errors import DataError
from betahat.language.nodes import Name
from betahat.numerics.arrays import Integers, Mask


def steps_ahead(rows: Values, fitted: Values, axis: TimeAxis, steps: int) -> Integers:
    """Which coming period each row is, from 0. New rows go by their times, or without any in order."""
    time, first = fitted.context.time, axis.start + axis.length
    if rows is fitted:
        return fitted.period_numbers - first
    if time is not None and set(columns_of(time)) <= set(rows.table.names):
        _ = rows.calendar  # which refuses a repeated period
        return rows.period_numbers - first
    if time is None and axis.is_dated and isinstance(rows.table.index, pd.DatetimeIndex | pd.PeriodIndex):
        return _periods_of(rows.table.index, axis) - first
    if len(rows) > steps and rows.table.index[: len(fitted)].equals(fitted.table.index):  # the data again, or more
        periods = fitted.period_numbers
        return np.concatenate([periods, periods.max() + 1 + np.arange(len(rows) - len(fitted))]) - first
    return np.arange(len(rows))


def _periods_of(index: Times, axis: TimeAxis) -> Integers:
    if not index.is_unique or index.hasnans:
        raise DataError("The index of the new rows repeats a date, or lacks one. Give one row for each period.")
    dates, places = in_order(index)
    return np.asarray(axis.dates.frequency.periods_of(dates, Name("the index"))[places])


def rows_by_step(rows: Values, fitted: Values, axis: TimeAxis, steps: int) -> Integers:
    """The row that stands for each coming period, or −1."""
    ahead = steps_ahead(rows, fitted, axis, steps)
    found, wanted = np.full(steps, -1), np.flatnonzero((ahead >= 0) & (ahead < steps))
    found[ahead[wanted]] = wanted
    return found


@dataclass(frozen=True, eq=False)
class Continuation:
    """The data's rows of the last `back` periods of the axis, then one row for each of `ahead` more."""

    fitted: Values
    axis: TimeAxis
    back: int
    ahead: int
    new: Values | None
    withheld: Mapping[str, int]
    later_columns: set[str] = field(default_factory=set, init=False)

    @cached_property
    def _past_rows(self) -> Integers:
        periods, end = self.fitted.period_numbers, self.axis.start + self.axis.length
        rows = np.flatnonzero((max(end - self.back, 0) <= periods) & (periods < end))
        return rows[np.argsort(periods[rows])]

    @cached_property
    def periods(self) -> Integers:
        coming = self.axis.start + self.axis.length + np.arange(self.ahead)
        return np.concatenate([self.fitted.period_numbers[self._past_rows], coming])

    def table(self, names: Sequence[str]) -> DataTable:
        columns = {name: _stored(self._column(name)) for name in names}
        return DataTable(names, lambda _: columns, index=whole_numbers(0, len(self.periods)))

    def _column(self, name: str) -> DataColumn:
        own = self.fitted.table.column(name)
        return _joined(name, _taken(own, self._past_rows), self._coming(name, own))

    def _coming(self, name: str, own: DataColumn) -> DataColumn:
        if not (readable := self.withheld.get(name, self.ahead)):
            return _taken(own, np.full(self.ahead, -1))
        if self.fitted.context.time == Name(name):
            times = self.axis.dates.as_written(self.periods[-self.ahead :])
            if times is not None and isinstance(own, Labels):
                return Labels(np.arange(self.ahead), times)
            if times is not None:
                return times.to_numpy(dtype=np.float64)
        source = self.new if self.new is not None and name in self.new.table.names else self.fitted
        rows = rows_by_step(source, self.fitted, self.axis, self.ahead)
        rows[readable:] = -1
        coming = _taken(source.table.column(name), rows)
        if source is self.fitted and name not in self.withheld and _present(coming).any():
            self.later_columns.add(name)
        return coming


def _taken(column: DataColumn, rows: Integers) -> DataColumn:
    """Row −1 is a missing value."""
    if isinstance(column, Labels):
        return Labels(np.append(column.codes, -1)[rows], column.levels, column.declared, column.ordered)
    values = np.full(len(rows), np.nan)
    values[rows >= 0] = column[rows[rows >= 0]]
    return values


def _present(column: DataColumn) -> Mask:
    return column.codes >= 0 if isinstance(column, Labels) else ~np.isnan(column)


def _as_labels(column: DataColumn) -> Labels:
    if isinstance(column, Labels):
        return column
    codes, levels = pd.factorize(column)
    return Labels(codes, pd.Index(levels))


def _joined(name: str, past: DataColumn, coming: DataColumn) -> DataColumn:
    if not isinstance(past, Labels):
        if isinstance(coming, Labels):
            raise DataError(f"{name} is numbers in the data, but text or categories in the new rows. Make it numbers.")
        return np.concatenate([past, coming])
    coming = _as_labels(coming)
    if coming.are_dates and not past.are_dates:  # the data have them as text
        past = Labels(past.codes, pd.Index(time_levels(past, Name(name))))
    codes = np.concatenate([past.codes, np.where(coming.codes < 0, -1, coming.codes + len(past.levels))])
    return Labels(codes, past.levels, past.declared, past.ordered).relabelled(past.levels.append(coming.levels))


def _stored(column: DataColumn) -> Stored:
    if isinstance(column, Labels):
        return pd.Categorical.from_codes(column.codes, column.levels, column.ordered)
    return column
