"""Makes a source out of whatever the caller passed as data."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from betahat.data.columns import from_arrow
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
    if library == "dask" and type(data).__name__ == "DataFrame":
        from betahat.data.distributed import DaskSource

        return DaskSource(data)
    if library == "polars" and hasattr(data, "collect_schema"):
        return _from_polars(data)
    if hasattr(data, "__arrow_c_stream__") and not isinstance(data, pd.Series):
        import pyarrow

        try:
            table = pyarrow.table(data)
        except pyarrow.ArrowInvalid:
            raise _not_a_table(data) from None
        return Table(table.column_names, lambda names: _from_arrow(table.select(names)))
    raise _not_a_table(data)


def _not_a_table(data: Any) -> DataError:
    choices = "a pandas, polars, Arrow or Dask table, a dict of columns or a path"
    return DataError(f"The data are a {type(data).__name__}. Pass {choices}.")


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
        if name is not None and name not in frame.columns:
            snapshot.insert(snapshot.shape[1], name, frame.index.get_level_values(level), allow_duplicates=True)
    return snapshot


def _from_columns(columns: Mapping[Any, Any]) -> pd.DataFrame:
    if columns and all(np.isscalar(value) for value in columns.values()):
        columns = {name: [value] for name, value in columns.items()}
    try:
        # Copies, because nothing stops the caller from writing to an array.
        own = {name: np.array(v) if type(v) is np.ndarray else v for name, v in columns.items()}
        frame = pd.DataFrame(own, copy=any(type(v) not in (np.ndarray, list) for v in own.values()))
    except (ValueError, TypeError, OverflowError) as error:
        raise DataError(f"The dict is not a table ({error}). Give each column as a flat list of one length.") from None
    for name, values in own.items():
        # pandas makes floats of a list of integers with a gap, which merges long ids.
        if type(values) is list and (made := frame[name].to_numpy()).dtype.kind == "f" and (abs(made) >= 2**53).any():
            frame[name] = np.array(values, dtype=object)
    return frame


def _from_polars(frame: Any) -> Table:
    # A lazy frame is run once, since another run may give its rows in another order.
    own = frame.collect() if hasattr(frame, "collect") else frame.clone()

    def fetch(names: Sequence[str]) -> dict[str, "pd.Series[Any]"]:
        chosen = own[list(names)]
        for name, dtype in chosen.schema.items():
            if type(dtype).__name__ in ("Object", "Int128", "UInt128"):  # Arrow has none of these
                raise DataError(f"Column {name} is of the polars type {dtype}. Cast it to Int64, Float64 or String.")
        columns = _from_arrow(chosen.to_arrow())
        for name, dtype in chosen.schema.items():
            if type(dtype).__name__ == "Enum":  # polars 1 does not tell Arrow that it is ordered
                columns[name] = columns[name].cat.as_ordered()
        return columns

    return Table(own.columns, fetch)


def _from_arrow(table: Any) -> dict[str, "pd.Series[Any]"]:
    return dict(zip(table.column_names, map(from_arrow, table.columns), strict=True))
