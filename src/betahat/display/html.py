"""Renders a document as an HTML fragment."""

from collections.abc import Iterable, Sequence
from html import escape

from betahat.display.document import Element, Fields, Grid, Heading, Spanner
from betahat.display.marked import Face, Marked, Styled
from betahat.display.numbers import figure
from betahat.errors import printable

_STYLE = (
    "body{font:16px/1.4 system-ui,sans-serif;max-width:60em;margin:2em auto;padding:0 1em}"
    "table{margin:1em 0;font-variant-numeric:tabular-nums}th,td{padding:.1em .6em;vertical-align:top}"
    ".grid{border-block:2px solid}thead{border-bottom:1px solid}.fields th{white-space:nowrap}"
    ".grid td{vertical-align:bottom}"
)
_TAGS = {Face.ITALIC: "i", Face.BOLD: "b", Face.LOWERED: "sub", Face.RAISED: "sup"}


def to_html(document: Iterable[Element]) -> str:
    return '<div class="betahat">\n' + "\n".join(map(_element, document)) + "\n</div>"


def to_page(document: Iterable[Element]) -> str:
    """For a file of its own, which must name its encoding."""
    head = f'<meta charset="utf-8">\n<title>betahat</title>\n<style>{_STYLE}</style>'
    return f'<!DOCTYPE html>\n<html lang="en">\n{head}\n{to_html(document)}\n</html>'


def plain(text: str) -> str:
    """Text that stays text. A dollar sign gets its own element, or a notebook would start typesetting there."""
    if isinstance(text, Marked):
        return "".join(map(_styled, text.stretches))
    return escape(printable(text)).replace("$", "<span>$</span>")


def _styled(stretch: Styled) -> str:
    tags = sorted(_TAGS[face] for face in stretch.faces)
    return "".join([*(f"<{tag}>" for tag in tags), plain(stretch.text), *(f"</{tag}>" for tag in reversed(tags))])


def _cell(tag: str, content: str, align: str, *, ruled: bool = False, width: int = 1) -> str:
    rule, span = ";border-top:1px solid" if ruled else "", f' colspan="{width}"' if width > 1 else ""
    return f'<{tag}{span} style="text-align:{align}{rule}">{content}</{tag}>'


def _spanner(spanner: Spanner) -> str:
    """The rule is inside the cell's padding, so that those of neighbours do not meet."""
    text = plain(spanner.text)
    content = f'<div style="border-bottom:1px solid">{text}</div>' if spanner.ruled else text
    return _cell("th", content, "center", width=spanner.stop - spanner.start)


def _figure(cell: str) -> str:
    """Stars take no room, so that they do not push a number off centre."""
    number, stars = figure(cell) or (cell, "")
    return f'{plain(number)}<span style="display:inline-block;width:0">{stars}</span>' if stars else plain(number)


def _grid(grid: Grid) -> str:
    def row(cells: Sequence[str], tag: str, *, ruled: bool = False) -> str:
        align = "center;padding-inline:1.5em" if grid.centred else "right"
        words = [_cell(tag, plain(cell), "left", ruled=ruled) for cell in cells[: grid.labels]]
        figures = [_cell(tag, _figure(cell), align, ruled=ruled) for cell in cells[grid.labels :]]
        return f"<tr>{''.join(words + figures)}</tr>"

    def body_row(i: int, cells: Sequence[str]) -> str:
        if i not in grid.titles:
            return row(cells, "td", ruled=i in grid.breaks)
        return f"<tr>{_cell('td', f'<i>{plain(cells[0])}</i>', 'left', ruled=i in grid.breaks, width=len(cells))}</tr>"

    body = "".join(body_row(i, cells) for i, cells in enumerate(grid.rows))
    tiers = "".join(f"<tr>{''.join(map(_spanner, grid.filled(tier)))}</tr>" for tier in grid.tiers)
    head = f"<thead>{tiers}{row(grid.header, 'th')}</thead>"
    return f'<table class="grid" style="border-collapse:collapse">{head}<tbody>{body}</tbody></table>'


def _element(element: Element) -> str:
    if isinstance(element, Heading):
        tag = "h3" if element.major else "h4"
        return f"<{tag}>{plain(element.text)}</{tag}>"
    if isinstance(element, Fields):
        rows = [f"<tr>{_cell('th', plain(a), 'left')}{_cell('td', plain(b), 'left')}</tr>" for a, b in element.items]
        return f'<table class="fields">{"".join(rows)}</table>'
    if isinstance(element, Grid):
        return _grid(element)
    return f"<p>{'<br>'.join(map(plain, element.lines))}</p>"
