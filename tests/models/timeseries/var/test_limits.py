import tracemalloc

import numpy as np
import pytest

import betahat as bh
from vector_series import STABLE, pair, simulated


def columns(count, length):
    return {f"y{j}": own for j, own in enumerate(np.random.default_rng(0).normal(size=(count, length)))}


def fitted(count, method):
    data = columns(count, 4_000)
    return bh.fit(f"c({', '.join(data)}) ~ 1", data, method=method)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: fitted(51, "var(1)"), "limit of 50 series"),
        (lambda: fitted(2, "var(201)"), "limit of 200"),
        (lambda: fitted(10, "var(200)"), "20,010 coefficients, past the limit of 5,000"),
        (lambda: fitted(10, "vecm(max=199)"), "past the limit of 5,000"),
        (lambda: pair(simulated(STABLE, 100), "var(1)").impulse_responses(1_001), "1,000"),
        (lambda: pair(simulated(STABLE, 100), "var(1)").variance_decomposition(10**9), "1,000"),
        (lambda: fitted(8, "var(8)").forecast(10_000 + 1), "10,000"),
        (lambda: fitted(12, "var(4)").forecast(10_000), "at most 7,086 periods"),
        (lambda: bh.series("y0", columns(1, 20_000), lags=1_001), "0 to 1,000"),
        (lambda: bh.cointegration(["y0", "y1", "y2"], columns(3, 20_000), lags=900), "at most 664 lags"),
    ],
)
def test_a_size_past_its_limit_is_refused_before_it_is_allocated(ask, message):
    tracemalloc.start()
    try:
        with pytest.raises(bh.Error, match=message):
            ask()
        assert tracemalloc.get_traced_memory()[1] < 30e6
    finally:
        tracemalloc.stop()
