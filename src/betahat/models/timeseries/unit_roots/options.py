"""The caller's choices of trend and lags."""

from numbers import Integral

from betahat.errors import SpecError, quoted, suggest
from betahat.models.timeseries.unit_roots.autoregression import MOST_LAGS

TRENDS = {"none": "neither a constant nor a trend", "constant": "a constant", "trend": "a constant and a linear trend"}
_ELSEWHERE = {"n": "none", "nc": "none", "c": "constant", "drift": "constant", "ct": "trend"}  # in other programs


def checked_trend(trend: object) -> str:
    if isinstance(trend, str) and trend in TRENDS:
        return trend
    hint = suggest(_ELSEWHERE.get(trend, trend), TRENDS) if isinstance(trend, str) else ""
    raise SpecError(f'trend is "constant", "trend" or "none", but is {trend!r}.{hint}')


def checked_lags(lags: object) -> int | None:
    if lags is None:
        return None
    if isinstance(lags, Integral) and not isinstance(lags, bool) and 0 <= int(lags) <= MOST_LAGS:
        return int(lags)
    raise SpecError(
        f"lags is a whole number from 0 to {MOST_LAGS:,}, but is {quoted(lags)}. Left out, they are chosen."
    )
