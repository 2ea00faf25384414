"""Stata's .dta files. pandas reads the values; what they stand for is worked out here."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from betahat.files.datafile import DataFile
from betahat.files.options import ReadOptions
from betahat.files.series import assemble, to_series
from betahat.files.source import InputFile
from betahat.files.value_labels import labelled

_FIRST_TAGGED, _FIRST_UNICODE = 117, 118  # versions of the format
# Sizes in bytes, each by the first version that has it.
_NAME_BYTES = {0: 9, 109: 33, 118: 129}
_FORMAT_BYTES = {0: 7, 105: 12, 114: 49, 118: 57}
_HEADER_BYTES = {0: 40, 103: 42, 105: 60, 106: 109}  # before there were tags
_MOST_HEADER_BYTES, _MOST_DESCRIPTOR_BYTES = 1000, 400  # in any version; the second is for each variable
_EPOCH = np.datetime64("1960")
_MONTHS = {"m": 1, "q": 3, "h": 6}  # in a unit of time


class StataFile(DataFile):
    def __init__(self, source: InputFile, options: ReadOptions) -> None:
        super().__init__(source, options)
        options.refuse(self.label, "sheet", "sep", "decimal", "header")
        with self._reader() as reader:
            stored = list(reader.variable_labels())
        self._version, formats, label_sets = _descriptors(source, len(stored))
        if self._version >= _FIRST_UNICODE:
            options.refuse(self.label, "encoding")
        self.names = tuple(map(self._text, stored))
        self._variables = dict(zip(self.names, zip(stored, formats, label_sets, strict=True), strict=True))

    @contextmanager
    def _reader(self) -> Iterator[Any]:  # pandas' stubs give StataReader no `read`
        with (
            self._source.open_seekable() as stream,
            pd.read_stata(stream, iterator=True, convert_categoricals=False, convert_dates=False) as reader,
        ):
            yield reader

    def _text(self, text: str) -> str:
        """pandas takes an older file for Latin-1, but Stata wrote it in the computer's own encoding."""
        if self._version >= _FIRST_UNICODE or text.isascii():
            return text
        return text.encode("latin-1").decode(self._options.encoding or "cp1252", "backslashreplace")

    def _read(self, names: list[str]) -> pd.DataFrame:
        with self._reader() as reader:
            frame = reader.read(columns=[self._variables[name][0] for name in names] or None)
            label_sets = reader.value_labels()

        def column(name: str) -> pd.Series:
            stored, form, label_set = self._variables[name]
            values, missing = frame[stored], self._options.missing_spellings
            if values.dtype.kind not in "fi":  # Stata's missing text is empty text
                return to_series(pa.array(values.map(self._text), pa.string()), ("", *missing))
            if time := re.match(r"%-?(?:t([cdwmqh])|d)", form):
                return _dates(values.to_numpy(np.float64), time[1] or "d")
            labels = {code: self._text(label) for code, label in label_sets.get(label_set, {}).items()}
            return labelled(to_series(pa.array(values), missing), labels, missing)

        return assemble(names, len(frame), column)


def _descriptors(source: InputFile, count: int) -> tuple[int, list[str], list[str]]:
    """The version, and each variable's format and set of labels, which pandas does not tell. See `help dta`."""
    head = source.read(_MOST_HEADER_BYTES + _MOST_DESCRIPTOR_BYTES * count)
    opening = b"<stata_dta><header><release>"
    version = int(head[len(opening) : len(opening) + 3]) if head.startswith(b"<stata_dta>") else head[0]

    def size(by_version: Mapping[int, int]) -> int:
        return by_version[max(first for first in by_version if first <= version)]

    name_bytes, format_bytes = size(_NAME_BYTES), size(_FORMAT_BYTES)
    if version >= _FIRST_TAGGED:
        formats, sets = (head.index(tag) + len(tag) for tag in (b"<formats>", b"<value_label_names>"))
    else:  # after the header come each variable's type, name and place in the sort order, a list that ends with 0
        formats = size(_HEADER_BYTES) + count * (1 + name_bytes + 2) + 2
        sets = formats + count * format_bytes

    def texts(start: int, width: int) -> list[str]:
        cells = np.frombuffer(head, f"S{width}", count, start)
        encoding = "utf-8" if version >= _FIRST_UNICODE else "latin-1"
        return [cell.partition(b"\0")[0].decode(encoding, "replace") for cell in cells]

    return version, texts(formats, format_bytes), texts(sets, name_bytes)


def _dates(counts: np.ndarray, unit: str) -> pd.Series:
    """Stata counts from 1960. Each of its years has 52 weeks, the last of them longer."""
    if unit in _MONTHS:
        dates = _EPOCH + (np.floor(counts) * _MONTHS[unit]).astype("m8[M]")
    elif unit == "w":
        dates = _EPOCH + (counts // 52).astype("m8[Y]") + (np.floor(counts) % 52 * 7).astype("m8[D]")
    else:
        dates = _EPOCH + np.floor(counts).astype("m8[D]" if unit == "d" else "m8[ms]")
    series = pd.Series(dates.astype("M8[us]"))
    return series.dt.to_period(unit.upper()) if unit in "mq" else series
