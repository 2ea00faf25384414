import warnings

import numpy as np
import pandas as pd
import pytest

import betahat as bh

N, H = 80, 6
pytestmark = pytest.mark.filterwarnings("ignore:The residuals wander")
close = np.testing.assert_allclose


@pytest.fixture(scope="module")
def whole():
    rng = np.random.default_rng(2)
    x, w = rng.normal(size=N + H).cumsum(), rng.uniform(1, 3, N + H)
    y = np.exp(3 + 0.03 * x + 0.04 * rng.normal(size=N + H).cumsum())
    times = pd.period_range("2000Q1", periods=N + H, freq="Q")
    return pd.DataFrame({"t": times, "y": y, "x": x, "w": w, "g": rng.choice(["a", "b", "c"], N + H)})


def stepped(fit, data, solve, shocks):
    """The slow way: predict each period, solve the left side for y, and write it in."""
    data = data.assign(y=data.y.mask(data.index >= N))
    with warnings.catch_warnings(action="ignore", category=bh.Caution):
        lefts = []
        for t in range(N, N + H):
            lefts.append(fit.predict(data).iloc[t] + shocks[t - N])
            data.loc[t, "y"] = solve(lefts[-1], data.y[:t].to_numpy())
    return np.array(lefts), data.y[N:].to_numpy()


MODELS = {
    "y ~ lag(y, 1:2) + x + lag(x)": lambda left, y: left,
    "log(y) ~ log(lag(y, 4)) + trend() + season() + g": lambda left, y: np.exp(left),
    "diff(log(y)) ~ lag(log(y) - 0.03 * x) + lag(diff(log(y))) + diff(x)": lambda left, y: y[-1] * np.exp(left),
    "100 * diff(y, 4) ~ lag(diff(y))": lambda left, y: y[-4] + left / 100,
    "y ~ lag(y):season() + w + offset(lag(y, 2) / 10)": lambda left, y: left,
}


@pytest.mark.parametrize("formula", MODELS)
def test_lags_are_fed_forward(whole, formula):
    fit = bh.fit(formula, whole[:N], time="t")
    lefts, levels = stepped(fit, whole, MODELS[formula], np.zeros(H))
    found = fit.forecast(H, whole[N:])
    close(found["forecast"], lefts, rtol=1e-9)
    paths = [stepped(fit, whole, MODELS[formula], fit.sigma * shock) for shock in np.eye(H)]
    close(found["std_error"], np.linalg.norm([own - lefts for own, _ in paths], axis=0), rtol=1e-8)
    if not formula.startswith("y"):
        in_levels = fit.forecast(H, whole[N:], back_transform="levels")
        close(in_levels["forecast"], levels, rtol=1e-9)
        scale = np.log if "log" in formula else np.asarray
        error = np.linalg.norm([scale(own) - scale(levels) for _, own in paths], axis=0)
        close(in_levels["std_error"], error * (levels if "log" in formula else 1), rtol=1e-8)


@pytest.mark.parametrize("options", [{}, {"weights": "w"}, {"vcov": "HC1"}])
def test_with_no_lags_it_is_the_prediction_interval(whole, options):
    whole = whole.assign(y=np.exp(np.random.default_rng(1).normal(size=len(whole))))  # with no serial correlation
    fit = bh.fit("log(y) ~ x + g + trend()", whole[:N], time="t", **options)
    for how in (None, "median", "mean"):
        found, expected = fit.forecast(H, whole[N:], 0.9, how), fit.predict_interval(whole[N:], "prediction", 0.9, how)
        close(found[["forecast", "lower", "upper"]], expected[["prediction", "lower", "upper"]])


def test_intervals_cover_in_a_short_series():
    rng, hits = np.random.default_rng(0), []
    for _ in range(300):
        y = rng.normal(size=44)
        for t in range(1, 44):
            y[t] += 0.6 * y[t - 1]
        found = bh.fit("y ~ lag(y) + trend()", {"y": y[:40]}).forecast(4)
        hits.append((found["lower"] < y[40:]) & (y[40:] < found["upper"]))
    assert (np.abs(np.mean(hits, axis=0) - 0.94) < 0.04).all()


def test_later_outcomes_are_never_read(whole):
    formula, spoilt = "y ~ lag(y) + x", whole.assign(y=whole.y.mask(whole.index >= N, 1e6))
    expected = bh.fit(formula, whole[:N], time="t").forecast(H, {"x": whole.x[N:].to_numpy()})
    held_back = bh.fit(formula, spoilt, time="t", where=f"trend() <= {N}").forecast(H)
    blank = bh.fit(formula, whole.assign(y=whole.y.mask(whole.index >= N)), time="t").forecast(H)
    given = [bh.fit(formula, whole[:N], time="t").forecast(H, new) for new in (spoilt, spoilt[::-1], spoilt[["x"]])]
    for found in (held_back, blank, *given):
        pd.testing.assert_frame_equal(found, expected)
    assert "take x as the data have" in held_back.attrs["notes"][-1]


def test_a_column_that_is_a_lag_of_the_outcome_is_fed_forward_too():
    made, stored = (bh.fit(f"inf ~ {x}", "phillips", time="year", where="year <= 1996") for x in ("lag(inf)", "inf_1"))
    close(stored.forecast(9), made.forecast(9))
    with pytest.raises(bh.DataError, match=r"inf_1 holds the past.*diff\(y\) ~ lag\(y\)"):
        bh.fit("cinf ~ inf_1", "phillips", time="year", where="year <= 1996").forecast(2)


def test_a_stored_lag_in_an_interaction_is_fed_forward(whole):
    data = whole.assign(y1=whole.y.shift())
    made, stored = (bh.fit(f"y ~ {x}:g + w", data[:N], time="t") for x in ("lag(y)", "y1"))
    close(stored.forecast(H, data[N:]), made.forecast(H, data[N:]))


@pytest.mark.parametrize("formula", ["y ~ y1 + I(y1^2)", "y ~ y1 + I(y1 * w)", "log(y) ~ y1"])
def test_a_stored_lag_that_is_not_linear_is_read_only_as_far_as_it_is_known(whole, formula):
    data = whole.assign(y1=whole.y.shift())
    fit = bh.fit(formula, data, time="t", where=f"trend() <= {N}")
    close(fit.forecast(1)["forecast"], fit.predict(data[N : N + 1]))
    for new in (None, data[N:]):
        with pytest.raises(bh.DataError, match=r"y1 holds the past.*at most 1 period"):
            fit.forecast(2, new)
    with pytest.warns(bh.Caution, match=r"actual lags of y.*one step ahead"):
        fit.predict(data[N:])


def test_a_var_does_not_read_its_series_through_a_stored_lag(whole):
    fit = bh.fit("c(y, x) ~ y4", whole.assign(y4=whole.y.shift(4)), time="t", where=f"trend() <= {N}", method="var(1)")
    assert len(fit.forecast(4)) == 8
    with pytest.raises(bh.DataError, match="at most 4 periods"):
        fit.forecast(5)


@pytest.mark.parametrize("as_dates", [False, True])
def test_without_time_new_rows_go_by_an_index_of_dates(whole, as_dates):
    data = whole.set_index("t").rename_axis(None)
    data = data.to_timestamp() if as_dates else data
    fit = bh.fit("y ~ lag(y) + x", data[:N])
    for new in (data[N - 1 :], data[N:][::-1], data[N:].reset_index(drop=True)):  # loc's slices overlap by a row
        pd.testing.assert_frame_equal(fit.accuracy(new).forecasts, fit.accuracy(data[N:]).forecasts)
    with pytest.raises(bh.DataError, match="values of x for 2020Q1"):
        fit.forecast(2, data[N + 1 :])
    with pytest.raises(bh.DataError, match="repeats a date"):
        fit.forecast(2, data.iloc[[N, N]])


def test_new_rows_set_the_periods_that_are_left_out(whole):
    fit = bh.fit("y ~ lag(y) + x", whole[:N], time="t")
    assert [len(fit.forecast(new=new)) for new in ({"x": [1, 2, 3]}, whole, {"x": 1})] == [3, H, 8]
    assert len(bh.fit("y ~ lag(y) + lag(x, -1)", whole[:N], time="t").forecast(new={"x": 1})) == 8


def test_the_time_itself_and_a_single_value_are_continued():
    data = pd.DataFrame({"t": 1990 + np.arange(N) / 4, "y": np.sin(np.arange(N)), "x": np.cos(np.arange(N) / 3)})
    fit = bh.fit("y ~ I(t - 2000) + x", data, time="t")
    close(fit.forecast(3, {"x": 2})["forecast"], fit.predict({"t": [2010, 2010.25, 2010.5], "x": [2, 2, 2]}))


@pytest.mark.parametrize(
    ("formula", "asked", "message"),
    [
        ("y ~ lag(y) + x + g", {}, "values of x and g for 2020Q1 to 2020Q3"),
        ("y ~ lag(x, 2)", {}, "values of x for 2020Q1\\."),
        ("y ~ x + w", {"new": {"X": [1, 2, 3], "w": [1, np.nan, 1]}}, "values of w for 2020Q2\\."),
        ("y ~ x", {"new": {"x": [1, 2]}}, "values of x for 2020Q3"),
        ("y ~ x", {"new": {"t": pd.period_range("2020Q2", periods=3, freq="Q"), "x": [1, 2, 3]}}, "x for 2020Q1"),
        ("y ~ x", {"new": {"z": [1]}}, "none of the model's columns"),
        ("y ~ x", {"new": {"x": ["a", "b", "c"]}}, "text or categories in the new rows"),
        ("y ~ g", {"new": {"g": ["a", "b", "d"]}}, "not seen d"),
        ("y ~ log(w)", {"new": {"w": [1, -1, 1]}}, "undefined in 2020Q2"),
        ("y ~ lag(y) + lag(y, 2)^2", {}, "not linear.*at most 2 periods"),
        ("log(y) ~ lag(y)", {}, "not linear.*at most 1 period"),
        ("y ~ lag(y):lag(y, 2)", {}, "at most 1 period"),
        ("y ~ lag(y) | g", {}, r"Enter C\(g\)"),
        ("y ~ lag(y)", {"back_transform": "levels"}, "Leave it out"),
        ("log(y) ~ trend()", {"back_transform": "smearing"}, '"mean"'),
        ("y ~ lag(y)", {"level": 95}, "between 0 and 1"),
        ("y ~ lag(y)", {"h": 0}, "whole number from 1"),
        ("y ~ lag(y)", {"h": 10**9}, "whole number from 1"),
    ],
)
def test_what_cannot_be_forecast_is_named(whole, formula, asked, message):
    with pytest.raises(bh.Error, match=message):
        bh.fit(formula, whole[:N], time="t").forecast(**{"h": 3, **asked})


def test_a_gap_matters_only_where_it_is_read(whole):
    fit = bh.fit("y ~ lag(y, 4)", whole[:N].drop(N - 2), time="t")
    close(fit.forecast(2)["forecast"], fit.params.iloc[0] + fit.params.iloc[1] * whole.y[N - 4 : N - 2])
    with pytest.raises(bh.DataError, match="builds on y in 2019Q3, which is missing"):
        fit.forecast(3)


def test_other_fits_say_what_forecasts_need():
    with pytest.raises(bh.DataError, match="time= or lags and no unit"):
        bh.fit("invest ~ lag(invest)", "grunfeld", unit="firm", time="year").forecast(2)


def test_units_do_not_matter(whole):
    plain = bh.fit("y ~ lag(y)", whole).forecast(4)
    close(bh.fit("y ~ lag(y)", whole.assign(y=whole.y * 1e120)).forecast(4) / 1e120, plain)


def test_predict_says_when_it_uses_actual_lags(whole):
    fit = bh.fit("y ~ lag(y) + x", whole[:N], time="t")
    for predict in (fit.predict, fit.predict_interval):
        with pytest.warns(bh.Caution, match=r"actual lags of y.*one step ahead.*use forecast"):
            predict(whole)
    with warnings.catch_warnings(action="error"):
        assert "one step" in fit.predict(whole[: N + 1]).attrs["notes"][0]
        assert not bh.fit("y ~ lag(x)", whole[:N], time="t").predict(whole).attrs


def test_accuracy_against_the_naive_forecasts():
    data = bh.datasets.load("airline")
    fit = bh.fit("log(passengers) ~ trend() + season()", data, time="month", where='month < "1959-01"')
    found = fit.accuracy(back_transform="levels")
    # R's accuracy() of tslm(lambda = 0), naive() and snaive()
    close(found.table["rmse"], [46.870360765, 137.32898456, 76.99458855], rtol=1e-6)
    close(found.table.loc["naive", ["mean_error", "mae", "mape"]], [115.25, 115.25, 23.57746741], rtol=1e-6)
    close(found.forecasts["actual"], data.passengers[120:])
    assert "1959-01 to 1960-12" in str(found) and "better than the seasonal naive" in str(found)
    again = bh.fit("log(passengers) ~ trend() + season()", data[:120], time="month")
    close(again.accuracy(data[120:], back_transform="levels").table, found.table)
    assert len(again.accuracy(data, h=5).forecasts) == 5
    with pytest.raises(bh.DataError, match=r"no values of log\(passengers\) after the sample"):
        again.accuracy()


def test_the_naive_forecast_of_a_difference_is_zero(whole):
    found = bh.fit("diff(y) ~ 1", whole[:N], time="t").accuracy(whole[N:])
    assert found.table.loc["naive", "mean_error"] == pytest.approx(whole.y.diff()[N:].mean())


def test_a_trend_fitted_to_a_random_walk_comes_with_a_caution():
    walk = {"y": np.random.default_rng(0).normal(size=200).cumsum()}
    with pytest.warns(bh.Caution, match="intervals too narrow"):
        bh.fit("y ~ trend()", walk).forecast(4)
    assert "serially correlated" in bh.fit("unemp ~ lag(unemp)", "usmacro").forecast(4).attrs["notes"][0]


def test_predict_says_what_it_gives_for_arima(whole):
    with pytest.warns(bh.Caution, match="regression alone"):
        bh.fit("y ~ x", whole[:N], time="t", method="arima(1, 0, 0)").predict(whole[N:])
    differenced = bh.fit("y ~ x", whole[:N], time="t", method="arima(1, 1, 0)")
    for predict in (differenced.predict, differenced.predict_interval):
        with pytest.raises(bh.DataError, match="use forecast"):
            predict(whole[N:])


def test_rows_for_a_stored_lag_need_no_time():
    fit = bh.fit("inf ~ inf_1", "phillips", time="year")
    close(fit.predict({"inf_1": [2.0]}), fit.params @ [1, 2])
