"""Series with and without unit roots."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

_BURN = 200


def arma(rng, n, ar=(), ma=()):
    return lfilter([1, *ma], [1, *np.negative(ar)], rng.normal(size=n + _BURN))[_BURN:]


def walk(rng, n, ar=(), ma=(), drift=0.0):
    return (arma(rng, n, ar, ma) + drift).cumsum()


def heavy(rng, n):
    """Student's t on 3 degrees of freedom, with the variance 1."""
    return rng.standard_t(3, n) / 3**0.5


def garch(rng, n):
    """GARCH(0.15, 0.8), with the variance 1."""
    errors, variance = rng.normal(size=n + _BURN).tolist(), 1.0
    for t, z in enumerate(errors):
        errors[t] = z * variance**0.5
        variance = 0.05 + 0.15 * errors[t] ** 2 + 0.8 * variance
    return np.array(errors[_BURN:])


def quarterly(**columns):
    frame = pd.DataFrame(columns)
    return frame.assign(t=pd.period_range("1950Q1", periods=len(frame), freq="Q"))


def seasons(n, size=5.0):
    return size * np.resize([1.0, -0.4, 0.7, -1.3], n)


def with_gaps(y, places):
    return np.where(np.isin(np.arange(len(y)), places), np.nan, y)
