import numpy as np
import pytest

import betahat as bh
from arima_series import airline, of, quarterly, simulated


def fitted(method="arima(2, 0, 1)", formula="y ~ x", **options):
    return bh.fit(formula, quarterly(200, gaps=[50]), method=method, time="quarter", **options)


def test_a_restriction_to_zero_is_the_smaller_model():
    large, small = fitted(), fitted("arima(1, 0, 1)")
    restricted = large.restrict("ar[2] = 0")
    np.testing.assert_allclose(restricted.tidy().drop("ar[2]").iloc[:, :2], small.tidy().iloc[:, :2], rtol=1e-4)
    assert (restricted.params["ar[2]"], restricted.std_errors["ar[2]"]) == (0, 0)
    assert restricted.aicc == pytest.approx(small.aicc)
    assert restricted.diagnose()["ljung_box"].df == small.diagnose()["ljung_box"].df
    assert large.test("ar[2] = 0", "lr").chi2 == pytest.approx(2 * (large.loglik - small.loglik), abs=1e-6)


def test_a_restriction_may_tie_the_regression_to_the_errors():
    fit = fitted("arima(1, 0, 1)")
    tied = fit.restrict("x + ar[1] = 2.4")
    ar = tied.params["ar[1]"]
    assert tied.params["x"] + ar == pytest.approx(2.4, abs=1e-14)
    along = [fit.restrict(f"ar[1] = {ar + h}, x = {2.4 - ar - h}").loglik for h in (-0.002, 0, 0.002)]
    assert along[1] == pytest.approx(tied.loglik, abs=1e-7)
    assert tied.std_errors["x"] == pytest.approx(0.002 / np.sqrt(-np.diff(along, 2)[0]), rel=1e-3)


@pytest.mark.parametrize("hypothesis", ["ar[1] = 0.61", "x = 2, ma[1] = 0.39", "Intercept + ar[1] = 10.6"])
def test_the_three_tests_agree_in_a_long_series(hypothesis):
    fit = bh.fit("y ~ x", quarterly(900, seed=2).iloc[:, :2], method="arima(1, 0, 1)")
    wald, lr, lm = (fit.test(hypothesis, method).chi2 for method in ("wald", "lr", "lm"))
    assert (wald, lm, fit.with_vcov("HC1").test(hypothesis, "lm").chi2) == pytest.approx((lr,) * 3, rel=0.25)


def test_names():
    fit = fitted("arima(2, 1, 0, seasonal=c(1, 0, 0))", "level ~ x")
    assert list(fit.params.index) == ["drift", "x", "ar[1]", "ar[2]", "sar[1]"]
    assert fit.test("ar = 0").chi2 == fit.test("ar[ 1 ] = 0, b4 = 0").chi2
    assert fit.test("slopes = 0").df[0] == 1
    constant = fit.estimate("drift * (1 - ar[1] - ar[2]) * (1 - sar[1])")
    assert fit.to_dict()["constant"] == pytest.approx({"estimate": constant.estimate, "std_error": constant.std_error})


def test_a_seasonal_drift_is_for_each_period():
    fit = of(0.5 * np.arange(200) + simulated(200), "arima(0, 0, 0, seasonal=c(0, 1, 0), period=4)")
    assert fit.params["drift"] == pytest.approx(0.5, abs=0.02)
    assert fit.to_dict()["mean"]["estimate"] == pytest.approx(4 * fit.params["drift"])


def test_white_noise_errors_give_least_squares():
    data = quarterly()
    fit, ols = (bh.fit("y ~ x + I(x^2)", data, method=method, vcov="HC1") for method in ("arima(0, 0, 0)", "ols"))
    np.testing.assert_allclose(fit.vcov, ols.vcov, rtol=1e-8)
    np.testing.assert_allclose(fit.vif(), ols.vif())
    assert fit.loglik == pytest.approx(ols.loglik)


@pytest.mark.parametrize(
    ("restriction", "words"),
    [("ar[1] = 1.5, ar[2] = 0", "No stationary model"), ("ma[1] = 2", "invertible"), ("ar[1]^2 = 0.1", "linear")],
)
def test_impossible_restrictions_are_refused(restriction, words):
    with pytest.raises(bh.Error, match=words):
        fitted().restrict(restriction)


def test_compare_tests_nested_orders_and_regressors():
    fits = {"ar": fitted("arima(1, 0, 0)"), "arma": fitted("arima(1, 0, 1)"), "none": fitted("arima(0, 0, 0)", "y ~ 1")}
    found = bh.compare(fits)
    assert found.best == "arma"
    assert set(found.tests) == {("ar", "arma"), ("none", "ar"), ("none", "arma")}
    assert found.tests["ar", "arma"].chi2 == pytest.approx(2 * (fits["arma"].loglik - fits["ar"].loglik))
    assert "Bonferroni" in str(found.tests["none", "arma"])
    assert not bh.compare([fits["ar"], fitted("arima(0, 0, 2)")]).tests
    robust = bh.compare([fits["ar"], fits["arma"].with_vcov("HC1")]).tests["(1)", "(2)"]
    assert robust.chi2 == pytest.approx(fits["arma"].with_vcov("HC1").test("ma[1] = 0").chi2)


def test_compare_refuses_different_differencing():
    with pytest.raises(bh.Error, match="D = 1"):
        bh.compare([airline(), airline("arima(0, 1, 1)")])


def test_verdicts_hold_their_level_in_a_short_persistent_series():
    conventional = verdicts = 0
    for seed in range(150):
        fit = bh.fit("y ~ t", {"y": simulated(50, [0.8], seed=seed), "t": np.arange(50)}, method="arima(1, 0, 0)")
        test = fit.test("t = 0")
        conventional, verdicts = conventional + (test.pvalue < 0.05), verdicts + test.rejects
    assert verdicts <= 14 < 20 <= conventional


def test_forecast_intervals_cover_and_ljung_box_holds_its_level():
    covered, rejected = [], []
    for seed in range(200):
        y = np.cumsum(0.2 + simulated(88, [0.5], seed=seed))
        fit = of(y[:80], "arima(1, 1, 0)")
        forecast = fit.forecast(8)
        covered.append((forecast["lower"].to_numpy() < y[80:]) & (y[80:] < forecast["upper"].to_numpy()))
        rejected.append(fit.diagnose()["ljung_box"].rejects)
    assert 0.92 < np.mean(covered) < 0.98
    assert np.mean(rejected) < 0.09


def test_intervals_carry_the_error_of_the_coefficients():
    """In AR(1) the forecast is μ + φʰ(y − μ), whose gradient is known."""
    y = 3 + simulated(60, [0.7])
    fit, steps = of(y, "arima(1, 0, 0)"), np.arange(1, 5)
    (mean, phi), forecast = fit.params, fit.forecast(4)
    gradients = np.array([1 - phi**steps, steps * phi ** (steps - 1) * (y[-1] - mean)])
    variance = forecast["std_error"] ** 2 * 60 / 58 + np.einsum("is,ij,js->s", gradients, fit.vcov, gradients)
    np.testing.assert_allclose(forecast["upper"] - forecast["forecast"], 2.00171748 * np.sqrt(variance), rtol=1e-6)


def test_predictions_are_of_the_regression_with_the_errors_own_variance():
    fit = fitted("arima(1, 0, 0)")
    with pytest.warns(bh.Caution, match="use forecast"):
        found, phi = fit.predict_interval({"x": [0.0]}).iloc[0], fit.params["ar[1]"]
    assert found["prediction"] == pytest.approx(fit.params["Intercept"])
    by_ml = fit.sigma**2 / (1 - phi**2) + fit.std_errors["Intercept"] ** 2
    assert by_ml < found["std_error"] ** 2 < 1.1 * by_ml  # the residual likelihood's is a little larger


def test_slopes_and_elasticities_survive_differencing():
    data = quarterly().assign(x=lambda own: own.x + 5)
    fit = bh.fit("level ~ x", data, method="arima(1, 1, 0)")
    assert fit.slope("x").std_error == pytest.approx(fit.std_errors["x"])
    assert fit.elasticity("x").estimate == pytest.approx(fit.params["x"] * data.x.mean() / data.level.mean())


def test_diagnostics_find_what_is_wrong():
    shocks = np.random.default_rng(0).normal(size=400)
    for t in range(1, 400):
        shocks[t] *= np.sqrt(0.3 + 0.7 * shocks[t - 1] ** 2)
    found = of(shocks, "arima(1, 0, 0)").diagnose()
    assert (found["arch"].rejects, found["jarque_bera"].rejects) == (True, True)
    assert "seasonal part" in airline("arima(0, 1, 1)").diagnose()["ljung_box"].advice
    assert airline().diagnose(lags=12)["ljung_box"].df == 10


def test_a_cluster_that_differencing_takes_is_not_counted():
    data = quarterly(60).assign(year=np.arange(60) // 4)
    fit = bh.fit("level ~ x", data, time="quarter", method="arima(1, 0, 0, seasonal=c(0, 1, 0))", vcov="cluster(year)")
    assert "14 clusters" in str(fit)
