"""The coefficients of columns such as inf_1, which hold the outcome's past though the formula does not say so."""

from betahat.design.lag_forms import level_of
from betahat.design.stored_lags import stored_lags
from betahat.models.timeseries.regression.chronicle import Chronicle
from betahat.models.timeseries.regression.persistence import Polynomial, differenced, plain_columns, written_lags


def computed_lags(chronicle: Chronicle) -> dict[int, Polynomial]:
    """By coefficient, as polynomials in the running total of the outcome's level."""
    fit, known = chronicle.fit, written_lags(chronicle.fit)
    if fit.outcome != fit.system.width - 1:  # a first stage, whose outcome need not be an expression
        return {}
    places = {node: j for j, node in plain_columns(fit).items() if j not in known}
    found = stored_lags(chronicle.raw.sample, chronicle.axis, places, level_of(fit.formula.outcome.node))
    return {places[node]: differenced(own.weights) or {own.lag: 1.0} for node, own in found.items()}
