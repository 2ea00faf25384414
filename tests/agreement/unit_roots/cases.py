"""Seeded random sets of series, and the figures of their reports that are compared."""

from typing import NamedTuple

import numpy as np
import pandas as pd

import betahat as bh
from wandering import arma, walk

CORRELATIONS = 5


class Case(NamedTuple):
    table: pd.DataFrame  # a column for each series, with NaN in a gap
    trend: str
    lags: int

    def __str__(self):
        return f"{len(self.table.dropna())} rows of {len(self.table.T)} series, {self.trend}, {self.lags} lags"


def make_case(seed, gaps=True):
    rng = np.random.default_rng(seed)
    count, length = int(rng.integers(2, 6)), int(rng.integers(70, 400))

    def draw():
        ar, ma = rng.uniform(-0.6, 0.8, (2, 1))
        return walk(rng, length, ar, ma, rng.choice([0, 0.3])) if rng.random() < 0.6 else arma(rng, length, ar, ma)

    mixing = (np.eye(count) + 0.3 * np.tril(rng.normal(size=(count, count)), -1)).T * 10 ** rng.uniform(-2, 2, count)
    values = (np.column_stack([draw() for _ in range(count)]) + 5 * rng.normal(size=count)) @ mixing
    if gaps and rng.random() < 0.4:
        values[rng.integers(5, length - 5, 3)] = np.nan
    trend = str(rng.choice(["none", "constant", "constant", "trend", "trend"]))
    return Case(pd.DataFrame(values, columns=list("abcde"[:count])), trend, int(rng.integers(5)))


def figures(case):
    """Of the first series, and of all together. Each is worked out only if it is asked for."""
    rows = case.table.assign(t=case.table.index).dropna().sample(frac=1, random_state=0)
    options = {"trend": case.trend, "lags": case.lags, "time": "t"}
    one, all_ = bh.series("a", rows, **options), bh.cointegration(list(case.table), rows, **options)
    return {
        **{name: lambda name=name: one[name].statistic for name in one},
        **{name: lambda name=name: all_.johansen[name] for name in ("eigenvalue", "trace", "max_eigen")},
        "acf": lambda: one.acf.loc[:CORRELATIONS],
        "pacf": lambda: one.pacf.loc[:CORRELATIONS],
        "engle_granger": lambda: all_["engle_granger"].statistic,
        "slopes": lambda: all_.slopes,
    }
