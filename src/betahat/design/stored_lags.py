"""Finds the regressors that are lags of a series by their values, as when a file holds inf, inf_1 and cinf."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from betahat.design.axis import TimeAxis
from betahat.design.sample import Sample
from betahat.language.nodes import Node
from betahat.numerics.arrays import Floats

_MOST_LAGS = 13  # a year of months, and one more
_PROBED = 60  # the first periods, where a match is sought before the rest are read
_FEWEST_PAIRS = 6
_ROUNDING = 1e-6  # of the largest value, since Stata's files hold single precision
_DISTINCT = 30  # times the rounding, by which values must vary for their agreement to be no accident


class StoredLag(NamedTuple):
    """The column, or its change, is the series, or its change, so many periods before."""

    column_changes: bool
    series_changes: bool
    lag: int

    @property
    def weights(self) -> dict[int, float]:
        """On the series, by lag. There are none if the column is its running total."""
        if self.column_changes:
            return {}
        return {self.lag: 1.0, self.lag + 1: -1.0} if self.series_changes else {self.lag: 1.0}


@np.errstate(all="ignore")
def stored_lags(sample: Sample, axis: TimeAxis, nodes: Iterable[Node], series: Node) -> dict[Node, StoredLag]:
    """Among expressions of one number each. A relation counts only if it holds wherever it can be checked."""
    if not (nodes := list(nodes)):
        return {}
    first, numbers = np.flatnonzero(axis.places < _PROBED), sample.values.numbers
    head = np.full((len(nodes) + 1, _PROBED), np.nan)
    head[:, axis.places[first]] = [numbers(own, sample.rows(first)) for own in (*nodes, series)]
    found = {}
    for row, relation in _relations(head[:-1], head[-1]):
        if (node := nodes[row]) not in found:
            column, whole = (axis.spread(numbers(own, sample.rows())) for own in (node, series))
            if _holds(relation, column, whole):
                found[node] = relation
    return found


def _changes(values: Floats) -> Floats:
    return np.diff(values, prepend=np.nan)


def _largest(values: Floats) -> Floats:
    """In size, along the last axis and past any NaN."""
    return np.asarray(np.fmax.reduce(np.abs(values), axis=-1, initial=0))


def _relations(columns: Floats, series: Floats) -> Iterator[tuple[int, StoredLag]]:
    """Those that hold in these few periods, each with its column's row."""
    tolerance = _ROUNDING * np.maximum(_largest(columns), _largest(series))[:, None]
    padded = np.append(np.full(_MOST_LAGS, np.nan), series)
    for of_column, of_series in ((False, False), (False, True), (True, False)):
        earlier = sliding_window_view(_changes(padded) if of_series else padded, len(series))[-2::-1]  # from lag 1
        gaps = (_changes(columns) if of_column else columns)[:, None] - earlier
        for row, lag in np.argwhere(_largest(gaps) <= tolerance).tolist():
            compared = earlier[lag][~np.isnan(gaps[row, lag])]
            if len(compared) >= _FEWEST_PAIRS and np.ptp(compared) > _DISTINCT * tolerance[row, 0]:
                yield row, StoredLag(of_column, of_series, lag + 1)


def _holds(relation: StoredLag, column: Floats, series: Floats) -> bool:
    tolerance = _ROUNDING * max(float(_largest(column)), float(_largest(series)))
    later = (_changes(column) if relation.column_changes else column)[relation.lag :]
    earlier = (_changes(series) if relation.series_changes else series)[: -relation.lag]
    return bool(_largest(later - earlier) <= tolerance)
