"""Random systems, each with the plain matrices that it stands for."""

from typing import NamedTuple

import numpy as np
import pandas as pd

import betahat as bh
from agreement import naive

WEIGHTS = (None, "w", "frequency(w)", "sampling(w)")
COVARIANCES = ("classical", "classical", "HC0", "HC1", "cluster(firm)", "cluster(year)", "HAC(2)", "DK(1)")
_SHARED = ["s0", "s1", "s2"]


class Case(NamedTuple):
    table: pd.DataFrame
    equations: dict[str, list[str]]  # each outcome's regressors
    effects: tuple[str, ...]
    options: dict
    restriction: dict[str, float]  # weights on coefficients, whose sum is set to 1

    def fit(self):
        effects = " | " + " + ".join(self.effects) if self.effects else ""
        spec = {f"e{y}": f"{y} ~ {' + '.join(terms)}{effects}" for y, terms in self.equations.items()}
        fit = bh.fit(spec, self.table, unit="firm", time="year", **self.options)
        claim = " + ".join(f"{weight} * {name}" for name, weight in self.restriction.items())
        return fit.restrict(f"{claim} = 1") if claim else fit

    @property
    def used(self):
        table = self.table.dropna().assign(Intercept=1.0)
        return table.loc[table.index.repeat(table.w)] if self.options["weights"] == "frequency(w)" else table

    @property
    def root(self):
        table = self.used
        return np.sqrt(table.w.to_numpy()) if self.options["weights"] in ("w", "sampling(w)") else np.ones(len(table))

    @property
    def regressors(self):
        return {y: ["Intercept"] * (not self.effects) + terms for y, terms in self.equations.items()}

    @property
    def instruments(self):
        """None, unless the method uses them."""
        exogenous = {term for terms in self.regressors.values() for term in terms} - set(self.equations)
        return sorted(exogenous) if "sls" in self.options["method"] else None

    @property
    def names(self):
        return [f"e{y}[{term}]" for y, terms in self.regressors.items() for term in terms]

    @property
    def row(self):
        return np.array([self.restriction.get(name, 0.0) for name in self.names])

    def partialled(self):
        """The weighted columns net of the effects' dummies, the rank of those, and the divisor of Σ."""
        table, root = self.used, self.root[:, None]
        absorbed = naive.span([naive.dummies(table[own]) * root for own in self.effects], len(table))
        columns = pd.DataFrame(naive.beyond(absorbed, table.to_numpy(float) * root), columns=table.columns)
        n, rank = absorbed.shape
        return columns, rank, n - rank * (rank > 0.05 * n)


def make_case(seed, covariances=COVARIANCES):
    """Equation j alone has x_j, which identifies it. The restriction is about true."""
    rng = np.random.default_rng(seed)
    count, firms, years = (int(rng.integers(*ends)) for ends in ((2, 5), (12, 20), (6, 10)))
    method, n = str(rng.choice(["sur", "sur(iterate)", "ols", "3sls", "3sls(iterate)", "2sls"])), firms * years
    names = [*(f"x{j}" for j in range(count)), *_SHARED]
    x = rng.normal(size=(n, len(names))) + rng.normal(size=(n, 1)) / 2
    has = np.hstack([np.eye(count, dtype=bool), rng.random((count, len(_SHARED))) < 0.5])
    feeds = (rng.random((count, count)) < 0.5) & ~np.eye(count, dtype=bool)
    feeds[0, 1] = True
    feeds &= "sls" in method
    errors = rng.normal(size=(n, count)) + rng.normal(size=(n, 1))
    y = np.linalg.solve(np.eye(count) - 0.2 * feeds, (1 + x @ has.T + errors).T).T
    outcomes = np.array([f"y{j}" for j in range(count)])
    table = pd.DataFrame(np.hstack([y, x * 10.0 ** np.append([0] * count, rng.integers(-2, 3, 3))]))
    table.columns = [*outcomes.tolist(), *names]
    table = table.assign(firm=np.arange(n) // years, year=np.arange(n) % years, w=rng.integers(1, 4, n))
    table["y0"] = table.y0.mask(rng.random(n) < rng.choice([0, 0.05]))
    equations = {f"y{j}": [*outcomes[feeds[j]].tolist(), *np.array(names)[has[j]].tolist()] for j in range(count)}
    weights, vcov = WEIGHTS[rng.integers(len(WEIGHTS))], str(rng.choice(covariances))
    if (weights, vcov[:3]) in (("sampling(w)", "cla"), ("frequency(w)", "HAC")):  # which have no meaning
        weights = "w"
    effects = [(), (), ("firm",), ("year",), ("firm", "year")][rng.integers(5)]
    restriction = [{}, {}, {"ey0[x0]": 2, "ey1[x1]": -1}, {"ey1[x1]": 1}][rng.integers(4)]
    return Case(table, equations, effects, {"method": method, "weights": weights, "vcov": vcov}, restriction)
