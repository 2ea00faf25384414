"""Reads the options of a table from text, as the command line and .bh files give them."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from betahat.display.marked import latex
from betahat.errors import Span, SpecError
from betahat.options.option import Option, declared
from betahat.options.tables import TableOptions, Typed, typed_as

_MARK = re.compile(r"latex\((.*)\)", re.DOTALL)
_SWITCHES = {"yes": True, "true": True, "no": False, "false": False}
# What a separator may hide in: quotes that open an item, maths, an escaped mark, and brackets.
_TOKEN = re.compile(r"""(?:^|(?<=[,=]))\s*"[^"]*"|`[^`]*`|(?<=latex\()\$[^$]*\$|\\.|.""", re.DOTALL)


def read_options(
    texts: Mapping[str, Sequence[object]], options: type = TableOptions, *, as_flags: bool = False
) -> dict[str, Any]:
    """From each time that an option was typed, to the value that Python would be given.

    `options` is TableOptions, DescribeOptions or BalanceOptions. `as_flags` is how errors name an option.
    """
    known, forms, found = declared(options), typed_as(options), dict[str, Any]()
    for name, given in texts.items():
        option, form = known[name], forms[name]
        called = f"--{typed_name(name, option).replace('_', '-')}" if as_flags else typed_name(name, option)
        if len(given) > 1 and not option.repeatable:
            raise SpecError(f"{called} is given more than once. Give it once.")
        try:
            values = [_READERS[form](str(text).strip()) for text in given]
        except (KeyError, ValueError):
            wanted = _WANTED[form] + (f', as in "{option.example}"' if option.example else "")
            raise SpecError(f"{called} takes {wanted}, not {given[-1]}.") from None
        if values:
            is_pair = form in (Typed.LABEL, Typed.SET, Typed.ROW)
            found[name] = _distinct(name, values) if is_pair else values if option.repeatable else values[0]
    return found


def typed_name(name: str, option: Option) -> str:
    """One that is given an item at a time is typed in the singular: label, note, group."""
    return option.flags.split()[0].removeprefix("--").replace("-", "_") if option.flags else name


def _distinct(name: str, pairs: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    """A later label replaces an earlier one. Anything else would be lost."""
    keys = [key for key, _ in pairs]
    if name != "labels" and (twice := [key for key in keys if keys.count(key) > 1]):
        raise SpecError(f"Two {name} are called {twice[0]}. Rename one.")
    return dict(pairs)


def _places(text: str, separator: str) -> Iterator[int]:
    """Outside brackets and quotes, since a name such as C(g, ref="b") holds separators of its own."""
    depth = 0
    for token in _TOKEN.finditer(text):
        depth = max(0, depth + (token[0] in "([{") - (token[0] in ")]}"))
        if token[0] == separator and not depth:
            yield token.start()


def item_spans(text: str | Span) -> list[Span]:
    """What stands between the commas."""
    whole = text if isinstance(text, Span) else Span(text, 0, len(text))
    ends = [*(whole.start + place for place in _places(whole.text, ",")), whole.end]
    return [Span(whole.source, start + 1, end) for start, end in zip([whole.start - 1, *ends], ends, strict=False)]


def _items(text: str) -> list[str]:
    return [own.text.strip() for own in item_spans(text)]


def _pair(text: str) -> tuple[str, str]:
    """Split at the first = that is no part of a comparison."""
    places = [i for i in _places(text, "=") if i and text[i - 1] not in "<>=!" and text[i + 1 : i + 2] != "="]
    if not places:
        raise ValueError
    return text[: places[0]].strip(), text[places[0] + 1 :].strip()


def _unquoted(text: str) -> str:
    return text[1:-1] if re.fullmatch(r'"[^"]*"', text) else text


def _wording(text: str) -> str:
    """Quotes keep a comma, an = or the mark itself as text."""
    return latex(found[1]) if (found := _MARK.fullmatch(text)) else _unquoted(text)


def _words(text: str) -> list[str]:
    return [] if text == "none" else text.replace(",", " ").split()


def _label(text: str) -> tuple[str, str]:
    name, wording = _pair(text)
    return _unquoted(name), _wording(wording)


def _set(text: str) -> tuple[str, list[str]]:
    wording, names = _pair(text)
    return _wording(wording), list(map(_unquoted, _items(names)))


def _row(text: str) -> tuple[str, str | list[str]]:
    """One cell serves for every column."""
    wording, rest = _pair(text)
    cells = list(map(_wording, _items(rest)))
    return _wording(wording), cells if len(cells) > 1 else cells[0]


_READERS: dict[Typed, Callable[[str], Any]] = {
    Typed.PLAIN: str,
    Typed.WORDING: _wording,
    Typed.COUNT: int,
    Typed.SWITCH: lambda text: _SWITCHES[text.lower()],
    Typed.WORD: lambda text: None if text == "none" else text,
    Typed.WORDS: _words,
    Typed.LEVELS: lambda text: list(map(float, _words(text))),
    Typed.WORDINGS: lambda text: list(map(_wording, _items(text))),
    Typed.LABEL: _label,
    Typed.SET: _set,
    Typed.ROW: _row,
}
_WANTED = {
    Typed.COUNT: "a whole number",
    Typed.SWITCH: "yes or no",
    Typed.LEVELS: "levels such as 0.05,0.01,0.001, or none",
    Typed.LABEL: "a name, = and a value",
    Typed.SET: "a text, = and some names",
    Typed.ROW: "a text, = and the cells",
}
