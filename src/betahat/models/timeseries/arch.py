"""Engle's test for autoregressive conditional heteroskedasticity: do large errors follow large ones?"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from betahat.errors import HypothesisError, counted
from betahat.inference.findings import Finding, chi2_finding
from betahat.numerics import threads
from betahat.numerics.arrays import Floats
from betahat.numerics.triangular import independent, merge, triangle

_BLOCK_CELLS = 2**17  # which stay in the cache
_FEWEST_BLOCK_ROWS = 2048
_ROWS_TO_A_COEFFICIENT = 2  # at the least; with fewer, n R² can hardly reach its critical value
_ROUNDING = 1e-9  # the relative variation in squared residuals that are all of one size

_ADVICE = "Use a robust vcov. Forecast intervals are too narrow after large errors, and too wide after calm periods."


def arch_test(residuals_by_period: Floats, lags: int) -> Finding:
    """n R², from regressing e_t² on 1, e_t−1², ..., e_t−q², is χ² on q (Engle, 1982).

    A gap is NaN, and n counts the periods that have all their lags. The residuals are taken to be uncorrelated.
    """
    count, factor = _regression_of_squares(residuals_by_period, lags)
    if count < _ROWS_TO_A_COEFFICIENT * (lags + 1):
        raise HypothesisError(f"The sample has too few consecutive periods for {counted(lags, 'lag')}.")
    noise = _ROUNDING * np.linalg.norm(factor, axis=0)
    left = factor[1:, -1]  # of e², once its mean is taken out; all but the last is explained
    if np.linalg.norm(left) <= noise[-1] or len(independent(factor[:-1, :-1], noise[:-1])) <= lags:
        raise HypothesisError("The squared residuals hardly vary, so they cannot be regressed on their lags.")
    scope = "at lag 1" if lags == 1 else f"within {lags} lags"
    return chi2_finding(
        count * float(left[:-1] @ left[:-1] / (left @ left)),
        lags,
        f"No sign that large errors cluster in time, {scope}.",
        f"Large errors cluster in time: the variance depends on past errors {scope}.",
        _ADVICE,
    )


def _regression_of_squares(residuals: Floats, lags: int) -> tuple[int, Floats]:
    """The number of complete rows of [1, e_t−q², ..., e_t²], and their triangular factor."""
    if len(residuals) <= lags:
        return 0, np.zeros((0, 0))
    largest = np.abs(residuals[~np.isnan(residuals)]).max(initial=0) or 1.0  # so that no square overflows
    windows = sliding_window_view(np.square(residuals / largest), lags + 1)

    def reduce(span: slice) -> tuple[int, Floats]:
        complete = windows[span][~np.isnan(windows[span]).any(axis=1)]
        return len(complete), triangle(np.column_stack([np.ones(len(complete)), complete]))

    spans = threads.spans(len(windows), max(_BLOCK_CELLS // (lags + 2), _FEWEST_BLOCK_ROWS))
    return threads.fold(spans, reduce, lambda first, second: (first[0] + second[0], merge(first[1], second[1])))
