import inspect
import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import betahat as bh
from betahat.cli.options import HYPOTHESES, MODEL, QUESTIONS, READING, TABLE
from betahat.files import ReadOptions
from betahat.options.fits import ReadingOptions
from betahat.options.tables import TableOptions
from examples import WAGE_IV, choices, close, design, panel

DOCS = Path(__file__).parents[2] / "docs"
COMMANDS = ["fit", "run", "plan", "predict", "diagnose", "describe", "datasets"]
RESULTS = [
    "fit 'y ~ x + [e ~ z1 + z2]' d.csv -t x=1",
    "run m.bh",
    "run m.bh --only-table",
    "plan 'y ~ x | id' d.csv",
    "plan m.bh",
    "diagnose 'y ~ x' d.csv",
    "describe d.csv",
    "datasets",
    "datasets mroz",
]


def test_the_first_example(betahat):
    line = f'fit "{WAGE_IV}" mroz --test "H0: b2 + b3 = 1" --test "H1: educ > 0"'
    found = betahat(line + " --format json").json
    assert (found["estimator"], found["nobs"]) == ("2SLS", 428)
    assert (round(found["params"]["educ"], 6), round(found["std_errors"]["educ"], 6)) == (0.061397, 0.031437)
    close(found["tests"][1]["pvalue"], found["pvalues"]["educ"] / 2)
    assert betahat(line).out == str(bh.fit(f"{WAGE_IV}\nH0: b2 + b3 = 1\nH0: educ <= 0", "mroz")) + "\n"


def test_every_option_of_the_library_is_offered():
    model, reading, table = (
        {option.name for option in group} for group in ((*MODEL, *HYPOTHESES, *QUESTIONS), READING, TABLE)
    )
    assert model | reading == set(inspect.signature(bh.fit).parameters) - {"spec", "data", "functions"}
    assert reading == set(ReadingOptions.__annotations__) == set(vars(ReadOptions()))
    assert table == set(TableOptions.__annotations__)


@pytest.mark.parametrize(("flags", "cure"), [("--where 'x > 0' --where 'p > 2'", "&"), ("-o a -o b", "once")])
def test_an_option_given_twice_does_not_lose_its_first_value(betahat, flags, cure):
    done = betahat(f"fit 'y ~ x' d.csv {flags}")
    assert done.status == 2 and "more than once" in done.err and cure in done.err


def test_model_options_reach_the_fit(betahat):
    spec = "y ~ lag(x) + [e ~ z1 + z2]"
    options = {"vcov": "cluster(id)", "method": "liml", "weights": "1/wt", "where": "p > 2", "time": "t", "unit": "id"}
    flags = " ".join(f"--{name} '{value}'" for name, value in options.items())
    assert betahat(f"fit '{spec}' d.csv {flags} --format json").json == bh.fit(spec, "d.csv", **options).to_dict()
    assert betahat("plan 'y ~ x' d.csv --stream --format json").json["nobs"] is None


def test_reading_options_reach_the_file(betahat):
    text = "y|x\nnote|note\ny|größe\n1,000|1\n3,000|2\n5,000|3\n-99|4\n9,000|?\n"
    Path("t.txt").write_bytes(text.encode("cp850"))
    flags = "--header 3 --sep pipe --decimal comma --encoding cp850 --missing -99 --missing ?"
    close(list(betahat(f"fit 'y ~ größe' t.txt {flags} --format json").json["params"].values()), [-1, 2])
    with pd.ExcelWriter("b.xlsx") as book:
        for rows in (10, 20):
            panel()[:rows].to_excel(book, sheet_name=f"n{rows}")
    assert [betahat(f"fit 'y ~ x' b.xlsx --sheet {s} --format json").json["nobs"] for s in ("n10", 2)] == [10, 20]
    assert "sheet: is written --sheet" in betahat("fit 'y ~ x' b.xlsx").err


@pytest.mark.parametrize("line", RESULTS)
def test_every_result_in_every_format(betahat, line):
    shown = {name: betahat(f"{line} --format {name}") for name in ("text", "json", "markdown", "latex", "html")}
    assert all(done.status == 0 and not done.err for done in shown.values())
    assert len({done.out for done in shown.values()}) == 5
    assert shown["json"].json and shown["html"].out.startswith("<!DOCTYPE html>")
    assert max(map(len, shown["text"].out.splitlines())) <= 80 and "\x1b" not in shown["text"].out


@pytest.mark.parametrize("line", [*RESULTS, "describe grunfeld"])
def test_every_json_field_is_documented(betahat, line):
    named_by_user = {"params", "std_errors", "tstats", "pvalues", "conf_int", "dropped", "commonest", "critical_values"}

    def fields(value, key=""):
        if isinstance(value, dict) and key not in named_by_user and not (key == "columns" and "datasets" in line):
            yield from () if key in ("models", "first_stage") else value
            yield from (found for name, inner in value.items() for found in fields(inner, name))
        elif isinstance(value, list):
            yield from (found for inner in value for found in fields(inner))

    documented = set(re.findall(r"`(\w+)`", (DOCS / "command-line.md").read_text(encoding="utf-8")))
    assert set(fields(betahat(f"{line} --format json").json)) <= documented


@pytest.mark.parametrize("command", ["fit", "diagnose"])
@pytest.mark.parametrize(
    "model",
    ["'y ~ x + I(2*x)'", "'x ~ I(2*x)'", "'y ~ x' --where 'id == 0 & t < 2'", "'y ~ [x ~ I(x + 0*z1)]'", "'y ~ 1'"],
)
def test_what_is_undefined_is_null_or_a_plain_error(betahat, command, model):
    done = betahat(f"{command} {model} d.csv --format json")
    assert done.err.startswith("Error: ") if done.status else done.json


def test_output_takes_its_format_from_its_name(betahat):
    assert betahat("fit 'y ~ x' d.csv -o r.json") == (0, "", "")
    assert json.loads(Path("r.json").read_text())["nobs"] == 96
    betahat("fit 'y ~ x' d.csv -o r.json --format latex")
    assert r"\toprule" in Path("r.json").read_text()


@pytest.mark.parametrize(
    "line",
    [
        "fit 'y ~ x' d.txt -o ./d.txt",
        "fit 'y ~ x' d.txt -o link.html",
        "fit 'y ~ x' d.txt --report link.html -o new.txt",
        "plan 'y ~ x' d.txt -o d.txt",
        "diagnose 'y ~ x' d.txt -o d.txt",
        "describe d.txt -o d.txt",
        "predict 'y ~ x' d.csv -o d.csv",
        "predict 'y ~ x' d.csv --new d.txt -o d.txt",
        "run m.bh --table new.tex --table d.csv",
        "run m.bh -o m.bh",
        "plan m.bh -o m.bh",
        "run m.bh --table new.tex -o new.tex",
        "run m.bh --table new.tex --table new.doc",
        "run m.bh --table new.tex --table absent/new.md",
        "run m.bh --table new.tex --keep absent",
        "fit 'y ~ x' d.csv -t absent=0 -o d.txt",
    ],
)
def test_a_refusal_leaves_every_file_as_it_was(betahat, line):
    Path("d.txt").write_bytes(Path("d.csv").read_bytes())
    Path("link.html").symlink_to("d.txt")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = betahat(line)
    assert (done.status, done.out) == (1, "")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("fit 'y ~ xx' d.csv", 1, "y ~ xx\n        ^^"),
        ("fit 'y ~ x' e.csv", 1, "Did you mean d.csv?"),
        ("fit 'y ~ x'", 1, "Name the data after the model"),
        ("fit d.csv 'y ~ x'", 1, "The model comes before the data"),
        ("fit m.bh", 1, "betahat run m.bh"),
        ("fit y ~ x d.csv", 2, "in quotes"),
        ("fit 'y ~ x' d.csv --vcv HC1", 2, "--vcov"),
        ("fit 'y ~ x' d.csv --format xml", 2, "markdown"),
        ("fit 'y ~ x' d.csv -o r.xlsx", 1, "cannot write a .xlsx file"),
        ("fit 'y ~ x' d.csv -o .", 1, "it is a folder"),
        ("fit 'y ~ x' d.csv --report r.pdf", 1, "End its name in .html"),
        ("run 'y ~ x'", 1, "betahat fit"),
        ("run m.bh --stars many", 1, "--stars takes levels"),
        ("run m.bh --label x", 1, "--label takes a name"),
        ("plan m.bh --vcov HC1", 1, "set in the file itself"),
        ("predict 'y ~ x' d.csv --level 0.9", 1, "Add --interval"),
        ("predict 'y ~ x' d.csv --new mroz", 1, "needs x"),
        ("predict 'y ~ x' - --new -", 1, "not both"),
        ("predict 'y ~ x' d.csv -o p.xlsx", 1, "End the name in .csv"),
        ("predict 'y ~ x' d.csv --new d.csv --new-option tab=1", 1, "has no tab"),
        ("datasets mros", 1, "Did you mean mroz?"),
    ],
)
def test_errors_name_the_cure(betahat, line, status, message):
    done = betahat(line)
    assert (done.status, done.out) == (status, "")
    assert message in done.err


@pytest.mark.parametrize(
    ("failure", "status", "message"),
    [(KeyboardInterrupt, 130, ""), (MemoryError, 1, "--stream"), (ZeroDivisionError, 70, "BETAHAT_DEBUG")],
)
def test_failures_of_other_kinds_show_no_traceback(betahat, monkeypatch, failure, status, message):
    def fail(_):
        raise failure

    monkeypatch.delenv("BETAHAT_DEBUG")
    monkeypatch.setattr("betahat.job.Job.run", fail)
    done = betahat("fit 'y ~ x' d.csv")
    assert done.status == status and message in done.err and "Traceback" not in done.err


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_has_examples_and_its_options_are_documented(betahat, command):
    done = betahat(f"{command} --help")
    assert done.status == 0 and f"Examples:\n    betahat {command}" in done.out
    assert max(map(len, done.out.splitlines())) <= 80
    flag = r"--[a-z][a-z-]+"
    assert set(re.findall(flag, done.out)) <= set(re.findall(flag, (DOCS / "command-line.md").read_text("utf-8")))


def test_version(betahat):
    assert betahat("--version") == (0, f"betahat {bh.__version__}\n", "")


def test_run_shapes_and_saves_its_table(betahat):
    flags = (
        "--title T --label 'x=Size = big' --keep x --keep 'g*' --drop 'g[c]' --order g --stars 0.5,0.001 --digits 2 "
        "--parentheses none --statistics nobs,aic --test x=0 --note N"
    )
    expected = bh.run("m.bh").table(
        title="T",
        labels={"x": "Size = big"},
        keep=["x", "g*"],
        drop="g[c]",
        order="g",
        stars=[0.5, 0.001],
        digits=2,
        parentheses=None,
        statistics=["nobs", "aic"],
        tests="x=0",
        notes="N",
    )
    assert betahat(f"run m.bh --only-table --table t.tex --table t.xlsx {flags}").out == f"{expected}\n"
    assert Path("t.tex").read_text() == expected.to_latex() + "\n" and Path("t.xlsx").exists()
    assert betahat(f"run m.bh {flags} --format json").json["table"] == expected.to_dict()


@pytest.mark.parametrize("line", ["fit 'y ~ x' d.csv -t x=0.25", "run m.bh"])
def test_report(betahat, line):
    done = betahat(f"{line} --report r.html")
    assert done.status == 0 and "Intercept" in done.out
    assert ("x = 0.25" if "fit" in line else "2SLS") in Path("r.html").read_text(encoding="utf-8")


def test_plan(betahat):
    found = betahat("plan 'y ~ x + [e ~ z1] | id' d.csv --where 't > 0' --format json").json
    roles = [found[key] for key in ("estimator", "exogenous", "endogenous", "instruments", "absorbed", "nobs")]
    assert roles == ["2SLS", ["x"], ["e"], ["z1"], ["id"], 84]
    assert {k: v["estimator"] for k, v in betahat("plan m.bh --format json").json["models"].items()} == {
        "A": "OLS",
        "B": "2SLS",
    }


def test_diagnose(betahat):
    found = betahat("diagnose 'y ~ x + w' d.csv --lags 3 --power 2 --variables x --format json").json
    assert [found[key]["df"] for key in ("breusch_godfrey", "reset", "breusch_pagan")] == [3, [1, 92], 1]


def test_predict_copies_the_rows_and_keeps_their_order(betahat):
    Path("n.csv").write_text("code;n;who;X\n007;17;=1+1;0,5\n008;;Zoë;-99\n009;19;b;-2\n", encoding="utf-8")
    done = betahat("predict 'y ~ x' d.csv --new n.csv --missing -99")
    lines = [line.rsplit(",", 1) for line in done.out.splitlines()]
    assert [line[0] for line in lines] == ["code,n,who,X", "007,17,'=1+1,0.5", "008,,Zoë,", "009,19,b,-2.0"]
    a, b = np.linalg.lstsq(design(panel().x), panel().y, rcond=None)[0]
    assert lines[2][1] == ""
    close([lines[1][1], lines[3][1]], [a + 0.5 * b, a - 2 * b], rtol=1e-13)


def test_predict_intervals(betahat):
    flags = "--keep ID --interval confidence --level 0.9 --back-transform smearing"
    assert betahat(f"predict 'log(y) ~ x' d.csv {flags} -o p.csv") == (0, "", "")
    found = pd.read_csv("p.csv", index_col="id")
    close(found, bh.fit("log(y) ~ x", panel()).predict_interval(panel(), "confidence", 0.9, "smearing"))


def test_a_system_is_fitted_planned_and_solved(betahat):
    spec = "equation a: y ~ e + x; equation b: e ~ z1 + z2"
    fit = bh.fit(spec, panel())
    close(list(betahat(f"fit '{spec}' d.csv --format json").json["params"].values()), fit.params)
    assert betahat(f"plan '{spec}' d.csv --format json").json["equations"]["a"]["instruments"] == ["z1", "z2"]
    for flags, columns, expected in (
        ("", ["prediction_a", "prediction_b"], fit.predict(panel())),
        ("--scale reduced", ["prediction_y", "prediction_e"], fit.predict(panel(), scale="reduced")),
        ("--outcome b", "prediction", fit.predict(panel())["b"]),
    ):
        close(pd.read_csv(io.StringIO(betahat(f"predict '{spec}' d.csv {flags}").out))[columns], expected)


def test_predict_on_bundled_data(betahat):
    found = pd.read_csv(io.StringIO(betahat("predict 'invest ~ value | firm' grunfeld").out))
    pd.testing.assert_frame_equal(found.drop(columns="prediction"), bh.datasets.load("grunfeld"))
    close(found.groupby("firm").prediction.mean(), found.groupby("firm").invest.mean())


def test_predict_leaves_a_singleton_blank(betahat):
    panel().assign(id=lambda d: d.id.mask(d.index == 0, 99)).to_csv("s.csv", index=False)
    found = pd.read_csv(io.StringIO(betahat("predict 'y ~ x | id' s.csv --interval prediction").out))
    assert found.loc[0, ["prediction", "upper"]].isna().all()
    close(found.prediction[1:], bh.fit("y ~ x | id", panel()[1:]).fitted)


def test_predict_settles_its_own_file(betahat):
    Path("n.csv").write_text("x,day,prediction\n1,01/02/2024,0\n2,03/02/2024,0\n")
    line = "predict 'y ~ x' d.csv --new n.csv"
    assert "already have prediction" in betahat(line).err
    assert "--new-option dates=" in betahat(f"{line} --keep day").err
    assert "\n2024-02-03," in betahat(f"{line} --keep day --new-option dates=dmy").out


def test_describe(betahat):
    Path("t.csv").write_text("x,y,g,day,ok\n1,2,a,01/02/2024,true\n2,see,b,03/04/2024,false\n6,4,b,,true\n,5,,,true\n")
    found = betahat("describe t.csv --format json").json
    x, y, g, day, ok = found["columns"]
    assert (found["rows"], x["missing"], x["mean"], x["min"], x["median"], x["max"]) == (4, 1, 3, 1, 2, 6)
    close(x["std_dev"], 7**0.5)
    assert y["type"] == "text" and "line 3 holds 'see'" in y["note"]
    assert (g["missing"], g["distinct"], g["commonest"]) == (1, 2, {"b": 2, "a": 1})
    assert day["type"] == "unreadable" and "dates: dmy" in day["note"]
    assert (ok["type"], ok["mean"]) == ("boolean", 0.75)
    day = betahat("describe t.csv --dates dmy --format json").json["columns"][3]
    assert (day["type"], day["missing"], day["min"], day["max"]) == ("date", 2, "2024-02-01", "2024-04-03")


def test_describe_awkward_columns(betahat):
    columns = {"none": [np.nan] * 2, "inf": [1, np.inf], "lists": [[1], [2]], "c": pd.Categorical([None, None], ["a"])}
    pd.DataFrame(columns).to_parquet("t.parquet")
    none, infinite, lists, empty = betahat("describe t.parquet --format json").json["columns"]
    assert (none["mean"], infinite["mean"], lists["type"], empty["missing"]) == (None, 1, "unreadable", 2)
    assert "inf has 1 infinite value" in betahat("describe t.parquet").out


def test_describe_refuses_a_broken_file(betahat):
    Path("t.csv").write_text("a,b\n1,2\n1,2\n1,2,3,4\n1,2\n")
    done = betahat("describe t.csv")
    assert done.status == 1 and "line 4" in done.err


@pytest.mark.parametrize(
    ("line", "cure"),
    [
        ("fit y~x --data d.csv", "after the model"),
        ("fit y~x d.csv --robust", "--vcov robust"),
        ("fit d.csv y~x", "model comes before the data"),
    ],
)
def test_habits_from_other_tools_are_told_the_cure(betahat, line, cure):
    assert cure in betahat(line).err


def test_run_takes_the_short_form_of_test(betahat):
    assert "H0: x = 2" in betahat("run m.bh --only-table -t x=2").out


def test_a_likelihood_from_the_command_line(betahat):
    d = choices()
    d.to_csv("c.csv", index=False)
    fit = bh.fit("o ~ x + g", d, method="ologit")
    shown = betahat("fit 'o ~ x + g' c.csv --method ologit -t 'cut1 = 0' --format json").json
    close(list(shown["params"].values()), fit.params)
    assert shown["tests"][0]["df"] == [1, None]

    def predicted(flags):
        return pd.read_csv(io.StringIO(betahat(f"predict 'o ~ x + g' c.csv --method ologit --keep id {flags}").out))

    close(predicted("")[[f"probability_{j}" for j in range(4)]], fit.predict(d))
    close(predicted("--scale link").prediction, fit.predict(d, scale="link"))
    close(predicted("--interval confidence --outcome 2").upper, fit.predict_interval(d, "confidence", outcome=2).upper)


def test_hypotheses_are_tested_by_each_method_asked_for(betahat):
    fit = bh.fit("inlf ~ educ + city", "mroz", method="logit")
    expected = [fit.test(text, method).to_dict() for text in ("educ", "city") for method in ("wald", "lr", "lm")]
    line = "fit 'inlf ~ educ + city' mroz --method logit -t educ -t city --test-method Wald,LR --test-method lm"
    assert betahat(f"{line} --format json").json["tests"] == expected
    assert betahat(f"{line} --report r.html").out.count("likelihood ratio") == 2
    assert Path("r.html").read_text("utf-8").count("likelihood ratio") == 2
    assert "The choices are wald, lr and lm" in betahat(f"{line},score").err


def test_a_file_names_its_methods_and_the_command_line_overrides_them(betahat):
    Path("t.bh").write_text(
        "data: mroz\ntest_method: wald, lr  # both\nmodel A: inlf ~ educ + city\n  method: logit\n  H0: city = 0\n"
        "model B: log(wage) ~ city + [educ ~ motheduc]\n  test_method: ar\n  H0: educ = 0\n"
    )
    found = betahat("run t.bh --format json").json
    rows = {row[0]: row[1:] for row in found["table"]["rows"] if row[0].startswith("H0")}
    assert list(rows) == ["H0: city = 0 (Wald)", "H0: city = 0 (LR)", "H0: educ = 0 (AR)"]
    assert rows["H0: city = 0 (LR)"] == [f"{found['models']['A']['tests'][1]['chi2']:.2f}", ""]
    plain = betahat("run t.bh --test-method wald --format json").json
    assert [test["method"][:4] for model in plain["models"].values() for test in model["tests"]] == ["Wald"] * 2


def test_a_table_of_effects_and_a_hypothesis_about_them(betahat):
    Path("t.bh").write_text("data: mroz\nkidslt6 ~ educ + city\nmethod: ologit\nH0: effect(city, outcome=1) = 0\n")
    found = betahat("run t.bh --show effects --outcome 1 --stars none --digits 5 --format json").json
    (model,) = found["models"].values()
    effect = model["marginal_effects"]["1"]["city"]
    assert ["city", f"{effect['estimate']:.5f}"] in found["table"]["rows"]
    close(model["tests"][0]["pvalue"], effect["pvalue"])


def test_a_multinomials_columns_say_what_they_hold(betahat):
    fit = bh.fit("kidslt6 ~ educ", "mroz", method="mlogit")
    line, mroz = "predict 'kidslt6 ~ educ' mroz --method mlogit --keep educ", bh.datasets.load("mroz")
    indexes, one = (
        pd.read_csv(io.StringIO(betahat(f"{line} {flags}").out), index_col="educ")
        for flags in ("--scale link", "--outcome 2")
    )
    assert list(indexes) == ["index_1", "index_2", "index_3"] and list(one) == ["probability_2"]
    close(indexes, fit.predict(mroz, scale="link"))
    close(one.probability_2, fit.predict(mroz)[2])
    assert "no category 9" in betahat(f"{line} --outcome 9").err
    assert "Leave it out" in betahat("predict 'y ~ x' d.csv --outcome 1").err


def test_predict_gives_the_probabilities_of_choice(betahat):
    d = panel().assign(best=lambda d: 1 * (d.z3 == d.groupby("id").z3.transform("max")))
    d.to_csv("c.csv", index=False)
    found = pd.read_csv(io.StringIO(betahat("predict 'best ~ x | id' c.csv --method clogit").out))
    close(found.prediction, bh.fit("best ~ x | id", d, method="clogit").fitted)


def test_fit_shows_odds_ratios(betahat):
    line = "fit 'inlf ~ educ' mroz --method logit -t educ --show ratios"
    ratio = f"{np.exp(bh.fit('inlf ~ educ', 'mroz', method='logit').params['educ']):.3f}***"
    assert ratio in (text := betahat(line).out) and text.count("H0: educ") == 1
    assert ["educ", ratio] in betahat(f"{line} --format json").json["ratios"]["rows"]
    assert "has no ratios" in betahat("fit 'y ~ x' d.csv --show ratios").err


def test_each_line_about_one_model_is_a_flag(betahat, tmp_path):
    lines = {"restrict": "gap + p = 1", "estimate": "2 b2", "chow": "t > 3", "predict": "gap=1", "level": "0.9"}
    lines |= {"show": "anova, criteria"}
    text = "data: d.csv\nlet gap = x - w\ny ~ gap + p\n" + "".join(f"{name}: {own}\n" for name, own in lines.items())
    (tmp_path / "q.bh").write_text(text)
    flags = " ".join(f"--{name} '{own}'" for name, own in lines.items())
    found = betahat(f"fit 'y ~ gap + p' d.csv --let 'gap = x - w' {flags} --format json").json
    assert found == betahat("run q.bh --format json").json["models"]["(1)"] and found["estimates"]


def test_fit_splits_saves_draws_and_reports(betahat, tmp_path):
    line = "fit 'y ~ x' d.csv --by g --save rows.csv --plot p.svg --draw 'coefficients(x)' --report r.html --title Mine"
    assert list(betahat(f"{line} --format json").json["models"]) == ["a", "b", "c"]
    rows = pd.read_csv("rows.csv")
    np.testing.assert_allclose(rows.fitted, bh.fit("y ~ x*g", rows).fitted)
    assert "<h1>Mine</h1>" in (tmp_path / "r.html").read_text(encoding="utf-8") and (tmp_path / "p.svg").exists()
    for flags, cure in (("--save d.csv", "the input"), ("--draw qq", "Add --plot"), ("--save r.xlsx", ".csv")):
        assert cure in betahat(f"fit 'y ~ x' d.csv {flags}").err


def test_run_says_what_it_saved_and_keeps_its_results_apart(betahat, tmp_path):
    (tmp_path / "q.bh").write_text("data: d.csv\ny ~ x\ntable 1: Main\n  save: t.tex\n")
    done = betahat("run q.bh --folder out --only-table")
    assert "Saved out/t.tex" in done.err and done.out.startswith("Table 1: Main") and (tmp_path / "out/t.tex").exists()
    assert "Two results" in betahat("run q.bh --table t.tex").err and not (tmp_path / "t.tex").exists()
