"""What a two-way fit makes of a 0/1 treatment that units take up at different times.

Its coefficient is Σ w_gt Δ_gt over the treated unit-periods, whose effects are Δ_gt. The weights are in proportion to
the sums of the residual of the treatment on the other regressors and the effects, and some may be negative
(de Chaisemartin and D'Haultfoeuille, 2020).
"""

from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

import numpy as np

from betahat.data.labels import are_zero_or_one, factorize, level_text, place_of_code
from betahat.design.blocks import Block
from betahat.design.frequency import in_order
from betahat.design.layout import Layout, Part, Piece
from betahat.design.rows import Matrix
from betahat.design.times import time_levels
from betahat.design.whitening import Whitened
from betahat.display import numbers
from betahat.errors import DataError
from betahat.language.events import has_groups_of
from betahat.language.nodes import String
from betahat.language.terms import Term
from betahat.language.trends import slopes_of
from betahat.language.vocabulary import Variable
from betahat.models.linear.regression import Regression
from betahat.numerics.arrays import Floats, Integers, Positions, is_zero_or_one
from betahat.postestimation.variables import uncoded

# Nearly any other regressor gives itself away in so many rows, or failing that in some rows of so many units.
_ROWS_TRIED, _UNITS_TRIED, _MOST_TRIED = 64, 100, 4096
_MOST_NOTES = 3
_ROUNDING = 1e-9  # of the largest weight; a smaller one is zero


class _Axes(NamedTuple):
    """One reading of the effects as those of units and of periods."""

    unit: Term
    time: Variable
    units: Integers
    periods: Integers


def staggered_notes(fit: Regression) -> list[str]:
    if not fit.formula.effects or len(_two_ways(fit)) < 2 or fit.is_iv or fit.restriction or fit.formula.endogenous:
        return []
    matrix = fit.reduction.raw.whole("fixed effects")
    some, kept = matrix.scattered(_ROWS_TRIED).matrix, fit.identified.system.columns[:-1].tolist()
    single = (own for own in fit.layout.pieces if own.stop == own.start + 1 and own.start in kept)
    if not (pieces := [piece for piece in single if is_zero_or_one(some[piece.start]).all()]):
        return []
    found: dict[int, list[_Axes]] = {}
    for axes in _readings(fit, matrix):
        tried = np.flatnonzero(axes.units < _UNITS_TRIED)[:_MOST_TRIED]
        some = matrix.block(tried).matrix
        for column in (
            piece.start for piece in pieces if _stays_on(_treated(fit, piece.start, some[piece.start]), axes, tried)
        ):
            if _is_staggered(_treated(fit, column, _column(matrix, column)), axes):
                found.setdefault(column, []).append(axes)
    return [_note(fit, piece, found[piece.start]) for piece in [p for p in pieces if p.start in found][:_MOST_NOTES]]


def _two_ways(fit: Regression) -> list[Term]:
    """The terms that may be the effects of units or of periods: those that are absorbed, and dummies."""
    factors = (
        own for own in fit.formula.exogenous if len(own.variables) == 1 and own.variables[0] in fit.layout.levels
    )
    return [*fit.formula.effects, *factors]


def _treated(fit: Regression, column: int, x: Floats) -> Floats:
    """Of a 0/1 column with value labels, the dummy may be that of its 0."""
    (variable, level), *others = fit.layout.columns[column].parts
    if others or not are_zero_or_one(levels := fit.layout.levels.get(variable, ())):
        return x
    zero = place_of_code(levels, "0")
    return 1 - x if zero is not None and level in (levels[zero], f"T.{levels[zero]}") else x


def _column(matrix: Matrix[Block], column: int) -> Floats:
    """A plain variable is read by itself, without building the others."""
    (variable, level), *others = matrix.design.layout.columns[column].parts
    if level is None and not others:
        return matrix.sample.values.numbers(variable.node, matrix.sample.rows())
    return matrix.gather(lambda block: block.matrix[column].copy())


def _readings(fit: Regression, matrix: Matrix[Block]) -> Iterator[_Axes]:
    for unit, other in permutations(_two_ways(fit), 2):
        for time in [fit.time] if fit.time else other.variables:
            if has_groups_of(other, time) and not has_groups_of(unit, time):
                times = matrix.sample.groups(Term.of([time]))
                try:
                    _, places = in_order(time_levels(times, time.node))
                except DataError:
                    continue  # text that is no dates
                yield _Axes(unit, time, matrix.sample.groups(unit).codes, places[times.codes])


def _switches(x: Floats, axes: _Axes, rows: Positions) -> tuple[Integers, Integers]:
    """For each unit, its last period at 0 and its first at 1. Where it has none, one beyond all the periods."""
    units, periods, is_on = axes.units[rows], axes.periods[rows], x == 1
    last_off, first_on = np.full(count := units.max() + 1, -1), np.full(count, len(axes.periods))
    np.maximum.at(last_off, units, np.where(is_on, -1, periods))
    np.minimum.at(first_on, units, np.where(is_on, periods, len(axes.periods)))
    return last_off, first_on


def _stays_on(x: Floats, axes: _Axes, rows: Positions) -> bool:
    return bool(is_zero_or_one(x).all() and np.less(*_switches(x, axes, rows)).all())


def _is_staggered(x: Floats, axes: _Axes) -> bool:
    """Whether it stays on, and some unit is yet to be treated in a period in which another is treated already."""
    last_off, first_on = _switches(x, axes, slice(None))
    is_waiting = (last_off >= first_on.min()) & (first_on < len(axes.periods))
    return bool(is_zero_or_one(x).all() and (last_off < first_on).all() and is_waiting.any())


def _weights(fit: Regression, column: int, axes: _Axes) -> Floats:
    """By treated unit-period. A coefficient is Σ c_i w_i y_i, for its row c of (X'WX)⁻¹X', net of the effects."""
    system = fit.identified.system
    on_columns = system.lift(system.basis @ system.basis[system.columns.tolist().index(column)])

    def of_block(block: Whitened) -> Floats:
        return block.unweighted(on_columns) * block.row_weights()

    treated = np.flatnonzero(_treated(fit, column, _column(fit.reduction.raw.whole("fixed effects"), column)))
    cells = axes.units[treated].astype(np.int64) * (axes.periods.max() + 1) + axes.periods[treated]
    by_row = fit.whitened.whole("fixed effects").gather(of_block)[treated]
    return np.asarray(np.bincount(factorize(cells).codes, by_row) / by_row.sum(), dtype=np.float64)


def _typed(part: Part, column: int, layout: Layout) -> str:
    """A factor's dummy is the condition that it stands for."""
    if part.coding is None:
        return Term.of([part.variable]).typed if part.is_plain else "..."
    levels = layout.levels[part.variable]
    if are_zero_or_one(levels):
        return f"({uncoded(part.variable)} == 1)"
    level = levels[int(part.coding.columns(np.arange(len(levels)))[column].argmax())]
    value = String(level) if isinstance(level, str) else level_text(level)
    return f"({uncoded(part.variable)} == {value})"


def _note(fit: Regression, piece: Piece, readings: list[_Axes]) -> str:
    weights, name = _weights(fit, piece.start, axes := readings[0]), fit.layout.columns[piece.start].name
    negative = weights[weights < -_ROUNDING * weights.max()]
    if len(negative):
        share = f"{100 * len(negative) / len(weights):.3g}%"
        found = f"{len(negative):,} ({share}) are negative, and sum to {numbers.number(negative.sum(), 3)}. If effects "
        found += "differ by cohort or grow with time, it is biased, and may have the wrong sign"
    else:
        found = "none is negative. They are unequal, though, so it need not be the average effect"
    treatment = " * ".join(
        _typed(part, pick, fit.layout) for part, pick in zip(piece.parts, piece.recipes[0], strict=True)
    )
    treatment = treatment[1:-1] if len(piece.parts) == 1 and piece.parts[0].coding else treatment
    named = f"{':'.join(uncoded(own).text for own in axes.unit.variables)} as unit and {uncoded(axes.time)} as time"
    options = named if len(readings) == 1 and len(axes.unit.variables) == 1 else "unit and time"
    if any(map(slopes_of, fit.formula.effects)):
        options += ", and no absorbed slopes"
    return (
        f"{name} turns on at different times, so its coefficient is a weighted sum of the effects in {len(weights):,} "
        f"treated unit-periods. Of those weights, {found}. For an estimate that allows for this, write "
        f"event({treatment}) in its place, with {options}."
    )
