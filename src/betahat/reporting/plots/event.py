"""The coefficients of event() or of i(), with time across and the reference at zero."""

from collections.abc import Sequence
from functools import partial
from itertools import compress
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from betahat.data.labels import level_text
from betahat.display import numbers
from betahat.drawing.canvas import GUIDE, TEXT, axes_or_new, legend, letter, library, short
from betahat.errors import DataError, SpecError, listing
from betahat.estimation.fitted import FittedModel
from betahat.estimation.presentation import Gallery, gallery_of
from betahat.inference.names import Names
from betahat.language.indicators import REFERENCE_PERIOD, is_event, is_indicator
from betahat.language.parser import parse_expression
from betahat.language.vocabulary import Variable
from betahat.numerics.arrays import Floats, Mask
from betahat.postestimation.variables import outcome_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_TICKS, _TICK_CHARACTERS = 16, 70  # across the axis
_DODGE = 0.5  # of the gap between two periods, which several paths share
_FAR = 10  # steps; a reference that is farther from the estimates, and than they span, is a code such as -1000


class _EffectPath(NamedTuple):
    """Coefficients that differ only in the level of one factor."""

    term: str
    name: str  # what tells it from the term's other paths
    factor: Variable
    places: dict[str, int]  # by level


def _paths(names: Names) -> list[_EffectPath]:
    found: dict[tuple[str, str, Variable], dict[str, int]] = {}
    for j, parameter in enumerate(names.parameters):
        if over := next((part for part in parameter.parts if is_indicator(part[0])), None):
            others = [level for variable, level in parameter.parts if level and variable != over[0]]
            name = ", ".join(filter(None, [parameter.equation, *others]))
            found.setdefault((parameter.group, name, over[0]), {})[str(over[1])] = j
    return [_EffectPath(*key, places) for key, places in found.items()]


def has_paths(fit: FittedModel) -> bool:
    return bool(_paths(fit.names))


def _chosen(fit: FittedModel, term: str | None) -> list[_EffectPath]:
    """Those of the named term; or else of the event, or of the first i()."""
    if not (paths := _paths(fit.names)):
        raise DataError("The event plot needs event(treated) or i(time, treated, ref=...) among the regressors.")
    if term is None:
        term = next((path for path in paths if is_event(path.factor)), paths[0]).term
    elif term not in (terms := list(dict.fromkeys(path.term for path in paths))):
        named = {fit.names.parameters[j].group for j in fit.names.lookup(parse_expression(term))}
        if not (matches := [own for own in terms if own in named]):
            raise DataError(f"{term} is no event() or i() of this model. It has {listing(terms)}.")
        term = matches[0]
    return [path for path in paths if path.term == term]


def _positions(levels: Sequence[object]) -> Floats:
    """Numbers keep their distances. Dates and text stand a step apart."""
    are_numbers = all(isinstance(level, Real) for level in levels)
    return np.array(levels if are_numbers else range(len(levels)), dtype=np.float64)


def _step(across: Floats) -> float:
    return float(np.diff(np.sort(across)).min(initial=np.ptp(across) or 1))


def _shown(levels: Sequence[object], estimated: Mask, window: object) -> Mask:
    """The levels in the window; or with none, all but the references that are far off."""
    across, texts = _positions(levels), list(map(level_text, levels))
    if window is None:
        first, last = across[estimated].min(), across[estimated].max()
        reach = max(last - first, _FAR * _step(across))
        return np.asarray((first - reach <= across) & (across <= last + reach))
    ends = list(window) if isinstance(window, list | tuple) else []
    if not all(isinstance(level, Real) for level in levels):
        ends = [texts.index(text) if (text := level_text(end)) in texts else None for end in ends]
    if len(ends) != 2 or not all(isinstance(end, Real) for end in ends):
        raise SpecError(
            f"window is the first and the last to show, as a pair. They run from {texts[0]} to {texts[-1]}."
        )
    if not ((inside := (ends[0] <= across) & (across <= ends[1])) & estimated).any():
        raise DataError(f"The window holds no estimate. Give its earlier end first, from {texts[0]} to {texts[-1]}.")
    return np.asarray(inside)


def event(
    fit: FittedModel,
    term: str | None = None,
    *,
    level: float = 0.95,
    window: tuple[object, object] | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Each coefficient with its interval, which is the safeguard's where it has one. `window` changes no estimate."""
    paths = _chosen(fit, term)
    factor, layout = paths[0].factor, fit.rows.design.layout
    if factor not in layout.levels:
        raise DataError(f"The event plot is of the outcome's equation, and {paths[0].term} is not in it.")
    levels = layout.levels[factor]
    estimated = np.array([any(level_text(own) in path.places for path in paths) for own in levels])
    shown = _shown(levels, estimated, window)
    texts, across = [level_text(own) for own in compress(levels, shown)], _positions(levels)[shown]
    table = fit.coefficients.tidy(fit.names.labels, level, deciding=True)[["estimate", "lower", "upper"]].to_numpy()
    step, ax, entries = _step(across), axes_or_new(ax), dict[str, object]()
    for k, path in enumerate(paths):
        # A level with no coefficient is a reference.
        figures = np.array([table[path.places[text]] if text in path.places else (0, 0, 0) for text in texts])
        is_reference, at = ~np.isin(texts, list(path.places)), across + step * _DODGE * ((k + 0.5) / len(paths) - 0.5)
        entries |= _draw(ax, at, figures, is_reference, short(path.name))
    ax.axhline(0, **GUIDE)
    if is_event(factor) and across[0] < 0 <= across[-1]:
        ax.axvline(REFERENCE_PERIOD / 2, **GUIDE)
    _label_ticks(ax, across, texts)
    title = f"Effect on {short(outcome_name(fit))}" if is_event(factor) else short(paths[0].term, 60)
    up = f"Estimate and {numbers.percent(level)} {fit.coefficients.interval_name} interval"
    letter(ax, title, "Periods since treatment began" if is_event(factor) else short(factor.label), up)
    if entries:
        legend(ax, entries)
    return ax


def _draw(ax: "Axes", at: Floats, figures: Floats, is_reference: Mask, name: str) -> dict[str, object]:
    """Gives the legend's entries."""
    estimate, lower, upper = figures.T
    (line,) = ax.plot(at, estimate, linewidth=0.8, alpha=0.45, gid="path")
    style: dict[str, Any] = {"color": line.get_color(), "markersize": 5, "linestyle": "none"}
    is_bare = np.isnan(lower) & ~np.isnan(estimate)
    plain = ~is_reference & ~is_bare
    ax.vlines(at[plain], lower[plain], upper[plain], color=line.get_color(), linewidth=1.5, gid="intervals")
    (points,) = ax.plot(at[plain], estimate[plain], marker="o", gid="estimates", **style)
    entries: dict[str, object] = {name: points} if name else {}
    for label, marker, chosen in (("reference", "o", is_reference), ("no interval", "x", is_bare)):
        if chosen.any():
            (entries[label],) = ax.plot(at[chosen], estimate[chosen], marker=marker, mfc="white", gid=label, **style)
    return entries


def _label_ticks(ax: "Axes", across: Floats, texts: list[str]) -> None:
    texts = [short(text, 20) for text in texts]
    most = min(_MOST_TICKS, _TICK_CHARACTERS // (2 + max(map(len, texts))))
    if texts == [f"{place:.0f}" for place in across]:
        ax.xaxis.set_major_locator(library("ticker").MaxNLocator(most + 1, integer=True))
        ax.xaxis.set_major_formatter("{x:.0f}")
    else:
        every = -(-len(texts) // most)
        ax.set_xticks(across[::every], texts[::every], **TEXT)


def galleries(fit: FittedModel) -> list[Gallery]:
    """For the event, and each i() of numbers or dates that has a reference."""
    layout, terms = fit.rows.design.layout, dict[str, None]()
    for path in _paths(fit.names):
        levels = layout.levels.get(path.factor)
        if levels and isinstance(levels[0], Real | pd.Timestamp | pd.Period) and layout.contrasts[path.factor].omitted:
            terms[path.term] = None
    title = "Event study" if any(is_event(path.factor) for path in _paths(fit.names)) else "Coefficients by level"
    caption = "Each estimate is measured from the reference, and has its interval."
    return gallery_of(title, caption, "terms", list(terms), {"the event plot of": partial(event, fit)})
