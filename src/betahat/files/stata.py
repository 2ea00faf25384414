"""Stata's .dta files."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import pandas as pd
import pyarrow as pa

from betahat.files.datafile import DataFile
from betahat.files.numbers import is_number
from betahat.files.options import ReadOptions
from betahat.files.series import assemble, to_series
from betahat.files.source import Source

_PERIODS = {"%tq": "Q", "%tm": "M"}


class ValueLabel(str):
    """A label that carries the number it stands for, so that foreign == 1 and number(foreign) mean what Stata does."""

    code: float


def _levels(codes: list[float], labels: list[str]) -> "pd.Index[Any]":
    """Labels that are all numbers are the values themselves, which Stata's encode has replaced by ranks."""
    if all(map(is_number, labels)):
        return pd.Index(labels, dtype="str")
    levels = list(map(ValueLabel, labels))
    for level, code in zip(levels, codes, strict=True):
        level.code = float(code)
    return pd.Index(levels, dtype=object)


class StataFile(DataFile):
    def __init__(self, source: Source, options: ReadOptions) -> None:
        super().__init__(source, options)
        options.refuse(self.label, "sheet", "sep", "decimal", "encoding", "header")
        with self._reader() as reader:
            self.names = tuple(reader.variable_labels())
            # pandas has no public way to ask for these three.
            self._count: int = reader._nobs
            self._formats = dict(zip(self.names, reader._fmtlist, strict=True))
            self._label_sets = dict(zip(self.names, reader._lbllist, strict=True))

    @contextmanager
    def _reader(self) -> Iterator[Any]:
        with (
            self._source.open_seekable() as stream,
            pd.read_stata(stream, iterator=True, convert_categoricals=False) as reader,
        ):
            yield reader

    def _estimated_bytes(self, names: list[str]) -> int:
        return 8 * self._count * len(names)

    def _read(self, names: list[str]) -> pd.DataFrame:
        with self._reader() as reader:
            frame = reader.read(columns=names or None)
            labels = reader.value_labels()
        return assemble(
            names, len(frame), lambda name: self._column(name, frame[name], labels.get(self._label_sets[name], {}))
        )

    def _column(self, name: str, stored: pd.Series, labels: Mapping[int, str]) -> pd.Series:
        unit = self._formats[name].replace("%-", "%")[:3]
        if stored.dtype.kind == "M" and unit in _PERIODS:
            return pd.Series(pd.DatetimeIndex(stored).to_period(_PERIODS[unit]))
        if stored.dtype.kind == "M" and unit == "%ty":
            stored = stored.dt.year
        missing = self._options.missing_spellings
        column = to_series(pa.array(stored), ("", *missing))  # Stata's missing text is empty text
        if not labels:
            return column
        # Labels on only some values (99 = "refused") annotate a quantity; on all, and all different, they are levels.
        codes = sorted(column.dropna().unique())
        levels = [labels[code] for code in codes if code in labels]
        if len(set(levels)) < len(codes):
            return column.mask(column.isin([code for code, label in labels.items() if label in missing]))
        codes = [code for code in codes if labels[code] not in missing]
        places = pd.Index(codes).get_indexer(pd.Index(column))
        return pd.Series(pd.Categorical.from_codes(places, _levels(codes, [labels[code] for code in codes])))
