"""Draws of the shocks' impact P, for bands that allow for heavy tails and for spells of high variance.

The true impact is P̂L, where L is the Cholesky factor of the true covariance of the standardised residuals e. Resampling
them gives its diagonal far too little spread: a sample that happens to lack a wild value or a turbulent spell has a low
variance, and seems sure of it too. So the error in the mean of e² is also judged by its slowest few cosine waves, with
Student's t on so many degrees of freedom (Müller, 2007), and each draw takes the larger of the two errors.
"""

import numpy as np
from scipy import special

from betahat.models.timeseries.var.solved import SolvedVAR
from betahat.numerics.arrays import Floats

_FEWEST_WAVES, _MOST_WAVES, _ROWS_TO_A_WAVE = 3, 30, 250  # a wave must outlast a spell
_STRETCHES = 1_000  # of rows, over each of which a wave is nearly level
_LOWEST_SHARE = 0.4  # of the true variance, that a sample is taken to show. A lower one widens bands for no coverage


def drawn_impacts(fit: SolvedVAR, draws: int, random: np.random.Generator) -> Floats:
    count, nobs, df = fit.count, fit.nobs, fit.df_resid
    standard = np.linalg.solve(fit.impact, fit.residual_weights) * (nobs / df) ** 0.5
    errors = fit.reduction.rows.whole("bands").gather(lambda block: standard @ block.matrix)
    squares = np.square(errors.take(np.argsort(fit.moments, kind="stable"), axis=1))
    # The variances of the products e_i e_j, which a short sample understates, are at least those of normal errors.
    variances = np.maximum(squares @ squares.T / nobs - np.eye(count), 1 + np.eye(count))
    normal = random.standard_normal((draws, count, count))
    change = np.tril(normal * np.sqrt(variances / df))

    own, (spreads, waves) = np.diagonal(normal, axis1=1, axis2=2), _slow_spreads(squares - 1)
    slow = np.abs(special.stdtrit(waves, special.ndtr(own))) * spreads
    error = np.maximum(np.abs(np.diagonal(change, axis1=1, axis2=2)), slow)
    # The error is in proportion to the true variance, so a shortfall of d means a variance of 1/(1 − d).
    ratios = np.where(own > 0, np.maximum(1 / np.maximum(1 - error, _LOWEST_SHARE), 1 + error), np.exp(-error))
    change[:, range(count), range(count)] = 1
    unbiased = df / (df - np.arange(count))  # each later shock is net of the earlier ones
    return np.asarray(fit.impact @ change * np.sqrt(ratios * unbiased)[:, None])


def _slow_spreads(centred: Floats) -> tuple[Floats, int]:
    """The standard error of each row's mean, and its degrees of freedom."""
    nobs = centred.shape[1]
    waves, length = min(_FEWEST_WAVES + nobs // _ROWS_TO_A_WAVE, _MOST_WAVES), -(-nobs // _STRETCHES)
    starts = np.arange(0, nobs, length)
    cosines = np.cos(np.pi / nobs * np.outer(starts + length / 2, np.arange(1, waves + 1)))
    return np.sqrt(2 * np.square(np.add.reduceat(centred, starts, axis=1) @ cosines).mean(axis=1)) / nobs, waves
