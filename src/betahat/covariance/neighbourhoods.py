"""The test that stands in for the conventional one when a map holds few neighbourhoods of Conley's cutoff.

If the places have the shares t_i of a direction, it rests on G* = 1 / Σ K_ij t_i t_j independent neighbourhoods. With
so many clusters, the covariance would have a bias of 1 − 1/G* and G* − 1 degrees of freedom.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from betahat.covariance.grouping import Concentration, DirectionShares, Grouping
from betahat.covariance.jackknife import Jackknife
from betahat.covariance.scores import ScoreBlock
from betahat.covariance.sums import cluster_sums
from betahat.design.rows import Rows
from betahat.inference.coefficients import Departure, Meat
from betahat.inference.safeguard import Safeguard
from betahat.numerics.arrays import Floats

if TYPE_CHECKING:
    from betahat.numerics.sphere import Neighbours

_ONE_NEIGHBOURHOOD = 0.9  # of a direction's pairs of places; with so many within the cutoff, they act as a single place


@dataclass(frozen=True, eq=False)
class Neighbourhoods(Grouping):
    """Places, of which those within the cutoff are correlated."""

    neighbours: "Neighbours" = field(kw_only=True)

    @property
    def reach(self) -> float:
        return self.count

    def concentration(self, rows: Rows[ScoreBlock], shares_of: Callable[[ScoreBlock], Floats]) -> Concentration:
        assert self.term is not None
        (shares,) = cluster_sums(rows, [self.term], shares_of)
        found, overlap = Concentration.of(shares), np.vecdot(shares, self.neighbours.folded(shares))
        is_one = overlap > _ONE_NEIGHBOURHOOD * shares.sum(axis=1) ** 2
        return found._replace(overlap=overlap, largest=np.where(is_one, 1.0, found.largest))


class SpatialGuard(Jackknife):
    def _is_affordable(self, grouping: Grouping) -> bool:
        """Neighbourhoods overlap, so none can be left out."""
        return False

    def _safeguard(
        self, grouping: Grouping, meat: Meat, departure: Departure, shares: DirectionShares
    ) -> Safeguard | None:
        found = super()._safeguard(grouping, meat, departure, shares._replace(squares=shares.overlap))
        return found and replace(found, unit="neighbourhood", by="")
