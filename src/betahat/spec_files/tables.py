"""The tables of a .bh file: of its models, of summary statistics, and of balance."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from betahat.errors import Span, SpecError, pointing_at
from betahat.job import settings_of
from betahat.language.spec import plain_value, unquoted
from betahat.language.spec_file import uncommented
from betahat.options.fits import READING_OPTIONS
from betahat.options.option import declared
from betahat.options.tables import ROW_OPTIONS, BalanceOptions, DescribeOptions, TableOptions, Typed, typed_as
from betahat.reporting.tables.formats import Table
from betahat.reporting.tables.side_by_side import make_table
from betahat.reporting.tables.text import item_spans, read_options
from betahat.spec_files.exhibits import ExhibitLines
from betahat.spec_files.models import FileModels
from betahat.spec_files.opening import OpenFile

_IN_LANGUAGE = (*ROW_OPTIONS, "strata", "vcov")
_LISTS = ("keep", "drop", "order")  # a line may name several
_OF_DATA = ("data", *READING_OPTIONS)
_WORDED = (Typed.WORDING, Typed.WORDINGS, Typed.LABEL, Typed.ROW)


def table_of(lines: ExhibitLines, file: OpenFile, models: FileModels) -> Table:
    kind, *others = [name for name in ("describe", "balance", "models") if lines.each(name)] or ["models"]
    if others:
        raise SpecError(f"A table has {kind} or {others[0]}, not both. Make two.", lines.each(others[0])[0])
    if kind != "models":
        return _of_data(kind, lines, file)
    lines.check(("models", "save", *declared(TableOptions)))
    options = _options(lines, file, TableOptions)
    return replace(make_table(models.named(lines.only("models")), **options), _inputs=file.inputs)


def _of_data(kind: str, lines: ExhibitLines, file: OpenFile) -> Table:
    """It has the file's data, rows, weights and clusters, unless it sets its own."""
    from betahat.reporting.tables.balance import balance_table
    from betahat.reporting.tables.describe import describe_table

    known, make = (DescribeOptions, describe_table) if kind == "describe" else (BalanceOptions, balance_table)
    lines.check((kind, "save", *declared(known), *_OF_DATA))
    variables = lines.only(kind)
    assert variables is not None
    shared = {name: line for name, line in file.options_at(variables).items() if name != "by"}
    given = shared | {name: line for name in (*_IN_LANGUAGE, *_OF_DATA) if (line := lines.only(name))}
    source = file.source(settings_of(given, {}))
    options = {name: unquoted(given[name]) for name in _IN_LANGUAGE if name in given and name in declared(known)}
    chosen = None if plain_value(variables) in (".", "all") else unquoted(uncommented(variables))
    table = make(source, file.vocabulary(source), chosen, _options(lines, file, known) | options, file.functions or {})
    return replace(table, _inputs=file.inputs)


def _options(lines: ExhibitLines, file: OpenFile, known: type) -> dict[str, Any]:
    """With the title on the table's own line, and the labels of the whole file."""
    typed = {name: lines.each(name) for name in declared(known) if name not in _IN_LANGUAGE}
    typed |= {name: [item for line in typed[name] for item in _items(line)] for name in _LISTS if name in typed}
    typed["labels"] = [*file.written.labels, *typed["labels"]]
    typed["title"] = typed["title"] or [*filter(None, [lines.written.title])]
    return _read(typed, known)


def labels_of(file: OpenFile) -> Mapping[str, str]:
    """Those for every table and figure."""
    return dict(_read({"labels": file.written.labels}, TableOptions).get("labels", {}))


def _read(typed: Mapping[str, Sequence[Span]], known: type) -> dict[str, Any]:
    forms, options = typed_as(known), dict[str, Any]()
    for name, own in typed.items():
        texts = [_text(line, forms[name]) for line in own]
        for line, text in zip(own, texts, strict=True):  # each alone first, so that an error points at it
            with pointing_at(line):
                options |= read_options({name: [text]}, known)
        if len(own) > 1:
            with pointing_at(own[-1]):
                options |= read_options({name: texts}, known)
    return options


def _items(line: Span) -> list[Span]:
    return item_spans(unquoted(uncommented(line)))


def _text(line: Span, form: Typed) -> str:
    """Quotes in wording are for the table's own reader."""
    if form is Typed.SET:  # wording, and after the = names
        names = line._replace(start=line.start + line.text.find("=") + 1)
        return line._replace(end=uncommented(names).end).text
    return plain_value(line) if form is Typed.PLAIN else uncommented(line, is_wording=form in _WORDED).text
