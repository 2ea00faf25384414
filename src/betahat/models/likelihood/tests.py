"""The likelihood-ratio and score tests of a linear hypothesis."""

from dataclasses import replace

import numpy as np

from betahat.covariance.hc import HC
from betahat.errors import HypothesisError
from betahat.estimation.null_fits import require_classical, require_linear
from betahat.inference.coefficients import Departure
from betahat.inference.compiler import Hypothesis
from betahat.inference.distributions import f_pvalue
from betahat.inference.tests import Test, test_result
from betahat.inference.wald import Wald, likelihood_ratio, wald
from betahat.models.likelihood.floor import is_at_floor
from betahat.models.likelihood.maximum import Maximum
from betahat.models.likelihood.problem import Optimum
from betahat.numerics.newton import cholesky
from betahat.numerics.triangular import inverse

_ROUNDING = 1e-7  # of a log-likelihood, which for huge counts is a small difference of large sums
_FLAT = 0.25  # of the information at the estimates. With less in any direction, that under H0 is no estimate of it
_AT_FLOOR = "H0 puts a parameter at 0, below which it cannot go, so the p-value is from a mixture of two distributions."


def _under_null(fit: Maximum, hypothesis: Hypothesis, name: str) -> Optimum:
    require_linear(hypothesis, name)
    return fit.under(hypothesis.as_equality())[0]


def is_above(first: float, second: float) -> bool:
    return first - second > _ROUNDING * max(abs(second), 1.0)


def _ratio(larger: float, smaller: float, q: int) -> Wald:
    if is_above(smaller, larger):
        raise HypothesisError(
            "The likelihood is higher under H0 than at the fit's own peak, so the likelihood ratio means nothing. "
            "See the fit's notes."
        )
    return likelihood_ratio(larger - smaller, q)


def with_floor(test: Test) -> Test:
    """Half the time the estimate is at the floor too, and adds nothing: ½χ²(q − 1) + ½χ²(q) (Self and Liang, 1987)."""
    q, df = test.df
    fewer = f_pvalue(test.chi2 / (q - 1), (q - 1, df)) if q > 1 else float(test.chi2 == 0)
    return replace(test, pvalue=(test.pvalue + fewer) / 2, notes=(*test.notes, _AT_FLOOR))


def _result(hypothesis: Hypothesis, method: str, statistic: Wald, fit: Maximum, null: Optimum) -> Test:
    """Under a robust covariance it has the safeguard of Wald's test. At the floor, its bias is towards H0."""
    is_at_its_floor = (
        is_at_floor(fit.problem.likelihood, null.point) and fit.bread[-1].any() and not null.bread[-1].any()
    )
    departure = Departure(hypothesis.restrictions.R[:, fit.problem.places] @ fit.bread, hypothesis.discrepancy)
    if fit.covariance.is_robust:
        statistic = statistic._replace(safeguard=fit.meat.safeguard(departure))
    elif not is_at_its_floor:
        statistic = fit.small_sample.scaled(statistic, departure)
    test = test_result(hypothesis, method, statistic)
    return with_floor(test) if is_at_its_floor and not test.alternative else test


def lr_test(fit: Maximum, hypothesis: Hypothesis) -> Test:
    require_classical(fit)
    null = _under_null(fit, hypothesis, "likelihood-ratio")
    statistic = _ratio(fit.optimum.loglik, null.loglik, len(hypothesis.rows))
    return _result(hypothesis, "likelihood ratio", statistic, fit, null)


def lm_test(fit: Maximum, hypothesis: Hypothesis) -> Test:
    """Wald's test of one Newton step I⁻¹g from the restricted estimates, with the covariance there.

    Under the classical one that is Rao's (1948) g'I⁻¹g, and under any other the generalised score test (Boos, 1992).
    A likelihood that is not concave may have little or no curvature under H0. The generalised test then serves,
    with the information at the fit's own estimates.
    """
    problem, null, free = fit.problem, _under_null(fit, hypothesis, "score"), fit.optimum
    there, covariance = problem.evaluator()(null.point).along(free.root), fit.covariance
    factor = cholesky(there.information)
    if factor is None or not (problem.likelihood.is_concave or np.linalg.eigvalsh(there.information)[0] > _FLAT):
        factor, covariance = np.eye(len(there.gradient)), covariance if covariance.is_robust else HC(0)
    whiten, matrix = inverse(factor), hypothesis.restrictions.R[:, problem.places]
    meat, turn = problem.scores(null.point, free.root @ whiten).sandwich(covariance)
    contrasts = matrix @ free.bread @ whiten
    statistic = wald(meat, contrasts @ turn, contrasts @ whiten.T @ there.gradient)
    return _result(hypothesis, f"score (LM); covariance {meat.label}", statistic, fit, null)
