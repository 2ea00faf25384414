"""Tests that some moments have mean zero, as the model says, allowing for its estimated parameters.

A row has a few residuals r, whose covariance under the model is Ω. Its scores are Xr, and the moments are Zr. The
derivative of a moment in the parameters is minus its covariance with the scores (Newey, 1985), so the test is of what
the scores leave of the moments, as in a score test for adding Z. Ω is never estimated from the residuals' own
products, which is what makes the outer-product forms reject far too often.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from betahat.covariance.scores import ScoreBlock, Scores
from betahat.design.blocks import Stretch
from betahat.design.effects import Effects
from betahat.design.rows import Rows
from betahat.inference.distributions import Numbers
from betahat.models.likelihood.absorbed.held import LEAST_CURVATURE
from betahat.models.likelihood.indexes import Index, IndexBlock, values_of, weighted_products
from betahat.models.likelihood.maximum import Maximum
from betahat.models.likelihood.scores import LikelihoodScoreBlock, Sandwich
from betahat.numerics.arrays import Floats, Integers
from betahat.numerics.derivatives import Derivatives
from betahat.numerics.threads import add_each

_SPANNED = 1e-9  # of a moment's variance. If the scores and the other moments leave less, that is rounding


class RowMoments(NamedTuple):
    """Of one block of rows, with no weights applied."""

    residuals: Sequence[Floats]
    covariance: Callable[[int, int], Floats]  # Ω_ab, for b ≤ a
    model: Sequence[tuple[int, Index]]  # X, in parts that each multiply one residual. Effects multiply the first
    indexes: Sequence[Floats]  # those that a link test is of, which the first few residuals are the scores of
    tested: Sequence[tuple[int, Floats]] = ()  # Z, likewise in parts
    inflation: Numbers = 1.0  # of Ω, under a robust covariance and a model of the mean alone


# From a block, and its indexes at the estimates. It travels to the rows.
MomentsOf = Callable[[IndexBlock, Sequence[Floats]], RowMoments]


def at_estimates(point: Floats, block: IndexBlock) -> list[Floats]:
    return values_of(block.indexes, point, block.offset)


class Sums(NamedTuple):
    """Over the model's parameters, and then the moments."""

    gradient: Floats
    information: Floats  # Σ w [X Z] Ω [X Z]'
    variance: Floats  # the same with w² and any inflation, for a robust covariance
    sizes: Floats  # each moment's own variance, before any effects are taken out

    def step(self, root: Floats) -> Floats:
        """Newton's, along directions in which the information is the identity."""
        return np.asarray(root @ (root.T @ self.gradient))


@dataclass(frozen=True, eq=False)
class Efficient:
    """The moments less what the scores explain, in a basis that makes the information the identity."""

    root: Floats  # the directions of the free parameters, and then those of the moments
    count: int  # of the latter
    sums: Sums
    sandwich: Callable[[Floats], Sandwich]  # of the scores along some such root
    inflation: float = 1.0  # of the variance that the model gives them

    @classmethod
    def of(cls, free: Floats, sums: Sums, sandwich: Callable[[Floats], Sandwich]) -> "Efficient":
        """`free` has the directions in which the parameters were estimated, with an information near 1."""
        information, k = sums.information, len(free)
        own = np.vstack([free, np.zeros((len(sums.sizes), free.shape[1]))])
        own = own @ _whitening(own.T @ information @ own)
        added = np.eye(len(information))[:, k:] / np.sqrt(np.where(sums.sizes > 0, sums.sizes, np.inf))
        added -= own @ (own.T @ information @ added)
        added = added @ _whitening(added.T @ information @ added)
        return cls(np.hstack([own, added]), added.shape[1], sums, sandwich)

    def inflated(self, factor: float) -> "Efficient":
        return replace(self, inflation=factor)

    @cached_property
    def robust(self) -> Sandwich:
        return self.sandwich(self.root)

    def contrasts(self, chosen: Sequence[int] | None = None) -> Floats:
        """Orthonormal ones, for all the moments; or for the coefficients of some, with the others left free."""
        rows = np.eye(self.root.shape[1])[self.root.shape[1] - self.count :]
        if chosen is None:
            return rows
        sizes = self.sums.sizes
        coefficients = (self.root[len(self.root) - len(sizes) :] * np.sqrt(sizes)[:, None])[list(chosen)]
        return np.asarray(_whitening(coefficients @ coefficients.T).T @ coefficients)

    def discrepancy(self, contrasts: Floats) -> Floats:
        return np.asarray(contrasts @ self.root.T @ self.sums.gradient)

    def variance(self, contrasts: Floats) -> Floats:
        """Of that, if the rows are independent and the weights do not count them."""
        directions = contrasts @ self.root.T
        return np.asarray(directions @ self.sums.variance @ directions.T)

    @property
    def left(self) -> float:
        """Of a single moment: the variance that the scores leave it."""
        return float(self.root[-1, -1] ** -2) if self.count else 0.0

    @property
    def is_positive(self) -> bool:
        """Of a single moment."""
        return bool(self.sums.step(self.root)[-1] > 0)


def _whitening(variance: Floats) -> Floats:
    values, vectors = np.linalg.eigh(variance)
    return np.asarray(vectors[:, values > _SPANNED] / np.sqrt(values[values > _SPANNED]))


def efficient(fit: Maximum, moments_of: MomentsOf) -> Efficient:
    """One pass. A robust covariance takes more, once it is asked for."""
    scores, k = fit.scores, len(fit.optimum.root)
    rows, effects = scores.blocks.map(partial(_lines, moments_of, scores.point, k)), None
    if fit.effects:
        effects = _absorbing(fit.effects, rows)
        rows = rows.map(partial(_net, effects))
    sums = Sums(*rows.fold(_Lines.sums, add_each))

    def sandwich(root: Floats) -> Sandwich:
        lines = int(rows.fold(lambda block: len(block.parts), max))
        leveraged = effects if lines == 1 else None  # their leverage is known only where a row has one residual
        own = _MomentScores(rows, root, sums.step(root), lines, fit.nobs, scores.typical, leveraged)
        return Sandwich(fit.covariance.meat(own), np.eye(root.shape[1]))

    return Efficient.of(fit.optimum.root, sums, sandwich)


class _Columns(NamedTuple):
    """All the columns that multiply one residual."""

    places: Integers
    columns: Floats


@dataclass(frozen=True, eq=False)
class _Lines(Stretch):
    moments: RowMoments
    parts: Sequence[_Columns]
    width: int

    def sums(self) -> list[Floats]:
        (residuals, covariance, _, _, tested, inflation), weights = self.moments, self.row_weights()
        is_plain, each = self.weights is None and np.isscalar(inflation), self.observation_weights()
        gradient, products = np.zeros(self.width), np.zeros((2, self.width, self.width))
        for a, (places, columns) in enumerate(self.parts):
            gradient[places] += np.dot(columns, weights * residuals[a])
            for b, other in enumerate(self.parts[: a + 1]):
                if not (factor := weights * covariance(a, b)).any():
                    continue
                found = weighted_products(columns, factor, other.columns)
                again = found if is_plain else weighted_products(columns, factor * each * inflation, other.columns)
                products[:, places[:, None], other.places] += np.array([found, again]) / (2 if a == b else 1)
        sizes = np.concatenate([np.dot(np.square(columns), weights * covariance(a, a)) for a, columns in tested])
        return [gradient, *(products + products.transpose(0, 2, 1)), sizes]

    def scores(self, root: Floats, step: Floats) -> ScoreBlock:
        """Once a Newton `step` has fitted the moments, or a real departure would pass for variance, and hide."""
        residuals, covariance = self.moments[:2]
        found = Derivatives(residuals[0], residuals, lambda a, b: -covariance(a, b))
        moves = [np.dot(step[part.places], part.columns) for part in self.parts]
        left = [own + sum(found.mixed(a, b) * move for b, move in enumerate(moves)) for a, own in enumerate(residuals)]
        found = found._replace(first=left).times(self.row_weights())
        ends = pairwise([0, *accumulate(len(part.places) for part in self.parts)])
        indexes = tuple(Index(slice(*own), part.columns) for own, part in zip(ends, self.parts, strict=True))
        stacked = np.vstack([root[part.places] for part in self.parts])
        return LikelihoodScoreBlock(self.sample, self.positions, self.weights, indexes, found, stacked)


def _lines(moments_of: MomentsOf, point: Floats, width: int, block: IndexBlock) -> _Lines:
    moments = moments_of(block, at_estimates(point, block))
    pieces = [(a, np.arange(width)[index.places], index.columns) for a, index in moments.model]
    for a, columns in moments.tested:
        pieces.append((a, np.arange(width, width := width + len(columns)), columns))
    parts = [
        _Columns(
            np.concatenate([np.arange(0), *(places for a, places, _ in pieces if a == own)]),
            np.vstack([np.empty((0, block.count)), *(columns for a, _, columns in pieces if a == own)]),
        )
        for own in range(len(moments.residuals))
    ]
    return _Lines(block.sample, block.positions, block.weights, moments, parts, width)


def _absorbing(effects: Effects, rows: Rows[_Lines]) -> Effects:
    """The effects D have the scores Dr₀. Their coefficients in a regression of all the other scores and moments."""

    def with_first(block: _Lines) -> Floats:
        """Each one's covariance with r₀, and last the variance of that."""
        found = np.zeros((block.width + 1, block.count))
        for a, (places, columns) in enumerate(block.parts):
            found[places] += columns * block.moments.covariance(a, 0)
        found[-1] = block.moments.covariance(0, 0)
        return found * block.row_weights()

    *crossed, variances = rows.whole("absorbing fixed effects").gather(with_first)
    dummies = effects.dummies.reweighted(variances := np.maximum(variances, LEAST_CURVATURE))
    sums = [np.column_stack(own) for own in zip(*map(dummies.sums, crossed), strict=True)]
    lengths = np.sqrt([own @ (own / variances) for own in crossed])
    return replace(effects, dummies=dummies, fitted=tuple(dummies.solve(sums, lengths)[0]))


def _net(effects: Effects, block: _Lines) -> _Lines:
    columns = -effects.in_rows(block.positions)
    first, *others = block.parts
    columns[first.places] += first.columns
    return replace(block, parts=[_Columns(np.arange(block.width), columns), *others])


@dataclass(frozen=True, eq=False)
class _MomentScores(Scores):
    blocks: Rows[_Lines]
    root: Floats
    step: Floats
    residuals: int  # to a row
    nobs: int
    size: float
    effects: Effects | None

    @cached_property
    def rows(self) -> Rows[ScoreBlock]:
        scores = partial(_Lines.scores, root=self.root, step=self.step)
        return self.blocks.map(scores, cells=self.residuals * self.width)

    @property
    def lines(self) -> int:
        return self.residuals

    @property
    def width(self) -> int:
        return int(self.root.shape[1])

    @property
    def typical(self) -> float:
        return self.size

    @property
    def df(self) -> float:
        return math.inf

    def classical_root(self) -> float:
        return 1.0
