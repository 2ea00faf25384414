"""Wider intervals, where the usual ones miss too often.

A safeguard belongs to one hypothesis, and is given only where it could change that verdict. An interval answers for
every value at once, so it takes in the interval of a more cautious estimate instead.
"""

from typing import NamedTuple

import numpy as np

from betahat.inference.distributions import USUAL_LEVEL, Interval, Numbers, critical_value
from betahat.numerics.arrays import Floats, Mask

_MATTERS = 1.08  # a 95% interval whose margin is too short by this factor misses 7% of the time


class Allowance(NamedTuple):
    """For each of some estimates: how far off the cautious one lies, and its standard error."""

    shift: Floats
    error: Floats
    df: Numbers
    cause: str  # completes "because ..."

    def widens(self, error: Numbers, df: Numbers) -> Mask:
        """Whether it adds enough to the usual margin to be worth a departure from the textbook."""
        reach = np.abs(self.shift) + critical_value(self.df, USUAL_LEVEL) * self.error
        return np.asarray(reach > _MATTERS * critical_value(df, USUAL_LEVEL) * error)


def allowing(
    allowance: Allowance | None, estimate: Numbers, error: Numbers, df: Numbers, level: float, noise: Numbers = 0.0
) -> Interval:
    """estimate ± c × error, and any more that the allowance asks. `noise` is the variance of a further error."""
    critical = critical_value(df, level)
    below = above = critical * error
    if allowance:
        margin, widens = critical_value(allowance.df, level) * allowance.error, allowance.widens(error, df)
        below = np.where(widens, np.maximum(below, margin - allowance.shift), below)
        above = np.where(widens, np.maximum(above, margin + allowance.shift), above)
    if np.any(noise):
        below, above = (np.hypot(own, critical * np.sqrt(noise)) for own in (below, above))
    return Interval(estimate - below, estimate + above)
