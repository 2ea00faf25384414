"""Where the table lies among the titles, notes and totals that surround it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from betahat.errors import DataError, fold_name
from betahat.files.numbers import is_number

HEAD_ROWS = 100  # how far down a header is looked for

_TOTAL = re.compile(r"((grand|overall) )?(totals?|totale|totaal|sum|summe|gesamt|insgesamt|合计|合計|итого):?")
_AVERAGE = re.compile(r"(averages?|avg\.?|means?):?")
_OTHER_SUMMARY = re.compile(r"median|min(imum)?|max(imum)?|count|n|var(iance)?|s\.?d\.?|st(d|andard)?\.? ?(dev.*)?")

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


def is_blank(row: Row) -> bool:
    return not "".join(row).strip()


def find_header(rows: Sequence[Row], wanted: Sequence[str], place: int | None = None) -> Header | None:
    """The row at `place`; or else the one with most wanted names, the table's shape deciding between equals."""
    folded = {fold_name(name) for name in wanted}

    def at(place: int) -> Header:
        return Header(place, tuple(map(str.strip, rows[place])), len(folded.intersection(map(fold_name, rows[place]))))

    if place is not None:
        return at(place) if place < len(rows) and not is_blank(rows[place]) else None
    if all(map(is_blank, rows)):
        return None
    shaped = at(_by_shape(rows))
    if shaped.hits == len(folded):
        return shaped
    # A row as rich in numbers as those below it is data, even if one of its words is a wanted name.
    rivals = (at(place) for place in range(len(rows)))
    return max(
        [shaped, *(row for row in rivals if row.hits > 1 or (row.hits and not row.numbers))], key=lambda row: row.hits
    )


def _by_shape(rows: Sequence[Row]) -> int:
    """The first row that is as full as the table's rows usually are."""
    counts = [len(row) - row.count("") if not is_blank(row) else 0 for row in rows]
    filled = [count for count in counts if count]
    lower_half = sorted(filled[len(filled) // 2 :])  # clear of any titles
    usual = lower_half[(len(lower_half) - 1) // 2]
    full = [
        place for place, count in enumerate(counts) if count and count + (usual > 2 and not rows[place][0]) >= usual
    ]
    if usual <= 2:
        # Lines of "key, value" are as full as a table this narrow, but an empty row sets them apart.
        for place in full[1:-1]:
            if not counts[place - 1] and not any(map(is_number, rows[place])) and any(map(is_number, rows[place + 1])):
                return place
    return full[0] - (full[0] > 0 and _names_all_but_row_labels(rows[full[0] - 1], rows[full[0]]))


def _names_all_but_row_labels(row: Row, below: Row) -> bool:
    """Whether `row` heads the data `below`, but for the first columns, as above an index from pandas or R."""
    named = [bool(cell) for cell, value in zip(row, below, strict=False) if value]
    return len(row) == len(below) and any(named) and named == sorted(named) and any(map(is_number, below))


def check_header(header: Header | None, label: str, unit: str, given: int | None) -> Header:
    """Refuse a table with no names. `unit` is "line" or "row", and `given` the option header."""
    if header is None:
        raise DataError(
            f"{label} has nothing on {unit} {given}, where header: points." if given else f"{label} is empty."
        )
    if header.numbers == len(header.names) and not header.hits and not given:
        raise DataError(
            f"{label} has no column names: its table starts with the numbers {', '.join(header.names[:3])}. "
            f"Add a {unit} of names or, if those are the names, set header: to the number of their {unit}."
        )
    return header


def total_label(leading_columns: Sequence[Row]) -> tuple[int, str] | None:
    """The place, from -1, of a row of totals that has only notes or summaries below it, and the word that marks it."""
    for place in range(-1, -1 - min(map(len, leading_columns), default=0), -1):
        for column in leading_columns:
            if _marks_totals(column[place], column):
                return place, column[place].strip()
        filled = [fold_name(column[place]) for column in leading_columns if column[place].strip()]
        # A note fills one cell.
        if len(filled) >= min(2, len(leading_columns)) and not any(map(_OTHER_SUMMARY.fullmatch, filled)):
            break
    return None


def _marks_totals(cell: str, column: Row) -> bool:
    """Not if it is only a category: other rows have it too, or it is Average among ratings that repeat."""
    if _AVERAGE.fullmatch(fold_name(cell)):
        labels = [each for each in column if each]
        return len(set(labels)) == len(labels)
    return bool(_TOTAL.fullmatch(fold_name(cell))) and column.count(cell) == 1


def total_error(label: str, place: str, word: str) -> DataError:
    return DataError(
        f"{label}, {place}: a row at the end is labelled '{word}', and totals would count as one more observation. "
        "Delete the row or, if it is an observation, label it otherwise."
    )
