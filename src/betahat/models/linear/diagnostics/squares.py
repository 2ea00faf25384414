"""The squared residuals that fixed effects leave, and a test of whether some columns explain them.

Take errors of one variance σ² and fourth cumulant κ, residuals e = M u, and A for the squares of M's entries. Then
E e_i² = σ² M_ii, and the squares have the covariance 2σ⁴ A + κ A². So a small group's squares are small and alike: two
rows alone in a group have the very same one. n R-squared takes them to be independent, and rejects far too often.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from betahat.design.effects import Effects
from betahat.design.rows import Matrix
from betahat.design.whitening import Whitened
from betahat.numerics.arrays import Floats

if TYPE_CHECKING:
    from betahat.numerics.absorb import Dummies

Columns = Callable[[Whitened], Floats]

_ROUNDING = 1e-8  # in a row's share of its group's weight
_MOST_EXACT = 1_000  # levels beside the largest effect; the exact leverage takes their cube in time
_PROBES = 32  # their noise is then small beside that of the squares themselves
_NO_VARIANCE = 1e-6  # of the score of a unit column, which is about 2 unless the effects cancel it
_LEAST_CUMULANT = -2.0  # that any distribution of variance 1 can have


class ChiSquared(NamedTuple):
    statistic: float
    df: int


class _PowerSums(NamedTuple):
    squares: float
    fourth_powers: float


class _Score(NamedTuple):
    value: Floats
    covariance: Floats

    def merge(self, other: "_Score") -> "_Score":
        return _Score(self.value + other.value, self.covariance + other.covariance)


def _probed_leverage(dummies: "Dummies") -> Floats:
    """The first set's part is exact. The others' is the mean square of what they add to a fit of random signs.

    For a projection P and independent signs z, E (Pz)_i² = P_ii.
    """
    first, weights, random = dummies.sets[0], dummies.row_weights(), np.random.default_rng(0)
    sums = [np.empty((count, _PROBES)) for count in dummies.counts]
    for j in range(_PROBES):
        signs = np.sqrt(weights) * random.choice([-1.0, 1.0], len(weights))
        for by_level, own in zip(sums, dummies.sums(signs), strict=True):
            by_level[:, j] = own
    fitted, _ = dummies.solve(sums)
    fitted[0] -= dummies.divided(sums[0])
    sets = list(zip(fitted, dummies.sets, strict=True))
    added = sum(sum(rows.take(by_level[:, j]) for by_level, rows in sets) ** 2 for j in range(_PROBES))
    exact = sum(values**2 / dummies.totals[0][places] for places, values in first.entries())
    return np.asarray(weights * (exact + added / _PROBES))


@dataclass(frozen=True, eq=False)
class Ties:
    """The matrix A, never built. For one effect it is exact: M_ij² = p_i p_j, for shares p of a group's weight.

    For several, each set ties its own rows in that way, and the ties are scaled until A's entries add up to the trace
    of M, as M = M² demands. That counts every tie as one within a group, which errs towards not rejecting.
    """

    dummies: "Dummies"
    kept: Floats  # M_ii: the share of an observation's error variance that the effects leave
    counts: Floats  # the observations in each row, all of which have its entries

    @classmethod
    def of(cls, effects: Effects, counts: Floats | None) -> "Ties":
        is_small = len(effects.dummies.free) <= _MOST_EXACT
        leverage = effects.hat.diagonal if is_small else _probed_leverage(effects.dummies)
        counts = np.ones(len(leverage)) if counts is None else np.array(counts)  # kept, so no view of the table
        return cls(effects.dummies, np.clip(1 - leverage / counts, 0, 1), counts)

    def total(self, values: Floats) -> float:
        """Over the observations."""
        return float(self.counts @ values)

    @cached_property
    def _factors(self) -> list[Floats]:
        """For each set, the t for which M_ij² = t_i t_j within a group."""
        kept = self.kept
        shares = (share / self.counts for share in self.dummies.shares())
        factors = [kept * share / np.maximum(1 - share, _ROUNDING) for share in shares]
        scale = np.sqrt(self.total(kept * (1 - kept)) / self._between_rows(factors))
        return [t * scale for t in factors]

    def _between_rows(self, factors: list[Floats]) -> float:
        """The sum of t_i t_j over the pairs of different rows in a group."""
        sets = zip(factors, self.dummies.codes, strict=True)
        return float(sum(np.square(np.bincount(codes, self.counts * t)).sum() - self.total(t * t) for t, codes in sets))

    @cached_property
    def power_sums(self) -> _PowerSums:
        """Of A's entries."""
        diagonal, factors = np.square(self.kept), [np.square(t) for t in self._factors]
        second = self.total(diagonal**2) + self._between_rows(factors)
        diagonal, factors = np.square(diagonal), [np.square(t) for t in factors]
        return _PowerSums(float(second), float(self.total(diagonal**2) + self._between_rows(factors)))

    def times(self, matrix: Matrix[Whitened], columns: Columns, count: int) -> Callable[[Whitened, Floats], Floats]:
        """From a block and its `count` columns, its rows of A times those columns."""
        sets = [
            (factor, codes, np.zeros((count, levels)))
            for factor, codes, levels in zip(self._factors, self.dummies.codes, self.dummies.counts, strict=True)
        ]
        for rows in matrix.spans():
            values = columns(matrix.block(rows))
            for factor, codes, sums in sets:
                for total, column in zip(sums, values * (factor[rows] * self.counts[rows]), strict=True):
                    np.add.at(total, codes[rows], column)
        diagonal = self.kept**2 - sum(factor**2 for factor in self._factors)

        def product(block: Whitened, values: Floats) -> Floats:
            rows = block.positions
            within = sum(factor[rows] * sums.take(codes[rows], axis=1) for factor, codes, sums in sets)
            return np.asarray(diagonal[rows] * values + within)

        return product


def score_test(matrix: Matrix[Whitened], ties: Ties, squares: Floats, columns: Columns, count: int) -> ChiSquared:
    """The statistic s'V⁻s for the score s = Z'e², whose covariance is V = Z'(2A + κA²)Z, and the rank of V.

    The squares are scaled to σ = 1. The `count` columns Z are orthonormal and of mean 0, with M_ii for weights.
    κ is estimated from E Σ e⁴ = 3 Σ M_ii² + κ Σ A_ij².
    """
    kept, tie = ties.kept, ties.times(matrix, columns, count)
    cumulant = max(_LEAST_CUMULANT, ties.total(squares**2 - 3 * kept**2) / ties.power_sums.squares)

    def of_block(block: Whitened) -> _Score:
        tied = tie(block, z := columns(block))
        counted = block.for_observations(tied)
        value = z @ (ties.counts[block.positions] * squares[block.positions])
        return _Score(value, block.for_observations(2 * z + cumulant * tied) @ counted.T)

    score = matrix.fold(of_block, _Score.merge)
    variances, directions = np.linalg.eigh(score.covariance)
    whiten = (directions / np.sqrt(np.maximum(variances, _NO_VARIANCE))).T[variances > _NO_VARIANCE]
    if not (df := len(whiten)):
        return ChiSquared(0.0, 0)
    pulls = matrix.gather(lambda block: np.square(whiten @ tie(block, columns(block))).sum(axis=0))
    statistic = np.square(whiten @ score.value).sum()
    nobs = matrix.sample.nobs
    ratio = variance_ratio(_cumulant_of_squares(ties, squares), nobs, ties.total(pulls), ties.total(pulls**2), df)
    return ChiSquared(drawn_in(float(statistic), df, ratio), df)


def _cumulant_of_squares(ties: Ties, squares: Floats) -> float:
    """The fourth cumulant of the squared errors: the same estimate as κ's, with e² − M_ii for e and A for M."""
    deviations, kept = np.square(squares - ties.kept), np.square(ties.kept)
    variance = ties.total(deviations) / ties.total(kept)
    return ties.total(deviations**2 - 3 * variance**2 * kept**2) / ties.power_sums.fourth_powers


def drawn_in(statistic: float, df: int, ratio: float) -> float:
    """Towards its mean, until a statistic with this `variance_ratio` has the variance of chi-squared."""
    return df + (statistic - df) / float(np.sqrt(ratio))


def variance_ratio(cumulant: float, nobs: int, pulls: float, squared_pulls: float, df: int) -> float:
    """A statistic's variance over chi-squared's. Heavy tails raise it, where a few rows have much of the pull.

    A quadratic form in independent terms has the variance 2 df + κ₄ Σ h², for its diagonal h: the pulls. Here the
    terms are the squared errors. Only the unevenness of h counts, since estimating V takes out the rest.
    """
    unevenness = squared_pulls - (1 + 2 / df) * pulls**2 / nobs
    return 1 + max(float(cumulant), 0) * max(float(unevenness), 0) / (2 * df)
