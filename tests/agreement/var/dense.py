"""A VAR as one stacked regression, and a VECM by the eigenvalues of its moments (Lütkepohl, 2005, chapters 3 to 7)."""

import numpy as np
from numpy.linalg import inv, matrix_power
from scipy import linalg

from agreement.var.cases import HAC_LAGS, STEPS


def _vectors(changes, levels, others, rank):
    r0, r1 = (own - others @ np.linalg.lstsq(others, own)[0] for own in (changes, levels))
    vectors = linalg.eigh(r1.T @ r0 @ inv(r0.T @ r0) @ r0.T @ r1, r1.T @ r1)[1][:, ::-1][:, :rank]
    return vectors @ inv(vectors[:rank])


def _estimates(case, X, Y, df):
    """GLS under the restrictions, repeated until Σ settles."""
    count, R = len(Y.T), case.R
    free = params = np.linalg.lstsq(X, Y)[0].T.ravel()
    for _ in range(20_000):
        errors = Y - X @ params.reshape(count, -1).T
        variance = np.kron(errors.T @ errors / df, inv(X.T @ X))
        gain = variance @ R.T @ inv(R @ variance @ R.T)
        last, params = params, free - gain @ (R @ free - case.r)
        if np.allclose(params, last, rtol=1e-12, atol=1e-14):
            break
    return params, errors, variance - gain @ R @ variance


def _sandwich(case, bread, scores, rows, df):
    n, apart = len(rows), np.abs(np.subtract.outer(*[rows["t"].to_numpy()] * 2))
    if case.vcov.startswith("HAC"):
        kernel = np.maximum(1 - apart / (HAC_LAGS + 1), 0) * n / df
    elif case.vcov.startswith("cluster"):
        groups = rows["g"].nunique()
        kernel = np.equal.outer(*[rows["g"].to_numpy()] * 2) * groups / (groups - 1) * (n - 1) / df
    else:
        kernel = np.eye(n) * (n / df if case.vcov == "HC1" else 1)
    return bread @ scores.T @ kernel @ scores @ bread


def _dynamics(case, terms, lags, sigma):
    """`lags` holds A₁ to Aₚ."""
    count = len(sigma)
    companion = np.vstack([np.hstack(lags), np.eye(count * (case.order - 1), count * case.order)])
    responses = np.array([matrix_power(companion, h)[:count, :count] for h in range(STEPS + 1)])
    responses = responses @ np.linalg.cholesky(sigma)
    parts, path = np.cumsum(responses[:STEPS] ** 2, axis=0), list(case.past[case.series].to_numpy())
    for row in case.table[case.exogenous].to_numpy()[-STEPS:]:
        path.append(terms @ row + sum(own @ path[-lag] for lag, own in enumerate(lags, 1)))
    return {
        "roots": np.sort(np.abs(np.linalg.eigvals(companion)))[::-1],
        "responses": responses.T,
        "shares": (parts / parts.sum(axis=2, keepdims=True)).swapaxes(0, 1),
        "forecasts": np.transpose(path[-STEPS:]),
        "forecast_errors": np.sqrt(parts.sum(axis=2)).T,
    }


def solve(case):
    y, count, order, found = case.past[case.series], len(case.series), case.order, {}
    rows = case.past[y.notna().all(axis=1).rolling(order + 1).sum() == order + 1]
    weights = rows["w"].to_numpy() if case.is_weighted else np.ones(len(rows))

    def whitened(columns):
        return np.column_stack([np.empty((len(rows), 0)), *(own[rows.index] * weights**0.5 for own in columns)])

    def lags_of(table, lags):
        return whitened(table[name].shift(lag) for name in case.series for lag in lags)

    terms, exogenous = whitened(rows[name] for name in case.exogenous), len(case.exogenous)
    if case.rank is None:
        X, Y = np.hstack([terms, lags_of(y, range(1, order + 1))]), lags_of(y, [0])
    else:
        Y, levels, changes = lags_of(y.diff(), [0]), lags_of(y, [1]), lags_of(y.diff(), range(1, order))
        vectors = _vectors(Y, levels, np.hstack([terms, changes]), case.rank)
        X, found["vectors"] = np.hstack([terms, levels @ vectors, changes]), vectors.T
    n, df = len(X), len(X) - len(X.T) + len(case.r) // count
    params, errors, vcov = _estimates(case, X, Y, df)
    sigma, B = errors.T @ errors / df, params.reshape(count, -1)
    if case.vcov != "classical":
        vcov = _sandwich(case, vcov, ((errors @ inv(sigma))[:, :, None] * X[:, None]).reshape(n, -1), rows, df)
    lags = np.moveaxis(B[:, exogenous + (case.rank or 0) :].reshape(count, count, -1), 2, 0)
    if case.rank is not None:
        pull = np.eye(count) + B[:, exogenous : exogenous + case.rank] @ vectors.T
        lags = np.diff([-pull, *lags, np.zeros((count, count))], axis=0)
    loglik = -n / 2 * np.linalg.slogdet(2 * np.pi * np.e * sigma * df / n)[1] + count / 2 * np.log(weights).sum()
    found |= {"params": params, "vcov": vcov, "sigma": sigma, "loglik": loglik}
    return found | _dynamics(case, B[:, :exogenous], lags, sigma / weights.mean())
