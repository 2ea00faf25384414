"""Newton's method within a trust region (Nocedal and Wright, 2006), from several starts at once.

Derivatives are differences along the axes of the last information, with steps that are a set share of a standard
error. So they are as accurate along a ridge as across it, and nothing depends on units. All the points that all the
climbers need go to the likelihood in one call, which on a short series costs little more than one point does.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from betahat.models.timeseries.arima.likelihood import ArmaLikelihood, Concentrated
from betahat.models.timeseries.arima.space import Space
from betahat.numerics.arrays import Floats, Integers

_STEP = 4e-3  # of a standard error. Differences then err by its square, and by rounding over its square
_LONGEST_STEP = 2e-3  # in the coordinates, where the likelihood is flat
_FIRST_RADIUS, _WIDEST_RADIUS = 0.4, 2.0
_STALLED = 1e-9  # a radius in which only rounding is left to find
_SHORT = 0.05  # a last step that is longer is not taken on trust
_MOST_STEPS = 300
_PATIENCE, _CRAWL = 15, 1e-4  # a climb that gains less in so many steps is on a ridge with no top


class Goal(NamedTuple):
    gain: float  # in the log-likelihood; a climb ends when the next step promises less
    is_central: bool  # whether the mixed derivatives are central differences too


ROUGH = Goal(1e-4, is_central=False)  # within 0.015 standard errors, before a last step that squares that
START = Goal(3e-3, is_central=False)  # for a top that only starts other climbs, or ranks a model
FINE = Goal(1e-7, is_central=True)


@lru_cache(maxsize=64)
def _stencil(size: int, is_central: bool) -> tuple[Floats, Integers, Floats]:
    """The moves 0, +eᵢ, −eᵢ and ±(eᵢ + eⱼ). Then for each entry of the information on or above the diagonal, the moves
    whose gains make it, and their weights."""
    identity, (i, j), own = np.eye(size), np.triu_indices(size, 1), np.arange(size)
    mixed, places = identity[i] + identity[j], 1 + 2 * size + np.arange(len(i))
    moves = np.vstack([np.zeros(size), identity, -identity, mixed, *([-mixed] if is_central else [])])
    terms = [places, 1 + i, 1 + j, *([places + len(i), 1 + size + i, 1 + size + j] if is_central else [])]
    sources, weights = np.zeros((size, size, len(terms)), dtype=np.intp), np.zeros((size, size, len(terms)))
    sources[i, j], weights[i, j] = np.transpose(terms), [-0.5, 0.5, 0.5] * 2 if is_central else [-1.0, 1.0, 1.0]
    sources[own, own, :2], weights[own, own, :2] = np.transpose([1 + own, 1 + size + own]), -1.0
    return moves, sources, weights


class Site(NamedTuple):
    """A point, and the quadratic that matches the likelihood there."""

    point: Floats
    value: float
    axes: Floats  # orthonormal rows, along which the information is diagonal
    slopes: list[float]
    curvatures: list[float]  # rising
    # What it was measured from: the likelihood at the point and about it, and the weights on those at +eᵢ less those
    # at −eᵢ that give a derivative along each axis.
    profile: Concentrated
    differences: Floats

    def step(self, radius: float) -> tuple[list[float], float]:
        """The best one that goes no further than `radius` along any axis, and what it promises to gain."""
        moves, gain = [], 0.0
        for slope, curvature in zip(self.slopes, self.curvatures, strict=True):
            move = slope / curvature if abs(slope) < curvature * radius else math.copysign(radius, slope)
            gain += move * (slope - curvature * move / 2)
            moves.append(move)
        return moves, gain

    def derivatives(self, values: Floats) -> Floats:
        """Along each axis, of anything in the `profile`."""
        size = len(self.axes)
        return np.asarray(self.differences @ (values[1 : size + 1] - values[size + 1 : 2 * size + 1]))


class Climber:
    """One climb, within the span of some orthonormal `axes`. `trial` is where it looks next, or at last the top."""

    def __init__(self, start: Floats, axes: Floats, nobs: int) -> None:
        self.trial, self.axes, self.steps = start, axes, np.full(len(axes), _STEP / math.sqrt(4 * nobs))
        self.best: Site | None = None
        self.radius, self.promise, self.length = _FIRST_RADIUS, math.inf, 0.0
        self.is_done = self.has_converged = self.is_level = self._has_strayed = False
        self.last_step = np.zeros(len(axes))  # from the best site to the top, along its axes
        self.history: list[float] = []

    @property
    def value(self) -> float:
        return -math.inf if self.best is None else self.best.value

    @property
    def point(self) -> Floats:
        """The highest so far."""
        return self.trial if self.is_done or self.best is None else self.best.point

    @property
    def height(self) -> float:
        """Of the top, with what any last step promised."""
        return self.value + (self.promise if self.last_step.any() else 0.0)

    def probes(self, goal: Goal) -> Floats:
        return np.asarray(self.trial + (_stencil(len(self.axes), goal.is_central)[0] * self.steps) @ self.axes)

    def _measured(self, profile: Concentrated, goal: Goal) -> Site | None:
        size, steps, value = len(self.axes), self.steps, float(profile.loglik[0])
        gains = profile.loglik - value
        if not math.isfinite(gains.sum()):
            return None
        if not size:
            return Site(self.trial, value, self.axes, [], [], profile, np.zeros((0, 0)))
        _, sources, weights = _stencil(size, goal.is_central)
        information = np.vecdot(gains[sources], weights) / (steps * steps[:, None])
        curvatures, turn, _ = lapack.dsyev(information)
        differences = turn.T / (2 * steps)
        slopes = differences @ (gains[1 : size + 1] - gains[size + 1 : 2 * size + 1])
        return Site(self.trial, value, turn.T @ self.axes, slopes.tolist(), curvatures.tolist(), profile, differences)

    def advance(self, profile: Concentrated, goal: Goal, space: Space) -> None:
        """From the likelihood at its `probes`."""
        site, best, has_strayed = self._measured(profile, goal), self.best, self._has_strayed
        self._has_strayed = False
        if site and (best is None or site.value >= best.value):
            if best and not has_strayed:
                share = (site.value - best.value) / self.promise if self.promise > 0 else 1.0
                if share > 0.6:
                    self.radius = min(max(self.radius, 2 * self.length), _WIDEST_RADIUS)
                elif share < 0.2:
                    self.radius = self.length / 2
            self.best = site
        elif best is None:
            self.is_done = True
            return
        elif site and not has_strayed and site.value + site.step(self.length / 2)[1] > best.value:
            # A straight step leaves a curved ridge, and the next comes back to it further on.
            self._has_strayed = True
            self._aim(site, site.step(self.length / 2)[0], space)
            return
        else:
            site, self.radius = best, self.length / 4
        self.history.append(site.value)
        moves, self.promise = site.step(self.radius)
        self.length = max(map(abs, moves), default=0.0)
        self._aim(site, moves, space)
        # A radius that has shrunk promises little, wherever it is.
        self.is_level = is_level = (
            self.promise < goal.gain and site.step(max(self.radius, _FIRST_RADIUS))[1] < goal.gain
        )
        is_crawling = len(self.history) > _PATIENCE and site.value - self.history[-_PATIENCE] < _CRAWL
        self.has_converged = is_level or is_crawling or self.radius < _STALLED
        self.is_done = self.has_converged or len(self.history) >= _MOST_STEPS
        if self.is_done:
            is_newton = is_level and self.length < _SHORT
            self.trial, self.last_step = (
                (self.trial, np.array(moves)) if is_newton else (site.point, np.zeros(len(moves)))
            )

    def _aim(self, site: Site, moves: list[float], space: Space) -> None:
        self.trial, self.axes = space.invertible(site.point + np.dot(moves, site.axes)), site.axes
        flattest = (_STEP / _LONGEST_STEP) ** 2
        self.steps = np.array([_STEP / math.sqrt(max(abs(own), flattest)) for own in site.curvatures])

    def resumed(self) -> "Climber":
        """A new climb from where this one ended."""
        climber = Climber(self.trial, self.axes, 1)
        climber.steps = self.steps
        return climber

    def leapt(self, point: Floats, nobs: int) -> "Climber":
        """A new climb from a point on the unit circle, across which a standard error is of the order of 1/n."""
        climber = Climber(point, self.axes, 1)
        climber.steps = np.append(self.steps[:-1], _STEP / nobs)
        return climber


def evaluate(likelihood: ArmaLikelihood, space: Space, points: Floats) -> Concentrated:
    coefficients = space.coefficients(points)
    if not space.plain or not (explosive := space.explosive(coefficients)):
        return likelihood.at(coefficients)
    coefficients[explosive] = 0.0
    profile = likelihood.at(coefficients)
    profile.loglik[explosive] = -np.inf
    return profile


def advance(likelihood: ArmaLikelihood, space: Space, climbers: Sequence[Climber], goal: Goal) -> None:
    """One step of each."""
    probes = [climber.probes(goal) for climber in climbers]
    profile, first = evaluate(likelihood, space, np.concatenate(probes)), 0
    for climber, own in zip(climbers, probes, strict=True):
        climber.advance(profile.part(slice(first, first := first + len(own))), goal, space)


def together(likelihood: ArmaLikelihood, space: Space, climbers: Sequence[Climber], goal: Goal = ROUGH) -> None:
    """Each to its own top."""
    while active := [own for own in climbers if not own.is_done]:
        advance(likelihood, space, active, goal)


def climb(likelihood: ArmaLikelihood, space: Space, climber: Climber, goal: Goal) -> Climber:
    together(likelihood, space, [climber], goal)
    return climber
