"""Renders a grid as a Word document: a real table, ruled as booktabs would rule it."""

import io
from collections.abc import Sequence

import docx
from docx.enum.section import WD_ORIENT
from docx.enum.table import WD_CELL_VERTICAL_ALIGNMENT, WD_TABLE_ALIGNMENT
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.oxml.xmlchemy import BaseOxmlElement
from docx.section import Section
from docx.shared import Inches, Pt
from docx.table import Table, _Cell
from docx.text.paragraph import Paragraph

from betahat.display.document import Grid
from betahat.display.marked import Face, Marked, Styled
from betahat.display.numbers import UNDEFINED, figure
from betahat.errors import DataError, display_width, printable

_FONT = "Times New Roman"
_UPRIGHT_SIZES, _TURNED_SIZES = (10, 9, 8), (9, 8, 7, 6)  # points; the first that fits is taken
_CHARACTER = 0.64  # its width, over the size of the type. A digit has 0.5, but more in a font that stands in
_MARGIN = 3  # points, on each side of a cell
_LONGEST = 28  # characters; longer words wrap
_HEAVY, _LIGHT = 8, 4  # rules, in eighths of a point
_MOST_COLUMNS = 63  # that Word opens


def to_docx(grid: Grid, notes: Sequence[str] = (), title: str | None = None) -> bytes:
    if len(grid.header) > _MOST_COLUMNS:
        raise DataError(f"A table in Word has at most {_MOST_COLUMNS} columns. Use panels, or save it as .xlsx.")
    document = docx.Document()
    document.core_properties.author = document.core_properties.comments = ""
    size, widths = _fitted(grid, document.sections[0])
    normal = document.styles["Normal"]
    normal.font.name, normal.font.size = _FONT, Pt(size)
    normal.paragraph_format.space_after, normal.paragraph_format.line_spacing = Pt(0), 1
    if title:
        caption = document.add_paragraph()
        _write(caption, title, Face.BOLD)
        caption.alignment, caption.paragraph_format.space_after = WD_ALIGN_PARAGRAPH.CENTER, Pt(6)
        caption.paragraph_format.keep_with_next = True
    table = document.add_table(0, len(widths))
    table.alignment, table.autofit = WD_TABLE_ALIGNMENT.CENTER, False
    for column, width in zip(table.columns, widths, strict=True):
        column.width = Pt(width)
    margins = _element("tblCellMar")
    margins.extend(_element(side, w=str(Pt(_MARGIN).twips), type="dxa") for side in ("left", "right"))
    table._tbl.tblPr.insert_element_before(margins, "w:tblLook")
    _add_head(table, grid)
    _add_body(table, grid)
    if notes:  # in a row, so that they are as wide as the table and go wherever it is pasted
        cells = _new_row(table)
        cell = cells[0].merge(cells[-1])
        cell.paragraphs[0].paragraph_format.space_before = Pt(3)
        for i, note in enumerate(notes):
            _write(paragraph := cell.add_paragraph() if i else cell.paragraphs[0], note)
            for run in paragraph.runs:
                run.font.size = Pt(size - 1)
    document.add_paragraph()  # a document cannot end in a table
    document.save(stream := io.BytesIO())
    return stream.getvalue()


def _fitted(grid: Grid, page: Section) -> tuple[int, list[float]]:
    """The size of type and the columns' widths, in points. A table too wide for small type turns the page."""
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = margin = Inches(1)
    short, long = page.page_width, page.page_height
    assert short and long
    characters = grid.widths(lambda cell: min(display_width(cell), _LONGEST), gap=1)
    for side, sizes in ((short, _UPRIGHT_SIZES), (long, _TURNED_SIZES)):
        room = side.pt - 2 * margin.pt
        if side is long:
            page.orientation, page.page_width, page.page_height = WD_ORIENT.LANDSCAPE, long, short
        for size in sizes:
            if sum(widths := [count * size * _CHARACTER + 2 * _MARGIN + 1 for count in characters]) <= room:
                return size, widths
    return size, [width * room / sum(widths) for width in widths]


def _new_row(table: Table) -> tuple[_Cell, ...]:
    return tuple(table.add_row().cells)  # type: ignore[no-untyped-call]


def _add_head(table: Table, grid: Grid) -> None:
    for tier in grid.tiers:
        cells = _new_row(table)
        for text, start, stop, ruled in tier:
            cell = cells[start].merge(cells[stop - 1])
            _fill(cell, text, WD_ALIGN_PARAGRAPH.CENTER)
            if ruled:  # the paragraph's rule stops short of the cell's edges, so those of neighbours do not meet
                borders = _element("pBdr")
                borders.append(_rule("bottom", _LIGHT))
                cell.paragraphs[0]._p.get_or_add_pPr().insert(0, borders)
    for j, (cell, text) in enumerate(zip(_new_row(table), grid.header, strict=True)):
        _fill(cell, text, _alignment(grid, j))
    for i, row in enumerate(table.rows):
        row._tr.get_or_add_trPr().append(_element("tblHeader"))  # so that it repeats on every page
        _set_off(row.cells, _HEAVY if i == 0 else 0, _LIGHT if i == len(grid.tiers) else 0)


def _add_body(table: Table, grid: Grid) -> None:
    for i, texts in enumerate(grid.rows):
        cells = _new_row(table)
        if i in grid.titles:
            cells = (cells[0].merge(cells[-1]),)
            _write(cells[0].paragraphs[0], texts[0], Face.ITALIC)
        else:
            for j, (cell, text) in enumerate(zip(cells, texts, strict=True)):
                _fill(cell, text, _alignment(grid, j))
        if i in grid.titles or (i + 1 < len(grid.rows) and not grid.rows[i + 1][0]):  # as above a standard error
            cells[0].paragraphs[0].paragraph_format.keep_with_next = True
        _set_off(cells, _LIGHT if i == 0 or i in grid.breaks else 0, _HEAVY if i + 1 == len(grid.rows) else 0)
        for cell in cells if i + 1 in grid.breaks else ():
            cell.paragraphs[0].paragraph_format.space_after = Pt(2)


def _alignment(grid: Grid, column: int) -> WD_ALIGN_PARAGRAPH | None:
    return None if column < grid.labels else WD_ALIGN_PARAGRAPH.CENTER if grid.centred else WD_ALIGN_PARAGRAPH.RIGHT


def _fill(cell: _Cell, text: str, alignment: WD_ALIGN_PARAGRAPH | None) -> None:
    """A label has no `alignment`, and is never read as a number."""
    paragraph = cell.paragraphs[0]
    cell.vertical_alignment = WD_CELL_VERTICAL_ALIGNMENT.BOTTOM
    paragraph.alignment = alignment
    if alignment is None or not (parts := figure(text)):
        _write(paragraph, text)
        return
    paragraph.add_run("–" if text == UNDEFINED else parts[0].replace("-", "−"))
    if parts[1]:
        paragraph.add_run(parts[1]).font.superscript = True


def _write(paragraph: Paragraph, text: str, *faces: Face) -> None:
    for stretch in text.stretches if isinstance(text, Marked) else [Styled(text)]:
        font, own = paragraph.add_run(printable(stretch.text)).font, stretch.faces.union(faces)
        font.italic, font.bold = Face.ITALIC in own or None, Face.BOLD in own or None
        if own & {Face.LOWERED, Face.RAISED}:
            font.subscript, font.superscript = Face.LOWERED in own, Face.RAISED in own


def _set_off(cells: Sequence[_Cell], above: int, below: int) -> None:
    """With rules of these weights, and a little room beside them. python-docx has no call for borders."""
    for cell in {cell._tc: cell for cell in cells}.values() if above or below else ():
        borders, spacing = _element("tcBorders"), cell.paragraphs[0].paragraph_format
        borders.extend(_rule(side, weight) for side, weight in (("top", above), ("bottom", below)) if weight)
        cell._tc.get_or_add_tcPr().insert_element_before(borders, "w:vAlign")  # the schema fixes their order
        spacing.space_before, spacing.space_after = Pt(2 if above else 0), Pt(2 if below else 0)


def _rule(side: str, weight: int) -> BaseOxmlElement:
    return _element(side, val="single", sz=str(weight), space="0", color="auto")


def _element(tag: str, **attributes: str) -> BaseOxmlElement:
    return OxmlElement(f"w:{tag}", {qn(f"w:{name}"): value for name, value in attributes.items()})
