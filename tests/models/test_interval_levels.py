"""`level` reaches the intervals that a family prints of its own, which JSON states with no level beside them."""

import numpy as np
import pytest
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
