"""Renders a document as Markdown, with pipe tables."""

import re
from collections.abc import Iterable, Sequence

from betahat.display.document import Element, Fields, Grid, Heading
from betahat.display.text import pad
from betahat.errors import display_width, printable

# What GitHub or pandoc would act on. An underscore inside a word, or a spaced tilde, means nothing to either.
_MARKUP = re.compile(r"[\\`*\[\]|$#^@{}]|(?<! )~|~(?! )|(?<![^\W_])_|_(?![^\W_])|&(?=[\w#]+;)|<(?![\d =])")
_OPENS_BLOCK = re.compile(r"^(\d+(?=[.)](?:\s|$))|(?=[-+>=]))")
_SHORTEST_RULE = 3  # under a header; some readers take no shorter one


def to_markdown(document: Iterable[Element]) -> str:
    return "\n\n".join(filter(None, map(_element, document)))


def plain(text: str) -> str:
    """Text that stays text within a line."""
    entities = {"<": "&lt;", "&": "&amp;"}
    return _MARKUP.sub(lambda mark: entities.get(mark[0], "\\" + mark[0]), printable(text).strip())


def _block(text: str) -> str:
    """Text that stays text at the start of a line too."""
    return _OPENS_BLOCK.sub(r"\1\\", plain(text))


def _element(element: Element) -> str:
    if isinstance(element, Heading):
        return f"{'##' if element.major else '###'} {plain(element.text)}"
    if isinstance(element, Fields):
        return "\n".join(_field(label, text) for label, text in element.items)
    if isinstance(element, Grid):
        return _grid(element)
    return "  \n".join(map(_block, element.lines))


def _field(label: str, text: str) -> str:
    if not label:
        return f"  - {_block(text)}"
    if label == "-":
        return f"- {_block(text)}"
    return f"- **{plain(label)}:** {plain(text)}"


def _grid(grid: Grid) -> str:
    """A pipe table has one line of headings and no merged cells, so each column repeats those above it."""
    stacks = zip(*map(grid.spread, grid.tiers), grid.header, strict=True)
    rows = [[plain(" / ".join(filter(None, stack))) for stack in stacks]]
    for i, (first, *rest) in enumerate(grid.rows):
        rows.append([f"*{plain(first)}*" if i in grid.titles else plain(first), *map(plain, rest)])
    widths = [max(_SHORTEST_RULE, *map(display_width, column)) for column in zip(*rows, strict=True)]

    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(pad(cell, widths[j], left=j < grid.labels) for j, cell in enumerate(cells)) + " |"

    ends = [":-" if j < grid.labels else "::" if grid.centred else "-:" for j in range(len(widths))]
    rule = [left + "-" * (width - 2) + right for (left, right), width in zip(map(tuple, ends), widths, strict=True)]
    return "\n".join(map(line, [rows[0], rule, *rows[1:]]))
