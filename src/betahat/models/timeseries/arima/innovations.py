"""The errors of predicting each period from all those before it, and the scores that they make."""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from betahat.covariance.scores import ScoreBlock, Scores
from betahat.design.blocks import Block
from betahat.design.rows import Rows
from betahat.models.timeseries.arima.banded import Complete
from betahat.models.timeseries.arima.gaps import Gapped
from betahat.models.timeseries.arima.maximum import Summit
from betahat.models.timeseries.arima.orders import Orders
from betahat.models.timeseries.arima.series import Series
from betahat.numerics.arrays import Floats

_STEP = 1e-3  # of a standard error, in central differences
_LONGEST_STEP = 1e-5  # in any ARMA coefficient


class Innovations(NamedTuple):
    """By period. They are NaN in gaps, and in the periods that differencing takes."""

    standardised: Floats  # to the variance σ², as R's residuals are
    deviations: Floats  # of each error over σ. They fall to 1 as the past grows

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, series: Series, orders: Orders, params: Floats) -> "Innovations":
        count, gaps = len(series.kept), series.levels.gaps
        w, (ar, ma) = orders.differenced(series.errors(params[:count]))[None], orders.polynomials(params[None, count:])
        if len(gaps):
            errors, deviations = Gapped(w, orders, gaps).whitened(ar, ma, series.settling)
        else:
            errors, deviations = Complete(w, orders).whitened(ar, ma)
        lost = np.full(orders.lost, np.nan)
        return cls(np.append(lost, errors), np.append(lost, deviations))

    @property
    def raw(self) -> Floats:
        return self.standardised * self.deviations


def step_along(direction: Floats, orders: Orders) -> float:
    """The share of a standard error to move by, for a derivative along a column of the bread."""
    largest = float(np.abs(direction[len(direction) - orders.width :]).max(initial=0))
    return min(_STEP, _LONGEST_STEP / largest) if largest else 1.0  # the errors are linear in the regression


class Sensitivity(NamedTuple):
    """Of each period's term −½ (ln σ²f + e²), for its standardised error e, along some directions. 0 where none."""

    errors: Floats  # e
    in_errors: Floats  # the derivatives of the raw error, over its deviation
    in_spread: Floats  # those of ½ ln σ²f, with σ at its best

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, series: Series, maximum: Summit, directions: Floats) -> "Sensitivity":
        at = partial(Innovations.of, series, maximum.orders)
        here = at(maximum.params)
        in_errors, in_spread = np.zeros((2, directions.shape[1], len(here.raw)))
        for j, direction in enumerate(directions.T):
            step = step_along(direction, maximum.orders)
            up, down = at(maximum.params + step * direction), at(maximum.params - step * direction)
            in_errors[j] = (up.raw - down.raw) / (2 * step * maximum.sigma * here.deviations)
            in_spread[j] = np.log(up.deviations / down.deviations) / (2 * step)
        in_spread -= np.nansum(in_spread, axis=1, keepdims=True) / series.data.nobs
        parts = here.standardised / maximum.sigma, in_errors, in_spread
        return cls(*(np.where(np.isfinite(own), own, 0.0) for own in parts))

    @property
    def scores(self) -> Floats:
        return np.asarray(self.in_spread * (self.errors**2 - 1) - self.in_errors * self.errors)

    @property
    def information_root(self) -> Floats:
        """Its products are the information that is expected of each period given its past (Harvey, 1989)."""
        return np.hstack([self.in_errors, math.sqrt(2) * self.in_spread])


@dataclass(frozen=True, eq=False)
class PeriodScoreBlock(ScoreBlock):
    by_rows: Floats

    def scores(self) -> Floats:
        return self.by_rows[:, self.positions].copy()


@dataclass(frozen=True, eq=False)
class PeriodScores(Scores):
    """Along the columns of the bread. They are serially uncorrelated if the model is right about the mean."""

    series: Series
    maximum: Summit
    nobs: int

    @cached_property
    def rows(self) -> Rows[ScoreBlock]:
        """Less those that differencing takes, which have no score and so must not count as clusters."""
        rows, places = self.series.levels.rows, self.series.levels.axis.places
        scores = Sensitivity.of(self.series, self.maximum, self.maximum.bread).scores[:, places]
        if (
            is_lost := np.isnan(Innovations.of(self.series, self.maximum.orders, self.maximum.params).raw[places])
        ).any():
            rows = rows.narrowed(lambda sample: sample.without(is_lost, "differencing takes them"))
        return rows.map(partial(_block, scores[:, ~is_lost]))

    @property
    def width(self) -> int:
        return self.maximum.free

    @property
    def typical(self) -> float:
        return 1.0

    @property
    def df(self) -> float:
        return math.inf

    def classical_root(self) -> float:
        return 1.0


def _block(by_rows: Floats, block: Block) -> ScoreBlock:
    return PeriodScoreBlock(block.sample, block.positions, None, by_rows)
