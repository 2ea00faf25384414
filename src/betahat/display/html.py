"""Renders a document as an HTML fragment."""

from collections.abc import Iterable
from html import escape

from betahat.display.document import Element, Fields, Grid, Heading
from betahat.errors import printable


def to_html(document: Iterable[Element]) -> str:
    return '<div class="betahat">\n' + "\n".join(map(_element, document)) + "\n</div>"


def plain(text: str) -> str:
    """Text that stays text. A dollar sign gets its own element, or a notebook would start typesetting there."""
    return escape(printable(text)).replace("$", "<span>$</span>")


def _cell(tag: str, text: str, *, left: bool) -> str:
    return f'<{tag} style="text-align:{"left" if left else "right"}">{plain(text)}</{tag}>'


def _element(element: Element) -> str:
    if isinstance(element, Heading):
        return f"<h4>{plain(element.text)}</h4>"
    if isinstance(element, Fields):
        rows = [f"<tr>{_cell('th', a, left=True)}{_cell('td', b, left=True)}</tr>" for a, b in element.items]
        return f'<table class="fields">{"".join(rows)}</table>'
    if isinstance(element, Grid):
        head, *body = [
            "<tr>"
            + "".join(_cell("td" if i else "th", c, left=j < element.labels) for j, c in enumerate(row))
            + "</tr>"
            for i, row in enumerate((element.header, *element.rows))
        ]
        return f'<table class="grid"><thead>{head}</thead><tbody>{"".join(body)}</tbody></table>'
    return f"<p>{plain(element.text)}</p>"
