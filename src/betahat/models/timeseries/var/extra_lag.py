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
from betahat.numerics.arrays import Floats
from betahat.numerics.triangular import thin_qr

_CAUSE = "the series may have unit roots"
_WITHIN = 1 - 1e-8  # the cosine between a hypothesis and a sum that it contains, less rounding


@dataclass(frozen=True, eq=False)
class ExtraLag:
    fit: SolvedVAR
    with_order: Callable[[int], SolvedVAR]

    def __call__(self, meat: Meat, departures: Sequence[Departure]) -> list[Safeguard | None]:
        found = self.fit.usual_safeguards(meat, departures)
        if not departures or not self.fit.is_persistent:
            return found
        bases = [standardise(own.contrasts, own.discrepancy)[0] for own in departures]
        doubtful = [j for j, own in enumerate(_each_times(bases, self._sums)) if self._holds_a_sum(own)]
        if doubtful and self._longer is None:
            cause = f"{_CAUSE}, and the sample cannot carry the spare lag that a test then needs"
            return [replace(self._base, cause=cause) if j in doubtful else own for j, own in enumerate(found)]
        if doubtful and self._longer:
            meat, to_longer = self._longer
            for j, own in zip(
                doubtful, _each_times([departures[j].contrasts for j in doubtful], to_longer), strict=True
            ):
                found[j] = self._tested(meat, Departure(own[:, :-1], departures[j].discrepancy + own[:, -1]))
        return found

    @property
    def _base(self) -> Safeguard:
        return Safeguard("period", "", self.fit.nobs, method="Toda-Yamamoto test", cause=_CAUSE)

    @cached_property
    def _sums(self) -> Floats:
        """An orthonormal basis of the contrasts that add up all the lags of a series in an equation."""
        fit, bread = self.fit, self.fit.estimates.bread
        lags = bread.reshape(fit.count, len(fit.matrix), -1)[:, fit.history.exogenous :]
        return thin_qr(lags.reshape(fit.count**2, fit.order, -1).sum(axis=1).T)[0]

    def _holds_a_sum(self, cosines: Floats) -> bool:
        """If every lag is 0, as in the test of all slopes, there is no unit root."""
        if len(cosines) >= self.fit.dynamic.size:
            return False
        return bool(np.linalg.norm(cosines, 2 if len(cosines) > 1 else None) > _WITHIN)

    @cached_property
    def _longer(self) -> tuple[Meat, Floats] | None:
        """The longer fit's meat, and what takes a contrast to that fit's, and last to the change in its estimate."""
        fit, own = self.fit, self.fit.estimates
        try:
            longer = self.with_order(fit.order + 1).estimates
        except DataError:
            return None
        lags = np.tile(np.arange(fit.order + 1) < fit.order, fit.count)
        shared = np.tile(np.append(np.ones(fit.history.exogenous, dtype=bool), lags), fit.count)
        if (longer.dropped[shared] != own.dropped).any():
            return None
        return longer.meat, fit.to_weights @ np.column_stack([longer.bread[shared], longer.known[shared] - own.known])

    def _tested(self, meat: Meat, departure: Departure) -> Safeguard:
        try:
            if (few := meat.safeguard(departure)) is None:
                return rescaled_wald(self._base, meat, departure, meat.df)
        except HypothesisError:
            return self._base
        if math.isnan(few.pvalue):
            return few
        return replace(self._base, F=few.F, df=few.df, pvalue=few.pvalue, t=few.t, std_error=few.std_error)


def _each_times(parts: Sequence[Floats], matrix: Floats) -> list[Floats]:
    """In one product, since a wide model tests thousands of coefficients."""
    return np.split(np.vstack(parts) @ matrix, np.cumsum([len(own) for own in parts[:-1]], dtype=np.intp))
