"""The syntax tree. Nodes are immutable, and equal when they print the same."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, TypeGuard

from betahat import limits
from betahat.errors import Span, SpecError

_LEVELS = ["|", "&", "!", "== != < <= > >=", "+ -", "* /", "%in% %% %/%", ": ..", "sign", "^"]
PRECEDENCE = {operator: level for level, operators in enumerate(_LEVELS) for operator in operators.split()}
_ATOM = len(_LEVELS)
_UNSPACED = {"/", ":", "..", "^"}
_PLAIN_NAME = re.compile(r"[^\W\d](\.?\w)*")
# One pair of brackets usually holds three nodes, as in log(1 + 2 * ...). Walks of a tree this high fit Python's stack.
_MAX_HEIGHT = 3 * limits.NESTING + 10


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    span: Span | None = field(default=None, kw_only=True)
    alias: str = field(default="", kw_only=True)  # the name under which it counts as a variable of its own
    text: str = field(init=False)
    height: int = field(init=False)

    def __post_init__(self) -> None:
        children = self.children
        height = 1 + max([child.height for child in children]) if children else 0
        if height > _MAX_HEIGHT:
            raise too_deep(self.span)
        self.__dict__.update(text=self._print(), height=height)

    def _print(self) -> str:
        raise NotImplementedError

    @property
    def children(self) -> tuple["Node", ...]:
        return ()

    @property
    def precedence(self) -> int:
        return _ATOM

    def with_children(self, children: list["Node"]) -> "Node":
        return self

    def within(self, precedence: int) -> str:
        """The text, in brackets if it binds more loosely than `precedence`."""
        return self.text if self.precedence >= precedence else f"({self.text})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)

    def __repr__(self) -> str:
        return self.text

    def __reduce__(self) -> tuple[Any, ...]:
        # Flat, because pickle spends several stack frames on each level of a tree.
        records = [
            (type(node), len(node.children), {k: v for k, v in vars(node).items() if k != "operands"})
            for node in walk(self)
        ]
        return _unflatten, (records,)


@dataclass(frozen=True, eq=False, repr=False)
class Number(Node):
    value: float

    def _print(self) -> str:
        return repr(self.value).removesuffix(".0")

    @property
    def precedence(self) -> int:
        return PRECEDENCE["sign"] if self.value < 0 else _ATOM


@dataclass(frozen=True, eq=False, repr=False)
class String(Node):
    value: str

    def _print(self) -> str:
        return '"' + self.value.replace("\\", "\\\\").replace('"', '\\"') + '"'


@dataclass(frozen=True, eq=False, repr=False)
class Name(Node):
    name: str

    def _print(self) -> str:
        return self.name if _PLAIN_NAME.fullmatch(self.name) else "`" + self.name.replace("`", "``") + "`"


@dataclass(frozen=True, eq=False, repr=False)
class Dot(Node):
    """Every other column."""

    def _print(self) -> str:
        return "."


@dataclass(frozen=True, eq=False, repr=False)
class Branch(Node):
    operands: tuple[Node, ...]

    @property
    def children(self) -> tuple[Node, ...]:
        return self.operands

    def with_children(self, children: list[Node]) -> Node:
        if all(new is old for new, old in zip(children, self.operands, strict=True)):
            return self
        return replace(self, operands=tuple(children))


@dataclass(frozen=True, eq=False, repr=False)
class Prefix(Branch):
    operator: str

    @property
    def precedence(self) -> int:
        return PRECEDENCE["!" if self.operator == "!" else "sign"]

    def _print(self) -> str:
        return self.operator + self.operands[0].within(self.precedence)


@dataclass(frozen=True, eq=False, repr=False)
class Chain(Branch):
    """Operands joined, left to right, by operators of one precedence. A power has exactly two."""

    operators: tuple[str, ...]

    @property
    def precedence(self) -> int:
        return PRECEDENCE[self.operators[0]]

    def _print(self) -> str:
        tighter = self.precedence + 1
        later = PRECEDENCE["sign"] if self.operators[0] == "^" else tighter
        parts = [self.operands[0].within(tighter)]
        for operator, operand in zip(self.operators, self.operands[1:], strict=True):
            spaced = operator not in _UNSPACED or (operator == ".." and "." in (parts[-1][-1], operand.text[0]))
            parts += [f" {operator} " if spaced else operator, operand.within(later)]
        return "".join(parts)


@dataclass(frozen=True, eq=False, repr=False)
class Call(Branch):
    """A function call. The last `len(keywords)` operands are the values of the keywords."""

    function: str
    keywords: tuple[str, ...] = ()

    @property
    def positional(self) -> tuple[Node, ...]:
        return self.operands[: len(self.operands) - len(self.keywords)]

    @property
    def named(self) -> dict[str, Node]:
        return dict(zip(self.keywords, self.operands[len(self.positional) :], strict=True))

    def _print(self) -> str:
        named = [f"{Name(keyword)}={value}" for keyword, value in self.named.items()]
        return f"{self.function}({', '.join([operand.text for operand in self.positional] + named)})"


@dataclass(frozen=True, eq=False, repr=False)
class Subscript(Branch):
    """`g[T.west]` or `b[educ]`. The label is raw text."""

    label: str

    def _print(self) -> str:
        base = self.operands[0]
        return f"{base.text if isinstance(base, Name | Call | Subscript) else f'({base.text})'}[{self.label}]"


@dataclass(frozen=True, eq=False, repr=False)
class InstrumentBlock(Branch):
    """`[endogenous ~ instruments]`."""

    def _print(self) -> str:
        return "[{} ~ {}]".format(*self.operands)


def too_deep(span: Span | None) -> SpecError:
    return SpecError(f"This is nested deeper than the limit of {limits.NESTING} levels. Simplify it.", span)


def is_call(node: Node, *functions: str) -> TypeGuard[Call]:
    return isinstance(node, Call) and node.function in functions


def is_chain(node: Node, operator: str) -> TypeGuard[Chain]:
    """Whether the node is a chain at the precedence of `operator`."""
    return isinstance(node, Chain) and node.precedence == PRECEDENCE[operator]


def walk(node: Node, descend: Callable[[Node], bool] = lambda _: True) -> Iterator[Node]:
    """Every node, parents first and left to right, going below only those that `descend` accepts."""
    stack = [node]
    while stack:
        yield (current := stack.pop())
        if descend(current):
            stack.extend(reversed(current.children))


def _unflatten(records: list[tuple[type[Node], int, dict[str, Any]]]) -> Node:
    stack: list[Node] = []
    for kind, count, fields in reversed(records):
        node = object.__new__(kind)
        node.__dict__.update(
            fields, **({"operands": tuple(stack.pop() for _ in range(count))} if issubclass(kind, Branch) else {})
        )
        stack.append(node)
    return stack[0]
