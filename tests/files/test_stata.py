import struct

import numpy as np
import pandas as pd
import pytest

import betahat as bh
from examples import close

VERSIONS = [114, 117, 118, 119]


@pytest.fixture
def dta(tmp_path):
    def dta(columns, version=118, replace=(), **options):
        path = tmp_path / "t.dta"
        pd.DataFrame(columns).to_stata(path, write_index=False, version=version, **options)
        for old, new in dict(replace).items():
            assert old in path.read_bytes()
            path.write_bytes(path.read_bytes().replace(old, new))
        return path

    return dta


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize(
    ("form", "count", "expected"),
    [
        ("%tq", 241, pd.Period("2020Q2")),
        ("%-tq", -1, pd.Period("1959Q4")),
        ("%-tm", 723, pd.Period("2020-04")),
        ("%tmCY", 723, pd.Period("2020-04")),
        ("%-td", 22006, pd.Timestamp("2020-04-01")),
        ("%d", 22006, pd.Timestamp("2020-04-01")),
        ("%-tc", 86_400_500, pd.Timestamp("1960-01-02 00:00:00.5")),
        ("%-th", 121, pd.Timestamp("2020-07-01")),
        ("%-tw", 60 * 52 + 51, pd.Timestamp("2020-12-23")),
        ("%tw", -52, pd.Timestamp("1959-01-01")),
        ("%-ty", 2020, 2020),
        ("%tg", 7, 7),
    ],
)
def test_times_under_any_display_format(dta, read, values, version, form, count, expected):
    path = dta({"n": np.int8([1, 2]), "t": [count, np.nan]}, version, {b"%10.0g": form.encode().ljust(6, b"\0")})
    assert values(read(path).t) == [expected, None]


@pytest.mark.parametrize("version", [104, 105, 108, 110, 113])
def test_old_versions(save, read, values, version):
    name, form = 33 if version > 108 else 9, 12 if version > 104 else 7
    header = struct.pack("<4BHI", version, 2, 1, 0, 2, 1) + bytes({104: 32, 105: 50}.get(version, 99))
    types = b"\xfc\xfc" if version > 110 else b"ii"
    cells = [(b"q", name), (b"n", name), (b"", 6), (b"%-tq", form), (b"%8.0g", form), (b"", 2 * name)]
    rest = bytes(2 * (81 if version > 105 else 32) + (5 if version > 108 else 3 if version > 104 else 0))
    content = header + types + b"".join(text.ljust(width, b"\0") for text, width in cells) + rest
    assert values(read(save(content + struct.pack("<2h", 241, 7), "t.dta"))) == {"q": [pd.Period("2020Q2")], "n": [7]}


@pytest.mark.parametrize("version", [114, 117])
def test_older_text_is_windows_1252_unless_named(dta, read, values, version):
    strl = {"convert_strl": ["note"]} if version == 117 else {}
    columns = {"text": ["\x805 \x8a", "\x81"], "note": ["d#or", ""], "k": [1, 2]}
    path = dta(columns, version, {b"d#or": b"d\x92or"}, value_labels={"k": {1: "c\x9cur", 2: "\xc4\xe0"}}, **strl)
    assert values(read(path)) == {"text": ["€5 Š", "\\x81"], "note": ["d’or", None], "k": ["cœur", "Äà"]}
    assert read(path, encoding="cp1251").k[1] == "Да"


def test_a_value_with_an_empty_label_is_a_level_named_by_its_number(dta):
    path = dta({"y": [1.0, 2, 4, 3, 4, 6], "k": [1, 2, 3] * 2}, value_labels={"k": {1: "low", 2: "", 3: " "}})
    fit = bh.fit('y ~ C(k, ref="low")', path)
    assert fit.nobs == 6
    close(fit.params, [2, 1, 3])


@pytest.mark.parametrize(
    ("code", "label"),
    [
        (-2147483647, "Missing"),
        (-2147483647, "fehlend"),
        (-999999999, "sin dato"),
        (-1, "[-1] keine Angabe"),
        (99, "ne sait pas"),
        (9998, "weiß nicht"),
        (-3, "[-3] sin dato"),
        (8, "Don't know"),
        (9, "9. Refused"),
        (0, "N/A"),
    ],
)
def test_a_labelled_code_for_no_answer_is_no_number(dta, read, values, code, label):
    path = dta({"x": np.int32([1, 2, code, 5])}, value_labels={"x": {code: label}})
    assert values(read(path).x) == [1, 2, None, 5]


@pytest.mark.parametrize(
    "labels",
    [
        {0: "none"},
        {99: "99 or more"},
        {999: "top-coded"},
        {1: "disagree", 9: "agree"},
        {-1: "left", 1: "right"},
        {100: "warm"},
        {9: "missing all teeth"},
    ],
)
def test_a_label_that_only_describes_a_quantity_changes_nothing(dta, read, values, labels):
    numbers = [*labels, 2, 5]
    assert values(read(dta({"x": numbers}, value_labels={"x": labels})).x) == numbers


@pytest.mark.parametrize(
    ("numbers", "labels"),
    [
        ([1, 20, 99], {99: "99 o más"}),
        ([1, 20, 999], {999: "Maximum"}),
        ([1, 90, 99], {99: "Höchstalter"}),
        ([1, 5, 11], {1: "Never", 11: "Always"}),
        ([-1, 0, 1, 2], {-1: "Kindergarten"}),
        ([-2, -1, 0, 1, 2], {-2: "strongly disagree", -1: "disagree", 2: "agree"}),
        ([-5, 0, 4], {-5: "left", 5: "right"}),
        ([0, 1], {0: "Granted", 1: "Refused"}),
        ([1, 2, 3], {1: "Grew", 2: "Same", 3: "Declined"}),
    ],
)
def test_real_answers_are_not_blanked(dta, numbers, labels):
    assert bh.fit("number(x) ~ 1", dta({"x": numbers}, value_labels={"x": labels})).nobs == len(numbers)


def test_no_answer_is_a_level_of_a_factor_but_not_a_number(dta):
    labels = {"k": {1: "low", 2: "high", -2147483647: "fehlend", 9: "Refused"}}
    path = dta({"y": [1.0, 3, 9, 7] * 2, "k": np.int32([1, 2, -2147483647, 9] * 2)}, value_labels=labels)
    assert bh.fit("y ~ k", path).nobs == 8
    assert [bh.fit("y ~ 1", path, where=where).nobs for where in ("k == 9", "k != 1", "k > 1")] == [2, 6, 2]
    close(bh.fit("y ~ number(k)", path).params, [-1, 2])
