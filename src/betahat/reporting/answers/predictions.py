"""The answer to `predict:`: the mean at typed values, with its interval and that of a new outcome."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from betahat.display import numbers
from betahat.display.document import Element, Fields, Grid, Heading
from betahat.errors import DataError, listing
from betahat.estimation.capabilities import Forecasts, HasEquations, HasMean, require
from betahat.inference.estimates import interval_header
from betahat.language.nodes import Node
from betahat.postestimation.levels import logged
from betahat.postestimation.new_rows import LonePoint
from betahat.postestimation.prediction import interval_obstacle, predict, predict_interval
from betahat.postestimation.questions import Prediction, Value
from betahat.postestimation.results import Results
from betahat.postestimation.typed_points import TypedPoint, refusal, target_of, typed_point
from betahat.postestimation.variables import label_of

_MEAN, _NEW = "mean", "new value"
_INTERVALS = {_MEAN: "confidence", _NEW: "prediction"}


class _Line(NamedTuple):
    of: str  # what is predicted
    kind: str
    prediction: float
    std_error: float
    lower: float
    upper: float


@np.errstate(all="ignore")  # what is undefined is refused by name
def predictions(results: Results, asked: Prediction) -> tuple[list[Element], list[dict[str, object]]]:
    equations = results.fit.equations if isinstance(results.fit, HasEquations) else {"": results.fit}
    fits = {name: require(own, HasMean, "predictions at typed values") for name, own in equations.items()}
    targets = {name: {node: target_of(fit, node) for node in asked.values} for name, fit in fits.items()}
    # A line that several models share may name what only some of them have.
    used = [node for node in asked.values if any(own[node] is not None for own in targets.values())]
    if (unused := [node for node in asked.values if node not in used]) and not asked.line.is_shared:
        raise refusal(next(iter(fits.values())), unused[0])
    found, data, notes = list[tuple[str, str, _Line]](), list[dict[str, object]](), dict[str, None]()
    if unused:
        notes[f"This model has no {listing(unused, conjunction='or')}."] = None
    for values in product(*(asked.values[node] for node in used)):
        at = dict(zip(used, values, strict=True))
        for name, fit in fits.items():
            point = typed_point(fit, {own: at[node] for node in used if (own := targets[name][node]) is not None})
            notes |= dict.fromkeys(_held(fit, point))
            given = {"at": {label_of(node): value for node, value in at.items()}, "means": dict(point.means)}
            for line in _lines(fit, point, results.level, notes):
                subject = f"{name}: " if name else ""
                found.append((_place(at), f"{subject}{line.of}, {line.kind}" if fit.errors else line.of, line))
                figures = {key: numbers.json_number(getattr(line, key)) for key in _Line._fields[2:]}
                data.append({**given, "equation": name or None, "of": line.of, "kind": line.kind, **figures})
    if isinstance(results.fit, Forecasts):
        notes["This is the regression at these values. For the periods after the sample, use forecast."] = None
    return [*_grids(results, found), *([Fields([("Note", note) for note in notes])] if notes else [])], data


def _grids(results: Results, found: Sequence[tuple[str, str, _Line]]) -> Iterator[Element]:
    """From each line with its place and its subject. One place has one table, and several have one for each subject."""
    error = results.fit.presentation.captions.error
    is_one_place, tables = len({place for place, _, _ in found}) == 1, dict[str, list[list[str]]]()
    for place, subject, line in found:
        title, label = (f"Prediction at {place}", subject) if is_one_place else (f"Predictions of {subject}", place)
        centre, *ends = numbers.with_interval(line.prediction, line.lower, line.upper)
        tables.setdefault(title, []).append([label, centre, numbers.number(line.std_error), *ends])
    for title, rows in tables.items():
        yield from (Heading(title), Grid(["", "prediction", error, *interval_header(results.level)], rows))


def _place(at: Mapping[Node, Value]) -> str:
    parts = [f"{label_of(node)} = {own if isinstance(own, str) else numbers.exact(own)}" for node, own in at.items()]
    return ", ".join(parts) or "the means"


def _held(fit: HasMean, point: TypedPoint) -> Iterator[str]:
    if means := [f"{name} = {numbers.number(mean)}" for name, mean in point.means.items() if mean is not None]:
        yield f"At the sample's means: {listing(means, 12)}."
    if factors := [name for name, mean in point.means.items() if mean is None]:
        yield f"At the sample's shares of each level: {listing(factors, 12)}."
    if fit.effects and isinstance(point.new, LonePoint):
        yield "The absorbed effects are at their average."


def _lines(fit: HasMean, point: TypedPoint, level: float, notes: dict[str, None]) -> Iterator[_Line]:
    """Why there is no interval for a new outcome goes into `notes`."""

    obstacle = interval_obstacle(fit)

    def line(of: str, kind: str, back_transform: str | None = None, category: object = None) -> _Line:
        if obstacle or back_transform == "smearing":
            values = pd.DataFrame(predict(fit, point.new, back_transform, "response"))
            figures = [values[category if category is not None else "prediction"].iloc[0], *[math.nan] * 3]
        else:
            found = predict_interval(fit, point.new, _INTERVALS[kind], level, back_transform, category)
            figures = found.iloc[0].tolist()
        if not math.isfinite(figures[0]):
            raise DataError("The model has no prediction here: a term is undefined, as log(0) is, or was dropped.")
        return _Line(of, kind, *map(float, figures))

    if obstacle:
        notes[f"There are no intervals, because {obstacle}."] = None
    for category, mean in fit.means.items():
        yield line(mean.label, _MEAN, category=category)
    if fit.errors is None:
        return
    log = logged(fit.formula.outcome.node)
    try:
        yield from [] if obstacle else [line(fit.means[None].label, _NEW)]
        yield from [line(label_of(log.variable), _NEW, "median")] if log else []
    except DataError as error:
        notes[f"There is no interval for a new value. {error.message}"] = None
    if log:
        remark = f"A new value of {label_of(log.variable)} is predicted by its median."
        if not fit.coefficients.exponential_obstacle:
            yield line(label_of(log.variable), _MEAN, "smearing")
            remark += " Its mean is that times the smearing factor, the mean of the error's exponential."
        notes[remark] = None
