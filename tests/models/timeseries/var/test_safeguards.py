"""What keeps a VAR's statements at their level: the bias correction, and the allowances for a changing variance."""

import numpy as np
import pytest

from betahat.models.timeseries.var import dynamics
from vector_series import PERSISTENT, STABLE, WALKS, macro, pair, simulated
from wandering import garch


def test_the_safeguard_takes_out_most_of_the_bias_near_a_unit_root():
    tests = [pair(simulated(PERSISTENT, 50, seed), "var(1)").test("a[lag(a)] = 0.9") for seed in range(150)]
    assert np.mean([own.t for own in tests]) < -0.45
    assert abs(np.mean([(own.safeguard or own).t for own in tests])) < 0.25


def test_a_true_unit_root_is_seldom_rejected():
    tests = [pair(simulated(WALKS, 80, seed), "var(1)").test("a[lag(a)] = 1") for seed in range(120)]
    assert np.mean([own.pvalue < 0.05 for own in tests]) > 0.25
    assert np.mean([own.rejects for own in tests]) < 0.1


def test_under_arch_one_coefficient_is_judged_as_under_hc2():
    data = simulated(STABLE, 3_000, errors=garch)
    safeguard = pair(data, "var(1)").test("a[lag(a)] = 0.5").safeguard
    assert "spells of high variance" in safeguard.cause
    assert safeguard.t == pytest.approx(pair(data, "var(1)", vcov="HC2").test("a[lag(a)] = 0.5").t)


def test_a_change_in_variance_widens_a_shocks_band_within_reason():
    fit = macro("diff(log(realgdp)), unemp", "var(3)")
    usual, wider = (fit.impulse_responses(0, level).iloc[0] for level in (0.8, 0.95))
    assert usual["upper"] < wider["upper"] < 1.7 * wider["estimate"]
    assert wider["upper"] > 1.3 * wider["estimate"]  # normal errors would give 1.11


def test_responses_by_squaring_are_those_by_steps():
    lags, impact = np.random.default_rng(0).uniform(-0.3, 0.3, (6, 2)), np.array([[1, 0], [0.4, 2]])
    assert dynamics.long_responses(lags, impact, 37) == pytest.approx(dynamics.responses(lags, impact, 37))
