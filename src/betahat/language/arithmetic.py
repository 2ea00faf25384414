"""Evaluates a tree as float64 arithmetic, on numbers, arrays or duals.

A missing input gives a missing result, unless the result is the same whatever that input is: R's three-valued logic.
"""

from abc import abstractmethod
from collections.abc import Callable
from functools import reduce
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from betahat import limits
from betahat.errors import Error, SpecError
from betahat.language.dual import Numeric, choose, primal
from betahat.language.functions import CONSTANTS, FUNCTIONS, bind, plain_name, signature_of
from betahat.language.nodes import Call, Chain, Name, Node, Number, Prefix, String, is_call
from betahat.language.precision import DOUBLE, as_typed, rounded
from betahat.numerics.arrays import Floats

COMPARISONS: dict[str, np.ufunc] = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}

_FARTHEST = 10**15  # of whole numbers that a double still tells apart

Leaf = Callable[[Node], Any]
Precision = Callable[[Node], int]


class Opaque:
    """A column that can be compared but is not numbers: text or dates. As an ABC it would be slow to test for."""

    @abstractmethod
    def compare(self, operator: str, other: "Operand", node: Node) -> Floats: ...

    @abstractmethod
    def not_numbers(self, node: Node) -> Error: ...


Operand: TypeAlias = "Numeric | str | Opaque"


def _truth(result: ArrayLike, *inputs: float | Floats) -> Floats:
    """`result` as 1 or 0, and NaN where an input is."""
    return np.where(reduce(np.logical_or, map(np.isnan, inputs)), np.nan, result)


def _and(left: Numeric, right: Numeric) -> Floats:
    a, b = primal(left), primal(right)
    return np.where((a == 0) | (b == 0), 0.0, _truth(1.0, a, b))


def _or(left: Numeric, right: Numeric) -> Floats:
    a, b = primal(left), primal(right)
    return np.where((np.abs(a) > 0) | (np.abs(b) > 0), 1.0, _truth(0.0, a, b))


def _power(a: Numeric, b: Numeric) -> Numeric:
    if isinstance(b, float) and b != 0 and b == b:
        return np.square(a) if b == 2 else np.power(a, b)
    # IEEE has NaN^0 = 1^NaN = 1.
    return choose(np.isnan(primal(a)) | np.isnan(primal(b)), np.nan, np.power(a, b))


_OPERATORS: dict[str, Callable[[Numeric, Numeric], Numeric]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "%%": np.remainder,
    "%/%": np.floor_divide,
    "^": _power,
    "&": _and,
    "|": _or,
}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


def numeric(value: Operand, node: Node) -> Any:
    """`value`, which `node` gave, unless it is text or dates."""
    if isinstance(value, Opaque):
        raise value.not_numbers(node)
    if isinstance(value, str):
        raise SpecError("A number is needed here. Quotes make text; a column's name goes in `backticks`.", node.span)
    return value


def evaluate(node: Node, leaf: Leaf, precision: Precision = lambda _: DOUBLE) -> Any:
    """The value of `node`. `leaf` supplies names, and the calls that are not plain functions.

    `precision` gives the bits that an operand was stored in, at which it is compared.
    Callers silence NumPy's floating-point warnings and deal with the NaN or infinity.
    """
    if isinstance(node, Name):
        return leaf(node)
    if isinstance(node, Number | String):
        return node.value
    if isinstance(node, Prefix):
        value = numeric(evaluate(node.operands[0], leaf, precision), node.operands[0])
        if node.operator == "!":
            return _truth(primal(value) == 0, primal(value))
        return np.negative(value) if node.operator == "-" else value
    if isinstance(node, Chain) and node.operators[0] in (*_OPERATORS, "%in%"):
        first = node.operands[0]
        value = evaluate(first, leaf, precision)
        for operator, operand in zip(node.operators, node.operands[1:], strict=True):
            if operator == "%in%":
                bits = precision(first) if operand is node.operands[1] else DOUBLE
                value = reduce(np.maximum, (_compare("==", value, member, bits, node) for member in constants(operand)))
            else:
                value = _OPERATORS[operator](
                    numeric(value, first), numeric(evaluate(operand, leaf, precision), operand)
                )
        return value
    if isinstance(node, Chain) and node.operators[0] in COMPARISONS:
        # a < b < c reads as on a blackboard.
        sides = [evaluate(operand, leaf, precision) for operand in node.operands]
        widths = list(map(precision, node.operands))
        truths = [
            _compare(op, sides[i], sides[i + 1], min(widths[i : i + 2]), node) for i, op in enumerate(node.operators)
        ]
        return reduce(_and, truths)
    if isinstance(node, Call) and (function := FUNCTIONS.get(plain_name(node.function))):
        arguments = bind(node, signature_of(function)).values()
        return function(*[numeric(evaluate(argument, leaf, precision), argument) for argument in arguments])
    if isinstance(node, Call) and node.function != "c":
        return leaf(node)
    cure = "To multiply, write *; for a range, 1 <= x <= 5." if isinstance(node, Chain) else "Give one value."
    raise SpecError(f"{node} has no meaning in arithmetic. {cure}", node.span)


def _compare(operator: str, a: Operand, b: Operand, bits: int, node: Node) -> Floats:
    if isinstance(a, Opaque):
        return a.compare(operator, as_typed(b, bits) if isinstance(b, float) else b, node)
    if isinstance(b, Opaque):
        return _compare(_MIRRORED.get(operator, operator), b, a, bits, node)
    if isinstance(a, str) or isinstance(b, str):
        # A column with nothing in it, as in one new row, is taken for numbers though it may stand for text.
        if isinstance(blank := b if isinstance(a, str) else a, np.ndarray) and np.isnan(blank).all():
            return blank
        raise SpecError("This compares numbers with text. Drop the quotes, or put a name in `backticks`.", node.span)
    a, b = rounded(primal(a), bits), rounded(primal(b), bits)
    return _truth(COMPARISONS[operator](a, b), a, b)


def _no_columns(node: Node) -> float:
    if isinstance(node, Name) and node.name in CONSTANTS:
        return CONSTANTS[node.name]
    raise SpecError(f"A fixed value is needed here, not {node}.", node.span)


def constant(node: Node) -> float:
    """The value of an argument that must be a fixed, finite number."""
    with np.errstate(all="ignore"):
        value = float(numeric(evaluate(node, _no_columns), node))
    if not np.isfinite(value):
        raise SpecError(f"{node} is not a finite number.", node.span)
    return value


def whole_number(node: Node, what: str, least: int, most: int) -> int:
    value = constant(node)
    if value != int(value) or not least <= value <= most:
        raise SpecError(f"{what} must be a whole number from {least:,} to the limit of {most:,}.", node.span)
    return int(value)


def constants(node: Node) -> list[float | str]:
    """The members of `c(1, 2)` or `["a", "b"]`; a lone value is a list of one, and `1:3` is 1, 2 and 3."""
    if isinstance(node, Chain) and node.operators == (":",):
        first, last = (whole_number(end, "The end of a range", -_FARTHEST, _FARTHEST) for end in node.operands)
        if abs(last - first) >= limits.TERMS:
            raise SpecError(
                f"This range is too long to list. Compare with its ends: {first} <= x <= {last}.", node.span
            )
        return list(np.linspace(first, last, abs(last - first) + 1).round().tolist())
    members = node.operands if is_call(node, "c") else (node,)
    if not members:
        raise SpecError("This list is empty.", node.span)
    return [member.value if isinstance(member, String) else constant(member) for member in members]
