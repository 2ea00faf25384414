"""What the right side of a model is a function of, and how a caller names one of those variables."""

from collections.abc import Collection, Mapping
from numbers import Real

import numpy as np

from betahat.data.labels import level_text
from betahat.design.custom import is_custom, looks_at_other_rows
from betahat.design.mentions import check_levels
from betahat.design.values import Context
from betahat.errors import DataError, HypothesisError, listing, suggest
from betahat.estimation.capabilities import HasMean
from betahat.estimation.fitted import FittedModel
from betahat.estimation.mean import Mean
from betahat.language.arithmetic import COMPARISONS
from betahat.language.indicators import EVENT
from betahat.language.nodes import Call, Chain, Name, Node, Prefix, String, is_call, walk
from betahat.language.parser import parse_expression
from betahat.language.vocabulary import EVER, GROUP_MEAN, OF_CALENDAR, Variable, data_operands
from betahat.numerics.arrays import Floats

Setting = Mapping[Node, float | str | Floats]  # values for some atoms, or for whole expressions

HELD = ("lag", "number", "missing", "year", "quarter", "month", EVER, GROUP_MEAN, EVENT, *OF_CALENDAR)
_LOGICAL = {*COMPARISONS, "&", "|", "%in%"}


def atoms(node: Node, context: Context) -> list[Node]:
    """What an expression is a function of: columns, and such things as lags, which count as variables of their own."""
    if isinstance(node, Name) or node.alias or is_call(node, *HELD):
        return [node]
    if isinstance(context.learned.get(node), float):
        return []
    return list(dict.fromkeys(atom for operand in data_operands(node) for atom in atoms(operand, context)))


def right_side(fit: FittedModel) -> list[Variable]:
    terms = fit.formula.regressors
    return list(dict.fromkeys([*(variable for term in terms for variable in term.variables), *fit.formula.offsets]))


def variables(fit: FittedModel) -> dict[Node, list[Variable]]:
    """What the right side is a function of, the endogenous first; each with the expressions that it enters."""
    formula, found = fit.formula, dict[Node, list[Variable]]()
    terms = (*formula.endogenous, *formula.exogenous)
    for variable in (*(variable for term in terms for variable in term.variables), *formula.offsets):
        for atom in atoms(variable.node, fit.context):
            found.setdefault(atom, []).append(variable)
    return found


def model_atoms(fit: FittedModel) -> list[Node]:
    """Those of both sides. The outcome of a first stage may be a column that no expression names."""
    design, both_sides = fit.rows.design, right_side(fit)
    if fit.formula.outcome in design.needs.variables:
        both_sides.append(fit.formula.outcome)
    return list(dict.fromkeys(atom for variable in both_sides for atom in atoms(variable.node, design.context)))


def atom_named(fit: FittedModel, node: Node) -> Node:
    known, wanted = model_atoms(fit), fit.vocabulary.variable(node).node
    for atom in known:
        if atom == wanted or (is_call(atom, "number") and atom.operands[0] == wanted):
            return atom
    inner = [atom for atom in atoms(wanted, fit.context) if atom in known]
    names = [atom.alias or atom.text for atom in known]
    advice = suggest(node.text, names) or f" They are {listing(names)}."
    if inner:
        advice = f" Name the variable itself, {inner[0].alias or inner[0]}."
    elif holders := [atom.alias for atom in known if atom.alias and wanted in walk(atom)]:
        advice = f" It enters only through {holders[0]}. Name that, or write its definition out in the formula."
    raise HypothesisError(f"{node} is not a variable of the model.{advice}", node.span)


def as_node(fit: FittedModel, text: str) -> Node:
    """Text that is exactly a column's name means that column, whatever characters it has."""
    return Name(text) if text in fit.vocabulary.names else parse_expression(text)


def label_of(atom: Node) -> str:
    return atom.alias or (atom.name if isinstance(atom, Name) else atom.text)


def uncoded(factor: Variable) -> Node:
    """The expression whose values are a factor's levels."""
    return factor.node.children[0] if is_call(factor.node, "C") else factor.node


def outcome_name(fit: FittedModel) -> str:
    """Without any C() that only orders its categories."""
    return listing([label_of(uncoded(own)) if is_call(own.node, "C") else own.label for own in fit.formula.outcomes])


def is_condition(node: Node) -> bool:
    """Whether an expression can only be true or false."""
    if isinstance(node, Prefix):
        return node.operator == "!"
    return is_call(node, "missing", EVER) or (isinstance(node, Chain) and node.operators[0] in _LOGICAL)


def as_value(level: object) -> float | str:
    return float(level) if isinstance(level, Real | np.bool_) else level_text(level)


def are_values(at: object) -> bool:
    """Whether this maps names to single numbers or texts, none of them missing."""
    return isinstance(at, Mapping) and all(isinstance(v, Real | str | np.bool_) and v == v for v in at.values())


def whole_column_calls(fit: FittedModel, node: Node) -> list[Call]:
    """The calls of the user's functions that look at other rows, as a rank does. They have no value at a new point."""
    context = fit.context
    if not context.functions:
        return []
    reached = walk(node, lambda inner: atoms(inner, context) not in ([], [inner]))
    return [call for call in reached if is_custom(call) and not fit.rows.first_values().is_row_wise(call)]


def refuse_whole_column_calls(fit: FittedModel, nodes: Collection[Node], moved: Collection[Node]) -> None:
    for call in (call for node in nodes for call in whole_column_calls(fit, node)):
        if any(atom in moved for atom in atoms(call, fit.context)):
            raise looks_at_other_rows(call, "at a new point")


def check_levels_of(fit: FittedModel, setting: Setting) -> None:
    """Refuses a misspelt level, which a comparison in the model would only find to be false."""
    named = [Chain((atom, String(value)), ("==",)) for atom, value in setting.items() if isinstance(value, str)]
    check_levels(named, fit.context, fit.rows.source)


def chosen_means(fit: HasMean, outcome: object) -> Mapping[object, Mean]:
    """That of one category, or with None all that the fit has."""
    if outcome is None:
        return fit.means
    if None in fit.means:
        raise DataError(f"outcome picks a category, but this fit predicts only {fit.means[None].label}. Leave it out.")
    wanted = level_text(as_value(outcome))
    if not (found := {key: mean for key, mean in fit.means.items() if wanted == level_text(as_value(key))}):
        raise DataError(f"{outcome_name(fit)} has no category {wanted}. They are {_categories(fit)}.")
    return found


def one_mean(fit: HasMean, outcome: object) -> Mean:
    first, *others = chosen_means(fit, outcome).values()
    if others:
        raise DataError(f"Each category has its own probability. Pick one with outcome=, from {_categories(fit)}.")
    return first


def _categories(fit: HasMean) -> str:
    return listing([level_text(key) for key in fit.means], 12)
