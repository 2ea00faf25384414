"""Ill-conditioned problems against exact rational arithmetic on the same floats."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import betahat as bh
from betahat.numerics import twofold
from examples import close


def exact_inverse(matrix):
    size = len(matrix)
    work = np.hstack([matrix, np.eye(size, dtype=int).astype(object)])
    for j in range(size):
        work[j] = work[j] / work[j, j]
        for i in set(range(size)) - {j}:
            work[i] = work[i] - work[i, j] * work[j]
    return work[:, size:]


def exact_fit(y, X, Z):
    y, X, Z = (np.vectorize(Fraction)(np.asarray(a, dtype=float)) for a in (y, X, Z))
    projected = X.T @ Z @ exact_inverse(Z.T @ Z)
    bread = exact_inverse(projected @ (Z.T @ X))
    params = bread @ (projected @ (Z.T @ y))
    left = y - X @ params
    return params.astype(float), np.sqrt((np.diag(bread) * (left @ left) / (len(y) - len(params))).astype(float))


@pytest.mark.parametrize(("low", "high", "degree"), [(1960, 2020, 3), (-9, -3, 9), (0, 20, 6)])
def test_polynomials(low, high, degree):
    rng = np.random.default_rng(degree)
    x = rng.uniform(low, high, 60)
    d = pd.DataFrame({f"x{p}": x**p for p in range(degree + 1)}).assign(y=np.sin(x) + rng.normal(size=60))
    fit = bh.fit("y ~ . - x0", d)
    params, errors = exact_fit(d.y, d.iloc[:, :-1], d.iloc[:, :-1])
    close(fit.params, params, 1e-12)
    close(fit.std_errors, errors, 1e-9)


def test_two_stage_least_squares():
    rng = np.random.default_rng(0)
    d = pd.DataFrame({"one": 1.0, "t": rng.uniform(1990, 2020, 50), "z": rng.normal(size=50)})
    d = d.assign(t2=d.t**2, t3=d.t**3, e=d.z + rng.normal(size=50), y=rng.normal(size=50))
    fit = bh.fit("y ~ t + t2 + t3 + [e ~ z]", d)
    params, errors = exact_fit(d.y, d[["one", "t", "t2", "t3", "e"]], d[["one", "t", "t2", "t3", "z"]])
    close(fit.params, params, 1e-12)
    close(fit.std_errors, errors, 1e-11)


def rational(values):
    return np.vectorize(Fraction)(np.asarray(values, dtype=float))


def rounded(values, bits=200):
    """Which keeps the fractions short, and some 60 digits."""
    return np.vectorize(lambda value: Fraction(round(value * 2**bits), 2**bits))(values)


def exact_liml_root(Y, W, Z):
    """The least λ with det(Y'M_W Y − λ Y'M_Z Y) = 0, by inverse iteration on Rayleigh's quotient."""
    A, B = (Y.T @ Y - Y.T @ own @ exact_inverse(own.T @ own) @ (own.T @ Y) for own in (W, Z))
    step, vector = exact_inverse(A - B) @ B, rational(np.ones(len(A)))
    for _ in range(40):
        vector = step @ vector
        vector = rounded(vector / max(abs(vector)))
    return rounded((vector @ A @ vector) / (vector @ B @ vector))[()]


def exact_estimate(method, y, X, Z, exogenous):
    """The coefficients, and the classical covariance (for GMM, HC0's). `exogenous` columns of X come first."""
    n, k = X.shape
    ZX, inverted = Z.T @ X, exact_inverse(Z.T @ Z)
    kappa = 1
    if method in ("liml", "fuller"):
        kappa = exact_liml_root(np.column_stack([X[:, exogenous:], y]), X[:, :exogenous], Z)
        kappa -= Fraction(method == "fuller", n - Z.shape[1])
    bread = exact_inverse((1 - kappa) * (X.T @ X) + kappa * (ZX.T @ inverted @ ZX))
    params = bread @ ((1 - kappa) * (X.T @ y) + kappa * (ZX.T @ inverted @ (Z.T @ y)))
    left = rounded(y - X @ params)
    if method != "gmm":
        return params, bread * (left @ left) / (n - k)
    weighted = rounded(ZX.T @ exact_inverse((Z.T * left**2) @ Z), 400)
    mapping = exact_inverse(weighted @ ZX) @ weighted
    params = mapping @ (Z.T @ y)
    influence = rounded(mapping, 400) @ (Z.T * rounded(y - X @ params))
    return params, influence @ influence.T


def quartic_in_years():
    rng = np.random.default_rng(1)
    d = pd.DataFrame(rng.normal(size=(40, 4)), columns=["z1", "z2", "z3", "v"])
    d = d.assign(one=1.0, t=rng.uniform(1960, 2020, 40), e=d.z1 + d.z2 + d.z3 + d.v, f=rng.normal(size=40))
    return d.assign(t2=d.t**2, t3=d.t**3, t4=d.t**4, y=d.e + d.v + rng.normal(size=40))


@pytest.mark.parametrize("restricted", [False, True])
@pytest.mark.parametrize("method", ["ols", "2sls", "liml", "fuller", "gmm"])
def test_every_estimator_keeps_its_digits(method, restricted):
    d, exogenous = quartic_in_years(), ["one", "t", "t2", "t3", "t4", "f"]
    y, X, Z = rational(d.y), rational(d[[*exogenous, "e"]]), rational(d[[*exogenous, "z1", "z2", "z3"]])
    fit = bh.fit(
        "y ~ t + t2 + t3 + t4 + f + [e ~ z1 + z2 + z3]",
        d,
        method=method,
        vcov="HC0" if method == "gmm" else "classical",
    )
    origin, free = np.zeros(7, dtype=int), np.eye(7, dtype=int)
    if restricted:
        fit = fit.restrict("f + e = 1")
        origin[5], free[5, 6] = 1, -1
        free = np.delete(free, 5, axis=1)
    y, X = y - X @ origin, X @ free
    params, vcov = exact_estimate(method, y, X, X if method == "ols" else Z, X.shape[1] - 1)
    close(fit.params, (origin + free @ params).astype(float), 1e-12)
    # A robust covariance is summed from the rows as they are, in floats.
    close(fit.std_errors**2, np.diag(free @ vcov @ free.T).astype(float), 1e-5 if method == "gmm" else 1e-12)


def test_ill_conditioned_instruments():
    d = quartic_in_years().assign(e=lambda d: np.sin(d.t / 10) + d.v)
    params, errors = exact_fit(d.y, d[["one", "e"]], d[["one", "t", "t2", "t3", "t4"]])
    fit = bh.fit("y ~ [e ~ t + t2 + t3 + t4]", d)
    close(fit.params, params, 1e-13)
    close(fit.std_errors, errors, 1e-13)


def test_a_restriction_that_cancels_two_columns():
    d = quartic_in_years().assign(a=lambda d: 1e9 * d.z1, b=lambda d: 1e9 * d.z1 + d.z2, c=lambda d: d.z3 / 3)
    a, b, c = rational(d[["a", "b", "c"]]).T
    X = np.column_stack([rational(d.one), a - b, c])
    params, _ = exact_estimate("ols", rational(d.y), X, X, 3)
    close(
        bh.fit("y ~ a + b + c", d).restrict("3*a + 3*b = 0").params,
        params[[0, 1, 1, 2]].astype(float) * [1, 1, -1, 1],
        1e-11,
    )


@pytest.mark.parametrize("method", ["ols", "2sls", "liml", "gmm"])
def test_a_well_conditioned_fit_takes_no_further_pass(method, monkeypatch):
    monkeypatch.delattr(twofold, "exact_products")
    fit = bh.fit("y ~ f + [e ~ z1 + z2 + z3]", quartic_in_years(), method=method, vcov="HC1")
    assert fit.restrict("f + e = 1").rss > 0


def test_a_small_signal_on_a_large_level():
    rng = np.random.default_rng(0)
    d = pd.DataFrame({"one": 1.0, "x": rng.normal(size=200)})
    d["y"] = 1e9 + d.x + rng.normal(size=200)
    params, errors = exact_fit(d.y, d[["one", "x"]], d[["one", "x"]])
    close(bh.fit("y ~ x", d).params, params, 1e-12)
    close(bh.fit("y ~ x", d).std_errors, errors, 1e-11)


def test_longley_certified_values():
    """NIST's certified estimates, on the sixteen years of Longley (1967)."""
    d = {
        "y": [
            60323,
            61122,
            60171,
            61187,
            63221,
            63639,
            64989,
            63761,
            66019,
            67857,
            68169,
            66513,
            68655,
            69564,
            69331,
            70551,
        ],
        "deflator": [83, 88.5, 88.2, 89.5, 96.2, 98.1, 99, 100, 101.2, 104.6, 108.4, 110.8, 112.6, 114.2, 115.7, 116.9],
        "gnp": [
            234289,
            259426,
            258054,
            284599,
            328975,
            346999,
            365385,
            363112,
            397469,
            419180,
            442769,
            444546,
            482704,
            502601,
            518173,
            554894,
        ],
        "unemployed": [2356, 2325, 3682, 3351, 2099, 1932, 1870, 3578, 2904, 2822, 2936, 4681, 3813, 3931, 4806, 4007],
        "armed": [1590, 1456, 1616, 1650, 3099, 3594, 3547, 3350, 3048, 2857, 2798, 2637, 2552, 2514, 2572, 2827],
        "population": [
            107608,
            108632,
            109773,
            110929,
            112075,
            113270,
            115094,
            116219,
            117388,
            118734,
            120445,
            121950,
            123366,
            125368,
            127852,
            130081,
        ],
        "year": list(range(1947, 1963)),
    }
    fit = bh.fit("y ~ .", d)
    close(fit.params.iloc[:2], [-3482258.63459582, 15.0618722713733], 1e-13)
    close(fit.std_errors.iloc[:2], [890420.383607373, 84.9149257747669], 1e-13)
