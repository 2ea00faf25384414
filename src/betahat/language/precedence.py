"""Groups a flat run of operands and operators into a tree, by R's precedence."""

from collections.abc import Sequence
from typing import NamedTuple

from betahat import limits
from betahat.errors import Span, SpecError
from betahat.language.nodes import PRECEDENCE, Chain, Node, Number, Prefix, too_deep

_DIRECTIONS = ({"<", "<="}, {">", ">="}, {"=="})


class Operator(NamedTuple):
    symbol: str
    span: Span


class _Open(NamedTuple):
    """A chain that still lacks its last operand. A prefix operator has no earlier ones."""

    level: int
    operands: list[Node]
    operators: list[str]
    start: Span


def group(items: Sequence[Node | Operator]) -> Node:
    """Two operands side by side, as in `2 a`, are multiplied."""
    stack: list[_Open] = []
    node: Node | None = None
    for item in items:
        if isinstance(item, Node):
            if node is not None:
                _check_implied_product(stack, node, item)
                _extend(stack, node, "*")
            node = item
        elif node is not None:
            _extend(stack, node, item.symbol)
            node = None
        else:
            level = PRECEDENCE["!" if item.symbol == "!" else "sign"]
            if item.symbol == "!" and stack and stack[-1].level > level:
                raise SpecError("Put brackets round this ! and what it negates, as in x * (!d).", item.span)
            stack.append(_Open(level, [], [item.symbol], item.span))
        if len(stack) > limits.NESTING:
            raise too_deep(item.span)
    assert node is not None
    return _close(stack, node, -1)


def _extend(stack: list[_Open], node: Node, operator: str) -> None:
    level = PRECEDENCE[operator]
    node = _close(stack, node, level)
    if not stack or stack[-1].level != level or operator == "^":
        stack.append(_Open(level, [], [], _span(node)))
    stack[-1].operands.append(node)
    stack[-1].operators.append(operator)


def _close(stack: list[_Open], node: Node, above: int) -> Node:
    """Finish, with `node`, every open chain that binds more tightly than the level `above`."""
    while stack and stack[-1].level > above:
        level, operands, operators, start = stack.pop()
        span = Span(start.source, start.start, _span(node).end)
        if level == PRECEDENCE["=="] and len(operators) > 1 and not any(set(operators) <= way for way in _DIRECTIONS):
            raise SpecError("Chained comparisons run one way, as in 1 < x <= 2. Add brackets, or join with &.", span)
        node = (
            Chain((*operands, node), tuple(operators), span=span)
            if operands
            else Prefix((node,), *operators, span=span)
        )
    return node


def _check_implied_product(stack: list[_Open], number: Node, factor: Node) -> None:
    """On a blackboard -b/2a divides by 2a, and in a program it multiplies by a. Only a plain fraction is safe."""
    before = next((chain for chain in reversed(stack) if chain.operands), None)
    if before is None or before.operators[-1] not in ("/", "%%", "%/%", "^"):
        return
    numerator = before.operands[-1]
    while isinstance(numerator, Prefix):
        numerator = numerator.operands[0]
    if before.operators[-1] != "/" or before.operators[-2:-1] == ["/"] or not isinstance(numerator, Number):
        span = _span(number)._replace(end=_span(factor).end)
        raise SpecError(f"After {before.operators[-1]} this could be read two ways. Add brackets, or a *.", span)


def _span(node: Node) -> Span:
    assert node.span is not None
    return node.span
