"""New rows as points of a fit, made by replaying the fit's own design."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
import pandas as pd

from betahat.data.opening import open_table
from betahat.data.table import DataTable
from betahat.design.blocks import Block, recode
from betahat.design.coding import Levels, places_among
from betahat.design.effects import Effects, slope_variables
from betahat.design.group_means import Averaging
from betahat.design.rows import Matrix, matrix_of
from betahat.design.sample import Needs, Sample, screen
from betahat.design.schema import calls_in
from betahat.design.values import Values
from betahat.errors import DataError, listing
from betahat.estimation.fitted import FittedModel
from betahat.estimation.mean import Points
from betahat.language.nodes import Node
from betahat.language.terms import Term
from betahat.language.trends import slopes_of
from betahat.language.vocabulary import EVER, OF_CALENDAR, Vocabulary
from betahat.numerics.arrays import Floats, Positions
from betahat.numerics.effect_rows import EffectRows


class Place(Protocol):
    """Where some points stand among all that are asked for. A block is one."""

    @property
    def positions(self) -> Positions: ...

    def row_name(self, position: int, /) -> str: ...


@dataclass(frozen=True, eq=False)
class NewRows:
    """Those that have every input."""

    matrix: Matrix[Block]
    groups: Sequence[EffectRows] | None  # their levels in each set of absorbed effects

    @property
    def index(self) -> "pd.Index[Any]":
        return self.matrix.sample.values.table.index

    def gather(self, function: Callable[[Points, Block], Floats]) -> Floats:
        def of_block(block: Block) -> Floats:
            groups = self.groups and [rows.at(block.positions) for rows in self.groups]
            return function(Points.of(block, None)._replace(groups=groups), block)

        return self.matrix.gather(of_block)

    def weights(self, node: Node) -> Floats:
        """NaN for a row that has no valid one."""
        with np.errstate(all="ignore"):
            values = self.matrix.sample.values.numbers(node, self.matrix.sample.rows())
        return np.where(values > 0, values, np.nan)

    def on_all_rows(self, values: Floats) -> Floats:
        """With NaN for the rows that lack an input."""
        if (sample := self.matrix.sample).kept is None:
            return values
        result = np.full(len(sample.values), np.nan)
        result[sample.kept] = values
        return result


@dataclass(frozen=True, eq=False)
class LonePoint:
    """In place of new rows: a point that no row need match, such as the means. Any absorbed effects are averaged."""

    point: Points

    groups = None
    positions = slice(None)

    @property
    def index(self) -> "pd.Index[Any]":
        return pd.RangeIndex(1)

    def row_name(self, _: int, /) -> str:
        return "these values"

    def gather(self, function: Callable[[Points, Place], Floats]) -> Floats:
        return function(self.point, self)

    def weights(self, node: Node) -> Floats:
        raise DataError(f"A new outcome's variance depends on its weight, {node}. Give that, and every variable.")

    def on_all_rows(self, values: Floats) -> Floats:
        return values


def new_rows(fit: FittedModel, new: object, *, weighted: bool) -> NewRows:
    model, design, effects = fit.plan.model, fit.rows.design, fit.effects
    pieces, offsets = fit.layout.regressor_pieces, model.formula.offsets
    variables = tuple(dict.fromkeys([*(part.variable for piece in pieces for part in piece.parts), *offsets]))
    slopes = (slope for effect in model.formula.effects for slope in slopes_of(effect))
    needs = Needs(
        (*variables, *slopes), tuple(variable for term in model.formula.effects for variable in term.variables)
    )
    extras = [model.needs.weights] if weighted or needs.averaged else []
    called = {call.function for call in calls_in(needs)}
    is_dated = not called.isdisjoint(OF_CALENDAR)
    if "lag" in called or (is_dated and model.time is None):
        extras += [model.time, model.unit]
    extras += [model.time] if is_dated else []
    needs = replace(needs, also=tuple(variable.node for variable in extras if variable))
    table = _renamed(open_table(new, needs.columns), needs.columns).head(needs.columns)
    needs_fit = design.context.functions or needs.averaged or is_dated or EVER in called
    fitted = fit.rows.whole("your own functions").sample.values if needs_fit else None
    averaging = Averaging(weights=model.needs.weights.node) if model.needs.weights and needs.averaged else None
    sample = screen(Values(table, design.context, fitted, averaging), needs)
    if effects:
        sample = _without_unestimated(fit, effects, sample)
    design = replace(design, needs=needs, pieces=pieces, outcome=None, offsets=tuple(own.node for own in offsets))
    groups = _placed(effects, sample) if effects else None
    return NewRows(matrix_of(design, sample), groups)


def _without_unestimated(fit: FittedModel, effects: Effects, sample: Sample) -> Sample:
    """Less the rows with a level that the fit dropped, as a singleton's. It has no estimate, but it is no mistake."""
    if (matrix := fit.rows.in_memory) is None or matrix.sample.unestimated is None:
        return sample
    gone = replace(matrix.sample, kept=matrix.sample.unestimated)
    estimated: dict[Term, Levels | pd.Index[Any]] = {
        Term.of([factor]): matrix.design.layout.levels[factor] for factor in sample.factors
    }
    estimated |= {term: group.levels for term, group in zip(effects.terms, effects.groups, strict=True)}
    lost = np.zeros(len(sample), dtype=bool)
    for term, levels in estimated.items():
        own = sample.groups(term)
        if (unknown := places_among(own.levels, levels) < 0).any():
            lost |= (unknown & (places_among(own.levels, gone.groups(term).levels) >= 0))[own.codes]
    return sample.without(lost, "their level has no estimate")


def _renamed(table: DataTable, names: tuple[str, ...]) -> DataTable:
    """The new data under the fit's names, which may differ from its own in case or spaces."""
    if set(names).issubset(table.names):
        return table
    vocabulary = Vocabulary(table.names, {})
    if absent := [name for name in names if vocabulary.find(name) is None]:
        raise DataError(
            f"Predicting needs {listing(absent)}, which the new data lack. They have {listing(table.names, 12)}."
        )
    return table.renamed({name: vocabulary.column(name) for name in names})


def _placed(effects: Effects, sample: Sample) -> list[EffectRows]:
    given = [sample.groups(term) for term in effects.terms]
    codes = [
        recode(own.codes, own.levels, group.levels, str(term), sample.values.precision(term.variables[0].node))
        for own, group, term in zip(given, effects.groups, effects.terms, strict=True)
    ]
    sets = zip(effects.bases, codes, effects.terms, strict=True)
    placed = [basis.placed(own, slope_variables(sample, term)) for basis, own, term in sets]
    if not (estimable := effects.dummies.is_estimable(placed)).all():
        slopes = " or need a slope that it does not determine," if effects.has_slopes else ""
        raise DataError(
            f"The fixed effects of {sample.row_name(int(np.argmin(estimable)))} belong to groups that the sample "
            f"never connects,{slopes} so their sum is unknown. Leave that row out."
        )
    return placed
