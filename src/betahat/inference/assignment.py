"""A joint test of balance: whether groups differ in some covariates by more than random assignment would make them.

The usual test, a robust F from regressing the group on the covariates, rejects far too often where covariates are
many for the clusters, or where a small group has none of a rare trait. This one takes its variance from the
assignment itself, and so estimates none from residuals (Hansen and Bowers, 2008).
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from betahat.inference.distributions import chi2_pvalue, f_pvalue
from betahat.numerics.arrays import Floats, Integers
from betahat.numerics.groups import group_sums, is_nested

_RANK = 1e-10  # an eigenvalue this far below the largest is rounding error


class Assignment(NamedTuple):
    """Each array has a place for each row, along its last axis."""

    covariates: Floats
    arms: Integers
    strata: Integers
    clusters: Sequence[Integers]  # for each way of clustering
    weights: Floats
    counts_rows: bool  # the weights do, as they also do if there are none


def joint_pvalue(rows: Assignment) -> float:
    """What was assigned is the coarsest cluster that lies in one group, or failing that the row.

    That leaves out weights that depend on the group, and any other clustering. Where there are such, the score test
    with a sandwich variance is made too, and the larger p-value is taken.
    """
    if not len(rows.arms):
        return math.nan
    arms, strata, *clusters = map(_renumbered, (rows.arms, rows.strata, *rows.clusters))
    x, dummies, w = rows.covariates, np.eye(arms.max() + 1)[1:, arms], rows.weights
    x = _whitened(_centred(x, strata, w), x)
    assigned = min((own for own in clusters if is_nested(own, own.max() + 1, arms)), key=np.max, default=None)
    if assigned is None:
        counts = w if rows.counts_rows else np.ones(len(w))
        pvalues = [_by_permutation(x * w / counts, dummies, strata, counts)]
    else:
        count, example = assigned.max() + 1, np.unique(assigned, return_index=True)[1]
        blocks = strata[example] if is_nested(assigned, count, strata) else np.zeros(count, dtype=np.intp)
        pvalues = [_by_permutation(group_sums(assigned, count, x * w), dummies[:, example], blocks, np.ones(count))]
    ways = [own for own in clusters if own is not assigned]
    ways += [] if rows.counts_rows else [np.arange(len(w)) if assigned is None else assigned]
    pvalues += [_by_sandwich(x * w, _centred(dummies, strata, w), own) for own in ways]
    return float(np.max(pvalues))


def _by_permutation(totals: Floats, dummies: Floats, blocks: Integers, counts: Floats) -> float:
    """With the k totals t and q dummies d of the units centred in each block b, T = Σ d ⊗ t has, over all
    reassignments within blocks, mean 0 and variance V = Σ_b (Σ dd') ⊗ (Σ tt') / (n_b − 1).

    With N = Σ (n_b − 1), T'V⁻¹T / N is Pillai's trace if there is one block, and is referred to F as that is.
    """
    d, sizes = _centred(dummies, blocks, counts), np.bincount(blocks, counts)
    t = _whitened(_centred(totals, blocks, counts), totals)
    if not (t.size and d.any()):
        return math.nan
    spreads = [group_sums(blocks, len(sizes), d * own * counts) / np.maximum(sizes - 1, 1) for own in d]
    variance = np.block([[(t * counts * own[blocks]) @ t.T for own in line] for line in spreads])
    statistic, rank = _quadratic(((d * counts) @ t.T).ravel(), variance)
    q, freedom = len(_whitened(d, dummies)), float((sizes - 1).sum())
    k = math.ceil(rank / q)
    most, trace = min(k, q), statistic / freedom
    if not rank or (df := most * (freedom - k - q + most)) <= 0:
        return math.nan
    return f_pvalue(trace / (most - trace) * df / rank, (rank, df)) if trace < most else 0.0


def _by_sandwich(x: Floats, d: Floats, groups: Integers) -> float:
    """(Σs)'(Σss')⁻¹(Σs) is χ², for the sums s of d ⊗ x in each group."""
    sums = np.vstack([group_sums(groups, groups.max() + 1, own * x) for own in d] or [np.zeros((0, 1))])
    statistic, rank = _quadratic(sums.sum(axis=1), sums @ sums.T)
    return chi2_pvalue(statistic, rank) if rank else math.nan


def _quadratic(total: Floats, variance: Floats) -> tuple[float, int]:
    """T'V⁻T, and the rank of V."""
    values, vectors = np.linalg.eigh(variance)
    kept = values > _RANK * values.max(initial=0)
    return float(np.sum((total @ vectors[:, kept]) ** 2 / values[kept])), int(kept.sum())


def _whitened(centred: Floats, raw: Floats) -> Floats:
    """Orthonormal rows with the same span, less any that centring has left as rounding error."""
    lengths = np.linalg.norm(centred, axis=1)
    kept = lengths > _RANK * np.linalg.norm(raw, axis=1)
    unit = centred[kept] / lengths[kept, None]
    values, vectors = np.linalg.eigh(unit @ unit.T)
    kept = values > _RANK * values.max(initial=0)
    return np.asarray((vectors[:, kept] / np.sqrt(values[kept])).T @ unit)


def _centred(x: Floats, groups: Integers, weights: Floats) -> Floats:
    totals = np.bincount(groups, weights)
    return np.asarray(x - (group_sums(groups, len(totals), x * weights) / totals)[:, groups])


def _renumbered(codes: Integers) -> Integers:
    return np.unique(codes, return_inverse=True)[1]
