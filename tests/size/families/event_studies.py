"""Event studies. The trends are parallel, and the effects grow with time and differ by cohort."""

from functools import partial

import numpy as np
import pandas as pd

import betahat as bh
from size.least_squares import estimate_misses, rejects, verdicts
from size.study import Design

NEVER = 99
CASTLE = [7] * 13 + [8] * 4 + [9] * 2 + [6, 10] + [NEVER] * 29


def panel(rng, starts, periods, *, rho=0.7, spread=0.3, tails=None, noisier=1.0, lost=0.0, skew=0.0):
    """A unit's errors are autoregressive, on a scale of its own. A treated unit's are `noisier` times as large."""
    starts = np.array(starts)
    unit, t = np.divmod(np.arange(len(starts) * periods), periods)
    errors = rng.standard_t(tails, (len(starts), periods)) if tails else rng.normal(size=(len(starts), periods))
    for step in range(1, periods):
        errors[:, step] += rho * errors[:, step - 1]
    errors *= (np.exp(spread * rng.normal(size=len(starts))) * np.where(starts < NEVER, noisier, 1))[:, None]
    since, x = t - starts[unit], rng.normal(size=len(t))
    effect = np.where(since >= 0, 1 + since / 2 + 2 / starts[unit], 0)
    columns = {"id": unit, "t": t, "on": since >= 0, "since": since, "effect": effect, "x": x}
    columns |= {"w": np.exp(skew * rng.normal(size=len(starts)))[unit], "y": effect + x + errors.ravel()}
    return pd.DataFrame(columns)[(rng.random(len(t)) >= lost) | (since == -1) | (since == 0)]


def draw(rng, starts, periods, options=(), **shape):
    d = panel(rng, starts, periods, **shape)
    fit = bh.fit("y ~ event(on) + x", d, unit="id", time="t", **dict(options))
    used = d.loc[fit.residuals.index]
    used = used[used.on]
    att = np.average(used.effect, weights=used.w)
    after = (used.effect * used.w).groupby(used.since).sum() / used.w.groupby(used.since).sum()
    names = list(fit.params.index[:-1])
    intervals = {"att": ("att", att), "period 0": ("event[0]", after[0]), "a covariate": ("x", 1)}
    intervals |= {"the first period": (names[0], 0), "the last period": (names[-1], after.iloc[-1])}
    return {
        "`test`: att": rejects(fit.test, f"att = {att}"),
        "`test`: two periods": rejects(fit.test, f"event[0] = {after[0]}, event[1] = {after[1]}"),
        **{f"interval: {key}": estimate_misses(fit.estimate(name), truth) for key, (name, truth) in intervals.items()},
        **verdicts(fit, "pre_trends"),
    }


def design(name, starts, periods, *, awkward=True, **shape):
    return Design(name, partial(draw, starts=starts, periods=periods, **shape), awkward, 400)


DESIGNS = (
    design("2 cohorts of 60, 80 controls", [3, 5] * 60 + [NEVER] * 80, 8, awkward=False),
    design("cohorts as in `castle`", CASTLE, 11),
    design("2 cohorts of 3, 6 controls", [3, 5] * 3 + [NEVER] * 6, 8),
    design("6 cohorts of 2, 30 controls, random walks", [*range(2, 8)] * 2 + [NEVER] * 30, 8, rho=1),
    design("6 cohorts of 1, 20 controls half as noisy", [*range(2, 8)] + [NEVER] * 20, 8, noisier=2),
    design("4 cohorts of 6, none never treated, t(3) errors", [2, 3, 5, 7] * 6, 8, tails=3),
    design(
        "3 cohorts of 10, skewed weights, a quarter of the rows lost",
        [3, 4, 6, NEVER] * 10,
        8,
        lost=0.25,
        skew=1.0,
        options={"weights": "w"},
    ),
    design("2 cohorts of 4, 8 controls, HC1", [3, 5, NEVER, NEVER] * 4, 7, rho=0, options={"vcov": "HC1"}),
)
