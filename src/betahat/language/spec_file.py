"""A whole .bh file: its models, the tables and figures that are made of them, and the lines about no one model."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import starmap
from typing import NamedTuple

from betahat.errors import Span, SpecError
from betahat.language.parser import Definition, ExhibitName, OptionLine, Statement, parse_statements
from betahat.language.spec import (
    FILE_LINES,
    Spec,
    grouped,
    no_model,
    shared_options,
    specs_of,
    unquoted,
    value_of,
)
from betahat.options.fits import SERIES_OPTIONS

_LABELS = ("label", "labels")
# Quotes hide a #. In wording, as in "Problem #2" and "Avg. # of years", only one that is set apart opens a comment.
_UNCOMMENTED = re.compile(r"""(?:"[^"]*"|(?!\s+#).)*+""")
_UNCOMMENTED_WORDING = re.compile(r"""(?:"[^"]*"|(?!(?:\s\s|\t)\s*#).)*+""")


class WrittenExhibit(NamedTuple):
    """A table or a figure."""

    kind: str
    name: Span
    title: Span | None
    lines: tuple[OptionLine, ...]


class Analysis(NamedTuple):
    """A comparison, or tests on series."""

    line: OptionLine
    options: dict[str, Span]  # those that are indented under it


@dataclass(frozen=True)
class SpecFile:
    specs: tuple[Spec, ...]
    options: Mapping[str, Span]  # those above the first model
    definitions: tuple[Definition, ...]  # they hold for the whole file, wherever they stand
    title: str
    labels: tuple[Span, ...]  # for all its tables
    analyses: tuple[Analysis, ...]
    exhibits: tuple[WrittenExhibit, ...]


@lru_cache(maxsize=256)
def parse_file(text: str) -> SpecFile:
    definitions, own_lines, rest = list[Definition](), list[OptionLine](), list[Statement]()
    under, last = dict[OptionLine, list[Statement]](), None  # the lines under each analysis, and the one that is open
    in_exhibit = False
    for statement in parse_statements(text):
        if isinstance(statement, Definition):
            definitions.append(statement)
        elif isinstance(statement, OptionLine) and _is_for_file(statement.name.text.lower(), in_exhibit):
            own_lines.append(statement._replace(value=value_of(statement)))
            last = None if statement.name.text.lower() in ("title", *_LABELS) else statement
            under |= {last: []} if last else {}
        elif isinstance(statement, OptionLine) and last and statement.name.column > last.name.column:
            under[last].append(statement)
        else:
            rest.append(statement)
            last = None
            in_exhibit = in_exhibit if isinstance(statement, OptionLine | list) else isinstance(statement, ExhibitName)
    above, *groups = grouped(rest)
    specs = specs_of(above, [own for own in groups if not isinstance(own[0], ExhibitName)], tuple(definitions))
    exhibits = tuple(_exhibit(own[0], own[1:]) for own in groups if isinstance(own[0], ExhibitName))
    titles = [line for line in own_lines if line.name.text.lower() == "title"]
    labels = tuple(line.value for line in own_lines if line.name.text.lower() in _LABELS)
    analyses = tuple(starmap(_analysis, under.items()))
    if len(titles) > 1:
        raise SpecError("The file has one title. To name a model, write model NAME: above it.", titles[1].name)
    for i, exhibit in enumerate(exhibits):
        if any((own.kind, own.name.text) == (exhibit.kind, exhibit.name.text) for own in exhibits[:i]):
            raise SpecError(f"Two {exhibit.kind}s are called {exhibit.name.text}. Rename one.", exhibit.name)
    if not (specs or analyses or exhibits):
        raise no_model()
    title = wording(titles[0].value) if titles else ""
    return SpecFile(specs, shared_options(above), tuple(definitions), title, labels, analyses, exhibits)


def uncommented(value: Span, *, is_wording: bool = False) -> Span:
    kept = (_UNCOMMENTED_WORDING if is_wording else _UNCOMMENTED).match(*value)
    return value._replace(end=kept.end()) if kept else value


def wording(value: Span) -> str:
    """Text for people to read, without any quotes around it."""
    return unquoted(uncommented(value, is_wording=True)).text


def _analysis(line: OptionLine, under: list[Statement]) -> Analysis:
    known = () if line.name.text.lower() == "compare" else ("data", *(own for own in SERIES_OPTIONS if own != "let"))
    for own in under:
        if isinstance(own, OptionLine) and own.name.text.lower() not in known:
            message = f"{line.name.text} takes no {own.name.text}. If it is for a model, move it up to that."
            raise SpecError(message, own.name)
    return Analysis(line, shared_options(under))


def _is_for_file(name: str, in_exhibit: bool) -> bool:
    return name in FILE_LINES and not (in_exhibit and name in ("title", *_LABELS))


def _exhibit(heading: ExhibitName, statements: Sequence[Statement]) -> WrittenExhibit:
    for statement in statements:
        if isinstance(statement, list):
            cure = "Move it up to its model, or for a row of the table write test: x = 0."
            raise SpecError(f"This hypothesis stands under a {heading.kind}. {cure}", statement[0].span)
    lines = tuple(own._replace(value=value_of(own)) for own in statements if isinstance(own, OptionLine))
    has_title = heading.title.text and not heading.title.text.startswith("#")
    return WrittenExhibit(heading.kind, heading.name, heading.title if has_title else None, lines)
