"""Score tests for adding functions of the fitted index to it: its square, or steps in it.

Absorbed effects are left out of those functions. Each is estimated from a few rows, and so holds their errors.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from betahat.estimation.diagnostics import Assumption, Check
from betahat.estimation.mean import Points
from betahat.inference.findings import Finding
from betahat.models.likelihood.diagnostics.moments import Efficient, MomentsOf, RowMoments, at_estimates, efficient
from betahat.models.likelihood.diagnostics.quasi import with_fitted_variance
from betahat.models.likelihood.diagnostics.verdicts import Words, by_covariance
from betahat.models.likelihood.indexes import IndexBlock
from betahat.models.likelihood.maximum import Maximum
from betahat.models.likelihood.mean import linear_indexes
from betahat.numerics.arrays import Floats
from betahat.numerics.histogram import Histogram, merge_each

Added = Callable[[int, Floats], Floats]  # from the number of an index and its values, the columns to add to it

_CONSTANT = 1e-8  # a spread in the index, in its own units, that is only rounding
_MOST_GROUPS = 10
_TO_A_GROUP = 6.0  # of information on the index, which for a logit is the variance of the number of 1s
_CLUSTERS_TO_A_GROUP = 5

_LINK = Words(
    "No sign of missing curvature.",
    "The functional form looks wrong: the square of the index helps to explain the outcome.",
    "Try squares, logs, splines or interactions of the regressors.",
)
_CALIBRATION = Words(
    "No sign that the probabilities are off.",
    "The probabilities are off: too high in some ranges, and too low in others.",
    _LINK.advice,
)


@dataclass(frozen=True, eq=False)
class IndexTests:
    fit: Maximum
    residuals_of: MomentsOf  # with nothing to test yet
    is_quasi: bool = False  # the model is of the mean alone, so a robust covariance leaves the variance open

    @cached_property
    def moments_of(self) -> MomentsOf:
        fit, residuals_of = self.fit, self.residuals_of
        if self.is_quasi and fit.covariance.is_robust:
            residuals_of = with_fitted_variance(fit, residuals_of)
        if not fit.formula.effects:
            return residuals_of
        (index,) = linear_indexes(fit.problem, fit.coefficients.known)
        values = fit.rows.whole("fixed effects").gather(lambda block: index.at(Points.of(block, None)).level.value)
        return partial(_with_index, residuals_of, values)

    @cached_property
    def _histograms(self) -> list[Histogram]:
        """By each index: Σ wΩ, Σ w²Ω, Σ w and Σ wη."""
        scores, unit = self.fit.scores, self.fit.problem.likelihood.units[0]
        return scores.blocks.fold(partial(_histograms, self.moments_of, scores.point, unit), merge_each)

    def adding(self, added: Added) -> Efficient:
        return efficient(self.fit, partial(_adding, self.moments_of, added))

    def _finding(self, added: Added, words: Words) -> Finding:
        spread = max(np.ptp(own.sums[3] / own.sums[2]) for own in self._histograms)
        if spread <= _CONSTANT * self.fit.problem.likelihood.units[0]:
            return Finding("Undefined, because the regressors give every row the same index.")
        return by_covariance(self.adding(added), self.fit.covariance, words)

    def link(self) -> Finding:
        """Pregibon's (1980) test. The index is centred, so that the units of an offset do not matter."""
        centres = [own.sums[3].sum() / own.sums[2].sum() for own in self._histograms]
        return self._finding(lambda e, index: np.square(index - centres[e])[None], _LINK)

    def calibration(self) -> Finding:
        """A dummy for each range of the index (Tsiatis, 1980), so Hosmer and Lemeshow's test with its true variance.

        The ranges hold equal information, not equal rows, and so none of them waits on a rare event.
        """
        boundaries = [own.boundaries(self._groups(own)) for own in self._histograms]

        def dummies(e: int, index: Floats) -> Floats:
            return np.asarray(boundaries[e].searchsorted(index) == np.arange(len(boundaries[e]) + 1)[:, None], float)

        return self._finding(dummies, _CALIBRATION)

    def _groups(self, histogram: Histogram) -> int:
        information, with_squared_weights = histogram.sums[:2].sum(axis=1)
        if self.fit.covariance.is_robust:
            information *= information / with_squared_weights
        by_clusters = self.fit.meat.df / _CLUSTERS_TO_A_GROUP / len(self._histograms)
        return int(np.clip(min(information / _TO_A_GROUP, by_clusters), 2, _MOST_GROUPS))

    def functional_form(self, *, of_probabilities: bool = False) -> Assumption:
        checks = {"link": Check("Link", self.link), "calibration": Check("Calibration", self.calibration)}
        return Assumption("Functional form", checks if of_probabilities else {"link": checks["link"]})


def _with_index(residuals_of: MomentsOf, values: Floats, block: IndexBlock, indexes: Sequence[Floats]) -> RowMoments:
    return residuals_of(block, indexes)._replace(indexes=[values[block.positions]])


def _adding(moments_of: MomentsOf, added: Added, block: IndexBlock, indexes: Sequence[Floats]) -> RowMoments:
    moments = moments_of(block, indexes)
    return moments._replace(tested=[(e, added(e, own)) for e, own in enumerate(moments.indexes)])


def _histograms(moments_of: MomentsOf, point: Floats, unit: float, block: IndexBlock) -> list[Histogram]:
    moments, weights = moments_of(block, at_estimates(point, block)), block.row_weights()
    each = block.observation_weights()
    pairs = ((own, weights * moments.covariance(e, e)) for e, own in enumerate(moments.indexes))
    return [Histogram.of(own / unit, np.array([known, each * known, weights, weights * own])) for own, known in pairs]
