import numpy as np
import pandas as pd
import pytest

import betahat as bh


class Draws:
    """Seeded series, and fits of them on a calendar of quarters."""

    def __init__(self):
        self.rng = np.random.default_rng(14)

    def series(self, count, rho=1.0, drift=0.0):
        values = self.rng.normal(size=count)
        if abs(rho) < 1:
            values[0] /= np.sqrt(1 - rho**2)
        for t in range(1, count):
            values[t] += rho * values[t - 1]
        return values + drift * np.arange(count)

    def table(self, **columns):
        count = len(next(iter(columns.values())))
        return pd.DataFrame({"t": pd.period_range("1960Q1", periods=count, freq="Q"), **columns})

    def fit(self, formula, options=None, **columns):
        time = np.arange(len(columns["y"]))
        return bh.fit(formula, {"t": time, **columns}, time="t", **(options or {}))


@pytest.fixture
def draw():
    return Draws()


@pytest.fixture(scope="session")
def macro():
    return bh.datasets.load("usmacro")
