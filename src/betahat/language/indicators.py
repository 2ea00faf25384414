"""i(f, x, ref=...) and event(treated): factors whose dummies are those asked for, whatever else the formula holds.

Each becomes a C() with the contrast `i`, so that all that serves a factor serves them. They are shown without the C().
"""

import inspect
from collections.abc import Mapping

from betahat.errors import SpecError
from betahat.language.functions import bind
from betahat.language.nodes import Call, Name, Node, Number, String, is_call
from betahat.language.vocabulary import Variable, Vocabulary

INDICATORS, EVENT = "i", "event"
REFERENCE_PERIOD = -1  # of an event study, in periods since treatment began

_SIGNATURE = inspect.signature(lambda f, x=None, ref=None, keep=None, ref2=None, keep2=None: None)


def indicator_variables(node: Node, vocabulary: Vocabulary) -> list[Variable] | None:
    """Those that the term multiplies. None if the node is neither i() nor event()."""
    if not is_call(node, INDICATORS, EVENT) or node.function in vocabulary.custom:
        return None
    return [_event(node, vocabulary)] if node.function == EVENT else _interaction(node, vocabulary)


def _interaction(call: Call, vocabulary: Vocabulary) -> list[Variable]:
    given = bind(call, _SIGNATURE)
    first: dict[str, Node] = {key: given[key] for key in ("ref", "keep") if key in given}
    second: dict[str, Node] = {key: given[f"{key}2"] for key in ("ref", "keep") if f"{key}2" in given}
    if isinstance(x := given.get("x"), Number | String) or (x and is_call(x, "c")):
        raise SpecError(f"The second argument of i() is a variable. For a reference level, write ref={x}.", x.span)
    if x is None:
        if second:
            raise SpecError("ref2 and keep2 are for a second factor, as in i(f, g, ref=1, ref2=1).", call.span)
        # With no settings, the rest of the formula decides whether the first level has a dummy.
        return [_factor(given["f"], _contrast(first) if first else Name(INDICATORS), vocabulary)]
    if vocabulary.variable(_uncoded(x)) == vocabulary.variable(_uncoded(given["f"])):
        raise SpecError(f"i() takes two different variables. For the dummies alone, write i({given['f']}).", call.span)
    other = _factor(x, _contrast(second), vocabulary) if second else vocabulary.variable(x)
    return [_factor(given["f"], _contrast(first), vocabulary), other]


def _contrast(settings: Mapping[str, Node]) -> Call:
    return Call(tuple(settings.values()), INDICATORS, tuple(settings))


def _uncoded(node: Node) -> Node:
    return node.operands[0] if is_call(node, "C", "factor", "as.factor") and len(node.operands) == 1 else node


def _factor(node: Node, contrast: Node, vocabulary: Vocabulary) -> Variable:
    if isinstance(node, Number | String) or is_call(node := _uncoded(node), "C"):
        raise SpecError('i() takes a column, with no quotes or contrasts, as in i(region, ref="west").', node.span)
    return _coded(vocabulary.variable(node), contrast, node)


def _coded(inner: Variable, contrast: Node, written: Node) -> Variable:
    return Variable(Call((inner.node, contrast), "C", ("contrast",), span=written.span), inner.label)


def _event(call: Call, vocabulary: Vocabulary) -> Variable:
    if len(call.operands) != 1 or call.keywords or isinstance(call.operands[0], Number | String):
        raise SpecError(
            "event takes one 0/1 variable that is 1 from the period of treatment on, as in event(treated) or "
            "event(year >= start). Name the panel with unit= and time=.",
            call.span,
        )
    since = Call((vocabulary.variable(call.operands[0]).node,), EVENT, span=call.span)
    return _coded(Variable(since, EVENT), _contrast({"ref": Number(float(REFERENCE_PERIOD))}), call)


def is_indicator(variable: Variable) -> bool:
    contrast = variable.node.named.get("contrast") if is_call(variable.node, "C") else None
    return contrast is not None and (is_call(contrast, INDICATORS) or contrast == Name(INDICATORS))


def is_event(variable: Variable) -> bool:
    return is_call(variable.node, "C") and is_call(variable.node.operands[0], EVENT)


def as_written(variable: Variable) -> str:
    """An indicator as it can stand in a formula."""
    inner, contrast = variable.node.children
    if is_event(variable):
        return inner.text
    settings = contrast if isinstance(contrast, Call) else _contrast({})
    return Call((inner, *settings.operands), INDICATORS, settings.keywords).text
