"""Figures marked R are from the package vars, on the bundled usmacro."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import betahat as bh
from betahat.models.timeseries.var import bootstrap, dynamics
from vector_series import COINTEGRATED, PERSISTENT, STABLE, macro, pair, simulated, true_responses


def test_responses_and_shares_are_those_of_r():
    fit = macro()
    expected = [0.0012640780781, 0.0033440363113, 0.0053810255773, 0.0071931325550]
    for cumulative, values in ((False, expected), (True, np.cumsum(expected))):
        table = fit.impulse_responses(3, draws=0, cumulative=cumulative)
        assert_allclose(table.loc[("unemp", "log(m1)"), "estimate"], values, rtol=1e-9)
    shares = fit.variance_decomposition(4)
    assert_allclose(shares.loc["log(m1)", 4], [0.089919166111, 0.143611137583, 0.766469696306], rtol=1e-9)


def test_bands_are_seeded_and_hold_the_estimate():
    fit = macro()
    first, again, other = (fit.impulse_responses(6, seed=seed, draws=199) for seed in (1, 1, 2))
    assert first.equals(again) and not first.equals(other)
    assert ((first.lower <= first.estimate) & (first.estimate <= first.upper)).all()
    assert first.loc[("tbilrate", "unemp", 0)].tolist() == [0, 0, 0]
    narrow = fit.impulse_responses(6, 0.68, seed=1, draws=199)
    assert (narrow.upper - narrow.lower).sum() < 0.6 * (first.upper - first.lower).sum()


@pytest.mark.parametrize(("lags", "method", "runs"), [(PERSISTENT, "var(1)", 120), (COINTEGRATED, "vecm(1, 1)", 50)])
def test_bands_cover(lags, method, runs):
    truth = true_responses(lags, 8)
    tables = (
        pair(simulated(lags, 100, seed), method).impulse_responses(8, seed=seed, draws=99) for seed in range(runs)
    )
    assert 0.9 < np.mean([(own.lower <= truth) & (truth <= own.upper) for own in tables]) < 0.985


@pytest.mark.parametrize("vcov", ["classical", "HC1"])
def test_a_long_sample_has_the_bands_that_the_bootstrap_would_give(vcov, monkeypatch):
    fit = pair(simulated(STABLE, 2100).drop(index=500), "var(1)", time="t", vcov=vcov)
    quick = fit.impulse_responses(3)
    monkeypatch.setattr(bootstrap, "_LONG", 10**6)
    slow = fit.impulse_responses(3)
    assert not quick.equals(slow)
    assert_allclose(quick.upper - quick.lower, slow.upper - slow.lower, rtol=0.15)


def test_the_draws_of_a_restricted_fit_obey_it():
    table = pair(simulated(STABLE, 100), "var(2)").restrict("a[lag(b, 1:2)] = 0").impulse_responses(4, draws=99)
    assert_allclose(table.loc["b", "a", :], 0, atol=1e-12)
    assert (table.upper - table.lower).loc["a", "b", :].min() > 0.1


def test_the_scale_of_weights_changes_no_response():
    data = simulated(STABLE, 100).assign(w=1 + np.arange(100) % 2)
    assert_allclose(*(pair(data, "var(1)", weights=w).impulse_responses(3, draws=99) for w in ("w", "1000 * w")))


def test_powers_tell_stability_as_eigenvalues_do():
    draws = np.random.default_rng(0).normal(0, 0.4, (300, 6, 2))
    expected = [abs(dynamics.inverse_roots(own)[0]) < 1 for own in draws]
    assert dynamics.die_out(draws).tolist() == expected and 50 < sum(expected) < 250


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"h": -1}, "h counts steps"),
        ({"h": 2.5}, "h counts steps"),
        ({"draws": 10}, "from 39"),
        ({"seed": -1}, "seed is"),
        ({"level": 95}, "share between"),
        ({"h": 1000, "draws": 100_000}, "pass the limit"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(bh.Error, match=message):
        macro().impulse_responses(**options)


def test_too_few_rows_get_estimates_but_no_bands():
    fit = pair(simulated(STABLE, 10), "var(1)")
    assert fit.impulse_responses(2, draws=0).estimate.notna().all()
    with pytest.raises(bh.Error, match="too few to resample"):
        fit.impulse_responses(2)


def test_the_plots_draw_the_tables():
    fit = macro()
    (ax,) = fit.plot("impulse_responses", "unemp", response="tbilrate", h=5, draws=99, figure=Figure()).axes
    assert_allclose(ax.lines[-1].get_ydata(), fit.impulse_responses(5, draws=0).loc[("unemp", "tbilrate"), "estimate"])
    assert len(fit.plot("variance_decomposition", figure=Figure()).axes) == 3
    assert_allclose(fit.plot("roots", ax=Figure().subplots()).collections[0].get_offsets(), fit.roots.iloc[:, :2])
    with pytest.raises(bh.Error, match="no series gdp"):
        fit.plot("time", "gdp")
    with pytest.raises(bh.Error, match="no kind of plot"):
        fit.plot("impulse_response")
