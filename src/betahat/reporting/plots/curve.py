"""The fitted curve, with its confidence and prediction bands and the rows about it."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from betahat.data.labels import level_text
from betahat.design.blocks import Block, recode
from betahat.display import numbers
from betahat.drawing import cloud
from betahat.drawing.canvas import TEXT, axes_or_new, halo, legend, letter, series, short
from betahat.errors import DataError, SpecError
from betahat.estimation.capabilities import HasMean
from betahat.estimation.mean import Mean, Points
from betahat.inference.distributions import check_level
from betahat.numerics.arrays import Floats
from betahat.postestimation.levels import require_logged
from betahat.postestimation.variables import chosen_means, label_of, variables
from betahat.reporting.plots.binned import binned
from betahat.reporting.plots.section import Section, Values, setting_of, variable_named

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_LEVELS = 60
_DODGE = 0.6  # of the room at a level, which the curves of several categories share
_GOLDEN = (5**0.5 - 1) / 2


class _Course(NamedTuple):
    """Where a curve is evaluated: at the levels of a factor or a dummy, or along a range."""

    values: Values
    is_discrete: bool
    rows: Floats | None  # each row's value (or its level's place), residual and weight
    across: Callable[[Block], Floats] | None = None  # those values, if rows can be placed along a range


def _rows(fit: HasMean, x: Callable[[Block], Floats]) -> Floats:
    index, effects = fit.index, fit.effects

    def residuals(block: Block) -> Floats:
        return block.outcome - index.at(Points.of(block, effects)).level.value

    return cloud.gather(fit.rows, fit.nobs, x, residuals).to_numpy().T


def _course(section: Section, points: bool) -> _Course:
    fit, moving, factor = section.fit, section.moving, section.factor
    if factor is not None:
        levels = fit.rows.design.layout.levels[factor]
        if len(levels) > _MOST_LEVELS:
            raise DataError(f"{factor.label} has {len(levels):,} levels, too many to read. Plot chosen coefficients.")

        def places(block: Block) -> Floats:
            labels = block.sample.values.labels(factor.node)[block.rows]
            return recode(labels.codes, labels.levels, levels, factor.label).astype(np.float64)

        return _Course(levels, True, _rows(fit, places) if points else None)
    if not section.is_numeric:
        name = label_of(moving)
        raise DataError(f"{name} holds labels, but is not a factor of the model. Plot the coefficients instead.")

    def of(block: Block) -> Floats:
        return block.sample.values.numbers(moving, block.rows)

    count = 161 if section.is_direct else 41
    if not cloud.can_hold(fit.rows, fit.nobs):
        low, high = fit.rows.fold(lambda block: _ends(of(block)), lambda a, b: _ends(np.append(a, b)))
        return _Course(np.linspace(low, high, count), False, None, of if section.is_direct else None)
    rows = _rows(fit, of)
    x, low, high = rows[0], rows[0].min(), rows[0].max()
    if ((x == low) | (x == high)).all():
        return _Course(np.unique([low, high]), True, np.array([x > low, *rows[1:]]) if points else None)
    # Quantiles put points where the rows are, which for log(x) is also where the curve bends.
    grid = np.unique(np.quantile(x, np.linspace(0, 1, 41), method="nearest"))
    if not section.is_direct:
        return _Course(grid, False, None)
    return _Course(np.union1d(grid, np.linspace(low, high, count)), False, rows if points else None, of)


def _ends(values: Floats) -> Floats:
    return np.array([values.min(), values.max()]) if len(values) else values


def _scale(fit: HasMean, means: list[Mean], back_transform: str | None) -> tuple[Callable[[Floats], Floats], str]:
    """From the mean to what is drawn, and the name of that."""
    if back_transform is None:
        return np.asarray, means[0].label if len(means) == 1 else "Probability"
    if back_transform != "median":
        raise SpecError('For a plot, back_transform is "median": the bands carry over from logs only for the median.')
    log = require_logged(fit, "back_transform")
    return log.unlogged, label_of(log.variable)


def _title(section: Section, course: _Course) -> str:
    fit, title = section.fit, "Fitted values" if course.is_discrete else "Fitted curve"
    if len(variables(fit)) > 1 + len(section.chosen) or fit.effects is not None:
        return f"{title}, other variables at their means"
    return title


def _labels(section: Section, level: float, centre: str) -> dict[str, str]:
    share = numbers.percent(level)
    interval = f"{share} {section.fit.coefficients.interval_name}"
    held = ", ".join(f"{label_of(atom)} = {level_text(value)}" for atom, value in section.chosen.items())
    return {
        "fit": f"{centre} at {short(held)}" if held else centre,
        "confidence": f"{interval}, relative to the means" if section.is_relative else interval,
        "prediction": f"{share} prediction" if section.is_weight_known else f"{share} prediction (mean weight)",
    }


def _draw_rows(ax: "Axes", section: Section, course: _Course, mean: Mean, scale: Callable[[Floats], Floats]) -> None:
    assert course.rows is not None
    across, residuals, weights = course.rows
    if course.is_discrete:
        heights = mean.at(section.points(course.values)).level.value[across.astype(np.intp)]
        across = across + 0.5 * (np.arange(len(across)) * _GOLDEN % 1 - 0.5)  # spread evenly, with no seed
    else:
        heights = section.heights(mean, across)
    shown = np.isfinite(up := scale(heights + residuals))
    cloud.scatter(ax, across[shown], up[shown], weights[shown])
    if np.isnan(residuals).any():
        ax.collections[-1].set_label("Rows seen, not a fair sample")


def _draw_groups(ax: "Axes", section: Section, course: _Course, mean: Mean) -> None:
    """In the colour of the curve that was just drawn."""
    assert course.across is not None
    fit = section.fit
    style: dict[str, Any] = {"markersize": 4, "mfc": "white", "color": ax.lines[-1].get_color(), "zorder": 4}
    x, departures = binned(fit, mean, course.across, _ends(np.asarray(course.values)))
    heights, _ = mean.bounded(mean.unbounded(section.points(x)).value + departures)
    has_others = len(variables(fit)) > 1 or fit.effects or fit.formula.offsets
    ax.plot(x, heights, "D", label="Observed, adjusted" if has_others else "Observed", gid="observed", **style)


def _draw_range(ax: "Axes", x: Values, centre: Floats, ends: dict[str, Floats], labels: dict[str, str]) -> None:
    (line,) = ax.plot(x := np.asarray(x, dtype=np.float64), centre, label=labels["fit"], gid="fit", **halo(1.8))
    for kind, (lower, upper) in ends.items():
        fill, edge = ((line.get_color(), alpha) for alpha in {"confidence": (0.3, 0), "prediction": (0.08, 0.6)}[kind])
        ax.fill_between(x, lower, upper, fc=fill, ec=edge, linewidth=0.6, zorder=2, label=labels[kind], gid=kind)


def _draw_levels(
    ax: "Axes", levels: Values, dodge: float, centre: Floats, ends: dict[str, Floats], labels: dict[str, str]
) -> None:
    x, ticks = np.arange(len(levels)), [short(level_text(level), 20) for level in levels]
    room = 72 * ax.bbox.width / ax.figure.dpi / len(x)  # in points, for each level
    size = min(7, room)
    (line,) = ax.plot(
        x + dodge, centre, "o", markersize=size, mec="white", mew=size / 8, label=labels["fit"], gid="fit", zorder=3
    )
    for kind, (lower, upper) in ends.items():
        width = size * (0.55 if kind == "confidence" else 0.15)
        ax.vlines(x + dodge, lower, upper, color=line.get_color(), linewidth=width, label=labels[kind], gid=kind)
    usual = float(ax.xaxis.label.get_fontsize())
    is_crowded = 0.65 * usual * max(map(len, ticks)) > room
    ax.set_xticks(x, ticks, rotation=90 * is_crowded, fontsize=min(usual, room), **TEXT)
    ax.set_xlim(-0.6, len(x) - 0.4)


def curve(
    fit: HasMean,
    x: str | None = None,
    *,
    at: Mapping[str, float | str] | None = None,
    level: float = 0.95,
    prediction: bool = True,
    points: bool = True,
    back_transform: str | None = None,
    outcome: object = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """The fit along the variable `x`, through every term that holds it, with confidence and prediction bands.

    Other variables are at their means, unless `at` sets them. Each point is the curve plus a row's residual,
    which with no other variable is the row itself. For log(y), back_transform="median" draws y. A model of categories
    has a curve for each, unless `outcome` picks one. Where the outcome is not its mean plus an error, each point
    stands for a group of rows.
    """
    section, means = (
        Section(fit, variable_named(fit, x), setting_of(fit, at)),
        list(chosen_means(fit, outcome).values()),
    )
    scale, quantity = _scale(fit, means, back_transform)
    course = _course(section, points and fit.errors is not None and cloud.can_hold(fit.rows, fit.nobs))
    curves = [section.bands(mean, course.values, check_level(level)) for mean in means]
    ax, labels = axes_or_new(ax), _labels(section, level, "Median" if back_transform else "Fit")
    if course.rows is not None:
        _draw_rows(ax, section, course, means[0], scale)
    names = series(ax, [short(mean.label) for mean in means])
    for j, (name, (centre, bands)) in enumerate(zip(names, curves, strict=True)):
        ends = {kind: scale(own) for kind, own in bands.items() if prediction or kind != "prediction"}
        own_labels = labels if len(means) == 1 else _labels(section, level, name) | {"confidence": ""}
        if course.is_discrete:
            dodge = _DODGE * (j - (len(means) - 1) / 2) / len(means)
            _draw_levels(ax, course.values, dodge, scale(centre), ends, own_labels)
        else:
            _draw_range(ax, course.values, scale(centre), ends, own_labels)
    if points and fit.errors is None and course.across and len(means) == 1:
        _draw_groups(ax, section, course, means[0])
    letter(ax, _title(section, course), short(label_of(section.moving)), short(quantity))
    legend(ax)
    return ax
