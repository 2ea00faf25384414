import numpy as np
import pandas as pd
import pytest

import betahat as bh
from betahat.covariance import jackknife
from cohorts import NEVER, saturated, staggered, study


def test_the_jackknife_is_that_of_the_regression_on_all_the_cells():
    d = staggered(each=3)
    dense, shares = saturated(d)
    ours = study(d).estimate("att").safeguard
    right = dense.estimate(" + ".join(f"{share!r} * b{j}" for j, share in enumerate(shares.loc["att"], 1))).safeguard
    assert ours.method == "jackknife"
    assert (ours.std_error, ours.df[1]) == pytest.approx((right.std_error, right.df[1]))


def test_many_small_cohorts_need_it_and_large_ones_do_not():
    assert study(staggered((*range(2, 12), *[NEVER] * 10), each=4, periods=12)).estimate("att").safeguard
    assert not study(staggered(each=40)).estimate("att").safeguard


def test_the_pooled_test_against_dense_algebra():
    d = staggered((2, 3, 4, 5, 6, *[NEVER] * 7), each=1).drop([0, 15, 17, 60, 71])
    fit = study(d, "event(on)")
    effects = pd.get_dummies(d[["id", "t"]].astype(str)).to_numpy(float)
    within, since = np.eye(len(d)) - effects @ np.linalg.pinv(effects), (d.t - d.start).where(d.start < NEVER, -1)
    periods = np.array([since == e for e in sorted(set(since) - {-1})]).T
    cells = np.eye(len(d))[:, since != -1]
    estimator = (periods / periods.sum(axis=0)).T @ cells @ np.linalg.pinv(within @ cells)
    maker = within - within @ periods @ estimator
    z = (periods[d.on].sum(axis=0) / d.on.sum()) @ estimator
    by_cluster = np.array([z * (d.id == g) for g in range(12)])
    a = by_cluster @ maker @ maker.T @ by_cluster.T
    scales = np.square(by_cluster).sum(axis=1) / np.diag(a)
    variance = scales @ np.square(by_cluster @ maker @ d.y)
    ours = fit.estimate("att").safeguard
    assert ours.method == "pooled test"
    assert (ours.std_error, ours.df[1]) == pytest.approx((variance**0.5, (z @ z) ** 2 / (scales @ a**2 @ scales)))


@pytest.mark.parametrize("starts", [(3, *[NEVER] * 5), (*[3, 4] * 8, NEVER)])
def test_what_rests_on_one_unit_has_no_test(starts):
    fit = study(staggered(starts, each=1))
    assert np.isnan(fit.estimate("att").pvalue) and np.isnan(fit.diagnose()["pre_trends"].pvalue)
    assert not fit.diagnose()["pre_trends"].rejects


def test_the_pooled_test_serves_where_the_jackknife_would_not_fit_in_memory(monkeypatch):
    monkeypatch.setattr(jackknife, "_CELLS", 10)
    assert study(staggered(each=3)).estimate("att").safeguard.method == "pooled test"


@pytest.mark.parametrize("drift", [0, 3])
def test_pre_trends_are_found(drift):
    d = staggered(seed=1)
    assert study(d.assign(y=d.y + drift * d.t * (d.start < NEVER))).diagnose()["pre_trends"].rejects == bool(drift)


def test_pre_trends_are_tested_one_by_one_where_the_covariance_is_singular():
    fit = study(staggered((9, 10, NEVER), each=3, periods=12))
    assert "Bonferroni" in fit.diagnose()["pre_trends"].verdict
    with pytest.raises(bh.Error, match="can carry only"):
        fit.test("pre = 0")
