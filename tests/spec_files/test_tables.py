import pytest

import betahat as bh
from examples import panel

D = panel()
MODELS = "data: d.csv\nlet gap = x - w\nlabel: gap = Gap\nmodel A: y ~ gap + csw0(p)\nmodel B: y ~ gap + p | g\n"


def test_a_table_has_the_options_of_python(run, tmp_path):
    lines = r"""table Main: latex(Effects on $y$)  # a comment
        models: B, A
        keep: gap, Intercept  # first, second
        estimate: Twice = 2 gap
        indicator: Controls = p
        row: Sample = "Men, #1", All, All
        group: Pool #1 = 2..3 # a comment
        note: "Model #2 is best."
        statistics: nobs, mean
        decimals: 2
        bare: yes
        save: main.tex"""
    done = run(MODELS + lines)
    right = bh.table(
        {name: done[name] for name in ("B", "A (1)", "A (2)")},
        title=bh.latex("Effects on $y$"),
        labels={"gap": "Gap"},
        keep=["gap", "Intercept"],
        estimates={"Twice": "2 gap"},
        indicators={"Controls": "p"},
        rows={"Sample": ["Men, #1", "All", "All"]},
        groups={"Pool #1": "2..3"},
        notes="Model #2 is best.",
        statistics=["nobs", "mean"],
        decimals=2,
    )
    assert done.tables["Main"].to_latex(bare=False) == right.to_latex()
    assert (tmp_path / "main.tex").read_text(encoding="utf-8").strip() == right.to_latex(bare=True)
    assert "Side by side" not in str(done) and "Table Main: Effects on y" in str(done)


def test_the_files_labels_serve_the_usual_table(run):
    done = run(MODELS)
    assert "Gap" in str(done) and "Other" in str(done.table(labels={"gap": "Other"}))


def test_tables_of_the_data_have_the_files_rows_and_clusters_unless_they_set_their_own(run):
    done = run(
        "data: d.csv\nwhere: t > 0\nvcov: cluster(id)\nlet odd = ever(id %% 2, by=id)\n"
        "table 1:\n  describe: x, log(p) # a, b\n  by: g\n"
        "table 2:\n  balance: x, w\n  by: odd\n  where: t > 1\n"
        "table 3:\n  describe: all\n  data: grunfeld\n  where: year > 1940\n"
    )
    balance = bh.balance(D, "x, w", by="odd", let="odd = ever(id %% 2, by=id)", where="t > 1", vcov="cluster(id)")
    right = [bh.describe(D, "x, log(p)", by="g", where="t > 0"), balance, bh.describe("grunfeld", where="year > 1940")]
    assert list(map(str, done.tables.values())) == list(map(str, right)) and "not odd" in str(balance)


@pytest.mark.parametrize(
    ("lines", "cure"),
    [
        ("models: C", "no model C"),
        ("label: gap\nlabel: p = Price", "m.bh:7:.*a name, = and a value"),
        ("decimals: two", "whole number"),
        ("title: A\ntitle: B", "more than once"),
        ("describe: x\nmodels: A", "not both"),
        ("describe: x\nkeep: x", "no option keep"),
        ("balance: x", "groups"),
        ("keep: nothing", "nothing"),
    ],
)
def test_refusals(run, lines, cure):
    with pytest.raises(bh.Error, match=cure):
        run(f"{MODELS}table 1:\n{lines}\n")


def test_wording_keeps_its_number_signs(run):
    done = run(f"title: Set #3  # draft\n{MODELS}table 1: Problem #2\nlabel: p = Avg. # of years\t# p\n")
    assert (done.title, done.tables["1"].title) == ("Set #3", "Problem #2")
    assert "Avg. # of years" in done.tables["1"].to_frame().index


def test_a_table_takes_a_models_first_stage_and_reduced_form(run):
    done = run("data: d.csv\nmodel IV: y ~ [e ~ z1]\ntable 1:\nmodels: IV first stage, IV reduced form, IV\n")
    found = done.tables["1"].tidy()["estimate"]
    assert found["IV reduced form", "z1"] / found["IV first stage", "z1"] == pytest.approx(found["IV", "e"])
    with pytest.raises(bh.Error, match=r"m\.bh:7:.*instrument"):
        run(f"{MODELS}table 1:\nmodels: B first stage\n")
