"""The long-run variance of a series: n times the variance of its mean."""

import numpy as np

from betahat.models.timeseries.correlogram import lag_products
from betahat.numerics.arrays import Floats


def short_bandwidth(count: int) -> int:
    """4 (n/100)^¼ (Schwert, 1989)."""
    return int(4 * (count / 100) ** 0.25)


def chosen_bandwidth(e: Floats, count: int) -> int:
    """Newey and West's (1994) rule for Bartlett weights, with the pilot of n^(2/9) lags of Hobijn et al. (2004)."""
    products = lag_products(e, int(count ** (2 / 9)))
    total, moment = 2 * products.sum() - products[0], 2 * np.arange(len(products)) @ products
    most = int(count**0.5)  # a total near 0 would ask for any number, and too many make a test reject
    return int(min(1.1447 * (count * (moment / total) ** 2) ** (1 / 3), most)) if total else most


def bartlett(e: Floats, lags: int, count: int) -> float:
    """(Σ e[t]² + 2 Σⱼ (1 − j/(l + 1)) Σ e[t] e[t−j]) / n, for `count` residuals with zeros in their gaps.

    It equals the sum of squares of the moving sums of l + 1 terms, over n (l + 1), which takes one pass for any l.
    """
    if not lags:
        return float(e.dot(e)) / count
    totals = np.cumsum(np.concatenate([np.zeros(lags + 1), e, np.zeros(lags)]))
    moving = totals[lags + 1 :] - totals[: -lags - 1]
    return float(moving.dot(moving)) / (count * (lags + 1))
