"""What deleting each row would do to OLS or 2SLS, exactly, and without refitting.

Regressors are taken in the coordinates in which X'PX is the identity, for the projection P on the instruments (under
OLS, PX is X). Absorbed effects are further coordinates, of which only each row's squared length is needed: its
leverage in the effects.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from betahat.design.whitening import Whitened
from betahat.errors import DataError
from betahat.inference.distributions import Numbers
from betahat.models.linear.regression import Regression
from betahat.numerics.arrays import Floats
from betahat.numerics.hat_blocks import FULL_LEVERAGE
from betahat.numerics.triangular import dots


class _Deletion(NamedTuple):
    """For each row of a block."""

    residual: Floats  # e
    leverage: Floats  # h, in the second stage
    distance: Floats  # δ'δ, for the change δ in the coefficients
    rss: Floats  # of the fit without the row


_Delete = Callable[[Floats, Numbers], _Deletion]  # from a block's columns, and its rows' leverage in the effects


def influence(fit: Regression) -> pd.DataFrame:
    """Each row's leverage h, and with σ₍ᵢ₎ for the σ of the fit without it (Belsley, Kuh and Welsch, 1980):

    standardized      e / (σ √(1 − h))
    studentized       e / (σ₍ᵢ₎ √(1 − h))
    cooks_distance    δ'X'PX δ / (k σ²), for the change δ in the k coefficients (Cook, 1977)

    Where a row stands for several observations, one of them is deleted.
    """
    if not fit.is_two_stage:
        raise DataError(f"Deleting a row has no closed form under {fit.plan.estimator}. Use the 2SLS fit's influence.")
    if not fit.rss or fit.df_resid < 2:
        raise DataError("Influence is undefined, because no residual variation is left once a row is deleted.")
    rss, df, k = fit.rss, fit.df_resid, fit.parameters
    in_effects = fit.effects.hat.diagonal if fit.effects else None
    delete = _two_stage_deletion(fit) if fit.is_iv else _ols_deletion(fit)

    def of_block(block: Whitened) -> Floats:
        columns, absorbed = block.matrix, 0.0 if in_effects is None else in_effects[block.positions]
        if (counts := block.counts) is not None:
            columns, absorbed = columns / np.sqrt(counts), absorbed / counts
        row = delete(columns, absorbed)
        residual, others = row.residual, np.maximum(row.rss, 0)
        if fit.weighting.is_sampling:  # errors are on the outcome's scale, and the other weights average 1 again
            weights = block.row_weights()
            residual, others = residual / np.sqrt(weights), others * (fit.nobs - 1) / (fit.nobs - weights)
        spread = np.where(row.leverage < FULL_LEVERAGE, np.sqrt(1 - row.leverage), np.nan)
        standardized = residual / (np.sqrt(rss / df) * spread)
        studentized = residual / (np.sqrt(others / (df - 1)) * spread)
        cooks_distance = np.where(np.isnan(spread), np.nan, row.distance / (k * rss / df))
        return np.array([row.leverage, standardized, studentized, cooks_distance])

    return fit.whitened.gather(of_block, ["leverage", "standardized", "studentized", "cooks_distance"])


def _ols_deletion(fit: Regression) -> _Delete:
    """Without a row x, the cross-products are I − xx' and the normal equations miss by −xe. So, with h = x'x,

        δ = −x e / (1 − h),    RSS₍ᵢ₎ = RSS − e² / (1 − h)

    (Belsley, Kuh and Welsch, 1980).
    """
    to_x, to_residual, rss = fit.system.lift(_coordinates(fit)).T, fit.residual_weights, fit.rss

    def delete(columns: Floats, in_effects: Numbers) -> _Deletion:
        e, x = to_residual @ columns, to_x @ columns
        h = dots(x, x) + in_effects
        return _Deletion(e, h, distance=e**2 * h / (1 - h) ** 2, rss=rss - e**2 / (1 - h))

    return delete


def _two_stage_deletion(fit: Regression) -> _Delete:
    """Deleting a row changes the first stage too, so the update has rank two (Phillips, 1977).

    Write X'PX = X'X − X'MX. The first term loses xx', and the second vv', where v is the row's first-stage residual
    over √(1 − g), for its leverage g in the first stage. With r for the same residual of e, the change δ solves

        (I − xx' + vv') δ = v r − x e.

    So δ is a combination of x and v. The new residuals are e − Xδ, and RSS₍ᵢ₎ sums their squares but for the row's own.
    """
    system, rss, coordinates = fit.system, fit.rss, _coordinates(fit)
    to_x, to_fitted, to_z = (system.lift(weights).T for weights in (coordinates, fit.solution.basis, system.basis))
    to_residual = fit.residual_weights
    # X and e in the triangular factor, which has their cross-products. Its first rows go with the instruments.
    all_x, all_e = system.factor @ coordinates, system.factor @ fit.solution.residual
    e_on_z = all_e[: system.projected]

    def delete(columns: Floats, in_effects: Numbers) -> _Deletion:
        e, x, fitted, z = to_residual @ columns, to_x @ columns, to_fitted @ columns, to_z @ columns
        spread = np.sqrt(1 - dots(z, z) - in_effects)
        v, r = (x - fitted) / spread, (e - e_on_z @ z) / spread
        xx, xv = dots(x, x) + in_effects, dots(x, v)
        along_x, along_v = _rank_two_solution(xx, xv, dots(v, v), e, r)
        change, change_in_effects = along_x * x + along_v * v, along_x**2 * in_effects
        moved = all_x @ change
        all_squares = rss - 2 * all_e @ moved + dots(moved, moved) + change_in_effects
        new_residual = e - along_x * xx - along_v * xv
        return _Deletion(
            residual=e,
            leverage=dots(fitted, fitted) + in_effects,
            distance=dots(change, change) + change_in_effects,
            rss=all_squares - new_residual**2,
        )

    return delete


def _rank_two_solution(xx: Floats, xv: Floats, vv: Floats, e: Floats, r: Floats) -> tuple[Floats, Floats]:
    """The a and b of δ = a x + b v, by Cramer's rule. Matching the multiples of x, and of v, gives

    (1 − x'x) a − x'v b = −e,    x'v a + (1 + v'v) b = r.
    """
    determinant = (1 - xx) * (1 + vv) + xv**2
    return (xv * r - (1 + vv) * e) / determinant, ((1 - xx) * r + xv * e) / determinant


def _coordinates(fit: Regression) -> Floats:
    """X R⁻¹, where R'R = X'PX, as weights on the system's columns."""
    weights = np.zeros((len(fit.system.factor), len(fit.bread)))
    weights[fit.system.regressors] = fit.bread
    return weights
