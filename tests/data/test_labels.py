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
