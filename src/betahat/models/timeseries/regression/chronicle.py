"""The rows of a linear fit in order of time."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np
import pandas as pd

from betahat.design.axis import TimeAxis, axis_of
from betahat.design.blocks import Block
from betahat.design.dates import PERIOD_CODES
from betahat.design.rows import Matrix, not_streamable
from betahat.design.whitening import Whitened
from betahat.errors import DataError
from betahat.models.linear import observations
from betahat.models.linear.regression import Regression
from betahat.models.timeseries.trace import Trace
from betahat.numerics.arrays import Floats, Integers

_PURPOSE = "the analysis of a time series"
_MOST_SKETCHED = 5_000  # rows
_USUAL_CYCLES = 2 * 3 * 5 * 7 * 13  # the prime factors of the seasons that calendars have


@dataclass(frozen=True, eq=False)
class Chronicle:
    fit: Regression
    axis: TimeAxis

    @classmethod
    def of(cls, fit: Regression) -> "Chronicle":
        """A DataError, if the rows are not the periods of one series in memory."""
        if fit.rows.in_memory is None:
            raise DataError(not_streamable(_PURPOSE))
        return cls(fit, axis_of(fit.rows.in_memory.sample))

    @property
    def raw(self) -> Matrix[Block]:
        return self.fit.rows.whole(_PURPOSE)

    @property
    def whitened(self) -> Matrix[Whitened]:
        return self.fit.whitened.whole(_PURPOSE)

    @cached_property
    def order(self) -> Integers:
        """The sample's positions, from the earliest to the latest."""
        places = self.axis.places
        return np.arange(len(places)) if self.axis.is_whole else np.argsort(places, kind="stable")

    def in_order(self, values: Floats) -> Floats:
        """Along the last axis, with any gaps closed."""
        return values if self.axis.is_whole else values[..., self.order]

    def place(self, row: int) -> int:
        """That of a row, counted in order of time."""
        return int(self.axis.places[self.order[row]])

    @property
    def dates(self) -> "pd.Index":
        """Of each position, with no time of day unless the periods are shorter than a day."""
        dates, calendar = self.axis.labels(self.axis.places), self.axis.dates
        if isinstance(dates, pd.DatetimeIndex) and calendar.frequency.days >= 1:
            return dates.tz_localize(None).to_period(PERIOD_CODES.get(calendar.months, "D"))
        return dates

    @cached_property
    def sketch(self) -> Integers:
        """The positions of some rows in order, at a step that falls in with no season; in a short sample, all.

        Series that are integrated, stationary or cointegrated stay so when they are read less often, and the power to
        tell these apart comes from the span of time, not from the number of rows (Shiller and Perron, 1985).
        """
        least = -(-len(self.order) // _MOST_SKETCHED)
        step = next(own for own in count(least) if math.gcd(own, _USUAL_CYCLES * self.axis.season) == 1)
        return self.order[::step].copy()

    @cached_property
    def residuals(self) -> Floats:
        """By position, and weighted: if the weights are right, they have one variance."""
        weights = self.fit.residual_weights if self.fit.rss else np.zeros(self.fit.system.width)
        return self.whitened.gather(lambda block: weights @ block.matrix)

    @cached_property
    def trace(self) -> Trace:
        fit, spread, weights = self.fit, self.axis.spread, self.raw.sample.weights()
        observed = spread(self.whitened.gather(observations.observed(fit)))
        deviations = 1.0 if weights is None else spread(weights**-0.5)
        return Trace(fit.formula.outcome.label, self.axis, observed, spread(self.residuals) * deviations, deviations)
