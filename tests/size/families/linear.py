"""Least squares under each covariance. The truth is always y = 1 + x + w/2 + e."""

from functools import partial

import numpy as np
import pandas as pd

import betahat as bh
from size.least_squares import (
    clusters_of,
    estimate_misses,
    heavy,
    misses,
    normal,
    persistent,
    rejects,
    shared_within,
    skewed,
    verdicts,
)
from size.study import Design

NEW_ROW = {"x": [1.0], "w": [0.5], "precision": [1.0], "g": [0], "t": [0]}
NEW_MEAN = 2.25
ON_ERRORS = ("breusch_pagan", "white", "durbin_watson", "breusch_godfrey")


def table_of(x, w, error, **others):
    return pd.DataFrame({"y": 1 + x + w / 2 + error, "x": x, "w": w, **others})


def on_coefficients(fit):
    return {
        "a coefficient's interval": estimate_misses(fit.estimate("x"), 1),
        "`test`, one-sided": rejects(fit.test, "H1: x > 1"),
        "`test`, joint": rejects(fit.test, "x = 1, w = 0.5"),
        "`test`, nonlinear": rejects(fit.test, "w / x = 0.5"),
        "`test`, score": rejects(fit.test, "x = 1, w = 0.5", "lm"),
        "`marginal_effects`": misses(*fit.marginal_effects().loc["x", ["lower", "upper"]], 1),
    }


def on_the_mean(fit, split="w > 0"):
    return {"`chow`": rejects(fit.chow, split), **verdicts(fit, "reset")}


def interval_misses(fit, kind, truth):
    return misses(*fit.predict_interval(NEW_ROW, kind).iloc[0, 2:], truth)


def on_all(fit, split="w > 0"):
    mean = {"interval of a mean": interval_misses(fit, "confidence", NEW_MEAN)}
    return on_coefficients(fit) | on_the_mean(fit, split) | mean


def classical(rng, n, errors=normal, regressors=normal, weighted=False):
    precision = rng.lognormal(size=n) if weighted else np.ones(n)
    table = table_of(regressors(rng, n), normal(rng, n), errors(rng, n) / np.sqrt(precision), precision=precision)
    table["idle"], weights = normal(rng, n), "precision" if weighted else None
    fit = bh.fit("y ~ x + w", table, weights=weights)
    return on_all(fit) | {
        "`test`, likelihood ratio": rejects(fit.test, "x = 1, w = 0.5", "lr"),
        "`test`, after `restrict`": rejects(fit.restrict("x + w = 1.5").test, "x = 1"),
        "all slopes 0": bh.fit("idle ~ x + w", table).F_pvalue < 0.05,
        "prediction interval": interval_misses(fit, "prediction", NEW_MEAN + errors(rng, 1)[0]),
        **verdicts(fit, *ON_ERRORS, *["jarque_bera"] * (errors is normal)),
    }


def curved(rng, n, noise):
    """ln y = x − x²/4 + d/2 + e, which turns at x = 2."""
    x, d = rng.uniform(0.5, 3, n), rng.random(n) < 0.3
    y = np.exp(x - x**2 / 4 + d / 2 + noise * normal(rng, n))
    fit = bh.fit("log(y) ~ x + I(x^2) + d", {"y": y, "x": x, "d": d * 1.0})
    return {
        "`turning_point`": estimate_misses(fit.turning_point("x"), 2),
        "`elasticity`": estimate_misses(fit.elasticity("x", {"x": 1}), 0.5),
        "`percent_effect`": estimate_misses(fit.percent_effect("d"), 100 * np.expm1(0.5)),
        "`test`, nonlinear": rejects(fit.test, "b2 / b3 = -4"),
        "`marginal_effects`": misses(*fit.marginal_effects().loc["x", ["lower", "upper"]], 1 - x.mean() / 2),
    }


def short_panel(rng, units, errors):
    """From 2 to 8 periods of each unit."""
    periods = rng.integers(2, 9, units)
    g, n = clusters_of(periods), periods.sum()
    t = np.concatenate([np.arange(own) for own in periods])
    table = table_of(shared_within(rng, g), normal(rng, n), errors(rng, n) + normal(rng, units)[g], g=g, t=t)
    fit = bh.fit("y ~ x + w | g + t", table, unit="g", time="t", vcov="classical")
    keys = ("breusch_pagan", "white", "wooldridge", *["jarque_bera"] * (errors is normal))
    return on_coefficients(fit) | on_the_mean(fit) | verdicts(fit, *keys)


def heteroskedastic(rng, n, vcov, regressors=normal, errors=normal):
    x = regressors(rng, n)
    table = table_of(x, normal(rng, n), errors(rng, n) * np.sqrt((1 + x**2) / 2))
    return on_all(bh.fit("y ~ x + w", table, vcov=vcov))


def sampled(rng, n):
    table = table_of(*normal(rng, (3, n)), precision=rng.lognormal(sigma=1.5, size=n))
    return on_all(bh.fit("y ~ x + w", table, weights="sampling(precision)"))


def clustered(rng, sizes, vcov="cluster(g)", treated=None):
    g = clusters_of(sizes)
    x = shared_within(rng, g) if treated is None else (g < treated) * 1.0
    fit = bh.fit("y ~ x + w", table_of(x, shared_within(rng, g), shared_within(rng, g), g=g), vcov=vcov)
    return on_all(fit) | {"`test`, wild bootstrap": rejects(fit.test, "x = 1", "wild", draws=399)}


def two_ways(rng, first, second):
    g, t = np.divmod(np.arange(first * second), second)
    table = table_of(*(shared_within(rng, g, t) for _ in range(3)), g=g, t=t)
    return on_all(bh.fit("y ~ x + w", table, vcov="cluster(g, t)"))


def few_treated(rng, units, treated, periods=10):
    """Differences in differences, with errors that persist within a unit."""
    g, t = np.divmod(np.arange(units * periods), periods)
    x, error = ((g < treated) & (t >= periods // 2)) * 1.0, persistent(rng, (units, periods), 0.8).ravel()
    fit = bh.fit("y ~ x + w | g + t", table_of(x, normal(rng, len(g)), error, g=g, t=t), vcov="cluster(g)")
    return on_coefficients(fit) | {"`test`, wild bootstrap": rejects(fit.test, "x = 1", "wild", draws=399)}


def series(rng, n, root):
    table = table_of(*persistent(rng, (3, n), root), t=np.arange(n))
    return on_all(bh.fit("y ~ x + w", table, time="t", vcov="HAC"), f"t >= {n // 2}")


def common_shocks(rng, periods, root, units=10):
    g, t = np.divmod(np.arange(units * periods), periods)
    table = table_of(*(persistent(rng, (3, periods), root)[:, t] + normal(rng, (3, len(t)))) / 2**0.5, g=g, t=t)
    fit = bh.fit("y ~ x + w | g", table, unit="g", time="t", vcov="DK")
    return on_coefficients(fit) | on_the_mean(fit)


def spatial(rng, reach, cutoff, kernel, places=300):
    """On a square of 1,000 km at the equator, with a spherical correlation that ends at `reach` km."""
    north, east = rng.uniform(0, 1000, (2, places))
    apart = np.minimum(np.hypot(north[:, None] - north, east[:, None] - east) / reach, 1)
    fields = normal(rng, (3, places)) @ np.linalg.cholesky(1 - 1.5 * apart + apart**3 / 2).T
    table = table_of(*fields, lat=north / 111.2, lon=east / 111.2)
    return on_all(bh.fit("y ~ x + w", table, vcov=f"conley(lat, lon, {cutoff}, kernel={kernel})"))


def design(name, draw, *arguments, awkward=True, replications=400, **options):
    return Design(name, lambda rng: draw(rng, *arguments, **options), awkward, replications)


easy = partial(design, awkward=False)
UNEQUAL = np.round(np.geomspace(2, 150, 30)).astype(int)

DESIGNS = (
    easy("200 rows, normal errors", classical, 200),
    design("15 rows", classical, 15),
    design("50 rows, heavy tails", classical, 50, heavy),
    design("50 rows, skewed errors and regressor, weights", classical, 50, skewed, skewed, weighted=True),
    easy("a curve in logs, 500 rows", curved, 500, 0.2),
    design("a curve in logs, 40 noisy rows", curved, 40, 0.5),
    easy("two-way effects, 100 short units", short_panel, 100, normal),
    design("two-way effects, 15 short units, heavy tails", short_panel, 15, heavy),
    easy("HC1, 500 rows", heteroskedastic, 500, "HC1"),
    design("HC1, 30 rows", heteroskedastic, 30, "HC1"),
    design("HC1, 200 rows, skewed regressor", heteroskedastic, 200, "HC1", skewed),
    design("HC3, 50 rows, heavy tails", heteroskedastic, 50, "HC3", heavy, heavy),
    design("uneven sampling weights, 200 rows", sampled, 200),
    easy("100 clusters", clustered, [5] * 100),
    design("6 clusters", clustered, [20] * 6),
    design("30 clusters of 2 to 150 rows", clustered, UNEQUAL),
    design("CR2, 30 clusters of 2 to 150 rows", clustered, UNEQUAL, "CR2(g)"),
    design("CR3, 10 clusters", clustered, [10] * 10, "CR3(g)"),
    design("3 treated clusters of 40", clustered, [10] * 40, treated=3),
    design("differences in differences, 3 treated of 30", few_treated, 30, 3),
    design("two-way clusters, 10 by 10", two_ways, 10, 10),
    design("two-way clusters, 40 by 25", two_ways, 40, 25),
    easy("HAC, 400 periods, root 0.3", series, 400, 0.3),
    design("HAC, 50 periods, root 0.5", series, 50, 0.5),
    design("HAC, 200 periods, root 0.7", series, 200, 0.7),
    design("HAC, 200 periods, root 0.9", series, 200, 0.9),
    design("DK, 40 periods, root 0.7", common_shocks, 40, 0.7),
    easy("Conley, reach and cutoff 50 km", spatial, 50, 50, "uniform"),
    design("Conley, reach and cutoff 150 km", spatial, 150, 150, "uniform"),
    design("Conley, Bartlett, reach and cutoff 150 km", spatial, 150, 150, "bartlett"),
    design("Conley, Bartlett, reach 200 km, cutoff 300", spatial, 200, 300, "bartlett"),
)
