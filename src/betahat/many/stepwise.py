"""The formulas that one stands for: c(y1, y2) on the left, and fixest's stepwise functions anywhere."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import NamedTuple

from betahat import limits
from betahat.errors import SpecError
from betahat.language.column_lists import listed_columns
from betahat.language.nodes import Call, Chain, Dot, InstrumentBlock, Name, Node, Number, is_call, is_chain, walk
from betahat.language.parser import Equation, WrittenSystem
from betahat.language.vocabulary import Vocabulary, written_names

Written = Equation | WrittenSystem


class _Stepping(NamedTuple):
    count: Callable[[int], int]  # of steps, from that of the arguments
    steps: Callable[[Sequence[Node]], list[Sequence[Node]]]  # the arguments that each step has


def _singly(terms: Sequence[Node]) -> list[Sequence[Node]]:
    return [[term] for term in terms]


def _cumulatively(terms: Sequence[Node]) -> list[Sequence[Node]]:
    return [terms[: j + 1] for j in range(len(terms))]


def _subsets(terms: Sequence[Node]) -> list[Sequence[Node]]:
    return [subset for size in range(len(terms) + 1) for subset in combinations(terms, size)]


STEPWISE = {
    "sw": _Stepping(lambda n: n, _singly),
    "csw": _Stepping(lambda n: n, _cumulatively),
    "sw0": _Stepping(lambda n: n + 1, lambda terms: [[], *_singly(terms)]),
    "csw0": _Stepping(lambda n: n + 1, lambda terms: [[], *_cumulatively(terms)]),
    "mvsw": _Stepping(lambda n: 2**n, _subsets),
}


def formulas_of(written: Sequence[Written], vocabulary: Vocabulary, *, lists_outcomes: bool = True) -> list[Written]:
    """Those of each in turn. Outcomes vary slowest, then the effects, then the other terms from left to right.

    A function of the caller's own keeps its meaning. Unless it `lists_outcomes`, c(a, b) is one model.
    """
    stepper, count = _Stepper(frozenset(STEPWISE) - vocabulary.custom, vocabulary, lists_outcomes), 0
    for own in written:
        if (count := count + stepper.count(own)) > limits.FORMULAS:
            message = f"This makes more formulas than the limit of {limits.FORMULAS:,}. Take fewer steps."
            raise SpecError(message, own.span)
    return [formula for own in written for formula in stepper.formulas(own)]


def _arguments(call: Call) -> tuple[Node, ...]:
    if call.keywords or not call.operands:
        raise SpecError(f"{call.function} takes a list with no names, as in {call.function}(a, b).", call.span)
    return call.operands


def _one_by_one(node: Node, vocabulary: Vocabulary) -> list[Node]:
    """The columns of a range or a prefix, or else the node itself."""
    columns = listed_columns(node, vocabulary)
    return [node] if columns is None else [Name(name, span=node.span) for name in columns]


def _distinct(nodes: Sequence[Node]) -> list[Node]:
    seen: dict[Node, None] = {}
    for node in nodes:
        if node in seen:
            raise SpecError(f"{node} is listed twice. Keep one.", node.span)
        seen[node] = None
    return list(seen)


@dataclass(frozen=True)
class _Stepper:
    functions: frozenset[str]
    vocabulary: Vocabulary
    lists_outcomes: bool

    def _terms(self, call: Call) -> list[Node]:
        """A range is one step, as a sum is. Alone it is a step for each column, but sw0 means with and without it."""
        first, *others = arguments = _arguments(call)
        return _distinct(arguments if others or call.function == "sw0" else _one_by_one(first, self.vocabulary))

    def _calls(self, node: Node) -> list[Call]:
        return [found for found in walk(node) if is_call(found, *self.functions)]

    def _outcomes(self, equation: Equation) -> list[Node]:
        if not (self.lists_outcomes and is_call(left := equation.left, "c") and "c" not in self.vocabulary.custom):
            return [equation.left]
        return _distinct([own for node in _arguments(left) for own in _one_by_one(node, self.vocabulary)])

    def _ways(self, node: Node) -> int:
        return math.prod(STEPWISE[call.function].count(len(self._terms(call))) for call in self._calls(node))

    def count(self, written: Written) -> int:
        """Of its formulas, without making any."""
        if isinstance(written, WrittenSystem):
            return math.prod(self._ways(side) for own in written.equations for side in own.formula.sides)
        return sum(map(self._ways, self._outcomes(written))) * self._ways(written.right)

    def formulas(self, written: Written) -> list[Written]:
        if isinstance(written, WrittenSystem):
            each = [[own._replace(formula=one) for one in self._equations(own.formula)] for own in written.equations]
            return [written._replace(equations=chosen) for chosen in product(*each)]
        found = [one for left in self._outcomes(written) for one in self._equations(written._replace(left=left))]
        if len(found) == 1 or not any(isinstance(node, Dot) for node in walk(written.right)):
            return list(found)
        columns = list(dict.fromkeys(name for one in found for name in self._columns(one.left)))
        return [_without(one, [name for name in columns if name not in self._columns(one.left)]) for one in found]

    def _columns(self, node: Node) -> list[str]:
        return list(filter(None, map(self.vocabulary.find, written_names(node))))

    def _equations(self, equation: Equation) -> list[Equation]:
        lefts = self._choices(equation.left, is_term=False)
        nothing = Number(1.0, span=equation.right.span)
        rights = [nothing if own is None else own for own in self._choices(equation.right, is_term=True)]
        return [equation._replace(left=left, right=right) for left in lefts if left for right in rights]

    def _choices(self, node: Node, is_term: bool) -> list[Node | None]:
        """What the node is in each model, where None is nothing. Outside terms, + would be arithmetic."""
        if not self._calls(node):
            return [node]
        if is_call(node, *self.functions):
            return self._steps(node, is_term)
        # offset(), log() and a power's exponent hold values, not terms.
        is_term = is_term and isinstance(node, Chain | InstrumentBlock) and not is_chain(node, "^")
        each = [self._choices(child, is_term) for child in node.children]
        if is_chain(node, "|"):
            return [_rebuilt(node, chosen[::-1]) for chosen in product(*each[::-1])]
        return [_rebuilt(node, chosen) for chosen in product(*each)]

    def _steps(self, call: Call, is_term: bool) -> list[Node | None]:
        if inner := self._calls(call)[1:]:
            raise SpecError(f"{inner[0].function}() cannot stand inside {call.function}(). Move it out.", inner[0].span)
        if not is_term and call.function != "sw":
            message = (
                f"{call.function}() adds and leaves out terms, but one value is needed here. Use sw(), or move it."
            )
            raise SpecError(message, call.span)
        return [
            _sum([(True, term) for term in step], call) for step in STEPWISE[call.function].steps(self._terms(call))
        ]


def _sum(parts: Sequence[tuple[bool, Node]], place: Node) -> Node | None:
    """Of parts that are each added or taken away. Plain sums among those added lose their brackets."""
    flat: list[tuple[bool, Node]] = []
    for is_added, part in parts:
        is_plain_sum = is_added and is_chain(part, "+") and "-" not in part.operators
        flat += [(is_added, own) for own in (part.children if is_plain_sum else [part])]
    if flat and not flat[0][0]:
        flat.insert(0, (True, Number(1.0, span=place.span)))
    if len(flat) < 2:
        return flat[0][1] if flat else None
    operators = tuple("+" if is_added else "-" for is_added, _ in flat[1:])
    return Chain(tuple(part for _, part in flat), operators, span=place.span)


def _rebuilt(node: Node, children: Sequence[Node | None]) -> Node | None:
    """The node with other children, of which some may be nothing."""
    kept = [child for child in children if child is not None]
    if is_chain(node, "+"):
        signs = [True, *(operator == "+" for operator in node.operators)]
        return _sum([(sign, child) for sign, child in zip(signs, children, strict=True) if child is not None], node)
    if len(kept) == len(children):
        return node.with_children(kept)
    if isinstance(node, InstrumentBlock):
        if children[0] is None:
            return None
        raise SpecError("One of these models would have no instruments. Use sw() or csw() here.", node.span)
    if is_chain(node, "|") and children[0] is None:
        kept.insert(0, Number(1.0, span=node.span))
    elif not isinstance(node, Chain) or set(node.operators) not in ({"|"}, {"*"}):
        raise SpecError("Put the whole product inside the brackets, as in sw0(x:a, x:b).", node.span)
    if len(kept) < 2:
        return kept[0] if kept else None
    return replace(node, operands=tuple(kept), operators=node.operators[: len(kept) - 1])


def _without(equation: Equation, others: Sequence[str]) -> Equation:
    """With some columns taken from the dot. In c(y1, y2) ~ ., neither outcome is a regressor of the other."""

    def narrowed(node: Node) -> Node:
        if not isinstance(node, Dot):
            return node.with_children([narrowed(child) for child in node.children])
        return Chain((node, *(Name(name, span=node.span) for name in others)), ("-",) * len(others), span=node.span)

    return equation._replace(right=narrowed(equation.right)) if others else equation
