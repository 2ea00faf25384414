"""One figure for each row: its mean, and its outcome less that."""

import numpy as np
import pandas as pd

from betahat.design.blocks import Block
from betahat.estimation.capabilities import HasMean
from betahat.estimation.mean import Points
from betahat.numerics.arrays import Floats


def fitted(fit: HasMean) -> "pd.Series[float] | pd.DataFrame":
    means, effects = fit.means, fit.effects

    def levels(block: Block) -> Floats:
        return np.array([mean.at(Points.of(block, effects)).level.value for mean in means.values()])

    return fit.rows.series(levels, "fitted") if None in means else fit.rows.gather(levels, list(means))


def residuals(fit: HasMean) -> "pd.Series[float]":
    mean, effects = fit.means[None], fit.effects

    def gaps(block: Block) -> Floats:
        return mean.observed(block.outcome) - mean.at(Points.of(block, effects)).level.value

    return fit.rows.series(gaps, "residual")
