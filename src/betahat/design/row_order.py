"""Without `time`, rows are taken to be in order of time. This refuses data whose own dates say that they are not."""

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
_TIME_NAMES |= {"observation_date"}  # as FRED has it
_BACKWARDS = "they run from newest to oldest"
_FIRST_YEAR = 1000  # under a name such as day or month, smaller numbers are seasons or durations


def require_time_order(table: DataTable, *, of_one_series: bool = True) -> None:
    """Rows that may be a panel are refused only if they run backwards."""
    faults = []
    for name, times in _clocks(table):
        if not (fault := _fault(times)):
            return
        if of_one_series or fault == _BACKWARDS:
            cure = f'Give time="{name}", or sort the rows from oldest to newest.' if name else INDEX_CURE
            faults.append(f"by {name or 'the index'} {fault}. {cure}")
    if faults:
        raise DataError(f"Without time= the rows are taken in order, but {faults[0]}")


def _clocks(table: DataTable) -> Iterator[tuple[str, Times]]:
    """An index of dates, and the columns whose names and values both say that they are times."""
    if isinstance(table.index, pd.DatetimeIndex | pd.PeriodIndex):
        yield table.index.name if isinstance(table.index.name, str) else "", table.index
    for name in table.names:
        if fold_name(name) in _TIME_NAMES and (times := _times(table, name)) is not None:
            yield name, times


def _times(table: DataTable, name: str) -> "Times | None":
    """Of the rows that have one. None if the column holds no dates or years."""
    with suppress(DataError):  # whoever uses such a column is told what is wrong with it
        column = table.column(name)
        if isinstance(column, np.ndarray):
            numbers = column[~np.isnan(column)]
            is_time = len(numbers) and (numbers.min() >= _FIRST_YEAR or (np.diff(numbers) == -1).all())
            return pd.Index(numbers) if is_time else None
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
