"""The test of a likelihood against a larger one in which it is nested."""

import numpy as np
from scipy.linalg import block_diag

from betahat.inference.coefficients import Departure, Restrictions
from betahat.inference.tests import Test
from betahat.inference.wald import likelihood_ratio
from betahat.models.likelihood.maximum import Maximum
from betahat.models.likelihood.regressors import Regressors
from betahat.models.likelihood.tests import is_above, with_floor
from betahat.numerics.arrays import Floats
from betahat.postestimation.nesting import by_two_fits, by_wald, joint_factor, restrictions_between


def nested_test(small: Maximum, large: Maximum, hypothesis: str) -> Test | None:
    """By the likelihood ratio; or under a robust covariance, by Wald's test of what the smaller one leaves out."""
    inner, outer = small.problem, large.problem
    is_floor = type(inner.likelihood) is outer.likelihood.at_floor
    if not (is_floor or type(inner.likelihood) is type(outer.likelihood)) or set(inner.absorbed) != set(outer.absorbed):
        return None
    if large.restriction or large.meat.undefined or inner.likelihood.equations != outer.likelihood.equations:
        return None
    pairs = list(zip(inner.equations, outer.equations, strict=True))
    between = {pair: _between(*pair, large) for pair in dict.fromkeys(pairs)}
    found = [own for pair in pairs if (own := between[pair]) is not None]
    if len(found) < len(pairs):
        return None
    params = large.optimum.params
    ancillary = np.eye(len(outer.likelihood.ancillary))[len(inner.likelihood.ancillary) :]
    matrix = block_diag(*(own.R for own in found), ancillary)
    values = np.concatenate([*(own.r for own in found), np.zeros(len(ancillary))])
    if large.covariance.is_robust:
        restrictions = Restrictions(matrix, values)
        return None if small.restriction else by_wald(hypothesis, restrictions, params, large.bread, large.meat)
    if is_above(small.loglik, large.loglik):
        return None
    ratio = likelihood_ratio(large.loglik - small.loglik, large.parameters - small.parameters)
    if len(matrix) == ratio.df[0] and not is_floor:
        ratio = large.small_sample.scaled(ratio, Departure(matrix @ large.bread, matrix @ params - values))
    test = by_two_fits(hypothesis, "likelihood ratio", ratio, len(params))
    return with_floor(test) if is_floor else test


def _columns(regressors: Regressors) -> Floats:
    """The kept columns and the outcome, as rows of weights on a block's columns."""
    system = regressors.identified.system
    return np.eye(system.width)[system.columns]


def _between(small: Regressors, large: Regressors, fit: Maximum) -> Restrictions | None:
    """Those on an equation's coefficients that make it the smaller one, if there are any that do."""
    outer, inner = _columns(large), _columns(small)
    if small.reduction.nobs != large.reduction.nobs or len(inner) > len(outer):
        return None
    if (joint := joint_factor(large.reduction.raw, outer, small.reduction.raw, inner, fit.problem.absorbed)) is None:
        return None
    matrix, values = restrictions_between(joint, len(outer) - 1, len(outer) - len(inner))
    return Restrictions(matrix[:, large.hidden :], values)  # both have any intercept that has no coefficient
