"""The periods of a series and their dates, through what users see of them."""

import numpy as np
import pandas as pd
import pytest

import betahat as bh
from examples import panel

pytestmark = pytest.mark.filterwarnings("ignore::betahat.Caution")
N = 60
Y = np.random.default_rng(0).normal(size=N).cumsum()
MONTHS = pd.period_range("2015-01", periods=N, freq="M")
QUARTERS = pd.period_range("2005Q1", periods=N, freq="Q")
WEEKS = pd.date_range("2020-11-02", periods=N, freq="W-MON")


def coming(times, steps=2, rows=slice(None)):
    data = pd.DataFrame({"t": times, "y": Y}).iloc[rows]
    return [str(own) for own in bh.fit("y ~ trend()", data, time="t").forecast(steps).index]


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        (np.arange(1960, 2020), ["2020", "2021"]),
        (np.arange(1720, 2020, 5), ["2020", "2025"]),
        (QUARTERS, ["2020Q1", "2020Q2"]),
        (QUARTERS.astype(str), ["2020Q1", "2020Q2"]),
        (10 * QUARTERS.year + QUARTERS.quarter, ["2020Q1", "2020Q2"]),
        (2005 + np.arange(N) / 4, ["2020Q1", "2020Q2"]),
        (pd.period_range("1990Q1", periods=2 * N, freq="Q")[::2], ["2020Q1", "2020Q3"]),
        (MONTHS, ["2020-01", "2020-02"]),
        (MONTHS.astype(str), ["2020-01", "2020-02"]),
        (100 * MONTHS.year + MONTHS.month, ["2020-01", "2020-02"]),
        (2015 + np.arange(N) / 12, ["2020-01", "2020-02"]),
        (np.round(2015 + np.arange(N) / 12, 3), ["2020-01", "2020-02"]),
        (MONTHS.to_timestamp(), ["2020-01-01 00:00:00", "2020-02-01 00:00:00"]),
        (pd.date_range("2015-01-31", periods=N, freq="ME"), ["2020-01-31 00:00:00", "2020-02-29 00:00:00"]),
        (pd.date_range("2005-03-31", periods=N, freq="QE"), ["2020-03-31 00:00:00", "2020-06-30 00:00:00"]),
        (WEEKS, ["2021-12-27 00:00:00", "2022-01-03 00:00:00"]),
        (
            (100 * WEEKS.isocalendar().year + WEEKS.isocalendar().week).to_numpy(int),
            ["2021-12-27/2022-01-02", "2022-01-03/2022-01-09"],
        ),
        (pd.bdate_range(end="2020-01-09", periods=N), ["2020-01-10 00:00:00", "2020-01-13 00:00:00"]),
        (pd.period_range(end="2020-02-28", periods=N, freq="D"), ["2020-02-29", "2020-03-01"]),
        (
            pd.date_range(end="2020-03-28", periods=N, tz="Europe/Paris"),
            ["2020-03-29 00:00:00+01:00", "2020-03-30 00:00:00+02:00"],
        ),
        (
            pd.date_range(end="2020-03-29 01:00", periods=N, freq="h", tz="Europe/Paris"),
            ["2020-03-29 03:00:00+02:00", "2020-03-29 04:00:00+02:00"],
        ),
        ((pd.bdate_range(end="2020-01-09", periods=N) - pd.Timestamp("1899-12-30")).days, ["43840", "43843"]),
    ],
)
def test_the_coming_periods_are_dated_as_the_data_are(times, expected):
    assert coming(times) == expected
    assert coming(times, rows=slice(None, None, -1)) == expected
    assert coming(times, rows=np.delete(np.arange(N), [20, 40])) == expected


def test_without_time_the_index_is_continued():
    data = pd.DataFrame({"y": Y})
    assert bh.fit("y ~ lag(y)", data.iloc[10:]).forecast(2).index.tolist() == [60, 61]
    assert bh.fit("y ~ lag(y)", data.set_index(QUARTERS)).forecast(1).index.tolist() == [pd.Period("2020Q1")]
    with pytest.raises(bh.DataError, match=r"index skips a period after 2005Q3.*rename_axis"):
        bh.fit("y ~ lag(y)", data.set_index(QUARTERS).drop(QUARTERS[3])).forecast(1)


@pytest.mark.parametrize(
    "column",
    [
        {"year": np.arange(1960, 2020)},
        {"Date": MONTHS.astype(str)},
        {"day": pd.array(WEEKS.strftime("%Y-%m-%d"), dtype="str")},
        {"period": np.arange(N)},
        {"t": MONTHS},
        {"sale_date": WEEKS},
    ],
)
def test_newest_first_rows_need_their_time(column):
    data, (name,) = pd.DataFrame({**column, "y": Y}), column
    for formula in ("y ~ lag(y)", "y ~ trend()"):
        with pytest.raises(bh.DataError, match=f'newest to oldest. Give time="{name}"'):
            bh.fit(formula, data.iloc[::-1])
        np.testing.assert_allclose(bh.fit(formula, data.iloc[::-1], time=name).params, bh.fit(formula, data).params)


def test_one_year_does_not_vouch_for_the_order_of_its_days():
    data = pd.DataFrame({"year": 2020, "date": pd.date_range("2020-01-01", periods=N), "y": Y})
    with pytest.raises(bh.DataError, match="by date they run from newest"):
        bh.series("y", data.iloc[::-1])


def test_seasons_and_durations_are_not_taken_for_times():
    data = pd.DataFrame(
        {"month": MONTHS.month, "time": np.abs(Y), "day": "x", "weeks_left": np.arange(N, 0, -1), "y": Y}
    )
    assert len(bh.fit("y ~ lag(y)", data).forecast(1)) == 1
    assert len(bh.fit("y ~ lag(y)", data.assign(year=MONTHS.year)).forecast(1)) == 1


@pytest.mark.parametrize(
    ("times", "time", "message"),
    [
        (MONTHS.insert(5, MONTHS[5])[:N], "date", "2015-06 is repeated"),
        (MONTHS.insert(5, MONTHS[5])[:N], None, "2015-06 is repeated"),
        (np.roll(np.arange(1960, 2020), 9), None, "out of order"),
        (np.random.default_rng(1).uniform(0, 1e3, N), "date", "no regular step"),
        (np.append(np.arange(1, N), 5_000_000), "date", "mistyped time"),
    ],
)
def test_rows_that_are_no_series_are_refused(times, time, message):
    with pytest.raises(bh.DataError, match=message):
        bh.fit("y ~ x" if time else "y ~ trend()", {"date": times, "y": Y, "x": Y**2}, time=time).forecast(1, {"x": 1})


def column(term, data, **options):
    return bh.fit(f"y ~ {term}", data, **options).design().X.iloc[:, 1:]


def test_the_trend_counts_periods_of_the_whole_data():
    data = pd.DataFrame({"t": QUARTERS, "y": Y}).drop([2, 3]).iloc[::-1]
    found = column("trend()", data, time="t", where="trend() > 1")
    assert found["trend()"].to_dict() == {j: j + 1 for j in data.index if j}


def test_a_panel_shares_its_trend():
    data = bh.datasets.load("empluk").rename(columns={"emp": "y"})
    assert (column("trend()", data, time="year", unit="firm")["trend()"] == data.year - 1975).all()


@pytest.mark.parametrize(
    ("times", "term", "first", "count"),
    [
        (QUARTERS + 2, "season()", "Q2", 3),
        (MONTHS + 5, "season()", "Feb", 11),
        (2015.5 + np.arange(N) / 12, "season()", "Feb", 11),
        (pd.bdate_range("2020-01-01", periods=N), "season()", "Tue", 4),
        (np.arange(N), "season(5)", "2", 4),
    ],
)
def test_seasons_follow_the_calendar(times, term, first, count):
    found = column(term, {"t": times, "y": Y}, time="t")
    assert (found.columns[0], found.shape[1]) == (f"{term}[T.{first}]", count)
    assert set(np.diff(np.flatnonzero(found.iloc[:, 0]))) == {count + 1}


def test_the_seasons_are_those_of_the_dates():
    data = pd.DataFrame({"t": 2015.5 + np.arange(N) / 12, "y": Y})
    assert (column("season()", data, time="t")["season()[T.Jul]"] == (np.arange(N) % 12 == 0)).all()


def test_a_season_needs_a_calendar_or_a_length():
    for time in ("t", None):
        with pytest.raises(bh.DataError, match=r"season\(4\)"):
            bh.fit("y ~ season()", {"t": np.arange(N), "y": Y}, time=time)


@pytest.mark.parametrize("times", [MONTHS, 2015 + np.arange(N) / 12, pd.bdate_range("2020-01-01", periods=N)])
def test_new_rows_take_their_place_in_the_trend_and_the_season(times):
    data = pd.DataFrame({"t": times, "y": Y})
    fit = bh.fit("y ~ poly(trend(), 2) + season()", data[:48], time="t")
    np.testing.assert_allclose(fit.predict(data[48:]), fit.forecast(12)["forecast"])
    np.testing.assert_allclose(fit.predict(data[[j in (7, 30) for j in range(N)]]), fit.fitted[[7, 30]])


def test_without_time_new_rows_have_no_place():
    fit = bh.fit("y ~ trend() + x", data := pd.DataFrame({"y": Y, "x": Y**2}))
    np.testing.assert_allclose(fit.predict(data), fit.fitted)
    with pytest.raises(bh.DataError, match="Fit with time="):
        fit.predict({"x": [1.0, 2.0]})


def test_the_trend_has_a_slope_and_seasons_have_a_test():
    fit = bh.fit("log(passengers) ~ trend() + season()", "airline", time="month")
    assert fit.slope("trend()").estimate == pytest.approx(0.0100688, rel=1e-5)  # R's tslm
    assert fit.test("season() = 0").df == (11, 131)
    assert "trend()" in fit.marginal_effects().index


def test_the_ends_of_the_calendar():
    fit = bh.fit("y ~ trend() + season()", {"t": QUARTERS, "y": Y}, time="t")
    early = fit.predict({"t": pd.PeriodIndex(["2004Q1", None], freq="Q")})
    assert early[0] == pytest.approx(fit.params.iloc[0] - 3 * fit.params["trend()"]) and np.isnan(early[1])
    assert coming(pd.date_range("1960", periods=N, freq="YS", unit="ns"), 400)[-1] == "2419-01-01 00:00:00"
    with pytest.raises(bh.SpecError, match="cannot use trend"):
        bh.fit("y ~ 1", {"y": Y}, time="trend()")


def test_a_named_series_is_a_table():
    assert bh.fit("y ~ lag(y)", pd.Series(Y, QUARTERS, name="y")).forecast(1).index[0] == pd.Period("2020Q1")


@pytest.mark.parametrize("formula", ["y ~ lag(x)", "y ~ lag(y) | id", "diff(y) ~ x"])
def test_lags_do_not_run_from_one_unit_into_the_next(formula):
    d = panel().assign(year=lambda d: 2000 + d.t)
    with pytest.raises(bh.DataError, match=r'Give time="year".* give unit= too'):
        bh.fit(formula, d)
    assert bh.fit(formula, d, time="year", unit="id").nobs == len(d) - d.id.nunique()
