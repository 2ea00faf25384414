"""Tests that allow for spells of high variance, where the classical covariance does not.

Under ARCH a series' own lags are large just when its errors are, so their coefficients vary more than Σ ⊗ (X'X)⁻¹ says
(Gonçalves and Kilian, 2004). F is divided by the mean ratio of White's variance to the classical one, over orthonormal
contrasts of the hypothesis (Rao and Scott, 1981). For one restriction that is the test under HC2.
"""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from betahat.design.whitening import Whitened
from betahat.inference.coefficients import Departure, Meat
from betahat.inference.safeguard import Safeguard
from betahat.inference.wald import rescaled_wald, standardise
from betahat.models.timeseries.var.residual_tests import ResidualTests
from betahat.models.timeseries.var.solved import SolvedVAR
from betahat.numerics.arrays import EPSILON, Floats
from betahat.numerics.triangular import inverse

_CAUSE = "the errors have spells of high variance"
_TOLERATED = 1.2  # a ratio of variances at which a 5% test rejects 7%
_MOST_COEFFICIENTS = 1_000  # the work grows with their square


@dataclass(frozen=True, eq=False)
class VarianceSafeguards:
    """Under a robust covariance they are its own."""

    fit: SolvedVAR  # with no restrictions

    def __call__(self, meat: Meat, departures: Sequence[Departure]) -> list[Safeguard | None]:
        if guard := self.fit.estimates.meat.safeguards:
            return guard(meat, departures)
        return [self._tested(meat, own) if self._is_needed else None for own in departures]

    @cached_property
    def _is_needed(self) -> bool:
        fit = self.fit
        is_classical = not (fit.covariance.is_robust or fit.estimates.meat.undefined)
        return is_classical and fit.free_coefficients <= _MOST_COEFFICIENTS and ResidualTests(fit).has_spells

    @cached_property
    def _variance(self) -> Floats:
        """White's, of the scores."""
        fit, kept = self.fit, self.fit.kept[: -self.fit.count]
        inverted = inverse(fit.factor[: -fit.count, : -fit.count])

        def products(block: Whitened) -> Floats:
            basis = inverted.T @ block.matrix[kept]
            errors = fit.residual_weights @ block.matrix / np.sqrt(np.maximum(1 - (basis**2).sum(axis=0), EPSILON))
            scores = (errors[:, None] * basis).reshape(-1, block.count)
            return np.asarray(scores @ scores.T)

        to_scores = fit.to_weights[:, ~fit.estimates.dropped] @ np.kron(np.eye(fit.count), inverted)
        total: Floats = fit.reduction.rows.fold(products, operator.add)
        return np.asarray(to_scores @ total @ to_scores.T)

    def _tested(self, meat: Meat, departure: Departure) -> Safeguard | None:
        basis = standardise(departure.contrasts, departure.discrepancy)[0]
        if (ratio := float(np.vdot(basis @ self._variance, basis)) / len(basis) / float(meat.root) ** 2) <= _TOLERATED:
            return None
        base = Safeguard("period", "", self.fit.nobs, method="heteroskedasticity-robust test", cause=_CAUSE)
        return rescaled_wald(base, meat, departure, meat.df, 1 / ratio)
