"""The normal likelihood that iterated SUR maximises, and the tests that rest on it."""

import math

import numpy as np
from scipy.linalg import null_space

from betahat.estimation.null_fits import require_classical, require_linear
from betahat.inference.coefficients import Departure
from betahat.inference.compiler import Hypothesis
from betahat.inference.tests import Test, test_result
from betahat.inference.wald import Wald, likelihood_ratio, wald
from betahat.models.systems import gls
from betahat.models.systems.gls import SystemSolution
from betahat.models.systems.scores import SystemScores
from betahat.models.systems.solved import SolvedSystem
from betahat.postestimation.nesting import by_two_fits


def _log_determinant(solution: SystemSolution) -> float:
    return 2 * float(np.log(np.abs(np.diagonal(solution.sigma_root))).sum())


def loglik(fit: SolvedSystem) -> float:
    """ℓ = −(n/2)(M ln 2π + M + ln|E'E/n|) + (M/2) Σ ln w, for M equations whose errors have the covariance Σ/w."""
    count, rescaled = len(fit.step.fits), math.log(fit.step.divisor / fit.nobs)
    value = -fit.nobs / 2 * (count * (math.log(2 * math.pi) + 1 + rescaled) + _log_determinant(fit.solution))
    return value + count * fit.rows.total_log_precision() / 2


def _likelihood_ratio(fit: SolvedSystem, null: SystemSolution, q: int) -> Wald:
    """χ² = n (ln|Σ₀| − ln|Σ|), with n as Σ has it."""
    return likelihood_ratio(fit.step.divisor * (_log_determinant(null) - _log_determinant(fit.solution)) / 2, q)


def _under(fit: SolvedSystem, hypothesis: Hypothesis, name: str) -> SystemSolution:
    require_linear(hypothesis, name)
    return gls.iterated(fit.step, fit.restriction_by(hypothesis.as_equality()))


def _guarded(fit: SolvedSystem, hypothesis: Hypothesis, method: str, statistic: Wald) -> Test:
    departure = hypothesis.departure(fit.coefficients)
    return test_result(hypothesis, method, statistic._replace(safeguard=fit.meat.safeguard(departure)))


def lr_test(fit: SolvedSystem, hypothesis: Hypothesis) -> Test:
    require_classical(fit)
    statistic = _likelihood_ratio(fit, _under(fit, hypothesis, "likelihood-ratio"), len(hypothesis.rows))
    return _guarded(fit, hypothesis, "likelihood ratio", statistic)


def lm_test(fit: SolvedSystem, hypothesis: Hypothesis) -> Test:
    """Wald's test of GLS with the Σ of the restricted fit, and with its residuals in any robust covariance."""
    null = _under(fit, hypothesis, "score")
    freed = gls.weighted_fit(fit.step, null.weighted.whitening, fit.restriction)
    meat = fit.covariance.meat(SystemScores(fit.step, null._replace(weighted=freed), at=null.weighted))
    matrix = hypothesis.restrictions.R[:, fit.places]
    statistic = wald(meat, matrix @ freed.bread, matrix @ (freed.params - null.weighted.params))
    return _guarded(fit, hypothesis, f"score (LM); covariance {meat.label}", statistic)


def nested_test(small: SolvedSystem, large: SolvedSystem, hypothesis: str) -> Test | None:
    """The likelihood ratio, where each equation of the smaller has only regressors of its namesake in the larger."""
    inner, outer = small.formula.equations, large.formula.equations
    if large.restriction or large.covariance.is_robust or inner.keys() != outer.keys():
        return None
    for name, own in inner.items():
        same = [(one.outcome, set(one.offsets), set(one.effects)) for one in (own, outer[name])]
        if same[0] != same[1] or not set(own.regressors) <= set(outer[name].regressors):
            return None
    statistic = _likelihood_ratio(large, small.solution, large.parameters - small.parameters)
    if departure := _departure(small, large):
        statistic = statistic._replace(safeguard=large.meat.safeguard(departure))
    return by_two_fits(hypothesis, "likelihood ratio", statistic, len(large.names.labels))


def _departure(small: SolvedSystem, large: SolvedSystem) -> Departure | None:
    """Along the directions that the smaller cannot move in. None if the two code a term differently."""
    inner, outer = ([fit.names.labels[j] for j in fit.places] for fit in (small, large))
    if not set(inner) <= set(outer):
        return None
    own, whole, placing = small.solution.weighted, large.solution.weighted, np.equal.outer(outer, inner)
    contrasts = null_space(np.linalg.solve(whole.bread, placing @ own.bread).T).T
    return Departure(contrasts, contrasts @ np.linalg.solve(whole.bread, whole.params - placing @ own.params))
