"""Intervals for many predictions, where the conventional ones rest on too few clusters, periods or rows.

A safeguard takes a pass over the sample, so only some directions get one: each in turn is the farthest from those
before it. Any other prediction stretches its standard error as the nearest of those does.
"""

import numpy as np

from betahat.inference.coefficients import Coefficients, Departure
from betahat.inference.distributions import critical_value
from betahat.numerics.arrays import Floats, Integers
from betahat.numerics.triangular import norms

_MOST_EXEMPLARS = 48
_SAME_DIRECTION = 1 - 1e-10  # a cosine


def guarded_ends(coefficients: Coefficients, centre: Floats, jacobian: Floats, ends: Floats, level: float) -> Floats:
    """The `ends`, a row for each side, widened to the safeguards'. They are NaN for what rests on one cluster."""
    contrasts = np.dot(coefficients.bread.T, jacobian).T
    errors = coefficients.errors_of(contrasts)
    if not len(usable := np.flatnonzero((errors > 0) & np.isfinite(centre))):
        return ends
    places, nearest = _exemplars(contrasts[usable])
    chosen, meat = usable[places], coefficients.meat
    assert meat.safeguards is not None
    found = meat.safeguards(meat, list(Departure(contrasts[chosen], centre[chosen]).one_by_one()))
    stretches = np.zeros(len(found))
    for j, own in enumerate(found):
        if own and (own.single or own.std_error > 0):
            stretches[j] = critical_value(own.df[1], level) * own.std_error / errors[chosen[j]]
    margins, widened = errors[usable] * stretches[nearest], ends.copy()
    widened[0, usable] = np.minimum(ends[0, usable], centre[usable] - margins)
    widened[1, usable] = np.maximum(ends[1, usable], centre[usable] + margins)
    return widened


def _exemplars(contrasts: Floats) -> tuple[list[int], Integers]:
    """The places of the chosen rows, and for each row which of those is nearest in angle."""
    directions = contrasts / norms(contrasts.T)[:, None]
    places: list[int] = []
    nearest, closeness = np.zeros(len(directions), dtype=np.intp), np.full(len(directions), -1.0)
    while len(places) < _MOST_EXEMPLARS and closeness[farthest := int(closeness.argmin())] < _SAME_DIRECTION:
        cosines = np.abs(directions @ directions[farthest])
        nearest[cosines > closeness] = len(places)
        np.maximum(closeness, cosines, out=closeness)
        places.append(farthest)
    return places, nearest
