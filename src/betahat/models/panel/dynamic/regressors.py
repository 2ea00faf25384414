"""The columns of the equation in levels: dummies for any effects but the units', the regressors, and the outcome."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from betahat import limits
from betahat.design.blocks import Block
from betahat.design.layout import Layout
from betahat.design.rows import Rows
from betahat.errors import DataError, counted, listing
from betahat.estimation.collinearity import aliases_of, partners_of
from betahat.estimation.dropped import CONSTANT, Reason, notes_on_dropped
from betahat.inference.estimability import Alias
from betahat.language.terms import INTERCEPT, Term
from betahat.models.panel.dynamic.grid import PeriodGrid, check_cells
from betahat.models.panel.dynamic.patchwork import Patch, Patchwork, added
from betahat.numerics.arrays import Floats, Integers
from betahat.numerics.groups import compact, group_sums
from betahat.numerics.system import COLLINEAR
from betahat.numerics.triangular import independent, norms

_SMALLEST, _LARGEST = 1e-70, 1e70  # a moment multiplies two columns, and its variance four

_UNCHANGING = Reason.being("the same from each period to the next, and so differenced away with the units' effects")


class _Dummies(NamedTuple):
    codes: Integers  # of each row, as a column
    stop: int


@dataclass(frozen=True, eq=False)
class LevelColumns:
    """The dummies come first, so that a regressor which they absorb is what goes."""

    grid: PeriodGrid
    layout: Layout
    is_system: bool
    effects: tuple[Term, ...]
    dummies: tuple[_Dummies, ...]
    named: Integers  # the columns of the layout that have a coefficient, in the layout's order
    values: Floats  # a line for each of those, and last the outcome; each less its `means`, or its means by unit
    means: Floats  # all 0 unless the intercept's coefficient has to make up for them
    sizes: Floats  # the length of each column, dummies included, before anything was subtracted

    @classmethod
    def of(cls, rows: Rows[Block], grid: PeriodGrid, effects: tuple[Term, ...], *, is_system: bool) -> "LevelColumns":
        """Subtracting means changes no slope, and keeps the digits of columns that lie far from zero."""
        layout, matrix = rows.design.layout, rows.whole("a dynamic panel")
        named = np.array([j for j, own in enumerate(layout.columns) if is_system or own.term != INTERCEPT])
        dummies = _dummies(grid, effects, is_system=is_system)
        check_cells(grid.positions.size * len(named), "Use fewer regressors.")
        values, weights = matrix.gather(Block.less_offset)[[*named, -1]], grid.sample.weights()
        check_range(values, [*layout.names(named), "the outcome"])
        counts = np.zeros(dummies[-1].stop if dummies else 0)
        for codes, _ in dummies:
            counts += np.bincount(codes, weights, len(counts))
        sizes = np.append(np.sqrt(counts), norms((values if weights is None else values * np.sqrt(weights)).T))
        means = np.zeros(len(values))
        if not is_system:
            totals = group_sums(grid.units, grid.unit_count, values)
            values -= (totals / np.bincount(grid.units)).take(grid.units, axis=1)
        elif dummies:
            values -= values.mean(axis=1, keepdims=True)
        elif layout.columns[0].term == INTERCEPT:
            means[1:] = values[1:].mean(axis=1)
            values -= means[:, None]
        return cls(grid, layout, is_system, effects, dummies, named, values, means, sizes)

    @property
    def first(self) -> int:
        """The first column that is no dummy."""
        return self.dummies[-1].stop if self.dummies else 0

    @property
    def width(self) -> int:
        return len(self.sizes)

    def level(self, period: int) -> Patch:
        positions, present = self.grid.positions[period], self.grid.has_level[period]
        columns, lines = [], []
        for codes, _ in self.dummies:
            own = np.where(present, codes[positions], -1)
            columns.append(compact(own, self.first)[1])
            lines.append(own == columns[-1][:, None])
        columns.append(np.arange(self.first, self.width))
        return Patch(np.concatenate(columns), np.vstack([*lines, self.values.take(positions, axis=1) * present]))

    def difference(self, period: int) -> Patch:
        has_one = self.grid.has_difference[period]
        both = [self.level(period), self.level(period - 1).times(-1.0)] if has_one.any() else []
        return added(both, self.grid.unit_count).times(has_one)

    def in_levels(self) -> Patchwork:
        return Patchwork.of(self.grid, self.width, map(self.level, range(self.grid.length)))

    @cached_property
    def _factor_of_differences(self) -> Floats:
        return Patchwork.of(self.grid, self.width, map(self.difference, range(self.grid.length))).factor()

    @cached_property
    def _factor(self) -> Floats:
        return self.in_levels().factor() if self.is_system else self._factor_of_differences

    @cached_property
    def changing(self) -> Integers:
        """The columns that the differences alone tell apart."""
        return independent(self._factor_of_differences[:-1, :-1], COLLINEAR * self.sizes[:-1])

    @cached_property
    def kept(self) -> Integers:
        """The columns that are estimated."""
        return independent(self._factor[:-1, :-1], COLLINEAR * self.sizes[:-1]) if self.is_system else self.changing

    @cached_property
    def estimated(self) -> Integers:
        """Those of them that are no dummies, by their places in `named`."""
        return self.kept[self.kept >= self.first] - self.first

    @cached_property
    def exogenous(self) -> Integers:
        """Those of them that are their own instruments."""
        return self.kept[self.kept < self.first + np.count_nonzero(self.named < self.layout.exogenous)]

    @cached_property
    def written(self) -> tuple[int, ...]:
        """The columns of the layout in the order of the coefficients."""
        return tuple(j for j in self.layout.written if j in self.named)

    @cached_property
    def places(self) -> Integers:
        """Of each of `named` among the coefficients."""
        return np.argsort(np.searchsorted(self.named, self.written))

    def name(self, column: int) -> str:
        if column < self.first:
            return f"the effects of {listing(self.effects)}"
        return self.layout.columns[int(self.named[column - self.first])].name

    @cached_property
    def _relations(self) -> dict[int, Floats]:
        """For each regressor that is dropped, a combination of the columns that is zero."""
        return aliases_of(self._factor, self.kept, np.setdiff1d(np.arange(self.first, self.width - 1), self.kept))

    @cached_property
    def aliases(self) -> tuple[Alias, ...]:
        found = []
        for column, relation in self._relations.items():
            own, direction = relation[self.first : -1].copy(), np.zeros(len(self.named))
            own[0] -= self.means[:-1] @ own
            direction[self.places] = own
            found.append(Alias(self.name(column), direction))
        return tuple(found)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """Why each regressor that is dropped went."""
        lengths, dropped = norms(self._factor), []
        for column, relation in self._relations.items():
            if lengths[column] > COLLINEAR * self.sizes[column]:
                partners = dict.fromkeys(map(self.name, partners_of(column, relation, lengths)))
                cause = Reason.collinear(list(partners), "" if self.is_system else " once differenced")
            elif self.is_system:
                cause = CONSTANT
            else:
                cause = _UNCHANGING
            dropped.append((self.name(column), cause))
        return tuple(notes_on_dropped(dropped))


def are_the_units(term: Term, grid: PeriodGrid) -> bool:
    groups = grid.sample.groups(term)
    return len(groups.levels) == grid.unit_count and grid.is_constant_in_units(groups.codes)


def _dummies(grid: PeriodGrid, effects: tuple[Term, ...], *, is_system: bool) -> tuple[_Dummies, ...]:
    """The units' effects stay in the error, all but their mean, which the levels need."""
    found: list[_Dummies] = []
    for term in effects:
        groups = grid.sample.groups(term)
        codes, count = groups.codes.astype(np.intp), len(groups.levels)
        if not is_system and grid.is_constant_in_units(codes):
            continue
        if are_the_units(term, grid):
            codes, count = np.zeros_like(codes), 1
        start = found[-1].stop if found else 0
        if start + count > limits.PANEL_INSTRUMENTS:
            raise DataError(
                f"{term} has {counted(count, 'level')}, and in a dynamic panel each is an instrument, so that they "
                f"pass the limit of {limits.PANEL_INSTRUMENTS:,}. Use coarser effects."
            )
        in_periods = sum(len(compact(codes[own[own >= 0]], count)[1]) for own in grid.positions)
        check_cells(in_periods * grid.unit_count, f"Use coarser effects than those of {term}.")
        found.append(_Dummies(start + codes, start + count))
    return tuple(found)


def check_range(values: Floats, names: list[str]) -> None:
    for name, size in zip(names, np.abs(values).max(axis=1).tolist(), strict=True):
        if size and not _SMALLEST < size < _LARGEST:
            raise DataError(f"The values of {name} are too extreme to multiply in floating point. Change its units.")
