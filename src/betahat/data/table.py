"""The interface to rows, and its plainest form: a table in memory."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from betahat.data.columns import DataColumn, Stored, as_labels, convert, iso_dates
from betahat.data.labels import Labels
from betahat.data.snapshot import Snapshot
from betahat.errors import DataError, listing, quoted
from betahat.language.precision import bits_of

T = TypeVar("T")
Fetch = Callable[[Sequence[str]], Mapping[str, Stored]]


class Source(ABC):
    """Named columns that can be visited as one or more tables, in row order."""

    names: tuple[str, ...]
    label: str
    passes = 0  # made so far, where a pass reads the data again
    path: Path | None = None  # of the file that the rows are from, which no output may replace

    @abstractmethod
    def head(self, names: Sequence[str]) -> "DataTable":
        """Enough of the first rows to tell each column's type."""

    @abstractmethod
    def fold(self, names: Sequence[str], summarise: Callable[["DataTable"], T], merge: Callable[[T, T], T]) -> T:
        """One pass: summarise each table, and merge the summaries in order."""

    def hand_over(self) -> None:  # noqa: B027
        """A fit is finished, and from now on the caller may change or discard the data."""

    def checked_once(self) -> AbstractContextManager[None]:
        """For several passes in one call of the user's, between which the data cannot change."""
        return nullcontext()


class DataTable(Source):
    """Columns are fetched and converted when they are first used, and never written to."""

    def __init__(
        self,
        names: Sequence[str],
        fetch: Fetch | None,
        label: str = "",
        locate: Callable[[int], str] | None = None,
        index: "pd.Index[Any] | None" = None,
        path: Path | None = None,
    ) -> None:
        """With no `index`, `fetch` must give Series."""
        self.names, self.label, self._index, self.path = tuple(names), label, index, path
        self._fetch: Fetch | None = fetch
        self._locate = locate
        self._series: dict[str, Stored] = {}
        self._columns: dict[str, DataColumn] = {}

    def head(self, names: Sequence[str]) -> "DataTable":
        if absent := [name for name in names if name not in self._series]:
            self._series.update(self._load(absent))
        return self

    def _load(self, names: Sequence[str]) -> Mapping[str, Stored]:
        if self._fetch is None:
            raise not_kept(names)
        if len(set(self.names)) < len(self.names) and (twice := [n for n in names if self.names.count(n) > 1]):
            raise DataError(f"The data have more than one column called {listing(twice)}. Rename all but one.")
        return self._fetch(names)

    def fold(self, names: Sequence[str], summarise: Callable[["DataTable"], T], merge: Callable[[T, T], T]) -> T:
        return summarise(self.head(names))

    @property
    def index(self) -> "pd.Index[Any]":
        if self._index is None:
            first = next(iter((self._series or self.head(self.names[:1])._series).values()), None)
            self._index = first.index if isinstance(first, pd.Series) else pd.RangeIndex(0)
        return self._index

    def column(self, name: str) -> DataColumn:
        if name not in self._columns:
            self._columns[name] = convert(name, (self if name in self._series else self.head([name]))._series[name])
        return self._columns[name]

    def labels(self, name: str) -> Labels:
        column = self.column(name)
        return column if isinstance(column, Labels) else as_labels(name, self._series[name])

    def iso_dates(self, name: str) -> pd.DatetimeIndex | None:
        """Text that is all like 1974-01-31, read at a tenth of the cost of making it labels first."""
        return iso_dates(self.head([name])._series[name])

    def precision(self, name: str) -> int:
        """The bits of a column's floats, or of its categories."""
        dtype = (self._series if name in self._series else self.head([name])._series)[name].dtype
        return bits_of(dtype.categories.dtype if isinstance(dtype, pd.CategoricalDtype) else dtype)

    def is_finite(self, name: str) -> bool:
        """Whether a column is known, without looking, to hold only finite numbers."""
        return False

    def renamed(self, old_names: Mapping[str, str]) -> "DataTable":
        """Some of the columns, each under a new name."""
        if all(new == old for new, old in old_names.items()):
            return self
        series = {new: self.head(list(old_names.values()))._series[old] for new, old in old_names.items()}
        return DataTable(list(series), lambda _: series, self.label, self._locate, self.index, self.path)

    def row_name(self, position: int) -> str:
        """A row as its owner would look for it: by line in a file, by index in a table."""
        return self.row_namer(position)()

    def row_namer(self, position: int) -> Callable[[], str]:
        """`row_name`, for later. It does not hold the table, and finding a line means reading the file again."""
        return partial(self._locate or _labelled_row, self.index[position : position + 1].tolist()[0])

    def __getstate__(self) -> dict[str, object]:
        # Columns that the model did not use stay behind.
        return {**vars(self), "_fetch": None, "_locate": None, "_columns": {}}


def not_kept(names: Sequence[str]) -> DataError:
    return DataError(
        f"This fit keeps only the columns it used, and not {listing(names)}, as it was pickled or its table is gone. "
        "Fit again, and keep the table in a variable for as long as you need its other columns."
    )


def frame_table(frame: pd.DataFrame, label: str = "", locate: Callable[[int], str] | None = None) -> DataTable:
    snapshot = Snapshot(frame)
    return DataTable(snapshot.names, snapshot.fetch, label, locate, frame.index)


def _labelled_row(label: object) -> str:
    return f"row {quoted(label)}"
