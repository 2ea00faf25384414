"""A finished fit is not changed by what becomes of the caller's table, and does not keep all of it alive."""

import gc
import pickle
import tracemalloc
import weakref

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import betahat as bh

SMALL, LARGE = 200, 30_000


def arrays(rows):
    rng = np.random.default_rng(0)
    columns = {name: rng.normal(size=rows) for name in ("y", "x", "z")}
    return columns | {"w": rng.uniform(1, 2, rows), "g": rng.integers(0, 20, rows), "h": rng.integers(0, 30, rows)}


def viewing(convert):
    return lambda columns: pd.DataFrame({name: convert(values) for name, values in columns.items()}, copy=False)


def nullable(values):
    holder = pd.arrays.FloatingArray if values.dtype.kind == "f" else pd.arrays.IntegerArray
    return holder(values, np.zeros(len(values), dtype=bool))


VIEWS = {
    "arrow": pa.table,
    "arrow chunks": lambda columns: pa.Table.from_batches(pa.table(columns).to_batches(7000)),
    "polars": pl.DataFrame,
    "pandas": viewing(lambda values: values),
    "nullable": viewing(nullable),
    "arrow-backed": viewing(lambda values: pd.arrays.ArrowExtensionArray(pa.array(values))),
    "dict": dict,
}


def swap(values):
    values[[3, 150]] = values[[150, 3]]


EDITS = {"swap": swap, "sort": np.ndarray.sort, "sign": lambda values: np.negative(values, out=values)}
LATER = {
    "residuals": lambda fit, _: fit.residuals,
    "fitted": lambda fit, _: fit.fitted,
    "influence": lambda fit, _: fit.influence(),
    "HC3": lambda fit, _: fit.with_vcov("HC3").std_errors,
    "HAC": lambda fit, _: fit.with_vcov("HAC(2)").std_errors,
    "other clusters": lambda fit, _: fit.with_vcov("cluster(h)").std_errors,
    "restricted": lambda fit, _: fit.restrict("x = 0").std_errors,
    "wild": lambda fit, _: fit.test("x = 0", method="wild", draws=99).pvalue,
    "chow": lambda fit, _: fit.chow("h > 10").pvalue,
    "diagnose": lambda fit, _: fit.diagnose()["breusch_pagan"].statistic,
    "chosen variables": lambda fit, _: fit.diagnose(variables="h")["breusch_pagan"].statistic,
    "smearing": lambda fit, new: fit.predict(new, back_transform="smearing"),
    "slope": lambda fit, _: fit.slope("x", "average").std_error,
    "loglik": lambda fit, _: fit.loglik,
    "pickled": lambda fit, _: pickle.loads(pickle.dumps(fit)).residuals,
}


def fitted(data):
    return bh.fit("log(y + 9) ~ x + x:z", data, weights="w", vcov="cluster(g)")


def same_or_changed(work, expected):
    try:
        np.testing.assert_allclose(work(), expected, rtol=1e-9, atol=1e-12)
    except bh.DataError as error:
        assert "changed" in str(error)


@pytest.mark.parametrize("later", LATER)
@pytest.mark.parametrize("rows", [SMALL, LARGE])
def test_no_later_pass_reads_overwritten_memory(later, rows):
    new, columns = pd.DataFrame(arrays(3)), arrays(rows)
    fit, expected = fitted(pa.table(columns)), LATER[later](fitted(pd.DataFrame(columns)), new)
    for values in columns.values():
        values.sort()
    same_or_changed(lambda: LATER[later](fit, new), expected)


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("rows", [SMALL, LARGE])
@pytest.mark.parametrize(("name", "edit"), [("y", "swap"), ("x", "sign"), ("w", "sort"), ("g", "swap"), ("h", "swap")])
def test_an_edit_that_keeps_the_sums_is_seen_in_any_column(view, rows, name, edit):
    columns = arrays(rows)
    data = VIEWS[view](columns)
    fit, expected = fitted(data), fitted(pd.DataFrame(columns)).with_vcov("cluster(g, h)").std_errors
    EDITS[edit](columns[name])
    same_or_changed(lambda: fit.with_vcov("cluster(g, h)").std_errors, expected)


@pytest.mark.parametrize("view", VIEWS)
def test_nothing_is_refused_if_nothing_changed(view):
    columns = arrays(LARGE)
    columns["x"][5] = np.nan
    fit = fitted(VIEWS[view](columns))
    expected = bh.fit("log(y + 9) ~ x + x:z", pd.DataFrame(columns).dropna(), weights="w", vcov="cluster(h)")
    np.testing.assert_allclose(fit.with_vcov("cluster(h)").std_errors, expected.std_errors)


@pytest.mark.parametrize("convert", [pa.Table.from_pandas, pl.from_pandas])
@pytest.mark.parametrize("rows", [SMALL, LARGE])
@pytest.mark.parametrize("name", ["y", "g", "h"])
def test_editing_the_frame_that_a_table_was_made_from(convert, rows, name):
    frame = pd.DataFrame(arrays(rows)).astype({"g": "category", "h": "category"})
    fit, expected = fitted(convert(frame)), fitted(frame.copy()).with_vcov("cluster(g, h)").std_errors
    frame.loc[:100, name] = 1
    same_or_changed(lambda: fit.with_vcov("cluster(g, h)").std_errors, expected)


def test_a_memory_map_that_is_rewritten(tmp_path):
    mapped = np.memmap(tmp_path / "map", np.float64, "w+", shape=(2 * LARGE, 2))
    mapped[:] = np.random.default_rng(0).normal(size=mapped.shape)
    fit = bh.fit("y ~ x", pd.DataFrame(mapped, columns=["y", "x"], copy=False))
    params = fit.params
    swap(mapped)
    with pytest.raises(bh.DataError, match=r"changed .* y and x"):
        _ = fit.residuals
    assert fit.params.equals(params)


def test_the_index_is_the_fits_own():
    labels = np.arange(SMALL) * 2
    fit = bh.fit("y ~ x", pd.DataFrame(arrays(SMALL), pd.Index(labels, copy=False)))
    labels[:] = 0
    assert fit.residuals.index.tolist() == list(range(0, 2 * SMALL, 2))


def wide_block():
    block = np.random.default_rng(0).integers(0, 20, (60, LARGE)).astype(float)
    return block, ["y", "x", "w", "g", *(f"v{j}" for j in range(56))]


WIDE = {
    "pandas": lambda block, names: pd.DataFrame(block.T, columns=names, copy=False),
    "part of pandas": lambda block, names: pd.DataFrame(block.T, columns=names, copy=False).iloc[:, :4],
    "arrow": lambda block, names: pa.table(list(block), names),
    "polars": lambda block, names: pl.DataFrame(dict(zip(names, block, strict=True))),
    "dict": lambda block, names: dict(zip(names, block, strict=True)),
}


@pytest.mark.parametrize("holder", WIDE)
def test_a_fit_keeps_alive_only_the_columns_that_it_uses(holder):
    block, names = wide_block()
    data, alive = WIDE[holder](block, names), weakref.ref(block)
    fit = bh.fit("y ~ number(x) | g", data, weights="w + 1")
    weighted = bh.fit("y ~ x | g", data, weights="w", vcov="cluster(g)")
    before = fit.residuals, weighted.residuals
    del block, data
    gc.collect()
    assert alive() is None
    assert fit.residuals.equals(before[0]) and weighted.residuals.equals(before[1])


@pytest.mark.parametrize("holder", ["pandas", "arrow", "polars", "dict"])
def test_other_columns_serve_while_the_table_is_held(holder):
    data = WIDE[holder](*wide_block())
    fit, expected = bh.fit("y ~ x + w", data), bh.fit("y ~ x + w", data, vcov="cluster(v50)").std_errors
    np.testing.assert_allclose(fit.with_vcov("cluster(v50)").std_errors, expected)
    del data
    np.testing.assert_allclose(fit.with_vcov("cluster(v50)").std_errors, expected)
    with pytest.raises(bh.DataError, match="keep the table in a variable"):
        fit.with_vcov("cluster(g)")


def test_a_change_is_still_refused_once_the_table_is_gone():
    block, names = wide_block()
    data = WIDE["arrow"](block, names)
    fit = bh.fit("y ~ x + w", data)
    block[0] += 1
    del data
    with pytest.raises(bh.DataError, match="changed"):
        _ = fit.residuals


def test_many_fits_share_what_they_keep():
    gc.collect()  # or they would share the copies of an earlier test's fit
    data = WIDE["pandas"](*wide_block())
    fits = [bh.fit("y ~ x + w", data) for _ in range(10)]
    tracemalloc.start()
    del data
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert 3 * 8 * LARGE <= held < 4 * 8 * LARGE
    assert fits[0].residuals.equals(fits[-1].residuals)


def test_an_edit_between_two_findings_is_seen():
    columns = arrays(LARGE)
    findings = bh.fit("y ~ x + z", table := pa.table(columns)).diagnose()
    assert findings["reset"].statistic > 0 and len(table) == LARGE
    swap(columns["x"])
    with pytest.raises(bh.DataError, match="changed"):
        findings["jarque_bera"]
