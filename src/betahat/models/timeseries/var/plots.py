"""The plots of a VAR or a VECM."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from betahat.display import numbers
from betahat.drawing.canvas import GREY, GUIDE, TEXT, axes_or_new, figure_or_new, legend, letter, library, series, short
from betahat.drawing.dated import BLUE, INK
from betahat.errors import DataError, listing
from betahat.estimation.presentation import MOST_PLOTS, Gallery, gallery_of
from betahat.models.timeseries import plots as over_time
from betahat.models.timeseries.trace import Trace
from betahat.models.timeseries.var import responses
from betahat.models.timeseries.var.bootstrap import Reselect
from betahat.models.timeseries.var.solved import SolvedVAR
from betahat.models.timeseries.var.traces import place_of, trace_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_PANEL = (3.2, 2.4)  # inches
_MOST_PANELS = 64
_STEPS, _DRAWS, _LEVEL = 12, 999, 0.95
_NAME = 22  # characters, in the title of a panel

Names = str | Sequence[str] | None


def _chosen(fit: SolvedVAR, names: Names) -> list[str]:
    given = fit.labels if names is None else names if isinstance(names, list | tuple) and names else [names]
    return [fit.labels[place_of(fit, name)] for name in given]


def _panels(figure: "Figure | None", rows: int, columns: int) -> tuple["Figure", list["Axes"]]:
    if rows * columns > _MOST_PANELS:
        raise DataError(f"That makes {rows * columns} panels, past the limit of {_MOST_PANELS}. Name fewer series.")
    figure = figure_or_new(figure, (_PANEL[0] * max(columns, 1.5), _PANEL[1] * max(rows, 1.5)))
    return figure, [axes_or_new(ax) for ax in figure.subplots(rows, columns, squeeze=False).flat]


def _by_step(ax: "Axes", title: str, y: str) -> None:
    ax.margins(x=0)
    ax.xaxis.set_major_locator(library("ticker").MaxNLocator(6, integer=True))
    letter(ax, title, "periods ahead", y)


def _draw_response(
    table: Callable[[float], pd.DataFrame], impulse: str, response: str, ax: "Axes", level: float = _LEVEL
) -> None:
    own = table(level).xs(impulse, level=0).xs(response, level=0)
    ax.axhline(0, **GUIDE)
    ax.fill_between(own.index, own["lower"], own["upper"], color=BLUE, alpha=0.16, linewidth=0)
    ax.plot(own.index, own["estimate"], color=BLUE, linewidth=1.5, marker="o" if len(own) == 1 else "")
    _by_step(ax, f"{short(impulse, _NAME)} → {short(response, _NAME)}", "")


def impulse_responses(
    fit: SolvedVAR,
    reselect: Reselect | None,
    impulse: Names = None,
    *,
    response: Names = None,
    h: int = _STEPS,
    level: float = _LEVEL,
    seed: int | None = 0,
    draws: int = _DRAWS,
    cumulative: bool = False,
    figure: "Figure | None" = None,
) -> "Figure":
    """A column for each impulse, and a row for each response."""
    impulses, responding = _chosen(fit, impulse), _chosen(fit, response)
    table = responses.impulse_responses(fit, reselect, h, level, seed, draws, cumulative)
    figure, axes = _panels(figure, len(responding), len(impulses))
    for ax, (to, of) in zip(axes, product(responding, impulses), strict=True):
        _draw_response(lambda _: table, of, to, ax)
    bands = f", with {numbers.percent(level)} bands" if draws else ""
    title = f"{'Cumulative responses' if cumulative else 'Responses'} to one standard deviation{bands}"
    figure.suptitle(title, fontsize="medium", **TEXT)
    return figure


def _draw_shares(fit: SolvedVAR, h: int, name: str, ax: "Axes") -> None:
    shares = responses.variance_decomposition(fit, h).xs(name, level=0)
    series(ax, fit.labels)
    edges = np.arange(h + 1) + 0.5
    layers = ax.stackplot(edges, np.vstack([shares, shares.iloc[-1]]).T, step="post", alpha=0.85, linewidth=0)
    ax.set_ylim(0, 1)
    _by_step(ax, f"Forecast errors of {short(name, _NAME)}", "share of variance")
    legend(ax, {short(label): layer for label, layer in zip(fit.labels, layers, strict=True)})


def variance_decomposition(
    fit: SolvedVAR, response: Names = None, *, h: int = _STEPS, figure: "Figure | None" = None
) -> "Figure":
    """A panel for each series, with the share of each shock."""
    names = _chosen(fit, response)
    columns = min(len(names), 3)
    figure, axes = _panels(figure, -(-len(names) // columns), columns)
    for ax, name in zip(axes, names, strict=False):
        _draw_shares(fit, h, name, ax)
    for ax in axes[len(names) :]:
        ax.remove()
    return figure


def roots(fit: SolvedVAR, *, ax: "Axes | None" = None) -> "Axes":
    """The inverse roots, against the unit circle."""
    ax, circle = axes_or_new(ax), np.exp(1j * np.linspace(0, 2 * np.pi, 200))
    ax.plot(circle.real, circle.imag, color=GREY, linewidth=0.8)
    ax.scatter(fit.inverse_roots.real, fit.inverse_roots.imag, s=18, color=INK, zorder=3)
    ax.set_aspect("equal", adjustable="datalim")
    letter(ax, "Inverse roots", "real", "imaginary")
    return ax


def _trace(fit: SolvedVAR, name: str | None, outcome: str | None) -> Trace:
    if (name := name or outcome) is None:
        raise DataError(f"That is of one series. Name it, from {listing(fit.labels, 12)}.")
    return trace_of(fit, name)


def _on_axes(
    fit: SolvedVAR,
    draw: Callable[..., object],
    name: str | None = None,
    *,
    outcome: str | None = None,
    ax: "Axes | None" = None,
) -> object:
    return draw(_trace(fit, name, outcome), ax=ax)


def _time(
    fit: SolvedVAR, name: str | None = None, *, outcome: str | None = None, figure: "Figure | None" = None
) -> object:
    return over_time.time(_trace(fit, name, outcome), figure=figure)


def plots(fit: SolvedVAR, reselect: Reselect | None) -> dict[str, Callable[..., object]]:
    """By the names that `Fit.plot` takes."""
    of_one = over_time.series, over_time.residuals_time, over_time.correlogram, over_time.partial_correlogram
    return {
        "impulse_responses": partial(impulse_responses, fit, reselect),
        "variance_decomposition": partial(variance_decomposition, fit),
        "roots": partial(roots, fit),
        "time": partial(_time, fit),
        **{draw.__name__: partial(_on_axes, fit, draw) for draw in of_one},
    }


def galleries(fit: SolvedVAR, reselect: Reselect | None) -> list[Gallery]:
    names = fit.labels[:MOST_PLOTS]
    table = cache(lambda level: responses.impulse_responses(fit, reselect, _STEPS, level, 0, _DRAWS, False))
    drawings = {f"the response of {to} to {of}": partial(_draw_response, table, of, to) for of in names for to in names}
    caption = (
        f"To a shock of one standard deviation. Within a period, a shock moves only the series from its own on, in the "
        f"order {listing(fit.labels)}. The shading is the band from {responses.method_of(fit)}."
    )
    if len(names) < fit.count:
        caption += f" These are the first {len(names)} of {fit.count} series."
    shares: dict[str, Callable[..., object]] = {"the variance decomposition of": partial(_draw_shares, fit, _STEPS)}
    return [
        Gallery("Impulse responses", caption, drawings),
        *gallery_of("Variance decomposition", "The shocks are those above.", "series", fit.labels, shares),
        Gallery("Roots", "A shock dies out if all lie inside the circle.", {"the roots": lambda ax: roots(fit, ax=ax)}),
        *(_over_time(fit, place) for place in range(len(names))),
    ]


def _over_time(fit: SolvedVAR, place: int) -> Gallery:
    """A title is markup, so the series is named in the caption."""
    found = over_time.gallery(trace_of(fit, fit.labels[place]), f"Series {place + 1} over time")
    return found._replace(caption=f"These are of {fit.labels[place]}. {found.caption}")
