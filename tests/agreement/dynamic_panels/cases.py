"""Random dynamic panels: the order, the role of x, the lags, the periods' effects, and gaps."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from dynamic_panels import Shape, fit, simulated


class Case(NamedTuple):
    table: pd.DataFrame  # with any weights as w
    shape: Shape
    settings: dict  # system, steps and collapse
    vcov: str | None
    restriction: tuple[float, ...]  # weights on the last lag of y and on x, whose sum is set to 1

    @property
    def names(self):
        return [*(f"lag(y, {lag + 1})" for lag in range(self.shape.order)), "x"]

    @property
    def instruments(self):
        return " + ".join(f"lag({name}, {lags[0]}:{lags[-1]})" for name, lags in self.shape.lags.items())

    def fit(self, start=""):
        lagged, instruments = " + ".join(self.names[:-1]), self.instruments
        terms = f"[{lagged} + x ~ {instruments}]" if "x" in self.shape.lags else f"[{lagged} ~ {instruments}] + x"
        name = "blundell_bond" if self.settings["system"] else "arellano_bond"
        found = fit(
            self.table,
            f"{name}(steps={self.settings['steps']}, collapse={self.settings['collapse']})",
            f"y ~ {start}{terms}{' | t' * self.shape.has_periods}",
            weights="w" if "w" in self.table else None,
            vcov=self.vcov,
        )
        claim = " + ".join(
            f"{weight} * {name}" for weight, name in zip(self.restriction, self.names[-2:], strict=False)
        )
        return found.restrict(f"{claim} = 1") if claim else found


def make_case(seed, *, plain=False):
    """A `plain` one has no weights, clusters or restriction."""
    rng = np.random.default_rng(seed)
    table = simulated(int(rng.integers(60, 80)), int(rng.integers(6, 8)), rng, rho=rng.uniform(0.2, 0.7))
    table = table.assign(g=table.id // 3, y=table.y.mask(rng.random(len(table)) < rng.choice([0, 0.02])))
    table = table.sample(frac=rng.choice([1, 0.96]), random_state=rng)
    lags = {"y": range(2, int(rng.choice([4, 5, 99])) + 1)}
    if first := int(rng.choice([0, 0, 1, 2])):
        lags["x"] = range(first, first + int(rng.integers(2, 4)))
    shape = Shape(int(rng.integers(1, 3)), lags, bool(rng.random() < 0.5))
    settings = {
        "system": bool(rng.random() < 0.5),
        "steps": int(rng.integers(1, 3)),
        "collapse": bool(rng.random() < 0.4),
    }
    is_weighted, is_clustered, is_restricted = (rng.random(3) < 0.3) & (not plain)
    table = table.assign(w=1.0 + table.id % 4) if is_weighted else table
    return Case(table, shape, settings, "cluster(g)" if is_clustered else None, (0.5, 0.8) if is_restricted else ())
