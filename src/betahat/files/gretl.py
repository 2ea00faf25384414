"""gretl's .gdt files: XML with a line of numbers for each row. See gretldata.dtd, which comes with gretl."""

import re
from datetime import date
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from betahat.errors import DataError, counted, fold_name
from betahat.files.datafile import DataFile
from betahat.files.options import ReadOptions
from betahat.files.series import assemble, from_doubles, to_series
from betahat.files.source import InputFile
from betahat.files.value_labels import labelled
from betahat.numerics.arrays import Floats, Integers

_STRING = re.compile(r'"((?:[^"\\]|\\.)*+)"', re.S)
_DAY = re.compile(r"\d{4}([-/])\d\d\1\d\d")
_DAY_NUMBER = re.compile(r"\d{6}")  # from 1 January of the year 1, as a panel's start is written
_YEAR_AND_PART = re.compile(r"([12]\d{3})[:.](\d+)")
_PERIODS = {"4": "Q", "12": "M"}  # by gretl's frequency
_OPEN_DAYS = {"5": "1111100", "6": "1111110", "7": "1111111"}
_PLACES = ["unit__", "time__"]  # the last variables of a panel that was saved without its empty rows


class GretlFile(DataFile):
    def __init__(self, source: InputFile, options: ReadOptions) -> None:
        super().__init__(source, options)
        options.refuse(self.label, "sheet", "sep", "decimal", "header", "encoding")
        root = _parsed(source)
        if root.get("binary", "false") != "false":
            raise DataError(f"{self.label} keeps its numbers in a file beside it. In gretl, save it as a plain .gdt.")
        # Older files list their scalars among the variables, but not in the rows.
        names = [own.attrib["name"] for own in root.iterfind("variables/variable") if own.get("role") != "scalar"]
        self._numbers = dict(zip(names, _numbers(root, len(names), self.label).T, strict=True))
        self._rows = len(root.findall("observations/obs"))
        self._strings = {own.get("owner"): _strings(own) for own in root.iterfind("string-tables/valstrings")}
        places = [self._numbers.pop(name).astype(np.int64) - 1 for name in _PLACES] if names[-2:] == _PLACES else []
        self._structure = {_unused(name, names): own for name, own in _structure(root, self._rows, places).items()}
        self.names = (*self._structure, *self._numbers)

    def _read(self, names: list[str]) -> pd.DataFrame:
        missing = self._options.missing_spellings

        def column(name: str) -> pd.Series:
            if name in self._structure:
                return self._structure[name].copy()
            return labelled(from_doubles(self._numbers[name], missing), self._strings.get(name, {}), missing)

        return assemble(names, self._rows, column)


def _parsed(source: InputFile) -> Element:
    def refuse_entity(*_: object) -> None:
        """A few nested ones expand to gigabytes. expat itself opens no other file."""
        raise DataError(f"{source.label} defines XML entities, as no file from gretl does, so it is not read.")

    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler, parser.EntityDeclHandler = builder.data, refuse_entity
    with source.open() as stream:
        parser.ParseFile(stream)
    return builder.close()


def _numbers(root: Element, width: int, label: str) -> Floats:
    lines = pa.array([(row.text or "").strip() for row in root.iterfind("observations/obs")], pa.large_string())
    cells = pc.ascii_split_whitespace(lines)
    lengths = pc.list_value_length(cells).to_numpy()
    if len(odd := np.flatnonzero(lengths != width)):
        found = counted(int(lengths[odd[0]]), "value")
        raise DataError(f"{label} is damaged: row {odd[0] + 1} has {found}, for {counted(width, 'variable')}.")
    numbers = pc.replace_substring(cells.flatten(), "NA", "nan").cast(pa.float64())
    return np.asarray(numbers).reshape(len(lines), width)


def _strings(table: Element) -> dict[float, str]:
    """The texts that a variable's values 1, 2, ... stand for."""
    return {code: re.sub(r'\\(")', r"\1", text) for code, text in enumerate(_STRING.findall(table.text or ""), 1)}


def _unused(name: str, names: list[str]) -> str:
    return _unused(f"{name}_", names) if name in map(fold_name, names) else name


def _structure(root: Element, rows: int, places: list[Integers]) -> dict[str, pd.Series]:
    """What gretl keeps beside the variables: each row's label or date, or a panel's unit and period."""
    kind, frequency = root.get("type"), root.get("frequency", "1")
    labels = [row.get("label", "") for row in root.iterfind("observations/obs")]
    columns = {"obs": to_series(pa.array(labels, pa.string()), [""])} if any(labels) else {}
    if kind == "time-series":
        if labels and all(map(_DAY.fullmatch, labels)):  # trading days, say, which no rule gives
            return {"obs": pd.Series(np.array([text.replace("/", "-") for text in labels], "M8[us]"))}
        dates = _times(frequency, root.get("startobs", "1"), np.arange(rows))
        return columns | {"period" if columns else "obs": dates}
    if kind in ("stacked-time-series", "stacked-cross-section"):
        slow, fast = places or np.divmod(np.arange(rows), int(frequency))
        unit, period = (slow, fast) if places or kind == "stacked-time-series" else (fast, slow)
        calendar = next((own.attrib for own in root.iter("panel-info")), {})
        times = _times(calendar.get("time-frequency", "1"), calendar.get("time-start", "1"), period)
        return columns | {"unit": pd.Series(unit + 1), "period": times}
    return columns


def _times(frequency: str, start: str, steps: Integers) -> pd.Series:
    """Those so many steps after the start. Where the calendar is none that we have, they are counted from 1."""
    if frequency in ("1", "10") and start.isdecimal():
        return pd.Series(int(start) + int(frequency) * steps)
    if frequency in _PERIODS and (first := _YEAR_AND_PART.fullmatch(start)):
        # A panel's start is a decimal number, so October is 1990.1.
        part = first[2].ljust(len(frequency), "0") if "." in start else first[2]
        ordinal = (int(first[1]) - 1970) * int(frequency) + int(part) - 1
        return pd.Series(pd.PeriodIndex.from_ordinals(ordinal + steps, freq=_PERIODS[frequency]))
    if frequency in (*_OPEN_DAYS, "52") and _DAY_NUMBER.fullmatch(start):
        start = date.fromordinal(int(start)).isoformat()
    if frequency in (*_OPEN_DAYS, "52") and _DAY.fullmatch(start):
        day = np.datetime64(start.replace("/", "-"))
        days = day + 7 * steps if frequency == "52" else np.busday_offset(day, steps, "forward", _OPEN_DAYS[frequency])
        return pd.Series(days.astype("M8[us]"))
    return pd.Series(steps + 1)
