"""Tests and intervals for a regression whose errors are serially correlated.

The classical covariance ignores that, and Newey and West's few lags miss much of it: with a root of 0.8 in 50 periods
their 5% test rejects 18% of true values. So the errors are taken as an autoregression, whose covariance Γ gives the
scores Q'e theirs, Q'ΓQ (den Haan and Levin, 1997).

The errors may also move with the changes of integrated regressors, which biases the estimates by
about their own error. Leads and lags of those changes take that out (Saikkonen, 1991).
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from betahat.errors import HypothesisError
from betahat.inference.allowance import Allowance
from betahat.inference.coefficients import Departure
from betahat.inference.distributions import SIGNIFICANCE, chi2_pvalue
from betahat.inference.safeguard import Safeguard
from betahat.inference.wald import standardise, wald
from betahat.models.timeseries.arima.polynomials import reflected
from betahat.models.timeseries.correlogram import lag_products
from betahat.models.timeseries.reappraisal import Reappraisal, safeguard_of
from betahat.models.timeseries.regression.chronicle import Chronicle
from betahat.models.timeseries.regression.prewhitening import autoregression, filtered
from betahat.numerics.arrays import Floats
from betahat.numerics.recursion import recursion
from betahat.numerics.triangular import norms

_FEWEST_ROWS = 12  # beyond the coefficients; fewer say nothing of an autoregression
_MOST_CELLS = 20_000_000  # of Q, of which three copies are held
_SOME_SIGN = 0.1  # the level at which a correlation counts. One that is missed at it is too small to do harm
_FORGOTTEN = 6.0  # times the errors' memory: shocks from further back have e⁻¹² of their variance left
_MOST_LAGS = 100  # of an autocorrelation, in the variance of a diagnostic
_LEADS = 2  # and as many lags
_SLOW = 100.0  # n times von Neumann's ratio, below which a combination of the regressors counts as integrated
_NEW = 1e-6  # of a change's length, which lies outside the regressors unless the model has that lead or lag

_CORRELATED = "the errors are serially correlated"
_ENDOGENOUS = "the errors move with the changes of integrated regressors"


@dataclass(frozen=True, eq=False)
class SerialErrors:
    """Gaps are closed."""

    chronicle: Chronicle
    integrated: tuple[int, ...]  # the coefficients of the regressors that look so

    @cached_property
    def _residuals(self) -> Floats:
        """In units of σ."""
        return self.chronicle.in_order(self.chronicle.residuals) / self.chronicle.fit.sigma

    @cached_property
    def _basis(self) -> Floats:
        """Q'."""
        return self.chronicle.in_order(
            self.chronicle.fit.scores.rows.whole("tests of a time series").gather(lambda own: own.factored().basis)
        )

    def _autoregression(self, absorbed: float) -> Floats:
        return autoregression(self._residuals, self.chronicle.axis.season, absorbed, self._largest_root)

    @property
    def _largest_root(self) -> float:
        return max(0.99, 1 - 5 / len(self._residuals))

    @cached_property
    def _is_testable(self) -> bool:
        fit = self.chronicle.fit
        return fit.df_resid >= _FEWEST_ROWS and 0 < fit.scores.width * len(self._residuals) <= _MOST_CELLS

    @cached_property
    def polynomial(self) -> Floats:
        """φ(L), less its bias; or 1 if there is no sign of any. Each slow regressor biases it as a mean does."""
        if not self._is_testable:
            return np.ones(1)
        rough = self._autoregression(1)
        if chi2_pvalue(len(self._residuals) * float(rough @ rough), len(rough)) >= _SOME_SIGN:
            return np.ones(1)
        slow = float(np.vdot(self._basis[:, 1:], self._basis[:, :-1])) + bool(self.chronicle.fit.effects)
        return np.append(1.0, reflected(-self._autoregression(slow), self._largest_root))

    def inflation(self, power: int, regressor: Floats | None = None) -> float:
        """1 + 2 Σ ρₖᵖ rₖ: what serial correlation multiplies the variance of Σ xₜeₜᵖ by, for normal errors.

        The rₖ are the autocorrelations of the `regressor` x, and at worst 1.
        """
        weights = recursion(self.polynomial, np.eye(2 * _MOST_LAGS, 1)[:, 0])
        products = lag_products(weights, _MOST_LAGS) ** power
        if regressor is not None:
            products *= lag_products(regressor - regressor.mean(), _MOST_LAGS)
        return max(1.0, float(2 * products.sum() / products[0] - 1))

    @cached_property
    def _shift(self) -> Floats:
        """What leads and lags would change in the scores, along the integrated directions, if they are significant."""
        chronicle, basis, n = self.chronicle, self._basis, len(self._residuals)
        none = np.zeros(len(basis))
        if not self.integrated or len(self.integrated) * (2 * _LEADS + 1) > chronicle.fit.df_resid / 3:
            return none
        places = [chronicle.fit.written[j] for j in self.integrated]
        changes = np.diff(chronicle.in_order(chronicle.whitened.gather(lambda block: block.matrix[places])))
        padded = np.pad(changes - changes.mean(axis=1, keepdims=True), ((0, 0), (_LEADS + 1, _LEADS)))
        leads = np.vstack([padded[:, first : first + n] for first in range(2 * _LEADS + 1)])
        leads /= norms(leads.T)[:, None]
        turn, sizes, added = np.linalg.svd(leads - leads @ basis.T @ basis, full_matrices=False)
        explained = (added @ self._residuals)[is_new := sizes > _NEW]
        if not is_new.any() or chi2_pvalue(float(explained @ explained), len(explained)) >= SIGNIFICANCE:
            return none
        ratios, directions = np.linalg.eigh((steps := np.diff(basis)) @ steps.T)
        slow = directions[:, n * ratios < _SLOW]
        fitted = turn[:, is_new] @ (explained / sizes[is_new]) @ leads
        return np.asarray(-slow @ (slow.T @ (basis @ fitted)))

    @cached_property
    def reappraisal(self) -> Reappraisal | None:
        """Of the scores. Q'ΓQ = σ²B'B, where B is Q filtered backwards by 1/φ(L), into the time before the sample."""
        polynomial, fit, n = self.polynomial, self.chronicle.fit, len(self._residuals)
        if len(polynomial) == 1 and not (self._is_testable and self.integrated and self._shift.any()):
            return None
        total = 1 - float(polynomial.sum())
        memory = min(len(polynomial) / (1 - min(abs(total), self._largest_root)), 20.0 * n)
        back = recursion(polynomial, np.pad(self._basis[:, ::-1].T, ((0, int(_FORGOTTEN * memory)), (0, 0))))
        back *= fit.sigma * math.sqrt(np.square(filtered(self._residuals, -polynomial[1:])).mean() * n / fit.df_resid)
        change = back[1:].T @ recursion(polynomial, back[:-1])  # half the derivative in φ₁
        error = math.sqrt((len(polynomial) - 1) * max(1 - total**2, 1 / n) / n)  # of Σφ
        variances, directions = np.linalg.eigh(back.T @ back)
        root = directions * np.sqrt(variances.clip(0))
        return Reappraisal(fit.sigma * self._shift, root, error * (change + change.T)[None], fit.df_resid)

    @property
    def feedback(self) -> str:
        """That the errors move with the changes of integrated regressors, if they do."""
        return _ENDOGENOUS if self.reappraisal and self.reappraisal.shift.any() else ""

    @property
    def _is_scaled(self) -> bool:
        """A covariance that allows only for unequal variances changes these errors as it does the classical ones."""
        covariance = self.chronicle.fit.covariance
        return covariance.is_robust and not (covariance.uses_time or covariance.groups)

    def safeguard(self, departure: Departure) -> Safeguard | None:
        if (found := self.reappraisal) is None:
            return None
        fit, (contrasts, discrepancy, _) = self.chronicle.fit, departure
        try:
            usual = wald(fit.meat, contrasts, discrepancy)
        except HypothesisError:  # the covariance cannot carry the test, as its caller will say
            return None
        # Of the two estimates, the one that is less against the hypothesis.
        each = [
            (*found.wald(contrasts, own), float(own[0])) for own in (discrepancy, discrepancy + contrasts @ found.shift)
        ]
        chi2, df, moved = min(each)
        F, classical = chi2 / len(contrasts), np.square(standardise(contrasts, discrepancy)[1] / fit.sigma).mean()
        if self._is_scaled and classical:
            F *= usual.F / float(classical)
        method = "leads and lags" if self.feedback else "autoregressive errors"
        return safeguard_of(usual, F, df, method, self.feedback or _CORRELATED, moved)

    @np.errstate(divide="ignore", invalid="ignore")
    def allowance(self, contrasts: Floats) -> Allowance | None:
        if (found := self.reappraisal) is None:
            return None
        fit = self.chronicle.fit
        factor = fit.coefficients.errors_of(contrasts) / (fit.sigma * norms(contrasts.T)) if self._is_scaled else 1.0
        return found.allowance(contrasts, factor, self.feedback or _CORRELATED)
