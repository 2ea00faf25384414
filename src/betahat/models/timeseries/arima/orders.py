"""The orders of φ(B) Φ(Bˢ) (1 − B)ᵈ (1 − Bˢ)ᴰ u = θ(B) Θ(Bˢ) ε, and the polynomials that its coefficients make."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from betahat.numerics.arrays import Floats, Integers


@dataclass(frozen=True)
class Factor:
    """One of φ, θ, Φ and Θ."""

    name: str
    places: slice = field(compare=False)  # of its coefficients, among those of all four
    order: int
    sign: float  # that they have in the polynomial
    step: int  # the lag of the first

    @property
    def is_autoregressive(self) -> bool:
        return self.sign < 0


class Orders(NamedTuple):
    p: int = 0
    d: int = 0
    q: int = 0
    P: int = 0
    D: int = 0
    Q: int = 0
    period: int = 1

    @property
    def sizes(self) -> tuple[int, int, int, int]:
        """In the order of the coefficients."""
        return self.p, self.q, self.P, self.Q

    def resized(self, p: int, q: int, seasonal_p: int, seasonal_q: int) -> "Orders":
        return Orders(p, self.d, q, seasonal_p, self.D, seasonal_q, self.period)

    @property
    def width(self) -> int:
        return self.p + self.q + self.P + self.Q

    @property
    def ar_degree(self) -> int:
        return self.p + self.P * self.period

    @property
    def ma_degree(self) -> int:
        return self.q + self.Q * self.period

    @property
    def ar_lags(self) -> list[int]:
        """Those at which φ(B) Φ(Bˢ) has a term, from 0."""
        return sorted({i + j * self.period for i in range(self.p + 1) for j in range(self.P + 1)})

    @property
    def lost(self) -> int:
        """The periods that differencing takes."""
        return self.d + self.D * self.period

    @property
    def is_seasonal(self) -> bool:
        return bool(self.P or self.D or self.Q)

    @property
    def factors(self) -> tuple[Factor, ...]:
        """Those that have coefficients."""
        return _factors(self)

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(f"{factor.name}[{lag + 1}]" for factor in self.factors for lag in range(factor.order))

    @property
    def text(self) -> str:
        seasonal = f"({self.P},{self.D},{self.Q})[{self.period}]" if self.is_seasonal else ""
        return f"ARIMA({self.p},{self.d},{self.q}){seasonal}"

    @property
    def method(self) -> str:
        """As a user asks for it."""
        seasonal = f", seasonal=c({self.P}, {self.D}, {self.Q}), period={self.period}" if self.is_seasonal else ""
        return f"arima({self.p}, {self.d}, {self.q}{seasonal})"

    def places_in(self, larger: "Orders") -> Integers:
        """Of these coefficients, among those of a model with no lower order."""
        return _places(self.sizes, larger.sizes)

    def polynomials(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """φ(B) Φ(Bˢ) and θ(B) Θ(Bˢ) in rising powers, for each row of coefficients."""
        p, q, seasonal_ma = self.p, self.q, self.width - self.Q
        ar = _product(-coefficients[:, :p], -coefficients[:, p + q : seasonal_ma], self.period)
        return ar, _product(coefficients[:, p : p + q], coefficients[:, seasonal_ma:], self.period)

    @property
    def differencing(self) -> Floats:
        """(1 − B)ᵈ (1 − Bˢ)ᴰ in rising powers."""
        polynomial = np.ones(1)
        for lag in [1] * self.d + [self.period] * self.D:
            polynomial = np.append(polynomial, np.zeros(lag)) - np.append(np.zeros(lag), polynomial)
        return polynomial

    def differenced(self, values: Floats) -> Floats:
        """Along the last axis."""
        for lag in [1] * self.d + [self.period] * self.D:
            values = values[..., lag:] - values[..., :-lag]
        return values


@lru_cache(maxsize=512)
def _factors(orders: Orders) -> tuple[Factor, ...]:
    kinds = ("ar", -1.0, 1), ("ma", 1.0, 1), ("sar", -1.0, orders.period), ("sma", 1.0, orders.period)
    factors, first = [], 0
    for (name, sign, step), size in zip(kinds, orders.sizes, strict=True):
        factors += [Factor(name, slice(first, first + size), size, sign, step)] if size else []
        first += size
    return tuple(factors)


@lru_cache(maxsize=512)
def _places(sizes: tuple[int, ...], larger: tuple[int, ...]) -> Integers:
    return np.array([sum(larger[:j]) + lag for j, size in enumerate(sizes) for lag in range(size)], dtype=np.intp)


def _product(regular: Floats, seasonal: Floats, period: int) -> Floats:
    """(1 + Σ aᵢBⁱ)(1 + Σ bⱼBʲˢ), row by row."""
    (count, order), seasons = regular.shape, seasonal.shape[1]
    product = np.zeros((count, order + seasons * period + 1))
    product[:, 0], product[:, 1 : order + 1] = 1.0, regular
    if seasons:
        first = product[:, : order + 1].copy()
        for j in range(1, seasons + 1):
            product[:, j * period : j * period + order + 1] += seasonal[:, j - 1 : j] * first
    return product
