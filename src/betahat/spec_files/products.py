"""All that a .bh file makes of its models, and what it will write."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from betahat.drawing.pictures import format_of
from betahat.errors import Span, pointing_at
from betahat.files.output import write_whole
from betahat.language.spec_file import wording
from betahat.reporting.contents import FileContents, WrittenFigure
from betahat.reporting.saved_rows import check_rows_name
from betahat.reporting.tables.formats import Table, check_table_name
from betahat.spec_files.analyses import analyses_of
from betahat.spec_files.exhibits import ExhibitLines
from betahat.spec_files.figures import figure_of
from betahat.spec_files.models import FileModels, FileSpec
from betahat.spec_files.opening import OpenFile
from betahat.spec_files.rows import rows_writer
from betahat.spec_files.saving import Output, saved_names
from betahat.spec_files.tables import labels_of, table_of

if TYPE_CHECKING:
    from betahat.reporting.plots.written import WrittenPlot

Writer = Callable[[Path, Sequence[Path]], None]


def products_of(file: OpenFile, prepared: Sequence[FileSpec], models: FileModels) -> tuple[FileContents, list[Output]]:
    comparisons, series = analyses_of(file, models)
    with file.blaming(next(iter(file.written.labels), None)):
        labels = labels_of(file)
    tables, figures, outputs = dict[str, Table](), dict[str, WrittenFigure](), list[Output]()
    for own in prepared:
        if line := own.spec.options.get("save"):
            with file.blaming(line):
                for name in saved_names(line):
                    check_rows_name(name)
                    outputs.append(Output(name, line, rows_writer(own.source, own.batch, models.gathered[own.name])))
    for exhibit in file.written.exhibits:
        lines = ExhibitLines(exhibit)
        with file.blaming(next(iter(lines.each("plot")), exhibit.name)):
            saved = [(name, line) for line in lines.each("save") for name in saved_names(line)]
            if exhibit.kind == "table":
                tables[exhibit.name.text] = table = table_of(lines, file, models)
                outputs += [Output(name, line, _table_writer(table, name, line)) for name, line in saved]
            else:
                caption, plot = wording(exhibit.title) if exhibit.title else "", figure_of(lines, models, labels)
                figures[exhibit.name.text] = WrittenFigure(caption, plot)
                outputs += [Output(name, line, _figure_writer(plot, name, line)) for name, line in saved]
    return FileContents(file.written.title, tables, figures, comparisons, series, labels), outputs


def _table_writer(table: Table, name: str, line: Span) -> Writer:
    with pointing_at(line):
        check_table_name(name)
    return lambda path, inputs: replace(table, _inputs=tuple(inputs)).save(path)


def _figure_writer(plot: "WrittenPlot", name: str, line: Span) -> Writer:
    with pointing_at(line):
        kind = format_of(name)
    picture = plot.picture(kind)
    return lambda path, inputs: write_whole(path, picture, inputs)
