"""What the studies of least squares and of instruments share: groups, errors, and how a statement is read."""

import math

import numpy as np
from scipy.signal import lfilter

import betahat as bh

_BURN_IN = 100


def normal(rng, n):
    return rng.standard_normal(n)


def heavy(rng, n):
    """Student's t on 3 degrees of freedom, with a variance of 1."""
    return rng.standard_t(3, n) / math.sqrt(3)


def skewed(rng, n):
    """Lognormal, with a mean of 0 and a variance of 1."""
    return (rng.lognormal(size=n) - math.exp(0.5)) / math.sqrt(math.e * (math.e - 1))


def persistent(rng, n, root):
    """Stationary autoregressions along the last axis, with a variance of 1."""
    *others, periods = np.atleast_1d(n)
    shocks = rng.standard_normal((*others, periods + _BURN_IN))
    return lfilter([math.sqrt(1 - root**2)], [1, -root], shocks)[..., _BURN_IN:]


def shared_within(rng, *groupings):
    """Each grouping has as much of the variance as a row's own part has."""
    parts = [rng.standard_normal(groups.max() + 1)[groups] for groups in groupings]
    return (sum(parts) + rng.standard_normal(len(groupings[0]))) / math.sqrt(len(parts) + 1)


def clusters_of(sizes):
    return np.repeat(np.arange(len(sizes)), sizes)


def rejects(test, *arguments, **options):
    """None where the test is refused, or gives no verdict."""
    try:
        found = test(*arguments, **options)
    except bh.Error:
        return None
    return None if found.conclusion.startswith("No verdict") else found.rejects


def misses(lower, upper, truth):
    return None if math.isnan(lower) else not lower <= truth <= upper


def estimate_misses(estimate, truth):
    """By the interval that the summary says to go by, which is the safeguard's where there is one."""
    return misses(*estimate.deciding(0.95)[-2:], truth)


def verdicts(fit, *keys):
    found = fit.diagnose()
    return {f"`{key}`": None if math.isnan(found[key].pvalue) else found[key].rejects for key in keys}
