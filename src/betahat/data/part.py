"""Some rows of a table, as a table of their own."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from betahat.data.columns import DataColumn, Stored
from betahat.data.labels import Labels
from betahat.data.table import DataTable
from betahat.numerics.arrays import Integers, Positions


class PartOfTable(DataTable):
    """A column is converted once, by the whole table, however many parts use it. `added` are columns of its own."""

    def __init__(self, whole: DataTable, rows: Positions, added: Mapping[str, Integers] | None = None) -> None:
        super().__init__((*whole.names, *added) if added else whole.names, None, whole.label, path=whole.path)
        self._whole, self._rows = whole, rows
        self._labels: dict[str, Labels] = {}
        self._finite: dict[str, bool] = {}
        if added:
            self._series.update(added)
            self._columns.update(added)

    def _load(self, names: Sequence[str]) -> Mapping[str, Stored]:
        held, rows = self._whole.head(names)._series, self._rows
        found = {name: own.iloc[rows] if isinstance(own := held[name], pd.Series) else own[rows] for name in names}
        self._columns.update({name: own for name, own in found.items() if type(own) is np.ndarray})
        return found

    @property
    def index(self) -> "pd.Index[Any]":
        if self._index is None:
            self._index = self._whole.index[self._rows]
        return self._index

    def column(self, name: str) -> DataColumn:
        if name not in self._columns and name not in self.head([name])._columns:
            column = self._whole.column(name)[self._rows]
            self._columns[name] = column.used() if isinstance(column, Labels) and not column.declared else column
        return self._columns[name]

    def labels(self, name: str) -> Labels:
        if isinstance(column := self.column(name), Labels):
            return column
        if name not in self._labels:
            self._labels[name] = self._whole.labels(name)[self._rows].used()
        return self._labels[name]

    def is_finite(self, name: str) -> bool:
        if name not in self._finite:
            self._finite[name] = self._whole.is_finite(name) or _is_finite(self.column(name))
        return self._finite[name]

    def row_namer(self, position: int) -> Callable[[], str]:
        rows = self._rows
        return self._whole.row_namer((rows.start or 0) + position if isinstance(rows, slice) else int(rows[position]))

    def hand_over(self) -> None:
        self._whole.hand_over()

    def __reduce__(self) -> tuple[Any, ...]:
        """The other rows stay behind."""
        plain = DataTable(self.names, None, self.label, None, self.index, self.path)
        plain._series = self._series
        return object.__new__, (DataTable,), plain.__getstate__()


def _is_finite(column: DataColumn) -> bool:
    return isinstance(column, np.ndarray) and bool(np.isfinite(column).all())
