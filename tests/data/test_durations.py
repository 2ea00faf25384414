from datetime import datetime, time, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pytest

import betahat as bh
from betahat.data.durations import in_hours

Y = [1.0, 4.0, 2.0, 8.0]


@pytest.mark.parametrize(
    ("text", "hours"),
    [
        ("13:30", 13.5),
        ("1:30:00 PM", 13.5),
        ("12:30am", 0.5),
        ("26:15:00", 26.25),
        ("-0:30", -0.5),
        ("0:00:01.8", 0.0005),
        ("01:01.2", 0.017),
        (timedelta(hours=26.25), 26.25),
        (timedelta(hours=-2), -2),
        (pd.Timedelta(hours=-2), -2),
        ("1900-01-01 04:48:00", 28.8),
        ("PT26H15M00S", 26.25),
        ("-PT02H00M00S", -2),
        *((text, None) for text in ("1:2", "7", "PT", "2020-01-01 04:48:00")),
    ],
)
def test_hours(text, hours):
    assert in_hours(text) == pytest.approx(hours)


@pytest.mark.parametrize("name", ["t.xlsx", "t.csv"])
@pytest.mark.parametrize(
    ("cells", "hours"),
    [
        ([time(0), time(9, 30), time(13, 15), time(23)], [0, 9.5, 13.25, 23]),
        ([timedelta(hours=hours) for hours in (0, 1.5, 26, 50)], [0, 1.5, 26, 50]),
    ],
)
def test_times_and_durations_are_never_dummies_unasked(tmp_path, name, cells, hours):
    path = tmp_path / name
    book = openpyxl.Workbook()
    for row in [("y", "t"), *zip(Y, cells, strict=True)]:
        book.active.append(row)
    book.save(path) if name == "t.xlsx" else pd.DataFrame({"y": Y, "t": cells}).to_csv(path, index=False)
    with pytest.raises(bh.DataError, match=r"times or durations.* number\(t\) for hours"):
        bh.fit("y ~ t", path)
    fit = bh.fit("y ~ number(t)", path)
    assert fit.params.to_numpy() == pytest.approx(np.polyfit(hours, Y, 1)[::-1])
    assert "number(t) counts hours" in str(fit)


@pytest.mark.parametrize("where", ['t > "9:00"', '"9:00 am" < t', "t > start"])
def test_times_are_ranked_by_the_clock(where):
    data = {"y": Y, "t": ["8:30", "09:30:00", "13:15", "1:00 AM"], "start": ["10:00", "9:00", "9:00", "2:00"]}
    assert bh.fit("y ~ 1", data, where=where).params.to_numpy() == pytest.approx([3])


def test_plain_numbers_among_durations_have_no_unit():
    with pytest.raises(bh.DataError, match="'1:30' and '90'"):
        bh.fit("y ~ number(t)", {"y": Y, "t": ["1:30", "90", "2:00", "0:10"]})
    assert bh.fit("y ~ number(t)", {"y": Y, "t": ["1:30", "0", "2:00", "0:10"]}).nobs == 4


def test_datetimes_with_several_offsets_keep_their_clocks():
    stamps = ["2020-01-01T00:00+01:00", "2020-02-01T00:00+01:00", "2020-07-01T00:00+02:00", "2020-08-01T00:00+02:00"]
    fit = bh.fit("y ~ month(t)", {"y": Y, "t": list(map(datetime.fromisoformat, stamps))})
    assert fit.params.to_numpy() == pytest.approx(np.polyfit([1, 2, 7, 8], Y, 1)[::-1])
