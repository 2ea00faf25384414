"""CSV, TSV and their kin."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import chain, islice

import pyarrow as pa

from betahat.errors import DataError, counted
from betahat.files.ahead import split_already, splitting_ahead
from betahat.files.dialect import read_head
from betahat.files.grid import CellGrid
from betahat.files.layout import HEAD_ROWS, is_blank
from betahat.files.numbers import likely_decimal
from betahat.files.options import ReadOptions
from betahat.files.source import InputFile, reading
from betahat.files.splitting import open_quote, records, regular_cells, unpadded
from betahat.files.text import FIRST_BLOCK_BYTES, count_lines, text_blocks

_USUAL_COMPRESSION = 4  # times, for text
_SAMPLED_CELLS = 20_000  # to judge the decimal mark by
_CELL_OVERHEAD = 12  # bytes: until it has become a number, a cell is held as text, with an offset
_QUOTED_CHARACTERS = 60  # of a line, in a message
_LONGEST_VALUE = 64 << 20  # bytes, past which a quote is taken as left open


class DelimitedFile(CellGrid):
    def __init__(self, source: InputFile, options: ReadOptions, wanted: Sequence[str]) -> None:
        super().__init__(source, options)
        options.refuse(self.label, "sheet")
        text = b""
        for block in text_blocks(source, options.encoding):
            if count_lines(text := text + block) >= (options.header or 0) + HEAD_ROWS:
                break
        self._dialect, header, self._header_lines, rows = read_head(text, options, wanted, self.label)
        likely = likely_decimal(islice(chain(*rows), _SAMPLED_CELLS), between_commas=self._dialect.sep == ",")
        start = source.read(FIRST_BLOCK_BYTES)
        self._lay_out(header, likely, short=len(start) < FIRST_BLOCK_BYTES)
        self._widths = [sum(map(len, column)) / len(rows) + 1 for column in zip(*rows, strict=False)]
        self.streamable = source.content is None
        self.names_may_be_garbled = any(not name.isascii() and name.encode() not in start for name in self.names)

    def locate(self, position: int) -> str:
        with reading(self.label):
            for before, block, table in self._blocks([0]):
                if position < len(table):
                    lines = [line for line, _, cells in records(block, self._dialect) if self._header.keeps(cells)]
                    return self._line(before, lines[position])
                position -= len(table)
        return "at its end"

    def _line(self, bytes_before: int, line: int) -> str:
        """Lines are counted only once there is something to report, since counting would slow every read."""
        line += self._header_lines
        for block in self._body():
            line += count_lines(block[:bytes_before])
            if (bytes_before := bytes_before - len(block)) <= 0:
                break
        return f"line {line}"

    def _estimated_bytes(self, names: list[str]) -> int:
        with self._source.open() as stream:
            expansion = 1 if InputFile.is_plain_file(stream) else _USUAL_COMPRESSION
        size = len(self._source.content) if self._source.content else expansion * self._stamp[0][1]
        row_bytes = sum(self._widths[self._header.cells.index(name)] + _CELL_OVERHEAD for name in names)
        return int(size / sum(self._widths) * row_bytes)

    def _tables(self, places: list[int]) -> Iterator[pa.Table]:
        return (table for _, _, table in self._blocks(places))

    def split_ahead(self, names: Sequence[str]) -> AbstractContextManager[None]:
        """Starts on these columns in the background, for whoever opens the same file in the same way."""
        blocks = self._blocks(self._places(names))
        return splitting_ahead((self._key(before, text), table) for before, text, table in blocks)

    def _key(self, before: int, text: bytes) -> Hashable:
        layout = self._options.encoding, self._dialect, self._header_lines, self._header.cells
        return self._stamp, layout, before, len(text)

    def _blocks(self, places: list[int]) -> Iterator[tuple[int, bytes, pa.Table]]:
        """Each run of whole rows: the count of bytes before it, its text, and these cells."""
        before, held = 0, b""
        for block in chain(self._body(), [b""]):
            rows, held = held + block, b""
            if not (text := unpadded(rows, self._dialect)):
                return
            table = self._regular(before, text, places)
            if table is None and (quote := open_quote(text, self._dialect.sep)):
                held = b"".join(rows.splitlines(keepends=True)[quote.lines_before_row :])
                if not (quote.may_close and block and len(held) < _LONGEST_VALUE):
                    raise DataError(
                        f"{self.label}, {self._line(before, quote.line)}: a quote opens a value but does not close at "
                        'its end. Close it, and write any " inside a value as ""'
                    )
                if not (text := unpadded(rows := rows.removesuffix(held), self._dialect)):
                    continue
                table = self._regular(before, text, places)
            yield before, text, self._row_by_row(before, text, places) if table is None else table
            before += len(rows)

    def _regular(self, before: int, text: bytes, places: list[int]) -> pa.Table | None:
        table = split_already(self._key(before, text), places)
        return regular_cells(text, self._dialect, places, len(self._header.cells)) if table is None else table

    def _row_by_row(self, before: int, block: bytes, places: list[int]) -> pa.Table:
        rows, width = [], len(self._header.cells)
        for line, _, cells in records(block, self._dialect):
            if not self._header.fits(cells) and not is_blank(cells):
                cause = "a value may need quotes" if cells[width:] else "it may be cut short, or a note"
                quoted = self._dialect.sep.join(cells)[:_QUOTED_CHARACTERS]
                raise DataError(
                    f"{self.label}, {self._line(before, line)}: '{quoted}' has "
                    f"{counted(len(cells), 'field')}, but the header {width}; {cause}. "
                    "Correct or delete it; or, if the layout was misjudged, set sep: or header:",
                    option="sep",
                )
            if self._header.keeps(cells):
                rows.append(cells + [""] * width)
        return pa.table({str(place): pa.array([row[place] for row in rows], pa.string()) for place in places})

    def _body(self) -> Iterator[bytes]:
        skip = self._header_lines
        for block in text_blocks(self._source, self._options.encoding):
            lines = block.splitlines(keepends=True)[:skip] if skip else []
            if block := block[sum(map(len, lines)) :]:
                yield block
            skip -= len(lines)
