"""The options that several commands share, as flags."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Any

import click

from betahat.errors import SpecError
from betahat.models import registry
from betahat.options.fits import (
    DEFINITION_OPTIONS,
    FIT_OPTIONS,
    HYPOTHESIS_OPTIONS,
    QUESTION_OPTIONS,
    READING_OPTIONS,
    RUN_OPTIONS,
    SERIES_OPTIONS,
)
from betahat.options.option import Option, declared
from betahat.options.tables import BALANCE_OPTIONS, DESCRIBE_OPTIONS, TABLE_OPTIONS, TableOptions

Group = Sequence[click.Option]


class Format(StrEnum):
    text = "text"
    json = "json"
    markdown = "markdown"
    latex = "latex"
    html = "html"


def option(names: str, metavar: str, text: str, kind: "type | click.Choice[Any]" = str) -> click.Option:
    """An option with one value, which is None if it is not given."""
    return click.Option(names.split(), metavar=metavar, help=text, type=kind, multiple=True, callback=_only)


def repeatable(names: str, metavar: str, text: str, kind: "type | click.Choice[Any]" = str) -> click.Option:
    return click.Option(names.split(), metavar=metavar, help=f"{text} Repeatable.", type=kind, multiple=True)


def _only(_: click.Context, parameter: click.Parameter, values: tuple[Any, ...]) -> Any:
    """Click would keep the last value, so a second --where would silently undo the first."""
    if len(set(values)) > 1:
        cure = 'Join the conditions, as in "a > 0 & b < 1"' if parameter.name == "where" else "Give it once"
        raise click.UsageError(f"{parameter.opts[0]} is given more than once. {cure}.")
    return values[0] if values else None


OUTPUT_FILE = option("--output -o", "PATH", "Write to this file instead of standard output.")
REPORT = option("--report", "PATH", "Also write a self-contained HTML report.")
PLOT = option("--plot", "PATH", "Also draw it, in a .png, .pdf or .svg file.")

OUTPUT: Group = (
    option(
        "--format",
        "NAME",
        "text (default), json, markdown, latex or html. --output's extension also sets it.",
        click.Choice(Format),
    ),
    OUTPUT_FILE,
)


def _flag(name: str, own: Option) -> click.Option:
    text = own.help.format(methods=registry.CHOICES)
    if own.kind is bool:
        return click.Option([f"--{name}/--no-{name}"], default=None, help=text)
    make = repeatable if own.repeatable else option
    return make(f"{own.flags or f'--{name}'} {name}", own.metavar, text, own.kind)


MODEL: Group = tuple(
    _flag(name, own)
    for name, own in FIT_OPTIONS.items()
    if name not in READING_OPTIONS | HYPOTHESIS_OPTIONS | QUESTION_OPTIONS
)
QUESTIONS: Group = tuple(_flag(name, own) for name, own in QUESTION_OPTIONS.items())
RUN: Group = tuple(_flag(name, own) for name, own in RUN_OPTIONS.items())
LEVEL = _flag("level", QUESTION_OPTIONS["level"])
HYPOTHESES: Group = tuple(_flag(name, own) for name, own in HYPOTHESIS_OPTIONS.items())
READING: Group = tuple(_flag(name, own) for name, own in READING_OPTIONS.items())
SERIES: Group = tuple(_flag(name, own) for name, own in SERIES_OPTIONS.items() if name not in READING_OPTIONS)
TABLE: Group = tuple(_flag(name, own) for name, own in TABLE_OPTIONS.items())
DESCRIBE: Group = tuple(_flag(name, own) for name, own in (DESCRIBE_OPTIONS | DEFINITION_OPTIONS).items())
BALANCE: Group = tuple(_flag(name, own) for name, own in (BALANCE_OPTIONS | DEFINITION_OPTIONS).items())
TABLE_FILES = repeatable("--table", "PATH", "Also write the table: .txt, .md, .tex, .html, .csv, .xlsx or .docx.")


def given(options: Mapping[str, Any], *groups: Group) -> dict[str, Any]:
    names = {each.name for group in groups for each in group}
    return {name: value for name, value in options.items() if name in names and value not in (None, ())}


def fit_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """As `bh.fit` takes them."""
    return with_lists_joined(given(options, MODEL, READING, HYPOTHESES, QUESTIONS, RUN))


def with_lists_joined(chosen: Mapping[str, Any]) -> dict[str, Any]:
    """Where a spec's line holds a list with commas, a flag may be repeated instead."""
    lists = [name for name, own in (READING_OPTIONS | HYPOTHESIS_OPTIONS).items() if own.repeatable]
    return {name: ", ".join(value) if name in lists else value for name, value in chosen.items()}


def table_options(options: Mapping[str, Any], known: type = TableOptions) -> dict[str, Any]:
    """As Python takes them."""
    from betahat.reporting.tables.text import read_options

    chosen = {name: options[name] for name in declared(known) if options[name] not in (None, ())}
    texts = {name: own if isinstance(own, tuple) else [own] for name, own in chosen.items()}
    return read_options(texts, known, as_flags=True)


def new_options(texts: Sequence[str]) -> dict[str, str]:
    """What each --new-option says about reading the new rows."""
    found = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not (name and equals):
            raise SpecError(f'--new-option takes a name, = and a value, as in --new-option "sheet=2", not {text}.')
        found[name.strip()] = value.strip()
    return found
