"""What every format's reader offers, and the checks they share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import pandas as pd
import pyarrow as pa

from betahat.errors import ChangedDataError, DataError, counted, suggest
from betahat.files.options import ReadOptions
from betahat.files.source import InputFile, reading
from betahat.language.numerals import LEADING_ZERO

BATCH_BYTES = 32 << 20
_CODE = LEADING_ZERO + r"|-?\d{16}"  # digits that a double would not give back


class DataFile(ABC):
    """An opened file. It holds no handle, so it pickles and never needs closing."""

    names: tuple[str, ...]
    streamable = False  # whether `batches` works in bounded memory
    names_may_be_garbled = False  # they were decoded from a guessed encoding

    def __init__(self, source: InputFile, options: ReadOptions) -> None:
        self.label, self.path = source.label, source.path
        self._source, self._options, self._stamp = source, options, source.stamp()

    @property
    def name_advice(self) -> str:
        """For whoever asks for a name that is not there."""
        advice = " If the file's names look garbled, name its encoding, as in encoding: cp1250"
        return advice if self.names_may_be_garbled else ""

    def read(self, names: Sequence[str]) -> pd.DataFrame:
        """These columns, whole."""
        with self._reading():
            frame = self._read(self._checked(names))
        self._check_rows(len(frame))
        return frame

    def batches(self, names: Sequence[str]) -> Iterator[pd.DataFrame]:
        """The rows of `read`, a few at a time, each column keeping the type it has in the first batch."""
        start, types = 0, None
        with self._reading():
            for frame in self._batches(self._checked(names)):
                frame.index = pd.RangeIndex(start, start + len(frame))
                types = types or {name: frame[name].dtype.name for name in frame.columns}
                for name in [name for name in types if frame[name].dtype.name != types[name]]:
                    frame[name] = self._conformed(frame[name], types[name])
                start += len(frame)
                yield frame
        self._check_rows(start)

    def estimated_bytes(self, names: Sequence[str]) -> int:
        """Roughly the memory that `read` would take."""
        with reading(self.label):
            return self._estimated_bytes(self._checked(names))

    def locate(self, position: int) -> str:
        """Where the row at this position, from 0, is to be found in the file."""
        return f"row {position + 1}"

    def spellings(self, name: str) -> set[str]:
        """The ways in which a column that has been read writes its numbers, if one number could have several."""
        return set()

    @abstractmethod
    def _read(self, names: list[str]) -> pd.DataFrame: ...

    def _estimated_bytes(self, names: list[str]) -> int:
        return 8 * len(self._read([])) * len(names)

    def _batches(self, names: list[str]) -> Iterator[pd.DataFrame]:
        yield self._read(names)

    def _checked(self, names: Sequence[str]) -> list[str]:
        for name in names:
            if (count := self.names.count(name)) == 0:
                message = f"{self.label} has no column {name}.{suggest(name, self.names)}{self.name_advice}"
                raise DataError(message, option="encoding" if self.names_may_be_garbled else None)
            if count > 1:
                raise DataError(
                    f"The header of {self.label} has {counted(count, 'column')} called {name}. Rename all but one; "
                    "or, if the names are on another line or row, set header: to its number.",
                    option="header",
                )
        return list(dict.fromkeys(names))

    @contextmanager
    def _reading(self) -> Iterator[None]:
        with reading(self.label):
            try:
                yield
            finally:
                if self._source.stamp() != self._stamp:  # which explains whatever else went wrong
                    raise ChangedDataError(
                        f"{self.label} has changed since it was opened. Run again once it is written."
                    )

    def _check_rows(self, count: int) -> None:
        if not count:
            raise DataError(f"{self.label} has column names but no rows of data.")

    def _conformed(self, column: pd.Series, dtype: str) -> pd.Series:
        """A batch's column as the type of those before it, which only one with no values can take."""
        if (values := column.dropna()).empty:
            return pd.Series(index=column.index, dtype=dtype)
        if values.dtype == "str":
            for odd in (pd.to_numeric(values, errors="coerce").isna(), values.str.match(_CODE)):
                values = values[odd] if odd.any() else values
        raise DataError(
            f"{self.label}, {self.locate(values.index[0])}: column {column.name} holds '{values.iloc[0]}', but the "
            f"rows before it were read as {_in_words(dtype)}, and a file read in batches cannot change a column's "
            f"type. Read the file whole with stream: false or, if it stands for no value, set missing: "
            f"{values.iloc[0]}",
            option="missing",
        )


def _in_words(dtype: str) -> str:
    kinds = {"float": "numbers", "int": "numbers", "bool": "truth values", "date": "dates", "period": "periods"}
    return next((words for start, words in kinds.items() if dtype.startswith(start)), "text")


def batch_rows(row_bytes: int) -> int:
    return max(1, BATCH_BYTES // max(8, 4 * row_bytes))  # a quarter, so that `regrouped` overshoots little


def regrouped(tables: Iterable[pa.Table], whole: bool = False) -> Iterator[pa.Table]:
    """Small tables joined into ones of about a batch's size, or into the `whole`."""
    held: list[pa.Table] = []
    size = 0
    for table in filter(len, tables):
        held.append(table)
        size += max(table.nbytes, 8 * table.num_rows * table.num_columns)
        if size >= BATCH_BYTES and not whole:
            yield pa.concat_tables(held)
            held, size = [], 0
    if held:
        yield pa.concat_tables(held)
