"""The parts that results are described in. Every string in them is plain text, never markup."""

from collections.abc import Sequence
from typing import NamedTuple


class Heading(NamedTuple):
    text: str
    major: bool = False  # it opens one of several results


class Paragraph(NamedTuple):
    text: str
    more: Sequence[str] = ()  # further sentences, each of which starts a line

    @property
    def lines(self) -> list[str]:
        return [self.text, *self.more]


class Fields(NamedTuple):
    """Labelled lines. An empty label continues the one above."""

    items: Sequence[tuple[str, str]]


class Grid(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1  # how many leading columns are words; the rest are numbers
    breaks: Sequence[int] = ()  # the rows, from 0, that have a rule above them
    centred: bool = False  # for columns that mix figures of several kinds with words


Element = Heading | Paragraph | Fields | Grid


def chapters(documents: Sequence[Sequence[Element]]) -> list[Element]:
    """Several results in a row, each set off by its opening heading."""
    return [
        Heading(element.text, len(documents) > 1) if i == 0 and isinstance(element, Heading) else element
        for document in documents
        for i, element in enumerate(document)
    ]
