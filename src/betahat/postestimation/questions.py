"""What a spec asks of its fit, beside tests. It is read before anything is estimated, so that a slip costs no wait."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from betahat import limits
from betahat.errors import Span, SpecError, listing, suggest
from betahat.inference.distributions import USUAL_LEVEL, check_level
from betahat.language.arithmetic import constants, whole_number
from betahat.language.functions import CONSTANTS
from betahat.language.nodes import Name, Node, is_call
from betahat.language.parser import Claim, parse_claims, parse_expression
from betahat.language.spec import Listed, plain_value

SHOWN = (
    *("anova", "vcov", "criteria", "first stage", "reduced form", "diagnostics", "effects", "elasticities", "ratios"),
    *("standardized", "vif", "impulse responses", "variance decomposition"),
)
_ALSO_SHOWN = {"first stages": "first stage", "standardised": "standardized", "marginal effects": "effects"}
_ALSO_SHOWN |= {"margins": "effects", "odds ratios": "ratios"}
_ALSO_SHOWN |= {"irf": "impulse responses", "fevd": "variance decomposition"}
# c(100,200) is two values. But in c(1,000) and c(1,500, 2,500), some commas are in numbers.
_GROUPED_DIGITS = re.compile(r"\d,0\d|\d,\d.*, |, .*\d,\d")
_LOWEST_LEVEL = 0.5  # below it, a level of significance was meant

Value = float | str
Typed = Mapping[Node, Sequence[Value]]  # the values that are given for each variable


class Prediction(NamedTuple):
    """At every combination of the values."""

    values: Typed
    line: Listed


class Horizon(NamedTuple):
    steps: int
    back_transform: str | None
    coming: Typed  # one value for good, or one for each period
    span: Span


class Questions(NamedTuple):
    level: float = USUAL_LEVEL
    estimates: tuple[Node, ...] = ()
    breaks: tuple[Span, ...] = ()
    predictions: tuple[Prediction, ...] = ()
    horizon: Horizon | None = None
    shown: tuple[tuple[str, Listed], ...] = ()


def questions_of(lines: Sequence[Listed], level: object, forecast: object) -> Questions:
    def named(name: str) -> list[Listed]:
        return [line for line in lines if line.name == name]

    for line in named("chow"):
        parse_expression(line.value)
    return Questions(
        USUAL_LEVEL if level is None else _level(level),
        tuple(node for line in named("estimate") for node in _estimates(line.value)),
        tuple(line.value for line in named("chow")),
        tuple(map(_prediction, named("predict"))),
        None if forecast is None else _horizon(as_span(forecast)),
        tuple({word: line for line in named("show") for word in _words(line.value)}.items()),
    )


def as_span(given: object) -> Span:
    return given if isinstance(given, Span) else Span(str(given), 0, len(str(given)))


def _level(given: object) -> float:
    text = plain_value(span := as_span(given))
    try:
        level = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        level = math.nan
    if 0 < level < _LOWEST_LEVEL:
        raise SpecError(f"level is that of the intervals. For {text} in the tails, write {1 - level:.10g}.", span)
    if not 0 < level < 1:
        raise SpecError(f"level is a share such as 0.99, or a percentage such as 99%, but is {text}.", span)
    return check_level(level)


def _estimates(text: Span) -> list[Node]:
    claims = parse_claims(text)
    if related := next((claim for claim in claims if claim.relations), None):
        message = "estimate takes a function of the coefficients, such as b2 / b3. A hypothesis goes on an H0: line."
        raise SpecError(message, related.span)
    return [claim.sides[0] for claim in claims]


def _words(text: Span) -> list[str]:
    words = [" ".join(own.lower().replace("_", " ").replace("-", " ").split()) for own in plain_value(text).split(",")]
    for word in (words := [_ALSO_SHOWN.get(own, own) for own in words]):
        if word not in SHOWN:
            choices = f"The choices are {listing(SHOWN, len(SHOWN))}, with commas between."
            raise SpecError(f"show has no {word or 'empty item'}.{suggest(word, SHOWN)} {choices}", text)
    return words


def _values(node: Node) -> list[Value]:
    """One, or those of c(...). A word needs no quotes."""
    if is_call(node, "c") and node.operands:
        if node.span and _GROUPED_DIGITS.search(node.span.text):
            raise SpecError("A comma separates the values. Write numbers as 10000 or 0.5.", node.span)
        return [value for operand in node.operands for value in _values(operand)]
    if isinstance(node, Name) and node.name not in CONSTANTS:
        return [node.name]
    return list(constants(node))


def typed_values(claims: Sequence[Claim], example: str) -> dict[Node, list[Value]]:
    values: dict[Node, list[Value]] = {}
    for claim in claims:
        if claim.relations != ("==",):
            raise SpecError(f"Give each variable its value, as in {example}.", claim.span)
        if (variable := claim.sides[0]) in values:
            raise SpecError(f"{variable} is given twice. For several values, write {variable}=c(1, 2).", claim.span)
        values[variable] = _values(claim.sides[1])
        if not all(isinstance(own, str) or math.isfinite(own) for own in values[variable]):
            raise SpecError(f"The value of {variable} is not a finite number.", claim.sides[1].span)
    return values


def _prediction(line: Listed) -> Prediction:
    if plain_value(line.value).lower() == "means":
        return Prediction({}, line)
    values = typed_values(parse_claims(line.value), 'income=1000, region="west"')
    if math.prod(map(len, values.values())) > limits.TYPED_POINTS:
        message = (
            f"These values make more than {limits.TYPED_POINTS:,} points. Put them in a file, for betahat predict."
        )
        raise SpecError(message, line.value)
    return Prediction(values, line)


def _horizon(text: Span) -> Horizon:
    first, *others = parse_claims(text)
    if first.relations:
        raise SpecError("forecast starts with the number of periods, as in forecast: 8, rate=3.", first.span)
    steps = whole_number(first.sides[0], "The number of periods", 1, limits.FORECAST_STEPS)
    coming = typed_values(others, "8, rate=3, back_transform=levels")
    back_transform = coming.pop(Name("back_transform"), None)
    return Horizon(steps, str(back_transform[0]) if back_transform else None, coming, text)
