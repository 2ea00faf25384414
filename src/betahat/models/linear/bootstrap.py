"""The wild cluster bootstrap with the null imposed (Cameron, Gelbach and Miller, 2008).

A draw multiplies the null's residuals ẽ in cluster h by v_h and refits. For a contrast with direction x in the data,
the estimate then moves by Σ_g v_g x_g'ẽ_g, and cluster g's score becomes v_g x_g'ẽ_g − Σ_h v_h x_g'H_gh ẽ_h.
Each cluster is summarised once, so a draw costs a few small products, whatever the number of rows
(Roodman, MacKinnon, Nielsen and Webb, 2019).
"""

from collections.abc import Callable, Iterator
from functools import partial
from numbers import Integral
from typing import NamedTuple

import numpy as np

from betahat.covariance.adjusted import Crossing, crossing_effects
from betahat.covariance.cluster import Cluster
from betahat.covariance.sums import cluster_sums
from betahat.errors import HypothesisError, SpecError
from betahat.estimation.fitted import Resampling
from betahat.inference.coefficients import Meat
from betahat.inference.compiler import Hypothesis
from betahat.inference.distributions import Alternative, check_seed
from betahat.inference.tests import Test, test_result
from betahat.inference.wald import Wald, guarded_wald, standardise
from betahat.language.terms import Term
from betahat.models.linear.regression import Regression
from betahat.models.linear.scores import LinearScores, products
from betahat.numerics import loadings
from betahat.numerics.arrays import Floats
from betahat.numerics.threads import spans

# The equally likely values of v, of mean 0 and variance 1. Webb's (2023) six give few clusters more distinct draws.
_VALUES = {"rademacher": np.array([-1.0, 1.0]), "webb": np.sqrt([1.5, 1, 0.5, 0.5, 1, 1.5]) * [-1, -1, -1, 1, 1, 1]}
# The bootstrap copes with few clusters if they count about equally. With one that holds half the rows it rejects 20%.
_EVEN = 0.5  # the effective share of the clusters
_TIE = 1e-9  # the relative difference within which a draw is as extreme as the data
_MOST_DRAWS = 10**8  # p is then known to four decimals, and more would only take hours
_MOST_ENUMERATED = 63  # clusters; the patterns of more outnumber any draws, and are not worth counting
_BATCH_CELLS = 2**18  # so many stay in the cache
_MOST_PAIRED = 2_000  # clusters for which a matrix of all pairs is formed
_MOST_CELLS = 100_000_000  # in the clusters' summaries, which then take about 1 GB
_SUMS_TO_A_PASS = 256  # each is a column as long as a block while it is summed


class _Summaries(NamedTuple):
    scores: Floats  # x_g'ẽ_g, for each contrast and cluster
    refits: list[Callable[[Floats], Floats]]  # for each contrast: from draws of v, Σ_h v_h x_g'H_gh ẽ_h
    cells: int  # that one draw takes

    def statistics(self, draws: Floats) -> Floats:
        """For each draw, d'(Σ s_g s_g')⁺d, from its shift d and refitted scores s_g; for one contrast, the signed root.

        They lack the covariance's small-sample factor, which is the same in every draw.
        """
        refitted = self.scores * draws[:, None] - np.stack([refit(draws) for refit in self.refits], axis=1)
        shift = draws @ self.scores.T
        if len(self.scores) == 1:
            return np.asarray(shift[:, 0] / np.sqrt(np.square(refitted[:, 0]).sum(axis=1)))
        spread = np.linalg.pinv(refitted @ refitted.mT, hermitian=True)
        return np.asarray(np.einsum("bi,bij,bj->b", shift, spread, shift))


class _Draws(NamedTuple):
    """Every pattern of weights once, if there are no more of them than the draws asked for; or else random ones."""

    values: Floats
    clusters: int
    total: int
    is_exhaustive: bool
    seed: int | None

    @classmethod
    def of(cls, resampling: Resampling, clusters: int) -> "_Draws":
        values = _VALUES[resampling.weights.lower()]
        is_exhaustive = clusters <= _MOST_ENUMERATED and len(values) ** clusters <= resampling.draws
        total = len(values) ** clusters if is_exhaustive else resampling.draws
        return cls(values, clusters, total, is_exhaustive, resampling.seed)

    def batches(self, size: int) -> Iterator[Floats]:
        """Each has a row for each draw, and a column for each cluster."""
        base, random = len(self.values), np.random.default_rng(self.seed)
        for batch in spans(self.total, size):
            if self.is_exhaustive:  # the digits of the draw's number
                picks = np.arange(batch.start, batch.stop)[:, None] // base ** np.arange(self.clusters) % base
            else:
                picks = random.integers(base, size=(batch.stop - batch.start, self.clusters))
            yield self.values[picks]


def wild_test(fit: Regression, hypothesis: Hypothesis, resampling: Resampling) -> Test:
    covariance = _clusters_of(fit, hypothesis)
    _check_settings(resampling)
    scores, contrasts = fit.scores, hypothesis.restrictions.R @ fit.coefficients.bread
    meat = covariance.meat(scores)
    clusters = int(meat.df) + 1
    observed = _observed(meat, contrasts, hypothesis.discrepancy, clusters)
    summaries = _summarise(scores, covariance.ways[0], clusters, *standardise(contrasts, hypothesis.discrepancy))
    draws = _Draws.of(resampling, clusters)
    pvalue = _pvalue(summaries, draws, hypothesis.alternative)
    std_error = float(np.linalg.norm(np.dot(contrasts, meat.root))) if len(contrasts) == 1 else None
    return test_result(hypothesis, _method(resampling.weights, draws, meat), observed, pvalue, std_error)


def _clusters_of(fit: Regression, hypothesis: Hypothesis) -> Cluster:
    covariance = fit.covariance.plain()
    if fit.is_iv:
        raise HypothesisError('The wild bootstrap is for OLS fits. For IV, use method="ar".')
    if not isinstance(covariance, Cluster) or len(covariance.ways) != 1:
        raise HypothesisError(
            'The wild bootstrap resamples one set of clusters. Use fit.with_vcov("cluster(g)") first.'
        )
    if not hypothesis.linear:
        raise HypothesisError(
            "The wild bootstrap imposes the null, so that must be linear. Restate it, or use the Wald test."
        )
    return covariance


def _check_settings(resampling: Resampling) -> None:
    seed, draws, weights = resampling
    if str(weights).lower() not in _VALUES or not isinstance(draws, Integral) or not 1 <= draws <= _MOST_DRAWS:
        raise SpecError(f'weights is "rademacher" or "webb", and draws is a whole number from 1 to {_MOST_DRAWS:,}.')
    check_seed(seed)


def _check_size(restrictions: int, clusters: int, regressors: int) -> None:
    """One restriction takes no more memory than the fit's own covariance did, but each further one takes as much."""
    if restrictions > 1 and (cells := restrictions * clusters * regressors) > _MOST_CELLS:
        raise HypothesisError(
            f"The wild bootstrap of {restrictions:,} restrictions over {clusters:,} clusters would hold {cells:,} "
            f"numbers, and is limited to {_MOST_CELLS:,}. Use the Wald test, or test fewer at once."
        )


def _observed(meat: Meat, contrasts: Floats, discrepancy: Floats, clusters: int) -> Wald:
    """The sample's own statistic. It keeps a safeguard only where the clusters are too uneven for the bootstrap."""
    observed = guarded_wald(meat, contrasts, discrepancy)
    if (safeguard := observed.safeguard) and not safeguard.single and safeguard.effective > _EVEN * clusters:
        return observed._replace(safeguard=None)
    return observed


def _summarise(scores: LinearScores, way: Term, clusters: int, contrasts: Floats, discrepancy: Floats) -> _Summaries:
    """For orthonormal contrasts C on the basis Q: the directions are x = QC', and ẽ = e + QC'(Rb − r)."""
    basis, crossing = scores.combinations.basis, crossing_effects(scores, way)
    _check_size(len(contrasts), clusters, len(basis))
    width = len(basis) + (crossing.columns if crossing else 0)
    paired = clusters <= min(width, _MOST_PAIRED) and len(contrasts) * clusters * width <= _MOST_CELLS
    null_residuals = scores.combinations.residuals + discrepancy @ contrasts @ basis
    series = np.vstack([null_residuals, contrasts @ basis])
    null, *directions = _loadings(scores, way, clusters, series, crossing, factored=not paired)
    null_scores = contrasts @ null[0].sums.T
    if not paired:
        refits = [partial(loadings.combined, u=null, v=x) for x in directions]
        return _Summaries(null_scores, list(refits), max(null_scores.size, width))
    pairs = [loadings.between_clusters(null, x) for x in directions]
    return _Summaries(null_scores, [pair.__rmatmul__ for pair in pairs], null_scores.size)


def _loadings(
    scores: LinearScores, way: Term, clusters: int, series: Floats, crossing: Crossing | None, *, factored: bool
) -> list[list[loadings.Loading]]:
    """Of each series, given as weights on a block's columns: on the regressors, then on any effects that cross."""
    basis, rows = scores.combinations.basis, scores.reduction.rows

    def summed(some: Floats) -> Floats:
        (sums,) = cluster_sums(rows, [way], lambda block: products(some @ block.matrix, basis @ block.matrix))
        return sums.reshape(len(some), len(basis), clusters)

    passes = spans(len(series), max(2, _SUMS_TO_A_PASS // len(basis)))
    found = [[loadings.Loading(sums.T)] for some in passes for sums in summed(series[some])]
    if crossing is not None:
        matrix = rows.whole("fixed effects")
        codes = matrix.sample.groups(way).codes
        for parts, values in zip(found, matrix.gather(lambda block: series @ block.matrix), strict=True):
            parts += crossing.hat.loadings(values, codes, np.arange(clusters), crossing.first_nested, factored=factored)
    return found


def _pvalue(summaries: _Summaries, draws: _Draws, alternative: Alternative) -> float:
    """The share of draws that are at least as extreme as the data. To random draws, the data are added as one more."""
    actual = float(summaries.statistics(np.ones((1, draws.clusters)))[0])
    extremity = {"<": np.negative, ">": np.positive, "!=": np.absolute}[alternative]
    extreme = 0
    for batch in draws.batches(max(1, _BATCH_CELLS // summaries.cells)):
        with np.errstate(all="ignore"):
            # Ties count: the draw that leaves the data as they are is as extreme as the data.
            statistics = extremity(summaries.statistics(batch))
            extreme += int(np.count_nonzero(statistics >= extremity(actual) - _TIE * abs(actual)))
    return extreme / draws.total if draws.is_exhaustive else (extreme + 1) / (draws.total + 1)


def _method(weights: str, draws: _Draws, meat: Meat) -> str:
    made = f"all {draws.total:,} draws" if draws.is_exhaustive else f"{draws.total:,} draws, seed {draws.seed}"
    return f"wild cluster bootstrap, null imposed, {weights.capitalize()} weights, {made}; {meat.label}"
