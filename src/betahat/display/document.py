"""The parts that results are described in. Every string in them is plain text, never markup."""

from collections.abc import Sequence
from typing import NamedTuple


class Heading(NamedTuple):
    text: str


class Paragraph(NamedTuple):
    text: str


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
