"""Ill-conditioned panels against 80-digit arithmetic."""

import numpy as np
import pytest

import betahat as bh
from panels import dummies, panel
from precise import digits, eighty_digits, inverse, precise, projection

NAMES = ["s", "s2", "s3", "s4", "x"]


def quartic_in_years():
    d = panel(units=12, periods=5).sort_index()
    rng = np.random.default_rng(1)
    d["s"] = rng.uniform(1960, 2010, 12)[d.id] + rng.uniform(0, 20, len(d))
    return d.assign(one=1.0, s2=d.s**2, s3=d.s**3, s4=d.s**4)


def least_squares(y, X, weights):
    bread = inverse(X.T @ weights @ X)
    params = bread @ (X.T @ (weights @ y))
    residuals = y - X @ params
    return params, bread, residuals @ weights @ residuals


def exact_between(y, X, D):
    means = (D / D.sum(axis=0)).T
    params, bread, rss = least_squares(y, X, means.T @ means)
    return params, bread * rss / (len(means) - len(params))


def exact_random_effects(y, X, D):
    (n, k), units, between = X.shape, D.shape[1], projection(D)
    within = precise(np.eye(n)) - between
    error = least_squares(y, X[:, 1:], within)[2] / (n - units - k + 1)
    _, bread, rss = least_squares(y, X, between)
    unit = (rss - (units - k) * error) / (n - np.trace(bread @ X.T @ D @ D.T @ X))
    params, bread, rss = least_squares(
        y, X, within + D * (error / (error + D.sum(axis=0) * unit) / D.sum(axis=0)) @ D.T
    )
    return params, bread * rss / (n - k)


def right_digits(method):
    d, exact = quartic_in_years(), exact_between if method == "between" else exact_random_effects
    with eighty_digits():
        expected = exact(precise(d.y), precise(d[["one", *NAMES]]), precise(dummies(d.id)))
    return digits(bh.fit(f"y ~ {' + '.join(NAMES)}", d, method=method, unit="id"), *expected)


@pytest.mark.parametrize("method", ["re", "between"])
def test_a_quartic_in_years_keeps_its_digits(method):
    assert min(right_digits(method)) > 11
