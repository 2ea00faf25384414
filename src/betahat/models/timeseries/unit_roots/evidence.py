"""All that the tests say of one series under one choice of deterministic terms. Each part is computed at need."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from betahat.inference.distributions import SIGNIFICANCE
from betahat.models.timeseries.unit_roots.autoregression import FIRST_SEARCH, Autoregression, LagRegressions
from betahat.models.timeseries.unit_roots.deterministic import ScaledSeries
from betahat.models.timeseries.unit_roots.dickey_fuller import RootTest, tau_test
from betahat.models.timeseries.unit_roots.gls import dfgls
from betahat.models.timeseries.unit_roots.kpss import Deviations, deviations, persistent_pvalue, stationarity_test
from betahat.models.timeseries.unit_roots.long_run import short_bandwidth
from betahat.models.timeseries.unit_roots.noise import is_noisy_walk
from betahat.models.timeseries.unit_roots.persistence import lowest_root
from betahat.models.timeseries.unit_roots.seasons import seasonal_pattern
from betahat.models.timeseries.unit_roots.volatility import is_unsteady, unsteady_pvalue
from betahat.numerics.arrays import Floats

STRICT = 0.01  # the level of a test that must overturn another, or that only looks for something unusual
LENIENT = 0.1  # the level of one that need only point the same way as others
_CLEARLY_STATIONARY = 0.93  # halves a shock in ten periods. It is ruled out before a series is called I(1)
_SLOWEST_ROOT = 0.94  # that KPSS's check allows for however short the series, so that it holds its level at 0.95
_DECISIVE = 0.025  # the level at which KPSS may do so instead. At 5% it takes too many roots of 0.95 for 1
_OVERWHELMING = 0.001  # a p-value
_SECOND_CHANCE = 0.015  # the level of DF-GLS where ADF has not rejected, which keeps the two together near 5%
_REVERSALS = -0.2  # a sum of the lags' coefficients below this suggests a negative moving average
_LONGEST_SWING = 24  # periods
_SHORT = 50  # periods, in fewer than which choosing the lags makes the test reject too often


@dataclass(frozen=True, eq=False)
class Evidence:
    series: ScaledSeries
    trend: str
    season: int = 1
    fewest_lags: int = 0

    @cached_property
    def regressions(self) -> LagRegressions:
        return LagRegressions(self.series, self.trend)

    @cached_property
    def chosen(self) -> Autoregression:
        return self.regressions.chosen(self.season)

    @cached_property
    def fit(self) -> Autoregression:
        lags = self.regressions.affordable(self.fewest_lags)
        return self.regressions.fixed(lags) if lags > self.chosen.lags else self.chosen

    @cached_property
    def around(self) -> Deviations:
        return deviations(self.series, self.trend)

    @cached_property
    def _deseasoned(self) -> "Evidence | None":
        if (pattern := seasonal_pattern(self.series.values, self.season)) is None:
            return None
        return replace(self, series=self.series._replace(values=self.series.values - pattern))

    @property
    def adjusted(self) -> "Evidence":
        """That of the series less its seasonal pattern, or this if it has none."""
        return self._deseasoned or self

    @cached_property
    def adf(self) -> RootTest:
        return tau_test(self.fit, self.trend)

    @cached_property
    def longer(self) -> RootTest | None:
        """ADF with twice the chosen lags, and at least 4 (n/100)^¼, where those chosen may be too few to trust.

        That is where changes are partly reversed, which information criteria underfit (Schwert, 1989), and in a short
        series. Noise that shows no persistence at all is spared.
        """
        fit = self.fit
        lags = self.regressions.affordable(max(2 * self.chosen.lags, min(short_bandwidth(fit.nobs), FIRST_SEARCH)))
        if lags <= fit.lags or not self._persists():
            return None
        longer = self.regressions.fixed(lags)
        is_suspect = longer.lag_sum < _REVERSALS or (fit.lags and fit.nobs < _SHORT)
        return tau_test(longer, self.trend) if is_suspect else None

    @cached_property
    def _unsteady_changes(self) -> Floats | None:
        changes = np.diff(self.series.values)[None]
        return changes if is_unsteady(changes) else None

    def unsteady_pvalue(self, tau: float) -> float:
        """Of an ADF statistic, allowing for a changing variance. It is 0 if there is no sign of one."""
        changes = self._unsteady_changes
        return 0.0 if changes is None else unsteady_pvalue(tau, changes, self.trend)

    @cached_property
    def _unsteady_pvalue(self) -> float:
        return self.unsteady_pvalue(self.adf.statistic)

    @property
    def careful_pvalue(self) -> float:
        return max(self.adf.pvalue, (self.longer or self.adf).pvalue, self._unsteady_pvalue)

    def _persists(self) -> bool:
        """By KPSS with no lags. Its table is not for residuals, which have no mean, so they go by their correlation."""
        if self.trend != "none":
            return stationarity_test(self.around, 0).pvalue < SIGNIFICANCE
        e = self.around.values
        return bool(e[1:].dot(e[:-1]) > 2 * self.squares / math.sqrt(self.series.present))

    @cached_property
    def dfgls(self) -> RootTest:
        return dfgls(self.series, self.trend, self.fit.lags)

    @cached_property
    def kpss(self) -> RootTest:
        return stationarity_test(self.around, None)

    @cached_property
    def kpss_pvalue(self) -> float:
        """One that allows for persistence. Stationarity is not claimed against it."""
        return max(self.kpss.pvalue, persistent_pvalue(self.around, self.fit))

    @cached_property
    def careful_kpss_pvalue(self) -> float:
        """One that holds its level in a very persistent series. Stationarity is denied only by it."""
        return max(self.kpss.pvalue, persistent_pvalue(self.around, self.fit, _SLOWEST_ROOT))

    @cached_property
    def is_noisy_walk(self) -> bool:
        """Gaps are closed up, which only adds to the walk's steps."""
        return is_noisy_walk(self.around.values[~np.isnan(self.series.values)], self.trend == "trend")

    @property
    def lowest_root(self) -> float:
        return lowest_root(self.dfgls.statistic, self.trend, self.dfgls.nobs)

    @property
    def squares(self) -> float:
        return float(self.around.values.dot(self.around.values))

    @property
    def standard_error(self) -> float:
        """Of a least-squares coefficient on a slow regressor of length 1, if the series is stationary: σ/|γ|."""
        return math.sqrt(self.fit.variance) / abs(self.fit.slope) if self.fit.slope else math.inf

    @property
    def swings_back(self) -> bool:
        """Whether an autocorrelation is negative within a twentieth of the sample, as with a unit root it hardly is."""
        e = self.around.values
        return any(e[lag:].dot(e[:-lag]) < 0 for lag in range(1, min(len(e) // 20, _LONGEST_SWING) + 1))

    def reverts(self, level: float = SIGNIFICANCE) -> bool:
        """Whether a unit root is rejected, in a way that neither more lags nor a changing variance overturn."""
        is_rejected = self.adf.pvalue < level or (
            level >= SIGNIFICANCE and self.kpss.pvalue >= SIGNIFICANCE and self.dfgls.pvalue < _SECOND_CHANCE
        )
        if not is_rejected or (self.longer and self.longer.pvalue >= SIGNIFICANCE):
            return False
        return self._unsteady_pvalue < max(level, STRICT)

    def is_stationary(self, level: float = SIGNIFICANCE) -> bool:
        is_sure = self.careful_pvalue < _OVERWHELMING
        return self.reverts(level) and self.kpss_pvalue >= (STRICT if is_sure else SIGNIFICANCE)

    def is_integrated(self, root: float = _CLEARLY_STATIONARY) -> bool:
        """KPSS must lean against stationarity, and the others not against a unit root. So it is with many persistent
        series too, so KPSS must reject with the persistence allowed for, or the largest root be surely above `root`."""
        if self.adf.pvalue < SIGNIFICANCE or self.dfgls.pvalue < LENIENT or self.kpss.pvalue >= LENIENT:
            return False
        return self.careful_kpss_pvalue < _DECISIVE or self.lowest_root > root
