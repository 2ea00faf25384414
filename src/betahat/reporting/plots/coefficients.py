"""Estimates and their intervals, for one model or several."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict, Unpack

import numpy as np

from betahat.display import numbers
from betahat.drawing.canvas import GUIDE, SIZE, TEXT, axes_or_new, figure_or_new, legend, short
from betahat.drawing.options import check_names, labels_of, texts_of
from betahat.errors import DataError
from betahat.numerics.arrays import Floats
from betahat.postestimation.results import Results
from betahat.reporting.tables import terms

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_ROWS, _MOST_PANELS = 100, 30
_MARKERS = "osD^vPX"  # so that the models can be told apart in black and white


class Choice(TypedDict, total=False):
    keep: str | Sequence[str] | None
    drop: str | Sequence[str]
    order: str | Sequence[str]
    labels: Mapping[str, str]
    level: float


class Intervals(NamedTuple):
    models: list[str]
    names: list[str]
    figures: Floats  # models by coefficients by (estimate, lower, upper); NaN where a model has none
    caption: str
    terms: list[tuple[str | None, str]]  # each with its equation

    @property
    def panels(self) -> list[list[int]]:
        """The coefficients of each term. They are in the same units, so they share a scale."""
        return [[j for j, own in enumerate(self.terms) if own == term] for term in dict.fromkeys(self.terms)]

    def within(self, rows: int, panels: int) -> "Intervals":
        """As many whole terms as fit, giving up the longest first."""
        chosen: list[int] = []
        for panel in sorted(self.panels, key=len)[:panels]:
            chosen += panel if len(chosen) + len(panel) <= rows else []
        chosen.sort()
        names, terms = [self.names[j] for j in chosen], [self.terms[j] for j in chosen]
        return self._replace(names=names, figures=self.figures[:, chosen], terms=terms)


def intervals(named: Mapping[str, Results], **choice: Unpack[Choice]) -> Intervals:
    """Only the slopes, unless others are asked for or alone, since an intercept's size would squash the rest."""
    check_names(choice, [*Choice.__annotations__])
    keep, drop, order = (texts_of(name, choice.get(name)) for name in ("keep", "drop", "order"))
    labels, level = labels_of(choice.get("labels", {})), choice.get("level", next(iter(named.values())).level)
    parameters = terms.chosen_parameters([results.fit.names for results in named.values()], keep or None, drop, order)
    if not keep:
        parameters = [parameter for parameter in parameters if parameter.parts] or parameters
    if not parameters:
        raise DataError("No coefficient is left to plot. Name some with keep=, or drop fewer.")
    keys = [list(map(terms.identity, results.fit.names.parameters)) for results in named.values()]
    row_of = terms.shared_rows({terms.identity(own): terms.label_of(own, labels) for own in parameters}, keys)
    parameters = [own for own in parameters if row_of[terms.identity(own)] == terms.identity(own)]
    figures = np.full((len(named), len(parameters), 3), np.nan)
    for own, results, held in zip(figures, named.values(), keys, strict=True):
        table = results.tidy(level, deciding=True)[["estimate", "lower", "upper"]].to_numpy()
        rows = dict(zip(map(row_of.get, held), table, strict=True))
        own[:] = [rows.get(terms.identity(parameter), own[0] * np.nan) for parameter in parameters]
    names = [short(terms.label_of(parameter, labels)) for parameter in parameters]
    has_intervals = (figures[..., 2] > figures[..., 1]).any()
    kinds = " or ".join(dict.fromkeys(results.fit.coefficients.interval_name for results in named.values()))
    caption = f"Estimate and {numbers.percent(level)} {kinds} interval" if has_intervals else "Estimate"
    return Intervals(
        [short(name, 30) for name in named], names, figures, caption, [(own.equation, own.group) for own in parameters]
    )


def _draw(ax: "Axes", names: list[str], figures: Floats) -> list[Any]:
    count, handles = len(figures), []
    for i, (estimate, lower, upper) in enumerate(figures.transpose(0, 2, 1)):
        heights = np.arange(len(names)) + (i - (count - 1) / 2) * min(0.22, 0.75 / count)
        marker = _MARKERS[i % len(_MARKERS)]
        (points,) = ax.plot(estimate, heights, marker, markersize=5, gid="estimates")
        ax.hlines(heights, lower, upper, color=points.get_color(), linewidth=1.5, gid="intervals")
        handles.append(points)
    ax.axvline(0, **GUIDE)
    absent = [np.isnan(estimates).all() for estimates in figures[..., 0].T]
    ticks = [f"{name} (dropped)" if gone else name for name, gone in zip(names, absent, strict=True)]
    ax.set_yticks(range(len(names)), ticks, **TEXT)
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    return handles


def _finish(ax: "Axes", found: Intervals, handles: list[Any]) -> None:
    ax.set_xlabel(found.caption, **TEXT)
    if len(handles) > 1:
        legend(ax, dict(zip(found.models, handles, strict=True)), columns=6)


def _check_count(count: int, most: int, noun: str) -> None:
    if count > most:
        raise DataError(f"{count:,} {noun} are too many to read. Choose up to {most} with keep= or drop=.")


def coefficients(named: Mapping[str, Results], *, ax: "Axes | None" = None, **choice: Unpack[Choice]) -> "Axes":
    """Estimates and confidence intervals on one scale. `keep`, `drop`, `order` and `labels` are as for `table`."""
    found = intervals(named, **choice)
    _check_count(len(found.names), _MOST_ROWS, "coefficients")
    ax = axes_or_new(ax, (SIZE[0], 1.3 + len(found.names) * (0.16 + 0.12 * len(found.models))))
    _finish(ax, found, _draw(ax, found.names, found.figures))
    return ax


def panels_size(found: Intervals) -> tuple[float, float]:
    models = len(found.models)
    return SIZE[0], 0.3 + 0.3 * (models > 1) + 0.36 * len(found.panels) + len(found.names) * (0.12 + 0.1 * models)


def draw_panels(found: Intervals, figure: "Figure") -> None:
    panels = found.panels
    axes = figure.subplots(len(panels), squeeze=False, height_ratios=list(map(len, panels)))[:, 0]
    for panel, ax in zip(panels, axes, strict=True):
        handles = _draw(axes_or_new(ax), [found.names[j] for j in panel], found.figures[:, panel])
        ax.tick_params(axis="x", labelsize="small")
    _finish(ax, found, handles)


def coefficient_panels(
    named: Mapping[str, Results], *, figure: "Figure | None" = None, **choice: Unpack[Choice]
) -> "Figure":
    """As `coefficients`, but each term has a scale of its own: for regressors in different units."""
    found = intervals(named, **choice)
    _check_count(len(found.names), _MOST_ROWS, "coefficients")
    _check_count(len(found.panels), _MOST_PANELS, "terms")
    figure = figure_or_new(figure, panels_size(found))
    draw_panels(found, figure)
    return figure
