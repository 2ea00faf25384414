"""VARs and VECMs of two series, in which b does not help to predict a unless they are cointegrated."""

from functools import partial

import numpy as np

from size.least_squares import estimate_misses
from size.study import Design
from vector_series import COINTEGRATED, PERSISTENT, STABLE, WALKS, pair, simulated, true_responses
from wandering import garch, heavy

_STEPS = 8
_DRAWS = 199  # for a band, a fifth of the default, which changes its ends' noise and not their level
_SLOW = [np.eye(2) + np.outer([-0.1, 0.05], [1, -1])]


def _misses(row, truth):
    return None if np.isnan(row["lower"]) else not row["lower"] <= truth <= row["upper"]


def _printed_misses(fit, name, truth):
    return estimate_misses(fit.estimate(name), truth)


def _rejects(test):
    return None if test.safeguard and np.isnan(test.safeguard.pvalue) else test.rejects


def _fitted(lags, n, method, rng, errors, gaps=(), **options):
    """The fit, and the periods that follow its sample."""
    data = simulated(lags, n + _STEPS, rng, errors)
    return pair(data[:n].drop(index=list(gaps)), method, time="t", **options), data[n:]


def _shared(fit, lags, later, errors, rng):
    found, forecasts = fit.diagnose(), fit.forecast(_STEPS).to_dict("records")
    bands = fit.impulse_responses(_STEPS, seed=int(rng.integers(2**31)), draws=_DRAWS).to_dict("records")
    misses = np.reshape([*map(_misses, bands, true_responses(lags, _STEPS))], (2, 2, -1))  # by impulse and response
    return {
        "`diagnose`: autocorrelation": found["autocorrelation"].rejects,
        **({"`diagnose`: normality": found["normality"].rejects} if errors is None else {}),
        **({"`diagnose`: arch": found["arch[a]"].rejects} if errors is not garch else {}),
        "`forecast`: 1 step": _misses(forecasts[0], later["a"].iloc[0]),
        "`forecast`: 8 steps": _misses(forecasts[_STEPS - 1], later["a"].iloc[-1]),
        "`impulse_responses`: own, at once": misses[0, 0, 0],
        "`impulse_responses`: other, at once": misses[0, 1, 0],
        "`impulse_responses`: own, 1 step": misses[0, 0, 1],
        "`impulse_responses`: other, 8 steps": misses[0, 1, -1],
    }


def var(lags, n, rng, method="var(2)", errors=None, **options):
    fit, later = _fitted(lags, n, method, rng, errors, **options)
    own, cross = lags[0][0, 0], "a[lag(b, 1)] = 0, b[lag(b, 1)] = " + str(lags[0][1, 1])
    by_likelihood = () if "vcov" in options else ("lr", "lm")
    return {
        "`test`: one coefficient": _rejects(fit.test(f"a[lag(a, 1)] = {own}")),
        "`test`: across equations": _rejects(fit.test(cross)),
        **{f"`test`: {name.upper()}": _rejects(fit.test(cross, method=name)) for name in by_likelihood},
        "`test`: nonlinear": _rejects(fit.test(f"a[lag(a, 1)] * b[lag(b, 1)] = {own * lags[0][1, 1]}")),
        "interval: a lag": _printed_misses(fit, "a[lag(a, 1)]", own),
        "`test`: the intercept": _rejects(fit.test("a[Intercept] = 0")),
        "`diagnose`: granger": fit.diagnose()["granger[b -> a]"].rejects,
        **({"`diagnose`: stability": fit.diagnose()["stability"].rejects} if lags is not WALKS else {}),
        **_shared(fit, lags, later, errors, rng),
    }


def vecm(lags, n, rng, errors=None, **options):
    fit, later = _fitted(lags, n, "vecm(1, 1)", rng, errors, **options)
    speed, change = sum(lags)[0, 0] - 1, -lags[1][0, 0] if len(lags) > 1 else 0
    return {
        "`test`: one coefficient": _rejects(fit.test(f"a[lag(diff(a))] = {change}")),
        "`test`: a speed of adjustment": _rejects(fit.test(f"a[ec1] = {speed}")),
        "interval: a speed": _printed_misses(fit, "a[ec1]", speed),
        "`cointegrating_vectors`": _misses(fit.cointegrating_vectors.iloc[1], -1),
        "`diagnose`: rank": fit.diagnose()["rank"].rejects,
        "`diagnose`: stability": fit.diagnose()["stability"].rejects,
        **_shared(fit, lags, later, errors, rng),
    }


def _design(name, draw, lags, n, awkward=True, replications=300, **options):
    return Design(name, partial(draw, lags, n, **options), awkward, replications)


DESIGNS = (
    _design("VAR(2) of 200", var, STABLE, 200, awkward=False),
    _design("VAR(2) of 30", var, STABLE, 30),
    _design("VAR of 80 with gaps, lags chosen", var, STABLE, 80, method="var", gaps=(20, 41, 42)),
    _design("VAR(1) of 100, root 0.9", var, PERSISTENT, 100, method="var(1)"),
    _design("VAR(1) of 100, random walks", var, WALKS, 100, method="var(1)"),
    _design("VAR(2) of 50, random walks", var, WALKS, 50),
    _design("VAR(2) of 100, t(3) errors", var, STABLE, 100, errors=heavy),
    _design("VAR(2) of 200, GARCH errors", var, STABLE, 200, errors=garch),
    _design("VAR(2) of 200, GARCH errors, HC1", var, STABLE, 200, errors=garch, vcov="HC1"),
    _design("VECM of 200", vecm, COINTEGRATED, 200, awkward=False, replications=200),
    _design("VECM of 40", vecm, COINTEGRATED, 40, replications=200),
    _design("VECM of 100, slow to adjust", vecm, _SLOW, 100, replications=200),
    _design("VECM of 100, t(3) errors", vecm, COINTEGRATED, 100, errors=heavy, replications=200),
)
