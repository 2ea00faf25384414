"""A spec and its options, resolved against the names of the columns. No row is read, so this is cached."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from betahat.covariance.choice import choose_covariance
from betahat.covariance.contract import Covariance
from betahat.design.sample import Needs
from betahat.design.schema import calls_in
from betahat.design.transforms import LEARNED
from betahat.design.values import SIGNATURES
from betahat.errors import IdentificationError, Span, SpecError, suggest
from betahat.language.arithmetic import constant
from betahat.language.formula import Formula, expand_formula
from betahat.language.nodes import Call, Chain, Name, Node, is_call, is_chain, walk
from betahat.language.parser import Equation, parse_expression
from betahat.language.vocabulary import Variable, Vocabulary, inputs

_ESTIMATORS = {
    "ols": "OLS",
    "2sls": "2SLS",
    "tsls": "2SLS",
    "iv": "2SLS",
    "liml": "LIML",
    "fuller": "Fuller",
    "gmm": "GMM",
}

Text = str | Span


class Options(NamedTuple):
    vcov: Text = "classical"
    method: Text | None = None
    weights: Text | None = None
    where: Text | None = None
    time: Text | None = None
    unit: Text | None = None


@dataclass(frozen=True, eq=False)
class Model:
    formula: Formula
    vocabulary: Vocabulary
    covariance: Covariance
    estimator: str
    requested: bool  # whether the caller named the estimator
    fuller: float
    time: Variable | None
    unit: Variable | None
    needs: Needs

    @property
    def notes(self) -> list[str]:
        lagged = any(call.function == "lag" for call in calls_in(self.needs))
        if self.time is not None or not (lagged or self.covariance.uses_time):
            return []
        within = f" within {self.unit.label}" if self.unit else ""
        return [f"{'Lags' if lagged else 'HAC errors'} follow row order{within}. To follow the calendar, give time=."]


@lru_cache(maxsize=256)
def resolve(
    equation: Equation, options: Options, columns: tuple[str, ...], custom: frozenset[str], advice: str
) -> Model:
    vocabulary = Vocabulary(columns, SIGNATURES, custom, advice)
    formula = expand_formula(equation, vocabulary)
    _check_exogeneity(formula)
    covariance = choose_covariance(options.vcov, vocabulary)
    estimator, fuller = _estimator(options.method, formula)
    weights, where, time, unit = (None if text is None else option_variable(text, vocabulary) for text in options[2:])
    if estimator == "OLS" and formula.endogenous:
        formula = formula.without_instruments()
    groups = [variable for term in (*formula.effects, *covariance.groups) for variable in term.variables]
    _check_groups(groups, unit)
    groups += filter(None, (time, unit))
    needs = Needs((formula.outcome, *formula.variables, *formula.offsets), tuple(dict.fromkeys(groups)), where, weights)
    for variable in (time, unit):
        if variable and (call := next((n for n in walk(variable.node) if is_call(n, "lag", *LEARNED)), None)):
            message = f"time and unit label each row by itself, so they cannot use {call}. Give a plain column."
            raise SpecError(message, variable.node.span)
    return Model(formula, vocabulary, covariance, estimator, options.method is not None, fuller, time, unit, needs)


def _check_groups(groups: list[Variable], unit: Variable | None) -> None:
    """Arithmetic on ids would run, and silently merge groups. In fixest, a^b means each combination."""
    for node in (variable.node for variable in groups):
        if is_chain(node, "^") and any(inputs(node.operands[1], through_lags=True)):
            raise SpecError("Here ^ would be a power. For a group of each combination, write a:b.", node.span)
    ids = unit.node if unit else None
    joined = isinstance(ids, Chain) and set(ids.operators) <= {"+", "*", "^", ":"}
    if ids and joined and all(isinstance(operand, Name) for operand in ids.children):
        raise SpecError("unit is one id. Make a column with one for each combination, or write 1000*a + b.", ids.span)


def option_variable(text: Text, vocabulary: Vocabulary) -> Variable:
    """An option that is exactly a column's name means that column, whatever characters it has."""
    if isinstance(text, str) and text in vocabulary.columns:
        text = "`" + text.replace("`", "``") + "`"
    return vocabulary.expression(parse_expression(text))


def _estimator(method: Text | None, formula: Formula) -> tuple[str, float]:
    if method is None:
        return "2SLS" if formula.endogenous else "OLS", 0.0
    span = method if isinstance(method, Span) else Span(method, 0, len(method))
    word, fuller = span.text.partition("#")[0].strip().lower(), 1.0
    if word.startswith("fuller("):
        call = parse_expression(span)
        if (
            not isinstance(call, Call)
            or len(call.operands) != 1
            or not 0 <= (fuller := constant(call.operands[0])) <= 1e6
        ):
            raise SpecError("Fuller's constant is one number from 0 to 1e6, as in fuller(4).", span)
        word = "fuller"
    if word not in _ESTIMATORS:
        choices = "The choices are ols, 2sls, liml, fuller and gmm."
        raise SpecError(f"There is no method {word}.{suggest(word, _ESTIMATORS)} {choices}", span)
    if word != "ols" and not formula.endogenous:
        raise IdentificationError(f"{_ESTIMATORS[word]} needs instruments. Add a block, as in y ~ w + [x ~ z].")
    return _ESTIMATORS[word], fuller if word == "fuller" else 0.0


def _check_exogeneity(formula: Formula) -> None:
    """Nothing that is taken as exogenous may be built from what is declared endogenous, lags aside."""
    declared: dict[Node, str] = {}
    for term in formula.endogenous:
        if term in formula.instruments:
            raise IdentificationError(
                f"{term} is endogenous, so it cannot be its own instrument. "
                "Remove it from the right of the ~ in brackets.",
                formula.instruments[formula.instruments.index(term)].variables[0].node.span,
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
