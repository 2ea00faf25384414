"""Confidence sets for an endogenous coefficient: the values that a weak-instrument test does not reject."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from betahat.inference.coefficients import Departure
from betahat.inference.confidence_set import ConfidenceSet
from betahat.inference.wald import wald
from betahat.models.linear.iv.strength import ReducedForm
from betahat.numerics.arrays import Floats
from betahat.numerics.triangular import norms

_GUARDED_POINTS = 48  # of the grid on which a safeguard's set is sought; each takes a test of its own
_FINEST_ANGLE = 1e-7  # of the grid about the best-fitting value; only a nearly perfect fit has a narrower set
_EDGE_TOLERANCE = 1e-15  # in the angle of an edge: all the digits that it has

Intervals = list[tuple[float, float]]


@dataclass(frozen=True, eq=False)
class Line:
    """The hypotheses b = centre + scale t. The error that each implies is the combination ends @ (1, -t).

    Both ends have unit length, so t is free of units.
    """

    centre: float
    scale: float
    ends: Floats
    others: Floats  # the other endogenous columns

    def position(self, values: Floats) -> Floats:
        """Values of b, as values of t."""
        return (values - self.centre) / self.scale

    def combinations(self, t: float) -> Floats:
        """The columns that the hypothesis at t leaves free, then the error that it implies."""
        return np.column_stack([self.others, self.ends @ [1, -t]])

    def values(self, intervals: Intervals) -> Intervals:
        """Intervals of t, as intervals of b."""
        return [(self.centre + self.scale * low, self.centre + self.scale * high) for low, high in intervals]


def line_through(form: ReducedForm, endogenous: int) -> Line:
    """Centred on the estimate, so that one end is the residual, and the other the regressor."""
    system = form.system
    params, regressors = form.fit.solution.params[system.exogenous :], np.eye(system.endogenous + 1, system.endogenous)
    residual, others = np.append(-params, 1), np.delete(regressors, endogenous, axis=1)
    columns = np.column_stack([residual, regressors[:, endogenous], others])
    lengths = norms(system.factor[system.exogenous :, system.projected :] @ columns)
    columns /= lengths
    return Line(float(params[endogenous]), float(lengths[0] / lengths[1]), ends=columns[:, :2], others=columns[:, 2:])


def accepted(edges: list[float], accepts: Callable[[float], bool]) -> Intervals:
    """The stretches between candidate edges that are accepted, with neighbours joined."""
    intervals: Intervals = []
    for low, high in pairwise([-np.inf, *edges, np.inf]):
        middle = np.tan((np.arctan(low) + np.arctan(high)) / 2)  # by angle, since an end may be infinite
        if accepts(float(middle)):
            adjoins = intervals and intervals[-1][1] == low
            intervals.append((intervals.pop()[0] if adjoins else low, high))
    return intervals


def searched(form: ReducedForm, line: Line, excess: Callable[[Floats], Floats], points: int) -> Intervals:
    """The t = tan(angle) at which a function of the angle is positive, from its changes of sign on a grid."""
    from scipy.optimize import brentq

    def at(angle: float) -> float:
        return float(excess(np.array([angle]))[0])

    angles = _grid(form, line, points)
    changes = np.flatnonzero(np.diff(excess(angles) > 0))
    edges = [float(np.tan(brentq(at, angles[i], angles[i + 1], xtol=_EDGE_TOLERANCE))) for i in changes]
    return accepted(edges, lambda t: at(np.arctan(t)) > 0)


def _grid(form: ReducedForm, line: Line, points: int) -> Floats:
    """Even angles round the circle, and fine ones about the value whose error the instruments explain least.

    That is where a narrow set lies.
    """
    orthonormal, factor = np.linalg.qr(np.vstack([form.explained, form.unexplained]) @ line.ends)
    best = np.linalg.solve(factor, np.linalg.svd(orthonormal[: form.system.instruments]).Vh[-1])
    near = np.outer([-1, 1], np.geomspace(_FINEST_ANGLE, 1, points // 2)).ravel() + np.arctan2(-best[1], best[0])
    return np.union1d(np.linspace(-np.pi / 2, np.pi / 2, points + 1), np.arctan(np.tan(near)))


def _departure_at(form: ReducedForm, line: Line, angle: float) -> Departure:
    """Of the test at t = tan(angle). Only the first of its safeguards reads any rows."""
    mix = (float(np.cos(angle)), -float(np.sin(angle)))
    return Departure(np.eye(form.system.instruments), form.explained @ line.ends @ mix, mix)


def guarded_pvalues(form: ReducedForm, line: Line, angles: Floats) -> Floats:
    """Those that verdicts follow, with 1 for a value that cannot be tested."""
    meat = form.meat(line.ends)

    def pvalue(departure: Departure) -> float:
        if guard := meat.safeguard(departure):
            return guard.pvalue
        return wald(meat, departure.on_scores, departure.discrepancy).pvalue

    return np.nan_to_num([pvalue(_departure_at(form, line, angle)) for angle in angles], nan=1.0)


def guarded_intervals(form: ReducedForm, line: Line, significance: float) -> Intervals:
    return searched(form, line, lambda angles: guarded_pvalues(form, line, angles) - significance, _GUARDED_POINTS)


def confidence_set(
    form: ReducedForm, endogenous: int, line: Line, method: str, level: float, intervals: Intervals
) -> ConfidenceSet:
    """From the `intervals` of t that the conventional test accepts."""
    found = ConfidenceSet(form.names[endogenous], method, level, line.values(intervals))
    if line.others.size or (guard := form.meat(line.ends).safeguard(_departure_at(form, line, 0.0))) is None:
        return found
    guarded = line.values(guarded_intervals(form, line, 1 - level))
    return replace(found, intervals=guarded if guard.single else found.intervals, safeguard=guard, guarded=guarded)
