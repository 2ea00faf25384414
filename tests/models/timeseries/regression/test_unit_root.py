import math

import numpy as np
import pytest

import betahat as bh

# From R's urca: ur.df(tbilrate, "drift", lags = 0), ur.df(log(realgdp), "trend", lags = 1), and punitroot.
TAU, PVALUE = -1.92804927847, 0.318950985367
TREND_TAU, TREND_PVALUE = -1.60750821834, 0.78690247713


@pytest.mark.parametrize(
    ("formula", "hypothesis"),
    [
        ("diff(tbilrate) ~ lag(tbilrate)", "H1: lag(tbilrate) < 0"),
        ("diff(tbilrate) ~ lag(tbilrate)", "H1: -2 b2 > 0"),
        ("tbilrate ~ lag(tbilrate)", "H1: lag(tbilrate) < 1"),
        ("100 * diff(tbilrate) ~ lag(tbilrate)", "H1: b2 < 0"),
        ("tbilrate ~ offset(lag(tbilrate)) + lag(tbilrate)", "H1: b2 < 0"),
        ("diff(tbilrate) ~ lag(tbilrate + 1e6)", "H1: b2 < 0"),
        ("change ~ before", "H1: before < 0"),
        ("tbilrate ~ before", "H1: before < 1"),
    ],
)
def test_every_spelling_has_the_dickey_fuller_pvalue(macro, formula, hypothesis):
    data = macro.assign(change=macro.tbilrate.diff().astype("float32"), before=macro.tbilrate.shift().astype("float32"))
    test = bh.fit(formula, data.iloc[::-1], time="quarter").test(hypothesis)
    assert abs(test.t) == pytest.approx(-TAU, rel=1e-5)
    assert test.pvalue == pytest.approx(PVALUE, abs=0.003)
    assert "Dickey-Fuller distribution with a constant" in test.method and not test.rejects


@pytest.mark.parametrize(
    ("formula", "hypothesis"),
    [
        ("diff(log(realgdp)) ~ lag(log(realgdp)) + lag(diff(log(realgdp))) + trend()", "H1: b2 < 0"),
        ("log(realgdp) ~ log(lag(realgdp)) + lag(log(realgdp), 2) + year", "H1: b2 + b3 < 1"),
    ],
)
@pytest.mark.parametrize("time", ["quarter", None])
def test_a_trend_has_its_own_table(macro, formula, hypothesis, time):
    test = bh.fit(formula, macro.assign(year=1959 + np.arange(len(macro)) / 4), time=time).test(hypothesis)
    assert (test.t, test.pvalue) == (pytest.approx(TREND_TAU), pytest.approx(TREND_PVALUE, abs=0.003))


def test_the_row_the_overall_test_and_every_method_agree(macro):
    fit = bh.fit("diff(unemp) ~ lag(unemp)", macro, time="quarter", where="year(quarter) < 2008")
    pvalue = fit.test("b2 = 0").pvalue
    others = [fit.pvalues.iloc[1], fit.F_pvalue, fit.estimate("b2").pvalue, fit.test("b2 = 0", "lr").pvalue]
    assert others == pytest.approx([pvalue] * 4)
    assert pvalue > 3 * bh.fit("y ~ x", {"y": fit.design().y.squeeze(), "x": fit.design().X.iloc[:, 1]}).pvalues["x"]
    assert "Dickey-Fuller" in " ".join(fit.notes) and fit.to_dict()["safeguards"]["lag(unemp)"]["cause"]


def test_no_star_is_given_by_the_t_distribution(macro):
    fit = bh.fit("diff(tbilrate) ~ lag(tbilrate)", macro, time="quarter")
    assert abs(fit.tstats.iloc[1]) > 1.9
    assert "*" not in next(line for line in str(bh.table([fit])).splitlines() if line.startswith("lag"))


def test_a_stationary_null_keeps_the_t_distribution(macro):
    fit = bh.fit("tbilrate ~ lag(tbilrate)", macro, time="quarter")
    assert fit.test("b2 = 0").safeguard is None and fit.test("b2 = 0.8").safeguard is None


def test_a_column_that_only_starts_as_a_lag_is_none(draw):
    y = draw.series(200)
    x = np.append(0, y[:-1])
    assert draw.fit("y ~ x", y=y, x=x).test("x = 1").safeguard.replaces
    x[150] += 1
    assert "Dickey" not in draw.fit("y ~ x", y=y, x=x).test("x = 1").method


def test_other_regressors_leave_the_conventional_pvalue_beside_a_bound(draw):
    x = draw.series(200)
    fit = draw.fit("diff(y) ~ lag(y) + lag(x) + diff(x)", y=x + draw.series(200, 0.8), x=x)
    test = fit.test("H1: lag(y) < 0")
    assert test.rejects and test.safeguard.method == "Dickey-Fuller bound for 2 series"
    assert test.pvalue < test.safeguard.pvalue
    assert "to a long-run relation" in fit.diagnose()["integration"].verdict and "spurious" not in str(fit)


def test_it_is_withheld_where_no_table_applies(draw):
    test = draw.fit("diff(y) ~ lag(y) | era", y=draw.series(200), era=np.arange(200) // 20).test("H1: lag(y) < 0")
    assert test.pvalue < 0.05 and not test.rejects and math.isnan(test.safeguard.pvalue)
    assert "absorbed effects" in test.conclusion


def test_a_rejection_with_too_few_lags_is_doubted(draw):
    y = np.convolve(draw.series(200), [1, -0.85], "valid")
    test = draw.fit("diff(y) ~ lag(y)", y=y).test("H1: lag(y) < 0")
    assert test.pvalue < 0.05 and "serially correlated" in " ".join(str(test).split())


def test_an_explosive_fit_is_called_that(draw):
    assert "explosive" in draw.fit("y ~ lag(y)", y=draw.series(100, 1.08)).diagnose()["integration"].verdict


@pytest.mark.parametrize(
    ("formula", "options", "hypotheses"),
    [
        ("diff(y) ~ lag(y)", {}, ["H1: b2 < 0", "b2 = 0", "b1 = 0, b2 = 0"]),
        ("y ~ lag(y, 1:2) + trend()", {"vcov": "HAC"}, ["b2 + b3 = 1", "trend() = 0"]),
        ("diff(y) ~ lag(y) + lag(x) + diff(x)", {}, ["H1: b2 < 0", "b2 = 0, b3 = 0", "b3 = 0"]),
    ],
)
def test_verdicts_hold_their_level_under_a_unit_root(draw, formula, options, hypotheses):
    fits = [draw.fit(formula, options, y=draw.series(80), x=draw.series(80)) for _ in range(200)]
    for hypothesis in hypotheses:
        assert 1 <= sum(fit.test(hypothesis).rejects for fit in fits) <= 20, hypothesis


def test_a_stored_lag_is_a_lagged_outcome_to_the_tests_of_serial_correlation(macro):
    data = macro.assign(u1=macro.unemp.shift())[:50]
    made, stored = (bh.fit(f"unemp ~ {x}", data, time="quarter").diagnose() for x in ("lag(unemp)", "u1"))
    for key in ("breusch_godfrey", "durbin_watson"):
        assert (stored[key].text, stored[key].advice) == (made[key].text, made[key].advice)
