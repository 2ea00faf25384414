import gzip
import pickle

import pandas as pd
import pytest

import betahat as bh
from betahat.files import open_file


def gdt(rows=("1 2", "2 NA", "4 1", "3.5 2"), names="y x", head='type="cross-section"', labels=(), tail="", doctype=""):
    variables = "".join(f'<variable name="{name}"/>' for name in names.split())
    marks = [f' label="{label}"' for label in labels] or [""] * len(rows)
    lines = "\n".join(f"<obs{mark}>{row} </obs>" for mark, row in zip(marks, rows, strict=True))
    return (
        f'<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE gretldata SYSTEM "gretldata.dtd"{doctype}>\n'
        f"<gretldata {head}><variables>{variables}</variables><observations>{lines}</observations>{tail}</gretldata>"
    )


@pytest.mark.parametrize("packed", [str.encode, lambda text: gzip.compress(text.encode())])
def test_numbers_and_labels(save, read, values, packed):
    path = save(packed(gdt(labels=["AL", "AK", "", "Ré"])), "t.gdt")
    assert values(read(path)) == {"obs": ["AL", "AK", None, "Ré"], "y": [1, 2, 4, 3.5], "x": [2, None, 1, 2]}
    assert values(read(path, missing="4").y) == [1, 2, None, 3.5]
    assert values(pickle.loads(pickle.dumps(open_file(path))).read(["x"])) == {"x": [2, None, 1, 2]}


def test_a_string_table_makes_a_factor_that_keeps_its_codes(save, read, values):
    table = '<string-tables><valstrings owner="x">"z &amp; y" "a \\&quot;b" </valstrings></string-tables>'
    path = save(gdt(tail=table), "t.gdt")
    assert values(read(path).x) == ['a "b', None, "z & y", 'a "b']
    assert bh.fit("y ~ x", path).params.to_dict() == pytest.approx({"Intercept": 2.25, "x[T.z & y]": 1.75})
    assert bh.fit("y ~ 1", path, where="x == 2").nobs == 2


@pytest.mark.parametrize(
    ("frequency", "start", "first", "last"),
    [
        ("1", "1947", "1947", "1950"),
        ("10", "1950", "1950", "1980"),
        ("4", "1974:3", "1974Q3", "1975Q2"),
        ("4", "1974.3", "1974Q3", "1975Q2"),
        ("12", "1974:10", "1974-10", "1975-01"),
        ("12", "1974.01", "1974-01", "1974-04"),
        ("5", "2020-01-02", "2020-01-02", "2020-01-07"),
        ("6", "2020-01-02", "2020-01-02", "2020-01-06"),
        ("7", "2020-01-02", "2020-01-02", "2020-01-05"),
        ("52", "1990/01/03", "1990-01-03", "1990-01-24"),
        ("24", "1:01", "1", "4"),
        ("special:3", "1990:2", "1", "4"),
    ],
)
def test_a_time_series_has_its_dates(save, read, frequency, start, first, last):
    times = read(save(gdt(head=f'type="time-series" frequency="{frequency}" startobs="{start}"'), "t.gdt")).obs
    assert times.astype(str).tolist()[::3] == [first, last]


def test_labels_that_are_days_are_the_dates(save, read):
    days = ["1980-01-02", "1980-01-03", "1980-01-08", "1980-01-09"]
    path = save(gdt(head='type="time-series" frequency="5" startobs="1980-01-02"', labels=days), "t.gdt")
    assert read(path).obs.tolist() == list(pd.to_datetime(days))


@pytest.mark.parametrize(
    ("kind", "calendar", "units", "periods"),
    [
        ("stacked-time-series", "", [1, 1, 2, 2], "1 2 1 2"),
        ("stacked-cross-section", "", [1, 2, 1, 2], "1 1 2 2"),
        ("stacked-time-series", 'time-frequency="12" time-start="1990.1"', [1, 1, 2, 2], "1990-10 1990-11 " * 2),
        ("stacked-time-series", 'time-frequency="5" time-start="737427"', [1, 1, 2, 2], "2020-01-03 2020-01-06 " * 2),
    ],
)
def test_a_panel_has_its_units_and_periods(save, read, kind, calendar, units, periods):
    found = read(save(gdt(head=f'type="{kind}" frequency="2"', tail=f"<panel-info {calendar}/>"), "t.gdt"))
    assert (found.unit.tolist(), found.period.astype(str).tolist()) == (units, periods.split())


def test_a_panel_without_its_empty_rows_and_with_a_unit_of_its_own(save, read, values):
    text = gdt(["7 1 2", "8 2 1", "9 2 3"], "Unit unit__ time__", 'type="stacked-time-series" frequency="3"')
    assert values(read(save(text, "t.gdt"))) == {"unit_": [1, 2, 2], "period": [2, 1, 3], "Unit": [7, 8, 9]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (gdt(["&b; 1"], doctype=' [<!ENTITY a "1"><!ENTITY b "&a;&a;">]'), "defines XML entities"),
        (gdt(["1 2", "3", "4 5 6"]), "row 2 has 1 value, for 2 variables"),
        (gdt()[:-30], "damaged or cut short"),
        (gdt(head='type="cross-section" binary="little-endian"'), "save it as a plain .gdt"),
        ("y,x\n1,2\n", "does not hold what its name says"),
    ],
)
def test_refusals(save, read, text, message):
    with pytest.raises(bh.DataError, match=message):
        read(save(text, "t.gdt"))


def series(times):
    return {"t": times, "y": [float(j * j % 7) for j in range(len(times))]}


@pytest.mark.parametrize(
    ("form", "parts", "coming"), [("{}:{}", 4, "1977Q1"), ("{}:{:02}", 12, "1977-01"), ("{}:{}", 12, "1977-01")]
)
def test_a_time_column_may_be_written_as_gretl_does(form, parts, coming):
    data = series([form.format(year, part + 1) for year in (1974, 1975, 1976) for part in range(parts)])
    fit = bh.fit("y ~ lag(y)", data, time="t")
    assert fit.params.tolist() == pytest.approx(bh.fit("y ~ lag(y)", data).params.tolist())
    assert str(fit.forecast(1).index[0]) == coming


@pytest.mark.parametrize(("form", "parts"), [("{}:{:02}", 4), ("{}:{}", 2), ("{}:{}", 6), ("{}:{:02}", 52)])
def test_parts_of_a_year_that_are_unclear_are_refused(form, parts):
    data = series([form.format(year, part + 1) for year in (1974, 1975, 1976) for part in range(parts)])
    with pytest.raises(bh.DataError, match=r"no clear date.*1974Q1"):
        bh.fit("y ~ lag(y)", data, time="t")


def test_a_condition_may_be_written_as_gretl_does():
    quarters, months = (series(pd.period_range("1974", periods=12, freq=code)) for code in "QM")
    assert bh.fit("y ~ 1", quarters, where='t > "1974:2"').nobs == 10
    assert bh.fit("y ~ 1", months, where='t > "1974:02"').nobs == 10
    with pytest.raises(bh.SpecError, match='such as "1974-01"'):
        bh.fit("y ~ 1", months, where='t > "1974:2"')


def test_months_without_their_zero_are_compared_in_order():
    data = series([f"{year}:{month}" for year in (1974, 1975) for month in range(1, 13)])
    assert [bh.fit("y ~ 1", data, where=f't > "1974:{month}"').nobs for month in (2, 10)] == [22, 14]
