"""What event() asks of the formula and the options around it."""

from dataclasses import replace

from betahat.errors import SpecError
from betahat.language.formula import Formula
from betahat.language.indicators import is_event
from betahat.language.nodes import is_call
from betahat.language.terms import INTERCEPT, Term
from betahat.language.vocabulary import Variable


def events_of(formula: Formula) -> list[Variable]:
    variables = (*formula.variables, *(formula.selection.variables if formula.selection else ()))
    return list(filter(is_event, variables))


def with_event_effects(formula: Formula, unit: Variable | None, time: Variable | None) -> Formula:
    """An event study compares changes, so it has effects of units and of periods, whether or not they are written."""
    if not (events := events_of(formula)):
        return formula
    span = events[-1].node.span
    terms = [term for term in (*formula.regressors, *formula.instruments) if events[0] in term.variables]
    if len(events) > 1 or terms != [Term.of(events)]:
        cure = "For the effects in a part of the sample, keep that part and the controls with where=."
        raise SpecError(f"event() stands alone among the regressors, and cannot be crossed. {cure}", span)
    if unit is None or time is None:
        example = 'unit="state", time="year"'
        raise SpecError(f"event() must know when each unit was first treated. Name the panel, as in {example}.", span)
    added = [Term.of([own]) for own in (unit, time) if not any(has_groups_of(term, own) for term in formula.effects)]
    if not added:
        return formula
    text = f"{formula.text} {'+' if formula.effects else '|'} {' + '.join(term.typed for term in added)}"
    regressors = tuple(term for term in formula.regressors if term != INTERCEPT)
    return replace(formula, text=text, regressors=regressors, effects=(*formula.effects, *added))


def has_groups_of(effect: Term, variable: Variable) -> bool:
    """Whether each of the effect's groups has one value of the variable, as those of region:year have one year."""
    nodes = [own.node for own in (variable, *effect.variables)]
    wanted, *others = (node.operands[0] if is_call(node, "C") else node for node in nodes)
    return wanted in others
