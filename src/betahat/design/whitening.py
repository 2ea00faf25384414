"""Row blocks as least squares wants them: less the offset and any fixed effects, and times the root weights."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from betahat.design.blocks import Block, Stretch
from betahat.numerics.arrays import Floats
from betahat.numerics.effect_rows import EffectRows

# For each set of fixed effects: where every row stands in it, and each level's effects on each column.
Absorbed = Sequence[tuple[EffectRows, Floats]]


@dataclass(frozen=True, eq=False)
class Whitened(Stretch):
    """√w (x − its effects), for each column x. If the weights are right, the errors of these rows have one variance."""

    matrix: Floats
    root_weights: Floats | None

    def unweighted(self, combination: Floats | None = None) -> Floats:
        """The columns, or combinations of them, on the scale of the data."""
        combined = self.matrix if combination is None else combination @ self.matrix
        return combined if self.root_weights is None else combined / self.root_weights

    def for_observations(self, columns: Floats) -> Floats:
        """Columns whose plain cross-products count each row as often as it occurs."""
        return columns if self.counts is None else columns * np.sqrt(self.counts)

    def of_one_variance(self, combination: Floats) -> Floats:
        """A combination, such as the residual, for one observation of each row and times the root of its precision."""
        return self.unweighted(combination) if self.precisions is None else combination @ self.matrix


def whiten(block: Block, absorbed: Absorbed = ()) -> Whitened:
    """It overwrites the raw block, since a copy would not stay in the cache."""
    matrix, root_weights = block.matrix, None
    if block.offset is not None:
        matrix[-1] -= block.offset
    for rows, effects in absorbed:
        matrix -= rows.at(block.positions).take(effects).T
    if block.weights is not None:
        root_weights = np.sqrt(block.weights)
        matrix *= root_weights
    return Whitened(block.sample, block.positions, block.weights, matrix, root_weights)
