"""The scales on which times can be counted: months, weeks, trading days, or a step that the data only roughly keep."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

from betahat.design.times import DAYS_IN_YEAR, Times, are_whole, period_code
from betahat.numerics.arrays import Floats, Integers, Mask, Positions

Numbers = TypeVar("Numbers", Floats, Integers)

DAYS_IN_MONTH = DAYS_IN_YEAR / 12
PERIOD_DAYS = {"Y": DAYS_IN_YEAR, "Q": DAYS_IN_YEAR / 4, "M": DAYS_IN_MONTH, "W": 7.0}
_LONGEST_HOLIDAY = 13  # days between trading days, as over the lunar new year. Two missing weeks are a gap
_FEWEST_WEEKS = 8  # to tell a weekday that is always closed from one that happens to be missing
_RARELY_OPEN = 0.1  # a weekday with no more than this share of another's dates is closed, but for special sessions
_FINEST_ROUGH_STEP = 20  # whole numbers that are closer, such as years, mean just what they say


class Scale(NamedTuple):
    ticks: Callable[[Times], Integers]  # of increasing times
    length: float  # of a tick: in days, or for numbers in their own unit
    rounds: bool = False  # whether different times can share a tick
    estimated: bool = False  # whether the length is measured from the data
    trading_week: int = 0  # for trading days, how many there are to a week


class Successions(NamedTuple):
    """Pairs of times that follow one another, as places among the increasing distinct times."""

    earlier: Positions
    later: Positions

    def gaps(self, values: Numbers) -> Numbers:
        return np.asarray(values[self.later] - values[self.earlier])


def scales_for(times: Times, successions: Successions) -> Iterator[Scale]:
    """Those that could suit these increasing times, the likeliest first."""
    if isinstance(times, pd.PeriodIndex):
        yield Scale(_as_stored, PERIOD_DAYS[period_code(times)])
    elif isinstance(times, pd.DatetimeIndex):
        yield from _date_scales(times, successions)
    else:
        if whole := are_whole(times):
            yield Scale(_as_stored, 1.0)
        yield from (own for own in _rough_scale(times, successions) if not whole or own.length >= _FINEST_ROUGH_STEP)


def for_counting(times: Times) -> Times:
    """Periods of a day or less are counted as dates are, since they too can skip weekends."""
    if isinstance(times, pd.PeriodIndex) and period_code(times) not in PERIOD_DAYS:
        return times.to_timestamp()
    return times


def elapsed(dates_or_numbers: Times) -> Floats:
    """Since the first: days, or the numbers' own unit."""
    if isinstance(dates := dates_or_numbers, pd.DatetimeIndex):
        ticks = _as_stored(dates)
        return np.asarray((ticks - ticks[0]) * _tick_of(dates))
    numbers = dates_or_numbers.to_numpy(dtype=np.float64)
    return np.asarray(numbers - numbers[0])


def _tick_of(dates: pd.DatetimeIndex) -> float:
    return float(np.timedelta64(1, dates.unit) / np.timedelta64(1, "D"))


def _date_scales(dates: pd.DatetimeIndex, successions: Successions) -> Iterator[Scale]:
    days = _days(dates)
    if daily_or_longer := successions.gaps(days).all():
        yield Scale(partial(_months, 1), DAYS_IN_MONTH, rounds=True)
        yield Scale(_weeks, 7.0, rounds=True)
        yield Scale(_days, 1.0, rounds=True)
        if trading_week := _trading_week(known := _distinct(days)):
            yield Scale(partial(_trading_days, known, trading_week), 1.0, trading_week=trading_week)
        for months in (3, 12):
            yield Scale(partial(_months, months), months * DAYS_IN_MONTH, rounds=True)
    yield Scale(partial(_elapsed_ticks, dates.unit), _tick_of(dates))
    if dates.tz is not None:
        yield Scale(partial(_on_local_clock, dates.unit), _tick_of(dates))
    # Dates that only name a month mean just that month, so there is no jitter to allow for.
    if not (daily_or_longer and (dates.is_month_start.all() or dates.is_month_end.all())):
        yield from _rough_scale(dates, successions)


def _as_stored(times: Times) -> Integers:
    if isinstance(times, pd.PeriodIndex | pd.DatetimeIndex):
        return np.asarray(times.array.view(np.int64))
    return times.to_numpy(dtype=np.int64)


def _on_local_clock(unit: str, dates: Times) -> Integers:
    return np.asarray(pd.DatetimeIndex(dates).tz_localize(None).to_numpy().astype(f"M8[{unit}]").view(np.int64))


def _elapsed_ticks(unit: str, dates: Times) -> Integers:
    """Summer time does not disturb these."""
    return np.asarray(dates.to_numpy(dtype=f"M8[{unit}]").view(np.int64))


def _days(dates: Times) -> Integers:
    return _on_local_clock("D", dates)


def _weeks(dates: Times) -> Integers:
    return (_days(dates) + 3) // 7  # from Monday, as day 0 was a Thursday


def _months(months: int, dates: Times) -> Integers:
    return _on_local_clock("M", dates) // months


def _distinct(days: Integers) -> Integers:
    """As np.unique, whose hashing is far slower on what is nearly in order."""
    days = np.sort(days, kind="stable")
    return np.asarray(days[np.diff(days, prepend=days[0] - 1) > 0])


def _trading_week(days: Integers) -> int:
    """The number of weekdays that are open, if these are daily dates that skip the others. Otherwise 0."""
    counts = np.bincount((days + 3) % 7, minlength=7)
    if 2 * np.count_nonzero(np.diff(days) == 1) < max(len(days) - 1, 1):
        return 0
    if counts.max() < _FEWEST_WEEKS:
        return 0 if counts[5:].any() else 5
    return int(np.count_nonzero(counts > _RARELY_OPEN * counts.max())) % 7


def open_weekdays(weekdays: Integers, trading_week: int) -> Mask:
    """From Monday: the commonest of these; and of any that a short sample lacks, those before the weekend."""
    is_open = np.zeros(7, dtype=bool)
    is_open[np.argsort(-np.bincount(weekdays, minlength=7), kind="stable")[:trading_week]] = True
    return is_open


def _trading_days(known: Integers, trading_week: int, dates: Times) -> Integers:
    """A day is a holiday only if neither these dates nor the `known` days of the fit have it."""
    own = _days(dates)
    days = _distinct(np.concatenate([known, own]))
    gaps = np.diff(days, prepend=days[0])
    steps = np.where(gaps <= _LONGEST_HOLIDAY, 1, np.rint(gaps * trading_week / 7).astype(np.int64))
    return np.asarray(np.cumsum(steps)[np.searchsorted(days, own)])


def _rough_scale(times: Times, successions: Successions) -> Iterator[Scale]:
    """For jittered stamps and uneven periods, such as half-months. A tick is the mean of the short gaps."""
    gaps = successions.gaps(elapsed(times))
    if gaps.all():  # or else the times span so much that some gaps are lost to rounding
        short = np.quantile(gaps, 0.25, method="lower")
        length = float(gaps[gaps <= 1.5 * short].mean())
        yield Scale(partial(_rounded_steps, length), length, rounds=True, estimated=True)


def _rounded_steps(length: float, times: Times) -> Integers:
    """Each gap is rounded by itself, so that an error in `length` does not add up."""
    return np.cumsum(np.rint(np.diff(elapsed(times), prepend=0) / length).astype(np.int64))
