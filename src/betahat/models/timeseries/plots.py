"""The plots that every time-series model has."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from betahat.design.axis import TimeAxis
from betahat.drawing.canvas import (
    GREY,
    GUIDE,
    PANELS_SIZE,
    RED,
    TEXT,
    axes_or_new,
    figure_or_new,
    legend,
    letter,
    library,
    short,
)
from betahat.drawing.dated import BLUE, INK, draw_line, on_axis, time_label
from betahat.estimation.presentation import Gallery
from betahat.models.timeseries.correlogram import (
    autocorrelations,
    default_lags,
    partial_autocorrelations,
    white_noise_band,
)
from betahat.models.timeseries.trace import Trace
from betahat.numerics.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_LABELLED = 3  # outliers


def draw_series(ax: "Axes", axis: TimeAxis, values: Floats, label: str) -> None:
    draw_line(ax, axis, values)
    letter(ax, f"{short(label)}, {axis.text}", time_label(axis), short(label))


def draw_correlogram(ax: "Axes", correlations: Floats, nobs: int, title: str) -> None:
    """Those from lag 1, with the band in which 95% of those of white noise would lie."""
    lags, band = np.arange(1, len(correlations) + 1), white_noise_band(nobs)
    ax.axhspan(-band, band, color=BLUE, alpha=0.12, linewidth=0)
    ax.axhline(0, color=GREY, linewidth=0.8)
    ax.vlines(lags, 0, np.nan_to_num(correlations), color=INK, linewidth=min(2.4, 80 / len(lags)))
    ax.set_xlim(0, len(lags) + 1)
    ax.xaxis.set_major_locator(library("ticker").MaxNLocator(8, integer=True))
    letter(ax, title, "lag", "correlation")


def series(trace: Trace, *, ax: "Axes | None" = None) -> "Axes":
    """The series and its fitted values against time."""
    ax = axes_or_new(ax)
    draw_line(ax, trace.axis, trace.observed, label="actual")
    draw_line(ax, trace.axis, trace.observed - trace.residuals, color=RED, linewidth=0.9, label="fitted")
    letter(ax, f"{short(trace.label)} and its fit", time_label(trace.axis), short(trace.label))
    legend(ax)
    return ax


def residuals_time(trace: Trace, *, ax: "Axes | None" = None) -> "Axes":
    """The residuals against time, with the outliers marked and the largest dated."""
    ax, axis = axes_or_new(ax), trace.axis
    ax.axhline(0, **GUIDE)
    draw_line(ax, axis, trace.residuals, linewidth=0.9)
    if len(places := trace.outliers):
        times, heights = on_axis(axis.labels(places)), trace.residuals[places]
        ax.scatter(times, heights, s=14, color=RED, zorder=3)
        for place, time, height in list(zip(places, times, heights, strict=True))[:_MOST_LABELLED]:
            side, align = (4, "left") if place < axis.length / 2 else (-4, "right")
            style = {"textcoords": "offset points", "ha": align, "va": "center", "fontsize": "x-small", **TEXT}
            ax.annotate(axis.name(place), (time, height), (side, 0), **style)
    letter(ax, "Residuals against time", time_label(axis), "residual")
    return ax


def _correlations(trace: Trace) -> tuple[Floats, int]:
    nobs = int(np.count_nonzero(~np.isnan(trace.residuals)))
    return autocorrelations(trace.residuals / trace.spread, default_lags(nobs, trace.axis.season)), nobs


def correlogram(trace: Trace, *, ax: "Axes | None" = None) -> "Axes":
    """The residuals' autocorrelations."""
    (correlations, nobs), ax = _correlations(trace), axes_or_new(ax)
    draw_correlogram(ax, correlations[1:], nobs, "Autocorrelations of the residuals")
    return ax


def partial_correlogram(trace: Trace, *, ax: "Axes | None" = None) -> "Axes":
    """The residuals' partial autocorrelations."""
    (correlations, nobs), ax = _correlations(trace), axes_or_new(ax)
    draw_correlogram(ax, partial_autocorrelations(correlations), nobs, "Partial autocorrelations of the residuals")
    return ax


_KINDS = {
    "the series and its fit": series,
    "the residuals against time": residuals_time,
    "the residuals' autocorrelations": correlogram,
    "their partial autocorrelations": partial_correlogram,
}


def time(trace: Trace, *, figure: "Figure | None" = None) -> "Figure":
    """The four plots against time and lag, in one figure."""
    figure = figure_or_new(figure, PANELS_SIZE)
    for draw, ax in zip(_KINDS.values(), figure.subplots(2, 2).flat, strict=True):
        draw(trace, ax=ax)
    return figure


def plots(trace: Trace) -> dict[str, Callable[..., object]]:
    """By the names that `Fit.plot` takes."""
    return {"time": partial(time, trace)} | {draw.__name__: partial(draw, trace) for draw in _KINDS.values()}


def gallery(trace: Trace, title: str = "Over time") -> Gallery:
    def drawing(draw: Callable[..., object]) -> Callable[["Axes"], object]:
        return lambda ax: draw(trace, ax=ax)

    caption = "Of the correlations of white noise, 95% would lie within the shading. "
    caption += " ".join(f"{label}: {text}." for label, text in trace.outlier_lines()) or "No period is an outlier."
    return Gallery(title, caption, {description: drawing(draw) for description, draw in _KINDS.items()})
