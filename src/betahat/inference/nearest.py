"""A nonlinear hypothesis, linearised at its own nearest point to the estimates (Newey and West, 1987).

The delta method takes the tangent at the estimates, so its verdict turns on how the hypothesis is written (Gregory and
Veall, 1985): a product of two small estimates has a small standard error, and seems surely small. The distance to the
nearest point is the same however it is written. For a ratio it gives Fieller's test.
"""

import numpy as np

from betahat.inference.coefficients import Coefficients, Departure
from betahat.inference.compiler import Constraint, Hypothesis
from betahat.inference.linear import Draws
from betahat.numerics.arrays import Floats

_STEP = 1e-5  # of a central difference, in standard errors
_SETTLED = 1e-6  # a move, in standard errors
_MOST_MOVES = 60
_DAMPING = 0.7  # a full move overshoots where the surface bends away


@np.errstate(all="ignore")
def nearest_departure(hypothesis: Hypothesis, coefficients: Coefficients) -> Departure | None:
    """By Gauss and Newton's method. None if no such point is found."""
    known, errors, rows = coefficients.known, coefficients.std_errors, hypothesis.rows
    used = np.flatnonzero(hypothesis.written.R.any(axis=0) & (errors > 0))
    if not len(used) or any(row.gap is None and not row.linear for row in rows):
        return None
    bread = coefficients.bread[used] / errors[used, None]
    root, shift = np.dot(bread, coefficients.meat.root), np.zeros(len(used))  # both in standard errors
    steps = _STEP * np.hstack([np.zeros((len(used), 1)), np.eye(len(used)), -np.eye(len(used))])
    points = np.repeat(known[:, None], len(steps.T), axis=1)
    for _ in range(_MOST_MOVES):
        points[used] = known[used, None] + errors[used, None] * (shift[:, None] + steps)
        gaps = np.array([_gap(row, points) for row in rows])
        slopes = np.subtract(*np.hsplit(gaps[:, 1:], 2)) / (2 * _STEP)
        discrepancy, sizes = gaps[:, 0] - slopes @ shift, np.linalg.norm(slopes, axis=1)
        if not (np.isfinite(gaps).all() and sizes.all()):
            return None
        move = -root @ np.linalg.lstsq(slopes @ root / sizes[:, None], discrepancy / sizes)[0] - shift
        if np.abs(move).max() < _SETTLED:
            return Departure(slopes @ bread / hypothesis.scale, discrepancy / hypothesis.scale)
        shift += _DAMPING * move
    return None


def _gap(row: Constraint, points: Floats) -> Floats:
    """With its denominator held at the first point, it has no pole, and at a solution still has the same tangent."""
    if row.gap is None:
        return row.R @ points - row.r
    above, below = row.gap(Draws(points))
    return np.asarray(above / np.ravel(below)[0])
