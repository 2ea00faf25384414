"""A seasonal pattern, which hides from the tests how a series moves in the long run."""

import numpy as np

from betahat.inference.distributions import f_pvalue
from betahat.numerics.arrays import Floats

_FEWEST_CYCLES = 2  # changes in every season
_LEVEL = 0.01  # at which the seasons' mean changes must differ


def seasonal_pattern(y: Floats, season: int) -> Floats | None:
    """A fixed pattern for each period, if the changes clearly have one. It is estimated from their means, which is
    sound with a unit root or without. Taking it out leaves the tests' limits as they are (Dickey et al., 1986)."""
    if season == 1:
        return None
    changes = np.diff(y)
    rows = np.flatnonzero(~np.isnan(changes))
    changes, seasons = changes[rows], (rows + 1) % season
    counts = np.bincount(seasons, minlength=season)
    if counts.min() < _FEWEST_CYCLES:
        return None
    means = np.bincount(seasons, changes) / counts
    between, within = counts @ (means - changes.mean()) ** 2, np.sum((changes - means[seasons]) ** 2)
    df = season - 1, len(rows) - season
    if not within or f_pvalue(float(between / df[0] / (within / df[1])), df) >= _LEVEL:
        return None
    return np.resize(np.cumsum(means - means.mean()), len(y))
