"""Names for the kinds of array that are passed around."""

from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array  # slow to import

Floats = NDArray[np.float64]
Complexes = NDArray[np.complex128]
Integers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Positions = slice | Integers
Sparse: TypeAlias = "csr_array[np.float64, tuple[int, int]]"

EPSILON = float(np.finfo(np.float64).eps)


def is_zero_or_one(values: Floats) -> Mask:
    return np.asarray((values == 0) | (values == 1))
