"""The columns of a pandas frame, by the text of their labels."""

from collections.abc import Hashable, Sequence
from typing import Any, cast

import numpy as np
import pandas as pd

from betahat.data.columns import Stored, is_plain
from betahat.data.labels import whole_numbers
from betahat.numerics.arrays import Floats

FEW_CELLS = 2**16  # so few take no time to copy
_FEWEST_TOGETHER = 4  # columns; fewer are quicker to fetch one by one


class Snapshot:
    """It copies no values, but copy-on-write keeps pandas' own edits to the frame from reaching it."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self.names = [key if isinstance(key, str) else str(key) for key in frame.columns.tolist()]
        self._places = {name: j for j, name in enumerate(self.names)}
        self._frame = frame.copy(deep=False)
        self._frame.columns = whole_numbers(0, len(self.names))  # pandas is quickest with these labels

    @property
    def index(self) -> "pd.Index[Any]":
        return self._frame.index

    def series(self, name: str) -> "pd.Series[Any]":
        return self._frame[self._places[name]]

    def fetch(self, names: Sequence[str]) -> dict[str, Stored]:
        places = {name: self._places[name] for name in names}
        is_few = len(places) >= _FEWEST_TOGETHER and len(self._frame) * len(self.names) <= FEW_CELLS
        floats = self._floats() if is_few else {}
        return {name: floats[j] if j in floats else _bare(self._frame[j]) for name, j in places.items()}

    def _floats(self) -> dict[Hashable, Floats]:
        """The float64 columns at one go, by place. A Series for each would take a quarter of a small fit."""
        floats = self._frame.select_dtypes(np.float64)  # given its dtype, pandas 3.0.0 would take float32 as well
        matrix = floats.to_numpy().T  # of objects, should pandas count a nullable column among them
        return dict(zip(floats.columns.tolist(), matrix, strict=True)) if matrix.dtype == np.float64 else {}

    def size(self) -> int:
        """In bytes, roughly."""
        others = [j for j, dtype in enumerate(self._frame.dtypes) if not is_plain(dtype)]
        return 8 * len(self._frame) * (len(self.names) - len(others)) + sum(self._frame[j].nbytes for j in others)


def _bare(series: "pd.Series[Any]") -> Stored:
    bare = is_plain(series.dtype) or isinstance(series.dtype, pd.CategoricalDtype)
    return cast(Stored, series.values) if bare else series
