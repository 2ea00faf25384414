"""Puts rows on a calendar, so that lags and serial correlation go by time within unit, in any row order."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from betahat.data.labels import Labels, factorize, level_text
from betahat.data.table import DataTable
from betahat.errors import DataError
from betahat.numerics.arrays import Integers

_MOST_KEYS = 2**62  # pairs of unit and time, so that a key less a lag still fits in 64 bits


@dataclass(frozen=True, eq=False)
class Calendar:
    units: Integers
    ticks: Integers  # from 0; -1 where the time is missing
    step: int = 1  # ticks to a period. Only units on offset grids, or new rows, have times between periods

    @classmethod
    def by_ticks(cls, units: Integers, codes: Integers, ticks: Integers, step: int) -> "Calendar":
        """From the ticks of the distinct times, and each row's code among them."""
        start = int(ticks.min()) if len(ticks) else 0
        common = int(np.gcd.reduce(ticks - start, initial=step)) if step > 1 else 1
        return cls(units, np.append((ticks - start + start % step) // common, -1).take(codes), step // common)

    @classmethod
    def by_row_order(cls, units: Integers) -> "Calendar":
        if not units.any():
            return cls(units, np.arange(len(units)))
        order = np.argsort(units, kind="stable")
        periods = np.empty(len(units), dtype=np.int64)
        periods[order] = np.arange(len(units)) - np.searchsorted(units[order], units[order])
        return cls(units, periods)

    @cached_property
    def periods(self) -> Integers:
        return self.ticks if self.step == 1 else self.ticks // self.step

    def by_period(self, time: Labels) -> Labels:
        """The rows' periods as labels, each named by one of its times."""
        periods = factorize(self.periods).codes
        names = np.empty(periods.max() + 1, dtype=time.codes.dtype)
        names[periods] = time.codes
        return Labels(np.where(time.codes < 0, -1, periods), time.levels.take(names)).used()

    @cached_property
    def length(self) -> int:
        return int(self.ticks.max(initial=0)) + 1

    @cached_property
    def is_consecutive(self) -> bool:
        """Whether each row is the period after the one above it."""
        is_one_series = not self.units.any() and self.ticks.min(initial=0) >= 0
        return bool(is_one_series and (np.diff(self.ticks) == self.step).all())

    @cached_property
    def order(self) -> Integers:
        """The rows that have a unit and a time, by unit and then by time."""
        if self.length * (int(self.units.max(initial=0)) + 1) >= _MOST_KEYS:
            raise DataError("The times span too many periods. Count time in larger steps.")
        known = np.flatnonzero((self.units >= 0) & (self.ticks >= 0))
        return known[np.argsort(self._keys(known), kind="stable")]

    def _keys(self, rows: Integers) -> Integers:
        return np.asarray(self.units[rows].astype(np.int64) * self.length + self.ticks[rows])

    def check_unique(self, table: DataTable, time: Labels, has_unit: bool) -> None:
        if not self.is_consecutive and len(repeats := np.flatnonzero(np.diff(self._keys(self.order)) == 0)):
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
        if self.is_consecutive:
            rows = np.arange(-periods, len(self.ticks) - periods)
            return np.where((rows >= 0) & (rows < len(rows)), rows, -1)
        back = periods * self.step
        keys, wanted = self._keys(self.order), self.ticks[self.order] - back
        found = np.searchsorted(keys, keys - back).clip(max=len(keys) - 1)
        exists = (keys[found] == keys - back) & (wanted >= 0) & (wanted < self.length)
        rows = np.full(len(self.units), -1)
        rows[self.order[exists]] = self.order[found[exists]]
        return rows
