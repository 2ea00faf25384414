"""A case's likelihood by the textbook, on dense columns with a dummy for every effect, differentiated numerically."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg, special

from agreement.likelihood.cases import TERMS
from likelihoods import logliks, sandwich_parts, selection_logliks


class Check(NamedTuple):
    step: np.ndarray  # Newton's, from the estimates that were given
    vcov: np.ndarray
    loglik: float | None
    nobs: int


def regressors(case, t):
    columns = [t.x, t.a, *(column for term in case.terms for column in TERMS[term](t))]
    has_intercept = not case.effects and case.method not in ("ologit", "oprobit")
    return np.nan_to_num(np.column_stack([*[np.ones(len(t))] * has_intercept, *columns]).astype(float))


def dummies(case, t):
    each = [pd.get_dummies(t[name], drop_first=j > 0, dtype=float) for j, name in enumerate(case.effects)]
    return np.hstack(each)


def conditional_logliks(t, X, offset):
    """For each person, by the sum over every set of rows that has the same total."""
    chosen, rivals, owners = [], [], []
    for j, own in enumerate(t.groupby("person").indices.values()):
        columns, y = np.column_stack([X, offset])[own], t.y.to_numpy()[own]
        chosen.append(y @ columns)
        rivals += [columns[list(rows)].sum(axis=0) for rows in combinations(range(len(y)), int(y.sum()))]
        owners += [j] * (len(rivals) - len(owners))
    chosen, rivals, owners = map(np.array, (chosen, rivals, owners))
    return lambda b: chosen @ np.append(b, 1) - np.log(np.bincount(owners, np.exp(rivals @ np.append(b, 1))))


def free_directions(case, names, count):
    if not case.is_restricted:
        return np.eye(count)
    rows = [["1[a]"], ["2[a]"]] if case.method == "mlogit" else [["x", "a"]]
    return linalg.null_space([np.isin(np.arange(count), [names.index(name) for name in row]) * 1.0 for row in rows])


def meat(case, t, scores, rows, parameters):
    """With the linear model's small-sample factors. `t` has a row for each score."""
    if case.vcov.startswith("HC"):
        return scores.T @ scores * (rows / (rows - parameters) if case.vcov == "HC1" else 1)
    ways, total = case.vcov[len("cluster(") : -1].split(", "), 0
    for some in (list(own) for size in (1, 2) for own in combinations(ways, size)):
        sums = pd.DataFrame(scores).groupby([t[way].to_numpy() for way in some]).sum().to_numpy()
        total = total - (-1) ** len(some) * sums.T @ sums
    if case.method != "clogit":  # an effect that is also a cluster counts as a constant
        parameters -= sum(t[way].nunique() - 1 for way in ways if way in case.effects)
    clusters = min(t[way].nunique() for way in ways)
    return total * clusters / (clusters - 1) * (rows - 1) / (rows - parameters)


def check(case, fit):
    t = case.sample()
    X, offset, params = regressors(case, t), t.o.to_numpy() * case.offset, fit.params.to_numpy()
    rows, k, y = len(t), len(params), t.y.to_numpy()
    if case.method == "heckman(twostep)":
        return two_steps(case, t, X, offset, params)
    if case.method == "clogit":
        by_row, t = conditional_logliks(t, X, offset), t.groupby("person", as_index=False).first()
    elif case.method == "heckman":
        W = np.column_stack([np.ones(rows), t.x, t.z])

        def by_row(own):
            return selection_logliks(y - offset, X, W, own)
    else:
        if case.effects:
            effects = sum(t[name].map(own) for name, own in fit.fixed_effects().items())
            params = np.append(params, np.linalg.lstsq(D := dummies(case, t), effects, rcond=None)[0])
            X = np.hstack([X, D])

        def by_row(own):
            return logliks(case.method, y, X, own, offset)

    free, w = free_directions(case, list(fit.params.index), len(params)), t.w.to_numpy()
    scores, bread = sandwich_parts(lambda move: by_row(params + free @ move), np.zeros(free.shape[1]), w)
    step, vcov = bread @ scores.sum(axis=0), bread
    if case.vcov == "HC3":
        below, here, above = (logliks(case.method, y, X, params, offset + move) for move in (-1e-4, 0, 1e-4))
        curvature = w * (2 * here - below - above) / 1e-8
        scores = scores / (1 - curvature * np.einsum("ni,ij,nj->n", X @ free, bread, X @ free))[:, None]
    if case.vcov != "classical":
        vcov = bread @ meat(case, t, scores, rows, free.shape[1]) @ bread
    return Check((free @ step)[:k], (free @ vcov @ free.T)[:k, :k], w @ by_row(params), rows)


def two_steps(case, t, X, offset, params):
    """Greene's (1981) covariance; or the sandwich of both steps' moments, with their expected derivatives."""
    W, seen, w, k = np.column_stack([np.ones(len(t)), t.x, t.z]), t.s.to_numpy(), t.w.to_numpy(), X.shape[1]
    z, slope, sign = W @ params[k:-1], params[-1], 2 * seen - 1
    mills = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi) / special.ndtr(sign * z)
    delta, columns = mills * (mills + sign * z), np.column_stack([X, mills]) * seen[:, None]
    errors = np.nan_to_num(t.y.to_numpy() - offset - columns @ np.append(params[:k], slope)) * seen
    scores = np.hstack([columns * errors[:, None], W * (sign * mills)[:, None]]) * w[:, None]
    information, coupling = (W.T * w * delta) @ W, -slope * (columns.T * w * delta) @ W
    bread = np.linalg.inv(np.block([[(columns.T * w) @ columns, coupling], [0 * coupling.T, information]]))
    if case.vcov == "classical":
        variance = (w @ errors**2 + slope**2 * (w * seen) @ delta) / (w @ seen)
        middle = linalg.block_diag((columns.T * w * (variance - slope**2 * delta)) @ columns, information)
    else:
        middle = meat(case, t, scores, len(t), len(params))
    bread = bread[[*range(k), *range(k + 1, len(params)), k]]
    return Check(bread @ scores.sum(axis=0), bread @ middle @ bread.T, None, len(t))
