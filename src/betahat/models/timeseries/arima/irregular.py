"""Where the estimates are not normal even in large samples: what is said there, and which tests are withheld.

Roots that cancel leave their coefficients unidentified, and a t test then rejects a true value about half the time.
A moving-average root is estimated to be exactly on the circle with a probability that does not vanish (Davis and
Dunsmuir, 1996). And a hypothesis that puts a root there has a distribution like Dickey and Fuller's.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from betahat.inference.coefficients import Departure, Meat
from betahat.inference.safeguard import Safeguard
from betahat.models.timeseries.arima.maximum import Summit
from betahat.models.timeseries.arima.orders import Factor, Orders
from betahat.models.timeseries.arima.roots import Root, Roots
from betahat.numerics.arrays import Floats
from betahat.numerics.triangular import norms

FLAT = "the likelihood is flat along some combination of the ARMA coefficients"
_CANCEL = "roots nearly cancel, which leaves the coefficients all but unidentified"
_ON_CIRCLE = "a root is on the unit circle, where the estimates are far from normal"
_UNIT_AR = "H0 puts an autoregressive root on or beyond the unit circle, where the usual distributions fail; bh.series tests for a unit root"  # noqa: E501
_UNIT_MA = "H0 puts a moving-average root on or beyond the unit circle, where the usual distributions fail"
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
    maximum: Summit
    nobs: int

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
        return [pair for pair in self.roots.cancelling if all(map(self._is_estimated, pair))]

    @cached_property
    def causes(self) -> dict[Factor, str]:
        """Why each factor's coefficients have no tests, if so."""
        causes = {root.factor: _ON_CIRCLE for root in self.roots.on_circle if self._is_estimated(root)}
        return causes | {root.factor: _CANCEL for pair in self.cancelling for root in pair}

    def cause(self, departure: Departure) -> str:
        """Why a hypothesis has no test, if so."""
        maximum = self.maximum
        if maximum.is_flat:
            return FLAT if departure.contrasts[:, maximum.regressors :].any() else ""
        for factor in maximum.orders.factors:
            if self._implies_unit_root(factor, departure):
                return _UNIT_AR if factor.is_autoregressive else _UNIT_MA
        sound = np.ones(len(maximum.params), dtype=bool)
        for factor, cause in self.causes.items():
            sound[self._rows(factor)] = False
            if _weights(departure.contrasts, maximum.bread[sound]) is None:
                return cause
        return ""

    def _implies_unit_root(self, factor: Factor, departure: Departure) -> bool:
        """Whether the hypothesis fixes the polynomial's value at 1 or at −1, and at no more than 0."""
        rows = self._rows(factor)
        for end in (1.0, -1.0):
            powers = factor.sign * end ** np.arange(1, factor.order + 1)
            contrast = powers @ self.maximum.bread[rows]
            if contrast.any() and (weights := _weights(contrast[None], departure.contrasts)) is not None:
                if 1 + powers @ self.maximum.params[rows] - weights[0] @ departure.discrepancy < _ROUNDING:
                    return True
        return False

    def guarded(self, meat: Meat) -> Meat:
        return replace(meat, safeguards=_Guard(self, meat.safeguards)) if self.maximum.orders.width else meat

    def notes(self) -> list[str]:
        orders, notes = self.maximum.orders, []
        for ar, ma in self.cancelling:
            lower = _without(_without(orders, ar), ma)
            notes.append(
                f"The inverse roots {ar.text} of {ar.factor.name} and {ma.text} of {ma.factor.name} nearly cancel, so a "
                f"smaller model fits about as well. Try {lower.method}."
            )
        cancelled = [root for pair in self.cancelling for root in pair]
        on_circle = [root for root in self.roots.on_circle if root not in cancelled and self._is_estimated(root)]
        notes += [_on_circle(root, orders) for root in on_circle]
        for root in self.roots.near_unit:
            if root not in cancelled and root not in on_circle and self._is_estimated(root):
                notes.append(
                    f"The inverse root {root.text} of {root.factor.name} is too near 1 to tell from a unit root. If it is "
                    f"one, the standard errors mislead, above all that of a mean or trend: try {_differenced(root, orders)}."
                )
        if self.maximum.is_flat:
            notes.append("Other standard errors, and forecast intervals, take the ARMA coefficients as known.")
        return list(dict.fromkeys(notes))


@dataclass(frozen=True)
class _Guard:
    irregularities: Irregularities
    usual: Callable[[Meat, Sequence[Departure]], list[Safeguard | None]] | None

    def __call__(self, meat: Meat, departures: Sequence[Departure]) -> list[Safeguard | None]:
        usual = self.usual(meat, departures) if self.usual else [None] * len(departures)
        causes = map(self.irregularities.cause, departures)
        return [withheld(cause) if cause else own for cause, own in zip(causes, usual, strict=True)]


def withheld(cause: str) -> Safeguard:
    return Safeguard("period", "", np.nan, single=True, cause=cause)


def _without(orders: Orders, root: Root) -> Orders:
    sizes = dict(zip(("ar", "ma", "sar", "sma"), orders.sizes, strict=True))
    sizes[root.factor.name] -= 1 if root.is_real else 2
    return orders.resized(*sizes.values())


def _differenced(root: Root, orders: Orders, change: int = 1) -> str:
    """The method with a difference in place of the root, or with neither."""
    lower = _without(orders, root)
    return (
        lower._replace(d=orders.d + change) if root.factor.step == 1 else lower._replace(D=orders.D + change)
    ).method


def _on_circle(root: Root, orders: Orders) -> str:
    is_seasonal, fact = (
        root.factor.step > 1,
        f"The inverse root {root.text} of {root.factor.name} is on the unit circle",
    )
    if root.factor.is_autoregressive:
        if root.is_positive:
            return f"{fact}, so the series is not stationary. Try {_differenced(root, orders)}."
        return f"{fact}, so the series has a cycle that does not die away. If that is a season, model it as one."
    if root.is_positive and (orders.D if is_seasonal else orders.d):
        fixed = "season()" if is_seasonal else "trend()"
        return (
            f"{fact}, where it undoes a difference: the series may be differenced once too often. "
            f"Try {_differenced(root, orders, -1)}, with {fixed} in the formula if need be."
        )
    return f"{fact}: the likelihood is highest at the edge of invertibility. The orders may be too high for these data."
