"""2SLS, LIML, Fuller and GMM. The truth is always y = 1 + x + w/2 + e, with valid instruments for x."""

from functools import partial

import numpy as np
import pandas as pd

import betahat as bh
from size.least_squares import (
    clusters_of,
    estimate_misses,
    heavy,
    normal,
    persistent,
    rejects,
    shared_within,
    verdicts,
)
from size.study import Design

_MANY = 10  # instruments


def independent(rng, n, errors=normal):
    return {}, partial(errors, rng, n)


def in_clusters(rng, sizes):
    g = clusters_of(sizes)
    return {"g": g}, partial(shared_within, rng, g)


def in_time(rng, n, root):
    return {"t": np.arange(n)}, partial(persistent, rng, n, root)


def instrumented(rng, sample, count, strength, *, correlation=0.8, heteroskedastic=False, vcov="classical", **options):
    """`strength` is the concentration parameter for each of `count` instruments: the first-stage F, less about 1."""
    labels, draw = sample(rng)
    z, w, error, other = np.array([draw() for _ in range(count)]), draw(), draw(), draw()
    spread = np.sqrt((1 + z[0] ** 2) / 2) if heteroskedastic else 1
    x = (
        z.sum(axis=0) * np.sqrt(strength / len(w))
        + (correlation * error + np.sqrt(1 - correlation**2) * other) * spread
    )
    names = [f"z{j}" for j in range(count)]
    columns = {"y": 1 + x + w / 2 + error * spread, "x": x, "w": w, **dict(zip(names, z, strict=True)), **labels}
    time = "t" if "t" in labels else None
    fit = bh.fit(f"y ~ w + [x ~ {' + '.join(names)}]", pd.DataFrame(columns), vcov=vcov, time=time, **options)

    test, robust = fit.test("x = 1"), rejects(fit.test, "x = 1", "ar")
    # Where the instruments are too weak for a Wald test, the summary gives the Anderson-Rubin set in its place.
    is_doubted = test.safeguard and "weak" in test.safeguard.cause
    found = {
        "the summary's interval or set": robust if is_doubted else estimate_misses(fit.estimate("x"), 1),
        "`test`": test.rejects,
        "`test`, one-sided": rejects(fit.test, "H1: x > 1"),
        "`test`, Anderson-Rubin": robust,
        "`test`, conditional likelihood ratio": rejects(fit.test, "x = 1", "clr"),
        **verdicts(fit, *["overidentification"] * (count > 1), *["endogeneity"] * (not correlation)),
    }
    if count < _MANY:  # with more, these take most of the study's time
        found |= {"`chow`": rejects(fit.chow, "w > 0"), **verdicts(fit, "reset")}
        if not labels or rng.random() < 1 / 3:
            found["`weak_iv_set`"] = 1 not in fit.weak_iv_set("x")
    if strength <= 1:
        found["instruments called strong"] = not fit.diagnose()[
            "cragg_donald" if vcov == "classical" else "effective_f"
        ].rejects
    if vcov == "classical":
        found |= verdicts(fit, "breusch_pagan", "white", "breusch_godfrey")
    return found


def two_endogenous(rng, n, strength):
    z, (error, first, second) = normal(rng, (4, n)), normal(rng, (3, n))
    x, v = np.sqrt(strength / n) * np.array([z[0] + z[1], z[2] + z[3]]) + 0.6 * error + 0.8 * np.array([first, second])
    table = pd.DataFrame({"y": 1 + x + v + error, "x": x, "v": v} | {f"z{j}": own for j, own in enumerate(z)})
    fit = bh.fit("y ~ [x + v ~ z0 + z1 + z2 + z3]", table)
    return {
        "`test`": rejects(fit.test, "x = 1"),
        "`test`, Anderson-Rubin": rejects(fit.test, "x = 1, v = 1", "ar"),
        "`weak_iv_set`": 1 not in fit.weak_iv_set("x"),
        **verdicts(fit, "overidentification"),
    }


def design(name, sample, count, strength, *, awkward=True, replications=400, **options):
    return Design(name, lambda rng: instrumented(rng, sample, count, strength, **options), awkward, replications)


def rows(n, errors=normal):
    return partial(independent, n=n, errors=errors)


ROBUST = {"vcov": "HC1", "heteroskedastic": True}

DESIGNS = (
    design("2SLS, 3 strong instruments", rows(300), 3, 100, awkward=False),
    design(
        "GMM, 3 strong instruments, exogenous", rows(500), 3, 100, method="gmm", correlation=0, awkward=False, **ROBUST
    ),
    design("2SLS, 30 rows, heavy tails, exogenous", rows(30, heavy), 2, 30, correlation=0),
    design("2SLS, one weak instrument", rows(200), 1, 1),
    design("2SLS, 4 weak instruments", rows(200), 4, 1),
    design("2SLS, 4 weak instruments, HC1", rows(200), 4, 1, **ROBUST),
    design("2SLS, 3 instruments, F near 20, HC1", rows(200), 3, 25, **ROBUST),
    design("2SLS, 30 instruments, 200 rows", rows(200), 30, 5),
    design("2SLS, 30 instruments, F near 20, HC1", rows(500), 30, 20, **ROBUST),
    design("LIML, 30 instruments, 200 rows", rows(200), 30, 3, method="liml"),
    design("Fuller, 4 weak instruments", rows(200), 4, 2, method="fuller"),
    design("GMM, 10 instruments, 100 rows", rows(100), 10, 30, method="gmm", **ROBUST),
    design("2SLS, 10 clusters", partial(in_clusters, sizes=[20] * 10), 2, 400, vcov="cluster(g)"),
    design(
        "GMM, 30 clusters, exogenous",
        partial(in_clusters, sizes=[10] * 30),
        4,
        200,
        vcov="cluster(g)",
        method="gmm",
        correlation=0,
    ),
    design("2SLS, HAC, 200 periods, root 0.7", partial(in_time, n=200, root=0.7), 2, 150, vcov="HAC"),
    Design("two endogenous regressors, weak instruments", partial(two_endogenous, n=200, strength=2), replications=400),
)
