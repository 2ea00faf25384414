"""The posterior of a function of the parameters: exact if it is linear in the coefficients, and else from draws."""

import math

import numpy as np

from betahat.display import numbers
from betahat.errors import HypothesisError
from betahat.inference.elimination import scale_rows
from betahat.inference.estimates import require_one_value
from betahat.inference.linear import Curve, Form
from betahat.inference.posterior import PosteriorEstimate
from betahat.models.bayes.marginals import Marginals, Sampled
from betahat.models.bayes.moments import is_sigma, order_of
from betahat.models.bayes.posterior import Distribution
from betahat.models.bayes.prior import SIGMA
from betahat.numerics.arrays import Floats

_FEWEST_DEFINED = 0.5  # of the draws
# If so few draws hold such a share of the sum of squares, most of the true moments lies where no draw has been.
_FEW, _DOMINANT = 10, 0.3


def posterior_estimate(form: Form, posterior: Distribution) -> PosteriorEstimate:
    require_one_value(form)
    if is_sigma(form, posterior):
        return sigma_estimate(posterior)
    if form.curve or form.gradient[0, len(posterior.means) :].any():
        return _from_draws(form, posterior)
    gradient = form.gradient.copy()
    scale = float(scale_rows(gradient, gradient)[0]) if gradient.any() else 1.0  # so that its square cannot overflow
    contrasts = posterior.given.contrasts(gradient)
    order, sd = float(posterior.tails(contrasts)[0]), scale * float(posterior.sds(contrasts)[0])
    marginal = posterior.marginals(form.estimate / scale, contrasts).times(scale)
    mean = float(form.estimate[0]) if order > 1 else math.nan
    return _estimate(form.text, marginal, (mean, sd), posterior.simulated, _tail_notes(order, posterior.simulated))


def curve_estimate(curve: Curve, posterior: Distribution) -> PosteriorEstimate:
    return _from_draws(Form("An elasticity", np.zeros(1), np.zeros((1, 0)), None, curve=curve), posterior)


def sigma_estimate(posterior: Distribution) -> PosteriorEstimate:
    moments, draws = (posterior.sigma_moment(1), posterior.sigma_sd), posterior.simulated
    return _estimate(SIGMA, posterior.of_sigma, moments, draws, _tail_notes(posterior.df, draws))


@np.errstate(all="ignore")
def _from_draws(form: Form, posterior: Distribution) -> PosteriorEstimate:
    (every,) = form.at(posterior.draws(form.curve.cost if form.curve else 1))
    values, order = every[~np.isnan(every)], order_of(form, posterior)
    if len(values) < _FEWEST_DEFINED * len(every):
        raise HypothesisError(f"{form.text} is undefined in most draws, so it has no posterior. Restate it.")
    size = float(np.abs(values).max()) or 1.0  # so that squares cannot overflow
    mean, sd, notes = size * float(np.mean(values / size)), math.nan, _tail_notes(order, len(values))
    if order > 2 and not _is_dominated(values / size):
        sd = size * float(np.std(values / size, ddof=1))
    elif order > 2:
        mean, notes = math.nan, ["No mean or standard deviation is shown: a few extreme draws would decide them."]
    if lost := len(every) - len(values):
        notes.append(f"It is undefined in {lost:,} of {len(every):,} draws. This is its posterior where it is defined.")
    return _estimate(form.text, Sampled(values[None]), (mean if order > 1 else math.nan, sd), len(values), notes)


def _is_dominated(values: Floats) -> bool:
    squares = (values - values.mean()) ** 2
    return not np.partition(squares, -_FEW)[-_FEW:].sum() <= _DOMINANT * squares.sum()


def _estimate(
    name: str, marginal: Marginals, moments: tuple[float, float], draws: int, notes: list[str]
) -> PosteriorEstimate:
    median, above = marginal.quantiles([0.5]).item(), marginal.above_zero().item()
    of_mean, of_median = marginal.simulation_errors()[:, 0].tolist()
    error = of_median if math.isnan(moments[0]) else of_mean
    return PosteriorEstimate(name, *moments, median, above, draws, error, tuple(notes), marginal)


def _tail_notes(order: float, draws: int) -> list[str]:
    """Only for an exact posterior is it sure that there are none."""
    if order > 2:
        return []
    if not order:
        cause = "a ratio or an exponential need not have them, however steady the draws look"
        return [f"No mean or standard deviation is shown: {cause}."]
    missing = "standard deviation" if order > 1 else "mean or standard deviation"
    tails = f"its tails {'may be' if draws else 'are'} as heavy as t's on {numbers.degrees(order)} df"
    return [f"No {missing} is shown: {tails}, which has none."]
