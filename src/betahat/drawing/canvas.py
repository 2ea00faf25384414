"""Where plots are drawn, and how they are lettered."""

import math
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from typing import TYPE_CHECKING, Any, cast

from betahat.errors import Error, SpecError, printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

SIZE, PANELS_SIZE = (6.4, 4.2), (9.0, 6.4)  # inches, of one plot and of several
GREY, RED = "#6b7280", "#c2410c"
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "linestyle": (0, (4, 3)), "zorder": 1.5}
# Names come from the data, so neither mathtext nor TeX may read them.
TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
# Held while drawing. matplotlib's settings are global, and a report changes them until each of its images is done.
DRAWING = threading.RLock()

_USUAL_COLOURS = 10  # in matplotlib's cycle, after which they repeat
_LEGEND_WIDTH = 1.15  # times the axes', since it may reach under their lettering
_LABELS: ContextVar[Mapping[str, str]] = ContextVar("labels")


def library(module: str = "") -> Any:
    try:
        return import_module(f"matplotlib.{module}".rstrip("."))
    except ImportError as error:
        raise Error("Plots need matplotlib, which is not installed. Run: pip install matplotlib") from error


def figure_or_new(figure: "Figure | None", size: tuple[float, float]) -> "Figure":
    """A new one belongs to pyplot, so that plt.show() and notebooks find it."""
    if figure is None:
        new: Figure = library("pyplot").figure(figsize=size, layout="constrained")
        return new
    if not isinstance(figure, library("figure").FigureBase):
        raise SpecError(f"figure is a matplotlib Figure, as from plt.figure(), but got a {type(figure).__name__}.")
    return cast("Figure", figure)


def axes_or_new(ax: "Axes | None", size: tuple[float, float] = SIZE) -> "Axes":
    if ax is None:
        ax = figure_or_new(None, size).subplots()
    elif not isinstance(ax, library("axes").Axes):
        raise SpecError(f"ax is one matplotlib Axes, as from plt.subplots(), but got a {type(ax).__name__}.")
    ax.spines[["top", "right"]].set_visible(False)
    if isinstance(locator := ax.xaxis.get_major_locator(), library("ticker").AutoLocator):
        locator.set_params(nbins=6)  # left alone, it allows for short numbers only, and long ones run together
    return ax


def halo(width: float) -> dict[str, Any]:
    """The style of a line that must stand out against dense points."""
    stroke = library("patheffects").withStroke(linewidth=width + 1.4, foreground="white", alpha=0.7)
    return {"linewidth": width, "path_effects": [stroke], "zorder": 3}


@contextmanager
def labelled(labels: Mapping[str, str]) -> Iterator[None]:
    """Meanwhile `short`, through which every plot letters a variable's name, gives these in place of the names."""
    token = _LABELS.set(labels)
    try:
        yield
    finally:
        _LABELS.reset(token)


def short(name: object, most: int = 40) -> str:
    """Cut in the middle, since the levels of a factor differ at the end. A label is its author's, and stays whole."""
    if label := _LABELS.get({}).get(str(name)):
        return printable(label)
    text = printable(str(name))
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"


def letter(ax: "Axes", title: str, x: str, y: str) -> None:
    ax.set_title(title, loc="left", fontsize="medium", **TEXT)
    ax.set_xlabel(x, **TEXT)
    ax.set_ylabel(y, **TEXT)


def series(ax: "Axes", labels: Sequence[str]) -> list[str]:
    """Gives each a colour of its own. Of very many, only some keep their labels, and the colours show their order."""
    if len(labels) > _USUAL_COLOURS:
        ax.set_prop_cycle(color=library().colormaps["turbo"].resampled(len(labels))(range(len(labels))).tolist())
    step = math.ceil(len(labels) / _USUAL_COLOURS)
    return ["" if j % step else label for j, label in enumerate(labels)]


def legend(ax: "Axes", entries: dict[str, Any] | None = None, columns: int = 3) -> None:
    """Below the axes, in up to so many columns. Without `entries`, it lists whatever is labelled."""
    if entries is None:
        handles, labels = ax.get_legend_handles_labels()
        entries = dict(zip(labels, handles, strict=True))
    # The gap is in inches, so that it still clears the tick labels once the layout has resized the axes.
    lettering = ax.xaxis.get_tightbbox() or ax.bbox
    inches = (ax.bbox.y0 - lettering.y0) / ax.figure.dpi
    gap = library("transforms").ScaledTranslation(0, -inches, ax.figure.dpi_scale_trans)
    box = ax.legend(
        list(entries.values()),
        [""] * len(entries),  # matplotlib would drop a label that starts with an underscore
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=ax.transAxes + gap,
        ncols=columns,
        frameon=False,
        fontsize="small",
        columnspacing=1.2,
        handlelength=1.6,
    )
    for text, label in zip(box.get_texts(), entries, strict=True):
        text.set(text=label, **TEXT)
    if columns > 1 and box.get_window_extent().width > _LEGEND_WIDTH * ax.bbox.width:
        legend(ax, entries, columns - 1)
