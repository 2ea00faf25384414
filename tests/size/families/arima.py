"""Regressions with ARIMA errors, and their forecasts."""

from functools import partial

import numpy as np
from scipy.signal import lfilter

import betahat as bh
from arima_series import polynomials
from size.study import Design
from size.timeseries import STEPS, forecast_misses, found, heavy, misses, normal, rejects

_BURN_IN = 300
_PERIOD = 4


def draw(method, truth, n, rng, *, d=0, seasonal=0, shocks=normal, trend=False, missing=0.0, restrict=None, vcov=None):
    """y = 1 + x + u, where u has the `truth` for its ARMA coefficients. With a `trend`, the fit has a needless one."""
    ar, ma = polynomials(truth, _PERIOD)
    u = lfilter(ma, ar, shocks(rng, _BURN_IN + n + STEPS))[_BURN_IN:]
    for lag in [1] * d + [_PERIOD] * seasonal:
        u = lfilter([1], [1, *[0] * (lag - 1), -1], u)
    x = lfilter([1], [1, -0.5], rng.standard_normal(n + STEPS))
    y = 1 + x + u
    data = {"y": np.where(rng.random(n) < missing, np.nan, y[:n]), "x": x[:n], "t": np.arange(n)}
    data["y"][-1] = y[n - 1]
    formula = "y ~ x + trend()" if trend else "y ~ x"
    fit = bh.fit(formula, data, time="t", method=method, **({"vcov": vcov} if vcov else {}))
    fit = fit.restrict(restrict) if restrict else fit

    intervals, findings = fit.conf_int(), fit.diagnose()
    said = {
        "`test`: a slope": rejects(fit, "x = 1"),
        "`conf_int`: a slope": misses(intervals.loc["x"], 1),
        "`marginal_effects`": misses(fit.marginal_effects().loc["x", ["lower", "upper"]], 1),
        "`diagnose`: ljung_box": found(findings["ljung_box"]),
        **forecast_misses(fit, x[n:], y[n:]),
    }
    if level := "trend()" if trend else next((own for own in ("Intercept", "drift") if own in intervals.index), None):
        value = int(level == "Intercept")
        said["`test`: a mean, drift or trend"] = rejects(fit, f"{level} = {value}")
        said["`conf_int`: a mean, drift or trend"] = misses(intervals.loc[level], value)
    if not vcov:
        said["`diagnose`: arch"] = found(findings["arch"])
    if shocks is normal:
        said["`diagnose`: jarque_bera"] = found(findings["jarque_bera"])
    if "Intercept" in intervals.index:
        middle = fit.predict_interval({"x": [0.0], "t": [n // 2]}).iloc[0]
        other = lfilter(ma, ar, shocks(rng, _BURN_IN))[-1]
        said["`predict_interval`"] = misses(middle[["lower", "upper"]], 1 + other)
    if method == "arima(1, 0, 1)" and not any(truth.values()):
        # No value of such a coefficient is the true one, and nearly all are withheld. So each data set counts.
        return said | {"roots that cancel called real": bool(rejects(fit, "ar[1] = 0"))}
    if method != "arima":
        said |= on_arma(fit, intervals, truth, vcov)
    return said


def on_arma(fit, intervals, truth, vcov):
    name, value = next(iter(truth.items()))
    null = f"{name} = {value}"
    return {
        "`test`: an ARMA coefficient": rejects(fit, null),
        "`conf_int`: an ARMA coefficient": misses(intervals.loc[name], value),
        "`test`: joint": rejects(fit, f"{null}, x = 1"),
        "`test`: nonlinear": rejects(fit, f"x * {name} = {value}"),
        "`estimate`: nonlinear": misses(fit.estimate(f"x * {name}").conf_int(), value),
        "`test`: LR": None if vcov else rejects(fit, null, "lr"),
        "`test`: LM": rejects(fit, null, "lm"),
    }


def spells(rng, count):
    """ARCH(1), with a fourth moment."""
    values = rng.standard_normal(count)
    for t in range(1, count):
        values[t] *= (0.6 + 0.4 * values[t - 1] ** 2) ** 0.5
    return values


def design(name, method, truth, n, replications=300, awkward=True, **options):
    return Design(name, partial(draw, method, truth, n, **options), awkward, replications)


AIRLINE = f"arima(0, 1, 1, seasonal=c(0, 1, 1), period={_PERIOD})"
DESIGNS = (
    design("AR(0.5), 200 periods", "arima(1, 0, 0)", {"ar[1]": 0.5}, 200, awkward=False),
    design("AR(0.8) with a trend, 50 periods", "arima(1, 0, 0)", {"ar[1]": 0.8}, 50, trend=True),
    design("AR(0.95), 100 periods", "arima(1, 0, 0)", {"ar[1]": 0.95}, 100),
    design("AR(0.5), 25 periods, heavy tails", "arima(1, 0, 0)", {"ar[1]": 0.5}, 25, shocks=heavy),
    design("AR(0.5), ARCH shocks, HC1", "arima(1, 0, 0)", {"ar[1]": 0.5}, 100, shocks=spells, vcov="HC1"),
    design(
        "AR(0.8), restricted, 50 periods", "arima(2, 0, 0)", {"ar[1]": 0.8}, 50, 200, trend=True, restrict="ar[2] = 0"
    ),
    design("MA(−0.7), 50 periods", "arima(0, 0, 1)", {"ma[1]": -0.7}, 50, 200),
    design("ARMA(1, 1), 100 periods", "arima(1, 0, 1)", {"ar[1]": 0.7, "ma[1]": 0.3}, 100, 200),
    design("white noise as ARMA(1, 1)", "arima(1, 0, 1)", {"ar[1]": 0.0}, 100, 200),
    design("ARIMA(1, 1, 0), a fifth missing", "arima(1, 1, 0)", {"ar[1]": 0.5}, 100, 200, d=1, missing=0.2),
    design("the airline model, 60 quarters", AIRLINE, {"sma[1]": -0.6, "ma[1]": -0.4}, 60, 200, d=1, seasonal=1),
    design("orders chosen, AR(0.6), 100 periods", "arima", {"ar[1]": 0.6}, 100, 200),
)
