"""Puts rows on a calendar, so that lags and serial correlation go by time within unit, in any row order."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from betahat.data.labels import Labels, level_text
from betahat.data.table import Table
from betahat.errors import DataError
from betahat.language.nodes import Node
from betahat.numerics.arrays import Integers


class Frequency(NamedTuple):
    """One period is `step` of NumPy's `unit`. Numbers and pandas periods have no unit."""

    name: str
    unit: str = ""
    step: int = 1


_COUNTED = Frequency("steps of 1")


def time_levels(time: Labels, node: Node) -> "pd.Index[Any]":
    """The distinct times, as whole numbers, periods or dates."""
    levels = time.levels
    if pd.api.types.is_numeric_dtype(levels):
        numbers = levels.to_numpy(dtype=np.float64)
        if len(odd := levels[(numbers != np.floor(numbers)) | (np.abs(numbers) > 2**61)]):
            raise DataError(f"Time must be whole numbers, periods or dates, but {node} holds {odd[0]}.", node.span)
        return levels
    if time.are_dates:
        return levels
    cure = "Convert it to whole numbers, periods or dates."
    try:
        dates = pd.to_datetime(levels, format="ISO8601", errors="coerce")
    except (TypeError, ValueError):  # as when the time zones differ
        raise DataError(f"{node} holds text that does not read as one kind of date. {cure}", node.span) from None
    if not dates.hasnans:
        return dates
    from betahat.files.dates import read_dates
    from betahat.files.style import CellError

    with suppress(CellError):
        if found := read_dates([str(level) for level in levels], None):
            return found[0]
    raise DataError(f"{node} holds the text {levels[dates.isna()][0]!r}. {cure}", node.span)


def _decoded(levels: "pd.Index[Any]") -> "pd.Index[Any]":
    """Numbers that all read as 202012 or 20201231 are months or days. Counted, they would jump at each year's end."""
    if not pd.api.types.is_numeric_dtype(levels) or not len(levels):
        return levels
    codes = levels.to_numpy(dtype=np.int64)
    if 1800_00 < codes.min() <= codes.max() < 2200_00 and ((codes - 1) % 100 < 12).all():
        return pd.PeriodIndex.from_ordinals(12 * (codes // 100 - 1970) + codes % 100 - 1, freq="M")
    if 1800_00_00 < codes.min() <= codes.max() < 2200_00_00:
        days = pd.to_datetime(pd.Index(codes).astype(str), format="%Y%m%d", errors="coerce")
        return levels if days.hasnans else days
    return levels


def infer_frequency(time: Labels, node: Node) -> Frequency:
    levels = _decoded(time_levels(time, node))
    if not isinstance(levels, pd.DatetimeIndex):
        return _stated_frequency(levels)
    days, months = (np.sort(_ticks(levels, unit)) for unit in ("D", "M"))
    # Trading days wander: the last one of February can be 26 days after January's.
    if (np.diff(days) >= 26).all() and np.diff(months).all():
        step = int(np.gcd.reduce(np.diff(months), initial=12))
        return Frequency(
            {12: "years", 6: "half-years", 3: "quarters"}.get(step, "months"), "M", step if step % 3 == 0 else 1
        )
    if np.diff(days).all():
        return Frequency("days", "D") if (np.diff(days) % 7).any() else Frequency("weeks", "D", 7)
    step = max(1, int(np.gcd.reduce(np.diff(_ticks(levels, levels.unit)))))
    seconds = pd.Timedelta(step, unit=levels.unit) / pd.Timedelta(seconds=1)
    return Frequency(f"steps of {seconds:,.12g} seconds", levels.unit, step)


def _stated_frequency(levels: "pd.Index[Any]") -> Frequency:
    if isinstance(levels, pd.PeriodIndex):
        return Frequency(f"periods of {levels.freqstr}", step=levels.freq.n)  # type: ignore[union-attr]
    return _COUNTED


def _ticks(dates: pd.DatetimeIndex, unit: str) -> Integers:
    """Days and months go by the local clock. Shorter steps go by elapsed time, which summer time does not disturb."""
    plain = dates.tz_localize(None) if unit in ("D", "M") or dates.tz is None else dates.tz_convert(None)
    return np.asarray(plain.to_numpy().astype(f"datetime64[{unit}]").astype(np.int64))


def periods_of(time: Labels, node: Node, frequency: Frequency) -> Integers:
    """Each row's period, from 0; -1 where its time is missing."""
    levels = time_levels(time, node)
    if frequency != _COUNTED:
        levels = _decoded(levels)
    if isinstance(levels, pd.DatetimeIndex) and frequency.unit:
        ticks = _ticks(levels, frequency.unit)
    elif isinstance(levels, pd.DatetimeIndex) or _stated_frequency(levels) != frequency:
        problem = f"{node} is not of the kind that the model was fitted on, which was in {frequency.name}"
        raise DataError(f"{problem}. Convert it.", node.span)
    else:
        ticks = levels.asi8 if isinstance(levels, pd.PeriodIndex) else levels.to_numpy(dtype=np.int64)
    periods = ticks // frequency.step
    return np.asarray(np.append(periods - (periods.min() if len(periods) else 0), -1).take(time.codes))


@dataclass(frozen=True, eq=False)
class Calendar:
    units: Integers
    periods: Integers

    @classmethod
    def by_row_order(cls, units: Integers) -> "Calendar":
        order = np.argsort(units, kind="stable")
        periods = np.empty(len(units), dtype=np.int64)
        periods[order] = np.arange(len(units)) - np.searchsorted(units[order], units[order])
        return cls(units, periods)

    @cached_property
    def length(self) -> int:
        return int(self.periods.max(initial=0)) + 1

    @cached_property
    def order(self) -> Integers:
        """The rows that have a unit and a time, by unit and then by time."""
        if self.length * (int(self.units.max(initial=0)) + 1) >= 2**62:
            raise DataError("The times span too many periods. Count time in larger steps.")
        known = np.flatnonzero((self.units >= 0) & (self.periods >= 0))
        return known[np.argsort(self._keys(known), kind="stable")]

    def _keys(self, rows: Integers) -> Integers:
        return np.asarray(self.units[rows].astype(np.int64) * self.length + self.periods[rows])

    def check_unique(self, table: Table, time: Labels, has_unit: bool) -> None:
        if len(repeats := np.flatnonzero(np.diff(self._keys(self.order)) == 0)):
            first, second = self.order[repeats[0] : repeats[0] + 2]
            cure = (
                "Keep one row for each unit and period."
                if has_unit
                else "If this is a panel, name its unit with unit=."
            )
            raise DataError(
                f"The period {level_text(time.levels[time.codes[first]])} is repeated, in {table.row_name(first)} "
                f"and {table.row_name(second)}, so there is no single order in time. {cure}"
            )

    def earlier(self, periods: int) -> Integers:
        """For each row, the row of the same unit that many periods before; -1 where there is none."""
        keys, wanted = self._keys(self.order), self.periods[self.order] - periods
        found = np.searchsorted(keys, keys - periods).clip(max=len(keys) - 1)
        exists = (keys[found] == keys - periods) & (wanted >= 0) & (wanted < self.length)
        rows = np.full(len(self.units), -1)
        rows[self.order[exists]] = self.order[found[exists]]
        return rows
