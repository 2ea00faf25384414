"""Without `time`, rows are taken to be in order of time. This refuses data whose own dates say that they are not."""

import re
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pandas as pd

from betahat.data.labels import level_text
from betahat.data.table import DataTable
from betahat.design.times import Times, are_numbers, time_levels
from betahat.errors import DataError, fold_name
from betahat.language.nodes import Name

INDEX_CURE = 'Name the index, as in data.rename_axis("date"), and give time="date".'

_TIME_NAMES = {"date", "time", "period", "year", "quarter", "month", "week", "day", "datetime", "timestamp"}
_TIME_NAMES |= {"t", "ds", "yr", "qtr", "observation_date"}  # the last as FRED has it
# These may as well be a birth date or the year of building, so only their running backwards is evidence.
_NEARLY_TIME_NAMES = re.compile(r"date|datum|fecha|time|period|year|quarter|month|week|^(yq|ym|obs)$")
_BACKWARDS = "they run from newest to oldest"
_FIRST_YEAR = 1000  # under a name such as day or month, smaller numbers are seasons or durations


def require_time_order(table: DataTable) -> None:
    faults = []
    for name, times, is_sure in _clocks(table):
        if not (fault := _fault(times)) and is_sure:
            return
        if fault == _BACKWARDS or (fault and is_sure):
            cure = f'Give time="{name}", or sort the rows from oldest to newest.' if name else INDEX_CURE
            in_panel = "" if fault == _BACKWARDS else " In a panel, give unit= too."
            faults.append(f"by {name or 'the index'} {fault}. {cure}{in_panel}")
    if faults:
        raise DataError(f"Without time= the rows are taken in order, but {faults[0]}")


def _clocks(table: DataTable) -> Iterator[tuple[str, Times, bool]]:
    """An index of dates, and the columns whose names and values say that they are times; each with whether surely."""
    if isinstance(table.index, pd.DatetimeIndex | pd.PeriodIndex):
        yield table.index.name if isinstance(table.index.name, str) else "", table.index, True
    for name in table.names:
        is_sure = fold_name(name) in _TIME_NAMES
        times = _times(table, name) if is_sure or _NEARLY_TIME_NAMES.search(fold_name(name)) else None
        if times is not None and (is_sure or not are_numbers(times)):
            yield name, times, is_sure


def _times(table: DataTable, name: str) -> "Times | None":
    """Of the rows that have one. None if the column holds no dates or years, or only one year."""
    with suppress(DataError):  # whoever uses such a column is told what is wrong with it
        if (days := table.iso_dates(name)) is not None:
            return days
        column = table.column(name)
        if isinstance(column, np.ndarray):
            numbers = column[np.isfinite(column)].astype(np.float64)
            if len(numbers) < 2 or not np.ptp(numbers):
                return None
            return pd.Index(numbers) if numbers.min() >= _FIRST_YEAR or (np.diff(numbers) == -1).all() else None
        column = column.used()
        return time_levels(column, Name(name)).take(column.codes[column.codes >= 0])
    return None


def _fault(times: Times) -> str:
    """A year may be repeated, since it has quarters."""
    if times.is_monotonic_increasing:
        if are_numbers(times) or times.is_unique:
            return ""
        return f"the date {level_text(times[times.duplicated()][0])} is repeated"
    return _BACKWARDS if times.is_monotonic_decreasing else "they are out of order"
