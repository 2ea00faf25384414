"""Wins back the digits that ill-conditioning costs, for any estimator on a reduced system.

A first solution shows which combinations of the columns are orthonormal, and which is the residual. Those are well
conditioned, so once their cross-products are right to every digit, an estimator loses none on them. It is equivariant,
so its solution then maps back to the columns as written.
"""

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np

from betahat.numerics.arrays import EPSILON, Floats
from betahat.numerics.kclass import Solution, residual_weights
from betahat.numerics.system import TriangularSystem
from betahat.numerics.triangular import inverse, norms, triangle
from betahat.numerics.twofold import Twofold, combinations

_WANTED = 2e-11  # a bound on the relative error; real errors are about a tenth of it
_WELL_CONDITIONED = 100  # up to this inflation, a coefficient is imprecise only by chance nearness to zero


def is_needed(system: TriangularSystem, solution: Solution, lengths: Floats) -> bool:
    """Whether the first-order bound on rounding error allows OLS or 2SLS fewer than 11 right digits.

    Rounding moves each column x_j by about ε|x_j|, for the `lengths` |x_j|. That moves the residuals u by
    c = ε (|y| + Σ |b_j| |x_j|), and b_j by s_j (c + ε κ |u|), where s_j² = (X'X)⁻¹[j, j] and κ = max s_j |x_j|, over
    the instruments too. These are the two terms of the perturbation bound for least squares (Björck, 1996).
    """
    residual = math.sqrt(solution.rss)
    cancelled = EPSILON * float(np.abs(solution.residual).dot(lengths))
    if cancelled > _WANTED * residual and not system.is_zero(solution.residual, residual):
        return True
    sensitivity = norms(solution.bread.T)
    inflation = float((sensitivity * lengths[system.regressors]).max(initial=0))
    if system.instruments:
        inflation = max(inflation, float((norms(system.basis.T) * lengths[: system.projected]).max()))
    if inflation <= _WELL_CONDITIONED:
        return False
    from_residual = 0.0 if system.is_zero(solution.residual, residual) else EPSILON * inflation * residual
    error = sensitivity * (cancelled + from_residual)
    return bool((error > _WANTED * np.abs(solution.params)).any())


def recentring(system: TriangularSystem, solution: Solution) -> Floats:
    """The weights T that give orthonormal instruments and fitted regressors, and for the outcome y − Xb₀.

    `solution` is the OLS or 2SLS one, b₀. The new regressors are XN, for the part N of T that is theirs.
    """
    p = system.projected
    change = np.zeros_like(system.factor)
    change[:p, :p] = system.basis
    change[system.regressors, p:-1] = solution.bread[:, system.exogenous :]
    change[:, -1] = solution.residual
    return change


def restored(system: TriangularSystem, change: Floats, solution: Solution) -> Solution:
    """From the coefficients θ of the recentred columns, b = b₀ + Nθ."""
    p, own = system.projected, system.regressors
    stretch = change[np.ix_(own, own)]
    params = stretch @ solution.params - change[own, -1]
    basis, bread, classical = change[:p, :p] @ solution.basis, stretch @ solution.bread, stretch @ solution.classical
    return Solution(params, residual_weights(system, params), solution.rss, basis, bread, classical)


def combined_rows(rows: Floats, steps: Sequence[Floats], lengths: Floats) -> Floats:
    """The columns M W₁ W₂ ..., rounded only at the end. `rows` holds one column of M in each row."""
    values = Twofold(rows, np.zeros_like(rows))
    for weights in steps:
        values, lengths = combinations(weights, values, lengths), lengths @ np.abs(weights)
    return values.high


def combined_factor(rounded: Floats, defect: Floats, steps: Sequence[Floats], independent: int) -> Floats:
    """The triangular factor of MW, for W = W₁ W₂ ..., whose first `independent` columns are nearly orthonormal.

    With M'M = R'R + E, for the `rounded` factor and its `defect`, the cross-products are (RW)'(RW) + W'EW.
    The later columns may be dependent, so what the first leave of them is factored by its eigenvalues.
    """
    rows, weights = combined_rows(rounded.T, steps, norms(rounded)), reduce(np.matmul, steps)
    gram = rows @ rows.T + weights.T @ defect @ weights
    units = np.sqrt(np.where(np.diag(gram) > 0, np.diag(gram), 1.0))
    gram, p = gram / units / units[:, None], independent
    factor = np.zeros_like(gram)
    factor[:p, :p] = np.linalg.cholesky(gram[:p, :p]).T
    factor[:p, p:] = inverse(factor[:p, :p]).T @ gram[:p, p:]
    values, vectors = np.linalg.eigh(gram[p:, p:] - factor[:p, p:].T @ factor[:p, p:])
    values[values < len(gram) * EPSILON] = 0
    factor[p:, p:] = triangle((vectors * np.sqrt(values)).T)
    return np.asarray(factor * units)
