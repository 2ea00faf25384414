"""Finds the regressors that are lags of the outcome by their values, as when a file holds inf, inf_1 and cinf."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from betahat.design.lag_forms import level_of
from betahat.models.timeseries.regression.chronicle import Chronicle
from betahat.models.timeseries.regression.persistence import Polynomial, differenced, plain_columns, written_lags
from betahat.numerics.arrays import Floats

_MOST_LAGS = 13  # a year of months, and one more
_PROBED = 60  # the first periods, where a match is sought before the rest are read
_FEWEST_PAIRS = 6
_ROUNDING = 1e-6  # of the largest value, since Stata's files hold single precision
_DISTINCT = 30  # times the rounding, by which values must vary for their agreement to be no accident


class _Relation(NamedTuple):
    """The column, or its change, is the level, or its change, so many periods before."""

    column_changes: bool
    level_changes: bool
    lag: int

    @property
    def polynomial(self) -> Polynomial:
        """Of the column, in the running total of the level."""
        form: Polynomial = {self.lag: 1.0}
        for _ in range(1 + self.level_changes - self.column_changes):
            form = differenced(form)
        return form


def computed_lags(chronicle: Chronicle) -> dict[int, Polynomial]:
    """By coefficient. A relation counts only if it holds in every period where it can be checked."""
    fit, axis = chronicle.fit, chronicle.axis
    known = written_lags(fit)
    if not (nodes := {j: node for j, node in plain_columns(fit).items() if j not in known}):
        return {}
    sample, level = chronicle.raw.sample, level_of(fit.formula.outcome.node)
    if fit.outcome != fit.system.width - 1:  # a first stage, whose outcome need not be an expression
        return {}
    first = chronicle.order[:_PROBED]
    first = first[axis.places[first] < _PROBED]
    head = np.full((len(nodes) + 1, _PROBED), np.nan)
    head[:, axis.places[first]] = [sample.values.numbers(own, sample.rows(first)) for own in (*nodes.values(), level)]
    found, names = {}, list(nodes)
    for row, relation in _relations(head[:-1], head[-1]):
        if (j := names[row]) not in found:
            column, whole = (axis.spread(sample.values.numbers(own, sample.rows())) for own in (nodes[j], level))
            if _holds(relation, column, whole):
                found[j] = relation.polynomial
    return found


def _changes(values: Floats) -> Floats:
    return np.diff(values, prepend=np.nan)


def _largest(values: Floats) -> Floats:
    """In size, along the last axis and past any NaN."""
    return np.asarray(np.fmax.reduce(np.abs(values), axis=-1, initial=0))


def _relations(columns: Floats, level: Floats) -> Iterator[tuple[int, _Relation]]:
    """Those that hold in these few periods, each with its column's row."""
    tolerance = _ROUNDING * np.maximum(_largest(columns), _largest(level))[:, None]
    padded = np.append(np.full(_MOST_LAGS, np.nan), level)
    for of_column, of_level in ((False, False), (False, True), (True, False)):
        earlier = sliding_window_view(_changes(padded) if of_level else padded, len(level))[-2::-1]  # from lag 1
        gaps = (_changes(columns) if of_column else columns)[:, None] - earlier
        for row, lag in np.argwhere(_largest(gaps) <= tolerance).tolist():
            compared = earlier[lag][~np.isnan(gaps[row, lag])]
            if len(compared) >= _FEWEST_PAIRS and np.ptp(compared) > _DISTINCT * tolerance[row, 0]:
                yield row, _Relation(of_column, of_level, lag + 1)


def _holds(relation: _Relation, column: Floats, level: Floats) -> bool:
    tolerance = _ROUNDING * max(float(_largest(column)), float(_largest(level)))
    later = (_changes(column) if relation.column_changes else column)[relation.lag :]
    earlier = (_changes(level) if relation.level_changes else level)[: -relation.lag]
    return bool(_largest(later - earlier) <= tolerance)
