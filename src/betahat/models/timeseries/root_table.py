"""The table of a model's inverse roots."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from betahat.numerics.arrays import Complexes


def root_table(values: Complexes, steps: ArrayLike = 1) -> pd.DataFrame:
    """A complex root has a cycle of 2π/|arg λ| steps. `steps` is the periods in one: a season, for a seasonal root."""
    with np.errstate(divide="ignore"):
        periods = np.where(values.imag == 0, np.nan, 2 * np.pi / np.abs(np.angle(values))) * steps
    return pd.DataFrame({"real": values.real, "imaginary": values.imag, "modulus": np.abs(values), "period": periods})
