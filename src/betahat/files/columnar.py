"""Parquet files, folders of them, and Feather: formats whose columns already have types."""

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa

from betahat.errors import DataError
from betahat.files.cells import interpret
from betahat.files.datafile import DataFile, batch_rows, regrouped
from betahat.files.options import ReadOptions
from betahat.files.series import assemble, to_series
from betahat.files.source import Source, reading
from betahat.files.style import Style

_READ_BUFFER = 1 << 20  # without one, Arrow loads a row group's column whole, however large
_TEXT_BYTES = 32  # a guess at a cell of text


class _ArrowFile(DataFile):
    def __init__(self, source: Source, options: ReadOptions) -> None:
        super().__init__(source, options)
        options.refuse(self.label, "sheet", "sep", "decimal", "encoding", "header")

    def _describe(self, schema: pa.Schema, count: int) -> None:
        # pandas stores an index that has no name under one of these.
        fields = [field for field in schema if not field.name.startswith(("__index_level_", "__null_dask_index__"))]
        self.names = tuple(field.name.strip() for field in fields)
        self._fields, self._count = dict(zip(self.names, fields, strict=True)), count

    def _estimated_bytes(self, names: list[str]) -> int:
        return self._count * self._row_bytes(names)

    def _row_bytes(self, names: list[str]) -> int:
        return sum(8 if pa.types.is_primitive(self._fields[name].type) else _TEXT_BYTES for name in names)

    def _frame(self, table: pa.Table, names: list[str], gappy: frozenset[str] = frozenset()) -> pd.DataFrame:
        def column(name: str) -> pd.Series:
            field = self._fields[name]
            series = to_series(table[field.name], self._options.missing_spellings, field.name in gappy)
            if series.dtype == object or series.dtype.kind == "m":
                raise DataError(f"Column {name} of {self.label} holds {field.type}, not numbers, dates or text.")
            return series

        return assemble(names, len(table), column)


class FeatherFile(_ArrowFile):
    def __init__(self, source: Source, options: ReadOptions) -> None:
        super().__init__(source, options)
        with _arrow_input(source) as stream:
            schema = pa.ipc.open_file(stream).schema
            first = pa.ipc.open_file(stream, options=pa.ipc.IpcReadOptions(included_fields=[0]))
            self._describe(schema, sum(first.get_batch(at).num_rows for at in range(first.num_record_batches)))
        self._stored = schema.names

    def _read(self, names: list[str]) -> pd.DataFrame:
        places = sorted(self._stored.index(self._fields[name].name) for name in names)
        with _arrow_input(self._source) as stream:
            table = pa.ipc.open_file(stream, options=pa.ipc.IpcReadOptions(included_fields=places)).read_all()
        return self._frame(table, names)


class _Part(NamedTuple):
    source: Source
    rows: int
    schema: pa.Schema
    complete: frozenset[str]  # the columns that its statistics show to have no missing value


class ParquetFiles(_ArrowFile):
    """A Parquet file, or all those in a folder. Folders named key=value give a column each."""

    def __init__(self, source: Source, options: ReadOptions) -> None:
        super().__init__(source, options)
        self.streamable = source.content is None
        self._in_folder = self.streamable and source.path.is_dir()
        paths = [path for path, _, _ in self._stamp] if self._in_folder else []
        if self._in_folder and not paths:
            raise DataError(f"{self.label} is a folder with no Parquet files in it. Name a file.")
        inner = [path.relative_to(source.path) for path in paths]
        sources = [Source(str(Path(self.label, name)), source.path / name) for name in inner] or [source]
        self._parts = list(map(_part, sources))
        self._keys = _partition_keys(inner, options)
        fields: dict[str, list[pa.Field]] = {}
        # A writer with no rows to go by may have given a file the wrong types, or no columns.
        self._filled = [part for part in self._parts if part.rows] or self._parts
        for part in self._filled:
            for field in part.schema:
                fields.setdefault(field.name, []).append(field)
        stored = [_common_field(each) for each in fields.values()] if inner else list(self._parts[0].schema)
        keys = [pa.field(name, values.type) for name, values in self._keys.items() if name not in fields]
        self._describe(pa.schema(stored + keys), sum(part.rows for part in self._parts))

    def locate(self, position: int) -> str:
        starts = [0, *accumulate(part.rows for part in self._parts[:-1])]
        at = bisect_right(starts, position) - 1
        return super().locate(position - starts[at]) + (
            f" of {self._parts[at].source.label}" if self._in_folder else ""
        )

    def _read(self, names: list[str]) -> pd.DataFrame:
        return self._frame(pa.concat_tables(self._tables(names, rows=None)), names)

    def _batches(self, names: list[str]) -> Iterator[pd.DataFrame]:
        complete = frozenset.intersection(*(part.complete for part in self._filled))
        complete |= {name for name, values in self._keys.items() if not values.null_count}
        gappy = frozenset(field.name for field in self._fields.values()) - (
            set() if self._options.missing else complete
        )
        for table in regrouped(self._tables(names, rows=batch_rows(self._row_bytes(names) // 2))):
            yield self._frame(table, names, gappy)

    def _tables(self, names: list[str], rows: int | None) -> Iterator[pa.Table]:
        """Each file's columns under the common types, whole or so many rows at a time."""
        fields = [self._fields[name] for name in names]
        orders: dict[str, tuple[Source, pa.Array]] = {}
        for at, part in enumerate(self._parts):
            if self._count and not part.rows:
                continue
            stored = [field.name for field in fields if field.name in part.schema.names]
            for field in fields:
                if field.name not in stored and field.name not in self._keys:
                    raise DataError(f"{part.source.label} has no column {field.name}, though other files there do.")
            with reading(part.source.label), _parquet(part.source) as file:
                for piece in [file.read(stored)] if rows is None else file.iter_batches(rows, columns=stored):
                    columns = {
                        field.name: _cast(piece[field.name], field, part.source.label)
                        if field.name in stored
                        else pa.repeat(self._keys[field.name][at], len(piece))
                        for field in fields
                    }
                    table = pa.table(columns or {"": pa.nulls(len(piece))})
                    _check_orders(table, part.source, orders)
                    yield table


@contextmanager
def _arrow_input(source: Source) -> Iterator[pa.NativeFile]:
    import_module("pandas.core.arrays.arrow.extension_types")  # teaches Arrow to restore pandas' periods
    with source.open() as stream:
        native = pa.OSFile(str(source.path)) if Source.is_plain_file(stream) else pa.BufferReader(stream.read())
    with native:
        yield native


@contextmanager
def _parquet(source: Source) -> Iterator[Any]:
    from pyarrow.parquet import ParquetFile

    with _arrow_input(source) as stream:
        yield ParquetFile(stream, buffer_size=_READ_BUFFER, pre_buffer=False)


def _part(source: Source) -> _Part:
    with reading(source.label), _parquet(source) as file:
        metadata, schema = file.metadata, file.schema_arrow
    # Only integers and truth values change type when one is missing.
    complete = {field.name for field in schema if not pa.types.is_floating(field.type)}
    places = [at for at in range(metadata.num_columns) if metadata.schema.column(at).path in complete]
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        for column in map(group.column, places):
            if group.num_rows and (column.statistics is None or column.statistics.null_count != 0):
                complete.discard(column.path_in_schema)
    return _Part(source, metadata.num_rows, schema, frozenset(complete))


def _common_field(fields: list[pa.Field]) -> pa.Field:
    """The type that holds a column from every file; else the first's, as a clash matters only if it is read."""
    try:
        return pa.unify_schemas([pa.schema([field]) for field in fields], promote_options="permissive").field(0)
    except (pa.ArrowTypeError, pa.ArrowInvalid):
        return fields[0]


def _cast(column: pa.Array, field: pa.Field, label: str) -> pa.Array:
    if column.type == field.type:
        return column
    try:
        return column.cast(field.type)
    except pa.ArrowException:
        raise DataError(
            f"Column {field.name} holds {column.type} in {label}, but {field.type} in other files."
        ) from None


def _check_orders(table: pa.Table, source: Source, orders: dict[str, tuple[Source, pa.Array]]) -> None:
    """Arrow would rank a category that the first file lacks above all the others. `orders` gathers those seen."""
    for field, column in zip(table.schema, table.columns, strict=True):
        if pa.types.is_dictionary(field.type) and field.type.ordered and column.null_count < len(column):
            order = next(chunk.dictionary for chunk in column.chunks if len(chunk.dictionary))
            first, known = orders.setdefault(field.name, (source, order))
            if first is not source and not known.equals(order):
                raise DataError(
                    f"Column {field.name} has other ordered categories in {source.label} than in {first.label}. "
                    "Save every file with the same ones, or as text."
                )


def _partition_keys(paths: list[Path], options: ReadOptions) -> dict[str, pa.Array]:
    """For each key in the folders' names, its value for each file."""
    folders = [[part.partition("=") for part in path.parent.parts] for path in paths]
    found = [{unquote(key): unquote(value) for key, sign, value in parts if sign} for parts in folders]
    style = Style(("__HIVE_DEFAULT_PARTITION__",), ".", options.dates)
    return {
        key: pa.array(interpret(pa.chunked_array([[each.get(key) for each in found]], pa.string()), style)[0])
        for key in dict.fromkeys(key for each in found for key in each)
    }
