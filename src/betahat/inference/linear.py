"""A function of the coefficients, and the algebra of those that are linear."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from betahat.language.arithmetic import evaluate
from betahat.language.nodes import Name, Node, Number, Prefix, is_chain, walk
from betahat.numerics.arrays import Floats

_ROUNDING = 2e-15  # of the terms of a sum: about ten roundings


class Linear(NamedTuple):
    """Each row holds the weights on the coefficients, and then a constant."""

    raw: Floats
    sizes: Floats  # what each entry would be if nothing had cancelled

    @classmethod
    def of(cls, rows: Floats) -> "Linear":
        return cls(rows, np.abs(rows))

    @property
    def rows(self) -> Floats:
        """With what cancels to rounding set to zero: 0.1 a + 0.2 a - 0.3 a says nothing about a."""
        return np.where(np.abs(self.raw) < _ROUNDING * self.sizes, 0.0, self.raw)

    def plus(self, other: "Linear", sign: float) -> "Linear":
        return Linear(self.raw + sign * other.raw, self.sizes + other.sizes)


class Draws(NamedTuple):
    """Values of the parameters other than their estimates."""

    params: Floats  # a row for each parameter, and a column for each draw
    level: Floats | float = 0.0  # the error of the average absorbed effect, given those


class Curve(NamedTuple):
    """A function that is not linear. Its tangent serves the delta method, but a posterior needs its own values."""

    at: Callable[[Draws], Floats]  # a row for each value, and a column for each draw
    tree: Node | None = None  # its arithmetic; None for a ratio or a root that the model works out
    cost: int = 1  # the numbers that one draw takes


class Form(NamedTuple):
    """One row for each value: a whole term or a range has several."""

    text: str
    estimate: Floats
    gradient: Floats
    constant: Floats | None  # the value when all coefficients are 0, if the form is linear
    source: Linear | None = None
    curve: Curve | None = None
    is_named: bool = False  # it holds the likes of slope(x), and so is echoed as written, not as its expansion

    @property
    def linear(self) -> Linear | None:
        if self.source is not None or self.constant is None:
            return self.source
        return Linear.of(np.concatenate([self.gradient, self.constant[:, None]], axis=1))

    @property
    def is_fixed(self) -> bool:
        return self.constant is not None and not self.gradient.any()

    def summed(self) -> "Form":
        constant = None if self.constant is None else self.constant.sum(keepdims=True)
        gradient = self.gradient.sum(axis=0, keepdims=True)
        curve = self.curve and self.curve._replace(at=partial(_summed, self.curve.at))
        return Form(f"sum({self.text})", self.estimate.sum(keepdims=True), gradient, constant, curve=curve)

    def at(self, draws: Draws) -> Floats:
        if self.curve:
            return self.curve.at(draws)
        assert self.constant is not None
        used = np.flatnonzero(self.gradient.any(axis=0))
        return np.asarray(self.gradient[:, used] @ draws.params[used] + self.constant[:, None])


def _summed(at: Callable[[Draws], Floats], draws: Draws) -> Floats:
    return np.asarray(at(draws).sum(axis=0, keepdims=True))


@dataclass(frozen=True, eq=False, repr=False)
class Known(Name):
    """A part of the tree that has been resolved. It prints as the name that the coefficient table uses."""

    form: Form

    def _print(self) -> str:
        return self.name

    @cached_property
    def linear(self) -> Linear | None:
        return self.form.linear


def known_parts(node: Node) -> Iterable[Known]:
    return (part for part in walk(node) if isinstance(part, Known))


def curve_of(tree: Node) -> Curve:
    """Of a resolved tree."""
    cost = sum(known.form.curve.cost if known.form.curve else len(known.form.estimate) for known in known_parts(tree))
    return Curve(partial(_evaluated, tree), tree, cost)


@np.errstate(all="ignore")
def _evaluated(tree: Node, draws: Draws) -> Floats:
    def leaf(known: Node) -> Floats:
        assert isinstance(known, Known)
        return known.form.at(draws)

    return np.asarray(evaluate(tree, leaf))


def linear_in(node: Node, count: int) -> Linear | None:
    """A resolved tree as a linear function of `count` coefficients, if it is one."""
    if isinstance(node, Known):
        return node.linear
    if not (isinstance(node, Prefix) or is_chain(node, "+") or is_chain(node, "*")):
        if not isinstance(node, Number) and any(known_parts(node)):
            return None
        row = np.zeros((1, count + 1))
        row[0, -1] = evaluate(node, float)  # type: ignore[arg-type]
        return Linear.of(row)
    total = linear_in(node.children[0], count)
    if isinstance(node, Prefix):
        return total and Linear(-total.raw if node.operator == "-" else total.raw, total.sizes)
    for operator, operand in zip(node.operators, node.operands[1:], strict=True):
        if total is None or (other := linear_in(operand, count)) is None:
            return None
        total = _combine(total, operator, other)
    return total


def _combine(left: Linear, operator: str, right: Linear) -> Linear | None:
    if operator in "+-":
        return left.plus(right, 1 if operator == "+" else -1)
    if right.sizes[:, :-1].any():
        if operator == "/" or left.sizes[:, :-1].any():
            return None
        left, right = right, left
    factor, size = right.rows[:, -1:], right.sizes[:, -1:]
    if operator == "*":
        return Linear(left.raw * factor, left.sizes * size)
    return Linear(left.raw / factor, left.sizes / np.abs(factor) * (size / np.abs(factor)))
