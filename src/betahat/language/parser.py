"""Runs the Lark grammar, and builds the tree as it goes."""

import itertools
import math
import re
import threading
from dataclasses import replace
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, NamedTuple

from lark import Lark, TextSlice, Token, Transformer, UnexpectedInput
from lark.lexer import TerminalDef

from betahat import limits
from betahat.errors import Span, SpecError
from betahat.language.mistakes import explain, open_brackets, refuse_words_between_terms
from betahat.language.nodes import Call, Dot, InstrumentBlock, Name, Node, Number, String, Subscript, too_deep
from betahat.language.precedence import Operator, group

STARTS = ["spec", "hypothesis", "value", "prior"]
_SPELLINGS = {"−": "-", "–": "-", "**": "^", "÷": "/", "≠": "!=", "=": "==", "&&": "&", "||": "|"}
_SPELLINGS |= dict.fromkeys("×·⋅∗", "*") | dict.fromkeys("≤⩽", "<=") | dict.fromkeys("≥⩾", ">=")
_SPELLINGS |= {"and": "&", "AND": "&", "or": "|", "OR": "|", "not": "!", "NOT": "!"}
_LINE_BREAK = re.compile(r"\r(?!\n)|[\u2028\u2029]")
_SIGNED_LINE = re.compile(r"\n[^\S\n]*[-+−–]")
_COMMA_IN_NUMBER = re.compile(r"(?<![\w.])[0-9]+,[0-9]+")

# Plain hypotheses: names, short numbers, arithmetic with no brackets, = and commas, on one line.
_PLAIN_NAME = r"(?!(?:and|or|not|AND|OR|NOT)\b)[A-Za-z_](?:\.?\w)*+"
_PLAIN_NUMBER = r"[0-9]{1,20}+(?:\.[0-9]{1,20}+)?+"
_PLAIN_OPERAND = rf" *+-?(?:{_PLAIN_NAME}|{_PLAIN_NUMBER}(?: ++{_PLAIN_NAME})?+) *+"
_PLAIN_CLAIMS = re.compile(rf"{_PLAIN_OPERAND}(?:(?:[-+*/=]|, ){_PLAIN_OPERAND})*+", re.ASCII)
_PLAIN_WORD = re.compile(r"([A-Za-z_][\w.]*)|([0-9.]+)|([-+*/])|([=,]|$)")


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

    @property
    def sides(self) -> tuple[Node, ...]:
        return self.left, self.right


class NamedEquation(NamedTuple):
    """`equation NAME: y ~ x`."""

    name: Span
    formula: Equation


class WrittenSystem(NamedTuple):
    equations: tuple[NamedEquation, ...]
    identities: tuple[Claim, ...]
    span: Span

    @property
    def sides(self) -> tuple[Node, ...]:
        parts: list[Equation | Claim] = [*(own.formula for own in self.equations), *self.identities]
        return tuple(side for part in parts for side in part.sides)


class OptionLine(NamedTuple):
    name: Span
    value: Span


class ModelName(NamedTuple):
    """`model NAME:`."""

    name: Span


class ExhibitName(NamedTuple):
    """`table NAME: title` or `figure NAME: title`."""

    kind: str
    name: Span
    title: Span


class Definition(NamedTuple):
    """`let NAME = expression`."""

    name: str
    node: Node
    span: Span  # of the name


# A lone claim is an identity.
Statement = Equation | NamedEquation | Claim | OptionLine | ModelName | ExhibitName | Definition | list[Claim]


class _Builder(Transformer[Token, Any]):
    """Lark calls one method for each rule that it reduces."""

    def __init__(self) -> None:
        super().__init__()
        self.parsing = threading.local()

    def _span(self, first: Any, last: Any) -> Span:
        start: Any = first.start_pos if isinstance(first, Token) else first.span.start
        end: Any = last.end_pos if isinstance(last, Token) else last.span.end
        return Span(self.parsing.text, start, end)

    def expression(self, items: list[Any]) -> Node:
        if len(items) == 1:
            return items[0]  # type: ignore[no-any-return]
        return group([x if isinstance(x, Node) else Operator(_symbol(x), self._span(x, x)) for x in items])

    side = expression

    def name(self, items: list[Token]) -> Node:
        return Name(_name(items[0]), span=self._span(items[0], items[0]))

    def number(self, items: list[Token]) -> Node:
        span = self._span(items[0], items[0])
        value = float(items[0].replace("−", "-"))
        if math.isinf(value) or (value == 0 and items[0].lower().partition("e")[0].strip("0.")):
            raise SpecError("This number is out of range: sizes run from about 1e-308 to 1e308.", span)
        return Number(value, span=span)

    def string(self, items: list[Token]) -> Node:
        return String(unquote(items[0].value), span=self._span(items[0], items[0]))

    def dot(self, items: list[Token]) -> Node:
        return Dot(span=self._span(items[0], items[0]))

    def group(self, items: list[Any]) -> Node:
        return replace(items[1], span=self._span(items[0], items[2]))  # type: ignore[no-any-return]

    def keyword(self, items: list[Any]) -> tuple[Token, Node]:
        return items[0], items[2]

    def call(self, items: list[Any]) -> Node:
        positional: list[Node] = []
        named: dict[str, Node] = {}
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

    def numbered(self, items: list[Token]) -> Node:
        """An equation that is named for a category which is a number, as in 2[income]."""
        return self.subscript([Name(items[0].value, span=self._span(items[0], items[0])), items[1]])

    def block(self, items: list[Any]) -> Node:
        return InstrumentBlock((items[1], items[2]), span=self._span(items[0], items[3]))

    def vector(self, items: list[Any]) -> Node:
        if named := next((item for item in items[1:-1] if not isinstance(item, Node)), None):
            raise SpecError("A list holds values with no names. An instrument block is [x ~ z].", self._span(*named))
        return Call(tuple(items[1:-1]), "c", span=self._span(items[0], items[-1]))

    def claim(self, items: list[Any]) -> Claim:
        for side in items[2:-1:2]:
            if _SIGNED_LINE.search(side.span.text):
                message = "A line that opens with a sign continues the one above. If it is new, end that with a comma."
                raise SpecError(message, side.span)
        return Claim(None, tuple(items[::2]), tuple(map(_symbol, items[1::2])), self._span(items[0], items[-1]))

    def labelled(self, items: list[Any]) -> list[Claim]:
        label, claims = None, []
        for item in items:
            if isinstance(item, Claim):
                claims.append(item._replace(label=label) if label else item)
            elif item.type == "LABEL":
                label = "H0" if set("0₀oO") & set(item) else "H1"
        for first, second in itertools.pairwise(claims):
            _check_comma(first, second)
        return claims

    unlabelled = labelled

    def formula(self, items: list[Node]) -> Equation:
        refuse_words_between_terms(items[1])
        return Equation(items[0], items[1], self._span(*items))

    def equation(self, items: list[Any]) -> NamedEquation:
        return NamedEquation(self._after("equation", items[0]), items[1])

    def identity(self, items: list[Claim]) -> Claim:
        return items[0]

    def option(self, items: list[Token]) -> OptionLine:
        text, start, end = self._span(items[0], items[0])
        colon = text.index(":", start)
        return OptionLine(_trimmed(Span(text, start, colon)), _trimmed(Span(text, colon + 1, end)))

    def heading(self, items: list[Token]) -> ModelName:
        return ModelName(self._after("model", items[0]))

    def exhibit(self, items: list[Token]) -> ExhibitName:
        heading, title = self.option(items)
        word = heading.text.split()[0]
        return ExhibitName(word.lower(), _trimmed(heading._replace(start=heading.start + len(word))), title)

    def definition(self, items: list[Any]) -> Definition:
        return Definition(_name(items[0]), items[2], self._span(items[0], items[0]))

    def _after(self, word: str, token: Token) -> Span:
        """The name between the word and the colon."""
        text, start, end = self._span(token, token)
        return _trimmed(Span(text, start + len(word), end - 1))

    def _listed(self, items: list[Any]) -> list[Any]:
        return items

    spec = hypothesis = value = prior = _listed


def _check_comma(first: Claim, second: Claim) -> None:
    """`a = 1,000` and `a = 0,5 b` must not pass for two restrictions."""
    if not (first.relations and second.relations):
        for match in _COMMA_IN_NUMBER.finditer(first.span.source, first.span.start, second.span.end):
            if match.start() < first.span.end < match.end():
                message = (
                    "A comma separates restrictions. Write numbers as 1000 or 0.5, or put a space after the comma."
                )
                raise SpecError(message, Span(first.span.source, *match.span()))


def _symbol(token: Token) -> str:
    text: str = token.value
    return _SPELLINGS.get(text, text)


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
    builder, serial = _Builder(), itertools.count()

    def set_apart(terminal: TerminalDef) -> None:
        # Where interegular is installed, Lark would spend most of a second looking for overlaps between
        # terminals of equal priority. No two that the parser can expect together match the same text.
        terminal.priority = 100 * terminal.priority + next(serial)

    return Lark(grammar(), parser="lalr", start=STARTS, transformer=builder, edit_terminals=set_apart), builder


def _span_of(given: str | Span) -> Span:
    if not isinstance(given, str | Span):
        raise SpecError(f"Expected text in quotes, but got {type(given).__name__}.")
    return Span(_LINE_BREAK.sub("\n", given), 0, len(given)) if isinstance(given, str) else given


def _parse(span: Span, start: str) -> Any:
    _check_size(span)
    parser, builder = _parser()
    builder.parsing.text = span.source
    try:
        return parser.parse(TextSlice(*span), start)
    except UnexpectedInput as error:
        explained = explain(error, span, start)
    # Raised out here, it has no tie to Lark's error, which does not pickle.
    raise explained


def parse_statements(text: str) -> list[Statement]:
    return list(_parse(_span_of(text), "spec"))


def parse_equation(text: str | Span) -> Equation:
    statements = list(_parse(span := _span_of(text), "spec"))
    if len(statements) != 1 or not isinstance(equation := statements[0], Equation):
        raise SpecError("This must be one formula, such as works ~ z + x.", span)
    return equation


def parse_definition(text: str) -> Definition:
    """`gap = x - w`, with or without its `let`."""
    statements = parse_statements(text if re.match(r"\s*let\s+[^\s=]", text) else f"let {text.strip()}")
    if len(statements) != 1 or not isinstance(definition := statements[0], Definition):
        raise SpecError(f"A definition is one name and one expression, such as gap = x - w, not {text}.")
    return definition


def parse_prior(text: str | Span) -> tuple[Equation, ...]:
    """Each has some coefficients on its left, and their distribution on its right."""
    return tuple(_parse(_span_of(text), "prior"))


def parse_claims(text: str | Span) -> tuple[Claim, ...]:
    return _claims(_span_of(text))


@lru_cache(maxsize=256)
def _claims(span: Span) -> tuple[Claim, ...]:
    _check_size(span)
    return _plain_claims(span) if _PLAIN_CLAIMS.fullmatch(*span) else _any_claims(span)


def _any_claims(span: Span) -> tuple[Claim, ...]:
    return tuple(claim for line in _parse(span, "hypothesis") for claim in line)


def _plain_claims(span: Span) -> tuple[Claim, ...]:
    """What the grammar would give. Most hypotheses are plain, and Lark takes longer over one than its test does."""
    claims: list[Claim] = []
    sides: list[Node] = []
    run: list[Node | Operator] = []
    opening = end = span.start
    for word in _PLAIN_WORD.finditer(*span):
        name, number, symbol, stop = word.groups()
        if stop is None:
            start, end = word.span()
            place, opening = Span(span.source, start, end), opening if run or sides else start
            if symbol:
                run.append(Operator(symbol, place))
            else:
                run.append(Name(name, span=place) if name else Number(float(number), span=place))
            continue
        sides.append(group(run))
        run = []
        if stop != "=":
            claims.append(Claim(None, tuple(sides), ("==",) * (len(sides) - 1), Span(span.source, opening, end)))
            sides = []
    return tuple(claims)


def parse_expression(text: str | Span) -> Node:
    node: Node = _parse(_span_of(text), "value")[0]
    return node


def _check_size(span: Span) -> None:
    text = span.text
    if len(text) > limits.SPEC_BYTES // 4 and len(text.encode(errors="replace")) > limits.SPEC_BYTES:
        raise SpecError("This text is longer than the limit of 1 MB. Use . for all other columns, or split it up.")
    if text.count("(") + text.count("[") > limits.NESTING:
        for opened in open_brackets(span):
            if len(opened) > limits.NESTING:
                raise too_deep(Span(span.source, opened[-1], opened[-1] + 1))
