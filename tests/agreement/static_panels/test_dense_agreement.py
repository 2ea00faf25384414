"""Random effects and the between estimator against n × n matrices. BETAHAT_CASES sets how many seeds are run."""

import os

import numpy as np
import pytest
from scipy.linalg import null_space

from agreement import naive
from agreement.gaps import assert_close
from agreement.static_panels.cases import make_case
from panels import columns, dummies, projection, whitener


def projected(X, Z):
    """Onto the span of Z, less what is only rounding."""
    return Z @ np.linalg.pinv(Z, rtol=1e-10) @ X


def swamy_arora(y, X, Z, ids, weights):
    """From the residuals of 2SLS within and between the units, which is OLS where Z is X."""
    root = np.sqrt(weights)[:, None]
    D, parts = root * dummies(ids), []
    between = projection(D)
    for part in (np.eye(len(y)) - between, between):
        own_y, own_X = part @ (root[:, 0] * y), part @ (root * X)
        fitted = projected(own_X, part @ (root * Z))
        e = own_y - own_X @ np.linalg.pinv(fitted, rtol=1e-10) @ own_y
        parts.append((e @ e, part - projection(own_X)))
    (within_rss, within), (between_rss, between) = parts
    error = within_rss / np.trace(within)
    return max((between_rss - np.trace(between) * error) / np.trace(D.T @ between @ D), 0), error


@pytest.mark.parametrize("seed", range(int(os.environ.get("BETAHAT_CASES", "40"))))
def test_a_random_panel_agrees(seed):
    case = make_case(seed)
    print(case[1:])
    fit, table, vcov = case.fit(), case.table.dropna(), case.options["vcov"]
    weights = table.wt.to_numpy() if case.options["weights"] else np.ones(len(table))
    periods = dummies(table.year)[:, 1 : None if case.has_periods else 1]
    X, Z = (np.hstack([columns(table, *case.terms, *own * case.is_iv), periods]) for own in (["p"], ["z", "z2"]))
    y = table.y.to_numpy()
    if case.options["method"] == "re":
        components = swamy_arora(y, X, Z, table.firm, weights)
        np.testing.assert_allclose(fit.variance_components, components, rtol=1e-7)
        T = whitener(table.firm, weights, *components)
    else:
        D = dummies(table.firm).T
        T, table = D * weights / np.sqrt(D @ weights * D.sum(axis=1))[:, None], table.groupby("firm").head(1)
        table = table.sort_values("firm")
    origin, free = np.zeros(X.shape[1]), np.eye(X.shape[1])
    if case.is_restricted:
        row = 2 * free[1] - free[2]
        origin, free = row / (row @ row), null_space(row[None])
    fitted = projected(T @ X @ free, T @ Z)
    solver, df = free @ np.linalg.pinv(fitted), len(T) - free.shape[1]
    params = origin + solver @ T @ (y - X @ origin)
    e = T @ (y - X @ params)
    middle = np.eye(len(e)) * (e @ e) / df
    if vcov != "classical":
        adjusted = naive.adjust(table, vcov, e, projection(fitted))
        middle = np.outer(adjusted, adjusted) * naive.kernel(table, vcov) * naive.correction(table, case, df)
    k = len(case.names)
    assert fit.nobs == len(T)
    assert_close(fit, case.names, params[:k], (solver @ middle @ solver.T)[:k, :k])
