import numpy as np
import pytest
from scipy import optimize

import betahat as bh


def fitted(seed=0, n=30):
    x, w, e = np.random.default_rng(seed).normal(size=(3, n))
    return bh.fit("y ~ x + w", {"x": x, "w": w, "y": 0.45 * x + 0.45 * w + e})


def overturned(hypothesis):
    fits = (fitted(seed) for seed in range(100))
    return next((fit, test) for fit in fits if (test := fit.test(hypothesis)).safeguard)


def test_for_a_ratio_it_is_fiellers_test():
    fit, test = overturned("x / w = 1")
    assert (test.pvalue < 0.05, test.rejects) == (True, False)
    assert test.safeguard.pvalue == pytest.approx(fit.test("x = w").pvalue, rel=1e-5)
    assert "too curved" in str(test)


def test_for_a_product_it_is_the_least_distance():
    fit, test = overturned("x * w = 0.2025")
    params, precision = fit.params.to_numpy()[1:], np.linalg.inv(np.asarray(fit.vcov)[1:, 1:])

    def distance(x):
        gap = params - [x, 0.2025 / x]
        return gap @ precision @ gap

    assert pytest.approx(optimize.minimize_scalar(distance, bounds=(0.05, 4)).fun, rel=1e-5) == test.safeguard.F


def test_a_rejection_that_stands_is_left_as_it_is():
    test = fitted(n=3_000).test("x * w = 0.1, Intercept = 0")
    assert (test.rejects, test.safeguard) == (True, None)


@pytest.mark.parametrize("written", ["x / (1 - w) = 20", "-x / (w - 1) + 1 = 21", "x / (1 - w) + x / (1 - w) = 40"])
@pytest.mark.parametrize("slope", [0.85, 1.1])
def test_a_ratio_near_its_pole_on_either_side(written, slope):
    x, w, e = np.linalg.qr(np.random.default_rng(0).normal(size=(100, 3)))[0].T * 10
    fit = bh.fit("y ~ 0 + x + w", {"x": x, "w": w, "y": x + slope * w + e})
    test = fit.test(written)
    assert (test.pvalue < 0.05, test.rejects) == (True, False)
    assert test.safeguard.pvalue == pytest.approx(fit.test("x = 20 * (1 - w)").pvalue, rel=1e-5)
    assert test.safeguard.t == pytest.approx(fit.test("x = 20 * (1 - w)").t, rel=1e-5)
