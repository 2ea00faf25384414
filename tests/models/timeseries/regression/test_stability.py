import numpy as np
import pytest

import betahat as bh
from betahat.models.timeseries.regression.stability import scan
from betahat.models.timeseries.regression.stability.distributions import (
    CUSUM_CRITICAL,
    cusum_pvalue,
    sup_wald_critical,
    sup_wald_pvalue,
)
from betahat.models.timeseries.regression.stability.recursion import recursive_residuals

OKUN = "diff(unemp) ~ I(100 * diff(log(realgdp)))"


@pytest.mark.parametrize(
    ("formula", "sup_wald", "pvalue", "before", "cusum"),
    [  # from R's strucchange: Fstats and efp. Its p-value for the break is Hansen's approximation
        (OKUN, 10.5114430048775, 0.0775, 93, (0.6526077972020, 0.3199796026963)),
        ("100 * diff(log(realgdp)) ~ 1", 9.222388031456, 0.0380, 165, (0.766218688942, 0.170156049233)),
    ],
)
def test_they_match_r(macro, formula, sup_wald, pvalue, before, cusum):
    found = bh.fit(formula, macro, time="quarter").diagnose()
    assert (found["break"].statistic, found["break"].figures["rows_before"]) == (pytest.approx(sup_wald), before)
    assert found["break"].pvalue == pytest.approx(pvalue, rel=0.15)
    assert (found["cusum"].statistic, found["cusum"].pvalue) == pytest.approx(cusum)


def test_arch_takes_the_seasons_lags(macro):
    fit = bh.fit(OKUN, macro, time="quarter")
    assert (fit.diagnose()["arch"].statistic, fit.diagnose()["arch"].df) == (pytest.approx(32.4068958199), 4)  # R's lm
    assert fit.diagnose(lags=2)["arch"].df == 2


@pytest.mark.parametrize("count", [7, 150])
def test_recursive_residuals_are_errors_of_prediction(draw, count):
    time = np.arange(count)
    X = np.array([np.ones(count), 2000.0 + time, draw.series(count), time < 0.6 * count])
    y = draw.series(count, 0)
    found = recursive_residuals(np.vstack([X, y]))
    assert np.flatnonzero(np.isnan(found)).tolist() == [0, 1, 2, int(np.ceil(0.6 * count))]
    for t in np.flatnonzero(~np.isnan(found)):
        weights = X[:, t] @ np.linalg.pinv(X[:, :t].T, rcond=1e-12)
        assert found[t] == pytest.approx((y[t] - weights @ y[:t]) / np.sqrt(1 + weights @ weights), abs=1e-7)


def test_their_squares_add_up_to_the_rss_in_a_long_sample(draw):
    X = np.vstack([np.ones(200_000), np.arange(200_000), draw.rng.normal(size=(2, 200_000))])
    rss = np.linalg.lstsq(X[:-1].T, X[-1])[1][0]
    assert np.nansum(recursive_residuals(X) ** 2) == pytest.approx(rss, rel=1e-10)


@pytest.mark.parametrize("options", [{}, {"weights": "w"}])
def test_the_break_is_the_largest_chow_test_and_is_dated(draw, options):
    x, w = draw.series(120, 0), draw.rng.uniform(1, 3, 120)
    data = draw.table(y=x * (1 + 3 * (np.arange(120) >= 80)) + draw.series(120, 0) / 9, x=x, w=w, i=np.arange(120))
    fit = bh.fit("y ~ x", data.drop([10, 11]), time="t", **options)
    found = fit.diagnose()["break"]
    assert found.statistic == pytest.approx(fit.chow("i >= 80").chi2)
    assert found.rejects and "from 1980Q1" in found.verdict


def test_a_restricted_fit_is_tested_as_substituted(draw):
    columns = {name: draw.series(90, 0) for name in ("y", "x", "z")}
    first = draw.fit("y ~ x + z", **columns).restrict("x = z").diagnose()
    second = draw.fit("y ~ I(x + z)", **columns).diagnose()
    assert [first[key].statistic for key in ("cusum", "break")] == pytest.approx(
        [second[key].statistic for key in ("cusum", "break")]
    )


def test_a_dummy_keeps_one_coefficient(draw):
    found = draw.fit("y ~ x + I(t > 50)", y=draw.series(100, 0), x=draw.series(100, 0)).diagnose()["break"]
    assert found.df == 2 and "holds 1 coefficient fixed" in found.verdict


def test_spaced_dates_find_a_clear_break_exactly(draw):
    count = 2 * scan._MOST_DATES
    y = draw.rng.normal(size=count) + 20 * (np.arange(count) >= 12_345)
    assert draw.fit("y ~ 1", y=y).diagnose()["break"].figures["rows_before"] == 12_345


def test_the_distributions_agree_with_a_simulated_bridge(draw):
    walks = draw.rng.normal(size=(1500, 2, 1000)).cumsum(axis=-1) / 1000**0.5
    share = np.arange(1, 1001) / 1000
    largest = (((walks - share * walks[..., -1:]) ** 2).sum(axis=1)[:, 149:850] / (share * (1 - share))[149:850]).max(1)
    for critical in (5, 8, sup_wald_critical(2, 0.15)):
        expected = sup_wald_pvalue((critical**0.5 + 0.04) ** 2, 2, 0.15)  # the root's peak lies so far above a grid's
        assert np.mean(largest > critical) == pytest.approx(expected, abs=3 * (expected * (1 - expected) / 1500) ** 0.5)
    assert [cusum_pvalue(a) for a in CUSUM_CRITICAL.values()] == pytest.approx([0.1, 0.05, 0.01], rel=2e-3)


@pytest.mark.parametrize("q", [1, 5, 100])
def test_the_pvalue_falls_from_one_to_zero(q):
    pvalues = [sup_wald_pvalue(c, q, 0.15) for c in np.linspace(0, 60 + 3 * q, 60)]
    assert pvalues[0] == 1 and 0 < pvalues[-1] < 1e-9 and (np.diff(pvalues) <= 1e-9).all()


@pytest.mark.parametrize(("formula", "rho"), [("y ~ x", 0.6), ("y ~ lag(y)", 0.95)])
def test_verdicts_hold_their_level_where_the_textbooks_do_not(draw, formula, rho):
    found = [draw.fit(formula, y=draw.series(70, rho), x=draw.series(70, 0.5)).diagnose() for _ in range(120)]
    assert sum(own["break"].pvalue < 0.05 for own in found) > 18
    for key in ("arch", "cusum", "break"):
        assert sum(own[key].rejects for own in found) <= 12, key


@pytest.mark.parametrize(
    ("formula", "count", "cause"),
    [("y ~ [x ~ z]", 80, "instruments"), ("y ~ x | g", 80, "as factors"), ("y ~ x + z", 7, "The sample")],
)
def test_what_cannot_be_tested_says_why(draw, formula, count, cause):
    columns = {name: draw.series(count, 0) for name in ("y", "x", "z")}
    found = draw.fit(formula, g=np.arange(count) % 4, **columns).diagnose()
    assert cause in found["cusum"].verdict and cause in found["break"].verdict
