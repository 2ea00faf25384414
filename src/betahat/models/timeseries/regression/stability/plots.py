"""The plots of the CUSUM and of the search for a break."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from betahat.drawing.canvas import GUIDE, RED, TEXT, axes_or_new, letter
from betahat.drawing.dated import draw_line, on_axis, time_label
from betahat.estimation.presentation import Gallery
from betahat.models.timeseries.regression.stability.distributions import CUSUM_CRITICAL, sup_wald_critical
from betahat.models.timeseries.regression.stability.tests import Stability
from betahat.numerics.arrays import Floats, Integers

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BOUND: dict[str, Any] = {"color": RED, "linewidth": 0.9, "linestyle": (0, (4, 3))}


def _draw(ax: "Axes", stability: Stability, rows: Integers, values: Floats, **style: Any) -> None:
    """Values at some rows, joined across the periods between them."""
    chronicle = stability.chronicle
    places = chronicle.axis.places[chronicle.order[rows]]
    joined = np.interp(np.arange(places[0], places[-1] + 1), places, values)
    draw_line(ax, chronicle.axis, joined, int(places[0]), **style)


def cusum(stability: Stability, *, ax: "Axes | None" = None) -> "Axes":
    """The running sum of the recursive residuals, and the band that holds it in 95% of stable models."""
    (rows, sums), ax = stability.sums, axes_or_new(ax)
    ax.axhline(0, **GUIDE)
    for sign in (1, -1):
        _draw(ax, stability, rows, sign * CUSUM_CRITICAL["5%"] * stability.widening, gid="band", **_BOUND)
    _draw(ax, stability, rows, sums, gid="cusum")
    letter(ax, "CUSUM of the recursive residuals", time_label(stability.chronicle.axis), "standardised sum")
    return ax


def breaks(stability: Stability, *, ax: "Axes | None" = None) -> "Axes":
    """Chow's statistic for a break at each date, and the 5% critical value of the largest."""
    (rows, statistics, q), ax, axis = stability.sweep, axes_or_new(ax), stability.chronicle.axis
    ax.axhline(sup_wald_critical(q, stability.trimming), gid="critical", **_BOUND)
    _draw(ax, stability, rows, statistics, gid="statistics")
    place = stability.chronicle.place(int(rows[statistics.argmax()]))
    peak = (on_axis(axis.labels(np.array([place])))[0], statistics.max())
    ax.annotate(axis.name(place), peak, (0, 3), textcoords="offset points", ha="center", fontsize="x-small", **TEXT)
    ax.margins(y=0.1)
    ax.set_ylim(bottom=0)
    letter(ax, "A break at each date", time_label(axis), "Wald statistic")
    return ax


def plots(stability: Stability) -> dict[str, Callable[..., object]]:
    return {"cusum": partial(cusum, stability), "break": partial(breaks, stability)}


def gallery(stability: Stability) -> Gallery:
    caption = (
        "The dashed lines are 5% critical values for independent errors. The verdicts under Diagnostics also allow "
        "for serial correlation."
    )
    return Gallery(
        "Stability",
        caption,
        {
            "the CUSUM": lambda ax: cusum(stability, ax=ax),
            "the search for a break": lambda ax: breaks(stability, ax=ax),
        },
    )
