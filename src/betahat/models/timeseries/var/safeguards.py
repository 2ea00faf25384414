"""The tests that give a VAR's verdicts where F fails: under unit roots, and where least squares is too biased.

With unit roots, the sum of a series' lag coefficients is estimated at the rate n, and is not normal. A Wald test that
involves such a sum, as Granger's does, is then not F (Sims, Stock and Watson, 1990). Toda and Yamamoto's (1995) test
fits a spare lag and leaves it out of the hypothesis. No sum is then complete, and F holds whether the series are
stationary, integrated of order 1 or cointegrated.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from betahat.errors import DataError, HypothesisError
from betahat.inference.coefficients import Departure, Meat
from betahat.inference.distributions import f_pvalue
from betahat.inference.safeguard import Safeguard
from betahat.inference.wald import rescaled_wald, standardise
from betahat.models.timeseries.var.bias import bias_of
from betahat.models.timeseries.var.bootstrap import is_long
from betahat.models.timeseries.var.solved import SolvedVAR
from betahat.models.timeseries.var.spells import VarianceSafeguards
from betahat.numerics.arrays import Floats
from betahat.numerics.triangular import thin_qr

_ROOTS = "the series may have unit roots"
_BIASED = "least squares understates persistence in a sample this short"
_WITHIN = 1 - 1e-8  # the cosine between a hypothesis and a sum that it contains, less rounding
_DOUBT = {False: 1.0, True: 1.5}  # the error of a bias over its size, where roots are clearly below 1 and where not
# The noncentrality over √q. A bias of 0.4 standard errors makes a 5% test reject 7%.
# Near a root of 1, the bias may be twice what is seen.
_TOLERATED = {False: 0.16, True: 0.04}


@dataclass(frozen=True, eq=False)
class _Unbiased:
    """The tests of one fit, less its bias. That is itself estimated too near 0, so the variance allows for an error in
    it."""

    fit: SolvedVAR

    @cached_property
    def usual(self) -> VarianceSafeguards:
        return VarianceSafeguards(self.fit)

    @cached_property
    def _bias(self) -> Floats:
        """In the units of the scores."""
        fit = self.fit
        return np.zeros(len(fit.estimates.bread.T)) if is_long(fit) else fit.to_weights @ bias_of(fit).T.ravel()

    def _noncentrality(self, departure: Departure) -> float:
        shift = standardise(departure.contrasts, departure.contrasts @ self._bias)[1]
        return float(shift @ shift)

    def matters(self, departure: Departure) -> bool:
        """Not if every lag is 0, as in the test of all slopes, for then there is no persistence to understate."""
        q, tolerated = len(departure.contrasts), _TOLERATED[self.fit.is_persistent]
        return q < self.fit.dynamic.size and self._noncentrality(departure) > tolerated * math.sqrt(q)

    def tested(self, base: Safeguard, departure: Departure) -> Safeguard:
        meat, q = self.fit.estimates.meat, len(departure.contrasts)
        inflation = 1 + _DOUBT[self.fit.is_persistent] ** 2 * self._noncentrality(departure) / math.sqrt(q)
        departure = departure._replace(discrepancy=departure.discrepancy - departure.contrasts @ self._bias)
        try:
            own = self.usual(meat, [departure])[0] or rescaled_wald(base, meat, departure, meat.df)
        except HypothesisError:
            return base
        if math.isnan(own.pvalue):
            return own
        F, scale = own.F / inflation, math.sqrt(inflation)
        return replace(
            base, F=F, df=own.df, pvalue=f_pvalue(F, own.df), t=own.t / scale, std_error=own.std_error * scale
        )


@dataclass(frozen=True, eq=False)
class LagSafeguards:
    fit: SolvedVAR
    with_order: Callable[[int], SolvedVAR]

    def __call__(self, meat: Meat, departures: Sequence[Departure]) -> list[Safeguard | None]:
        usual = self._own.usual(meat, departures)
        if meat.undefined or not departures or (is_long(self.fit) and not self.fit.is_persistent):
            return usual
        found = self._under_unit_roots(departures) if self.fit.is_persistent else {}
        corrected = self._base("bias-corrected test", _BIASED)
        for j, own in enumerate(departures):
            if j not in found and self._own.matters(own):
                found[j] = self._own.tested(corrected, own)
        return [found.get(j, own) for j, own in enumerate(usual)]

    def _base(self, method: str, cause: str) -> Safeguard:
        return Safeguard("period", "", self.fit.nobs, method=method, cause=cause)

    @cached_property
    def _own(self) -> _Unbiased:
        return _Unbiased(self.fit)

    def _under_unit_roots(self, departures: Sequence[Departure]) -> dict[int, Safeguard]:
        """By place, for those that need one."""
        fit, contrasts, found = self.fit, [own.contrasts for own in departures], {}
        if is_long(fit):  # so that the bias is not worked out
            in_levels = self._base("", f"{_ROOTS}, under which t fails for the intercept and any trend")
            weights = enumerate(_each_times(contrasts, fit.to_weights))
            found = {j: in_levels for j, own in weights if fit.involved(own)[fit.deterministic].any()}
        bases = [standardise(own.contrasts, own.discrepancy)[0] for own in departures]
        sums = [j for j, own in enumerate(_each_times(bases, self._sums)) if j not in found and self._holds_a_sum(own)]
        if not sums:
            return found
        if self._longer is None:
            cause = f"{_ROOTS}, and the sample cannot carry the spare lag that a test then needs"
            return found | dict.fromkeys(sums, self._base("", cause))
        (longer, to_longer), base = self._longer, self._base("Toda-Yamamoto test", _ROOTS)
        for j, own in zip(sums, _each_times([contrasts[j] for j in sums], to_longer), strict=True):
            moved = Departure(own[:, :-1], departures[j].discrepancy + own[:, -1])
            found[j] = longer.tested(base, moved)
        return found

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
    def _longer(self) -> tuple[_Unbiased, Floats] | None:
        """The longer fit, and what takes a contrast to that fit's, and last to the change in its estimate."""
        fit, own = self.fit, self.fit.estimates
        try:
            longer = self.with_order(fit.order + 1)
            theirs = longer.estimates
        except DataError:
            return None
        lags = np.tile(np.arange(fit.order + 1) < fit.order, fit.count)
        shared = np.tile(np.append(np.ones(fit.history.exogenous, dtype=bool), lags), fit.count)
        if (theirs.dropped[shared] != own.dropped).any():
            return None
        changes = np.column_stack([theirs.bread[shared], theirs.known[shared] - own.known])
        return _Unbiased(longer), fit.to_weights @ changes


def _each_times(parts: Sequence[Floats], matrix: Floats) -> list[Floats]:
    """In one product, since a wide model tests thousands of coefficients."""
    return np.split(np.vstack(parts) @ matrix, np.cumsum([len(own) for own in parts[:-1]], dtype=np.intp))
