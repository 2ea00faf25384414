"""Other tools' signs within a line. An error that falls on one gives our way of writing it instead."""

import re
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from betahat.errors import Span, SpecError

F = TypeVar("F", bound=Callable[..., Any])

_WORD = r"[^\W\d][\w.]*+"
_NAME = rf"(?<![\w.]){_WORD}"
_LIST = r"(?:c?\(|\[)([^][()]*)[])]"
_WEIGHT = r"(?:[\w.]++\s*\[\s*|\[\s*)?\b{}(?:eights?)?\s*=\s*([^]]+)\]?"
_NO_VALUE = r"(?:\.(?![\w.])|(?:NA|NaN|None|NULL|np\.nan)\b)"
_REACH = 200  # characters on each side of an error
# Each pattern with its advice, in which \1 is its first group. The first that fits is taken.
_SIGNS = {
    rf"({_NAME})\s*(?:!=|~=|<|is\s+not)\s*{_NO_VALUE}": r"Write !missing(\1).",
    rf"({_NAME})\s*(?:==|>=|is)\s*{_NO_VALUE}": r"Write missing(\1).",
    rf"({_NAME})\s+not\s+in\s*{_LIST}": r"Write !(\1 %in% c(\2)).",
    rf"({_NAME})\s+in\s*{_LIST}": r"Write \1 %in% c(\2).",
    rf"({_NAME})\s+in\s+(\d+:\d+)": r"Write \1 %in% \2.",
    rf"({_NAME})\s+(?i:between\s+(\S+)\s+and)\s+([^\s)]+)": r"Write \2 <= \1 <= \3.",
    r"<>|~=|\^=": "For not equal, write !=.",
    r"\s(?:gt|ge|lt|le|eq|ne)\s": "The comparisons are ==, !=, <, <=, > and >=.",
    r"\bor\s+([-+][^&|]+)": r"After or, a sign needs brackets: or (\1).",
    _WEIGHT.format("pw"): r"Weights are an option. Set weights to sampling(\1).",
    _WEIGHT.format("fw"): r"Weights are an option. Set weights to frequency(\1).",
    _WEIGHT.format("[ai]w"): r"Weights are an option. Set weights to \1.",
    rf"{_NAME}\$({_WORD})": r"Write \1 alone, without the name of its table.",
    rf"""{_NAME}\[\[?["'](\w+)["']\]\]?""": r"Write \1 alone, without the name of its table.",
    rf"\.\[\w+\]|(?<=[\s~+])\.\.[^\W\d]\w*|(?<!\w)[$@]{_WORD}": "There are no macros. Write out what it "
    'stands for; for many columns there are x1..x9 and starts("x").',
    rf"\b[Ll]\((\d+)/(\d+)\)\.({_WORD})": r"Write lag(\3, \1:\2).",
    rf"({_NAME})\(-(\d+) to -(\d+)\)": r"Write lag(\1, \2:\3).",
    rf"(?<![\w.])(\d+)\.(?![eE]\d)({_WORD})": r"Write I(\2 == \1).",
    r"\{([^{}]+)\}": r"For arithmetic in a formula, write I(\1).",
    rf"\(\s*1\s*\|\s*({_NAME})\s*\)": r"For random intercepts, leave this out, and set method to re and unit to \1.",
    rf"\(\s*1\s*\+[^()|]+\|\s*{_NAME}\s*\)": "Random slopes are not offered.",
    r"\|\s*0\s*$": "With no fixed effects, leave out the | and the 0.",
}


def sign_advice(span: Span) -> str:
    """For the sign on which the span starts; or nothing."""
    if span.text.startswith(("`", '"', "'")):
        return ""
    before = span.source[max(0, span.start - _REACH) : span.start].rpartition("\n")[2]
    line = before + span.source[span.start : span.start + _REACH].partition("\n")[0].partition(" #")[0]
    for pattern, advice in _SIGNS.items():
        for match in re.finditer(pattern, line):
            if match.start() <= len(before) < match.end():
                return match.expand(advice)
    return ""


def with_sign_advice(function: F) -> F:
    """Some signs are grammatical here, and fail only later, with a message about what they seemed to be."""

    @wraps(function)
    def call(*arguments: object, **keywords: object) -> object:
        try:
            return function(*arguments, **keywords)
        except SpecError as error:
            if error.span and (advice := sign_advice(error.span)):
                raise SpecError(f"This is another tool's spelling. {advice}", error.span) from None
            raise

    return cast(F, call)
