"""The highest maximum of an ARMA likelihood that can be found. It may have several."""

import math
from collections.abc import Mapping, Sequence
from itertools import compress
from types import MappingProxyType

import numpy as np

from betahat.models.timeseries.arima.ascent import FINE, ROUGH, START, Climber, advance, climb, evaluate, together
from betahat.models.timeseries.arima.likelihood import ArmaLikelihood
from betahat.models.timeseries.arima.orders import Orders
from betahat.models.timeseries.arima.polynomials import is_stable
from betahat.models.timeseries.arima.roots import Roots
from betahat.models.timeseries.arima.space import Space
from betahat.models.timeseries.arima.starts import Starts, on_the_circle, rivals, smaller_models
from betahat.numerics.arrays import Floats, Integers

# These were set on real series and orders, against climbs from every start; tests/agreement checks them against R.
_BEST_FREQUENCIES, _SPARE_FREQUENCIES = 3, 1  # of a family of starts; the spare are for a top at the edge
_SPARE_STARTS = 4  # that are climbed from, beyond one for each coefficient
_SURE_STARTS, _HOPELESS = 2, 100.0  # so many are always climbed from, and no other that begins so far below the top
_MERGED = 0.5  # the squared distance, in standard errors, within which one climb will end where another does
_NEAR = 0.1  # and the distance in the coordinates
_GRACE = 2  # steps, before a climb may be given up
_HOPE, _MARGIN = 4.0, 3.0  # it is given up if so many more steps at its pace would leave it so far behind
_SHARP, _SHARP_PAIR = 0.3, 0.4  # the largest standard error at a top with no rival; and with just two coefficients
_MISFIT = 2.5  # standard deviations, of the likelihood ratio against a long autoregression
_INSIDE, _FAR_INSIDE = 0.9, 50.0  # an inverse root is clear of the circle below this modulus, or by this over n
_MANY = 1500  # periods, from which a series is long enough to show its shape through a few gaps
_WIDE = 20  # coefficients. With more a climb can take seconds, so white noise is the only other start
_LEAP = 0.99  # the modulus of an inverse root, from which the circle is tried
_PARTIALS = np.arctanh([-0.95, -0.7, -0.3, 0.1, 0.4, 0.65, 0.8, 0.9, 0.96, 0.99])

Known = Mapping[Orders, Floats]  # the estimates of models that have been fitted already
_NONE: Known = MappingProxyType({})


def climber_of(orders: Orders, within: Orders, coefficients: Floats, nobs: int) -> Climber:
    """For a model, in the coordinates of one that is no smaller."""
    axes = np.eye(within.width)[orders.places_in(within)]
    return Climber(Space(orders).point(coefficients) @ axes, axes, nobs)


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
        pace = max(climber.promise, (history[-1] - history[-1 - _GRACE]) / _GRACE)
        if climber.value + _HOPE * pace + _MARGIN < higher[0].value:
            return True
    near = np.abs(np.array([own.trial for own in higher]) - climber.trial).max(axis=1) < _NEAR
    for other in (higher[j] for j in np.flatnonzero(near).tolist()):
        site = other.best
        if site and np.square(site.axes @ (climber.trial - other.trial)) @ np.abs(site.curvatures) < _MERGED:
            return True
    return False


def _peaks(values: Floats) -> Integers:
    """The places of those that are above their neighbours, the highest first."""
    padded = np.concatenate([[-np.inf], values, [-np.inf]])
    peaks = np.flatnonzero((values >= padded[:-2]) & (values > padded[2:]))
    return peaks[np.argsort(-values[peaks])]


def rival_starts(likelihood: ArmaLikelihood, starts: Starts, known: Known = _NONE) -> tuple[list[Floats], list[Floats]]:
    """Coefficients: white noise, each smaller model's estimates times a factor, and the best of those by frequency.
    Beside them, the next best."""
    orders, space = likelihood.orders, Space(likelihood.orders)
    if orders.width > _WIDE:
        return [np.zeros(orders.width)], []
    unknown = [own for own in smaller_models(orders) if own not in known]
    lower = {own: climber_of(own, orders, starts.first(own), likelihood.nobs) for own in unknown}
    together(likelihood, space, list(lower.values()), START)
    estimates = {own: space.coefficients(top.trial[None])[0, own.places_in(orders)] for own, top in lower.items()}
    found, spare = [np.zeros(orders.width)], list[Floats]()
    for family in rivals(orders, {**known, **estimates}):
        ranked = list(family[_peaks(likelihood.at(family).loglik)] if len(family) > 1 else family)
        found += ranked[:_BEST_FREQUENCIES]
        spare += ranked[_BEST_FREQUENCIES:][:_SPARE_FREQUENCIES]
    return found, spare


def _fits_well(top: Climber, likelihood: ArmaLikelihood, starts: Starts) -> bool:
    """As well as a long autoregression does, but for chance."""
    n, site = likelihood.nobs, top.best
    if site is None or not top.has_converged or (len(likelihood.data.gaps) and n < _MANY) or not starts.squares > 0:
        return False
    ratio = n * math.log(site.profile.squares[0] / starts.squares)
    return ratio - (starts.order - likelihood.orders.width) < _MISFIT * math.sqrt(2 * starts.order)


def _is_sharp(top: Climber, orders: Orders, n: int) -> bool:
    """And well inside the circle. If it fits well too, any other top as high would have nearly the same spectrum, and
    so nearly the same coefficients."""
    if top.best is None or top.best.curvatures[0] * (_SHARP if orders.width > 2 else _SHARP_PAIR) ** 2 < 1:
        return False
    for factor in orders.factors:
        radius = max(_INSIDE, 1 - _FAR_INSIDE * factor.step / n)
        if not factor.is_autoregressive and not is_stable(top.trial[factor.places], radius):
            return False
    return True


def _rivals_of_autoregression(top: Climber, likelihood: ArmaLikelihood, space: Space) -> list[Floats]:
    """Alone it has one top. Regressors or gaps can give it another, at another persistence."""
    data = likelihood.data
    if not len(data.gaps) and len(data.columns) <= (1 if likelihood.orders.lost else 2):
        return []
    points = np.tile(top.trial, (len(_PARTIALS), 1))
    points[:, 0] = _PARTIALS
    nearest = _PARTIALS.searchsorted(top.trial[0])
    return [points[j] for j in _peaks(evaluate(likelihood, space, points).loglik) if j not in (nearest - 1, nearest)]


def _rivals(
    top: Climber, likelihood: ArmaLikelihood, space: Space, starts: Starts, known: Known
) -> tuple[list[Floats], list[Floats]]:
    """The points that are worth a climb, and the rest."""
    orders = likelihood.orders
    if not orders.ma_degree:
        return _rivals_of_autoregression(top, likelihood, space), []
    if (fits_well := _fits_well(top, likelihood, starts)) and _is_sharp(top, orders, likelihood.nobs):
        return [], []
    points, spare = ([space.point(own) for own in some] for some in rival_starts(likelihood, starts, known))
    edges = list(on_the_circle(orders, top.trial)) if orders.width <= _WIDE else []
    values = evaluate(likelihood, space, np.array(points + edges)).loglik
    is_hopeful, ranked = values > top.value - _HOPELESS, np.argsort(-values[: len(points)]).tolist()
    most = orders.width + _SPARE_STARTS
    # A moving average that lacks the autoregression it needs has tops far from any start.
    sure = 0 if fits_well and likelihood.nobs >= _MANY else _SURE_STARTS if orders.p else most
    chosen = [j for rank, j in enumerate(ranked[:most]) if is_hopeful[j] or rank < sure]
    hopeful = [*(points[j] for j in chosen), *compress(edges, is_hopeful[len(points) :])]
    return hopeful, [points[j] for j in ranked if j not in chosen] + spare


def _best_of(likelihood: ArmaLikelihood, space: Space, top: Climber, points: list[Floats]) -> Climber:
    others = [Climber(point, np.eye(len(point)), likelihood.nobs) for point in points]
    return next(iter(race(likelihood, space, [top, *others])), top)


def _is_at_edge(top: Climber, space: Space, nobs: int) -> bool:
    roots = Roots.of(space.orders, space.coefficients(top.trial[None])[0], nobs)
    return any(root.factor.is_autoregressive for root in roots.on_circle)


def _first_top(likelihood: ArmaLikelihood, space: Space, climber: Climber) -> Climber:
    """Newton's steps near a top on the circle by a set share each, so in a long series they take many. It leaps."""
    averages = [own for own in space.orders.factors if not own.is_autoregressive]
    while likelihood.nobs >= _MANY and not climber.is_done:
        advance(likelihood, space, [climber], ROUGH)
        if not climber.is_done and not all(is_stable(climber.trial[own.places], _LEAP) for own in averages):
            points = np.array([climber.trial, *on_the_circle(space.orders, climber.trial)])
            if highest := int(evaluate(likelihood, space, points).loglik.argmax()):
                climber = climber.leapt(points[highest], likelihood.nobs)
            break
    return climb(likelihood, space, climber, ROUGH)


def search(likelihood: ArmaLikelihood, known: Known = _NONE, starts: Starts | None = None) -> Climber:
    """From its `known` estimates or the usual start, and then from others, unless that top is clearly alone."""
    orders, space, n = likelihood.orders, Space(likelihood.orders), likelihood.nobs
    starts = starts or Starts(likelihood.data.columns[-1], orders)
    first = known[orders] if orders in known else starts.first(orders)
    best = _first_top(likelihood, space, climber_of(orders, orders, first, n))
    hopeful, rest = _rivals(best, likelihood, space, starts, known) if orders.width else ([], [])
    best = _best_of(likelihood, space, best, hopeful)
    if rest and n < _MANY and _is_at_edge(best, space, n):
        best = _best_of(likelihood, space, best, rest)  # the edge draws in the good starts, and may hide a true top
    return polished(likelihood, space, best)


def polished(likelihood: ArmaLikelihood, space: Space, climber: Climber) -> Climber:
    fine = climb(likelihood, space, climber.resumed(), FINE)
    return fine if fine.best else climber
