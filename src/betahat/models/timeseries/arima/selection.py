"""The orders with the least AICc, by Hyndman and Khandakar's (2008) walk from each best model to its neighbours.

Every likelihood is exact. The neighbours are fitted together, and each starts from the better of its own usual start
and the estimates of a model that it holds.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pandas as pd

from betahat.estimation.measures import criterion
from betahat.models.timeseries.arima.ascent import START, Climber, advance
from betahat.models.timeseries.arima.likelihood import ArmaLikelihood
from betahat.models.timeseries.arima.orders import Orders
from betahat.models.timeseries.arima.roots import Roots
from betahat.models.timeseries.arima.search import climber_of, search
from betahat.models.timeseries.arima.series import Series
from betahat.models.timeseries.arima.space import Space
from betahat.models.timeseries.arima.starts import Starts
from betahat.numerics.arrays import Floats

_FIRST = ((0, 0, 0, 0), (1, 0, 1, 0), (0, 1, 0, 1), (2, 2, 0, 1))
_MOVES = ((1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, -1), (1, -1), (-1, 1))
_PERIODS_TO_A_PARAMETER = 3  # at the least
# Roots that cancel or lie on the circle can fit chance features of the sample, by more than AICc allows for. A model
# that has them must win by this much, as it does where a cycle really is fixed.
_HANDICAPS = {"": 0.0, "roots cancel": 15.0, "unit root": 15.0, "on a ridge": 15.0, "no maximum": math.inf}
# Newton's method reaches a clear top in 8 steps, so a climb that then gains under 4 in 4 steps is stopped. If it still
# promises 0.05 it is on a ridge, which leads to such roots. It is followed to its end only if the model wins even so.
_USUAL_STEPS, _LAST_STEPS, _SLOW, _STILL_RISING = 8, 4, 4.0, 0.05


class Trial(NamedTuple):
    orders: Orders
    coefficients: Floats
    loglik: float
    aicc: float
    fault: str  # why it is set aside
    bias: float  # in its favour, from fitting a fixed season


@dataclass(frozen=True, eq=False)
class OrderSearch:
    trials: tuple[Trial, ...]  # the chosen one first, and then by AICc
    reasons: tuple[str, ...]  # for the differences

    def table(self) -> pd.DataFrame:
        rows = [(*own.orders[:6], own.loglik, own.aicc, own.fault) for own in self.trials]
        index = pd.Index([own.orders.text for own in self.trials], name="model")
        return pd.DataFrame(rows, index, [*Orders._fields[:6], "loglik", "aicc", "set_aside"])


def _fault(orders: Orders, coefficients: Floats, nobs: int, top: Climber) -> str:
    """A root that only undoes a difference is none: the forecasts are those of a fixed trend or season."""
    if top.is_done and not top.has_converged:
        return "no maximum"
    roots = Roots.of(orders, coefficients, nobs)
    if roots.cancelling:
        return "roots cancel"
    if not all(root.undoes_difference(orders) for root in roots.on_circle):
        return "unit root"
    return "" if top.is_done or top.promise < _STILL_RISING else "on a ridge"


def _is_slow(climber: Climber) -> bool:
    return len(climber.history) >= _USUAL_STEPS and climber.value - climber.history[-1 - _LAST_STEPS] < _SLOW


def _has_fixed_season(series: Series, period: int) -> bool:
    """Whether the regressors, such as season(), span most of one season's dummy."""
    regressors = series.data.columns[:-1]
    dummy = (np.arange(regressors.shape[1]) % period == 0) - 1 / period
    return bool(np.square(regressors @ dummy).sum() > series.data.nobs * (dummy @ dummy) / 2)


def _bias(top: Climber) -> float:
    """ln|X'Σ⁻¹X/S|, which the residual likelihood adds to −2ℓ. Each season's residuals sum to 0, and without this term
    that passes for a negative seasonal autocorrelation in most short series."""
    if top.best is None:
        return 0.0
    return float(np.linalg.slogdet(top.best.profile.products[0, :-1, :-1] / top.best.profile.squares[0])[1])


class _Walk:
    def __init__(self, series: Series, least: Orders, most: Orders) -> None:
        self.series, self.least, self.most, self.nobs = series, least, most, series.data.nobs
        self.starts, self.trials = Starts(series.data.columns[-1], most), dict[Orders, Trial]()
        self.has_fixed_season = _has_fixed_season(series, most.period)

    @property
    def best(self) -> Trial:
        return min(self.trials.values(), key=lambda own: own.aicc + own.bias + _HANDICAPS[own.fault])

    def clipped(self, sizes: Iterable[int]) -> Orders:
        bounds = zip(sizes, self.least.sizes, self.most.sizes, strict=True)
        return self.most.resized(*(min(max(size, least), most) for size, least, most in bounds))

    def neighbours(self, orders: Orders) -> list[Orders]:
        p, q, seasonal_p, seasonal_q = orders.sizes
        regular = [self.clipped((p + i, q + j, seasonal_p, seasonal_q)) for i, j in _MOVES]
        return regular + [self.clipped((p, q, seasonal_p + i, seasonal_q + j)) for i, j in _MOVES]

    def untried(self, models: Iterable[Orders]) -> list[Orders]:
        most = max(self.nobs // _PERIODS_TO_A_PARAMETER - len(self.series.kept), self.least.width)
        return [own for own in dict.fromkeys(models) if own not in self.trials and own.width <= most]

    def record(self, orders: Orders, coefficients: Floats, top: Climber) -> None:
        loglik = top.height + self.series.constant
        aicc = criterion("aicc", loglik, len(self.series.kept) + orders.width + 1, self.nobs)
        fault = _fault(orders, coefficients, self.nobs, top)
        self.trials[orders] = Trial(
            orders, coefficients, loglik, aicc, fault, _bias(top) if self.has_fixed_season else 0.0
        )

    def loglik_of(self, orders: Orders) -> float:
        if orders != self.clipped(orders.sizes):  # it lacks a term that was asked for
            return -math.inf
        self.fit([] if orders in self.trials else [orders])
        return self.trials[orders].loglik

    def confirm(self, orders: Orders) -> tuple[ArmaLikelihood, Climber]:
        """Searches a model, and judges its roots, as fully as if it had been asked for."""
        likelihood = ArmaLikelihood(self.series.data, orders)
        top = search(likelihood, {own.orders: own.coefficients for own in self.trials.values()}, self.starts)
        self.record(orders, Space(orders).coefficients(top.trial[None])[0], top)
        self.judge(orders)
        return likelihood, top

    def judge(self, orders: Orders) -> None:
        """Sets a model aside if it does about as well without a pair of its roots."""
        trial = self.trials[orders]
        roots = Roots.of(orders, trial.coefficients, self.nobs)
        if not trial.fault and roots.needless(orders, trial.loglik, self.loglik_of):
            self.trials[orders] = trial._replace(fault="roots cancel")

    def _held(self, orders: Orders) -> Floats:
        """The estimates of the likeliest model so far that this one holds."""
        start = np.zeros(orders.width)
        held = [own for own in self.trials.values() if all(map(int.__le__, own.orders.sizes, orders.sizes))]
        if held:
            best = max(held, key=lambda own: own.loglik)
            start[best.orders.places_in(orders)] = best.coefficients
        return start

    def fit(self, models: list[Orders]) -> None:
        """Those with the same seasonal orders go together, since these set the width of the band."""
        for _, group in groupby(sorted(models, key=lambda own: own.sizes[2:]), lambda own: own.sizes[2:]):
            some = list(group)
            within = self.most.resized(*map(max, zip(*(own.sizes for own in some), strict=True)))
            likelihood, space = ArmaLikelihood(self.series.data, within), Space(within)
            pairs = [
                [climber_of(own, within, start, self.nobs) for start in (self.starts.first(own), self._held(own))]
                for own in some
            ]
            values = likelihood.at(space.coefficients(np.array([own.trial for pair in pairs for own in pair]))).loglik
            climbers = [pair[j] for pair, j in zip(pairs, values.reshape(-1, 2).argmax(axis=1), strict=True)]
            while active := [own for own in climbers if not (own.is_done or _is_slow(own))]:
                advance(likelihood, space, active, START)
            tops = space.coefficients(np.array([own.point for own in climbers]))
            for orders, coefficients, top in zip(some, tops, climbers, strict=True):
                self.record(orders, coefficients[orders.places_in(within)], top)


def choose_orders(series: Series, least: Orders, most: Orders) -> tuple[tuple[Trial, ...], ArmaLikelihood, Climber]:
    """The trials, and the top of the best."""
    walk, tops = _Walk(series, least, most), dict[Orders, tuple[ArmaLikelihood, Climber]]()
    walk.fit(walk.untried(map(walk.clipped, _FIRST)))
    while True:
        while models := walk.untried(walk.neighbours(walk.best.orders)):
            walk.fit(models)
        if (orders := walk.best.orders) in tops:
            break
        walk.judge(orders)  # which is far less work than the search
        if walk.best.orders == orders:
            tops[orders] = walk.confirm(orders)
    ranked = sorted(walk.trials.values(), key=lambda own: (own.orders != orders, math.isnan(own.aicc), own.aicc))
    first, *others = ranked
    others = [own._replace(fault=own.fault or "fixed season") if own.aicc < first.aicc else own for own in others]
    return (first._replace(fault=""), *others), *tops[orders]
