import numpy as np
import pytest

import betahat as bh
from betahat.models.linear.iv.stock_yogo import for_wald_tests
from examples import WAGE_IV, close, workers


def weak(seed, strength=0.05, n=200):
    *z, error, other, w = np.random.default_rng(seed).normal(size=(7, n))
    x = strength * sum(z) + 0.9 * error + 0.4 * other
    columns = {"y": x + w + error, "x": x, "w": w} | {f"z{j}": own for j, own in enumerate(z)}
    return bh.fit("y ~ w + [x ~ z0 + z1 + z2 + z3]", columns)


def test_weak_instruments_leave_the_verdict_to_a_test_that_allows_for_them():
    fits = [weak(seed) for seed in range(100)]
    tests = [fit.test("x = 1") for fit in fits]
    assert np.mean([test.pvalue < 0.05 for test in tests]) > 0.3
    assert np.mean([test.rejects for test in tests]) <= 0.1
    assert np.mean([fit.diagnose()["overidentification"].rejects for fit in fits]) <= 0.1
    close(tests[0].safeguard.pvalue, fits[0].test("x = 1", "clr").pvalue)


def test_where_there_is_no_such_test_there_is_no_verdict():
    test = weak(0).test("x + w = 0")
    assert test.pvalue < 0.05 and not test.rejects and test.conclusion.startswith("No verdict")


def test_strong_instruments_and_exogenous_coefficients_need_none():
    assert bh.fit(WAGE_IV, workers()).test("educ = 0").safeguard is None
    assert weak(0).test("w = 1").safeguard is None


def test_stock_and_yogos_values_rise_on_past_their_table():
    assert [for_wald_tests(1, count) for count in (1, 2, 30)] == pytest.approx([16.38, 19.93, 86.17])
    assert for_wald_tests(1, 40) > for_wald_tests(1, 30) + 20


@pytest.mark.parametrize("method", ["2sls", "gmm", "liml"])
def test_a_first_stage_without_a_covariance_leaves_the_wald_test(method):
    z, error, other = np.random.default_rng(0).normal(size=(3, 80))
    columns = {"y": z + 2 * error + other, "x": z + error, "z": z, "one": 1.0 * (np.arange(80) == 5)}
    fit = bh.fit("y ~ [x ~ z + one]", columns, vcov="HC3", method=method)
    close(fit.test("x = 1").t, (fit.params["x"] - 1) / fit.std_errors["x"])
    assert "leverage is 1" in " ".join(str(fit).split())
