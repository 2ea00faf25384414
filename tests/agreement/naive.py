"""Textbook formulas on dense matrices, with a dummy for every level. It shares no code with betahat."""

from functools import reduce
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.linalg import inv


class Undefined(Exception):
    """The textbook formula has no value on this sample."""


class Answer(NamedTuple):
    nobs: int
    df_resid: int
    params: np.ndarray  # of x, then of d if it is there
    vcov: np.ndarray
    residuals: np.ndarray


def dummies(labels):
    return pd.get_dummies(labels).to_numpy(dtype=float)


def groups(table, effect):
    return table.groupby(effect.split(":")).ngroup().to_numpy()


def span(matrices, rows):
    """An orthonormal basis for all their columns."""
    matrix = np.hstack([np.zeros((rows, 0)), *matrices])
    lengths = np.linalg.norm(matrix, axis=0)
    u, s, _ = np.linalg.svd(matrix[:, lengths > 0] / lengths[lengths > 0], full_matrices=False)
    return u[:, s > 1e-10]


def beyond(basis, matrix):
    return matrix - basis @ (basis.T @ matrix)


def cluster_ways(vcov):
    return vcov.partition("(")[2][:-1].split(", ") if vcov.startswith(("cluster", "CR2")) else []


def sample_of(case, values):
    table, options = case.clean, case.options
    names = ["y", "x", *["d"] * bool(case.instruments), *cluster_ways(options["vcov"])]
    names += [name for effect in case.effects for name in effect.split(":")]
    keep = pd.concat([table[names], *values.values()], axis=1).replace(-np.inf, np.nan).notna().all(axis=1)
    if options["weights"]:
        keep &= table.w > 0
    if options["where"]:
        keep &= table["count"] < 110
    table, before = table[keep], None
    while len(table) != before:
        before = len(table)
        for effect in case.effects:
            table = table[table.groupby(effect.split(":")).y.transform("size") > 1]
    return table


def solve(case):
    atoms = {atom for term in case.terms for atom in term} | set(case.instruments)
    with np.errstate(divide="ignore"):
        values = {atom: atom.values(case.clean) for atom in atoms}
    table = sample_of(case, values)
    n, method, vcov = len(table), case.options["method"], case.options["vcov"]
    root = np.sqrt(table[["w"]].to_numpy()) if case.options["weights"] else np.ones((n, 1))

    def columns(atom):
        own = values[atom].loc[table.index]
        return dummies(own) if atom.is_factor else own.to_numpy(dtype=float).reshape(n, -1)

    def product(term):
        return reduce(lambda a, b: (a[:, :, None] * b[:, None]).reshape(n, -1), map(columns, term), root)

    effects = [dummies(groups(table, effect)) * root for effect in case.effects]
    absorbed = span(effects, n)
    controls = span([*effects, *[root] * case.intercept, *map(product, case.terms)], n)
    others = without(absorbed, controls)
    focus = table[["x", "d"] if case.instruments else ["x"]].to_numpy() * root
    units = np.linalg.norm(focus, axis=0)
    x = np.hstack([beyond(absorbed, focus / units), others])
    y = beyond(absorbed, (table.y - table["shift"] * case.offset).to_numpy() * root[:, 0])
    excluded = [product([atom]) for atom in case.instruments]
    z = without(absorbed, span([controls, focus[:, :1], *excluded], n))
    df = n - x.shape[1] - absorbed.shape[1]
    if df < 10:
        raise Undefined

    projected = z @ (z.T @ x)
    kappa = 1.0
    if method in ("liml", "fuller"):
        both = np.column_stack([x[:, 1], y / np.linalg.norm(y)])
        short, long = beyond(span([x[:, :1], others], n), both), beyond(z, both)
        kappa = np.linalg.eigvals(inv(long.T @ long) @ short.T @ short).real.min()
        kappa -= (method == "fuller") / (n - z.shape[1] - absorbed.shape[1])
    weighting = kappa * projected + (1 - kappa) * x
    if method == "gmm" and vcov != "classical" and z.shape[1] > x.shape[1]:
        first = y - x @ np.linalg.solve(projected.T @ x, projected.T @ y)
        moments = z.T @ (np.outer(first, first) * kernel(table, vcov)) @ z
        if not np.linalg.eigvalsh(moments)[0] > 1e-7 * np.linalg.eigvalsh(moments)[-1]:
            raise Undefined
        projected = weighting = z @ np.linalg.solve(moments, z.T @ x)
    bread = inv(weighting.T @ x)
    params = bread @ weighting.T @ y
    e = y - x @ params
    if vcov == "classical":
        covariance = bread * (e @ e) / df
    else:
        fitted = np.hstack([absorbed, span([projected], n)])
        adjusted = adjust(table, vcov, e, fitted @ fitted.T)
        middle = np.outer(adjusted, adjusted) * kernel(table, vcov) * correction(table, case, df)
        covariance = bread @ projected.T @ middle @ projected @ bread.T
    k = len(units)
    return Answer(n, df, params[:k] / units, covariance[:k, :k] / np.outer(units, units), e / root[:, 0])


def without(inner, outer):
    """An orthonormal basis for what `outer` spans beyond `inner`, which lies within it."""
    return np.linalg.svd(beyond(inner, outer), full_matrices=False)[0][:, : outer.shape[1] - inner.shape[1]]


def same(table, name):
    return table[name].to_numpy()[:, None] == table[name].to_numpy()


def kernel(table, vcov):
    """The weight of each pair of rows."""
    if ways := cluster_ways(vcov):
        return np.any([same(table, way) for way in ways], axis=0)
    if vcov.startswith(("HAC", "DK")):
        apart = np.abs(table.year.to_numpy()[:, None] - table.year.to_numpy())
        return (1 - apart / (int(vcov[-2]) + 1)).clip(0) * (same(table, "firm") if vcov.startswith("HAC") else 1)
    return np.eye(len(table))


def adjust(table, vcov, e, hat):
    if vcov in ("HC2", "HC3"):
        if np.diag(hat).max() > 1 - 1e-7:
            raise Undefined
        return e / (1 - np.diag(hat)) ** (0.5 if vcov == "HC2" else 1)
    if vcov.startswith("CR2"):
        values, vectors = np.linalg.eigh((np.eye(len(e)) - hat) * same(table, "firm"))
        kept = values > 1e-10
        return vectors[:, kept] @ (vectors[:, kept].T @ e / np.sqrt(values[kept]))
    return e


def correction(table, case, df):
    n, vcov = len(table), case.options["vcov"]
    if not vcov.startswith(("cluster", "DK")):
        return n / df if vcov.startswith(("HC1", "HAC")) else 1
    ways = cluster_ways(vcov) or ["year"]
    count = min(table[way].nunique() for way in ways)
    nested = [
        dummies(groups(table, effect))
        for effect in case.effects
        if any(table.groupby(groups(table, effect))[way].nunique().max() == 1 for way in ways)
    ]
    # As in fixest, Driscoll-Kraay counts every effect.
    spared = span(nested, n).shape[1] - 1 if nested and cluster_ways(vcov) else 0
    return count / (count - 1) * (n - 1) / (df + spared)
