"""Models side by side."""

import math
import os
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from betahat.display import html, latex, markdown, numbers, sheets
from betahat.display.document import Element, Grid, Heading, Paragraph
from betahat.display.shown import Shown
from betahat.errors import DataError, SpecError, listing, suggest
from betahat.estimation.capabilities import HasPosterior
from betahat.estimation.presentation import CellFormat
from betahat.files.output import write_text, write_whole
from betahat.inference.estimates import Figures
from betahat.options.tables import TABLE_OPTIONS, TableOptions
from betahat.postestimation.results import Results
from betahat.postestimation.variables import outcome_name
from betahat.reporting import table_rows, table_terms
from betahat.reporting.inputs import data_files
from betahat.reporting.table_estimates import KEYS, Estimates, estimates_of
from betahat.reporting.table_rows import Row

_MOST_DIGITS = 15
_STARS = (0.1, 0.05, 0.01)
_PARENTHESES = {
    "se": "Standard errors in parentheses.",
    "t": "t statistics in parentheses.",
    "p": "p-values in parentheses.",
    "ci": "95% confidence intervals in brackets.",
}
_Z_IN_PARENTHESES = "z statistics in parentheses."
_OF_POSTERIOR = {
    None: "posterior means",
    "se": "posterior means, with standard deviations in parentheses",
    "ci": "posterior means, with 95% credible intervals in brackets",
}


@dataclass(frozen=True, eq=False, repr=False)
class Table(Shown):
    """Models side by side, ready for any format."""

    _grid: Grid
    notes: tuple[str, ...]
    title: str | None
    _inputs: tuple[Path, ...]  # the files that `save` must not replace

    def document(self) -> list[Element]:
        title: list[Element] = [Heading(self.title)] if self.title else []
        return [*title, self._grid, *([Paragraph(self.notes[0], self.notes[1:])] if self.notes else [])]

    def to_markdown(self) -> str:
        return markdown.to_markdown(self.document())

    def to_latex(self, label: str | None = None) -> str:
        """It needs the booktabs package. With a title or a `label`, it is a table float."""
        return latex.to_latex_table(self._grid, self.notes, self.title, label)

    def to_html(self) -> str:
        return html.to_html(self.document())

    def to_csv(self) -> str:
        """With brackets for parentheses, since a spreadsheet reads (0.5) as -0.5."""
        keys = {key: key.replace("parentheses", "brackets") for key in (*_PARENTHESES.values(), _Z_IN_PARENTHESES)}
        notes = [keys.get(note, note) for note in self.notes]
        drawn = _OF_POSTERIOR["se"][1:]  # it may open a sentence
        return sheets.to_csv(
            self._grid, [own.replace(drawn, drawn.replace("parentheses", "brackets")) for own in notes]
        )

    def to_dict(self) -> dict[str, Any]:
        grid = self._grid
        return {
            "title": self.title,
            "header": list(grid.header),
            "rows": [*map(list, grid.rows)],
            "notes": list(self.notes),
        }

    def to_frame(self) -> pd.DataFrame:
        """The cells as text, with a column for each model."""
        rows = self._grid.rows
        return pd.DataFrame([row[1:] for row in rows], [row[0] for row in rows], list(self._grid.header[1:]))

    def save(self, path: str | os.PathLike[str]) -> None:
        """In the format that the extension names: .txt, .md, .tex, .html, .csv or .xlsx."""
        check_table_name(path)
        if (suffix := Path(path).suffix.lower()) == ".xlsx":
            write_whole(path, sheets.to_xlsx(self._grid, self.notes, self.title), self._inputs)
        else:
            write_text(path, _TEXTS[suffix](self).removesuffix("\n") + "\n", self._inputs)


_TEXTS: dict[str, Callable[[Table], str]] = {
    ".txt": str,
    ".md": Table.to_markdown,
    ".tex": Table.to_latex,
    ".html": lambda table: html.to_page(table.document()),
    ".csv": Table.to_csv,
}


def check_table_name(path: str | os.PathLike[str]) -> None:
    if not isinstance(path, str | os.PathLike):
        raise DataError(f'A table needs the path of a file, such as "table.tex", but got a {type(path).__name__}.')
    if Path(path).suffix.lower() not in (known := [*_TEXTS, ".xlsx"]):
        raise DataError(f"The name {path} does not give a table's format. End it in one of {listing(known)}.")


def make_table(named: Mapping[str, Results], **options: Unpack[TableOptions]) -> Table:
    _check(options)
    named = {name: results.tested_by(options.get("test_method")) for name, results in named.items()}
    models, show = list(named.values()), options.get("show") or "coefficients"
    columns = estimates_of({name: results.fit for name, results in named.items()}, show, options.get("outcome"))
    shown = [own.names for own in columns.values()]
    labels = table_terms.respelt(options.get("labels", {}), shown)
    levels, digits, beneath = (
        _levels(options.get("stars", True)),
        options.get("digits", 3),
        options.get("parentheses", "se"),
    )
    keep, drop, order = (_texts(name, options.get(name)) for name in ("keep", "drop", "order"))
    parameters = table_terms.chosen_parameters(
        shown, None if options.get("keep") is None else keep, drop, order, [results.fit.names for results in models]
    )
    estimates = [_cells(own, levels, digits, beneath) for own in columns.values()]
    coefficients: list[Row] = []
    for parameter in parameters:
        cells = [own.get(table_terms.identity(parameter), ("", "")) for own in estimates]
        coefficients.append([table_terms.label_of(parameter, labels), *(pair[0] for pair in cells)])
        if beneath:
            coefficients.append(["", *(pair[1] for pair in cells)])
    extra = options.get("tests")
    tests, test_notes = table_rows.hypothesis_rows(
        named, extra if isinstance(extra, Mapping) else _texts("tests", extra)
    )
    names = _texts("statistics", options["statistics"]) if "statistics" in options else None
    outcomes = [outcome_name(results.fit) for results in models]
    style = CellFormat(digits, labels)
    sections = [
        _relabelled([["Outcome", *(labels.get(name, name) for name in outcomes)]], labels),
        coefficients,
        _relabelled(table_rows.statistic_rows(models, names, style), labels),
        _relabelled(tests, labels),
    ]
    notes = [
        *filter(None, [KEYS[show]]),
        *_keys(named, beneath, levels),
        *test_notes,
        *table_rows.model_notes(columns, style, parameters),
        *_texts("notes", options.get("notes")),
    ]
    return Table(_stacked(["", *named], sections), tuple(notes), options.get("title"), tuple(data_files(models)))


def _stacked(header: Row, sections: Iterable[list[Row]]) -> Grid:
    rows: list[Row] = []
    breaks = []
    for section in filter(None, sections):
        breaks.append(len(rows))
        rows += section
    return Grid(header, rows, breaks=breaks[1:], centred=True)


def _relabelled(rows: list[Row], labels: Mapping[str, str]) -> list[Row]:
    return [[labels.get(label, label), *cells] for label, *cells in rows]


def _cells(
    estimates: Estimates, levels: Sequence[float], digits: int, beneath: str | None
) -> dict[Hashable, tuple[str, str]]:
    """For each estimate, its cell and the one below."""
    beneath = None if estimates.fit.coefficients.meat.undefined else beneath
    return {
        table_terms.identity(parameter): (
            (estimates.absent, "") if math.isnan(figures.estimate) else _cell_pair(figures, levels, digits, beneath)
        )
        for parameter, figures, _ in estimates.rows
    }


def _cell_pair(figures: Figures, levels: Sequence[float], digits: int, beneath: str | None) -> tuple[str, str]:
    starred = numbers.decimals(figures.estimate, digits) + "*" * sum(figures.pvalue < level for level in levels)
    has_interval = beneath == "ci" and not math.isnan(figures.lower)  # as a posterior has, even with no moments
    if beneath is None or (math.isnan(figures.std_error) and not has_interval):
        return starred, ""
    below = {
        "se": f"({numbers.decimals(figures.std_error, digits)})",
        "t": f"({numbers.statistic(figures.t)})",
        "p": f"({numbers.pvalue(figures.pvalue)})",
        "ci": f"[{numbers.decimals(figures.lower, digits)}, {numbers.decimals(figures.upper, digits)}]",
    }
    return starred, "fixed" if figures.std_error == 0 else below[beneath]


def _keys(named: Mapping[str, Results], beneath: str | None, levels: Sequence[float]) -> list[str]:
    bayesian = [name for name, results in named.items() if isinstance(results.fit, HasPosterior)]
    others = [results.fit for name, results in named.items() if name not in bayesian]
    keys = _key(beneath, levels, is_normal=all(math.isinf(fit.coefficients.meat.df) for fit in others))
    if not bayesian:
        return keys
    if beneath not in _OF_POSTERIOR:
        raise SpecError(f'{bayesian[0]} is a posterior, which has no t or p. Set parentheses to "se" or "ci".')
    if not others:
        return [f"{_OF_POSTERIOR[beneath].capitalize()}."]
    return [*keys, f"{listing(bayesian, len(bayesian))}: {_OF_POSTERIOR[beneath]}{', and no stars' if levels else ''}."]


def _key(beneath: str | None, levels: Sequence[float], *, is_normal: bool) -> list[str]:
    below = [_Z_IN_PARENTHESES if beneath == "t" and is_normal else _PARENTHESES[beneath]] if beneath else []
    stars = ", ".join(f"{'*' * count} p < {level:g}" for count, level in enumerate(levels, 1))
    return [*below, *([f"{stars}."] if stars else [])]


def _levels(stars: object) -> list[float]:
    if stars is None or isinstance(stars, bool):
        return list(_STARS) if stars else []
    if not isinstance(stars, list | tuple) or not all(isinstance(p, Real) and 0 < float(p) < 1 for p in stars):
        raise SpecError("stars is True, False or a list of levels between 0 and 1, such as [0.05, 0.01, 0.001].")
    return sorted(set(stars), reverse=True)


def _texts(name: str, given: object) -> list[str]:
    if given is None:
        return []
    texts = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not all(isinstance(text, str) for text in texts):
        raise SpecError(f"{name} is text, or a list of texts.")
    return list(map(str, texts))


def _check(options: Mapping[str, Any]) -> None:
    known = list(TABLE_OPTIONS)
    for name in options:
        if name not in known:
            raise SpecError(
                f"A table has no option {name}.{suggest(name, known) or f' They are {listing(known, 20)}.'}"
            )
    labels, digits = options.get("labels", {}), options.get("digits", 3)
    if not isinstance(labels, Mapping) or not all(isinstance(label, str) for label in labels.values()):
        raise SpecError('labels maps names to text, as in labels={"educ": "Years of schooling"}.')
    if type(digits) is not int or not 0 <= digits <= _MOST_DIGITS:
        raise SpecError("digits, the number of decimal places, is a whole number from 0 to 15.")
    if options.get("parentheses") not in (None, *_PARENTHESES):
        raise SpecError('parentheses is "se", "t", "p" or "ci", or None for nothing below the estimates.')
    if not isinstance(options.get("title"), str | None):
        raise SpecError("title is text.")
