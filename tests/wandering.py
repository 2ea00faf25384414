"""Series with and without unit roots."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

_BURN = 200


def arma(rng, n, ar=(), ma=()):
    return lfilter([1, *ma], [1, *np.negative(ar)], rng.normal(size=n + _BURN))[_BURN:]


def walk(rng, n, ar=(), ma=(), drift=0.0):
    return (arma(rng, n, ar, ma) + drift).cumsum()


def quarterly(**columns):
    frame = pd.DataFrame(columns)
    return frame.assign(t=pd.period_range("1950Q1", periods=len(frame), freq="Q"))


def seasons(n, size=5.0):
    return size * np.resize([1.0, -0.4, 0.7, -1.3], n)


def with_gaps(y, places):
    return np.where(np.isin(np.arange(len(y)), places), np.nan, y)
