"""The lines under a `table NAME:` or a `figure NAME:`."""

from collections.abc import Collection
from dataclasses import dataclass

from betahat.errors import Span, SpecError
from betahat.habits.options import unknown_option
from betahat.language.spec import plain_value
from betahat.language.spec_file import WrittenExhibit

# A line that may be repeated can be named for its one value, as its flag is.
_PLURALS = ("model", "label", "note", "test", "estimate", "indicator", "row", "group", "panel")


@dataclass(frozen=True)
class ExhibitLines:
    written: WrittenExhibit

    def each(self, name: str) -> list[Span]:
        return [value for own, value in self.written.lines if _plural(own) == name]

    def only(self, name: str) -> Span | None:
        if len(found := self.each(name)) > 1:
            raise SpecError(f"{name} is set twice. Keep one.", found[1])
        return next(iter(found), None)

    def check(self, known: Collection[str]) -> None:
        for name, value in self.written.lines:
            if _plural(name) not in known:
                raise unknown_option(name.text.lower(), known, name, plain_value(value))


def _plural(name: Span) -> str:
    word = name.text.lower()
    return f"{word}s" if word in _PLURALS else word
