"""Whether a cointegrating relation is only one series that is stationary by itself (Johansen and Juselius, 1992)."""

import numpy as np

from betahat.inference.distributions import chi2_pvalue
from betahat.models.timeseries.cointegration.corrections import Corrections
from betahat.models.timeseries.cointegration.reduced_rank import from_factor
from betahat.models.timeseries.unit_roots.deterministic import detrended
from betahat.numerics.triangular import triangle


def lone_pvalues(model: Corrections, lags: int, rank: int) -> list[float]:
    """For each series, of the hypothesis that it is one of the `rank` relations, where 0 < rank < K.

    It then joins the regressors, and the others have rank − 1 relations. The likelihood ratio is χ² on K − rank.
    A trend in the relations is first taken out of each series, which changes no other statistic.
    """
    if model.trend == "trend":
        model = Corrections(np.array([detrended(row, "trend") for row in model.values]), "trend")
    factor, nobs, count = model.factor(lags), len(model.rows(lags)), len(model.values)
    own = factor[-count - model.levels :, -count - model.levels :]
    free, changes, pvalues = from_factor(own, nobs, count, model.levels), range(model.levels, len(own)), []
    for lone in range(count):
        others = [j for j in range(model.levels) if j != lone]
        alone = from_factor(triangle(own[:, [lone, *changes]]), nobs, count, 1)
        rest = from_factor(triangle(own[:, [lone, *others, *changes]]), nobs, count, len(others))
        loss = alone.log_remainders[0] + rest.log_remainders[: rank - 1].sum() - free.log_remainders[:rank].sum()
        pvalues.append(chi2_pvalue(max(0.0, nobs * loss), count - rank))
    return pvalues
