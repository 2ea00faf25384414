"""A Dask DataFrame: the same summaries and merges, run where the partitions are."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, TypeVar

import pandas as pd

from betahat.data.table import Source, Table, frame_table

T = TypeVar("T")

_FAN_IN = 8


def _summarise(summarise: Callable[[Table], T], partition: pd.DataFrame) -> T:
    return summarise(frame_table(partition))


def _merge(merge: Callable[[T, T], T], *summaries: T) -> T:
    from copy import deepcopy

    # Merging works in place, but Dask may hand the same summaries out again after losing a worker.
    return reduce(merge, deepcopy(summaries))


class DaskSource(Source):
    def __init__(self, frame: Any) -> None:
        # A new collection, since the caller can assign columns to theirs.
        self.frame = frame.copy()
        self._keys = {str(key): key for key in frame.columns}
        self.names = tuple(map(str, frame.columns))
        self.label = f"a Dask DataFrame of {frame.npartitions:,} partitions"

    def _select(self, names: Sequence[str]) -> Any:
        return self.frame[[self._keys[name] for name in names]]

    def head(self, names: Sequence[str]) -> Table:
        from dask.dataframe.utils import make_meta

        return frame_table(make_meta(self._select(names)))  # type: ignore[no-untyped-call]

    def fold(self, names: Sequence[str], summarise: Callable[[Table], T], merge: Callable[[T, T], T]) -> T:
        from dask.delayed import delayed

        self.passes += 1
        mapper = delayed(partial(_summarise, summarise), name=None, pure=False)
        merger = delayed(partial(_merge, merge), pure=False)
        level = [mapper(partition) for partition in self._select(names).to_delayed()]
        while len(level) > 1:
            level = [merger(*level[i : i + _FAN_IN]) for i in range(0, len(level), _FAN_IN)]
        result: T = level[0].compute()
        return result
