"""Renders a document for a terminal 80 columns wide."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, zip_longest

from betahat.display.document import Element, Fields, Grid, Heading, Spanner
from betahat.display.numbers import figure
from betahat.errors import display_width, printable

WIDTH = 80
_GAP = "  "
_WIDEST_WORDS = 20  # in a column of numbers
_WIDEST_LABEL = 24  # of a field; a longer one gets a line of its own
_NAME_ROOM, _CENTRED_NAME_ROOM = 8, 24  # what names keep before a table is split: more where models stand side by side
_CHARACTERS_TO_A_CELL = 4  # a line is looked for among so many, which allows for accents that take no room
_RELATION = re.compile(r"(?<=\S) ([<>]?=|[<>]) (?=\S)")
_WHOLE_PART = re.compile(r"\D*\d[\d,]*")


def to_text(document: Iterable[Element], *, colour: bool = False) -> str:
    text = ""
    gap = ""
    for element in document:
        if isinstance(element, Heading):
            lines = [f"\x1b[1m{line}\x1b[0m" if colour else line for line in wrap(element.text, hang="    ")]
            if element.major:
                lines.insert(0, "=" * WIDTH)
        elif isinstance(element, Fields):
            lines = _fields(element)
        elif isinstance(element, Grid):
            lines = _grid(element)
        else:
            hang = _GAP if element.more else ""
            lines = [line for sentence in element.lines for line in wrap(sentence, hang=hang)]
        if lines:
            text += gap + "\n".join(lines)
            gap = "\n" if isinstance(element, Heading) else "\n\n"
    return text


def wrap(text: str, lead: str = "", hang: str = "", width: int = WIDTH) -> list[str]:
    """Lines of at most `width` cells. The first opens with `lead`, and the others with `hang`."""
    text = printable(text)
    if display_width(lead + text) <= width:
        return [lead + text]
    # A copy in which p = 0.05 is one word shows where to break. A narrow cell needs every place.
    words = _RELATION.sub(r"_\1_", text) if width == WIDTH else text
    lines: list[str] = []
    start = 0
    while start < len(text):
        if lines and words[start] == " ":
            start += 1
            continue
        indent = hang if lines else lead
        room = max(1, width - display_width(indent))
        end = start + _line_length(words[start : start + _CHARACTERS_TO_A_CELL * room], room)
        if line := text[start:end].rstrip(" "):
            lines.append(indent + line)
        start = end
    return lines


def _line_length(text: str, room: int) -> int:
    """The characters that go on the first line: whole words, unless the next is too long for any line.

    rich's own word wrapping has no hanging indent, and would leave a label alone on its line before a long formula.
    """
    from rich.cells import chop_cells

    pieces = chop_cells(text, room)  # none, if the text is only accents
    fitting = max(1, len(pieces[0] if pieces else text))
    if text[fitting : fitting + 1] in ("", " "):
        return fitting
    word_start = text.rfind(" ", 0, fitting) + 1
    word = text[word_start:].partition(" ")[0]
    return word_start if word_start and display_width(word) <= room else fitting


def pad(text: str, width: int, *, left: bool) -> str:
    space = " " * (width - display_width(text))
    return text + space if left else space + text


def _fields(fields: Fields) -> list[str]:
    width = min(_WIDEST_LABEL, _widest(printable(label) for label, _ in fields.items)) + len(_GAP)
    lines = []
    for label, text in fields.items:
        label = printable(label)
        if display_width(label) + len(_GAP) > width:
            lines += wrap(label)
            label = ""
        lines += wrap(text, pad(label, width, left=True), " " * width)
    return lines


def _widest(texts: Iterable[str]) -> int:
    return max(map(display_width, texts), default=0)


def _grid(grid: Grid) -> list[str]:
    """Columns that do not fit continue in a further panel, which repeats the labels."""
    rows = [[""] * len(row) if i in grid.titles else row for i, row in enumerate(grid.rows)]
    cells = [[printable(cell) for cell in column] for column in zip(grid.header, *rows, strict=True)]
    labels = cells[: grid.labels]
    columns = [_column(_on_points(column, grid.centred), centred=grid.centred) for column in cells[grid.labels :]]
    if not grid.centred and sum(_widest(column) + len(_GAP) for column in labels) + _span(columns) > WIDTH + len(_GAP):
        # Lining up the points takes room, which the names need more.
        columns = [_column(column, centred=False) for column in cells[grid.labels :]]
    kept = sum(_widest(column) + len(_GAP) for column in labels[:-1])
    if labels:
        kept += min(_widest(labels[-1]), _CENTRED_NAME_ROOM if grid.centred else _NAME_ROOM)
    columns = _under_headings(columns, grid)
    lines: list[str] = []
    first = grid.labels
    for panel in _panels(columns, WIDTH - kept):
        if lines:
            lines.append("")
        lines += _panel(labels, panel, grid, first)
        first += len(panel)
    return lines


_Column = list[list[str]]  # the lines of each cell, all of one width


def _column(cells: list[str], *, centred: bool) -> _Column:
    if not centred and "".join(cells).isascii() and (width := max(map(len, cells))) <= _WIDEST_WORDS:
        return [[cell.rjust(width)] for cell in cells]  # as below, but quickly
    wrapped = [[cell] if figure(cell.strip()) else wrap(cell, width=_WIDEST_WORDS) for cell in cells]
    width = _widest(line for cell in wrapped for line in cell)

    def placed(line: str) -> str:
        after = " " * ((width - display_width(line)) // 2) if centred else ""
        return pad(line + after, width, left=False)

    return [[placed(line) for line in cell] or [placed("")] for cell in wrapped]


def _under_headings(columns: list[_Column], grid: Grid) -> list[_Column]:
    """Widened to hold the headings that span them, or for a long one, a line of it."""
    columns = list(columns)
    for text, start, stop, _ in (own for tier in reversed(grid.tiers) for own in tier):
        places = range(start - grid.labels, stop - grid.labels)
        room = _span([columns[j] for j in places]) - len(_GAP)
        excess = max(0, _widest(wrap(text, width=max(room, _WIDEST_WORDS))) - room)
        for i, j in enumerate(places):
            more = (excess + i) // len(places)
            before, after = " " * (more - more // 2), " " * (more // 2)
            columns[j] = [[before + line + after for line in cell] for cell in columns[j]]
    return columns


def _tier(tier: Sequence[Spanner], edges: dict[int, tuple[int, int]]) -> list[str]:
    """`edges` are where each column of this panel starts and ends on the line."""
    blocks, end = [], 0
    for text, start, stop, ruled in tier:
        if own := [edges[j] for j in range(start, stop) if j in edges]:
            lead, width, end = " " * (own[0][0] - end), own[-1][1] - own[0][0], own[-1][1]
            lines = [
                pad(line + " " * ((width - display_width(line)) // 2), width, left=False)
                for line in wrap(text, width=width)
            ]
            blocks.append((lead, width, [*lines, *(["-" * width] if ruled else [])]))
    height = max((len(lines) for _, _, lines in blocks), default=0)
    columns = [[lead + line for line in [" " * width] * (height - len(own)) + own] for lead, width, own in blocks]
    return ["".join(parts).rstrip() for parts in zip(*columns, strict=True)]


def _on_points(cells: list[str], centred: bool) -> list[str]:
    """Pad the single numbers so that their decimal points line up. A centred count stands alone, like a word."""
    parts = {
        i: (whole[0], cell[whole.end() :])
        for i, cell in enumerate(cells)
        if i
        and figure(cell)
        and ", " not in cell
        and (whole := _WHOLE_PART.match(cell))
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


def _panel(labels: list[list[str]], columns: list[_Column], grid: Grid, first: int) -> list[str]:
    """`first` is the place in the grid of the first of these columns."""
    widths = [*map(_widest, labels), *(_widest(column[0]) for column in columns)]
    name = len(labels) - 1
    if labels:
        widths[name] -= max(0, sum(widths) + len(_GAP) * (len(widths) - 1) - WIDTH)
    rule = "-" * (sum(widths) + len(_GAP) * (len(widths) - 1))

    def line(cells: Sequence[str]) -> str:
        if "".join(cells).isascii():
            return _GAP.join(map(str.ljust, cells, widths)).rstrip()
        return _GAP.join(pad(cell, width, left=True) for cell, width in zip(cells, widths, strict=False)).rstrip()

    ends = list(accumulate(width + len(_GAP) for width in widths))
    edges = {
        first + j - len(labels): (ends[j] - len(_GAP) - widths[j], ends[j] - len(_GAP))
        for j in range(len(labels), len(widths))
    }
    lines = [own for tier in grid.tiers for own in _tier(tier, edges)]
    for i, row in enumerate(zip(*labels, *columns, strict=True)):
        words, figures = [str(cell) for cell in row[: len(labels)]], row[len(labels) :]
        if i > 1 and i - 1 in grid.breaks:
            lines.append(rule)
        if i - 1 in grid.titles:
            lines += wrap(grid.rows[i - 1][0])
            continue
        if words and display_width(words[name]) > widths[name]:  # a long name gets a line of its own
            lead = line([*words[:name], "."])[:-1]
            lines += wrap(words[name], lead, " " * len(lead))
            words = [""] * len(words)
        lines += map(line, zip_longest(*([word] for word in words), *figures, fillvalue=""))
        if i == 0:
            lines.append(rule)
    return lines
