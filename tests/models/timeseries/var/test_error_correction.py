"""Figures marked R are from urca's ca.jo(K = 3) and cajorls, and vars' vec2var, on the bundled usmacro."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import betahat as bh
from vector_series import COINTEGRATED, STABLE, WALKS, macro, pair, simulated

SERIES = "log(realcons), log(realgdp), log(realinv)"


def test_one_relation_is_that_of_r():
    fit = macro(SERIES, "vecm(1, 2)")
    vector = fit.cointegrating_vectors.loc["ec1"]
    assert_allclose(vector["estimate"], [1, -0.58579802147, -0.38006508433], rtol=1e-9)
    assert_allclose(vector["std_error"], [0, 0.13168231, 0.10151081], rtol=1e-7)  # statsmodels', times √(n/(n − k))
    speed = fit.estimate("log(realinv)[ec1]")
    assert_allclose([speed.estimate, speed.std_error], [0.33988263369, 0.077742028150], rtol=1e-8)
    assert fit.loglik == pytest.approx(1972.6159617, rel=1e-10)
    assert_allclose(fit.forecast(3).loc["log(realinv)", "forecast"], [7.3557034340, 7.4055031671, 7.4596461537])
    responses = fit.impulse_responses(2, draws=0).loc[("log(realcons)", "log(realinv)"), "estimate"]
    assert_allclose(responses * np.sqrt(192 / 200), [0.0047172337668, 0.0256833854842, 0.0375050644185], rtol=1e-8)
    assert_allclose(fit.roots["modulus"][:2], 1)


def test_two_relations_are_those_of_r():
    fit = macro(SERIES, "vecm(rank=2, p=2)")
    vectors = fit.cointegrating_vectors
    assert_allclose(vectors["estimate"], [1, 0, -0.82247555791, 0, 1, -0.75522698502], rtol=1e-9)
    assert_allclose(vectors["std_error"], [0, 0, 0.02686743, 0, 0, 0.02582306], rtol=1e-6)
    assert_allclose(fit.params[["log(realinv)[ec1]", "log(realinv)[ec2]"]], [0.442636518989, -0.326478195927], 1e-8)
    assert_allclose(fit.predict(bh.datasets.load("usmacro")).dropna(), fit.fitted, atol=1e-11)
    assert fit.aic == pytest.approx(-2 * 1976.4124428 + 2 * (27 + 2 + 6))


def test_the_likelihood_ratio_of_two_ranks_is_johansens_statistic():
    data = simulated(COINTEGRATED, 150)
    none, one = (pair(data, f"vecm({rank}, 1)") for rank in (0, 1))
    expected = bh.cointegration(["a", "b"], data, lags=1).johansen["max_eigen"].iloc[0]
    assert 2 * (one.loglik - none.loglik) == pytest.approx(expected)
    assert not bh.compare([none, one]).tests


@pytest.mark.parametrize(
    ("lags", "name"), [(WALKS, "VECM(0, 0)"), (COINTEGRATED, "VECM(1, 1)"), (STABLE, "VECM(2, 0)")]
)
def test_the_rank_and_the_lags_are_chosen(lags, name):
    fit = pair(simulated(lags, 400, 1), "vecm")
    assert fit.estimator == name and fit.orders_tried.index[0] == 0
    assert "chosen by Johansen's trace test" in str(fit)


def test_a_rank_that_the_data_do_not_show_is_flagged():
    assert "spurious" in pair(simulated(WALKS, 200), "vecm(1, 0)").diagnose()["rank"].verdict
    assert pair(simulated(COINTEGRATED, 200), "vecm(0, 1)").diagnose()["rank"].advice == "Use vecm(1)."


def test_a_series_outside_the_relation_is_a_doubtful_scale():
    data = simulated(COINTEGRATED, 200).assign(z=simulated(WALKS, 200, 5).a)
    first, last = (
        bh.fit(f"c({own}) ~ 1", data, method="vecm(1, 1)").to_dict()["notes"] for own in ("z, a, b", "a, b, z")
    )
    assert any("scaled by z" in note for note in first) and not any("scaled by" in note for note in last)


def test_a_hypothesis_that_lowers_the_rank_gets_no_verdict():
    fit = pair(simulated(COINTEGRATED, 200), "vecm(1, 1)")
    assert "only Johansen's test" in fit.test("a[ec1] = 0, b[ec1] = 0").conclusion
    assert fit.test("a[ec1] = 0.2, b[ec1] = 0").rejects


def test_the_intercept_gets_no_verdict_wherever_the_origin_is():
    data = simulated(COINTEGRATED, 200)
    near, far = (pair(own, "vecm(1, 1)", "trend()") for own in (data, data + 1e6))
    assert all(
        "No verdict" in fit.test(f"a[{own}] = 0").conclusion for fit in (near, far) for own in ("Intercept", "trend()")
    )
    assert far.test("a[ec1] = -0.2").conclusion == near.test("a[ec1] = -0.2").conclusion
    assert far.test("a[lag(diff(a))] = 0").rejects


def test_the_bootstrap_mends_the_intervals_of_a_short_sample():
    found = [pair(simulated(COINTEGRATED, 40, seed), "vecm(1, 1)").cointegrating_vectors.iloc[1] for seed in range(50)]
    usual = np.mean([abs(own.estimate + 1) < 2.03 * own.std_error for own in found])
    assert usual < 0.75 and np.mean([own.lower < -1 < own.upper for own in found]) > 0.8  # 69% and 91% in 700 runs


def test_a_long_sample_has_the_usual_intervals():
    vector = pair(simulated(COINTEGRATED, 3000), "vecm(1, 1)").cointegrating_vectors.iloc[1]
    assert vector.upper - vector.estimate == pytest.approx(1.96 * vector.std_error, rel=1e-3)
    assert abs(vector.estimate + 1) < 0.01
