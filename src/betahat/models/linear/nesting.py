"""The test of a linear model against a larger one in which it is nested."""

import numpy as np

from betahat.inference.tests import Test
from betahat.inference.wald import Wald
from betahat.language.trends import covers
from betahat.models.linear.regression import Regression
from betahat.numerics.arrays import Floats
from betahat.postestimation.nesting import by_two_fits, by_wald, joint_factor, restrictions_between


def _columns(fit: Regression) -> Floats:
    """The regressors and the outcome, as rows of weights on a block's columns."""
    system = fit.system
    return system.lift(np.eye(len(system.factor))[:, [*system.regressors, -1]]).T


def nested_test(small: Regression, large: Regression, hypothesis: str) -> Test | None:
    """Wald's test of R b = r in the larger model, for the R and r that turn it into the smaller one."""
    small_effects, effects = small.formula.effects, large.formula.effects
    if not all(covers(effects, own) for own in small_effects) or small.is_iv != large.is_iv or large.meat.undefined:
        return None
    joint = joint_factor(large.reduction.raw, _columns(large), small.reduction.raw, _columns(small), effects)
    if joint is None:
        return None
    if set(small_effects) != set(effects):
        return _by_sums_of_squares(small, large, hypothesis)
    between = restrictions_between(joint, len(large.solution.params), large.parameters - small.parameters)
    return by_wald(hypothesis, between, large.solution.params, large.bread, large.coefficients.meat)


def _by_sums_of_squares(small: Regression, large: Regression, hypothesis: str) -> Test | None:
    """F = (RSS₀ − RSS) / (q σ²). Absorbed effects have no covariance, so only this classical form can test them."""
    if large.is_iv or large.covariance.is_robust:
        return None
    q, k = large.parameters - small.parameters, len(large.solution.params)
    statistic = Wald((small.rss - large.rss) / q / large.sigma**2, (q, large.df_resid))
    return by_two_fits(hypothesis, "F, from the two RSS", statistic, k)
