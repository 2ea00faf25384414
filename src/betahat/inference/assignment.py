"""Tests of balance: whether groups differ in some covariates by more than random assignment would make them.

The usual test, a robust F from regressing the group on the covariates, rejects far too often where covariates are
many for the clusters, or where a small group has none of a rare trait. This one takes its variance from the
assignment itself, and so estimates none from residuals (Hansen and Bowers, 2008).
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from betahat.inference.distributions import chi2_pvalue, f_pvalue
from betahat.numerics.arrays import Floats, Integers
from betahat.numerics.groups import group_sums, is_nested

_RANK = 1e-10  # an eigenvalue this far below the largest is rounding error
_TIED = 1e-9  # so is a relative difference between two statistics that is this small
_MOST_REASSIGNED = 3_000  # units
_MOST_SKEWNESS = 0.2  # of a difference; a 5% robust test then has a size of 6%
_DRAWS, _BATCHES = 4_999, 25  # which leave a p-value of 0.05 a standard error of 0.003


class Assignment(NamedTuple):
    """Each array has a place for each row, along its last axis."""

    covariates: Floats
    arms: Integers
    strata: Integers
    clusters: Sequence[Integers]  # for each way of clustering
    weights: Floats
    counts_rows: bool  # the weights do, as they also do if there are none


class _Units(NamedTuple):
    """What was assigned: the coarsest cluster that lies in one group, or failing that the row."""

    totals: Floats
    dummies: Floats
    blocks: Integers
    counts: Floats


def joint_pvalue(rows: Assignment) -> float:
    return _pvalue(*_reduced(rows), _MOST_REASSIGNED) if len(rows.arms) else math.nan


def least_pvalue(rows: Assignment) -> float:
    """For one covariate, a floor under the p-value of its robust test. It is 0 unless the differences are skewed.

    A small group that lacks a rare trait shows no variance either, so the robust t is huge. By its Edgeworth expansion,
    an estimate of skewness γ adds about γ²/4 to the size of a 5% test. This test errs in the other tail, if at all.
    """
    units, sandwiches = _reduced(rows)
    return float(np.nan_to_num(_pvalue(units, sandwiches, 0))) if _skewness(units) > _MOST_SKEWNESS else 0.0


def _reduced(rows: Assignment) -> tuple[_Units, Iterator[float]]:
    """Reassignment leaves out weights that depend on the group, and any other clustering. Where there are such, the
    score test with a sandwich variance is made too. Its p-values follow the units, and wait until they are read.
    """
    arms, strata, *clusters = map(_renumbered, (rows.arms, rows.strata, *rows.clusters))
    x, dummies, w = rows.covariates, np.eye(arms.max() + 1)[1:, arms], rows.weights
    x = _whitened(_centred(x, strata, w), x)
    assigned = min((own for own in clusters if is_nested(own, own.max() + 1, arms)), key=np.max, default=None)
    if assigned is None:
        counts = w if rows.counts_rows else np.ones(len(w))
        units = _Units(x * w / counts, dummies, strata, counts)
    else:
        count, example = assigned.max() + 1, np.unique(assigned, return_index=True)[1]
        blocks = strata[example] if is_nested(assigned, count, strata) else np.zeros(count, dtype=np.intp)
        units = _Units(group_sums(assigned, count, x * w), dummies[:, example], blocks, np.ones(count))
    ways = [own for own in clusters if own is not assigned]
    ways += [] if rows.counts_rows else [np.arange(len(w)) if assigned is None else assigned]
    return units, (_by_sandwich(x, _centred(dummies, strata, w) * w, own) for own in ways)


def _pvalue(units: _Units, sandwiches: Iterator[float], most_reassigned: int) -> float:
    return float(np.max([_by_permutation(units, most_reassigned), *sandwiches]))


def _skewness(units: _Units) -> float:
    """The largest of any group's total, over all reassignments: its kth cumulant is about Σ_b (Σ dᵏ)(Σ tᵏ) / n_b."""
    totals, dummies, blocks, counts = units
    sizes = np.bincount(blocks, counts)

    def power_sums(x: Floats) -> list[Floats]:
        centred = _centred(x, blocks, counts)
        squares = centred * centred * counts
        return [group_sums(blocks, len(sizes), own) for own in (squares, squares * centred)]

    every = dummies if len(dummies) == 1 else np.vstack([dummies, 1 - dummies.sum(axis=0)])
    second, third = (d / sizes @ t.T for d, t in zip(power_sums(every), power_sums(totals), strict=True))
    return float((np.abs(third[second > 0]) / second[second > 0] ** 1.5).max(initial=0))


def _by_permutation(units: _Units, most_reassigned: int) -> float:
    """With the totals t and the dummies d of the units centred in each block b, T = Σ d ⊗ t has, over all
    reassignments within blocks, mean 0 and variance V = Σ_b (Σ dd') ⊗ (Σ tt') / (n_b − 1).

    Among many units T'V⁻T is χ². Among fewer, a skewed covariate spoils that, so reassignments are drawn.
    """
    totals, dummies, blocks, counts = units
    if is_drawn := counts.sum() <= most_reassigned:
        each = np.repeat(np.arange(len(blocks)), counts.astype(np.intp))
        totals, dummies, blocks, counts = totals[:, each], dummies[:, each], blocks[each], np.ones(len(each))
    d, sizes = _centred(dummies, blocks, counts), np.bincount(blocks, counts)
    t = _whitened(_centred(totals, blocks, counts), totals)
    if not (t.size and d.any()):
        return math.nan
    spreads = [group_sums(blocks, len(sizes), d * own * counts) / np.maximum(sizes - 1, 1) for own in d]
    root = _inverse_root(np.block([[(t * counts * own[blocks]) @ t.T for own in line] for line in spreads]))
    statistic, rank = float(np.square(root @ ((d * counts) @ t.T).ravel()).sum()), len(root)
    if not 0 < rank < (sizes - 1).sum() * len(d):  # with as many covariates as units, every assignment looks alike
        return math.nan
    if not is_drawn:
        return chi2_pvalue(statistic, rank)
    drawn = np.concatenate([np.square(own @ root.T).sum(axis=1) for own in _drawn(t, d, blocks)])
    return (1 + np.count_nonzero(drawn >= statistic * (1 - _TIED))) / (1 + len(drawn))


def _drawn(t: Floats, d: Floats, blocks: Integers) -> Iterator[Floats]:
    """T for many reassignments. The units are put in an order of their own, so that that of the rows has no effect."""
    t, d = t[:, np.lexsort([np.square(t).sum(axis=0), blocks])], d[:, np.lexsort([*d, blocks])]
    generator, blocks = np.random.default_rng(0), np.sort(blocks)
    for count in np.diff(np.linspace(0, _DRAWS, _BATCHES + 1, dtype=np.intp)):
        orders = np.argsort(blocks + generator.random((count, len(blocks))), axis=1)
        yield np.hstack([own[orders] @ t.T for own in d])


def _by_sandwich(x: Floats, d: Floats, groups: Integers) -> float:
    """(Σs)'(Σss')⁻(Σs), for the sums s of d ⊗ x in each group, referred to F on Satterthwaite's count of them."""
    count = groups.max() + 1
    if not (x.size and d.any()):
        return math.nan
    sums = np.vstack([group_sums(groups, count, own * x) for own in d])
    root, shares = _inverse_root(sums @ sums.T), np.bincount(groups, np.square(d).sum(axis=0))
    statistic, rank = float(np.square(root @ sums.sum(axis=1)).sum()), len(root)
    return f_pvalue(statistic / rank, (rank, shares.sum() ** 2 / (shares @ shares))) if rank else math.nan


def _inverse_root(variance: Floats) -> Floats:
    """R with R'R = V⁻, and as many rows as V has rank."""
    values, vectors = np.linalg.eigh(variance)
    kept = values > _RANK * values.max(initial=0)
    return np.asarray((vectors[:, kept] / np.sqrt(values[kept])).T)


def _whitened(centred: Floats, raw: Floats) -> Floats:
    """Orthonormal rows with the same span, less any that centring has left as rounding error."""
    lengths = np.linalg.norm(centred, axis=1)
    kept = lengths > _RANK * np.linalg.norm(raw, axis=1)
    unit = centred[kept] / lengths[kept, None]
    return np.asarray(_inverse_root(unit @ unit.T) @ unit)


def _centred(x: Floats, groups: Integers, weights: Floats) -> Floats:
    totals = np.bincount(groups, weights)
    return np.asarray(x - (group_sums(groups, len(totals), x * weights) / totals)[:, groups])


def _renumbered(codes: Integers) -> Integers:
    return np.asarray(np.cumsum(np.bincount(codes) > 0)[codes] - 1)
