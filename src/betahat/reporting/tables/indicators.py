"""Rows such as "Controls: Yes", which stand for sets of coefficients or of absorbed effects."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from betahat.errors import SpecError
from betahat.estimation.fitted import FittedModel
from betahat.estimation.presentation import CellFormat, Cells
from betahat.inference.names import Names
from betahat.inference.parameters import Parameter
from betahat.reporting.tables.controls import Control, absorbed_by, control_of, controls_of, effect_labels, plain_name
from betahat.reporting.tables.finish import Finish, texts_of
from betahat.reporting.tables.terms import identity, is_like, parameters_matching, unknown_term


class Indicators(NamedTuple):
    columns: list[Cells]
    hidden: set[Hashable]  # the identities of the rows that they replace
    effects: set[str]  # and the labels of the rows of absorbed effects


def indicators_of(fits: Sequence[FittedModel], shown: Sequence[Names], finish: Finish, style: CellFormat) -> Indicators:
    """A model gets Yes if it has every term of the set that any model has, No if it has none, and otherwise Some."""
    given = finish.options.get("indicators", {})
    if not isinstance(given, Mapping) or not all(isinstance(label, str) for label in given):
        raise SpecError('indicators maps labels to terms, as in indicators={"Controls": ["age", "reg*"]}.')
    found = Indicators([{} for _ in fits], set(), set())
    derived = [own for own, fit in zip(shown, fits, strict=True) if own is not fit.names]  # rows of effects, say
    for label, listed in given.items():
        if not (patterns := texts_of("Each of the indicators", listed)):
            raise SpecError(f"The indicator {label} stands for no terms. List them.")
        held: list[set[Hashable]] = [set() for _ in fits]
        for pattern in patterns:
            matches = _matches(pattern, fits, style)
            found.hidden.update(identity(own) for one in matches for own in one.parameters)
            found.hidden.update(map(identity, parameters_matching(pattern, derived)))
            for own, one in zip(held, matches, strict=True):
                own.update(one.controls)
        everything = set().union(*held)
        found.effects.update(row for control, row in effect_labels(fits, style).items() if control in everything)
        for cells, own in zip(found.columns, held, strict=True):
            cells[finish.marks.hidden(label)] = "Yes" if own == everything else "Some" if own else "No"
    return found


class _Match(NamedTuple):
    """What a pattern stands for in one model."""

    parameters: list[Parameter]
    controls: set[Hashable]


def _matches(pattern: str, fits: Sequence[FittedModel], style: CellFormat) -> list[_Match]:
    """Where any model has dummies or effects of a variable, its name stands for those, and not for a slope on it."""
    named = set(map(identity, parameters_matching(pattern, [fit.names for fit in fits])))
    whole = {control for fit in fits for control in _sets_of_dummies(pattern, fit, style)}
    if not (named or whole):
        raise unknown_term(pattern, [fit.names for fit in fits])
    slopes = {Control(frozenset(), own.factors) for own in whole if not own.numbers}
    matches = []
    for fit in fits:
        # Models on other samples have other levels of a factor, yet the same control.
        each = {own: control_of(own.column.term, fit) if own.column else own.name for own in fit.names.parameters}
        chosen = [one for one, own in each.items() if own in whole or (identity(one) in named and own not in slopes)]
        matches.append(_Match(chosen, {*map(each.get, chosen), *(controls_of(fit, style) & whole)}))
    return matches


def _sets_of_dummies(pattern: str, fit: FittedModel, style: CellFormat) -> Iterator[Control]:
    """Absorbed or not, those that the pattern names as a whole."""
    yield from (own.control for own in absorbed_by(fit, style) if any(is_like(name, pattern) for name in own.names))
    for term in {own.column.term for own in fit.names.parameters if own.column}:
        if (control := control_of(term, fit)).factors and (pattern == str(term) or is_like(plain_name(term), pattern)):
            yield control
