"""Least squares on one series: stationary, persistent, integrated and cointegrated."""

from functools import partial

import numpy as np
from scipy.signal import lfilter

import betahat as bh
from betahat.models.timeseries.correlogram import autocorrelations, partial_autocorrelations, white_noise_band
from size.study import Design
from size.timeseries import STEPS, forecast_misses, found, heavy, misses, normal, rejects

_BURN_IN = 200


def series(rng, count, rho, shocks=normal):
    """A random walk starts at 0, and any other has forgotten its start."""
    return lfilter([1], [1, -rho], shocks(rng, count + _BURN_IN * (rho < 1)))[-count:]


def fitted(formula, n, vcov=None, **columns):
    data = {"t": np.arange(n), **{name: values[:n] for name, values in columns.items()}}
    return bh.fit(formula, data, time="t", **({"vcov": vcov} if vcov else {}))


def checks(fit, *keys):
    findings = fit.diagnose()
    return {f"`diagnose`: {key}": found(findings[key]) for key in keys}


def slope(fit, name, value, kind="a slope"):
    return {
        f"`test`: {kind}": rejects(fit, f"{name} = {value}"),
        f"`conf_int`: {kind}": misses(fit.conf_int().loc[name], value),
    }


def static(n, rho, rng, shocks=normal, vcov=None, x_rho=0.5, feedback=0.0):
    """y = 1 + x + u, for a stationary u with the first autocorrelation `rho`. Its shocks may move with those of x."""
    x = series(rng, n + STEPS, x_rho)
    y = 1 + x + series(rng, n + STEPS, rho, shocks) + feedback * lfilter([1, -x_rho], [1, -rho], x)
    fit = fitted("y ~ x", n, vcov, y=y, x=x)
    said = slope(fit, "x", 1) | slope(fit, "Intercept", 1, "the intercept") | forecast_misses(fit, x[n:], y[n:])
    said["`test`: joint"] = rejects(fit, "Intercept = 1, x = 1")
    said["`test`: LM"] = rejects(fit, "x = 1", "lm")
    keys = ["arch", "cusum", "break", "reset", "breusch_pagan", "white"]
    keys += [] if rho else ["breusch_godfrey", "durbin_watson"]
    keys += ["jarque_bera"] if shocks is normal else []
    # A unit root is that test's null. A sample too short to reject it gets no verdicts, which the table counts.
    keys += ["integration"] if n * (1 - rho) > 20 else []
    return said | checks(fit, *keys)


def correlogram(n, shocks, rng):
    """The bands of its plots."""
    correlations, band = autocorrelations(shocks(rng, n), 4), white_noise_band(n)
    return {
        "correlogram: band at lag 1": abs(correlations[1]) > band,
        "partial correlogram: band at lag 4": abs(partial_autocorrelations(correlations)[3]) > band,
    }


def growing_spread(rng):
    x = series(rng, 100, 0.5)
    return checks(fitted("y ~ x", 100, y=x + normal(rng, 100) * np.linspace(1, 3, 100), x=x), "cusum", "break")


def dynamic(n, rho, rng, shocks=normal, trend=False):
    """y = ρ lag(y) + e, fitted with a needless regressor."""
    x, y = series(rng, n + STEPS, 0.5), series(rng, n + STEPS, rho, shocks)
    fit = fitted("y ~ lag(y) + x" + (" + trend()" if trend else ""), n, y=y, x=x)
    said = slope(fit, "x", 0) | slope(fit, "lag(y)", rho, "the lagged outcome")
    said |= slope(fit, "trend()", 0, "a trend") if trend else {}
    said["`test`: joint"] = rejects(fit, f"lag(y) = {rho}, x = 0")
    said["`test`: LR"] = rejects(fit, f"lag(y) = {rho}", "lr")
    said["`test`: LM"] = rejects(fit, f"lag(y) = {rho}", "lm")
    if rho == 1:
        said["`diagnose`: integration, a unit root denied"] = fit.diagnose()["integration"].pvalue < 0.05
    said |= forecast_misses(fit, x[n:], y[n:])
    return said | checks(fit, "arch", "cusum", "break", "breusch_godfrey")


def dickey_fuller(rng):
    fit = fitted("diff(y) ~ lag(y)", 50, y=series(rng, 50, 1))
    return slope(fit, "lag(y)", 0, "the lagged outcome") | {
        "`test`: one-sided": rejects(fit, "H1: lag(y) < 0"),
        "`test`: joint": rejects(fit, "b1 = 0, b2 = 0"),
    }


def error_correction(rng):
    """Of two random walks, which have none."""
    fit = fitted("diff(y) ~ lag(y) + lag(x) + diff(x)", 80, y=series(rng, 80, 1), x=series(rng, 80, 1))
    return slope(fit, "lag(x)", 0) | {
        "`test`: one-sided": rejects(fit, "H1: lag(y) < 0"),
        "`test`: joint": rejects(fit, "lag(y) = 0, lag(x) = 0"),
    }


def unrelated(n, drift, rng):
    """Most get no verdict. So the error that counts is a relation that is claimed, among all the data sets."""
    y, x = (series(rng, n, 1) + drift * np.arange(n) for _ in range(2))
    fit = fitted("y ~ x", n, y=y, x=x)
    return {"unrelated walks called related": bool(rejects(fit, "x = 0"))}


def design(name, draw, replications=300, awkward=True):
    return Design(name, draw, awkward, replications)


DESIGNS = (
    design("independent errors, 200 periods", partial(static, 200, 0), awkward=False),
    design("heavy tails, 30 periods", partial(static, 30, 0, shocks=heavy)),
    design("AR(0.5) errors, 100 periods", partial(static, 100, 0.5)),
    design("AR(0.8) errors, 50 periods, HAC", partial(static, 50, 0.8, vcov="HAC", x_rho=0.8)),
    design("AR(0.8) errors, 200 periods, HAC", partial(static, 200, 0.8, vcov="HAC", x_rho=0.8)),
    design("cointegrated, 100 periods", partial(static, 100, 0.5, x_rho=1)),
    design("cointegrated with feedback, 100 periods", partial(static, 100, 0.5, x_rho=1, feedback=1.0)),
    design("white noise, 200 periods", partial(correlogram, 200, normal), 1_000, awkward=False),
    design("heavy-tailed noise, 25 periods", partial(correlogram, 25, heavy), 1_000),
    design("errors that triple in size", growing_spread),
    design("a lag of 0.5, 200 periods", partial(dynamic, 200, 0.5), awkward=False),
    design("a lag of 0.5, 30 periods, heavy tails", partial(dynamic, 30, 0.5, shocks=heavy)),
    design("a lag of 0.9 and a trend, 50 periods", partial(dynamic, 50, 0.9, trend=True), 300),
    design("a random walk on its lag and a trend, 100 periods", partial(dynamic, 100, 1, trend=True), 300),
    design("Dickey and Fuller's regression, 50 periods", dickey_fuller, 1_000),
    design("error correction of two walks, 80 periods", error_correction, 1_000),
    design("two walks, 50 periods", partial(unrelated, 50, 0), 1_000),
    design("two walks with drift, 200 periods", partial(unrelated, 200, 0.2), 1_000),
)
