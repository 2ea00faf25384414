"""The scores of an event study. Only its coefficients have any, but the absorbed deviations count in the leverage."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from betahat.covariance.scores import Factored, ScoreBlock
from betahat.design.rows import Rows
from betahat.design.whitening import Whitened
from betahat.estimation.reduction import Reduction
from betahat.models.events.deviations import CohortReduction
from betahat.models.linear.scores import LinearScoreBlock, LinearScores, ScoreWeights
from betahat.numerics.arrays import Floats
from betahat.numerics.kclass import Solution
from betahat.numerics.system import TriangularSystem
from betahat.numerics.triangular import dots


@dataclass(frozen=True, eq=False)
class CohortScoreBlock(LinearScoreBlock):
    whitened: Whitened
    reduction: CohortReduction

    def factored(self) -> Factored:
        basis, residuals = super().factored()
        return Factored(np.vstack([basis, self.reduction.orthonormal.within(self.whitened)]), residuals)

    def leverage(self) -> Floats:
        own, absorbed = super().factored().basis, self.reduction.orthonormal.within(self.whitened)
        return np.asarray(dots(own, own) + dots(absorbed, absorbed))


def _block(weights: ScoreWeights, reduction: CohortReduction, block: Whitened) -> CohortScoreBlock:
    return CohortScoreBlock(block.sample, block.positions, block.weights, block.matrix, weights, block, reduction)


class CohortScores(LinearScores):
    """Q is that of the coefficients, and then that of the deviations."""

    reduction: CohortReduction

    @classmethod
    def of(cls, reduction: Reduction, system: TriangularSystem, solution: Solution) -> "CohortScores":
        wanted = slice(solution.basis.shape[1])
        return cls(reduction, system, solution.basis, solution.residual[:, None], solution.rss, wanted)

    @cached_property
    def rows(self) -> Rows[ScoreBlock]:
        return self.reduction.rows.map(partial(_block, self.combinations, self.reduction), self.width)

    @property
    def width(self) -> int:
        return super().width + int(self.reduction.basis.shape[1])
