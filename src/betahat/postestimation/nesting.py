"""Whether one model's columns lie in the span of another's. So poly(x, 2) holds x, and a restricted fit is nested."""

import numpy as np

from betahat.design.blocks import Block
from betahat.design.rows import Rows
from betahat.estimation.reduction import reduce_rows
from betahat.inference.coefficients import Meat, Restrictions
from betahat.inference.tests import Test
from betahat.inference.wald import Wald, guarded_wald
from betahat.language.terms import Term
from betahat.numerics.arrays import Floats
from betahat.numerics.triangular import norms

_SPANNED = 1e-8  # of a column's length; two ways to write one spline or polynomial differ by less
_CANCELLED = 1e-13  # of the outcome's length, in the difference of two left sides


def joint_factor(
    large: Rows[Block], of_large: Floats, small: Rows[Block], of_small: Floats, absorbed: tuple[Term, ...]
) -> Floats | None:
    """The factor of [X_large, X_small, y_large − y_small, y_large], if X_large spans the two in the middle.

    Each model's regressors, and last its outcome less its offset, are given as rows of weights on its block's columns.
    """
    inner = small.whole("comparing")

    def side_by_side(block: Block) -> Block:
        a, b = of_large @ block.less_offset(), of_small @ inner.block(block.positions).less_offset()
        return block.holding(np.vstack([a[:-1], b[:-1], a[-1] - b[-1], a[-1]]))

    k, system = len(of_large) - 1, reduce_rows(large.map(side_by_side), absorbed).system
    tolerance = _SPANNED * system.sizes[k:-1] + system.slack[k:-1]
    tolerance[-1] += _CANCELLED * system.sizes[-1]
    return None if (norms(system.factor[k:, k:-1]) > tolerance).any() else system.factor


def restrictions_between(joint: Floats, k: int, q: int) -> Restrictions:
    """The q restrictions on the larger model's k coefficients that make it the smaller, from their `joint_factor`.

    In the larger one's orthonormal coordinates, they are the directions that the smaller one's columns miss.
    """
    missed = np.linalg.qr(joint[:k, k:-2], mode="complete")[0][:, k - q :].T
    return Restrictions(missed @ joint[:k, :k], missed @ joint[:k, -2])


def by_wald(hypothesis: str, between: Restrictions, params: Floats, bread: Floats, meat: Meat) -> Test:
    """The test of those restrictions, from the larger model's kept coefficients and their covariance."""
    statistic = guarded_wald(meat, between.R @ bread, between.R @ params - between.r)
    return Test.of(hypothesis, f"Wald; covariance {meat.label}", between, statistic)


def by_two_fits(hypothesis: str, method: str, statistic: Wald, count: int) -> Test:
    """One that sets the fits against each other, and so has no R for the larger one's `count` coefficients."""
    return Test.of(hypothesis, method, Restrictions(np.zeros((0, count)), np.zeros(0)), statistic)
