"""The form that the tables share, and how one option is set in each interface."""

import re
from collections.abc import Mapping
from enum import Enum
from typing import TypeVar

T = TypeVar("T")

_SETTING = re.compile(r"<(\w+): ([^<>]*)>")
_BLANK = re.compile(r"\{([^{}]*)\}")


class Interface(Enum):
    PYTHON = "{option}={value}"
    FILE = "{option}: {value}"
    SHELL = "--{option} {value}"

    def setting(self, option: str, value: str) -> str:
        is_bare = {"PYTHON": value.isdecimal(), "FILE": True, "SHELL": re.fullmatch(r"[\w.,-]+", value)}[self.name]
        quoted = value if is_bare else repr(value) if '"' in value else f'"{value}"'
        return self.value.format(option=option.replace("_", "-") if self is Interface.SHELL else option, value=quoted)


def by_word(table: Mapping[str, T]) -> dict[str, T]:
    """A table whose keys each list several spellings, with an entry for each."""
    return {word: entry for words, entry in table.items() for word in words.split()}


def folded(word: str) -> str:
    """R's panel.id, Python's panel_id and a shell's --panel-id are one word."""
    return re.sub(r"[-. ]", "_", word.strip().lstrip("-").lower())


def options_in(advice: str) -> set[str]:
    return {match[1] for match in _SETTING.finditer(advice)}


def spelled(advice: str, interface: Interface, typed: str = "") -> str:
    """In `advice`, <vcov: HC1> sets an option, and {firm} is what was typed, or failing that firm."""

    def filled(text: str) -> str:
        return _BLANK.sub(lambda blank: typed or blank[1], text)

    pieces = _SETTING.split(advice)  # text, then each option with its value and the text after it
    settings = zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True)
    return filled(pieces[0]) + "".join(interface.setting(a, filled(b)) + filled(rest) for a, b, rest in settings)
