"""The chain rule from what a likelihood predicts, a function of its indexes, to the parameters and the variables."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from betahat.estimation.mean import LinearIndex, Linearized, Mean, Partial, Points, Response
from betahat.inference.distributions import Numbers
from betahat.models.likelihood.contract import Likelihood
from betahat.models.likelihood.expectations import Expectation
from betahat.models.likelihood.indexes import ancillary_indexes
from betahat.models.likelihood.problem import Problem
from betahat.numerics.arrays import Floats


def linear_indexes(problem: Problem, params: Floats) -> tuple[LinearIndex, ...]:
    """x'b for each equation, on the columns of its own design."""
    pairs = zip(problem.equations, problem.starts, strict=False)
    return tuple(
        LinearIndex("the index", params, np.array(own.written, dtype=np.intp), first=first) for own, first in pairs
    )


class _Indexes(NamedTuple):
    equations: list[Response]
    values: list[Floats]  # of those, and then of the ancillary ones
    ancillary: list[Partial]

    def chained(self, by_index: Sequence[Numbers]) -> list[Partial]:
        """From a derivative in each index, the parts of the Jacobian."""
        parts = [*(own.level.partials() for own in self.equations), *([own] for own in self.ancillary)]
        return [part.scaled(factor) for own, factor in zip(parts, by_index, strict=True) for part in own]


@dataclass(frozen=True, eq=False)
class LikelihoodMean(Mean):
    likelihood: Likelihood
    equations: tuple[LinearIndex, ...]
    expectation: Expectation

    skews = True

    @property
    def label(self) -> str:
        return self.expectation.label

    @property
    def only_index(self) -> LinearIndex | None:
        return self.equations[0] if len(self.equations) == 1 else None

    @property
    def _params(self) -> Floats:
        return self.equations[0].params

    def given(self, params: Floats) -> "LikelihoodMean":
        return replace(self, equations=tuple(replace(own, params=params) for own in self.equations))

    def _indexes(self, points: Points) -> _Indexes:
        equations = [own.at(points) for own in self.equations]
        y, first = np.full(len(equations[0].level.value), self.expectation.y), len(self._params)
        ancillary = ancillary_indexes(self.likelihood, first - len(self.likelihood.ancillary), y)
        values = [*(own.level.value for own in equations), *(own.value(self._params) for own in ancillary)]
        return _Indexes(equations, values, [Partial(own.places, own.columns, slice(None)) for own in ancillary])

    @np.errstate(all="ignore")
    def at(self, points: Points) -> Response:
        """For a mean m, a slope is Σ_e m_e η′_e over the equations e. Its derivative in index a is Σ_e m_ae η′_e."""
        indexes, count = self._indexes(points), len(self._params)
        mean = self.expectation.mean(indexes.values)
        second = cache(mean.mixed)

        def slope(moves: Points) -> Linearized:
            changes = [own.slope(moves) for own in indexes.equations]

            def weighted(factors: Sequence[Floats]) -> Floats:
                return np.asarray(sum(factor * own.value for factor, own in zip(factors, changes, strict=False)))

            def partials() -> list[Partial]:
                direct = [part.scaled(mean.first[e]) for e, own in enumerate(changes) for part in own.partials()]
                by_index = [weighted([second(a, e) for e in range(len(changes))]) for a in range(len(mean.first))]
                return direct + indexes.chained(by_index)

            return Linearized(weighted(mean.first), count, partials)

        return Response(Linearized(mean.value, count, lambda: indexes.chained(mean.first)), slope)

    @np.errstate(all="ignore")
    def unbounded(self, points: Points) -> Linearized:
        indexes = self._indexes(points)
        value, by_index = self.expectation.unbounded(indexes.values)
        return Linearized(value, len(self._params), lambda: indexes.chained(by_index))

    @np.errstate(over="ignore")
    def bounded(self, values: Floats) -> tuple[Floats, Numbers]:
        return self.expectation.bounded(values)

    def observed(self, y: Floats) -> Floats:
        return self.expectation.observed(y)
