"""The likelihood-ratio and score tests, and the test of a model against a larger one."""

import numpy as np

from betahat.errors import HypothesisError
from betahat.estimation.null_fits import require_classical, require_linear
from betahat.inference.coefficients import Departure, Restrictions
from betahat.inference.compiler import Hypothesis
from betahat.inference.safeguard import Safeguard
from betahat.inference.tests import Test, test_result
from betahat.inference.wald import Wald, guarded_wald
from betahat.models.timeseries.arima.estimates import ArimaEstimates
from betahat.models.timeseries.arima.innovations import Sensitivity
from betahat.models.timeseries.arima.irregular import withheld
from betahat.numerics.arrays import Floats
from betahat.numerics.triangular import norms, triangle
from betahat.postestimation.nesting import restrictions_between

_ROUNDING = 1e-3  # in a log-likelihood, where a climb along a ridge may stop
_IDENTIFIED = 1e-6  # of the largest singular value of the scores; one that is less is the error of their differences
_SPANNED = 1e-8  # of a column's length; two ways to write one regressor differ by less
_CANCELLED = 1e-13  # of the outcome's length, in the difference of two left sides
_COMMON_FACTOR = "under H0 any root could be added to both sides and cancel, so the statistic is not chi-squared"


def _under_null(fit: ArimaEstimates, hypothesis: Hypothesis, name: str) -> ArimaEstimates:
    require_linear(hypothesis, name)
    return fit.under(hypothesis.as_equality())


def _ratio(larger: float, smaller: float, q: int, safeguard: Safeguard | None) -> Wald:
    if smaller > larger + _ROUNDING:
        raise HypothesisError(
            "The likelihood is higher under H0 than at the fit's own peak, so it has several and the ratio means "
            "nothing. Lower the orders."
        )
    return Wald(max(0.0, 2 * (larger - smaller)) / q, (q, np.inf), safeguard)


def _last_lags(fit: ArimaEstimates) -> dict[str, int]:
    """The true order of each factor, which restrictions may have lowered."""
    maximum = fit.maximum
    is_live = (np.abs(maximum.arma) > _IDENTIFIED) | maximum.bread[len(maximum.slopes) :].any(axis=1)
    return {own.name: int(np.flatnonzero(is_live[own.places]).max(initial=-1)) + 1 for own in fit.orders.factors}


def _irregular(small: ArimaEstimates, large: ArimaEstimates) -> Safeguard | None:
    """If both φ and θ are shorter under H0, the larger model is not identified there (Hannan, 1982)."""
    inner, outer = _last_lags(small), _last_lags(large)
    shorter = {name for name, order in outer.items() if inner.get(name, 0) < order}
    return withheld(_COMMON_FACTOR) if shorter >= {"ar", "ma"} or shorter >= {"sar", "sma"} else None


def _guard(fit: ArimaEstimates, null: ArimaEstimates, hypothesis: Hypothesis) -> Safeguard | None:
    departure = Departure(hypothesis.restrictions.R @ fit.coefficients.bread, hypothesis.discrepancy)
    return fit.coefficients.meat.safeguard(departure) or _irregular(null, fit)


def lr_test(fit: ArimaEstimates, hypothesis: Hypothesis) -> Test:
    """χ² = 2 (ℓ − ℓ₀)."""
    require_classical(fit.covariance)
    null = _under_null(fit, hypothesis, "likelihood-ratio")
    statistic = _ratio(fit.maximum.loglik, null.maximum.loglik, len(hypothesis.rows), _guard(fit, null, hypothesis))
    return test_result(hypothesis, "likelihood ratio", statistic)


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
    if sizes[-1] < _IDENTIFIED * sizes[0]:
        raise HypothesisError(f"There is no score test, because {_COMMON_FACTOR}. Test one coefficient at a time.")
    contrasts = hypothesis.restrictions.R[:, fit.places] @ directions @ (turn / sizes)
    scores = np.linalg.qr(contrasts.T)[0].T @ (turn / sizes).T @ there.scores
    total = scores.sum(axis=1)
    chi2 = total @ np.linalg.solve(scores @ scores.T, total) if fit.covariance.is_robust else total @ total
    method = "score (LM)" + (", robust to heteroskedasticity" if fit.covariance.is_robust else "")
    return test_result(hypothesis, method, Wald(float(chi2) / q, (q, np.inf), _guard(fit, null, hypothesis)))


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
    if (
        not is_held
        or large.restriction
        or not np.array_equal(small.series.levels.axis.places, large.series.levels.axis.places)
    ):
        return None
    if (regression := _regression_between(small, large)) is None or (small.restriction and large.covariance.is_robust):
        return None
    bread, count = large.coefficients.bread[large.places], len(large.series.kept)
    left_out = np.delete(np.eye(len(bread))[count:], inner.places_in(outer), axis=0)
    matrix: Floats = np.vstack([np.pad(regression.R, ((0, 0), (0, outer.width))), left_out])
    values = np.append(regression.r, np.zeros(len(left_out)))
    departure, meat = Departure(matrix @ bread, matrix @ large.maximum.params - values), large.coefficients.meat
    guard = _irregular(small, large) or (meat.safeguard(departure) if len(matrix) else None)
    if large.covariance.is_robust and not large.maximum.is_flat:
        statistic = guarded_wald(meat, departure.contrasts, departure.discrepancy)._replace(safeguard=guard)
        return Test.of(hypothesis, f"Wald; covariance {meat.label}", Restrictions(matrix, values), statistic)
    if small.maximum.loglik > large.maximum.loglik + _ROUNDING:
        return None
    statistic = _ratio(large.maximum.loglik, small.maximum.loglik, large.parameters - small.parameters, guard)
    return Test.of(hypothesis, "likelihood ratio", Restrictions(matrix[:0], values[:0]), statistic)
