"""Says what is wrong with text that the grammar cannot read, and what to write instead."""

import re
from collections.abc import Iterator
from itertools import pairwise

from lark import UnexpectedInput, UnexpectedToken

from betahat.errors import Span, SpecError
from betahat.habits.formulas import hash_advice, parts_advice
from betahat.habits.syntax import sign_advice
from betahat.language.nodes import Chain, Node

_BRACKETS = re.compile(r"""`[^`]*`|"[^"\n]*"|'[^'\n]*'|#.*|[][()]""")
# Out of context, Lark may take the rest of the line for one token.
_WORD = re.compile(r"\w+|[=!<>]=|\.{2,}|.", re.S)
_HEADING_OR_COMMENT = re.compile(r"^\s*([Mm]odel|[Ee]quation)\s[^:~]*:|\s#.*")
_HYPOTHESIS = re.compile(r"\s*[Hh]_?[01₀₁]\s*:")
_EQUATION = re.compile(r"\s*[Ee]quation\s.*:")
_WORDED = re.compile(r"(?:#[^\n]*+|[^\w#])*+(and|or)", re.I)
_PRIOR = "A prior is written x ~ normal(0, 1), w ~ normal(2, 0.5), or for a list c(x, w) ~ normal(0, 1)."
_MISPUNCTUATED = re.compile(r"\s*+(?:(model|table|figure|H0|H1) +\w[^:]*|(let) +\w+ *:.*)", re.I | re.A)
_PUNCTUATION = {
    **{kind: f"A heading has a colon after its name: {kind} 1:" for kind in ("model", "table", "figure")},
    **dict.fromkeys(("h0", "h1"), "A hypothesis has a colon after its label: H0: x = 0."),
    "let": "A definition is written let gap = x - w.",
}
_LONGEST_QUOTED = 40  # characters of a word, in a message


def open_brackets(span: Span) -> Iterator[list[int]]:
    """At each bracket outside quotes and comments, the places of those that are then open."""
    opened: list[int] = []
    for match in _BRACKETS.finditer(*span):
        if match[0] in ("(", "["):
            opened.append(match.start())
        elif match[0] in (")", "]") and opened:
            opened.pop()
        yield opened


def refuse_words_between_terms(right: Node) -> None:
    """In a condition or is |, but y ~ x or firm must not pass for fixed effects."""
    if isinstance(right, Chain) and right.operators[0] in ("|", "&"):
        for before, after in pairwise(operand.span for operand in right.operands):
            if before and after and (word := _WORDED.match(before.source, before.end, after.start)):
                advice = "Join terms with +. A condition is a regressor inside I(), as in I(a > 0 or b > 0)."
                raise SpecError(f"Unexpected {word[1]}. {advice}", Span(before.source, *word.span(1)))


def explain(error: UnexpectedInput, whole: Span, start: str) -> SpecError:
    """`start` is the grammar's entry point."""
    from betahat.habits.scripts import line_advice  # only an error needs its patterns compiled

    source = whole.source
    if isinstance(error, UnexpectedToken) and error.token.type == "$END":
        position, found = whole.start + len(whole.text.rstrip()), ""
    else:
        position = error.pos_in_stream or 0
        word = _WORD.match(source, position, whole.end)
        found = word[0].strip() if word else ""
    here = Span(source, position, position + len(found))
    complete = "NUMBER" not in error.interactive_parser.choices()  # type: ignore[no-untyped-call]
    *_, opened = [], *open_brackets(Span(source, whole.start, position))
    line = source[source.rfind("\n", 0, position) + 1 : position]
    rest = source[position : whole.end].partition("\n")[0]
    above = source[whole.start : position - len(line)].rstrip()
    runs_on = above.endswith(tuple("+-*/~|,(")) or (opened and opened[0] < position - len(line))
    if start == "spec" and not runs_on and (ours := line_advice(line + rest, is_alone="\n" not in whole.text.strip())):
        return SpecError(f"This line is not in betahat's language. {ours}", here)
    if not found:
        if opened:
            bracket = Span(source, opened[-1], opened[-1] + 1)
            return SpecError(f"This {bracket.text} is never closed. Add the closing bracket.", bracket)
        if complete and start == "prior":
            return SpecError(f"Here is no ~ outside quotes. {_PRIOR}", here)
        if complete and start == "spec":
            return SpecError("A model is written outcome ~ regressors, as in y ~ x1 + x2, but here is no ~.", here)
        if start == "spec" and (prefix := re.search(r"\b(\w++)\*$", line)):
            return SpecError(f'The text stops too early. For columns by prefix, write starts("{prefix[1]}").', here)
        return SpecError("The text stops too early: a name or a number should follow.", here)
    if found in "`\"'" and found not in source[position + 1 : whole.end].partition("\n")[0]:
        return SpecError(f"This {found} is never closed. Add another at the end of the name or text.", here)
    translated = sign_advice(here) or _translation(line, rest, start)
    if not translated and found == "~" and start == "spec":
        opening = source.rfind("\n", 0, source.rfind("~", 0, position) + 1) + 1
        translated = parts_advice(_HEADING_OR_COMMENT.sub("", source[opening:position] + rest).replace("\n", " "))
    advice = translated or _advice(found, line, start, complete, source[opened[-1]] if opened else "")
    return SpecError(f"Unexpected {found[:_LONGEST_QUOTED]}. {advice}", here)


def _translation(line: str, rest: str, start: str) -> str | None:
    """For what other tools accept. The `line` was read, and the `rest` of it could not be."""
    if rest.startswith("#"):
        return f"{hash_advice(line, rest)} For a comment, put a space before the #."
    if start == "spec" and "~" in line and (block := re.search(r"\s\(([\w ]+)=([\w +]+)\)", line + rest)):
        endogenous, instruments = (" + ".join(side.replace("+", " ").split()) for side in block.groups())
        return f"Instruments are written [{endogenous} ~ {instruments}]. To compare two values, write ==."
    if start == "spec" and (opening := _MISPUNCTUATED.fullmatch(line + rest)):
        return _PUNCTUATION[(opening[1] or opening[2]).lower()]
    if start == "spec" and rest.startswith("~") and not line.strip():
        return "A model starts with its outcome, as in y ~ x."
    if start == "hypothesis" and re.match(r"\s*(test(parm)? |\(.*=.*\)[\s,]*\()", line + rest):
        return "Write the restrictions alone, with commas between them, as in x = 0, w = 0."
    if start == "value" and re.fullmatch(r"\s*if\s+|\s*", line) and rest.startswith("~" if not line.strip() else ""):
        written = rest.removeprefix("~").strip()
        return f"Write {written} alone." if line.strip() else f"Write {written} with no ~; or for not, !{written}."
    return None


def _advice(found: str, line: str, start: str, complete: bool, bracket: str) -> str:
    """`line` is what stands before `found`, `complete` whether it could end there, and `bracket` the one open."""
    if start == "prior" and complete and not bracket:
        return f"{_PRIOR} A name that has spaces takes `backticks`."
    if found == "=" and start == "spec" and "~" not in line and complete and not bracket:
        if _EQUATION.match(line):
            return "An equation to estimate has a ~. One that holds exactly is written identity: y = c + i + g."
        return (
            "Write a model as y ~ x, a hypothesis as H0: x = 0, an option as vcov: HC1, and a new variable as "
            "let gap = x - w."
        )
    if start == "value" and found == "~":
        return "An option is written with no ~, as in cluster(firm), and with ! for not, as in !married."
    if found == "~":
        return "A model has one ~, after the outcome. Instruments go in square brackets: y ~ w + [x ~ z]."
    if found.startswith("..") or (found == "." and line.endswith("..")):
        return "A range is written b2..b5."
    if found in ("<", ">") and line.endswith(("=", "<")):
        return "The comparisons are ==, !=, <, <=, > and >=."
    if not complete:
        return "A name or a number should stand here."
    if found == "=":
        advice = "To compare two values, write ==."
        return f"{advice} Instruments are written [x ~ z]." if start == "spec" else advice
    if found == "in":
        return 'For membership, write g %in% c("a", "b").'
    if found in ("if", "where") and start == "spec":
        return "Choose the rows with the option where."
    if found in ("or", "|") and (start == "hypothesis" or _HYPOTHESIS.match(line)):
        return "Restrictions that are tested together must all hold. For one or the other, test each by itself."
    if found == "and" and start == "hypothesis":
        return "Separate the restrictions with commas."
    if found in ("and", "or"):
        return f"A condition should follow {found}, on the same line."
    if found in ")]":
        return f"Close the {bracket} first." if bracket else "No bracket of this kind is open."
    if found == ";" and start == "spec":
        return "Give each hypothesis and each option a line of its own."
    if found == "," and start == "spec" and not bracket:
        return "Join terms with +. Options, such as vcov, are given apart from the formula."
    if found == "%":
        return "Write a percentage as a share, such as 0.05, and a remainder as a %% b."
    if found[0].isalnum() or found in "`(":
        return "Put an operator such as + before it, or `backticks` around a name that has spaces."
    return "If it is part of a column's name, put `backticks` around the name."
