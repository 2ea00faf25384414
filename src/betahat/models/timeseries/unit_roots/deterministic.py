"""What every test does to a series first: put it in standard units, and take out its mean or trend."""

import math
from typing import NamedTuple

import numpy as np

from betahat.errors import DataError, counted
from betahat.models.linear.rounding import CONSTANT_DATA
from betahat.models.timeseries.unit_roots.tables import FEWEST_OBSERVATIONS
from betahat.numerics.arrays import EPSILON, Floats
from betahat.numerics.triangular import thin_qr

TERMS = {"none": 0, "constant": 1, "trend": 2, "quadratic": 3}  # the powers of time that each choice of trend has
_ROUNDING = 16 * EPSILON  # of the largest value: what a few operations on the data leave in each


class ScaledSeries(NamedTuple):
    values: Floats  # by period, from the first that is observed to the last, and at most 2 in size
    noise: float  # the rounding in each
    present: int  # how many are not gaps
    exponent: int = 0  # the power of 2 that they were divided by

    @property
    def has_gaps(self) -> bool:
        return self.present < len(self.values)


def standardised(y: Floats, trend: str) -> ScaledSeries:
    """No test depends on the units, nor on the origin if there is a constant. Scaling by a power of 2 is exact."""
    missing = np.isnan(y)
    count = len(y) - int(np.count_nonzero(missing))
    if count <= FEWEST_OBSERVATIONS:
        raise DataError(
            f"The series has {counted(count, 'value')}, and a test for a unit root needs at least "
            f"{FEWEST_OBSERVATIONS + 1}. Use a longer one."
        )
    y = y[missing.argmin() : len(y) - missing[::-1].argmin()] if count < len(y) else y
    low, high = float(np.fmin.reduce(y)), float(np.fmax.reduce(y))
    size = max(-low, high)
    if math.isinf(size):
        raise DataError("The series has infinite values. Leave them out, or mark them as missing.")
    if high - low <= CONSTANT_DATA * size:
        raise DataError("The series is constant, so there is nothing to test. Check the column and the sample.")
    share, exponent = math.frexp(size)
    values = np.ldexp(y, -exponent)
    if TERMS[trend]:
        values -= values[0]
    return ScaledSeries(values, _ROUNDING * share, count, exponent)


def powers(places: Floats, length: int, trend: str) -> Floats:
    """A row for each deterministic term, with time running from −1 to 1 over `length` periods."""
    terms = np.ones((TERMS[trend], len(places)))
    for power in range(1, len(terms)):
        terms[power] = terms[power - 1] * (places * (2 / length) - 1)
    return terms


def detrended(y: Floats, trend: str) -> Floats:
    """The residuals from least squares on the deterministic terms. Gaps stay gaps."""
    if not TERMS[trend]:
        return y
    places = np.flatnonzero(~np.isnan(y))
    basis = thin_qr(powers(places.astype(float), len(y), trend).T)[0]
    residuals = y.copy()
    residuals[places] -= basis @ (y[places] @ basis)
    return residuals


def exact_rule() -> DataError:
    return DataError(
        "The series follows an exact rule, as a straight line or a repeating pattern does, so it has no random part "
        "to test. Check that it is the column you meant."
    )
