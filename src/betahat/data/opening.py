"""Makes a source out of whatever the caller passed as data."""

import os
import weakref
from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from betahat.data.borrowed import KEPT_BYTES, BorrowedTable, Loan
from betahat.data.columns import Stored, from_arrow, is_plain
from betahat.data.snapshot import Snapshot
from betahat.data.stream import FileSource
from betahat.data.table import DataTable, Source, not_kept
from betahat.errors import DataError
from betahat.language.precision import EXACT_IN_DOUBLE

if TYPE_CHECKING:
    import pyarrow

_BEYOND_ARROW = ("Object", "Int128", "UInt128")  # types of polars


def open_source(data: object, reading: Mapping[str, Any] | None = None, wanted: Sequence[str] = ()) -> Source:
    """`data` as they are now: no later change to them passes unseen. `reading` holds the options for a file."""
    if isinstance(data, str | os.PathLike):
        from betahat.files import ReadOptions, open_file

        return FileSource(open_file(data, ReadOptions(**(reading or {})), wanted))
    if isinstance(data, Source):
        return data
    if reading:
        raise DataError(f"{next(iter(reading))} says how to read a file, but the data are a table already.")
    if isinstance(data, pd.DataFrame):
        return _from_pandas(data)
    if isinstance(data, pd.Series) and isinstance(data.name, str):
        return _from_pandas(data.to_frame())
    if isinstance(data, Mapping):
        return _from_dict(data)
    library = type(data).__module__.partition(".")[0]
    if library == "dask" and type(data).__name__ == "DataFrame":
        from betahat.data.distributed import DaskSource

        return DaskSource(data)
    if library == "polars" and hasattr(data, "collect_schema"):
        return _from_polars(data)
    if hasattr(data, "__arrow_c_stream__") and not isinstance(data, pd.Series):
        return _from_arrow(data)
    raise _not_a_table(data)


def _not_a_table(data: object) -> DataError:
    choices = "a pandas, polars, Arrow or Dask table, a dict of columns or a path"
    return DataError(f"The data are a {type(data).__name__}. Pass {choices}.")


def open_table(data: object, wanted: Sequence[str] = ()) -> DataTable:
    """As `open_source`, for work that holds its rows in memory."""
    source = open_source(data, None, wanted)
    if isinstance(source, FileSource):
        return source.table
    if not isinstance(source, DataTable):
        raise DataError("This needs rows in memory. Use .compute(), or call it on each partition with map_partitions.")
    return source


def _from_pandas(frame: pd.DataFrame) -> BorrowedTable:
    """Named index levels count as columns, for panels are often indexed by them."""
    levels = [j for j, name in enumerate(frame.index.names) if name is not None and name not in frame.columns]
    whole = frame.copy(deep=False) if levels else frame
    for j in levels:
        whole.insert(whole.shape[1], frame.index.names[j], frame.index.get_level_values(j), allow_duplicates=True)
    snapshot = Snapshot(whole)
    loan = None if snapshot.is_copy else Loan(frame, lambda name: _series_memory(snapshot.series(name)), snapshot.size)
    return BorrowedTable(snapshot.names, snapshot.fetch, snapshot.index, loan)


def _from_dict(columns: Mapping[Hashable, object]) -> BorrowedTable:
    """The caller may write to an array, so each is copied: at once or, if they are large, when it is first used."""
    arrays = {str(key): values for key, values in columns.items() if type(values) is np.ndarray and values.ndim == 1}
    if sum(values.nbytes for values in arrays.values()) <= KEPT_BYTES:
        arrays = {}
    frame = _frame_of(columns)
    names, index = list(map(str, frame.columns.tolist())), frame.index
    lent = {name: weakref.ref(values) for name, values in arrays.items()}
    own = Snapshot((frame.loc[:, [name not in lent for name in names]] if lent else frame).copy())

    def memory(name: str) -> list[NDArray[np.generic]]:
        values = lent[name]() if name in lent else None
        return [] if values is None else [values]

    def fetch(wanted: Sequence[str]) -> dict[str, Stored]:
        found = own.fetch([name for name in wanted if name not in lent])
        for name in filter(lent.__contains__, wanted):
            if (values := lent[name]()) is None:
                raise not_kept([name])
            found[name] = values.copy() if is_plain(values.dtype) else pd.Series(values, index)
        return found

    return BorrowedTable(names, fetch, index, Loan(None, memory, lambda: 0))


def _frame_of(columns: Mapping[Hashable, object]) -> pd.DataFrame:
    if columns and all(np.isscalar(value) for value in columns.values()):
        columns = {name: [value] for name, value in columns.items()}
    try:
        frame = pd.DataFrame(dict(columns), copy=False)
    except (ValueError, TypeError, OverflowError) as error:
        raise DataError(f"The dict is not a table ({error}). Give each column as a flat list of one length.") from None
    for name, values in columns.items():
        # pandas makes floats of a list of integers with a gap, which merges long ids.
        if type(values) is list and _may_be_rounded(frame[name]):
            frame[name] = np.array(values, dtype=object)
    return frame


def _may_be_rounded(column: "pd.Series[Any]") -> bool:
    values = column.to_numpy()
    return values.dtype.kind == "f" and bool((abs(values) >= EXACT_IN_DOUBLE).any())


def _from_polars(frame: Any) -> BorrowedTable:
    # A lazy frame is run once, since another run may give its rows in another order.
    own = frame.collect() if hasattr(frame, "collect") else frame.clone()

    def fetch(names: Sequence[str]) -> dict[str, "pd.Series[Any]"]:
        chosen = own[list(names)]
        for name, dtype in chosen.schema.items():
            if type(dtype).__name__ in _BEYOND_ARROW:
                raise DataError(f"Column {name} is of the polars type {dtype}. Cast it to Int64, Float64 or String.")
        columns = _arrow_columns(chosen.to_arrow(), names)
        for name, dtype in chosen.schema.items():
            if type(dtype).__name__ == "Enum":  # polars 1 does not tell Arrow that it is ordered
                columns[name] = columns[name].cat.as_ordered()
        return columns

    def memory(name: str) -> list[NDArray[np.generic]]:
        dtype = own[name].dtype
        shareable = (dtype.is_numeric() or dtype.is_temporal()) and type(dtype).__name__ not in _BEYOND_ARROW
        return _arrow_memory(own[[name]].to_arrow().column(0)) if shareable else []

    return BorrowedTable(own.columns, fetch, pd.RangeIndex(len(own)), Loan(frame, memory, own.estimated_size))


def _from_arrow(data: object) -> BorrowedTable:
    import pyarrow

    try:
        table = pyarrow.table(data)
    except pyarrow.ArrowInvalid:
        raise _not_a_table(data) from None
    names = table.column_names
    owner = data if type(data).__weakrefoffset__ else None
    loan = Loan(owner, lambda name: _arrow_memory(table.column(names.index(name))), lambda: table.nbytes)
    return BorrowedTable(names, partial(_arrow_columns, table), pd.RangeIndex(len(table)), loan)


def _arrow_columns(table: "pyarrow.Table", names: Sequence[str]) -> dict[str, "pd.Series[Any]"]:
    return {name: from_arrow(table.column(name)) for name in names}


def _series_memory(series: "pd.Series[Any]") -> list[NDArray[np.generic]]:
    values: Any = series.array
    if isinstance(series.dtype, pd.ArrowDtype):
        return _arrow_memory(values.__arrow_array__())
    if isinstance(values, pd.Categorical):
        return [values.codes]
    if isinstance(series.dtype, np.dtype):
        return [np.asarray(values)]
    return [series.to_numpy(np.float64, na_value=np.nan)] if series.dtype.kind in "fiub" else []


def _arrow_memory(column: "pyarrow.ChunkedArray") -> list[NDArray[np.generic]]:
    """Only values of a fixed width in bytes can be a view of a NumPy array."""
    from pyarrow import types

    kind = column.type
    if not (types.is_primitive(kind) or types.is_dictionary(kind)) or types.is_null(kind) or types.is_boolean(kind):
        return []
    unit = f"V{kind.bit_width // 8}"
    return [
        np.frombuffer(c.buffers()[1], unit, len(c), c.offset * kind.bit_width // 8) for c in column.chunks if len(c)
    ]
