import numpy as np
import pandas as pd
import pytest

import betahat as bh
from betahat.errors import DataError
from betahat.files import open_file


@pytest.fixture
def column(save, read):
    """The column x of a file with semicolons, from cells separated by bars."""
    return lambda cells, **options: read(save("n;x\n" + "".join(f"1;{c}\n" for c in cells.split("|"))), **options).x


@pytest.mark.parametrize(
    ("cells", "dtype", "expected"),
    [
        ("1|-2|+3", "int64", [1, -2, 3]),
        ("1|NA|.|n/a|#N/A||.a", "float64", [1, *[None] * 6]),
        ("NA|", "float64", [None, None]),
        ("1e3|2.5E-1|inf", "float64", [1000, 0.25, np.inf]),
        ("1.000|0.125", "float64", [1, 0.125]),
        ("1.000|2,5|1.234.567,25", "float64", [1000, 2.5, 1234567.25]),
        ("1,000|2,000,000|12,34,567", "int64", [1000, 2000000, 1234567]),
        ("1 234,5|1\u00a0000|1'000", "float64", [1234.5, 1000, 1000]),
        ("−1.5|(2.5)|3.5-|４", "float64", [-1.5, -2.5, -3.5, 4]),
        ("$1,200.50|-$3|($4)", "float64", [1200.5, -3, -4]),
        ("12.3%|7 %|0", "float64", [0.123, 0.07, 0]),
        ("TRUE|false", "bool", [True, False]),
        ("True||False", "boolean", [True, None, False]),
        ("1.234,5|see note|7|NA", "str", ["1234.5", "see note", "7", None]),
        ("12.5¹|1|0x10|2", "str", ["12.5¹", "1", "0x10", "2"]),
        ("1|01|001", "str", ["1", "01", "001"]),
        ("9007199254740992|9007199254740993", "int64", [2**53, 2**53 + 1]),
        ("9007199254740992||9007199254740993", "str", ["9007199254740992", None, "9007199254740993"]),
        ("99999999999999999998|99999999999999999999", "str", ["99999999999999999998", "99999999999999999999"]),
        ("DE|NA| FR |", "str", ["DE", "NA", "FR", None]),
        ("Gene\u0300ve|Genève", "str", ["Genève", "Genève"]),
        ("2009-10|2010-11|2011-12", "str", ["2009-10", "2010-11", "2011-12"]),
    ],
)
def test_cells(column, values, cells, dtype, expected):
    found = column(cells)
    assert (found.dtype, values(found)) == (dtype, expected)


@pytest.mark.parametrize(("late", "expected"), [("0.5", 0.5), ("0,5", 0.5), ("007", "007"), ("word", "word")])
def test_the_first_rows_do_not_decide_alone(column, late, expected):
    assert column("1|" * 200 + late).iloc[-1] == expected


@pytest.mark.parametrize("mark", ".,")
def test_numbers_are_rounded_correctly(column, mark):
    numbers = np.random.default_rng(0).normal(size=500) * 10.0 ** np.arange(-250, 250)
    assert (column("|".join(map(repr, numbers.tolist())).replace(".", mark)) == numbers).all()


@pytest.mark.parametrize(
    "cell",
    ["2024-01-31", "2024/1/31", "31/01/2024", "1/31/24", "31.01.2024", "31 Jan 2024", "31jan2024", "January 31, 2024"],
)
def test_dates(column, values, cell):
    assert values(column(f"{cell}|NA|{cell}")) == [pd.Timestamp("2024-01-31"), None, pd.Timestamp("2024-01-31")]


def test_every_month_by_name(column):
    days = pd.date_range("1999-01-03", periods=12, freq="31D")
    for form in ("%d %B %Y", "%b. %d, %Y", "%d-%b-%y"):
        assert list(column("|".join(days.strftime(form)))) == list(days)


@pytest.mark.parametrize("cell", ["2024-01-31 13:05", "1/31/2024 1:05:00 PM", "2024-01-31T13:05:00+05:30"])
def test_times(column, cell):
    assert column(cell)[0] == pd.Timestamp("2024-01-31 13:05")


@pytest.mark.parametrize(
    ("cells", "period"),
    [("2020Q2|2020q2|2020-Q2|Q2 2020", "2020Q2"), ("2020-02|2020m2|2020M02|Feb 2020|02/2020|2020 Feb", "2020-02")],
)
def test_periods(column, cells, period):
    found = column(cells)
    assert isinstance(found.dtype, pd.PeriodDtype) and set(found) == {pd.Period(period)}


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ("5|1.000|2.500", r"line 3: column x holds '1.000', .* decimal: point or decimal: comma"),
        ("1,000|2", r"line 2: .*'1,000'"),
        ("1,5|2,5|3.5", r"line 4: .*'3.5', but also '1,5'"),
        ("$5|€6", "another unit"),
        ("5%|0.06", "another unit"),
        ("01/01/2024|01/02/2024", r"line 3: .*'01/02/2024', .* dates: dmy or dates: mdy"),
        ("13/01/2024|01/13/2024", "month first, but also"),
        ("2024-02-27|2024-02-28|2024-02-30", r"line 4: .*'2024-02-30', which is not a date"),
        ("2024-02-27|2024-02-28|now", r"line 4: .*'now', which is not a date"),
    ],
)
def test_ambiguity_is_refused(column, cells, message):
    with pytest.raises(DataError, match=message):
        column(cells)


def test_options_settle_it(column, values):
    assert values(column("1.000|2.500", decimal=",")) == [1000, 2500]
    assert values(column("1.000|2.500", decimal=".")) == [1, 2.5]
    assert column("01/02/2024", dates="dmy")[0].month == 2
    assert column("01/02/2024", dates="mdy")[0].month == 1
    assert values(column("1|-99|refused|-99.0", missing="-99, refused")) == [1, None, None, None]
    assert values(column("DE|NA", missing="NA")) == ["DE", None]


def test_the_rest_of_the_file_settles_it(save, read):
    assert read(save("y;x\n0,5;1.250\n")).x[0] == 1250
    assert read(save("y\tx\n0.5\t1.250\n")).x[0] == 1.25
    assert read(save('y,x\n0.5,"1,250"\n')).x[0] == 1250
    assert read(save("y,x\n1,1.250\n")).x[0] == 1.25


def test_ambiguity_in_other_columns_does_not_matter(save):
    assert open_file(save("y;x;d\n1;1.000;01/02/2024\n")).read(["y"]).y[0] == 1


def test_the_result_can_be_changed(save, read):
    table = read(save("a,b,c,d,e\n1,1.5,true,2024-01-31,x\n2,2.5,false,2024-02-01,y\n"))
    for name in table:
        table.loc[0, name] = table.loc[1, name]
    assert list(table.iloc[0]) == list(table.iloc[1])


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/New_York", "Australia/Lord_Howe", "Asia/Kolkata"])
@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M:%S%z", "%d %b %Y %I:%M %p %z"])
def test_a_time_with_an_offset_keeps_its_own_clock(column, zone, form):
    stamps = pd.date_range("2020-01-01", periods=14, freq="MS", tz=zone)
    assert list(column("|".join(stamps.strftime(form)))) == list(stamps.tz_localize(None))


def test_times_from_several_places_each_keep_their_clock(column):
    found = column("2020-01-01T00:30+09:00|2020-01-01T23:30-05:00|2020-01-01T12:00Z")
    assert list(found.dt.strftime("%d %H")) == ["01 00", "01 23", "01 12"]


@pytest.mark.parametrize("start", ["2021-03-27", "2021-10-30"])
@pytest.mark.parametrize("from_file", [True, False])
def test_hours_run_on_through_a_change_of_summer_time(tmp_path, start, from_file):
    stamps = pd.date_range(start, periods=96, freq="h", tz="Europe/Berlin")
    y = np.random.default_rng(0).normal(size=96)
    data = pd.DataFrame({"y": y, "at": stamps.astype(str)})
    if from_file:
        data.to_csv(data := tmp_path / "t.csv", index=False)
    assert bh.fit("y ~ lag(y)", data, time="at").params.to_numpy() == pytest.approx(np.polyfit(y[:-1], y[1:], 1)[::-1])
    assert bh.fit("y ~ 1", data, where=f"month(at) == {stamps[0].month}").nobs == sum(stamps.month == stamps[0].month)


@pytest.mark.parametrize("cells", ["1.2.10|1.3.10", "3456-01|3457-02", "A1-22-33|B2-10-11", "2020Q5|2021Q6"])
def test_codes_are_not_dates(column, cells):
    assert list(column(cells)) == cells.split("|")


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(("where", "count"), [("at >= day", 36), ('at >= "2021-03-28 02:30"', 34)])
def test_times_are_compared_by_their_clock(save, stream, where, count):
    stamps = pd.date_range("2021-03-27", periods=60, freq="h", tz="Europe/Berlin")
    path = save("y,at,day\n" + "".join(f"{n % 7},{stamp},2021-03-28\n" for n, stamp in enumerate(stamps)))
    assert bh.fit("y ~ 1", path, where=where, stream=stream).nobs == count
