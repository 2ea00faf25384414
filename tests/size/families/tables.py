"""Balance tables, under random assignment. A table of summary statistics has no test or interval."""

import math
from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd

import betahat as bh
from betahat.inference import assignment
from size.study import Design


def frame(x, arms, **others):
    return pd.DataFrame(x * 1.0, columns=[f"x{j}" for j in range(x.shape[1])]).assign(arm=arms * 1, **others)


def even(rng, rows, count, arms=2):
    return frame(rng.normal(size=(rows, count)), rng.permutation(rows) % arms)


def skewed(rng):
    return frame(np.exp(rng.normal(size=(100, 2))), rng.permutation(100) < 15)


def rare(rng, sizes, share, skew=0.0):
    arms = np.repeat(np.arange(len(sizes)), sizes)
    return frame(rng.random((len(arms), 2)) < share, arms, w=np.exp(skew * rng.normal(size=len(arms))))


def rare_in_clusters(rng):
    ids = np.repeat(np.arange(40), rng.integers(2, 10, 40))
    return frame((rng.random((40, 2)) < 0.15)[ids], ids < 8, id=ids)


def clustered(rng, count, treated):
    ids = np.repeat(np.arange(count), rng.integers(2, 30, count))
    x = rng.normal(size=(count, 3))[ids] + rng.normal(size=(len(ids), 3))
    return frame(x, (rng.permutation(count) < treated)[ids], id=ids)


def paired(rng):
    pairs = np.arange(30) // 2
    x = rng.standard_t(3, (30, 2)) + rng.normal(size=(15, 1))[pairs]
    return frame(x, (np.arange(30) + rng.integers(0, 2, 15)[pairs]) % 2, pair=pairs)


def reweighted(rng):
    x = rng.normal(size=(120, 2))
    arms = rng.random(120) < (chance := np.where(x[:, 0] > 0, 0.15, 0.5))
    return frame(x, arms, w=1 / np.where(arms, chance, 1 - chance))


def draw(rng, experiment, **options):
    d = experiment(rng)
    with patch.multiple(assignment, _DRAWS=199, _BATCHES=1):  # the level does not depend on their number
        numbers = bh.balance(d, [name for name in d if name.startswith("x")], by="arm", **options).tidy().loc["x0"]
    pvalues = {"`balance`: a difference": numbers.pvalue.iloc[1], "`balance`: joint": numbers.pvalue_joint.iloc[1]}
    if len(numbers) > 2:
        pvalues["`balance`: all groups equal"] = numbers.pvalue_equal.iloc[0]
        pvalues["`balance`: joint, all groups"] = numbers.pvalue_joint.iloc[0]
    return {name: None if math.isnan(pvalue) else pvalue <= 0.05 for name, pvalue in pvalues.items()}


def design(name, experiment, *, awkward=True, **options):
    return Design(name, partial(draw, experiment=experiment, **options), awkward, 300)


DESIGNS = (
    design("100 rows, 2 groups", partial(even, rows=100, count=2), awkward=False),
    design("24 rows, 3 groups", partial(even, rows=24, count=3, arms=3)),
    design("15 treated of 100, lognormal variables", skewed),
    design("20 treated of 200, traits of 5%", partial(rare, sizes=(180, 20), share=0.05)),
    design("groups of 80, 25 and 25, traits of 12%", partial(rare, sizes=(80, 25, 25), share=0.12)),
    design(
        "30 treated of 130, weights, traits of 10%",
        partial(rare, sizes=(100, 30), share=0.1, skew=0.7),
        weights="sampling(w)",
    ),
    design("8 treated clusters of 40, 15% with the trait", rare_in_clusters, vcov="cluster(id)"),
    design("4 treated clusters of 30", partial(clustered, count=30, treated=4), vcov="cluster(id)"),
    design("15 pairs, t(3) variables", paired, strata="pair"),
    design("120 rows, inverse-probability weights", reweighted, weights="sampling(w)"),
)
