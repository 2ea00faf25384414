"""The Tobit: y = x'b + σu for a normal u, but a value at or beyond a limit is censored there (Tobin, 1958)."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from betahat.data.labels import level_text
from betahat.design.learning import Moments
from betahat.estimation.presentation import EquationForm
from betahat.models.censored.tobit.limits import CensoredMean, Limits
from betahat.models.likelihood.contract import Likelihood, Margin, Start
from betahat.models.likelihood.expectations import Expectation
from betahat.numerics.arrays import Floats
from betahat.numerics.derivatives import Derivatives
from betahat.numerics.normal import LOG_ROOT_2PI, normal_tail

NO_ERROR = 1e-7  # of the outcome's spread. A σ that has fallen so far is on its way to 0


@dataclass(frozen=True)
class TobitLikelihood(Likelihood):
    name: str  # of the outcome
    limits: Limits
    moments: Moments  # of the outcome, once it is held within them

    ancillary, spread_name, is_concave = ("sigma",), "sigma", False

    def loglik(self, y: Floats, indexes: Sequence[Floats]) -> Derivatives:
        """For r = (y − η)/σ, ℓ is ln Φ(r) at the left limit, ln Φ(−r) at the right, and ln φ(r) − ln σ between.

        With f for its part in r, the chain rule takes r_η = −1/σ and r_σ = −r/σ.
        """
        sigma, side = indexes[1], 1.0 * (y <= self.limits.left) - (y >= self.limits.right)
        r, is_seen, censored = (np.clip(y, *self.limits) - indexes[0]) / sigma, side == 0, np.flatnonzero(side)
        value, slope, bend = r * r / -2 - (LOG_ROOT_2PI + np.log(sigma)), -r, np.full(len(y), -1.0)
        tail = normal_tail(side[censored] * r[censored])
        value[censored], slope[censored], bend[censored] = tail.log_below, side[censored] * tail.mills, -tail.shrinkage
        in_scale, mixed, variance = slope * r + is_seen, bend * r + slope, sigma * sigma
        return Derivatives.of(
            value,
            [slope / -sigma, in_scale / -sigma],
            [[bend / variance], [mixed / variance, (mixed * r + in_scale) / variance]],
        )

    @property
    def spread(self) -> float:
        return math.sqrt(self.moments.squares / self.moments.weight)

    def start(self) -> Start:
        return Start([self.moments.mean], [self.spread])

    @property
    def units(self) -> Sequence[float]:
        return self.spread, self.spread

    def margins(self, y: Floats) -> Sequence[Margin]:
        """A censored row wants the index beyond its limit. Any other holds it where it is."""
        return [np.where(y > self.limits.left, 1.0, 0.0), 0.0], [np.where(y < self.limits.right, -1.0, 0.0), 0.0]

    def failure(self, ancillary: Floats) -> str:
        if ancillary[0] > NO_ERROR * self.spread:
            return ""
        return f"The regressors fit {self.name} exactly where it is not censored. Use fewer of them, or more rows."

    @property
    def expectations(self) -> Mapping[object, Expectation]:
        return {None: CensoredMean(f"E({self.name})", 0.0, self.limits)}

    @property
    def equation_form(self) -> EquationForm:
        bounds = [f"{'max' if side > 0 else 'min'}({level_text(limit)}, " for limit, side in self.limits.finite]
        return EquationForm(None, "".join(bounds), ")" * len(bounds), has_error=True)

    @property
    def scope(self) -> str:
        return (
            f"the density of the outcome, censored at {' and '.join(level_text(own) for own, _ in self.limits.finite)}"
        )
