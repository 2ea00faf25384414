"""A model's columns, and their derivatives in one variable: in every row, or with the others at their means."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial, reduce
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from betahat.design.blocks import Block, Design
from betahat.design.effects import Effects
from betahat.design.layout import Part, Piece
from betahat.estimation.fitted import FittedModel
from betahat.estimation.mean import Points, Slab
from betahat.language.nodes import Name, Node, is_call
from betahat.numerics.arrays import Floats
from betahat.postestimation.jets import Jet, part_jet, settable
from betahat.postestimation.variables import (
    Setting,
    atoms,
    model_atoms,
    refuse_whole_column_calls,
    right_side,
    uncoded,
    whole_column_calls,
)

_Averages = dict[tuple[object, ...], Jet]  # over the rows, of the parts that have no value at the means
# Each takes a pass, so a fit keeps them.
_AT_MEANS: WeakKeyDictionary[FittedModel, tuple[Mapping[Node, float], _Averages]] = WeakKeyDictionary()


class Path(NamedTuple):
    """The columns at some points, and their first two derivatives in the variable that moves."""

    points: Points
    first: Points
    second: Points


def _offsets(fit: FittedModel) -> tuple[Part, ...]:
    return tuple(Part(offset) for offset in fit.formula.offsets)


def _piece_jet(piece: Piece, jet_of: Callable[[Part], Jet]) -> Jet:
    """Follows its recipes."""
    if len(piece.parts) == 1:
        return jet_of(piece.parts[0])
    picks = np.transpose(piece.recipes)
    parts = (Jet(*(order[own] for order in jet_of(part))) for part, own in zip(piece.parts, picks, strict=True))
    return reduce(Jet.times, parts)


def plain_columns(fit: FittedModel) -> dict[Node, int]:
    """Of the numbers that enter just once, and as they are."""
    pieces, context = fit.layout.regressor_pieces, fit.context
    parts = [*(part for piece in pieces for part in piece.parts), *_offsets(fit)]
    uses = Counter([node.text for part in parts for node in settable(part, context)])
    alone = [(piece.parts[0], piece.start) for piece in pieces if len(piece.parts) == piece.stop - piece.start == 1]
    return {node: j for part, j in alone if part.coding is None and uses[(node := part.variable.node).text] == 1}


@dataclass(frozen=True, eq=False)
class Dependents:
    """The columns and offsets that depend on one variable or expression. It travels to the rows."""

    design: Design
    node: Node
    parts: frozenset[Part]  # that it reaches
    pieces: tuple[Piece, ...]
    offsets: tuple[Part, ...]
    _constants: dict[tuple[Part, float | str], Floats] = field(default_factory=dict, init=False)

    @classmethod
    def of_each(cls, fit: FittedModel, nodes: Sequence[Node]) -> list["Dependents"]:
        if not nodes:
            return []
        design, pieces, offsets = fit.rows.design, fit.layout.regressor_pieces, _offsets(fit)
        refuse_whole_column_calls(fit, [variable.node for variable in right_side(fit)], set(nodes))
        parts_of: defaultdict[Node, set[Part]] = defaultdict(set)
        pieces_of: defaultdict[Node, dict[int, Piece]] = defaultdict(dict)  # by first column, so each comes once
        for piece in pieces:
            for part in piece.parts:
                for node in settable(part, design.context):
                    parts_of[node].add(part)
                    pieces_of[node][piece.start] = piece
        for offset in offsets:
            for node in settable(offset, design.context):
                parts_of[node].add(offset)

        def of(node: Node) -> "Dependents":
            parts = frozenset(parts_of[node])
            return cls(design, node, parts, tuple(pieces_of[node].values()), offsets if parts & set(offsets) else ())

        return list(map(of, nodes))

    def derivatives(self, block: Block) -> Points:
        """Of the columns, in each row. By the product rule, each part of a piece that moves gives one slab."""
        value_of = cache(partial(self._value, block=block))
        slabs = [
            self._product(piece, [self._slope(own, block) if own is part else value_of(own) for own in piece.parts])
            for piece in self.pieces
            for part in piece.parts
            if part in self.parts and part.coding is None
        ]
        return Points(tuple(slabs), block.count, sum(self._slope(offset, block)[0] for offset in self.offsets))

    def set_to(self, values: Iterable[float | str], block: Block, effects: Effects | None) -> Iterator[Points]:
        """The rows with the variable at each value in turn. They share all that does not depend on it."""
        points, width = Points.of(block, effects), len(self.design.layout.columns)
        still = np.delete(np.arange(width), [j for piece in self.pieces for j in range(piece.start, piece.stop)])
        shared, as_it_is = Slab.of(block.matrix[still], still, width), cache(partial(self._value, block=block))

        def value_of(part: Part, value: float | str) -> Floats:
            return self._value_at(part, value, block) if part in self.parts else as_it_is(part)

        for value in values:
            slabs = [self._product(piece, [value_of(part, value) for part in piece.parts]) for piece in self.pieces]
            offset = sum(value_of(own, value)[0] for own in self.offsets) if self.offsets else points.offset
            yield points._replace(slabs=(*slabs, shared), offset=offset)

    def _slope(self, part: Part, block: Block) -> Floats:
        if part.variable.node == self.node:
            return np.ones((1, 1))
        return part_jet(part, self.design, {}, self.node, block).first

    def _value(self, part: Part, block: Block) -> Floats:
        return part_jet(part, self.design, {}, None, block).value

    def _value_at(self, part: Part, value: float | str, block: Block) -> Floats:
        """The variable itself, or its coding as a factor, is then the same in all rows of all blocks."""
        if (known := self._constants.get((part, value))) is not None:
            return known
        found = part_jet(part, self.design, {self.node: value}, None, block).value
        if uncoded(part.variable) != self.node or not block.count:
            return found
        return self._constants.setdefault((part, value), found[:, :1].copy())

    def _product(self, piece: Piece, factors: list[Floats]) -> Slab:
        """Follows its recipes, but for those that take a constant 0, as most of a factor's do at one level."""
        picks, columns = np.array(piece.recipes).T, np.arange(piece.start, piece.stop)
        for j, factor in enumerate(factors):
            if factor.shape[1] == 1 and not factor.all():
                live = factor[picks[j], 0] != 0
                picks, columns = picks[:, live], columns[live]
        values = reduce(np.multiply, (factor[own] for factor, own in zip(factors, picks, strict=True)))
        return Slab.of(values, columns, len(self.design.layout.columns))


def _means(fit: FittedModel) -> dict[Node, float]:
    """Text has no mean, and nor has a number that some rows lack; so missing(x) too keeps each row's own value."""
    values = fit.rows.first_values()
    nodes = [atom for atom in model_atoms(fit) if not values.is_factor(atom) and not is_call(atom, "missing")]

    def numbers(block: Block) -> Floats:
        return np.array([block.sample.values.numbers(node, block.rows) for node in nodes])

    means = zip(nodes, fit.rows.mean(numbers).tolist() if nodes else [], strict=True)
    return {node: mean for node, mean in means if math.isfinite(mean)}


@dataclass(frozen=True, eq=False)
class Surface:
    """The right side of a fit, with each variable at its mean unless it is `chosen`. A factor is at its shares."""

    fit: FittedModel
    numeric: Mapping[Node, float]  # the means of the variables that have one
    chosen: Setting
    _averages: _Averages  # shared with every `choosing`

    @classmethod
    def of(cls, fit: FittedModel) -> "Surface":
        if fit not in _AT_MEANS:
            _AT_MEANS[fit] = _means(fit), {}
        numeric, averages = _AT_MEANS[fit]
        return cls(fit, numeric, {}, averages)

    def choosing(self, setting: Setting) -> "Surface":
        refuse_whole_column_calls(self.fit, [variable.node for variable in right_side(self.fit)], setting.keys())
        return replace(self, chosen={**self.chosen, **setting})

    @cached_property
    def means(self) -> Setting:
        return {**self.numeric, **self.chosen}

    def is_direct(self, node: Node) -> bool:
        """Whether an expression has a value at the means. Otherwise it is averaged over the rows."""
        own = atoms(node, self.fit.context)
        return all(atom in self.means for atom in own) and not whole_column_calls(self.fit, node)

    def still(self) -> Points:
        """One point, or as many as an array among the chosen values has."""
        return Points.whole(*self.columns_and_offset())

    def columns_and_offset(self) -> tuple[Floats, Floats]:
        """Those of `still`, with the columns as a row block has them."""
        count = max(map(np.size, self.chosen.values()), default=1)
        columns, offsets = self._assemble(lambda part: self._part(part, None), count)
        return columns[0], offsets[0]

    def along(self, moving: Node, values: Floats) -> Path:
        """Where one variable takes each of `values`."""
        context = self.fit.context

        def jet_of(part: Part) -> Jet:
            if part.coding is not None or moving not in atoms(part.variable.node, context):
                return self._part(part, None)
            if self.is_direct(part.variable.node):
                return self.choosing({moving: values})._part(part, moving)
            each = [self.choosing({moving: float(value)})._part(part, moving) for value in values]
            return Jet(*(np.hstack(order) for order in zip(*each, strict=True)))

        return Path(*map(Points.whole, *self._assemble(jet_of, len(values))))

    def _part(self, part: Part, moving: Node | None) -> Jet:
        design, node = self.fit.rows.design, part.variable.node
        if part.coding is None and isinstance(node, Name) and isinstance(value := self.means.get(node), float):
            return Jet(*np.array([value, node == moving, 0.0]).reshape(3, 1, 1))
        # A factor keeps each row's level, and so its shares, unless the caller chose a level.
        given = self.means if part.coding is None else self.chosen
        setting = {own: given[own] for own in settable(part, design.context) if own in given}
        if part.coding is None and self.is_direct(node):
            return part_jet(part, design, setting, moving, None)
        if (key := (part, moving, *setting.items())) not in self._averages:
            means = self.fit.rows.mean(lambda block: np.vstack(part_jet(part, design, setting, moving, block)))
            self._averages[key] = Jet(*means.reshape(3, part.width, 1))
        return self._averages[key]

    def _assemble(self, jet_of: Callable[[Part], Jet], count: int) -> tuple[Floats, Floats]:
        """The columns and the offset, each with its two derivatives."""
        columns, offsets = np.zeros((3, self.fit.rows.design.layout.width, count)), np.zeros((3, count))
        for piece in self.fit.layout.regressor_pieces:
            for order, values in enumerate(_piece_jet(piece, jet_of) if piece.parts else (np.ones(1),)):
                columns[order, piece.start : piece.stop] = values
        for offset in _offsets(self.fit):
            offsets += np.array(jet_of(offset))[:, 0]
        return columns, offsets
