"""Series that may be cointegrated, and the gap between them."""

from typing import TYPE_CHECKING

import numpy as np

from betahat.drawing.canvas import GUIDE, axes_or_new, figure_or_new, legend, letter, series, short
from betahat.drawing.dated import draw_line, time_label
from betahat.models.timeseries.observed import Observed
from betahat.numerics.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SIZE = (8.0, 6.4)


def draw(observed: Observed, values: Floats, residuals: Floats, figure: "Figure | None") -> "Figure":
    figure, axis = figure_or_new(figure, _SIZE), observed.axis
    top, bottom = map(axes_or_new, figure.subplots(2))
    labels = series(top, [short(label) for label in observed.labels])
    for row in values:
        draw_line(top, axis, (row - np.nanmean(row)) / np.nanstd(row), color=None)
    letter(top, f"The series, {axis.text}", time_label(axis), "standard deviations from the mean")
    legend(top, {label: line for label, line in zip(labels, top.lines, strict=True) if label})
    bottom.axhline(0, **GUIDE)
    draw_line(bottom, axis, residuals)
    letter(bottom, f"What the others leave of {short(observed.labels[0])}", time_label(axis), "residual")
    return figure
