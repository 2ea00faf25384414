"""Random event studies, and Sun and Abraham's regression on dense matrices, with a dummy for each cell and level."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import null_space

import betahat as bh
from agreement import naive

NEVER = 1000
WEIGHTS = (None, "w", "frequency(w)", "sampling(w)")
COVARIANCES = ("classical", "HC0", "HC1", "HC2", "HC3", "cluster(firm)", "cluster(group)", "CR2(firm)", "DK(2)")


class Case(NamedTuple):
    table: pd.DataFrame
    effects: tuple[str, str]
    has_offset: bool
    options: dict
    restriction: dict[str, float]  # weights on names, whose sum is set to 1

    def fit(self):
        formula = f"y ~ event(on) + x{' + offset(o)' * self.has_offset} | {' + '.join(self.effects)}"
        fit = bh.fit(formula, self.table, unit="firm", time="year", **self.options)
        claim = " + ".join(f"{weight} * {name}" for name, weight in self.restriction.items())
        return fit.restrict(f"{claim} = 1") if claim else fit

    @property
    def used(self):
        """Less the always treated; and if none is never treated, the periods in which all are."""
        table = self.table[self.table.start > 0].dropna()
        return table[table.year < table.start.max()]


def make_table(rng):
    """Two controls, one in each region, have every period, and each treated firm has its periods −1 and 0."""
    periods = int(rng.integers(5, 10))
    cohorts = np.sort(rng.choice(np.arange(1, periods), rng.integers(2, 5), replace=False))
    last = NEVER if rng.random() < 0.7 or cohorts[-1] < 3 else cohorts[-1]
    treated = cohorts[cohorts < last]
    sizes = rng.integers(rng.choice([1, 4]), 7, len(treated))
    starts = np.concatenate([[last] * rng.integers(4, 12), np.repeat(treated, sizes), [0] * rng.integers(3)])
    firm, year = np.divmod(np.arange(len(starts) * periods), periods)
    since, (x, o, e) = year - starts[firm].astype(int), rng.normal(size=(3, len(firm)))
    table = pd.DataFrame({"firm": firm, "year": year, "start": year - since, "on": since >= 0, "o": o})
    table = table.assign(x=x + year / 3, region=firm % 2, group=firm // 2, w=rng.integers(1, 4, len(firm)))
    table["y"] = table.on * (since + 5 / (1 + table.start)) + table.x + np.sin(firm) + e * (1 + firm % 3)
    is_spare = (firm > 1) & (year > 1) & ~np.isin(since, [-1, 0])
    table["y"] = table.y.mask(is_spare & (rng.random(len(firm)) < 0.03))
    return table[~is_spare | (rng.random(len(firm)) > rng.choice([0, 0.2]))].sample(frac=1, random_state=rng)


def make_case(seed, weights=WEIGHTS, covariances=COVARIANCES, restricted=0.3):
    rng = np.random.default_rng(seed)
    options = {"weights": weights[rng.integers(len(weights))], "vcov": str(rng.choice(covariances))}
    if options["weights"] == "sampling(w)" and options["vcov"] == "classical":
        options["vcov"] = "HC1"
    restriction = [{"att": 2}, {"event[0]": 1, "x": -3}][rng.integers(2)] if rng.random() < restricted else {}
    effects = ("firm", str(rng.choice(["year", "region:year"])))
    return Case(make_table(rng), effects, bool(rng.random() < 0.3), options, restriction)


class Answer(NamedTuple):
    nobs: int
    df_resid: int
    params: pd.Series  # with att
    vcov: np.ndarray


def solve(case):
    table, weights, vcov = case.used, case.options["weights"], case.options["vcov"]
    if weights == "frequency(w)":
        table = table.loc[table.index.repeat(table.w)].reset_index()
    w = table.w.to_numpy() if weights in ("w", "sampling(w)") else np.ones(len(table))
    root, since = np.sqrt(w)[:, None], table.year - table.start
    has_cell = (table.start <= table.year.max()) & (since != -1)
    cells = sorted(set(zip(since[has_cell], table.start[has_cell], strict=True)))
    dummies = np.column_stack([(since == period) & (table.start == start) for period, start in cells])
    sizes, periods = w @ dummies, np.array(cells)[:, 0]
    members = {f"event[{period}]": periods == period for period in np.unique(periods)} | {"att": periods >= 0}
    shares = pd.DataFrame({name: np.append(own * sizes / (own @ sizes), 0) for name, own in members.items()})
    shares["x"] = np.eye(len(cells) + 1)[-1]

    absorbed = naive.span([naive.dummies(naive.groups(table, own)) * root for own in case.effects], len(table))
    x = naive.beyond(absorbed, np.column_stack([dummies, table.x]) * root)
    y = naive.beyond(absorbed, (table.y - table.o * case.has_offset).to_numpy() * root[:, 0])
    base, free = np.zeros(x.shape[1]), np.eye(x.shape[1])
    if case.restriction:
        row = shares[list(case.restriction)].to_numpy() @ list(case.restriction.values())
        base, free = row / (row @ row), null_space(row[None])
    solver = free @ np.linalg.pinv(x @ free)
    params, df = base + solver @ (y - x @ base), len(table) - free.shape[1] - absorbed.shape[1]
    e, influence = y - x @ params, shares.to_numpy().T @ solver
    if vcov == "classical":
        middle = np.eye(len(e)) * (e @ e) / df
    else:
        adjusted = naive.adjust(table, vcov, e, absorbed @ absorbed.T + x @ solver)
        middle = np.outer(adjusted, adjusted) * naive.kernel(table, vcov) * naive.correction(table, case, df)
    return Answer(len(table), df, params @ shares, influence @ middle @ influence.T)
