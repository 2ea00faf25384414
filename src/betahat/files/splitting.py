"""Splitting a block of lines into text cells, by Arrow's parser."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from betahat.files.cells import blank_rows
from betahat.files.text import count_lines

_BYTES_WORTH_THREADS = 1 << 20
_OPENED = '"(?:[^"]+|"")*+'  # a quoted value, but for its closing quote
_Handler = Callable[[csv.InvalidRow], str]


@dataclass(frozen=True)
class Dialect:
    sep: str
    width: int = 1  # the fields in a usual row
    gaps: bool = True  # an empty line is a row
    padded: bool = True  # spaces may stand before a quote, or several for one separator
    bare_na: bool = False  # text is quoted, as R writes it, so an NA without quotes is missing even among text


class Record(NamedTuple):
    first_line: int  # from 1
    last_line: int
    cells: list[str]


class OpenQuote(NamedTuple):
    line: int  # from 1
    may_close: bool  # in a later block
    lines_before_row: int


def unpadded(block: bytes, dialect: Dialect) -> bytes:
    """Arrow takes a quote for one only at the very start of a field."""
    padding = rf'(?<![^{re.escape(dialect.sep)}\r\n])(?: *({_OPENED}")| +)'
    return b"".join(filter(None, re.split(padding.encode(), block))) if dialect.padded and b" " in block else block


def regular_cells(block: bytes, dialect: Dialect, places: list[int], named: int) -> pa.Table | None:
    """The columns at these places; None unless each row has the usual width, and nothing past the `named` fields."""
    last, surplus = dialect.width - 1, range(named, dialect.width)
    try:
        table = _parsed(block, dialect, {*places, last, *surplus})
    except pa.ArrowInvalid:
        return None
    # In any column but the last, an open quote leaves a ragged row.
    spans_lines = b'"' in block and any(pc.any(pc.match_substring(table[str(last)], end)).as_py() for end in "\n\r")
    overflows = not all(pc.all(blank_rows([table[str(place)]]), min_count=0).as_py() for place in surplus)
    if overflows or (spans_lines and open_quote(block, dialect.sep)):
        return None
    if not dialect.gaps and all(pc.any(blank_rows([column])).as_py() for column in table.columns):
        table = _parsed(block, dialect)
        table = table.filter(pc.invert(blank_rows(table.columns)))
    return table.select(list(map(str, places)))


def records(block: bytes, dialect: Dialect) -> Iterator[Record]:
    """Every row, however many fields it has. Arrow parses one width at a time, and hands back the other rows."""
    block.decode()  # Arrow could not hand back a row that is not UTF-8
    others: dict[int, csv.InvalidRow] = {}

    def set_aside(row: csv.InvalidRow) -> str:
        others[row.number] = row
        return "skip"

    tables = {dialect.width: _parsed(block, replace(dialect, gaps=True), (), set_aside)}
    for width in {row.actual_columns for row in others.values()}:
        text = "".join(row.text + "\n" for row in others.values() if row.actual_columns == width)
        tables[width] = _parsed(text.encode(), replace(dialect, width=width), (), set_aside)
    rows, line = {width: zip(*table.to_pydict().values(), strict=True) for width, table in tables.items()}, 0
    for number in range(1, 1 + sum(map(len, tables.values()))):
        row = next(rows[others[number].actual_columns if number in others else dialect.width])
        cells = ["." if cell is None else cell for cell in row]  # a dot is always missing
        first_line = line + 1
        line = first_line + count_lines(" ".join(cells).encode())
        yield Record(first_line, line, cells)


def open_quote(block: bytes, sep: str) -> OpenQuote | None:
    """The first quote that Arrow would let swallow later lines."""
    ends = rf"{re.escape(sep)}\r\n"
    inside_a_field = rf'(?<=[^{ends}])"'
    whole_field = rf'{_OPENED}"(?= *[{ends}])'
    closed_on_its_line = r'"(?:[^"\r\n]+|"")*+"'  # a doubled quote closes nothing
    sound_row = rf'(?:[^"\r\n]+|{inside_a_field}|{whole_field}|{closed_on_its_line})*+'
    sound = re.match(rf"((?:{sound_row}[\r\n])*+){sound_row}".encode(), block)
    if sound and (rest := block[sound.end() :]):
        return OpenQuote(count_lines(sound[0]) + 1, bool(re.fullmatch(_OPENED.encode(), rest)), count_lines(sound[1]))
    return None


def _parsed(block: bytes, dialect: Dialect, places: Collection[int] = (), others: _Handler | None = None) -> pa.Table:
    """Rows of another width are an error, unless `others` takes them. Only a single thread can number those."""
    names, threads = list(map(str, range(dialect.width))), len(block) > _BYTES_WORTH_THREADS and not others
    reading = csv.ReadOptions(column_names=names, use_threads=threads, block_size=None if threads else len(block))
    parsing = csv.ParseOptions(delimiter=dialect.sep, ignore_empty_lines=not dialect.gaps, invalid_row_handler=others)
    parsing.newlines_in_values = b'"' in block
    converting = csv.ConvertOptions(
        include_columns=list(map(str, places)),
        column_types=dict.fromkeys(names, pa.string()),
        null_values=["NA"],
        strings_can_be_null=dialect.bare_na,
        quoted_strings_can_be_null=False,
    )
    return csv.read_csv(pa.BufferReader(block), reading, parsing, converting)
