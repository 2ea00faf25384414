"""The same values give the same fit, whatever holds them."""

import datetime
import decimal
import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import betahat as bh
from data.messy import refusal, same_fit
from examples import close, panel

FORMULA = "y ~ x + n^2 + flag + g + C(t) + month(day)"
OPTIONS = {"vcov": "cluster(id)", "where": "g != 'c' | day > '2020-02-01'"}


def table():
    d = panel()
    d = d.assign(n=(d.p * 25).round(), flag=(d.w > 0) * 1.0, day=pd.date_range("2020-01-01", periods=len(d)))
    d["x"] = d.x.astype("float32").astype(float)
    for row, name in enumerate(["x", "n", "flag", "g", "day"]):
        d.loc[7 * row, name] = None
    return d


def nested(columns):
    return pd.MultiIndex.from_arrays([columns.id, columns.t])


HOLDERS = {
    "nullable": lambda d: d.astype({"x": "Float32", "n": "Int8", "flag": "boolean", "g": "string", "id": "UInt8"}),
    "arrow-backed": lambda d: d.astype({"flag": "boolean"}).convert_dtypes(dtype_backend="pyarrow"),
    "arrow dictionary, date and decimal": lambda d: d.assign(
        g=d.g.astype(pd.ArrowDtype(pa.dictionary(pa.uint8(), pa.string()))),
        day=d.day.astype("date32[pyarrow]"),
        n=d.n.astype("Int64").astype(pd.ArrowDtype(pa.decimal128(20, 0))),
    ),
    "categorical": lambda d: d.astype(
        {"g": pd.CategoricalDtype(["unused", "c", "a", "b"]), "id": "category", "t": "category"}
    ),
    "object": lambda d: d.astype(object),
    "python values": lambda d: d.assign(
        day=d.day.dt.date, n=d.n.map(decimal.Decimal), flag=d.flag.map({0: False, 1: True})
    ),
    "small": lambda d: d.astype({"x": "float32", "n": "float16", "t": "int8", "id": "uint8"}),
    "big-endian": lambda d: d.astype({"x": ">f8", "t": ">i4"}).assign(id=(d.id * 10**9).astype(">i8")),
    "sparse": lambda d: d.astype({"x": "Sparse[float64]", "t": "Sparse[int64]"}),
    "blank text": lambda d: d.fillna({"g": "  "}),
    "zoned dates": lambda d: d.assign(day=d.day.dt.tz_localize("Asia/Tokyo")),
    "duplicate index": lambda d: d.set_axis([0] * len(d)),
    "named index": lambda d: d.set_index(["id", "t"]),
    "index and columns": lambda d: d.set_axis(nested(d)),
    "other labels": lambda d: d.rename(columns={"u": 0, "v": ("a", 1), "e": None, "z1": "z2"}),
    "arrow": pa.table,
    "arrow chunks": lambda d: pa.concat_tables([pa.table(d[:9]), pa.table(d[9:])]),
    "arrow reader": lambda d: pa.table(d).to_reader(10),
    "polars": pl.from_pandas,
    "polars types": lambda d: pl.from_pandas(d).cast(
        {"g": pl.Categorical, "n": pl.Int8, "day": pl.Date, "flag": pl.Boolean}
    ),
    "polars lazy": lambda d: pl.from_pandas(d).lazy(),
    "dict of lists": lambda d: d.to_dict("list"),
    "dict of arrays": lambda d: {name: column.to_numpy() for name, column in d.items()},
    "dict of series": lambda d: dict(d.items()),
    "masked array": lambda d: {**d, "x": np.ma.masked_equal(d.x.fillna(-99).to_numpy(), -99)},
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_any_holder_gives_the_same_fit(holder):
    expected, fit = bh.fit(FORMULA, table(), **OPTIONS), bh.fit(FORMULA, HOLDERS[holder](table()), **OPTIONS)
    same_fit(fit, expected)
    close(fit.residuals, expected.residuals, atol=1e-12)
    np.testing.assert_allclose(fit.predict(HOLDERS[holder](table())), expected.predict(table()))


def test_that_fit_is_the_least_squares_one():
    d = table().dropna().query("g != 'c' or day > '2020-02-01'")
    columns = [d.x, d.n**2, d.flag, pd.get_dummies(d.g).iloc[:, 1:], pd.get_dummies(d.t).iloc[:, 1:], d.day.dt.month]
    expected = np.linalg.lstsq(np.column_stack([np.ones(len(d)), *columns]), d.y)[0]
    close(bh.fit(FORMULA, table(), **OPTIONS).params, expected)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "Int8", "float16", "float32"])
def test_arithmetic_on_small_types_is_in_float64(dtype):
    d = table().dropna().astype({"n": dtype, "t": dtype})
    formula = "y ~ n^3 + n:t + I(t - n) + log(n)"
    close(bh.fit(formula, d).params, bh.fit(formula, table().dropna()).params, rtol=1e-14)


def test_row_results_keep_the_callers_index():
    d = table()
    for index in (pd.Index([0, 1] * 48), nested(d)):
        assert bh.fit("y ~ x", d.set_axis(index)).fitted.index.equals(index[1:])


def test_columns_are_found_by_the_text_of_their_labels():
    d = table()
    close(bh.fit("`0` ~ `1`", pd.DataFrame(d[["y", "x"]].to_numpy())).params, bh.fit("y ~ x", d).params)
    assert "more than one column called 1" in refusal("y ~ `1`", pd.DataFrame({"y": d.y, 1: d.x, "1": d.w}))


@pytest.mark.parametrize("hold", [lambda ids: pd.array(ids, "Int64"), lambda ids: np.array(ids, object)])
@pytest.mark.parametrize("library", [lambda d: d, pa.table])
def test_long_ids_stay_distinct_beside_a_gap(hold, library):
    d = panel()
    ids = [None, *(2**60 + i for i in d.id[1:])]
    same = bh.fit("y ~ x | id", library(d.assign(id=hold(ids))))
    close(same.std_errors, bh.fit("y ~ x | id", d[1:]).std_errors)


def test_long_ids_stay_distinct_in_a_list():
    d = panel()
    fit = bh.fit("y ~ x | id", {"y": d.y, "x": d.x, "id": [None, *(2**60 + i for i in d.id[1:])]})
    close(fit.std_errors, bh.fit("y ~ x | id", d[1:]).std_errors)


def test_dates_of_any_age_and_of_mixed_types():
    days = [datetime.date(1000, 1, 1), datetime.datetime(1000, 1, 1), datetime.date(1000, 1, 3)]
    data = {"y": [1, 3, 8], "day": pd.Series(days, dtype=object)}
    close(bh.fit("y ~ C(day)", data).params, [2, 6])
    close(bh.fit("y ~ number(day)", data).params.iloc[1], 3)


def test_what_is_ambiguous_or_beyond_arrow_is_refused():
    d = panel()
    assert "more than one column" in refusal("y ~ k", d.set_index(["id", "t"]).rename_axis(["k", "k"]))
    assert "Cast it" in refusal("y ~ t", pl.from_pandas(d).cast({"t": pl.Int128}))
    assert "Cast it" in refusal("y ~ o", pl.from_pandas(d).with_columns(o=pl.Series(d.x.tolist(), dtype=pl.Object)))


def test_nan_and_infinity_are_no_level_in_a_nullable_column():
    d = panel()
    values = pa.array([np.nan, np.inf, None, *d.t[3:].astype(float)])
    fit = bh.fit("y ~ C(t)", d.assign(t=pd.arrays.ArrowExtensionArray(values)))
    close(fit.params, bh.fit("y ~ C(t)", d[3:]).params)


def test_a_lazy_frame_is_run_only_once():
    d = panel()
    shuffled = pl.from_pandas(d).lazy().sort(pl.int_range(pl.len()).shuffle())
    close(
        bh.fit("y ~ x", shuffled).with_vcov("cluster(id)").std_errors, bh.fit("y ~ x", d, vcov="cluster(id)").std_errors
    )


@pytest.mark.parametrize(
    ("x", "cause"),
    [
        ([1j, 2j, 3j], "complex"),
        (pd.to_timedelta([1, 2, 3], "D"), "durations"),
        (pd.Series([datetime.timedelta(days) for days in (1, 2, 3)], dtype=object), "durations"),
        (np.array([1, 2, 10**400], object), "too large"),
        ([[1], [2], [3]], "nested"),
        (pd.array([[1], [2], [3]], pd.ArrowDtype(pa.list_(pa.int64()))), "nested"),
        ([datetime.date(2020, 1, day) for day in (1, 2, 3)], "holds dates"),
        (["1", "2", "3"], "numbers stored as text"),
        ([None] * 3, "3 rows because x is missing"),
        ([1, 2], "one length"),
        (np.eye(3), "flat list"),
    ],
)
def test_a_column_that_cannot_serve_is_refused(x, cause):
    assert cause in refusal("y ~ x", {"y": [1.0, 2.0, 4.0], "x": x})


@pytest.mark.parametrize("data", [np.eye(3), [1, 2], pd.Series([1.0]), pl.Series([1.0]), pa.chunked_array([[1.0]]), 3])
def test_what_is_no_table_is_refused(data):
    assert "Pass a pandas" in refusal("y ~ x", data)


def spoil_frame(d):
    d.loc[:, "y"] = 0.0
    d.iloc[::2, d.columns.get_loc("id")] = 0
    d.loc[:50, "g"] = "a"
    d["x"] *= 2
    d.index.name = "changed"
    del d["w"]


def spoil_columns(columns):
    for values in columns.values():
        values[:50] = [values[60]] * 50
    columns.clear()


def spoil_polars(d):
    for name in ("y", "x", "id"):
        d[3, name] = 9
    d.drop_in_place("g")


@pytest.mark.parametrize(
    ("holder", "spoil"),
    [
        *((name, spoil_frame) for name in ("nullable", "categorical", "object", "small")),
        *((name, spoil_columns) for name in ("dict of lists", "dict of arrays", "dict of series")),
        ("polars", spoil_polars),
    ],
)
def test_later_changes_to_the_data_do_not_reach_a_fit(holder, spoil):
    data = HOLDERS[holder](table())
    if holder == "dict of arrays":
        data = {name: values.copy() for name, values in data.items()}
    fit, expected = bh.fit("y ~ x + g", data), bh.fit("y ~ x + g", table())
    spoil(data)
    pd.testing.assert_series_equal(fit.residuals, expected.residuals)
    same_fit(fit.with_vcov("cluster(id)"), expected.with_vcov("cluster(id)"))


def test_a_fit_leaves_the_callers_table_alone():
    def vandal(x):
        x[:] = x + 1
        return x

    d = table().set_index("id")
    fitted = bh.fit("y ~ f(x) + g | id", d, weights="wt", functions={"f": vandal}).fitted
    fitted.iloc[:], fitted.index.name = 0, "changed"
    pd.testing.assert_frame_equal(d, table().set_index("id"))


def test_a_fit_works_in_another_process():
    d = panel()
    formula = "y ~ bs(p, df=4) + g*x + lag(w) + [e ~ z1 + z2] | id"
    fit = bh.fit(formula, d.assign(unused="a secret"), time="t", unit="id", vcov="cluster(id)")
    use = "str(fit), fit.test('g = 0').F, fit.predict(d).sum(), fit.with_vcov('HAC(1)').std_errors.sum()"
    script = f"import pickle, sys; fit, d = pickle.load(sys.stdin.buffer); pickle.dump(({use}), sys.stdout.buffer)"
    sent = pickle.dumps((fit, d))
    assert b"a secret" not in sent
    environment = {**os.environ, "PYTHONHASHSEED": "12345"}
    done = subprocess.run(
        [sys.executable, "-c", script], input=sent, stdout=subprocess.PIPE, env=environment, check=True
    )
    text, *numbers = pickle.loads(done.stdout)
    assert text == str(fit)
    close(numbers, [fit.test("g = 0").F, fit.predict(d).sum(), fit.with_vcov("HAC(1)").std_errors.sum()])
    with pytest.raises(bh.DataError, match="keeps only the columns it used"):
        pickle.loads(sent)[0].with_vcov("cluster(unused)")
