"""What the agreement tests of ARIMA and of regressions in time share."""

import numpy as np
import pandas as pd

_YEAR = 4  # periods, which form a cluster


def quarters(count):
    periods = np.arange(count)
    return pd.DataFrame({"quarter": pd.period_range("1980Q1", periods=count, freq="Q"), "year": periods // _YEAR})


def meat(vcov, scores, periods):
    """Of a sandwich, from a row of `scores` for each of these `periods`, with its small-sample factor."""
    (n, k), distances = scores.shape, np.abs(periods[:, None] - periods)
    if vcov == "cluster(year)":
        years = periods // _YEAR
        count = len(set(years))
        return scores.T @ (years[:, None] == years) @ scores * count / (count - 1) * (n - 1) / (n - k)
    lags = int(vcov[4:-1]) if vcov.startswith("HAC") else 0
    return scores.T @ np.maximum(1 - distances / (lags + 1), 0) @ scores * (1 if vcov == "HC0" else n / (n - k))


def engle(errors, lags):
    """n R², for errors that are NaN in gaps."""
    rows = pd.concat([pd.Series(errors**2).shift(lag) for lag in range(lags + 1)], axis=1).dropna().to_numpy()
    design = np.column_stack([np.ones(len(rows)), rows[:, 1:]])
    return len(rows) * np.corrcoef(rows[:, 0], design @ np.linalg.lstsq(design, rows[:, 0], rcond=None)[0])[0, 1] ** 2
