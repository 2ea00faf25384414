import numpy as np
import pytest
from scipy import stats

from betahat.numerics.tilting import Box, proposals, saddle
from examples import close


def box_of(covariance, lower, upper):
    root = np.linalg.cholesky(covariance)
    scale = root.diagonal()
    return Box(np.tril(root / scale[:, None], -1)[None], (lower / scale)[None], (upper / scale)[None])


def weighed(box, count=20_000):
    (tilts,), (bound,) = saddle(box)
    x, log_weights = proposals(box.only(0), tilts, count, np.random.default_rng(0))
    return x, np.exp(log_weights - bound), bound


@pytest.mark.parametrize("size", [2, 10, 60])
def test_the_orthant_of_correlations_one_half_has_one_over_d_plus_one(size):
    _, weights, bound = weighed(box_of((1 + np.eye(size)) / 2, np.zeros(size), np.full(size, np.inf)))
    close(np.exp(bound) * weights.mean(), 1 / (size + 1), 0.01)


@pytest.mark.parametrize("seed", range(20))
def test_no_weight_passes_the_bound_however_rare_the_box(seed):
    rng = np.random.default_rng(seed)
    root, lower = rng.normal(size=(6, 8)), rng.normal(size=6) * 10 ** rng.uniform(0, 3)
    box = box_of(root @ root.T, lower, lower + np.where(rng.random(6) < 0.5, np.inf, 10 ** rng.uniform(-3, 1, 6)))
    x, weights, _ = weighed(box)
    values = (box.mixing[0] + np.eye(6)) @ x
    assert (values >= box.lower.T - 1e-9).all() and (values <= box.upper.T + 1e-9).all()
    assert weights.max() < 1.001 and weights.mean() > 0.02


@pytest.mark.parametrize(("lower", "upper"), [(-1, 2), (40, np.inf), (-np.inf, -9), (5, 5.001)])
def test_one_dimension_is_the_truncated_normal(lower, upper):
    (x,), weights, _ = weighed(box_of(np.eye(1), np.array([lower]), np.array([upper])))
    close(weights, 1)
    assert stats.kstest(x, stats.truncnorm(lower, upper).cdf).pvalue > 0.001
