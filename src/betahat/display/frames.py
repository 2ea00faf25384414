"""Results as pandas tables. Making an index of names takes longer than a small fit's arithmetic, so each is kept."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray


@lru_cache(maxsize=128)
def _kept(names: tuple[str, ...]) -> "pd.Index[str]":
    return pd.Index(names)


def index_of(labels: Sequence[Any]) -> "pd.Index[Any]":
    """The caller's own. Only text is kept, since as keys 1, 1.0 and True are one."""
    return _kept(tuple(labels)).view() if set(map(type, labels)) == {str} else pd.Index(list(labels))


def frame_of(columns: NDArray[np.float64], index: "pd.Index[Any]", names: Sequence[Any]) -> pd.DataFrame:
    """It takes over `columns`, which has a row for each name."""
    return pd.DataFrame(columns.T, index, index_of(names), copy=False)
