"""Runs the Lark grammar, builds the tree as it goes, and explains syntax errors."""

import math
import re
import threading
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from lark import Lark, TextSlice, Token, Transformer, UnexpectedInput, UnexpectedToken

from betahat import limits
from betahat.errors import Span, SpecError
from betahat.language.nodes import Block, Call, Chain, Dot, Name, Node, Number, Prefix, String, Subscript, too_deep

_SPELLINGS = {"−": "-", "–": "-", "×": "*", "·": "*", "**": "^", "≤": "<=", "≥": ">=", "≠": "!=", "=": "=="}
_SPELLINGS |= {"&&": "&", "||": "|"}
_BRACKETS = re.compile(r"""`[^`\n]*`|"[^"\n]*"|'[^'\n]*'|#.*|[][()]""")


class Claim(NamedTuple):
    """`a = b = 0`: sides and the relations between them. A bare expression has one side."""

    label: str | None  # "H0", "H1", or None where none was written
    sides: tuple[Node, ...]
    relations: tuple[str, ...]
    span: Span


class Equation(NamedTuple):
    left: Node
    right: Node
    span: Span


class Option(NamedTuple):
    name: Span
    value: Span


class Heading(NamedTuple):
    """`model NAME:`."""

    name: Span


Statement = Equation | Option | Heading | list[Claim]


class _Juxtaposed(Chain):
    """`2 a`, which takes part in the product around it: `1/2 a` is half of a."""


class _Builder(Transformer[Token, Any]):
    """Lark calls one method for each rule that it reduces."""

    def __init__(self) -> None:
        super().__init__()
        self.parsing = threading.local()

    def _span(self, first: Any, last: Any) -> Span:
        start = first.start_pos if isinstance(first, Token) else first.span.start
        return Span(self.parsing.text, start, last.end_pos if isinstance(last, Token) else last.span.end)

    def _chain(self, items: list[Any]) -> Node:
        operators = tuple([_SPELLINGS.get(token.value, token.value) for token in items[1::2]])
        return Chain(tuple(items[::2]), operators, span=self._span(items[0], items[-1]))

    expression = conjunction = comparison = sum = nesting = interaction = power = named_power = _chain

    def product(self, items: list[Any]) -> Node:
        spliced = []
        for item in items:
            juxtaposed = isinstance(item, _Juxtaposed)
            spliced += [item.operands[0], Token("TIMES", "*"), item.operands[1]] if juxtaposed else [item]
        return self._chain(spliced)

    def juxtaposed(self, items: list[Any]) -> Node:
        return _Juxtaposed((self.number(items), items[1]), ("*",), span=self._span(*items))

    def prefix(self, items: list[Any]) -> Node:
        return Prefix((items[1],), _SPELLINGS.get(items[0].value, items[0].value), span=self._span(*items))

    def name(self, items: list[Token]) -> Node:
        return Name(_name(items[0]), span=self._span(items[0], items[0]))

    quoted_name = name

    def number(self, items: list[Token]) -> Node:
        span = self._span(items[0], items[0])
        if math.isinf(value := float(items[0])):
            raise SpecError("This number is too large: the largest is about 1.8e308.", span)
        return Number(value, span=span)

    def string(self, items: list[Token]) -> Node:
        return String(unquote(items[0].value), span=self._span(items[0], items[0]))

    def dot(self, items: list[Token]) -> Node:
        return Dot(span=self._span(items[0], items[0]))

    def group(self, items: list[Any]) -> Node:
        inner, span = items[1], self._span(items[0], items[2])
        if isinstance(inner, _Juxtaposed):
            return Chain(inner.operands, inner.operators, span=span)
        return replace(inner, span=span)  # type: ignore[no-any-return]

    def keyword(self, items: list[Any]) -> tuple[Token, Node]:
        return items[0], items[2]

    def call(self, items: list[Any]) -> Node:
        positional, named = [], {}
        for argument in items[1:-1]:
            if isinstance(argument, Node):
                if named:
                    raise SpecError("Put this argument before the named ones, or name it too.", argument.span)
                positional.append(argument)
            elif (keyword := _name(argument[0])) in named:
                raise SpecError(f"{keyword} is given twice. Keep one.", self._span(*argument))
            else:
                named[keyword] = argument[1]
        return Call((*positional, *named.values()), items[0].value, tuple(named), span=self._span(items[0], items[-1]))

    def subscript(self, items: list[Any]) -> Node:
        return Subscript((items[0],), items[1].value[1:-1], span=self._span(*items))

    def block(self, items: list[Any]) -> Node:
        return Block((items[1], items[2]), span=self._span(items[0], items[3]))

    def vector(self, items: list[Any]) -> Node:
        return Call(tuple(items[1:-1]), "c", span=self._span(items[0], items[-1]))

    def claim(self, items: list[Any]) -> Claim:
        relations = tuple([_SPELLINGS.get(token.value, token.value) for token in items[1::2]])
        return Claim(None, tuple(items[::2]), relations, self._span(items[0], items[-1]))

    def labelled(self, items: list[Any]) -> list[Claim]:
        label, claims = None, []
        for item in items:
            if isinstance(item, Token):
                label = "H0" if {"0", "₀"} & set(item) else "H1"
            else:
                claims.append(item._replace(label=label))
        return claims

    unlabelled = labelled

    def formula(self, items: list[Node]) -> Equation:
        return Equation(items[0], items[1], self._span(*items))

    def option(self, items: list[Token]) -> Option:
        text, start, end = self._span(items[0], items[0])
        colon = text.index(":", start)
        return Option(_trimmed(Span(text, start, colon)), _trimmed(Span(text, colon + 1, end)))

    def heading(self, items: list[Token]) -> Heading:
        text, start, end = self._span(items[0], items[0])
        return Heading(_trimmed(Span(text, start + len("model"), end - 1)))

    def _listed(self, items: list[Any]) -> list[Any]:
        return items

    spec = hypothesis = value = _listed


def _name(token: Token) -> str:
    text: str = token.value
    return text[1:-1].replace("``", "`") if token.type == "QUOTED_NAME" else text


def _trimmed(span: Span) -> Span:
    start = span.end - len(span.text.lstrip())
    return Span(span.source, start, start + len(span.text.strip()))


def unquote(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text[1:-1])


def grammar() -> str:
    return files("betahat_grammar").joinpath("betahat.lark").read_text(encoding="utf-8")


@cache
def _parser() -> tuple[Lark, _Builder]:
    builder = _Builder()
    return Lark(grammar(), parser="lalr", start=["spec", "hypothesis", "value"], transformer=builder), builder


def _parse(given: str | Span, start: str) -> Any:
    if not isinstance(given, str | Span):
        raise SpecError(f"Expected text in quotes, but got a {type(given).__name__}.")
    span = Span(given, 0, len(given)) if isinstance(given, str) else given
    _check_size(span)
    parser, builder = _parser()
    builder.parsing.text = span.source
    try:
        return parser.parse(TextSlice(*span), start)
    except UnexpectedInput as error:
        raise _explain(error, span, start) from None


def parse_statements(text: str) -> list[Statement]:
    return list(_parse(text, "spec"))


def parse_claims(text: str) -> list[Claim]:
    return [claim for line in _parse(text, "hypothesis") for claim in line]


def parse_expression(text: str | Span) -> Node:
    node: Node = _parse(text, "value")[0]
    return node


def _check_size(span: Span) -> None:
    text = span.text
    if len(text) > limits.SPEC_BYTES // 4 and len(text.encode(errors="replace")) > limits.SPEC_BYTES:
        raise SpecError("This text is longer than the limit of 1 MB. Use . for all other columns, or split it up.")
    if text.count("(") + text.count("[") > limits.NESTING:
        depth = 0
        for match in _BRACKETS.finditer(*span):
            depth = max(0, depth + (match[0] in ("(", "[")) - (match[0] in (")", "]")))
            if depth > limits.NESTING:
                raise too_deep(Span(span.source, *match.span()))


def _unclosed(span: Span) -> Span | None:
    opened = []
    for match in _BRACKETS.finditer(*span):
        if match[0] in ("(", "["):
            opened.append(Span(span.source, *match.span()))
        elif match[0] in (")", "]") and opened:
            opened.pop()
    return opened[-1] if opened else None


def _explain(error: UnexpectedInput, whole: Span, start: str) -> SpecError:
    token = error.token if isinstance(error, UnexpectedToken) else None
    if token is not None and token.type == "$END":
        position, found = whole.start + len(whole.text.rstrip()), ""
    else:
        position = error.pos_in_stream or 0
        # Out of context, Lark may take the rest of the line for one token.
        word = re.compile(r"\w+|[=!<>]=|.", re.S).match(whole.source, position, whole.end)
        found = word[0].strip() if word else ""
    here = Span(whole.source, position, position + len(found))
    accepted = error.interactive_parser.choices()  # type: ignore[attr-defined]
    complete = "NUMBER" not in accepted
    line = whole.source[whole.source.rfind("\n", 0, position) + 1 : position]
    if not found:
        if bracket := _unclosed(Span(whole.source, whole.start, position)):
            return SpecError(f"This {bracket.text} is never closed. Add the closing bracket.", bracket)
        if complete and start == "spec":
            return SpecError("A model is written outcome ~ regressors, as in y ~ x1 + x2, but here is no ~.", here)
        return SpecError("The text stops too early: a name or a number should follow.", here)
    if found in "`\"'" and found not in whole.source[position + 1 : whole.end].partition("\n")[0]:
        return SpecError(f"This {found} is never closed. Add another at the end of the name or text.", here)
    if found == "=" and start == "spec" and "~" not in line:
        advice = "Separate the outcome from the regressors with ~, and start a hypothesis with H0:."
    elif found == "=" and complete:
        advice = "To compare two values, write ==."
    elif found == "~":
        advice = "A model has one ~, after the outcome. Instruments go in square brackets: y ~ w + [x ~ z]."
    elif found in ("and", "or"):
        advice = "In a condition, write & for and, and | for or."
    elif found in ")]" and complete:
        advice = "No bracket of this kind is open."
    elif complete and (found[0].isalnum() or found in "`("):
        advice = "Put an operator such as + before it, or `backticks` around a name that has spaces."
    elif complete:
        advice = "If it is part of a column's name, put `backticks` around the name."
    else:
        advice = "A name or a number should stand here."
    return SpecError(f"Unexpected {found[:40]}. {advice}", here)
