"""From values that are typed, as in income=1000, to something to predict at."""

from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from betahat.design.sample import columns_of
from betahat.errors import DataError, SpecError, listing
from betahat.estimation.capabilities import HasMean
from betahat.estimation.fitted import FittedModel
from betahat.language.nodes import Name, Node, is_call, walk
from betahat.language.trends import slopes_of
from betahat.language.vocabulary import EVER, GROUP_MEAN, OF_CALENDAR
from betahat.postestimation.new_rows import LonePoint
from betahat.postestimation.points import Surface
from betahat.postestimation.questions import Value
from betahat.postestimation.variables import (
    atom_named,
    atoms,
    check_levels_of,
    label_of,
    right_side,
    uncoded,
    variables,
)

_OF_OTHER_ROWS = ("lag", EVER, GROUP_MEAN, *OF_CALENDAR)


class TypedPoint(NamedTuple):
    new: pd.DataFrame | LonePoint
    means: Mapping[str, float | None]  # of the variables that were left out. None for a factor, at its shares


def _other_inputs(fit: FittedModel) -> list[Node]:
    """The columns that a new row may need, beside those of the regressors."""
    nodes = [own.node for own in (fit.sample_needs.weights, fit.time, fit.unit) if own]
    return [Name(name) for name in (*_effect_columns(fit), *columns_of(*nodes))]


def _effect_columns(fit: FittedModel) -> tuple[str, ...]:
    return columns_of(*(own.node for term in fit.formula.effects for own in (*term.variables, *slopes_of(term))))


def target_of(fit: FittedModel, written: Node) -> Node | None:
    """What a typed name sets, if anything: a variable, a column, or an expression such as log(x) that stands alone."""
    wanted, uses = fit.vocabulary.expression(written).node, variables(fit)
    for atom in uses:
        if atom == wanted or (is_call(atom, "number") and atom.operands[0] == wanted):
            return atom
    if wanted in _other_inputs(fit) or (isinstance(wanted, Name) and wanted.name in _columns(fit)):
        return wanted
    users = {own.node for atom in atoms(wanted, fit.context) for own in uses.get(atom, [])}
    return wanted if users == {wanted} else None


def refusal(fit: FittedModel, written: Node) -> SpecError:
    atom_named(fit, written)  # which says why, unless it is the outcome
    return SpecError(f"{written} is what is predicted. Give values to the right side's variables.", written.span)


def _columns(fit: FittedModel) -> tuple[str, ...]:
    return columns_of(*(own.node for own in right_side(fit)))


def typed_point(fit: HasMean, values: Mapping[Node, Value]) -> TypedPoint:
    """With every column given it is a new row. Otherwise what is left out is at its mean, as for slopes."""
    for node, value in values.items():
        if isinstance(value, str) and not fit.rows.first_values().is_factor(node):
            raise SpecError(f"{label_of(node)} holds numbers, so it cannot be {value}.")
    known, effects = variables(fit), _effect_columns(fit)
    columns = {node.name: [value] for node, value in values.items() if isinstance(node, Name)}
    is_row_wise = not any(is_call(node, *_OF_OTHER_ROWS) for atom in known for node in walk(atom))
    if is_row_wise and len(columns) == len(values) > 0 and columns.keys() >= {*_columns(fit), *effects}:
        return TypedPoint(pd.DataFrame(columns), {})
    whole = {uncoded(own) for own in right_side(fit)}
    if stray := [node for node in values if node not in known and node not in whole]:
        others = listing(
            [label_of(atom) for atom in known if atom not in values] + [n for n in effects if n not in columns]
        )
        cure = f"Give {others} too, or leave it out." if others and is_row_wise else "Leave it out."
        raise DataError(f"{label_of(stray[0])} can be set only in a whole new row. {cure}")
    surface, factors = Surface.of(fit), set(map(uncoded, fit.layout.levels))
    check_levels_of(fit, values)
    settled = {atom for node in values for atom in atoms(node, fit.context)}
    means = {label_of(own): None if own in factors else surface.numeric.get(own) for own in known if own not in settled}
    return TypedPoint(LonePoint(surface.choosing(values).still()), means)
