"""The wild cluster bootstrap with the null imposed, by the fast algorithm of Roodman, MacKinnon, Nielsen and Webb.

Each cluster is summarised once. A draw then costs a few small products, whatever the number of rows.
"""

from numbers import Integral

import numpy as np

from betahat.covariance.cluster import Cluster, cluster_sums
from betahat.covariance.contract import products
from betahat.design.rows import Block
from betahat.errors import HypothesisError, SpecError
from betahat.estimation.estimated import Estimated
from betahat.estimation.estimators import meat_of, scores_of
from betahat.inference.compiler import Hypothesis
from betahat.inference.results import Test, test_result
from betahat.inference.wald import standardise, wald
from betahat.numerics.arrays import Floats
from betahat.numerics.threads import spans

_VALUES = {"rademacher": np.array([-1.0, 1.0]), "webb": np.sqrt([1.5, 1, 0.5, 0.5, 1, 1.5]) * [-1, -1, -1, 1, 1, 1]}


def wild_test(fit: Estimated, hypothesis: Hypothesis, seed: int | None, draws: int, weights: str) -> Test:
    covariance = fit.plan.model.covariance.plain()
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
    if str(weights).lower() not in _VALUES or not isinstance(draws, Integral) or not 1 <= draws <= 10**8:
        raise SpecError('weights is "rademacher" or "webb", and draws is a whole number from 1 to 100,000,000.')
    if seed is not None and (not isinstance(seed, Integral) or seed < 0):
        raise SpecError("seed is a whole number from 0, or None for fresh draws.")
    scores = scores_of(fit.reduction, fit.system, fit.solution)
    meat = meat_of(scores, covariance)
    raw = hypothesis.restrictions.R @ fit.coefficients.bread
    observed = wald(meat, raw, hypothesis.discrepancy)
    contrasts, gap = standardise(raw, hypothesis.discrepancy)
    basis, q, effects = scores.weights.basis, len(gap), fit.reduction.effects
    # The residuals under the null, and then each contrast's direction in the data.
    series = np.vstack([scores.weights.residuals + gap @ contrasts @ basis, contrasts @ basis])
    across = effects.across(fit.rows.whole("fixed effects").sample.groups(covariance.ways[0])) if effects else None

    def summaries(block: Block) -> Floats:
        fitted = basis @ block.matrix
        return products(
            series @ block.matrix, fitted if across is None else np.vstack([fitted, across[:, block.positions]])
        )

    (sums,) = cluster_sums(fit.rows, covariance.ways, summaries)
    null_scores, *overlaps = sums.reshape(q + 1, -1, count := sums.shape[1])
    own, overlap = contrasts @ null_scores[: len(basis)], np.array(overlaps)

    def statistics(signs: Floats) -> Floats:
        refitted = own * signs[:, None] - np.tensordot(signs @ null_scores.T, overlap, (1, 1))
        shift = signs @ own.T
        if q == 1:
            return np.asarray(shift[:, 0] / np.sqrt(np.square(refitted[:, 0]).sum(axis=1)))
        spread = np.linalg.pinv(refitted @ refitted.transpose(0, 2, 1), hermitian=True)
        return np.asarray(np.einsum("bi,bij,bj->b", shift, spread, shift))

    values, random = _VALUES[weights.lower()], np.random.default_rng(seed)
    exhaustive = count < 64 and len(values) ** count <= draws
    total, actual = len(values) ** count if exhaustive else draws, float(statistics(np.ones((1, count)))[0])
    turn = {"<": np.negative, ">": np.positive, "!=": np.absolute}[hypothesis.alternative]
    extreme = 0
    for batch in spans(total, max(1, 2**18 // (count * q))):
        if exhaustive:
            picks = np.arange(batch.start, batch.stop)[:, None] // len(values) ** np.arange(count) % len(values)
        else:
            picks = random.integers(len(values), size=(batch.stop - batch.start, count))
        with np.errstate(all="ignore"):
            # Ties count: the draw that leaves the data as they are is as extreme as the data.
            extreme += np.count_nonzero(turn(statistics(values[picks])) >= turn(actual) - 1e-9 * abs(actual))
    pvalue = extreme / total if exhaustive else (extreme + 1) / (total + 1)
    how = f"all {total:,} draws" if exhaustive else f"{total:,} draws, seed {seed}"
    method = f"wild cluster bootstrap, null imposed, {weights.capitalize()} weights, {how}; {meat.label}"
    if q > 1:
        return test_result(hypothesis, method, observed, float(pvalue))
    t = float(np.copysign(observed.F**0.5, gap[0]))
    error = float(np.linalg.norm(raw @ meat.root))
    return test_result(
        hypothesis, method, observed, float(pvalue), t=t, estimate=float(hypothesis.rows[0].estimate), std_error=error
    )
