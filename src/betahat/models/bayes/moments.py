"""Which moments a function of the parameters is known to have. Draws would give a mean whether or not there is one."""

import math
from dataclasses import dataclass

import numpy as np

from betahat.inference.linear import Form, Known, known_parts
from betahat.language.arithmetic import constant
from betahat.language.nodes import Call, Chain, Node, Prefix, is_call, is_chain
from betahat.models.bayes.posterior import Distribution
from betahat.numerics.arrays import Floats

_BOUNDED = ("sin", "cos", "atan", "asin", "acos", "tanh", "sign")
_LIKE_ARGUMENTS = ("abs", "floor", "ceiling", "round", "pmin", "pmax", "clip")
_LOGARITHMIC = ("log", "log2", "log10", "log1p", "asinh", "acosh", "atanh", "logit")
_EXPONENTIAL = ("exp", "expm1", "exp10", "sinh", "cosh")
_POWERS = {"sqrt": 1 / 2, "cbrt": 1 / 3, "square": 2.0}


def order_of(form: Form, posterior: Distribution) -> float:
    """It has the moments of every order below this. A ratio has none, if its denominator can be near 0."""
    if form.curve is None:
        return float(posterior.tails(posterior.given.contrasts(form.gradient), _in_sigma(form, posterior) ** 2).min())
    return _Tails(posterior).order(form.curve.tree) if form.curve.tree else 0.0


def _in_sigma(form: Form, posterior: Distribution) -> Floats:
    return np.asarray(form.gradient[:, len(posterior.means) :].sum(axis=1))


def is_sigma(form: Form, posterior: Distribution) -> bool:
    is_alone = form.curve is None and np.count_nonzero(form.gradient) == 1 and not np.any(form.constant)
    return is_alone and _in_sigma(form, posterior).tolist() == [1]


def _is_number(node: Node) -> bool:
    return not any(known_parts(node))


def _as_power(node: Node) -> tuple[Node, float] | None:
    """A base and a fixed exponent."""
    if isinstance(node, Call) and node.function in _POWERS:
        return node.operands[0], _POWERS[node.function]
    if (is_chain(node, "^") or is_call(node, "power")) and _is_number(node.children[1]):
        return node.children[0], constant(node.children[1])
    return None


def _is_linear(node: Node) -> bool:
    if isinstance(node, Known):
        return node.form.curve is None
    if _is_number(node):
        return True
    if is_chain(node, "*"):
        factors = zip(("*", *node.operators), node.operands, strict=True)
        varying = [(operator, own) for operator, own in factors if not _is_number(own)]
        return len(varying) == 1 and varying[0][0] == "*" and _is_linear(varying[0][1])
    return (isinstance(node, Prefix) or is_chain(node, "+")) and all(map(_is_linear, node.children))


@dataclass(frozen=True)
class _Tails:
    posterior: Distribution

    def order(self, node: Node) -> float:
        if isinstance(node, Known):
            return order_of(node.form, self.posterior)
        if _is_number(node):
            return math.inf
        if power := _as_power(node):
            raised, degree = power
            return self.order(raised) / degree if degree > 0 else self._of_reciprocal(raised)
        if is_chain(node, "*"):
            factors = zip(("*", *node.operators), node.operands, strict=True)
            orders = [self.order(own) if operator == "*" else self._of_reciprocal(own) for operator, own in factors]
            reciprocal = sum(1 / order if order else math.inf for order in orders)  # Hölder's inequality
            return 1 / reciprocal if reciprocal else math.inf
        if is_chain(node, "^") or is_call(node, "power", *_EXPONENTIAL):
            *base, exponent = node.children
            # exp(b) has every moment under normal tails, and none under those of t.
            is_light = all(map(_is_number, base)) and _is_linear(exponent) and math.isinf(self.order(exponent))
            return math.inf if is_light else 0.0
        if is_call(node, *_BOUNDED):
            return math.inf
        lowest = min(map(self.order, node.children))
        if is_call(node, *_LOGARITHMIC):
            return math.inf if lowest and all(map(_is_number, node.children[1:])) else 0.0
        return lowest if is_call(node, *_LIKE_ARGUMENTS) or isinstance(node, Chain | Prefix) else 0.0

    def _of_reciprocal(self, node: Node) -> float:
        return math.inf if self._avoids_zero(node) else 0.0

    def _avoids_zero(self, node: Node) -> bool:
        """As σ does, whose density vanishes faster than any power; what the restrictions fix; and 1 + exp(b)."""
        if isinstance(node, Known):
            form, posterior = node.form, self.posterior
            varies = form.curve or posterior.given.contrasts(form.gradient).any() or _in_sigma(form, posterior).any()
            return not varies or is_sigma(form, posterior)
        if _is_number(node):
            return True
        if power := _as_power(node):
            return power[1] > 0 and self._avoids_zero(power[0])
        if is_chain(node, "*") and "/" not in node.operators:
            return all(map(self._avoids_zero, node.operands))
        if is_chain(node, "+") and "-" not in node.operators:
            numbers = [constant(own) for own in node.operands if _is_number(own)]
            return sum(numbers) > 0 and all(_is_number(own) or is_call(own, "exp") for own in node.operands)
        return False
