"""Cluster scores with the residuals inflated for leverage: s_g = Q_g'(I − H_g)^−p e_g.

p = ½ is Bell and McCaffrey's (2002) CR2. p = 1 is CR3, the jackknife: for least squares, s_g is then the change in the
coefficients from leaving cluster g out. Everything is held in the eigenvectors of each H_g, where the power is plain.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from betahat.covariance.grouping import Grouping
from betahat.covariance.scores import ScoreBlock, Scores
from betahat.design.rows import MOST_BLOCK_CELLS, Matrix
from betahat.errors import DataError
from betahat.language.terms import Term
from betahat.numerics import hat_blocks, threads
from betahat.numerics.arrays import Floats, Integers, Mask
from betahat.numerics.hat_blocks import Stack, inflation
from betahat.numerics.iterative import LinearMap
from betahat.numerics.loadings import Loading, Loadings

if TYPE_CHECKING:
    from betahat.numerics.effect_hat import EffectHat

CR2_POWER, JACKKNIFE_POWER = 0.5, 1.0

_CLUSTERS_TO_A_STACK = 32  # with effects; the work for each grows with their number
_ROWS_TO_A_SHORTENING = 8  # in a block, for each row that it leaves
_FITTED = 1 - 1e-4  # a leverage that leaves a cluster no residual to speak of


class Crossing(NamedTuple):
    """Absorbed effects of which some reach across the clusters. Those nested in them alone would change nothing."""

    hat: "EffectHat"
    first_nested: bool

    @property
    def columns(self) -> int:
        """What they add to the width of the loadings."""
        dummies = self.hat.dummies
        return len(dummies.free) + (0 if self.first_nested else dummies.counts[0])


class Spectrum(NamedTuple):
    """A stack of clusters. The second axis of each array runs over the eigenvectors of H_g."""

    clusters: Integers
    leverages: Floats  # the eigenvalues of H_g
    basis: Floats  # Q_g
    residuals: Floats  # e_g
    copies: Floats  # of each cluster; more than 1 only where it is one of the observations that a row stands for

    def only(self, kept: Mask) -> "Spectrum":
        return Spectrum._make(values[kept] for values in self)


@dataclass(frozen=True, eq=False)
class AdjustedScores:
    """Contrasts are rows of weights on the wanted part of the basis."""

    grouping: Grouping
    power: float
    spectra: list[Spectrum]
    wanted: slice
    crossing: Crossing | None
    codes: Integers  # each row's cluster
    inflated: Floats | None  # (I − H_g)^−p Q_g for each row, where effects cross the clusters

    @cached_property
    def clusters(self) -> Integers:
        """The codes of those that are held, stack after stack."""
        return np.concatenate([stack.clusters for stack in self.spectra])

    @property
    def columns(self) -> int:
        """The width of the loadings."""
        return int(self.spectra[0].basis.shape[2]) + (self.crossing.columns if self.crossing else 0)

    @cached_property
    def copies(self) -> Floats:
        """In the order of `clusters`."""
        return np.concatenate([stack.copies for stack in self.spectra])

    def only(self, kept: Mask) -> "AdjustedScores":
        """Some of the clusters, marked in the order of `clusters`."""
        if kept.all():
            return self
        marks = np.split(kept, np.cumsum([len(stack.clusters) for stack in self.spectra])[:-1])
        pairs = zip(self.spectra, marks, strict=True)
        return replace(self, spectra=[stack.only(mark) for stack, mark in pairs if mark.any()])

    def sums(self, power: float) -> Floats:
        """s_g, as a column for each cluster, with the scores of each residual after those of the one before.

        It is times the root of the cluster's copies, so that sums of products count them all.
        """
        scores = [
            (stack.residuals * inflation(stack.leverages, power)[..., None]).mT @ stack.basis[..., self.wanted]
            for stack in self.spectra
        ]
        counted = np.concatenate(scores) * np.sqrt(self.copies)[:, None, None]
        return np.asarray(counted[np.argsort(self.clusters)].reshape(len(counted), -1).T)

    @cached_property
    def conventional_sums(self) -> Floats:
        """Q_g'e_g."""
        return self.sums(0.0)

    def directions(self, contrasts: Floats) -> list[Floats]:
        """(I − H_g)^−p Q_g C', for each stack."""
        return [
            inflation(stack.leverages, self.power)[..., None] * (stack.basis[..., self.wanted] @ contrasts.T)
            for stack in self.spectra
        ]

    def unseen(self, contrasts: Floats) -> float:
        """The largest share that any direction has in what single clusters fit exactly. No residual shows its error."""
        fitted = self._fitted_exactly @ contrasts.T
        return float(np.linalg.eigvalsh(fitted.T @ fitted)[-1])

    @cached_property
    def _fitted_exactly(self) -> Floats:
        return np.concatenate([stack.basis[stack.leverages > _FITTED][:, self.wanted] for stack in self.spectra])

    def loadings(self, contrasts: Floats) -> list[Loadings]:
        """Those of each contrast's adjusted direction, in the order of `clusters` and times the root of the copies."""
        pairs = zip(self.spectra, self.directions(contrasts), strict=True)
        regressors = np.concatenate([directions.mT @ stack.basis for stack, directions in pairs])
        regressors *= np.sqrt(self.copies)[:, None, None]
        loadings: list[Loadings] = []
        for j, contrast in enumerate(contrasts):
            parts = [Loading(regressors[:, j])]
            if self.crossing is not None and self.inflated is not None:
                hat, first_nested = self.crossing
                parts += hat.loadings(self.inflated @ contrast, self.codes, self.clusters, first_nested)
            loadings.append(parts)
        return loadings


def crossing_effects(scores: Scores, way: Term | None, sets: tuple[int, ...] | None = None) -> Crossing | None:
    """Of all the absorbed effects, or of some `sets` that include the first."""
    if (effects := scores.effects) is None:
        return None
    sets = tuple(range(len(effects.groups))) if sets is None else sets
    sample = scores.rows.whole("fixed effects").sample
    nested = effects.nested_in(sample.groups(way)) if way else ()
    if set(sets) <= set(nested):
        return None
    if scores.lines > 1:
        raise DataError(
            "With several equations, that covariance needs the absorbed effects to be nested in the clusters. "
            "Use cluster(), or enter the effects as factors."
        )
    return Crossing(effects.hat_of(sets), 0 in nested)


def adjust(
    scores: Scores, grouping: Grouping, power: float, crossing: Crossing | None, steps: int | None = None
) -> AdjustedScores:
    """With a limit on the Lanczos `steps` the power may be approximate, but all else is exact for what was applied."""
    rows, codes = _cluster_rows(scores, grouping, shorten=crossing is None)
    width, wanted = scores.width, scores.wanted
    inflated = None if crossing is None else np.empty_like(rows[:, :width][:, wanted], order="C")
    # Where each row is a cluster, its block of the effects' hat matrix is one number.
    alone = None if crossing is None or grouping.term is not None else crossing.hat.diagonal
    if (copies := _copies(scores, grouping)) is not None:
        rows /= np.sqrt(copies)[codes, None]
        alone = None if alone is None else alone / copies

    def effects_in(stack: Stack) -> LinearMap | None:
        if alone is not None:
            return partial(np.multiply, alone[stack.members, None])
        return None if crossing is None else crossing.hat.within(stack.members, stack.present)

    def spectrum(stack: Stack) -> Spectrum:
        taken = stack.take(rows)
        leverages, vectors = hat_blocks.diagonalised(taken[..., :width], effects_in(stack), steps)
        turned = vectors.mT @ taken
        basis, residuals = turned[..., :width], turned[..., width:]
        if inflated is not None:
            scaled, is_row = inflation(leverages, power)[..., None] * basis[..., wanted], stack.present > 0
            inflated[stack.members[is_row]] = (vectors @ scaled)[is_row]
        own = np.ones(len(stack.clusters)) if copies is None else copies[stack.clusters]
        return Spectrum(stack.clusters, leverages, basis, residuals, own)

    most = _CLUSTERS_TO_A_STACK if crossing is not None and alone is None else len(codes)
    spectra = threads.each(list(hat_blocks.stacks(codes, rows.shape[1], most)), spectrum)
    return AdjustedScores(grouping, power, spectra, wanted, crossing, codes, inflated)


def _copies(scores: Scores, grouping: Grouping) -> Floats | None:
    """Each row's count, where every observation is a cluster. Inside a larger one, a count acts as any weight does."""
    if grouping.term is not None or not scores.rows.weighting.counts_rows:
        return None
    parts: list[Floats] = scores.rows.fold(lambda block: [block.row_counts()], threads.extend)
    return np.concatenate(parts)


class _ClusterRows(NamedTuple):
    levels: "pd.Index[Any] | None"  # None if each row of the data stands alone
    rows: Floats
    codes: Integers

    def merge(self, other: "_ClusterRows") -> "_ClusterRows":
        rows = np.concatenate([self.rows, other.rows])
        if self.levels is None or other.levels is None:
            return _ClusterRows(None, rows, np.append(self.codes, other.codes + self.codes.max(initial=-1) + 1))
        levels, places = self.levels, np.arange(len(self.levels))
        if other.levels is not levels:  # from another table
            places, distinct = levels.append(other.levels).factorize()
            levels, places = pd.Index(distinct), places[len(levels) :]
        return _ClusterRows(levels, *hat_blocks.shortened(rows, np.append(self.codes, places[other.codes])))


def _cluster_rows(scores: Scores, grouping: Grouping, *, shorten: bool) -> tuple[Floats, Integers]:
    """The rows of [Q, e] and their clusters. Where only cross-products matter, a few rows stand for a long cluster."""
    term, lines = grouping.term, scores.lines
    block_lines = min(
        _ROWS_TO_A_SHORTENING * grouping.count * (scores.width + 1), MOST_BLOCK_CELLS // (scores.width + 1)
    )
    block_rows = max(block_lines, grouping.count * (scores.width + 1)) // max(lines, 1)

    def stacked(block: ScoreBlock) -> Floats:
        return np.vstack(block.factored())

    def of_table(matrix: Matrix[ScoreBlock]) -> _ClusterRows:
        groups = None if term is None else matrix.sample.groups(term)
        if groups is None or not shorten:
            rows = np.ascontiguousarray(matrix.gather(stacked).T)
            codes = np.arange(len(matrix.sample)) if groups is None else groups.codes
            return _ClusterRows(None, rows, codes.repeat(lines))

        def of_block(block: ScoreBlock) -> _ClusterRows:
            rows, codes = np.ascontiguousarray(stacked(block).T), groups.codes[block.positions].repeat(lines)
            return _ClusterRows(groups.levels, *hat_blocks.shortened(rows, codes))

        return matrix.fold(of_block, _ClusterRows.merge, at_least=block_rows)

    found = scores.rows.each_table(of_table, _ClusterRows.merge, [v.node for v in term.variables] if term else ())
    return found.rows, found.codes
