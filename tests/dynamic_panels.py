"""Simulated dynamic panels, and GMM on them as the textbooks write it: dense matrices, one unit at a time."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import block_diag, null_space

import betahat as bh

MODEL = "y ~ [lag(y) ~ lag(y, 2:99)] + x"
METHODS = ("arellano_bond", "blundell_bond")


def simulated(units, periods, seed=0, *, rho=0.5, moving_average=0.0, burn_in=30):
    """y = rho lag(y) + x + effect + error, with skewed errors whose variance differs by unit."""
    rng = np.random.default_rng(seed)
    effect, spread = rng.normal(size=units), rng.uniform(0.5, 1.5, units)
    y, x, shock, rows = np.zeros(units), np.zeros(units), np.zeros(units), []
    for _ in range(burn_in + periods):
        x, before, shock = 0.5 * x + rng.normal(size=units), shock, spread * (rng.chisquare(3, units) - 3) / 6**0.5
        y = rho * y + x + effect + shock + moving_average * before
        rows.append((y, x))
    y, x = np.array(rows[burn_in:]).transpose(1, 0, 2).reshape(2, -1)
    return pd.DataFrame(
        {"id": np.tile(np.arange(units), periods), "t": np.arange(periods).repeat(units), "y": y, "x": x}
    )


def fit(data, method="arellano_bond", formula=MODEL, **options):
    return bh.fit(formula, data, method=method, **{"unit": "id", "time": "t", **options})


class Shape(NamedTuple):
    """Of a model of y on its lags and x. As it stands, it is MODEL."""

    order: int = 1
    lags: Mapping[str, range] = {"y": range(2, 100)}  # of the instruments. If x has none, it is exogenous
    has_periods: bool = False


def _back(series, lag):
    return np.concatenate([np.full(lag, np.nan), series])[: len(series)]


def _spread(columns, collapse):
    """Period by period, each row has columns of its own."""
    return np.nan_to_num(columns) if collapse else block_diag(*np.nan_to_num(columns)[:, None])


def _unit(rows, periods, system, collapse, shape):
    """One unit's y, X, Z and H, with the differences above the levels. An equation that it lacks is zero.

    X starts with any intercept and periods' dummies. `suspect` marks the moments that only the system has.
    """
    series = {name: rows.set_index("t")[name].reindex(range(periods)).to_numpy() for name in ("y", "x")}
    identity, is_exogenous = np.eye(periods), "x" not in shape.lags
    fixed = np.hstack(
        [np.ones((periods, int(system))), identity[:, shape.order + 1 if shape.has_periods else periods :]]
    )
    lagged = [_back(series["y"], lag + 1) for lag in range(shape.order)]
    levels = np.column_stack([series["y"], fixed, *lagged, series["x"]])
    data, M = np.diff(levels, axis=0), np.diff(identity, axis=0)
    past = [_back(series[name], lag)[1:] for name, lags in shape.lags.items() for lag in lags if lag < periods]
    Z = np.column_stack([_spread(np.transpose(past), collapse), *[data[:, -1]] * is_exogenous])
    if system:
        changes = [_back(series[name] - _back(series[name], 1), max(own[0] - 1, 1)) for name, own in shape.lags.items()]
        lower = np.column_stack([_spread(np.transpose(changes), collapse), *[series["x"]] * is_exogenous])
        suspect = np.repeat([False, True, False], [Z.shape[1], lower.shape[1], fixed.shape[1]])
        Z, data, M = block_diag(Z, np.hstack([lower, fixed])), np.vstack([data, levels]), np.vstack([M, identity])
    else:
        Z, suspect = np.hstack([Z, np.diff(fixed, axis=0)]), None
    lacking = np.isnan(data).any(axis=1)
    data[lacking], Z[lacking] = 0, 0
    root = np.sqrt(rows.w.iloc[0]) if "w" in rows else 1
    count = np.count_nonzero(np.abs(M[~lacking]).sum(axis=0))  # of the rows in levels that it uses
    return SimpleNamespace(
        rows=count, y=root * data[:, 0], X=root * data[:, 1:], Z=root * Z, H=M @ M.T, suspect=suspect
    )


def textbook(data, *, system, steps, collapse, shape=None, restriction=None):
    """Arellano and Bond (1991), Blundell and Bond (1998) and Windmeijer (2005).

    A `restriction` is weights on the last coefficients, whose sum is set to 1. `influence` has a column for each unit.
    """
    periods, inv = int(data.t.max()) + 1, np.linalg.inv
    units = [_unit(rows, periods, system, collapse, shape or Shape()) for _, rows in data.groupby("id")]
    is_used, width = np.any([u.Z.any(axis=0) for u in units], axis=0), units[0].X.shape[1]
    origin, free = np.zeros(width), np.eye(width)
    if restriction:
        row = np.pad(restriction, (width - len(restriction), 0))
        origin, free = row / (row @ row), null_space(row[None])
    for u in units:
        u.y, u.X, u.Z = u.y - u.X @ origin, u.X @ free, u.Z[:, is_used]
    ZX, Zy = sum(u.Z.T @ u.X for u in units), sum(u.Z.T @ u.y for u in units)

    def step(S, among=slice(None)):
        W = inv(S[among][:, among])
        V = inv(ZX[among].T @ W @ ZX[among])
        b = V @ ZX[among].T @ W @ Zy[among]
        g = (Zy - ZX @ b)[among]
        return SimpleNamespace(b=b, V=V, A=V @ ZX[among].T @ W, Wg=W @ g, J=g @ W @ g)

    one = step(sum(u.Z.T @ u.H @ u.Z for u in units))
    moments = np.array([u.Z.T @ (u.y - u.X @ one.b) for u in units])
    two, V1 = step(S := moments.T @ moments), one.A @ S @ one.A.T
    halves = (sum(np.outer(u.Z.T @ u.X[:, j], g) for u, g in zip(units, moments, strict=True)) for j in range(len(V1)))
    D = np.column_stack([two.A @ (half + half.T) @ two.Wg for half in halves])
    last, V = (one, V1) if steps == 1 else (two, two.V + D @ two.V + two.V @ D.T + D @ V1 @ D.T)

    def serial(order):
        e = [u.y - u.X @ last.b for u in units]
        back = [np.pad(own[: periods - 1 - order], (order, len(own) - periods + 1)) for own in e]
        r, q = np.vecdot(e, back), sum(w @ u.X for w, u in zip(back, units, strict=True))
        with_moments = sum(u.Z.T @ own * product for u, own, product in zip(units, e, r, strict=True))
        return r.sum() / np.sqrt(r @ r - 2 * q @ last.A @ with_moments + q @ V @ q)

    return SimpleNamespace(
        params=origin + free @ last.b,
        vcov=free @ V @ free.T,
        influence=free @ (one.A if steps == 1 else two.A + D @ one.A) @ moments.T,
        J=two.J,
        levels=two.J - step(S, ~units[0].suspect[is_used]).J if system else None,
        ar=(serial(1), serial(2)),
        count=len(S),
        rows=sum(u.rows for u in units),
    )
