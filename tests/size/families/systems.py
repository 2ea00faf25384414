"""SUR, 3SLS, their iterated forms, and each equation by itself."""

from functools import partial

import numpy as np

import betahat as bh
from size.study import Design

MARKET = {"demand": "q ~ p + x", "supply": "q ~ p + w + z + v"}


def normal(rng, shape):
    return rng.standard_normal(shape)


def heavy(rng, shape):
    return rng.standard_t(3, shape) / 3**0.5


def skewed(rng, shape):
    return rng.exponential(size=shape) - 1


def persistent(rng, shape, rho=0.7):
    values = rng.standard_normal(shape)
    for row in range(1, shape[-1]):
        values[..., row] = rho * values[..., row - 1] + (1 - rho**2) ** 0.5 * values[..., row]
    return values


def clustered(rng, shape, clusters):
    shared = rng.standard_normal((shape[0], clusters))[:, np.arange(shape[1]) % clusters]
    return (rng.standard_normal(shape) + shared) / 2**0.5


def correlated(errors, correlation):
    mixing = np.full((len(errors),) * 2, correlation) + (1 - correlation) * np.eye(len(errors))
    return np.linalg.cholesky(mixing) @ errors


def verdict(finding):
    return None if np.isnan(finding.pvalue) else finding.rejects


def rejects(fit, hypothesis, method="wald"):
    try:
        test = fit.test(hypothesis, method)
    except bh.HypothesisError:
        return None
    return None if test.conclusion.startswith("No verdict") else test.rejects


def misses(interval, truth):
    lower, upper = interval
    return None if np.isnan(lower) else not lower <= truth <= upper


def misses_row(table, truth, row=0):
    return misses((table["lower"].iloc[row], table["upper"].iloc[row]), truth)


def misses_estimate(fit, name, truth):
    """By the interval that the summary says to go by, which is the safeguard's where there is one."""
    return misses(fit.estimate(name).deciding(0.95)[-2:], truth)


def findings(fit, keys):
    found = fit.diagnose()
    return {f"`diagnose`: {name}": verdict(found[key]) for name, key in keys.items() if key in found}


def unrelated(
    rng, equations=3, rows=200, correlation=0.5, errors=normal, regressors=normal, uneven=False, groups=0, **options
):
    """y_j = 1 + error_j, which is fitted on x_j and on a shared w. The last row is held out."""
    w, *x = regressors(rng, (equations + 1, rows + 1))
    y = 1 + correlated(errors(rng, (equations, rows + 1)), correlation) * (np.hypot(0.5, x) if uneven else 1)
    data = {"w": w, "t": np.arange(rows + 1), "g": np.arange(rows + 1) % max(groups, 1)}
    data |= {f"{name}{j}": own[j] for name, own in (("x", x), ("y", y)) for j in range(equations)}
    effects, restriction = options.pop("effects", ""), options.pop("restriction", None)
    spec = {f"e{j}": f"y{j} ~ x{j} + w{effects}" for j in range(equations)}
    fit = bh.fit(spec, {name: own[:-1] for name, own in data.items()}, **options)
    fit = fit.restrict(restriction) if restriction else fit
    found = {
        "`test`: one coefficient": rejects(fit, "e0[x0] = 0"),
        "`test`: across equations": rejects(fit, "e0[w] = e1[w]"),
        "`test`: joint": rejects(fit, "w = 0"),
        "summary: all slopes 0": rejects(fit, "slopes = 0"),
        "a coefficient's interval": misses_estimate(fit, "e0[x0]", 0),
    }
    if options.get("method") == "sur(iterate)":
        found |= {f"`test`: {name}": rejects(fit, "w = 0", name) for name in ("lr", "lm")}
    if not (effects or uneven):
        new = {name: own[-1:] for name, own in data.items()}
        found["`predict_interval`"] = misses_row(fit.predict_interval(new, outcome="e0"), y[0, -1])
    keys = {"overidentification": "overidentification", "an equation's reset": "e0[reset]"}
    keys |= {} if correlation else {"independence": "independence"}
    if not uneven and (errors is normal or "vcov" not in options):  # it assumes independent rows
        keys["an equation's breusch_pagan"] = "e0[breusch_pagan]"
    return found | findings(fit, keys)


def market(rng, rows=200, correlation=0.5, errors=normal, strength=1.0, groups=0, **options):
    """Demand is q = x − p + u, and supply q = p + strength (z + v − w) + e. So x moves p and q by a half."""
    x, w, z, v = (errors if groups else normal)(rng, (4, rows))
    u, e = correlated(errors(rng, (2, rows)), correlation)
    p = (x + u - strength * (z + v - w) - e) / 2
    data = {"q": x + u - p, "p": p, "x": x, "w": w, "z": z, "v": v, "g": np.arange(rows) % max(groups, 1)}
    fit = bh.fit(MARKET, data, endogenous="p", **options)
    keys = {"overidentification": "overidentification", "an equation's reset": "demand[reset]"}
    keys |= {"an equation's overidentification": "demand[overidentification]"}
    keys |= {} if correlation else {"independence": "independence"}
    return {
        "`test`: one coefficient": rejects(fit, "demand[p] = -1"),
        "`test`: across equations": rejects(fit, "demand[p] + supply[p] = 0"),
        "`test`: joint": rejects(fit, "demand[p] = -1, demand[x] = 1, supply[p] = 1"),
        "`test`: nonlinear": rejects(fit, "demand[x] / demand[p] = -1"),
        "a coefficient's interval": misses_estimate(fit, "demand[p]", -1),
        "`reduced_form`": misses_row(fit.reduced_form(), 0.5, 1),
        "`weak_iv_set`": -1 not in fit.weak_iv_set("demand[p]"),
    } | findings(fit, keys)


def design(name, draw, awkward=True, replications=400, **settings):
    return Design(name, partial(draw, **settings), awkward, replications)


DESIGNS = (
    design("SUR, 3 equations, 200 rows", unrelated, awkward=False, correlation=0),
    design("iterated SUR, 200 rows", unrelated, awkward=False, method="sur(iterate)"),
    design("3SLS, 200 rows", market, awkward=False, correlation=0),
    design("SUR, 8 equations, 16 rows", unrelated, equations=8, rows=16),
    design("SUR, 6 equations, 25 rows, t(3) errors", unrelated, equations=6, rows=25, correlation=0, errors=heavy),
    design("iterated SUR, 4 equations, 20 rows", unrelated, equations=4, rows=20, method="sur(iterate)"),
    design("restricted SUR, 20 rows, skewed errors", unrelated, rows=20, errors=skewed, restriction="e0[x0] = e1[x1]"),
    design("OLS, 12 rows", unrelated, rows=12, correlation=0, method="ols"),
    design("SUR, HC1, 40 rows of unequal variance", unrelated, rows=40, correlation=0, uneven=True, vcov="HC1"),
    design("SUR, HC1, effects of 2 rows", unrelated, rows=80, groups=40, effects=" | g", vcov="HC1"),
    design(
        "SUR, 10 clusters",
        unrelated,
        correlation=0,
        groups=10,
        vcov="cluster(g)",
        **dict.fromkeys(("errors", "regressors"), partial(clustered, clusters=10)),
    ),
    design(
        "SUR, HAC, 100 persistent rows",
        unrelated,
        rows=100,
        correlation=0,
        time="t",
        vcov="HAC",
        **dict.fromkeys(("errors", "regressors"), persistent),
    ),
    design("3SLS, 20 rows", market, rows=20, correlation=0),
    design("iterated 3SLS, 40 rows, t(3) errors", market, rows=40, errors=heavy, method="3sls(iterate)"),
    design("3SLS, weak instruments", market, rows=100, correlation=-0.5, strength=0.1),
    design(
        "2SLS, 15 clusters",
        market,
        correlation=0,
        groups=15,
        errors=partial(clustered, clusters=15),
        method="2sls",
        vcov="cluster(g)",
    ),
)
