"""Bayesian regression. The truth is drawn from the prior, or is fixed where the prior is flat.

A posterior takes the errors as normal. Where they are not, sigma's interval and the check of their shape are left out.
"""

import math
from functools import partial

import numpy as np
import pandas as pd

import betahat as bh
from size.study import Design

GUESS, WORTH = 1.5, 6  # sigma's prior
MEAN, SD = 0.5, 0.6  # that of every coefficient
PRIOR = f". ~ normal({MEAN}, {SD}), sigma ~ inv_chi({GUESS}, {WORTH})"


def from_prior(rng, count, *, conjugate=False):
    sigma = GUESS * math.sqrt(WORTH / rng.chisquare(WORTH))
    sd = SD * sigma / GUESS * math.sqrt((WORTH - 2) / WORTH) if conjugate else SD
    return rng.normal(MEAN, sd, count), sigma


def misses(interval, truth):
    lower, upper = interval
    return not lower <= truth <= upper


def regressors(rng, rows, count):
    """Correlated, with one more row to predict."""
    x = rng.normal(size=(rows + 1, count)) + rng.normal(size=(rows + 1, 1))
    return pd.DataFrame(x, columns=[f"x{j + 1}" for j in range(count)])


def statements(fit, b, sigma, new, mean, *, is_normal=True):
    """`b` holds the coefficients of x1 and x2, and `new` a row that was not fitted, whose mean is `mean`."""
    checks = fit.diagnose()
    found = {
        "`conf_int`": misses(fit.conf_int().loc["x1"], b[0]),
        "`estimate`: a sum": misses(fit.estimate("x1 + x2").conf_int(), b[0] + b[1]),
        "`test`: a false inequality is over 95% probable": fit.test(f"x2 > {b[1]}").probability > 0.95,
        "`predict_interval`: a new outcome": misses(fit.predict_interval(new).iloc[0, 2:], new.y.iloc[0]),
        "`predict_interval`: the mean": misses(fit.predict_interval(new, kind="confidence").iloc[0, 2:], mean),
    }
    if is_normal:
        found["`estimate`: sigma"] = misses(fit.estimate("sigma").conf_int(), sigma)
    for key in ("conflict", "reset", "breusch_pagan", "breusch_godfrey", *(["jarque_bera"] if is_normal else [])):
        if check := checks.get(key):
            found[f"`diagnose`: {key}"] = check.rejects if check.figures else None
    return found


def under_the_prior(rng, rows, count, method="bayes"):
    b, sigma = from_prior(rng, count + 1, conjugate=method != "bayes")
    d = regressors(rng, rows, count)
    mean = b[0] + d.to_numpy() @ b[1:]
    d["y"] = mean + sigma * rng.normal(size=len(d))
    fit = bh.fit(f"y ~ x1..x{count}", d[:-1], method=method, prior=PRIOR)
    return statements(fit, b[1:], sigma, d[-1:], mean[-1])


def flat(rng, rows, errors=None):
    d = regressors(rng, rows, 2)
    mean = 1 + d.x1.to_numpy() - d.x2.to_numpy()
    d["y"] = mean + (errors(rng, len(d)) if errors else rng.normal(size=len(d)))
    fit = bh.fit("y ~ x1 + x2", d[:-1], method="bayes")
    return statements(fit, (1, -1), 1, d[-1:], mean[-1], is_normal=errors is None)


def with_effects(rng):
    b, sigma = from_prior(rng, 2)
    d = regressors(rng, 30, 2)
    d["g"], d["w"] = np.append(np.repeat(np.arange(6), [2, 2, 3, 3, 5, 15]), 0), np.exp(rng.normal(size=len(d)))
    mean = (d.g + b[0] * d.x1 + b[1] * d.x2).to_numpy()
    d["y"] = mean + sigma * rng.normal(size=len(d)) / np.sqrt(d.w)
    fit = bh.fit("y ~ x1 + x2 | g", d[:-1], method="bayes", prior=PRIOR, weights="w")
    return statements(fit, b, sigma, d[-1:], mean[-1])


def persistent(rng):
    b, sigma = from_prior(rng, 3)
    rho, d = rng.normal(0.9, 0.05), regressors(rng, 40, 2)
    rest, errors = b[0] + d.to_numpy() @ b[1:], sigma * rng.normal(size=len(d))
    y = np.zeros(len(d) + 1)
    for t in range(len(d)):
        y[t + 1] = rho * y[t] + rest[t] + errors[t]
    d = d.assign(y=y[1:], before=y[:-1], t=range(len(d)))
    prior = f"{PRIOR}, before ~ normal(0.9, 0.05)"
    fit = bh.fit("y ~ x1 + x2 + before", d[:-1], method="bayes", prior=prior, time="t")
    return statements(fit, b[1:], sigma, d[-1:], y[-1] - errors[-1])


def curved(rng):
    """Functions that are not linear, and Bayes factors. The coefficient of x2 is 0 in the second model."""
    (a, b, c), sigma = from_prior(rng, 3)
    d = regressors(rng, 20, 2)
    errors = sigma * rng.normal(size=len(d))
    d["y"], d["z"] = np.exp(a + b * d.x1 + c * d.x1**2 + errors), a + b * d.x1 + errors
    fit = bh.fit("log(y) ~ x1 + x1^2", d[:-1], method="bayes", prior=PRIOR)
    slope, interval = b + 2 * c * d.x1[:-1].mean(), fit.predict_interval(d[-1:], back_transform="median")
    odds = bh.fit("z ~ x1 + x2", d, method="bayes", prior=PRIOR).test("x2 = 0")
    return {
        "`turning_point`": misses(fit.turning_point("x1").conf_int(), -b / (2 * c)),
        "`marginal_effects`": misses(fit.marginal_effects().loc["x1", ["lower", "upper"]], slope),
        "`predict_interval`: a new outcome": misses(interval.iloc[0, 2:], d.y.iloc[-1]),
        "`test`: evidence against a true equality": "evidence against" in odds.conclusion,
    }


def confined(rng):
    b, sigma = from_prior(rng, 3)
    while b[1] < b[2] + 1:
        b, sigma = from_prior(rng, 3)
    d = regressors(rng, 10, 2)
    d["y"] = b[0] + d.to_numpy() @ b[1:] + sigma * rng.normal(size=len(d))
    fit = bh.fit("y ~ x1 + x2", d[:-1], method="bayes", prior=PRIOR).restrict("x1 > x2 + 1")
    return {
        "`estimate`: a sum": misses(fit.estimate("x1 + x2").conf_int(), b[1] + b[2]),
        "`predict_interval`: a new outcome": misses(fit.predict_interval(d[-1:]).iloc[0, 2:], d.y.iloc[-1]),
    }


DESIGNS = (
    Design("200 rows, independent priors", partial(under_the_prior, rows=200, count=3), False, 300),
    Design("8 rows, conjugate prior", partial(under_the_prior, rows=8, count=3, method="bayes(conjugate)"), True, 300),
    Design("6 rows, 11 coefficients", partial(under_the_prior, rows=6, count=10), True, 300),
    Design("6 rows, flat prior", partial(flat, rows=6), True, 300),
    Design(
        "40 rows, flat prior, t(3) errors",
        partial(flat, rows=40, errors=lambda rng, n: rng.standard_t(3, n)),
        True,
        300,
    ),
    Design("30 rows, weights, unbalanced effects", with_effects, True, 300),
    Design("40 periods, lagged outcome near 0.9", persistent, True, 300),
    Design("20 rows, quadratic in logs", curved, True, 300),
    Design("10 rows, an inequality imposed", confined, True, 300),
)
