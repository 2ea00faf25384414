"""Simulated ARIMA series, and the model in its textbook form: one dense covariance matrix for the whole series."""

import numpy as np
import pandas as pd
from scipy.linalg import solve_discrete_lyapunov, toeplitz
from scipy.signal import lfilter

import betahat as bh

AIRLINE = "arima(0, 1, 1, seasonal=c(0, 1, 1))"


def airline(method=AIRLINE, formula="log(passengers) ~ 0"):
    return bh.fit(formula, "airline", time="month", method=method)


def simulated(n, ar=(), ma=(), seed=0):
    shocks = np.random.default_rng(seed).normal(size=n + 200)
    return lfilter([1, *ma], [1, *(-np.array(ar))], shocks)[200:]


def quarterly(n=120, seed=0, gaps=()):
    """y has ARMA(1, 1) errors, and level integrated ones."""
    x, u = np.random.default_rng(seed + 1000).normal(size=n), simulated(n, [0.6], [0.4], seed)
    data = pd.DataFrame({"x": x, "y": 10 + 2 * x + u, "level": x + np.cumsum(0.3 + u)})
    data.loc[list(gaps), ["y", "level"]] = np.nan
    return data.assign(quarter=pd.period_range("1980Q1", periods=n, freq="Q"))


def of(y, method, formula="y ~ 1", **options):
    return bh.fit(formula, {"y": y}, method=method, **options)


def polynomials(params, period):
    def factor(name, sign, step):
        own = [value for label, value in params.items() if label.startswith(f"{name}[")]
        return np.append(1, np.kron(sign * np.array(own), np.eye(step)[-1]))

    ar = np.convolve(factor("ar", -1, 1), factor("sar", -1, period))
    return ar, np.convolve(factor("ma", 1, 1), factor("sma", 1, period))


def autocovariances(ar, ma, count):
    size = max(len(ar) - 1, len(ma))
    step, shock = np.eye(size, k=1), np.pad(ma, (0, size - len(ma)))
    step[: len(ar) - 1, 0] = -ar[1:]
    state, found = solve_discrete_lyapunov(step, np.outer(shock, shock))[0], []
    for _ in range(count):
        found.append(state[0])
        state = step @ state
    return np.array(found)


def one_step(u, params, differencing=(1.0,), period=1, steps=0):
    """Each error's miss and variance over σ² given those seen before it, and the mean and covariance of those to come.

    The series is its first values, carried on by the differencing, plus the summed ARMA errors. The first rows that
    determine those values have no prediction. They are subtracted from the rest, which then have a proper covariance.
    """
    u, lost = np.append(u, np.full(steps, np.nan)), len(differencing) - 1
    n = len(u)
    summing = np.linalg.inv(
        np.vstack([np.eye(lost, n), toeplitz(np.pad(differencing, (0, n - lost - 1)), np.zeros(n))[lost:]])
    )
    start, errors = summing[:, :lost], summing[:, lost:]
    first, rest = [], []
    for t in np.flatnonzero(~np.isnan(u)):
        (first if lost and np.linalg.matrix_rank(start[[*first, t]]) > len(first) else rest).append(t)
    rows = [*rest, *range(n - steps, n)]
    carried = start[rows] @ np.linalg.inv(start[first])
    loadings, base = errors[rows] - carried @ errors[first], carried @ u[first]
    covariance = loadings @ toeplitz(autocovariances(*polynomials(params, period), n - lost)) @ loadings.T
    factor, k = np.linalg.cholesky(covariance), len(rest)
    shocks = np.linalg.solve(factor[:k, :k], u[rest] - base[:k])
    deviations, ahead = factor.diagonal()[:k], factor[k:, k:]
    return shocks * deviations, deviations**2, base[k:] + factor[k:, :k] @ shocks, ahead @ ahead.T


def log_densities(u, params, differencing=(1.0,), period=1):
    """Of each period, with σ at its best."""
    misses, variances = one_step(u, params, differencing, period)[:2]
    variances = variances * np.mean(misses**2 / variances)
    return -(np.log(2 * np.pi * variances) + misses**2 / variances) / 2
