"""Whether counts vary as their model says, and have as many zeros."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from betahat.display import numbers
from betahat.errors import DataError
from betahat.inference.findings import Finding, judged
from betahat.language.nodes import Chain, Number
from betahat.models.counts.distribution import at_most, information_on_alpha
from betahat.models.likelihood.diagnostics.moments import Efficient, RowMoments, at_estimates, efficient
from betahat.models.likelihood.diagnostics.verdicts import Words, last_is_zero, of_distribution
from betahat.models.likelihood.fit import LikelihoodFit
from betahat.models.likelihood.indexes import IndexBlock
from betahat.models.likelihood.tests import lr_test
from betahat.numerics.arrays import Floats
from betahat.numerics.derivatives import Derivatives

Leverage = Callable[[IndexBlock], Floats]

_FEW_EVENTS = 2.0  # the variance of a count, below which χ² is no guide to its tail
_LEAST_CHANCE = 1e-30  # so that a 0 which the model all but rules out still counts against it
_NEARLY_ALL = 1 - 1e-12  # of leverage

_AS_POISSON = "No sign that the variance differs from the mean."
_OVER = "The counts are overdispersed: they vary more than Poisson's would."
_UNDER = "The counts are underdispersed: they vary less than Poisson's would."
_HARMLESS = "Nothing, for the estimates and tests: they need only the mean to be right, since the covariance is robust."


def alpha_of(fit: LikelihoodFit) -> float:
    return float(fit.optimum.params[-1]) if fit.problem.likelihood.ancillary else 0.0


def residuals(alpha: float, block: IndexBlock, indexes: Sequence[Floats]) -> RowMoments:
    """The score of the index, (y − μ)/(1 + αμ). That of α is uncorrelated with it, and so takes no part."""
    mean = np.exp(indexes[0])
    variance = mean / (1 + alpha * mean)
    score = (block.y - mean) / (1 + alpha * mean)
    return RowMoments([score], lambda _, __: variance, [(0, block.indexes[0])], indexes[:1])


def _leverage(fit: LikelihoodFit) -> Leverage:
    """Of a Poisson fit: the share h of a row's variance that its own fitted mean takes up."""
    point, root, is_robust = fit.scores.point, fit.optimum.root, fit.covariance.is_robust
    try:
        absorbed = fit.effects.hat.diagonal if fit.effects else None
    except DataError as error:
        size = f"The Pearson dispersion is {numbers.number(pearson_dispersion(fit), 3)}"
        raise DataError(f"{size}, but the effects have too many levels for a test that allows for them.") from error

    def leverage(block: IndexBlock) -> Floats:
        places, columns, _ = block.indexes[0]
        weights = block.row_weights()
        own = weights * np.exp(at_estimates(point, block)[0]) * np.square(np.dot(root[places].T, columns)).sum(axis=0)
        own = own if absorbed is None else own + absorbed[block.positions]
        return np.asarray(np.clip(own / (block.row_counts() if is_robust else weights), 1 - _NEARLY_ALL, _NEARLY_ALL))

    return leverage


def _finding(fit: LikelihoodFit, moments: Efficient, words: Words, figures: dict[str, float]) -> Finding:
    """Where the moment is a count of rare events, Chebyshev's bound, 1/χ², is all that can be said of its tail."""
    found = of_distribution(moments, fit.covariance, words)
    if found.rejects and moments.left / fit.weight_of_a_row < _FEW_EVENTS:
        (chi2,) = np.square(moments.discrepancy(moments.contrasts())) / fit.weight_of_a_row
        why, pvalue = " So few counts bear on it that p is Chebyshev's bound.", max(1 / chi2, found.pvalue)
        found = judged("chi2", chi2, 1, min(pvalue, 1.0), words.fine + why, words.problem + why, words.advice)
    return replace(found, figures=figures)


def _squares(leverage: Leverage, block: IndexBlock, indexes: Sequence[Floats]) -> RowMoments:
    """(y − μ)² − y has the variance 2μ², and no correlation with y − μ. Fitting takes hμ from its mean."""
    moments, mean = residuals(0.0, block, indexes), np.exp(indexes[0])
    excess = np.square(block.y - mean) - block.y + leverage(block) * mean
    found = Derivatives.of(mean, [*moments.residuals, excess], [[mean], [0 * mean, 2 * mean * mean]])
    return RowMoments(found.first, found.second, moments.model, [], [(1, 0.5 / (1 + mean[None]))])


def pearson_dispersion(fit: LikelihoodFit) -> float:
    """Σ (y − μ)²/μ over the residual degrees of freedom."""
    point, rows = fit.scores.point, fit.nobs * fit.problem.mean_weight / fit.weight_of_a_row

    def squares(block: IndexBlock) -> Floats:
        mean = np.exp(at_estimates(point, block)[0])
        return np.divide(np.square(block.y - mean), mean, out=np.zeros(block.count), where=mean > 0)

    return float(fit.scores.blocks.mean(squares)[0]) * rows / max(rows - fit.parameters, 1)


def _dispersion(fit: LikelihoodFit, over: str, under: str) -> Finding:
    """Dean and Lawless's (1989) adjusted score test, at a Poisson fit.

    Cameron and Trivedi (1990) divide each row by 1 or by μ. Dividing by 1 + μ lets no extreme mean decide it alone.
    """
    moments, dispersion = efficient(fit, partial(_squares, _leverage(fit))), pearson_dispersion(fit)
    size = f" The Pearson dispersion is {numbers.number(dispersion, 3)}."
    problem, advice = (_OVER, over) if moments.is_positive else (_UNDER, under)
    return _finding(fit, moments, Words(_AS_POISSON + size, problem + size, advice), {"dispersion": dispersion})


def poisson_dispersion(fit: LikelihoodFit) -> Finding:
    if fit.covariance.is_robust:
        other = "" if fit.effects else " For the probability of each count, or a likelihood to compare, try negbin."
        return _dispersion(fit, _HARMLESS + other, _HARMLESS)
    cure = "The estimates stand, but the classical standard errors are too {}. Set vcov to HC1."
    return _dispersion(fit, cure.format("small"), cure.format("large"))


def negbin_dispersion(fit: LikelihoodFit) -> Finding:
    """Against Poisson: by the likelihood ratio where that is valid, and can show which way the variance departs."""
    if not fit.optimum.bread[-1].any():
        return Finding("Undefined, because the restriction fixes alpha.") if alpha_of(fit) else poisson_dispersion(fit)
    over = "Nothing, for the overdispersion: the negative binomial allows for it."
    under = "A negative binomial cannot vary so little. Use the method poisson, whose covariance is robust."
    if not alpha_of(fit):
        return _dispersion(fit, over, under)
    null = last_is_zero(fit)
    if fit.covariance.is_robust:
        return _dispersion(fit.restricted(null), over, under)
    test, fine = lr_test(fit, null), "No sign of overdispersion, so Poisson would do."
    return judged("LR chibar2", test.chi2, 1, test.pvalue, fine, _OVER, over)


def _zero_variance(log_chance: Floats) -> Floats:
    return np.asarray(np.maximum(-np.exp(log_chance) * np.expm1(log_chance), _LEAST_CHANCE))


def _poisson_zeros(leverage: Leverage, block: IndexBlock, indexes: Sequence[Floats]) -> RowMoments:
    """Given the total that fixes its mean, a count is binomial. So it is 0 with the chance (1 − h)^(μ/h)."""
    moments, mean, h = residuals(0.0, block, indexes), np.exp(indexes[0]), leverage(block)
    excess, zero = (block.y == 0) - np.exp(mean * np.log1p(-h) / h), np.exp(-mean)
    found = Derivatives.of(mean, [*moments.residuals, excess], [[mean], [-mean * zero, _zero_variance(-mean)]])
    return RowMoments(found.first, found.second, moments.model, [], [(1, np.ones((1, block.count)))])


def _negbin_zeros(information: Callable[[Floats], Floats], block: IndexBlock, indexes: Sequence[Floats]) -> RowMoments:
    """The covariance of [y = 0] with a score is P(0) times that score at 0."""
    log_zero, at_zero, _ = block.likelihood.loglik(none := np.zeros(block.count), indexes)
    scores, zero = block.likelihood.loglik(block.y, indexes).first, np.exp(log_zero)
    with_zeros = [zero * at_zero[0], zero * at_zero[1], _zero_variance(log_zero)]
    found = Derivatives.of(
        zero, [*scores, (block.y == 0) - zero], [[-at_zero[0]], [none, information(indexes[0])], with_zeros]
    )
    return RowMoments(found.first, found.second, list(enumerate(block.indexes)), [], [(2, np.ones((1, block.count)))])


def excess_zeros(fit: LikelihoodFit) -> Finding:
    """The number of zeros against that expected, as a conditional moment."""
    point, alpha, likelihood = fit.scores.point, alpha_of(fit), fit.problem.likelihood

    def zeros(block: IndexBlock) -> Floats:
        return np.array([block.y == 0, at_most(0, np.exp(at_estimates(point, block)[0]), alpha)])

    observed, expected = fit.scores.blocks.mean(zeros).tolist()
    if alpha:
        moments = efficient(fit, partial(_negbin_zeros, information_on_alpha(likelihood, alpha)))
    else:
        moments = efficient(fit, partial(_poisson_zeros, _leverage(fit)))
    shares = f"{observed:.1%} are 0, and {expected:.1%} are expected to be."
    figures = {"observed": observed, "expected": expected}
    if not moments.count:
        return Finding(f"Undefined, because the model leaves them no room to differ: {shares}", figures=figures)
    problem = f"There are too {'many' if moments.is_positive else 'few'} zeros for the model: {shares}"
    words = Words(f"No sign of excess zeros: {shares}", problem, _zeros_advice(fit, has_zeros=observed > 0))
    return _finding(fit, moments, words, figures)


def _zeros_advice(fit: LikelihoodFit, has_zeros: bool) -> str:
    y = fit.formula.outcome.node
    if not has_zeros:
        return (
            "If rows with a 0 were left out, put them back, or the estimates describe only the rest. If a 0 cannot "
            f"occur, model the count beyond the first, I({Chain((y, Number(1)), ('-',))})."
        )
    errors = "" if fit.covariance.is_robust else " Set vcov to HC1 for their errors."
    return (
        f"The chance of a 0 is off, but the estimates need only the mean to be right.{errors} If zeros arise in a way "
        f"of their own, also fit a logit of I({y} > 0)."
    )
