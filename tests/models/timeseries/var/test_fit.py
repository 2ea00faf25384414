"""Figures marked R are from the package vars, on the bundled usmacro."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import betahat as bh
from vector_series import STABLE, macro, pair, simulated

DATA = simulated(STABLE, 120).assign(x=np.cos(np.arange(120)), w=1 + np.arange(120) % 3, one=1.0)


def test_estimates_are_those_of_r():
    fit = macro()
    assert fit.estimator == "VAR(2)" and (fit.nobs, fit.df_resid) == (201, 194)
    assert_allclose(fit.params.iloc[:2], [0.11689393278, 1.59760910429], rtol=1e-9)
    assert_allclose(fit.std_errors.iloc[:2], [0.15442157848, 0.05612370387], rtol=1e-9)
    assert_allclose(fit.loglik, 410.03410413, rtol=1e-10)
    assert_allclose(fit.bic, -2 * fit.loglik + 27 * np.log(201))
    assert_allclose(fit.roots["modulus"][:3], [0.99558238150, 0.97444511125, 0.82436513443], rtol=1e-9)
    assert_allclose(fit.residual_covariance, fit.residuals.T @ fit.residuals / 194)


@pytest.mark.parametrize(
    "options",
    [{}, {"vcov": "HC1"}, {"vcov": "HC3"}, {"vcov": "HAC(3)"}, {"weights": "w"}, {"where": "t > 30 & t != 70"}],
)
@pytest.mark.parametrize("terms", ["1", "0", "trend() + season(4) + x + one"])
def test_each_equation_is_least_squares_with_gaps_and_in_any_row_order(options, terms):
    data = DATA.drop(index=[40, 41]).assign(a=lambda d: d.a.mask(d.t == 90)).sample(frac=1, random_state=0)
    fit = pair(data, "var(2)", terms, time="t", **options)
    options = options | {"where": f"!missing(a) & {options.get('where', 't >= 0')}"}
    alone = bh.fit(f"b ~ {terms} + lag(a, 1:2) + lag(b, 1:2)", data, time="t", **options)
    own = fit.tidy().loc[[f"b[{name}]" for name in alone.params.index]]
    assert list(own.index) == list(fit.params.index[len(own) :])
    assert_allclose(own.iloc[:, :3], alone.tidy().iloc[:, :3], rtol=1e-8)
    assert fit.test("b[lag(a)] = 0").df == (1, alone.df_resid)
    assert_allclose(fit.residuals["b"], alone.residuals, atol=1e-10)
    assert_allclose(fit.predict(data)["b"], alone.predict(data), atol=1e-10)


def test_a_long_series_is_reduced_in_blocks():
    data = simulated(STABLE, 40_000)
    assert_allclose(pair(data, "var(2)").params[:5], bh.fit("a ~ lag(a, 1:2) + lag(b, 1:2)", data).params, rtol=1e-9)


def test_units_and_origin_change_no_test():
    moved = pair(DATA.assign(a=DATA.a * 1e-40, b=DATA.b * 1e30 + 1e37), "var(2)")
    usual = pair(DATA, "var(2)")
    assert_allclose(moved.tstats.filter(like="lag"), usual.tstats.filter(like="lag"), atol=1e-5)
    assert_allclose(
        moved.impulse_responses(3).loc["a", "b", :] / 1e30, usual.impulse_responses(3).loc["a", "b", :], atol=1e-5
    )


def test_hypotheses_name_an_equation_by_its_expression():
    fit = macro("diff(log(cpi)), unemp - 4")
    expected = fit.test("b4 = 0, b5 = 0").F
    for name in ("diff(log(cpi))", "diff(np.log(cpi), 1)", "`diff(log(cpi))`"):
        assert pytest.approx(expected) == fit.test(f"{name}[lag(unemp - 4, 1:2)] = 0").F
    assert pytest.approx(fit.tstats.iloc[6] ** 2) == fit.test("(unemp - 4)[lag(diff(log(cpi)))] = 0").F


def test_a_restricted_fit_is_maximum_likelihood():
    fit, text = pair(DATA, "var(1)"), "a[lag(b)] = 0"
    restricted = fit.restrict(text)
    system = bh.fit({"a": "a ~ lag(a)", "b": "b ~ lag(a) + lag(b)"}, DATA, method="sur(iterate)")
    assert_allclose(restricted.params.drop("a[lag(b, 1)]"), system.params, rtol=1e-8)
    assert_allclose([restricted.loglik, restricted.aic], [system.loglik, system.aic])
    assert fit.test(text, "lr").chi2 == pytest.approx(2 * (fit.loglik - system.loglik))
    assert fit.test(text, "lm").chi2 == pytest.approx(fit.test(text).chi2, rel=0.05)
    assert restricted.roots["modulus"].max() == pytest.approx(system.params[["a[lag(a)]", "b[lag(b)]"]].max())
    assert_allclose(restricted.equations["b"].residuals, system.residuals["b"], atol=1e-8)


def test_lags_are_chosen_on_a_common_sample():
    fit = macro(method="var")
    tried = fit.orders_tried
    assert tried[["aic", "hqic", "bic"]].idxmin().tolist() == [6, 2, 2]  # R
    assert_allclose(tried["hqic"].diff()[1:3], [-181.8791397710, 6.9258378895], rtol=1e-8)  # R
    assert tried.loc[3, "bic"] == pytest.approx(macro(method="var(3)", where="trend() > 8").bic)
    assert_allclose(fit.params, macro().params)
    assert macro(method="var(max=7, criterion=aic)").estimator == "VAR(6)"
    assert "chosen by HQIC from 1 to 8" in " ".join(str(fit).split())


def test_the_search_goes_on_while_the_longest_order_wins():
    lags = [np.eye(2) * (0.3 if lag in (8, 11) else 0) for lag in range(1, 12)]
    assert pair(simulated(lags, 1500), "var").estimator == "VAR(11)"


def test_orders_compare_on_one_sample():
    small, large = (pair(DATA, f"var({p})", where="t >= 3") for p in (1, 3))
    found = bh.compare([small, large])
    assert found.best == "(1)"
    assert found.tests["(1)", "(2)"].chi2 == pytest.approx(2 * (large.loglik - small.loglik))


@pytest.mark.parametrize("method", ["var", "vecm(1, 1)"])
def test_it_is_shown_everywhere_and_names_stay_text(method, tmp_path):
    data = DATA.rename(columns={"a": "<i>$a"})
    fit = bh.fit("c(`<i>$a`, b) ~ x", data, method=method)
    found = json.loads(json.dumps(fit.to_dict(), allow_nan=False))
    assert found["series"] == ["<i>$a", "b"] and found["diagnostics"]["granger[<i>$a -> b]"]["pvalue"] < 0.01
    assert str(pickle.loads(pickle.dumps(fit))) == str(fit)
    assert "R-squared, b" in str(bh.table([fit]))
    fit.report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "<i>$a" not in page and "Impulse responses" in page and "Not drawn" not in page


def test_the_plan_counts_the_rows_that_have_their_lags():
    plan = bh.plan("c(a, b) ~ x", DATA, method="var(3)")
    assert (plan.nobs, plan.exogenous) == (117, ["Intercept", "x"])


@pytest.mark.parametrize(
    ("spec", "method", "message"),
    [
        ("c(a, b) ~ 1", None, "set method to var or vecm"),
        ("a ~ 1", "var", "is for several series"),
        ("c(a, a) ~ 1", "var", "listed twice"),
        ("c(a, one) ~ 1", "var", "one is constant"),
        ("c(a, t) ~ 1", "var(1)", "as a straight line does"),
        ("c(a, b, a + b) ~ 1", "vecm", "follows exactly from a and b"),
        ("c(a, b) ~ lag(a, 4)", "var", "depends on the series a"),
        ("c(a, b) ~ [x ~ w]", "var", "without instruments"),
        ("c(a, b) ~ 1 | w", "var", "absorbs no effects"),
        ("c(a, b) ~ offset(x)", "var", "Subtract it"),
        ("c(a, b) ~ 1", "var(40)", "need at least 83"),
        ("c(a, b) ~ 1", "var(0)", "from 1 to the limit"),
        ("c(a, b) ~ 1", "var(2, max=4)", "p is given"),
        ("c(a, b) ~ 1", "var(criterion=best)", "aic, hqic or bic"),
        ("c(a, b) ~ 1", "vecm(3)", "at most 2 relations"),
        ("c(a, b) ~ 0", "vecm(0, 0)", "nothing to estimate"),
    ],
)
def test_what_cannot_be_fitted_is_refused_with_its_cause(spec, method, message):
    with pytest.raises(bh.Error, match=message):
        bh.fit(spec, DATA, method=method)


def test_rows_that_are_no_series_are_refused():
    with pytest.raises(bh.Error, match="newest to oldest"):
        pair(DATA.assign(year=1900 + DATA.t)[::-1], "var")
    with pytest.raises(bh.Error, match="repeated"):
        pair(pd.concat([DATA, DATA]), "var", time="t")
