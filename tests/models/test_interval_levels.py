"""A fit's `level` reaches the intervals that are given without being asked for at any level."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import betahat as bh
from cohorts import staggered, study
from vector_series import macro


def test_the_average_effect_of_an_event_study():
    fit = study(staggered(each=40), level=0.99)
    att = fit.to_dict()["att"]
    assert (att["lower"], att["upper"]) == pytest.approx(fit.estimate("att").conf_int(0.99))
    assert "95%" not in str(fit)


def test_the_sigma_of_a_posterior():
    """With flat priors, RSS/σ² is χ² on n − k degrees of freedom."""
    d = staggered()
    ols, fit = bh.fit("y ~ x", d), bh.fit("y ~ x", d, method="bayes", level=0.99)
    expected = np.sqrt(ols.rss / stats.chi2.ppf([0.995, 0.005], ols.df_resid))
    assert fit.to_dict()["sigma_conf_int"] == pytest.approx(expected)


def test_cointegrating_vectors():
    usual, fit = (macro("log(realcons), log(realgdp)", "vecm(1, 2)", level=level) for level in (0.95, 0.99))
    narrow, wide = (own.cointegrating_vectors.loc["ec1", "log(realgdp)"] for own in (usual, fit))
    ratio = np.divide(*stats.t.ppf([0.995, 0.975], fit.df_resid))
    assert wide.upper - wide.lower == pytest.approx(ratio * (narrow.upper - narrow.lower))
    assert fit.to_dict()["cointegrating_vectors"]["ec1"]["log(realgdp)"]["upper"] == wide.upper
    assert "95%" not in str(fit)


def weak_instrument():
    z, u, v = np.random.default_rng(3).normal(size=(3, 200))
    x = 0.2 * z + u + v
    return pd.DataFrame({"y": x + u, "x": x, "z": z, "g": np.arange(200) % 2})


def test_the_set_that_replaces_a_weak_instruments_interval():
    usual, fit = (bh.fit("y ~ [x ~ z]", weak_instrument(), level=level) for level in (0.95, 0.8))
    assert f"x: {usual.weak_iv_set(level=0.8).text}" in str(fit)
    assert "This 80% set" in " ".join(str(fit).split())


def test_the_table_of_many_fits():
    usual, fits = (bh.fit_many("y ~ x", weak_instrument(), by="g", level=level) for level in (0.95, 0.99))
    pd.testing.assert_frame_equal(fits.tidy(), usual.tidy(0.99))


@pytest.mark.parametrize("draw", [bh.plots.curve, bh.plots.added_variable, bh.plots.binscatter])
def test_the_band_of_a_plot(draw):
    def marks(fit, **options):
        ax = draw(fit, ax=Figure().subplots(), **options)
        return np.vstack([path.vertices for own in ax.collections for path in own.get_paths()])

    usual, fit = (bh.fit("y ~ x", weak_instrument(), level=level) for level in (0.95, 0.99))
    assert np.array_equal(marks(fit), marks(usual, level=0.99))
    assert not np.array_equal(marks(fit), marks(usual))
