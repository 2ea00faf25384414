"""The information criteria by which orders are chosen."""

import math


def criteria(loglik: float, parameters: int, nobs: int) -> dict[str, float]:
    """`parameters` counts σ. AICc is Hurvich and Tsai's (1989), and HQIC Hannan and Quinn's (1979)."""
    aic, spare = 2 * (parameters - loglik), nobs - parameters - 1
    return {
        "aic": aic,
        "aicc": aic + 2 * parameters * (parameters + 1) / spare if spare > 0 else math.nan,
        "bic": parameters * math.log(nobs) - 2 * loglik,
        "hqic": 2 * parameters * math.log(math.log(nobs)) - 2 * loglik,
    }
