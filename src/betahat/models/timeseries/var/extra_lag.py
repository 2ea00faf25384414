"""Toda and Yamamoto's (1995) test: fit one lag more than the model needs, and leave it out of the hypothesis.

Where the series have unit roots, the sum of a series' lag coefficients is estimated at the rate n, and is not normal.
A Wald test that involves such a sum, as Granger's does, is then not F (Sims, Stock and Watson, 1990). With a spare lag
no sum is complete, and F holds whether the series are stationary, integrated of order 1 or cointegrated.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from betahat.errors import DataError, HypothesisError
from betahat.inference.coefficients import Departure, Meat
from betahat.inference.safeguard import Safeguard
from betahat.inference.wald import rescaled_wald, standardise
from betahat.models.timeseries.var.solved import SolvedVAR
from betahat.numerics.arrays import Floats, Integers
from betahat.numerics.triangular import thin_qr

_CAUSE = "the series may have unit roots"
_WITHIN = 1 - 1e-8  # the cosine between a hypothesis and a sum that it contains, less rounding


@dataclass(frozen=True, eq=False)
class ExtraLag:
    fit: SolvedVAR
    with_order: Callable[[int], SolvedVAR]

    def __call__(self, meat: Meat, departures: Sequence[Departure]) -> list[Safeguard | None]:
        found = self.fit.usual_safeguards(meat, departures)
        if not self.fit.is_persistent:
            return found
        return [
            self._tested(own) if self._holds_a_sum(own) else other for own, other in zip(departures, found, strict=True)
        ]

    @cached_property
    def _sums(self) -> Floats:
        """An orthonormal basis of the contrasts that add up all the lags of a series in an equation."""
        fit, bread = self.fit, self.fit.estimates.bread
        lags = bread.reshape(fit.count, len(fit.matrix), -1)[:, fit.history.exogenous :]
        return thin_qr(lags.reshape(fit.count**2, fit.order, -1).sum(axis=1).T)[0]

    def _holds_a_sum(self, departure: Departure) -> bool:
        """If every lag is 0, as in the test of all slopes, there is no unit root."""
        if len(departure.discrepancy) >= self.fit.dynamic.size:
            return False
        cosines = standardise(departure.contrasts, departure.discrepancy)[0] @ self._sums
        return bool(np.linalg.norm(cosines, 2 if len(cosines) > 1 else None) > _WITHIN)

    @cached_property
    def _longer(self) -> SolvedVAR | None:
        try:
            return self.with_order(self.fit.order + 1)
        except DataError:
            return None

    @cached_property
    def _places(self) -> Integers:
        """Of each coefficient among those of the longer fit."""
        fit, exogenous = self.fit, self.fit.history.exogenous
        is_shared = np.append(np.ones(exogenous, dtype=bool), np.tile(np.arange(fit.order + 1) < fit.order, fit.count))
        return np.flatnonzero(np.tile(is_shared, fit.count))

    @cached_property
    def _unbread(self) -> Floats:
        """Takes contrasts back to the weights that a hypothesis puts on the coefficients that are kept."""
        estimates = self.fit.estimates
        return np.asarray(np.linalg.inv(estimates.bread[~estimates.dropped]), dtype=np.float64)

    def _tested(self, departure: Departure) -> Safeguard:
        own, base = (
            self.fit.estimates,
            Safeguard("period", "", self.fit.nobs, method="Toda-Yamamoto test", cause=_CAUSE),
        )
        if (
            self._longer is None
            or (longer := self._longer.estimates).dropped[places := self._places[~own.dropped]].any()
        ):
            return replace(base, cause=f"{_CAUSE}, and the sample cannot carry the spare lag that a test then needs")
        weights = departure.contrasts @ self._unbread
        moved = weights @ (longer.params[places] - own.params[~own.dropped])
        departure = Departure(weights @ longer.bread[places], departure.discrepancy + moved)
        try:
            if (few := longer.meat.safeguard(departure)) is None:
                return rescaled_wald(base, longer.meat, departure, longer.meat.df)
        except HypothesisError:
            return base
        if math.isnan(few.pvalue):
            return few
        return replace(base, F=few.F, df=few.df, pvalue=few.pvalue, t=few.t, std_error=few.std_error)
