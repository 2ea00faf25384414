"""Reads a column as times: text as dates, and numbers such as 199003 as the periods or dates that they may be."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from betahat.data.labels import Labels
from betahat.errors import DataError
from betahat.language.nodes import Node
from betahat.numerics.arrays import Integers

Times: TypeAlias = "pd.Index[Any]"  # distinct numbers, periods or dates
Code: TypeAlias = "Callable[[Times], Times | None]"  # None for numbers that are not written in this code

DAYS_IN_YEAR = 365.25
_FIRST_YEAR, _LAST_YEAR = 1800, 2200
_PERIOD_NAMES = {"Y": "years", "Q": "quarters", "M": "months", "W": "weeks", "D": "days", "h": "hours"}
_PERIOD_NAMES |= {"B": "business days", "min": "minutes", "s": "seconds"}
_DATE_FORMATS = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
# Unix time from 1973 to 2286 has these sizes in each unit, and the sizes do not overlap.
_UNIX_SIZES: dict[Literal["s", "ms", "us", "ns"], float] = {"s": 1e8, "ms": 1e11, "us": 1e14, "ns": 1e17}
_DAY_NUMBERS = (5_000, 60_000)  # today's dates, as Excel, Stata and R count them
_FEWEST_DAY_NUMBERS = 40  # fewer cannot show the weekends that tell them from a counter
# For each base in which a part is joined to a year or month, the last part: of months, days, weeks and a year's days.
_LAST_PARTS = {100: (12, 28, 29, 30, 31, 52, 53), 1000: (365, 366)}
_SINGLE_PRECISION = 0.02  # what float32 leaves uncertain of 100 * 1990.01
_LARGEST_WHOLE = 2**62  # so that the difference of two times fits in 64 bits
_UNIX_RANGE = 100  # the largest size in each unit, over the smallest
_EARLY = 0.25  # of a period: how far a decimal year, such as 1990.08, may fall short of that period's start
_FEWEST_STEPS_OF_ONE = 3  # with fewer, numbers that jump may be no code at all


def time_levels(time: Labels, node: Node) -> Times:
    """The distinct times, as numbers, periods or dates."""
    levels = time.levels
    if time.are_dates or are_numbers(levels):
        return levels
    with suppress(TypeError, ValueError):
        return pd.to_datetime(levels, format="ISO8601")
    from betahat.files.dates import read_colon_periods, read_dates
    from betahat.files.style import CellError

    texts = [str(level) for level in levels]
    cure = "Write it as numbers, or as in 1974Q1, 1974-01 or 1974-01-31."
    try:
        if (periods := read_colon_periods(texts)) is not None:
            return periods
        found = read_dates(texts, None)
    except CellError as error:
        raise DataError(f"{node} holds the text {error.value!r}, which is no clear date. {cure}", node.span) from None
    if found is None:
        raise DataError(f"{node} holds the text {texts[0]!r}. {cure}", node.span)
    return found[0]


def counted_as(dates: Times) -> str:
    """What `number` counts, for dates or periods."""
    if not isinstance(dates, pd.PeriodIndex):
        return "days since 1970-01-01"
    return f"{_PERIOD_NAMES.get(period_code(dates), 'periods')} since {pd.Period(ordinal=0, freq=dates.freqstr)}"


def period_name(periods: pd.PeriodIndex) -> str:
    """Quarters, say; with whatever sets them apart from the calendar's own."""
    name, count = _PERIOD_NAMES.get(period_code(periods), "periods"), periods.freqstr.partition(period_code(periods))[0]
    name = f"spans of {count} {name}" if count else name
    end = periods.freqstr.partition("-")[2].title()
    return name if end in ("", "Dec", "Sun") else f"{name} (counted to {end})"


def period_code(periods: pd.PeriodIndex) -> str:
    """Q for Q-DEC, and M for 3M."""
    return periods.freqstr.lstrip("0123456789").partition("-")[0]


def are_numbers(times: Times) -> bool:
    return pd.api.types.is_numeric_dtype(times)


def are_whole(numbers: Times) -> bool:
    values = numbers.to_numpy()
    return values.dtype.kind != "f" or bool(((values == np.floor(values)) & (np.abs(values) < _LARGEST_WHOLE)).all())


def codes_for(numbers: Times) -> Iterator[Code]:
    """The ways in which these increasing numbers may count time, the likeliest first."""
    low, high = float(numbers[0]), float(numbers[-1])
    yield month_or_date
    for unit, size in _UNIX_SIZES.items():
        if size <= max(-low, high) < _UNIX_RANGE * size:
            yield partial(_unix_time, unit)
    if not are_whole(numbers) and _FIRST_YEAR <= low <= high < _LAST_YEAR:
        yield _decimal_year
    yield as_written
    yield from (partial(_quarters, 4), partial(_quarters, 2), _week)
    if _DAY_NUMBERS[0] <= low <= high < _DAY_NUMBERS[1] and len(numbers) >= _FEWEST_DAY_NUMBERS:
        yield _day_number


def unclear_code(numbers: Times) -> str | None:
    """Why these increasing numbers, though they join a year to a part of it, cannot be read as dates or as a count."""
    if (months := _year_and_part(numbers, 100, 12)) is not None:
        parts = set((months % 12 + 1).tolist())
        if parts in ({1, 2}, {1, 2, 3}, {1, 2, 3, 4}) and len(months) > len(parts):
            return f"could be the first {len(parts)} months of each year, or a year in {len(parts)} parts"
        return None
    if numbers[0] < 0 or not are_whole(numbers):
        return None
    codes = numbers.to_numpy(dtype=np.int64)
    short = codes < 10 * _LAST_YEAR
    if short[0] and not short[-1]:
        padded = np.sort(np.where(short, codes // 10 * 100 + codes % 10, codes))
        if _year_and_part(pd.Index(padded), 100, 53) is not None:
            return "look like months or weeks without their leading zero, and so are out of order"
    bases = _LAST_PARTS | ({10: (4,)} if codes[-1] < 1000 and (codes % 10).all() else {})
    for base, last in bases.items():
        wholes = codes // base
        is_counted = np.count_nonzero(np.diff(codes) == 1) >= _FEWEST_STEPS_OF_ONE
        if wholes[0] < wholes[-1] and (codes % base).max() in last and is_counted:
            return "look like dates in a short form, which jump where a year or month ends"
    return None


def as_dates(times: Times, code: Code, season: int) -> Times:
    """The times that numbers in this code stand for. Counting them needs only their distances, but this needs more."""
    if not are_numbers(times):
        return times
    numbers = times.to_numpy()
    if code is _decimal_year and season in (2, 4, 12):
        per_year = max(season, 4)
        ordinals = np.floor((numbers.astype(np.float64) - 1970) * per_year + _EARLY).astype(np.int64)
        return pd.PeriodIndex.from_ordinals(ordinals, freq="Q" if per_year == 4 else "M")
    if code is _week:  # as ISO 8601 has it, the first week holds 4 January
        years, weeks = np.divmod(np.rint(numbers * (100 if numbers[0] < _LAST_YEAR else 1)).astype(np.int64), 100)
        days = (years - 1970).astype("M8[Y]").astype("M8[D]") + (3 + 7 * (weeks - 1)).astype("m8[D]")
        return pd.DatetimeIndex(days).to_period("W")
    return times if (read := code(times)) is None else read


def counts_days(code: Code) -> bool:
    return code is _day_number


def as_written(times: Times) -> Times:
    return times


def month_or_date(numbers: Times) -> "Times | None":
    """202012 or 2020.12 is a month, 20201231 a day, and 202012312359 a minute."""
    if (months := _year_and_part(numbers, 100, 12)) is not None:
        return pd.PeriodIndex.from_ordinals(months, freq="M")
    first = str(int(numbers[0]))
    if len(first) not in _DATE_FORMATS or not _FIRST_YEAR <= int(first[:4]) < _LAST_YEAR or not are_whole(numbers):
        return None
    try:
        pd.to_datetime(first, format=_DATE_FORMATS[len(first)])  # spares most Unix times being written out as text
        return pd.to_datetime(numbers.astype(np.int64).astype(str), format=_DATE_FORMATS[len(first)])
    except ValueError:
        return None


def _quarters(per_year: int, numbers: Times) -> "Times | None":
    """19902 as the second quarter; or, with two parts to a year, as the second half, which opens with the third."""
    parts = _year_and_part(numbers, 10, per_year)
    return None if parts is None else pd.PeriodIndex.from_ordinals(4 // per_year * parts, freq="Q")


def _week(numbers: Times) -> "Times | None":
    """Conventions differ on which years have a 53rd week, so those have one that show it."""
    if (weeks := _year_and_part(numbers, 100, 53)) is None:
        return None
    years = weeks // 53
    long_years = np.unique(years[weeks % 53 == 52])
    return pd.PeriodIndex.from_ordinals(weeks - years + np.searchsorted(long_years, years), freq="W")


def _year_and_part(numbers: Times, base: int, per_year: int) -> Integers | None:
    """Periods since 1970, from numbers that join a year to a part of it counted from 1: 19904 or 1990.4 in base 10."""
    scale = base if numbers[0] < _LAST_YEAR else 1
    if not _FIRST_YEAR * base <= scale * float(numbers[0]) <= scale * float(numbers[-1]) < _LAST_YEAR * base:
        return None
    codes = numbers.to_numpy(dtype=np.float64) * scale
    years, parts = np.divmod(np.rint(codes).astype(np.int64), base)
    if np.abs(codes - np.rint(codes)).max() > _SINGLE_PRECISION or parts.min() < 1 or parts.max() > per_year:
        return None
    return np.asarray(per_year * (years - 1970) + parts - 1)


def _unix_time(unit: Literal["s", "ms", "us", "ns"], numbers: Times) -> "Times | None":
    if are_whole(numbers):
        return pd.DatetimeIndex(numbers.to_numpy(dtype=np.int64).view(f"M8[{unit}]"))
    with suppress(ValueError, OverflowError):
        return pd.to_datetime(numbers, unit=unit)
    return None


def _day_number(numbers: Times) -> "Times | None":
    return _unix_time("s", numbers.astype(np.float64) * 86_400)


def _decimal_year(numbers: Times) -> "Times | None":
    return _day_number(pd.Index(np.rint((numbers.to_numpy(dtype=np.float64) - 1970) * DAYS_IN_YEAR)))
