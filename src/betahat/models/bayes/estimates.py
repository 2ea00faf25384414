"""The posterior of a function of the parameters: exact if it is linear in the coefficients, and else from draws."""

import math
from functools import partial

import numpy as np

from betahat.display import numbers
from betahat.errors import HypothesisError
from betahat.inference.elimination import scale_rows
from betahat.inference.estimates import require_one_value
from betahat.inference.linear import Curve, Form
from betahat.inference.posterior import PosteriorEstimate
from betahat.models.bayes.marginals import Marginals, Sampled
from betahat.models.bayes.moments import order_of
from betahat.models.bayes.posterior import Distribution
from betahat.models.bayes.prior import SIGMA
from betahat.numerics.arrays import Floats

_CANCELLED = 1e-13  # of the terms of a sum, as for what a restricted fit imposes
_FEWEST_DEFINED = 0.5  # of the draws


def contrasts_of(gradients: Floats, posterior: Distribution) -> Floats:
    """From gradients in the coefficients, and perhaps σ after them."""
    loadings = posterior.given.loadings
    gradients = gradients[:, : len(loadings)]
    contrasts = gradients @ loadings
    return np.where(np.abs(contrasts) < _CANCELLED * (np.abs(gradients) @ np.abs(loadings)), 0.0, contrasts)


def _tails(posterior: Distribution, gradients: Floats) -> float:
    of_sigma = gradients[:, len(posterior.means) :].any(axis=1)
    return float(posterior.tails(contrasts_of(gradients, posterior), of_sigma.astype(np.float64)).min())


def posterior_estimate(form: Form, posterior: Distribution) -> PosteriorEstimate:
    require_one_value(form)
    width = len(posterior.means)
    if form.curve is None and not form.gradient[0, width:].any():
        return _linear(form, posterior)
    if (
        form.curve is None
        and form.gradient[0, width] == 1
        and not (form.gradient[0, :width].any() or np.any(form.constant))
    ):
        return sigma_estimate(posterior)
    return _from_draws(form, posterior)


def curve_estimate(curve: Curve, posterior: Distribution) -> PosteriorEstimate:
    return _from_draws(Form("", np.zeros(1), np.zeros((1, 0)), None, curve=curve), posterior)


def _linear(form: Form, posterior: Distribution) -> PosteriorEstimate:
    gradient = form.gradient.copy()
    scale = float(scale_rows(gradient, gradient)[0])  # so that its square cannot overflow
    contrasts = contrasts_of(gradient, posterior)
    order, sd = float(posterior.tails(contrasts)[0]), scale * float(posterior.sds(contrasts)[0])
    marginal = posterior.marginals(form.estimate / scale, contrasts).times(scale)
    mean = float(form.estimate[0]) if order > 1 else math.nan
    return _estimate(form.text, marginal, mean, sd, posterior.simulated, _tail_notes(order))


def sigma_estimate(posterior: Distribution) -> PosteriorEstimate:
    mean, sd = posterior.sigma_moment(1), posterior.sigma_sd
    return _estimate(SIGMA, posterior.of_sigma, mean, sd, posterior.simulated, _tail_notes(posterior.df))


@np.errstate(all="ignore")
def _from_draws(form: Form, posterior: Distribution) -> PosteriorEstimate:
    (every,) = form.at(posterior.draws(form.curve.cost if form.curve else 1))
    values, order = every[~np.isnan(every)], order_of(form, partial(_tails, posterior))
    notes = _tail_notes(order)
    if (lost := len(every) - len(values)) > (1 - _FEWEST_DEFINED) * len(every):
        raise HypothesisError(
            f"{form.text or 'An elasticity'} is undefined in most draws, so it has no posterior. Restate it."
        )
    if lost:
        notes += (f"It is undefined in {lost:,} of {len(every):,} draws. This is its posterior where it is defined.",)
    size = np.abs(values).max() or 1.0  # so that squares cannot overflow
    mean = size * float(np.mean(values / size)) if order > 1 else math.nan
    sd = size * float(np.std(values / size, ddof=1)) if order > 2 else math.nan
    return _estimate(form.text, Sampled(values[None]), mean, sd, len(values), notes)


def _estimate(
    name: str, marginal: Marginals, mean: float, sd: float, draws: int, notes: tuple[str, ...]
) -> PosteriorEstimate:
    """A mean's simulation error is sd/√n. A median's is half the gap between the quantiles at ½ ± 1/(2√n)."""
    (median,), error = marginal.quantiles([0.5])[0], 0.0
    if draws and math.isnan(mean):
        shift = 1 / math.sqrt(draws)  # twice as wide, which is steadier
        error = float(np.diff(marginal.quantiles([0.5 - shift, 0.5 + shift])[:, 0])[0]) / 4
    elif draws:
        error = sd / math.sqrt(draws)
    above = float(marginal.above_zero()[0])
    return PosteriorEstimate(name, mean, sd, float(median), above, draws, error, notes, marginal.quantiles)


def _tail_notes(order: float) -> tuple[str, ...]:
    if order > 2:
        return ()
    missing = "standard deviation" if order > 1 else "mean or standard deviation"
    if order:
        return (f"It has no {missing} to show: its tails are as heavy as t's on {numbers.degrees(order)} df.",)
    cause = "a ratio or an exponential need not have them, however steady the draws look"
    return (f"No {missing} is shown: {cause}.",)
