"""Looks for other maxima of a likelihood that is not concave, along the profile of its last parameter.

Held at each rung of a ladder, that parameter leaves the rest one maximum. Where the profile rises away from a peak that
is known, there is another hill, and Newton's method climbs it.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.linalg import null_space

from betahat.inference.distributions import chi2_critical
from betahat.models.likelihood.problem import TRIAL_STEPS, Optimum, Problem
from betahat.numerics.arrays import Floats
from betahat.numerics.newton import Ascent, Evaluation, Evaluator, maximize, units_along, within

_SAME = 1e-4  # of each parameter's unit and size; two searches that end so near have found one maximum
_ROUGH = 0.01  # the last step on a rung, likewise. The slope there is then right to its square
_MOST_STEPS = 60  # up a hill; one that takes more goes on to the edge of the parameter's range
_PLAIN_FALL = 8.0  # in the log-likelihood of some of the rows: four standard errors, and so not their chance


class _Rung(NamedTuple):
    point: Floats  # the best one on it
    value: float
    rises: bool  # whether the profile does, onwards


def _held(evaluate: Evaluator, base: Floats, others: Floats, onwards: Floats, most_steps: int) -> _Rung | None:
    """The maximum along the `others` of the directions, if it is found."""
    count, visited = others.shape[1], list[Evaluation]()

    def noted(point: Floats) -> Evaluation:
        visited.append(evaluate(point))
        return visited[-1]

    start, units = np.zeros(count), np.ones(count)
    best = maximize(within(noted, base, others), start, units, most_steps=most_steps, tolerance=_ROUGH)
    if best.factor is None:
        return None
    (value, gradient, information, _), step = visited[-1], others @ best.step  # which is taken without evaluating
    rises = bool((gradient - information @ step) @ onwards > 0)
    return _Rung(base + others @ best.point, value + float(gradient @ step) / 2, rises)


@dataclass(frozen=True, eq=False)
class Terrain:
    """A likelihood with ancillary parameters, along some `directions` from a `base`."""

    problem: Problem
    base: Floats
    directions: Floats

    @classmethod
    def whole(cls, problem: Problem) -> "Terrain":
        return cls(problem, np.zeros(len(problem.places)), np.eye(len(problem.places)))

    def _ancillary(self, point: Floats) -> Floats:
        return self.problem.ancillary_at(self.base + self.directions @ point)

    @cached_property
    def _units(self) -> Floats:
        return units_along(self.directions, self.problem.units)

    @cached_property
    def _evaluate(self) -> Evaluator:
        return within(self.problem.evaluator(), self.base, self.directions)

    @cached_property
    def _trial(self) -> Evaluator | None:
        return within(trial, self.base, self.directions) if (trial := self.problem.trial()) else None

    def _climb(self, start: Floats) -> Ascent:
        ascent = maximize(self._evaluate, start, self._units, most_steps=_MOST_STEPS)
        return (
            ascent._replace(factor=None) if self.problem.likelihood.failure(self._ancillary(ascent.point)) else ascent
        )

    def profile(self, point: Floats, side: int) -> Iterator[_Rung]:
        """At each rung on one side of a point.

        In a large table, some of the rows may show that it plainly falls. Wherever they do not, all the rows decide.
        """
        ancillary, scaled = self._ancillary(point), self.directions[-1] * self._units
        rungs = [own for own in self.problem.likelihood.ladder(ancillary) if side * (own - ancillary[-1]) > 0]
        if not (rungs and scaled.any()):
            return
        along, others = self._units * scaled / (scaled @ scaled), self._units[:, None] * null_space(scaled[None])
        trial, plain_fall = self._trial, _PLAIN_FALL * self.problem.mean_weight
        for rung in sorted(rungs, reverse=side < 0):
            base = point + along * (rung - self._ancillary(point)[-1])
            found = _held(trial, base, others, side * along, TRIAL_STEPS) if trial else None
            if not (trial and found and not found.rises and found.value < trial(point).value - plain_fall):
                found = _held(self._evaluate, base, others, side * along, _MOST_STEPS)
            if found is None:
                return
            point = found.point
            yield found

    def any_peak(self, start: Floats) -> Ascent | None:
        """For a search from `start` that ran to an edge. It is where the profile turns down."""
        for side in (1, -1):
            was_rising = True
            for point, _, rises in self.profile(start, side):
                if was_rising and not rises and (ascent := self._climb(point)).factor is not None:
                    return ascent
                was_rising = rises
        return None

    def peaks(self, known: Ascent) -> list[Ascent]:
        """The highest first. One that has no `factor` is a climb to an edge, and comes last."""
        found, near = [known], _SAME * (self._units + np.abs(known.point))
        for side in (1, -1):
            climbs = (self._climb(point) for point, _, rises in self.profile(known.point, side) if rises)
            found += islice((own for own in climbs if (np.abs(own.point - known.point) > near).any()), 1)
        return sorted(found, key=lambda own: (own.factor is None, -own.value))


def profile_error(problem: Problem, best: Optimum, rivals: Sequence[Ascent], row_weight: float) -> float:
    """The error in the last parameter at which Wald's interval holds all that the likelihood ratio does not reject."""
    terrain, points = Terrain.whole(problem), [(own.point, own.value) for own in rivals]
    for side in (1, -1):
        for point, value, _ in terrain.profile(best.point, side):
            points.append((point, value))
            if 2 * (best.loglik - value) > chi2_critical(1) * row_weight:
                break
    ratios = ((point[-1] - best.point[-1], 2 * (best.loglik - value) / row_weight) for point, value in points)
    return max((abs(gap) / math.sqrt(max(ratio, chi2_critical(1))) for gap, ratio in ratios), default=0.0)


def rival_notes(problem: Problem, rivals: Sequence[Ascent], best: float) -> Iterator[str]:
    for rival in rivals:
        at = f"{problem.likelihood.ancillary[-1]} = {round(float(rival.point[-1]), 3) + 0.0:g}"
        if rival.factor is not None:
            yield (
                f"The likelihood has another peak at {at}, where a search can stop. It is lower by "
                f"{best - rival.value:,.2f}. Two peaks suggest that the model's distribution does not suit the data."
            )
        elif rival.value > best:
            yield (
                f"This is the highest peak of the likelihood, but that rises higher still towards {at}. That suggests "
                "that the model's distribution does not suit the data."
            )
