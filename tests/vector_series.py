"""Vector autoregressions with known coefficients, and the bundled quarterly data."""

import numpy as np
import pandas as pd

import betahat as bh

IMPACT = np.linalg.cholesky([[1, 0.3], [0.3, 1]])
STABLE = [np.array([[0.5, 0], [0.5, 0.5]])]
PERSISTENT = [np.array([[0.9, 0], [0.5, 0.5]])]
WALKS = [np.eye(2)]
# Δy = (−0.2, 0.1)'(a − b) + 0.3 Δy, a period before
COINTEGRATED = [1.3 * np.eye(2) + np.outer([-0.2, 0.1], [1, -1]), -0.3 * np.eye(2)]


def simulated(lags, count, seed=0, errors=None):
    """`errors` draws one series of shocks, if they are not to be normal."""
    rng, length = np.random.default_rng(seed), count + 50
    shocks = np.column_stack([errors(rng, length) for _ in "ab"]) if errors else rng.standard_normal((length, 2))
    path = shocks @ IMPACT.T
    weights, order = np.hstack(lags[::-1]), len(lags)
    for t in range(order, len(path)):
        path[t] += weights @ path[t - order : t].ravel()
    return pd.DataFrame(path[50:], columns=["a", "b"]).assign(t=np.arange(count))


def true_responses(lags, steps):
    """In the order of a fit's table."""
    found = [IMPACT]
    for step in range(1, steps + 1):
        found.append(sum(own @ found[step - lag] for lag, own in enumerate(lags[:step], 1)))
    return np.array(found).T.ravel()


def pair(data, method, terms="1", **options):
    return bh.fit(f"c(a, b) ~ {terms}", data, method=method, **options)


def macro(series="unemp, tbilrate, log(m1)", method="var(2)", terms="1", **options):
    return bh.fit(f"c({series}) ~ {terms}", "usmacro", time="quarter", method=method, **options)
