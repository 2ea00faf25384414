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
from betahat.models.timeseries.var.solved import SolvedVAR
from betahat.numerics.arrays import Floats


def projections(fit: SolvedVAR, future: Future, further: Callable[[Floats], Floats] | None = None) -> list[Projection]:
    """`further` takes the formula's terms and the lags to the errors that other estimates put in each equation."""
    steps, count, exogenous, estimates = future.steps, fit.count, fit.history.exogenous, fit.estimates
    if steps * count * len(estimates.params) > limits.VAR_CELLS:
        most = limits.VAR_CELLS // (count * len(estimates.params))
        raise DataError(f"A model this large can be forecast at most {most:,} periods ahead. Ask for fewer.")
    terms = future.block(fit.history.base.design).matrix[:exogenous].T
    past = np.column_stack([future.history(own.node, fit.order) for own in fit.formula.series])
    mean = dynamics.driven(fit.lags, (terms @ fit.matrix[:exogenous])[..., None], past.reshape(-1, 1))[..., 0]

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
