"""Renders a document for a terminal 80 columns wide."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from betahat.display.document import Element, Fields, Grid, Heading
from betahat.display.numbers import figure
from betahat.errors import display_width, printable

WIDTH = 80
_GAP = "  "
_WIDEST_WORDS = 20  # in a column of numbers
_FILLER = "\0"  # stands for the second cell of a wide character; printable text never holds one
_GLUE = "\1"  # likewise for a space at which a line must not break
_RELATION = re.compile(r"(?<=\S) ([<>]?=|[<>]) (?=\S)")


def to_text(document: Iterable[Element], *, colour: bool = False) -> str:
    text = ""
    gap = ""
    for element in document:
        if isinstance(element, Heading):
            lines = [f"\x1b[1m{line}\x1b[0m" if colour else line for line in wrap(element.text, hang="    ")]
            lines = ["=" * WIDTH] * element.major + lines
        elif isinstance(element, Fields):
            lines = _fields(element)
        elif isinstance(element, Grid):
            lines = _grid(element)
        else:
            lines = [line for sentence in element.lines for line in wrap(sentence, hang=_GAP * bool(element.more))]
        if lines:
            text += gap + "\n".join(lines)
            gap = "\n" if isinstance(element, Heading) else "\n\n"
    return text


def wrap(text: str, lead: str = "", hang: str = "", width: int = WIDTH) -> list[str]:
    text = printable(text)
    if display_width(lead + text) <= width:
        return [lead + text]
    # textwrap counts characters, and a terminal counts cells.
    lead, text = ("".join(c + _FILLER * (display_width(c) - 1) for c in part) for part in (lead, text))
    if width == WIDTH:  # a narrow cell needs every place to break
        text = _RELATION.sub(f"{_GLUE}\\1{_GLUE}", text)
    lines = textwrap.wrap(
        text, width - (_FILLER in text), initial_indent=lead, subsequent_indent=hang, break_on_hyphens=False
    )
    return [line.replace(_FILLER, "").replace(_GLUE, " ") for line in lines]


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


def _widest(texts: Iterable[str]) -> int:
    return max(map(display_width, texts), default=0)


def _grid(grid: Grid) -> list[str]:
    """Columns that do not fit continue in a further panel, which repeats the labels."""
    cells = [[printable(cell) for cell in column] for column in zip(grid.header, *grid.rows, strict=True)]
    labels = cells[: grid.labels]
    columns = [_column(_on_points(column, grid.centred), centred=grid.centred) for column in cells[grid.labels :]]
    if not grid.centred and sum(_widest(column) + len(_GAP) for column in labels) + _span(columns) > WIDTH + len(_GAP):
        # Lining up the points takes room, which the names need more.
        columns = [_column(column, centred=False) for column in cells[grid.labels :]]
    # Names give way before a table is split, but less so where every column needs them.
    kept = sum(_widest(column) + len(_GAP) for column in labels[:-1])
    kept += min(_widest(labels[-1]), 24 if grid.centred else 8) if labels else 0
    lines: list[str] = []
    for panel in _panels(columns, WIDTH - kept):
        lines += [""] * bool(lines) + _panel(labels, panel, grid.breaks)
    return lines


_Column = list[list[str]]  # the lines of each cell, all of one width


def _column(cells: list[str], *, centred: bool) -> _Column:
    wrapped = [[cell] if figure(cell.strip()) else wrap(cell, width=_WIDEST_WORDS) for cell in cells]
    width = _widest(line for cell in wrapped for line in cell)

    def placed(line: str) -> str:
        after = " " * ((width - display_width(line)) // 2 * centred)
        return pad(line + after, width, left=False)

    return [[placed(line) for line in cell] or [placed("")] for cell in wrapped]


def _on_points(cells: list[str], centred: bool) -> list[str]:
    """Pad the single numbers so that their decimal points line up. A centred count stands alone, like a word."""
    parts = {
        i: (whole[0], cell[whole.end() :])
        for i, cell in enumerate(cells)
        if i
        and figure(cell)
        and ", " not in cell
        and (whole := re.match(r"\D*\d[\d,]*", cell))
        and not (centred and whole[0] == cell)
    }
    if not centred and not all(after for _, after in parts.values()):
        return cells  # whole numbers among others read best flush right
    before, after = (_widest(part[side] for part in parts.values()) for side in (0, 1))
    return [parts[i][0].rjust(before) + parts[i][1].ljust(after) if i in parts else c for i, c in enumerate(cells)]


def _panels(columns: list[_Column], room: int) -> Iterator[list[_Column]]:
    panel: list[_Column] = []
    for column in columns:
        if panel and _span([*panel, column]) > room:
            yield panel
            panel = []
        panel.append(column)
    yield panel


def _span(columns: list[_Column]) -> int:
    return sum(len(_GAP) + _widest(column[0]) for column in columns)


def _panel(labels: list[list[str]], columns: list[_Column], breaks: Sequence[int]) -> list[str]:
    widths = [*map(_widest, labels), *(_widest(column[0]) for column in columns)]
    name = len(labels) - 1
    if labels:
        widths[name] -= max(0, sum(widths) + len(_GAP) * (len(widths) - 1) - WIDTH)
    rule = "-" * (sum(widths) + len(_GAP) * (len(widths) - 1))

    def line(cells: Sequence[str]) -> str:
        return _GAP.join(pad(cell, width, left=True) for cell, width in zip(cells, widths, strict=False)).rstrip()

    lines = []
    for i, row in enumerate(zip(*labels, *columns, strict=True)):
        words, figures = [str(cell) for cell in row[: len(labels)]], row[len(labels) :]
        lines += [rule] * (i - 1 in breaks and i > 1)
        if words and display_width(words[name]) > widths[name]:  # a long name gets a line of its own
            lead = line([*words[:name], "."])[:-1]
            lines += wrap(words[name], lead, " " * len(lead))
            words = [""] * len(words)
        lines += map(line, zip_longest(*([word] for word in words), *figures, fillvalue=""))
        lines += [rule] * (i == 0)
    return lines
