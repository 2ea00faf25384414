"""Random regressions on one quarterly series, with lags, trends, seasons, weights, gaps and restrictions."""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import betahat as bh
from agreement.over_time import quarters

STEPS, TESTED_LAGS = 6, 3
COVARIANCES = ["classical", "classical", "HC0", "HC1", "HAC(2)", "HAC(5)", "cluster(year)"]


class Case(NamedTuple):
    data: pd.DataFrame  # with the coming periods
    is_differenced: bool  # the left side
    lags: int  # of y
    has_trend: bool
    seasons: str  # "", "term" or "absorbed"
    is_weighted: bool
    is_restricted: bool  # to x + lag(x) = 1
    vcov: str

    @property
    def has_gaps(self):
        return bool(self.data.y.isna().any())

    @property
    def formula(self):
        terms = ["x", "lag(x)", *(f"lag(y, {lag + 1})" for lag in range(self.lags)), *["trend()"] * self.has_trend]
        seasons = {"": "", "term": " + season()", "absorbed": " | season()"}[self.seasons]
        return f"{'diff(y)' if self.is_differenced else 'y'} ~ {' + '.join(terms)}{seasons}"

    def fit(self):
        """A gap is an absent date."""
        rows = self.data[:-STEPS].dropna()
        fit = bh.fit(self.formula, rows, time="quarter", vcov=self.vcov, weights="w" if self.is_weighted else None)
        return fit.restrict("x + lag(x) = 1") if self.is_restricted else fit

    def forecast(self, fit):
        new = self.data[["quarter", "x", "w"]][-STEPS:]
        with warnings.catch_warnings(action="ignore", category=bh.Caution):  # some of these errors wander
            return fit.forecast(STEPS, new, back_transform="levels" if self.is_differenced else None)


def make_case(seed):
    rng = np.random.default_rng(seed)
    data = quarters(int(rng.integers(70, 140)) + STEPS)
    count, root = len(data), rng.choice([0, 0.5, 0.9, 1])
    data["x"], data["w"] = lfilter([1], [1, -rng.choice([0, 0.7, 1])], rng.normal(size=count)), rng.uniform(1, 3, count)
    data["y"] = (
        2 + data.x + np.tile(rng.normal(size=4), count)[:count] + lfilter([1], [1, -root], rng.standard_t(5, count))
    )
    if rng.random() < 0.25:
        data.loc[rng.integers(5, count - STEPS - 5, 3), ["x", "y"]] = np.nan
    is_differenced, has_trend, is_weighted, is_restricted = (rng.random(4) < 0.35).tolist()
    seasons, vcov = str(rng.choice(["", "", "term", "term", "absorbed"])), str(rng.choice(COVARIANCES))
    return Case(data, is_differenced, int(rng.integers(4)), has_trend, seasons, is_weighted, is_restricted, vcov)


def figures(case):
    """betahat's, under the names that the dense code and R give theirs."""
    fit = case.fit()
    slopes = [name for name in fit.params.index if name == "x" or name.startswith(("lag", "trend"))]
    slopes = [name for name in slopes if not (case.is_restricted and name == "lag(x)")]
    findings = fit.diagnose(lags=TESTED_LAGS)
    found = {"estimates": fit.params[slopes], "errors": fit.std_errors[slopes]}
    found |= {key: findings[key].statistic for key in ("breusch_godfrey", "arch")}
    if case.seasons != "absorbed":
        forecast = case.forecast(fit)
        found |= {key: findings[key].statistic for key in ("cusum", "break")}
        found |= {"forecasts": forecast["forecast"], "forecast errors": forecast["std_error"]}
    return {key: np.atleast_1d(np.asarray(values)) for key, values in found.items()}


def gap(ours, theirs):
    """Relative to the largest of some figures."""
    return float(np.abs(ours - theirs).max() / np.abs(theirs).max())
