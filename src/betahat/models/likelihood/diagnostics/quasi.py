"""A variance for the residual of a model that claims only to have the mean right."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from betahat.models.likelihood.diagnostics.moments import MomentsOf, RowMoments, at_estimates
from betahat.models.likelihood.expectations import LEAST_DISTANCE
from betahat.models.likelihood.indexes import IndexBlock
from betahat.models.likelihood.maximum import Maximum
from betahat.numerics.arrays import Floats
from betahat.numerics.cross_products import gram
from betahat.numerics.threads import add


def with_fitted_variance(fit: Maximum, residuals_of: MomentsOf) -> MomentsOf:
    """aΩ + bΩ², for the model's own Ω. For counts that covers both of the usual kinds of overdispersion.

    It is the regression of r² on those, with no negative coefficient. Each row is divided by (Ω + a typical Ω)², so
    that the few rows with the largest means, which the fit is drawn to, do not decide it. Absorbed effects take up
    a share h of the first term, and up to 1 − (1 − h)² of the second, most of all in those same rows.
    """
    from scipy.optimize import nnls

    point, blocks = fit.scores.point, fit.scores.blocks
    shares = np.array(fit.effects.dummies.shares()) if fit.effects else None

    def spreads(block: IndexBlock) -> Floats:
        moments = residuals_of(block, at_estimates(point, block))
        return np.array([np.maximum(moments.covariance(0, 0), LEAST_DISTANCE), np.square(moments.residuals[0])])

    typical = float(np.exp(blocks.mean(lambda block: np.log(spreads(block)[0]))[0]))

    def products(block: IndexBlock, weights: Floats) -> Floats:
        variance, squares = spreads(block) / typical
        kept = variance
        if shares is not None:
            kept = variance * np.prod(1 - shares[:, block.positions] / block.row_counts(), axis=0)  # roughly 1 − h
        columns = np.array([kept, kept**2, squares]) / (1 + variance) ** 2
        return np.ravel(columns[:2] * weights @ columns.T)

    sums = blocks.average(products).reshape(2, 3)
    a, b = nnls(sums[:, :2], sums[:, 2])[0] * fit.nobs / max(fit.nobs - fit.scores.width, 1)
    return partial(_inflated, residuals_of, a, b / typical)


def expected_root(fit: Maximum, residuals_of: MomentsOf) -> Floats:
    """Of the scores' covariance, if rows are independent and have that fitted variance. It is for one index."""
    moments_of, point, root = with_fitted_variance(fit, residuals_of), fit.scores.point, fit.optimum.root

    def products(block: IndexBlock) -> Floats:
        moments, (places, columns, _) = moments_of(block, at_estimates(point, block)), block.indexes[0]
        variances = block.row_weights() * block.observation_weights() * moments.inflation * moments.covariance(0, 0)
        return gram(np.dot(root[places].T, columns) * np.sqrt(variances))

    values, vectors = np.linalg.eigh(fit.scores.blocks.fold(products, add))
    return np.asarray(vectors * np.sqrt(np.maximum(values, 0)))


def _inflated(residuals_of: MomentsOf, a: float, b: float, block: IndexBlock, indexes: Sequence[Floats]) -> RowMoments:
    moments = residuals_of(block, indexes)
    return moments._replace(inflation=a + b * moments.covariance(0, 0))
