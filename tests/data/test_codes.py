import pickle

import numpy as np
import pandas as pd
import pytest

import betahat as bh
from betahat.files import datafile, text


@pytest.fixture
def tiny_batches(monkeypatch):
    monkeypatch.setattr(datafile, "BATCH_BYTES", 100)
    monkeypatch.setattr(text, "FIRST_BLOCK_BYTES", 200)
    monkeypatch.setattr(text, "BLOCK_BYTES", 200)


@pytest.fixture
def save(tmp_path):
    def save(codes, name="t.csv"):
        rng = np.random.default_rng(0)
        table = pd.DataFrame({"y": rng.normal(size=60), "x": rng.normal(size=60), "code": np.repeat(codes, 20)})
        (table.to_csv if name == "t.csv" else table.to_excel)(tmp_path / name, index=False)
        return tmp_path / name

    return save


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
@pytest.mark.parametrize(("first", "second"), [("1.1", "1.10"), ("10E1", "1E2")])
@pytest.mark.parametrize(
    ("formula", "options"),
    [("y ~ x | code", {}), ("y ~ C(code)", {}), ("y ~ x", {"vcov": "cluster(code)"}), ("y ~ lag(x)", {"unit": "code"})],
)
def test_codes_that_are_one_number_are_refused_as_levels(save, name, first, second, formula, options):
    with pytest.raises(bh.DataError, match=f"both {first} and {second},"):
        bh.fit(formula, save([first, "7", second], name), **options)


@pytest.mark.parametrize("codes", [["1.1", "7", "1.10"], ["7", "1.1", "1.10"]])
def test_codes_in_different_batches(save, tiny_batches, codes):
    with pytest.raises(bh.DataError, match=r"1\.1 and 1\.10"):
        bh.fit("y ~ x", save(codes), vcov="cluster(code)", stream=True)


def test_a_late_stray_is_still_named(save, tiny_batches):
    with pytest.raises(bh.DataError, match="line 42: column code holds 'refused'"):
        bh.fit("y ~ x", save(["1.1", "7", "refused"]), vcov="cluster(code)", stream=True)


def test_as_a_regressor_they_are_numbers(save):
    path = save(["1.1", "7", "1.10"])
    table, fit = pd.read_csv(path), bh.fit("y ~ code", path)
    assert fit.params.to_numpy() == pytest.approx(np.polyfit(table.code, table.y, 1)[::-1])
    with pytest.raises(bh.DataError, match=r"1\.10"):
        fit.with_vcov("cluster(code)")


@pytest.mark.parametrize(
    ("codes", "term", "levels"),
    [
        (["1.1", "7", "1.10"], "number(code)", 2),
        (["c1.1", "c7", "c1.10"], "code", 3),
        (["true", "false", "true"], "code", 2),
        (["1", "7", "1.0"], "code", 2),
        (["0.0", "7", "-0.0"], "code", 2),
        ([".5", "7", "0.5"], "code", 2),
    ],
)
def test_the_cures_and_plain_numbers(save, codes, term, levels):
    assert len(bh.fit(f"y ~ C({term})", save(codes)).params) == levels
    fit = pickle.loads(pickle.dumps(bh.fit(f"y ~ x | {term}", save(codes))))
    assert fit.df_resid == 59 - levels
