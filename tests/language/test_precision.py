"""A narrow column must give what the same typed numbers give as doubles."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import betahat as bh
from betahat.data.opening import open_source
from betahat.language.precision import as_typed, rounded
from betahat.reporting.columns import contents
from examples import close, panel

D = panel().assign(dose=np.tile([0.1, 0.2, 0.7, 3.1], 24)).sample(frac=1, random_state=0).reset_index(drop=True)
SINGLE = D.astype({"dose": "float32"})


def saved(path):
    getattr(SINGLE, {".dta": "to_stata", ".parquet": "to_parquet"}[path.suffix])(path)
    return path


FORMS = {
    **{
        dtype: lambda _, dtype=dtype: D.astype({"dose": dtype})
        for dtype in ("float32", "float16", "Float32", "float[pyarrow]")
    },
    "categories": lambda _: SINGLE.astype({"dose": "category"}),
    "ordered": lambda _: SINGLE.astype({"dose": "Float32"}).astype({"dose": pd.CategoricalDtype(ordered=True)}),
    "arrow": lambda _: pa.table(SINGLE),
    "polars": lambda _: pl.from_pandas(SINGLE),
    "dask": lambda _: dd.from_pandas(SINGLE, npartitions=2),
    "parquet": lambda folder: saved(folder / "d.parquet"),
    "stata": lambda folder: saved(folder / "d.dta"),
}


@pytest.mark.parametrize("form", FORMS)
def test_comparisons_and_names(form, tmp_path):
    data = FORMS[form](tmp_path)
    for right in (
        "I(dose <= 0.2) + I(0.7 == dose)",
        "I(0.1 < dose <= 0.7) + ifelse(dose >= 0.7, x, 0)",
        "I(dose %in% c(0.1, 3.1))",
        "C(dose, ref=0.2)",
        "C(dose, levels=c(3.1, 0.7, 0.2, 0.1))",
    ):
        fit, expected = (bh.fit(f"y ~ {right}", own) for own in (data, D))
        pd.testing.assert_series_equal(fit.params, expected.params)
        for new in (D, SINGLE, SINGLE.astype({"dose": float})):
            close(fit.predict(new), expected.fitted)
        close(expected.predict(SINGLE), expected.fitted)
    close(fit.test("C(dose)[0.2] = 0").F, expected.tstats.iloc[2] ** 2)


@pytest.mark.parametrize(
    "right",
    [
        "I(lag(dose) == 0.2)",
        "I(-dose >= -0.2)",
        "I(pmin(dose, 1) == 0.7)",
        "C(lag(dose))",
        "I(dose == typed + (t > 3))",
    ],
)
def test_what_passes_a_value_on_keeps_its_precision(right):
    fit, expected = (bh.fit(f"y ~ {right}", own.assign(typed=D.dose)) for own in (SINGLE, D))
    pd.testing.assert_series_equal(fit.params, expected.params)


def test_arithmetic_is_on_the_stored_values():
    assert bh.fit("y ~ dose", SINGLE).params.equals(bh.fit("y ~ dose", SINGLE.astype({"dose": float})).params)


def test_effects_points_and_descriptions():
    fit = bh.fit("y ~ x | dose", SINGLE)
    assert fit.fixed_effects()["dose"].index.tolist() == [0.1, 0.2, 0.7, 3.1]
    close(fit.predict(D), fit.fitted)
    for right in ("x*C(dose)", "x*I(dose <= 0.2)"):
        for dose in (0.2, np.float32(0.2)):
            expected = bh.fit(f"y ~ {right}", D).slope("x", {"dose": 0.2})
            close(bh.fit(f"y ~ {right}", SINGLE).slope("x", {"dose": dose}).estimate, expected.estimate)
    (facts,) = contents(open_source(SINGLE[["dose"]]), "").to_dict()["columns"]
    assert (facts["min"], facts["max"]) == (0.1, 3.1)


def test_a_fraction_with_more_digits_than_the_column_holds():
    double = D.assign(dose=(D.t % 3 + 1) / 3)
    single = double.astype({"dose": "float32"})
    fit, expected = (bh.fit("y ~ C(dose, ref=2/3)", own, where="dose != 1/3") for own in (single, double))
    close(fit.params, expected.params)
    close(expected.predict(single[D.t % 3 > 0]), expected.fitted)


def test_extremes_and_ids_are_left_as_they_are():
    assert rounded(np.array([1e-10, 1e10]), 16).tolist() == [1e-10, 1e10]
    assert as_typed(np.float32([123456792, 1e20]), 32).tolist() == [123456792, 1e20]
