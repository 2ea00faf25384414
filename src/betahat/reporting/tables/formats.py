"""A finished table, and the formats that it is written in."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from betahat.display import html, latex, markdown, numbers, sheets
from betahat.display.document import Element, Grid, Heading, Paragraph
from betahat.display.shown import Shown
from betahat.errors import DataError, listing
from betahat.files.output import write_text, write_whole


@dataclass(frozen=True, eq=False, repr=False)
class Table(Shown):
    """Models side by side, summary statistics or a balance table, ready for any format."""

    _grid: Grid
    notes: tuple[str, ...]
    title: str | None
    _inputs: tuple[Path, ...]  # the files that `save` must not replace
    _numbers: pd.DataFrame
    _keys: tuple[str, ...] = ()  # those of the notes that say what is in parentheses
    _latex_label: str | None = None
    _is_bare: bool = False

    def document(self) -> list[Element]:
        title: list[Element] = [Heading(self.title)] if self.title else []
        return [*title, self._grid, *([Paragraph(self.notes[0], self.notes[1:])] if self.notes else [])]

    def to_markdown(self) -> str:
        return markdown.to_markdown(self.document())

    def to_latex(self, label: str | None = None, *, bare: bool | None = None) -> str:
        """It needs the booktabs package. With a title or a `label`, it is a table float.

        `bare` gives the tabular alone, with no float, title, notes or change of size.
        """
        if self._is_bare if bare is None else bare:
            return latex.to_tabular(self._grid)
        return latex.to_latex_table(self._grid, self.notes, self.title, self._latex_label if label is None else label)

    def to_html(self) -> str:
        return html.to_html(self.document())

    def to_csv(self) -> str:
        """With brackets for parentheses, since a spreadsheet reads (0.5) as -0.5."""
        notes = [own.replace("in parentheses", "in brackets") if own in self._keys else own for own in self.notes]
        return sheets.to_csv(self._grid, notes)

    def to_dict(self) -> dict[str, Any]:
        """As JSON has it: the cells as text, and the `numbers` of `tidy`."""
        grid = self._grid
        return {
            "title": self.title,
            "headings": [grid.spread(tier) for tier in grid.tiers],
            "header": list(grid.header),
            "rows": [*map(list, grid.rows)],
            "panels": list(grid.titles),
            "notes": list(self.notes),
            "numbers": [
                {name: numbers.json_number(own) if isinstance(own, float) else own for name, own in record.items()}
                for record in self._numbers.reset_index().to_dict("records")
            ],
        }

    def to_frame(self) -> pd.DataFrame:
        """The cells as text. Headings over the columns are further levels of their index."""
        grid = self._grid
        levels = [list(own[1:]) for own in (*map(grid.spread, grid.tiers), grid.header)]
        columns = pd.MultiIndex.from_arrays(levels) if grid.tiers else pd.Index(levels[0])
        return pd.DataFrame([row[1:] for row in grid.rows], [row[0] for row in grid.rows], columns)

    def tidy(self) -> pd.DataFrame:
        """The numbers in the body of the table, unrounded and under the data's own names."""
        return self._numbers.copy()

    def save(self, path: str | os.PathLike[str]) -> None:
        """In the format that the extension names: .txt, .md, .tex, .html, .csv, .json, .xlsx or .docx."""
        check_table_name(path)
        if (suffix := Path(path).suffix.lower()) in _BINARIES:
            write_whole(path, _BINARIES[suffix](self._grid, self.notes, self.title), self._inputs)
        else:
            write_text(path, _TEXTS[suffix](self).removesuffix("\n") + "\n", self._inputs)


def _to_docx(grid: Grid, notes: tuple[str, ...], title: str | None) -> bytes:
    from betahat.display.word import to_docx

    return to_docx(grid, notes, title)


_TEXTS: dict[str, Callable[[Table], str]] = {
    ".txt": str,
    ".md": Table.to_markdown,
    ".tex": Table.to_latex,
    ".html": lambda table: html.to_page(table.document()),
    ".csv": Table.to_csv,
    ".json": lambda table: json.dumps(table.to_dict(), indent=2, allow_nan=False),
}
_BINARIES = {".xlsx": sheets.to_xlsx, ".docx": _to_docx}


def check_table_name(path: str | os.PathLike[str]) -> None:
    if not isinstance(path, str | os.PathLike):
        raise DataError(f'A table needs the path of a file, such as "table.tex", but got a {type(path).__name__}.')
    if Path(path).suffix.lower() not in (known := [*_TEXTS, *_BINARIES]):
        raise DataError(f"The name {path} does not give a table's format. End it in one of {listing(known)}.")
