import io
import json
import pickle
import re
import shutil

import docx
import numpy as np
import openpyxl
import pytest

import betahat as bh
from betahat.options.tables import BalanceOptions
from betahat.reporting.tables.text import read_options
from examples import choices, close, panel
from typeset import compiled

D = panel()
SPECS = {"bare": "y ~ x", "some": "y ~ x + w", "full": "y ~ x + w + g | t"}
FITS = {name: bh.fit(spec, D) for name, spec in SPECS.items()}
SPLIT = {
    f"{name}{half}": bh.fit(spec, D, where=f"id %% 2 == {half}") for half in (0, 1) for name, spec in SPECS.items()
}
PANELS = {"Panel A: Even": "*0", "Panel B: Odd": "4..6"}
HOSTILE = r"=1+1 $x_y$ \input{z} <b>&% #~^"


def rows(fits, **options):
    return {label: cells for label, *cells in bh.table(fits, **options).to_dict()["rows"]}


def mean(fit):
    return [float(cells[0]) for cells in rows(fit, statistics="mean", keep=[], omit="outcome", decimals=12).values()]


def test_the_mean_is_of_the_estimation_sample_and_weighted():
    d = D.assign(x=D.x.where(D.t > 0), id=D.id.where(D.index != 9, 99))  # row 9 is then a singleton
    used = d[(d.t > 0) & (d.p > 2) & (d.id < 99)]
    fit = bh.fit("log(y) ~ x + offset(w) | id", d, where="p > 2 | id == 99", weights="wt")
    assert fit.nobs == len(used)
    close(mean(fit), [np.average(np.log(used.y), weights=used.wt)])


def test_the_mean_in_other_families(tmp_path):
    d = choices().assign(word=lambda d: np.where(d.b, "yes", "no"), seen=lambda d: d.p.where(d.b == 1, -99))
    close(mean(bh.fit("word ~ x", d, method="logit")), [d.b.mean()])
    close(mean(bh.fit("I(10*o) ~ x", d, method="ologit")), [10 * d.o.mean()])
    close(mean(bh.fit("seen ~ d", d, method="heckman", selection="b ~ x + w")), [d.p[d.b == 1].mean()])
    close(mean(bh.fit({"a": "y ~ x", "b": "e ~ z1"}, D)), [D.y.mean(), D.e.mean()])
    close(mean(bh.fit("y ~ x", D[5:], method="between", unit="id")), [D[5:].groupby("id").y.mean().mean()])
    assert mean(bh.fit("g ~ x", d, method="mlogit")) == []
    d.to_parquet(path := tmp_path / "d.parquet")
    close(mean(bh.fit("p ~ x", path, stream=True, weights="wt")), [np.average(d.p, weights=d.wt)])


def test_clusters_are_those_of_the_sample():
    kinds = ["HC1", "cluster(id)", "CR2(t)", "cluster(id, t)"]
    found = rows([bh.fit("y ~ x", D, where="id > 1", vcov=own) for own in kinds], labels={"id": "firm"})
    assert found["Clusters"] == ["", "10", "8", ""]
    assert (found["Clusters, firm"][3], found["Clusters, t"][3]) == ("10", "8")


def test_indicators_replace_their_rows():
    fits = [*FITS.values(), bh.fit("y ~ x + w + g + C(t)", D, where="t > 2 & g != 'c'")]
    found = rows(fits, indicators={"Controls": ["w", "g"], "Years": "t"}, labels={"No": ""})
    assert (found["Controls"], found["Years"]) == (["", "Some", "Yes", "Yes"], ["", "", "Yes", "Yes"])
    assert not [label for label in found if re.match(r"w$|g\[|C\(t|t fixed", label)]
    effects = rows(FITS, show="effects", indicators={"Controls": "w"})
    assert (effects["Controls"], effects["t fixed effects"]) == (["No", "Yes", "Yes"], ["No", "No", "Yes"])
    assert "w" not in effects


def test_a_trend_and_its_levels_are_two_controls():
    fits = [bh.fit(f"y ~ x {own}", D) for own in ("", "| id", "| id[t]")]
    assert rows(fits, indicators={"Units": "id"})["Units"] == ["No", "Yes", "Yes"]
    found = rows(fits, indicators={"Trends": "id[t]"})
    assert (found["Trends"], found["id fixed effects"]) == (["No", "No", "Yes"], ["No", "Yes", "Yes"])


def test_rows_of_ones_own():
    found = rows(FITS, rows={"A": ["x", 0.25, 12000], "B": True, "C": {"full": "z", 1: None}}, decimals=1)
    assert [found[label] for label in "ABC"] == [["x", "0.2", "12,000"], ["Yes"] * 3, ["", "", "z"]]


def test_decimals_hold_throughout():
    fits = [bh.fit("y ~ I(1000*x) + [e ~ z1 + z2]", D), bh.fit("b ~ x", choices(), method="logit")]
    for beneath in ("se", "t", "p", "ci"):
        table = bh.table(fits, decimals=3, parentheses=beneath, statistics=["default", "F", "strength"], tests="e = 0")
        cells = " ".join(cell for _, *cells in table.to_dict()["rows"] for cell in cells)
        assert set(map(len, re.findall(r"\.(\d+)", cells))) == {3}


def test_panels_hold_each_models_own_figures():
    table = bh.table(SPLIT, panels=PANELS, keep="x", parentheses=None, stars=False, decimals=8).to_dict()
    first, second = (table["rows"][i : i + 2] for i in table["panels"])
    assert (table["header"], first[0][0], second[0][0]) == (["", "(1)", "(2)", "(3)"], *PANELS)
    close(first[1][1:] + second[1][1:], [fit.params["x"] for fit in SPLIT.values()], atol=1e-8)
    labels = [row[0] for row in table["rows"]]
    assert [labels.count(own) for own in ("Outcome", "t fixed effects", "Observations")] == [1, 1, 2]
    assert table["notes"] == ["Panel A: where id %% 2 == 0.", "Panel B: where id %% 2 == 1."]


def test_what_differs_between_panels_stays_in_them():
    fits = [FITS["full"], FITS["bare"], bh.fit("e ~ x", D, vcov="HC1")]
    found = bh.table(fits, panels={"A": [1, 2], "B": 3}, keep=[]).to_dict()["rows"]
    assert [cells for label, *cells in found if label == "t fixed effects"] == [["yes", "no"], ["no", ""]]
    assert [cells for label, *cells in found if label == "Outcome"] == [["y", "y"], ["e", ""]]


@pytest.mark.parametrize(
    ("other", "options", "cause"),
    [
        ("y ~ x", {"where": "t > 0"}, "different samples"),
        ("y ~ x", {"where": "t < 7"}, None),
        ("y ~ w", {"where": "t < 7", "weights": "wt"}, "different weights"),
        ("log(y) ~ x", {"where": "t < 7"}, "different outcomes"),
        ("y ~ x", {"where": "t < 7", "method": "tobit(left=21)"}, "likelihoods of different things"),
    ],
)
def test_criteria_stand_side_by_side_only_if_they_compare(other, options, cause):
    fits = [bh.fit("y ~ x + w", D, where="t < 7"), bh.fit(other, D, **options)]
    assert ("AIC" in rows(fits, statistics=["aic", "bic"])) == (cause is None)
    said = [note for note in bh.table(fits, statistics=["aic", "bic"]).notes if "AIC" in note]
    assert said == ([f"AIC and BIC are left out, because (1) and (2) have {cause}."] if cause else [])


def test_criteria_are_judged_within_each_panel():
    assert str(bh.table(SPLIT, panels=PANELS, statistics="aic")).count("AIC  ") == 2


@pytest.fixture
def paper():
    return bh.table(
        SPLIT,
        panels={"Panel A: Even": "*0", HOSTILE: "*1"},
        groups={"Pooled": [1, "some1"], HOSTILE: 3, bh.latex(r"$\ln y_{t}$"): "*"},
        headings=["a", "a", "b"],
        labels={"x": bh.latex(r"\textit{Size}, $\beta_1$"), "w": HOSTILE},
        title=bh.latex(r"100\% of $R^2$"),
        notes=[HOSTILE, bh.latex(r"See \S 2")],
        latex_label="tab:a",
    )


def test_latex_is_only_what_is_marked(paper):
    text = paper.to_latex()
    assert r"\caption{{100\% of $R^2$}}\label{tab:a}" in text and r"{\textit{Size}, $\beta_1$} &" in text
    assert r"\input{z}" not in text and "$x_y$" not in text
    assert re.findall(r"\\cmidrule\(.*?\)\{(.*?)\}", text) == ["2-4", "2-3", "4-4"]
    bare = paper.to_latex(bare=True)
    assert bare.startswith(r"\begin{tabular}") and bare.endswith(r"\end{tabular}") and bare in text
    assert pickle.loads(pickle.dumps(paper)).to_latex() == text


def test_a_mark_survives_being_joined_to_a_name_from_the_data():
    fit = bh.fit("y ~ x:g", D.assign(g=D.g.replace("a", "$a_1$")))
    table = bh.table({bh.latex("$M_1$"): fit}, labels={"x": bh.latex("$x_1$")})
    assert r"{$x_1$} × g: \$a\_1\$" in table.to_latex() and "& {$M_1$}" in table.to_latex()
    assert "x₁ × g: $a_1$" in str(table)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_and_a_very_wide_table_is_scaled(paper, tmp_path):
    wide = bh.table([FITS["bare"]] * 14, groups={"First": "1..7"}).to_latex()
    body = "\n\n".join([paper.to_latex(), wide, r"\typeout{BARE}", paper.to_latex(bare=True)])
    for packages in ("booktabs", "booktabs,graphicx"):
        assert "Overfull \\hbox" not in compiled(body, tmp_path, packages=packages).split("BARE")[0]


def test_word_holds_the_same_cells(paper, tmp_path):
    paper.save(tmp_path / "t.docx")
    document = docx.Document(tmp_path / "t.docx")
    cells = [[cell.text.replace("−", "-") for cell in row.cells] for row in document.tables[0].rows]
    assert cells[:4] == [
        ["", *["ln yt"] * 3],
        ["", "Pooled", "Pooled", HOSTILE],
        ["", "a", "a", "b"],
        ["", "(1)", "(2)", "(3)"],
    ]
    expected = paper.to_dict()
    assert [row[1:] for i, row in enumerate(cells[4:-1]) if i not in expected["panels"]] == [
        row[1:] for i, row in enumerate(expected["rows"]) if i not in expected["panels"]
    ]
    assert cells[-1][0].split("\n") == expected["notes"]
    assert [(run.text, run.font.superscript) for run in document.paragraphs[0].runs][-1] == ("2", True)
    with pytest.raises(bh.DataError, match="at most 63 columns"):
        bh.table([FITS["bare"]] * 63).save(tmp_path / "t.docx")


def test_the_other_formats_have_the_headings(paper, tmp_path):
    paper.save(tmp_path / "t.xlsx")
    sheet = openpyxl.load_workbook(io.BytesIO((tmp_path / "t.xlsx").read_bytes())).active
    assert {"B2:D2", "B3:C3"} <= set(map(str, sheet.merged_cells.ranges)) and sheet["D3"].value == HOSTILE
    assert all(cell.data_type != "f" for row in sheet for cell in row)
    assert paper.to_csv().splitlines()[1] == f",Pooled,Pooled,'{HOSTILE}"
    assert '<th colspan="2"' in paper.to_html() and "<i>Size</i>, β<sub>1</sub>" in paper.to_html()
    assert "<b>" not in paper.to_html() and "Pooled / a / (2)" in paper.to_markdown()
    assert paper.to_frame().columns[0] == ("ln y_t", "Pooled", "a", "(1)")
    assert max(map(len, str(paper).splitlines())) <= 80
    paper.save(tmp_path / "t.json")
    assert json.loads((tmp_path / "t.json").read_text()) == paper.to_dict()
    close(paper.tidy().loc[("some1", "w"), "std_error"], SPLIT["some1"].std_errors["w"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": {"A": [1, 3]}}, "not next to each other"),
        ({"groups": {"A": [1, 2], "B": [2, 3]}}, "overlap"),
        ({"groups": {"A": "ful"}}, "Did you mean full"),
        ({"groups": {"A": 0}}, "numbered from 1 to 3"),
        ({"groups": ["A"]}, "is a dict"),
        ({"panels": {"A": [1, 2]}}, "full is in no panel"),
        ({"panels": {"A": "1..3", "B": 1}}, "more than once"),
        ({"rows": {"A": [1, 2]}}, "2 entries for 3 columns"),
        ({"rows": {"A": [[], 1, 2]}}, "A cell in rows"),
        ({"headings": ["a"]}, "1 entry for 3 columns"),
        ({"indicators": {"A": "absent"}}, "has a coefficient absent"),
        ({"indicators": {"A": []}}, "no terms"),
        ({"digits": 2, "decimals": 2}, "Keep one"),
        ({"omit": "note"}, "Did you mean notes"),
        ({"latex_label": "a}b"}, "LaTeX label"),
    ],
)
def test_bad_layouts(options, message):
    with pytest.raises(bh.SpecError, match=message):
        bh.table(FITS, **options)


def test_every_option_can_be_typed():
    typed = {
        "title": [r"latex($\beta$, a = b)"],
        "labels": ['C(g, ref="b") = Group = big', r"x = latex($[0, 1)$)", "age >= 40 = Older", 'w = "latex(a)"'],
        "indicators": ["Controls = poly(x, 2), reg*"],
        "rows": ['Sample = All, "Men, 25+", , latex($a,b$)', r"latex($p$: $a = b$) = 0.3"],
        "panels": ["Panel A: Men (25=old) = m1, 2..3", "x == 1 = 4"],
        "headings": ["OLS, IV"],
        "decimals": ["2"],
        "bare": ["yes"],
        "stars": ["none"],
        "notes": ["One, two", "Three"],
    }
    found = read_options(typed)
    assert found == {
        "title": "β, a = b",
        "labels": {'C(g, ref="b")': "Group = big", "x": "[0, 1)", "age >= 40": "Older", "w": "latex(a)"},
        "indicators": {"Controls": ["poly(x, 2)", "reg*"]},
        "rows": {"Sample": ["All", "Men, 25+", "", "a,b"], "p: a = b": "0.3"},
        "panels": {"Panel A: Men (25=old)": ["m1", "2..3"], "x == 1": ["4"]},
        "headings": ["OLS", "IV"],
        "decimals": 2,
        "bare": True,
        "stars": [],
        "notes": ["One, two", "Three"],
    }
    assert r"\caption{{$\beta$, a = b}}" in bh.table(FITS, title=found["title"]).to_latex()
    assert read_options({"statistics": ["mean, p"]}, BalanceOptions) == {"statistics": ["mean", "p"]}


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({"groups": ["Men"]}, "group takes a text, = and some names"),
        ({"decimals": ["two"]}, "a whole number"),
        ({"title": ["a", "b"]}, "more than once"),
        ({"panels": ["A = 1", "A = 2"]}, "Two panels are called A"),
    ],
)
def test_slips_in_typing(typed, message):
    with pytest.raises(bh.SpecError, match=message):
        read_options(typed)
