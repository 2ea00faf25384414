"""Renders a grid for a spreadsheet, in which no name may become a formula."""

import csv
import io
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from betahat.display.document import Grid
from betahat.display.numbers import figure
from betahat.errors import display_width, printable

if TYPE_CHECKING:
    import pandas as pd

_FORMULA = r"\s*[=+\-@]"
_WIDEST_COLUMN, _MARGIN = 60, 3  # characters


def to_csv(grid: Grid, notes: Sequence[str] = ()) -> str:
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerows([_inert(printable(text)) for text in grid.spread(tier)] for tier in grid.tiers)
    for i, row in enumerate([grid.header, *grid.rows]):
        writer.writerow(_csv_cell(cell, figures=i > 0 and j >= grid.labels) for j, cell in enumerate(row))
    writer.writerows([_csv_cell(note, figures=False), *[""] * (len(grid.header) - 1)] for note in notes)
    return stream.getvalue()


def _csv_cell(cell: str, *, figures: bool) -> str:
    """CSV has no types, so a cell must not look to a spreadsheet like anything that it is not."""
    if figure(cell) and cell.startswith("("):
        return f"[{cell[1:-1]}]"  # (0.5) would be read as an accountant's -0.5
    if figure(cell) and figures:
        return re.sub(r",(?=\d)", "", cell)  # 1,000 is one in half the world
    return _inert(printable(cell))


def _inert(text: str) -> str:
    """Text that would be taken for a formula gets the spreadsheet's own mark of text."""
    return "'" + text if re.match(_FORMULA, text) else text


def rows_to_csv(frame: "pd.DataFrame") -> str:
    """Rows of data: numbers with every digit, a missing value as an empty cell, and text that stays text."""

    def text(value: object) -> object:
        # Line breaks and tabs are data, and quoted. Other controls would act on a terminal.
        if not isinstance(value, str):
            return value
        return _inert(re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda mark: printable(mark[0]), value))

    safe = frame.copy(deep=False)
    for name, column in frame.items():
        if column.dtype.kind == "O":
            safe[name] = column.astype(object).map(text)
    return safe.to_csv(index=False, header=[str(text(name)) for name in frame], lineterminator="\n")


def to_xlsx(grid: Grid, notes: Sequence[str] = (), title: str | None = None) -> bytes:
    """Every cell is text, which keeps its stars, its brackets and its trailing zeros."""
    import xlsxwriter

    stream, top = io.BytesIO(), bool(title) + len(grid.tiers)
    rows = [[printable(cell) for cell in row] for row in (grid.header, *grid.rows)]
    with xlsxwriter.Workbook(stream, {"in_memory": True}) as book:
        sheet = book.add_worksheet("Table")

        def write(i: int, j: int, text: str, width: int = 1, **look: object) -> None:
            style = book.add_format({**look, "num_format": "@"})
            if width > 1:
                sheet.merge_range(i, j, i, j + width - 1, "", style)  # which would take text for a formula
            sheet.write_string(i, j, printable(text), style)

        if title:
            write(0, 0, title, bold=True)
        for i, tier in enumerate(grid.tiers):
            for text, start, stop, ruled in grid.filled(tier):
                rules = {"top": int(i == 0), "bottom": int(ruled)}
                write(bool(title) + i, start, text, stop - start, bold=True, align="center", **rules)
        for i, row in enumerate(rows):
            is_ruled = not grid.tiers if i == 0 else i == 1 or i - 1 in grid.breaks
            rules = {"top": int(is_ruled), "bottom": int(i == len(rows) - 1)}
            if i - 1 in grid.titles:
                write(top + i, 0, row[0], len(row), italic=True, **rules)
                continue
            for j, cell in enumerate(row):
                write(top + i, j, cell, bold=i == 0, align="left" if j < grid.labels else "center", **rules)
        for i, note in enumerate(notes, top + len(rows)):
            write(i, 0, note)
        for j, width in enumerate(grid.widths(display_width, _MARGIN)):
            sheet.set_column(j, j, min(_WIDEST_COLUMN, width + _MARGIN))
        sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
        sheet.hide_gridlines(2)
    return stream.getvalue()
