"""What a data set holds, column by column, as a model would see it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from betahat.data.columns import convert
from betahat.data.labels import NUMBER_LIKE, Labels, level_text
from betahat.data.opening import open_table
from betahat.data.stream import FileSource
from betahat.data.table import Source
from betahat.display import numbers
from betahat.display.document import Element, Fields, Grid, Heading
from betahat.display.shown import Shown
from betahat.errors import DataError, counted, listing
from betahat.language.precision import as_typed, bits_of

_MOMENTS = {"mean": "mean", "std_dev": "std. dev.", "min": "min", "median": "median", "max": "max"}
_COMMONEST = 3
_LONGEST_VALUE = 30


@dataclass(frozen=True)
class Profile:
    """One column. `kind` is number, boolean, text, category, date or unreadable."""

    name: str
    kind: str
    rows: int | None = None
    missing: int | None = None
    facts: dict[str, Any] = field(default_factory=dict)
    note: str | None = None


@dataclass(frozen=True, repr=False)
class Contents(Shown):
    label: str
    columns: tuple[Profile, ...]

    @property
    def rows(self) -> int:
        return max(column.rows or 0 for column in self.columns)

    def document(self) -> list[Element]:
        numeric = [column for column in self.columns if "mean" in column.facts]
        others = [column for column in self.columns if "mean" not in column.facts]
        document: list[Element] = [
            Heading(f"{self.label}: {counted(self.rows, 'row')}, {counted(len(self.columns), 'column')}")
        ]
        if numeric:
            rows = [[c.name, c.kind, f"{c.missing:,}", *(_figure(c.facts[key]) for key in _MOMENTS)] for c in numeric]
            document.append(Grid(["", "type", "missing", *_MOMENTS.values()], rows))
        if others:
            document.append(Fields([(column.name, _in_words(column)) for column in others]))
        if notes := [("-", column.note) for column in self.columns if column.note]:
            document += [Heading("Notes"), Fields(notes)]
        return document

    def to_dict(self) -> dict[str, Any]:
        columns = [
            {"name": c.name, "type": c.kind, "missing": c.missing, **c.facts, "note": c.note} for c in self.columns
        ]
        return {"data": self.label, "rows": self.rows, "columns": columns}


def read_columns(source: Source, names: Sequence[str]) -> pd.DataFrame:
    """Of a file or a table in memory, with their own types."""
    if isinstance(source, FileSource):
        return source.file.read(names)
    table = open_table(source)
    return pd.DataFrame({name: _series(table.column(name)) for name in names})


def _series(column: Any) -> Any:
    return column.levels.array.take(column.codes, allow_fill=True) if isinstance(column, Labels) else column


def contents(source: Source, label: str) -> Contents:
    return Contents(label, tuple(_profiles(source, list(dict.fromkeys(source.names)), set())))


def _profiles(source: Source, names: list[str], failures: set[str]) -> Iterator[Profile]:
    """The columns are halved until they fit in memory, and until any that cannot be read stands alone."""
    if len(names) == 1 or not isinstance(source, FileSource) or source.fits_in_memory(names):
        try:
            frame = read_columns(source, names)
            yield from [_profile(name, frame[name], source) for name in names]
            return
        except DataError as error:
            if len(names) == 1:
                if error.message in failures or len(source.names) == 1:  # the fault is the file's, not a column's
                    raise
                failures.add(error.message)
                yield Profile(names[0], "unreadable", note=error.message)
                return
    yield from _profiles(source, names[: len(names) // 2], failures)
    yield from _profiles(source, names[len(names) // 2 :], failures)


def _profile(name: str, series: "pd.Series[Any]", source: Source) -> Profile:
    column = convert(name, series)
    if isinstance(column, Labels):
        return _of_labels(name, column.used(), source)
    values = column.astype(np.float64)
    finite = values[np.isfinite(values)]
    missing = int(np.isnan(values).sum())
    facts: dict[str, float | None] = dict.fromkeys(_MOMENTS)
    if len(finite):
        with np.errstate(all="ignore"):
            spread = finite.std(ddof=1) if len(finite) > 1 else None
            ranks = as_typed([finite.min(), np.median(finite), finite.max()], bits_of(column.dtype))
            moments = (finite.mean(), spread, *ranks)
        facts = dict(zip(_MOMENTS, map(numbers.json_number, moments), strict=True))
    infinite = len(values) - missing - len(finite)
    note = f"{name} has {counted(infinite, 'infinite value')}, left out of its summary." if infinite else None
    kind = "boolean" if pd.api.types.infer_dtype(series, skipna=True) == "boolean" else "number"
    return Profile(name, kind, len(values), missing, facts, note)


def _of_labels(name: str, labels: Labels, source: Source) -> Profile:
    counts = np.bincount(labels.codes[labels.codes >= 0], minlength=len(labels.levels))
    rows, missing = len(labels.codes), len(labels.codes) - int(counts.sum())
    facts: dict[str, Any] = {"distinct": len(counts)}
    if labels.are_dates and len(counts):
        facts |= {"min": level_text(labels.levels.min()), "max": level_text(labels.levels.max())}
        return Profile(name, "date", rows, missing, facts)
    commonest = np.argsort(-counts, kind="stable")[:_COMMONEST]
    facts["commonest"] = {level_text(labels.levels[j]): int(counts[j]) for j in commonest.tolist()}
    if labels.declared:
        return Profile(name, "category", rows, missing, facts)
    return Profile(name, "text", rows, missing, facts, _stray_word(name, labels, counts, source))


def _stray_word(name: str, labels: Labels, counts: Any, source: Source) -> str | None:
    """Why a column that looks like numbers is text."""
    words = np.array([not NUMBER_LIKE.fullmatch(str(level)) for level in labels.levels.tolist()], dtype=bool)
    if not 0 < 2 * counts[words].sum() < counts.sum():
        return None
    position = int(np.argmax(labels.spread(words) == 1))
    place = source.file.locate(position) if isinstance(source, FileSource) else f"row {position + 1}"
    return (
        f"{name} is mostly numbers, but is text because {place} holds '{_cut(labels.levels[labels.codes[position]])}'."
    )


def _cut(value: object) -> str:
    text = str(value)
    return text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - 3] + "..."


def _figure(value: float | None) -> str:
    if value is None:
        return numbers.UNDEFINED
    return str(int(value)) if value.is_integer() and abs(value) < 1e9 else numbers.number(value, 4)


def _in_words(column: Profile) -> str:
    if not (facts := column.facts):
        return "unreadable; see the notes"
    text = f"{column.kind}; {column.missing:,} missing; {counted(facts['distinct'], 'distinct value')}"
    if "min" in facts:
        return f"{text}, from {facts['min']} to {facts['max']}"
    shown = [f"{_cut(value)} ({count:,})" for value, count in facts["commonest"].items()]
    return text + f"{'; commonest are' if facts['distinct'] > len(shown) else ':'} {listing(shown)}" * bool(shown)
