"""Posteriors against dense algebra and another quadrature. BETAHAT_CASES sets how many seeds are run."""

import os

import numpy as np
import pytest
from scipy import stats

from agreement.bayes.cases import make_case
from posteriors import Dense


def given(dense, row, value):
    """The posterior's mean and covariance where row·b = value: at each σ, those of a conditioned normal."""
    centres, sds = dense.along(row)
    weights = dense.weights * stats.norm.pdf(value, centres, sds)
    weights, slopes = weights / weights.sum(), dense.covariances @ row / sds[:, None]
    means = dense.centres + slopes * ((value - centres) / sds)[:, None]
    spread = means - weights @ means
    within = np.tensordot(weights, dense.covariances, 1) - slopes.T * weights @ slopes
    return weights @ means, within + spread.T * weights @ spread


def assert_moments(fit, names, mean, vcov):
    k = len(names)
    sds = np.sqrt(np.diag(vcov))[:k]
    np.testing.assert_allclose(fit.params[names] / sds, mean[:k] / sds, atol=1e-6)
    np.testing.assert_allclose(
        fit.vcov.loc[names, names] / np.outer(sds, sds), vcov[:k, :k] / np.outer(sds, sds), atol=1e-6
    )


@pytest.mark.parametrize("seed", range(int(os.environ.get("BETAHAT_CASES", "30"))))
def test_a_random_posterior_agrees(seed):
    case = make_case(seed)
    print(case[1:])
    fit, (X, y, weights, means, sds) = case.fit(), case.dense()
    dense = Dense(X, y, means, sds, case.sigma, conjugate=case.is_conjugate, weights=weights, reach=(-4, 7))
    first, second = np.eye(len(means))[:2]
    assert_moments(fit, case.names, dense.mean, dense.vcov)
    assert fit.sigma == pytest.approx(dense.weights @ dense.sigmas)
    assert [dense.cdf(second, end) for end in fit.conf_int().loc["x2"]] == pytest.approx([0.025, 0.975])

    errors = np.sqrt(np.diag(dense.vcov))
    row = first / errors[0] - second / errors[1]
    combination, value = f"{row[0]} * x1 - {-row[1]} * x2", row @ dense.mean + 0.7
    assert fit.test(f"{combination} < {value}").probability == pytest.approx(dense.cdf(row, value))
    assert_moments(fit.restrict(f"{combination} = {value}"), case.names, *given(dense, row, value))
    if case.sigma[1]:
        value = dense.mean[0] + errors[0]
        assert fit.test(f"x1 = {value}").bayes_factor == pytest.approx(dense.savage_dickey(first, [value]), rel=1e-5)
        if np.isfinite(sds).all():
            assert fit.log_marginal_likelihood == pytest.approx(dense.evidence)
