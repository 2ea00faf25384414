import numpy as np
import pytest

import betahat as bh


def is_flagged(fit):
    return "spurious" in fit.diagnose()["integration"].verdict


@pytest.mark.parametrize(("count", "drift"), [(40, 0), (200, 0), (200, 0.3)])
def test_independent_random_walks_are_flagged(draw, count, drift):
    fits = [draw.fit("y ~ x", y=draw.series(count, 1, drift), x=draw.series(count, 1, drift)) for _ in range(100)]
    assert sum(map(is_flagged, fits)) >= 82


def test_stationary_and_cointegrated_series_are_not(draw):
    for _ in range(40):
        x = draw.series(150)
        assert not is_flagged(draw.fit("y ~ x", y=draw.series(150, 0.6), x=draw.series(150, 0.6)))
        assert not is_flagged(draw.fit("y ~ x", y=x + draw.series(150, 0.3), x=x))
        assert not is_flagged(draw.fit("diff(y) ~ diff(x)", y=draw.series(150), x=x))


@pytest.mark.parametrize("options", [{}, {"vcov": "HAC"}, {"weights": "pop"}])
def test_a_spurious_regression_gets_its_cure_and_no_verdict(macro, options):
    fit = bh.fit("log(realcons) ~ log(m1)", macro, time="quarter", **options)
    text = " ".join((str(fit) + str(fit.diagnose())).split())
    assert "spurious" in text and "error-correction" in text
    assert "add lags" not in text and "Use vcov" not in text
    for test in (fit.test("b2 = 0"), fit.test("b2 = 0", "lm"), fit.chow("year(quarter) > 1985")):
        assert not test.rejects and test.conclusion.startswith("No verdict")
    assert fit.pvalues.iloc[1] < 1e-6  # the conventional one
    assert "*" not in next(line for line in str(bh.table([fit])).splitlines() if line.startswith("log(m1)"))
    assert not fit.diagnose()["break"].rejects


def test_the_residuals_test_is_engle_and_grangers(macro):
    found = bh.fit("log(realcons) ~ log(m1)", macro, time="quarter").diagnose()["integration"]
    expected = bh.cointegration(["log(realcons)", "log(m1)"], macro, time="quarter")["engle_granger"]
    assert (found.statistic, found.pvalue) == pytest.approx((expected.statistic, expected.pvalue))


@pytest.mark.parametrize(("unit", "origin"), [(1e-60, 0), (1e60, 0), (1, 1e7)])
def test_units_origins_and_row_order_do_not_matter(macro, unit, origin):
    moved = macro.assign(realcons=unit * macro.realcons + origin).sample(frac=1, random_state=0)
    first, second = (bh.fit("realcons ~ m1", data, time="quarter").diagnose() for data in (macro, moved))
    for key in ("integration", "arch", "cusum", "break"):
        assert second[key].statistic == pytest.approx(first[key].statistic, rel=1e-6)


def test_cointegration_is_named(draw):
    x = draw.series(300)
    columns = {"y": x + draw.series(300, 0.4), "x": x}
    fit = draw.fit("y ~ x", **columns)
    assert "seem cointegrated" in fit.diagnose()["integration"].verdict and fit.test("x = 0").rejects
    assert "spurious" not in str(fit) + str(fit.diagnose())
    dynamic = draw.fit("y ~ x + lag(diff(x), -2:2)", {"vcov": "HAC"}, **columns).diagnose()["integration"]
    assert "cointegrated" in dynamic.verdict and not dynamic.advice


def test_trends(draw):
    assert is_flagged(draw.fit("y ~ trend()", y=draw.series(200)))
    columns = {"y": draw.series(200, 0.4, 0.1), "x": draw.series(200, 0.4, 0.2)}
    shared = draw.fit("y ~ x", **columns)
    assert shared.diagnose()["integration"].advice == "Add trend() to the model." and not shared.test("x = 0").rejects
    assert not draw.fit("y ~ x + trend()", **columns).diagnose()["integration"].rejects


def test_a_shift_is_not_taken_for_a_unit_root(draw):
    fit = bh.fit("y ~ trend()", draw.table(y=draw.series(200, 0.2) + 8 * (np.arange(200) >= 120)), time="t")
    assert "near 1990Q1" in fit.diagnose()["integration"].verdict and fit.diagnose()["break"].rejects


def test_a_long_sample_is_judged_on_a_sketch(draw):
    x, walk, noise = draw.rng.normal(size=(3, 60_000))
    assert is_flagged(draw.fit("y ~ x", y=walk.cumsum(), x=x.cumsum()))
    assert not is_flagged(draw.fit("y ~ x", y=x.cumsum() + noise, x=x.cumsum()))


def test_a_trend_that_noise_hides_is_pointed_out(draw):
    columns = {"y": draw.series(200, 0, 0.015), "x": draw.series(200, 0, 0.015)}
    text = " ".join(str(draw.fit("y ~ x", **columns)).split())
    assert "y and x trend over time" in text and "Add trend()" in text
    related = draw.fit("y ~ x", x=columns["x"], y=columns["x"] + draw.series(200, 0))
    assert "trend" not in str(related) + str(draw.fit("y ~ x + trend()", **columns).diagnose()["integration"].advice)


def test_rough_residuals_are_not_called_spurious_for_want_of_power(draw):
    """Seasonal errors make the test take many lags, which leaves it little power."""
    verdicts = []
    for _ in range(30):
        x, errors = 3 * draw.series(100), draw.series(100, 0) + 2 * np.resize(draw.series(4, 0), 100)
        verdicts.append(draw.fit("y ~ x", y=x + errors, x=x).diagnose()["integration"].verdict)
    assert any("may be cointegrated" in own for own in verdicts)
    assert sum("spurious" in own for own in verdicts) <= 1
