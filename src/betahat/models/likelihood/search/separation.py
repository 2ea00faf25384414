"""Separation: a direction in which the likelihood rises for ever, so that it has no maximum.

For the margins A of the rows, that is a d with Ad ≥ 0 and Ad ≠ 0 (Albert and Anderson, 1984). Newton's last step is
usually one. Failing that, a linear program decides (Konis, 2007): maximise 1'Ad subject to Ad ≥ 0 and bounds on d. Each
pass adds to it only the rows that its last answer got most wrong, so the rows are never all in memory.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from betahat.design.blocks import Block
from betahat.errors import DataError
from betahat.language.terms import Column
from betahat.models.likelihood.contract import Margin
from betahat.models.likelihood.indexes import IndexBlock, Indexer, values_of
from betahat.models.likelihood.problem import Problem
from betahat.models.likelihood.search.culprits import Hopeless, Remainder, named
from betahat.numerics.arrays import Floats, Mask
from betahat.numerics.system import COLLINEAR

_CANCELLED = 1e-7  # of the terms of a margin, which is otherwise not 0. Newton's step has about these digits
_NOISE = 1e-8  # of the largest entry of a direction, in units that move an index alike
_BLUR = 1e3  # times the rounding in the columns, which can hide separation or bring a false maximum
_LEAST_GAIN = 1e-9  # of a row's weight. A long step that gains less is accurate enough to be tried as a direction
_NEW_ROWS, _NEW_ROWS_TO_A_PARAMETER = 200, 3  # that a pass adds to the program
_MOST_ROUNDS = 100


class Direction(NamedTuple):
    """It travels to the rows."""

    steps: Floats  # in working coordinates
    floor: float  # the change in an index that may come from rounding in the columns

    def margins(self, block: IndexBlock) -> list[tuple[Margin, Floats]]:
        """Each margin, with its change over the sum of its terms' sizes: from −1 to 1, and exactly 0 if negligible."""
        changes = values_of(block.indexes, self.steps)
        sizes = [np.dot(np.abs(self.steps[places]), np.abs(columns)) for places, columns, _ in block.indexes]
        found = []
        for margin in block.likelihood.margins(block.y):
            change = sum(weight * own for weight, own in zip(margin, changes, strict=True))
            size = sum(np.abs(weight) * own for weight, own in zip(margin, sizes, strict=True))
            found.append(
                (margin, np.where(np.abs(change) > _CANCELLED * size + self.floor, np.divide(change, size), 0.0))
            )
        return found

    def predicts_exactly(self, block: IndexBlock) -> Mask:
        """The rows whose likelihood goes to its bound, because all their margins grow."""
        exact = np.ones(block.count, dtype=bool)
        for margin, change in self.margins(block):
            exact &= (change > 0) | (sum(np.abs(weight) for weight in margin) == 0)
        return exact


class Separation(NamedTuple):
    direction: Direction
    exact: int  # the rows that it predicts exactly
    is_partial: bool  # whether it helps other rows too. Dropping cannot cure that


class _Tally(NamedTuple):
    """What one direction does to the rows. Those of two blocks merge."""

    gains: int  # rows with a margin that grows
    exact: int
    total: Floats  # 1'A
    losers: Floats  # the rows of A whose margins fall, or the worst of them
    losses: Floats

    def merge(self, other: "_Tally") -> "_Tally":
        losers = _worst(np.vstack([self.losers, other.losers]), np.append(self.losses, other.losses))
        return _Tally(self.gains + other.gains, self.exact + other.exact, self.total + other.total, *losers)


def _room(parameters: int) -> int:
    return max(_NEW_ROWS, _NEW_ROWS_TO_A_PARAMETER * parameters)


def _worst(rows: Floats, losses: Floats) -> tuple[Floats, Floats]:
    """Dummies repeat a row many times, which would crowd out the others."""
    distinct, first = np.unique(rows, axis=0, return_index=True)
    chosen = np.argsort(losses[first], kind="stable")[: _room(rows.shape[1])]
    return distinct[chosen], losses[first][chosen]


def _tallied(direction: Direction, block: IndexBlock) -> _Tally:
    count, margins = len(direction.steps), direction.margins(block)
    gains = int(np.any([change > 0 for _, change in margins], axis=0) @ block.row_counts())
    exact = int(direction.predicts_exactly(block) @ block.row_counts())
    tally = _Tally(gains, exact, np.zeros(count), np.zeros((0, count)), np.zeros(0))
    for margin, change in margins:
        rows, falling = np.zeros((count, block.count)), change < 0
        for weight, (places, columns, _) in zip(margin, block.indexes, strict=True):
            rows[places] += weight * columns
        tally = tally.merge(_Tally(0, 0, rows.sum(axis=1), rows[:, falling].T, change[falling]))
    return tally


def least_gain(problem: Problem) -> float:
    """Separation is looked for once a long step of Newton's method promises less than this."""
    size = problem.mean_weight * problem.likelihood.size
    return size * max(_LEAST_GAIN, _BLUR * problem.rounding * math.sqrt(problem.nobs))


def without_separated(problem: Problem, step: Floats, outcome: str) -> Remainder | Hopeless | None:
    """From Newton's last step. None if there is no separation."""
    if not problem.likelihood.margins(np.zeros(0)) or (separation := _find_separation(problem, step)) is None:
        return None
    columns = _moved_columns(problem, separation.direction)
    are_few = (left := problem.nobs - separation.exact) <= problem.count
    if separation.is_partial or not left:
        return Hopeless(columns, are_few)
    try:
        rest = _rest(problem, separation, f"{named(columns)} predicts {outcome} exactly")
    except DataError:  # too few rows are left for their columns
        return Hopeless(columns, is_complete=True)
    if are_few and (rest is None or not any(rest.layout.columns[j].parts for j in rest.regressors.kept)):
        return Hopeless(columns, is_complete=True)
    return None if rest is None else Remainder(rest, columns)


def _find_separation(problem: Problem, guess: Floats) -> Separation | None:
    """None if there is none."""
    constraints = np.zeros((0, len(guess)))
    for _ in range(_MOST_ROUNDS):
        direction = _cleaned(problem, guess)
        tally = problem.blocks.fold(partial(_tallied, direction), _Tally.merge)
        if not len(tally.losers) and tally.gains:
            return Separation(direction, tally.exact, tally.gains > tally.exact)
        known, constraints = len(constraints), np.unique(np.vstack([constraints, tally.losers]), axis=0)
        if not tally.total.any() or 0 < known == len(constraints):
            return None
        guess = _most_separating(tally.total, constraints, problem)
    return None


def _cleaned(problem: Problem, steps: Floats) -> Direction:
    moves = np.nan_to_num(np.abs(steps) / problem.units)
    floor = _BLUR * problem.rounding * float(moves.max())
    return Direction(np.where(moves > _NOISE * moves.max(), steps, 0.0), floor)


def _most_separating(total: Floats, constraints: Floats, problem: Problem) -> Floats:
    from scipy.optimize import linprog  # slow to import, and seldom needed

    units = problem.units
    rows = constraints * units
    rows /= np.abs(rows).max(axis=1, keepdims=True)
    answer = linprog(-total * units, A_ub=-rows, b_ub=np.full(len(rows), problem.rounding), bounds=(-1, 1))
    return np.zeros(len(units)) if answer.x is None else np.asarray(answer.x * units)


def _moved_columns(problem: Problem, direction: Direction) -> list[Column]:
    """Those of the slopes that go to infinity."""
    terms = problem.to_params * direction.steps
    places = problem.places[np.abs(terms.sum(axis=1)) > _CANCELLED * np.abs(terms).sum(axis=1)]
    columns = problem.columns
    return [columns[j] for j in places if j < len(columns) and columns[j].parts]


def _rest(problem: Problem, separation: Separation, cause: str) -> Problem | None:
    """The problem less the rows that are predicted exactly; None unless that leaves some further column collinear.

    A row that the others span is not separated, however nearly, and so stays.
    """
    predicted = partial(_predicted, separation.direction, problem.indexer)
    before, rest = problem.regressors, problem.on(problem.rows.without(predicted, cause)).regressors
    lost = [own[:-1] for j, own in rest.identified.aliases.items() if j not in before.identified.aliases]
    if not lost:
        return None
    unspanned = partial(_unspanned, predicted, lost, before.reduction.typical[:-1])
    return problem.on(problem.rows.without(unspanned, cause))


def _predicted(direction: Direction, indexer: Indexer, block: Block) -> Mask:
    return direction.predicts_exactly(indexer.of(block))


def _unspanned(predicted: Callable[[Block], Mask], lost: list[Floats], typical: Floats, block: Block) -> Mask:
    columns = block.matrix[:-1]
    noise = COLLINEAR * np.abs(lost) @ (np.abs(columns) + typical[:, None])
    return np.asarray((np.abs(np.dot(lost, columns)) > noise).any(axis=0) & predicted(block))
