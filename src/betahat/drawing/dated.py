"""Lines against time."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from betahat.design.axis import TimeAxis
from betahat.design.times import Times
from betahat.drawing.canvas import library
from betahat.numerics.arrays import Floats, Integers

if TYPE_CHECKING:
    from matplotlib.axes import Axes

INK, BLUE = "#334155", "#2563eb"
_MOST_DRAWN = 4_000  # periods; beyond them, only each stretch's extremes could be seen


def on_axis(times: Times) -> NDArray[Any]:
    """As matplotlib places them."""
    if isinstance(times, pd.PeriodIndex):
        times = times.to_timestamp()
    return np.asarray((times.tz_localize(None) if isinstance(times, pd.DatetimeIndex) else times).to_numpy())


def _visible(values: Floats) -> Integers:
    if len(values) <= _MOST_DRAWN:
        return np.arange(len(values))
    width = -(-2 * len(values) // _MOST_DRAWN)
    stretches = np.append(values, np.full(-len(values) % width, np.nan)).reshape(-1, width)
    lows, highs = (np.nan_to_num(sign * stretches, nan=np.inf).argmin(axis=1) for sign in (1, -1))
    starts = width * np.arange(len(stretches))
    return np.unique(np.concatenate([starts + lows, starts + highs, [0, len(values) - 1]]))


def draw_line(ax: "Axes", axis: TimeAxis, values: Floats, first: int = 0, **style: Any) -> None:
    """One value for each period from the place `first`. A gap breaks the line, and a lone value is a dot."""
    places = _visible(values)
    times, shown = on_axis(axis.labels(first + places)), values[places]
    seen = np.concatenate([[False], ~np.isnan(shown), [False]])
    lone = (seen[1:-1] & ~seen[:-2] & ~seen[2:]).tolist()
    dots: dict[str, Any] = {"marker": ".", "markersize": 3, "markevery": lone} if any(lone) else {}
    ax.plot(times, shown, **{"color": INK, "linewidth": 1.1, **dots, **style})
    if times.dtype.kind == "M":
        ax.xaxis.set_major_locator(locator := library("dates").AutoDateLocator(minticks=3, maxticks=7))
        ax.xaxis.set_major_formatter(library("dates").ConciseDateFormatter(locator))
    elif times.dtype.kind in "iu":
        ax.xaxis.set_major_locator(library("ticker").MaxNLocator(6, integer=True))


def time_label(axis: TimeAxis) -> str:
    """Dates speak for themselves."""
    return "" if axis.is_dated else "row"
