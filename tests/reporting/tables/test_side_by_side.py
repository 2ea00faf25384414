import pickle

import openpyxl
import pytest

import betahat as bh
from betahat.reporting.tables.statistics import statistics_of
from examples import WAGE_IV, WAGE_OLS, panel, workers

D = panel()
WAGES = {"OLS": bh.fit(WAGE_OLS, workers()), "IV": bh.fit(WAGE_IV, workers())}
FITS = [bh.fit("y ~ x + g + x:w", D), bh.fit("y ~ w:x + x + [e ~ z1 + z2] | id", D, vcov="cluster(id)")]


def rows(fits, **options):
    """By label. A row with no label is filed under the one above, with a prime."""
    found, last = {}, ""
    for label, *cells in bh.table(fits, **options).to_dict()["rows"]:
        found[last := label or last + "'"] = cells
    return found


def coefficients(fits=FITS, **options):
    return list(rows(fits, statistics=[], parentheses=None, **options))[1:]


def test_wooldridges_wage_equations():
    found = rows(WAGES)
    assert (found["educ"], found["educ'"]) == (["0.107***", "0.061*"], ["(0.014)", "(0.031)"])
    assert found["I(exper^2)"] == ["-0.00081**", "-0.00090**"]
    assert (found["Observations"], found["R-squared"]) == (["428", "428"], ["0.157", "0.136"])
    assert [found[name] for name in ("First-stage F, educ", "Endogeneity p", "Overidentification p")] == [
        ["", "55.40"],
        ["", "0.0954"],
        ["", "0.5386"],
    ]
    assert "IV: educ instrumented by motheduc and fatheduc." in bh.table(WAGES).notes


@pytest.mark.parametrize(
    ("options", "cells"),
    [
        ({"parentheses": "t"}, ("0.061*", "(1.95)")),
        ({"parentheses": "p"}, ("0.061*", "(0.0515)")),
        ({"parentheses": "ci"}, ("0.061*", "[-0.00039, 0.123]")),
        ({"stars": False, "digits": 5}, ("0.06140", "(0.03144)")),
        ({"stars": [0.06, 0.2, 0.01], "digits": 0}, ("0.061**", "(0.031)")),
    ],
)
def test_what_a_cell_shows(options, cells):
    found = rows(WAGES, **options)
    assert (found["educ"][1], found["educ'"][1]) == cells


def test_the_key_follows_the_options():
    assert bh.table(FITS[0], stars=[0.01, 0.05], parentheses="t", notes="Mine.").notes == (
        "t statistics in parentheses.",
        "* p < 0.05, ** p < 0.01.",
        "Mine.",
    )
    assert bh.table(FITS[0], stars=False, parentheses=None).notes == ()


def test_two_spellings_share_a_row():
    assert coefficients() == ["Intercept", "x", "g[T.b]", "g[T.c]", "x:w", "e"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"keep": ["e", "g"]}, ["e", "g[T.b]", "g[T.c]"]),
        ({"keep": "x*"}, ["x", "x:w"]),
        ({"keep": []}, []),
        ({"drop": ["Intercept", "g[b]", "w:x"]}, ["x", "g[T.c]", "e"]),
        ({"order": "e", "drop": "g"}, ["e", "Intercept", "x", "x:w"]),
    ],
)
def test_chosen_rows(options, expected):
    assert coefficients(**options) == expected


def test_labels():
    labels = {"x": "Size", "g": "Group", "g[c]": "Third", "y": "Pay", "e": "Effort", "id": "Firm", "Observations": "N"}
    assert coefficients(labels=labels) == ["Intercept", "Size", "Group: b", "Third", "Size × w", "Effort"]
    found = rows(FITS, labels=labels)
    assert (found["Outcome"], found["N"], found["Firm fixed effects"]) == (["Pay"] * 2, ["96"] * 2, ["no", "yes"])
    assert "First-stage F, Effort" in found
    assert coefficients(WAGES, labels={"exper^2": "Squared"})[-1] == "Squared"


def test_every_statistic():
    found, (ols, iv) = rows(FITS, statistics=list(statistics_of(FITS[0]._fit))), FITS
    assert (found["Estimator"], found["Covariance"]) == (["OLS", "2SLS"], ["classical", "cluster(id)"])
    expected = {
        "Residual df": (0, ols.df_resid),
        "Adjusted R-squared": (0, ols.rsquared_adj),
        "Within R-squared": (1, iv.rsquared_within),
        "Sigma": (0, ols.sigma),
        "RSS": (0, ols.rss),
        "Overall F": (0, ols.F),
        "Log-likelihood": (0, ols.loglik),
        "AIC": (0, ols.aic),
        "BIC": (0, ols.bic),
        "Effective F": (1, iv.diagnose()["effective_f"].statistic),
    }
    for label, (model, value) in expected.items():
        assert float(found[label][model]) == pytest.approx(value, abs=0.0051), label
    assert found["AIC"][1] == found["Effective F"][0] == ""


def test_hypothesis_rows():
    own = bh.fit("y ~ x\nH1: x < 1", D)
    found = rows([*FITS, own], tests={"No groups": "g = 0"})
    test = FITS[0].test("g = 0")
    assert (found["No groups"], found["No groups'"]) == ([f"{test.F:.2f}", "", ""], [f"[{test.pvalue:.4f}]", "", ""])
    assert found["H0: x >= 1; H1: x < 1"] == ["", "", f"{own.tests[0].t:.2f}"]
    # b1 is another coefficient in each model, so the two tests must not share a row.
    assert sum(label.startswith("H0") for label in rows(FITS, tests="b1 = 0")) == 4


def test_coefficients_without_a_standard_error():
    fits = [bh.fit("y ~ x + w", D).restrict("x = 1"), bh.fit("y ~ x", D.head(2)), bh.fit("y ~ I(2*x) + x", D)]
    found = rows(fits)
    assert (found["x"][::2], found["x'"]) == (["1.000", "dropped"], ["fixed", "", ""])
    assert "(2): no standard errors, because" in str(bh.table(fits))


def test_models_on_different_files_say_so(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "ab":
        D.to_csv(f"{name}.csv")
    assert "(2): data from b.csv." in bh.table([bh.fit("y ~ x", f"{name}.csv") for name in "ab"]).notes


def test_every_format_holds_the_same_cells(tmp_path):
    table = bh.table(WAGES, title="Wages")
    for suffix in ("txt", "md", "tex", "html", "CSV"):
        table.save(tmp_path / f"t.{suffix}")
        saved = (tmp_path / f"t.{suffix}").read_text(encoding="utf-8")
        assert all(piece in saved for piece in ("0.107", "0.031", "55.40", "instrumented by")), suffix
        assert saved.startswith("\ufeff") == (suffix == "CSV") and ("Wages" in saved) == (suffix != "CSV")
    table.save(tmp_path / "t.xlsx")
    assert ("educ", "0.107***", "0.061*") in openpyxl.load_workbook(tmp_path / "t.xlsx").active.values
    assert table.to_frame().loc["educ", "IV"] == "0.061*"
    assert table._repr_html_() == table.to_html()
    assert "Standard errors in brackets." in table.to_csv()
    assert r"\caption{Wages}\label{tab:w}" in table.to_latex("tab:w")
    assert r"\begin{table}" not in bh.table(WAGES).to_latex()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"digit": 2}, "Did you mean digits"),
        ({"digits": -1}, "from 0 to 15"),
        ({"keep": "educc"}, "Did you mean educ"),
        ({"drop": 3}, "list of texts"),
        ({"stars": [5, 1]}, "between 0 and 1"),
        ({"parentheses": "z"}, '"se", "t"'),
        ({"statistics": "rsquare"}, "Did you mean rsquared"),
        ({"labels": ["a"]}, "maps names"),
        ({"title": 1}, "title is text"),
        ({"tests": "absent = 0"}, "absent"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(bh.Error, match=message):
        bh.table(WAGES, **options)


def test_bad_names(tmp_path):
    with pytest.raises(bh.DataError, match="End it in one of"):
        bh.table(WAGES).save(tmp_path / "t.doc")
    with pytest.raises(bh.SpecError, match="LaTeX label"):
        bh.table(WAGES).to_latex("a}b")


def test_a_label_serves_for_a_square_unless_that_has_its_own():
    fit = bh.fit("y ~ x + x^2 + x^3", panel())
    text = str(bh.table(fit, labels={"x": "Age", "x^3": "Cubic"}))
    assert "Age squared" in text
    assert "Cubic" in text


def test_slips_in_keep_and_save_name_the_cure():
    fit = bh.fit("y ~ x + w", panel())
    with pytest.raises(bh.SpecError, match="each one separately"):
        bh.table(fit, keep="x,w")
    with pytest.raises(bh.DataError, match="needs the path"):
        bh.table(fit).save(None)


@pytest.mark.parametrize("owner", ["fit", "pickled fit", "run"])
def test_a_table_is_not_saved_over_the_workbook_that_it_is_from(tmp_path, owner):
    panel().to_excel(data := tmp_path / "d.xlsx", index=False)
    (tmp_path / "m.bh").write_text("data: d.xlsx\ny ~ x")
    before, fit = data.read_bytes(), bh.fit("y ~ x", data)
    fit = pickle.loads(pickle.dumps(fit)) if owner == "pickled fit" else fit
    with pytest.raises(bh.DataError, match="would change the input"):
        (bh.run(tmp_path / "m.bh").table() if owner == "run" else bh.table(fit)).save(data)
    assert data.read_bytes() == before
