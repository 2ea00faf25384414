"""Tests of unit roots and cointegration, each from its own regression (Hamilton, 1994, chapters 17 to 20)."""

import numpy as np
import pandas as pd
from numpy.linalg import inv, lstsq


def _terms(length, trend):
    return np.vander(np.arange(1.0, length + 1), ["none", "constant", "trend"].index(trend), increasing=True)


def _complete(*parts):
    """Each part, in the rows where all are known."""
    known = ~np.isnan(np.column_stack(parts)).any(axis=1)
    return [np.asarray(own)[known] for own in parts]


def _net(y, X):
    return y - X @ lstsq(*_complete(X, y))[0]


def _dickey_fuller(y, trend, lags):
    """τ, the residuals, and the standard error of γ over that of the regression."""
    changes = pd.Series(y).diff()
    X = np.column_stack([pd.Series(y).shift(), _terms(len(y), trend), *(changes.shift(1 + j) for j in range(lags))])
    errors, (X, left) = _net(changes.to_numpy(), X), _complete(X, changes)
    spread = np.sqrt(inv(X.T @ X)[0, 0])
    return lstsq(X, left)[0][0] / spread / np.sqrt(np.nansum(errors**2) / (len(X) - len(X.T))), errors, spread


def _long_run(errors, lags):
    times, seen = _complete(np.arange(len(errors)), errors)
    return seen @ np.maximum(1 - np.abs(times - times[:, None]) / (lags + 1), 0) @ seen / len(seen)


def _phillips_perron(y, trend, lags):
    tau, errors, spread = _dickey_fuller(y, trend, 0)
    short, long = _long_run(errors, 0), _long_run(errors, lags)
    return tau * np.sqrt(short / long) - np.isfinite(errors).sum() * spread * (long - short) / (2 * np.sqrt(long))


def _gls_detrended(y, trend):
    terms = _terms(len(y), trend)
    quasi = np.eye(len(y)) - (1 - (13.5 if trend == "trend" else 7) / len(y)) * np.eye(len(y), k=-1)
    return y - terms @ lstsq(quasi @ terms, quasi @ y)[0]


def _johansen(table, trend, lags):
    terms, changes = _terms(len(table), trend), table.diff()
    short = np.column_stack([terms[:, :1], *(changes.shift(1 + j) for j in range(lags))])
    left, levels, short = _complete(changes, np.column_stack([table.shift(), terms[:, 1:]]), short)
    r0, r1 = _net(left, short), _net(levels, short)
    roots = np.sort(np.linalg.eigvals(lstsq(r0, r1)[0] @ lstsq(r1, r0)[0]).real)[::-1]
    each = -len(left) * np.log1p(-roots)
    return {"eigenvalue": roots, "max_eigen": each, "trace": each[::-1].cumsum()[::-1]}


def solve(case):
    table, trend, lags = case
    y, terms = table["a"].to_numpy(), _terms(len(table), trend)
    around, X = _net(y, terms), np.column_stack([terms, table.iloc[:, 1:]])
    sums = np.cumsum(*_complete(around))
    return {
        "adf": _dickey_fuller(y, trend, lags)[0],
        **({} if np.isnan(y).any() else {"dfgls": _dickey_fuller(_gls_detrended(y, trend), "none", lags)[0]}),
        "phillips_perron": _phillips_perron(y, trend, lags),
        "kpss": sums @ sums / len(sums) ** 2 / _long_run(around, lags),
        "slopes": lstsq(*_complete(X, y))[0][len(terms.T) :],
        "engle_granger": _dickey_fuller(_net(y, X), "none", lags)[0],
        **_johansen(table, trend, lags),
    }
