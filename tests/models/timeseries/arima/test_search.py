import numpy as np
import pandas as pd
import pytest

import betahat as bh
from arima_series import airline, log_densities, of, quarterly, simulated


@pytest.mark.parametrize("seed", range(6))
def test_no_point_of_a_grid_is_likelier(seed):
    """White noise gives ARMA(1, 1) a ridge with several tops."""
    y = simulated(40, seed=seed)
    grid = [{"ar[1]": a, "ma[1]": b} for a in np.linspace(-0.95, 0.95, 11) for b in np.linspace(-1, 1, 11)]
    fit = of(y, "arima(1, 0, 1)", "y ~ 0")
    assert fit.loglik > max(log_densities(y, point).sum() for point in grid) - 1e-6
    assert fit.roots["modulus"].max() <= 1 + 1e-12


@pytest.mark.parametrize("seed", range(3))
def test_a_larger_model_is_never_less_likely(seed):
    y = simulated(80, [0.5], seed=seed)
    logliks = [of(y, f"arima({p}, 0, {q})").loglik for p, q in [(1, 0), (1, 1), (2, 1), (2, 2), (3, 2)]]
    assert (np.diff(logliks) > -1e-4).all()


def test_an_overdifferenced_series_has_its_root_on_the_circle():
    fit = of(simulated(150, seed=3), "arima(0, 1, 1)")
    assert fit.params["ma[1]"] == pytest.approx(-1, abs=1e-6)
    assert "once too often" in fit.notes[0]
    assert "arima(0, 0, 0)" in fit.notes[0]
    assert np.isnan(fit.pvalues["ma[1]"])
    assert fit.test("ma[1] = 0", "lr").rejects


@pytest.mark.parametrize("true", [-1, -0.993])
def test_a_long_series_leaps_to_the_circle_only_if_its_top_is_there(true):
    fit = of(simulated(20_000, ma=[true], seed=2), "arima(0, 0, 1)", "y ~ 0")
    assert fit.params["ma[1]"] == pytest.approx(true, abs=2e-3)
    assert fit.loglik >= fit.restrict(f"ma[1] = {true}").loglik - 1e-6


def test_roots_that_cancel_are_named_and_not_tested():
    data = quarterly(200)
    fit = bh.fit("y ~ x", data, method="arima(2, 0, 2)")
    assert "nearly cancel" in fit.notes[0]
    assert "arima(1, 0, 1)" in fit.notes[0]
    assert fit.pvalues.isna().tolist() == [False, False, True, True, True, True]
    assert not fit.test("ar[1] = 5").rejects
    assert not bh.fit("y ~ x", data, method="arima(1, 0, 1)").notes


def test_a_random_walk_in_levels_is_told_to_take_a_difference():
    fit = of(np.cumsum(simulated(200)), "arima(1, 0, 0)")
    assert 0.9 < fit.params["ar[1]"] < 1
    assert "arima(0, 1, 0)" in fit.notes[0]
    assert "bh.series" in fit.test("H1: ar[1] < 1").conclusion


def test_coefficients_that_the_data_say_nothing_of_have_no_errors():
    y = simulated(120)
    y[1::2] = np.nan
    fit = of(y, "arima(0, 0, 1)")
    assert fit.std_errors.isna().tolist() == [False, True]
    assert "flat" in str(fit)
    assert np.isfinite(fit.forecast(2).to_numpy()).all()


def test_plain_arima_finds_the_airline_model_and_shows_its_search():
    fit = airline("arima", "log(passengers) ~ 1")
    tried = fit.orders_tried
    assert fit.estimator == tried.index[0] == "ARIMA(0,1,1)(0,1,1)[12]"
    np.testing.assert_allclose(fit.params, airline().params, atol=1e-6)
    assert tried["aicc"].iloc[0] == pytest.approx(fit.aicc) == tried["aicc"][tried["set_aside"] == ""].min()
    other = airline("arima(1, 1, 1, seasonal=c(0, 1, 1))")
    assert tried.loc[other.estimator, "aicc"] == pytest.approx(other.aicc, abs=1e-3)
    assert all(words in str(fit) for words in ("seasonal strength", "KPSS", tried.index[2]))
    with pytest.raises(bh.Error, match="orders were given"):
        _ = other.orders_tried


@pytest.mark.parametrize("d", [0, 1, 2])
def test_the_differences_are_mostly_right(d):
    def chosen(seed):
        y = simulated(200, [0.6], seed=seed)
        for _ in range(d):
            y = np.cumsum(y)
        return of(y, "arima").orders_tried["d"].iloc[0]

    assert sum(chosen(seed) == d for seed in range(20)) >= 17


def test_seasonal_dummies_do_not_pass_for_a_seasonal_autocorrelation():
    def has_seasonal_part(seed, ar):
        data = {"y": simulated(72 if len(ar) == 1 else 180, ar, seed=seed)}
        data["month"] = pd.period_range("1990-01", periods=len(data["y"]), freq="M")
        return "[12]" in bh.fit("y ~ season()", data, time="month", method="arima").estimator

    assert sum(has_seasonal_part(seed, [0.5]) for seed in range(8)) <= 2
    assert has_seasonal_part(0, [0] * 11 + [0.6])


def test_a_series_too_short_for_seasons_says_so():
    assert "fewer than 3 cycles of 12" in of(simulated(30), "arima(period=12)").notes[0]


def test_the_differences_are_those_of_the_regressions_errors():
    x = np.cumsum(simulated(200, seed=1))
    fit = bh.fit("y ~ x", {"x": x, "y": 3 * x + simulated(200, [0.5])}, method="arima")
    assert fit.orders_tried["d"].iloc[0] == 0


@pytest.mark.parametrize(
    ("method", "fixed"),
    [
        ("arima(d=1)", {"d": 1}),
        ("arima(D=1)", {"D": 1}),
        ("arima(seasonal=FALSE)", {"P": 0, "D": 0, "Q": 0}),
        ("arima(seasonal=c(1, 0, 0))", {"P": 1, "D": 0, "Q": 0}),
    ],
)
def test_what_is_given_is_kept_and_the_rest_chosen(method, fixed):
    tried = bh.fit("y ~ x", quarterly(60, gaps=[9]), time="quarter", method=method).orders_tried
    assert len(tried) > 3
    assert tried[list(fixed)].drop_duplicates().to_dict("records") == [fixed]
