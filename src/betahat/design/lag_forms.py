"""Writes an expression as Σ w_j z_{t−j} plus a rest, for a series z. Forecasts and unit-root tests both need that."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from betahat.language.arithmetic import constant
from betahat.language.dating import dated_parts
from betahat.language.functions import FUNCTIONS
from betahat.language.nodes import Call, Chain, Node, Number, Prefix, is_call, is_chain
from betahat.language.terms import is_sum, summands


class LagForm(NamedTuple):
    weights: Mapping[int, float]  # by lag
    rest: tuple[tuple[float, Node], ...]  # each with its weight: other series, constants, and whatever is not linear

    def scaled(self, factor: float) -> "LagForm":
        weights = {lag: factor * weight for lag, weight in self.weights.items()}
        return LagForm(weights, tuple((factor * weight, node) for weight, node in self.rest))

    def shifted(self, periods: int) -> "LagForm":
        weights = {lag + periods: weight for lag, weight in self.weights.items()}
        return LagForm(weights, tuple((weight, lagged(node, periods)) for weight, node in self.rest))

    def plus(self, other: "LagForm") -> "LagForm":
        sums = {
            lag: self.weights.get(lag, 0.0) + other.weights.get(lag, 0.0) for lag in {*self.weights, *other.weights}
        }
        return LagForm({lag: sums[lag] for lag in sorted(sums) if sums[lag]}, self.rest + other.rest)


def lagged(node: Node, periods: int) -> Node:
    return Call((node, Number(float(periods))), "lag", span=node.span) if periods else node


def as_written(node: Node) -> Node:
    """For a message: with x − lag(x, k) as the diff that it stands for."""
    if is_chain(node, "+") and node.operators == ("-",) and is_call(later := node.operands[1], "lag"):
        column, periods = later.operands
        if column == node.operands[0]:
            return Call((as_written(column), *([] if periods == Number(1.0) else [periods])), "diff", span=node.span)
    return node.with_children([as_written(child) for child in node.children])


@lru_cache(maxsize=1024)
def lag_form(node: Node, series: Node) -> LagForm:
    """diff(log(y), 4) has the weights {0: 1, 4: −1} on log(y). Both nodes are canonical."""
    if (lag := _lag_of(node, series)) is not None:
        return LagForm({lag: 1.0}, ())
    found = LagForm({}, ())
    if is_call(node, "lag"):
        found = lag_form(node.operands[0], series).shifted(int(constant(node.operands[1])))
    elif is_sum(node):
        for added, part in summands(node):
            found = found.plus(lag_form(part, series).scaled(1.0 if added else -1.0))
    elif multiple := _as_multiple(node):
        found = lag_form(multiple[1], series).scaled(multiple[0])
    return found if found.weights else LagForm({}, ((1.0, node),))


@lru_cache(maxsize=256)
def level_of(left: Node) -> Node:
    """The innermost series whose present and past make up a left side: log(y), for 100 * diff(log(y))."""
    for part in _innermost_first(left):
        form = lag_form(left, part)
        if not form.rest and min(form.weights) == 0:
            return part
    return left


def _is_row_wise(node: Node) -> bool:
    return isinstance(node, Chain | Prefix) or (isinstance(node, Call) and node.function in FUNCTIONS)


def _is_constant(node: Node) -> bool:
    return isinstance(node, Number) or (_is_row_wise(node) and all(map(_is_constant, node.children)))


def _innermost_first(whole: Node) -> list[Node]:
    parts = dict.fromkeys(part for part, _ in dated_parts(whole) if not _is_constant(part))
    return sorted(parts, key=lambda part: part.height)


def _as_multiple(node: Node) -> tuple[float, Node] | None:
    """A product or quotient as a number times one expression."""
    if not is_chain(node, "*"):
        return None
    factor, varying = 1.0, []
    for operator, operand in zip(("*", *node.operators), node.operands, strict=True):
        if _is_constant(operand) and (value := constant(operand)):
            factor = factor * value if operator == "*" else factor / value
        else:
            varying.append((operator, operand))
    return (factor, varying[0][1]) if len(varying) == 1 and varying[0][0] == "*" else None


def _pushed(node: Node, lag: int = 0) -> Node:
    """With its lags moved onto the columns, so that lag(log(y)) and log(lag(y)) are one."""
    if is_call(node, "lag"):
        return _pushed(node.operands[0], lag + int(constant(node.operands[1])))
    if _is_row_wise(node):
        return node.with_children([_pushed(child, lag) for child in node.children])
    return node if isinstance(node, Number) else lagged(node, lag)


def _dates(node: Node) -> Iterator[int]:
    return (lag for part, lag in dated_parts(node) if not (part.children or isinstance(part, Number)))


def _lag_of(node: Node, series: Node) -> int | None:
    """The k for which the node is the series k periods before."""
    lag = min(_dates(node), default=0) - min(_dates(series), default=0)
    return lag if _pushed(node) == _pushed(series, lag) else None
