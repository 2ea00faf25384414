"""The prior and the posterior of one model under its restrictions, and the evidence that the data give it.

Restricting conditions the prior, and so the posterior too. The evidence is then the ratio of their kernels' integrals,
and the Bayes factor of any restriction is a ratio of two evidences. For equalities that is the Savage-Dickey ratio of
the posterior density to the prior's (Dickey, 1971).
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from betahat.estimation.restriction import Restriction, impose
from betahat.inference.compiler import Hypothesis
from betahat.inference.posterior import Chance
from betahat.models.bayes.kernel import Squares, flat_directions, moves_along, posterior_kernel, prior_kernel
from betahat.models.bayes.posterior import Distribution, Exact, exact
from betahat.models.bayes.prior import Prior
from betahat.models.bayes.region import Region, check_size
from betahat.models.bayes.truncated import Truncated
from betahat.numerics.arrays import Floats
from betahat.numerics.triangular import norms


class LogEvidence(NamedTuple):
    """The log marginal likelihood, less what does not depend on the prior."""

    value: float
    error: float  # from simulation


@dataclass(frozen=True, eq=False)
class Beliefs:
    data: Squares
    nobs: int  # less what absorbed effects take
    level_variance: float
    prior: Prior
    lengths: Floats  # for each coefficient, the reciprocal of a typical size. They only keep algebra free of units
    equalities: Restriction | None = None
    region: Region = ()

    @classmethod
    def of(cls, data: Squares, nobs: int, level_variance: float, prior: Prior) -> Self:
        lengths = norms(data.matrix)
        typical = math.sqrt((data.rest + prior.sigma.squares) / (nobs + prior.sigma.df))
        return cls(data, nobs, level_variance, prior, np.hypot(lengths / typical, 1 / prior.sds))

    @cached_property
    def flat(self) -> Floats:
        return flat_directions(self.prior, self.equalities, self.lengths)

    @cached_property
    def whole(self) -> Exact:
        """The posterior before any inequalities."""
        kernel = posterior_kernel(self.data, self.nobs, self.prior, self.flat, self.equalities)
        return exact(replace(kernel, level_variance=self.level_variance))

    @cached_property
    def posterior(self) -> Distribution:
        return Truncated(self.whole, self.region) if self.region else self.whole

    @property
    def chance(self) -> Chance:
        """The posterior probability that the inequalities had before they were imposed."""
        return self.posterior.chance if isinstance(self.posterior, Truncated) else Chance(0.0)

    def prior_with(self, flat: Floats) -> Exact:
        """With stand-ins for the flat prior in these directions."""
        return exact(prior_kernel(self.prior, flat, self.lengths, self.equalities))

    def with_equalities(self, hypothesis: Hypothesis) -> Self:
        return replace(self, equalities=impose(hypothesis, self.equalities, np.arange(len(self.lengths)), self.lengths))

    def with_region(self, region: Region) -> Self:
        if not region:
            return self
        check_size(self.region + region, region[-1].span)
        confined = replace(self, region=self.region + region)
        vars(confined)["whole"] = self.whole  # which inequalities leave as it is, and is costly for a wide model
        return confined

    def is_flat_in(self, gradients: Floats) -> bool:
        return bool(moves_along(gradients[:, : len(self.lengths)], self.flat).any())

    def with_proper_priors(self, flat: Floats) -> Region:
        """Any other inequality can move along a flat direction, and has the same prior chance whatever else holds."""
        return tuple(own for own in self.region if own.row is None or not moves_along(own.row[:-1], flat).any())

    def log_evidence(self, flat: Floats) -> LogEvidence:
        """Where the prior is flat in some directions, it is known only up to a constant, which `flat` fixes."""
        prior = self.prior_with(flat)
        value = self.whole.log_integral - prior.log_integral
        proper = self.with_proper_priors(flat)
        before = Truncated(prior, proper).chance if proper else Chance(0.0)
        return LogEvidence(
            value + self.chance.log - before.log, math.hypot(self.chance.relative_error, before.relative_error)
        )

    @property
    def has_prior_chance(self) -> bool:
        """Whether what `log_evidence` takes for the prior probability of the inequalities is right."""
        if any(own.row is None for own in self.region) and (self.flat.size or not self.prior.sigma.df):
            return False
        rows = [moves_along(own.row[:-1], self.flat) for own in self.region if own.row is not None]
        free = [row / np.linalg.norm(row) for row in rows if row.any()]
        if not free or np.linalg.matrix_rank(np.array(free)) == len(free):
            return True
        # Those on flat coefficients alone, such as 0 < x < 1, are independent of the rest too.
        moving = [own.row for own in self.region if own.row is not None and self.is_flat_in(own.row[None])]
        return self.equalities is None and not any(row[:-1][self.prior.is_normal].any() for row in moving)
