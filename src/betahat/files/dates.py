"""Dates, months and quarters as people write them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa

from betahat.files.style import CellError

_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_MONTHS = {name[:length]: number for number, name in enumerate(_MONTH_NAMES, 1) for length in (3, 4, 9)}
_NAME = rf"(?P<month>{'|'.join(_MONTHS)})\.?"
_YEAR = r"(?P<year>[12]\d{3})"
_ANY_YEAR = r"(?P<year>[12]\d{3}|\d\d)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_TIME = (
    r"(?:(?:T|,? |:)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r"(?: ?(?:Z|UTC|(?P<zone>[-+]\d\d)(?::?(?P<zone_minute>\d\d))?))?)?"
)
_FORMS = (
    rf"{_YEAR}[-/.](?P<month>\d\d?)[-/.]{_DAY}{_TIME}",
    rf"(?!\d\.\d+\.\d\d$)(?P<first>\d\d?)[-/.](?P<next>\d\d?)[-/.]{_ANY_YEAR}{_TIME}",  # 1.2.10 is a section number
    rf"{_DAY}[-/. ]*{_NAME}[-/, ]*{_ANY_YEAR}{_TIME}",
    rf"{_NAME}[- ]{_DAY}[-, ]+{_YEAR}{_TIME}",
    rf"{_YEAR}[-:/ ]?q(?P<quarter>[1-4])",
    rf"q(?P<quarter>[1-4])[-/ ]?{_YEAR}",
    rf"{_YEAR}(?:[-/]|[- ]?m)(?P<month>0?[1-9]|1[0-2])",
    rf"(?P<month>0?[1-9]|1[0-2])[-/]{_YEAR}",
    rf"{_NAME}[-/, ]*{_YEAR}",
    rf"{_YEAR}[-/ ]?{_NAME}",
)
_PIVOT = 40  # two-digit years below it are in this century
_NEARLY_ALL = 0.9

Fields = dict[str, str]


def read_dates(cells: Sequence[str], order: str | None) -> tuple[pd.Index, str | None] | None:
    """Distinct cells as datetimes or periods, and the order of day and month; None if they are something else."""
    if not _nearly_all([_fields(cell) for cell in cells[:40]], least=0.5) or all(map(_is_year_span, cells)):
        return None
    with suppress(pa.ArrowInvalid):
        return pd.DatetimeIndex(pa.array(cells).cast(pa.timestamp("us")).to_numpy()), order
    fields = [_fields(cell) for cell in cells]
    order = order or _day_month_order(cells, fields)
    values = [_value(found, order) for found in fields]
    units = [value and value[0] for value in values]
    unit = max(("us", "M", "Q"), key=units.count)
    if not _nearly_all([each == unit for each in units], least=_NEARLY_ALL):
        return None
    for cell, each in zip(cells, units, strict=True):
        if each != unit:
            problem = f"which is not a date like the others. Correct it or, if it stands for none, set missing: {cell}"
            raise CellError(cell, problem)
    ticks = np.array([value[1] for value in values if value])
    index = pd.DatetimeIndex(ticks.view("M8[us]")) if unit == "us" else pd.PeriodIndex.from_ordinals(ticks, freq=unit)
    return index, order


def read_period(text: str) -> pd.Period | None:
    """The year, quarter, month or day that `text` names, if any."""
    if re.fullmatch(_YEAR, text, re.ASCII):
        return pd.Period(text, "Y")
    fields = _fields(text)
    if "hour" in fields or not (value := _value(fields, _day_month_order([text], [fields]))):
        return None
    unit, count = value
    return pd.Period(ordinal=count, freq=unit).asfreq("D" if unit == "us" else unit)


def _nearly_all(flags: Sequence[object], least: float) -> bool:
    """Whether that share is true, or all but one of a few."""
    count = sum(map(bool, flags))
    return count >= least * len(flags) or count == len(flags) - 1 > 1


def _fields(cell: str) -> Fields:
    # Every form holds a digit; testing for one first spares plain text the cost of compiling them.
    if re.search(r"\d\d", cell):
        for form in _FORMS:
            if match := re.fullmatch(form, cell, re.IGNORECASE | re.ASCII):
                return {name: text.lower() for name, text in match.groupdict().items() if text}
    return {}


def _is_year_span(cell: str) -> bool:
    """2010-11 may be a school or tax year."""
    match = re.fullmatch(r"\d\d(\d\d)[-/](\d\d)", cell)
    return match is not None and int(match[1]) + 1 == int(match[2])


def _day_month_order(cells: Sequence[str], fields: Sequence[Fields]) -> str | None:
    pairs = [(cell, int(f["first"]), int(f["next"])) for cell, f in zip(cells, fields, strict=True) if "first" in f]
    day_first = next((cell for cell, first, second in pairs if second <= 12 < first <= 31), None)
    month_first = next((cell for cell, first, second in pairs if first <= 12 < second <= 31), None)
    if day_first and month_first:
        raise CellError(month_first, f"with the month first, but also '{day_first}'. Write all the dates one way")
    if day_first or month_first:
        return "dmy" if day_first else "mdy"
    for cell, first, second in pairs:
        if first != second and max(first, second) <= 12:
            raise CellError(cell, "where the day or the month could come first. Set dates: dmy or dates: mdy")
    return None


def _value(fields: Fields, order: str | None) -> tuple[str, int] | None:
    """The unit and the count of them since 1970; None for no date, or one that the calendar lacks."""
    if not fields:
        return None
    year = int(fields["year"])
    if year < 100:
        year += 2000 if year < _PIVOT else 1900
    if "quarter" in fields:
        return "Q", 4 * (year - 1970) + int(fields["quarter"]) - 1
    day, month = ("next", "first") if order == "mdy" else ("first", "next")
    day, month = fields.get("day") or fields.get(day, ""), fields.get("month") or fields[month]
    number = _MONTHS.get(month) or int(month)
    if not day:
        return "M", 12 * (year - 1970) + number - 1
    hour, zone = int(fields.get("hour", 0)), fields.get("zone", "+0")
    if "half" in fields:
        hour = hour % 12 + 12 * (fields["half"] == "pm")
    try:
        moment = datetime(year, number, int(day), hour, int(fields.get("minute", 0)))
    except ValueError:
        return None
    moment += timedelta(seconds=float(fields.get("second", 0)))
    moment -= timedelta(hours=int(zone), minutes=int(zone[0] + fields.get("zone_minute", "0")))
    return "us", (moment - datetime(1970, 1, 1)) // timedelta(microseconds=1)
