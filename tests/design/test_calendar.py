import numpy as np
import pandas as pd
import pytest

import betahat as bh
from examples import close

STEPS = np.array([0, 1, 2, 3, 5, 6, 7, 9, 10, 11, 12, 13])


def dates(frequency, start="2019-11-01", **more):
    return pd.date_range(start, periods=14, freq=frequency, **more)


CLOCKS = {
    "integers": (np.arange(-5, 9).astype("int8"), "steps of 1"),
    "whole floats": (np.arange(1990.0, 2004), "steps of 1"),
    "periods": (pd.period_range("2019Q3", periods=14, freq="Q"), "quarters"),
    "year ends": (dates("YE", "1965"), "years"),
    "fiscal quarters": (dates("QS-FEB"), "quarters"),
    "last trading days": (dates("BME"), "months"),
    "weeks": (dates("W"), "weeks"),
    "days": (dates("D", "2020-02-25"), "days"),
    "ISO text": (dates("MS").strftime("%Y-%m-%d"), "months"),
    "quarters as text": (pd.period_range("2019Q3", periods=14, freq="Q").astype(str), "quarters"),
    "months as 201911": (dates("MS").strftime("%Y%m").astype(int), "months"),
    "month ends as 20191130": (dates("ME").strftime("%Y%m%d").astype(float), "months"),
    "large counts": (np.arange(200_005, 200_019), "steps of 1"),
    "date objects": (dates("MS").date, "months"),
    "days over a change of clocks": (dates("D", "2021-03-22", tz="Europe/London"), "days"),
    "hours into summer time": (dates("h", "2021-03-27 23:00", tz="Europe/London"), "hours"),
    "hours out of summer time": (dates("h", "2021-10-31", tz="Europe/London"), "hours"),
    "milliseconds": (dates("250ms"), "steps of 0.25 seconds"),
}


def shuffled_panel():
    rng = np.random.default_rng(0)
    d = pd.DataFrame({"id": np.repeat(["a", "b", "c"], 12), "step": np.tile(STEPS, 3)})
    return d.assign(x=rng.normal(size=36), y=rng.normal(size=36), g=rng.choice(["u", "v"], 36)).sample(
        33, random_state=0
    )


def shifted(d, name, periods):
    return d.set_index(["id", "step"])[name].reindex(zip(d.id, d.step - periods, strict=True)).to_numpy()


@pytest.mark.parametrize("clock", CLOCKS)
def test_lags_follow_the_calendar_within_units_in_any_row_order(clock):
    (times, frequency), d = CLOCKS[clock], shuffled_panel()
    fit = bh.fit("diff(y) ~ lag(x) + lead(x, 2)", d.assign(t=times[d.step.to_numpy()]), time="t", unit="id")
    by_hand = d.assign(dy=d.y - shifted(d, "y", 1), before=shifted(d, "x", 1), after=shifted(d, "x", -2))
    expected = bh.fit("dy ~ before + after", by_hand)
    close(fit.params, expected.params)
    assert fit.residuals.index.equals(expected.residuals.index)
    assert fit.plan.frequency == frequency


@pytest.mark.parametrize("time", ["5 * step", "5 * step / 5", "step / 2"])
def test_time_may_be_counted_in_any_unit(time):
    close(*(bh.fit("y ~ lag(x)", shuffled_panel(), time=own, unit="id").params for own in (time, "step")))


def test_ranges_factors_and_nested_lags():
    d = shuffled_panel()
    fit = bh.fit("y ~ lag(x, 0:1) + lag(g) + lag(lag(y))", d, time="step", unit="id")
    by_hand = d.assign(x1=shifted(d, "x", 1), g1=shifted(d, "g", 1), y2=shifted(d, "y", 2))
    close(fit.params, bh.fit("y ~ x + x1 + g1 + y2", by_hand).params)


def test_lags_reach_rows_that_where_leaves_out():
    d = shuffled_panel()
    fit = bh.fit("y ~ lag(x)", d, time="step", unit="id", where="step > 5")
    close(fit.params, bh.fit("y ~ x1", d.assign(x1=shifted(d, "x", 1)).query("step > 5")).params)


def test_without_time_lags_follow_row_order_and_say_so():
    d = shuffled_panel()
    fit = bh.fit("y ~ lag(x)", d, unit="id")
    close(fit.params, bh.fit("y ~ x1", d.assign(x1=d.groupby("id").x.shift())).params)
    assert "row order within id" in fit.notes[-1]


def test_a_row_with_no_time_or_unit_is_no_ones_neighbour():
    d = shuffled_panel()
    holed = d.assign(step=d.step.mask(d.index < 2), id=d.id.mask(d.index.isin([14, 26])))
    close(*(bh.fit("y ~ lag(x)", t, time="step", unit="id").params for t in (holed, holed.dropna())))


@pytest.mark.parametrize(
    ("time", "unit", "cause"),
    [
        ("step", None, "repeated.*name its unit"),
        ("step", "g", "repeated.*one row for each unit"),
        ("g", "id", "holds the text"),
        ("flag", "id", "repeated"),
        ("step ^ 2", "id", "no regular step"),
        ("lag(step)", "id", "cannot use lag"),
    ],
)
def test_a_time_that_gives_no_order_is_refused(time, unit, cause):
    d = shuffled_panel()
    with pytest.raises(bh.Error, match=cause):
        bh.fit("y ~ lag(x)", d.assign(flag=d.step > 3), time=time, unit=unit)


def test_prediction_keeps_the_fits_frequency():
    d = shuffled_panel().assign(t=lambda d: CLOCKS["periods"][0][d.step.to_numpy()])
    fit = bh.fit("y ~ lag(x)", d, time="t", unit="id")
    close(fit.predict(d).dropna(), fit.fitted)
    for other in (d.t.dt.asfreq("M"), d.step, d.t.dt.to_timestamp()):
        with pytest.raises(bh.DataError, match="which was quarters"):
            fit.predict(d.assign(t=other))
    monthly = bh.fit("y ~ lag(x)", d.assign(t=dates("MS")[d.step.to_numpy()]), time="t", unit="id")
    assert monthly.predict({"x": [1, 2], "id": ["a", "a"], "t": dates("YS")[:2]}).isna().all()
