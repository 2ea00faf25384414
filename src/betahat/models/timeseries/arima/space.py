"""The coordinates that the search moves in.

An autoregression's are the inverse hyperbolic tangents of its partial autocorrelations, so every point is stationary
(Jones, 1980). A moving average's are its own coefficients: reflecting a root in the unit circle leaves the likelihood
as it was, so a maximum on the circle is an ordinary one here, and a step across is reflected back.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from betahat.models.timeseries.arima.orders import Factor, Orders
from betahat.models.timeseries.arima.polynomials import from_partials, is_stable, reflected, to_partials
from betahat.numerics.arrays import Floats

_LARGEST_PARTIAL = 1 - 1e-9  # nearer to 1, the autocovariances are mostly rounding
_LARGEST_START = 0.995  # of an inverse root


@dataclass(frozen=True)
class Space:
    orders: Orders
    plain: frozenset[str] = frozenset()  # the factors that are restricted, and so are neither mapped nor reflected

    @cached_property
    def _mapped(self) -> list[Factor]:
        return [own for own in self.orders.factors if own.is_autoregressive and own.name not in self.plain]

    @cached_property
    def _reflected(self) -> list[Factor]:
        return [own for own in self.orders.factors if not own.is_autoregressive and own.name not in self.plain]

    def coefficients(self, points: Floats) -> Floats:
        """Row by row."""
        coefficients = points.copy()
        for factor in self._mapped:
            coefficients[:, factor.places] = from_partials(np.tanh(points[:, factor.places]) * _LARGEST_PARTIAL)
        return coefficients

    def point(self, coefficients: Floats) -> Floats:
        """A start from any coefficients, with their roots moved off the circle and out of it."""
        point = coefficients.copy()
        for factor in self._reflected:
            point[factor.places] = reflected(coefficients[factor.places], _LARGEST_START)
        for factor in self._mapped:
            partials = to_partials((-reflected(-coefficients[factor.places], _LARGEST_START)).tolist())
            point[factor.places] = [math.atanh(own) for own in partials] if partials else 0.0
        return point

    def invertible(self, point: Floats) -> Floats:
        """The point that has the same likelihood, and no moving-average root inside the circle. It is overwritten."""
        for factor in self._reflected:
            if sum(map(abs, own := point[factor.places].tolist())) > 1:
                order = max(lag for lag, value in enumerate(own, 1) if value)  # that of a smaller model is kept
                point[factor.places][:order] = reflected(point[factor.places][:order])
        return point

    def largest_partial(self, point: Floats) -> float:
        """In size, of the partial autocorrelations that are mapped."""
        return math.tanh(max((float(np.abs(point[own.places]).max()) for own in self._mapped), default=0.0))

    def explosive(self, coefficients: Floats) -> list[int]:
        """The rows that are not stationary."""
        factors = [own for own in self.orders.factors if own.is_autoregressive and own.name in self.plain]
        return [j for j, row in enumerate(coefficients) if not all(is_stable(-row[own.places]) for own in factors)]
