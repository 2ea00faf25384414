"""Groups statements into specs: a formula with its options and hypotheses."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

from betahat.errors import Span, SpecError
from betahat.habits.options import unknown_option
from betahat.language.parser import (
    Claim,
    Definition,
    Equation,
    ExhibitName,
    ModelName,
    NamedEquation,
    OptionLine,
    Statement,
    WrittenSystem,
    parse_claims,
    parse_equation,
    parse_statements,
)
from betahat.options.fits import IN_LANGUAGE, LISTED_OPTIONS, SPEC_OPTIONS

FILE_LINES = ("title", "label", "labels", "compare", "series", "cointegration")  # about no one model
_MISPLACED = {
    "let": "A definition has no colon: let gap = x - w.",
    **{kind: f"A {kind} needs a name or a number, as in {kind} 1:." for kind in ("table", "figure")},
    **{line: f"{line} goes under a heading such as table 1:." for line in ("describe", "balance")},
    "plot": "plot goes under a heading such as figure 1:, with save: and a file's name.",
}
_SystemLine = NamedEquation | Claim
_QUOTED = re.compile(r"""("(?:[^"\\]|\\.)*"|'[^']*')\s*(#.*)?""")


class Listed(NamedTuple):
    """A line of which a model may have several."""

    name: str
    value: Span
    is_shared: bool = False  # whether it stands above the first model


@dataclass(frozen=True)
class Spec:
    formula: Equation | WrittenSystem
    name: str | None = None
    options: Mapping[str, Span] = field(default_factory=dict)
    hypotheses: tuple[tuple[Claim, ...], ...] = ()
    listed: tuple[Listed, ...] = ()
    definitions: tuple[Definition, ...] = ()


def plain_value(value: Span) -> str:
    """An option's value as plain text: without its quotes, or else without a trailing comment."""
    if quoted := _QUOTED.fullmatch(value.text):
        # Backslashes stay, for they are in Windows paths.
        return quoted[1][1:-1]
    return re.split(r"\s#", value.text, maxsplit=1)[0].strip()


def grouped(statements: Iterable[Statement]) -> list[list[Statement]]:
    """The lines above the first model; and then those of each model, table and figure."""
    groups: list[list[Statement]] = [[]]
    opening: Statement | None = None  # the last heading, formula or line of a system
    for statement in statements:
        if not isinstance(statement, OptionLine | list):
            if isinstance(opening, _SystemLine) and isinstance(statement, _SystemLine):
                _check_together(groups[-1], statement)
            elif isinstance(statement, ModelName | ExhibitName) or not isinstance(opening, ModelName):
                groups.append([])
            opening = statement
        groups[-1].append(statement)
    return groups


def shared_options(group: list[Statement]) -> dict[str, Span]:
    """Of the lines above the first model."""
    for statement in group:
        if isinstance(statement, list):
            raise SpecError("A hypothesis belongs below the model that it is about.", statement[0].span)
    return _options(group)


def specs_of(
    above: list[Statement], groups: Sequence[list[Statement]], definitions: tuple[Definition, ...]
) -> tuple[Spec, ...]:
    """Options above the first model hold for each model that does not set its own."""
    shared, specs = shared_options(above), [_spec(group) for group in groups]
    names: set[str | None] = set()
    for spec, group in zip(specs, groups, strict=True):
        if isinstance(group[0], ModelName) and spec.name in names:
            raise SpecError(f"Two models are called {spec.name}. Rename one.", group[0].name)
        names.add(spec.name)
    listed = _listed(above, is_shared=True)
    return tuple(
        replace(own, options={**shared, **own.options}, listed=(*listed, *own.listed), definitions=definitions)
        for own in specs
    )


def no_model() -> SpecError:
    return SpecError("There is no model here. Write one as outcome ~ regressors, such as y ~ x1 + x2.")


@lru_cache(maxsize=256)
def _only_spec(text: str) -> Spec:
    statements = parse_statements(text)
    for own in statements:
        if isinstance(own, ExhibitName) or (isinstance(own, OptionLine) and own.name.text.lower() in FILE_LINES):
            raise SpecError("This line is for a whole .bh file. Put it in one, and run that.", own.name)
    definitions = tuple(own for own in statements if isinstance(own, Definition))
    above, *groups = grouped(own for own in statements if not isinstance(own, Definition))
    if not (specs := specs_of(above, groups, definitions)):
        raise no_model()
    if len(specs) > 1:
        raise SpecError("This is a second model. Put several in a .bh file and run that.", specs[1].formula.span)
    return specs[0]


def _place(line: _SystemLine) -> Span:
    return line.formula.span if isinstance(line, NamedEquation) else line.span


def _check_together(group: list[Statement], line: _SystemLine) -> None:
    """After a system's hypotheses, or its options and an empty line, a further equation may be meant for a new one."""
    last = max(i for i, own in enumerate(group) if isinstance(own, _SystemLine))
    between, end = group[last + 1 :], max(_place(own).end for own in group if isinstance(own, _SystemLine))
    is_set_apart = re.search(r"\n\s*\n", _place(line).source[end : _place(line).start])
    if any(is_set_apart or isinstance(own, list) for own in between):
        raise SpecError(
            "This line could belong to the system above, or start another. Move it up to the other equations, or "
            "put a heading above it, such as model Second:.",
            _place(line),
        )


def parse_spec(text: str | Mapping[str, str]) -> Spec:
    """A mapping is a system: the formulas by their names. A value that has no ~ is an identity."""
    if isinstance(text, Mapping):
        return Spec(_system([line for name, own in text.items() for line in _system_lines(name, own)]))
    if isinstance(text, list | tuple):
        raise SpecError(
            'For a model of each formula in a list, use bh.fit_many. A system is a dict, {"a": "y1 ~ x", "b": ...}, '
            "and the series of a VAR are written c(a, b) ~ 1."
        )
    if not isinstance(text, str):
        raise SpecError(f'The model comes first and is text, such as "y ~ x", but got {type(text).__name__}.')
    return _only_spec(text)


def _system_lines(name: object, text: object) -> Sequence[_SystemLine]:
    if not (isinstance(name, str) and name.strip() and isinstance(text, str)):
        raise SpecError('A system maps names to formulas, all as text: {"demand": "q ~ p + income", "supply": ...}.')
    if "=" in text and not any(tilde in text for tilde in "~∼˜～"):
        return parse_claims(text)
    return [NamedEquation(Span(name, 0, len(name)), parse_equation(text))]


def _system(lines: Sequence[_SystemLine]) -> WrittenSystem:
    equations = tuple(own for own in lines if isinstance(own, NamedEquation))
    if not equations:
        raise SpecError(
            "This system has no equation to estimate. Write each as in equation demand: q ~ p + income.",
            _place(lines[0]) if lines else None,
        )
    names: set[str] = set()
    for name, _ in equations:
        if name.text in names:
            raise SpecError(f"Two equations are called {name.text}. Rename one.", name)
        names.add(name.text)
    first, last = _place(lines[0]), _place(lines[-1])
    span = first._replace(end=last.end) if first.source == last.source else first
    return WrittenSystem(equations, tuple(own for own in lines if isinstance(own, Claim)), span)


def _spec(group: list[Statement]) -> Spec:
    heading = group[0].name if isinstance(group[0], ModelName) else None
    lines = [statement for statement in group if isinstance(statement, _SystemLine)]
    formula = _system(lines) if lines else next((own for own in group if isinstance(own, Equation)), None)
    if formula is None:
        raise SpecError("This model has no formula. Add one, such as y ~ x.", heading)
    hypotheses: list[tuple[Claim, ...]] = []
    for statement in group:
        if isinstance(statement, list):
            # An H1 line completes the H0 line above it, unless that already has its alternative.
            completes = statement[0].label == "H1" and hypotheses and hypotheses[-1][-1].label == "H0"
            hypotheses.append((*hypotheses.pop(), *statement) if completes else tuple(statement))
    return Spec(formula, heading.text if heading else None, _options(group), tuple(hypotheses), _listed(group))


def _options(group: list[Statement]) -> dict[str, Span]:
    options: dict[str, Span] = {}
    for statement in group:
        if isinstance(statement, OptionLine):
            name = statement.name.text.lower()
            if name in _MISPLACED:
                raise SpecError(_MISPLACED[name], statement.name)
            if name not in SPEC_OPTIONS:
                from betahat.habits.scripts import command_as_spec  # only an error needs its patterns compiled

                if "~" in statement.value.text and not statement.value.text.startswith("~"):
                    raise SpecError(
                        "A named model starts with model and its name: model OLS: y ~ x. "
                        "One of a system starts with equation and its name: equation demand: q ~ p.",
                        statement.name,
                    )
                if ours := command_as_spec(f"{name}: {plain_value(statement.value)}"):
                    raise SpecError(f"This line is not in betahat's language. {ours}", statement.name)
                raise unknown_option(name, (*SPEC_OPTIONS, *FILE_LINES), statement.name, plain_value(statement.value))
            if name in options:
                cure = "Put its lines in a row, with nothing between" if name == "prior" else "Keep one"
                raise SpecError(f"{name} is set twice. {cure}.", statement.name)
            value = value_of(statement)
            if name not in LISTED_OPTIONS:
                options[name] = unquoted(value) if name in IN_LANGUAGE else value
    return options


def _listed(group: list[Statement], *, is_shared: bool = False) -> tuple[Listed, ...]:
    lines = [(own.name.text.lower(), own.value) for own in group if isinstance(own, OptionLine)]
    return tuple(Listed(name, unquoted(value), is_shared) for name, value in lines if name in LISTED_OPTIONS)


def value_of(line: OptionLine) -> Span:
    if not line.value.text or line.value.text.startswith("#"):
        raise SpecError(f"{line.name.text.lower()} needs a value on the same line.", line.name)
    return line.value


def unquoted(value: Span) -> Span:
    """Python and the shell need quotes around these options, so people carry them over."""
    quoted = _QUOTED.fullmatch(value.text)
    return Span(value.source, value.start + 1, value.start + quoted.end(1) - 1) if quoted else value
