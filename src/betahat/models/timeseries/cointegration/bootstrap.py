"""The wild bootstrap of the trace test under each rank (Cavaliere, Rahbek and Taylor, 2014)."""

import numpy as np

from betahat.models.timeseries.cointegration.corrections import Corrections
from betahat.models.timeseries.cointegration.johansen import trace_statistics
from betahat.models.timeseries.cointegration.reduced_rank import ReducedRank, are_regular, reduced_rank, triangles
from betahat.numerics.arrays import Floats
from betahat.numerics.triangular import solve, triangle

DRAWS = 399
_BATCH = 57
_ENOUGH = 20  # draws as large as the statistic, after which p cannot fall below 5% (Besag and Clifford, 1991)
_SEED = 0


def _paths(model: Corrections, lags: int, solved: ReducedRank, rank: int, drifts: bool, signs: Floats) -> Floats:
    """Draws from the model of this rank, by series and period. They start where the data do, and have no gaps."""
    rows, count = model.rows(lags), len(model.values)
    block, short = model.block(rows, lags), model.constants + count * lags
    pull = solved.vectors[:, :rank] @ solved.loadings[:, :rank].T  # Π'
    left = block[:, -count:] - block[:, short:-count] @ pull
    factor = triangle(np.concatenate([block[:, :short], left], axis=1))
    coefficients = solve(factor[:short, :short], factor[:short, short:])
    errors = left - block[:, :short] @ coefficients
    if model.constants and not drifts:  # only a constant within the span of α leaves the series level
        loadings, spreads = solved.loadings[:, :rank], np.linalg.norm(errors, axis=0)
        coefficients[0] = loadings @ np.linalg.lstsq(loadings / spreads[:, None], coefficients[0] / spreads)[0]
    fixed = (
        block[:, : model.constants] @ coefficients[: model.constants] + block[:, short + count : -count] @ pull[count:]
    )
    # In levels, y[t] = Σ A[j] y[t−j] with A[1] = I + Π + Γ₁ and A[j] = Γ[j] − Γ[j−1].
    gammas = coefficients[model.constants :].reshape(lags, count, count)
    steps = np.diff(np.concatenate([[-np.eye(count) - pull[:count]], gammas, np.zeros((1, count, count))]), axis=0)
    oldest_first = steps[::-1].reshape(-1, count)
    paths = np.empty((len(signs), lags + 1 + len(rows), count))
    paths[:, : lags + 1] = model.values[:, rows[0] - lags : rows[0] + 1].T
    paths[:, lags + 1 :] = fixed + signs[..., None] * errors
    for t in range(len(rows)):
        paths[:, t + lags + 1] += paths[:, t : t + lags + 1].reshape(len(signs), -1) @ oldest_first
    return np.ascontiguousarray(paths.mT)


def bootstrap_pvalue(model: Corrections, lags: int, solved: ReducedRank, rank: int, drifts: bool) -> float:
    """It is seeded, so the same data get the same answer. A draw that explodes counts against rejecting."""
    generator, statistic, larger = np.random.default_rng(_SEED), trace_statistics(solved)[rank], 0
    for done in range(_BATCH, DRAWS + 1, _BATCH):
        signs = generator.choice(np.array([-1.0, 1.0]), (_BATCH, solved.nobs))
        with np.errstate(all="ignore"):
            drawn = Corrections(_paths(model, lags, solved, rank, drifts, signs), model.trend)
            factors = triangles(drawn.block(lags + np.arange(solved.nobs), lags))
            found = reduced_rank(factors[are_regular(factors)], solved.nobs, len(model.values), model.levels)
        larger += _BATCH - int(np.count_nonzero(trace_statistics(found)[:, rank] < statistic))
        if larger >= _ENOUGH:
            return (larger + 1) / (done + 1)
    return (larger + 1) / (DRAWS + 1)
