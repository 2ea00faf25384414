"""An expression of the model with its first two derivatives in one variable, where some variables are set."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from betahat.data.labels import Labels, factorize
from betahat.data.table import DataTable
from betahat.design.blocks import Design, Stretch, recode
from betahat.design.custom import is_custom
from betahat.design.layout import Part
from betahat.design.values import ALL, Context, Values, column_part
from betahat.language.dual import Dual, derivative
from betahat.language.functions import FUNCTIONS
from betahat.language.nodes import Call, Name, Node, Number, is_call, walk
from betahat.numerics.arrays import Floats, Positions
from betahat.postestimation.variables import HELD, Setting, atoms, is_condition, uncoded

_ALIASED = "aliased variable"  # a function that no formula can name


class Jet(NamedTuple):
    """Each has the points along its last axis."""

    value: Floats
    first: Floats
    second: Floats

    def times(self, other: "Jet") -> "Jet":
        """Leibniz's rule."""
        return Jet(
            self.value * other.value,
            self.first * other.value + self.value * other.first,
            self.second * other.value + 2 * self.first * other.first + self.value * other.second,
        )


class _Moved(Values):
    """Values with some atoms set, and one carrying derivatives. The others keep their rows' values."""

    def __init__(self, base: Values, setting: Setting, moving: Node | None, count: int) -> None:
        super().__init__(base.table, base.context)
        self.base, self.setting, self.moving, self.count = base, setting, moving, count

    def __len__(self) -> int:
        return self.count

    def get(self, node: Node, rows: Positions) -> Any:
        value: Floats | Labels
        if isinstance(given := self.setting.get(node), str):
            value = Labels(np.zeros(self.count, dtype=np.intp), pd.Index([given], dtype=object))
        elif given is not None:
            value = np.zeros(self.count) + given
        elif is_call(node, "missing") and node.operands[0] in self.setting:
            value = np.zeros(self.count)
        elif isinstance(node, Name) or node.alias or is_call(node, *HELD):
            value = self.base.get(node, rows)
        else:
            return super().get(node, rows)
        return Dual(Dual(value, ones := np.ones(self.count)), ones) if node == self.moving else value

    def leaf(self, node: Node, rows: Positions) -> Any:
        if is_call(node, _ALIASED):
            return self.get(node.operands[0], rows)
        if is_call(node, *HELD):
            return self.get(node, rows)
        if is_custom(node):
            if self.base.table.names and not self.base.is_row_wise(node):
                return self.base.leaf(node, rows)
            result = self.custom(node, rows).result
            return result if isinstance(result, Dual) else column_part(result, ALL)
        return super().leaf(node, rows)

    def _evaluate(self, node: Node, rows: Positions) -> Any:
        return super()._evaluate(self._with_leaves(node), rows)

    def _with_leaves(self, node: Node) -> Node:
        """With each condition that is set replaced by its value, and with what has an alias closed to arithmetic.

        A transform comes back here for its own argument.
        """
        if node.alias:
            return Call((node,), _ALIASED)
        if is_condition(node) and isinstance(given := self.setting.get(node), float):
            return Number(given)
        if isinstance(node, Call) and node.function not in FUNCTIONS:
            return node
        return node.with_children([self._with_leaves(child) for child in node.children])

    def jet(self, node: Node, rows: Positions) -> Jet:
        with np.errstate(all="ignore"):
            value = self.get(node, rows)
        shape = np.broadcast_shapes(np.shape(derivative(value, 0)), (self.count,))
        return Jet(*(np.broadcast_to(derivative(value, order), shape) for order in range(3)))


def jet_at(node: Node, context: Context, setting: Setting, moving: Node | None, block: Stretch | None = None) -> Jet:
    """Where every atom of `node` is set, or else in each row of a block."""
    if block is not None:
        return _Moved(block.sample.values, setting, moving, block.count).jet(node, block.rows)
    count = max((np.size(value) for value in setting.values()), default=1)
    return _Moved(Values(DataTable((), lambda _: {}), context), setting, moving, count).jet(node, slice(0, count))


def settable(part: Part, context: Context) -> list[Node]:
    """What a setting can reach a part through: its atoms, its conditions, and a factor's own expression."""
    if isinstance(node := part.variable.node, Name):
        return [node]
    conditions = filter(is_condition, walk(node, lambda inner: not (inner.alias or is_call(inner, *HELD))))
    return [uncoded(part.variable), *atoms(node, context), *conditions]


def part_jet(part: Part, design: Design, setting: Setting, moving: Node | None, block: Stretch | None) -> Jet:
    """With a row for each of the part's columns. A factor has no derivative, and keeps each row's level unless set."""
    variable = part.variable
    if part.coding is None:
        return Jet(*map(np.atleast_2d, jet_at(variable.node, design.context, setting, moving, block)))
    assert block is not None
    inner, values = uncoded(variable), block.sample.values
    if any(node in setting for node in settable(part, design.context)):
        value = _Moved(values, setting, None, 1 if inner in setting else block.count).get(inner, block.rows)
        labels = value if isinstance(value, Labels) else factorize(value).at_precision(values.precision(inner))
    else:
        labels = values.labels(variable.node)[block.rows]
    columns = part.coding.columns(recode(labels.codes, labels.levels, design.layout.levels[variable], variable.label))
    return Jet(*(np.broadcast_to(own, (part.width, block.count)) for own in (columns, 0.0, 0.0)))
