"""Random Bayesian regressions, each with the plain matrices that it stands for."""

from typing import NamedTuple

import numpy as np
import pandas as pd

import betahat as bh
from agreement.naive import dummies


class Case(NamedTuple):
    table: pd.DataFrame
    names: list[str]  # x1 comes first, and has a proper prior
    means: np.ndarray
    sds: np.ndarray  # infinite where the prior is flat
    sigma: tuple[float, int]  # with 0 degrees of freedom if it has no prior
    is_conjugate: bool
    effects: list[str]
    weights: str | None
    has_offset: bool

    def fit(self):
        terms = [name for name in self.names if name != "Intercept"] + ["offset(o)"] * self.has_offset
        formula = " | ".join(filter(None, [f"y ~ {' + '.join(terms)}", " + ".join(self.effects)]))
        priors = zip(self.names, self.means, self.sds, strict=True)
        prior = {name: f"normal({mean}, {sd})" for name, mean, sd in priors if np.isfinite(sd)}
        prior |= {"sigma": f"inv_chi{self.sigma}"} if self.sigma[1] else {}
        method = "bayes(conjugate)" if self.is_conjugate else "bayes"
        return bh.fit(formula, self.table, method=method, prior=prior, weights=self.weights)

    def dense(self):
        """X, y, the weights, and the priors' means and sds. The effects follow the coefficients, with flat priors."""
        table = self.table.dropna()
        if self.weights == "frequency(w)":
            table = table.loc[table.index.repeat(table.w)]
        effects = [dummies(table[name])[:, j:] for j, name in enumerate(self.effects)]
        X = np.hstack([table.assign(Intercept=1.0)[self.names].to_numpy(), *effects])
        y, rest = (table.y - table.o * self.has_offset).to_numpy(), (0, X.shape[1] - len(self.names))
        weights = table.w.to_numpy() if self.weights == "w" else np.ones(len(y))
        return X, y, weights, np.pad(self.means, rest), np.pad(self.sds, rest, constant_values=np.inf)


def make_case(seed):
    """Some priors are far from the data, and some regressors in large or small units."""
    rng = np.random.default_rng(seed)
    n, k = int(rng.integers(20, 70)), int(rng.integers(2, 5))
    units, truth = 10.0 ** rng.integers(-2, 3, k), rng.normal(size=k)
    x, rows = rng.normal(size=(n, k)) + rng.normal(size=(n, 1)), np.arange(n)
    table = pd.DataFrame(x * units, columns=[f"x{j + 1}" for j in range(k)])
    effects = ["g", "h"][: rng.choice(3, p=[0.6, 0.25, 0.15])]
    names = [*table, *["Intercept"] * (not effects)]
    table = table.assign(g=rows % 3, h=rows % 2, w=rng.integers(1, 4, n), o=rng.normal(size=n))
    table["y"] = pd.Series(1 + x @ truth + rng.normal(size=n)).mask(rows == rng.integers(2 * n))
    units, truth = np.append(units, 1)[: len(names)], np.append(truth, 1)[: len(names)]
    sds = np.exp(rng.normal(-0.5, 0.7, len(names))) / units
    means = truth / units + sds * rng.normal(0, rng.choice([1, 3]), len(names))
    sds[1:][rng.random(len(names) - 1) < rng.choice([0, 0.5])] = np.inf
    is_conjugate = bool(rng.random() < 0.35)
    sigma = round(rng.uniform(0.5, 3), 2), int(rng.integers(3, 12)) * (is_conjugate or bool(rng.random() < 0.8))
    weights = (None, "w", "frequency(w)")[rng.integers(3)]
    return Case(table, names, means, sds, sigma, is_conjugate, effects, weights, bool(rng.random() < 0.3))
