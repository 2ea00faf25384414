import numpy as np
import pytest

from betahat.numerics import schur
from betahat.numerics.absorb import Dummies


def fleet(seed, rows=6_000):
    """Aircraft belong to airlines, and mostly keep to one base and a few routes."""
    rng = np.random.default_rng(seed)
    hour, aircraft = rng.integers(300, size=rows), rng.integers(250, size=rows)
    airline = aircraft % 8
    base = np.where(rng.random(rows) < 0.01, rng.integers(3, size=rows), airline % 3)
    route = 4 * airline + rng.integers(6, size=rows)
    return [np.unique(own, return_inverse=True)[1] for own in (hour, aircraft, route, airline, base)]


@pytest.mark.parametrize("sets", [(0, 1, 3), (0, 1, 2, 3, 4)], ids=["one nested set", "three small sets"])
@pytest.mark.parametrize("weighted", [False, True])
def test_nested_small_sets_are_solved_in_few_steps(sets, weighted, monkeypatch):
    rng, codes = np.random.default_rng(1), [fleet(0)[j] for j in sets]
    weights, x = rng.lognormal(size=len(codes[0])) if weighted else np.ones(len(codes[0])), rng.normal(size=6_000)
    steps, times = [], schur.SchurComplement.times
    monkeypatch.setattr(schur.SchurComplement, "times", lambda self, b: steps.append(1) or times(self, b))
    monkeypatch.setenv("BETAHAT_THREADS", "1")

    dummies = Dummies(codes, [own.max() + 1 for own in codes], weights)
    effects, _ = dummies.solve([own[:, None] for own in dummies.sums(weights * x)])

    dense, root = np.hstack([np.eye(own.max() + 1)[own] for own in codes]), np.sqrt(weights)
    expected, _, rank, _ = np.linalg.lstsq(dense * root[:, None], x * root, rcond=1e-10)
    assert sum(own[level, 0] for own, level in zip(effects, codes, strict=True)) == pytest.approx(dense @ expected)
    assert dummies.rank == rank
    assert 0 < len(steps) < 25
    assert "matrix" not in vars(dummies.schur)
