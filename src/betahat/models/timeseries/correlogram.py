"""Autocorrelations, and the test that they are all zero. A series has one value for each period, and NaN in a gap."""

import math

import numpy as np

from betahat.errors import HypothesisError, counted
from betahat.inference.distributions import SIGNIFICANCE, chi2_pvalue, critical_value
from betahat.inference.findings import Finding, chi2_finding, tempered
from betahat.numerics.arrays import Floats

_USUAL_ORDER = 10  # of the Ljung-Box test, where there are no seasons
_PERIODS_TO_A_LAG = 5  # with fewer, chi-squared is a poor guide
_SPARE_LAGS = 3  # beyond the fitted parameters


def default_lags(nobs: int, season: int = 1) -> int:
    """For a correlogram: 10 log₁₀ n, as in R, or two seasons if that is more."""
    return max(1, min(max(int(10 * math.log10(max(nobs, 1))), 2 * season), nobs - 1))


def white_noise_band(nobs: int) -> float:
    """95% of the autocorrelations of white noise are within this of 0, since each has the variance 1/n."""
    return float(critical_value(math.inf, 1 - SIGNIFICANCE)) / math.sqrt(nobs)


def _centred(y: Floats) -> tuple[Floats, Floats | None]:
    """In units of the largest, with 0 in a gap; and 1 for each period that is seen, if any is not."""
    seen = ~np.isnan(y)
    moved = y - y[seen][0]  # exactly 0 for a constant, which its own mean may miss
    centred = np.where(seen, moved - moved[seen].mean(), 0.0)
    if not (largest := np.abs(centred).max()):
        raise HypothesisError("The series is constant, so it has no autocorrelations.")
    return centred / largest, None if seen.all() else seen.astype(np.float64)


def lag_products(x: Floats, lags: int) -> Floats:
    """Σ x_t x_{t−k}, for k from 0."""
    return np.array([x[k:] @ x[: max(len(x) - k, 0)] for k in range(lags + 1)])


def _pairs(seen: Floats | None, length: int, lags: int) -> Floats:
    return (length - np.arange(lags + 1.0)).clip(0) if seen is None else lag_products(seen, lags)


def autocorrelations(y: Floats, lags: int) -> Floats:
    """r_k = c_k / c_0 for k from 0, where c_k is Σ (y_t − ȳ)(y_{t−k} − ȳ) over n.

    With gaps the divisor is the pairs that are seen plus k, as in R. A lag with no pair is NaN.
    """
    centred, seen = _centred(y)
    pairs = _pairs(seen, len(y), lags)
    covariances = lag_products(centred, lags) / np.where(pairs > 0, pairs + np.arange(lags + 1), np.nan)
    return np.asarray((covariances / covariances[0]).clip(-1, 1))


def partial_autocorrelations(correlations: Floats) -> Floats:
    """From r_0, r_1, ..., those for k from 1: the last coefficient of each Yule-Walker autoregression (Durbin, 1960).

    Gaps can give correlations that no series could have. From there on these are NaN.
    """
    partial, phi, variance = np.full(len(correlations) - 1, np.nan), np.empty(0), 1.0
    for k in range(1, len(correlations)):
        last = (correlations[k] - phi @ correlations[k - 1 : 0 : -1]) / variance
        if not abs(last) < 1:
            break
        partial[k - 1], phi, variance = last, np.append(phi - last * phi[::-1], last), variance * (1 - last**2)
    return partial


def ljung_box(
    y: Floats, lags: int | None = None, fitted: int = 0, season: int = 1, subject: str = "residuals", advice: str = ""
) -> Finding:
    """Q = n (n + 2) Σ r_k² / (n − k), on `lags` less the `fitted` ARMA parameters (Ljung and Box, 1978).

    Left out, the lags are 10 or two seasons, but at most n/5. Q rejects too often where the variance comes in
    spells, so the verdict needs Σ_k (Σ e_t e_{t−k})² / Σ e_t² e_{t−k}² to reject too (Diebold, 1986).
    """
    centred, seen = _centred(y)
    n = len(y) if seen is None else int(seen.sum())
    if lags is None:
        lags = min(max(_USUAL_ORDER, 2 * season), n // _PERIODS_TO_A_LAG)
        lags = max(lags, fitted + _SPARE_LAGS if fitted else 1)
    pairs = _pairs(seen, len(y), lags)[1:]
    used = pairs > 0
    if lags >= n or (df := int(used.sum()) - fitted) < 1:
        raise HypothesisError(f"With {counted(n, 'period')}, {counted(lags, 'lag')} leave nothing to test.")
    # With gaps r_k has the variance pairs / (pairs + k)² n / (n + 2), which is (n − k) / n (n + 2) without.
    divisors = pairs + np.arange(1, lags + 1)
    statistic = (n + 2) / n * float(np.sum((autocorrelations(y, lags)[1:] * divisors)[used] ** 2 / pairs[used]))
    scope = "at lag 1" if lags == 1 else f"within {lags} lags"
    verb = "are" if subject.endswith("s") and subject != "series" else "is"
    fine, problem = f"No sign of autocorrelation {scope}.", f"The {subject} {verb} autocorrelated {scope}."
    finding = chi2_finding(statistic, df, fine, problem, advice)
    if not finding.rejects:
        return finding
    sums, squares = lag_products(centred, lags)[1:], lag_products(centred**2, lags)[1:]
    # Only a variance above the usual one counts, or chance alone would overturn true findings.
    usual = pairs * (centred @ centred / n) ** 2 * n / (n + 2)
    robust = float(np.sum(sums[used] ** 2 / np.maximum(squares, usual)[used]))
    doubt = f"No clear sign of autocorrelation {scope}: allowing for spells of high variance"
    return tempered(finding, chi2_pvalue(robust, df), doubt)
