"""Arrow columns as the few pandas types that the rest of betahat takes."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from betahat.language.numerals import is_plain_number
from betahat.language.precision import EXACT_IN_DOUBLE

_BYTES = (pa.binary(), pa.large_binary(), pa.binary_view())
_ROWS_WORTH_THREADS = 50_000


def to_series(
    column: pa.Array | pa.ChunkedArray, missing: Sequence[str] = (), gaps_elsewhere: bool = False
) -> pd.Series:
    """Convert a column, blanking the `missing` values.

    `gaps_elsewhere` says that another batch of it may have a missing value, so this one needs a type that allows one.
    """
    if not isinstance(column, pa.ChunkedArray):
        column = pa.chunked_array([column])
    kind = column.type
    plain = kind.value_type if pa.types.is_dictionary(kind) else kind
    if plain in _BYTES:  # as Hive and Impala store text
        with suppress(pa.ArrowInvalid):
            return to_series(column.cast(plain).cast(pa.large_string()), missing)
    if pa.types.is_time(kind):  # as a duration, or each time of day would become a level
        return to_series(column.cast(pa.time64("ns")).cast(pa.int64()).cast(pa.duration("ns")))
    if pa.types.is_dictionary(kind):
        labels: pd.Series = column.to_pandas()
        return labels.cat.remove_categories([label for label in labels.cat.categories if str(label) in missing])
    if kind in (pa.string(), pa.large_string(), pa.string_view()):
        column = column.cast(pa.large_string())
        return pd.Series(pd.array(blanked(column, missing) if missing else column, dtype="str"), copy=False)
    # A time keeps its zone, or midnight on 1 January in Berlin would fall in the year before.
    if pa.types.is_date(kind) or (pa.types.is_timestamp(kind) and not kind.tz):
        return pd.Series(column.cast(pa.timestamp(getattr(kind, "unit", "us"))).to_numpy(), copy=True)
    if pa.types.is_null(kind) or pa.types.is_floating(kind):
        return _floats(column, missing)
    gaps = gaps_elsewhere or column.null_count > 0
    if pa.types.is_boolean(kind):
        return pd.Series(column.to_pandas(types_mapper=lambda _: pd.BooleanDtype()) if gaps else column.to_numpy())
    if pa.types.is_integer(kind) or (pa.types.is_decimal(kind) and kind.scale == 0):
        return _integers(column, missing, gaps)
    if pa.types.is_decimal(kind):
        return _floats(column.cast(pa.string()), missing)  # only the conversion from text rounds correctly
    return pd.Series(column.to_pandas())


def from_doubles(values: np.ndarray, missing: Sequence[str]) -> pd.Series:
    """For a format that stores every number as a double. Whole numbers become integers, as they do in a text file."""
    are_whole = ((values == np.floor(values)) & (np.abs(values) <= EXACT_IN_DOUBLE)).all()
    return to_series(pa.array(values.astype(np.int64 if are_whole else np.float64)), missing)


def _integers(column: pa.ChunkedArray, missing: Sequence[str], gaps: bool) -> pd.Series:
    """int64 where no value is missing; else float64, or text where that would merge neighbouring ids."""
    if not gaps and not np.isin(column.to_numpy() if missing else (), _codes(missing)).any():
        with suppress(pa.ArrowInvalid):
            return pd.Series(np.require(column.cast(pa.int64()).to_numpy(), requirements="W"), copy=False)
    if any(abs(end or 0) > EXACT_IN_DOUBLE for end in pc.min_max(column).as_py().values()):
        return to_series(column.cast(pa.string()), missing)
    return _floats(column, missing)


def _floats(column: pa.ChunkedArray, missing: Sequence[str]) -> pd.Series:
    """A float32 stays one, so that it is compared at its own precision."""
    floats = column if pa.types.is_floating(column.type) else column.cast(pa.float64())
    values = np.require(floats.to_numpy(), requirements="W")
    for code in _codes(missing):
        values[values == code] = np.nan
    return pd.Series(values, copy=False)


def _codes(missing: Sequence[str]) -> list[float]:
    """The spellings of a missing value that are numbers, so that -99 also blanks -99.0."""
    return [float(text) for text in missing if is_plain_number(text, or_infinite=True)]


def blanked(cells: pa.ChunkedArray, spellings: Sequence[object]) -> pa.ChunkedArray:
    """The column with these values made null."""
    found = pc.is_in(cells, pa.array(spellings, cells.type))
    return pc.if_else(found, None, cells) if pc.any(found).as_py() else cells


def assemble(names: Sequence[str], rows: int, column: Callable[[str], pd.Series]) -> pd.DataFrame:
    """A frame of `column(name)` for each name. Arrow's kernels release the GIL, so long ones are made on threads."""
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        columns = list(pool.map(column, names) if rows >= _ROWS_WORTH_THREADS else map(column, names))
    return pd.DataFrame(dict(zip(names, columns, strict=True)), index=pd.RangeIndex(rows), copy=False)
