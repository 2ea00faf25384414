"""One wild value, which makes a series with a unit root seem to return to its level."""

import numpy as np

from betahat.numerics.arrays import Floats

_WILD = 6.0  # times the root mean square of the other changes


def spike(y: Floats) -> int | None:
    """The place of a value that is far from both its neighbours on the same side, or from the only one it has."""
    changes = np.diff(y, prepend=np.nan, append=np.nan)
    into, out = changes[:-1], changes[1:]
    heights = np.nan_to_num(np.where(into * out > 0, 0, np.fmin(np.abs(into), np.abs(out))))
    place = int(np.where(np.isnan(into + out), heights / 2, heights).argmax())  # two neighbours are better evidence
    others = np.delete(changes, [place, place + 1])
    return place if heights[place] ** 2 > _WILD**2 * np.nanmean(others**2) else None
