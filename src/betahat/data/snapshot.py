"""The columns of a pandas frame, by the text of their labels."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
import pandas as pd

from betahat.data.columns import Stored, is_plain
from betahat.numerics.arrays import Floats

FEW_CELLS = 2**16  # so few take no time to copy
_FEWEST_TOGETHER = 4  # columns; fewer are quicker to fetch one by one


class Snapshot:
    """It copies no values, but copy-on-write keeps pandas' own edits to the frame from reaching it."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self.names = [key if isinstance(key, str) else str(key) for key in frame.columns.tolist()]
        self._places = {name: j for j, name in enumerate(self.names)}
        self._frame = frame.copy(deep=False)
        self._frame.columns = pd.RangeIndex(len(self.names))  # pandas is quickest with these labels

    def series(self, name: str) -> "pd.Series[Any]":
        return self._frame[self._places[name]]

    def fetch(self, names: Sequence[str]) -> dict[str, Stored]:
        floats = self._few_floats(names)
        return {name: floats[name] if name in floats else _bare(self.series(name)) for name in names}

    def _few_floats(self, names: Sequence[str]) -> dict[str, Floats]:
        """The float64 columns at one go, if they are short: a Series for each would take a quarter of a small fit."""
        frame = self._frame
        if len(names) < _FEWEST_TOGETHER or len(frame) * len(names) > FEW_CELLS:
            return {}
        dtypes = frame.dtypes.tolist()
        places = {name: self._places[name] for name in names}
        places = {name: j for name, j in places.items() if isinstance(dtypes[j], np.dtypes.Float64DType)}
        if len(frame) * len(dtypes) <= FEW_CELLS and all(is_plain(own) and own.kind != "b" for own in dtypes):
            matrix = frame.to_numpy().T
            return {name: matrix[j] for name, j in places.items()}
        return dict(zip(places, frame.take(list(places.values()), axis=1).to_numpy().T, strict=True))

    def size(self) -> int:
        """In bytes, roughly."""
        others = [j for j, dtype in enumerate(self._frame.dtypes) if not is_plain(dtype)]
        return 8 * len(self._frame) * (len(self.names) - len(others)) + sum(self._frame[j].nbytes for j in others)


def _bare(series: "pd.Series[Any]") -> Stored:
    bare = is_plain(series.dtype) or isinstance(series.dtype, pd.CategoricalDtype)
    return cast(Stored, series.values) if bare else series
