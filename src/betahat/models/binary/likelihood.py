"""What the likelihoods of a binary outcome share: P(y = 1) = F(x'b), for a symmetric F.

For a share they are Papke and Wooldridge's (1996) quasi-likelihoods.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from betahat.models.likelihood.contract import Likelihood, Margin
from betahat.models.likelihood.expectations import Expectation, Probability
from betahat.numerics.arrays import Floats


@dataclass(frozen=True)
class BinaryLikelihood(Likelihood):
    label: str  # of what is predicted
    mean: float
    has_shares: bool = False

    is_inflated = True

    def margins(self, y: Floats) -> Sequence[Margin]:
        """A 1 wants the index high, and a 0 wants it low. A share wants both, and so holds it where it is."""
        return [np.where(y > 0, 1.0, 0.0)], [np.where(y < 1, -1.0, 0.0)]

    @property
    def expectations(self) -> Mapping[object, Expectation]:
        return {None: Probability(self.label, 1.0, self.loglik)}
