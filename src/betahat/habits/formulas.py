"""The terms and formulas of Stata and of R's packages, so that an error can give the same model in our words."""

import re
from collections.abc import Sequence
from typing import NamedTuple

# Stata's operators: a letter or two, perhaps a number, and a dot, as in ib3.year, L2.x and c.L.x.
_OPERATOR = re.compile(r"(ib|b|i|c|l|f|d|s)([0-9]{0,4})\.(?=\w)", re.I)
_STATA_TERM = re.compile(r"(?<![\w.])[\w.]++(?:##?[\w.]+)+")
_BRACKETED = re.compile(r"`[^`]*`|\"[^\"]*\"|'[^']*'|[][()|~,]")


class _Translation(NamedTuple):
    text: str
    is_factor: bool = False


def stata_operators(name: str) -> tuple[list[tuple[str, str]], str]:
    """The operators that a name opens with, each with its number; and the rest of it."""
    operators = []
    while match := _OPERATOR.match(name):
        operators.append((match[1].lower(), match[2]))
        name = name[match.end() :]
    return operators, name


def stata_term(names: Sequence[str], operator: str = ":") -> str:
    """For one of Stata's names, or for several joined by # (our `:`) or ## (our `*`). c.x#c.x is a square."""
    parts = [_stata_variable(name, interacted=len(names) > 1) for name in names]
    powers = []
    for part in dict.fromkeys(parts):
        count = 1 if part.is_factor else parts.count(part)
        raised = [part.text, *(f"{part.text}^{power}" for power in range(2, count + 1))]
        powers.append(f"({' + '.join(raised)})" if operator == "*" and count > 1 else raised[-1])
    return operator.join(powers)


def stata_advice(names: Sequence[str], operator: str = ":", *, absorbed: bool = False) -> str:
    parts = [_stata_variable(name, interacted=len(names) > 1) for name in names]
    groups, slopes = ([part.text for part in parts if part.is_factor == kind] for kind in (True, False))
    if absorbed and groups and len(slopes) == 1:
        ids = ":".join(re.sub(r"^C\(|(, ref=\d+)?\)$", "", text) for text in groups)
        return f"Write {ids}[{slopes[0]}], for a level and a slope in each group."
    advice = [f"Write {stata_term(names, operator)}."]
    if absorbed and slopes:
        advice.append("It goes before the |.")
    if any(letter in "lfds" for name in names for letter, _ in stata_operators(name)[0]):
        advice.append("Give time= and unit= in place of tsset or xtset.")
    if any(part.is_factor and "." not in name for name, part in zip(names, parts, strict=True)):
        advice.append("Stata takes a name without c. for a factor here; for a number, leave out the C().")
    if len(names) == 1 and names[0].startswith("d."):
        advice.append(f"If d is the table, write {names[0][2:]} alone.")
    return " ".join(advice)


def _stata_variable(name: str, *, interacted: bool) -> _Translation:
    operators, text = stata_operators(name)
    for letter, number in reversed(operators):
        if letter in "lfs":
            function = {"l": "lag", "f": "lead", "s": "diff"}[letter]
            text = f"{function}({text}, {number})" if number else f"{function}({text})"
        elif letter == "d":  # D2.x is the difference of the difference
            text = "diff(" * int(number or 1) + text + ")" * int(number or 1)
    for letter, number in operators:
        if letter == "i" and number:
            return _Translation(f"I({text} == {number})")
        if letter in ("i", "ib", "b"):
            return _Translation(f"C({text}, ref={number})" if number else f"C({text})", is_factor=True)
    if interacted and not any(letter == "c" for letter, _ in operators):
        return _Translation(f"C({text})", is_factor=True)
    return _Translation(text)


def hash_advice(before: str, after: str) -> str:
    """For a line that breaks off at the # of an interaction, with which `after` starts."""
    for match in _STATA_TERM.finditer(before + after):
        if match.start() < len(before) < match.end() and len(signs := set(re.findall("#+", match[0]))) == 1:
            absorbed = len(split_outside_brackets(before, "|")) > 1
            return stata_advice(re.split("#+", match[0]), "*" if "##" in signs else ":", absorbed=absorbed)
    return "For an interaction write a:b, or a*b to have a and b too, with C() round each factor."


def with_instruments(outcome: str, exogenous: Sequence[str], endogenous: str, instruments: str) -> str:
    return f"{outcome} ~ {' + '.join([*exogenous, f'[{endogenous} ~ {instruments}]'])}"


def parts_advice(formula: str) -> str | None:
    """For a formula in more parts than ours, if it is one of these:

    ivreg   y ~ exogenous | endogenous | instruments
    fixest  y ~ exogenous | effects | endogenous ~ instruments
    lfe     y ~ exogenous | effects | (endogenous ~ instruments) | clusters, with 0 for an empty part
    """
    first, *rest = split_outside_brackets(formula, "|")
    if len(sides := split_outside_brackets(first, "~")) != 2 or not rest or not all(rest):
        return None
    outcome, exogenous = sides
    blocks = [j for j, part in enumerate(rest) if "~" in part]
    if not blocks and len(rest) == 2 and "0" not in rest:
        as_iv, as_effects = with_instruments(outcome, [exogenous], *rest), f"{first} | {' + '.join(rest)}"
        return f"For ivreg's three parts, write {as_iv}. For two sets of fixed effects, write {as_effects}."
    place = blocks[0] if blocks else 1
    if place > 1 or not place < len(rest) <= place + 2:
        return None
    model = first
    if blocks:
        block = rest[place] if len(split_outside_brackets(rest[place], "~")) > 1 else rest[place][1:-1]
        if len(sides := split_outside_brackets(block, "~")) != 2:
            return None
        model = with_instruments(outcome, [exogenous], " + ".join(split_outside_brackets(sides[0], "|")), sides[1])
    elif rest[place] != "0":
        return None
    if place and rest[0] != "0":
        model += f" | {rest[0]}"
    if clusters := [part for part in rest[place + 1 :] if part != "0"]:
        return f"Write {model}, and set vcov to cluster({clusters[0]})."
    return f"Write {model}."


def split_outside_brackets(text: str, separator: str) -> list[str]:
    parts, start, depth = [], 0, 0
    for match in _BRACKETED.finditer(text):
        depth += (match[0] in "([") - (match[0] in ")]")
        if match[0] == separator and not depth:
            parts.append(text[start : match.start()].strip())
            start = match.end()
    return [*parts, text[start:].strip()]
