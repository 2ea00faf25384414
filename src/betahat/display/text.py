"""Renders a document for a terminal 80 columns wide."""

import textwrap
from collections.abc import Iterable

from betahat.display.document import Element, Fields, Grid, Heading
from betahat.errors import display_width, printable

WIDTH = 80


def to_text(document: Iterable[Element], *, colour: bool = False) -> str:
    text = ""
    gap = ""
    for element in document:
        if isinstance(element, Heading):
            lines = [f"\x1b[1m{line}\x1b[0m" if colour else line for line in wrap(element.text, hang="    ")]
        elif isinstance(element, Fields):
            lines = _fields(element)
        elif isinstance(element, Grid):
            lines = _grid(element)
        else:
            lines = wrap(element.text)
        if lines:
            text += gap + "\n".join(lines)
            gap = "\n" if isinstance(element, Heading) else "\n\n"
    return text


def wrap(text: str, lead: str = "", hang: str = "") -> list[str]:
    text = printable(text)
    if len(lead) + len(text) <= WIDTH:
        return [lead + text]
    return textwrap.wrap(text, WIDTH, initial_indent=lead, subsequent_indent=hang, break_on_hyphens=False)


def pad(text: str, width: int, *, left: bool) -> str:
    space = " " * (width - display_width(text))
    return text + space if left else space + text


def _fields(fields: Fields) -> list[str]:
    width = min(24, max((display_width(printable(label)) for label, _ in fields.items), default=0)) + 2
    lines = []
    for label, text in fields.items:
        label = printable(label)
        if display_width(label) + 2 > width:
            lines += wrap(label)
            label = ""
        lines += wrap(text, pad(label, width, left=True), " " * width)
    return lines


def _grid(grid: Grid) -> list[str]:
    rows = [[printable(cell) for cell in row] for row in (grid.header, *grid.rows)]
    widths = [max(map(display_width, column)) for column in zip(*rows, strict=True)]
    # Where the table is too wide, the last column of words gives way: a long name gets a line of its own.
    name = grid.labels - 1
    excess = sum(widths) + 2 * (len(widths) - 1) - WIDTH
    if excess > 0 and grid.labels:
        widths[name] = max(0, widths[name] - excess)

    def line(cells: list[str]) -> str:
        return "  ".join(pad(cell, widths[j], left=j < grid.labels) for j, cell in enumerate(cells)).rstrip()

    lines = []
    for i, row in enumerate(rows):
        if grid.labels and display_width(row[name]) > widths[name]:
            lead = line([*row[:name], "."])[:-1]
            lines += wrap(row[name], lead, " " * len(lead))
            row = [""] * grid.labels + row[grid.labels :]
        lines.append(line(row))
        if i == 0:
            lines.append("-" * (sum(widths) + 2 * (len(widths) - 1)))
    return lines
