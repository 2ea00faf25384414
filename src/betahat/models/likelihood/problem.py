"""A likelihood on its rows: its parameters, in working coordinates and as reported, and how to evaluate it."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate, groupby
from typing import NamedTuple, Self

import numpy as np

from betahat.design.blocks import Block
from betahat.design.layout import Layout
from betahat.design.rows import Rows
from betahat.estimation.collinearity import idle_references
from betahat.estimation.fitted import names_of
from betahat.inference.estimability import Alias
from betahat.inference.names import Names
from betahat.inference.parameters import Parameter
from betahat.language.terms import Column, Term
from betahat.language.vocabulary import Vocabulary
from betahat.models.likelihood.contract import Likelihood
from betahat.models.likelihood.floor import floored
from betahat.models.likelihood.indexes import IndexBlock, Indexer, keepable_rows
from betahat.models.likelihood.regressors import Regressors
from betahat.models.likelihood.scores import LikelihoodScores
from betahat.numerics import threads
from betahat.numerics.arrays import Floats, Integers
from betahat.numerics.newton import Evaluation, Evaluator

_TRIAL_ROWS = 20_000  # their estimates leave about three passes over all the rows, where starting afresh takes seven
_ROWS_TO_A_TRIAL = 5  # in a smaller sample it would not pay
_FEWEST_SHARED = 4  # blocks; with fewer, starting threads at each step costs more than they save
TRIAL_STEPS = 15  # a trial that takes more has lost some rare level; one that leaves more has missed an extreme row


class Optimum(NamedTuple):
    """A maximum, perhaps under restrictions. It has a direction for each parameter that is free."""

    point: Floats  # in working coordinates, with any fixed effects last
    loglik: float  # less the likelihood's `constant`
    root: Floats  # those directions in working coordinates, scaled so that the information along them is the identity
    params: Floats  # the kept parameters
    bread: Floats  # the same directions, in those


@dataclass(frozen=True, eq=False)
class Problem:
    """The parameters are the coefficients of each equation, then the ancillary ones. Collinear ones are not kept."""

    likelihood: Likelihood
    rows: Rows[Block]  # whose blocks hold the columns of each distinct design in turn
    equations: tuple[Regressors, ...]

    @classmethod
    def of(cls, likelihood: Likelihood, rows: Rows[Block], absorbed: tuple[Term, ...] = ()) -> Self:
        """Where all the equations have the same regressors."""
        regressors = Regressors.of(rows, absorbed, hidden=int(likelihood.shift is not None))
        return cls(likelihood, rows, (regressors,) * len(likelihood.equations))

    def on(self, rows: Rows[Block]) -> Self:
        return self.of(self.likelihood, rows, self.absorbed)

    @property
    def regressors(self) -> Regressors:
        """Of the first equation."""
        return self.equations[0]

    @property
    def layout(self) -> Layout:
        return self.regressors.layout

    @property
    def absorbed(self) -> tuple[Term, ...]:
        effects = self.regressors.reduction.effects
        return effects.terms if effects else ()

    @property
    def nobs(self) -> int:
        return self.equations[-1].reduction.nobs  # an earlier one may have only the rows that are selected

    @property
    def mean_weight(self) -> float:
        return self.equations[-1].reduction.total_weight / self.nobs

    # The parameters

    @cached_property
    def starts(self) -> list[int]:
        """Among all the parameters, the place of each equation's first, and then that of the first ancillary one."""
        return [0, *accumulate(len(own.written) for own in self.equations)]

    @property
    def count(self) -> int:
        """Of all the parameters, kept or not."""
        return self.starts[-1] + len(self.likelihood.ancillary)

    @property
    def columns(self) -> list[Column]:
        """That of each coefficient."""
        return [own.layout.columns[j] for own in self.equations for j in own.written]

    @cached_property
    def places(self) -> Integers:
        """Of the kept parameters, among all."""
        coefficients = (start + own.kept - own.hidden for start, own in zip(self.starts, self.equations, strict=False))
        return np.concatenate([*coefficients, np.arange(self.starts[-1], self.count)])

    def as_parameters(self, equation: int, combination: Floats) -> Floats:
        """The change in all the parameters that adds this combination of its design's columns to an equation."""
        change, starts = np.zeros(self.count), self.starts
        change[starts[equation] : starts[equation + 1]] = combination[list(self.equations[equation].written)]
        if (shift := self.likelihood.shift) is not None:
            change[starts[-1] :] = combination[0] * shift
        return change

    @cached_property
    def to_params(self) -> Floats:
        """The kept parameters are this matrix times the working coordinates."""
        matrix = np.eye(len(self.places))
        for e, own in enumerate(self.equations):
            for column, weights in zip(*own.sweep, strict=True):
                place = self.places.searchsorted(self.starts[e] + column - own.hidden)
                matrix[:, place] -= self.as_parameters(e, weights)[self.places]
        return matrix

    @cached_property
    def units(self) -> Floats:
        """For each coordinate of a point, a change that matters."""
        units = self.likelihood.units
        coefficients = (unit * own.units for unit, own in zip(units, self.equations, strict=False))
        return np.concatenate([*coefficients, units[len(self.equations) :]])

    @property
    def rounding(self) -> float:
        return max(own.rounding for own in self.equations)

    def names(self, vocabulary: Vocabulary, ancillary: tuple[str, ...]) -> Names:
        if self.likelihood.equations == (None,):
            return names_of(self.layout, self.regressors.written, ancillary, vocabulary)
        coefficients = (
            parameter._replace(equation=name)
            for name, own in zip(self.likelihood.equations, self.equations, strict=True)
            for parameter in names_of(own.layout, own.written, ancillary, vocabulary).parameters[: len(own.written)]
        )
        return Names((*coefficients, *map(Parameter, ancillary)), vocabulary)

    def aliases(self, names: Names, infinite: Collection[int] = ()) -> tuple[Alias, ...]:
        """`infinite` are the columns that were dropped for separation."""
        return tuple(
            Alias(names.labels[self.starts[e] + j - own.hidden], self.as_parameters(e, direction), j in infinite)
            for e, own in enumerate(self.equations)
            for j, direction in own.identified.aliases.items()
        )

    def notes(self) -> list[str]:
        """On the columns that were dropped."""
        designs = dict(zip(self.equations, self.likelihood.equations, strict=True))
        return [
            f"In the {name} equation: {note}" if name and len(designs) > 1 else note
            for own, name in designs.items()
            for note in (*own.identified.notes, *idle_references(own.layout, own.identified))
        ]

    @property
    def typical(self) -> Floats:
        """The size of each parameter's column, or 1 for one that has none."""
        columns = (own.reduction.typical[list(own.written)] for own in self.equations)
        return np.concatenate([*columns, np.ones(len(self.likelihood.ancillary))])

    def ancillary_at(self, point: Floats) -> Floats:
        """Those that stand in for no intercept are the same in working coordinates as they are reported."""
        return point[len(self.places) - len(self.likelihood.ancillary) : len(self.places)]

    # The likelihood

    @cached_property
    def indexer(self) -> Indexer:
        placements, first = [], 0
        for own, alike in groupby(self.equations):
            placements.append(own.placement(first, len(list(alike))))
            first += len(own.layout.columns)
        return Indexer(self.likelihood, placements)

    @cached_property
    def blocks(self) -> Rows[IndexBlock]:
        return self.indexer.over(self.rows)

    @cached_property
    def distinct(self) -> IndexBlock | None:
        return self.indexer.distinct(self.rows)

    def evaluator(self) -> Evaluator:
        return evaluator(self.likelihood, self.blocks, self.distinct)

    def scores(self, point: Floats, root: Floats) -> LikelihoodScores:
        return LikelihoodScores(self.likelihood, self.blocks, self.nobs, self.mean_weight, point, root)

    def without_slopes(self) -> Floats:
        """A point that is roughly the maximum, if no slope matters."""
        (intercepts, ancillary), point = self.likelihood.start(), np.zeros(len(self.places))
        offset, self.ancillary_at(point)[:] = mean_offset(self.rows), ancillary
        if self.likelihood.shift is not None:
            self.ancillary_at(point)[:] += (intercepts[0] - offset) * self.likelihood.shift
            return point
        for e, own in enumerate(self.equations):
            if own.has_intercept:
                point[self.places.searchsorted(self.starts[e])] = intercepts[e] - offset
        return point

    def start(self, params: Floats | None = None) -> Floats:
        """From a guess at the kept parameters, or from no slopes."""
        return self.without_slopes() if params is None else np.asarray(np.linalg.solve(self.to_params, params), float)

    def trial(self) -> Evaluator | None:
        """On some of the rows of a large table."""
        matrix = self.blocks.in_memory
        if matrix is None or len(matrix.sample) < _ROWS_TO_A_TRIAL * _TRIAL_ROWS or self.distinct:
            return None
        return floored(self.likelihood, matrix.scattered(_TRIAL_ROWS).evaluate)


def mean_offset(rows: Rows[Block]) -> float:
    return float(rows.mean(lambda block: np.asarray(block.offset))[0]) if rows.design.offsets else 0.0


@np.errstate(all="ignore")
def evaluator(likelihood: Likelihood, blocks: Rows[IndexBlock], distinct: IndexBlock | None) -> Evaluator:
    """Each call is a pass, unless the rows or their `distinct` ones are so few that their blocks can be kept."""
    if distinct:
        return floored(likelihood, distinct.evaluate)
    matrix = blocks.in_memory
    if matrix is None or (len(spans := matrix.spans()) > 1 and len(matrix.sample) > keepable_rows(matrix)):
        return floored(likelihood, lambda at: blocks.fold(partial(IndexBlock.evaluate, params=at), Evaluation.merge))
    count = int(len(spans) < _FEWEST_SHARED)
    kept = threads.each(spans, blocks.whole("Newton's method").block, count)
    if len(kept) == 1:
        return floored(likelihood, kept[0].evaluate)
    return floored(
        likelihood, lambda at: threads.fold(kept, partial(IndexBlock.evaluate, params=at), Evaluation.merge, count)
    )
