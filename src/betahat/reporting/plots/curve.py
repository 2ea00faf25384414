"""The fitted curve, with its confidence and prediction bands and the rows about it."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from betahat.analysis.levels import require_logged
from betahat.analysis.study import Study
from betahat.data.labels import level_text
from betahat.design.rows import Block, recode
from betahat.display import numbers
from betahat.errors import DataError, SpecError
from betahat.estimation.estimated import Estimated
from betahat.inference.coefficients import check_level
from betahat.numerics.arrays import Floats
from betahat.reporting.plots import cloud
from betahat.reporting.plots.canvas import TEXT, axes_or_new, legend, letter, short
from betahat.reporting.plots.section import Bands, Section, label_of, point_of, variable_named, variables

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_LEVELS = 60
_GOLDEN = (5**0.5 - 1) / 2


class _Course(NamedTuple):
    """Where a curve is evaluated: at the levels of a factor or a dummy, or along a range."""

    values: Any
    is_discrete: bool
    rows: Floats | None  # each row's value (or its level's place), residual and weight


def _rows(fit: Estimated, x: Callable[[Block], Floats]) -> Floats:
    residual = fit.residual_weights
    return cloud.gather(fit, x, lambda block: block.unweighted(residual)).to_numpy().T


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
    if not cloud.can_hold_rows(fit):
        low, high = fit.rows.fold(lambda block: _ends(of(block)), lambda a, b: _ends(np.append(a, b)))
        return _Course(np.linspace(low, high, count), False, None)
    rows = _rows(fit, of)
    x, low, high = rows[0], rows[0].min(), rows[0].max()
    if ((x == low) | (x == high)).all():
        return _Course(np.unique([low, high]), True, np.array([x > low, *rows[1:]]) if points else None)
    # Quantiles put points where the rows are, which for log(x) is also where the curve bends.
    grid = np.unique(np.quantile(x, np.linspace(0, 1, 41), method="nearest"))
    if not section.is_direct:
        return _Course(grid, False, None)
    return _Course(np.union1d(grid, np.linspace(low, high, count)), False, rows if points else None)


def _ends(values: Floats) -> Floats:
    return np.array([values.min(), values.max()]) if len(values) else values


def _scale(fit: Estimated, back_transform: str | None) -> tuple[Callable[[Floats], Floats], str]:
    if back_transform is None:
        return np.asarray, fit.plan.model.formula.outcome.label
    if back_transform != "median":
        raise SpecError('For a plot, back_transform is "median": the bands carry over from logs only for the median.')
    log = require_logged(fit, "back_transform")

    def unlogged(values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.exp(log.scale * values) - log.shift

    return unlogged, label_of(log.variable)


def _title(section: Section, course: _Course) -> str:
    fit = section.fit
    averaged = len(variables(fit)) > 1 + len(section.chosen) or fit.reduction.effects is not None
    return f"Fitted {'values' if course.is_discrete else 'curve'}" + ", other variables at their means" * averaged


def _labels(section: Section, level: float, centre: str) -> dict[str, str]:
    share = numbers.percent(level)
    held = ", ".join(f"{label_of(atom)} = {level_text(value)}" for atom, value in section.chosen.items())
    return {
        "fit": centre + f" at {short(held)}" * bool(held),
        "confidence": f"{share} confidence" + ", relative to the mean" * section.is_relative,
        "prediction": f"{share} prediction" + " (mean weight)" * (not section.is_weight_known),
    }


def _draw(ax: "Axes", course: _Course, bands: Bands, scale: Callable[[Floats], Floats], labels: dict[str, str]) -> None:
    x, centre = np.arange(len(course.values)) if course.is_discrete else course.values, bands.centre
    shape: dict[str, Any] = {"marker": "o", "linestyle": "", "markeredgecolor": "white", "markersize": 7}
    own: dict[str, Any] = shape if course.is_discrete else {"linewidth": 1.8}
    (line,) = ax.plot(x, scale(centre), label=labels["fit"], gid="fit", zorder=3, **own)
    for kind, margin, alpha, width in (
        ("confidence", bands.confidence, 0.35, 4),
        ("prediction", bands.prediction, 0.11, 1),
    ):
        if margin is None:
            continue
        ends = scale(centre - margin), scale(centre + margin)
        style: dict[str, Any] = {"color": line.get_color(), "label": labels[kind], "gid": kind}
        if course.is_discrete:
            ax.vlines(x, *ends, linewidth=width, **style)
        else:
            ax.fill_between(x, *ends, alpha=alpha, linewidth=0, zorder=2 if kind == "confidence" else 0.5, **style)
    if course.is_discrete:
        ticks = [short(level_text(value), 20) for value in course.values]
        crowded = len(ticks) * max(map(len, ticks)) > 45
        ax.set_xticks(x, ticks, rotation=90 * crowded, fontsize="x-small" if len(ticks) > 20 else None, **TEXT)
        ax.set_xlim(-0.6, len(x) - 0.4)


def curve(
    study: Study,
    x: str | None = None,
    *,
    at: Mapping[str, Any] | None = None,
    level: float = 0.95,
    prediction: bool = True,
    points: bool = True,
    back_transform: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """The fit along the variable `x`, through every term that holds it, with confidence and prediction bands.

    Other variables are at their means, unless `at` sets them. Each point is the curve plus a row's residual,
    which with no other variable is the row itself. For log(y), back_transform="median" draws y.
    """
    fit = study.fit
    section = Section(fit, variable_named(fit, x), point_of(fit, at))
    if section.moving in section.chosen:
        raise SpecError(f"The curve runs along {label_of(section.moving)}, so at= cannot fix it. Leave it out of at=.")
    scale, outcome = _scale(fit, back_transform)
    course = _course(section, points and cloud.can_hold_rows(fit))
    bands = section.bands(course.values, check_level(level))
    ax = axes_or_new(ax)
    if course.rows is not None:
        across, residuals, weights = course.rows
        if course.is_discrete:
            heights = bands.centre[across.astype(np.intp)]
            across = across + 0.5 * (np.arange(len(across)) * _GOLDEN % 1 - 0.5)  # spread evenly, with no seed
        else:
            heights = section.heights(across)
        shown = np.isfinite(up := scale(heights + residuals))
        cloud.scatter(ax, across[shown], up[shown], weights[shown])
    labels = _labels(section, level, "Median" if back_transform else "Fit")
    _draw(ax, course, bands if prediction else bands._replace(prediction=None), scale, labels)
    letter(ax, _title(section, course), short(label_of(section.moving)), short(outcome))
    legend(ax, columns=3)
    return ax
