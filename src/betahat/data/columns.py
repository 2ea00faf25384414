"""Turns any pandas column into one of two things: a NumPy array of numbers, or labels."""

from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import numpy as np
import pandas as pd

from betahat.data.labels import Labels, factorize, level_text
from betahat.errors import DataError
from betahat.language.precision import bits_of

if TYPE_CHECKING:
    import pyarrow

DataColumn = np.ndarray[Any, Any] | Labels
Stored: TypeAlias = "pd.Series[Any] | pd.Categorical | np.ndarray[Any, Any]"  # an array holds plain numbers

# NumPy's kinds of dtype, and what pandas infers of objects.
_NUMBERS = {*"fiub", "integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
_UNUSABLE = {"c": "complex numbers", "complex": "complex numbers", "m": "durations", "timedelta": "durations"}


def is_plain(dtype: object) -> bool:
    """Whether these are NumPy's own numbers."""
    return isinstance(dtype, np.dtype) and dtype.kind in "fiub"


def convert(name: str, series: Stored) -> DataColumn:
    """Numbers keep their own dtype and memory; they become float64 a block at a time."""
    if isinstance(series, np.ndarray):
        return series
    if isinstance(series, pd.Categorical):
        return _tidy(Labels(series.codes, series.categories, True, bool(series.ordered)))
    dtype = series.dtype
    if is_plain(dtype) or isinstance(dtype, pd.CategoricalDtype):
        return convert(name, cast(Stored, series.values))
    if isinstance(dtype, pd.StringDtype) and dtype.storage == "pyarrow":
        return _arrow_text(cast(Any, series.array).__arrow_array__())
    kind = pd.api.types.infer_dtype(series, skipna=True) if dtype == np.object_ else dtype.kind
    if kind in _UNUSABLE:
        raise DataError(f"Column {name} holds {_UNUSABLE[kind]}. Convert it to real numbers first.")
    if kind in _NUMBERS or (dtype == np.object_ and kind != "string" and series.isna().all()):
        try:
            return series.to_numpy(dtype=f"float{bits_of(dtype)}", na_value=np.nan)
        except OverflowError:
            raise DataError(f"Column {name} holds a number too large for floating point. Change its units.") from None
    if isinstance(dtype, pd.ArrowDtype):
        return convert(name, from_arrow(cast(Any, series.array).__arrow_array__()))
    return as_labels(name, series)


def _arrow_text(column: "pyarrow.ChunkedArray") -> Labels:
    """pandas makes the same call, but its wrapping takes ten times as long on a short column."""
    # Older versions of Arrow cannot combine the chunks of an empty dictionary.
    encoded = (
        column.dictionary_encode().combine_chunks() if len(column) else column.combine_chunks().dictionary_encode()
    )
    codes = encoded.indices.fill_null(-1) if encoded.null_count else encoded.indices
    texts = encoded.dictionary.to_numpy(zero_copy_only=False)
    return _without_blanks(Labels(codes.to_numpy().astype(np.intp), pd.Index(texts, dtype=texts.dtype, copy=False)))


def iso_dates(series: Stored) -> pd.DatetimeIndex | None:
    """Those that are not missing. None unless it is Arrow's text, and each value is a day in ISO 8601."""
    if (
        isinstance(series, pd.Series)
        and isinstance(dtype := series.dtype, pd.StringDtype)
        and dtype.storage == "pyarrow"
    ):
        with suppress(ValueError):
            days = cast(Any, series.array).__arrow_array__().drop_null().cast("date32")
            return pd.DatetimeIndex(days.to_numpy())
    return None


def from_arrow(column: "pyarrow.ChunkedArray") -> "pd.Series[Any]":
    import pyarrow

    kind = column.type
    if pyarrow.types.is_dictionary(kind):
        column = column.cast(pyarrow.dictionary(pyarrow.int32(), kind.value_type, kind.ordered))
    if kind in (pyarrow.string(), pyarrow.large_string()):  # with no values, some versions would give objects
        return pd.Series(pd.array(column.cast(pyarrow.large_string()), dtype="str"), copy=False)
    # Integers with gaps would otherwise pass through floats, which merges long ids.
    exact = pd.ArrowDtype if pyarrow.types.is_integer(kind) and column.null_count else None
    return column.to_pandas(date_as_object=False, types_mapper=exact)  # type: ignore[no-any-return]


def as_labels(name: str, series: Stored) -> Labels:
    """From the column's own values, so that ids too long for a float stay distinct."""
    dtype = series.dtype
    try:
        if not isinstance(series, pd.Series) or is_plain(dtype):
            plain = np.asarray(series)
            return factorize(plain.astype(plain.dtype.newbyteorder("="), copy=False))
        # Nullable floats can hold NaN and infinity beside their own missing value.
        return _tidy(factorize(np.asarray(convert(name, series)) if dtype.kind == "f" else series.array))
    except (TypeError, NotImplementedError):
        raise DataError(f"Column {name} holds lists or other nested values. Give one value in each row.") from None


def _tidy(labels: Labels) -> Labels:
    """Give the levels one plain type."""
    levels = labels.levels
    if isinstance(levels, pd.DatetimeIndex | pd.PeriodIndex | pd.IntervalIndex) or not len(levels):
        return labels
    if is_plain(levels.dtype):
        return labels.at_precision(bits_of(levels.dtype))
    objects = np.asarray(levels.array, dtype=object)
    values = objects.tolist()
    kind = "string" if isinstance(levels.dtype, pd.StringDtype) else pd.api.types.infer_dtype(objects)
    if kind in ("date", "datetime", "datetime64", "period"):
        return labels.relabelled(pd.Index(values) if kind == "period" else _datetimes(values))
    if kind in _NUMBERS:
        return Labels(labels.codes, pd.Index(values), labels.declared, labels.ordered).at_precision(
            bits_of(levels.dtype)
        )
    if kind != "string":
        return _without_blanks(labels.relabelled(pd.Index([level_text(value) for value in values], dtype=object)))
    return _without_blanks(replace(labels, levels=pd.Index(objects, dtype=objects.dtype, copy=False)))


def _without_blanks(labels: Labels) -> Labels:
    """Blank text is missing, as it is in a file."""
    if all(map(str.strip, texts := labels.levels.tolist())):
        return labels
    return labels.relabelled(pd.Index([text if text.strip() else None for text in texts], dtype=object))


def _datetimes(values: list[date]) -> "pd.Index[Any]":
    """Those whose offsets differ each keep their own clock, as they do in a file."""
    if len({getattr(value, "tzinfo", None) for value in values}) == 1:
        return pd.DatetimeIndex(pd.to_datetime(values))
    from betahat.files.dates import read_dates

    found = read_dates([pd.Timestamp(value).isoformat() for value in values], None)
    return found[0] if found else pd.DatetimeIndex(pd.to_datetime(values, utc=True))
