"""The negative binomial: E(y) = μ = exp(x'b), and Var(y) = μ + αμ² (Cameron and Trivedi's NB2)."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import special

from betahat.design.blocks import Block
from betahat.design.rows import Rows
from betahat.errors import DataError
from betahat.language.vocabulary import Variable
from betahat.models.counts.fit import CountFit
from betahat.models.counts.poisson import CountLikelihood, PoissonLikelihood, read_count
from betahat.models.likelihood.contract import Start
from betahat.models.likelihood.estimator import LikelihoodEstimator, Reading
from betahat.models.likelihood.problem import Problem
from betahat.numerics.arrays import EPSILON, Floats
from betahat.numerics.derivatives import Derivatives
from betahat.numerics.remainders import log_remainder, stirling_remainder

_FAINT = 0.01  # an α that may be a lesser peak
_STARTING_ALPHA = (0.3, 5.0)  # at least and at most, since an outlier or an offset can make the guess wild


class NegativeBinomialLikelihood(CountLikelihood):
    ancillary, at_floor, is_concave = ("alpha",), PoissonLikelihood, False
    spread_name = "alpha"

    def loglik(self, y: Floats, indexes: Sequence[Floats]) -> Derivatives:
        """ℓ is its value at μ = y less half the deviance, a form that keeps its digits for any count and down to α = 0.

        With r = (y − μ)/(1 + αμ), d = αr and M = (ln(1 + d) − d)/d², half the deviance is
        y ln(y(1 + αμ) / μ(1 + αy)) − r(1 + dM). Its derivative is −r in η, and r²M in α.
        """
        mean, alpha = np.exp(indexes[0]), float(indexes[1][0])
        at_mean, at_y = 1 + alpha * mean, 1 + alpha * y
        r, scaled = (y - mean) / at_mean, mean / at_mean
        remainder, remainder_slope = log_remainder(alpha * r, at_y / at_mean)
        gap = np.where(y > 0, np.maximum((y - mean) / (mean * at_y), EPSILON - 1), 0)
        saturated, slope, bend = _saturated(y, alpha)
        value = saturated - y * np.log1p(gap) + r * (1 + alpha * r * remainder)
        first, in_mean = [r, slope - r * r * remainder], -scaled * at_y / at_mean
        if not alpha:  # the expected information (Lee, 1986), since at a boundary the observed one may be negative
            return Derivatives.of(value, first, [[in_mean], [np.zeros(len(y)), mean * mean / -2]])
        in_alpha = bend + r * r * (2 * remainder * scaled - r * remainder_slope / at_mean)
        return Derivatives.of(value, first, [[in_mean], [-scaled * r, in_alpha]])

    def constant(self, y: Floats) -> Floats:
        return np.asarray(special.xlogy(y, y) - y - special.gammaln(y + 1))

    def start(self) -> Start:
        return Start([math.log(self.mean)], [1.0])

    @property
    def units(self) -> Sequence[float]:
        """α matters once αμ is about 1."""
        return 1.0, 1 / max(self.mean, 1.0)

    @property
    def size(self) -> float:
        return min(self.mean, 1.0)

    def ladder(self, ancillary: Floats) -> Sequence[float]:
        """A few large counts that fit well can make a peak at 0, though the rest are overdispersed."""
        return () if ancillary[0] > _FAINT else (0.01, 0.1, 0.5, 2.5)

    def notes(self, ancillary: Floats) -> list[str]:
        if ancillary[0] > 0:
            return []
        return [
            f"{self.name} shows no overdispersion, so alpha is 0 and this is the Poisson model. If it varies less than "
            "that allows, the method poisson has the right standard errors."
        ]


def _saturated(y: Floats, alpha: float) -> Floats:
    """The part of ℓ at μ = y that depends on α, and its two derivatives: t(α/B) − t(α) − ½ ln B, for B = 1 + αy.

    That is from Stirling's formula for the gamma functions, whose remainder at 1/a is t(a).
    """
    most = int(y.max(initial=0))
    counts = np.arange(most + 1.0) if most < len(y) else y  # a table, where that is the shorter
    b = 1 + alpha * counts
    remainders = stirling_remainder(np.append(alpha / b, alpha))
    t, slope, bend = remainders[:, :-1]
    found = np.array(
        [
            t - np.log1p(alpha * counts) / 2,
            slope / b**2 - counts / (2 * b),
            bend / b**4 - 2 * counts * slope / b**3 + np.square(counts / b) / 2,
        ]
    )
    found -= remainders[:, -1:]
    return found if counts is y else found.take(y.astype(np.intp), axis=1)


class NegativeBinomial(LikelihoodEstimator):
    name, fitted = "negative binomial", CountFit
    alternative = "use the method poisson, which is right under any overdispersion"

    def read(self, outcome: Variable, rows: Rows[Block]) -> Reading:
        if not (extent := read_count(outcome, rows)).is_whole:
            raise DataError(
                f"A negative binomial is for counts, but {outcome.label} has fractions. For a rate, model the count "
                "with offset(log(exposure)). For an amount, use the method poisson.",
                outcome.node.span,
            )
        return Reading(NegativeBinomialLikelihood(outcome.label, extent.mean), rows)

    def guess(self, problem: Problem) -> Floats | None:
        """No slopes, and the α that the residuals of least squares suggest."""
        likelihood, point = problem.likelihood, problem.without_slopes()
        assert isinstance(likelihood, NegativeBinomialLikelihood)
        excess = problem.regressors.least_squares()[1] ** 2 - likelihood.mean
        point[-1] = np.clip(excess / likelihood.mean**2, *_STARTING_ALPHA)
        return problem.to_params @ point
