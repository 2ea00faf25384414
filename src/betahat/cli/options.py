"""The options that several commands share, each declared once."""

from collections.abc import Callable, Mapping, Sequence
from enum import StrEnum
from typing import Any

import click

from betahat.errors import SpecError

Group = Sequence[click.Option]


class Format(StrEnum):
    text = "text"
    json = "json"
    markdown = "markdown"
    latex = "latex"
    html = "html"


def option(names: str, metavar: str, text: str, kind: Any = str) -> click.Option:
    """An option with one value, which is None if it is not given."""
    return click.Option(names.split(), metavar=metavar, help=text, type=kind, multiple=True, callback=_only)


def repeatable(names: str, metavar: str, text: str, kind: Any = str) -> click.Option:
    return click.Option(names.split(), metavar=metavar, help=f"{text} Repeatable.", type=kind, multiple=True)


def _only(_: click.Context, parameter: click.Parameter, values: tuple[Any, ...]) -> Any:
    """Click would keep the last value, so a second --where would silently undo the first."""
    if len(set(values)) > 1:
        cure = 'Join the conditions, as in "a > 0 & b < 1"' if parameter.name == "where" else "Give it once"
        raise click.UsageError(f"{parameter.opts[0]} is given more than once. {cure}.")
    return values[0] if values else None


OUTPUT_FILE = option("--output -o", "PATH", "Write to this file instead of standard output.")
REPORT = option("--report", "PATH", "Also write a self-contained HTML report.")

OUTPUT: Group = (
    option(
        "--format",
        "NAME",
        "text (default), json, markdown, latex or html. --output's extension also sets it.",
        click.Choice(Format),
    ),
    OUTPUT_FILE,
)
MODEL: Group = (
    option(
        "--vcov",
        "KIND",
        "classical (default), robust, HC0 to HC3, cluster(a), cluster(a, b), CR2(a), CR3(a), HAC(4), DK(4).",
    ),
    option("--method", "NAME", "ols, 2sls, liml, fuller or gmm. Left out, it is chosen for you."),
    option("--weights", "EXPR", 'Analytic weights, such as pop or "1/x".'),
    option("--where", "EXPR", 'The rows to use, such as "age > 25".'),
    option("--time", "EXPR", "The time variable, for lags, HAC and DK."),
    option("--unit", "EXPR", "The unit of a panel, within which lags are taken."),
    click.Option(["--stream/--no-stream"], default=None, help="Read in batches, or not. Left out, size decides."),
)
READING: Group = (
    option("--sheet", "NAME", "A workbook's sheet, by name or by number from 1."),
    option("--header", "N", "The line or row that holds the column names, from 1.", int),
    option("--sep", "MARK", "comma, semicolon, tab, pipe, space, or one character."),
    option("--decimal", "MARK", "point or comma."),
    option("--encoding", "NAME", "Such as utf-8 or cp1252."),
    option("--dates", "ORDER", "dmy or mdy."),
    repeatable("--missing", "LIST", 'More spellings of a missing value: "-99, refused".'),
    option("--totals", "keep", "Take a row that looks like totals as an observation."),
)
TABLE: Group = (
    option("--title", "TEXT", "The table's title."),
    repeatable("--label labels", "NAME=TEXT", 'Rename a row, as in "educ=Schooling".'),
    repeatable("--keep", "TERM", "Show only these coefficients; * is any text."),
    repeatable("--drop", "TERM", "Hide these coefficients."),
    repeatable("--order", "TERM", "Put these coefficients first."),
    option("--stars", "LIST", "Levels such as 0.05,0.01,0.001, or none."),
    option("--digits", "N", "Decimal places. 3 unless a value needs more.", int),
    option("--parentheses", "WHAT", "Below each estimate: se (default), t, p, ci or none."),
    option("--statistics", "LIST", "The rows below, such as nobs,rsquared_adj,aic, or none."),
    repeatable("--test -t tests", "H0", "A hypothesis row, for each model with its terms."),
    repeatable("--note notes", "TEXT", "A note below the table."),
)


def given(options: Mapping[str, Any], *groups: Group) -> dict[str, Any]:
    names = {each.name for group in groups for each in group}
    return {name: value for name, value in options.items() if name in names and value not in (None, ())}


def fit_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """As `bh.fit` takes them."""
    chosen = given(options, MODEL, READING)
    return chosen | ({"missing": ", ".join(chosen["missing"])} if "missing" in chosen else {})


def table_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """As `bh.table` takes them."""
    readers: dict[str, Callable[[Any], Any]] = {
        "labels": lambda texts: pairs(texts, "--label", "educ=Schooling"),
        "stars": _levels,
        "parentheses": lambda text: None if text == "none" else text,
        "statistics": _items,
    }
    return {name: readers[name](value) if name in readers else value for name, value in given(options, TABLE).items()}


def pairs(texts: Sequence[str], flag: str, example: str) -> dict[str, str]:
    return dict(_pair(text, flag, example) for text in texts)


def _pair(text: str, flag: str, example: str) -> tuple[str, str]:
    """Split at the first = outside brackets, since a name such as C(g, ref="b") holds one of its own."""
    depth = 0
    for i, mark in enumerate(text):
        depth += (mark in "([") - (mark in ")]")
        if mark == "=" and depth <= 0 < i:
            return text[:i].strip(), text[i + 1 :].strip()
    raise SpecError(f'{flag} takes a name, = and a value, as in {flag} "{example}", not {text}.')


def _items(text: str) -> list[str]:
    return [] if text == "none" else text.replace(",", " ").split()


def _levels(text: str) -> list[float]:
    try:
        return [float(item) for item in _items(text)]
    except ValueError:
        raise SpecError(f"--stars takes levels such as 0.05,0.01,0.001, or none, not {text}.") from None
