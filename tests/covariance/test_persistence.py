import numpy as np

import betahat as bh
from examples import close
from size.least_squares import persistent


def fitted(seed, root, periods=200, slope=0.0):
    x, error = persistent(np.random.default_rng(seed), (2, periods), root)
    return bh.fit("y ~ x", {"y": slope * x + error, "x": x}, vcov="HAC")


def test_errors_that_outlast_the_lags_do_not_earn_a_rejection():
    tests = [fitted(seed, 0.9).test("x") for seed in range(150)]
    assert np.mean([test.pvalue < 0.05 for test in tests]) > 0.2
    assert np.mean([test.rejects for test in tests]) < 0.1


def test_a_short_memory_needs_no_safeguard_and_an_effect_is_still_found():
    assert sum(bool(fitted(seed, 0.2, 400).test("x").safeguard) for seed in range(30)) <= 3
    assert all(fitted(seed, 0.8, slope=1.0).test("x").rejects for seed in range(10))


def test_the_interval_of_a_mean_is_that_of_the_safeguard():
    fit = fitted(0, 0.9)
    row, combination = fit.predict_interval({"x": 2}, "confidence").iloc[0], fit.estimate("b1 + 2 x")
    assert combination.safeguard and row["upper"] > combination.conf_int()[1]
    close(row[["lower", "upper"]], combination.deciding(0.95)[-2:])


def test_many_predictions_borrow_the_safeguards_of_a_few():
    fit, xs = fitted(0, 0.9), np.linspace(-2, 2, 500)
    uppers = fit.predict_interval({"x": xs}, "confidence")["upper"]
    close(uppers[::50], [fit.estimate(f"b1 + ({x:.17g}) * x").deciding(0.95).upper for x in xs[::50]], 0, 0.1)
