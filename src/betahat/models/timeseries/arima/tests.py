"""The likelihood-ratio and score tests, and the test of a model against a larger one."""

import math
from dataclasses import replace

import numpy as np

from betahat.errors import HypothesisError
from betahat.estimation.null_fits import require_classical, require_linear
from betahat.inference.coefficients import Departure, Restrictions
from betahat.inference.compiler import Hypothesis
from betahat.inference.distributions import SIGNIFICANCE, f_pvalue
from betahat.inference.safeguard import Safeguard
from betahat.inference.tests import Test, test_result
from betahat.inference.wald import Wald, likelihood_ratio
from betahat.models.timeseries.arima.estimates import ArimaEstimates
from betahat.models.timeseries.arima.innovations import Sensitivity
from betahat.models.timeseries.arima.small_samples import CAUSE, METHOD
from betahat.models.timeseries.reappraisal import safeguard_of
from betahat.numerics.arrays import Floats
from betahat.numerics.triangular import norms, triangle
from betahat.postestimation.nesting import by_two_fits, by_wald, restrictions_between

_ROUNDING = 1e-3  # in a log-likelihood, where a climb along a ridge may stop
_IDENTIFIED = 1e-6  # of the largest singular value of the scores; one that is less is the error of their differences
_SPANNED = 1e-8  # of a column's length; two ways to write one regressor differ by less
_CANCELLED = 1e-13  # of the outcome's length, in the difference of two left sides
_COMMON_FACTOR = "under H0 there are roots that cancel, and so could lie anywhere"


def _under_null(fit: ArimaEstimates, hypothesis: Hypothesis, name: str) -> ArimaEstimates:
    require_linear(hypothesis, name)
    return fit.under(hypothesis.as_equality())


def _ratio(larger: float, smaller: float, q: int) -> Wald:
    if smaller > larger + _ROUNDING:
        raise HypothesisError(
            "The likelihood is higher under H0 than at the fit's own peak, so it has several and the ratio means "
            "nothing. Lower the orders."
        )
    return likelihood_ratio(larger - smaller, q)


def _last_lags(fit: ArimaEstimates) -> dict[str, int]:
    """The true order of each factor, which restrictions may have lowered."""
    maximum = fit.maximum
    is_live = (np.abs(maximum.arma) > _IDENTIFIED) | maximum.bread[len(maximum.slopes) :].any(axis=1)
    return {own.name: int(np.flatnonzero(is_live[own.places]).max(initial=-1)) + 1 for own in fit.orders.factors}


def _free_roots(small: ArimaEstimates, large: ArimaEstimates, departure: Departure) -> int:
    """How many roots of the larger model could be anywhere under H0, with others to cancel them (Hannan, 1982)."""
    inner, outer, found = _last_lags(small), _last_lags(large), large.irregularities
    cut = {name: outer.get(name, 0) - inner.get(name, 0) for name in ("ar", "ma", "sar", "sma")}
    count = min(cut["ar"], cut["ma"]) + min(cut["sar"], cut["sma"])
    cancelling = {root.factor for pair in found.cancelling for root in pair}
    if len(departure.contrasts) and found.involves(departure, cancelling):
        return max(count, sum(2 - pair[0].is_real for pair in found.cancelling), 1)
    return count


def _corrected(statistic: Wald, small: ArimaEstimates, large: ArimaEstimates, departure: Departure) -> Safeguard | None:
    """For the bias of a short series. Residual likelihoods compare only if they have the same regressors."""
    found = large.irregularities
    if statistic.pvalue > 2 * SIGNIFICANCE or (unbiased := found.unbiased) is None:
        return None
    is_alike = small.maximum.regressors == large.maximum.regressors and unbiased.maximum.orders == large.orders
    if not is_alike or (null := small.residual_loglik()) is None:
        is_whole = len(departure.contrasts) == statistic.df[0]  # or else a restricted fit holds the rest of it
        return found.corrected(large.coefficients.meat, departure, statistic) if is_whole else None
    ratio = max(0.0, 2 * (unbiased.maximum.loglik - null)) / statistic.df[0]
    side = next(iter(departure.discrepancy), 1.0)
    return safeguard_of(statistic, ratio, unbiased.nobs, METHOD, CAUSE, side, has_error=False)


def _guarded(statistic: Wald, small: ArimaEstimates, large: ArimaEstimates, departure: Departure) -> Wald:
    """The statistic is then the largest over where those roots lie. The data tell apart about ln n real ones, and n/2
    complex pairs, so Bonferroni's bound multiplies the p-value by that."""
    if len(departure.contrasts) and (unit_root := large.irregularities.unit_root(departure)):
        return statistic._replace(safeguard=unit_root)
    pairs, singles = divmod(_free_roots(small, large, departure), 2)
    if not pairs + singles:
        return statistic._replace(safeguard=_corrected(statistic, small, large, departure))
    pvalue = min(1.0, statistic.pvalue * (large.nobs / 2) ** pairs * math.log(large.nobs) ** singles)
    bound = Safeguard(
        "period", "", np.nan, False, "Bonferroni bound", statistic.F, statistic.df, pvalue, cause=_COMMON_FACTOR
    )
    return statistic._replace(safeguard=bound)


def _result(hypothesis: Hypothesis, method: str, statistic: Wald, null: ArimaEstimates, fit: ArimaEstimates) -> Test:
    departure = hypothesis.departure(fit.coefficients)
    test = test_result(hypothesis, method, statistic := _guarded(statistic, null, fit, departure))
    if (bound := statistic.safeguard) and test.alternative and math.isnan(bound.t) and not math.isnan(bound.pvalue):
        # The bound has no t statistic to take a side of. It holds for either side, if the estimate lies on that one.
        is_on_that_side = test.pvalue < f_pvalue(statistic.F, statistic.df)
        return replace(test, safeguard=bound if is_on_that_side else replace(bound, pvalue=1.0))
    return test


def lr_test(fit: ArimaEstimates, hypothesis: Hypothesis) -> Test:
    """χ² = 2 (ℓ − ℓ₀)."""
    require_classical(fit)
    null = _under_null(fit, hypothesis, "likelihood-ratio")
    statistic = _ratio(fit.maximum.loglik, null.maximum.loglik, len(hypothesis.rows))
    return _result(hypothesis, "likelihood ratio", statistic, null, fit)


def lm_test(fit: ArimaEstimates, hypothesis: Hypothesis) -> Test:
    """g'I⁻¹g at the restricted estimates, for the information that each period is expected to add (Godfrey, 1979).

    Under a robust covariance, the variance of the part of g that is tested comes from the periods' own scores.
    """
    if fit.covariance.groups or fit.covariance.uses_time:
        raise HypothesisError(f"The score test of ARIMA has no form for {fit.covariance}. Use the Wald test, or HC1.")
    null, q = _under_null(fit, hypothesis, "score"), len(hypothesis.rows)
    directions = fit.coefficients.bread[fit.places]
    there = Sensitivity.of(fit.series, null.maximum, directions)
    turn, sizes, _ = np.linalg.svd(there.information_root, full_matrices=False)
    contrasts, is_known = hypothesis.restrictions.R[:, fit.places] @ directions @ turn, sizes > _IDENTIFIED * sizes[0]
    if (norms(contrasts[:, ~is_known].T) > _IDENTIFIED**0.5 * norms(contrasts.T)).any():
        raise HypothesisError(
            "There is no score test, because under H0 roots cancel or lie on the unit circle, which leaves the scores "
            "collinear. Use the likelihood ratio, or lower the orders."
        )
    tested = np.linalg.qr((contrasts[:, is_known] / sizes[is_known]).T)[0]
    scores = (turn[:, is_known] / sizes[is_known] @ tested).T @ there.scores
    total = scores.sum(axis=1)
    chi2 = total @ np.linalg.solve(scores @ scores.T, total) if fit.covariance.is_robust else total @ total
    method = "score (LM)" + (", robust to heteroskedasticity" if fit.covariance.is_robust else "")
    return _result(hypothesis, method, Wald(float(chi2) / q, (q, np.inf)), null, fit)


def _regression_between(small: ArimaEstimates, large: ArimaEstimates) -> Restrictions | None:
    """Those on the larger regression that make it the smaller, if its differenced columns span the other's."""
    outer, inner = (own.orders.differenced(own.series.filled) for own in (large, small))
    if len(inner) > len(outer):
        return None
    k, gap = len(outer) - 1, outer[-1] - inner[-1]
    factor = triangle(np.vstack([outer[:-1], inner[:-1], gap, outer[-1]]).T)
    sizes = norms(factor)
    if (norms(factor[k:, k:-1]) > _SPANNED * sizes[k:-1] + _CANCELLED * sizes[-1] * np.eye(len(inner))[-1]).any():
        return None
    return restrictions_between(factor, k, len(outer) - len(inner))


def nested_test(small: ArimaEstimates, large: ArimaEstimates, hypothesis: str) -> Test | None:
    """By the likelihood ratio; or under a robust covariance, by Wald's test of what the smaller one leaves out."""
    inner, outer = small.orders, large.orders
    is_held = all(map(int.__le__, inner.sizes, outer.sizes)) and (inner.period == outer.period or not inner.P + inner.Q)
    has_same_periods = np.array_equal(small.series.levels.axis.places, large.series.levels.axis.places)
    if large.restriction or not (is_held and has_same_periods):
        return None
    if (regression := _regression_between(small, large)) is None or (small.restriction and large.covariance.is_robust):
        return None
    bread, count = large.coefficients.bread[large.places], len(large.series.kept)
    left_out = np.delete(np.eye(len(bread))[count:], inner.places_in(outer), axis=0)
    matrix: Floats = np.vstack([np.pad(regression.R, ((0, 0), (0, outer.width))), left_out])
    values = np.append(regression.r, np.zeros(len(left_out)))
    departure, meat = Departure(matrix @ bread, matrix @ large.maximum.params - values), large.coefficients.meat
    if large.covariance.is_robust:
        if large.maximum.is_flat:
            return None
        return by_wald(hypothesis, Restrictions(matrix, values), large.maximum.params, bread, meat)
    if small.maximum.loglik > large.maximum.loglik + _ROUNDING:
        return None
    statistic = _ratio(large.maximum.loglik, small.maximum.loglik, large.parameters - small.parameters)
    return by_two_fits(hypothesis, "likelihood ratio", _guarded(statistic, small, large, departure), len(bread))
