"""The highest maximum of an ARMA likelihood that can be found. It may have several."""

import math
from collections.abc import Sequence

import numpy as np

from betahat.models.timeseries.arima.ascent import FINE, ROUGH, Climber, advance, climb, evaluate
from betahat.models.timeseries.arima.likelihood import ArmaLikelihood
from betahat.models.timeseries.arima.orders import Orders
from betahat.models.timeseries.arima.space import Space
from betahat.models.timeseries.arima.starts import Starts, rivals, smaller_models
from betahat.numerics.arrays import Floats

_BEST_FREQUENCIES = 3  # of a family, that are climbed from
_MERGED = 0.5  # the squared distance, in standard errors, within which one climb will end where another does
_NEAR = 0.1  # and in the coordinates
_GRACE = 4  # steps, before a climb may be given up
_HOPE, _MARGIN = 8.0, 1.0


def climber_of(orders: Orders, within: Orders, coefficients: Floats, nobs: int) -> Climber:
    """For a model, in the coordinates of one that is no smaller."""
    axes = np.eye(within.width)[orders.places_in(within)]
    return Climber(Space(orders).point(coefficients) @ axes, axes, nobs)


def together(likelihood: ArmaLikelihood, space: Space, climbers: Sequence[Climber]) -> None:
    """Each to its own top."""
    while active := [own for own in climbers if not own.is_done]:
        advance(likelihood, space, active, ROUGH)


def race(likelihood: ArmaLikelihood, space: Space, climbers: Sequence[Climber]) -> list[Climber]:
    """Those that reach a top, the highest first. One that joins another, or cannot catch up, is given up."""
    field = list(climbers)
    while active := [own for own in field if not own.is_done]:
        advance(likelihood, space, active, ROUGH)
        field = sorted((own for own in field if own.best), key=lambda own: -own.value)
        field = [own for j, own in enumerate(field) if own.is_done or not _is_beaten(own, field[:j])]
    return field


def _is_beaten(climber: Climber, higher: list[Climber]) -> bool:
    if not higher:
        return False
    history = climber.history
    if len(history) > _GRACE:
        pace = max(climber.promise, (history[-1] - history[-_GRACE]) / (_GRACE - 1))
        if climber.value + _HOPE * pace + _MARGIN < higher[0].value:
            return True
    near = np.abs(np.array([own.trial for own in higher]) - climber.trial).max(axis=1) < _NEAR
    for other in (higher[j] for j in np.flatnonzero(near).tolist()):
        site = other.best
        if site and np.square(site.axes @ (climber.trial - other.trial)) @ np.abs(site.curvatures) < _MERGED:
            return True
    return False


def rival_starts(likelihood: ArmaLikelihood, starts: Starts) -> list[Floats]:
    """Coefficients: white noise, each smaller model's estimates times a factor, and the best of those by frequency."""
    orders, space = likelihood.orders, Space(likelihood.orders)
    lower = {own: climber_of(own, orders, starts.first(own), likelihood.nobs) for own in smaller_models(orders)}
    together(likelihood, space, list(lower.values()))
    estimates = {own: space.coefficients(top.trial[None])[0, own.places_in(orders)] for own, top in lower.items()}
    found = [np.zeros(orders.width)]
    for family in rivals(orders, estimates):
        if len(family) > 1:
            values = np.pad(likelihood.at(family).loglik, 1, constant_values=-np.inf)
            peaks = np.flatnonzero((values[1:-1] >= values[:-2]) & (values[1:-1] > values[2:]))
            family = family[peaks[np.argsort(-values[1:-1][peaks])[:_BEST_FREQUENCIES]]]  # noqa: PLW2901
        found += list(family)
    return found


def is_clear(climber: Climber, likelihood: ArmaLikelihood, starts: Starts) -> bool:
    return False


def search(likelihood: ArmaLikelihood, starts: Starts, first: Climber | None = None) -> Climber:
    """From the usual start, or on from `first`; and then from others, unless that top is clearly the only one."""
    orders, space = likelihood.orders, Space(likelihood.orders)
    best = climb(likelihood, space, first or climber_of(orders, orders, starts.first(orders), likelihood.nobs), ROUGH)
    if orders.width and not is_clear(best, likelihood, starts):
        others = [climber_of(orders, orders, own, likelihood.nobs) for own in rival_starts(likelihood, starts)]
        best = race(likelihood, space, [best, *others])[0]
    return polished(likelihood, space, best)


def polished(likelihood: ArmaLikelihood, space: Space, climber: Climber) -> Climber:
    fine = climb(likelihood, space, climber.resumed(), FINE)
    return fine if fine.best else climber
