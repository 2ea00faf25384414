"""The options that several commands share, each declared once."""

import inspect
from collections.abc import Callable, Mapping
from enum import StrEnum
from typing import Annotated, Any, TypeVar

import typer

from betahat.errors import SpecError

Command = TypeVar("Command", bound=Callable[..., None])
Group = Mapping[str, Any]  # annotated types by name; an option that is not given is None


class Format(StrEnum):
    text = "text"
    json = "json"
    markdown = "markdown"
    latex = "latex"
    html = "html"


class Interval(StrEnum):
    prediction = "prediction"
    confidence = "confidence"


def option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False)


DATA_HELP = "A file, a bundled data set, or - for standard input."
Text = str | None
Texts = list[str] | None
Spec = Annotated[str, typer.Argument(metavar="SPEC", help='The model in quotes, such as "y ~ x1 + [x2 ~ z]".')]
Data = Annotated[
    Text,
    typer.Argument(metavar="DATA", help=DATA_HELP, show_default=False),
]
Output = Annotated[Text, option("PATH", "Write to this file instead of standard output.", "--output", "-o")]
Report = Annotated[Text, option("PATH", "Also write a self-contained HTML report.")]

OUTPUT: Group = {
    "format": Annotated[
        Format | None,
        option("NAME", "text (default), json, markdown, latex or html. --output's extension also sets it.", "--format"),
    ],
    "output": Output,
}
MODEL: Group = {
    "vcov": Annotated[
        Text,
        option("KIND", "classical (default), robust, HC0 to HC3, cluster(a), cluster(a, b), CR2(a), HAC(4), DK(4)."),
    ],
    "method": Annotated[Text, option("NAME", "ols, 2sls, liml, fuller or gmm. Left out, it is chosen for you.")],
    "weights": Annotated[Text, option("EXPR", 'Analytic weights, such as pop or "1/x".')],
    "where": Annotated[Text, option("EXPR", 'The rows to use, such as "age > 25".')],
    "time": Annotated[Text, option("EXPR", "The time variable, for lags, HAC and DK.", "--time")],
    "unit": Annotated[Text, option("EXPR", "The unit of a panel, within which lags are taken.", "--unit")],
    "stream": Annotated[
        bool | None,
        typer.Option(
            "--stream/--no-stream", help="Read in batches, or not. Left out, size decides.", show_default=False
        ),
    ],
}
READING: Group = {
    "sheet": Annotated[Text, option("NAME", "A workbook's sheet, by name or by number from 1.")],
    "header": Annotated[int | None, option("N", "The line or row that holds the column names, from 1.")],
    "sep": Annotated[Text, option("MARK", "comma, semicolon, tab, pipe, space, or one character.")],
    "decimal": Annotated[Text, option("MARK", "point or comma.")],
    "encoding": Annotated[Text, option("NAME", "Such as utf-8 or cp1252.")],
    "dates": Annotated[Text, option("ORDER", "dmy or mdy.")],
    "missing": Annotated[Texts, option("LIST", 'More spellings of a missing value: "-99, refused".')],
}
TABLE: Group = {
    "title": Annotated[Text, option("TEXT", "The table's title.", "--title")],
    "labels": Annotated[Texts, option("NAME=TEXT", 'Rename a row, as in "educ=Schooling". Repeatable.', "--label")],
    "keep": Annotated[Texts, option("TERM", "Show only these coefficients; * is any text. Repeatable.")],
    "drop": Annotated[Texts, option("TERM", "Hide these coefficients. Repeatable.")],
    "order": Annotated[Texts, option("TERM", "Put these coefficients first. Repeatable.")],
    "stars": Annotated[Text, option("LIST", "Levels such as 0.05,0.01,0.001, or none.")],
    "digits": Annotated[int | None, option("N", "Decimal places. 3 unless a value needs more.")],
    "parentheses": Annotated[Text, option("WHAT", "Below each estimate: se (default), t, p, ci or none.")],
    "statistics": Annotated[Text, option("LIST", "The rows below, such as nobs,rsquared_adj,aic, or none.")],
    "tests": Annotated[Texts, option("H0", "A hypothesis row, for each model with its terms. Repeatable.", "--test")],
    "notes": Annotated[Texts, option("TEXT", "A note below the table. Repeatable.", "--note")],
}


def taking(*groups: Group) -> Callable[[Command], Command]:
    """Show Typer these options in place of the command's `**options`, which is where they arrive."""
    shared = {name: annotation for group in groups for name, annotation in group.items()}

    def declare(command: Command) -> Command:
        *own, rest = inspect.signature(command).parameters.values()
        added = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in shared]
        del command.__annotations__[rest.name]
        command.__annotations__.update(shared)
        vars(command)["__signature__"] = inspect.Signature([*own, *added])
        return command

    return declare


def given(options: Mapping[str, Any], *groups: Group) -> dict[str, Any]:
    return {name: options[name] for group in groups for name in group if options.get(name) not in (None, [])}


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


def pairs(texts: list[str], flag: str, example: str) -> dict[str, str]:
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
