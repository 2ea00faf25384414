"""What estimating the absorbed effects a adds to the error of a function of them, such as a marginal effect.

With its gradient c in a, and a following b, it misses by a further c'(D'HD)⁻D'g = u'g, for u = D(D'HD)⁻c. So u is one
more column of the scores, and under H it is orthogonal to the others.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.linalg import block_diag

from betahat.covariance.cluster import Cluster
from betahat.covariance.hc import HC
from betahat.design.effects import Effects
from betahat.inference.coefficients import Coefficients, Departure, Meat
from betahat.inference.distributions import Numbers
from betahat.inference.safeguard import Safeguard
from betahat.models.likelihood.absorbed.effects import EstimatedEffects
from betahat.models.likelihood.indexes import Index, IndexBlock
from betahat.models.likelihood.scores import LikelihoodScores
from betahat.numerics.arrays import Floats
from betahat.numerics.effect_rows import EffectRows

_DISTINCT = 1e-10  # of the largest eigenvalue among the u, past which a direction is only the solver's error


def obstacle(estimated: EstimatedEffects) -> str:
    fit, effects = estimated.fit, estimated.weighted
    covariance, sample = fit.covariance, estimated.problem.held.matrix.sample
    if not covariance.is_robust:
        return ""
    if nested := effects.nested_in(*map(sample.groups, covariance.groups)):
        return f"the effect of a level of {effects.terms[nested[0]]} rests on one cluster, which cannot show its error"
    if not (isinstance(covariance, Cluster) or covariance in (HC(0), HC(1))):
        return f"{covariance} does not cover the absorbed effects, as HC1 and cluster() do"
    if fit.expected_root and fit.small_sample.has_many_parameters:
        return "each effect has too few rows to show how much they vary"
    is_thin = replace(fit.coefficients, meat=fit.sandwich.meat).safeguards
    return "the fit rests on too few clusters or rows" if is_thin else ""


def variance(estimated: EstimatedEffects, groups: Sequence[EffectRows] | None) -> Numbers | None:
    """d'(D'HD)⁻d, for a row's dummies d. A robust covariance cannot estimate it from the few rows of a level."""
    if estimated.fit.covariance.is_robust:
        return None
    if groups is not None:
        return estimated.weighted.hat.leverage(groups)
    solved, _ = estimated.weighted.dummies.solve([own[:, None] for own in estimated.shares])
    return float(np.concatenate(estimated.shares) @ np.concatenate(solved)[:, 0])


@dataclass(frozen=True, eq=False)
class _Extended(LikelihoodScores):
    """The last columns belong to the absorbed effects, which are counted already, and have no leverage of their own."""

    extra: int = 0

    @property
    def lines(self) -> int:
        return 0

    @property
    def parameters(self) -> int:
        return super().parameters - self.extra


def with_uncertain_effects(
    estimated: EstimatedEffects, given: Coefficients, gradients: Mapping[int, Floats]
) -> Coefficients:
    if why := obstacle(estimated):
        return replace(given, meat=replace(given.meat, root=math.nan, undefined=why, adjust=None, safeguards=None))
    scores, effects = estimated.fit.scores, estimated.weighted
    c = np.column_stack(list(gradients.values()))
    solved, _ = effects.dummies.solve(np.split(c, np.cumsum(effects.dummies.counts)[:-1]))
    products = c.T @ np.concatenate(solved)  # u'Hu
    lengths = np.sqrt(products.diagonal())
    values, vectors = np.linalg.eigh(products / lengths / lengths[:, None])
    kept = values > _DISTINCT * values[-1]
    whiten = vectors[:, kept] / np.sqrt(values[kept]) / lengths[:, None]
    loadings, extra = np.zeros((len(given.params), whiten.shape[1])), whiten.shape[1]
    loadings[list(gradients)] = products @ whiten
    blocks = scores.blocks.map(partial(_extended, replace(effects, fitted=tuple(own @ whiten for own in solved))))
    root = block_diag(scores.root, np.eye(extra))
    extended = _Extended(
        scores.likelihood, blocks, scores.nobs, scores.mean_weight, np.zeros(len(root)), root, effects, extra=extra
    )
    meat = estimated.fit.covariance.meat(extended)
    if estimated.fit.expected_root:  # what else widens the slopes' tests is a bias, which cancels in an average
        meat = replace(meat, safeguards=partial(_as_for_slopes, estimated.fit.meat))
    return Coefficients(given.params, np.hstack([given.bread, loadings]), meat)


def _as_for_slopes(of_slopes: Meat, whole: Meat, departures: Sequence[Departure]) -> list[Safeguard | None]:
    """Each error is widened in the same proportion as the part of it that comes from the slopes."""

    def safeguard(departure: Departure) -> Safeguard | None:
        part = departure.contrasts[:, : len(np.atleast_2d(of_slopes.root))]
        if not (error := float(np.linalg.norm(np.dot(part, of_slopes.root)))):
            return None
        share = error / float(np.linalg.norm(np.dot(departure.contrasts, whole.root)))
        found = of_slopes.safeguard(Departure(part, departure.discrepancy * share))
        return found and replace(found, std_error=found.std_error / share)

    return list(map(safeguard, departures))


def _extended(effects: Effects, block: IndexBlock) -> IndexBlock:
    columns = np.vstack([block.indexes[0].columns, effects.in_rows(block.positions)])
    return replace(block, indexes=[Index(slice(len(columns)), columns)])
