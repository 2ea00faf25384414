"""A linear index with absorbed fixed effects, which follow the coefficients."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from betahat.design.blocks import Block
from betahat.design.effects import Effects
from betahat.design.rows import Rows
from betahat.estimation.mean import LinearIndex, Linearized, Membership, Partial, Points, Response
from betahat.inference.distributions import Numbers
from betahat.numerics.arrays import Floats


class LevelEffects(Protocol):
    """The effects α, and A = −∂α/∂b, which is the levels' effects on the columns of a row block."""

    @property
    @abstractmethod
    def by_level(self) -> Sequence[Floats]: ...

    @property
    @abstractmethod
    def on_columns(self) -> Sequence[Floats]: ...

    @property
    @abstractmethod
    def average(self) -> tuple[float, Floats]:
        """Of each, over the sample."""


@dataclass(frozen=True, eq=False)
class LeastSquaresEffects:
    """A level's effect is α = ȳ − x̄'b, for its effects ȳ and x̄ on the columns. On average these are the means."""

    rows: Rows[Block]
    effects: Effects
    residual_weights: Floats  # on the columns of a row block: −b, and 1 for the outcome

    @cached_property
    def by_level(self) -> list[Floats]:
        return [own @ self.residual_weights for own in self.on_columns]

    @property
    def on_columns(self) -> Sequence[Floats]:
        return self.effects.fitted

    @cached_property
    def average(self) -> tuple[float, Floats]:
        means = self.rows.mean(Block.less_offset)
        return float(self.residual_weights @ means), means

    def residuals(self, block: Block) -> Floats:
        return np.asarray(self.residual_weights @ (block.less_offset() - self.effects.in_rows(block.positions)))


@dataclass(frozen=True, eq=False)
class AbsorbedIndex(LinearIndex):
    """x'b + offset + α, whose gradient is x − A. Effects need the rows in memory, so it may hold them."""

    effects: LevelEffects
    shares: Sequence[Floats] | None = None  # of each level, where a slope of the mean depends on the effects

    def at(self, points: Points) -> Response:
        index, groups = self.combination(points), points.groups
        effect: Numbers
        if groups is None:
            effect = self.effects.average[0]
        else:
            effect = sum(rows.take(own) for own, rows in zip(self.effects.by_level, groups, strict=True))

        def partials() -> Iterator[Partial]:
            if groups is None:
                means = self.effects.average[1][:, None]
            else:
                sets = zip(self.effects.on_columns, groups, strict=True)
                means = np.sum([rows.take(own) for own, rows in sets], axis=0).T
            membership = None if self.shares is None else Membership(groups, self.shares)
            yield from index.partials()
            yield Partial(slice(len(self.columns)), -means[:-1], self.columns, membership=membership)

        return Response(Linearized(index.value + effect, index.parameters, partials), self.combination)
