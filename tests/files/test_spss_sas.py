import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import betahat as bh

SPSS_2020, DAY = 13_797_216_000, 86_400  # 1 January 2020, in seconds since 14 October 1582
SAS_2020 = 21_915  # and in days since 1960
WRITERS = {
    "sav": pyreadstat.write_sav,
    "zsav": lambda *given, **named: pyreadstat.write_sav(*given, compress=True, **named),
    "por": pyreadstat.write_por,
    "xpt": pyreadstat.write_xport,
}


@pytest.fixture
def write(tmp_path):
    def write(kind, columns, **options):
        WRITERS[kind](pd.DataFrame(columns), str(path := tmp_path / f"t.{kind}"), **options)
        return path

    return write


@pytest.mark.parametrize("kind", WRITERS)
def test_numbers_and_text_are_known_by_the_content(write, save, read, values, kind):
    path = write(kind, {"Y": [1.5, np.nan, 0], "N": [1.0, 2, -99], "S": ["a", "", "b"]})
    for own in (path, save(gzip.compress(path.read_bytes()), "no name")):
        assert values(read(own)) == {"Y": [1.5, None, 0], "N": [1, 2, -99], "S": ["a", None, "b"]}
    assert read(path).N.dtype == np.int64
    assert values(read(path, missing="-99, b")[["N", "S"]]) == {"N": [1, 2, None], "S": ["a", None, None]}


def test_a_sas7bdat_written_by_haven(read, values):
    found = read(Path(__file__).with_name("haven.sas7bdat.gz"))
    assert values(found[["y", "s"]]) == {"y": [1.5, None, 4], "s": ["a", "é b", None]}
    assert values(found.day) == [pd.Timestamp("2020-01-31"), pd.Timestamp("1959-12-31"), None]


def test_labels_and_values_declared_missing(write, read, values):
    path = write(
        "sav",
        {"y": [1.0, 2, 4, 8], "vote": [2.0, 1, 9, 2], "pay": [10.0, -1, 997, 20], "age": [30.0, 99, 41, 25]},
        variable_value_labels={"vote": {1: "Right", 2: "Left", 9: "Other"}, "age": {99: "Don't know"}},
        missing_ranges={"vote": [9], "pay": [-1, {"lo": 990, "hi": 999}]},
    )
    assert values(read(path).drop(columns="y")) == {
        "vote": ["Left", "Right", None, "Left"],
        "pay": [10, None, None, 20],
        "age": [30, None, 41, 25],
    }
    assert bh.fit("y ~ vote", path).params.to_dict() == pytest.approx({"Intercept": 4.5, "vote[T.Right]": -2.5})
    assert bh.fit("y ~ 1", path, where="vote == 2").nobs == 2


@pytest.mark.parametrize(
    ("kind", "shown_as", "stored", "expected"),
    [
        ("sav", "ADATE10", [SPSS_2020, SPSS_2020 + DAY], ["2020-01-01", "2020-01-02"]),
        ("sav", "DATETIME20", [SPSS_2020 + 61, SPSS_2020], ["2020-01-01 00:01:01", "2020-01-01 00:00:00"]),
        ("sav", "QYR8", [SPSS_2020, SPSS_2020 + 91 * DAY], ["2020Q1", "2020Q2"]),
        ("sav", "MOYR8", [SPSS_2020, SPSS_2020 + 31 * DAY], ["2020-01", "2020-02"]),
        ("sav", "TIME8", [60, 5400], ["0 days 00:01:00", "0 days 01:30:00"]),
        ("xpt", "YYMMDD10", [SAS_2020, -1], ["2020-01-01", "1959-12-31"]),
        ("xpt", "DATETIME20", [SAS_2020 * DAY + 1, 0], ["2020-01-01 00:00:01", "1960-01-01 00:00:00"]),
        ("xpt", "YYQ6", [SAS_2020, SAS_2020 + 91], ["2020Q1", "2020Q2"]),
        ("xpt", "MONYY7", [SAS_2020, SAS_2020 + 1], ["2020-01-01", "2020-01-02"]),
        ("xpt", "DOLLAR8.2", [1.5, 2.5], ["1.5", "2.5"]),
    ],
)
def test_a_number_is_a_time_by_its_format(write, read, kind, shown_as, stored, expected):
    path = write(kind, {"t": np.array(stored, float)}, variable_format={"t": shown_as})
    assert read(path).t.astype(str).tolist() == expected


def test_a_label_on_text_that_cannot_be_decoded_is_passed_over(write, save, read, values):
    labels = {"s": {"zq": "unused"}, "g": {1: "one", 2: "two"}}
    path = write("sav", {"s": ["a" * 8, "b"], "long": ["c" * 300, "d"], "g": [1.0, 2]}, variable_value_labels=labels)
    assert values(read(save(path.read_bytes().replace(b"zq", b"\xff\xfe"), "t"))) == values(read(path))


def test_a_damaged_dictionary_is_an_error_and_no_crash(write, save, read):
    notes = {"variable_value_labels": {"g": {1: "one"}}, "missing_ranges": {"g": [9]}, "note": "text"}
    content = write("sav", {"g": [1.0, 2], "y": [1.0, 2]}, **notes).read_bytes()
    width, shown_as, owner = 180, 194, content.index(b"\4\0\0\0\1\0\0\0\1\0\0\0") + 8
    for place, value in ((width, 255), (shown_as, 1), (owner, 0), (owner, 3)):
        with pytest.raises(bh.DataError, match="damaged"):
            read(save(content[:place] + bytes([value]) + content[place + 1 :], "t"))


def test_refusals(write, save, read):
    columns = {"y": np.arange(50.0)}
    spss, sas = (write(kind, columns).read_bytes() for kind in ("sav", "xpt"))
    for content, message in ((spss[:-20], "cut short"), (sas[:-20], "cut short"), (sas + sas[240:], "holds 2 tables")):
        with pytest.raises(bh.DataError, match=message):
            read(save(content, "t"))
    with pytest.raises(bh.DataError, match="no use for sheet"):
        read(write("sav", columns), sheet=1)


@pytest.mark.parametrize(("version", "cuts"), [(5, (80, 160, 320)), (8, (80, 160, 240, 320))])
def test_a_transport_file_that_is_cut_between_its_records(write, save, read, version, cuts):
    """Rows have 24 bytes, so a cut of 240 leaves whole ones. Only version 8 says how many there were."""
    path = write("xpt", {name: np.arange(50.0) for name in "abc"}, file_format_version=version)
    for cut in cuts:
        with pytest.raises(bh.DataError, match="cut short"):
            read(save(path.read_bytes()[:-cut], "t"))


@pytest.mark.parametrize("version", [5, 8])
@pytest.mark.parametrize("text", ["", "abc", "x" * 100])
def test_the_blanks_that_end_a_transport_file_are_no_cut(write, read, version, text):
    for rows in range(1, 12):
        assert len(read(write("xpt", {"s": [text] * rows, "y": np.ones(rows)}, file_format_version=version))) == rows
