"""Forecasts of all the series together, each fed into the next period's lags (Lütkepohl, 2005, section 3.5).

An error δB in the coefficients moves each coming period's equations by δB'x_t, and the lags carry that on like a shock.
"""

from collections.abc import Callable

import numpy as np

from betahat import limits
from betahat.design.future import Future
from betahat.errors import DataError
from betahat.estimation.projection import Projection, require_determined
from betahat.models.timeseries.var import dynamics
from betahat.models.timeseries.var.bias import bias_of
from betahat.models.timeseries.var.bootstrap import is_long
from betahat.models.timeseries.var.solved import SolvedVAR
from betahat.numerics.arrays import Floats


def projections(fit: SolvedVAR, future: Future, further: Callable[[Floats], Floats] | None = None) -> list[Projection]:
    """`further` takes the formula's terms and the lags to the errors that other estimates put in each equation."""
    steps, count, exogenous, estimates = future.steps, fit.count, fit.history.exogenous, fit.estimates
    if steps * count * len(estimates.params) > limits.VAR_CELLS:
        most = limits.VAR_CELLS // (count * len(estimates.params))
        raise DataError(f"A model this large can be forecast at most {most:,} periods ahead. Ask for fewer.")
    terms, past = _given(fit, future)
    mean = _path(fit.matrix[:exogenous], fit.lags, terms, past)

    periods = fit.order + np.arange(steps)[:, None] - np.arange(1, fit.order + 1)
    lags = np.concatenate([past, mean])[periods].swapaxes(1, 2).reshape(steps, -1)
    x = np.hstack([terms, lags if fit.selection is None else lags @ fit.selection[:-count, :-count]])
    if fit.drops_terms:
        aliases = next(iter(fit.step.fits.values())).coefficients.aliases
        require_determined(future, aliases, x, fit.reduction.typical[:-count])
    errors = (x @ np.dot(estimates.bread, estimates.meat.root).reshape(count, x.shape[1], -1)).swapaxes(0, 1)
    if further:
        errors = np.concatenate([errors, further(np.hstack([terms, lags]))], axis=-1)
    estimation = dynamics.driven(fit.lags, errors)
    shocks = dynamics.responses(fit.lags, fit.impact * fit.shock_scale, steps - 1)
    return [
        Projection(series, mean[:, j], shocks[:, j], np.zeros((steps, 0)), estimation[:, j], fit.df_resid)
        for j, series in enumerate(fit.formula.series)
    ]


def allowing_for_bias(fit: SolvedVAR, future: Future, found: list[Projection]) -> list[Projection]:
    """Near a unit root, a VAR's forecasts return to the mean too soon, and its shocks die out too fast. The intervals
    take in how far the bias-corrected model's path lies from the forecast, and the variance that it adds."""
    if is_long(fit) or not fit.is_persistent:
        return found
    bias, exogenous = bias_of(fit), fit.history.exogenous
    matrix = fit.matrix - dynamics.share_within(fit.lags[None], (fit.lags - bias[exogenous:])[None], 1.0)[0] * bias
    path = _path(matrix[:exogenous], matrix[exogenous:], *_given(fit, future))
    shocks = dynamics.responses(matrix[exogenous:], fit.impact * fit.shock_scale, future.steps - 1)

    def widened(j: int, own: Projection) -> Projection:
        excess = (np.square(shocks[:, j]) - np.square(own.responses)).sum(axis=1).cumsum()
        return own._replace(estimation=np.column_stack([own.estimation, path[:, j] - own.mean, excess.clip(0) ** 0.5]))

    with np.errstate(all="ignore"):  # an explosive path overflows, which the forecast reports
        return [widened(j, own) for j, own in enumerate(found)]


def _given(fit: SolvedVAR, future: Future) -> tuple[Floats, Floats]:
    """The formula's terms in the coming periods, and the series in the last p, each with a row for a period."""
    terms = future.block(fit.history.base.design).matrix[: fit.history.exogenous].T
    return terms, np.column_stack([future.history(own.node, fit.order) for own in fit.formula.series])


def _path(on_terms: Floats, lags: Floats, terms: Floats, past: Floats) -> Floats:
    return dynamics.driven(lags, (terms @ on_terms)[..., None], past.reshape(-1, 1))[..., 0]
