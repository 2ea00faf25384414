"""Tests on the residuals of all the equations together (Lütkepohl, 2005, sections 4.4 and 4.5)."""

import math
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral

import numpy as np

from betahat import limits
from betahat.design.whitening import Whitened
from betahat.errors import HypothesisError, SpecError, counted, quoted
from betahat.estimation.reduction import factor_of
from betahat.inference.distributions import chi2_pvalue, f_pvalue
from betahat.inference.findings import Finding, chi2_finding, judged, tempered
from betahat.models.timeseries.arch import arch_test
from betahat.models.timeseries.var.dynamics import cholesky_of
from betahat.models.timeseries.var.solved import SolvedVAR
from betahat.numerics.arrays import Floats
from betahat.numerics.system import COLLINEAR
from betahat.numerics.triangular import independent, norms, solve, triangle

_USUAL_LAGS, _LONGEST_SEASON = 4, 12
_FREEDOM_TO_A_COLUMN = 3  # residual degrees of freedom for each lagged residual, in the default test
_MOST_PRODUCTS = 1_000  # of a residual and a lagged one, in the robust test
_NORMAL_KURTOSIS = 3


@dataclass(frozen=True, eq=False)
class ResidualTests:
    fit: SolvedVAR
    asked: int | None = None  # lags

    def __post_init__(self) -> None:
        if (lags := self.asked) is not None and not (isinstance(lags, Integral) and 1 <= lags <= limits.VAR_LAGS):
            raise SpecError(f"lags is a whole number from 1 to the limit of {limits.VAR_LAGS}, not {quoted(lags)}.")

    @property
    def lags(self) -> int:
        """Left out, a season and at least 4, or as many as the sample can carry."""
        fit = self.fit
        usual = max(_USUAL_LAGS, fit.axis.season if fit.axis.season <= _LONGEST_SEASON else 1)
        return self.asked or max(1, min(usual, fit.df_resid // (_FREEDOM_TO_A_COLUMN * fit.count)))

    @cached_property
    def residuals(self) -> Floats:
        """A row for each equation, in units of its σ."""
        weights = self.fit.residual_weights / norms(self.fit.impact.T)[:, None]
        return self.fit.reduction.rows.whole("residuals").gather(lambda block: weights @ block.matrix)

    @cached_property
    def _padded(self) -> Floats:
        """By period, with 0 in gaps and before the start."""
        return np.pad(np.nan_to_num(self.fit.axis.spread(self.residuals)), [(0, 0), (self.lags, 0)])

    def _columns(self, block: Whitened) -> Floats:
        """The regressors, the lagged residuals and the residuals."""
        places, regressors = self.fit.axis.places[block.positions] + self.lags, self.fit.kept[: -self.fit.count]
        shifted = (self._padded.take(places - lag, axis=1) for lag in (*range(1, self.lags + 1), 0))
        return np.vstack([block.matrix[regressors], *shifted])

    def autocorrelation(self, advice: str) -> Finding:
        """Breusch and Godfrey's test, with Rao's F for the ratio Λ of determinants (Edgerton and Shukur, 1999).

        For K equations and m = Kh lagged residuals, F = (Λ^(−1/s) − 1)(Ns − Km/2 + 1)/(Km), where
        s² = (K²m² − 4)/(K² + m² − 5) and N = n − k − m − (K − m + 1)/2.
        """
        fit, count, added = self.fit, self.fit.count, self.fit.count * self.lags
        if fit.df_resid < added + count:
            raise HypothesisError(f"The sample is too short for {counted(self.lags, 'lag')} of the residuals.")
        _ = self._padded  # before any thread starts
        factor = factor_of(fit.reduction.rows, self._columns).matrix
        if len(independent(factor, COLLINEAR * norms(factor))) < len(factor):
            raise HypothesisError("The lagged residuals are collinear with the regressors.")
        ratio = np.diagonal(triangle(factor[-added - count :, -count:])) / np.diagonal(factor)[-count:]
        s = math.sqrt(((count * added) ** 2 - 4) / (count**2 + added**2 - 5))
        df = count * added, (fit.df_resid - added - (count - added + 1) / 2) * s - count * added / 2 + 1
        statistic = math.expm1(2 * float(np.log(np.abs(ratio)).sum()) / s) * df[1] / df[0]
        scope = f"within {counted(self.lags, 'lag')}"
        verdicts = f"No sign that the errors are autocorrelated, {scope}.", f"The errors are autocorrelated, {scope}."
        finding = judged("F", statistic, df, f_pvalue(statistic, df), *verdicts, advice)
        is_affordable = df[0] <= min(_MOST_PRODUCTS, fit.df_resid / 2)
        if not (finding.rejects and is_affordable and (fit.covariance.is_robust or self.has_spells)):
            return finding
        doubt = "That may be only the errors' changing variance: a test that allows for it does not reject"
        return tempered(finding, self._robust_pvalue(factor, added), doubt)

    def _robust_pvalue(self, factor: Floats, added: int) -> float:
        """n − RSS of 1 on each residual times each lagged one, net of the regressors (Wooldridge, 1990)."""
        count, k = self.fit.count, len(factor) - added - self.fit.count
        net = np.hstack([-solve(factor[:k, :k], factor[:k, k:-count]).T, np.eye(added)])

        def products(block: Whitened) -> Floats:
            columns = self._columns(block)
            pairs = (columns[-count:, None] * (net @ columns[:-count])).reshape(-1, block.count)
            return np.vstack([pairs, np.ones(block.count)])

        explained = factor_of(self.fit.reduction.rows, products).matrix[:-1, -1]
        return chi2_pvalue(float(explained @ explained), count * added)

    @property
    def has_spells(self) -> bool:
        """Of high variance, in some equation."""
        try:
            return any(self.arch(j).rejects for j in range(self.fit.count))
        except HypothesisError:
            return False

    def arch(self, equation: int) -> Finding:
        return arch_test(self.fit.axis.spread(self.residuals[equation]), self.lags)

    def normality(self) -> Finding:
        """Jarque and Bera's statistic, summed over the orthogonalised residuals, is χ² on 2K."""
        centred, nobs = self.residuals - self.residuals.mean(axis=1, keepdims=True), self.fit.nobs
        standard = np.linalg.inv(cholesky_of(triangle(centred.T)) / math.sqrt(nobs)) @ centred
        squares = np.square(standard)
        skewness, excess = np.vecdot(squares, standard) / nobs, np.vecdot(squares, squares) / nobs - _NORMAL_KURTOSIS
        return chi2_finding(
            nobs * float(skewness @ skewness / 6 + excess @ excess / 24),
            2 * self.fit.count,
            "No sign that the errors are not normal.",
            "The residuals are not normal.",
            "Look for outliers, and give a period that is explained a dummy. Forecast intervals take normal errors.",
        )
