"""Ill-conditioned systems against 80-digit arithmetic."""

import numpy as np
import pandas as pd
import pytest

import betahat as bh
from betahat.numerics import twofold
from precise import digits, eighty_digits, inverse, precise, projection
from stacked import MARKET, UNRELATED, sample

FIRST, SECOND = ["t", "t2", "t3", "t4", "x"], ["t", "t2", "t3", "z", "w"]
TIES = "a[t3] = b[t3], b[z] = 2"


def quartic_in_years(rows=40):
    d = sample(rows).assign(one=1.0, t=np.random.default_rng(1).uniform(1960, 2020, rows))
    return d.assign(t2=d.t**2, t3=d.t**3, t4=d.t**4)


def exact_system(ys, xs, z, method, restricted):
    """The coefficients and their classical covariance."""
    fitted = xs if z is None else [projection(z) @ x for x in xs]
    owners = np.repeat([0, 1], [x.shape[1] for x in xs])
    F, X, Y = np.hstack(fitted), np.hstack(xs), np.column_stack(ys)
    origin, free = np.zeros(len(owners)), np.eye(len(owners))
    if restricted:
        tied = xs[0].shape[1] + 3  # b[t3], which b[z] follows
        origin[tied + 1], free[tied, 3] = 2, 1
        free = np.delete(free, [tied, tied + 1], axis=1)
    origin, free, is_own, pairs = precise(origin), precise(free), precise(np.eye(2)[owners]), np.ix_(owners, owners)
    crossed, moments, weights = F.T @ F, F.T @ (Y - (X * origin) @ is_own), precise(np.eye(2))
    for _ in range(1 if method in ("ols", "2sls") else 80 if "iterate" in method else 2):
        used, bread = weights, free @ inverse(free.T @ (weights[pairs] * crossed) @ free) @ free.T
        params = origin + bread @ (weights[owners] * moments).sum(axis=1)
        residuals = Y - (X * params) @ is_own
        weights = inverse(sigma := residuals.T @ residuals / len(Y))
    return params, bread @ ((sigma if method in ("ols", "2sls") else used)[pairs] * crossed) @ bread


def right_digits(method, restricted):
    d, is_iv = quartic_in_years(), "sls" in method
    outcomes, first, second = (["q", "q"], [*FIRST, "p"], [*SECOND, "p"]) if is_iv else (["y1", "y2"], FIRST, SECOND)
    spec = {key: f"{y} ~ {' + '.join(xs)}" for key, y, xs in zip("ab", outcomes, (first, second), strict=True)}
    fit = bh.fit(spec, d, method=method, **({"endogenous": "p", "instruments": "v"} if is_iv else {}))
    with eighty_digits():
        z = precise(d[["one", *FIRST, "z", "w", "v"]]) if is_iv else None
        xs = [precise(d[["one", *names]]) for names in (first, second)]
        exact = exact_system([precise(d[y]) for y in outcomes], xs, z, method, restricted)
    return digits(fit.restrict(TIES) if restricted else fit, *exact)


@pytest.mark.parametrize("restricted", [False, True])
@pytest.mark.parametrize("method", ["ols", "2sls", "sur", "3sls", "sur(iterate)", "3sls(iterate)"])
def test_every_method_keeps_its_digits(method, restricted):
    assert min(right_digits(method, restricted)) > 11


def test_an_identity_among_the_columns_changes_nothing():
    d = quartic_in_years().assign(total=lambda d: d.t4 + d.y1)
    spec = {"a": "y1 ~ t + t2 + t3 + t4 + x", "b": "y2 ~ t + t2 + t3 + z + w"}
    plain, tied = bh.fit(spec, d), bh.fit(spec | {"sum": "total = t4 + y1"}, d)
    pd.testing.assert_series_equal(tied.params, plain.params, rtol=1e-11)


def test_a_well_conditioned_system_takes_no_further_pass(monkeypatch):
    monkeypatch.delattr(twofold, "exact_products")
    assert bh.fit(MARKET, sample()).restrict("demand[p] + supply[p] = 0").params.notna().all()
    assert bh.fit(UNRELATED, sample(), method="sur(iterate)").test("a[x] = b[x]", "lr").pvalue > 0
