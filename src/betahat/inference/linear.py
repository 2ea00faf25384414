"""A function of the coefficients, and the algebra of those that are linear."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from betahat.language.arithmetic import evaluate
from betahat.language.nodes import Name, Node, Number, Prefix, is_chain, walk
from betahat.numerics.arrays import Floats

_ROUNDING = 2e-15  # of the terms of a sum: about ten roundings
_CONSTANT = -1  # its place, after the coefficients
_NOTHING = (0.0, 0.0)
_Sum = dict[int, tuple[float, float]]  # by place: a weight, and what it would be if nothing had cancelled


class Linear(NamedTuple):
    """Some linear functions of `width` coefficients. A hypothesis names few of them, so only those are held."""

    sums: list[_Sum]  # one for each function
    width: int

    @classmethod
    def of(cls, gradient: Floats, constant: Floats) -> "Linear":
        sums = []
        for row, value in zip(gradient, constant.tolist(), strict=True):
            places = np.flatnonzero(row)
            weights = zip([*places.tolist(), _CONSTANT], [*row[places].tolist(), value], strict=True)
            sums.append({place: (weight, abs(weight)) for place, weight in weights})
        return cls(sums, gradient.shape[1])

    @property
    def rows(self) -> Floats:
        """Each function's weights on the coefficients, and then its constant."""
        rows = np.zeros((len(self.sums), self.width + 1))
        for i, own in enumerate(self.sums):
            for place, (weight, size) in own.items():
                rows[i, place] = _cleaned(weight, size)
        return rows

    @property
    def has_coefficients(self) -> bool:
        """Even if they cancel."""
        return any(size for own in self.sums for place, (_, size) in own.items() if place != _CONSTANT)

    def plus(self, other: "Linear", sign: float) -> "Linear":
        sums = []
        for first, second in self._paired(other):
            sums.append(total := first.copy())
            for place, (weight, size) in second.items():
                before, earlier_size = total.get(place, _NOTHING)
                total[place] = before + sign * weight, earlier_size + size
        return Linear(sums, self.width)

    def scaled(self, constants: "Linear", *, divides: bool) -> "Linear":
        sums = []
        for own, constant in self._paired(constants):
            factor, reach = constant.get(_CONSTANT, _NOTHING)
            factor = _cleaned(factor, reach)
            if divides:
                factor = factor or math.nan
                spread = reach / abs(factor)
                sums.append({j: (weight / factor, size / abs(factor) * spread) for j, (weight, size) in own.items()})
            else:
                sums.append({j: (weight * factor, size * reach) for j, (weight, size) in own.items()})
        return Linear(sums, self.width)

    def _paired(self, other: "Linear") -> Iterable[tuple[_Sum, _Sum]]:
        """One function goes with each of several."""
        first, second = self.sums, other.sums
        return zip(first, second, strict=True) if len(first) == len(second) else product(first, second)

    def form(self, text: str, params: Floats) -> "Form":
        """A weight that is not finite shows in the estimate."""
        rows = self.rows
        gradient, constant = rows[:, :-1], rows[:, -1]
        return Form(text, gradient.dot(params) + constant, gradient, constant, self)


def _cleaned(weight: float, size: float) -> float:
    """What cancels to rounding is zero: 0.1 a + 0.2 a - 0.3 a says nothing about a."""
    return 0.0 if abs(weight) < _ROUNDING * size else weight


class Draws(NamedTuple):
    """Values of the parameters other than their estimates."""

    params: Floats  # a row for each parameter, and a column for each draw
    level: Floats | float = 0.0  # the error of the average absorbed effect, given those


class Curve(NamedTuple):
    """A function that is not linear. Its tangent serves the delta method, but a posterior needs its own values."""

    at: Callable[[Draws], Floats]  # a row for each value, and a column for each draw
    tree: Node | None = None  # its arithmetic; None for a ratio or a root that the model works out
    cost: int = 1  # the numbers that one draw takes
    skews: bool = False  # it can bend so much within a margin of error that intervals must allow for it


class Form(NamedTuple):
    """One row for each value: a whole term or a range has several."""

    text: str
    estimate: Floats
    gradient: Floats
    constant: Floats | None  # the value when all coefficients are 0, if the form is linear
    source: Linear | None = None
    curve: Curve | None = None
    is_named: bool = False  # it holds the likes of slope(x), and so is echoed as written, not as its expansion

    @classmethod
    def of_coefficients(cls, text: str, places: list[int], params: Floats) -> "Form":
        gradient = np.zeros((len(places), len(params)))
        for row, place in enumerate(places):
            gradient[row, place] = 1.0
        linear = Linear([{place: (1.0, 1.0)} for place in places], len(params))
        return cls(text, params.take(places), gradient, np.zeros(len(places)), linear)

    @property
    def linear(self) -> Linear | None:
        if self.source is not None or self.constant is None:
            return self.source
        return Linear.of(self.gradient, self.constant)

    @property
    def is_fixed(self) -> bool:
        return self.constant is not None and not np.count_nonzero(self.gradient)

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


def known_parts(node: Node) -> Iterable[Known]:
    return (part for part in walk(node) if isinstance(part, Known))


def curve_of(tree: Node) -> Curve:
    """Of a resolved tree."""
    cost = sum(known.form.curve.cost if known.form.curve else len(known.form.estimate) for known in known_parts(tree))
    skews = any(known.form.curve and known.form.curve.skews for known in known_parts(tree))
    return Curve(partial(_evaluated, tree), tree, cost, skews)


@np.errstate(all="ignore")
def _evaluated(tree: Node, draws: Draws) -> Floats:
    def leaf(known: Node) -> Floats:
        assert isinstance(known, Known)
        return known.form.at(draws)

    return np.asarray(evaluate(tree, leaf))


def linear_in(node: Node, count: int) -> Linear | None:
    """A resolved tree as a linear function of `count` coefficients, if it is one."""
    if isinstance(node, Known):
        return node.form.linear
    if isinstance(node, Number):
        return _constant(node.value, count)
    if isinstance(node, Prefix):
        own = linear_in(node.operands[0], count)
        return own and _constant(0.0, count).plus(own, -1 if node.operator == "-" else 1)
    if not (is_chain(node, "+") or is_chain(node, "*")):
        if any(known_parts(node)):
            return None
        with np.errstate(all="ignore"):
            return _constant(float(evaluate(node, float)), count)  # type: ignore[arg-type]
    total = linear_in(node.operands[0], count)
    for operator, operand in zip(node.operators, node.operands[1:], strict=True):
        if total is None or (other := linear_in(operand, count)) is None:
            return None
        total = _combine(total, operator, other)
    return total


def _constant(value: float, count: int) -> Linear:
    return Linear([{_CONSTANT: (value, abs(value))}], count)


def _combine(left: Linear, operator: str, right: Linear) -> Linear | None:
    if 1 < len(left.sums) != len(right.sums) > 1:
        return None
    if operator in "+-":
        return left.plus(right, 1 if operator == "+" else -1)
    if not right.has_coefficients:
        return left.scaled(right, divides=operator == "/")
    return None if operator == "/" or left.has_coefficients else right.scaled(left, divides=False)
