"""What the likelihoods of categories share. Row blocks hold each row's category as its place among them, from 0."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from betahat.data.labels import level_text
from betahat.design.coding import Levels
from betahat.models.likelihood.contract import Likelihood
from betahat.models.likelihood.expectations import Expectation, Probability
from betahat.numerics.arrays import Floats


class _Category(Probability):
    def observed(self, y: Floats) -> Floats:
        return np.where(y == self.y, 1.0, 0.0)


@dataclass(frozen=True)
class CategoricalLikelihood(Likelihood):
    name: str  # of the outcome
    levels: Levels
    weights: Sequence[float]  # of each category

    is_inflated = True

    @property
    def expectations(self) -> Mapping[object, Expectation]:
        return {
            level: _Category(f"P({self.name} = {level_text(level)})", j, self.loglik)
            for j, level in enumerate(self.levels)
        }
