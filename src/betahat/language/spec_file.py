"""A whole .bh file: its models, the tables and figures that are made of them, and the lines about no one model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from betahat.errors import Span, SpecError
from betahat.language.parser import Definition, ExhibitName, OptionLine, Statement, parse_statements
from betahat.language.spec import FILE_LINES, Spec, grouped, no_model, plain_value, shared_options, specs_of, value_of

_LABELS = ("label", "labels")


class WrittenExhibit(NamedTuple):
    """A table or a figure."""

    kind: str
    name: Span
    title: Span | None
    lines: tuple[OptionLine, ...]


@dataclass(frozen=True)
class SpecFile:
    specs: tuple[Spec, ...]
    options: Mapping[str, Span]  # those above the first model
    definitions: tuple[Definition, ...]  # they hold for the whole file, wherever they stand
    title: str
    labels: tuple[Span, ...]  # for all its tables
    analyses: tuple[OptionLine, ...]  # comparisons, and tests on series
    exhibits: tuple[WrittenExhibit, ...]


@lru_cache(maxsize=256)
def parse_file(text: str) -> SpecFile:
    definitions, own_lines, rest = list[Definition](), list[OptionLine](), list[Statement]()
    in_exhibit = False
    for statement in parse_statements(text):
        if isinstance(statement, Definition):
            definitions.append(statement)
        elif isinstance(statement, OptionLine) and _is_for_file(statement.name.text.lower(), in_exhibit):
            own_lines.append(statement._replace(value=value_of(statement)))
        else:
            rest.append(statement)
            in_exhibit = in_exhibit if isinstance(statement, OptionLine | list) else isinstance(statement, ExhibitName)
    above, *groups = grouped(rest)
    specs = specs_of(above, [own for own in groups if not isinstance(own[0], ExhibitName)], tuple(definitions))
    exhibits = tuple(_exhibit(own[0], own[1:]) for own in groups if isinstance(own[0], ExhibitName))
    titles = [line for line in own_lines if line.name.text.lower() == "title"]
    labels = tuple(line.value for line in own_lines if line.name.text.lower() in _LABELS)
    analyses = tuple(line for line in own_lines if line.name.text.lower() not in ("title", *_LABELS))
    if len(titles) > 1:
        raise SpecError("The file has one title. To name a model, write model NAME: above it.", titles[1].name)
    for i, exhibit in enumerate(exhibits):
        if any((own.kind, own.name.text) == (exhibit.kind, exhibit.name.text) for own in exhibits[:i]):
            raise SpecError(f"Two {exhibit.kind}s are called {exhibit.name.text}. Rename one.", exhibit.name)
    if not (specs or analyses or exhibits):
        raise no_model()
    title = plain_value(titles[0].value) if titles else ""
    return SpecFile(specs, shared_options(above), tuple(definitions), title, labels, analyses, exhibits)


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
