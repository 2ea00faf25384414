import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.sparse.linalg import spsolve

import betahat as bh
from betahat.numerics import absorb
from betahat.numerics.groups import group_sums
from examples import close, residuals


def codes_of(kind, rng, n):
    worker = np.arange(n) // 4
    firms = n // 16
    if kind == "mixed":
        return [worker, rng.integers(firms, size=n)]
    if kind == "chain":
        return [worker, (np.arange(n) + 1) // 16]
    if kind == "few movers":
        return [worker, np.where(rng.random(n) < 0.12, rng.integers(firms, size=n), worker % firms)]
    age, period = rng.integers(9, size=(2, n))
    if kind == "age, period, cohort":
        return [period - age, age, period]
    if kind == "pairs":
        third = rng.integers(4, size=n)
        return [age * 9 + period, age * 4 + third, period * 4 + third]
    return [worker, worker // 5, period]


def solve(codes, weights, x):
    codes = [pd.factorize(c)[0] for c in codes]
    dummies = absorb.Dummies(codes, [c.max() + 1 for c in codes], weights)
    effects, _ = dummies.solve([group_sums(c, c.max() + 1, x.T * weights).T for c in codes])
    return dummies, x - sum(own[c] for own, c in zip(effects, codes, strict=True))


@pytest.mark.parametrize("kind", ["mixed", "chain", "few movers", "age, period, cohort", "pairs", "nested"])
def test_equals_dense_dummies(kind):
    rng = np.random.default_rng(0)
    codes, weights, x = codes_of(kind, rng, 640), rng.uniform(0.1, 10, 640), rng.normal(size=(640, 2)) + 100
    dummies, left = solve(codes, weights, x)
    root = np.sqrt(weights)[:, None]
    dense = np.hstack([pd.get_dummies(c).to_numpy(float) for c in codes]) * root
    assert dummies.rank == np.linalg.matrix_rank(dense)
    close(left * root, residuals(x * root, dense), 0, 1e-9)
    close(dummies.leverage(dummies.codes) * weights, np.diag(dense @ np.linalg.pinv(dense, 1e-10)), 1e-8)


@pytest.mark.parametrize("kind", ["age, period, cohort", "pairs"])
@pytest.mark.parametrize("mean", [0, 1e4, 1e9])
def test_redundant_sets_converge_whatever_the_mean(kind, mean):
    rng = np.random.default_rng(2)
    codes, x = codes_of(kind, rng, 5000), rng.normal(size=(5000, 1))
    dense = np.hstack([pd.get_dummies(c).to_numpy(float) for c in codes])
    close(solve(codes, np.ones(5000), x + mean)[1], residuals(x, dense), 0, 1e-9 + 1e-13 * mean)


@pytest.mark.parametrize("kind", ["mixed", "chain", "few movers"])
def test_large_graphs_agree_with_a_direct_solve(kind):
    rng, n = np.random.default_rng(1), 8_000 if kind == "mixed" else 24_000
    codes, x = codes_of(kind, rng, n), rng.normal(size=(n, 1))
    dummies, left = solve(codes, np.ones(n), x)
    first, second = (sparse.csr_array((np.ones(n), (np.arange(n), c))) for c in dummies.codes)
    both = sparse.hstack([first, second[:, dummies.free]]).tocsc()
    close(left[:, 0], x[:, 0] - both @ spsolve(both.T @ both, both.T @ x), 0, 1e-7)


def test_no_result_without_convergence(monkeypatch):
    monkeypatch.setattr(absorb, "conjugate_gradients", lambda *_: False)
    with pytest.raises(bh.DataError, match="did not converge"):
        bh.fit("invest ~ value | firm + year", "grunfeld")
