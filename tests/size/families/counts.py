"""Poisson and the negative binomial."""

from dataclasses import replace

import numpy as np
from scipy import stats

from size.discrete import Model, Table, design


def overdispersed(alpha):
    return lambda rank, index: stats.nbinom.ppf(rank, 1 / alpha, 1 / (1 + alpha * np.exp(index)))


def negbin(alpha):
    return Model(
        f"negbin, α = {alpha}", "negbin", overdispersed(alpha), np.exp, {"alpha": alpha}, untrue=("overdispersion",)
    )


POISSON = Model("Poisson", "poisson", lambda rank, index: stats.poisson.ppf(rank, np.exp(index)), np.exp)
QUASI = replace(POISSON, name="Poisson, α = 1", quantile=overdispersed(1), untrue=("overdispersion", "excess_zeros"))
AT_FLOOR = replace(POISSON, name="negbin, α = 0", method="negbin", ancillary={"alpha": 0})

DESIGNS = (
    design(POISSON, "500 rows", Table(500), awkward=False),
    design(negbin(0.5), "500 rows", Table(500, intercept=1), awkward=False),
    design(POISSON, "30 rows", Table(30, intercept=1)),
    design(POISSON, "a dozen events in 300 rows", Table(300, intercept=-3.5)),
    design(QUASI, "100 rows", Table(100, intercept=1)),
    design(QUASI, "lognormal x, 16 of 200 rows treated", Table(200, treated=0.08, is_heavy=True)),
    design(QUASI, "10 clusters, 3 treated", Table(300, treated=0.3, clusters=10)),
    design(QUASI, "effects of 50 groups and 5 periods", Table(250, intercept=1, groups=50, periods=5)),
    design(QUASI, "effects of 10 groups of 30", Table(300, intercept=1, groups=10)),
    design(POISSON, "200 persistent periods, HAC", Table(200, persistence=0.7)),
    design(negbin(0.5), "40 rows", Table(40, intercept=1)),
    design(AT_FLOOR, "100 rows", Table(100, intercept=1)),
)
