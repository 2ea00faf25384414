"""The likelihood of a logit given each group's total, from which its effect cancels (Chamberlain, 1980).

ℓ = Σ y η − ln Σ exp(Σ d η), over all the d with the same total. Its gradient is X'(y − p), for the probabilities p
given the total, and its information is the variance of X'd. With a total of 1 it is McFadden's (1974) model of choice.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from betahat import limits
from betahat.errors import DataError
from betahat.models.likelihood.absorbed.problem import AbsorbedProblem
from betahat.models.likelihood.scores import LikelihoodScores
from betahat.models.likelihood.search.separation import least_gain
from betahat.numerics import threads
from betahat.numerics.arrays import Floats, Integers, Mask
from betahat.numerics.newton import Ascent, Evaluation, Evaluator, maximize
from betahat.numerics.subsets import NEVER, Subsets, subsets

_PADDING = 1.25  # groups whose sizes differ by less than this factor are stacked together
_STACK_CELLS = 2**15  # groups times their total times the regressors, which then stay in the cache
_STACK_STATES = 2**21  # groups times their total times their size
_TRIAL_STACKS, _STACKS_TO_A_TRIAL = 4, 10  # a start from a few saves two or three passes over many


class _Stack(NamedTuple):
    """Groups side by side. One with more 1s than 0s has the two exchanged, which shortens the recursion."""

    rows: Integers
    is_row: Mask  # or else padding
    signs: Floats  # −1 where exchanged
    y: Floats
    columns: Floats
    offset: Floats | float
    weights: Floats  # of each group

    def at(self, params: Floats) -> tuple[Floats, Subsets]:
        index = np.where(self.is_row, np.tensordot(params, self.columns, 1) + self.offset, NEVER)
        return index, subsets(index, self.y.sum(axis=0).astype(np.intp))

    def evaluate(self, params: Floats) -> Evaluation:
        index, found = self.at(params)
        value = np.dot(np.sum(self.y * index, axis=0) - found.log_total, self.weights)
        residuals = np.where(self.y, found.zeros, -found.ones) * self.weights
        information = found.variance(self.columns * np.sqrt(self.weights))
        return Evaluation(float(value), np.tensordot(self.columns, residuals, 2), information)


@dataclass(frozen=True, eq=False)
class ConditionalProblem(AbsorbedProblem):
    """A point holds no effects."""

    @cached_property
    def units(self) -> Floats:
        return self.regressors.units

    @property
    def members(self) -> Integers:
        """The row of each observation. The recursion takes them one at a time, so counts are spelt out."""
        rows, counts = np.arange(len(self.held.y)), self.held.matrix.sample.counts()
        return rows if counts is None else rows.repeat(counts.astype(np.intp))

    @property
    def group_weights(self) -> Floats | None:
        """In each row."""
        return None if self.rows.weighting.counts_rows else self.held.weights

    @cached_property
    def _stacks(self) -> list[_Stack]:
        codes = self.held.effects.groups[0].codes[members := self.members]
        sizes, totals = np.bincount(codes), np.bincount(codes, self.held.y[members])
        totals = np.minimum(totals, sizes - totals)
        if (states := int((sizes * totals).max())) > limits.CONDITIONAL_STATES:
            raise DataError(
                f"A group's rows times its rarer outcomes come to {states:,}, past the limit of "
                f"{limits.CONDITIONAL_STATES:,} for a conditional logit. Write logit(conditional=FALSE)."
            )
        order, starts = members[np.argsort(codes, kind="stable")], np.cumsum(sizes) - sizes
        classes, stacks = np.ceil(np.log(sizes) / np.log(_PADDING)), []
        for own in np.unique(classes):
            groups = np.flatnonzero(classes == own)
            groups = groups[np.argsort(totals[groups], kind="stable")]
            most, steps = totals[groups[-1]], np.arange(sizes[groups].max())[:, None]
            room = min(_STACK_CELLS / max(len(self.places), 1), _STACK_STATES / len(steps)) / most
            for some in (groups[span] for span in threads.spans(len(groups), max(int(room), 1))):
                is_row = steps < sizes[some]
                stacks.append(self._stack(order[starts[some] + steps * is_row], is_row))
        return stacks

    def _stack(self, rows: Integers, is_row: Mask) -> _Stack:
        columns, y, offset, weights = self.held.columns, self.held.y, self.held.offset, self.group_weights
        is_exchanged = 2 * np.sum(y[rows] * is_row, axis=0) > is_row.sum(axis=0)
        signs = np.where(is_exchanged, -1.0, 1.0)
        return _Stack(
            rows,
            is_row,
            signs,
            np.where(is_exchanged, 1 - y[rows], y[rows]) * is_row,
            columns.take(rows, axis=1) * signs,
            0.0 if offset is None else offset[rows] * signs,
            np.ones(len(signs)) if weights is None else weights[rows[0]],
        )

    def evaluator(self) -> Evaluator:
        return partial(_evaluate, self._stacks)

    def start(self, params: Floats | None = None) -> Floats:
        return np.zeros(len(self.places))

    def trial(self) -> Evaluator | None:
        if (stride := len(self._stacks) // _TRIAL_STACKS) < _STACKS_TO_A_TRIAL:
            return None
        return partial(_evaluate, self._stacks[stride // 2 :: stride])

    def log_odds(self, point: Floats) -> Floats:
        """Of each row being 1, given its group's total."""
        odds = np.empty(len(self.held.y))

        def fill(stack: _Stack) -> None:
            _, found = stack.at(point)
            odds[stack.rows[stack.is_row]] = (stack.signs * (np.log(found.ones) - np.log(found.zeros)))[stack.is_row]

        threads.each(self._stacks, fill)
        return np.clip(odds, NEVER, -NEVER)

    def scores(self, point: Floats, root: Floats) -> LikelihoodScores:
        """A logit at those odds has the same scores in each group, but only roughly the same information."""
        return replace(self.scores_at(self.log_odds(point).__getitem__, None, root), adds_up=False)

    def with_effects(self, ascent: Ascent) -> tuple[AbsorbedProblem, Ascent]:
        """The same rows are separated whether the effects are estimated or conditioned away."""
        problem = AbsorbedProblem(self.likelihood, self.rows, self.equations)
        return problem, maximize(problem.evaluator(), problem.start(), problem.units, least_gain=least_gain(problem))


def _evaluate(stacks: list[_Stack], point: Floats) -> Evaluation:
    return threads.fold(stacks, lambda stack: stack.evaluate(point), Evaluation.merge)
