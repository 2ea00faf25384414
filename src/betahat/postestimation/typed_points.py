"""From values that are typed, as in income=1000, to something to predict at."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from betahat.design.sample import columns_of
from betahat.errors import DataError, SpecError, listing
from betahat.estimation.capabilities import Forecasts, HasMean
from betahat.estimation.fitted import FittedModel
from betahat.language.functions import TRUTHS
from betahat.language.nodes import Name, Node, is_call, walk
from betahat.language.trends import slopes_of
from betahat.language.vocabulary import EVER, GROUP_MEAN, OF_CALENDAR
from betahat.postestimation.causes import Cause, causes
from betahat.postestimation.new_rows import LonePoint
from betahat.postestimation.points import Surface
from betahat.postestimation.questions import Value
from betahat.postestimation.variables import (
    atoms,
    check_levels_of,
    is_condition,
    label_of,
    right_side,
    uncoded,
    variables,
)

_OF_OTHER_ROWS = ("lag", EVER, GROUP_MEAN, *OF_CALENDAR)


class TypedPoint(NamedTuple):
    new: pd.DataFrame | LonePoint
    means: Mapping[str, float | None]  # of the variables that were left out. None for a factor, at its shares


def _effect_columns(fit: FittedModel) -> tuple[str, ...]:
    return columns_of(*(own.node for term in fit.formula.effects for own in (*term.variables, *slopes_of(term))))


def _columns(fit: FittedModel) -> tuple[str, ...]:
    return columns_of(*(own.node for own in right_side(fit)))


def _terms(fit: FittedModel) -> dict[Node, str]:
    """The expressions of the right side, each with its label."""
    return {uncoded(own): own.label for own in right_side(fit)}


def target_of(fit: FittedModel, written: Node) -> Node | None:
    """What a typed name sets, if anything: a variable, a column, or a whole expression such as log(x)."""
    wanted = fit.vocabulary.expression(written).node
    for atom in variables(fit):
        if atom == wanted or (is_call(atom, "number") and atom.operands[0] == wanted):
            return atom
    weights = columns_of(fit.precisions.node) if fit.precisions else ()
    is_column = isinstance(wanted, Name) and wanted.name in (*_columns(fit), *_effect_columns(fit), *weights)
    return wanted if is_column or wanted in _terms(fit) else None


def refusal(fit: FittedModel, written: Node) -> SpecError:
    """For a name that sets nothing."""
    wanted, names = fit.vocabulary.expression(written).node, [label_of(atom) for atom in variables(fit)]
    if fit.time and wanted == fit.time.node and isinstance(fit, Forecasts):
        return SpecError(f"predict sets the regressors. For a coming {written}, use forecast.", written.span)
    is_outcome = set(columns_of(wanted)) <= set(columns_of(fit.formula.outcome.node))
    problem = "is what is predicted" if is_outcome else "is not a variable of the model"
    return SpecError(f"{written} {problem}. Give values to any of {listing(names) or 'its regressors'}.", written.span)


def typed_point(fit: HasMean, typed: Mapping[Node, Value]) -> TypedPoint:
    """With every column given it is a new row. Otherwise what is left out is at its mean, as for slopes."""
    values = {node: _checked(fit, node, value) for node, value in typed.items()}
    known, effects = variables(fit), _effect_columns(fit)
    columns = {node.name: [value] for node, value in values.items() if isinstance(node, Name)}
    is_row_wise = not any(is_call(node, *_OF_OTHER_ROWS) for atom in known for node in walk(atom))
    if is_row_wise and len(columns) == len(values) > 0 and columns.keys() >= {*_columns(fit), *effects}:
        return TypedPoint(pd.DataFrame(columns), {})
    if stray := [node for node in values if node not in known and node not in _terms(fit)]:
        others = [name for name in (*_columns(fit), *effects) if name not in columns]
        cure = f"Give {listing(others)} too, or leave it out." if others and is_row_wise else "Leave it out."
        raise DataError(f"{label_of(stray[0])} can be set only in a whole new row. {cure}")
    _check_expressions(fit, values)
    check_levels_of(fit, values)
    surface, factors = Surface.of(fit), set(map(uncoded, fit.layout.levels))
    settled = {atom for node in values for atom in atoms(node, fit.context)}
    shares = _shares(fit, settled)
    settled.update(atom for cause in shares for atom in atoms(cause.node, fit.context))
    means = {label_of(own): None if own in factors else surface.numeric.get(own) for own in known if own not in settled}
    chosen = {**values, **{cause.node: share for cause, share in shares.items()}}
    point = LonePoint(surface.choosing(chosen).still())
    return TypedPoint(point, means | {cause.name: share for cause, share in shares.items()})


def _checked(fit: FittedModel, node: Node, value: Value) -> Value:
    if not isinstance(value, str) or fit.rows.first_values().is_factor(node):
        return value
    if value.upper() not in TRUTHS:
        raise SpecError(f"{label_of(node)} holds numbers, so it cannot be {value}.")
    return TRUTHS[value.upper()]


def _check_expressions(fit: FittedModel, values: Mapping[Node, Value]) -> None:
    """An expression that is set says nothing of its variables. So all that share them must be set, and none in vain."""
    known, terms = variables(fit), _terms(fit)
    for node in (own for own in values if own not in known):
        for atom in atoms(node, fit.context):
            loose = [own.label for own in known[atom] if uncoded(own) not in values]
            if atom in values and atom not in terms and not loose:
                raise SpecError(f"{label_of(atom)} and {terms[node]} set the same thing. Keep one.")
            if atom not in values and loose:
                cure = f"Give {listing(loose)} too, or give {label_of(atom)} in its place."
                raise SpecError(f"{terms[node]} is made from {label_of(atom)}, which other terms use. {cure}")


def _shares(fit: FittedModel, settled: set[Node]) -> dict[Cause, float]:
    """Of the conditions, such as educ > 12, whose variables enter in no other way. At its mean, one would be 0 or 1."""
    if not any(is_condition(node) for own in right_side(fit) for node in walk(own.node)):
        return {}
    found = causes(fit)
    conditions = [own for own in found if is_condition(own.node) and atoms(own.node, fit.context) != [own.node]]
    placed = settled.union(*(atoms(own.node, fit.context) for own in found if own not in conditions))
    if not (free := [own for own in conditions if placed.isdisjoint(atoms(own.node, fit.context))]):
        return {}
    means = fit.rows.mean(lambda block: np.array([block.sample.values.numbers(own.node, block.rows) for own in free]))
    return dict(zip(free, means.tolist(), strict=True))
