import numpy as np
import pytest

from betahat.numerics.recursion import recursion


@pytest.mark.parametrize("shape", [(3,), (3, 5), (9,), (9, 5)])
def test_it_solves_the_triangular_system(shape):
    rng = np.random.default_rng(0)
    weights, right = rng.uniform(1, 2, shape), rng.normal(size=(5, 2))
    by_period = np.broadcast_to(weights.reshape(shape[0], -1), (shape[0], 5))
    matrix = sum(np.diag(by_period[lag, lag:], -lag) for lag in range(min(shape[0], 5)))
    np.testing.assert_allclose(matrix @ recursion(weights, right), right)
