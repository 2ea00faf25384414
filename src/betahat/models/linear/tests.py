"""The likelihood-ratio and score tests of a linear hypothesis after OLS (Engle, 1984).

Under the classical covariance both are rising functions of the excess (RSS₀ − RSS)/RSS = qF/(n − k). So Wald's F is
their exact form, and it gives the verdict wherever χ² would not hold its level.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from betahat.errors import HypothesisError, counted
from betahat.estimation.null_fits import require_classical, require_linear
from betahat.inference.compiler import Hypothesis
from betahat.inference.distributions import SIGNIFICANCE, f_critical
from betahat.inference.safeguard import Safeguard
from betahat.inference.tests import Test, test_result
from betahat.inference.wald import Wald, guarded_wald, standardise, wald
from betahat.models.linear.regression import Regression
from betahat.models.linear.scores import LinearScores
from betahat.numerics import kclass

_TOLERATED_ERROR = 0.005  # in a χ² p-value, where the exact one is 0.05


@dataclass(frozen=True)
class _ExactF(Safeguard):
    """χ² takes the rows to be many, and the parameters few beside them."""

    @property
    def support(self) -> str:
        return f"{counted(int(self.df[1]), 'degree')} of freedom in {counted(int(self.effective), self.unit)}"


def lr_test(fit: Regression, hypothesis: Hypothesis) -> Test:
    """χ² = n ln(RSS₀/RSS)."""
    _check(fit, hypothesis, "likelihood-ratio")
    require_classical(fit)
    return _from_sums_of_squares(fit, hypothesis, "likelihood ratio", math.log1p)


def lm_test(fit: Regression, hypothesis: Hypothesis) -> Test:
    """χ² = n (RSS₀ − RSS)/RSS₀, or under a robust covariance the generalised score test."""
    _check(fit, hypothesis, "score")
    method = f"score (LM); covariance {fit.meat.label}"
    if fit.covariance.is_robust:
        return test_result(hypothesis, method, _robust_score(fit, hypothesis))
    return _from_sums_of_squares(fit, hypothesis, method, lambda excess: excess / (1 + excess))


def _check(fit: Regression, hypothesis: Hypothesis, name: str) -> None:
    if fit.is_iv:
        raise HypothesisError(
            f"The {name} test compares fits of least RSS, and {fit.plan.estimator} does not minimise that. "
            "Test by wald; or by ar or clr, which also hold with weak instruments."
        )
    require_linear(hypothesis, name)


def _from_sums_of_squares(
    fit: Regression, hypothesis: Hypothesis, method: str, per_row: Callable[[float], float]
) -> Test:
    """`per_row` gives χ²/n from the excess."""
    exact = wald(fit.meat, hypothesis.restrictions.R @ fit.coefficients.bread, hypothesis.discrepancy)
    q, df = exact.df

    def asymptotic(F: float) -> Wald:
        return Wald(fit.nobs * per_row(q * F / df) / q, (q, math.inf))

    t = math.copysign(math.sqrt(exact.F), hypothesis.discrepancy[0]) if q == 1 else math.nan
    safeguard = _ExactF("row", "", fit.nobs, method="exact test", F=exact.F, df=exact.df, pvalue=exact.pvalue, t=t)
    guarded = test_result(hypothesis, method, asymptotic(exact.F)._replace(safeguard=safeguard))
    plain = replace(guarded, safeguard=None)
    is_accurate = abs(asymptotic(f_critical(exact.df)).pvalue - SIGNIFICANCE) <= _TOLERATED_ERROR
    return plain if is_accurate and plain.rejects == guarded.rejects else guarded


def _robust_score(fit: Regression, hypothesis: Hypothesis) -> Wald:
    """Wald's statistic, with the covariance of the restricted residuals. Under HC0 it is Wooldridge's (1991).

    For orthonormal contrasts C and discrepancies d, imposing H0 moves the fit by C'd in its orthonormal basis.
    """
    contrasts, solution = hypothesis.restrictions.R @ fit.coefficients.bread, fit.solution
    safeguard = guarded_wald(fit.meat, contrasts, hypothesis.discrepancy).safeguard
    contrasts, discrepancy = standardise(contrasts, hypothesis.discrepancy)
    residual = kclass.residual_weights(fit.system, solution.params - solution.bread @ (discrepancy @ contrasts))
    rss = solution.rss + float(np.square(discrepancy).sum())
    meat = fit.covariance.meat(LinearScores(fit.reduction, fit.system, solution.basis, residual[:, None], rss))
    return wald(meat, contrasts, discrepancy)._replace(safeguard=safeguard)
