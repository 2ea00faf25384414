"""Random ARIMA models against one dense covariance matrix. BETAHAT_CASES sets how many seeds are run."""

import os
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import null_space
from scipy.signal import lfilter

import betahat as bh
from agreement.over_time import engle, meat, quarters
from arima_series import log_densities, one_step, polynomials

PERIOD, STEPS = 4, 6
TRUTHS = [
    {"ar[1]": 0.6},
    {"ma[1]": 0.4},
    {"ar[1]": 0.5, "ar[2]": -0.4},
    {"ar[1]": 0.6, "ma[1]": 0.4},
    {"ma[1]": 0.3, "ma[2]": 0.3},
    {"ma[1]": -0.3, "sma[1]": -0.4},
    {"ar[1]": -0.4, "sar[1]": 0.5},
    {"ar[1]": 0.4, "ar[2]": -0.5, "ma[1]": 0.4, "sma[1]": 0.3},
]
COVARIANCES = ["classical", "HC0", "HC1", "HAC(3)", "cluster(year)"]
MOVE = 1e-2  # of a standard error, in a numerical derivative
ESTIMATES, DERIVATIVES, EXACT = 2e-4, 1e-3, 1e-7  # the tolerances; the first two are in standard errors


class Case(NamedTuple):
    data: pd.DataFrame  # with the coming periods
    fit: bh.Fit
    vcov: str
    differencing: np.ndarray
    held: dict[str, float]  # weights on the parameters, whose sum is held at its true value

    def regression(self, params):
        level = params.get("Intercept", 0) + params.get("drift", 0) * self.data.index.to_numpy()
        return level + params["x"] * self.data.x.to_numpy()

    def errors(self, params):
        return (self.data.y.to_numpy() - self.regression(params))[:-STEPS]

    def terms(self, params):
        return log_densities(self.errors(params), params, self.differencing, PERIOD)


def make_case(seed):
    rng = np.random.default_rng(seed)
    truth, n, d, seasonal = TRUTHS[seed % len(TRUTHS)], int(rng.integers(56, 80)), *rng.choice(2, 2, p=[0.6, 0.4])
    differencing = np.convolve([1, -1] if d else [1], [1, *[0] * (PERIOD - 1), -1] if seasonal else [1])
    (ar, ma), data = polynomials(truth, PERIOD), quarters(n + STEPS)
    data["x"] = lfilter([1], [1, -0.5], rng.normal(size=len(data)))
    data["y"] = 3 + data.x + lfilter(ma, np.convolve(ar, differencing), rng.standard_t(6, len(data)))
    if rng.random() < 0.4:  # after the periods that differencing takes
        data.loc[rng.integers(len(differencing), n - 1, 5), "y"] = np.nan
    p, q, P, Q = (sum(name.startswith(f"{kind}[") for name in truth) for kind in ("ar", "ma", "sar", "sma"))
    method, vcov = f"arima({p}, {d}, {q}, seasonal=c({P}, {seasonal}, {Q}))", str(rng.choice(COVARIANCES))
    fit = bh.fit(f"y ~ {int(rng.random() < 0.7)} + x", data[:n], time="quarter", method=method, vcov=vcov)
    first = next(iter(truth))
    held = [{}, {}, {"x": 1}, {first: 1}, {"x": 1, first: 2}][rng.integers(5)]
    if held:
        value = sum(weight * truth.get(name, 1) for name, weight in held.items())
        fit = fit.restrict(" + ".join(f"{weight} * {name}" for name, weight in held.items()) + f" = {value}")
    return Case(data, fit, vcov, differencing, held)


def derivatives(case, moves):
    """Each period's scores, and the information, in units of the `moves`."""

    def terms(move):
        return case.terms(case.fit.params + move)

    ups, downs = (np.array([terms(sign * move) for move in moves]) for sign in (1, -1))
    alone, here = (ups + downs).sum(axis=1), terms(0).sum()
    both = np.array([[terms(one + other).sum() + terms(-one - other).sum() for other in moves] for one in moves])
    return (ups - downs).T / 2, (alone + alone[:, None] - both - 2 * here) / 2


@pytest.mark.parametrize("seed", range(int(os.environ.get("BETAHAT_CASES", "24"))))
def test_a_random_model_agrees(seed):
    case = make_case(seed)
    fit, params = case.fit, case.fit.params
    misses, variances, ahead, covariance = one_step(case.errors(params), params, case.differencing, PERIOD, STEPS)
    sigma, forecast = np.mean(misses**2 / variances) ** 0.5, fit.forecast(STEPS, case.data[["x"]][-STEPS:])
    assert (fit.loglik, fit.sigma) == pytest.approx((case.terms(params).sum(), sigma), rel=EXACT)
    np.testing.assert_allclose(fit.residuals, misses, atol=EXACT)
    np.testing.assert_allclose(forecast["forecast"], case.regression(params)[-STEPS:] + ahead, rtol=EXACT, atol=EXACT)
    np.testing.assert_allclose(forecast["std_error"], sigma * covariance.diagonal() ** 0.5, rtol=EXACT)

    periods, standardised = fit.residuals.index.to_numpy(), np.full(len(case.data), np.nan)
    standardised[periods] = misses / variances**0.5
    assert fit.diagnose(lags=5)["arch"].statistic == pytest.approx(engle(standardised, 5), rel=EXACT)

    free = null_space([[case.held.get(name, 0) for name in params.index]])
    moves = (free * MOVE * np.sqrt(np.diag(free.T @ fit.with_vcov("classical").vcov.to_numpy() @ free))).T
    scores, information = derivatives(case, moves)
    bread = np.linalg.inv(information)
    assert np.abs(bread @ scores.sum(axis=0) * MOVE).max() < ESTIMATES  # Newton's step is nil
    expected = bread if case.vcov == "classical" else bread @ meat(case.vcov, scores, periods) @ bread
    errors = np.sqrt(np.diag(expected := moves.T @ expected @ moves))
    assert (np.abs(fit.vcov.to_numpy() - expected) <= DERIVATIVES * np.outer(errors, errors) + EXACT**2).all()
