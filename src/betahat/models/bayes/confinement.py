"""Inequalities as a box in the coordinates z, for each σ, and those that are left over.

Two linear inequalities on one function make an interval. One whose row is a combination of the others' cannot be a side
of the box, and nor can one that is not linear.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from betahat.inference.compiler import too_far
from betahat.models.bayes.given_sigma import GivenSigma
from betahat.models.bayes.region import Inequality, Region
from betahat.numerics.arrays import Floats
from betahat.numerics.tilting import Box, untilted_value
from betahat.numerics.triangular import triangle

_PARALLEL = 1e-10  # the distance between two rows of length 1 that differ by rounding alone
_DEPENDENT = 1e-6  # what earlier rows leave of such a row; with less, it is left over
_FARTHEST = 1e40  # standard deviations to a bound. No σ within the quadrature's reach stretches to one beyond
_ON_BOUNDARY = 1e-12  # of its terms, for the value of a row that the equalities fix


@dataclass
class _Side:
    """lower < row·z < upper. The row has length 1 in z's standard deviations."""

    row: Floats
    lower: float = -math.inf
    upper: float = math.inf
    inequalities: list[Inequality] = field(default_factory=list)


class Confinement(NamedTuple):
    """lower < rows z < upper, the hardest to meet first."""

    rows: Floats
    lower: Floats
    upper: Floats
    left_over: Region

    @property
    def bounded(self) -> Floats:
        """The rows that have both ends."""
        return self.rows[np.isfinite(self.upper)]

    def boxes(self, means: Floats, sds: Floats) -> tuple[Box, Floats]:
        """For z = mean + sd × ε at each of some σ: the box for x = Q'ε, and the orthonormal Q."""
        orthonormal, factor = np.linalg.qr(sds[:, :, None] * self.rows.T)
        diagonal = np.diagonal(factor, axis1=1, axis2=2)
        signs, sizes = np.sign(diagonal)[:, None, :], np.abs(diagonal)
        mixing = np.tril(factor.transpose(0, 2, 1) * signs / sizes[:, :, None], -1)
        lower, upper = ((end - means @ self.rows.T) / sizes for end in (self.lower, self.upper))
        return Box(mixing, lower, upper), orthonormal * signs


def fixed_truth(inequality: Inequality, given: GivenSigma) -> bool | None:
    """Whether it holds, on its boundary included, if the equalities leave it no room to vary."""
    if (row := inequality.row) is None or given.contrasts(row[None]).any():
        return None
    point = np.append(given.centre, 1)
    return bool(row @ point >= -_ON_BOUNDARY * (np.abs(row) @ np.abs(point)))


def confinement(region: Region, given: GivenSigma, typical: float) -> Confinement | None:
    """None if the inequalities plainly cannot hold. `typical` is the ln(σ/σ₀) at which they are put in order."""
    truths = [fixed_truth(inequality, given) for inequality in region]
    (means,), (sds,) = given.moments(np.array([typical]))
    sides = _sides([own for own, truth in zip(region, truths, strict=True) if truth is None], given, sds)
    if False in truths or any(side.lower >= side.upper for side in sides):
        return None
    kept, left_over = list[_Side](), [own for own in region if own.row is None]
    for side in _hardest_first(sides, means):
        if abs(triangle(np.column_stack([own.row * sds for own in (*kept, side)]))[-1, -1]) > _DEPENDENT:
            kept.append(side)
        else:
            left_over += side.inequalities
    rows = np.reshape([side.row for side in kept], (len(kept), len(means)))
    lower, upper = np.array([side.lower for side in kept]), np.array([side.upper for side in kept])
    return Confinement(rows, lower, upper, tuple(left_over))


def _sides(inequalities: list[Inequality], given: GivenSigma, sds: Floats) -> list[_Side]:
    sides: list[_Side] = []
    for inequality in inequalities:
        if inequality.row is None:
            continue
        contrast, at_centre = given.contrasts(inequality.row[None])[0], inequality.row @ np.append(given.centre, 1)
        length = float(np.linalg.norm(contrast * sds))
        row, least = contrast / length, float(-at_centre / length)
        if least > _FARTHEST:
            raise too_far(inequality.text, inequality.span)
        least = max(least, -_FARTHEST)
        for side in (*sides, new := _Side(row)):
            if np.linalg.norm((row - side.row) * sds) < _PARALLEL:
                side.lower = max(side.lower, least)
                break
            if np.linalg.norm((row + side.row) * sds) < _PARALLEL:
                side.upper = min(side.upper, -least)
                break
        side.inequalities.append(inequality)
        if side is new:
            sides.append(side)
    return sides


def _hardest_first(sides: list[_Side], means: Floats) -> list[_Side]:
    ends = np.reshape([np.array([side.lower, side.upper]) - side.row @ means for side in sides], (-1, 2))
    chances = untilted_value(Box(np.zeros((len(sides), 1, 1)), ends[:, :1], ends[:, 1:]))
    return [sides[j] for j in np.argsort(chances, kind="stable")]
