"""Sums whose terms cancel. What rounding leaves of such a zero must not pass for a value."""

import numpy as np

from betahat.numerics.arrays import Floats

_CANCELLED = 1e-13  # of the terms of a sum; what a restricted fit imposes cancels to this


def clean_product(first: Floats, second: Floats, tolerance: float = _CANCELLED) -> Floats:
    """first @ second, with 0 for each entry that is under `tolerance` times the sizes of its terms."""
    product: Floats = first @ second
    product[np.abs(product) < tolerance * (np.abs(first) @ np.abs(second))] = 0
    return product
