from fractions import Fraction

import numpy as np
import pytest

import betahat as bh
from betahat.numerics.cross_products import plan_sweep
from betahat.numerics.triangular import triangle
from examples import close


def factor(rows, sampled=slice(0, None, 5)):
    sweep = plan_sweep(rows[:, sampled].copy())
    return sweep and sweep.factor(sweep.products(rows.copy()))


def test_inflated_columns_are_swept_and_keep_their_digits():
    a, b, c = np.random.default_rng(0).normal(size=(3, 2000))
    rows = np.array([a**0, 2000 + a, 1e12 * b, 0 * a, 1e-12 * (5000 + 900 * b + c)])
    assert plan_sweep(rows.copy()).columns.tolist() == [1, 4]
    found, present = factor(rows), [0, 1, 2, 4]
    assert not found[:, 3].any() and not found[3].any()
    close(np.abs(found[present][:, present]), np.abs(triangle(rows[present].T)), 1e-9)
    close(np.diag(found)[present], np.abs(np.diag(triangle(rows[present].T))), 1e-11)


def test_what_products_would_spoil_is_left_to_qr():
    a, b = np.random.default_rng(1).normal(size=(2, 2000))
    assert factor(np.array([a, b, a + b])) is None
    assert factor(np.array([a, 1e-170 * b])) is None
    unsampled = 1e6 * (np.arange(2000) == 1)
    assert factor(np.array([a + unsampled, b + unsampled])) is None


@pytest.mark.parametrize("level", [0, 2000, 10**7])
def test_a_long_fit_agrees_with_exact_arithmetic(level):
    rng = np.random.default_rng(2)
    x = level + rng.integers(30, size=6000)
    y = 1000 * x + rng.integers(50, size=6000)
    xs, ys, n = x.astype(object), y.astype(object), len(x)
    xx, xy, yy = (Fraction(n * (a @ b) - a.sum() * b.sum(), n) for a, b in ((xs, xs), (xs, ys), (ys, ys)))
    fit = bh.fit("y ~ x", {"x": x, "y": y})
    close([fit.params["x"], fit.rss], [float(xy / xx), float(yy - xy * xy / xx)], 2e-11)
