"""The parts that results are described in. Every string in them is plain text, unless it is `Marked`."""

from collections.abc import Callable, Sequence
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


class Spanner(NamedTuple):
    """A heading over the columns from `start` up to `stop`."""

    text: str
    start: int
    stop: int
    ruled: bool = True


class Grid(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1  # how many leading columns are words; the rest are numbers
    breaks: Sequence[int] = ()  # the rows, from 0, that have a rule above them
    centred: bool = False  # for columns that mix figures of several kinds with words
    tiers: Sequence[Sequence[Spanner]] = ()  # lines above the header, from the top; each in order from the left
    titles: Sequence[int] = ()  # the rows whose first cell heads a panel, and runs across all the columns

    def filled(self, tier: Sequence[Spanner]) -> list[Spanner]:
        """With an empty heading over each column that has none."""
        covered = {j for own in tier for j in range(own.start, own.stop)}
        blanks = [Spanner("", j, j + 1, ruled=False) for j in range(len(self.header)) if j not in covered]
        return sorted([*tier, *blanks], key=lambda own: own.start)

    def spread(self, tier: Sequence[Spanner]) -> list[str]:
        """The heading over each column, for a format that cannot merge cells."""
        return [own.text for own in self.filled(tier) for _ in range(own.start, own.stop)]

    def widths(self, measure: Callable[[str], float], gap: float) -> list[float]:
        """What each column needs, with so much between them. Those under a wide heading share its excess."""
        rows = [row for i, row in enumerate(self.rows) if i not in self.titles]
        widths = [max(map(measure, column)) for column in zip(self.header, *rows, strict=True)]
        for text, start, stop, _ in (own for tier in reversed(self.tiers) for own in tier):
            excess = max(0, measure(text) - sum(widths[start:stop]) - gap * (stop - start - 1))
            widths[start:stop] = [width + excess / (stop - start) for width in widths[start:stop]]
        return widths


Element = Heading | Paragraph | Fields | Grid


def chapters(documents: Sequence[Sequence[Element]]) -> list[Element]:
    """Several results in a row, each set off by its opening heading."""
    return [
        Heading(element.text, len(documents) > 1) if i == 0 and isinstance(element, Heading) else element
        for document in documents
        for i, element in enumerate(document)
    ]
