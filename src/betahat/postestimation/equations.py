"""Puts a question that is about one equation to a system: to the equation that is named, or to each in turn.

Any other fit is its own one equation, and `outcome` then passes through to pick a category.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from betahat.data.labels import level_text
from betahat.errors import DataError, HypothesisError, listing, suggest
from betahat.estimation.capabilities import HasEquations
from betahat.estimation.fitted import FittedModel
from betahat.inference.linear import Form
from betahat.language.nodes import Call, Name, Node, String, Subscript, walk
from betahat.language.parser import parse_expression
from betahat.language.vocabulary import written_names
from betahat.postestimation.variables import atoms, right_side

OUTCOME = "outcome"


def chosen_equations(fit: HasEquations, outcome: object) -> Mapping[str, FittedModel]:
    """By an equation's name, or else by its left side. With None, all."""
    if outcome is None:
        return fit.equations
    name = level_text(outcome)
    if name in fit.equations:
        return {name: fit.equations[name]}
    if not (found := {key: own for key, own in fit.equations.items() if own.formula.outcome.label == name}):
        advice = suggest(name, fit.equations) or f" It has {listing(list(fit.equations), 12)}."
        raise DataError(f"The system has no equation {name}.{advice}")
    return found


def one_equation(fit: FittedModel, outcome: object) -> tuple[FittedModel, object]:
    """And what is left of `outcome`."""
    if not isinstance(fit, HasEquations):
        return fit, outcome
    first, *others = (chosen := chosen_equations(fit, outcome)).values()
    if others:
        raise DataError(f"That is of one equation. Pick it with outcome=, from {listing(list(chosen), 12)}.")
    return first, None


def side_by_side(
    fit: FittedModel, column: Callable[[FittedModel], "pd.Series[float] | pd.DataFrame"]
) -> "pd.Series[float] | pd.DataFrame":
    """A system has a column for each equation."""
    if not isinstance(fit, HasEquations):
        return column(fit)
    columns = {name: column(own) for name, own in fit.equations.items()}
    return pd.DataFrame({name: own.to_numpy() for name, own in columns.items()}, next(iter(columns.values())).index)


def in_turn(fit: FittedModel, outcome: object, table: Callable[[FittedModel, object], pd.DataFrame]) -> pd.DataFrame:
    """A system has the rows of one equation after those of the last."""
    if not isinstance(fit, HasEquations):
        return table(fit, outcome)
    first, *others = (
        tables := {name: table(own, None) for name, own in chosen_equations(fit, outcome).items()}
    ).values()
    return pd.concat(tables, names=[OUTCOME, "variable"]) if others or outcome is None else first


def in_system(fit: HasEquations, call: Call, quantity: Callable[[FittedModel, Call], Form]) -> Form:
    """A quantity such as slope(demand[p]) or slope(p, outcome=demand), as a function of all the coefficients."""
    name, own_call = _addressed(fit, call)
    form, places = quantity(fit.equations[name], own_call), [own.equation == name for own in fit.names.parameters]
    gradient = np.zeros((len(form.estimate), len(places)))
    gradient[:, places] = form.gradient
    return Form(call.text, form.estimate, gradient, form.constant)


def _addressed(fit: HasEquations, call: Call) -> tuple[str, Call]:
    """The equation that a call is about, and the call as that equation alone would have it."""
    keywords, positional, outcome = call.named, list(call.positional), None
    if isinstance(named := keywords.pop(OUTCOME, None), Node):
        outcome = named.value if isinstance(named, String) else named.name if isinstance(named, Name) else named.text
    subject = positional[0] if positional else None
    if isinstance(subject, Subscript):
        base = subject.operands[0]
        if (name := base.name if isinstance(base, Name) else base.text) in fit.equations:
            outcome, positional[0] = name, parse_expression(subject.label)
    names = list(chosen_equations(fit, outcome))
    if len(names) > 1 and positional:
        names = [name for name in names if _mentions(fit.equations[name], positional[0])]
    if not names:
        raise HypothesisError(f"No equation has {positional[0]} on its right side.", positional[0].span)
    if len(names) > 1:
        example = f"{call.function}({Name(names[0])}[{positional[0] if positional else 'x'}])"
        raise DataError(f"{call} could be of {listing(names, conjunction='or')}. Name one, as in {example}.", call.span)
    return names[0], replace(call, operands=(*positional, *keywords.values()), keywords=tuple(keywords))


def _mentions(equation: FittedModel, subject: Node) -> bool:
    """Whether its right side has any column that the subject names."""
    used = {
        own
        for variable in right_side(equation)
        for atom in atoms(variable.node, equation.context)
        for own in walk(atom)
    }
    return any(Name(column) in used for name in written_names(subject) for column in equation.vocabulary.sources(name))
