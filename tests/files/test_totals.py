import numpy as np
import pandas as pd
import pytest

import betahat as bh
from betahat.cli import execute
from betahat.errors import DataError
from betahat.files import datafile, text


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    columns = {"y": rng.normal(5, 1, 40).round(2), "x": rng.integers(20, 60, 40), "rate": rng.random(40).round(3)}
    return pd.DataFrame({"place": [f"county {i}" for i in range(40)], "year": 2020, **columns})


@pytest.fixture(params=["csv", "streamed", "xlsx"])
def fit(request, tmp_path, monkeypatch):
    def fit(parts, formula="y ~ x", **options):
        table = pd.concat([part if isinstance(part, pd.DataFrame) else pd.DataFrame([part]) for part in parts])
        table = table[["place", "year", "y", "x", "rate"]]
        if request.param == "xlsx":
            table.to_excel(path := tmp_path / "t.xlsx", index=False)
        else:
            table.to_csv(path := tmp_path / "t.csv", index=False)
        return bh.fit(formula, path, stream=request.param == "streamed", **options)

    monkeypatch.setattr(datafile, "BATCH_BYTES", 400)
    monkeypatch.setattr(text, "FIRST_BLOCK_BYTES", 300)
    monkeypatch.setattr(text, "BLOCK_BYTES", 400)
    return fit


def sums(rows, **others):
    return {"y": round(rows.y.sum(), 2), "x": rows.x.sum(), **others}


@pytest.mark.parametrize("label", ["Whole country", None])
def test_sums_at_either_end(rows, fit, label):
    total = sums(rows, place=label, year=2020, rate=round(rows.rate.mean(), 3))
    with pytest.raises(DataError, match=r" 2: this row holds the sum of the others in y and x, and totals"):
        fit([total, rows])
    with pytest.raises(DataError, match=r" 42: this row holds the sum"):
        fit([rows, total])


def test_sums_over_subtotals_or_at_both_ends(rows, fit):
    groups = [part for group in (rows[:9], rows[9:25], rows[25:]) for part in (group, sums(group))]
    with pytest.raises(DataError, match=r" 45: this row holds the sum"):
        fit([*groups, sums(rows)])
    with pytest.raises(DataError, match=r" 2: this row holds the sum"):
        fit([sums(rows), rows, sums(rows)])


def test_rounded_sums(rows, fit):
    with pytest.raises(DataError, match="total"):
        fit([rows, {"y": round(rows.y.sum())}], "y ~ 1")
    with pytest.raises(DataError, match="total"):
        fit([rows.round({"y": 0}), sums(rows) | {"x": 40}])


def test_sums_above_other_summaries_and_notes(rows, fit):
    mean = {"place": "Mittel", "y": rows.y.mean(), "x": rows.x.mean()}
    with pytest.raises(DataError, match=r" 42: .*total"):
        fit([rows, sums(rows, place="Land"), mean, *[{"place": "A note"}] * 6])


def test_sums_below_another_summary(rows, fit):
    with pytest.raises(DataError, match=r" 43: .*total"):
        fit([rows, {"place": "Mittel", "y": rows.y.mean(), "x": rows.x.mean()}, sums(rows, place="Land")])


def test_sums_in_columns_that_the_model_does_not_use(rows, fit):
    with pytest.raises(DataError, match="in y and x"):
        fit([rows, sums(rows, rate=0.5)], "rate ~ 1")


def test_sums_of_a_long_file(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30_000, 2)).round(4), columns=["y", "x"])
    pd.concat([table.sum().round(4).to_frame().T, table]).to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(DataError, match=r"line 2: .*total"):
        bh.fit("y ~ x", tmp_path / "t.csv")


def test_totals_can_be_kept(rows, fit):
    parts = [rows, sums(rows, place="Total")]
    assert fit(parts, totals="keep").nobs == 41
    left_out = fit(parts, totals="keep", where='place != "Total"')
    assert left_out.params.to_numpy() == pytest.approx(np.polyfit(rows.x, rows.y, 1)[::-1])


def test_totals_can_be_kept_in_a_spec_file_and_on_the_command_line(save, capsys):
    path = save("f,y\na,1\nb,2\nc,4\nTotal,7\n")
    assert bh.run(save("data: t.csv\ntotals: keep\ny ~ 1\n", "t.bh"))[0].nobs == 4
    execute(["fit", "y ~ 1", str(path), "--totals", "keep"])
    assert "3.5" in capsys.readouterr().out


@pytest.mark.parametrize(
    "column",
    [
        [1, 2, 3],
        [1, 1, *2 ** np.arange(1, 20)],
        2 ** np.arange(25),
        1.5 ** np.arange(40),
        np.arange(1, 6),
        [317, *[7, 6] * 49],
        [5000.25, 0, 5000.25, 0, 5000.25],
        0.5 ** np.arange(12),
        [5000.25, 0, 0, 5000.25, 0, 0],
        [0] * 9,
        [np.inf, -np.inf, 1e308, 1e308, 1, 2],
        np.array([1, 2, 4, 7]) / 3,
        np.sin(np.arange(17) * np.pi / 6),
    ],
)
def test_columns_that_only_happen_to_add_up(tmp_path, column):
    pd.DataFrame({"a": column, "b": column}).to_csv(tmp_path / "t.csv", index=False)
    assert len(bh.read(tmp_path / "t.csv")) == len(column)


@pytest.mark.parametrize("count", [3, 5, 8])
def test_small_tables_are_not_refused_by_accident(tmp_path, count):
    rng = np.random.default_rng(count)
    for _ in range(25):
        whole = rng.integers(0, [2, 2, 5, 20], (count, 4))
        pd.DataFrame(np.c_[whole, whole - whole.mean(axis=0)]).add_prefix("x").to_csv(tmp_path / "t.csv", index=False)
        assert len(bh.read(tmp_path / "t.csv")) == count
