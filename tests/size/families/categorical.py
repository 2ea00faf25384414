"""Ordered and multinomial models."""

import numpy as np
from scipy import special

from size.discrete import Model, Table, design


def ordered(name, method, cdf, cuts):
    """The mean is the probability of the highest category."""

    def quantile(rank, index):
        return (rank > cdf(np.subtract.outer(cuts, index))).sum(axis=0)

    return Model(name, method, quantile, lambda index: cdf(index - cuts[-1]), {"cut1": cuts[0]}, outcome=len(cuts))


def multinomial(name, constants):
    """Category 1 has the index, and the others have multiples of it."""
    multiples = np.array([0, 1, -0.5, 0.5, 0])[: len(constants), None]

    def chances(index):
        return special.softmax(multiples * index + np.array(constants)[:, None], axis=0)

    def quantile(rank, index):
        return (rank > chances(index).cumsum(axis=0)).sum(axis=0)

    return Model(name, "mlogit", quantile, lambda index: chances(index)[1], equation="1[{}]", outcome=1)


OLOGIT = ordered("ologit", "ologit", special.expit, [-1, 0, 1.2])
OPROBIT = ordered("oprobit", "oprobit", special.ndtr, [-0.8, 0, 0.8])
THIN = ordered("oprobit with thin categories", "oprobit", special.ndtr, [-2, -1.6, 0, 0.2, 1.8])
MLOGIT = multinomial("mlogit", [0, 0, 0])

DESIGNS = (
    design(OLOGIT, "500 rows", Table(500), awkward=False),
    design(MLOGIT, "500 rows", Table(500), awkward=False),
    design(OPROBIT, "40 rows", Table(40)),
    design(OLOGIT, "80 rows, 12 slopes", Table(80, further=9)),
    design(THIN, "lognormal x, 12 of 150 rows treated", Table(150, treated=0.08, is_heavy=True)),
    design(OLOGIT, "10 clusters, 3 treated", Table(300, treated=0.3, clusters=10)),
    design(MLOGIT, "50 rows", Table(50)),
    design(multinomial("mlogit of 5 uneven categories", [0, -1, -1, -1.5, -2]), "150 rows", Table(150)),
    design(MLOGIT, "lognormal sampling weights", Table(200, weights="sampling(w)")),
)
