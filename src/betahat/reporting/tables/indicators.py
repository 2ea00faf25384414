"""Rows such as "Controls: Yes", which stand for sets of coefficients or of absorbed effects."""

from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from betahat.errors import SpecError
from betahat.estimation.fitted import FittedModel
from betahat.estimation.presentation import CellFormat, Cells
from betahat.inference.names import Names
from betahat.inference.parameters import Parameter
from betahat.language.terms import Term
from betahat.language.trends import levels_of, slopes_of
from betahat.postestimation.variables import uncoded
from betahat.reporting.tables.finish import Finish, texts_of
from betahat.reporting.tables.statistics import effect_labels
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
    for label, listed in given.items():
        if not (patterns := texts_of("Each of the indicators", listed)):
            raise SpecError(f"The indicator {label} stands for no terms. List them.")
        held: list[set[Hashable]] = [set() for _ in fits]
        for pattern in patterns:
            parameters = parameters_matching(pattern, [fit.names for fit in fits])
            effects = [_absorbed(fit, pattern, style) for fit in fits]
            rows = parameters_matching(pattern, shown)
            if not (parameters or any(effects)):
                raise unknown_term(pattern, [fit.names for fit in fits])
            matched = set(map(identity, parameters))
            found.hidden.update(matched, map(identity, rows))
            for fit, own, absorbed in zip(fits, held, effects, strict=True):
                own.update(_term_of(one) for one in fit.names.parameters if identity(one) in matched)
                own.update(absorbed)
                found.effects.update(absorbed.values())
        everything = set().union(*held)
        for cells, own in zip(found.columns, held, strict=True):
            cells[finish.marks.hidden(label)] = "Yes" if own == everything else "Some" if own else "No"
    return found


def _absorbed(fit: FittedModel, pattern: str, style: CellFormat) -> dict[Hashable, str]:
    """The effects that match, with their rows' labels. firm[year] holds two: firm, and its slopes on year."""
    found: dict[Hashable, str] = {}
    for term in fit.formula.effects:
        groups, (of_levels, *of_slopes) = levels_of(term), effect_labels(term, style)
        if is_like(str(groups), pattern):
            found[_plain(groups)] = of_levels
        for slope, label in zip(slopes_of(term), of_slopes, strict=True):
            if is_like(f"{groups}[{slope.label}]", pattern) or is_like(str(term), pattern):
                found[_plain(groups), slope] = label
    return found


def _term_of(parameter: Parameter) -> Hashable:
    """Models on other samples have other levels of a factor, yet the same control."""
    return parameter.name if parameter.column is None else _plain(parameter.column.term)


def _plain(term: Term) -> Hashable:
    """Dummies for C(year) and an absorbed year are one control."""
    return frozenset(map(uncoded, term.variables))
