"""How far below 1 the largest root may be, where a unit root is not rejected (Stock, 1991)."""

import numpy as np

# For a root of 1 − c/n, the 95% quantile of the Dickey-Fuller statistic, from 40,000 stationary series of 500 periods.
_C = (60, 40, 30, 20, 15, 10, 5, 2, 0)
_QUANTILES = {
    "constant": (-4.93, -3.90, -3.30, -2.61, -2.21, -1.73, -1.12, -0.57, -0.09),
    "trend": (-5.01, -4.00, -3.41, -2.74, -2.36, -1.92, -1.41, -1.06, -0.94),
}


def lowest_root(tau: float, trend: str, nobs: int) -> float:
    """The lower end of a one-sided 95% confidence interval, kept between 0 and 1."""
    return max(0.0, 1 - float(np.interp(tau, _QUANTILES[trend], _C)) / nobs)
