import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.sparse.linalg import spsolve

import betahat as bh
from betahat.numerics import absorb, schur
from betahat.numerics.effect_hat import EffectHat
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
    close(EffectHat(dummies).diagonal, np.diag(dense @ np.linalg.pinv(dense, 1e-10)), 1e-8)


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


@pytest.mark.parametrize("kind", ["mixed", "chain", "few movers"])
def test_asking_for_leverage_does_not_change_a_later_solution(kind):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(6400, 1))
    codes = [pd.factorize(c)[0] for c in codes_of(kind, rng, len(x))]
    if kind == "mixed":
        codes[0] //= 4  # sixteen rows to a level, each meeting others
    sums = [group_sums(c, c.max() + 1, x.T).T for c in codes]
    fresh, used = (absorb.Dummies(codes, [c.max() + 1 for c in codes], None) for _ in range(2))
    assert EffectHat(used).diagonal.any()
    assert np.array_equal(fresh.solve(sums)[0][1], used.solve(sums)[0][1])


def test_no_result_without_convergence(monkeypatch):
    monkeypatch.setattr(schur, "conjugate_gradients", lambda *_: False)
    with pytest.raises(bh.DataError, match="did not converge"):
        bh.fit("emp ~ wage | firm + year + sector", "empluk")


def twins(codes, spread, rng):
    """Rows in pairs that share levels and a weight. `x` and `u` cancel in each pair, so no effect explains them."""
    count = len(codes[0])
    d = pd.DataFrame({f"f{j}": c for j, c in enumerate(codes)}).assign(w=np.exp(spread * rng.normal(size=count)))
    x, u = np.round(1024 * rng.normal(size=(2, count))) / 1024
    return pd.concat([d.assign(x=x, u=u), d.assign(x=-x, u=-u)], ignore_index=True)


def test_a_weighted_chain_absorbs_what_is_constant_in_a_group():
    rng, rows = np.random.default_rng(0), np.arange(20_000)
    d = twins([rows // 2, (rows + 1) // 2], 3.5, rng)
    fit = bh.fit("u ~ x + I(1950.3 + sqrt(f0)) + sqrt(f1) | f0 + f1", d, weights="w")
    assert fit.params.isna().tolist() == [False, True, True]


def test_a_large_level_leaves_no_trace_in_the_residuals():
    rng, rows = np.random.default_rng(0), np.arange(2000)
    d = twins([rows // 2, (rows + 1) // 2], 2, rng)
    fit = bh.fit("I(u + 1e9) ~ x | f0 + f1", d, weights="w")
    close(fit.residuals, d.u - d.x * (d.w * d.x * d.u).sum() / (d.w * d.x**2).sum(), 0, 1e-6)


def test_weights_do_not_change_the_rank():
    rng, rows = np.random.default_rng(0), np.arange(400)
    d = twins([rows // 4, (rows + 1) // 40, rng.integers(3, size=400)], 0, rng)
    d.loc[d.index % 40 == 39, "w"] = 1e-13  # the only links between levels of f1
    fit = bh.fit("u ~ x | f0 + f1 + f2", d, weights="w")
    assert fit.df_resid == 800 - 1 - (100 + 10 + 2)


def test_leverage_with_many_levels_adds_up_to_the_rank():
    dummies, _ = solve(codes_of("mixed", np.random.default_rng(0), 12_000), np.ones(12_000), np.ones((12_000, 1)))
    close(EffectHat(dummies).diagonal.sum(), dummies.rank, 1e-10)


@pytest.mark.parametrize("nested_in", [0, 1])
@pytest.mark.parametrize("place", [1, 2])
def test_a_nested_set_adds_nothing_to_the_rank(nested_in, place):
    rng = np.random.default_rng(0)
    block = rng.integers(2, size=2000)  # two connected groups
    codes = [block * size + rng.integers(size, size=2000) for size in (40, 12)]
    codes.insert(place, codes[nested_in] // 4)
    dense = np.hstack([np.eye(own.max() + 1)[own] for own in codes])
    assert absorb.Dummies(codes, [own.max() + 1 for own in codes], None).rank == np.linalg.matrix_rank(dense) == 102
