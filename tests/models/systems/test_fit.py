import json

import numpy as np
import pytest

import betahat as bh
from stacked import KLEIN, MARKET, UNRELATED, same, sample


@pytest.fixture(scope="module")
def fit():
    d = sample()
    return bh.fit({"a": "log(y1) ~ x + x^2 + f", "b": "y2 ~ x + z"}, d.assign(y1=np.exp(d.y1), x=d.x + 5))


def test_a_bare_term_stands_for_it_in_every_equation(fit):
    assert fit.test("x = 0").hypothesis == "a[x] = 0 and b[x] = 0"
    assert (
        fit.test("a[slopes] = 0").df[0] == 4 and fit.test("b6 = a[f[b]]").hypothesis == "b[Intercept] - a[f[T.b]] = 0"
    )


def test_an_equation_has_the_systems_estimates(fit):
    a = fit.equations["a"]
    same(a.vcov, fit.vcov.iloc[:5, :5])
    same(a.test("x = x^2").chi2, fit.test("a[x] = a[x^2]").chi2)
    same(a.with_vcov("HC1").std_errors, fit.with_vcov("HC1").std_errors[:5])
    same(a.residuals + a.fitted, a.design().y.iloc[:, 0])
    same(a.rsquared, 1 - a.residuals.pow(2).sum() / a.design().y.var(ddof=0).iloc[0] / 240)
    assert "equation a of a system" in " ".join(str(a).split())


def test_an_equation_knows_what_the_systems_restrictions_imply_for_it(fit):
    a = fit.restrict("a[x] = b[x], b[x] = 1, a[x^2] = b[z]").equations["a"]
    assert a.test("x = 1, x^2 = 0").df[0] == 1 and a.df_resid == 236


def test_slopes_are_of_the_equation_that_is_named_or_that_alone_has_the_variable(fit):
    by_hand = fit.estimate("a[x] + 8 * a[x^2]")
    for found in (fit.slope("a[x]", {"x": 4}), fit.slope("x", {"x": 4}, outcome="a"), fit.estimate("slope(a[x], x=4)")):
        same([found.estimate, found.std_error], [by_hand.estimate, by_hand.std_error])
    same(fit.slope("z").std_error, fit.std_errors["b[z]"])
    same(fit.test("slope(a[x], x=4) = slope(z)").chi2, fit.test("a[x] + 8 * a[x^2] = b[z]").chi2)
    same(fit.elasticity("a[x]", {"x": 4}).estimate, 4 * by_hand.estimate)
    same(fit.percent_effect("a[f[b]]").estimate, 100 * np.expm1(fit.params["a[f[T.b]]"]))
    with pytest.raises(bh.DataError, match=r"could be of a or b. Name one, as in slope\(a\[x\]\)"):
        fit.slope("x")
    with pytest.raises(bh.HypothesisError, match="No equation has w"):
        fit.slope("w")
    with pytest.raises(bh.HypothesisError, match="The equation a has no term z"):
        fit.test("a[z] = 0")


def test_effects_come_by_equation(fit):
    effects = fit.marginal_effects()
    assert effects.index.tolist() == [("a", "x"), ("a", "f[T.b]"), ("a", "f[T.c]"), ("b", "x"), ("b", "z")]
    same(effects.loc["b"], fit.marginal_effects(outcome="y2"))
    assert "b[z]" in str(bh.table(fit, show="elasticities"))


def test_prediction_has_a_column_for_each_equation(fit):
    new = {"x": [4.0, 5.0], "z": [0.0, np.nan], "f": ["a", "a"]}
    found, b = fit.predict(new), fit.params.to_numpy()
    same(found.a, b[0] + b[1] * np.array([4, 5]) + b[2] * np.array([16, 25]))
    assert found.b.isna().tolist() == [False, True]
    interval = fit.predict_interval(new, "confidence", outcome="b")
    same(interval.std_error[0], fit.estimate("b[Intercept] + 4 * b[x]").std_error)
    with pytest.raises(bh.DataError, match="Pick it with outcome=, from a and b"):
        fit.predict_interval(new)
    with pytest.raises(bh.DataError, match="no equation c"):
        fit.predict_interval(new, outcome="c")


@pytest.mark.parametrize("ask", [bh.Fit.anova, bh.Fit.influence, bh.Fit.design, bh.Fit.standardized])
def test_what_has_no_meaning_for_a_system_is_refused(fit, ask):
    with pytest.raises(bh.DataError, match=r"by itself|fit.equations\[name\]"):
        ask(fit)


def test_the_summary_json_and_table_go_by_equation():
    fit = bh.fit(KLEIN + "H0: consumption[profits] = investment[profits]", "klein")
    for heading in (
        "Equations",
        "Correlations of the errors",
        "Instruments",
        "Reduced form",
        "H0: consumption[profits] -",
    ):
        assert f"\n{heading}" in str(fit)
    data = json.loads(json.dumps(fit.to_dict(), allow_nan=False))
    same(data["equations"]["labour"]["rsquared"], fit.equations["labour"].rsquared)
    same(data["reduced_form"]["output"]["taxes"]["std_error"], fit.reduced_form().std_error["output", "taxes"])
    assert list(data["diagnostics"]) == ["independence", "overidentification"] and len(data["first_stage"]) == 4
    table = bh.table([fit, bh.fit(KLEIN, "klein", method="2sls")], keep="investment").to_frame()
    assert table.loc["investment[capital_lag]"].tolist() == ["-0.195", "-0.158"]  # its instruments are weak
    assert table.loc["R-squared, investment"].tolist() == ["0.826", "0.885"]


def test_the_report_keeps_an_equations_name_as_text(tmp_path):
    fit = bh.fit({"<b>{0}": "q ~ p + x", "supply": "q ~ p + w + z"}, sample(), endogenous="p")
    fit.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<b>{0}" not in page and "&lt;b&gt;{0}[p]" in page and page.count("the residuals of") == 2


@pytest.mark.parametrize(("kind", "name"), [("curve", "x"), ("residuals_fitted", None), ("first_stage", "p")])
def test_plots_are_of_one_equation(kind, name):
    assert bh.fit(MARKET, sample()).plot(kind, name, outcome="demand").get_ylabel()


def test_one_equation_is_a_system_too():
    d = sample()
    fit = bh.fit("equation only: y1 ~ x", d)
    same(fit.params, bh.fit("y1 ~ x", d).params)
    assert "Independence" not in str(fit) and "only one equation" in str(fit.diagnose())


def test_variance_inflation_is_each_equations_own():
    d = sample()
    same(bh.fit(UNRELATED, d).vif()[["b[x]", "b[z]"]], bh.fit("y2 ~ x + z", d).vif())


def test_an_interval_for_a_new_outcome_allows_for_few_rows():
    d, new = sample(12), {"x": [0.0], "w": [0.0]}
    found = bh.fit({"a": "y1 ~ x + w", "b": "y2 ~ x"}, d, method="ols").predict_interval(new, outcome="a")
    alone = bh.fit("y1 ~ x + w", d).predict_interval(new)
    same(*((own.upper - own.prediction) / own.std_error for own in (found, alone)))


def test_robust_errors_from_few_rows_have_few_degrees_of_freedom():
    spec = {"a": "y1 ~ x + w | g", "b": "y2 ~ z + w | g", "c": "y3 ~ v + w | g"}
    few, many = (bh.fit(spec, sample(n, groups=n // 2), vcov="HC1").test("a[x] = 1").safeguard for n in (80, 800))
    assert few.df[1] < 38 / 3 and many is None


def test_too_many_coefficients_are_refused_before_the_fit():
    d = sample(2600).assign(level=np.arange(2600))
    with pytest.raises(bh.DataError, match="5,200 coefficients, past the limit of 5,000"):
        bh.fit({"a": "y1 ~ C(level)", "b": "y2 ~ C(level)"}, d)
