"""Renders a grid for a spreadsheet, in which no name may become a formula."""

import csv
import io
from collections.abc import Sequence

from betahat.display.document import Grid
from betahat.display.numbers import figure
from betahat.errors import display_width, printable


def to_csv(grid: Grid, notes: Sequence[str] = ()) -> str:
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(_inert, grid.header))
    for row in grid.rows:
        writer.writerow(cell if j >= grid.labels and figure(cell) else _inert(cell) for j, cell in enumerate(row))
    writer.writerows([_inert(note), *[""] * (len(grid.header) - 1)] for note in notes)
    return stream.getvalue()


def _inert(text: str) -> str:
    """CSV has no types, so text that would be taken for a formula gets the spreadsheet's own mark of text."""
    text = printable(text)
    return "'" * text.lstrip().startswith(("=", "+", "-", "@")) + text


def to_xlsx(grid: Grid, notes: Sequence[str] = ()) -> bytes:
    """Every cell is text, which keeps its stars, its brackets and its trailing zeros."""
    import xlsxwriter

    stream = io.BytesIO()
    rows = [[printable(cell) for cell in row] for row in (grid.header, *grid.rows)]
    with xlsxwriter.Workbook(stream, {"in_memory": True}) as book:
        sheet = book.add_worksheet("Table")
        for i, row in enumerate(rows):
            rules = {"bold": i == 0, "top": int(i < 2 or i - 1 in grid.breaks), "bottom": int(i == len(rows) - 1)}
            words, figures = (book.add_format({**rules, "align": a, "num_format": "@"}) for a in ("left", "center"))
            for j, cell in enumerate(row):
                sheet.write_string(i, j, cell, words if j < grid.labels else figures)
        for i, note in enumerate(notes, len(rows)):
            sheet.write_string(i, 0, printable(note))
        for j, column in enumerate(zip(*rows, strict=True)):
            sheet.set_column(j, j, min(60, max(map(display_width, column)) + 3))
        sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
        sheet.hide_gridlines(2)
    return stream.getvalue()
