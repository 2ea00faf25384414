"""Figures marked R are from the package vars, on the bundled usmacro."""

import numpy as np
import pytest

import betahat as bh
from vector_series import STABLE, WALKS, macro, pair, simulated


def test_the_residual_tests_are_those_of_r():
    found = macro().diagnose()
    assert found["autocorrelation"].statistic == pytest.approx(2.56639212)  # serial.test, type ES
    assert found["autocorrelation"].df == (36, pytest.approx(532.56, abs=0.01))
    assert found["normality"].statistic == pytest.approx(533.942102)
    assert found["arch[tbilrate]"].rejects
    assert macro().diagnose(lags=2)["autocorrelation"].df[0] == 18


def test_a_missing_lag_shows_as_autocorrelation():
    data = simulated([np.eye(2) * 0.2, np.eye(2) * 0.5], 200)
    assert [pair(data, f"var({p})").diagnose()["autocorrelation"].rejects for p in (1, 2)] == [True, False]


def test_stationary_series_get_the_plain_f_test():
    fit = pair(simulated(STABLE, 300), "var(2)")
    finding, test = fit.diagnose()["granger[a -> b]"], fit.test("b[lag(a, 1:2)] = 0")
    assert (finding.statistic, finding.pvalue) == pytest.approx((test.F, test.pvalue))
    assert finding.rejects and test.safeguard is None and not fit.diagnose()["granger[b -> a]"].rejects


@pytest.mark.parametrize("vcov", ["classical", "HC1"])
def test_persistent_series_are_judged_with_a_spare_lag(vcov):
    """The sample is so long that no bias is taken out."""
    data, text = simulated(WALKS, 2_100), "a[lag(b, 1:2)] = 0"
    fit, longer = (pair(data, f"var({p})", vcov=vcov) for p in (2, 3))
    assert longer.test(text).safeguard is None  # since it holds no sum of all the lags
    assert fit.test(text).safeguard.pvalue == pytest.approx(longer.test(text).pvalue)
    assert fit.diagnose()["granger[b -> a]"].figures["deciding_pvalue"] == pytest.approx(longer.test(text).pvalue)
    total = "a[lag(a, 1)] + a[lag(a, 2)] = 1"
    assert fit.test(total).safeguard.t == pytest.approx(longer.test(total).t)


def test_verdicts_hold_their_level_between_random_walks():
    found = [pair(simulated(WALKS, 100, seed), "var(1)").diagnose() for seed in range(400)]
    assert np.mean([own["granger[b -> a]"].pvalue < 0.05 for own in found]) > 0.12
    for key in ("granger[b -> a]", "autocorrelation", "normality"):
        assert 0.025 < np.mean([own[key].rejects for own in found]) < 0.085


def test_all_the_others_are_tested_together():
    fit = macro()
    expected = fit.test("unemp[lag(tbilrate, 1:2)] = 0, unemp[lag(log(m1), 1:2)] = 0")
    assert fit.diagnose()["granger[all others -> unemp]"].statistic == pytest.approx(expected.F)


def test_stability_admits_when_a_root_may_be_one():
    stable, walks, explosive = (
        pair(simulated(lags, 150), "var(1)").diagnose()["stability"] for lags in (STABLE, WALKS, [np.diag([1.05, 0.5])])
    )
    assert "cannot tell" not in stable.verdict and "cannot tell" in walks.verdict
    assert explosive.rejects and explosive.statistic == pytest.approx(1.05, abs=0.01)


def test_choices_for_one_equation_are_refused():
    with pytest.raises(bh.Error, match="tests of one equation"):
        macro().diagnose(powers=2)
    with pytest.raises(bh.Error, match="whole number"):
        macro().diagnose(lags=0)


def test_many_lags_of_noise_are_not_taken_for_a_unit_root():
    rng = np.random.default_rng(3)

    def is_doubted(values):
        fit = bh.fit("c(a, b, c) ~ 1", dict(zip("abc", values, strict=True)), method="var(4)")
        return "bh.series" in str(fit.diagnose()["stability"])

    draws = rng.normal(size=(30, 3, 60))
    assert sum(map(is_doubted, draws)) <= 3
    draws[:, 0] = draws[:, 0].cumsum(axis=-1)
    assert all(map(is_doubted, draws))
