"""The bootstrap of the break test for a model with lags of its outcome.

A persistent series wanders, and a break in its intercept and slope can follow that, so the limiting distribution
rejects too often (Diebold and Chen, 1996). Here each draw gives the residuals random signs, and feeds the change in
them through the fitted lags into the regressors.
"""

import numpy as np

from betahat.errors import HypothesisError
from betahat.models.timeseries.regression.chronicle import Chronicle
from betahat.models.timeseries.regression.persistence import Persistence, Polynomial
from betahat.models.timeseries.regression.stability.scan import Scan
from betahat.numerics.arrays import Floats
from betahat.numerics.recursion import recursion
from betahat.numerics.triangular import thin_qr

_DRAWS, _SEED = 199, 0
_ENOUGH = 10  # draws as extreme as the sample, after which p is surely 5% or more (Besag and Clifford, 1991)
_FAR = 100  # n|γ|, past which the limit holds
_MOST_WORK = 500_000  # rows times the square of the regressors, in each draw


def feedback_pvalue(chronicle: Chronicle, persistence: Persistence, columns: Floats, statistic: float) -> float:
    """`columns` are the regressors and then the residuals, in order. 0 if it is needless, or too much work."""
    fit, (width, count) = chronicle.fit, columns.shape
    params = fit.coefficients.known
    if count * abs(persistence.weights @ params - persistence.target) > _FAR or count * width**2 > _MOST_WORK:
        return 0.0
    weights = chronicle.raw.sample.weights()
    roots = 1.0 if weights is None else np.sqrt(chronicle.in_order(weights))
    errors = columns[-1] * np.random.default_rng(_SEED).choice([-1.0, 1.0], (_DRAWS, count))
    lag_polynomial = dict(persistence.left)
    for j, form in persistence.right.items():
        lag_polynomial |= {lag: lag_polynomial.get(lag, 0.0) - params[j] * weight for lag, weight in form.items()}
    changes = _responses((errors - columns[-1]) / roots, lag_polynomial)
    moves = np.stack([_applied(form, changes) * roots for form in persistence.right.values()], axis=1)
    loadings = fit.system.lift(np.eye(width, width - 1))[[fit.written[j] for j in persistence.right]].T
    extreme = 0
    for drawn, (own, moved) in enumerate(zip(errors, moves, strict=True), 1):
        extreme += _largest(columns[:-1] + loadings @ moved, own) >= statistic
        if extreme == _ENOUGH:
            return extreme / drawn
    return (extreme + 1) / (_DRAWS + 1)


def _responses(shocks: Floats, polynomial: Polynomial) -> Floats:
    """The δ with φ(L) δ = shocks, from rest."""
    weights = np.array([polynomial.get(lag, 0.0) for lag in range(max(polynomial) + 1)])
    return recursion(weights, shocks.T).T


def _applied(polynomial: Polynomial, values: Floats) -> Floats:
    found = np.zeros(values.shape)
    for lag, weight in polynomial.items():
        found[:, lag:] += weight * values[:, :-lag]
    return found


def _largest(regressors: Floats, errors: Floats) -> float:
    """A draw that cannot be scanned counts against rejecting."""
    basis = thin_qr(regressors.T)[0]
    try:
        return float(Scan.of(regressors, errors - basis @ (errors @ basis)).sweep()[1].max())
    except HypothesisError:
        return np.inf
