"""One equation against time."""

import numpy as np

from betahat.errors import DataError, listing, suggest
from betahat.models.timeseries.trace import Trace
from betahat.models.timeseries.var.solved import SolvedVAR


def place_of(fit: SolvedVAR, name: object) -> int:
    """Of a series, by its label."""
    if name not in fit.labels:
        advice = suggest(str(name), fit.labels) or f" It has {listing(fit.labels, 12)}."
        raise DataError(f"The model has no series {name}.{advice}")
    return fit.labels.index(str(name))


def trace_of(fit: SolvedVAR, name: object) -> Trace:
    """That of a VECM is of the level too, whose residuals are those of its change."""
    j, matrix = place_of(fit, name), fit.rows.whole("plots against time")
    residuals, weights = matrix.gather(lambda block: fit.residual_weights[j] @ block.matrix), matrix.sample.weights()
    spread = 1.0 if weights is None else fit.axis.spread(1 / np.sqrt(weights))
    observed = fit.axis.spread(fit.history.values[j, fit.moments])
    return Trace(fit.labels[j], fit.axis, observed, fit.axis.spread(residuals), spread)
