"""The Dickey-Fuller regression, and the choice of its lags:

    Δy[t] = deterministic terms + γ y[t−1] + φ₁ Δy[t−1] + ... + φₚ Δy[t−p] + e[t]

The longest regression is reduced once to a triangular factor, whose leading blocks are all the shorter ones on the same
rows. A row is used only if none of its periods is a gap.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from betahat.errors import DataError, counted
from betahat.models.timeseries.unit_roots.deterministic import TERMS, ScaledSeries, exact_rule, powers
from betahat.models.timeseries.unit_roots.tables import FEWEST_OBSERVATIONS
from betahat.numerics.arrays import Floats, Integers
from betahat.numerics.triangular import inverse, triangle, triangle_by_blocks

MOST_LAGS = 1_000
FIRST_SEARCH = 24  # lags. Schwert's rule alone would make the time grow as n^1.5, so it is followed only at need
_ROWS_PER_LAG = 8  # a search among more lags than this allows rejects too often
COMMON_SHARE = 0.6  # of the rows, which the longest regression must keep in spite of gaps
_SPARE_ROWS = 3  # degrees of freedom


class Autoregression(NamedTuple):
    statistic: float  # the t ratio of γ
    lags: int
    nobs: int
    slope: float  # γ
    lag_sum: float  # φ₁ + ... + φₚ
    variance: float  # of e, in the series' standard units
    searched: int | None = None  # the most lags that were tried, if they were chosen


def lag_depths(changes: Floats) -> Integers:
    """The most lags that each change has before a gap, or −1 if it is missing itself."""
    rows = np.arange(len(changes))
    return rows - np.maximum.accumulate(np.where(np.isnan(changes), rows, -1)) - 1


class LagRegressions:
    """Row i is that of the change from period i to period i + 1."""

    def __init__(self, series: ScaledSeries, trend: str) -> None:
        self._series, self._trend, self._terms = series, trend, TERMS[trend]
        self._changes = series.values[1:] - series.values[:-1]
        self._longest: tuple[int, Floats] | None = None  # its lags and its factor
        self._depth = lag_depths(self._changes) if series.has_gaps else None

    def count(self, lags: int) -> int:
        if self._depth is None:
            return max(0, len(self._changes) - lags)
        return int(np.count_nonzero(self._depth >= lags))

    def allows(self, lags: int) -> bool:
        return self.count(lags) >= max(FEWEST_OBSERVATIONS, self._terms + 1 + lags + _SPARE_ROWS)

    def affordable(self, lags: int) -> int:
        """The most lags, up to these, that leave most of the rows."""
        while lags and not (self.allows(lags) and self.count(lags) >= COMMON_SHARE * self.count(0)):
            lags -= 1
        return lags

    def fixed(self, lags: int) -> Autoregression:
        self.require(lags)
        return self._solved(self._factor(lags), lags)

    def chosen(self, season: int = 1) -> Autoregression:
        """By the corrected AIC, among up to 12 (n/100)^¼ lags (Schwert, 1989), or a whole season if that is more."""
        self.require(0)
        rows = self.count(0)
        seasonal = min(season, MOST_LAGS) if rows >= 4 * season else 0
        limit = self.affordable(max(min(int(12 * (rows / 100) ** 0.25), rows // _ROWS_PER_LAG), seasonal))
        found = self._search(most := min(limit, max(FIRST_SEARCH, seasonal)))
        return self._search(limit) if most < limit and 4 * found.lags > 3 * most else found

    def require(self, lags: int) -> None:
        if self.allows(lags):
            return
        rows = counted(self.count(lags), "period")
        if not self.allows(0):
            raise DataError(
                f"Gaps leave only {counted(self.count(0), 'pair')} of consecutive periods, too few to test for a unit "
                "root. Use a longer series, or a coarser calendar."
            )
        most = next(fewer for fewer in range(min(lags, self.count(0)), -1, -1) if self.allows(fewer))
        raise DataError(f"With {counted(lags, 'lag')} the test has {rows} left, which is too few. Use at most {most}.")

    def _search(self, most: int) -> Autoregression:
        """AICc = ln σ² + (n + k)/(n − k − 2), for k coefficients (Hurvich and Tsai, 1989)."""
        factor, rows, level = self._factor(most), self.count(most), self._terms
        sound = np.abs(factor.diagonal()[level:-1]) > self._noise(rows)
        usable = len(sound) if sound.all() else int(sound.argmin())  # regressions with no redundant column
        if not usable:
            raise exact_rule()
        end, explained = level + usable, factor[:, -1]
        squares = np.cumsum(explained[::-1] ** 2)[::-1][level + 1 : end + 1] + self._noise(rows) ** 2
        sizes = np.arange(level + 1, end + 1)
        lags = int((np.log(squares) + (rows + sizes) / (rows - sizes - 2)).argmin())
        return self._solved(self._factor(lags), lags)._replace(searched=most)

    def _rows(self, lags: int, fewer_than: float = math.inf) -> Integers:
        assert self._depth is not None
        return np.flatnonzero((self._depth >= lags) & (self._depth < fewer_than))

    def _block(self, rows: Integers | range, lags: int) -> Floats:
        """The deterministic terms, the level, the lagged changes and the change."""
        level, changes = self._terms, self._changes
        at = slice(rows.start, rows.stop) if isinstance(rows, range) else rows
        block = np.empty((level + lags + 2, len(rows)))
        if level > 1:
            places = np.arange(rows.start, rows.stop, dtype=float) if isinstance(rows, range) else rows.astype(float)
            block[:level] = powers(places, len(changes), self._trend)
        else:
            block[:level] = 1
        block[level], block[-1] = self._series.values[at], changes[at]
        if isinstance(rows, range):
            shape, step = (lags, len(rows)), changes.strides[0]
            block[level + 1 : -1] = as_strided(changes[rows.start - 1 :], shape, (-step, step), writeable=False)
        else:
            block[level + 1 : -1] = changes[rows - np.arange(1, lags + 1)[:, None]]
        return block.T

    def _factor(self, lags: int) -> Floats:
        """That of a shorter regression is some of the longest one's columns, and the few rows that it lacked."""
        if self._longest is None or lags > self._longest[0]:
            self._longest = lags, self._reduced(lags)
        most, factor = self._longest
        if lags == most:
            return factor
        extra = range(lags, most) if self._depth is None else self._rows(lags, most)
        shorter = np.concatenate([factor[:, : self._terms + 1 + lags], factor[:, -1:]], axis=1)
        return triangle(np.concatenate([shorter, self._block(extra, lags)]))

    def _reduced(self, lags: int) -> Floats:
        rows = range(lags, len(self._changes)) if self._depth is None else self._rows(lags)
        return triangle_by_blocks(len(rows), self._terms + lags + 2, lambda part: self._block(rows[part], lags))

    def _noise(self, rows: int) -> float:
        return self._series.noise * math.sqrt(rows)

    def _solved(self, factor: Floats, lags: int) -> Autoregression:
        rows, level = self.count(lags), self._terms
        if np.abs(factor.diagonal()[level:]).min() <= self._noise(rows):
            raise exact_rule()
        inverted = inverse(factor[level:-1, level:-1])
        slope, *others = inverted.dot(factor[level:-1, -1]).tolist()
        variance = float(factor[-1, -1]) ** 2 / (rows - len(factor) + 1)
        statistic = slope / math.sqrt(variance * inverted[0].dot(inverted[0]))
        return Autoregression(statistic, lags, rows, slope, sum(others), variance)


def autoregression(series: ScaledSeries, trend: str, lags: int | None = None, season: int = 1) -> Autoregression:
    regressions = LagRegressions(series, trend)
    return regressions.chosen(season) if lags is None else regressions.fixed(lags)
