"""Reads where a slope is asked for: at the means, at chosen values, or on average over the rows."""

from collections.abc import Mapping
from typing import NamedTuple

from betahat.errors import HypothesisError, Span, SpecError
from betahat.estimation.capabilities import HasMean, require
from betahat.estimation.fitted import FittedModel
from betahat.language.arithmetic import constants
from betahat.language.functions import CONSTANTS
from betahat.language.nodes import Call, Name, Node, Number, String
from betahat.language.trends import slopes_of
from betahat.postestimation.equations import OUTCOME, one_equation
from betahat.postestimation.points import Surface
from betahat.postestimation.variables import (
    are_values,
    as_node,
    as_value,
    atom_named,
    atoms,
    check_levels_of,
    one_mean,
    refuse_whole_column_calls,
    right_side,
    uncoded,
)

At = Mapping[str, float | str] | str | None


class Request(NamedTuple):
    moving: Node
    surface: Surface
    average: bool  # over the rows, or else on the surface
    outcome: object  # the category, if one is named

    @property
    def value(self) -> float:
        """Of the moving variable, on the surface."""
        value = self.surface.means[self.moving]
        assert isinstance(value, float)
        return value


class Arguments(NamedTuple):
    """Of a call such as slope(x, average) or effect(x, z=10, outcome=2)."""

    subject: Node
    mode: str  # means, average, or nothing
    values: dict[str, Node]
    outcome: object


def keywords_of(at: At) -> dict[str, Node]:
    if not isinstance(at, Mapping) or not are_values(at):
        raise SpecError('at is "means", "average", or one value for each of some variables, as in at={"x": 10}.')
    return {str(name): _literal(value) for name, value in at.items()}


def _literal(given: object) -> Node:
    return String(value) if isinstance(value := as_value(given), str) else Number(value)


def as_call(fit: FittedModel, function: str, x: str, at: At, outcome: object = None) -> Call:
    """A request from Python, in the form that it has inside a hypothesis."""
    mode = [String(at)] if isinstance(at, str) else []
    named = [] if at is None or mode else list(keywords_of(at).items())
    if outcome is not None:
        equation, category = one_equation(fit, outcome)
        one_mean(require(equation, HasMean, function), category)  # or else it would be taken for a variable
        named.append((OUTCOME, _literal(outcome)))
    return Call((as_node(fit, x), *mode, *(node for _, node in named)), function, tuple(name for name, _ in named))


def surface_at(fit: FittedModel, keywords: Mapping[str, Node], span: Span | None = None) -> Surface:
    surface, factors, chosen = Surface.of(fit), set(map(uncoded, fit.layout.levels)), {}
    for key, node in keywords.items():
        atom = atom_named(fit, as_node(fit, key))
        is_number = atom not in factors and atom in surface.numeric
        chosen[atom] = value = constants(node)[0] if is_number else _level(node)
        if is_number and isinstance(value, str):
            raise SpecError(f"{atom} is a number, so it cannot be set to {value!r}. Drop the quotes.", span)
    surface = surface.choosing(chosen)
    check_levels_of(fit, chosen)
    return surface


def _level(node: Node) -> float | str:
    """A word needs no quotes here, as it needs none in g[west]."""
    return node.name if isinstance(node, Name) and node.name not in CONSTANTS else constants(node)[0]


def read_arguments(fit: HasMean, call: Call) -> Arguments | None:
    """None if they make no sense. Where the outcome has categories, the keyword `outcome` picks one."""
    keywords, (given, *mode) = call.named, call.positional or (None,)
    picks = OUTCOME in keywords and (None not in fit.means or not fit.vocabulary.knows(OUTCOME))
    outcome = _level(keywords.pop(OUTCOME)) if picks else None
    words = [word.value if isinstance(word, String) else word.text for word in mode]
    if given is None or words not in ([], ["means"], ["average"]) or (words == ["average"] and keywords):
        return None
    return Arguments(given, "".join(words), keywords, outcome)


def read_request(fit: HasMean, call: Call) -> Request:
    if (arguments := read_arguments(fit, call)) is None:
        name = call.function
        raise SpecError(
            f"Write {name}(x) for the means, {name}(x, x=10) for a point, or {name}(x, average).", call.span
        )
    given, mode, keywords, outcome = arguments
    moving = atom_named(fit, given)
    _require_slope(fit, moving, given)
    surface = surface_at(fit, keywords, call.span)
    if not isinstance(surface.means.get(moving), float):
        raise HypothesisError(f"{given} is not a number in every row of the sample, so it has no slope.", given.span)
    return Request(moving, surface, mode == "average", outcome)


def effect_atoms(fit: FittedModel) -> list[Node]:
    """What sets the absorbed effects, or has slopes among them."""
    effects = fit.formula.effects
    nodes = [variable.node for term in effects for variable in term.variables]
    nodes += [slope.node.children[0] for term in effects for slope in slopes_of(term)]
    return [atom for node in nodes for atom in atoms(node, fit.context)]


def _require_slope(fit: FittedModel, moving: Node, given: Node) -> None:
    uses = [variable for variable in right_side(fit) if moving in atoms(variable.node, fit.context)]
    if not uses:
        raise HypothesisError(f"{given} is not on the right side of the model.", given.span)
    if moving in effect_atoms(fit):
        raise HypothesisError(
            f"{given} also sets a fixed effect, which has no slope. Use its coefficients.", given.span
        )
    if any(variable in fit.layout.levels for variable in uses):
        raise HypothesisError(
            f"{given} is a factor, so it has no slope. Use effect({given}), or its coefficients.", given.span
        )
    refuse_whole_column_calls(fit, [variable.node for variable in uses], {moving})
