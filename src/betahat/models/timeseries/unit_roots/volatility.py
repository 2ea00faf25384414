"""A variance that changes over the sample, under which the Dickey-Fuller tables fail (Cavaliere and Taylor, 2007).

A walk whose steps shrink seems to settle down. The statistic's limit depends only on how the variance is spread over
time, so it is simulated from walks whose steps have the sizes of the series' own, and random signs.
"""

import math

import numpy as np

from betahat.models.timeseries.unit_roots.deterministic import powers
from betahat.numerics.arrays import Floats

_UNSTEADY = 1.07  # the 20% point of the largest |value| of a Brownian bridge. A false alarm costs only time
_STEPS = 200  # of a simulated walk. A longer series is cut into so many stretches
_DRAWS, _SEED = 500, 0


def _squares(changes: Floats) -> Floats:
    """About the mean, with gaps closed up."""
    seen = changes[:, ~np.isnan(changes[0])]
    return np.asarray(np.square(seen - seen.mean(axis=1, keepdims=True)))


def is_unsteady(changes: Floats) -> bool:
    """Whether the variance of any row may change, by the cumulated sum of its squares."""
    excess = (squares := _squares(changes)) - squares.mean(axis=1, keepdims=True)
    return bool((np.abs(excess.cumsum(axis=1)).max(axis=1) > _UNSTEADY * np.linalg.norm(excess, axis=1)).any())


def unsteady_pvalue(tau: float, changes: Floats, trend: str) -> float:
    """Of the Dickey-Fuller statistic of the first series, net of the `trend` and of any others, which are unrelated to
    it. `changes` has a row for each."""
    squares = _squares(changes)
    sizes = np.sqrt(np.add.reduceat(squares, range(0, len(squares.T), math.ceil(len(squares.T) / _STEPS)), axis=1))
    count, steps = sizes.shape
    signs = 2.0 * np.random.default_rng(_SEED).integers(2, size=(count, _DRAWS, steps), dtype=np.int8) - 1
    walks = np.pad((signs * sizes[:, None]).cumsum(axis=-1), [(0, 0), (0, 0), (1, 0)])
    basis = np.linalg.qr(powers(np.arange(steps + 1.0), steps + 1, trend).T).Q
    walks -= walks @ basis @ basis.T
    for last in range(count - 1, 0, -1):
        other = walks[last]
        walks[:last] -= other * (np.vecdot(walks[:last], other) / np.vecdot(other, other))[..., None]
    level, change = walks[0, :, :-1], np.diff(walks[0])
    explained = np.vecdot(level, change) / np.linalg.norm(level, axis=-1)
    return float(np.mean(explained < tau * np.sqrt((np.vecdot(change, change) - explained**2) / (steps - 1))))
