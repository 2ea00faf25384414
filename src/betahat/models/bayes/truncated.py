"""A distribution confined to where some inequalities hold: their probability, and independent draws from within.

Linear inequalities with independent rows make a box for each σ, from which tilting draws however rare it is. Any others
are then checked on the draws.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from betahat.errors import HypothesisError
from betahat.inference.distributions import Numbers
from betahat.inference.linear import Draws
from betahat.inference.posterior import Chance
from betahat.models.bayes.given_sigma import GivenSigma
from betahat.models.bayes.marginals import Marginals, NormalMixtures, Sampled
from betahat.models.bayes.posterior import FEWEST_DRAWS, Coordinates, Distribution, Exact, count_of
from betahat.models.bayes.quadrature import DEPTH, FARTHEST, SigmaGrid, sigma_grid
from betahat.models.bayes.region import Inequality, Region, holds, region_text
from betahat.numerics import tilting
from betahat.numerics.arrays import Floats, Mask
from betahat.numerics.triangular import triangle

_PARALLEL = 1e-10  # the distance between two rows of length 1 that differ by rounding alone
_DEPENDENT = 1e-6  # what earlier rows leave of such a row; with less, it is checked on the draws
_CANCELLED = 1e-12  # of its terms, for a row that the equalities fix
_SCOUT_STEP = 0.25  # in t, of the first look for where the box has its mass
_LOOSE_BOUND = 1e-2  # by which a log-weight may pass its bound, before the draws cannot be called exact
_LEAST_ACCEPTED = 0.002  # of the proposals
_MOST_PROPOSALS = 20  # times the usual count of draws, for a summary
_MIXED_DRAWS = 4_000  # for a prediction, whose own error is integrated exactly at each


class _Bounds(NamedTuple):
    """lower < rows z < upper."""

    rows: Floats
    lower: Floats
    upper: Floats


class _Proposed(NamedTuple):
    drawn: Coordinates
    weights: Floats  # over their bound, and 0 outside the region


def fixed_truth(inequality: Inequality, given: GivenSigma) -> bool | None:
    """Whether it holds, on its boundary included, if the equalities leave it no room to vary."""
    if (row := inequality.row) is None:
        return None
    if (np.abs(row[:-1] @ given.loadings) > _CANCELLED * (np.abs(row[:-1]) @ np.abs(given.loadings))).any():
        return None
    point = np.append(given.centre, 1)
    return bool(row @ point >= -_CANCELLED * (np.abs(row) @ np.abs(point)))


@dataclass(frozen=True, eq=False)
class Truncated(Distribution):
    whole: Exact
    region: Region

    def __post_init__(self) -> None:
        vars(self).update(given=self.whole.given, level_variance=self.whole.level_variance)

    # The box

    @cached_property
    def _sorted(self) -> tuple[_Bounds, list[Inequality]] | None:
        """The bounds of the box, the hardest to meet first, and the inequalities left over. None if none can hold."""
        given, others = self.given, [own for own in self.region if own.row is None]
        (means,), (sds,) = given.moments(np.array([self.whole.grid.mode]))
        rows: list[Floats] = []
        ends: list[list[float]] = []
        members: list[list[Inequality]] = []
        for inequality in self.region:
            if (truth := fixed_truth(inequality, given)) is False:
                return None
            if inequality.row is None or truth:
                continue
            contrast = inequality.row[:-1] @ given.loadings
            length = float(np.linalg.norm(contrast * sds))
            row, least = contrast / length, -(inequality.row @ np.append(given.centre, 1)) / length
            twins = (
                (j, sign)
                for j, own in enumerate(rows)
                for sign in (1, -1)
                if np.linalg.norm((row - sign * own) * sds) < _PARALLEL
            )
            j, sign = next(twins, (len(rows), 1))
            if j == len(rows):
                rows, ends, members = [*rows, row], [*ends, [-math.inf, math.inf]], [*members, []]
            ends[j] = [max(ends[j][0], least), ends[j][1]] if sign > 0 else [ends[j][0], min(ends[j][1], -least)]
            members[j].append(inequality)
        every = _Bounds(np.reshape(rows, (len(rows), len(means))), *np.reshape(ends, (-1, 2)).T)
        if (every.lower >= every.upper).any():
            return None
        centres, kept = every.rows @ means, list[int]()
        apart = tilting.Box(
            np.zeros((len(rows), 1, 1)), (every.lower - centres)[:, None], (every.upper - centres)[:, None]
        )
        for j in np.argsort(tilting.untilted_value(apart), kind="stable").tolist():
            if abs(triangle((every.rows[[*kept, j]] * sds).T)[-1, -1]) > _DEPENDENT:
                kept.append(j)
            else:
                others += members[j]
        return _Bounds(*(own[kept] for own in every)), others

    def _box(self, nodes: Floats) -> tuple[tilting.Box, Floats]:
        """For z = mean + sd × ε at each node: the box for x = Q'ε, and the orthonormal Q."""
        assert self._sorted is not None
        bounds, (means, sds) = self._sorted[0], self.given.moments(nodes)
        orthonormal, factor = np.linalg.qr(sds[:, :, None] * bounds.rows.T)
        diagonal = np.diagonal(factor, axis1=1, axis2=2)
        mixing = np.tril(factor.transpose(0, 2, 1) * np.sign(diagonal)[:, None, :] / np.abs(diagonal)[:, :, None], -1)
        lower, upper = ((end - means @ bounds.rows.T) / np.abs(diagonal) for end in (bounds.lower, bounds.upper))
        return tilting.Box(mixing, lower, upper), orthonormal * np.sign(diagonal)[:, None, :]

    @cached_property
    def _grid(self) -> SigmaGrid:
        """Of σ's density times the bound on the box's probability. A rare box moves the mass to other σ."""
        whole, density = self.whole, self.given.log_density
        scouts = whole.grid.mode + np.arange(0, DEPTH, _SCOUT_STEP)
        with np.errstate(all="ignore"):
            heights = density(scouts)
            scouts = scouts[heights >= heights[0] + tilting.untilted_value(self._box(scouts[:1])[0])[0]]
            floor = np.nanmax(density(scouts) + tilting.untilted_value(self._box(scouts)[0])) - 2 * DEPTH
            span = np.arange(whole.grid.mode, FARTHEST, _SCOUT_STEP)
            reach = span[density(span) >= floor].max(initial=whole.grid.nodes[-1]) + _SCOUT_STEP

        def log_density(nodes: Floats) -> Floats:
            return density(nodes) + tilting.saddle(self._box(nodes)[0])[1]

        return sigma_grid(log_density, whole.lowest, min(reach, FARTHEST), count_of(self.given.kernel), whole.df)

    @cached_property
    def _tilted(self) -> tuple[tilting.Box, Floats, Floats, Floats]:
        box, orthonormal = self._box(self._grid.nodes)
        return box, orthonormal, *tilting.saddle(box)

    def _propose(self, count: int, random: np.random.Generator) -> _Proposed:
        assert self._sorted is not None
        (box, orthonormal, tilts, bounds), (means, sds) = self._tilted, self.given.moments(self._grid.nodes)
        z, log_weights, start = random.standard_normal((means.shape[1], count)), np.empty(count), 0
        for j, size in enumerate(random.multinomial(count, self._grid.weights).tolist()):
            if size:
                part, start = slice(start, start + size), start + size
                x, own = tilting.proposals(box.only(j), tilts[j], size, random)
                errors = z[:, part] + orthonormal[j] @ (x - orthonormal[j].T @ z[:, part])
                z[:, part], log_weights[part] = means[j, :, None] + sds[j, :, None] * errors, own - bounds[j]
        if not log_weights.max() < _LOOSE_BOUND:
            raise self._too_rare()
        drawn, weights = self.with_sigma(z, random), np.exp(log_weights)
        if others := self._sorted[1]:
            level = random.standard_normal(count) * drawn.sigma * math.sqrt(self.level_variance)
            weights *= holds(others, Draws(self.parameters(drawn), level))[0]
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
        assert self._sorted is not None
        if len(self._sorted[0].rows) <= 1 and not self._sorted[1]:
            return Chance(0.0)
        count = self.usual_count(sum(own.cost for own in self._sorted[1]))
        weights = self._propose(count, np.random.default_rng(0)).weights
        if not (mean := float(weights.mean())):
            return Chance(-math.inf, 0.0, count)
        return Chance(math.log(mean), float(weights.std()) / mean / math.sqrt(count), count)

    @cached_property
    def chance(self) -> Chance:
        """Of the region, under the whole distribution."""
        if self._sorted is None:
            return Chance(-math.inf)
        of_box = self._grid.log_integral() - self.whole.grid.log_integral() if len(self._sorted[0].rows) else 0.0
        return self._acceptance._replace(log=min(0.0, of_box + self._acceptance.log))

    @property
    def is_drawable(self) -> bool:
        return self._sorted is not None and self._acceptance.value >= _LEAST_ACCEPTED

    def require_drawable(self) -> None:
        if self._sorted is None:
            raise HypothesisError(
                f"{region_text(self.region)} cannot hold together with the rest. Drop one.", self.region[-1].span
            )
        if not self.is_drawable:
            raise self._too_rare()

    # Draws, and what follows from them

    def coordinates(self, count: int, random: np.random.Generator) -> Coordinates:
        parts, wanted, rate = list[Coordinates](), count, self._acceptance.value
        while wanted > 0:
            size = min(math.ceil(wanted / rate), self.usual_count())
            drawn, weights = self._propose(size, random)
            accepted: Mask = random.random(size) < weights
            kept = random.permutation(np.flatnonzero(accepted))[:wanted]  # they came node by node
            parts.append(Coordinates(drawn.z[:, kept], drawn.sigma[kept]))
            wanted -= len(kept)
        return Coordinates(np.hstack([own.z for own in parts]), np.concatenate([own.sigma for own in parts]))

    @cached_property
    def simulated(self) -> int:
        usual = self.usual_count(sum(own.cost for own in self.region))
        return max(
            FEWEST_DRAWS,
            min(usual, int(_MOST_PROPOSALS * self._acceptance.value * usual / FEWEST_DRAWS) * FEWEST_DRAWS),
        )

    @cached_property
    def mean_z(self) -> Floats:
        """Where the tails leave no mean, the medians stand in as a centre."""
        return np.asarray(
            self.usual.z.mean(axis=1)
            if self.df > 1
            else np.where(self._is_heavy, np.median(self.usual.z, axis=1), self.usual.z.mean(axis=1))
        )

    @property
    def _is_heavy(self) -> Mask:
        return np.arange(self.given.kernel.dimension) < self.given.kernel.scale_free

    @cached_property
    def _deviations(self) -> Floats:
        return self.usual.z - self.mean_z[:, None]

    @cached_property
    def root(self) -> Floats:
        return triangle(self._deviations.T).T / math.sqrt(self.simulated - 1)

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

    def marginals(self, centre: Floats, contrasts: Floats, noise: Numbers = 0.0) -> Marginals:
        if not np.any(noise):
            return Sampled(centre[:, None] + contrasts @ self._deviations)
        deviations, sigmas = self._deviations[:, :_MIXED_DRAWS], self.usual.sigma[:_MIXED_DRAWS, None]
        means = (contrasts @ deviations).T
        sds = np.broadcast_to(sigmas * np.sqrt(noise), means.shape)
        return NormalMixtures(centre, np.full(len(sigmas), 1 / len(sigmas)), means, sds)
