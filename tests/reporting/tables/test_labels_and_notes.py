import re

import pytest
from matplotlib.figure import Figure

import betahat as bh
from examples import close, panel

D = panel()
CASTLE, PANEL = bh.datasets.load("castle"), {"unit": "sid", "time": "year"}


def rows(table):
    return {label: cells for label, *cells in table.to_dict()["rows"]}


@pytest.mark.parametrize("name", ["t", "C(t)"])
def test_dummies_are_effects_and_a_trend_is_not(name):
    fits = [bh.fit(f"y ~ x {own}", D) for own in ("+ C(t)", "+ i(t, ref=1)", "| t", "| C(t)", "+ t", "+ i(t, keep=1)")]
    found = rows(bh.table(fits, indicators={"Time": name}))
    assert found["Time"] == rows(bh.table(fits, labels={"Yes": "Yes"}))["t fixed effects"] == ["Yes"] * 4 + ["No"] * 2
    assert found["t"][4] and not any("C(t)" in label or "effects" in label for label in found)
    assert rows(bh.table([fits[4], bh.fit("y ~ x", D)], indicators={"Trend": "t"}))["Trend"] == ["Yes", "No"]


def test_dummies_of_pairs_and_slopes_by_level_are_effects_too():
    fits = [bh.fit(f"y ~ x {own}", D) for own in ("| g:t", "+ C(t):g", "| g[w]", "+ g*w")]
    found = rows(bh.table(fits))
    assert found["g:t fixed effects"] == ["yes", "yes", "no", "no"]
    assert found["g slopes on w"] == ["no", "no", "yes", "yes"]


def test_a_safeguards_p_value_has_a_note_and_is_not_repeated():
    fit = bh.fit("l_homicide ~ event(post)", CASTLE, **PANEL)
    table = bh.table(fit, drop="event")
    assert rows(table)["ATT p"] == [f"{fit.estimate('att').safeguard.pvalue:.4f}"]
    assert "(1): the safeguard gives ATT p (pooled test), resting on few clusters of sid." in table.notes
    assert any("gives Pre-trends p" in note for note in table.notes)
    assert not any("ATT" in note for note in bh.table(fit, statistics="nobs").notes)
    assert not any("ATT" in label for label in rows(bh.table(fit, estimates="att")))
    assert "ATT p" in rows(bh.table(fit, estimates="att", statistics="att_p"))
    with pytest.raises(bh.SpecError, match='estimates="att"'):
        bh.table(fit, keep="att")


def test_a_withheld_p_value_says_why():
    table = bh.table(
        bh.fit("l_homicide ~ event(post)", CASTLE, where="sid == 1 | !ever(post, by=sid)", **PANEL), keep=[]
    )
    assert rows(table)["ATT p"] == ["withheld"]
    assert any(re.search("there is no ATT p.*one cluster", note) for note in table.notes)


def test_the_notes_count_the_units_that_an_event_study_drops():
    fit = bh.fit("l_homicide ~ event(post | sid <= 2)", CASTLE, **PANEL)
    note = "(1): dropped 22 rows because their sid is never seen untreated, which leaves 48 of 50 units."
    assert note in bh.table(fit).notes


@pytest.mark.parametrize("vcov", ["classical", "HC1", "CR2(region)", "cluster(region)"])
@pytest.mark.parametrize(
    "right", ["[educ ~ nearc4 + nearc2 + I(2*nearc2)] + exper", "[educ + exper ~ nearc4 + C(age)] | smsa"]
)
def test_a_first_stage_has_the_f_of_its_instruments(right, vcov):
    card = bh.datasets.load("card").assign(region=lambda d: d.index % 40)
    fit = bh.fit(f"log(wage) ~ {right}", card, vcov=vcov)
    found = rows(bh.table([fit.first_stage_fits["educ"], fit.reduced_form_fit], decimals=10))["First-stage F, educ"]
    close(float(found[0]), fit.first_stage.F["educ"])
    assert found[1] == ""


def test_groups_head_their_columns_under_the_tables_labels():
    def header(by, formula="y ~ x", **labels):
        return bh.fit_many(formula, D.assign(b=D.id % 2), by=by).table(labels=labels).to_dict()["header"][1:]

    first = min(D.g)
    assert header("b") == ["b = 0", "b = 1"]
    assert header("b", b="Black", **{"b[0]": "White"}) == ["White", "Black = 1"]
    assert header("b", "y ~ sw(x, w)", **{"b[0]": "White"})[1:3] == ["White (2)", "b = 1 (1)"]
    assert header("g") == sorted({*D.g}) and header("g", **{f"g[{first}]": "One"})[0] == "One"
    assert header("g, b", **{"b[0]": "White"})[0] == f"g = {first}, White"
    own = bh.fit_many("y ~ x", D, by="g")[first]
    assert bh.table({"Mine": own}).to_dict()["header"][1:] == ["Mine"]


def test_labels_reach_clusters_weights_and_truths():
    fit, labels = bh.fit("y ~ x", D, vcov="cluster(id, t)", weights="sampling(wt)"), {"id": "Firm", "wt": "Size"}
    table = bh.table([fit, fit], labels=labels | {"Yes": "X", "No": ""}, rows={"Own": [True, False]})
    assert rows(table)["Covariance"][0] == "cluster(Firm, t)" and rows(table)["Own"] == ["X", ""]
    assert "(1) and (2): weights Size (sampling)." in table.notes
    assert "Weighted by Size (analytic)." in bh.describe(D, "x", weights="wt", labels=labels).notes


def test_terms_with_one_label_share_a_row_unless_a_model_has_both():
    a, b, both = (bh.fit(f"y ~ {own}", D) for own in ("x", "w", "x + w"))
    options = {"labels": {"x": "Dose", "w": "Dose"}, "drop": "Intercept"}
    found = [
        row[1:] for row in bh.table([a, b], stars=False, decimals=9, **options).to_dict()["rows"] if row[0] == "Dose"
    ]
    assert found == [[f"{a.params['x']:.9f}", f"{b.params['w']:.9f}"]]
    assert [row[0] for row in bh.table([a, b, both], **options).to_dict()["rows"]].count("Dose") == 2
    ax = bh.plots.coefficients([a, b], ax=Figure().subplots(), **options)
    assert [own.get_text() for own in ax.get_yticklabels()] == ["Dose"]


def test_latex_leaves_room_for_stars_on_a_columns_widest_figure():
    latex = bh.balance(D.assign(big=1e6 * D.x + 1e7 * (D.id % 2)), "big", by="id %% 2").to_latex(bare=True)
    assert re.findall(r"hspace\{(.*?)em", latex.partition("\n")[0]) == ["1.5", "1.5", "2.25", "1.5", "1.5"]
