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
from betahat.models.timeseries.unit_roots.deterministic import ScaledSeries, standardised
from betahat.models.timeseries.unit_roots.evidence import STRICT, Evidence
from betahat.models.timeseries.unit_roots.phillips_perron import phillips_perron
from betahat.models.timeseries.unit_roots.shift import LevelShift, level_shift
from betahat.models.timeseries.unit_roots.spike import spike
from betahat.models.timeseries.unit_roots.tables import FEWEST_OBSERVATIONS
from betahat.numerics.arrays import Floats

Case = Literal[
    "stationary",
    "trend-stationary",
    "integrated",
    "twice integrated",
    "weak",  # the tests reject neither hypothesis
    "conflict",  # or both
    "fragile",  # or only some tests and lags reject a unit root
    "noisy",  # or a random walk in noise fits as well as a stationary series
    "cyclical",
    "shift",
    "bend",
    "spike",
    "one or two",
    "exponential",
    "accelerating",
    "explosive",
    "short",
    "exact",
]
ORDERS: dict[Case, int] = {"stationary": 0, "trend-stationary": 0, "integrated": 1, "twice integrated": 2}
UNTESTED: tuple[Case, ...] = ("short", "exact")

FEWEST_VALUES = 20  # for a verdict
_UNASKED = 0.02  # the level of a test that gives a series a second way to be stationary
_CERTAIN = 1e-4  # a p-value at which differences are stationary, whatever KPSS says
_TRENDING_SHIFT = 0.002  # the level for a shift around a trend, which a recession in a growing series often mimics
_EXPLOSIVE, _EXPONENTIAL = 0.9995, 0.99  # p-values of ADF with a trend, in any series and in one that grows by shares
_MANIFOLD = 3  # the growth from which logs make a difference
_NEGLIGIBLE = 0.02  # a share of the variance
_SWIFT = 0.85  # the largest root around a trend that nobody asked for, which must be ruled out
_LARGE_SHIFT = 0.35  # the share of the variance that it explains
_TRENDING = 0.5  # the share of its variance that a line must explain for a series to look trending
_CLEAR_SLOPE = 3.0  # a t ratio. Those of persistent series are overstated, so 2 would not do


class Order(NamedTuple):
    case: Case
    evidence: Evidence  # on which it rests
    place: int = 0  # of a shift, a bend or a spike, counted from the first value

    @property
    def order(self) -> int | None:
        return ORDERS.get(self.case)


def _differenced(evidence: Evidence) -> Evidence:
    changes = np.diff(evidence.series.values)
    present = int(np.count_nonzero(~np.isnan(changes)))
    return Evidence(ScaledSeries(changes, 2 * evidence.series.noise, present), "constant", evidence.season)


def _is_settled(changes: Evidence) -> bool:
    """Whether differences need no more differencing. Those of a short or seasonal series can take so many lags that ADF
    loses its power, and then Phillips-Perron may speak, if KPSS has no doubt."""
    if changes.adf.pvalue < SIGNIFICANCE:
        return changes.kpss.pvalue >= SIGNIFICANCE or changes.is_stationary(STRICT) or changes.reverts(_CERTAIN)
    return changes.kpss.pvalue >= SIGNIFICANCE and phillips_perron(changes.series, "constant").pvalue < STRICT


def _beyond_one(changes: Evidence) -> Order:
    sloped, step = replace(changes, trend="trend"), level_shift(changes)
    if _is_shift(step, changes, STRICT) and step.squares < sloped.squares:
        return Order("bend", changes, step.place)
    if sloped.is_stationary(STRICT) and _has_slope(changes, sloped):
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
        return self._stationary() or self._shifted() or self._integrated()

    def _stationary(self) -> Order | None:
        level, sloped, is_asked = self.level, self.sloped, self.asked == "trend"
        is_detrended = sloped.is_stationary(SIGNIFICANCE if is_asked else _UNASKED)
        has_slope = is_detrended and _has_slope(level, sloped)
        is_flat = not has_slope or sloped.squares > (1 - _NEGLIGIBLE) * level.squares
        if is_flat and (is_detrended or not is_asked) and level.is_stationary():
            return Order("stationary", level)
        if has_slope and _is_shift(self.step, level, _UNASKED) and self._fits_better(self.step):
            return Order("shift", level, self.step.place)
        return Order("trend-stationary", sloped) if has_slope or (is_detrended and is_asked) else None

    def _integrated(self) -> Order:
        level, sloped = self.level, self.sloped
        if sloped.adf.pvalue > _EXPLOSIVE:
            return Order("explosive", sloped)
        own = sloped if self.is_trending or (level.is_integrated() and sloped.adf.pvalue < SIGNIFICANCE) else level
        if own.is_integrated() or (self.asked != "trend" and level.is_integrated() and own.is_integrated(_SWIFT)):
            return Order("cyclical" if own.swings_back else "integrated", own)
        if own.adf.pvalue < SIGNIFICANCE and own.kpss_pvalue < SIGNIFICANCE:
            return Order("conflict", own)
        return Order("fragile" if min(own.adf.pvalue, own.dfgls.pvalue) < SIGNIFICANCE else "weak", own)

    def _fits_better(self, step: LevelShift) -> bool:
        """Than a line, by as much as a term with a t ratio of 2 would."""
        return self.sloped.squares - step.squares > (2 * self.sloped.standard_error) ** 2

    def _shifted(self) -> Order | None:
        if _is_shift(self.step, self.level, STRICT):
            return Order("shift", self.level, self.step.place)
        if self.is_trending and _is_shift(step := level_shift(self.sloped), self.sloped, _TRENDING_SHIFT):
            return Order("shift", self.sloped, step.place)
        return None


def grows_by_shares(y: Floats) -> bool:
    """Whether a positive series grows manifold, with changes twice as large in its higher half as in its lower, and
    more alike in logs."""
    if not 0 < np.nanmin(y) < np.nanmax(y) / _MANIFOLD:
        return False
    rows = np.flatnonzero(~np.isnan(np.diff(y)))
    halves = np.array_split(rows[(y[rows] / 2 + y[rows + 1] / 2).argsort()], 2)
    forms = y / np.nanmax(y), np.log(y)
    (low, high), (log_low, log_high) = ([np.abs(np.diff(form))[half].mean() for half in halves] for form in forms)
    return bool(high > 2 * low and high * log_high > low * log_low)


def _as_it_stands(asked: Evidence, y: Floats) -> Order:
    own = asked.adjusted
    level, sloped = (own if own.trend == trend else replace(own, trend=trend) for trend in ("constant", "trend"))
    changes = _differenced(level)
    if changes.series.present + 1 < FEWEST_VALUES or changes.regressions.count(0) <= FEWEST_OBSERVATIONS:
        return Order("short", asked)
    try:
        is_settled = _is_settled(changes)
        levels = _Levels(level, sloped, asked.trend)
        if (not is_settled or (sloped.adf.pvalue > _EXPONENTIAL and levels.is_trending)) and grows_by_shares(y):
            return Order("exponential", sloped)
        if not is_settled:
            return _beyond_one(changes)
        found = levels.order()
        if asked.trend == "none" and found.case in ("weak", "fragile") and own.is_stationary():
            found = Order("stationary", own)
        return found._replace(case="noisy") if found.order == 0 and found.evidence.is_noisy_walk else found
    except DataError:  # once its season, a shift or a trend is taken out, nothing is left of the series
        return Order("exact", asked)


def order_of(asked: Evidence, y: Floats) -> Order:
    """`asked` has the user's trend and lags, and `y` is its series as given. More lags are used if they are needed."""
    found = _as_it_stands(asked, y)
    if found.case in UNTESTED or (place := spike(asked.adjusted.series.values)) is None:
        return found
    rest = np.where(np.arange(len(y)) == place, np.nan, y)
    try:
        without = _as_it_stands(replace(asked, series=standardised(rest, asked.trend)), rest)
    except DataError:  # the rest is constant
        return Order("exact", asked)
    return found if without.order == found.order else Order("spike", asked, place)
