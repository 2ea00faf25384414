"""How often to difference, as Hyndman and Khandakar (2008) choose it: seasonally first, and then by the KPSS test."""

import math
from typing import NamedTuple

import numpy as np

from betahat.display import numbers
from betahat.errors import DataError
from betahat.inference.distributions import SIGNIFICANCE
from betahat.models.timeseries.arima.orders import Orders
from betahat.models.timeseries.unit_roots.kpss import kpss
from betahat.numerics.arrays import Floats

_STRONG = 0.64  # the strength from which R's forecast package takes a seasonal difference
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
            try:
                pvalue = kpss(w, "constant", int(3 * math.sqrt(np.count_nonzero(~np.isnan(w))) / 13)).pvalue
            except DataError:
                steps.append(f"no test of {_subject(d, seasonal)}")
                break
            steps.append(f"{numbers.p_equals(pvalue)} for {_subject(d, seasonal)}")
            if not pvalue < SIGNIFICANCE:
                break
            d += 1
        reasons += [f"d = {d}, as the KPSS test of stationarity gives {', and '.join(steps)}"] if steps else []
    return Differences(d, seasonal, tuple(reasons))


def _subject(d: int, seasonal: int) -> str:
    return "the seasonal differences" if seasonal else "the differences" if d else "the levels"
