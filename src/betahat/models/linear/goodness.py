"""Measures of fit. One that is undefined for the model is NaN, and `reasons` says why."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from betahat.design.learning import Moments
from betahat.design.whitening import Whitened
from betahat.display.frames import index_of
from betahat.estimation.measures import criterion
from betahat.inference.wald import Wald
from betahat.models.linear.observations import observed
from betahat.models.linear.regression import Regression
from betahat.models.linear.rounding import CONSTANT_DATA
from betahat.numerics.arrays import Floats
from betahat.postestimation.levels import logged

MEASURES = (
    *("rss", "ess", "tss", "sigma", "rsquared", "rsquared_adj", "rsquared_within", "rsquared_levels"),
    *("loglik", "aic", "bic", "akaike", "schwarz"),
)

_ROUNDING = 4e-14  # of the outcome's length; QR can leave so much of a constant
_CLEARLY_NEGATIVE = -1e-12  # an R² nearer to 0 is the rounding of TSS − RSS, and needs no explaining


@dataclass(frozen=True, eq=False)
class Goodness:
    fit: Regression

    @property
    def df_total(self) -> int:
        """Of the TSS, which is uncentred in a model without a constant."""
        return self.fit.nobs - 1 if self.fit.has_constant else self.fit.nobs

    def _variation(self, squares: float) -> float:
        """0 if it is only rounding."""
        system = self.fit.identified.system
        return 0.0 if math.sqrt(squares) <= _ROUNDING * system.sizes[-1] + system.slack[-1] else squares

    @cached_property
    def tss_within(self) -> float:
        """About the intercept or the fixed effects, whichever the model has."""
        left = self.fit.identified.system.factor[int(self.fit.formula.has_intercept) :, -1]
        return self._variation(float(left @ left))

    @cached_property
    def tss(self) -> float:
        """Σ w (y − ȳ)², of the outcome less any offset. Without a constant, ȳ is 0."""
        if self.fit.effects is None:
            return self.tss_within
        outcome = self.fit.outcome
        rows = self.fit.reduction.raw
        moments = rows.fold(lambda block: Moments.of(block.less_offset()[outcome], block.weights), Moments.merge)
        return self._variation(moments.squares)

    @property
    def rss(self) -> float:
        return self.fit.rss

    @property
    def ess(self) -> float:
        """TSS − RSS."""
        fit = self.fit
        if fit.is_iv or fit.restriction or fit.effects or not self.rss:
            return self.tss - self.rss
        # Taken directly, a small ESS keeps its digits.
        explained = fit.system.factor[int(fit.has_constant) : -1, -1]
        return float(explained @ explained)

    @property
    def rsquared(self) -> float:
        """1 − RSS/TSS. As ESS/(ESS + RSS), rounding cannot take it past 1."""
        if not self.tss:
            return math.nan
        return self.ess / (self.tss if self.ess < 0 else self.ess + self.rss)

    @property
    def rsquared_adj(self) -> float:
        """1 − (1 − R²)(n − 1)/(n − k), with n for n − 1 if it is uncentred (Theil, 1961)."""
        df = self.fit.df_resid
        return 1 - (1 - self.rsquared) * self.df_total / df if df > 0 else math.nan

    @property
    def rsquared_within(self) -> float:
        """1 − RSS/TSS, for the TSS that the fixed effects leave."""
        return 1 - self.rss / self.tss_within if self.fit.effects and self.tss_within else math.nan

    @property
    def _log_variance(self) -> float:
        return math.log(self.rss / self.fit.nobs) if self.rss else math.nan

    @cached_property
    def loglik(self) -> float:
        """ℓ = −(n/2)(ln 2π + 1 + ln(RSS/n)) + ½ Σ ln w, for normal errors of variance σ²/w."""
        if self.fit.is_iv:
            return math.nan
        value = -self.fit.nobs / 2 * (math.log(2 * math.pi) + 1 + self._log_variance)
        return value + self.fit.reduction.raw.total_log_precision() / 2

    @property
    def aic(self) -> float:
        """−2ℓ + 2k, where k does not count σ (Akaike, 1974)."""
        return self.fit.weighting.criterion(criterion("aic", self.loglik, self.fit.parameters, self.fit.nobs))

    @property
    def bic(self) -> float:
        """−2ℓ + k ln n (Schwarz, 1978)."""
        return self.fit.weighting.criterion(criterion("bic", self.loglik, self.fit.parameters, self.fit.nobs))

    @property
    def akaike(self) -> float:
        """ln(RSS/n) + 2k/n. It ranks as `aic` does, and needs no likelihood."""
        return self.fit.weighting.criterion(self._log_variance + 2 * self.fit.parameters / self.fit.nobs)

    @property
    def schwarz(self) -> float:
        """ln(RSS/n) + k ln(n)/n. It ranks as `bic` does, and needs no likelihood."""
        nobs = self.fit.nobs
        return self.fit.weighting.criterion(self._log_variance + self.fit.parameters * math.log(nobs) / nobs)

    @property
    def sigma(self) -> float:
        return self.fit.sigma

    @cached_property
    def rsquared_levels(self) -> float:
        """corr(y, ŷ)², both in levels, so that a log model can be set against a linear one."""
        fit = self.fit
        log, weights, left = logged(fit.formula.outcome.node), fit.residual_weights, observed(fit)

        def pair(block: Whitened) -> Floats:
            actual = left(block)
            both = np.array([actual, actual - block.unweighted(weights)])
            return both if log is None else np.exp(log.scale * both)

        def products(block: Whitened) -> Floats:
            actual, predicted = pair(block) - means[:, None]
            return np.array([actual * actual, actual * predicted, predicted * predicted])

        means = fit.whitened.mean(pair)
        mean_actual, mean_predicted = means
        var_actual, covariance, var_predicted = fit.whitened.mean(products)
        if var_actual <= (CONSTANT_DATA * mean_actual) ** 2:
            return math.nan
        varies = var_predicted > CONSTANT_DATA**2 * (var_actual + mean_predicted**2)
        return float(covariance**2 / (var_actual * var_predicted)) if varies else 0.0

    @property
    def reasons(self) -> list[str]:
        if not self.tss:
            return ["R-squared is undefined, because the outcome does not vary."]
        if self.rsquared < _CLEARLY_NEGATIVE:
            cause = "the restrictions bind" if self.fit.restriction else "IV does not minimise the residuals"
            return [f"R-squared can be negative here, because {cause}."]
        return []

    def anova(self) -> pd.DataFrame:
        """TSS = ESS + RSS, with F = [ESS/(k − 1)] / [RSS/(n − k)]."""
        fit = self.fit
        df = np.array([self.df_total - fit.df_resid, fit.df_resid, self.df_total])
        squares = np.array([self.ess, self.rss, self.tss])
        # The ratio of mean squares is an F statistic only where it is the overall test.
        plain = not (fit.is_iv or fit.restriction or fit.effects) and not np.ndim(fit.meat.root)
        tested = np.full((2, 3), np.nan)
        if plain and isinstance(test := fit.overall, Wald):
            tested[:, 0] = test.F, test.pvalue
        columns = (df, squares, squares / np.where(df > 0, df, np.nan), *tested)
        table = pd.DataFrame(dict(enumerate(columns)), index_of(["Explained", "Residual", "Total"]), copy=False)
        table.columns = index_of(["df", "sum_sq", "mean_sq", "F", "pvalue"])
        return table
