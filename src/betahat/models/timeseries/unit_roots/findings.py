"""A series' tests as findings. The statistics and p-values are conventional, and a rejection must survive a check."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from betahat.errors import counted
from betahat.inference.distributions import SIGNIFICANCE
from betahat.inference.findings import Finding, tempered
from betahat.models.timeseries.correlogram import ljung_box
from betahat.models.timeseries.unit_roots.autoregression import Autoregression
from betahat.models.timeseries.unit_roots.dickey_fuller import RootTest, tau_test
from betahat.models.timeseries.unit_roots.evidence import Evidence
from betahat.models.timeseries.unit_roots.gls import dfgls
from betahat.models.timeseries.unit_roots.kpss import stationarity_test
from betahat.models.timeseries.unit_roots.phillips_perron import phillips_perron

_ROOT = "A unit root"
SEASONS_OUT = "with the seasonal pattern taken out"
UNSTEADY = "allowing for a variance that changes over the sample"


def root_finding(test: RootTest, symbol: str, fine: str, problem: str) -> Finding:
    rejects = test.pvalue < SIGNIFICANCE
    return Finding(
        problem if rejects else fine,
        test.statistic,
        pvalue=test.pvalue,
        symbol=symbol,
        critical_values=test.critical_values,
        rejects=rejects,
        figures={"lags": test.lags, "nobs": test.nobs},
    )


def unless_noise(finding: Finding, own: Evidence, unclear: str) -> Finding:
    if not finding.rejects or not own.is_noisy_walk:
        return finding
    return replace(finding, verdict=f"{unclear}a random walk buried in noise fits about as well.", rejects=False)


def _finding(test: RootTest, symbol: str, null: str = _ROOT) -> Finding:
    lags = counted(test.lags, "lag")
    return root_finding(test, symbol, f"{null} is not rejected, with {lags}.", f"{null} is rejected, with {lags}.")


def _unclear(null: str = _ROOT) -> str:
    return f"{null} is not clearly rejected: "


@dataclass(frozen=True, eq=False)
class RootFindings:
    evidence: Evidence
    lags: int | None

    @cached_property
    def fit(self) -> Autoregression:
        return self.evidence.chosen if self.lags is None else self.evidence.regressions.fixed(self.lags)

    def _confirmed(self, finding: Finding, again: Callable[[Evidence, int], RootTest]) -> Finding:
        """Lags that the caller fixed are the caller's hypothesis about the dynamics, and stand."""
        if not finding.rejects or self.lags is not None:
            return finding
        own = self.evidence.adjusted
        if own is not self.evidence:
            finding = tempered(finding, again(own, own.fit.lags).pvalue, _unclear() + SEASONS_OUT)
        if finding.rejects and own.longer:
            doubt = f"{_unclear()}with {counted(own.longer.lags, 'lag')}, in case those chosen are too few"
            finding = tempered(finding, again(own, own.longer.lags).pvalue, doubt)
        return unless_noise(finding, own, _unclear())

    def adf(self) -> Finding:
        finding = _finding(tau_test(self.fit, self.evidence.trend), "tau")
        finding = self._confirmed(finding, lambda own, lags: own.adf if lags == own.fit.lags else own.longer or own.adf)
        if not finding.rejects:
            return finding
        return tempered(finding, self.evidence.unsteady_pvalue(finding.statistic), _unclear() + UNSTEADY)

    def dfgls(self) -> Finding:
        def test(own: Evidence, lags: int) -> RootTest:
            return dfgls(own.series, own.trend, lags)

        return self._confirmed(_finding(test(self.evidence, self.fit.lags), "tau"), test)

    def phillips_perron(self) -> Finding:
        """With a negative moving average or a season it rejects a true unit root most of the time."""
        finding = _finding(phillips_perron(self.evidence.series, self.evidence.trend, self.lags), "Z")
        if not finding.rejects:
            return finding
        own = self.evidence.adjusted
        doubt = _unclear() + "by a careful ADF test, which allows better for short-run dynamics and a changing variance"
        return unless_noise(tempered(finding, own.careful_pvalue, doubt), own, _unclear())

    def kpss(self) -> Finding:
        evidence = self.evidence
        null = {"none": "Stationarity around 0", "constant": "Stationarity", "trend": "Stationarity around a trend"}
        finding = _finding(stationarity_test(evidence.around, self.lags), "eta", null[evidence.trend])
        if not finding.rejects:
            return finding
        doubt = _unclear(null[evidence.trend]) + "allowing fully for the series' persistence"
        return tempered(finding, evidence.adjusted.careful_kpss_pvalue, doubt)

    def ljung_box(self) -> Finding:
        """It needs a lag, so for none it takes its usual number."""
        return ljung_box(self.evidence.series.values, self.lags or None, season=self.evidence.season, subject="series")
