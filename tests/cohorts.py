"""Staggered panels, and Sun and Abraham's regression with a column for every cell and every fixed effect."""

import numpy as np
import pandas as pd

import betahat as bh

NEVER = 99


def staggered(starts=(3, 5, 6, NEVER), each=8, periods=8, seed=0):
    """Effects grow with time and differ by cohort."""
    rng, count = np.random.default_rng(seed), len(starts) * each
    d = pd.DataFrame({"id": np.repeat(np.arange(count), periods), "t": np.tile(np.arange(periods), count)})
    d["start"], d["region"] = np.repeat(starts, each)[d.id], d.id % 2
    d["on"], d["x"], d["w"] = d.t >= d.start, rng.normal(size=len(d)) + d.t / 4, rng.integers(1, 5, len(d))
    d["y"] = d.on * (d.t - d.start + 9 / (1 + d.start)) + d.x + d.id / 9 + np.sin(d.t) + rng.normal(size=len(d))
    return d


def study(d, right="event(on) + x | id + t", **options):
    return bh.fit(f"y ~ {right}", d, **({"unit": "id", "time": "t"} | options))


def saturated(d, effects="id + t", references=None, **options):
    """The fit with the cells as columns, and the weights that average its coefficients into those of `study`."""
    reference = d.start.map(references or {}).fillna(d.start - 1)
    own = d[(d.start <= d.t.max()) & (d.t != reference)]
    sizes = own.assign(one=1).groupby(["start", "t"])["w" if "weights" in options else "one"].sum()
    columns = {f"c{j}": (d.start == start) & (d.t == t) for j, (start, t) in enumerate(sizes.index)}
    table = pd.concat([d, pd.DataFrame(columns)], axis=1)
    fit = bh.fit(f"y ~ {' + '.join(columns)} + x | {effects}", table, **({"vcov": "cluster(id)"} | options))
    since = np.array([t - start for start, t in sizes.index])
    rows = {f"event[{e}]": since == e for e in np.unique(since)} | {"att": since >= 0}
    shares = pd.DataFrame({name: np.append(row * sizes / (row @ sizes), 0) for name, row in rows.items()}).T
    shares.loc["x"] = np.eye(len(sizes) + 1)[-1]
    return fit, shares


def assert_same(fit, dense, shares):
    ours = [fit.estimate(name) for name in shares.index]
    assert [*fit.params.index] == [name for name in shares.index if name != "att"]
    np.testing.assert_allclose([own.estimate for own in ours], shares.to_numpy() @ dense.params.to_numpy(), atol=1e-9)
    errors = np.sqrt(np.diag(shares.to_numpy() @ dense.vcov.to_numpy() @ shares.to_numpy().T))
    np.testing.assert_allclose([own.std_error for own in ours], errors, rtol=1e-8)
    assert (fit.nobs, fit.df_resid) == (dense.nobs, dense.df_resid)
