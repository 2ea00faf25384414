"""The columns of a pandas frame, by the text of their labels."""

from collections.abc import Iterable, Sequence
from typing import Any, cast

import numpy as np
import pandas as pd

from betahat.data.columns import Stored, is_plain
from betahat.data.labels import whole_numbers
from betahat.numerics.arrays import Floats

FEW_CELLS = 2**16  # so few take no time to copy
_FEWEST_TOGETHER = 6  # columns; fewer are quicker to fetch one by one than to pick out from those of other types


class Snapshot:
    """Copy-on-write keeps pandas' own edits to the frame from reaching it. Only a small frame's values are copied."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self.names = [key if isinstance(key, str) else str(key) for key in frame.columns.tolist()]
        self._places = {name: j for j, name in enumerate(self.names)}
        is_small = len(frame.index) * len(self.names) <= FEW_CELLS
        self._dtypes = frame.dtypes.tolist() if is_small else []
        # pandas takes Arrow's memory for immutable, and would not copy it.
        self.is_copy = is_small and pd.ArrowDtype not in map(type, self._dtypes)
        self._frame = frame.copy(deep=self.is_copy)
        self._frame.columns = whole_numbers(0, len(self.names))  # pandas is quickest with these labels

    @property
    def index(self) -> "pd.Index[Any]":
        return self._frame.index

    def series(self, name: str) -> "pd.Series[Any]":
        return self._frame[self._places[name]]

    def fetch(self, names: Sequence[str]) -> dict[str, Stored]:
        places = {name: self._places[name] for name in names}
        floats = self._floats(places.values()) if self.is_copy else {}
        return {name: floats[j] if j in floats else _bare(self._frame[j]) for name, j in places.items()}

    def _floats(self, wanted: Iterable[int]) -> dict[int, Floats]:
        """The float64 columns at one go, by place. A Series for each would take a quarter of a small fit."""
        places = [j for j, dtype in enumerate(self._dtypes) if type(dtype) is np.dtypes.Float64DType and dtype.isnative]
        if len(places) == len(self.names):
            return dict(enumerate(self._frame.to_numpy().T))
        if len(set(places).intersection(wanted)) < _FEWEST_TOGETHER:
            return {}
        return dict(zip(places, self._frame.take(places, axis=1).to_numpy().T, strict=True))

    def size(self) -> int:
        """In bytes, roughly."""
        others = [j for j, dtype in enumerate(self._frame.dtypes) if not is_plain(dtype)]
        return 8 * len(self._frame) * (len(self.names) - len(others)) + sum(self._frame[j].nbytes for j in others)


def _bare(series: "pd.Series[Any]") -> Stored:
    bare = is_plain(series.dtype) or isinstance(series.dtype, pd.CategoricalDtype)
    return cast(Stored, series.values) if bare else series
