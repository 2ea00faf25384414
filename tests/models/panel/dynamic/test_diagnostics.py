"""The verdicts hold their level, and find what they look for."""

import numpy as np
import pytest

import betahat as bh
from dynamic_panels import METHODS, MODEL, fit, simulated

DRAWS = 150


def test_weak_instruments_leave_no_verdict_on_what_moves_with_their_coefficient():
    found = fit(simulated(200, 6, rho=0.95, burn_in=200), "blundell_bond")
    test = found.test("lag(y) = 0")
    assert test.pvalue < 1e-6 and not test.rejects and "instruments of lag(y) are weak" in test.conclusion
    assert "give no verdict" in found.diagnose()["strength"].verdict
    assert "*" not in bh.table([found]).to_frame().loc["lag(y)"].item()
    assert found.restrict("lag(y) = 0.95").test("x = 0").rejects


def test_many_weak_instruments_keep_their_verdicts_where_fewer_are_strong():
    found = fit(simulated(100, 12, seed=1), "blundell_bond")
    assert found.diagnose()["strength"].rejects and "Fewer of them are strong" in found.diagnose()["strength"].verdict
    assert found.test("lag(y) = 0").rejects and not found.with_vcov("classical").test("lag(y) = 0").rejects


def test_many_instruments_widen_the_interval_by_their_bias():
    data = simulated(100, 12, seed=1)
    many, few = fit(data, "blundell_bond"), fit(data, "blundell_bond(collapse=TRUE)")
    safeguard, bias = many.test("lag(y) = 0.5").safeguard, (many.params - few.params)["lag(y)"]
    assert "widened" in safeguard.method and "collapse=TRUE" in many.notes[-1] and "can hardly reject" in str(many)
    error = max(own.std_errors["lag(y)"] for own in (many, few))
    assert safeguard.std_error == pytest.approx(np.hypot(error, bias))


def test_a_collapsed_system_is_checked_by_its_nearest_lags():
    data = simulated(100, 20, seed=1)
    many, few = (fit(data, "blundell_bond(collapse=TRUE)", MODEL.replace("99", last)) for last in ("99", "3"))
    error, bias = max(own.std_errors["lag(y)"] for own in (many, few)), (many.params - few.params)["lag(y)"]
    assert many.test("lag(y) = 0.5").safeguard.std_error == pytest.approx(np.hypot(error, bias))
    assert "nearest 2 lags" in many.notes[-1]


@pytest.mark.parametrize("periods", [8, 15])
def test_a_persistent_outcome_in_few_units_keeps_the_systems_level(periods):
    fits = (fit(simulated(30, periods, seed, rho=0.8), "blundell_bond") for seed in range(DRAWS))
    assert sum(found.test("lag(y) = 0.8").rejects for found in fits) <= 0.08 * DRAWS


def test_a_dummy_for_one_unit_is_not_declared_significant():
    data = simulated(200, 6).assign(treated=lambda d: (d.id == 0) & (d.t > 2))
    test = fit(data, formula=f"{MODEL} + treated").test("treated = 0")
    assert test.safeguard.effective < 2 and not test.rejects


def test_a_few_giant_units_leave_j_without_a_verdict():
    data = simulated(200, 6)
    size = np.where(data.id < 3, 1e4, 1)
    hansen = fit(data.assign(y=size * data.y, x=size * data.x), formula=f"{MODEL} | t").diagnose()["overidentification"]
    assert hansen.pvalue < 0.001 and not hansen.rejects and "No verdict" in hansen.verdict


@pytest.mark.parametrize("method", METHODS)
def test_moving_average_errors_are_found_and_the_advice_mends_them(method):
    data = simulated(3000, 8, moving_average=0.5)
    tests = fit(data, method).diagnose()
    assert tests["ar2"].rejects and tests["overidentification"].rejects and "at lag 3" in tests["ar2"].advice
    mended = fit(data, method, MODEL.replace("2:99", "3:99"))
    assert mended.diagnose()["ar2"].pvalue < 0.001 and "ar3" in mended.diagnose()
    assert not any(finding.rejects for finding in mended.diagnose().values())
    assert not mended.test("lag(y) = 0.5").rejects


def test_a_start_far_from_the_mean_fails_the_levels_alone():
    data = simulated(2000, 6, burn_in=0)
    assert fit(data, "blundell_bond").diagnose()["level_moments"].rejects
    assert not fit(data).diagnose()["overidentification"].rejects


def test_the_difference_in_j_names_the_invalid_block():
    data = simulated(2000, 7)
    data["z"] = data.y + np.random.default_rng(0).normal(size=len(data))
    tests = fit(data, formula="y ~ [lag(y) + x ~ lag(y, 2:3) + lag(x, 0:2) + lag(z)]").diagnose()
    assert tests["moments[z]"].rejects and tests["moments[z]"].df == 5
    assert tests["overidentification"].statistic - tests["moments[z]"].statistic < 40


def test_short_panels_say_what_they_cannot_test():
    found = fit(simulated(100, 4))
    assert "more periods" in found.diagnose()["ar2"].verdict and found.diagnose()["ar1"].statistic < 0
    assert list(found.diagnose(lags=3)) == ["strength", "overidentification", "ar1", "ar2", "ar3"]
    for choice in ({"lags": 0}, {"powers": 2}):
        with pytest.raises(bh.SpecError):
            found.diagnose(**choice)


def test_weak_instruments_are_named():
    data = simulated(500, 7)
    assert not fit(data).diagnose()["strength"].rejects
    noise = np.random.default_rng(0).normal(size=(20, len(data)))
    found = [fit(data.assign(z=z), formula="y ~ [x ~ lag(z, 0:3)]").diagnose()["strength"] for z in noise]
    assert np.mean([own.statistic for own in found]) == pytest.approx(1, abs=0.2)
    assert all(own.rejects and "of x are weak" in own.verdict for own in found)
    walk = data.assign(y=data.assign(step=noise[0]).groupby("id").step.cumsum())
    assert "blundell_bond" in fit(walk).diagnose()["strength"].advice and "weak" in str(bh.table([fit(walk)]))
