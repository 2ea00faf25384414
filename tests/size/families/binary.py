"""Logit and probit, with shares, fixed effects and the conditional logit."""

from dataclasses import replace

from scipy import special, stats

from size.discrete import Model, Table, design

LOGIT = Model("logit", "logit", lambda rank, index: 1 * (rank > special.expit(-index)), special.expit)
PROBIT = Model("probit", "probit", lambda rank, index: 1 * (rank > special.ndtr(-index)), special.ndtr)
CONDITIONAL = replace(LOGIT, name="conditional logit", mean=None)
SHARES = Model(
    "logit of shares",
    "logit",
    lambda rank, index: stats.beta.ppf(rank, 2 * special.expit(index), 2 * special.expit(-index)),
    special.expit,
)

DESIGNS = (
    design(LOGIT, "500 rows", Table(500), awkward=False),
    design(PROBIT, "40 rows", Table(40)),
    design(LOGIT, "100 rows, 15 slopes", Table(100, further=12)),
    design(LOGIT, "a dozen events in 300 rows", Table(300, intercept=-3.4)),
    design(PROBIT, "lognormal x, 8 of 100 rows treated", Table(100, treated=0.08, is_heavy=True)),
    design(LOGIT, "10 clusters, 3 treated", Table(300, treated=0.3, clusters=10)),
    design(PROBIT, "lognormal sampling weights", Table(200, weights="sampling(w)")),
    design(PROBIT, "200 persistent periods, HAC", Table(200, persistence=0.7)),
    design(SHARES, "40 rows", Table(40)),
    design(CONDITIONAL, "30 groups of 4", Table(120, groups=30)),
    design(PROBIT, "effects of 150 groups of 20", Table(3000, groups=150), 200),
)
