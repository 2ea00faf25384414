"""The Breusch-Godfrey statistic: n R-squared, from adding the lagged residuals to the model (for IV, the IV model).

Fitting correlates the residuals by itself: E e_t e_s = -σ² H_ts, for the hat matrix H. With trends, seasonal dummies or
an effect for each unit that adds up, and chi-squared rejects a true null too often. There the p-value is net of it.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from betahat.design.blocks import Block
from betahat.design.rows import Matrix
from betahat.design.whitening import Whitened
from betahat.errors import HypothesisError
from betahat.inference.distributions import chi2_critical, chi2_pvalue, f_pvalue
from betahat.inference.findings import HIGHEST_LEVEL
from betahat.language.terms import Term
from betahat.models.linear.auxiliary import augment
from betahat.models.linear.diagnostics.remedies import has_lagged_outcome
from betahat.models.linear.regression import Regression
from betahat.numerics.arrays import Floats, Integers
from betahat.numerics.kclass import k_class
from betahat.numerics.threads import add
from betahat.numerics.triangular import inverse, triangle

# What the default order needs for each lag: residual degrees of freedom, and periods of the mean unit.
_FREEDOM_TO_A_LAG, _PERIODS_TO_A_LAG = 3, 1.5
_NEGLIGIBLE_SHIFT = 0.2  # in the mean of the statistic: it leaves the level under HIGHEST_LEVEL


class Godfrey(NamedTuple):
    statistic: float
    df: int
    pvalue: float
    corrected: bool  # whether the p-value is net of what fitting induces


def default_order(fit: Regression) -> int:
    """A whole season, such as 4 quarters, or as much of one as the sample can carry."""
    frequency, unit = fit.context.frequency, fit.unit
    if frequency is None or frequency.season == 1:
        return 1
    sample = fit.whitened.whole("tests of serial correlation").sample
    periods = len(sample) / (len(sample.groups(Term.of([unit])).levels) if unit else 1)
    return max(1, min(frequency.season, fit.df_resid // _FREEDOM_TO_A_LAG, int(periods / _PERIODS_TO_A_LAG)))


def godfrey(fit: Regression, matrix: Matrix[Whitened], residuals: Floats, earlier: Integers) -> Godfrey:
    """n R² = n s's / (n − k), for the standardised coefficients s of the lags (Breusch, 1978; Godfrey, 1978).

    `earlier` holds, for each lag and each row, the position of the row that many periods before, or -1.
    """
    padded, df = np.append(residuals, 0), len(earlier)  # so that position -1 gives 0
    params, root = _lag_coefficients(fit, matrix, padded, earlier)
    scores = inverse(root).T @ params / fit.sigma
    statistic, freedom = len(residuals) * float(scores @ scores) / fit.df_resid, fit.df_resid - df
    means = -fit.sigma * root @ (_by_effects(fit, earlier) + _by_regressors(fit, matrix, earlier))  # E s, under H0
    if _true_level(len(residuals), df, freedom, float(means @ means)) <= HIGHEST_LEVEL:
        return Godfrey(statistic, df, chi2_pvalue(statistic, df), corrected=False)
    rsquared = float(np.square(scores - means).sum()) / fit.df_resid / _variance_of_products(padded, earlier)
    return Godfrey(statistic, df, f_pvalue(_f_form(rsquared, df, freedom), (df, freedom)), corrected=True)


def _lag_coefficients(
    fit: Regression, matrix: Matrix[Whitened], padded: Floats, earlier: Integers
) -> tuple[Floats, Floats]:
    """Their estimates when they are added to the model, and the R for which their covariance is σ² R'R."""
    weights = matrix.sample.weights()

    def lagged(block: Block, _: Floats) -> Floats:
        values = padded.take(earlier[:, block.positions])
        return values if weights is None else values / np.sqrt(weights[block.positions])

    _, system, added = augment(fit, lagged, exogenous=len(earlier))
    if len(added) < len(earlier):
        raise HypothesisError("The lagged residuals are collinear with the regressors.")
    solution = k_class(system)
    return solution.params[added], triangle(solution.classical[added].T)


def _f_form(rsquared: float, df: int, freedom: int) -> float:
    """F = (R²/df) / ((1 − R²)/freedom)."""
    return rsquared / (1 - rsquared) * freedom / df if rsquared < 1 else np.inf


def _true_level(nobs: int, df: int, freedom: int, noncentrality: float) -> float:
    """How often the textbook's test rejects a true null, when the F form of R² has this noncentrality."""
    critical = chi2_critical(df)
    if critical >= nobs:
        return 0.0
    return float(1 - special.ncfdtr(df, freedom, noncentrality, _f_form(critical / nobs, df, freedom)))


def _by_effects(fit: Regression, earlier: Integers) -> Floats:
    """For each lag, the effects' part of the hat matrix summed over pairs of rows: 1/T for a pair in a group of T."""
    if (effects := fit.effects) is None:
        return np.zeros(len(earlier))
    dummies = effects.dummies
    sets = [(rows, np.sqrt(shares)) for rows, shares in zip(dummies.sets, dummies.shares(), strict=True)]
    sums = []
    for before in earlier:
        products = [
            (codes == codes[before]) * root * root[before] * (1 + sum(own * own[before] for own in slopes))
            for (codes, _, slopes), root in sets
        ]
        finest = np.take_along_axis(np.array(products), np.argmax(np.abs(products), axis=0)[None], axis=0)[0]
        sums.append(finest[before >= 0].sum())  # of nested sets, only that counts
    return np.array(sums)


def _by_regressors(fit: Regression, matrix: Matrix[Whitened], earlier: Integers) -> Floats:
    """The same for the regressors, if they are exogenous. No sum passes their number, so a long sample needs none."""
    basis = fit.system.lift(fit.solution.basis)
    largest_shift = len(earlier) * basis.shape[1] ** 2 / len(matrix.sample)
    if largest_shift < _NEGLIGIBLE_SHIFT or fit.is_iv or has_lagged_outcome(fit, fit.formula.regressors):
        return np.zeros(len(earlier))

    def sums(block: Whitened) -> Floats:
        projected, befores = basis @ (basis.T @ block.matrix), earlier[:, block.positions]
        pairs = ((projected * (before >= 0), matrix.block(before.clip(0)).matrix) for before in befores)
        return np.array([np.vdot(now, then) for now, then in pairs])

    return np.asarray(matrix.fold(sums, add))


def _variance_of_products(padded: Floats, earlier: Integers) -> float:
    """The mean of e_t² e_s² over the pairs, over σ⁴. It exceeds 1 where units differ in variance."""
    squares = padded**2 / np.square(padded[:-1]).mean()
    return max(1.0, float(sum(squares[:-1] @ squares[before] for before in earlier) / np.count_nonzero(earlier >= 0)))
