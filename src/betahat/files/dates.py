"""Dates, months and quarters as people write them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache, reduce
from itertools import compress
from zoneinfo import available_timezones

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from betahat.files.style import CellError

_PARTS = (
    r"(?s)^(?P<day>.*?)(?:(?:t|,? |:)(?P<time>\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?)"
    r" ?(?:z|utc|gmt)?(?P<offset>[-+]\d\d(?::?\d\d)?)?)?$"
)
# In order, these join a day's fields by hyphens, and give its year four digits and its month three letters.
_RESPELLINGS = (
    (r"^(\D*|[\d ,]+|\d+\.\d+|\d\.\d+\.\d\d|.*\b[03-9]\d{3}\b.*)$", ""),  # now, 2020.1, 1.2.10 and 3456-01 are no dates
    (r"(\d)(st|nd|rd|th)\b", r"\1"),
    (r"([a-z]{3})(r?uary|ch|il|ust|ober|t?ember|[eyt])?[-/.,: ]*", r"-\1-"),
    (r"(\d)[-/: ]?([qm])(\d)", r"\1-\2\3"),
    (r"^(q\d)(\d{4})|[-/., ]+", r"\1-\2"),
    (r"^-|-$", ""),
    (r"^(\d\d?-\w+)-([0-3]\d)$", r"\1-20\2"),
    (r"^(\d\d?-\w+)-([4-9]\d)$", r"\1-19\2"),
)
_DAYS = ("%Y-%m-%d", "%d-%b-%Y", "%b-%d-%Y")
_DAYS_BY_ORDER = {"dmy": "%d-%m-%Y", "mdy": "%m-%d-%Y"}
_MONTHS = ("%Y-%m", "%Y-m%m", "%m-%Y", "%b-%Y", "%Y-%b")
_TIMES = ("%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%I:%M:%S%p", "%I:%M%p", "%I:%M:%S.%f%p")
_CLOCK_RESPELLINGS = ((" ", ""), ("^$", "0:00"), ("^00?(:.*m)", r"12\1"), (r"^((1[3-9]|2\d).*)pm", r"\1"))
_DATE_LIKE = re.compile(r"\d{4}|\d\D+\d\d?\D+\d\d|\d\W*[A-Za-z]{3,}\W*\d\d")  # a year, or three fields
_YEAR_AND_PART = re.compile(r"([12][0-9]{3}):(0?[1-9]|[1-9][0-9])")
_GLANCED_CELLS = 40  # enough to turn away plain text before any parsing
_MOST_STRAYS = 10  # per cent of the cells; with more, the column is text and not dates with mistakes
_GLANCED_TIMES = 100  # spread over the column, which rule out most zones at little cost
_NO_DATE = datetime(1900, 1, 1)  # the day that a time alone is parsed onto


def read_dates(cells: Sequence[str], order: str | None, zoned: bool = True) -> tuple[pd.Index, str | None] | None:
    """Distinct cells as datetimes or periods, and the order of day and month; None if they are something else.

    A time is that of its own clock. It has a zone only if `zoned` allows it and elapsed time needs it.
    """
    dated = [bool(_DATE_LIKE.search(cell)) for cell in cells[:_GLANCED_CELLS]]
    if 2 * sum(dated) < len(dated) or all(map(_is_year_span, cells)):
        return None
    with suppress(pa.ArrowInvalid):  # ISO 8601 needs nothing more
        return pd.DatetimeIndex(pa.array(cells).cast(pa.timestamp("us")).to_numpy()), order
    days, times, offsets = pc.extract_regex(pc.ascii_lower(pa.array(cells)), _PARTS).flatten()
    days = _respelled(days, _RESPELLINGS)
    order = order or _day_month_order(cells, days)
    time_of_day = _parsed(_respelled(times, _CLOCK_RESPELLINGS), _TIMES) - _NO_DATE
    clock = _parsed(days, (*_DAYS, _DAYS_BY_ORDER[order or "dmy"])) + time_of_day
    are_days = 2 * len(clock.dropna()) > len(cells)
    dates = clock if are_days else _periods(pc.binary_join_element_wise(days, times, ""))
    if not _are_all_dates(cells, dates):
        return None
    return _in_zone(clock, offsets.to_pandas()) if zoned and are_days else dates, order


def _are_all_dates(cells: Sequence[str], dates: pd.Index) -> bool:
    """A few strays among dates are refused, so that they cannot turn the column into text unseen."""
    strays = list(compress(cells, dates.isna()))
    is_lone_stray = len(strays) == 1 and len(cells) > 2
    if is_lone_stray or 0 < 100 * len(strays) <= _MOST_STRAYS * len(cells):
        problem = f"which is not a date like the others. Correct it or, if it stands for none, set missing: {strays[0]}"
        raise CellError(strays[0], problem, "missing")
    return not strays


def read_colon_periods(cells: Sequence[str]) -> pd.PeriodIndex | None:
    """gretl's 1974:1 is a quarter, and its 1974:01 a month. None if these are not all of that form.

    Other programs write months as 1974:1, or quarters as 1974:01, which shows in where the years end.
    """
    matches = [match for cell in cells if (match := _YEAR_AND_PART.fullmatch(cell))]
    if not matches or len(matches) < len(cells):
        return None
    years, parts = (np.array([int(match[j]) for match in matches]) for j in (1, 2))
    last, is_padded = parts.max(), all(len(match[2]) == 2 for match in matches)
    is_one_year = years.min() == years.max()
    if last == 12 or (is_padded and last < 12 and (is_one_year or last > 4)):
        return pd.PeriodIndex.from_ordinals(12 * (years - 1970) + parts - 1, freq="M")
    if all(len(match[2]) == 1 for match in matches) and (last == 4 or (last < 4 and is_one_year)):
        return pd.PeriodIndex.from_ordinals(4 * (years - 1970) + parts - 1, freq="Q")
    raise CellError(cells[int(parts.argmax())], "which could be a month, a quarter or another part of the year")


@lru_cache(maxsize=256)
def read_period(text: str) -> pd.Period | None:
    """The year, quarter, month or day that `text` names, if any."""
    if re.fullmatch(r"[12]\d{3}", text, re.ASCII) or _is_year_span(text):
        return pd.Period(text)
    found = None if re.search(r"\d:\d", text) else read_dates([text], None)
    return found and pd.Period(found[0][0], found[0].freq or "D")  # type: ignore[attr-defined]


def _respelled(texts: pa.Array, changes: Sequence[tuple[str, str]]) -> pa.Array:
    return reduce(lambda done, change: pc.replace_substring_regex(done, *change), changes, texts)


def _parsed(texts: pa.Array, formats: Sequence[str]) -> pd.DatetimeIndex:
    """Each text by the first format that fits it; NaT where none does."""
    codes, distinct = pd.Index(texts.to_pandas()).factorize()
    found = pd.Series(pd.NaT, distinct, "M8[us]")
    for form in formats:
        if (left := found.isna().to_numpy()).any():
            found[left] = pd.to_datetime(distinct[left], format=form, errors="coerce").as_unit("us")
    return pd.DatetimeIndex(found).take(codes)


def _periods(texts: pa.Array) -> pd.PeriodIndex:
    """As months or as quarters, whichever more of them are. No format reads a quarter, so its last month serves."""
    last_months = _respelled(texts, [(rf"q{quarter}\b", f"q-{3 * quarter}") for quarter in range(1, 5)])
    readings = (_parsed(texts, _MONTHS).to_period("M"), _parsed(last_months, ("%Y-q-%m", "q-%m-%Y")).to_period("Q"))
    return max(readings, key=lambda periods: len(periods.dropna()))


def _in_zone(clock: pd.DatetimeIndex, offsets: pd.Series) -> pd.DatetimeIndex:
    """Where hours run across a change of summer time, only a zone gives both their clock and the time between them."""
    if offsets.nunique() == 1 or clock.normalize().is_unique:
        return clock
    epochs = pd.to_datetime("1970-01-01T00:00" + offsets, format="ISO8601", utc=True)
    instants, step = pd.DatetimeIndex(epochs + (clock - datetime(1970, 1, 1))), 1 + len(clock) // _GLANCED_TIMES
    for zone in sorted(available_timezones()):
        if all(instants[::by].tz_convert(zone).tz_localize(None).equals(clock[::by]) for by in (step, 1)):
            return instants.tz_convert(zone)
    return clock


def _is_year_span(cell: str) -> bool:
    """2010-11 may be a school or tax year."""
    match = re.fullmatch(r"\d\d(\d\d)[-/](\d\d)", cell)
    return match is not None and int(match[1]) + 1 == int(match[2])


def _day_month_order(cells: Sequence[str], days: pa.Array) -> str | None:
    dmy, mdy = (_parsed(days, [form]) for form in _DAYS_BY_ORDER.values())
    day_first = next(compress(cells, dmy.notna() > mdy.notna()), None)
    month_first = next(compress(cells, mdy.notna() > dmy.notna()), None)
    if day_first and month_first:
        raise CellError(month_first, f"with the month first, but also '{day_first}'. Write all the dates one way")
    if day_first or month_first:
        return "dmy" if day_first else "mdy"
    if either := next(compress(cells, (dmy < mdy) | (dmy > mdy)), None):
        raise CellError(either, "where the day or the month could come first. Set dates: dmy or dates: mdy", "dates")
    return None
