"""Where the linear index turns in one variable, and with it any mean that rises with the index."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from betahat.design.learning import Learner
from betahat.design.rows import MOST_BLOCK_CELLS
from betahat.display.numbers import number
from betahat.errors import HypothesisError, SpecError, listing
from betahat.estimation.capabilities import HasMean
from betahat.estimation.mean import Total
from betahat.inference.linear import Curve, Draws, Form
from betahat.language.nodes import Call, Node
from betahat.numerics.arrays import Floats, Integers
from betahat.numerics.triangular import dots
from betahat.postestimation.requests import Request, read_request
from betahat.postestimation.slopes import as_form

_NEAREST, _FARTHEST = 1e-3, 1e9  # times the range, from where to where the search looks beyond it
_NARROWINGS, _PIECES = 12, 32  # which leave a root within 2⁻⁶⁰ of a step of the grid
_SECANTS, _AT_ROOT = 20, 1e-9  # for a draw's turn; the second is a share of the slope at its bracket's ends
_RINGS = (16, 64, 256)  # the nearest cells of the grid, among which it is sought in turn
_LEVELLED = 1e-4  # of the slope beside a change of sign. One that falls less has a kink or a pole there, and no root


class _Bracket(NamedTuple):
    """Two points between which the slope changes sign."""

    low: float
    high: float
    steepest: float


@np.errstate(all="ignore")
def turning_point(fit: HasMean, call: Call) -> Form:
    """The x at which the index has the slope m′ = 0. By the implicit function theorem, ∂x/∂b = −(∂m′/∂b) / m″.

    Of several, `turning_point(x, x=10)` picks the one nearest to 10.
    """
    request = read_request(fit, call)
    if len(fit.indexes) > 1:
        raise HypothesisError(
            "Each category has its own index, and its probability depends on them all. For the turn of one index, "
            "estimate a ratio of its coefficients.",
            call.span,
        )
    if request.average:
        raise SpecError(
            "A turning point is not averaged. Leave the other variables at their means, or set them.", call.span
        )
    moving = request.moving
    low, high = Learner(moving, partial(_over_rows, fit, moving), fit.rows.in_memory is not None).quantiles([0, 1])
    grid = _grid(low, high)
    x = _chosen_turn(fit, request, call, grid, grid[(low <= grid) & (grid <= high)])
    points, first, second = request.surface.along(moving, np.array([x]))
    slope_in = fit.index.at(points).slope
    total = Total(1.0, x, -slope_in(first).total().gradient / slope_in(second).value[0], None)
    return as_form(fit, call, total, Curve(partial(_drawn_turns, fit, request, grid, x), cost=len(grid) // 2))


def _chosen_turn(fit: HasMean, request: Request, call: Call, grid: Floats, in_range: Floats) -> float:
    """Turns beyond the sample's range count only if there is none within it, or if the caller chose a value."""
    moving, is_chosen = request.moving, request.moving in request.surface.chosen
    inside = _turns(fit, request, in_range)
    if len(inside) > 1 and not is_chosen:
        near = listing([number(x, 3) for x in inside])
        raise HypothesisError(
            f"The curve turns near {near}. Pick one, as in turning_point({moving}, {moving}={number(inside[0], 3)}).",
            call.span,
        )
    if not (turns := inside if inside and not is_chosen else _turns(fit, request, grid)):
        raise HypothesisError(
            f"The fitted curve does not turn in {moving}. That takes a term such as {moving}^2.", call.span
        )
    return min(turns, key=lambda x: abs(x - request.value))


def _over_rows(fit: HasMean, node: Node, summarise: Callable[..., Any], merge: Callable[[Any, Any], Any]) -> Any:
    return fit.rows.each_table(lambda m: summarise(m.sample.values.numbers(node, m.sample.rows()), None), merge)


def _grid(low: float, high: float) -> Floats:
    """Even steps, and steps in proportion as well, since a log or a reciprocal does most of its bending near zero."""
    even, beyond = np.linspace(low, high, 201), (high - low) * np.geomspace(_NEAREST, _FARTHEST, 97)
    scaled = np.outer([low, high], np.geomspace(1 / _FARTHEST, _FARTHEST, 144))
    return np.unique([*even, *scaled.flat, *low - beyond, *high + beyond])


def _turns(fit: HasMean, request: Request, grid: Floats) -> list[float]:
    """Each change in the slope's sign along the grid, narrowed to its root."""

    def brackets(values: Floats) -> list[_Bracket]:
        points, first, _ = request.surface.along(request.moving, values)
        level, slope_in = fit.index.at(points)
        slopes = slope_in(first).value
        usable = np.isfinite(level.value) & np.isfinite(slopes) & (slopes != 0)
        values, slopes = values[usable], slopes[usable]
        changes = np.flatnonzero(np.diff(slopes > 0))
        return [_Bracket(values[i], values[i + 1], np.abs(slopes[i : i + 2]).max()) for i in changes]

    turns = []
    for wide in brackets(grid):
        narrow = wide
        for _ in range(_NARROWINGS):
            narrow = next(iter(brackets(np.linspace(narrow.low, narrow.high, _PIECES + 1))), narrow)
        if narrow.steepest <= _LEVELLED * wide.steepest:
            turns.append(float(narrow.low + narrow.high) / 2)
    return turns


@np.errstate(all="ignore")
def _drawn_turns(fit: HasMean, request: Request, grid: Floats, turn: float, draws: Draws) -> Floats:
    """Each draw's turn that is nearest to that of the estimates, by false position; NaN where it has none."""

    def slopes_at(values: Floats) -> tuple[Floats, Floats]:
        """The slope is linear in the coefficients: at the estimates, and its derivative in each."""
        points, first, _ = request.surface.along(request.moving, values)
        level, slope_in = fit.index.at(points)
        slope = slope_in(first)
        return np.where(np.isfinite(level.value), slope.value, np.nan), slope.jacobian()

    def nearest_change(shifts: Floats) -> Integers:
        """For each draw, the cell of the grid in which its slope changes sign, or −1. Most are found close by."""
        found = np.full(shifts.shape[1], -1)
        for cells in filter(len, np.split(by_distance, _RINGS)):
            rest = shifts[:, is_open := found < 0].T
            before, after = (rest @ jacobian[:, ends] > -on_grid[ends] for ends in (cells, cells + 1))
            changes = before != after
            found[is_open] = np.where(changes.any(axis=1), cells[changes.argmax(axis=1)], -1)
        return found

    def turns(shifts: Floats) -> Floats:
        cell = nearest_change(shifts)
        low, high = grid[cell], grid[cell + 1]
        at_low, at_high = (on_grid[end] + dots(shifts, jacobian[:, end]) for end in (cell, cell + 1))
        steepest = np.where(cell >= 0, np.maximum(np.abs(at_low), np.abs(at_high)), np.nan)
        for _ in range(_SECANTS):
            x = np.clip(np.nan_to_num(low - at_low * (high - low) / (at_high - at_low)), low, high)
            base, derivatives = slopes_at(x)
            slope = base + (shifts * derivatives).sum(axis=0)
            if not (np.abs(slope) > _AT_ROOT * steepest).any():
                break
            is_below = (slope > 0) == (at_low > 0)
            low, at_low = np.where(is_below, x, low), np.where(is_below, slope, at_low)
            high, at_high = np.where(is_below, high, x), np.where(is_below, at_high, slope)
        return np.where(np.abs(slope) <= _LEVELLED * steepest, x, np.nan)

    on_grid, jacobian = slopes_at(grid)
    usable, known = np.isfinite(on_grid) & jacobian.any(axis=0), fit.coefficients.known
    grid, on_grid, jacobian = grid[usable], on_grid[usable], jacobian[:, usable]
    by_distance = np.argsort(np.maximum(grid[:-1] - turn, turn - grid[1:]))
    shifts = draws.params[: len(known)] - known[:, None]
    parts = np.array_split(shifts, 1 + shifts.shape[1] * max(len(grid), len(known)) // MOST_BLOCK_CELLS, axis=1)
    return np.concatenate(list(map(turns, parts)))[None]
