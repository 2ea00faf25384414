"""The tables of a .bh file."""

from dataclasses import replace

from betahat.reporting.table import Table, make_table
from betahat.spec_files.exhibits import ExhibitLines
from betahat.spec_files.models import FileModels
from betahat.spec_files.opening import OpenFile


def table_of(lines: ExhibitLines, file: OpenFile, models: FileModels) -> Table:
    lines.check(("models", "save"))
    table = make_table(models.named(lines.only("models")), title=lines.written.title or None)
    return replace(table, _inputs=file.inputs)
