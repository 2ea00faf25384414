"""How far below 1 the largest root may be: Stock's (1991) interval, but from DF-GLS, which makes it shorter."""

import numpy as np

# For a root of 1 − c/n, the 95% quantile of the DF-GLS statistic, from 40,000 stationary series of each length.
_LENGTHS = (50, 500)
_C = (40, 30, 20, 15, 10, 5, 2, 0)
_QUANTILES = {
    "constant": (
        (-3.56, -2.95, -2.28, -1.91, -1.48, -0.88, -0.25, 0.46),
        (-2.09, -1.77, -1.38, -1.14, -0.82, -0.31, 0.35, 1.19),
    ),
    "trend": (
        (-4.41, -3.58, -2.77, -2.34, -1.89, -1.4, -1.09, -0.97),
        (-3.27, -2.81, -2.26, -1.94, -1.56, -1.1, -0.76, -0.62),
    ),
}


def lowest_root(tau: float, trend: str, nobs: int) -> float:
    """The lower end of a one-sided 95% confidence interval, from 0 to 1. The quantiles are nearly linear in 1/√n."""
    (short, long), (first, last) = np.array(_QUANTILES[trend]), np.power(_LENGTHS, -0.5)
    quantiles = long + (short - long) * (nobs**-0.5 - last) / (first - last)
    return max(0.0, 1 - float(np.interp(tau, quantiles, _C)) / nobs)
