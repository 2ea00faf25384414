"""The cells of an event study: each cohort of units that start together, in each period."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from betahat import limits
from betahat.design.coding import places_among
from betahat.design.sample import Sample
from betahat.design.values import Values
from betahat.errors import DataError
from betahat.language.indicators import REFERENCE_PERIOD
from betahat.language.nodes import Node
from betahat.models.events.adoption import NEVER, Adoption
from betahat.numerics.arrays import Floats, Integers

_UNSEEN = -1


@dataclass(frozen=True, eq=False)
class CohortCells:
    """The cells with a coefficient are numbered from 0. The controls and each cohort's reference share the next number.

    It holds no rows, so it can date new ones.
    """

    treatment: Node
    units: "pd.Index[Any]"
    times: "pd.Index[Any]"
    cohort_of: Integers  # each unit's row of `grid`
    period_of: Integers  # each time's column of `grid`
    starts: Integers  # of the cohorts, rising. The controls follow them
    periods: Integers
    grid: Integers  # each cohort's cell in each period. An unknown unit or time leads to a spare last row or column
    references: Integers  # each cohort's last untreated period in the sample

    @cached_property
    def since(self) -> Integers:
        """For each cell with a coefficient, the periods since its cohort's start."""
        cohorts, periods = np.nonzero((self.grid != _UNSEEN) & (self.grid != self.grid.max()))
        return np.asarray(self.periods[periods] - self.starts[cohorts])

    def __len__(self) -> int:
        return len(self.since)

    def places(self, values: Values) -> tuple[Integers, Integers]:
        """Each row's cohort and period."""
        unit, time = values.context.unit, values.context.time
        assert unit is not None and time is not None
        return _looked_up(values, unit, self.units, self.cohort_of), _looked_up(
            values, time, self.times, self.period_of
        )

    def __call__(self, values: Values) -> Floats:
        """The value of event() in any rows. One made untreated is a reference, and one made treated has none."""
        cells, treated = self.grid[self.places(values)], values.condition(self.treatment)
        since = np.append(self.since, [REFERENCE_PERIOD, np.nan])[cells]
        untreated = np.minimum(since, REFERENCE_PERIOD)
        return np.select([treated == 0, (treated == 1) & (since >= 0)], [untreated, since], np.nan)


def _looked_up(values: Values, node: Node, known: "pd.Index[Any]", by_level: Integers) -> Integers:
    labels = values.labels(node)
    places = np.append(by_level, _UNSEEN)[places_among(labels.levels, known, values.precision(node))]
    return np.asarray(np.append(places, _UNSEEN)[labels.codes])


def _check_size(cohorts: Integers, periods: Integers, cohort_count: int, period_count: int) -> None:
    """From each row's cohort and period. A cell has a coefficient unless it is the controls' or a reference."""
    if (spanned := cohort_count * period_count) <= limits.EVENT_CELLS:
        return
    count = len(np.unique((cohorts * period_count + periods)[cohorts < cohort_count])) - cohort_count
    for size, limit, noun in ((count, limits.EVENT_CELLS, "cells with rows"), (spanned, limits.EVENT_GRID, "cells")):
        if size > limit:
            raise DataError(
                f"The {cohort_count:,} cohorts and {period_count:,} periods make {size:,} {noun}, past the limit of "
                f"{limit:,}. Count time in larger steps, or keep fewer periods with where=."
            )


def cells_of(sample: Sample, adoption: Adoption) -> CohortCells:
    """The reference is the period before the start; or for a cohort that is not seen then, the last in which it is."""
    rows, units, times = sample.rows(), *map(adoption.values.labels, (adoption.unit, adoption.time))
    seen_times, periods_of_times = np.unique(times.codes[rows]), np.zeros(len(times.levels), dtype=np.int64)
    periods_of_times[times.codes[rows]] = adoption.periods[rows]
    period_of, cohort_of = np.full(len(times.levels), _UNSEEN), np.full(len(units.levels), _UNSEEN)
    periods, period_of[seen_times] = np.unique(periods_of_times[seen_times], return_inverse=True)
    seen_units = np.unique(units.codes[rows])
    own_starts = np.where(adoption.starts > periods[-1], NEVER, adoption.starts)[seen_units]
    starts, cohort_of[seen_units] = np.unique(own_starts, return_inverse=True)

    _check_size(cohort_of[units.codes[rows]], period_of[times.codes[rows]], len(starts) - 1, len(periods))
    is_seen = np.zeros((len(starts) + 1, len(periods) + 1), dtype=bool)
    is_seen[cohort_of[units.codes[rows]], period_of[times.codes[rows]]] = True
    starts = starts[:-1]
    before = is_seen[: len(starts), :-1] & (periods < starts[:, None])
    references = np.where(before, np.arange(len(periods)), 0).max(axis=1)
    is_estimated = is_seen.copy()
    is_estimated[len(starts)] = is_estimated[np.arange(len(starts)), references] = False
    count = int(is_estimated.sum())
    grid = np.where(is_seen, count, _UNSEEN)
    grid[is_estimated] = np.arange(count)
    return CohortCells(
        adoption.treatment, units.levels, times.levels, cohort_of, period_of, starts, periods, grid, periods[references]
    )
