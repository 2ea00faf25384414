import json
import pickle
import re

import numpy as np
import pytest

import betahat as bh
from arima_series import airline, of, quarterly, simulated
from betahat.models.timeseries.arima.differences import choose_differences

NOISE, LINE = simulated(60), 0.1 * np.arange(60)


@pytest.mark.parametrize(
    ("method", "words"),
    [
        ("arima(1)", "all of p, d and q"),
        ("arima(1, 0, -1)", "whole number"),
        ("arima(1, 9, 1)", "limit of 3"),
        ("arima(40, 0, 40)", "add up"),
        ("arima(1, 0, 1, seasonal=c(1, 1))", r"c\(P, D, Q\)"),
        ("arima(1, 0, 1, seasonal=c(1, 0, 0))", "period=12"),
        ("arima(1, 0, 1, seasonal=c(1, 0, 0), period=1)", "at least 2"),
        ("arima(1, order=c(1, 0, 1))", "once"),
        ("arima(1, 0, 1, lags=2)", "takes p, d, q"),
        ("arima(0, 0, 40, seasonal=c(30, 0, 0), period=2)", "limit of 60"),
        ("arima(20, 0, 20)", "both p and q"),
        ("arima(59, 1, 0)", "too short"),
        ("arima(seasonal=TRUE)", "period=12"),
        ("arima(seasonal=TRUE, period=1)", "at least 2"),
        ("arima(0, 0, 0, seasonal=c(1, 1, 0), period=30)", "seasonal lag of 30"),
    ],
)
def test_bad_orders_are_refused(method, words):
    with pytest.raises(bh.Error, match=words):
        of(NOISE, method)


def test_sizes_are_checked_before_anything_is_made():
    with pytest.raises(bh.Error, match="sines and cosines"):
        of(simulated(2000), "arima(0, 0, 0, seasonal=c(2, 0, 0), period=700)")


@pytest.mark.parametrize(
    ("y", "formula", "method", "words"),
    [
        (np.ones(60), "y ~ 1", "arima", "constant"),
        (np.ones(60), "y ~ 0", "arima(1, 0, 0)", "constant"),
        (LINE, "y ~ 1", "arima", "straight line"),
        (LINE, "y ~ 0", "arima(1, 1, 1)", "straight line"),
        (LINE, "y ~ 1", "arima(2, 0, 0)", "straight line"),
        (np.sin(np.arange(60)), "y ~ 1", "arima(2, 0, 0)", "pure wave"),
        (np.sin(np.arange(60)), "y ~ 1", "arima", "pure wave"),
        (1e200 * NOISE, "y ~ 1", "arima(1, 0, 0)", "units"),
        (np.where(np.arange(60) % 4 == 2, np.nan, NOISE), "y ~ 1", "arima(0, 0, 1, c(0, 1, 0), 4)", "every cycle"),
    ],
)
def test_series_with_no_answer_are_refused(y, formula, method, words):
    with pytest.raises(bh.Error, match=words):
        of(y, method, formula)


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("y ~ x", {"weights": "exp(x)"}, "no weights"),
        ("y ~ [x ~ level]", {}, "no instruments"),
        ("y ~ x | g", {}, "as a factor"),
        ("y ~ x", {"unit": "g"}, "one series"),
        ("y ~ x", {"vcov": "HC3"}, "HC1"),
        ("y ~ x", {"time": "g"}, "g"),
    ],
)
def test_what_has_no_meaning_is_refused(formula, options, words):
    with pytest.raises(bh.Error, match=words):
        bh.fit(formula, quarterly().assign(g=np.arange(120) % 3), method="arima(1, 0, 0)", **options)


def test_rs_ways_of_writing_the_orders_are_taken():
    methods = "arima(order=c(0, 1, 1), seasonal=c(0, 1, 1))", "arima(c(0, 1, 1), seasonal=c(0, 1, 1), period=12)"
    assert {airline(method).loglik for method in methods} == {airline().loglik}


def test_rows_may_be_absent_filtered_or_in_any_order():
    data, options = quarterly(), {"method": "arima(1, 1, 1)", "time": "quarter"}
    holed = bh.fit("level ~ x", data.assign(level=data.level.where(data.x < 1)), **options)
    for other in (
        bh.fit("level ~ x", data[data.x < 1][::-1], **options),
        bh.fit("level ~ x", data, where="x < 1", **options),
    ):
        np.testing.assert_allclose(other.params, holed.params)
        np.testing.assert_allclose(other.residuals.sort_index(), holed.residuals)
        np.testing.assert_allclose(other.with_vcov("HAC").std_errors, holed.with_vcov("HAC").std_errors)


def test_what_differencing_removes_is_dropped_even_with_gaps():
    data, method = quarterly(gaps=[2, 40, 41]), "arima(1, 0, 0, seasonal=c(0, 1, 0))"
    fit, plain = (
        bh.fit(f"level ~ {terms}", data, method=method, time="quarter") for terms in ("x + trend() + season()", "x")
    )
    np.testing.assert_allclose(fit.params.dropna(), plain.params, rtol=1e-6)
    assert "Dropped trend() because it is collinear with drift." in fit.notes
    assert "Dropped season()[T.Q2], season()[T.Q3] and season()[T.Q4] because differencing removes them." in fit.notes
    np.testing.assert_allclose(fit.forecast(2, {"x": [0, 1]}), plain.forecast(2, {"x": [0, 1]}), rtol=1e-6)


@pytest.mark.parametrize("method", ["arima(1, 0, 0)", "arima(1, 1, 0)", "arima(0, 1, 1, seasonal=c(0, 1, 0))"])
@pytest.mark.parametrize(("past", "same", "other"), [("2 * x", [2, 4], [2, 5]), ("0 * x", [0, 0], [0, 1])])
def test_a_forecast_that_depends_on_what_was_dropped_is_refused(method, past, same, other):
    data = quarterly(gaps=[117]).eval(f"z = {past}")
    fit, plain = (bh.fit(f"level ~ {terms}", data, method=method, time="quarter") for terms in ("x + z", "x"))
    np.testing.assert_allclose(fit.forecast(2, {"x": [1, 2], "z": same}), plain.forecast(2, {"x": [1, 2]}), rtol=1e-6)
    with pytest.raises(bh.Error, match="2010Q2 depends on z"):
        fit.forecast(2, {"x": [1, 2], "z": other})


def test_two_differences_leave_no_intercept():
    fit = airline(formula="log(passengers) ~ 1")
    assert list(fit.params.index) == ["ma[1]", "sma[1]"]
    assert "quadratic trend" in fit.notes[0]


def test_a_lagged_outcome_is_not_fed_forward():
    fit = of(NOISE, "arima(0, 0, 1)", "y ~ lag(y)")
    assert len(fit.forecast(1)) == 1
    with pytest.raises(bh.Error, match="raise p"):
        fit.forecast(2)


def test_the_summary_and_its_data():
    fit = bh.fit("y ~ 1", quarterly(), method="arima(2, 0, 0)", time="quarter")
    text, found = str(fit), json.loads(json.dumps(fit.to_dict(), allow_nan=False))
    assert all(words in text for words in ("1980Q1 to 2009Q4", "Mean", "Constant", "Ljung-Box", "Inverse roots"))
    assert found["constant"]["estimate"] == pytest.approx(fit.params.iloc[0] * (1 - fit.params.iloc[1:].sum()))
    moduli = sorted(np.abs(np.roots([1, *-fit.params.iloc[1:]])), reverse=True)
    assert [root["modulus"] for root in found["roots"]] == pytest.approx(moduli) == fit.roots["modulus"].tolist()
    assert "AICc" in str(bh.table([fit]))
    assert str(pickle.loads(pickle.dumps(fit))) == text


def test_a_model_with_no_coefficients():
    y = np.cumsum(NOISE)
    fit = of(y, "arima(0, 1, 0)", "y ~ 0")
    np.testing.assert_allclose(fit.forecast(3)["forecast"], y[-1])
    np.testing.assert_allclose(fit.forecast(3)["std_error"] ** 2, np.mean(NOISE[1:] ** 2) * np.arange(1, 4))
    assert "Sigma" in str(fit)


def test_the_report_writes_the_equations(tmp_path):
    fit = bh.fit("level ~ x", quarterly(), method="arima(1, 1, 0, seasonal=c(0, 0, 1))", time="quarter")
    fit.report(tmp_path / "page.html")
    text = re.sub("<[^>]*>", "", (tmp_path / "page.html").read_text(encoding="utf-8"))
    assert "level = β1 t + β2 x + u" in text
    assert "(1 − φ1 L)(1 − L) u = (1 + Θ1 L4) ε" in text
    assert f"(1 − {fit.params['ar[1]']:.4f}" in text
    assert len(fit.plot("roots").get_legend().get_texts()) == 2


@pytest.mark.parametrize(
    ("method", "cure"),
    [
        ("ARIMA(0,1,1)(0,1,1)[12]", r"such as arima\(0, 1, 1, seasonal=c"),
        ("arima(order=(1, 0, 1))", r"such as arima\(0, 1, 1, seasonal=c"),
        ("ar(1)", r"arima\(p, 0, 0\)"),
        ("auto.arima", "with no orders"),
    ],
)
def test_the_spellings_of_other_tools_get_ours(method, cure):
    with pytest.raises(bh.SpecError, match=cure):
        bh.fit("unemp ~ 1", "usmacro", method=method)


def test_a_random_walk_is_seldom_differenced_twice():
    walks = np.random.default_rng(0).normal(size=(400, 500)).cumsum(axis=1)
    assert sum(choose_differences(walk, 1, None, None).d == 2 for walk in walks) <= 8
