"""The regression behind Johansen's tests, for series by period with NaN in gaps, and the choice of its lags:

Δy[t] = Π y[t−1] + deterministic terms + Γ₁ Δy[t−1] + ... + Γₚ Δy[t−p] + e[t]
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from betahat.errors import DataError, counted
from betahat.models.timeseries.cointegration.reduced_rank import ReducedRank, from_factor
from betahat.models.timeseries.unit_roots.autoregression import COMMON_SHARE, lag_depths
from betahat.numerics.arrays import Floats, Integers
from betahat.numerics.triangular import triangle, triangle_by_blocks

MOST_COLUMNS = 2_000  # series times lags
_MOST_SEARCHED = 12  # lags, unless a season is longer
_ROWS_PER_COLUMN = 3  # in the longest regression that is searched
_REVERSAL, _FOR_REVERSALS = -0.25, 2  # an autocorrelation of the changes, and the fewest lags that it calls for
_SPARE_ROWS = 5  # degrees of freedom, beyond one for each series


class RankLags(NamedTuple):
    best: int
    careful: int  # those with which a test holds its level
    frugal: int  # by BIC


@dataclass(frozen=True, eq=False)
class Corrections:
    """Row i is that of the change from period i to period i + 1. A trend is restricted to the relations."""

    values: Floats  # a row for each series. For `block`, a leading axis may count draws
    trend: str  # none, constant or trend

    @cached_property
    def changes(self) -> Floats:
        return np.diff(self.values)

    @cached_property
    def _depths(self) -> Integers:
        return lag_depths(self.changes[0])

    @property
    def constants(self) -> int:
        return int(self.trend != "none")

    @property
    def levels(self) -> int:
        return len(self.values) + (self.trend == "trend")

    def rows(self, lags: int) -> Integers:
        return np.flatnonzero(self._depths >= lags)

    def width(self, lags: int) -> int:
        return self.constants + self.levels + len(self.values) * (lags + 1)

    def allows(self, lags: int) -> bool:
        return self.width(lags) <= MOST_COLUMNS and len(self.rows(lags)) >= self.width(lags) + _SPARE_ROWS

    def block(self, rows: Integers, lags: int) -> Floats:
        """The constant, the lagged changes from the latest, the levels, the trend and the changes."""
        shape = (*self.values.shape[:-2], 1, len(rows))
        ones = [np.ones(shape)] if self.constants else []
        lagged = [self.changes.take(rows - lag, axis=-1) for lag in range(1, lags + 1)]
        time = [np.broadcast_to(rows / self.values.shape[-1], shape)] if self.trend == "trend" else []
        levels, changes = self.values.take(rows, axis=-1), self.changes.take(rows, axis=-1)
        return np.concatenate([*ones, *lagged, levels, *time, changes], axis=-2).mT

    def factor(self, lags: int) -> Floats:
        rows = self.rows(lags)
        return triangle_by_blocks(len(rows), self.width(lags), lambda part: self.block(rows[part], lags))

    def require(self, lags: int) -> None:
        if not self.allows(lags):
            most = next((fewer for fewer in range(lags - 1, -1, -1) if self.allows(fewer)), None)
            cure = "Use fewer series, or longer ones." if most is None else f"Use at most {counted(most, 'lag')}."
            raise DataError(
                f"Johansen's test cannot take {len(self.values)} series with {counted(lags, 'lag')} on "
                f"{counted(len(self.rows(lags)), 'period')}. {cure}"
            )

    def solved(self, lags: int) -> ReducedRank:
        self.require(lags)
        return from_factor(self.factor(lags), len(self.rows(lags)), len(self.values), self.levels)

    def most_lags(self, season: int) -> int:
        count = len(self.rows(0))
        most = max(min(_MOST_SEARCHED, int(8 * (count / 100) ** 0.25)), min(season, MOST_COLUMNS // len(self.values)))
        while most and not (
            self.allows(most) and len(self.rows(most)) >= max(_ROWS_PER_COLUMN * self.width(most), COMMON_SHARE * count)
        ):
            most -= 1
        return most

    def chosen_lags(self, season: int) -> RankLags:
        if not (most := self.most_lags(season)):
            return RankLags(0, 0, 0)
        factor, count = self.factor(most), len(self.values)
        (best, frugal), (unrelated, _) = (self._best(factor, most, last) for last in (self.levels + count, count))
        # The levels can stand in for lags that the changes need, and then seem to be related.
        careful = max(best + (unrelated > 0), _FOR_REVERSALS * self._reverses)
        return RankLags(best, next(lags for lags in range(careful, -1, -1) if self.allows(lags)), frugal)

    @property
    def _reverses(self) -> bool:
        """Whether some series' changes tend to be undone, which criteria underfit (Schwert, 1989)."""
        centred = np.nan_to_num(self.changes - np.nanmean(self.changes, axis=1, keepdims=True))
        return bool((np.vecdot(centred[:, 1:], centred[:, :-1]) < _REVERSAL * np.vecdot(centred, centred)).any())

    def _best(self, factor: Floats, most: int, last: int) -> tuple[int, int]:
        """By AICc = ln |Σ| + K (n + m)/(n − m − K − 1), for K equations of m coefficients each (Hurvich and Tsai,
        1993), and by BIC, on a common sample. Each candidate has its lags and the factor's `last` columns."""
        rows, count = len(self.rows(most)), len(self.values)
        kept = [np.r_[: self.constants + count * lags, -last:0] for lags in range(most + 1)]
        sizes = np.array([len(columns) - count for columns in kept])
        with np.errstate(divide="ignore"):  # an exact combination, which `solved` will name
            fits = 2 * np.log(np.abs([triangle(factor[:, own]).diagonal()[-count:] for own in kept])).sum(axis=1)
        aicc, bic = (rows + sizes) / (rows - sizes - count - 1), sizes * np.log(rows) / rows
        return int((fits + count * aicc).argmin()), int((fits + count * bic).argmin())
