"""The sample in order of time, as HAC errors and the tests for serial correlation both see it."""

import numpy as np

from betahat.design.sample import Sample
from betahat.design.values import PERIOD
from betahat.errors import DataError, counted
from betahat.language.nodes import Call, Node
from betahat.language.terms import Term
from betahat.language.vocabulary import Variable
from betahat.numerics.arrays import Integers


def timeline(sample: Sample, reach: int) -> tuple[Integers | None, Integers]:
    """The positions by unit and time (None if they stand so already), and an increasing clock for them.

    On the clock, rows up to `reach` periods apart keep their distance. Any others, and units, are further apart.
    Without `time`, the rows of the sample count as consecutive.
    """
    context = sample.values.context
    sample.weighting.refuse_counts("correlation between one row and the next")
    if context.time is None and context.unit is None:
        return None, np.arange(len(sample))
    calendar = sample.values.calendar
    units, periods = calendar.units[sample.rows()], calendar.periods[sample.rows()]
    keys = units.astype(np.int64) * calendar.length + periods
    order = None if (keys[1:] > keys[:-1]).all() else np.argsort(keys, kind="stable")
    if order is not None:
        units, periods = units[order], periods[order]
    gaps = np.diff(periods) if context.time is not None else np.ones(len(units) - 1, dtype=int)
    gaps[units[1:] != units[:-1]] = reach + 1
    return order, _clock(sample, gaps, reach, f"rows of one {context.unit}" if context.unit else "rows")


def period_term(time: Node) -> Term:
    """Groups the rows by period. Their times alone may not: each unit can have its own day of the month."""
    return Term.of([Variable(Call((time,), PERIOD, span=time.span), time.text)])


def period_line(sample: Sample, time: Node, reach: int) -> tuple[Integers, Integers]:
    """As `timeline`, for the groups of `period_term`."""
    groups = sample.groups(period_term(time))
    periods = np.empty(len(groups.levels), dtype=np.int64)
    periods[groups.codes] = sample.values.dated.periods[sample.rows()]
    order = np.argsort(periods)
    return order, _clock(sample, np.diff(periods[order]), reach, "periods")


def _clock(sample: Sample, gaps: Integers, reach: int, things: str) -> Integers:
    """With no neighbours, HAC errors would be HC1 under another name, so that is refused."""
    if reach:
        sample.values.require_step()
        if gaps.min(initial=reach + 1) > reach:
            raise DataError(_no_neighbours(sample, reach, things))
    return np.concatenate([[0], np.cumsum(np.minimum(gaps, reach + 1))])


def _no_neighbours(sample: Sample, reach: int, things: str) -> str:
    context = sample.values.context
    if context.time is None or context.frequency is None:
        return f"The sample has no two {things}, so there is no correlation over time to measure. Check unit=."
    return (
        f"No two {things} in the sample are within {counted(reach, 'period')} of each other, with {context.time} in "
        f"{context.frequency.name}, so there is no correlation over time to measure. The step is that of all the data: "
        "for a longer one, delete the rows between."
    )
