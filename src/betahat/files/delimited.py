"""CSV, TSV and their kin."""

import io
from collections.abc import Iterator, Sequence
from itertools import islice

import pandas as pd
import pyarrow as pa

from betahat.errors import DataError
from betahat.files.cells import interpret, placing
from betahat.files.datafile import DataFile, regrouped
from betahat.files.dialect import find_dialect, records
from betahat.files.layout import HEAD_ROWS, is_blank, total_error, total_label
from betahat.files.options import ReadOptions
from betahat.files.series import assemble
from betahat.files.source import Source, reading
from betahat.files.splitting import RowError, split
from betahat.files.style import Style
from betahat.files.text import count_lines, encoding_error, text_blocks

_USUAL_COMPRESSION = 4


class DelimitedFile(DataFile):
    def __init__(self, source: Source, options: ReadOptions, wanted: Sequence[str]) -> None:
        super().__init__(source, options)
        options.refuse(self.label, "sheet")
        head = b""
        for block in text_blocks(source, options.encoding):
            head += block
            if head.count(b"\n") + head.count(b"\r") >= 2 * (options.header or 0) + HEAD_ROWS:
                break
        try:
            self._dialect = find_dialect(head.decode(), options, wanted, self.label)
        except UnicodeError as error:
            raise encoding_error(self.label, error) from None
        self._style = Style(options.missing_spellings, options.decimal, options.dates, self._dialect.likely_decimal)
        self.names, self.streamable = self._dialect.header.names, source.content is None
        self._late: dict[str, tuple[Style, str]] = {}  # of each column with no value in the first batch

    def locate(self, position: int) -> str:
        line = self._dialect.header_lines
        with reading(self.label):
            for block, table in self._blocks([0]):
                if position < len(table):
                    rows = (
                        row
                        for row in records(block.decode(errors="replace"), self._dialect.sep)
                        if not is_blank(row.cells)
                    )
                    return f"line {line + next(islice(rows, position, None)).first_line}"
                line, position = line + count_lines(block), position - len(table)
        return f"line {line + position + 1}"

    def _estimated_bytes(self, names: list[str]) -> int:
        with self._source.open() as stream:
            expansion = 1 if Source.is_plain_file(stream) else _USUAL_COMPRESSION
        size = len(self._source.content) if self._source.content else expansion * self._stamp[0][1]
        widths = self._dialect.field_bytes
        # Each cell is held as text, with its offset, until it has become a number.
        return int(size / sum(widths) * sum(widths[place] + 12 for place in self._places(names)))

    def _read(self, names: list[str]) -> pd.DataFrame:
        tables = list(self._tables(names))
        if not tables:
            return pd.DataFrame()
        return self._frame(pa.concat_tables(tables), dict.fromkeys(names, self._style), 0, in_batches=False)

    def _batches(self, names: list[str]) -> Iterator[pd.DataFrame]:
        styles, start = dict.fromkeys(names, self._style), 0
        for table in regrouped(self._tables(names)):
            frame = self._frame(table, styles, start, in_batches=True)
            for name in names if not start else ():
                if not frame[name].count():
                    styles[name], dtype = self._late_type(name)
                    # Read again, since NA is a value if the column turns out to be text.
                    column = self._frame(table, {name: styles[name]}, start, in_batches=True)[name]
                    frame[name] = column if column.count() else pd.Series(index=frame.index, dtype=dtype)
            yield frame
            start += len(table)

    def _late_type(self, name: str) -> tuple[Style, str]:
        """The style and the type that a column's first values show, however far down they are."""
        if name not in self._late:
            styles, start, dtype = {name: self._style}, 0, "float64"
            for table in regrouped(self._tables([name])):
                if (column := self._frame(table, styles, start, in_batches=True)[name]).count():
                    dtype = column.dtype.name
                    break
                start += len(table)
            self._late[name] = styles[name], dtype
        return self._late[name]

    def _frame(self, table: pa.Table, styles: dict[str, Style], start: int, in_batches: bool) -> pd.DataFrame:
        """Interpret each column, and record in `styles` what it showed."""

        def column(name: str) -> pd.Series:
            cells = table[str(self._dialect.header.cells.index(name))]
            with placing(self.label, name, cells, lambda position: self.locate(start + position)):
                series, styles[name] = interpret(cells, styles[name], in_batches)
            return series

        return assemble(list(styles), len(table), column)

    def _places(self, names: list[str]) -> list[int]:
        return [self._dialect.header.cells.index(name) for name in names]

    def _tables(self, names: list[str]) -> Iterator[pa.Table]:
        """The text of these columns, and of those where a row of totals has its label."""
        leading = self._dialect.header.label_places
        count, tail = 0, [[""] for _ in leading]
        for _, table in self._blocks(sorted({*self._places(names), *leading})):
            count += len(table)
            tail = [
                [*old, *table[str(place)][-HEAD_ROWS:].fill_null("").to_pylist()][-HEAD_ROWS:]
                for old, place in zip(tail, leading, strict=True)
            ]
            yield table
        if total := total_label(tail):
            raise total_error(self.label, self.locate(count + total[0]), total[1])

    def _blocks(self, places: list[int]) -> Iterator[tuple[bytes, pa.Table]]:
        """Each block of whole rows, with its cells at these places."""
        offset, held, fault = 0, b"", None
        for block in self._body():
            held += block
            try:
                table = split(held, self._dialect, places)
            except UnicodeError as error:
                raise encoding_error(self.label, error) from None
            except RowError as error:
                fault = error
                if error.unfinished:  # the block may end inside a value that spans lines
                    continue
                break
            yield held, table
            offset, held, fault = offset + len(held), b"", None
        if fault:
            raise DataError(f"{self.label}, line {self._lines_before(offset) + fault.line}: {fault.problem}")

    def _body(self) -> Iterator[bytes]:
        skip = self._dialect.header_lines
        for block in text_blocks(self._source, self._options.encoding):
            if skip:
                lines = list(islice(io.StringIO(block.decode(), newline=""), skip))
                block, skip = block[len("".join(lines).encode()) :], skip - len(lines)
            if block:
                yield block

    def _lines_before(self, offset: int) -> int:
        """Lines are counted only once there is a fault to report, since counting would slow every read."""
        line = self._dialect.header_lines
        for block in self._body():
            if (offset := offset - len(block)) < 0:
                break
            line += count_lines(block)
        return line
