"""The periods of one series, from the first row of its sample to the last, gaps included."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from betahat import limits
from betahat.data.labels import Labels, level_text, whole_numbers
from betahat.data.table import DataTable
from betahat.design.dates import Dates
from betahat.design.frequency import Frequency, infer_frequency
from betahat.design.row_order import INDEX_CURE, require_time_order
from betahat.design.sample import Sample
from betahat.design.scales import Scale
from betahat.design.times import Times
from betahat.errors import DataError
from betahat.language.nodes import Name
from betahat.numerics.arrays import Floats, Integers

_ROW_NUMBERS = Frequency(Scale(np.asarray, 1.0))


@dataclass(frozen=True, eq=False)
class TimeAxis:
    """A place counts periods from 0 at the sample's first. Those from `length` on are to come."""

    places: Integers  # of the sample's rows, which may be in any order
    length: int
    start: int  # the first place's period, counted from the first of all the data
    dates: Dates
    is_dated: bool  # or else the periods are rows, known by their numbers

    @property
    def season(self) -> int:
        """The periods in a year, a week or a day; 1 if that is unknown."""
        return self.dates.frequency.season

    @property
    def has_gaps(self) -> bool:
        return len(self.places) < self.length

    @cached_property
    def is_whole(self) -> bool:
        """Whether the rows are the periods, in order."""
        return not self.has_gaps and bool((self.places[1:] > self.places[:-1]).all())

    def spread(self, values: Floats) -> Floats:
        """From one value for each row, along the last axis, to one for each period: NaN in a gap."""
        if self.is_whole:
            return values
        by_period = np.full((*values.shape[:-1], self.length), np.nan)
        by_period[..., self.places] = values
        return by_period

    def labels(self, places: Integers) -> Times:
        return self.dates.at(self.start + np.asarray(places))

    def name(self, place: int) -> str:
        name = self.dates.name(self.start + int(place))
        return name if self.is_dated else f"row {name}"

    def span(self, first: int, last: int) -> str:
        if first == last:
            return self.name(first)
        ends = (self.dates.name(self.start + int(place)) for place in (first, last))
        return ("" if self.is_dated else "rows ") + " to ".join(ends)

    @property
    def text(self) -> str:
        return self.span(0, self.length - 1)


def axis_of(sample: Sample) -> TimeAxis:
    """Without `time` each row of the data is a period, and one that the sample drops is a gap."""
    values, context = sample.values, sample.values.context
    sample.weighting.refuse_counts("a series", "If they show how exact each period is, give them bare.")
    if context.unit is not None:
        raise DataError(
            f"That is for one series, but these are a panel. Pick one {context.unit} with where=, and leave out unit."
        )
    if context.time is None:
        require_time_order(values.table)
        dates, is_dated = _of_index(values.table)
    else:
        _ = values.calendar  # which refuses a repeated period
        dates, is_dated = values.dates, True
    periods = values.period_numbers[sample.rows()]
    start, length = int(periods.min()), int(np.ptp(periods)) + 1
    if length > max(limits.EMPTY_PERIODS, limits.PERIODS_TO_A_ROW * len(periods)):
        raise DataError(
            f"The {len(periods):,} rows span {length:,} periods, from {dates.name(start)} to "
            f"{dates.name(start + length - 1)}, so nearly all are missing. Look for a mistyped time."
        )
    return TimeAxis(periods - start, length, start, dates, is_dated)


def _of_index(table: DataTable) -> tuple[Dates, bool]:
    """A table's index names its periods, if it is regular dates or counts the rows."""
    index, rows = table.index, np.arange(len(table.index))
    if isinstance(index, pd.DatetimeIndex | pd.PeriodIndex):
        frequency = infer_frequency(Labels(rows, index), None, Name("the index"))
        if frequency.scale is not None:
            if len(skips := np.flatnonzero(np.diff(frequency.periods_of(index, Name("the index"))) > 1)):
                raise DataError(f"The index skips a period after {level_text(index[skips[0]])}. {INDEX_CURE}")
            return Dates(index, rows, frequency), True
    if isinstance(index, pd.RangeIndex) and index.step == 1:
        return Dates(index, rows, _ROW_NUMBERS), False
    is_counted = index.dtype.kind in "iu" and bool((np.diff(index.to_numpy()) == 1).all())
    return Dates(index if is_counted else whole_numbers(0, len(rows)), rows, _ROW_NUMBERS), False
