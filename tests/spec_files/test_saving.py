import numpy as np
import pandas as pd
import pytest

import betahat as bh
from examples import choices, close, panel

D = panel()


def test_residuals_are_saved_beside_every_row_of_the_data(run, tmp_path):
    done = run("data: d.csv\ny ~ x\nwhere: t > 1\nsave: out/rows.csv\n")
    rows, fit = pd.read_csv(tmp_path / "out/rows.csv"), bh.fit("y ~ x", D[D.t > 1])
    assert done.outputs == (tmp_path / "out/rows.csv",) and list(rows) == [*D, "fitted", "residual"]
    close(rows.residual[D.t > 1], fit.residuals)
    close((rows.fitted + rows.residual).dropna(), D.y[D.t > 1])
    assert rows.fitted[D.t <= 1].isna().all()
    run("data: out/rows.csv\nresidual^2 ~ x\nsave: again.csv\n")
    assert list(pd.read_csv(tmp_path / "again.csv"))[-3:] == ["residual", "fitted_2", "residual_2"]


def test_groups_share_their_columns_and_formulas_do_not(run, tmp_path):
    run("data: d.csv\ny ~ sw(x, w)\nby: g\nsave: rows.csv\n")
    rows = pd.read_csv(tmp_path / "rows.csv")
    close(rows.residual_2, bh.fit("y ~ w*g", D).residuals, atol=1e-10)
    close(rows.fitted_1, bh.fit("y ~ x*g", D).fitted)


def test_categories_and_equations_have_a_column_each(run, tmp_path):
    choices().to_csv(tmp_path / "c.csv", index=False)
    run("data: c.csv\no ~ x\nmethod: ologit\nsave: rows.csv\n")
    close(pd.read_csv(tmp_path / "rows.csv").filter(like="fitted_").sum(axis=1), np.ones(len(choices())))
    run("data: d.csv\nequation a: y ~ x\nequation b: e ~ w\nsave: rows.csv\n")
    rows = pd.read_csv(tmp_path / "rows.csv")
    close(rows.fitted_b + rows.residual_b, D.e)


def test_another_folder_takes_all_that_is_saved(run, tmp_path):
    done = run("data: d.csv\ny ~ x\nsave: rows.csv\ntable 1:\nsave: t.md, t.tex", folder=tmp_path / "new")
    assert sorted(path.name for path in (tmp_path / "new").iterdir()) == ["rows.csv", "t.md", "t.tex"]
    assert len(done.outputs) == 3 and not (tmp_path / "rows.csv").exists()


@pytest.mark.parametrize(
    ("name", "cure"),
    [
        ("../out.csv", "within its own folder"),
        ("{outside}/out.csv", "within its own folder"),
        ("link/out.csv", "within its own folder"),
        ("~/out.csv", "within its own folder"),
        ("d.csv", "would change the input"),
        ("first.csv", "Two results"),
        ("m.bh", "format"),
        ("script.py", "format"),
    ],
)
def test_nothing_is_written_if_any_place_is_refused(run, tmp_path, tmp_path_factory, name, cure):
    outside = tmp_path_factory.mktemp("outside")
    (tmp_path / "link").symlink_to(outside)
    with pytest.raises(bh.Error, match=cure):
        run(f"data: d.csv\ny ~ x\nsave: first.csv\ntable 1:\nsave: {name.format(outside=outside)}\n")
    assert not (tmp_path / "first.csv").exists() and not list(outside.iterdir())
    assert pd.read_csv(tmp_path / "d.csv").shape == D.shape


def test_residuals_that_are_not_of_the_rows_are_refused(run):
    with pytest.raises(bh.DataError, match="for each id"):
        run("data: d.csv\ny ~ x\nmethod: between\nunit: id\nsave: rows.csv\n")


def test_a_list_of_names(run):
    done = run("""data: d.csv\ny ~ x\ntable 1:\nmodels: all\nsave: "a, #1.md", 'b.md', c d.md # e.md\n""")
    assert [path.name for path in done.outputs] == ["a, #1.md", "b.md", "c d.md"]
    with pytest.raises(bh.SpecError, match="commas"):
        run("data: d.csv\ny ~ x\ntable 1:\nsave: a.tex b.docx\n")
