"""One figure for each row: residuals and fitted values; and the fixed effects, one for each level."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from betahat.design.whitening import Whitened
from betahat.models.linear.regression import Regression
from betahat.numerics.arrays import Floats


def residuals(fit: Regression) -> "pd.Series[float]":
    """y − Xb, unweighted. Those of a perfect fit are exactly 0, and not its rounding."""
    weights = fit.residual_weights if fit.rss else np.zeros_like(fit.residual_weights)
    return fit.whitened.series(lambda block: block.unweighted(weights), "residual")


def raw_columns(fit: Regression) -> Callable[[Whitened], Floats]:
    """From a whitened block, its columns with their effects put back and no weights."""
    if fit.effects is None:
        return Whitened.unweighted
    raw = fit.reduction.raw.whole("fixed effects")
    return lambda block: raw.block(block.positions).less_offset()


def observed(fit: Regression) -> Callable[[Whitened], Floats]:
    """The left side as written, from a block of the fit."""
    design, outcome, raw = fit.reduction.raw.design, fit.outcome, raw_columns(fit)
    if outcome == design.layout.width - 1 and (left := design.outcome):
        return lambda block: block.sample.values.numbers(left.node, block.rows)
    return lambda block: raw(block)[outcome]


def fitted(fit: Regression) -> "pd.Series[float]":
    weights, left = fit.residual_weights, observed(fit)
    return fit.whitened.series(lambda block: left(block) - block.unweighted(weights), "fitted")
