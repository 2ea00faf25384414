"""The tests that rest on the normal likelihood."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from betahat.estimation.null_fits import require_classical, require_linear
from betahat.inference.coefficients import Departure, Restrictions
from betahat.inference.compiler import Hypothesis
from betahat.inference.distributions import chi2_critical, f_pvalue
from betahat.inference.findings import HIGHEST_LEVEL
from betahat.inference.safeguard import Safeguard
from betahat.inference.tests import Test, test_result
from betahat.inference.wald import Wald
from betahat.models.systems import likelihood
from betahat.models.timeseries.var.solved import SolvedVAR


def _likelihood_ratio(small: SolvedVAR, large: SolvedVAR) -> Wald:
    """χ² = n (ln|Σ₀| − ln|Σ|). Where that rejects too often, the verdict has n − k for n (Sims, 1980), and F."""
    q = large.parameters - small.parameters
    statistic, factor = max(0.0, 2 * (large.loglik - small.loglik)) / q, large.df_resid / large.nobs
    df = q, large.df_resid * min(q, large.count)
    if f_pvalue(factor * chi2_critical(q) / q, df) <= HIGHEST_LEVEL:
        return Wald(statistic, (q, math.inf))
    tested = factor * statistic, df, f_pvalue(factor * statistic, df)
    return Wald(statistic, (q, math.inf), Safeguard("row", "", large.nobs, False, "small-sample F test", *tested))


def _guarded(fit: SolvedVAR, hypothesis: Hypothesis, method: str, statistic: Wald) -> Test:
    coefficients = fit.coefficients
    found = coefficients.meat.safeguard(
        Departure(hypothesis.restrictions.R @ coefficients.bread, hypothesis.discrepancy)
    )
    if (safeguard := found or statistic.safeguard) and not found and len(hypothesis.rows) == 1:
        safeguard = replace(safeguard, t=math.copysign(math.sqrt(safeguard.F), hypothesis.discrepancy[0]))
    return test_result(hypothesis, method, statistic._replace(safeguard=safeguard))


def lr_test(fit: SolvedVAR, hypothesis: Hypothesis, restricted: Callable[[Hypothesis], SolvedVAR]) -> Test:
    require_classical(fit)
    require_linear(hypothesis, "likelihood-ratio")
    return _guarded(fit, hypothesis, "likelihood ratio", _likelihood_ratio(restricted(hypothesis.as_equality()), fit))


def lm_test(fit: SolvedVAR, hypothesis: Hypothesis) -> Test:
    """That of a system, with Σ over n − k."""
    found = likelihood.lm_test(fit.joint, hypothesis)
    return _guarded(fit, hypothesis, found.method, Wald(found.F, found.df))


def nested_test(small: SolvedVAR, large: SolvedVAR, hypothesis: str) -> Test | None:
    inner, outer = (set(own.history.plan.model.formula.regressors) for own in (small, large))
    if large.restriction or large.covariance.is_robust or small.order > large.order or not inner <= outer:
        return None
    nothing = Restrictions(np.zeros((0, len(large.names.labels))), np.zeros(0))
    return Test.of(hypothesis, "likelihood ratio", nothing, _likelihood_ratio(small, large))
