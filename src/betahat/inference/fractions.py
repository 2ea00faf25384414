"""A function of the coefficients as one fraction, so that an equation can be cleared of its poles.

a/b = c has the same solutions as a − cb = 0, but a search for them cannot cross b = 0, and overshoots near it.
"""

from typing import NamedTuple

import numpy as np

from betahat.inference.linear import Draws, Form, Known, curve_of
from betahat.language.nodes import Node, Prefix, is_chain
from betahat.numerics.arrays import Floats


class Fraction(NamedTuple):
    above: Floats
    below: Floats | float = 1.0

    def combined(self, operator: str, other: "Fraction") -> "Fraction":
        if operator == "*":
            return Fraction(self.above * other.above, self.below * other.below)
        if operator == "/":
            return Fraction(self.above * other.below, self.below * other.above)
        sign = 1 if operator == "+" else -1
        if np.array_equal(self.below, other.below):  # taken twice, its zeros would pass for solutions
            return Fraction(self.above + sign * other.above, self.below)
        return Fraction(self.above * other.below + sign * other.above * self.below, self.below * other.below)


def as_fraction(form: Form, draws: Draws) -> Fraction:
    if form.curve and form.curve.tree:
        found = _of_tree(form.curve.tree, draws)
        if len(found.above) == len(form.estimate):  # or else it is the sum of the tree's values
            return found
    return Fraction(form.at(draws))


def _of_tree(node: Node, draws: Draws) -> Fraction:
    if isinstance(node, Known):
        return as_fraction(node.form, draws)
    if isinstance(node, Prefix) and node.operator == "-":
        above, below = _of_tree(node.operands[0], draws)
        return Fraction(-above, below)
    if not (is_chain(node, "+") or is_chain(node, "*")):
        return Fraction(np.atleast_2d(curve_of(node).at(draws)))
    total = _of_tree(node.operands[0], draws)
    for operator, operand in zip(node.operators, node.operands[1:], strict=True):
        total = total.combined(operator, _of_tree(operand, draws))
    return total
