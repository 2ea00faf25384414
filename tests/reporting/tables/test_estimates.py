import numpy as np
import pytest

import betahat as bh
from examples import close, panel

RIGHT = "educ + exper + exper^2 + city + C(kidslt6 > 0)"
LINEAR, LOGIT = bh.fit(f"inlf ~ {RIGHT}", "mroz"), bh.fit(f"inlf ~ {RIGHT}", "mroz", method="logit")
ORDERED = bh.fit("kidslt6 ~ educ + city", "mroz", method="ologit")


def cells(table, label):
    """A row and the one below it, with a column for each model."""
    frame = table.to_frame()
    place = list(frame.index).index(label)
    return frame.iloc[place : place + 2].to_numpy().T.tolist()


def rows(table):
    labels = list(table.to_frame().index)
    return [label for label in labels[1 : labels.index("Estimator")] if label]


def test_effects_of_a_linear_model_stand_beside_a_logits():
    table = bh.table([LINEAR, LOGIT], show="effects", digits=5, stars=False)
    assert rows(table) == list(LOGIT.marginal_effects().index)
    for label in rows(table):
        figures = [fit.marginal_effects().loc[label] for fit in (LINEAR, LOGIT)]
        assert cells(table, label) == [[f"{own.estimate:.5f}", f"({own.std_error:.5f})"] for own in figures]
    assert table.notes[0].startswith("Average marginal effects") and "(2): effects on P(inlf = 1)." in table.notes


def test_effects_are_chosen_and_labelled_like_coefficients():
    options = {"drop": ["Intercept", "exper^2", "C*"], "order": "city", "labels": {"educ": "Schooling"}}
    assert rows(bh.table([LINEAR, LOGIT], show="effects", **options)) == ["city", "Schooling", "exper"]
    factor = bh.fit("y ~ x * g", panel())
    assert rows(bh.table([factor], show="effects", keep=["g[c]", "x"], labels={"g": "Group"})) == ["Group: c", "x"]
    with pytest.raises(bh.SpecError, match="no row in this table"):
        bh.table([LOGIT], show="effects", keep="exper^2")


def test_categories_have_rows_of_their_own_unless_one_is_picked():
    table = bh.table([ORDERED], show="effects", keep="city", digits=5, stars=False)
    assert rows(table) == ["0[city]", "1[city]", "2[city]", "3[city]"]
    expected = f"{ORDERED.marginal_effects(outcome=1).estimate['city']:.5f}"
    assert cells(table, "1[city]")[0][0] == expected
    picked = bh.table([ORDERED, LOGIT], show="effects", outcome="1", digits=5, stars=False)
    assert cells(picked, "city")[0][0] == expected and "(1): effects on P(kidslt6 = 1)." in picked.notes


def test_a_hypothesis_that_needs_a_category_is_tested_on_the_other_models():
    table = bh.table([LOGIT, ORDERED], tests={"Alike": "effect(educ) = effect(city)"})
    assert [pair[0] for pair in cells(table, "Alike")] == [f"{LOGIT.test('effect(educ) = effect(city)').chi2:.2f}", ""]
    assert "(2) cannot test" in str(table)


def test_models_share_the_row_of_a_hypothesis_about_effects():
    text = "effect(exper) = 0.02, effect(city) = 0"
    table = bh.table([LINEAR, LOGIT], tests=[text, "H0: effect(educ) = 0; H1: effect(educ) > 0"])
    expected = [LINEAR.test(text).F, LOGIT.test(text).chi2]
    assert [pair[0] for pair in cells(table, f"H0: {text}")] == [f"{value:.2f}" for value in expected]
    assert all(pair[0] for pair in cells(table, "H0: effect(educ) = 0; H1: effect(educ) > 0"))


def test_an_effect_that_does_not_exist_is_explained():
    table = bh.table([bh.fit("y ~ x + floor(p)", panel())], show="effects")
    assert cells(table, "p") == [["none", ""]] and "there is none for p, because it acts only in steps" in str(table)


def test_elasticities():
    table = bh.table([LOGIT], show="elasticities", stars=False)
    assert rows(table) == ["educ", "exper"]
    assert cells(table, "educ")[0][0] == f"{LOGIT.elasticity('educ', 'average').estimate:.3f}"


def test_ratios_keep_the_test_and_exponentiate_the_interval():
    found, plain = ORDERED.ratios(0.9), ORDERED.tidy(0.9).loc[["educ", "city"]]
    assert list(found.index) == ["educ", "city"]
    close(found[["estimate", "lower", "upper"]], np.exp(plain[["estimate", "lower", "upper"]]))
    close(found[["t", "pvalue"]], plain[["t", "pvalue"]])
    close(found.std_error["educ"], ORDERED.estimate("exp(b[educ])").std_error)


def test_a_table_of_ratios_leaves_cut_points_alone():
    table, plain = (bh.table([ORDERED, LOGIT], show=show, parentheses="ci") for show in ("ratios", "coefficients"))
    assert cells(table, "cut1") == cells(plain, "cut1")
    own = LOGIT.ratios().loc["educ"]
    assert cells(table, "educ")[1] == [f"{own.estimate:.3f}***", f"[{own.lower:.3f}, {own.upper:.3f}]"]
    assert "*" not in cells(table, "city")[1][0]
    assert "(1): exp is not taken of cut1, cut2 and cut3." in table.notes and "odds ratios" in str(table)


@pytest.mark.parametrize("show", ["ratios", "effects"])
def test_the_safeguard_gives_the_p_values(show):
    fit = bh.fit(
        "I(x + z1 > 0) ~ x", panel().assign(k=lambda d: d.id.factorize()[0] % 5), method="logit", vcov="cluster(k)"
    )
    test = fit.test("x = 0" if show == "ratios" else "effect(x) = 0")
    table = bh.table([fit], show=show, parentheses="p")
    assert cells(table, "x")[0][1] == f"({test.safeguard.pvalue:.4f})" != f"({test.pvalue:.4f})"
    assert f"the {test.safeguard.method} gives" in str(table)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"show": "ratios"}, "LPM: This OLS fit has no ratios"),
        ({"show": "odds"}, "coefficients, effects, elasticities or ratios"),
        ({"show": "effects", "outcome": 9}, "Kids: kidslt6 has no category 9"),
        ({"outcome": 1}, "Leave it out"),
    ],
)
def test_what_is_refused(options, reason):
    with pytest.raises(bh.Error, match=reason):
        bh.table({"LPM": LINEAR, "Kids": ORDERED}, **options)


def test_rows_of_several_equations():
    data = panel().assign(mode=lambda d: np.array(["1", "2", "bus"])[d.t % 3])
    fit = bh.fit("mode ~ x + x^2 + g", data, method="mlogit")

    def kept(*patterns):
        return rows(bh.table([fit], keep=patterns))

    assert kept("x") == ["2[x]", "bus[x]"] and kept("I(*") == ["2[I(x^2)]", "bus[I(x^2)]"]
    assert kept("bus[x^2]", "2[g]", "bus[g[c]]") == ["bus[I(x^2)]", "2[g[T.b]]", "2[g[T.c]]", "bus[g[T.c]]"]
    assert kept("bus") == list(fit.params.index[5:])
    shown = rows(bh.table([fit], labels={"x": "Cost", "2[x^2]": "Bend", "bus": "Bus", "const": "One", "g": "G"}))
    assert shown[2] == "Bend" and shown[5:9] == ["Bus[One]", "Bus[Cost]", "Bus[Cost squared]", "Bus[G: b]"]
    both = rows(bh.table([bh.fit("mode ~ x", data, method="mlogit"), fit], drop=["Intercept", "g"]))
    assert both == ["2[x]", "2[I(x^2)]", "bus[x]", "bus[I(x^2)]"]


def test_a_selection_models_main_equation_shares_rows_with_ols():
    text = "log(wage) ~ educ + exper"
    fits = [bh.fit(text, "mroz"), bh.fit(text, "mroz", method="heckman", selection="inlf ~ educ + kidslt6")]
    assert rows(bh.table(fits, keep=["educ", "rho"])) == ["educ", "selection[educ]", "rho"]
    assert rows(bh.table(fits, drop="selection")) == ["Intercept", "educ", "exper", "sigma", "rho"]


def test_an_outcome_is_named_without_its_coding():
    fit = bh.fit("C(kidslt6, levels=c(3, 2, 1, 0)) ~ educ", "mroz", method="ologit")
    table = bh.table([fit], show="effects", labels={"kidslt6": "Children"})
    assert cells(table, "Outcome")[0][0] == "Children" and "levels" not in str(table)
    assert "probability of each kidslt6" in str(fit)


def test_a_model_without_a_test_method_is_noted_beside_those_with_it():
    options = {"method": "heckman(twostep)", "selection": "inlf ~ educ + age"}
    tobit, steps = bh.fit("hours ~ educ", "mroz", method="tobit(left=0)"), bh.fit("hours ~ educ", "mroz", **options)
    table = bh.table([tobit, steps], tests="educ", test_method="lr", statistics=["sigma"])
    assert [own[0] for own in cells(table, "H0: educ = 0 (LR)")] == [f"{tobit.test('educ', 'lr').chi2:.2f}", ""]
    assert [own[0] for own in cells(table, "Sigma")] == [f"{fit.sigma:.3f}" for fit in (tobit, steps)]
    assert any(note.startswith("(2) cannot test educ") for note in table.notes)
    with pytest.raises(bh.Error, match="no test method 'lrr'"):
        bh.table([tobit, steps], tests="educ", test_method="lrr")


def test_the_key_calls_a_likelihoods_statistics_z():
    assert bh.table(LOGIT, parentheses="t").notes[0] == "z statistics in parentheses."
    assert "z statistics in brackets." in bh.table(LOGIT, parentheses="t").to_csv()
    assert bh.table([LINEAR, LOGIT], parentheses="t").notes[0] == "t statistics in parentheses."
