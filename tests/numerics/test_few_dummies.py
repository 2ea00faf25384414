import numpy as np
import pytest

from betahat.numerics.absorb import Dummies
from betahat.numerics.few_dummies import FewDummies


@pytest.mark.parametrize(("link", "is_dense"), [(None, True), (1.0, True), (1e-8, False)])
def test_the_fitted_values_are_those_of_least_squares(link, is_dense, monkeypatch):
    """Two islands, which one row of some weight may join."""
    rng = np.random.default_rng(0)
    island = np.arange(200) % 2
    codes = [rng.integers(5, size=200) + 5 * island, rng.integers(3, size=200) + 3 * island]
    weights, x = rng.uniform(0.5, 2, 200), rng.normal(size=(200, 2))
    if link:
        codes[1][0], weights[0] = 5, link
    design = np.hstack([np.eye(10)[codes[0]], np.eye(6)[codes[1]]])
    if is_dense:
        monkeypatch.delattr(Dummies, "solve")
    effects, _ = FewDummies(codes, [10, 6], weights).solve(np.split(design.T @ (weights[:, None] * x), [10]))
    root = np.sqrt(weights)[:, None]
    right = design @ np.linalg.lstsq(root * design, root * x)[0]
    assert root * (design @ np.vstack(effects)) == pytest.approx(root * right, abs=1e-13 if is_dense else 1e-8)
