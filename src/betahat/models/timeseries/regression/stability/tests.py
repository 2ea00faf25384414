"""CUSUM, and the test for a break at an unknown date.

Their statistics and p-values are the textbook's, which assume independent errors of one variance. A rejection stands
only if it survives a version of the test that does not.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from betahat.errors import HypothesisError, counted
from betahat.inference.distributions import SIGNIFICANCE
from betahat.inference.findings import Finding, judged, tempered
from betahat.models.timeseries.regression.chronicle import Chronicle
from betahat.models.timeseries.regression.persistence import Persistence
from betahat.models.timeseries.regression.prewhitening import autoregression, filtered
from betahat.models.timeseries.regression.stability.distributions import CUSUM_CRITICAL, cusum_pvalue, sup_wald_pvalue
from betahat.models.timeseries.regression.stability.feedback import feedback_pvalue
from betahat.models.timeseries.regression.stability.recursion import recursive_residuals
from betahat.models.timeseries.regression.stability.scan import MOST_REGRESSORS, Scan
from betahat.numerics.arrays import Floats, Integers

MOST_CELLS = 50_000_000  # rows times columns, of which a few copies are held
_FEWEST_PREDICTED = 5
_ROUNDING = 1e-10  # of the largest recursive residual: a spread this small is no spread
_SOUGHT = 10  # means: a break at the best of all dates lowers the residuals' correlation by no more than so many would


@dataclass(frozen=True, eq=False)
class Stability:
    """Rows are counted in order of time, with any gaps closed."""

    chronicle: Chronicle
    persistence: Persistence | None  # if the model has lags of its outcome

    def _columns(self) -> Floats:
        """The weighted regressors, with any restrictions substituted in, and then the residuals."""
        fit, system = self.chronicle.fit, self.chronicle.fit.system
        fit.weighting.refuse_sampling("this test", "Test a known date by chow().")
        fit.meat.require_residuals()
        if fit.is_iv:
            raise HypothesisError("It compares fits by least squares. With instruments, test a known date by chow().")
        if fit.effects:
            raise HypothesisError("It refits the model over time, so write the absorbed effects as factors.")
        if not (k := len(system.regressors)):
            raise HypothesisError("The model has no coefficient to estimate.")
        if k > MOST_REGRESSORS or fit.nobs * (k + 1) > MOST_CELLS:
            raise HypothesisError(f"It is limited to {MOST_REGRESSORS} regressors, and to {MOST_CELLS:,} numbers.")
        weights = np.vstack([system.lift(np.eye(k + 1, k)).T, fit.residual_weights])
        return self.chronicle.in_order(self.chronicle.whitened.gather(lambda block: weights @ block.matrix))

    def _scan(self) -> Scan:
        columns = self._columns()
        return Scan.of(columns[:-1], columns[-1])

    @cached_property
    def sums(self) -> tuple[Integers, Floats]:
        """The rows that can be predicted, and at each W = Σ w / (s √m), for m recursive residuals w with spread s."""
        found = recursive_residuals(self._columns())
        if len(rows := np.flatnonzero(~np.isnan(found))) < _FEWEST_PREDICTED:
            raise HypothesisError("The sample has too few rows beyond its coefficients.")
        found = found[rows] / np.abs(found[rows]).max()
        if not (spread := found.std(ddof=1)) > _ROUNDING:
            raise HypothesisError("The recursive residuals do not vary.")
        return rows, np.cumsum(found) / (spread * len(found) ** 0.5)

    @property
    def widening(self) -> Floats:
        """The shape of the CUSUM's band."""
        count = len(self.sums[0])
        return np.asarray(1 + 2 * np.arange(1, count + 1) / count)

    def cusum(self) -> Finding:
        """S = max |W| / (1 + 2t), as t runs from 0 to 1 (Brown, Durbin and Evans, 1975)."""
        rows, sums = self.sums
        sizes = np.abs(sums) / self.widening
        statistic, left = float(sizes.max()), self._name(int(rows[np.argmax(sizes > CUSUM_CRITICAL["5%"])]))
        found = judged(
            "S",
            statistic,
            None,
            cusum_pvalue(statistic),
            "No sign that the errors of prediction drift to one side.",
            f"The errors of prediction drift to one side, and their sum leaves its band in {left}.",
            'See when by fit.plot("cusum"). Let the coefficients change there, or shorten the sample with where=.',
        )
        found = replace(found, critical_values=CUSUM_CRITICAL)
        if not found.rejects:
            return found
        doubt = "No clear sign of drift: allowing for serial correlation"
        return tempered(found, cusum_pvalue(statistic / self._inflation()), doubt)

    def _inflation(self) -> float:
        """The errors' long-run standard deviation over their plain one."""
        try:
            residuals, filter_ = self._serial(self._scan())
        except HypothesisError:  # too short to look for a break
            residuals = self.chronicle.in_order(self.chronicle.residuals) / self.chronicle.fit.sigma
            filter_ = autoregression(residuals, self.chronicle.axis.season, len(self.chronicle.fit.system.regressors))
        return float(filtered(residuals, filter_).std() / (1 - filter_.sum()) / residuals.std())

    def _serial(self, scan: Scan) -> tuple[Floats, Floats]:
        """Residuals and their autoregression: the fit's own, unless the likeliest break accounts for more of their
        correlation than chance could. A true break would otherwise pass for correlation, and hide itself."""
        (dates, statistics, _), season, k = self.sweep, self.chronicle.axis.season, len(scan.basis)
        net = scan.residuals_with_break(int(dates[statistics.argmax()]))
        own = (scan.residuals, autoregression(scan.residuals, season, k))
        return min(own, (net, autoregression(net, season, k + _SOUGHT)), key=lambda pair: float(pair[1].sum()))

    @cached_property
    def sweep(self) -> tuple[Integers, Floats, int]:
        """The rows that may be the first after a break, Wald's statistic at each, and its degrees of freedom."""
        scan = self._scan()
        return *scan.sweep(), scan.changing

    @property
    def trimming(self) -> float:
        return int(self.sweep[0][0]) / self.chronicle.fit.nobs

    def sup_wald(self) -> Finding:
        """The largest of Chow's statistics qF over the middle 70% of the sample (Quandt, 1960; Andrews, 1993)."""
        dates, statistics, q = self.sweep
        best, k = int(statistics.argmax()), len(self.chronicle.fit.system.regressors)
        date, statistic = self._name(int(dates[best])), float(statistics[best])
        span = f"{self._name(int(dates[0]))} and {self._name(int(dates[-1]))}"
        held = f" It holds {counted(k - q, 'coefficient')} fixed, for lack of data at one end." if q < k else ""
        found = judged(
            "sup-Wald",
            statistic,
            q,
            sup_wald_pvalue(statistic, q, self.trimming),
            f"No sign of a break between {span}.{held}",
            f"The coefficients change, most likely from {date}.{held}",
            f"Let them differ from {date}, by a dummy and its interactions, or shorten the sample with where=. "
            "A Chow test is not valid at a date that the data chose.",
        )
        found = replace(found, figures={"rows_before": int(dates[best])})
        if not found.rejects:
            return found
        scan = self._scan()
        filter_ = self._serial(scan)[1]
        robust = scan.filtered(filtered(scan.basis, filter_), filtered(scan.residuals, filter_)).bootstrap_pvalue()
        if robust < SIGNIFICANCE and self.persistence:
            robust = feedback_pvalue(self.chronicle, self.persistence, self._columns(), statistic)
        doubt = f"No clear sign of a break, even from {date}: allowing for persistence and unequal variances"
        return tempered(found, robust, doubt)

    def _name(self, row: int) -> str:
        return self.chronicle.axis.name(self.chronicle.place(row))
