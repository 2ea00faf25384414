"""Where the table lies among the titles and notes that surround it."""

import re
from collections.abc import Iterable, Sequence
from itertools import dropwhile, pairwise, takewhile
from typing import NamedTuple

from betahat.errors import DataError, fold_name
from betahat.files.numbers import is_number

HEAD_ROWS = 100  # how far down a header is looked for
_WORD = re.compile(r"(?i)(?!(na|nan|null)$)[a-z_ ]{2,}")  # and not a missing number

Row = Sequence[str]


class Header(NamedTuple):
    place: int  # among the rows, from 0
    cells: tuple[str, ...]
    hits: int  # how many of the wanted names it holds

    @property
    def names(self) -> tuple[str, ...]:
        """A column with no name, such as R's row names, cannot be asked for."""
        return tuple(filter(None, self.cells))

    @property
    def label_places(self) -> list[int]:
        """Where a row of totals has its label: in the first two named columns, or in one of row names before them."""
        named = [place for place, cell in enumerate(self.cells) if cell][:2]
        return [place - 1 for place in named[:1] if place] + named

    @property
    def numbers(self) -> int:
        return sum(map(is_number, self.names))

    def fits(self, row: Row) -> bool:
        """Whether a row has a field for every name, and nothing past the header's end."""
        return is_blank(row[len(self.cells) :]) and not any(self.cells[len(row) :])

    def keeps(self, row: Iterable[str]) -> bool:
        """A blank row is passed over, unless there is one column: then it is how a missing value looks."""
        return not is_blank(row) or len(self.names) == 1


def is_blank(row: Iterable[str]) -> bool:
    return not any(map(str.strip, row))


def find_header(rows: Sequence[Row], wanted: Sequence[str], given: int | None = None) -> Header | None:
    """The row with the `given` number, from 1; or else that with most wanted names, shape deciding between equals."""
    folded = {fold_name(name) for name in wanted}

    def at(place: int) -> Header:
        return Header(place, tuple(map(str.strip, rows[place])), len(folded.intersection(map(fold_name, rows[place]))))

    if all(map(is_blank, rows[given - 1 : given] if given else rows)):
        return None
    shaped = at(given - 1 if given else _by_shape(rows))
    if given or shaped.hits == len(folded):
        return shaped
    # A row as rich in numbers as those below it is data, even if one of its words is a wanted name.
    rivals = [row for row in map(at, range(len(rows))) if row.hits > 1 or (row.hits and not row.numbers)]
    return max([shaped, *rivals], key=lambda row: row.hits)


def _by_shape(rows: Sequence[Row]) -> int:
    """The first row that is as full as the table's rows usually are."""
    counts = [len(row) - row.count("") if not is_blank(row) else 0 for row in rows]
    filled = [count for count in counts if count]
    lower_half = sorted(filled[len(filled) // 2 :])  # clear of any titles
    usual = lower_half[(len(lower_half) - 1) // 2]
    full = [at for at, count in enumerate(counts) if count and count + (usual > 2 and not rows[at][0]) >= usual]
    # Lines of "key, value" are as full as a table this narrow, but an empty row sets them apart.
    for place in takewhile(lambda at: not is_number(rows[at][0]), full[:-1] if usual <= 2 else ()):
        numeric, numeric_below = (any(map(is_number, row)) for row in rows[place : place + 2])
        if place > full[0] and not counts[place - 1] and numeric_below and not numeric:
            return place
    upwards = [place for place in range(full[0], -1, -1) if counts[place]]
    return next((at for at, above in pairwise(upwards) if not _is_data(rows[above], *rows[at : at + 2])), upwards[-1])


def _is_data(above: Row, row: Row, below: Row = ()) -> bool:
    """Whether a row is data, below a header that leaves some columns unnamed, and not a header below a title."""
    figures = [cell for cell in row if re.fullmatch(r"[-$€£]?[\d.,]*\d|\d+[-/]\d+[-/]\d+.*", cell)]
    # Figures may name columns too: years, or the likes of 1, 2, 3 after a label and below a line of "key, value".
    years = all(re.fullmatch(r"(1[89]|20)\d\d", cell) for cell in figures)
    rising = sorted(row[1:][-len(figures) :], key=lambda cell: (len(cell), cell))
    naming = len(figures) > 1 and (years or (figures == rising and not any(dropwhile(bool, above))))
    title = not any(above[1:]) and (row[0] not in figures or " " in "".join(above).strip())
    heading = any(_WORD.fullmatch(cell) and is_number(under) for cell, under in zip(row, below, strict=False))
    return len(row) == len(above) and bool(figures) and not (naming or title or heading)


def check_header(header: Header | None, label: str, unit: str, given: int | None) -> Header:
    """Refuse a table with no names. `unit` is "line" or "row", and `given` the option header."""
    if header is None:
        problem = f"has nothing on {unit} {given}, where header: points" if given else "is empty"
        raise DataError(f"{label} {problem}.")
    if header.numbers == len(header.names) and not header.hits and not given:
        raise DataError(
            f"{label} has no column names: its table starts with the numbers {', '.join(header.names[:3])}. "
            f"Add a {unit} of names or, if those are the names, set header: to the number of their {unit}."
        )
    return header
