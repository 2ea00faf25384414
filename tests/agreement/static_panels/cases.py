"""Random models for random effects and the between estimator."""

from typing import NamedTuple

import numpy as np
import pandas as pd

import betahat as bh
from panels import panel

COVARIANCES = ("classical", "classical", "HC1", "HC3", "cluster(firm)", "cluster(state)", "CR2(firm)", "DK(1)")


class Case(NamedTuple):
    table: pd.DataFrame
    terms: list[str]  # the exogenous ones
    has_periods: bool
    is_iv: bool
    options: dict
    is_restricted: bool  # by 2 x − w = 1
    effects = ()  # none are absorbed

    @property
    def formula(self):
        return "y ~ " + " + ".join([*self.terms, *["[p ~ z + z2]"] * self.is_iv, *["C(year)"] * self.has_periods])

    @property
    def names(self):
        """Less the periods' dummies."""
        return ["Intercept", *self.terms, *["p"] * self.is_iv]

    def fit(self):
        fit = bh.fit(self.formula, self.table, unit="firm", time="year", **self.options)
        return fit.restrict("2 * x - w = 1") if self.is_restricted else fit


def make_case(seed, weights=(None, "wt"), covariances=COVARIANCES, restricted=0.3):
    """Some have no unit effects, so that their variance can come out negative."""
    rng = np.random.default_rng(seed)
    shape = int(rng.integers(20, 40)), int(rng.integers(3, 7)), rng.choice([0, 0.5, 3]), rng.choice([1, 0.9, 0.6])
    table = panel(rng, *shape).rename(columns={"id": "firm", "t": "year"})
    table["y"] = table.y.mask(rng.random(len(table)) < rng.choice([0, 0.05]))
    table["c"] *= 10.0 ** rng.integers(-2, 3)
    options = {"weights": weights[rng.integers(len(weights))], "vcov": str(rng.choice(covariances))}
    options["method"] = "re" if rng.random() < 0.7 or options["vcov"].startswith("DK") else "between"
    has_c, has_periods, is_iv, is_restricted = (rng.random(4) < [0.6, 0.3, 0.3, restricted]).tolist()
    terms = ["x", "w", *["c"] * has_c]
    return Case(table, terms, has_periods and options["method"] == "re", is_iv, options, is_restricted)
