"""The inverse roots of the four polynomials, and what about them upsets the usual inference."""

import math
from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from betahat.display import numbers
from betahat.models.timeseries.arima.orders import Factor, Orders
from betahat.models.timeseries.arima.polynomials import inverse_roots
from betahat.models.timeseries.root_table import root_table
from betahat.numerics.arrays import Floats

# An inverse root within this much of the circle, over the length of the series, is on it as far as the data can tell.
_ON_CIRCLE = 0.25
# An autoregressive one is near it within this much: Dickey and Fuller's 5% point for n(ρ − 1), with a mean.
_NEAR_CIRCLE = 14.0
_FEWEST_CYCLES, _FARTHEST_NEAR = 25, 0.1  # since in a short series those would take in far too much
# Two roots plainly cancel if their nearness suggests that they add less than the first of these to 2ℓ, and are plainly
# needed if it suggests more than the second. In between, the model without them is fitted.
_CANCELS, _NEEDED = 7.0, 100.0
# With a true common factor the likelihood ratio is a supremum over where that lies (Andrews and Ploberger, 1996). For a
# real root it is below this more than 9 times in 10, by simulation. A complex pair has n/2 frequencies to try as well.
_BY_CHANCE = 9.0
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

    def undoes_difference(self, orders: Orders) -> bool:
        """If it is on the circle."""
        differences = orders.d if self.factor.step == 1 else orders.D
        return not self.factor.is_autoregressive and self.is_positive and differences > 0

    @property
    def text(self) -> str:
        real = numbers.decimals(self.value.real, 3)
        return real if self.is_real else f"{real} ± {numbers.decimals(abs(self.value.imag), 3)}i"


def without(orders: Orders, *roots: Root) -> Orders:
    """Less each root, and its conjugate too if all are complex."""
    sizes = dict(zip(("ar", "ma", "sar", "sma"), orders.sizes, strict=True))
    for root in roots:
        sizes[root.factor.name] -= 1 if any(own.is_real for own in roots) else 2
    return orders.resized(*sizes.values())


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

    def _cycles(self, root: Root) -> float:
        """The length of the series, in the factor's own steps."""
        return max(self.nobs / root.factor.step, _FEWEST_CYCLES)

    @property
    def on_circle(self) -> list[Root]:
        return [root for root in self.shown if (1 - abs(root.value)) * self._cycles(root) < _ON_CIRCLE]

    @property
    def near_unit(self) -> list[Root]:
        """The autoregressive ones that could be 1."""
        own = [root for root in self.shown if root.factor.is_autoregressive]
        return [root for root in own if abs(1 - root.value) < min(_NEAR_CIRCLE / self._cycles(root), _FARTHEST_NEAR)]

    def pairs(self) -> list[tuple[float, Root, Root]]:
        """Autoregressive roots beside moving-average ones, the nearest first, with about what each pair adds to 2ℓ.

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

    def needless(self, orders: Orders, loglik: float, loglik_of: Callable[[Orders], float]) -> list[tuple[Root, Root]]:
        """The nearest pair that adds no more to the likelihood than chance would, if there is one."""
        for gain, ar, ma in self.pairs():
            bound = _BY_CHANCE + (0 if ar.is_real or ma.is_real else 2 * math.log(self.nobs))
            if gain < _NEEDED and 2 * (loglik - loglik_of(without(orders, ar, ma))) < bound:
                return [(ar, ma)]
        return []

    def table(self) -> pd.DataFrame:
        values, steps = np.array([root.value for root in self.roots], complex), [own.factor.step for own in self.roots]
        names = pd.Index([root.factor.name for root in self.roots], name="polynomial")
        return root_table(values, steps).set_axis(names)
