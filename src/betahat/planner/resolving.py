"""A spec and its options, resolved against the names of the columns. No row is read, so this is cached."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from betahat.covariance.choice import choose_covariance
from betahat.design.sample import Needs
from betahat.design.transforms import LEARNED
from betahat.design.values import SIGNATURES
from betahat.errors import IdentificationError, Span, SpecError, listing, suggest
from betahat.estimation.estimator import Estimator
from betahat.estimation.model import Model, WrittenWeights, as_expression, check_weights, option_variable
from betahat.habits.methods import method_advice
from betahat.habits.spelling import Interface, spelled
from betahat.habits.syntax import with_sign_advice
from betahat.language.definitions import checked_definitions, with_aliases
from betahat.language.events import events_of, with_event_effects
from betahat.language.formula import Formula, expand_formula
from betahat.language.nodes import Call, Node, is_call, is_chain, walk
from betahat.language.parser import Definition, Equation, WrittenSystem, parse_equation, parse_expression, parse_prior
from betahat.language.system import expand_system
from betahat.language.trends import slopes_of
from betahat.language.vocabulary import OF_CALENDAR, Variable, Vocabulary, inputs, joins_ids
from betahat.models import registry
from betahat.options.fits import SYSTEM_OPTIONS

Text = str | Span

_NO_PRIOR = re.compile(r"\s*+((flat|none)\s*+(#.*+)?\s*+)?", re.IGNORECASE)


class Resolved(NamedTuple):
    model: Model
    estimator: Estimator


@lru_cache(maxsize=256)
def vocabulary_for(
    columns: tuple[str, ...], custom: frozenset[str], advice: str, definitions: tuple[Definition, ...]
) -> Vocabulary:
    """The same object for the same names, since it is a key of other caches."""
    return Vocabulary(columns, SIGNATURES, custom, advice, checked_definitions(definitions, columns))


@lru_cache(maxsize=256)
@with_sign_advice
def resolve(
    equation: Equation | WrittenSystem, options: tuple[tuple[str, Text], ...], vocabulary: Vocabulary
) -> Resolved:
    given = dict(options)
    if vocabulary.defined:
        vocabulary = with_aliases(vocabulary, lambda trial: _right_side(equation, trial, given))
    formula = _expanded(equation, vocabulary, given)
    weights = WrittenWeights.of(given.get("weights"), vocabulary)
    covariance = choose_covariance(given.get("vcov", weights.usual_vcov), vocabulary)
    estimator = _estimator(given.get("method", registry.default_method(formula)), formula, given)
    if estimator.needs_regressors and isinstance(equation, Equation) and not (formula.regressors or formula.effects):
        expand_formula(equation, vocabulary)  # which refuses it
    if "selection" in given:
        formula = _with_selection(formula, parse_equation(given["selection"]), vocabulary, estimator)
    formula = estimator.adapt(formula)
    if not formula.equations:
        _check_exogeneity(formula)
    where, time, unit = (
        option_variable(given[name], vocabulary) if name in given else None for name in ("where", "time", "unit")
    )
    formula = with_event_effects(formula, unit, time)
    groups = [variable for term in (*formula.effects, *covariance.groups) for variable in term.variables]
    _check_groups(groups, unit)
    groups += filter(None, (time, unit))
    lefts = formula.series or (formula.outcome,)
    slopes = (slope for effect in formula.effects for slope in slopes_of(effect))
    needs = Needs((*lefts, *formula.variables, *formula.offsets, *slopes), tuple(dict.fromkeys(groups)), where)
    needs = replace(needs, weights=weights.variable, weighting=weights.weighting)
    if selection := formula.selection:
        everywhere = (selection.outcome, *selection.variables)
        optional = tuple(variable for variable in needs.variables if variable not in everywhere)
        needs = replace(needs, variables=(*everywhere, *optional), optional=optional)
    if sources := _lagged_sources(formula, needs):
        needs = replace(needs, variables=(*needs.variables, *sources), optional=sources)
    for variable in (time, unit):
        if variable and (
            call := next((n for n in walk(variable.node) if is_call(n, "lag", *LEARNED, *OF_CALENDAR)), None)
        ):
            message = f"time and unit label each row by itself, so they cannot use {call}. Give a plain column."
            raise SpecError(message, variable.node.span)
    described = estimator.name, estimator.description
    prior = _prior(given["prior"], estimator) if "prior" in given else ()
    model = Model(
        formula, vocabulary, covariance, *described, frozenset(given), time, unit, needs, prior, weights.doubts
    )
    check_weights(model)
    return Resolved(model, estimator)


def _expanded(written: Equation | WrittenSystem, vocabulary: Vocabulary, given: Mapping[str, Text]) -> Formula:
    if isinstance(written, WrittenSystem):
        lists = (None if name not in given else as_expression(given[name], vocabulary) for name in SYSTEM_OPTIONS)
        return expand_system(written, vocabulary, *lists)
    for name in SYSTEM_OPTIONS:
        if name in given:
            raise SpecError(
                f"{name} is for a system of equations. In one equation, write y ~ w + [x ~ z] for an endogenous x "
                "and its instrument z.",
                place if isinstance(place := given[name], Span) else None,
            )
    return expand_formula(written, vocabulary, may_be_empty=True, may_list_series=True)


def _right_side(written: Equation | WrittenSystem, vocabulary: Vocabulary, given: Mapping[str, Text]) -> list[Node]:
    formulas = [_expanded(written, vocabulary, given)]
    formulas += [expand_formula(parse_equation(given["selection"]), vocabulary)] if "selection" in given else []
    variables = [variable for own in formulas for term in own.regressors for variable in term.variables]
    return [variable.node for variable in (*variables, *formulas[0].offsets)]


def _lagged_sources(formula: Formula, needs: Needs) -> tuple[Variable, ...]:
    """What the instruments that enter by period are lags of, where the model does not read that already."""
    nodes = (variable.node for term in formula.by_period for variable in term.variables)
    sources = dict.fromkeys(node.operands[0] if is_call(node, "lag") else node for node in nodes)
    return tuple(own for node in sources if (own := Variable(node, node.text)) not in needs.variables)


def _with_selection(formula: Formula, equation: Equation, vocabulary: Vocabulary, estimator: Estimator) -> Formula:
    if not estimator.takes_selection:
        message = f"{estimator.name} has no selection equation. Leave that out, or set method to heckman."
        raise SpecError(message, equation.span)
    return replace(formula, selection=expand_formula(equation, vocabulary))


def _prior(text: Text, estimator: Estimator) -> tuple[Equation, ...]:
    if _NO_PRIOR.fullmatch(text.text if isinstance(text, Span) else text):
        return ()
    if not estimator.takes_prior:
        message = (
            f"{estimator.name} takes no prior. For a linear model set method to bayes, or else leave the prior out. "
            "In a file, prior: flat under a model overrides one that is shared."
        )
        raise SpecError(message, text if isinstance(text, Span) else None)
    return parse_prior(text)


def _check_groups(groups: list[Variable], unit: Variable | None) -> None:
    """Arithmetic on ids would run, and silently merge groups. In fixest, a^b means each combination."""
    for node in (variable.node for variable in groups):
        if is_chain(node, "^") and any(inputs(node.operands[1], through_lags=True)):
            raise SpecError("Here ^ would be a power. For a group of each combination, write a:b.", node.span)
    if unit and joins_ids(ids := unit.node):
        raise SpecError("unit is one id. Make a column with one for each combination, or write 1000*a + b.", ids.span)


def _estimator(method: Text, formula: Formula, given: Mapping[str, Text]) -> Estimator:
    """A word such as 2sls, which is no expression, or a call such as fuller(4)."""
    span = method if isinstance(method, Span) else Span(method, 0, len(method))
    word, bracket, _ = span.text.partition("#")[0].lower().partition("(")
    if (word := word.strip()) not in (known := [*registry.METHODS, *registry.SYNONYMS]):
        if advice := spelled(method_advice(span.text), Interface.FILE if method is span else Interface.PYTHON):
            raise SpecError(f"There is no method {word}. {advice}", span)
        raise SpecError(f"There is no method {word}.{suggest(word, known)} The choices are {registry.CHOICES}.", span)
    has_time = "time" in given or _follows_row_order(formula)
    kind = registry.load(word, has_unit="unit" in given, has_time=has_time, is_system=bool(formula.equations))
    if events := events_of(formula):
        kind = registry.for_event(word, formula, span if "method" in given else events[0].node.span)
    if formula.equations and not kind.takes_system:
        choices = listing(list(registry.IN_SYSTEMS), conjunction="or")
        raise SpecError(f"{kind.name} fits one equation. For a system, the method is {choices}.", span)
    if formula.series and not kind.takes_series:
        raise SpecError(
            f"The left side lists {len(formula.series)} series, and {kind.name} fits one outcome. To fit them together "
            "on their lags, set method to var or vecm. For a model of each, use bh.fit_many or a .bh file.",
            span if "method" in given else formula.series[0].node.span,
        )
    if not bracket:
        return kind()
    digits = len(span.text) - len(span.text.lstrip(" 0123456789"))  # a name cannot start with one
    mistake = SpecError(f"A method is one word or one call, such as {kind.example or word}.", span)
    try:
        call = parse_expression(span._replace(start=span.start + digits))
    except SpecError:
        if kind.example:
            raise mistake from None
        raise
    if not isinstance(call, Call):
        raise mistake
    return kind.with_arguments(replace(call, function=word) if digits else call)


def _follows_row_order(formula: Formula) -> bool:
    variables = (formula.outcome, *formula.variables, *formula.offsets)
    return any(is_call(node, "lag", *OF_CALENDAR) for variable in variables for node in walk(variable.node))


def _check_exogeneity(formula: Formula) -> None:
    """Nothing that is taken as exogenous may be built from what is declared endogenous, lags aside."""
    declared: dict[Node, str] = {}
    for term in formula.endogenous:
        if term in formula.instruments:
            raise IdentificationError(
                f"{term} is endogenous, so it cannot be its own instrument. "
                "Remove it from the right of the ~ in brackets.",
                formula.instruments[formula.instruments.index(term)].span,
            )
        if len(term.variables) == 1:
            node = term.variables[0].node
            sources = set(inputs(node, through_lags=False))
            declared |= dict.fromkeys({node, *(sources if len(sources) == 1 else ())}, f"{term}, which is endogenous")
    outcome = (
        dict.fromkeys(sources, "the outcome")
        if len(sources := set(inputs(formula.outcome.node, through_lags=False))) == 1
        else {}
    )
    for terms, barred, cure in (
        (formula.exogenous, declared, "Move it into the brackets, with an instrument of its own."),
        (formula.instruments, outcome | declared, "Remove it from the instruments."),
    ):
        for term in terms if formula.endogenous else ():
            for variable in term.variables:
                for node in walk(variable.node, lambda inner: not is_call(inner, "lag", "mean", "sd")):
                    if node in barred:
                        message = f"{term} is taken as exogenous, but it depends on {barred[node]}. {cure}"
                        raise IdentificationError(message, variable.node.span)
