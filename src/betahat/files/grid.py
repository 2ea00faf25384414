"""What text files and workbooks share: a header, and below it cells that have no type until they are interpreted."""

from abc import abstractmethod
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from betahat.errors import DataError
from betahat.files.cells import blank_rows, interpret
from betahat.files.datafile import DataFile, regrouped
from betahat.files.layout import Header
from betahat.files.series import assemble
from betahat.files.style import CellError, Spelling
from betahat.files.totals import WITNESSES, Tally


class CellGrid(DataFile):
    def _lay_out(self, header: Header, likely_decimal: dict[str, str], short: bool) -> None:
        """In a `short` table, totals are also looked for in columns that nobody asks for."""
        self._header, self.names, self._witnesses = header, header.names, header.names[:WITNESSES] if short else ()
        self._style = Spelling(
            self._options.missing_spellings, self._options.decimal, self._options.dates, likely_decimal
        )
        self._shown: dict[str, Spelling] = {}  # by each column that has been read
        self._late: dict[str, tuple[Spelling, str]] = {}  # of each column with no value in the first batch

    @abstractmethod
    def _tables(self, places: list[int]) -> Iterator[pa.Table]:
        """The text at these places, a piece at a time. Columns are named by their place."""

    def spellings(self, name: str) -> set[str]:
        with self._reading(), suppress(CellError):  # the batch that holds such a cell will say where it is
            if (style := self._shown.get(name, self._style)).decimal:  # whole numbers have one spelling each
                texts = (self._column(table, name, replace(style, text="numeric"))[0] for table in self._rows([name]))
                return {text for column in texts for text in column.dropna().unique()}
        return set()

    def _read(self, names: list[str]) -> pd.DataFrame:
        frames = list(self._batches(names, whole=True))  # to the end, where totals are looked for
        return frames[0] if frames else pd.DataFrame()

    def _batches(self, names: list[str], whole: bool = False) -> Iterator[pd.DataFrame]:
        styles, tally = dict.fromkeys(names, replace(self._style, in_batches=not whole)), Tally()
        for table in self._rows([*names, *self._witnesses], whole):
            frame = self._frame(table, styles, tally.rows)
            if not whole and not tally.rows:
                self._type_empty_columns(frame, table, styles)
            labels = [table[str(place)] for place in self._header.label_places]
            tally.add({name: frame[name] for name in names} | self._witness_columns(frame, table), labels)
            yield frame
        if not self._options.totals and (found := tally.by_label() or tally.by_arithmetic()):
            raise DataError(
                f"{self.label}, {self.locate(found.position)}: this row {found.evidence}, and totals would count as "
                "one more observation. Delete the row or, if it is an observation or where: leaves it out, "
                "set totals: keep",
                option="totals",
            )

    def _type_empty_columns(self, frame: pd.DataFrame, table: pa.Table, styles: dict[str, Spelling]) -> None:
        """The first batch fixes every type, so a column that is empty there takes that of its first values."""
        for name in frame.columns[frame.count() == 0]:
            if name not in self._late:
                self._late[name] = self._late_type(name)
            styles[name], dtype = self._late[name]
            column = self._column(table, name, styles[name])[0]  # again, since among text NA is a value
            frame[name] = column if column.count() else pd.Series(index=frame.index, dtype=dtype)

    def _witness_columns(self, frame: pd.DataFrame, table: pa.Table) -> dict[str, pd.Series]:
        """What numbers there are in the columns that are read only to find totals."""
        columns = {}
        for name in self._witnesses:
            with suppress(CellError):
                column = frame[name] if name in frame else self._column(table, name, self._style)[0]
                columns[name] = pd.to_numeric(column, errors="coerce") if column.dtype == "str" else column
        return columns

    def _late_type(self, name: str) -> tuple[Spelling, str]:
        """The style and the type that a column's first values show, however far down they are."""
        styles, start = {name: replace(self._style, in_batches=True)}, 0
        for table in self._rows([name]):
            if (column := self._frame(table, styles, start)[name]).count():
                return styles[name], column.dtype.name
            start += len(table)
        return styles[name], "float64"

    def _frame(self, table: pa.Table, styles: dict[str, Spelling], start: int) -> pd.DataFrame:
        """Interpret each column, and record in `styles` what it showed."""

        def column(name: str) -> pd.Series:
            try:
                series, styles[name] = self._column(table, name, styles[name])
            except CellError as error:
                cells = pc.utf8_trim_whitespace(table[str(self._header.cells.index(name))])
                place = f"{self.label}, {self.locate(start + pc.index(cells, error.value).as_py())}"
                message = f"{place}: column {name} holds '{error.value}', {error.problem}"
                raise DataError(message, option=error.option) from None
            self._shown[name] = styles[name]
            return series

        return assemble(list(styles), len(table), column)

    def _column(self, table: pa.Table, name: str, style: Spelling) -> tuple[pd.Series, Spelling]:
        return interpret(table[str(self._header.cells.index(name))], style)

    def _places(self, names: Collection[str]) -> list[int]:
        """Of these columns, and of those where a row of totals has its label."""
        return sorted({*map(self._header.cells.index, names), *self._header.label_places})

    def _rows(self, names: Collection[str], whole: bool = False) -> Iterator[pa.Table]:
        tables = self._tables(self._places(names))
        return regrouped(_without_blank_end(tables) if self._header.keeps([]) else tables, whole)


def _without_blank_end(tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """The blank rows of a single column are gaps only once a value follows them."""
    held: list[pa.Table] = []
    for table in tables:
        trailing = pc.index(blank_rows(table.columns)[::-1], False).as_py()
        if trailing < 0:  # every row is blank
            held.append(table)
        else:
            yield from held
            yield table[: len(table) - trailing]
            held = [table[len(table) - trailing :]]
