"""`bh.series` and `bh.cointegration`, with their default lags."""

from functools import partial

import numpy as np

import betahat as bh
from size.study import Design
from wandering import arma, garch, heavy, quarterly, seasons, walk, with_gaps

_ROOT_TESTS = ("adf", "dfgls", "phillips_perron")
_ORDER = "`series`: a wrong order is named"


def _report(y, trend):
    return bh.series("y", {"y": y}, trend)


def _seasonal_report(y, trend):
    return bh.series("y", quarterly(y=y), trend, time="t")


def _report_with_gaps(y, trend):
    return bh.series("y", {"y": with_gaps(y, range(7, len(y), 15))}, trend)


def integrated(draw, rng, trend="constant", report=_report):
    found = report(draw(rng), trend)
    return {**{f"`series`: {key}": found[key].rejects for key in _ROOT_TESTS}, _ORDER: found.order in (0, 2)}


def twice_integrated(rng):
    return {_ORDER: _report(walk(rng, 100).cumsum(), "constant").order in (0, 1)}


def stationary(draw, rng, trend="constant", is_white=False):
    found = _report(draw(rng), trend)
    white = {"`series`: ljung_box": found["ljung_box"].rejects} if is_white else {}
    return {"`series`: kpss": found["kpss"].rejects, **white, _ORDER: found.order in (1, 2)}


def _together(columns, trend="constant", is_quarterly=False):
    named = dict(zip("abcd", columns, strict=False))
    if is_quarterly:
        return bh.cointegration(list(named), quarterly(**named), trend=trend, time="t")
    return bh.cointegration(list(named), named, trend=trend)


def unrelated(draw, rng, count=2, **options):
    found = _together([draw(rng) for _ in range(count)], **options)
    return {
        "`cointegration`: engle_granger": found["engle_granger"].rejects,
        "`cointegration`: `rank` is too high": found.rank > 0,
        "`cointegration`: `cointegrated`": found.cointegrated is True,
    }


def one_relation(n, rng):
    found = _together(walk(rng, n) + np.array([arma(rng, n, [0.5]), np.zeros(n)]))
    return {"`cointegration`: `rank` is too high": found.rank > 1}


def one_is_stationary(rng):
    found = _together([arma(rng, 100, [0.7]), walk(rng, 100)])
    return {"`cointegration`: `cointegrated`": found.cointegrated is True}


def _series(name, statements, draw, awkward=True, **options):
    return Design(name, partial(statements, draw, **options), awkward)


def _pair(name, draw, awkward=True, **options):
    return Design(name, partial(unrelated, draw, **options), awkward, 400)


def _calming(n, rng):
    """A walk whose steps shrink to a third halfway."""
    return (arma(rng, n) / np.where(np.arange(n) < n // 2, 1, 3)).cumsum()


DESIGNS = (
    _series("random walk of 200", integrated, lambda rng: walk(rng, 200), awkward=False),
    _series("walk of 200 with drift", integrated, lambda rng: walk(rng, 200, drift=0.5), False, trend="trend"),
    _series("walk of 25", integrated, lambda rng: walk(rng, 25)),
    _series("walk of 100, t(3) steps", integrated, lambda rng: heavy(rng, 100).cumsum()),
    _series("walk of 200, GARCH steps", integrated, lambda rng: garch(rng, 200).cumsum()),
    _series("walk of 100, steps shrink to a third", integrated, partial(_calming, 100)),
    _series("walk of 400 with a trend, steps shrink", integrated, partial(_calming, 400), trend="trend"),
    _series("walk of 100 with gaps", integrated, lambda rng: walk(rng, 100), report=_report_with_gaps),
    _series("seasonal walk of 100", integrated, lambda rng: walk(rng, 100) + seasons(100), report=_seasonal_report),
    _series("walk of 50, MA(−0.5) steps", integrated, lambda rng: walk(rng, 50, ma=[-0.5])),
    _series("walk of 50, MA(−0.8) steps", integrated, lambda rng: walk(rng, 50, ma=[-0.8])),
    _series("walk of 100, MA(−0.8) steps", integrated, lambda rng: walk(rng, 100, ma=[-0.8])),
    Design("I(2) series of 100", twice_integrated),
    _series("white noise of 200", stationary, lambda rng: arma(rng, 200), awkward=False, is_white=True),
    _series(
        "AR(0.5) of 200 on a trend",
        stationary,
        lambda rng: arma(rng, 200, [0.5]) + np.arange(200) / 5,
        False,
        trend="trend",
    ),
    _series("t(3) noise of 30", stationary, lambda rng: heavy(rng, 30), is_white=True),
    _series("GARCH noise of 200", stationary, lambda rng: garch(rng, 200), is_white=True),
    _series("AR(0.9) of 50", stationary, lambda rng: arma(rng, 50, [0.9])),
    _series("AR(0.95) of 100", stationary, lambda rng: arma(rng, 100, [0.95])),
    _series("AR(0.95) of 250", stationary, lambda rng: arma(rng, 250, [0.95])),
    _pair("two walks of 200", lambda rng: walk(rng, 200), awkward=False),
    _pair("two walks of 30", lambda rng: walk(rng, 30)),
    _pair("four walks of 60", lambda rng: walk(rng, 60), count=4),
    _pair("two walks of 100 with drift", lambda rng: walk(rng, 100, drift=0.5)),
    _pair("two walks of 100, t(3) steps", lambda rng: heavy(rng, 100).cumsum()),
    _pair("two walks of 100, steps shrink to a third", partial(_calming, 100)),
    _pair("two walks of 400, steps shrink to a third", partial(_calming, 400)),
    _pair("two walks of 100, AR(0.8) steps", lambda rng: walk(rng, 100, [0.8])),
    _pair("two walks of 50, MA(−0.5) steps", lambda rng: walk(rng, 50, ma=[-0.5])),
    _pair("two seasonal walks of 80", lambda rng: walk(rng, 80) + rng.normal() * seasons(80), is_quarterly=True),
    Design("one relation, 200 periods", partial(one_relation, 200), False, 200),
    Design("a walk and an AR(0.7) of 100", one_is_stationary, True, 200),
)
