"""The errors that betahat raises, and the pieces their messages are made of."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from typing import NamedTuple

_EXCERPT = 72  # characters of user text, which then fit a terminal with their indent
_ELLIPSIS = "..."
_LONGEST_COMPARED = 200  # characters of an unknown word
# In letters: the shortest word that is still itself with one letter changed, or cut from a longer; and with two slips.
_SHORTEST_RECOGNISED, _SHORTEST_WITH_TWO_SLIPS = 4, 8
_LONGEST_LINE = 2000  # of a message, which may quote any amount of user text


class Span(NamedTuple):
    """A stretch of user text."""

    source: str
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source[self.start : self.end]

    @property
    def line(self) -> int:
        return self.source.count("\n", 0, self.start) + 1

    @property
    def column(self) -> int:
        return self.start - self.source.rfind("\n", 0, self.start)

    def caret(self) -> str:
        """The line that holds the span, cut to fit a terminal, with carets under the span."""
        line, column = self.source.split("\n")[self.line - 1].rstrip("\r").replace("\t", " "), self.column - 1
        if len(line) > _EXCERPT:
            line, column = _excerpt(line, column)
        before, marked = printable(line[:column]), printable(line[column : column + self.end - self.start])
        place = f"  line {self.line}, column {self.column}:\n" if "\n" in self.source.strip() else ""
        return f"{place}    {printable(line)}\n    {' ' * display_width(before)}{'^' * max(1, display_width(marked))}"


def _excerpt(line: str, column: int) -> tuple[str, int]:
    """The part of a long line round a column, and the column's place in it."""
    start = max(0, column - _EXCERPT // 2)
    end = start + _EXCERPT - 2 * len(_ELLIPSIS)
    lead = _ELLIPSIS if start > 0 else ""
    tail = _ELLIPSIS if end < len(line) else ""
    return lead + line[start:end] + tail, column - start + len(lead)


class Error(Exception):
    """Base of every error that betahat raises on purpose.

    `option` is the reading option that the message advises setting, so that an interface can say how it is typed there.
    """

    def __init__(self, message: str, span: Span | None = None, *, option: str | None = None) -> None:
        super().__init__(message, span)
        self.message, self.span, self.option = message, span, option

    def __str__(self) -> str:
        message = "\n".join(printable(_shortened(line)) for line in self.message.split("\n"))
        return f"{message}\n{self.span.caret()}" if self.span else message


class SpecError(Error):
    """The text of a formula, a hypothesis, an option or a spec file cannot be understood."""


class DataError(Error):
    """The data cannot be read, or cannot support what was asked."""


class ChangedDataError(DataError):
    """The rows are no longer those that were fitted, so nothing worked out from them may be shown."""


class IdentificationError(Error):
    """The instruments do not identify the model."""


class HypothesisError(Error):
    """The hypothesis is well formed but cannot be tested on this fit."""

    cause = ""  # the message less its cure, where a test that nobody asked for may have to say why it is missing

    @classmethod
    def because(cls, cause: str, cure: str, span: Span | None = None) -> "HypothesisError":
        error = cls(f"{cause} {cure}", span)
        error.cause = cause
        return error


def _shortened(line: str) -> str:
    half = _LONGEST_LINE // 2
    return line if len(line) <= _LONGEST_LINE else f"{line[:half]} ... {line[-half:]}"


def printable(text: str) -> str:
    """Spell out control characters, so that a name from the data cannot steer a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or unicodedata.category(c) == "Zs" else ascii(c)[1:-1] for c in text)


def display_width(text: str) -> int:
    """The terminal cells that `text` takes up."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len  # most commands never need it

    return cell_len(text)


def fold_name(name: str) -> str:
    """What is left of a column name once case and outer spaces are set aside."""
    return unicodedata.normalize("NFC", name.strip()).casefold()


def suggest(word: str, known: Iterable[str]) -> str:
    """' Did you mean ...?' for the known word that this one is a slip for, or a short or long form of; or nothing."""
    typed = _letters(word)
    near = {name: rank for name in known if (rank := _remoteness(typed, _letters(name))) is not None}
    return f" Did you mean {min(near, key=lambda name: (near[name], name[:1] != word[:1]))}?" if near else ""


def _letters(name: str) -> str:
    return re.sub(r"[\s_.`-]", "", fold_name(name[:_LONGEST_COMPARED]))


def _remoteness(a: str, b: str) -> int | None:
    """None for words that are unrelated. Short words are all alike, so less is forgiven them."""
    short, long = sorted((a, b), key=len)
    if len(short) < _SHORTEST_RECOGNISED:
        is_same_word = short[:1] == long[:1] and (len(short) < len(long) or sorted(a) == sorted(b))
        allowed = int(is_same_word if len(short) > 1 else long == 2 * short)
    else:
        allowed = 2 if len(long) >= _SHORTEST_WITH_TWO_SLIPS and a[0] == b[0] else 1
    if (slips := next((count for count in range(allowed + 1) if _is_within(a, b, count)), None)) is not None:
        return slips
    is_cut = len(short) >= _SHORTEST_RECOGNISED and long.startswith(short)
    return 1 + len(long) - len(short) if is_cut else None


def _is_within(a: str, b: str, slips: int) -> bool:
    """Whether so many slips turn one into the other. A slip adds, drops or changes a letter, or swaps two."""
    if a == b or not slips or abs(len(a) - len(b)) > slips:
        return a == b
    same = next(j for j, (mine, other) in enumerate(zip_longest(a, b)) if mine != other)
    a, b = a[same:], b[same:]
    rests = [(a[1:], b), (a, b[1:]), (a[1:], b[1:]), *([(a[2:], b[2:])] if a[:2] == b[1::-1] else [])]
    return any(_is_within(*pair, slips - 1) for pair in rests)


def quoted(value: object) -> str:
    """A value in a message: text in quotes, and anything else as it prints, without the name of its type."""
    if isinstance(value, tuple):
        return f"({', '.join(map(quoted, value))})"
    return repr(str(value)) if isinstance(value, str) else str(value).removesuffix(" 00:00:00")


def listing(items: Sequence[object], most: int = 8, conjunction: str = "and") -> str:
    """'a, b and c', cut short after `most` items."""
    shown = [str(item) for item in items[:most]]
    if len(items) > most:
        shown.append(f"{len(items) - most:,} more")
    return f" {conjunction} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(count: int, noun: str, plural: str = "") -> str:
    """'1 row', '2,000 rows'."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


class Caution(UserWarning):
    """A result is as it was asked for, but is easily taken for something else."""


@contextmanager
def leading(words: str) -> Iterator[None]:
    """An error is made to open with these words, which say where it arose."""
    try:
        yield
    except Error as error:
        raise type(error)(f"{words}: {error.message}", error.span, option=error.option) from None


@contextmanager
def pointing_at(line: Span | None) -> Iterator[None]:
    """An error that points nowhere in the line's own text is made to point at the line, if there is one."""
    try:
        yield
    except Error as error:
        if line is None or (error.span is not None and error.span.source == line.source):
            raise
        raise type(error)(error.message, line) from None
