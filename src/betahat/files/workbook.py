"""Excel and OpenDocument workbooks."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import IO, Any, NamedTuple
from zipfile import ZipFile, is_zipfile

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from betahat.errors import DataError, fold_name, listing, suggest
from betahat.files.cells import interpret, placing
from betahat.files.datafile import DataFile
from betahat.files.layout import HEAD_ROWS, Header, check_header, find_header, total_error, total_label
from betahat.files.numbers import decimal_mark, find_numbers, likely_decimal
from betahat.files.options import ReadOptions
from betahat.files.series import assemble, to_series
from betahat.files.source import Source
from betahat.files.style import Style

_WHOLE_BELOW = 1e15  # a spreadsheet keeps 15 digits


class _Sheet(NamedTuple):
    name: str
    cells: Any  # calamine's sheet
    header: Header | None

    @property
    def rank(self) -> tuple[int, ...]:
        """Most wanted names first; then a table before a page of notes."""
        if self.header is None:
            return ()
        return self.header.hits, len(self.header.names) > 1 and self.cells.end[0] > self.header.place


class Workbook(DataFile):
    """One sheet of a workbook. It is held in memory, since calamine loads a sheet whole even to show its header."""

    def __init__(self, source: Source, options: ReadOptions, wanted: Sequence[str]) -> None:
        super().__init__(source, options)
        options.refuse(self.label, "sep", "encoding")
        sheet = _chosen_sheet(source, options, wanted)
        self.label = f"{source.label} (sheet {sheet.name})"
        self._header = check_header(sheet.header, self.label, "row", options.header)
        self.names, self._sheet = self._header.names, sheet.name
        numbered = list(enumerate(sheet.cells.to_python(skip_empty_area=False), 1))[self._header.place + 1 :]
        self._rows = [
            (number, row) for number, row in numbered if any(not isinstance(c, str) or c.strip() for c in row)
        ]

    def locate(self, position: int) -> str:
        return f"row {self._rows[position][0]}"

    def _estimated_bytes(self, names: list[str]) -> int:
        return 8 * len(self._rows) * len(names)

    def _read(self, names: list[str]) -> pd.DataFrame:
        tail = [[_text(row[place]) for _, row in self._rows[-HEAD_ROWS:]] for place in self._header.label_places]
        if total := total_label(tail):
            raise total_error(self.label, self.locate(total[0]), total[1])
        likely = likely_decimal(cell for _, row in self._rows[:HEAD_ROWS] for cell in row if isinstance(cell, str))
        style = Style(self._options.missing_spellings, self._options.decimal, self._options.dates, likely)
        return assemble(names, len(self._rows), lambda name: self._column(name, style))

    def _cells(self, name: str) -> list[Any]:
        place = self._header.cells.index(name)
        cells = [row[place] for _, row in self._rows]
        if "" in cells and (continued := self._merged_rows.get(place)):
            for at, (number, _) in enumerate(self._rows):
                if at and self._rows[at - 1][0] >= continued.get(number, number):
                    cells[at] = cells[at - 1]
        return cells

    @cached_property
    def _merged_rows(self) -> dict[int, dict[int, int]]:
        """By column, the first row of each merged cell, for each row that it covers."""
        from python_calamine import CalamineWorkbook

        found: dict[int, dict[int, int]] = {}
        with self._source.open_seekable() as stream:
            if _may_have_merged_cells(stream):
                stream.seek(0)
                sheet = CalamineWorkbook.from_filelike(stream).get_sheet_by_name(self._sheet, load_merged_cells=True)
                for (top, place), (bottom, _) in sheet.merged_cell_ranges:
                    found.setdefault(place, {}).update(dict.fromkeys(range(top + 1, bottom + 2), top + 1))
        return found

    def _column(self, name: str, style: Style) -> pd.Series:
        cells = self._cells(name)
        if all(type(cell) in (float, int) or cell == "" for cell in cells):
            numbers = pa.array([None if cell == "" else float(cell) for cell in cells], pa.float64())
            whole = pc.all(pc.and_(pc.equal(pc.floor(numbers), numbers), pc.less(pc.abs(numbers), _WHOLE_BELOW)))
            return to_series(numbers.cast(pa.int64()) if whole.as_py() else numbers, style.missing)
        # Only what was typed as text can show a decimal mark. True numbers are then written with the same one.
        typed = pa.array([cell.strip() if isinstance(cell, str) else None for cell in cells], pa.string())
        with placing(self.label, name, typed, self.locate):
            found = find_numbers(typed)
            numeric = len(typed) - found.null_count + sum(type(cell) in (float, int) for cell in cells)
            mark = decimal_mark(typed, found, style) if 2 * numeric >= len(cells) - cells.count("") else None
        mark = mark or ("." if any(isinstance(cell, float) for cell in cells) else style.decimal)
        text = pa.chunked_array([[_text(cell, mark or ".") for cell in cells]], pa.string())
        with placing(self.label, name, text, self.locate):
            return interpret(text, replace(style, decimal=mark))[0]


def _may_have_merged_cells(stream: IO[bytes]) -> bool:
    """Asking calamine means parsing the sheet again, which a search of an xlsx file's text usually spares."""
    if not is_zipfile(stream):
        return True
    with ZipFile(stream) as archive:
        return any(b"mergeCell " in archive.read(name) for name in archive.namelist() if "worksheets/" in name)


def _text(cell: object, mark: str = ".") -> str:
    return repr(cell).removesuffix(".0").replace(".", mark) if isinstance(cell, float) else str(cell)


def _chosen_sheet(source: Source, options: ReadOptions, wanted: Sequence[str]) -> _Sheet:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with source.open_seekable() as stream:
        book = CalamineWorkbook.from_filelike(stream)
    worksheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in worksheets if sheet.visible == SheetVisibleEnum.Visible]
    if options.sheet is not None:
        names = [_named_sheet(options.sheet, names, [sheet.name for sheet in worksheets], source.label)]
    sheets = []
    for name in names:
        cells = book.get_sheet_by_name(name, load_merged_cells=False)
        head = cells.to_python(skip_empty_area=False, nrows=(options.header or 0) + HEAD_ROWS)
        place = None if options.header is None else options.header - 1
        sheets.append(_Sheet(name, cells, find_header([list(map(_text, row)) for row in head], wanted, place)))
    best = max(sheets, key=lambda sheet: sheet.rank)
    rivals = [sheet.name for sheet in sheets if sheet.rank == best.rank]
    if best.header and len(rivals) > 1:
        raise DataError(
            f"The sheets {listing(rivals)} of {source.label} could each be meant. Name one, as in sheet: {best.name}"
        )
    return best


def _named_sheet(given: str | int, visible: list[str], every: list[str], label: str) -> str:
    """A name comes before a number, since sheets are often called 2020. Numbers count the tabs that can be seen."""
    by_key: dict[str | int, str] = {
        key: name for number, name in enumerate(visible, 1) for key in (number, str(number))
    }
    by_key |= {fold_name(name): name for name in every}
    if name := by_key.get(fold_name(given) if isinstance(given, str) else given) or by_key.get(str(given)):
        return name
    raise DataError(f"{label} has no sheet {given}.{suggest(str(given), every)} It has {listing(every)}.")
