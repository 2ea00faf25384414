"""Tests that hold their level where a cohort has few clusters, or only one.

Each cell has a coefficient, so the residuals of a cell of m clusters show only 1 − 1/m of their variance, however many
cohorts there are. The jackknife corrects that, unless m is 1. The pooled test then takes over.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from betahat.covariance.adjusted import crossing_effects
from betahat.covariance.grouping import Grouping
from betahat.covariance.jackknife import Jackknife, bonferroni
from betahat.data.labels import factorize
from betahat.design.whitening import Whitened
from betahat.inference.coefficients import Departure, Meat
from betahat.inference.distributions import Numbers
from betahat.inference.safeguard import Safeguard
from betahat.inference.wald import standardise
from betahat.models.events.cells import CohortCells
from betahat.models.events.pooled import PooledTests
from betahat.models.events.scores import CohortScores
from betahat.models.linear.scores import LinearScores
from betahat.numerics import threads
from betahat.numerics.arrays import Floats

_MOST_HIDDEN = 0.08  # of a variance; a 5% test that misses so much of it has a size of 6%


@dataclass(frozen=True, eq=False)
class SmallCohorts:
    """The safeguards of an event study, in place of the `usual` ones."""

    scores: CohortScores
    cells: CohortCells
    usual: Jackknife

    def __call__(self, meat: Meat, departures: Sequence[Departure]) -> list[Safeguard | None]:
        can_pool = all(grouping.unit == "cluster" for grouping in self.usual.groupings)
        if meat.adjust or not (can_pool or self.usual.is_affordable):  # CR2 and CR3 allow for leverage themselves
            found = dict(enumerate(self.usual(meat, departures)))
        else:
            few = self._screen.rest_on_few(departures)
            doubtful = {j: own for j, own in enumerate(departures) if j in few or self._hidden(own) > _MOST_HIDDEN}
            if not self.usual.is_affordable:
                return list(map(self._pooled(doubtful).get, range(len(departures))))
            found = dict(zip(doubtful, self.usual.of_each(meat, list(doubtful.values())), strict=True))
        if can_pool:
            found |= self._pooled({j: departures[j] for j, own in found.items() if own and own.single})
        return list(map(found.get, range(len(departures))))

    @cached_property
    def _screen(self) -> Jackknife:
        """Without the cost of the cells' leverage."""
        own = self.scores
        plain = LinearScores(own.reduction, own.system, own.basis, own.residuals, own.rss)
        return Jackknife(plain, self.usual.groupings)

    @cached_property
    def _pooled_tests(self) -> list[PooledTests]:
        return list(map(self._pooled_by, self.usual.groupings))

    def _pooled_by(self, grouping: Grouping) -> PooledTests:
        """They count the same fixed effects as the jackknife."""
        assert grouping.term is not None
        sets, uncounted = self.usual.counted_effects(grouping)
        return PooledTests(self.scores, grouping.term, crossing_effects(self.scores, grouping.term, sets), uncounted)

    def _pooled(self, departures: Mapping[int, Departure]) -> dict[int, Safeguard]:
        """Several restrictions are tested one by one. Of several ways of clustering, the most cautious decides."""
        if not (parts := [part for departure in departures.values() for part in departure.one_by_one()]):
            return {}
        ways = zip(*(tests(parts) for tests in self._pooled_tests), strict=True)
        tested = (max(own, key=lambda way: (way.single, way.pvalue)) for own in ways)
        by_place = {j: list(islice(tested, len(departure.discrepancy))) for j, departure in departures.items()}
        return {j: own[0] if len(own) == 1 else _together(own) for j, own in by_place.items()}

    def _hidden(self, departure: Departure) -> float:
        """The largest share of the variance of any direction that the residuals do not show."""
        contrasts, _ = standardise(departure.contrasts, departure.discrepancy)
        return float(np.linalg.eigvalsh(contrasts @ self._hidden_products @ contrasts.T)[-1])

    @cached_property
    def _hidden_products(self) -> Floats:
        """Σ h_i q_i q_i', where h_i is the share that the row's cluster has of its cohort's weight in that period."""
        matrix = self.scores.reduction.rows.whole("event()")
        sample, basis = matrix.sample, self.scores.combinations.basis
        cohorts, periods = (own[sample.rows()] for own in self.cells.places(sample.values))
        cells, weights = cohorts * len(self.cells.periods) + periods, sample.weights()
        shares = np.zeros(len(sample))
        for grouping in self.usual.groupings:
            own: Numbers
            if grouping.term is None:
                own = 1.0 if weights is None or sample.weighting.counts_rows else weights
            else:
                pairs = factorize(cells * grouping.count + sample.groups(grouping.term).codes).codes
                own = np.asarray(np.bincount(pairs, weights), dtype=np.float64)[pairs]
            shares = np.maximum(shares, own / np.bincount(cells, weights)[cells])

        def products(block: Whitened) -> Floats:
            weighted = (basis @ block.matrix) * np.sqrt(shares[block.positions])
            return np.asarray(weighted @ weighted.T)

        return np.asarray(matrix.fold(products, threads.add))


def _together(parts: list[Safeguard]) -> Safeguard:
    fewest = min(part.effective for part in parts)
    return bonferroni(Safeguard(parts[0].unit, parts[0].by, fewest), parts)
