"""Takes the step of time from the data.

Every way of reading the times, and every scale on which to count them, gives a step: the largest that divides the gaps
between a unit's successive rows. The one that makes most of those rows neighbours is taken, if it makes enough.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from betahat.data.labels import Labels
from betahat.design.scales import DAYS_IN_MONTH, Scale, Successions, elapsed, for_counting, scales_for
from betahat.design.times import (
    DAYS_IN_YEAR,
    Code,
    Times,
    are_numbers,
    are_whole,
    codes_for,
    month_or_date,
    period_name,
    time_levels,
    unclear_code,
)
from betahat.errors import DataError
from betahat.language.nodes import Node
from betahat.numerics.arrays import Floats, Integers

# The share of successive rows that must be one step apart. Times on a grid may have many gaps. Times that only
# round to one, as any would, must nearly fill it.
_FEWEST_ON_GRID, _FEWEST_OFF_GRID = 0.25, 0.75
# Times are on a grid if nearly all gaps are this near a whole number of ticks. February is 0.08 short of a month.
_NEARLY_WHOLE, _NEARLY_ALL = 0.15, 0.9
# A step that is measured from the gaps must explain most of them this well. Of random gaps, it would explain 60%.
_JITTER, _MOSTLY = 0.3, 0.8
_NUMBERS = "numbers"  # the kind of times that have no calendar
_POOLED = Successions(slice(0, -1), slice(1, None))
_LONGEST_SEASON = 53  # periods: the weeks of a long year
_NAMED_STEPS = {"half-years": DAYS_IN_YEAR / 2, "quarters": DAYS_IN_YEAR / 4, "half-months": DAYS_IN_MONTH / 2}
_UNITS = {"years": DAYS_IN_YEAR, "months": DAYS_IN_MONTH, "weeks": 7.0, "days": 1.0}
_UNITS |= {"hours": 1 / 24, "minutes": 1 / 1440, "seconds": 1 / 86_400}
_EXACTLY, _ROUGHLY = 1e-9, 0.015  # how near a known and a measured step must be to a unit, to take its name


@dataclass(frozen=True)
class Frequency:
    """One period is `step` ticks of the `scale`. Irregular times have no scale, and so an order but no distances."""

    scale: Scale | None
    step: int = 1
    code: Code = month_or_date  # how to read times that come as numbers
    kind: str = _NUMBERS  # what the times are, once read
    span: int = 0  # the ticks from the first time to the last
    doubt: str | None = None  # why there is no scale, if the way that the times are written is the cause
    first: "Times | None" = field(default=None, compare=False)  # the earliest time of the fit's data, alone

    @property
    def days(self) -> float:
        """The length of a period. NaN for plain numbers."""
        return math.nan if self.scale is None or self.kind == _NUMBERS else self.scale.length * self.step

    @property
    def name(self) -> str:
        if self.scale is None:
            return "an unclear code" if self.doubt else "no regular step"
        if self.scale.trading_week:
            return "trading days" if self.step == 1 else f"steps of {self.step} trading days"
        if self.kind != _NUMBERS:
            return _duration_name(self.days, estimated=self.scale.estimated)
        if self.scale.estimated:
            return f"steps of about {self.scale.length * self.step:.3g}"
        return f"steps of {self.step:,}"

    @property
    def is_monthly(self) -> bool:
        if self.scale is None or self.scale.trading_week:
            return False
        return abs(self.days / DAYS_IN_MONTH - 1) <= (_ROUGHLY if self.scale.estimated else _EXACTLY)

    @property
    def season(self) -> int:
        """The periods in a year; for days, in a week; for shorter steps, in a day. 1 if that is unknown or too many."""
        if self.scale is None or math.isnan(self.days):
            return 1
        if abs(self.days - 1) < _ROUGHLY:
            return self.scale.trading_week or 7
        count = round((DAYS_IN_YEAR if self.days > 1 else 1) / self.days)
        return count if 1 < count <= _LONGEST_SEASON else 1

    def could_be_ticks(self, lag: int) -> bool:
        """As in lag(x, 5) with years five apart, which could mean five steps or five years."""
        return lag != 0 and self.step > 1 and lag % self.step == 0

    def periods_in(self, lag: int) -> int:
        """A lag counts periods, unless the data do not span so many and it can count ticks, as between two waves."""
        return lag // self.step if self.could_be_ticks(lag) and abs(lag) * self.step > self.span else lag

    def require_step(self, node: Node) -> None:
        if self.doubt:
            raise DataError(
                f"The times in {node} {self.doubt}. Write them in full, as 1990Q4, 1990-04 or 1990-04-30; "
                "or number the periods 1, 2, 3 and so on, skipping any that are missing.",
                node.span,
            )
        if self.scale is None:
            raise DataError(
                f"The times in {node} keep no regular step, so there is no telling which rows are neighbours. To count "
                "each time as the next period, number them 1, 2, 3 and so on in a new column, and give that as time. "
                "If only a few are off the step, mend them. If each unit of a panel has its own times, give unit=.",
                node.span,
            )

    def ticks(self, time: Labels, node: Node) -> Integers:
        """For each level of `time`, which may be that of new rows."""
        times, places = in_order(time_levels(time, node))
        return places if self.scale is None or not len(times) else self._ticks(times, node)[places]

    def periods_of(self, times: Times, node: Node) -> Integers:
        """For increasing times, which may be those of new rows: how many periods each is after the fit's first."""
        assert self.first is not None
        if not len(times):
            return np.empty(0, dtype=np.int64)
        ticks = self._ticks(times, node)  # which checks their kind
        if _kind(times) == _kind(self.first) and times[:1].equals(self.first):
            return np.asarray((ticks - ticks[0]) // self.step)
        # Some scales count from the first time that they are given.
        own, first = (_read(each, self.code) for each in (times, self.first))
        assert self.scale is not None and own is not None and first is not None
        if isinstance(own, pd.DatetimeIndex) and isinstance(first, pd.DatetimeIndex) and own.tz != first.tz:
            own = own.tz_convert(first.tz) if own.tz and first.tz else own.tz_localize(first.tz)
        together, places = in_order(first.append(own))
        ticks = self.scale.ticks(together)[places]
        return np.asarray((ticks[1:] - ticks[0]) // self.step)

    def _ticks(self, times: Times, node: Node) -> Integers:
        assert self.scale is not None
        if (read := _read(times, self.code)) is None or _kind(read) != self.kind:
            problem = f"{node} is not of the kind that the model was fitted on, which was {self.kind}"
            raise DataError(f"{problem}. Convert it.", node.span)
        if are_numbers(read) and not self.scale.estimated and not are_whole(read):
            raise DataError(f"{node} has fractions, but the model was fitted on whole numbers. Round it.", node.span)
        return self.scale.ticks(read)


def _duration_name(days: float, *, estimated: bool) -> str:
    tolerance = _ROUGHLY if estimated else _EXACTLY
    for name, length in _NAMED_STEPS.items():
        if abs(days / length - 1) <= tolerance:
            return name
    # A measured step is nearly a whole number of any unit that is small enough.
    units = [name for name, length in _UNITS.items() if length <= days * (1 + tolerance)] or ["seconds"]
    for name in units[:1] if estimated else units:
        if (count := round(days / _UNITS[name])) and abs(days / _UNITS[name] - count) <= tolerance:
            return name if count == 1 else f"steps of {count:,} {name}"
    if not estimated:
        return f"steps of {days / _UNITS['seconds']:.9g} seconds"
    name = "days" if days > 1 else units[0]
    return f"steps of about {days / _UNITS[name]:.3g} {name}"


def _read(times: Times, code: Code) -> "Times | None":
    read = code(times) if are_numbers(times) else times
    return None if read is None else for_counting(read)


def _kind(times: Times) -> str:
    if isinstance(times, pd.PeriodIndex):
        return period_name(times)
    return _NUMBERS if are_numbers(times) else "dates"


def in_order(levels: Times) -> tuple[Times, Integers]:
    """The distinct times, increasing, and each level's place among them. Two texts may be one date."""
    if levels.is_monotonic_increasing and levels.is_unique:
        return levels, np.arange(len(levels))
    places, times = levels.factorize(sort=True)
    return pd.Index(times), places


class _Candidate(NamedTuple):
    frequency: Frequency
    neighbours: float  # the share of successive rows that are one step apart
    on_grid: bool


def infer_frequency(time: Labels, unit: Labels | None, node: Node) -> Frequency:
    """Every level of `time` occurs."""
    times, places = in_order(time_levels(time, node))
    if len(times) < 2:
        return Frequency(None)
    # Units can keep a step that their pooled times hide, as when some are seen in even years and some in odd.
    within = None if unit is None else _within_units(np.append(places, -1)[time.codes], unit.codes, len(times))
    best = (within and _best(times, within)) or _best(times, _POOLED) or Frequency(None)
    # Read as a count or as months, such a code would pass for one with a gap in every year.
    is_literal = best.kind == _NUMBERS or best.is_monthly
    doubt = unclear_code(times) if is_literal and are_numbers(times) and best.span != len(times) - 1 else None
    return Frequency(None, doubt=doubt) if doubt else replace(best, first=times[:1])


def _within_units(places: Integers, units: Integers, count: int) -> Successions | None:
    """None where they would say no more than the `count` pooled times."""
    known = (places >= 0) & (units >= 0)
    places, units = places[known], units[known]
    largest = np.bincount(units, minlength=1).argmax()
    if len(np.unique(places[units == largest])) == count:
        return None
    units, places = np.divmod(np.sort(units.astype(np.int64) * count + places), count)
    first = np.flatnonzero((units[1:] == units[:-1]) & (places[1:] > places[:-1]))
    return Successions(places[first], places[first + 1]) if 2 * len(first) >= count - 1 else None


def _best(times: Times, successions: Successions) -> Frequency | None:
    best = None
    for candidate in _candidates(times, successions):
        if best is None or (candidate.neighbours, candidate.on_grid) > (best.neighbours, best.on_grid):
            best = candidate
        if best.neighbours == 1 and best.on_grid:
            break
    return best.frequency if best else None


def _candidates(times: Times, successions: Successions) -> Iterator[_Candidate]:
    """Those that make enough rows neighbours, and put no two of a unit in one period."""
    for code in codes_for(times) if are_numbers(times) else [month_or_date]:
        if (read := _read(times, code)) is None:
            continue
        for scale in scales_for(read, successions):
            gaps = successions.gaps(ticks := scale.ticks(read))
            if (shortest := int(gaps.min())) < 1:
                continue
            step = 1 if shortest == 1 else int(np.gcd.reduce(gaps))
            neighbours = np.count_nonzero(gaps == step) / len(gaps)
            misses = _misses(read, successions, scale) if scale.rounds else np.zeros(1)
            if scale.estimated and np.mean(misses <= _JITTER) < _MOSTLY:
                continue
            on_grid = bool(np.mean(misses <= _NEARLY_WHOLE) >= _NEARLY_ALL)
            if neighbours >= (_FEWEST_ON_GRID if on_grid else _FEWEST_OFF_GRID):
                frequency = Frequency(scale, step, code, _kind(read), int(ticks[-1] - ticks[0]))
                yield _Candidate(frequency, float(neighbours), on_grid)


def _misses(times: Times, successions: Successions, scale: Scale) -> Floats:
    """How far each gap is from a whole number of ticks."""
    ticks = successions.gaps(elapsed(times)) / scale.length
    return np.asarray(np.abs(ticks - np.maximum(np.rint(ticks), 1)))
