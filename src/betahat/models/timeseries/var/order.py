"""Chooses the number of lags by an information criterion (Lütkepohl, 2005, section 4.3)."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from betahat import limits
from betahat.estimation import measures
from betahat.estimation.reduction import reduce_rows
from betahat.models.timeseries.var.checks import check_size
from betahat.models.timeseries.var.history import SeriesHistory
from betahat.numerics.arrays import Floats
from betahat.numerics.triangular import independent, triangle

ORDER_CRITERIA = ("aic", "hqic", "bic")
# Unlike AIC's, its choice settles on the true order, with or without unit roots; and it leaves out less than BIC's.
USUAL_CRITERION = "hqic"

_COLUMNS = ["loglik", *ORDER_CRITERIA]
_USUAL_MOST = 8
_LONGEST_SEASON = 24  # that the search covers from the start
_ROWS_TO_A_COEFFICIENT = 3  # with fewer, Σ is so nearly singular that every criterion picks the longest order


class OrdersTried(NamedTuple):
    order: int
    criterion: str
    nobs: int  # the rows that all the orders share
    figures: Floats  # loglik and the ORDER_CRITERIA, with a row for each order from 1

    def best_by(self, criterion: str) -> int:
        return int(np.argmin(self.figures[:, 1 + ORDER_CRITERIA.index(criterion)])) + 1

    def table(self, first: int = 1) -> pd.DataFrame:
        """`first` is the p of one lag of the levels."""
        return pd.DataFrame(self.figures, pd.RangeIndex(first, first + len(self.figures), name="p"), _COLUMNS)


def loglik_of(root: Floats, nobs: int) -> float:
    """ℓ = −(n/2)(K ln 2π + K + ln|E'E/n|), from a triangular factor of the residuals E."""
    determinant = 2 * float(np.log(np.abs(np.diagonal(root))).sum())
    return -nobs / 2 * (len(root) * (math.log(2 * math.pi / nobs) + 1) + determinant)


def choose_order(history: SeriesHistory, criterion: str, most: int | None) -> OrdersTried:
    """Left out, `most` covers a season and one more period, and is doubled for as long as the longest order wins."""
    if most is not None:
        return _among(history, criterion, most)
    frequency = history.base.design.context.frequency
    season = frequency.season if frequency and frequency.season <= _LONGEST_SEASON else 1
    choice = _among(history, criterion, most := _affordable(history, max(_USUAL_MOST, season + 1)))
    while choice.order == most < (more := _affordable(history, 2 * most)):
        choice = _among(history, criterion, most := more)
    return choice


def _affordable(history: SeriesHistory, wanted: int) -> int:
    """The longest order, up to `wanted`, that leaves enough rows, and at least half of those that one lag does."""
    count, half = history.count, history.rows_with(1) / 2
    for order in range(min(wanted, limits.VAR_LAGS), 1, -1):
        width = history.exogenous + count * order
        enough = max(half, history.exogenous + _ROWS_TO_A_COEFFICIENT * count * order + count)
        if count * width <= limits.SYSTEM_COEFFICIENTS and history.rows_with(order) >= enough:
            return order
    return 1


def _among(history: SeriesHistory, criterion: str, most: int) -> OrdersTried:
    """With the columns in the order of their lags, one factor holds the residuals of every order."""
    check_size(history, most)
    reduction, count, exogenous = reduce_rows(history.rows(most), ()), history.count, history.exogenous
    system, nobs = reduction.system, reduction.nobs
    columns = np.arange(system.width)
    columns[exogenous:-count] = columns[exogenous:-count].reshape(count, most).T.ravel()
    factor = triangle(system.factor[:, columns])
    if len(kept := independent(factor, system.noise[columns])) < len(columns):
        if len(gone := np.setdiff1d(np.arange(exogenous, len(columns)), kept)):
            if most == 1:  # fitting it says which series is the cause
                return OrdersTried(1, criterion, nobs, np.zeros((1, len(_COLUMNS))))
            return _among(history, criterion, max(1, (int(gone[0]) - exogenous) // count - 1))
        exogenous = int(np.searchsorted(kept, exogenous))
        factor = triangle(factor[:, kept])
    weighting, figures = count * reduction.raw.total_log_precision() / 2, []
    for width in range(exogenous + count, len(factor), count):
        loglik = loglik_of(triangle(factor[width:, -count:]), nobs) + weighting
        parameters = count * width + math.comb(count + 1, 2)
        figures.append([loglik, *(measures.criterion(name, loglik, parameters, nobs) for name in ORDER_CRITERIA)])
    choice = OrdersTried(0, criterion, nobs, np.array(figures))
    return choice._replace(order=choice.best_by(criterion))
