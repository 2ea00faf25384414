"""One verdict on a series' order of integration.

It starts from the differences and works down (Dickey and Pantula, 1987), and names an order only where the tests whose
null is a unit root agree with the one whose null is stationarity. It picks the deterministic terms itself, since a
trend, a mean or a season that a test leaves out passes for a unit root.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from betahat.errors import DataError
from betahat.inference.distributions import SIGNIFICANCE
from betahat.models.timeseries.unit_roots.deterministic import Standardised
from betahat.models.timeseries.unit_roots.evidence import STRICT, Evidence
from betahat.models.timeseries.unit_roots.phillips_perron import phillips_perron
from betahat.models.timeseries.unit_roots.shift import LevelShift, level_shift
from betahat.models.timeseries.unit_roots.tables import FEWEST_OBSERVATIONS

Case = Literal[
    "stationary",
    "trend-stationary",
    "integrated",
    "twice integrated",
    "weak",  # the tests reject neither hypothesis
    "conflict",  # or both
    "shift",
    "one or two",
    "accelerating",
    "explosive",
    "short",
    "exact",
]
ORDERS: dict[Case, int] = {"stationary": 0, "trend-stationary": 0, "integrated": 1, "twice integrated": 2}

FEWEST_VALUES = 20  # for a verdict
_UNASKED = 0.02  # the level of a test that gives a series a second way to be stationary
_CERTAIN = 1e-4
_SWIFT = 0.8  # the largest root around a trend that nobody asked for, which must be ruled out
_LARGE_SHIFT = 0.35  # the share of the variance that it explains
_TRENDING = 0.5  # the share of its variance that a line must explain for a series to look trending
_CLEAR_SLOPE = 3.0  # a t ratio. Those of persistent series are overstated, so 2 would not do


class Order(NamedTuple):
    case: Case
    evidence: Evidence  # on which it rests
    shift: int | None = None  # the place of a shift in level, counted from the first value

    @property
    def order(self) -> int | None:
        return ORDERS.get(self.case)


def _differenced(evidence: Evidence) -> Evidence:
    changes = np.diff(evidence.series.values)
    present = int(np.count_nonzero(~np.isnan(changes)))
    return Evidence(Standardised(changes, 2 * evidence.series.noise, present), "constant", evidence.season)


def _is_settled(changes: Evidence) -> bool:
    """Whether differences need no more differencing. Those of a short or seasonal series can take so many lags that ADF
    loses its power, and then Phillips-Perron may speak, if KPSS has no doubt."""
    if changes.adf.pvalue < SIGNIFICANCE:
        return changes.kpss.pvalue >= SIGNIFICANCE or changes.is_stationary(STRICT) or changes.reverts(_CERTAIN)
    return changes.kpss.pvalue >= SIGNIFICANCE and phillips_perron(changes.series, "constant").pvalue < STRICT


def _beyond_one(changes: Evidence) -> Order:
    if (sloped := replace(changes, trend="trend")).is_stationary(STRICT) and _has_slope(changes, sloped):
        return Order("accelerating", sloped)
    if not changes.is_integrated():
        return Order("one or two", changes)
    second = _differenced(changes)
    if second.adf.pvalue < SIGNIFICANCE:
        return Order("twice integrated", changes)
    return Order("explosive" if second.is_integrated() else "one or two", changes)


def _has_slope(level: Evidence, sloped: Evidence) -> bool:
    return math.sqrt(max(level.squares - sloped.squares, 0)) > _CLEAR_SLOPE * sloped.standard_error


def _is_shift(step: LevelShift, without: Evidence, level: float) -> bool:
    return step.pvalue < level and step.squares < (1 - _LARGE_SHIFT) * without.squares


@dataclass(frozen=True, eq=False)
class _Levels:
    """A series whose differences are stationary."""

    level: Evidence
    sloped: Evidence
    asked: str  # the trend

    @property
    def is_trending(self) -> bool:
        return self.asked == "trend" or self.sloped.squares < (1 - _TRENDING) * self.level.squares

    @cached_property
    def step(self) -> LevelShift:
        return level_shift(self.level)

    def order(self) -> Order:
        level, sloped = self.level, self.sloped
        is_detrended = sloped.is_stationary(SIGNIFICANCE if self.asked == "trend" else _UNASKED)
        if is_detrended and _has_slope(level, sloped):
            is_step = _is_shift(self.step, level, _UNASKED) and self._fits_better(self.step)
            return Order("shift", level, self.step.place) if is_step else Order("trend-stationary", sloped)
        if (is_detrended or self.asked != "trend") and level.is_stationary():
            return Order("stationary", level)
        if is_detrended and self.asked == "trend":
            return Order("trend-stationary", sloped)
        if shifted := self._shifted():
            return shifted
        judge = sloped if self.is_trending or (level.is_integrated() and sloped.adf.pvalue < SIGNIFICANCE) else level
        if judge.is_integrated() or (self.asked != "trend" and level.is_integrated() and judge.is_integrated(_SWIFT)):
            return Order("integrated", judge)
        return Order("conflict" if judge.adf.pvalue < SIGNIFICANCE else "weak", judge)

    def _fits_better(self, step: LevelShift) -> bool:
        """Than a line, by as much as a term with a t ratio of 2 would."""
        return self.sloped.squares - step.squares > (2 * self.sloped.standard_error) ** 2

    def _shifted(self) -> Order | None:
        if _is_shift(self.step, self.level, _UNASKED):
            return Order("shift", self.level, self.step.place)
        if self.is_trending and _is_shift(step := level_shift(self.sloped), self.sloped, STRICT):
            return Order("shift", self.sloped, step.place)
        return None


def order_of(asked: Evidence) -> Order:
    """`asked` has the user's trend and lags. More lags are used if they are needed."""
    own = asked.adjusted
    level, sloped = (own if own.trend == trend else replace(own, trend=trend) for trend in ("constant", "trend"))
    changes = _differenced(level)
    if changes.series.present + 1 < FEWEST_VALUES or changes.regressions.count(0) <= FEWEST_OBSERVATIONS:
        return Order("short", asked)
    try:
        if not _is_settled(changes):
            return _beyond_one(changes)
        found = _Levels(level, sloped, asked.trend).order()
        is_centred = asked.trend == "none" and found.case == "weak" and own.is_stationary()
        return Order("stationary", own) if is_centred else found
    except DataError:  # once its season, a shift or a trend is taken out, nothing is left of the series
        return Order("exact", asked)
