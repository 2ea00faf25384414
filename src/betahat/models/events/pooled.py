"""A t test for an event study in which some cohort is a single cluster, whose own residuals are then all 0.

The residuals are taken from each period's average effect and not from the cohort's: u = e + D̃ν. Differences between
the cohorts' effects then count as noise, which is cautious. For an estimate whose error is z'ε, the variance is
Σ k_g (z_g'u_g)² over the clusters. As in Bell and McCaffrey (2002), k makes that unbiased and the degrees of freedom
are Satterthwaite's, both for independent errors. Then u = ε − Hε − (Q + B)Q'ε, where H is the hat matrix of the fixed
effects and B holds the deviations in the columns of Q. So

    a_gh = Cov(z_g'u_g, z_h'u_h) = [g = h] z_g'z_g − z_g'(H + QQ' − BB')z_h.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from betahat.covariance.adjusted import Crossing
from betahat.data.labels import Labels
from betahat.design.whitening import Whitened
from betahat.inference.coefficients import NEGLIGIBLE, Departure
from betahat.inference.distributions import t_pvalue
from betahat.inference.safeguard import Safeguard
from betahat.language.terms import Term
from betahat.models.events.deviations import NetCells
from betahat.models.events.scores import CohortScores
from betahat.numerics import threads
from betahat.numerics.arrays import Floats
from betahat.numerics.groups import group_sums
from betahat.numerics.loadings import Loading, Loadings, between_clusters, between_columns, dense

POOLED = "pooled test"

_LEAST_SEEN = 0.1  # of a cluster's variance, that its residuals must show to be scaled up
_MOST_UNSEEN = 0.05  # of the whole variance, that may lie in clusters which show less
_ALONE = 0.75  # of the whole variance; the others cannot vouch for a cluster that has more, such as a lone control
_SUMMED_AT_ONCE = 2**23  # numbers in the tables of one pass over the rows


@dataclass(frozen=True, eq=False)
class PooledTests:
    scores: CohortScores
    way: Term
    crossing: Crossing | None
    uncounted: int  # levels of effects too many to count in H, which take their degrees of freedom instead

    @cached_property
    def _clusters(self) -> Labels:
        return self.scores.reduction.rows.whole("event()").sample.groups(self.way)

    @cached_property
    def _deviations(self) -> NetCells:
        """Those in Q, and last those in the residual."""
        reduction, (basis, residuals, _) = self.scores.reduction, self.scores.combinations
        return reduction.dummies.net_cells(reduction.on_columns[:-1] @ np.vstack([basis, residuals]).T)

    def __call__(self, departures: Sequence[Departure]) -> Iterator[Safeguard]:
        """Each has one restriction."""
        contrasts = np.vstack([departure.contrasts for departure in departures])
        size = max(
            1, _SUMMED_AT_ONCE // max(2 * contrasts.shape[1] * len(self._clusters.levels), len(self._clusters.codes))
        )
        for some in threads.spans(len(departures), size):
            yield from map(self._test, departures[some], *self._sums(contrasts[some]))

    def _sums(self, contrasts: Floats) -> tuple[Floats, Floats]:
        """For each contrast: z, and [Q B u]_g'z_g with a row for each cluster."""
        clusters, deviations, (basis, residuals, _) = self._clusters, self._deviations, self.scores.combinations
        series = np.empty((len(contrasts), len(clusters.codes)))

        def of_block(block: Whitened) -> Floats:
            columns = np.vstack([own := basis @ block.matrix, deviations.within(block)])
            columns[-1] += residuals[0] @ block.matrix
            columns, shape = np.ascontiguousarray(columns.T), (len(clusters.levels), block.count)
            series[:, block.positions] = directions = contrasts @ own
            places = clusters.codes[block.positions], np.arange(block.count + 1)
            return np.array([sparse.csc_array((z, *places), shape) @ columns for z in directions])

        matrix = self.scores.reduction.rows.whole("event()")
        return series, matrix.fold(of_block, threads.add, at_least=len(clusters.levels))

    def _test(self, departure: Departure, z: Floats, sums: Floats) -> Safeguard:
        codes, count = self._clusters.codes, len(sums)
        own, deviated = np.hsplit(sums[:, :-1], 2)
        parts = [Loading(own), Loading(deviated, -np.eye(deviated.shape[1]))]  # of H + QQ' − BB'
        if self.crossing:
            parts += self.crossing.hat.loadings(z, codes, np.arange(count), self.crossing.first_nested)
        shares = group_sums(codes, count, np.square(z)[None])[0]
        seen = shares - sum(np.vecdot(dense(part.weigh(part.sums)), dense(part.sums)) for part in parts)  # a_gg
        base = Safeguard("cluster", str(self.way), float(shares.sum() ** 2 / (shares @ shares)))
        is_seen = seen > _LEAST_SEEN * shares
        if shares[~is_seen].sum() > _MOST_UNSEEN * shares.sum() or shares.max() > _ALONE * shares.sum():
            return replace(base, single=True)
        scales, total = np.divide(shares, seen, out=np.zeros(count), where=is_seen), float(shares[is_seen].sum())
        df = total**2 / _sum_of_squares(scales, shares, seen, parts)
        variance = scales @ np.square(sums[:, -1]) * shares.sum() / total * (1 + self.uncounted / self.scores.df_resid)
        if variance <= NEGLIGIBLE * self.scores.typical**2 * total:
            return base
        t = float(departure.discrepancy[0]) / (error := math.sqrt(variance))
        return replace(base, method=POOLED, F=t * t, df=(1, df), pvalue=float(t_pvalue(t, df)), t=t, std_error=error)


def _sum_of_squares(scales: Floats, shares: Floats, seen: Floats, parts: Loadings) -> float:
    """Σ k_g k_h a_gh², from the diagonal and the part of low rank."""
    scaled = [part._replace(sums=sparse.diags_array(scales) @ part.sums) for part in parts]
    between = between_clusters if len(scales) < sum(part.sums.shape[1] for part in parts) else between_columns
    products = between(scaled, parts)
    return float(np.square(scales) @ (shares * (2 * seen - shares)) + (products * products.T).sum())
