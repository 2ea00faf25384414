import pickle

import numpy as np
import pandas as pd
import pytest

import betahat as bh

MONTHS = pd.period_range("2019-01", periods=36, freq="M")
CALENDARS = [MONTHS, MONTHS.to_timestamp(), MONTHS.to_timestamp("D", "end").tz_localize("Asia/Tokyo")]


def rows(column, where):
    return bh.plan("y ~ 1", {"y": np.arange(len(column)), "v": column}, where=where).nobs


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dates", CALENDARS)
def test_a_year_quarter_or_month_is_compared_as_a_whole(dates):
    expected = {'v <= "2020"': 24, 'v > "2020"': 12, 'v == "2020Q2"': 3, 'v < "2020m3"': 14, 'v != "Jan 2020"': 35}
    assert {where: rows(dates, where) for where in expected} == expected


def test_a_day_holds_all_its_hours_and_a_time_is_exact():
    hours = pd.date_range("2020-01-30", periods=72, freq="h")
    assert rows(hours, 'v <= "31/01/2020"') == 48
    assert rows(hours, 'v <= "2020-01-31 02:00"') == 27


@pytest.mark.parametrize("text", ["02/03/2020", "Jan-20", "now"])
def test_a_doubtful_date_is_refused(text):
    with pytest.raises(bh.SpecError, match="2020-01-31"):
        rows(CALENDARS[1], f'v > "{text}"')


def test_intervals_compare_as_they_are_shown():
    bands = pd.cut(np.arange(1, 10), [0, 2, 5, 9])
    assert (rows(bands, 'v != "(2, 5]"'), rows(bands, 'v >= "(2, 5]"')) == (6, 7)


def test_stata_labels_keep_their_numbers(tmp_path):
    table = pd.DataFrame({"y": [1.0, 3, 2, 7, 4, 9], "f": [0, 1, 1, 0, 1, 9], "year": [1, 2, 3, 1, 2, 2]})
    labels = {"f": {0: "no", 1: "yes", 9: "refused"}, "year": {1: "1990", 2: "2000", 3: "2020"}}
    table.to_stata(tmp_path / "t.dta", write_index=False, value_labels=labels)
    plain = table[:5].replace({"year": {1: 1990, 2: 2000, 3: 2020}})
    for model in ("number(f) ~ y", "y ~ I(f == 1)", "y ~ I(0 < f)", "y ~ I(f < number(year) - 1999)"):
        fit = pickle.loads(pickle.dumps(bh.fit(model, tmp_path / "t.dta", missing="refused", where="f < 9")))
        assert fit.fitted.dropna().tolist() == pytest.approx(bh.fit(model, plain).fitted.tolist())
