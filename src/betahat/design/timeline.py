"""The sample in order of time, as HAC errors and the tests for serial correlation both see it."""

import numpy as np

from betahat.design.sample import Sample
from betahat.numerics.arrays import Integers


def timeline(sample: Sample, reach: int) -> tuple[Integers | None, Integers]:
    """The positions by unit and time (None if they stand so already), and an increasing clock for them.

    On the clock, rows up to `reach` periods apart keep their distance. Any others, and units, are further apart.
    Without `time`, the rows of the sample count as consecutive.
    """
    context = sample.values.context
    if context.time is None and context.unit is None:
        return None, np.arange(len(sample))
    calendar = sample.values.calendar
    units, periods = calendar.units[sample.rows()], calendar.periods[sample.rows()]
    keys = units.astype(np.int64) * calendar.length + periods
    order = None if (keys[1:] > keys[:-1]).all() else np.argsort(keys, kind="stable")
    if order is not None:
        units, periods = units[order], periods[order]
    steps = np.minimum(np.diff(periods), reach + 1) if context.time is not None else np.ones(len(units) - 1, dtype=int)
    steps[units[1:] != units[:-1]] = reach + 1
    return order, np.concatenate([[0], np.cumsum(steps)])
