"""The fan chart: a series, its forecast, and bands that widen with the doubt about it."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from betahat.display import numbers
from betahat.drawing.canvas import RED, axes_or_new, legend, letter, short
from betahat.drawing.dated import BLUE, draw_line, on_axis, time_label
from betahat.drawing.options import check_names
from betahat.errors import Error
from betahat.estimation.capabilities import Forecasts
from betahat.estimation.presentation import Gallery, gallery_of
from betahat.postestimation.forecasts import Outlook, future_of, outlook

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BANDS = {0.95: 0.14, 0.8: 0.2, 0.5: 0.26}  # each level, and the opacity that its band adds
_PAST_TO_A_STEP, _FEWEST_PAST = 5, 40  # periods; with many more, the fan would be a sliver


def forecast(
    fit: Forecasts,
    name: str | None = None,
    *,
    h: int | None = None,
    new: object = None,
    back_transform: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """`name` picks a variable of a VAR; left out, it is the first."""
    return draw_fan(outlook(fit, future_of(fit, h, new), back_transform), name, ax=ax)


def draw_fan(found: Outlook, name: str | None = None, *, ax: "Axes | None" = None) -> "Axes":
    paths = {label: path for path in found.paths for label in (path.variable.label, path.left.variable.label)}
    check_names([name] if name else [], list(paths), "variable")
    path, future, axis = paths[name] if name else found.paths[0], found.future, found.future.axis
    count = min(axis.length, max(_FEWEST_PAST, _PAST_TO_A_STEP * future.steps))
    past, ax = future.history(path.variable.node, count, required=False), axes_or_new(ax)
    draw_line(ax, axis, past, axis.length - count, label="actual")
    # The fan opens from the last value, so that one step is a wedge too.
    times = on_axis(axis.labels(axis.length - 1 + np.arange(future.steps + 1)))
    for level, opacity in _BANDS.items():
        lower, upper = (np.append(past[-1], end) for end in path.interval(level))
        ax.fill_between(times, lower, upper, color=BLUE, alpha=opacity, linewidth=0)
    draw_line(
        ax, axis, np.append(past[-1], path.forecast), axis.length - 1, color=BLUE, linewidth=1.4, label="forecast"
    )
    if np.isfinite(actual := future.actual(path.variable.node)).any():
        draw_line(ax, axis, np.append(past[-1], actual), axis.length - 1, color=RED, label="held out")
    bands = ", ".join(map(numbers.percent, sorted(_BANDS)))
    letter(ax, f"Forecast, with {bands} intervals", time_label(axis), short(path.variable.label))
    legend(ax)
    return ax


def galleries(fit: Forecasts) -> list[Gallery]:
    """None where it would need coming values of the regressors."""
    try:
        found = outlook(fit, future_of(fit, None, None), None)
    except Error:
        return []
    caption = " ".join(["The bands allow for coming shocks and for the coefficients' errors.", *found.notes])
    names = [path.variable.label for path in found.paths]
    return gallery_of("Forecasts", caption, "variables", names, {"the fan chart of": partial(draw_fan, found)})
