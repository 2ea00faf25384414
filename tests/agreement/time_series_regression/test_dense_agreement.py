"""Random regressions in time against loops of least squares. BETAHAT_CASES sets how many seeds are run."""

import os

import numpy as np
import pandas as pd
import pytest

from agreement.over_time import engle, meat
from agreement.time_series_regression.cases import STEPS, TESTED_LAGS, figures, gap, make_case

TOLERANCE = 1e-7
TRIMMING = 0.15


def columns(case, y):
    """By period: the regressors with the slopes first, and the part of y that has a known coefficient."""
    x, y, periods = case.data.x, pd.Series(y), np.arange(len(y))
    slopes = [x - x.shift()] if case.is_restricted else [x, x.shift()]
    slopes += [y.shift(lag + 1) for lag in range(case.lags)] + [periods + 1] * case.has_trend
    levels = [periods % 4 == season for season in range(4)] if case.seasons else [np.ones(len(y))]
    known = np.zeros(len(y)) + (x.shift() if case.is_restricted else 0) + (y.shift() if case.is_differenced else 0)
    return np.column_stack(slopes + levels).astype(float), np.asarray(known), len(slopes)


def solve(x, y):
    return np.linalg.lstsq(x, y, rcond=None)[0]


def squares(x, y):
    return np.square(y - x @ solve(x, y)).sum()


def godfrey(x, by_period, periods):
    lagged = [pd.Series(by_period).shift(lag + 1).fillna(0).to_numpy()[periods] for lag in range(TESTED_LAGS)]
    errors = by_period[periods]
    return len(x) * (1 - squares(np.column_stack([x, *lagged]), errors) / (errors @ errors))


def cusum(x, y):
    rows = [t for t in range(1, len(x)) if np.linalg.matrix_rank(x[:t]) == np.linalg.matrix_rank(x[: t + 1])]
    inverses = [np.linalg.pinv(x[:t]) for t in rows]
    pairs = zip(rows, inverses, strict=True)
    errors = np.array([(y[t] - x[t] @ own @ y[:t]) / (1 + np.square(x[t] @ own).sum()) ** 0.5 for t, own in pairs])
    sums, share = np.cumsum(errors) / errors.std(ddof=1) / len(rows) ** 0.5, np.arange(1, len(rows) + 1) / len(rows)
    return np.abs(sums / (1 + 2 * share)).max()


def sup_wald(x, y):
    (n, k), margin = x.shape, max(int(TRIMMING * len(x)), x.shape[1] + 1)
    least = min(squares(x[:t], y[:t]) + squares(x[t:], y[t:]) for t in range(margin, n - margin + 1))
    return (squares(x, y) / least - 1) * (n - 2 * k)


def carried_on(case, b, shocks):
    y = case.data.y.to_numpy().copy()
    for t, shock in enumerate(shocks, len(y) - STEPS):
        x, known, _ = columns(case, y)
        y[t] = x[t] @ b + known[t] + shock
    return y[-STEPS:]


def dense(case):
    x, known, count = columns(case, y := case.data.y.to_numpy())
    roots = case.data.w.to_numpy() ** 0.5 if case.is_weighted else np.ones(len(y))
    periods = np.flatnonzero(~np.isnan(x.sum(axis=1) + y + known)[:-STEPS])
    x, y = (x * roots[:, None])[periods], ((y - known) * roots)[periods]
    b, bread, by_period = solve(x, y), np.linalg.inv(x.T @ x), np.full(len(roots), np.nan)
    by_period[periods] = errors = y - x @ b
    variance = errors @ errors / (len(x) - len(b))
    middle = variance * x.T @ x if case.vcov == "classical" else meat(case.vcov, x * errors[:, None], periods)
    path = carried_on(case, b, np.zeros(STEPS))
    responses = [carried_on(case, b, shocks) - path for shocks in np.diag(variance**0.5 / roots[-STEPS:])]
    return {
        "estimates": b[:count],
        "errors": np.diag(bread @ middle @ bread)[:count] ** 0.5,
        "breusch_godfrey": godfrey(x, by_period, periods),
        "arch": engle(by_period, TESTED_LAGS),
        "cusum": cusum(x, y),
        "break": sup_wald(x, y),
        "forecasts": path,
        "forecast errors": np.linalg.norm(responses, axis=0),
    }


@pytest.mark.parametrize("seed", range(int(os.environ.get("BETAHAT_CASES", "30"))))
def test_a_random_model_agrees(seed):
    case = make_case(seed)
    expected = dense(case)
    gaps = {key: gap(ours, expected[key]) for key, ours in figures(case).items()}
    assert {key: own for key, own in gaps.items() if not own < TOLERANCE} == {}, (case.formula, case[5:])
