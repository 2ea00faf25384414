"""Where the estimates are not normal even in large samples, and which tests are withheld there.

Roots that cancel leave their coefficients unidentified, and a t test then rejects a true value about half the time.
A moving-average root is estimated to be exactly on the circle with a probability that does not vanish (Davis and
Dunsmuir, 1996). And a hypothesis that puts a root there has a distribution like Dickey and Fuller's.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from betahat.errors import HypothesisError
from betahat.inference.allowance import Allowance
from betahat.inference.coefficients import Departure, Meat
from betahat.inference.safeguard import Safeguard
from betahat.inference.wald import Wald, standardise, wald
from betahat.models.timeseries.arima import advice
from betahat.models.timeseries.arima.likelihood import ArmaLikelihood
from betahat.models.timeseries.arima.maximum import Summit
from betahat.models.timeseries.arima.orders import Factor, Orders
from betahat.models.timeseries.arima.polynomials import is_stable
from betahat.models.timeseries.arima.roots import Root, Roots, without
from betahat.models.timeseries.arima.search import search
from betahat.models.timeseries.arima.series import Series
from betahat.models.timeseries.arima.small_samples import CAUSE, METHOD, Unbiased
from betahat.models.timeseries.reappraisal import Reappraisal, safeguard_of
from betahat.numerics.arrays import Floats, Integers
from betahat.numerics.triangular import norms

FLAT = "the likelihood is flat along some combination of the ARMA coefficients"
_CANCEL = "roots nearly cancel, which leaves the coefficients all but unidentified"
_ON_CIRCLE = "a root is on the unit circle, where the estimates are far from normal"
_UNIT_MA = "it puts a root on or beyond the unit circle, where the usual distributions fail"
_UNIT_AR = f"{_UNIT_MA}; bh.series tests for a unit root"
_AMPLE = 100  # times the length of the series' memory, for each parameter: with so many periods the bias is negligible
_SHORT = 8  # and with fewer than these, for each regressor, it tells on the forecasts
_SPANNED = 1e-6  # of a contrast's length, that may lie outside a span that holds it
_ROUNDING = 1e-7  # in a sum of coefficients that is 1


def _weights(rows: Floats, within: Floats) -> Floats | None:
    """Those that make each of the `rows` from the rows of `within`, if there are any."""
    lengths = np.where((lengths := norms(within.T)) > 0, lengths, np.inf)
    units = within / lengths[:, None]
    weights = np.linalg.lstsq(units.T, rows.T, rcond=None)[0].T
    return weights / lengths if (norms((rows - weights @ units).T) <= _SPANNED * norms(rows.T)).all() else None


@dataclass(frozen=True, eq=False)
class Irregularities:
    series: Series
    maximum: Summit
    # If the fit has restrictions, it finds the residual likelihood's top under them.
    restricted: Callable[[], Unbiased | None] | None

    @property
    def nobs(self) -> int:
        return self.series.data.nobs

    @cached_property
    def roots(self) -> Roots:
        return Roots.of(self.maximum.orders, self.maximum.arma, self.nobs)

    def _rows(self, factor: Factor) -> slice:
        first = len(self.maximum.slopes)
        return slice(first + factor.places.start, first + factor.places.stop)

    def _is_estimated(self, root: Root) -> bool:
        return self.maximum.is_flat or bool(self.maximum.bread[self._rows(root.factor)].any())

    @cached_property
    def cancelling(self) -> list[tuple[Root, Root]]:
        """Less those that restrictions have pinned."""
        if self.restricted:
            return [pair for pair in self.roots.cancelling if all(map(self._is_estimated, pair))]
        return self.roots.cancelling or self.roots.needless(self.maximum.orders, self.maximum.loglik, self._loglik_of)

    @np.errstate(all="ignore")
    def _loglik_of(self, orders: Orders) -> float:
        return search(ArmaLikelihood(self.series.data, orders)).value + self.series.constant

    @cached_property
    def _needed(self) -> tuple[Summit, Integers]:
        """The estimates less a pair of roots that cancel, and their places. Such a pair can carve a chance trough in
        the spectrum, just where the mean's error is read off."""
        maximum, count = self.maximum, len(self.maximum.slopes)
        lower = (
            without(maximum.orders, *self.cancelling[0]) if self.cancelling and not self.restricted else maximum.orders
        )
        kept = np.append(np.arange(count), count + lower.places_in(maximum.orders))
        return maximum._replace(orders=lower, params=maximum.params[kept], bread=maximum.bread[kept]), kept

    @cached_property
    def unbiased(self) -> Unbiased | None:
        """None where it would be the same, or so near as not to matter."""
        if not (self.maximum.regressors or self.maximum.orders.ma_degree):
            return None
        largest = max((abs(root.value) ** (1 / root.factor.step) for root in self.roots.roots), default=0.0)
        is_ample = self.nobs * (1 - largest) > _AMPLE * self.maximum.free and not self.causes
        if is_ample:
            return None
        return self.restricted() if self.restricted else Unbiased.of(self.series, self._needed[0])

    @property
    def more_persistent(self) -> Summit | None:
        """The residual likelihood's top, where the bias of the autoregression is enough to narrow far forecasts."""
        maximum = self.maximum
        if not (maximum.regressors and maximum.orders.ar_degree):
            return None
        memory = max(root.value.real for root in self.roots.roots if root.factor.is_autoregressive)
        if self.nobs * (1 - memory) > _SHORT * (maximum.regressors + 1) or self.unbiased is None:
            return None
        found = self.unbiased.maximum
        factors = [own for own in found.orders.factors if own.is_autoregressive]
        return found if all(is_stable(-found.arma[own.places]) for own in factors) else None

    @cached_property
    def _reappraisal(self) -> Reappraisal:
        assert self.unbiased is not None
        return self.unbiased.reappraisal(self.series, self._needed[0])

    @cached_property
    def causes(self) -> dict[Factor, str]:
        """Why each factor's coefficients have no tests, if so."""
        if self.maximum.is_flat:
            return dict.fromkeys(self.maximum.orders.factors, FLAT)
        causes = {root.factor: _ON_CIRCLE for root in self.roots.on_circle if self._is_estimated(root)}
        return causes | {root.factor: _CANCEL for pair in self.cancelling for root in pair}

    def unit_root(self, departure: Departure) -> Safeguard | None:
        """For a hypothesis that implies one. Its conventional p-value stands, but gives no verdict."""
        for factor in self.maximum.orders.factors:
            if self._implies_unit_root(factor, departure):
                return Safeguard("period", "", np.nan, cause=_UNIT_AR if factor.is_autoregressive else _UNIT_MA)
        return None

    def involves(self, departure: Departure, factors: Collection[Factor]) -> bool:
        """Whether a hypothesis is about any of their coefficients."""
        if self.maximum.is_flat:
            return bool(departure.contrasts[:, self.maximum.regressors :].any())
        others = np.ones(len(self.maximum.params), dtype=bool)
        for factor in factors:
            others[self._rows(factor)] = False
        return bool(factors) and _weights(departure.contrasts, self.maximum.bread[others]) is None

    def safeguard(self, meat: Meat, departure: Departure) -> Safeguard | None:
        """Where Wald's test fails. At an irregular estimate it has no p-value, and no interval."""
        for factor, cause in self.causes.items():
            if self.involves(departure, [factor]):
                return Safeguard("period", "", np.nan, single=True, cause=cause)
        return self.unit_root(departure) or self.corrected(meat, departure)

    def corrected(self, meat: Meat, departure: Departure, other: Wald | None = None) -> Safeguard | None:
        """Wald's test at the residual likelihood's top. A robust statistic is scaled as the classical one is.

        It stands beside the usual Wald test, or any `other` test of the same hypothesis.
        """
        contrasts, discrepancy, _ = departure
        if (unbiased := self.unbiased) is None or (matrix := _weights(contrasts, self.maximum.bread)) is None:
            return None
        try:
            usual = wald(meat, contrasts, discrepancy)
        except HypothesisError:
            return None
        if not (classical := float(np.square(standardise(contrasts, discrepancy)[1]).sum())):
            return None
        chi2, df, moved = unbiased.wald(self._reappraisal, matrix[:, self._needed[1]], discrepancy)
        F = usual.F * chi2 / classical
        return safeguard_of(other or usual, F, min(df, meat.df), METHOD, CAUSE, float(moved[0]))

    @np.errstate(all="ignore")
    def allowance(self, meat: Meat, contrasts: Floats) -> Allowance | None:
        """The intervals of that same test."""
        if self.unbiased is None:
            return None
        lengths = norms(self.maximum.bread.T)
        lengths[lengths == 0] = np.inf
        matrix = contrasts @ (np.linalg.pinv(self.maximum.bread / lengths[:, None]) / lengths)
        factor = norms(np.dot(contrasts, meat.root).T) / norms(contrasts.T)
        return self._reappraisal.allowance(matrix[:, self._needed[1]], factor, CAUSE)

    def _implies_unit_root(self, factor: Factor, departure: Departure) -> bool:
        """Whether the hypothesis fixes the polynomial's value at 1 or at −1, and at no more than 0."""
        rows = self._rows(factor)
        for end in (1.0, -1.0):
            powers = factor.sign * end ** np.arange(1, factor.order + 1)
            contrast = powers @ self.maximum.bread[rows]
            weights = _weights(contrast[None], departure.contrasts) if contrast.any() else None
            estimate = 1 + powers @ self.maximum.params[rows]
            if weights is not None and estimate - weights[0] @ departure.discrepancy < _ROUNDING:
                return True
        return False

    def guarded(self, meat: Meat) -> Meat:
        return replace(meat, safeguards=_Guard(self, meat.safeguards), allowances=self.allowance)

    def notes(self) -> list[str]:
        orders = self.maximum.orders
        notes = [advice.on_cancelling(ar, ma, orders) for ar, ma in self.cancelling]
        said = {root for pair in self.cancelling for root in pair}
        for roots, note in ((self.roots.on_circle, advice.on_circle), (self.roots.near_unit, advice.on_near_unit)):
            notes += [note(root, orders) for root in roots if root not in said and self._is_estimated(root)]
            said |= set(roots)
        if self.maximum.is_flat:
            notes.append("Other standard errors, and forecast intervals, take the ARMA coefficients as known.")
        return list(dict.fromkeys(notes))


@dataclass(frozen=True)
class _Guard:
    irregularities: Irregularities
    usual: Callable[[Meat, Sequence[Departure]], list[Safeguard | None]] | None

    def __call__(self, meat: Meat, departures: Sequence[Departure]) -> list[Safeguard | None]:
        usual = self.usual(meat, departures) if self.usual else [None] * len(departures)
        return [self.irregularities.safeguard(meat, own) or other for own, other in zip(departures, usual, strict=True)]
