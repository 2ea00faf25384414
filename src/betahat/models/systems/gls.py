"""Generalised least squares across equations, as small algebra on the first step.

For weights Ω = W'W, the estimates minimise e'(Ω ⊗ P)e, where P projects on the instruments. With Ω = Σ⁻¹ that is 3SLS
(Zellner and Theil, 1962), or without endogenous regressors SUR (Zellner, 1962). A diagonal Ω gives 2SLS or OLS.

They are found as a shift θ = T(b − b₁) from the first step's b₁. In the orthonormal bases Q_j, it solves Hθ = g for

    H[k, l] = Ω[j(k), j(l)] q_k'q_l,    g[k] = Σ_j Ω[j(k), j] q_k'e_j,

where j(k) is the equation of coefficient k. So only the correlations in Σ condition H, and not the regressors.
"""

from typing import NamedTuple

import numpy as np

from betahat.errors import DataError
from betahat.estimation.restriction import Restriction
from betahat.models.systems.first_step import FirstStep
from betahat.models.systems.sigma import sigma_root, whitening
from betahat.numerics.arrays import Floats
from betahat.numerics.triangular import inverse, norms, solve, thin_qr

_MOST_ITERATIONS = 5_000  # they converge only linearly, but each is small algebra
_RUNAWAY = 1e4  # how many times an equation's first residuals may grow
_SETTLED = 1e-13  # the change in Σ, relative to itself in any direction, for each unit of its condition number
_NEARLY_SETTLED = 1e-9  # the same, which will do in the last round


class Weighted(NamedTuple):
    """Estimates, with what any covariance needs: estimate − truth = bread @ mixing @ g, at the true errors."""

    params: Floats
    shift: Floats
    bread: Floats
    mixing: Floats  # it makes H the identity, in the directions that any restrictions leave free
    whitening: Floats  # W


class SystemSolution(NamedTuple):
    weighted: Weighted
    sigma_root: Floats  # of the Σ behind the classical covariance
    is_efficient: bool  # whether the weights are that Σ's inverse
    iterations: int = 0


def weighted_fit(step: FirstStep, whitening: Floats, restriction: Restriction | None) -> Weighted:
    weights = (whitening.T @ whitening)[step.owners]
    information, gradient = weights[:, step.owners] * step.overlaps, (weights * step.moments).sum(axis=1)
    scales = np.sqrt(np.diagonal(information))
    if restriction is None:
        free, to_params = np.diag(1 / scales), step.bread / scales
    else:  # b = origin + N a, with the directions T N made orthonormal
        to_params = restriction.free @ inverse(thin_qr(scales[:, None] * solve(step.bread, restriction.free))[1])
        free = step.shifts(to_params)
    inverse_root = inverse(np.asarray(np.linalg.cholesky(free.T @ information @ free).T, dtype=np.float64))
    mixing, bread = (free @ inverse_root).T, to_params @ inverse_root

    def reached(origin: Floats, shift: Floats) -> Weighted:
        move = mixing @ (gradient - information @ shift)
        return Weighted(origin + bread @ move, shift + move @ mixing, bread, mixing, whitening)

    if restriction is None:
        return reached(step.params, np.zeros(len(scales)))
    near = reached(restriction.origin, solve(step.bread, restriction.origin - step.params)).params
    return reached(near, step.shifts((near - step.params)[:, None])[:, 0])  # a far origin costs digits


def by_equation(step: FirstStep, restriction: Restriction | None) -> SystemSolution:
    """OLS or 2SLS. Equations that restrictions tie together minimise the plain sum of their criteria, as in systemfit.

    Any weight gives the others the same estimates, so theirs only takes out the units.
    """
    scales = norms(sigma_root(step, step.residuals))
    if restriction:
        touches = (restriction.free != 0).T @ step.is_own > 0
        tied = touches[touches.sum(axis=1) > 1].any(axis=0)
        scales[tied] = scales[tied].max(initial=0)
    weighted = weighted_fit(step, np.diag(1 / scales), restriction)
    return SystemSolution(weighted, sigma_root(step, step.residuals_after(weighted.shift)), is_efficient=False)


def _first_root(step: FirstStep, restriction: Restriction | None) -> Floats:
    return by_equation(step, restriction).sigma_root if restriction else sigma_root(step, step.residuals)


def feasible(step: FirstStep, restriction: Restriction | None) -> SystemSolution:
    """With the Σ of the first step, under the same restrictions."""
    root = _first_root(step, restriction)
    return SystemSolution(weighted_fit(step, whitening(step, root), restriction), root, is_efficient=True)


def iterated(step: FirstStep, restriction: Restriction | None, start: Floats | None = None) -> SystemSolution:
    """Until Σ is that of the fit's own residuals. SUR is then maximum likelihood (Oberhofer and Kmenta, 1974).

    `start` is the root of the first Σ, if that is not to be the feasible estimator's.
    """
    root = _first_root(step, restriction) if start is None else start
    weighted = weighted_fit(step, whitening(step, root), restriction)
    largest = _RUNAWAY * norms(root)
    for count in range(1, _MOST_ITERATIONS + 1):
        updated = sigma_root(step, step.residuals_after(weighted.shift))
        if (norms(updated) > largest).any():
            raise _unsettled(step, "grow without bound")
        relative = updated @ weighted.whitening.T
        condition = float(np.square(weighted.whitening * norms(root)).sum())
        tolerance = _SETTLED if count < _MOST_ITERATIONS else _NEARLY_SETTLED
        if np.abs(relative.T @ relative - np.eye(len(root))).max() < tolerance * condition:
            return SystemSolution(weighted, root, is_efficient=True, iterations=count)
        try:
            weighted, root = weighted_fit(step, whitening(step, updated), restriction), updated
        except DataError:
            if step.is_instrumented:
                raise _unsettled(step, "make the residual covariance singular") from None
            raise DataError(
                "Iterating drives the residual covariance to be singular, so there is no estimate. Some combination "
                "of the equations can fit exactly: drop one if the outcomes add up, or else do not iterate."
            ) from None
    how = f"still move after {_MOST_ITERATIONS:,} rounds"
    if restriction and not step.is_instrumented:
        raise DataError(f"The estimates {how}, as they can under restrictions that are far from true. Test them first.")
    raise _unsettled(step, how)


def _unsettled(step: FirstStep, how: str) -> DataError:
    cause = ", as they can where instruments are weak or invalid" if step.is_instrumented else ""
    return DataError(f"Iterated, the estimates {how}{cause}. Do not iterate, and see what diagnose() finds.")
