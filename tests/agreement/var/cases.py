"""Seeded random VARs and VECMs, and the figures of a fit that are compared."""

from typing import NamedTuple

import numpy as np
import pandas as pd

import betahat as bh

STEPS, HAC_LAGS = 4, 3
COVARIANCES = ("classical", "classical", "HC0", "HC1", f"HAC({HAC_LAGS})", "cluster(g)")
_TERMS = {"0": [], "1": ["one"], "trend()": ["one", "t"], "x": ["one", "x"], "C(q) + x": ["one", "q1", "q2", "x"]}


class Case(NamedTuple):
    table: pd.DataFrame  # every period, with NaN for the series in a gap, and the terms of STEPS more
    series: list[str]
    terms: str
    order: int  # in levels
    rank: int | None  # None for a VAR
    vcov: str
    is_weighted: bool
    R: np.ndarray  # the restrictions R b = r
    r: np.ndarray

    @property
    def exogenous(self):
        return _TERMS[self.terms]

    @property
    def past(self):
        return self.table[:-STEPS]

    def fit(self, method=None):
        method = method or (f"var({self.order})" if self.rank is None else f"vecm({self.rank}, {self.order - 1})")
        rows = self.past.dropna().sample(frac=1, random_state=0)
        options = {"time": "t", "method": method, "vcov": self.vcov, "weights": "w" if self.is_weighted else None}
        fit = bh.fit(f"c({', '.join(self.series)}) ~ {self.terms}", rows, **options)
        sums = (" + ".join(f"({row[j]}) * b{j + 1}" for j in np.flatnonzero(row)) for row in self.R)
        text = ", ".join(f"{left} = {value}" for left, value in zip(sums, self.r, strict=True))
        return fit.restrict(text) if text else fit

    def __str__(self):
        return f"{self[1:7]}, {len(self.past.dropna())} rows, {len(self.r)} restrictions"


def make_case(seed, plain_share=0.3, gaps=True):
    """A plain one has no weights, gaps or restrictions."""
    rng = np.random.default_rng(seed)
    count, order, length = int(rng.integers(2, 5)), int(rng.integers(1, 5)), int(rng.integers(90, 250))
    terms, is_plain = str(rng.choice(list(_TERMS))), rng.random() < plain_share
    rank = int(rng.integers(1, count)) if rng.random() < 0.35 else None
    roots = np.where(np.arange(count) < (rank or rng.integers(count + 1)), rng.uniform(-0.5, 0.8, count), 1)
    path = rng.standard_t(6, (length + STEPS, count))
    for t in range(1, len(path)):
        path[t] += roots * path[t - 1]
    mixing = (np.eye(count) + 0.4 * rng.uniform(-1, 1, (count, count))) * 10 ** rng.uniform(-1, 1, count)
    table = pd.DataFrame(path @ mixing, columns=(series := list("abcd"[:count])))
    if gaps and not is_plain and rng.random() < 0.5:
        table.loc[rng.integers(10, length - 10, 3)] = np.nan
    t = np.arange(1, len(table) + 1)
    table = table.assign(t=t, one=1.0, x=rng.normal(size=len(t)), w=rng.uniform(0.3, 3, len(t)), g=t // 3, q=t % 3)
    table = table.assign(q1=1.0 * (table.q == 1), q2=1.0 * (table.q == 2))
    width = len(_TERMS[terms]) + (count * order if rank is None else rank + count * (order - 1))
    R = np.zeros((0 if is_plain else min(rng.integers(3), count * width - 2), count * width))
    for row, places in zip(R, rng.permutation(len(R.T))[: 2 * len(R)].reshape(-1, 2), strict=False):
        row[places] = 1, rng.choice([0, -1, 0.5])
    R = R[R.any(axis=1)]
    is_weighted = not is_plain and rng.random() < 0.5
    r = rng.choice([0, 0.1], len(R))
    return Case(table, series, terms, order, rank, str(rng.choice(COVARIANCES)), is_weighted, R, r)


def figures(case, fit):
    """Each is worked out only if it is asked for."""

    def forecast(column):
        return fit.forecast(STEPS, new=case.table[-STEPS:].drop(columns=case.series))[column]

    return {
        "params": lambda: fit.params,
        "vcov": lambda: fit.vcov,
        "std_errors": lambda: fit.std_errors,
        "sigma": lambda: fit.residual_covariance,
        "loglik": lambda: fit.loglik,
        "roots": lambda: fit.roots["modulus"],
        "responses": lambda: fit.impulse_responses(STEPS, draws=0)["estimate"],
        "shares": lambda: fit.variance_decomposition(STEPS),
        "forecasts": lambda: forecast("forecast"),
        "forecast_errors": lambda: forecast("std_error"),
        "vectors": lambda: fit.cointegrating_vectors["estimate"],
        "granger": lambda: fit.diagnose()["granger[b -> a]"].statistic,
        "autocorrelation": lambda: fit.diagnose(lags=2)["autocorrelation"].statistic,
        "normality": lambda: fit.diagnose()["normality"].statistic,
        "chosen": lambda: [case.fit("var(max=4)").orders_tried[own].idxmin() for own in ("aic", "hqic", "bic")],
    }
