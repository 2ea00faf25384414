"""A distribution confined to where some inequalities hold: their probability, and independent draws from within.

Tilting draws from the box that they make at each σ, however rare it is. Any left over are checked on those draws.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from betahat.errors import HypothesisError
from betahat.inference.distributions import Numbers
from betahat.inference.posterior import Chance
from betahat.models.bayes.confinement import Confinement, confinement
from betahat.models.bayes.given_sigma import GivenSigma
from betahat.models.bayes.marginals import Marginals, Sampled
from betahat.models.bayes.posterior import FEWEST_DRAWS, MOST_DRAWS, USUAL, Coordinates, Distribution, Exact, Simulation
from betahat.models.bayes.quadrature import DEPTH, FARTHEST, SigmaGrid, sigma_grid
from betahat.models.bayes.region import Region, holds, region_text
from betahat.numerics import tilting
from betahat.numerics.arrays import Floats, Mask
from betahat.numerics.triangular import norms, thin_qr, triangle_by_blocks

_SPANNED = 1e-10  # of a function's length; what other rows leave of it is then rounding
_SCOUT_STEP = 0.25  # in t, of the first look for where the box has its mass
_LOOSE_BOUND = 1e-2  # by which a log-weight may pass its bound, before the draws cannot be called exact
_LEAST_ACCEPTED = 0.002  # of the proposals
_MOST_PROPOSALS = 20  # times the usual count of draws, for a summary


class _Proposed(NamedTuple):
    drawn: Coordinates
    weights: Floats  # over their bound, and 0 outside the region


class _Tilted(NamedTuple):
    """The box at each node of a grid of σ."""

    grid: SigmaGrid
    box: tilting.Box
    orthonormal: Floats
    tilts: Floats
    bounds: Floats  # on the log-weights


@dataclass(frozen=True, eq=False)
class Truncated(Distribution):
    whole: Exact
    region: Region
    simulation: Simulation = USUAL  # of its probability

    @property
    def given(self) -> GivenSigma:
        return self.whole.given

    @cached_property
    def df(self) -> float:
        """Each direction that is bounded on both sides can no longer grow with σ, which thins σ's own tail."""
        held = self._confinement.bounded[:, : self.given.kernel.scale_free]
        return self.whole.df + (int(np.linalg.matrix_rank(held)) if held.size else 0)

    def tails(self, contrasts: Floats, noise: Numbers = 0.0) -> Floats:
        """A combination of the bounded rows has every moment."""
        tails, bounded = super().tails(contrasts, noise), self._confinement.bounded
        if not len(bounded):
            return tails
        basis = thin_qr(bounded.T)[0]
        is_bounded = norms(contrasts.T - basis @ (basis.T @ contrasts.T)) <= _SPANNED * norms(contrasts.T)
        return np.where(is_bounded & (np.asarray(noise) == 0), np.inf, tails)

    # Proposals

    @cached_property
    def _if_possible(self) -> Confinement | None:
        return confinement(self.region, self.given, self.whole.grid.mode)

    @property
    def _confinement(self) -> Confinement:
        if self._if_possible is None:
            raise HypothesisError(
                f"The restrictions cannot hold together with {region_text(self.region)}. Drop one.",
                self.region[-1].span,
            )
        return self._if_possible

    def _box(self, nodes: Floats) -> tuple[tilting.Box, Floats]:
        return self._confinement.boxes(*self.given.moments(nodes))

    @cached_property
    def _tilted(self) -> _Tilted:
        """The grid is of σ's density times the bound on the box's probability. A rare box moves the mass to other σ."""
        whole, density, count = self.whole, self.given.log_density, self.given.kernel.count
        scouts = whole.grid.mode + np.arange(0, DEPTH, _SCOUT_STEP)
        with np.errstate(all="ignore"):
            heights = density(scouts)
            scouts = scouts[heights >= heights[0] + tilting.untilted_value(self._box(scouts[:1])[0])[0]]
            floor = np.nanmax(density(scouts) + tilting.untilted_value(self._box(scouts)[0])) - 2 * DEPTH
            span = np.arange(whole.grid.mode, FARTHEST, _SCOUT_STEP)
            reach = (
                span[density(span) >= floor - count * _SCOUT_STEP**2].max(initial=whole.grid.nodes[-1]) + _SCOUT_STEP
            )

        saddles: dict[float, tuple[Floats, float]] = {}  # by node, since the grid keeps some of those that it tries

        def log_density(nodes: Floats) -> Floats:
            tilts, bounds = tilting.saddle(self._box(nodes)[0])
            saddles.update(zip(nodes.tolist(), zip(tilts, bounds, strict=True), strict=True))
            return density(nodes) + bounds

        grid = sigma_grid(log_density, whole.lowest, min(reach, FARTHEST), count, self.df)
        tilts, bounds = map(np.array, zip(*(saddles[node] for node in grid.nodes.tolist()), strict=True))
        return _Tilted(grid, *self._box(grid.nodes), tilts, bounds)

    def _in_boxes(self, count: int, random: np.random.Generator) -> Iterator[tuple[int, Floats, Floats]]:
        """For each node that is drawn: its place, its proposals x, and their weights over their bound."""
        grid, box, _, tilts, bounds = self._tilted
        for j, size in enumerate(random.multinomial(count, grid.weights).tolist()):
            if size:
                x, log_weights = tilting.proposals(box.only(j), tilts[j], size, random)
                if not log_weights.max() - bounds[j] < _LOOSE_BOUND:
                    raise self._too_rare()
                yield j, x, np.exp(log_weights - bounds[j])

    def _propose(self, count: int, random: np.random.Generator) -> _Proposed:
        """The box fixes Q'ε. The rest of ε is independent of that."""
        orthonormal, (means, sds) = self._tilted.orthonormal, self.given.moments(self._tilted.grid.nodes)
        z, weights, done = np.empty((means.shape[1], count)), np.empty(count), 0
        for j, x, own in self._in_boxes(count, random):
            errors, some = self.given.normals(len(own), random), slice(done, done + len(own))
            errors += orthonormal[j] @ (x - orthonormal[j].T @ errors)
            errors *= sds[j, :, None]
            z[:, some], weights[some], done = errors, own, some.stop
            z[:, some] += means[j, :, None]
        drawn = self.with_sigma(z, random)
        if left_over := self._confinement.left_over:
            weights *= holds(left_over, self.as_draws(drawn, random))[0]
        return _Proposed(drawn, weights)

    def _too_rare(self) -> HypothesisError:
        return HypothesisError(
            f"Too few draws satisfy {region_text(self.region)} to work with. Check that these can hold together, and "
            "state them as linear inequalities of which none follows from the others.",
            self.region[-1].span,
        )

    # Its probability

    @cached_property
    def _acceptance(self) -> Chance:
        """The mean weight. With one row and nothing left over, every weight is its bound."""
        rows, _, _, left_over = self._confinement
        if len(rows) <= 1 and not left_over:
            return Chance(0.0)
        random = np.random.default_rng(self.simulation.seed)
        if left_over:
            count = self.simulation.draws or self.usual_count(sum(own.cost for own in left_over))
            weights = self._propose(count, random).weights
        else:
            count = self.simulation.draws or MOST_DRAWS
            weights = np.concatenate([own for _, _, own in self._in_boxes(count, random)])
        if not (mean := float(weights.mean())):
            return Chance(-math.inf, 0.0, count)
        return Chance(math.log(mean), float(weights.std()) / mean / math.sqrt(count), count)

    @cached_property
    def chance(self) -> Chance:
        """Of the region, under the whole distribution."""
        if self._if_possible is None:
            return Chance(-math.inf)
        of_box = 0.0
        if len(self._confinement.rows):
            of_box = self._tilted.grid.log_integral() - self.whole.grid.log_integral()
        return self._acceptance._replace(log=min(0.0, of_box + self._acceptance.log))

    @property
    def is_drawable(self) -> bool:
        return self._if_possible is not None and self._acceptance.value >= _LEAST_ACCEPTED

    def require_drawable(self) -> None:
        if self._acceptance.value < _LEAST_ACCEPTED:
            raise self._too_rare()

    # Draws, and what follows from them

    def coordinates(self, count: int, random: np.random.Generator) -> Coordinates:
        found, done = Coordinates(np.empty((self.given.kernel.dimension, count)), np.empty(count)), 0
        while done < count:
            size = min(math.ceil((count - done) / self._acceptance.value), self.usual_count())
            drawn, weights = self._propose(size, random)
            accepted: Mask = random.random(size) < weights
            kept = random.permutation(np.flatnonzero(accepted))[: count - done]  # they came node by node
            for row, proposed in zip((*found.z, found.sigma), (*drawn.z, drawn.sigma), strict=True):
                row[done : done + len(kept)] = proposed[kept]
            done += len(kept)
        return found

    @cached_property
    def simulated(self) -> int:
        usual = self.usual_count(sum(own.cost for own in self.region))
        affordable = round(int(_MOST_PROPOSALS * usual * self._acceptance.value), -3)
        return max(FEWEST_DRAWS, min(usual, affordable))

    @cached_property
    def mean_z(self) -> Floats:
        """Where the tails leave no mean, the median stands in as a centre."""
        z, heavy = self.usual.z, 0 if self.df > 1 else self.given.kernel.scale_free
        return np.concatenate([np.median(z[:heavy], axis=1), z[heavy:].mean(axis=1)])

    @cached_property
    def _deviations(self) -> Floats:
        return self.usual.z - self.mean_z[:, None]

    @cached_property
    def root(self) -> Floats:
        if not (width := len(deviations := self._deviations)):
            return np.zeros((0, 0))
        factor = triangle_by_blocks(self.simulated, width, lambda draws: np.array(deviations[:, draws].T, order="F"))
        return factor.T / math.sqrt(self.simulated - 1)

    def sigma_moment(self, order: int) -> float:
        return float(np.mean(self.usual.sigma**order)) if self.df > order else math.nan

    @property
    def sigma_sd(self) -> float:
        return float(self.usual.sigma.std(ddof=1)) if self.df > 2 else math.nan

    @property
    def of_sigma(self) -> Marginals:
        return Sampled(self.usual.sigma[None])

    @property
    def cells(self) -> int:
        return self.simulated

    @cached_property
    def _errors(self) -> Floats:
        """Those of new rows of weight 1. All rows share them, so a prediction does not depend on the others."""
        return self.usual.sigma * np.random.default_rng(2).standard_normal(self.simulated)

    def marginals(self, centre: Floats, contrasts: Floats, noise: Numbers = 0.0) -> Marginals:
        values = centre[:, None] + contrasts @ self._deviations
        return Sampled(values + np.outer(np.sqrt(noise), self._errors) if np.any(noise) else values)
