import numpy as np
import pandas as pd

import betahat as bh
from betahat.design.axis import axis_of
from betahat.models.timeseries.trace import Trace

N = 120
DATA = {"t": pd.period_range("1970Q1", periods=N, freq="Q"), "y": np.arange(N) % 7}
AXIS = axis_of(bh.fit("y ~ 1", DATA, time="t")._fit.rows.in_memory.sample)


def trace(residuals):
    return Trace("y", AXIS, residuals, residuals)


def test_normal_errors_seldom_show_an_outlier():
    rng = np.random.default_rng(0)
    assert 0.03 < np.mean([len(trace(rng.normal(size=N)).outliers) > 0 for _ in range(1000)]) < 0.07


def test_a_large_outlier_hides_no_other():
    residuals = np.random.default_rng(1).normal(size=N)
    residuals[[16, 40, 41]] = 7, -300, np.nan
    assert list(trace(residuals).outlier_sizes()) == ["1980Q1", "1974Q1"]
    assert trace(residuals).outlier_lines()[0][1].startswith("1980Q1 (-")


def test_a_perfect_fit_has_none():
    assert trace(np.zeros(N)).outlier_lines() == []
