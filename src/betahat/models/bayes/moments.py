"""Which moments a function of the parameters is known to have. Draws would give a mean whether or not there is one."""

import math
from collections.abc import Callable

import numpy as np

from betahat.inference.linear import Form, Known, known_parts
from betahat.language.arithmetic import constant
from betahat.language.nodes import Call, Chain, Node, Prefix, is_chain
from betahat.numerics.arrays import Floats

Tails = Callable[[Floats], float]  # from the gradients of linear functions, the order below which they have moments

_BOUNDED = ("sin", "cos", "atan", "asin", "acos", "tanh", "sign")
_LIKE_ARGUMENTS = ("abs", "floor", "ceiling", "round", "pmin", "pmax", "clip")
_LOGARITHMIC = ("log", "log2", "log10", "log1p", "asinh", "acosh", "atanh", "logit")
_EXPONENTIAL = ("exp", "expm1", "exp10", "sinh", "cosh")
_POWERS = {"sqrt": 1 / 2, "cbrt": 1 / 3, "square": 2.0}


def order_of(form: Form, tails: Tails) -> float:
    """It has the moments of every order below this. A ratio has none, since its denominator can be near 0."""
    if form.curve is None:
        return tails(form.gradient)
    return _order(form.curve.tree, tails) if form.curve.tree else 0.0


def _is_fixed(node: Node) -> bool:
    return not any(known_parts(node))


def _order(node: Node, tails: Tails) -> float:
    if isinstance(node, Known):
        return order_of(node.form, tails)
    if _is_fixed(node):
        return math.inf
    orders = [_order(child, tails) for child in node.children]
    function = node.function if isinstance(node, Call) else ""
    if is_chain(node, "*"):
        divisors = [own for operator, own in zip(node.operators, node.operands[1:], strict=True) if operator == "/"]
        if not all(orders) or not all(map(_is_fixed, divisors)):
            return 0.0
        reciprocal = sum(1 / order for order in orders)  # Hölder's inequality
        return 1 / reciprocal if reciprocal else math.inf
    if is_chain(node, "^") or function == "power":
        base, exponent = node.children
        if _is_fixed(base):
            return _of_exponential(exponent, tails)
        return orders[0] / power if _is_fixed(exponent) and (power := constant(exponent)) > 0 else 0.0
    if function in _POWERS:
        return orders[0] / _POWERS[function]
    if function in _EXPONENTIAL:
        return _of_exponential(node.children[0], tails)
    if function in _BOUNDED or (function in _LOGARITHMIC and orders[0] and all(map(_is_fixed, node.children[1:]))):
        return math.inf
    return min(orders) if function in _LIKE_ARGUMENTS or isinstance(node, Chain | Prefix) else 0.0


def _of_exponential(exponent: Node, tails: Tails) -> float:
    """exp(b) has every moment under normal tails, and none under those of t."""
    return math.inf if _is_linear(exponent) and np.isinf(_order(exponent, tails)) else 0.0


def _is_linear(node: Node) -> bool:
    if isinstance(node, Known):
        return node.form.curve is None
    if _is_fixed(node):
        return True
    if is_chain(node, "*") and sum(not _is_fixed(own) for own in node.operands) > 1:
        return False
    return (isinstance(node, Prefix) or is_chain(node, "+") or is_chain(node, "*")) and all(
        map(_is_linear, node.children)
    )
