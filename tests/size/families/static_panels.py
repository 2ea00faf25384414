"""Random effects, the between estimator, and the tests that choose a panel's model."""

from functools import partial

import numpy as np

import betahat as bh
from panels import PANEL, panel
from size.families.systems import design, misses_estimate, misses_row, rejects, verdict


def heavy(rng, e, x):
    return rng.standard_t(3, e.shape) / 3**0.5


def by_unit(rng, e, x):
    return e * np.exp(0.7 * rng.normal(size=(len(e), 1)))


def by_regressor(rng, e, x):
    return e * x


def by_state(rng, e, x):
    return e + np.repeat(rng.normal(size=(len(e) // 5, e.shape[1])), 5, axis=0)


def walk(rng, e, x):
    return e.cumsum(axis=1)


def draw(rng, nulls, formula="y ~ x + w + c", method="re", vcov=None, tests=True, **shape):
    """`nulls` are the diagnostics whose assumptions hold. One unit is held out, for a prediction."""
    units = shape.pop("units")
    data = panel(rng, units + (0 if shape.get("errors") else 1), **shape)
    fit = bh.fit(formula, data[data.id < units], method=method, vcov=vcov, **PANEL)
    found = fit.diagnose()
    statements = {f"`diagnose`: {key}": verdict(found[key]) for key in nulls.split() if key != "choice"}
    if "choice" in nulls:
        statements["`diagnose`: choice"] = found["choice"].rejects
    if not tests:
        return statements
    statements |= {
        "`test`: one coefficient": rejects(fit, "p = 0" if "p ~" in formula else "x = 1"),
        "`test`: constant within units": rejects(fit, "c = 1"),
        "`test`: joint": rejects(fit, "x = 1, w = 1, c = 1"),
        "`test`: nonlinear": rejects(fit, "x / w = 1"),
        "a coefficient's interval": misses_estimate(fit, "c", 1),
    }
    if "p ~" in formula:
        statements["`weak_iv_set`"] = 0 not in fit.weak_iv_set()
    elif len(new := data[data.id == units].head(1)):
        statements["`predict_interval`"] = misses_row(fit.predict_interval(new), new.y.iloc[0])
    return statements


ERRORS = "reset breusch_pagan white jarque_bera"
RANDOM = f"hausman choice wooldridge pesaran {ERRORS}"
NONE = "pooling unit_effects hausman choice"
IV = "y ~ x + w + c + [p ~ z + z2]"
pooled = partial(draw, method="ols", effect=0, tests=False)
fixed = partial(draw, formula="y ~ x + w | id", method="ols", tests=False)

DESIGNS = (
    design("random effects, 100 units", draw, awkward=False, nulls=RANDOM, units=100, kept=1),
    design("between, 100 units", draw, awkward=False, nulls=ERRORS, method="between", units=100, kept=1),
    design("pooled, 60 units", pooled, awkward=False, nulls=f"{NONE} pesaran", units=60, kept=1),
    design("random effects, 8 units of 15 periods", draw, nulls=RANDOM, units=8, periods=15),
    design("random effects, 10 units, small effects", draw, nulls=RANDOM, units=10, periods=20, effect=0.25),
    design("random effects, 30 units, 60% missing", draw, nulls=RANDOM, units=30, kept=0.4, effect=3),
    design(
        "random effects, t(3) errors",
        draw,
        nulls="hausman choice wooldridge pesaran reset breusch_pagan white",
        units=20,
        errors=heavy,
    ),
    design(
        "random effects, 12 clusters, persistent",
        draw,
        nulls="hausman choice reset pesaran",
        units=12,
        errors=walk,
        vcov="cluster(id)",
    ),
    design(
        "random effects, clusters, unequal variances",
        draw,
        nulls="hausman choice reset pesaran wooldridge",
        units=40,
        errors=by_regressor,
        vcov="cluster(id)",
    ),
    design(
        "random effects, unequal variances", draw, nulls="hausman choice", units=60, errors=by_regressor, tests=False
    ),
    design(
        "random effects, 12 units, unequal variances",
        draw,
        nulls="hausman choice",
        units=12,
        errors=by_regressor,
        tests=False,
    ),
    design(
        "G2SLS, 20 units",
        draw,
        nulls="hausman choice overidentification reset wooldridge pesaran",
        formula=IV,
        units=20,
    ),
    design("between, 12 units, 60% missing", draw, nulls="reset", method="between", units=12, kept=0.4, effect=0.3),
    design("between, HC1, 25 units", draw, nulls="reset", method="between", units=25, errors=by_unit, vcov="HC1"),
    design("pooled, variances by unit", pooled, nulls=f"{NONE} pesaran", units=60, errors=by_unit),
    design("pooled, 12 clusters of units", pooled, nulls=NONE, units=60, errors=by_state, vcov="cluster(state)"),
    design("pooled, 6 units of 3 periods", pooled, nulls=f"{NONE} pesaran", units=6, periods=3, kept=1),
    design("fixed effects, 3 periods", fixed, nulls="pesaran hausman", units=50, periods=3),
    design("fixed effects, persistent errors", fixed, nulls="pesaran hausman", units=50, periods=20, errors=walk),
    design(
        "fixed effects and a trend, variances by unit",
        fixed,
        nulls="pesaran",
        formula="y ~ x + w + poly(t, 3) | id",
        units=50,
        errors=by_unit,
    ),
)
