"""A block of rows of a model, as the data have them: no effects are taken out, and no weights are applied."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from betahat.data.labels import level_text
from betahat.design.coding import Levels, places_among
from betahat.design.layout import Layout, Part, Piece
from betahat.design.sample import Needs, Sample
from betahat.design.values import Context
from betahat.errors import DataError, listing, suggest
from betahat.language.nodes import Node
from betahat.language.precision import DOUBLE
from betahat.language.vocabulary import Variable
from betahat.numerics.arrays import Floats, Integers, Positions


@dataclass(frozen=True, eq=False)
class Categories:
    """The values of an outcome that is not a quantity. A block holds each row's place among them."""

    levels: Levels
    is_ordered: bool  # by the data or the formula, and not just by the alphabet
    base: int = 0  # the reference's place


@dataclass(frozen=True, eq=False)
class Design:
    """All that it takes to turn any table into rows of the model. It is small, and holds no data."""

    needs: Needs
    context: Context
    layout: Layout
    pieces: tuple[Piece, ...]  # those to fill in; any other column is left at zero
    outcome: Variable | None
    offsets: tuple[Node, ...]
    categories: Categories | None = None  # if the outcome is labels
    selection: "Design | None" = None  # of the equation that says in which rows the outcome is seen
    equations: Mapping[str, "Design"] = field(default_factory=dict)  # of a system, whose block holds them all


def count_of(positions: Positions) -> int:
    """A slice must give both of its ends."""
    return int(positions.stop - positions.start) if isinstance(positions, slice) else len(positions)


@dataclass(frozen=True, eq=False)
class Stretch:
    """Some rows of a sample. Each kind of block adds what it holds for them."""

    sample: Sample
    positions: Positions
    weights: Floats | None

    @property
    def count(self) -> int:
        return count_of(self.positions)

    @property
    def rows(self) -> Positions:
        """Their positions in their table."""
        return self.sample.rows(self.positions)

    def row_weights(self) -> Floats:
        return np.ones(self.count) if self.weights is None else self.weights

    @property
    def counts(self) -> Floats | None:
        """The observations that each row stands for; None if one."""
        return self.weights if self.sample.weighting.counts_rows else None

    @property
    def precisions(self) -> Floats | None:
        """The w of an observation's variance σ²/w; None if all vary alike."""
        return self.weights if self.sample.weighting.gives_precisions else None

    def row_counts(self) -> Floats:
        return np.ones(self.count) if self.counts is None else self.counts

    def observation_weights(self) -> Floats:
        """Of one observation in each row. So Σw² over the observations sums these times the rows' weights."""
        return self.row_weights() if self.counts is None else np.ones(self.count)

    def row_name(self, row: int) -> str:
        positions = self.positions
        return self.sample.row_name(int(positions.start + row if isinstance(positions, slice) else positions[row]))


@dataclass(frozen=True, eq=False)
class Block(Stretch):
    """It is made afresh for whoever asks, who may overwrite `matrix`."""

    matrix: Floats  # one row for each column of the layout, and last the outcome
    offset: Floats | None

    @property
    def outcome(self) -> Floats:
        return np.asarray(self.matrix[-1])

    def less_offset(self) -> Floats:
        """The columns, with the offset taken from the outcome."""
        return self.matrix if self.offset is None else np.vstack([self.matrix[:-1], self.outcome - self.offset])

    def holding(self, matrix: Floats) -> "Block":
        """The same rows with other columns, as for an auxiliary regression."""
        return Block(self.sample, self.positions, self.weights, matrix, None)


def level_codes(design: Design, sample: Sample) -> dict[Variable, Integers]:
    """For each factor, every row's place among the design's levels."""
    known = dict(design.layout.levels)
    if design.outcome and design.categories:
        known[design.outcome] = design.categories.levels
    codes: dict[Variable, Integers] = {}
    for variable in design.needs.variables if known else ():
        if variable in known:
            labels, bits = sample.values.labels(variable.node)[sample.rows()], sample.values.precision(variable.node)
            recoded = partial(recode, levels=labels.levels, known=known[variable], name=variable.label, bits=bits)
            if variable in design.needs.optional:  # where it is missing it is not used, so any level will do
                codes[variable] = np.zeros(len(sample), dtype=np.intp)
                codes[variable][labels.codes >= 0] = recoded(labels.codes[labels.codes >= 0])
            else:
                codes[variable] = recoded(labels.codes)
    return codes


def outcome_of(design: Design, sample: Sample) -> Floats:
    """In all the rows, as their blocks hold it."""
    assert design.outcome is not None
    if design.categories is None:
        return sample.values.numbers(design.outcome.node, sample.rows())
    return level_codes(design, sample)[design.outcome].astype(np.float64)


def build(
    design: Design, sample: Sample, codes: Mapping[Variable, Integers], positions: Positions, out: Floats | None = None
) -> Block:
    """Follows the recipes of the layout, for some rows. Several designs may write their pieces into one `out`."""
    values, rows, count = sample.values, sample.rows(positions), count_of(positions)
    matrix = (np.zeros if design.outcome is None else np.empty)((design.layout.width, count)) if out is None else out

    def columns_of(part: Part) -> Floats:
        if part.coding is not None:
            return part.coding.columns(codes[part.variable][positions])
        return values.numbers(part.variable.node, rows)[None] if part.is_plain else values.get(part.variable.node, rows)

    for _, parts, start, stop, recipes in design.pieces:
        if not parts:
            matrix[start] = 1
        elif len(parts) > 1:
            _multiply(list(map(columns_of, parts)), recipes, matrix[start:stop])
        elif parts[0].is_plain:
            values.write(parts[0].variable.node, rows, matrix[start])
        else:
            matrix[start:stop] = columns_of(parts[0])
    if design.outcome is not None and design.categories is not None:
        matrix[-1] = codes[design.outcome][positions]
    elif design.outcome is not None:
        values.write(design.outcome.node, rows, matrix[-1])
    offset = np.sum([values.numbers(node, rows) for node in design.offsets], axis=0) if design.offsets else None
    return Block(sample, positions, sample.weights(positions), matrix, offset)


def _multiply(parts: Sequence[Floats], recipes: Iterable[tuple[int, ...]], out: Floats) -> None:
    for column, recipe in zip(out, recipes, strict=True):
        np.multiply(parts[0][recipe[0]], parts[1][recipe[1]], out=column)
        for part, pick in zip(parts[2:], recipe[2:], strict=True):
            column *= part[pick]


def recode(
    codes: Integers, levels: "pd.Index[Any]", known: "Levels | pd.Index[Any]", name: str, bits: int = DOUBLE
) -> Integers:
    """Codes into `levels`, whose precision is `bits`, as codes into the `known` levels of the fit."""
    recoded = places_among(levels, known, bits).take(codes)
    if recoded.min(initial=0) < 0:
        unseen = [level_text(level) for level in levels.take(np.unique(codes[recoded < 0]))]
        advice = suggest(unseen[0], map(level_text, known[:1000])) or " Leave those rows out."
        raise DataError(f"The fit has not seen {listing(unseen)} as a level of {name}, so it has no estimate.{advice}")
    return recoded
