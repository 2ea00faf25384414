"""The Tobit, and Heckman's model of selection."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import special, stats

import betahat as bh
from size.discrete import Model, Table, X, Z, design, of_coefficients, of_findings
from size.study import Design

TOBIT = Model(
    "Tobit",
    "tobit(left=0)",
    lambda rank, index: np.maximum(index + special.ndtri(rank), 0),
    lambda index: index * special.ndtr(index) + stats.norm.pdf(index),
    {"sigma": 1},
)


def selected(method, rho, strength, table, rng):
    """About 60% are. `strength` is the slope of the variable that bears on selection alone."""
    columns, index, rank = table.draw(rng)
    error, excluded, own = special.ndtri(rank), rng.standard_normal(table.rows), table.normal(rng)
    seen = 0.4 + 0.5 * columns["x"] + strength * excluded + rho * error + np.sqrt(1 - rho**2) * own > 0
    data = pd.DataFrame(columns | {"y": np.where(seen, index + error, np.nan), "seen": seen, "excluded": excluded})
    ancillary = {"lambda": rho} if "twostep" in method else {"sigma": 1, "rho": rho}
    model = Model("", method, None, lambda index: index, ancillary, untrue=("selection",) if rho else ())
    fit = bh.fit("y ~ x + z + d", data, method=method, selection="seen ~ x + excluded", **table.options)
    return of_coefficients(model, fit, {"x": X, "z": Z, "d": 0}) | of_findings(model, fit)


def heckman(method, rho, words, table, strength=1.0, *, awkward=True):
    return Design(f"{method}, ρ = {rho}, {words}", partial(selected, method, rho, strength, table), awkward, 200)


DESIGNS = (
    design(TOBIT, "500 rows", Table(500), awkward=False),
    design(TOBIT, "30 rows", Table(30)),
    design(TOBIT, "80 rows, 12 slopes", Table(80, further=9)),
    design(TOBIT, "90% of 200 rows censored", Table(200, intercept=-1.6)),
    design(TOBIT, "10 clusters, 3 treated", Table(300, treated=0.3, clusters=10)),
    heckman("heckman", 0.5, "1,000 rows", Table(1000), awkward=False),
    heckman("heckman", 0, "100 rows", Table(100)),
    heckman("heckman", 0.5, "300 rows, weak exclusion", Table(300), 0.2),
    heckman("heckman(twostep)", 0.5, "500 rows", Table(500), awkward=False),
    heckman("heckman(twostep)", 0, "50 rows", Table(50)),
    heckman("heckman(twostep)", 0.5, "300 rows, weak exclusion", Table(300), 0.2),
)
