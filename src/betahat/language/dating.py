"""At which dates an expression reads its parts. That decides what holds an equation's error."""

from collections.abc import Iterable, Iterator

from betahat.language.arithmetic import constant
from betahat.language.nodes import Name, Node, is_call
from betahat.language.vocabulary import data_operands

Dated = tuple[Node, int]  # an expression, and by how many periods it is lagged


def dated_parts(whole: Node) -> Iterator[Dated]:
    """Left to right. A mean or sd over the sample is a constant, so its own parts are left out."""
    stack = [(whole, 0)]
    while stack:
        node, lag = stack.pop()
        yield node, lag
        if is_call(node, "lag"):
            stack.append((node.operands[0], lag + int(constant(node.operands[1]))))
        elif not is_call(node, "mean", "sd"):
            stack.extend((own, lag) for own in reversed(data_operands(node)))


def lags_by_column(nodes: Iterable[Node]) -> dict[str, int]:
    """For each column that they read, the shortest lag at which they do."""
    shortest: dict[str, int] = {}
    for node, lag in (part for whole in nodes for part in dated_parts(whole)):
        if isinstance(node, Name):
            shortest[node.name] = min(lag, shortest.get(node.name, lag))
    return shortest
