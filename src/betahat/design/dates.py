"""The date of any period of a calendar, in its gaps and beyond its end too, and its place in the season."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from betahat.data.labels import Labels, level_text
from betahat.design.frequency import Frequency
from betahat.design.scales import DAYS_IN_MONTH, PERIOD_DAYS, for_counting, open_weekdays
from betahat.design.times import Times, are_numbers, as_dates, counts_days, period_code
from betahat.numerics.arrays import Floats, Integers

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
PERIOD_CODES = {1: "M", 3: "Q", 12: "Y"}  # by their months
_WHOLE_MONTHS = 0.015  # of a step, as for the name of a frequency
_LAST_WEEK = 24  # days of the month that vary, but are all this late, mark its end, as the last trading day does
_WEEKS_IN_YEAR, _HOURS_IN_DAY = 52, 24


@dataclass(frozen=True, eq=False)
class Dates:
    """Periods are numbered from 0, at the first time of the fit's data."""

    times: Times  # distinct and increasing, as the data have them once text is read
    periods: Integers  # of each
    frequency: Frequency
    are_months: bool = False  # whether the text was such as 1990-03, which names no day

    @cached_property
    def known(self) -> Times:
        """With codes such as 199003 as the dates that they stand for."""
        return as_dates(self.times, self.frequency.code, self.frequency.season)

    @property
    def are_dates(self) -> bool:
        return not are_numbers(self.known) and not counts_days(self.frequency.code)

    @cached_property
    def months(self) -> int:
        """In a step; 0 unless it is a whole number of them."""
        months = np.nan_to_num(self.frequency.days / DAYS_IN_MONTH)
        return round(months) if abs(months - round(months)) <= _WHOLE_MONTHS * months else 0

    def at(self, periods: Integers) -> Times:
        dates = self._continued(periods)
        return dates.to_period("M") if self.are_months and isinstance(dates, pd.DatetimeIndex) else dates

    def _continued(self, periods: Integers) -> Times:
        before = (np.searchsorted(self.periods, periods, "right") - 1).clip(0)
        found, ahead = self.known.take(before), periods - self.periods[before]
        found = self._advanced(found, ahead) if ahead.any() else found
        if counts_days(self.frequency.code):  # from a day that each program chooses, so they stay numbers
            return pd.Index(found.to_numpy().astype("M8[D]").view(np.int64))
        return found

    def as_written(self, periods: Integers) -> "Times | None":
        """The time column's own values. None for a code that cannot be continued."""
        if self.known is self.times or counts_days(self.frequency.code):
            return self._continued(periods)
        steps = np.diff(self.times.to_numpy(dtype=np.float64)) / np.diff(self.periods)
        if np.ptp(steps) > _WHOLE_MONTHS * steps.mean() or self.periods[-1] <= self.frequency.season:
            return None
        continued: Floats = self.times[-1] + steps.mean() * (periods - self.periods[-1])
        return pd.Index(continued, dtype=np.float64)

    def names(self, periods: Integers) -> list[str]:
        dates = self.at(periods)
        if isinstance(dates, pd.DatetimeIndex) and self.months in PERIOD_CODES:
            dates = dates.tz_localize(None).to_period(PERIOD_CODES[self.months])
        return [level_text(date) for date in dates]

    def name(self, period: int) -> str:
        return self.names(np.array([period]))[0]

    def seasons(self, periods: Integers) -> Labels | None:
        """Each period's quarter, month, week, weekday or hour. None if the calendar names no such thing."""
        dates, season = self.at(periods), self.frequency.season
        if not self.are_dates or not isinstance(dates, pd.DatetimeIndex | pd.PeriodIndex):
            return None
        if self.months == 1:
            return _named(dates.month.to_numpy() - 1, _MONTHS)
        if self.months == 3:
            return _named(dates.quarter.to_numpy() - 1, ("Q1", "Q2", "Q3", "Q4"))
        if round(self.frequency.days) == 1:
            return _named(dates.day_of_week.to_numpy(), _WEEKDAYS)
        if season == _WEEKS_IN_YEAR:  # the odd days at the end of a year join its last week
            return cycle(((dates.day_of_year.to_numpy() - 1) // 7).clip(max=season - 1), season)
        if season == _HOURS_IN_DAY and self.frequency.days < 1:
            return _named(dates.hour.to_numpy(), tuple(range(season)))
        return None

    def _advanced(self, dates: Times, ahead: Integers) -> Times:
        frequency = self.frequency
        assert frequency.scale is not None
        if are_numbers(dates):
            step = frequency.step * frequency.scale.length if frequency.scale.estimated else frequency.step
            numbers: Times = pd.Index(np.asarray(dates) + step * ahead, copy=False)
            return numbers
        if isinstance(dates, pd.PeriodIndex):
            code = dates.freqstr
            if isinstance(days := for_counting(dates), pd.DatetimeIndex):
                return pd.DatetimeIndex(self._advanced(days, ahead)).to_period(code)
            step = round(frequency.days / PERIOD_DAYS[period_code(dates)])
            return pd.PeriodIndex.from_ordinals(dates.astype(np.int64).to_numpy() + step * ahead, freq=code)
        assert isinstance(dates, pd.DatetimeIndex)
        if frequency.days < 1:
            return dates + pd.to_timedelta(ahead * pd.Timedelta(days=frequency.days).round("us"))
        dates = dates.as_unit("us") if dates.unit == "ns" else dates  # nanoseconds end in 2262
        local = dates.tz_localize(None).to_numpy().astype("M8[D]")
        moved = dates.tz_localize(None) + pd.to_timedelta(self._later_days(local.view(np.int64), ahead), unit="D")
        return moved.tz_localize(dates.tz, ambiguous=np.ones(len(moved), dtype=bool), nonexistent="shift_forward")

    def _later_days(self, days: Integers, ahead: Integers) -> Integers:
        """By how many days each of these, counted from 1970, is moved."""
        known, dates = pd.DatetimeIndex(for_counting(self.known)), days.view("M8[D]")
        if self.frequency.scale and self.frequency.scale.trading_week:
            is_open = open_weekdays(known.day_of_week.to_numpy(), self.frequency.scale.trading_week).tolist()
            later = np.busday_offset(dates, ahead * self.frequency.step, "backward", is_open)
            return np.where(ahead == 0, 0, later.view(np.int64) - days)
        if not self.months:
            return np.asarray(np.rint(ahead * self.frequency.days), dtype=np.int64)
        month = dates.astype("M8[M]").view(np.int64) + ahead * self.months
        first, following = (own.astype("M8[M]").astype("M8[D]").view(np.int64) for own in (month, month + 1))
        last = following - 1
        day = known.day.to_numpy()
        at_end = known.is_month_end.all() or (day.min() >= _LAST_WEEK and np.ptp(day) > 0)
        return np.where(ahead == 0, 0, (last if at_end else np.minimum(first + day[-1] - 1, last)) - days)


def _named(codes: Integers, names: tuple[object, ...]) -> Labels:
    return Labels(codes.astype(np.intp), pd.Index(names), declared=True, ordered=True)


def cycle(periods: Integers, length: int) -> Labels:
    """Seasons that have only numbers, from 1 at period 0."""
    return _named(periods % length, tuple(range(1, length + 1)))
