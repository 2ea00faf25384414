"""Makes a source out of whatever the caller passed as data."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from betahat.data.stream import FileSource
from betahat.data.table import Source, Table, frame_table
from betahat.errors import DataError


def open_source(data: Any, reading: Mapping[str, Any] | None = None, wanted: Sequence[str] = ()) -> Source:
    """A snapshot of `data`, which later changes to it do not reach. `reading` holds the options for a file."""
    if isinstance(data, str | os.PathLike):
        from betahat.files import ReadOptions, open_file

        return FileSource(open_file(data, ReadOptions(**(reading or {})), wanted))
    if isinstance(data, Source):
        return data
    if reading:
        raise DataError(f"{next(iter(reading))} says how to read a file, but the data are a table already.")
    if isinstance(data, pd.DataFrame):
        return frame_table(_snapshot(data))
    if isinstance(data, Mapping):
        return frame_table(_from_columns(data))
    library = type(data).__module__.partition(".")[0]
    if library == "dask" and hasattr(data, "columns"):
        from betahat.data.distributed import DaskSource

        return DaskSource(data)
    if library == "polars" and hasattr(data, "collect_schema"):
        return _from_polars(data.clone())
    if hasattr(data, "__arrow_c_stream__") and not isinstance(data, pd.Series):
        import pyarrow

        table = pyarrow.table(data)
        return Table(table.column_names, lambda names: _from_arrow(table.select(names)))
    raise DataError(
        f"The data are a {type(data).__name__}. Pass a pandas, polars, Arrow or Dask table, a dict of columns or a path."
    )


def open_table(data: Any, wanted: Sequence[str] = ()) -> Table:
    """As `open_source`, for work that holds its rows in memory."""
    source = open_source(data, None, wanted)
    if isinstance(source, FileSource):
        return source.table
    if not isinstance(source, Table):
        raise DataError("This needs rows in memory. Use .compute(), or call it on each partition with map_partitions.")
    return source


def _snapshot(frame: pd.DataFrame) -> pd.DataFrame:
    """Free under copy-on-write. Named index levels count as columns, for panels are often indexed by them."""
    snapshot = frame.copy(deep=False)
    for level, name in enumerate(frame.index.names):
        if name is not None and name not in snapshot.columns:
            snapshot[name] = frame.index.get_level_values(level)
    return snapshot


def _from_columns(columns: Mapping[Any, Any]) -> pd.DataFrame:
    if columns and all(np.isscalar(value) for value in columns.values()):
        columns = {name: [value] for name, value in columns.items()}
    try:
        # Copies, because nothing stops the caller from writing to an array.
        own = {name: np.array(v) if type(v) is np.ndarray else v for name, v in columns.items()}
        return pd.DataFrame(own, copy=any(type(v) not in (np.ndarray, list) for v in own.values()))
    except (ValueError, TypeError) as error:
        raise DataError(f"The dict is not a table ({error}). Give each column as a flat list of one length.") from None


def _from_polars(frame: Any) -> Table:
    def fetch(names: Sequence[str]) -> dict[str, "pd.Series[Any]"]:
        chosen = frame.collect() if hasattr(frame, "collect") else frame
        return _from_arrow(chosen[list(names)].to_arrow())

    return Table(frame.collect_schema().names(), fetch)


def _from_arrow(table: Any) -> dict[str, "pd.Series[Any]"]:
    import pyarrow

    def series(column: Any) -> "pd.Series[Any]":
        kind = column.type
        if pyarrow.types.is_dictionary(kind):
            column = column.cast(pyarrow.dictionary(pyarrow.int32(), kind.value_type, kind.ordered))
        # Integers with gaps would otherwise pass through floats, which merges long ids.
        exact = pd.ArrowDtype if pyarrow.types.is_integer(kind) and column.null_count else None
        return column.to_pandas(date_as_object=False, types_mapper=exact)  # type: ignore[no-any-return]

    return {name: series(column) for name, column in zip(table.column_names, table.columns, strict=True)}
