"""Splitting a block of lines into text cells: quickly by Arrow when it is regular, else row by row."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from betahat.errors import counted
from betahat.files.dialect import Dialect, Record, fits, records
from betahat.files.layout import is_blank


class RowError(Exception):
    """A row that cannot be split. `line` counts from the start of its block."""

    def __init__(self, line: int, problem: str, unfinished: bool = False) -> None:
        super().__init__(line, problem, unfinished)
        self.line, self.problem, self.unfinished = line, problem, unfinished


def split(block: bytes, dialect: Dialect, places: Sequence[int]) -> pa.Table:
    """The cells at these places in each row that is not blank. Columns are named by their place."""
    if not dialect.padded:
        with suppress(pa.ArrowInvalid):
            if (table := _split_regular(block, dialect, places)) is not None:
                return table.select(list(map(str, places)))
    rows = [[row.cells[place] for place in places] for row in checked_rows(block, dialect)]
    return pa.table({str(place): pa.array([row[at] for row in rows], pa.string()) for at, place in enumerate(places)})


def checked_rows(block: bytes, dialect: Dialect) -> Iterator[Record]:
    line, text = 0, block.decode()
    if dialect.bare_na and "NA" in text:
        # Python's reader does not say which values had quotes, so a bare NA becomes a dot, which is always missing.
        inside = rf"[^{re.escape(dialect.sep)}\r\n]"
        text = re.sub(rf'("[^"]*")|(?<!{inside})NA(?!{inside})', lambda match: match[1] or ".", text)
    try:
        for row in records(text, dialect.sep, strict=True):
            line = row.last_line
            if is_blank(row.cells):
                continue
            if not fits(row.cells, dialect.header):
                raise RowError(row.first_line, _raggedness(row.cells, dialect))
            yield row
    except csv.Error as error:
        problem = 'a quote opens a value but does not close at its end. Close it, and write any " inside a value as ""'
        raise RowError(line + 1, problem, unfinished="end of data" in str(error)) from None


def _raggedness(cells: list[str], dialect: Dialect) -> str:
    expected = len(dialect.header.cells)
    cause = (
        "a value may hold the separator and need quotes" if len(cells) > expected else "it may be cut short, or a note"
    )
    return (
        f"'{dialect.sep.join(cells)[:60]}' has {counted(len(cells), 'field')}, but the header {expected}; {cause}. "
        "Correct or delete it; or, if the layout was misjudged, set sep: or header:"
    )


def _split_regular(block: bytes, dialect: Dialect, places: Sequence[int]) -> pa.Table | None:
    """None where Arrow, which is lenient, might have passed over a fault."""
    last, surplus = dialect.width - 1, range(len(dialect.header.cells), dialect.width)
    table = _arrow_cells(block, dialect, {*places, last, *surplus})
    if not all(pc.all(_is_empty(table[str(place)]), min_count=0).as_py() for place in surplus):
        return None
    # A quote left open swallows the lines after it. In any column but the last, that leaves a ragged row.
    spans_lines = b'"' in block and any(pc.any(pc.match_substring(table[str(last)], end)).as_py() for end in "\n\r")
    if spans_lines and not _quotes_close(block, dialect.sep):
        return None
    if _blank_rows(table) is None:
        return table
    table = _arrow_cells(block, dialect, set(range(dialect.width)))
    blank = _blank_rows(table)
    return table if blank is None else table.filter(pc.invert(blank))


def _quotes_close(block: bytes, sep: str) -> bool:
    """Whether each quote that opens a value closes at its end."""
    ends = rf"\x{ord(sep):02x}\r\n"
    pattern = rf'^(?:(?:"(?:[^"]|"")*"|[^"{ends}][^{ends}]*)?[{ends}])*$'
    return bool(pc.match_substring_regex(pa.scalar(block, pa.large_binary()), pattern).as_py())


def _arrow_cells(block: bytes, dialect: Dialect, places: set[int]) -> pa.Table:
    names = list(map(str, sorted(places)))
    return pyarrow.csv.read_csv(
        pa.BufferReader(block),
        pyarrow.csv.ReadOptions(column_names=list(map(str, range(dialect.width))), use_threads=len(block) > 1 << 20),
        pyarrow.csv.ParseOptions(delimiter=dialect.sep, newlines_in_values=b'"' in block),
        pyarrow.csv.ConvertOptions(
            include_columns=names,
            column_types=dict.fromkeys(names, pa.string()),
            null_values=["NA"],
            strings_can_be_null=dialect.bare_na,
            quoted_strings_can_be_null=False,
        ),
    )


def _is_empty(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.or_(pc.equal(pc.binary_length(cells), 0), pc.utf8_is_space(cells)).fill_null(False)


def _blank_rows(table: pa.Table) -> pa.ChunkedArray | None:
    blank = True
    for column in table.columns:
        blank = pc.and_(blank, _is_empty(column))
        if not pc.any(blank).as_py():
            return None
    return blank
