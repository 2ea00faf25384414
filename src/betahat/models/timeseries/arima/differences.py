"""How often to difference, as Hyndman and Khandakar (2008) choose it: seasonally first, and then by the KPSS test."""

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from betahat.display import numbers
from betahat.errors import DataError
from betahat.inference.distributions import SIGNIFICANCE
from betahat.models.timeseries.arima.orders import Orders
from betahat.models.timeseries.unit_roots.autoregression import autoregression
from betahat.models.timeseries.unit_roots.deterministic import standardised
from betahat.models.timeseries.unit_roots.dickey_fuller import tau_test
from betahat.models.timeseries.unit_roots.kpss import deviations, persistent_pvalue, stationarity_test
from betahat.numerics.arrays import Floats

# R's forecast package takes a seasonal difference from 0.64. Its measure makes no allowance, and is about 0.05 higher.
_STRONG = 0.6
_FIRM = 0.01  # the level of a test that overrules another
_CYCLES_EACH_SIDE = 5  # over which a season's effect is averaged, so that it may change slowly
_MOST_DIFFERENCES = 2  # of both kinds together


class Differences(NamedTuple):
    d: int
    D: int
    reasons: tuple[str, ...]


def seasonal_strength(u: Floats, period: int) -> float:
    """1 − var(remainder)/var(season + remainder) (Wang, Smith and Hyndman, 2006), by a classical decomposition.

    The trend is the centred mean of one cycle, and the season a weighted mean of the nearest cycles. The remainder's
    variance allows for the share that each value has in its own season. A gap is NaN.
    """
    seen, weights = ~np.isnan(u), np.convolve(np.ones(period), np.ones(2 - period % 2))
    filled = np.interp(np.arange(len(u)), np.flatnonzero(seen), u[seen])
    detrended = u[period // 2 : len(u) - period // 2] - np.convolve(filled, weights / weights.sum(), "valid")
    cycles = np.pad(detrended - np.nanmean(detrended), (0, -len(detrended) % period), constant_values=np.nan)
    present = ~np.isnan(cycles := cycles.reshape(-1, period))
    padded = np.pad([np.nan_to_num(cycles), present], ((0, 0), (_CYCLES_EACH_SIDE,) * 2, (0, 0)))
    kernel = 1 - np.abs(np.linspace(-1, 1, 2 * _CYCLES_EACH_SIDE + 3)[1:-1])
    windows = np.lib.stride_tricks.sliding_window_view(padded, len(kernel), axis=1)
    (sums, totals), squares = (windows @ kernel)[:, present], (windows[1] @ kernel**2)[present]
    remainder, freedom = cycles[present] - sums / totals, (1 - 2 / totals + squares / totals**2).sum()
    variance = float(np.square(cycles[present]).mean())
    return max(0.0, 1 - float(remainder @ remainder / freedom) / variance) if variance and freedom >= 1 else 0.0


def choose_differences(u: Floats, period: int, d: int | None, seasonal: int | None) -> Differences:
    """For the regression's residuals by period. One that is not None was given."""
    reasons = []
    if seasonal is None:
        strength = seasonal_strength(u, period) if period > 1 else 0.0
        seasonal = int(strength > _STRONG)
        if period > 1:
            side = "above" if seasonal else "not above"
            reasons.append(f"D = {seasonal}, as the seasonal strength, {strength:.2f}, is {side} {_STRONG}")
    if d is None:
        d, steps = 0, []
        while d + seasonal < _MOST_DIFFERENCES:
            w = Orders(d=d, D=seasonal, period=period).differenced(u)
            is_needed, evidence = _needs_difference(w, _FIRM if d else SIGNIFICANCE)
            steps.append(f"For {_subject(d, seasonal)}, {evidence}")
            if not is_needed:
                break
            d += 1
        reasons += [". ".join([f"d = {d}", *steps])] if steps else []
    return Differences(d, seasonal, tuple(reasons))


def _needs_difference(w: Floats, level: float) -> tuple[bool, str]:
    """By KPSS with 3√n/13 lags. With so few it also rejects for stationary series that are only persistent, so it is
    overruled if Dickey-Fuller firmly rejects a unit root, and KPSS no longer rejects at this `level` once it allows
    for persistence. A second difference is seldom needed, so it takes the firmer evidence."""
    try:
        series = standardised(w, "constant")
        around = deviations(series, "constant")
        pvalue = stationarity_test(around, int(3 * math.sqrt(series.present) / 13)).pvalue
    except DataError:
        return False, "too little is left to test"
    if not pvalue < SIGNIFICANCE:
        return False, f"KPSS does not reject stationarity ({numbers.p_equals(pvalue)})"
    evidence = f"KPSS rejects stationarity ({numbers.p_equals(pvalue)})"
    with suppress(DataError):
        fit = autoregression(series, "constant")
        if (unit_root := tau_test(fit, "constant").pvalue) < _FIRM and persistent_pvalue(around, fit) > level:
            doubt = "but not clearly once it allows for persistence, and ADF rejects a unit root"
            return False, f"{evidence}, {doubt} ({numbers.p_equals(unit_root)})"
    return True, evidence


def _subject(d: int, seasonal: int) -> str:
    return "the seasonal differences" if seasonal else "the differences" if d else "the levels"
