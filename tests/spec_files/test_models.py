import json
import pickle

import pytest

import betahat as bh
from examples import close, panel

D = panel()


def test_groups_and_steps_make_several_models(run):
    done = run("data: d.csv\nmodel A: y ~ x\n  by: g\nmodel B: c(y, e) ~ sw(x, w)\nw ~ csw(x, p)\nw ~ z1\n")
    assert list(done) == ["A a", "A b", "A c", "B (1)", "B (2)", "B (3)", "B (4)", "(3) (1)", "(3) (2)", "(4)"]
    close(done["A b"].std_errors, bh.fit("y ~ x", D[D.g == "b"]).std_errors)
    close(done["B (4)"].params, bh.fit("e ~ w", D).params)


def test_a_definition_holds_for_the_whole_file_and_can_split_it(run):
    done = run("data: d.csv\nlet late = t > 3\nmodel A: y ~ gap\n  by: late\nlet gap = x - w\n")
    close(done[1].params, bh.fit("y ~ I(x - w)", D[D.t > 3]).params)


def test_many_groups_print_a_line_each(run):
    done = run("data: d.csv\nlet cell = 2 * id + (t > 3)\ny ~ x\nby: cell\n")
    assert len(done) == 24 and len(str(done).splitlines()) < 40


def test_lines_above_the_first_model_are_asked_of_each(run):
    text = "data: d.csv\nlevel: 0.9\nshow: first stage\npredict: x=1, e=2\nmodel A: y ~ x\nmodel B: y ~ x + [e ~ z1]\n"
    first, second = json.loads(json.dumps(run(text).to_dict()))["models"].values()
    assert [first["predictions"][0]["at"], second["predictions"][0]["at"]] == [{"x": 1}, {"x": 1, "e": 2}]
    assert "first_stage_fits" in second and "first_stage_fits" not in first and first["level"] == 0.9


def test_comparisons_and_series(run):
    done = run(
        "title: Inflation  # draft\ndata: usmacro\ntime: quarter\nlet lc = log(realcons)\n"
        "series: unemp, lc, trend=trend, lags=2\ncointegration: lc, log(realdpi)\n"
        "model Small: infl ~ unemp\nmodel Large: infl ~ unemp + tbilrate\ncompare: Small, Large\n"
    )
    right = bh.series("log(realcons)", "usmacro", "trend", 2, time="quarter")
    close(done.series[1]["adf"].statistic, right["adf"].statistic)
    assert len(done.series) == 3 and done.title == "Inflation" == str(done).splitlines()[1]
    found = json.loads(json.dumps(pickle.loads(pickle.dumps(done)).to_dict(), allow_nan=False))
    close(found["comparisons"][0]["tests"][0]["F"], done["Large"].test("tbilrate = 0").F)
    assert found["comparisons"][0]["best"] == done.comparisons[0].best == "Large"


def test_a_file_of_series_needs_no_model(run, tmp_path):
    done = run("data: usmacro\ntime: quarter\nseries: unemp\n")
    assert not done and "unit root" in str(done)
    done.report(tmp_path / "r.html")
    assert "<img" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_options_that_are_indented_under_a_series_are_its_own(run):
    done = run('data: usmacro\ntime: quarter\nmodel A:\n  unemp ~ 1\n\nseries: unemp\n  where: quarter >= "1990Q1"\n')
    assert (done["A"].nobs, done.to_dict()["series"][0]["nobs"]) == (203, 79)


def test_a_series_indented_under_a_model_is_of_its_rows(run):
    text = (
        "data: usmacro\ntime: quarter\nmodel A: infl ~ 1\n  where: unemp > 0 & year(quarter) > 1980\n{}series: infl\n"
    )
    own, whole = (run(text.format(indent)).to_dict()["series"][0]["nobs"] for indent in ("  ", ""))
    assert own < whole == 202


@pytest.mark.parametrize(
    ("text", "cure"),
    [
        ("model A: y ~ x\nmodel B: y ~ w\ncompare: A, C", "m.bh:4:10: There is no model C"),
        ("model A: y ~ x\ncompare: A, A", "listed twice"),
        ("model A: y ~ x\ncompare: A", "at least two"),
        ("title: a\ntitle: b\ny ~ x", "one title"),
        ("y ~ x\nseries: x, trendy=1", "trend=trend"),
        ("y ~ x\ncointegration: x", "two or more"),
        ("unit: id\ntime: t\ny ~ x\nseries: x", "a panel"),
        ("model A:\n  y ~ x\nrestrict: x = 1\nmodel B: y ~ x", "between two models"),
        ("model A:\n  y ~ x\n\nwhere: t > 1\ntable 1:\n  describe: x", "could be meant for either"),
        ("model A: y ~ x\nmodel B: y ~ w\ncompare: A, B\n  vcov: HC1", "compare takes no vcov"),
        ("model A: y ~ sw(x, w)\nmodel A (1): y ~ p", "Two models are called"),
    ],
)
def test_refusals(run, text, cure):
    with pytest.raises(bh.Error, match=cure):
        run(f"data: d.csv\n{text}\n")
