"""The mean of a linear fit, and the errors about it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from betahat.estimation.absorbed_index import AbsorbedIndex, LeastSquaresEffects
from betahat.estimation.mean import Errors, LinearIndex
from betahat.inference.distributions import Numbers
from betahat.models.linear.regression import Regression
from betahat.numerics.effect_rows import EffectRows


def effects_of(fit: Regression) -> LeastSquaresEffects:
    assert fit.effects is not None
    return LeastSquaresEffects(fit.reduction.raw, fit.effects, fit.residual_weights)


def mean_of(fit: Regression) -> LinearIndex:
    name, params, columns = fit.formula.outcome.label, fit.coefficients.known, np.array(fit.written, dtype=np.intp)
    if fit.effects:
        return AbsorbedIndex(name, params, columns, effects_of(fit))
    return LinearIndex(name, params, columns)


@dataclass(frozen=True, eq=False)
class LinearErrors(Errors):
    fit: Regression

    @property
    def sigma(self) -> float:
        return self.fit.sigma

    def smearing(self, scale: float) -> float:
        """Duan's (1983) factor: the mean of the exponentiated residuals, weighted as the fit is."""
        residual = self.fit.residual_weights
        return float(self.fit.whitened.mean(lambda block: np.exp(scale * block.unweighted(residual)))[0])


def effects_variance(fit: Regression, groups: Sequence[EffectRows] | None) -> Numbers | None:
    """σ² d'(D'WD)⁻d, for a row's dummies d. A robust covariance cannot estimate it from the few rows of a level."""
    if (effects := fit.effects) is None:
        return 0.0
    if fit.covariance.is_robust:
        return None
    return fit.sigma**2 * (1 / fit.reduction.total_weight if groups is None else effects.hat.leverage(groups))
