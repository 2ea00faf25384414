"""The test that stands in for the conventional one when a map holds few neighbourhoods of Conley's cutoff.

If the places have the shares t_i of a direction, it rests on G* = 1 / Σ K_ij t_i t_j independent neighbourhoods. With
so many clusters, the covariance would have a bias of 1 − 1/G* and G* − 1 degrees of freedom.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from betahat.covariance.grouping import Concentration, DirectionShares, Grouping
from betahat.covariance.jackknife import Jackknife, most_cautious, standard
from betahat.covariance.persistence import LEAST_SHARE
from betahat.covariance.scores import ScoreBlock
from betahat.covariance.sums import cluster_sums
from betahat.design.rows import Rows
from betahat.errors import ChangedDataError, DataError, HypothesisError
from betahat.inference.coefficients import Departure, Meat
from betahat.inference.safeguard import Safeguard
from betahat.inference.wald import rescaled_wald
from betahat.numerics.arrays import Floats

if TYPE_CHECKING:
    from betahat.numerics.sphere import Neighbours

_CAUSE = "Bartlett's kernel discounts correlation that the errors show within its cutoff"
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


@dataclass(frozen=True, eq=False)
class SpatialGuard(Jackknife):
    """A kernel that tapers holds only part of the correlation within its cutoff. Where the uniform one finds clearly
    more, its test decides."""

    untapered: Callable[[], Meat] | None = None

    def __call__(self, meat: Meat, departures: Sequence[Departure]) -> list[Safeguard | None]:
        pairs = zip(super().__call__(meat, departures), departures, strict=True)
        return [most_cautious([own for own in (few, self._in_full(meat, one)) if own]) for few, one in pairs]

    @cached_property
    def _uniform(self) -> Meat | None:
        try:
            return self.untapered() if self.untapered else None
        except ChangedDataError:
            raise
        except DataError:  # it joins every pair
            return None

    def _in_full(self, meat: Meat, departure: Departure) -> Safeguard | None:
        if (uniform := self._uniform) is None:
            return None
        contrasts, plain = standard(departure).on_scores, Departure(departure.on_scores, departure.discrepancy)
        own, whole = (np.square(np.dot(contrasts, each.root)).sum() for each in (meat, uniform))
        if own >= LEAST_SHARE * whole:
            return None
        base = Safeguard(
            "neighbourhood", "", self.groupings[0].count, method="test with the uniform kernel", cause=_CAUSE
        )
        try:
            found = uniform.safeguard(plain) or rescaled_wald(base, uniform, plain, uniform.df)
        except HypothesisError:  # so many restrictions are more than it can carry
            return None
        return None if np.isnan(found.pvalue) else replace(found, method=base.method, cause=base.cause)

    def _is_affordable(self, grouping: Grouping) -> bool:
        """Neighbourhoods overlap, so none can be left out."""
        return False

    def _safeguard(
        self, grouping: Grouping, meat: Meat, departure: Departure, shares: DirectionShares
    ) -> Safeguard | None:
        found = super()._safeguard(grouping, meat, departure, shares._replace(squares=shares.overlap))
        return found and replace(found, unit="neighbourhood", by="")
