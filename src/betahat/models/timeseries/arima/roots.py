"""The inverse roots of the four polynomials, and what about them upsets the usual inference."""

from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from betahat.display import numbers
from betahat.models.timeseries.arima.orders import Factor, Orders
from betahat.models.timeseries.arima.polynomials import inverse_roots
from betahat.numerics.arrays import Floats

# An inverse root within this much of the circle, over the length of the series, is on it as far as the data can tell.
_ON_CIRCLE = 0.25
# An autoregressive one is near it within this much: Dickey and Fuller's 5% point for n(ρ − 1), with a mean.
_NEAR_CIRCLE = 14.0
_LEAST_NEAR = 0.9  # in a short series that would take in every root
# Two roots cancel if taking both out would lower 2ℓ by less. With a true common factor the likelihood ratio is
# Andrews and Ploberger's (1996) supremum, which is below this about 95 times in 100.
_CANCELS = 7.0
_APART = 0.5  # roots further apart than this are not said to cancel, however short the series
_POWERS = np.arange(1, 257)  # that are summed; the rest of the sum is below its last term times their number
_REAL = 1e-3  # a double root comes out as a pair with a small imaginary part


class Root(NamedTuple):
    factor: Factor
    value: complex  # the λ of 1 − λB, or for a seasonal factor of 1 − λBˢ

    @property
    def is_real(self) -> bool:
        return abs(self.value.imag) < _REAL

    @property
    def is_positive(self) -> bool:
        return self.is_real and self.value.real > 0

    @property
    def text(self) -> str:
        real = numbers.decimals(self.value.real, 3)
        return real if self.is_real else f"{real} ± {numbers.decimals(abs(self.value.imag), 3)}i"


class Roots(NamedTuple):
    roots: list[Root]  # by factor, the largest first
    nobs: int

    @classmethod
    def of(cls, orders: Orders, coefficients: Floats, nobs: int) -> "Roots":
        found = []
        for factor in orders.factors:
            values = inverse_roots(factor.sign * coefficients[factor.places]).tolist()
            found += [Root(factor, own + 0j) for own in sorted(values, key=lambda own: (-abs(own), -own.imag))]
        return cls(found, nobs)

    @property
    def shown(self) -> list[Root]:
        """One of each complex pair."""
        return [root for root in self.roots if root.is_real or root.value.imag > 0]

    def _distance(self, root: Root) -> float:
        return (1 - abs(root.value)) * max(self.nobs / root.factor.step, 25)

    @property
    def on_circle(self) -> list[Root]:
        return [root for root in self.shown if self._distance(root) < _ON_CIRCLE]

    @property
    def near_unit(self) -> list[Root]:
        """The autoregressive ones that could be 1."""
        own = [root for root in self.shown if root.factor.is_autoregressive and root.is_positive]
        return [root for root in own if self._distance(root) < _NEAR_CIRCLE and abs(root.value) > _LEAST_NEAR]

    def pairs(self) -> list[tuple[float, Root, Root]]:
        """Each autoregressive root that is near a moving-average one, the nearest first, with about what they add to 2ℓ.

        The factor (1 − μB)/(1 − λB) has the log Σ (λᵏ − μᵏ)Bᵏ/k, and so adds n Σ |λᵏ − μᵏ|²/k².
        """
        found = []
        for ar, ma in product(self.shown, repeat=2):
            if ar.factor.is_autoregressive > ma.factor.is_autoregressive and ar.factor.step == ma.factor.step:
                weight = self.nobs * (1 if ar.is_real or ma.is_real else 2)
                if abs(ar.value - ma.value) < _APART:
                    gaps = np.abs(ar.value**_POWERS - ma.value**_POWERS) / _POWERS
                    found.append((weight * float(gaps @ gaps), ar, ma))
        return sorted(found, key=lambda pair: pair[0])

    @property
    def cancelling(self) -> list[tuple[Root, Root]]:
        return [(ar, ma) for gain, ar, ma in self.pairs() if gain < _CANCELS]

    def table(self) -> pd.DataFrame:
        values, steps = np.array([root.value for root in self.roots], complex), [own.factor.step for own in self.roots]
        with np.errstate(divide="ignore"):
            periods = np.where(values.imag == 0, np.nan, 2 * np.pi / np.abs(np.angle(values))) * steps
        columns = {"real": values.real, "imaginary": values.imag, "modulus": np.abs(values), "period": periods}
        return pd.DataFrame(columns, pd.Index([root.factor.name for root in self.roots], name="polynomial"))
