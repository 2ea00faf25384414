"""The tests that rest on the normal likelihood."""

import math
from collections.abc import Callable
from dataclasses import replace

from betahat.estimation.null_fits import require_classical, require_linear
from betahat.inference.compiler import Hypothesis
from betahat.inference.distributions import chi2_critical, f_pvalue
from betahat.inference.findings import HIGHEST_LEVEL
from betahat.inference.safeguard import Safeguard
from betahat.inference.tests import Test, test_result
from betahat.inference.wald import Wald, likelihood_ratio
from betahat.models.systems import likelihood
from betahat.models.timeseries.var.solved import SolvedVAR
from betahat.postestimation.nesting import by_two_fits


def _likelihood_ratio(small: SolvedVAR, large: SolvedVAR) -> Wald:
    """χ² = n (ln|Σ₀| − ln|Σ|). Where that rejects too often, the verdict has n − k for n (Sims, 1980), and F."""
    q = large.parameters - small.parameters
    statistic, factor = likelihood_ratio(large.loglik - small.loglik, q), large.df_resid / large.nobs
    df = q, large.df_resid * min(q, large.count)
    if f_pvalue(factor * chi2_critical(q) / q, df) <= HIGHEST_LEVEL:
        return statistic
    tested = factor * statistic.F, df, f_pvalue(factor * statistic.F, df)
    return statistic._replace(safeguard=Safeguard("row", "", large.nobs, False, "small-sample F test", *tested))


def _guarded(fit: SolvedVAR, hypothesis: Hypothesis, method: str, statistic: Wald) -> Test:
    found = fit.coefficients.meat.safeguard(hypothesis.departure(fit.coefficients))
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
    return by_two_fits(hypothesis, "likelihood ratio", _likelihood_ratio(small, large), len(large.names.labels))
