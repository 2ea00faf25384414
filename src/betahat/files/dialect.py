"""Working out, from a text file's first lines, its separator, its header and its decimal mark."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

from betahat.files.layout import HEAD_ROWS, Header, check_header, find_header, is_blank
from betahat.files.numbers import is_number, likely_decimal
from betahat.files.options import ReadOptions

_SEPARATORS = ",;\t| "
_BARE_IN_R = {"NA", "NaN", "Inf", "TRUE", "FALSE"}


@dataclass(frozen=True)
class Dialect:
    sep: str
    header: Header
    header_lines: int  # the lines up to the end of the header
    width: int  # the fields in a usual row
    padded: bool  # spaces may stand before a quote, or several for one separator
    bare_na: bool  # text is quoted, as R writes it, so an NA without quotes is missing even among text
    likely_decimal: dict[str, str]
    field_bytes: tuple[float, ...]  # each column's mean length


class Record(NamedTuple):
    first_line: int  # from 1
    last_line: int
    cells: list[str]


def records(text: str, sep: str, strict: bool = False) -> Iterator[Record]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=sep, skipinitialspace=True, strict=strict)
    line = 0
    for cells in reader:
        yield Record(line + 1, line := reader.line_num, cells)


def find_dialect(head: str, options: ReadOptions, wanted: Sequence[str], label: str) -> Dialect:
    lines = list(islice(io.StringIO(head, newline=""), (options.header or 0) + HEAD_ROWS))
    separators = options.sep or _SEPARATORS
    if declared := re.fullmatch(r'"?sep=([^"\r\n])"?[,;\t]*\s*', lines[0] if lines else ""):  # Excel's convention
        separators, lines[0] = options.sep or declared[1], "\n"
    best = None
    for sep in separators:
        trial = _try(lines, sep, wanted, options.header)
        if best is None or (trial.rank > best.rank and (sep != " " or _is_spaced(trial, best))):
            best = trial
        if best.header and best.header.hits == len(wanted) > 1 and best.regularity == 1:
            break
    assert best is not None
    header = check_header(best.header, label, "line", options.header)
    return _dialect(lines, best.sep, header, best.rows)


class _Trial(NamedTuple):
    """The file's first lines, as one separator would have them."""

    sep: str
    rows: list[Record]
    header: Header | None
    regularity: float  # the share of rows that fit the header

    @property
    def rank(self) -> tuple[float, ...]:
        if self.header is None:
            return ()
        # The column of row names that R and pandas write has no name, but shows the separator like any other.
        count, numbers = len(self.header.names) + (not self.header.cells[0]), self.header.numbers
        table = count > max(1, numbers)
        return self.header.hits, table, table and self.regularity >= 0.5, not numbers, self.regularity, count


def _is_spaced(trial: _Trial, rival: _Trial) -> bool:
    """Spaces also part the words in one column of text, so it takes more to show that they part columns."""
    return trial.regularity == 1 and (
        trial.rank[:1] > rival.rank[:1] or any(is_number(cell) for row in trial.rows for cell in row.cells)
    )


def _try(lines: list[str], sep: str, wanted: Sequence[str], header_line: int | None) -> _Trial:
    # Lines above a given header are not parsed, so that nothing in them can matter.
    skipped = min((header_line or 1) - 1, len(lines))
    rows: list[Record] = []
    with suppress(csv.Error):  # a quote that runs on is reported when the rows are read
        rows.extend(records("\n" * skipped + "".join(lines[skipped:]), sep))
    if _has_row_names(lines, rows, sep):
        rows[0].cells.insert(0, "")
    header = find_header([row.cells for row in rows], wanted, None if header_line is None else header_line - 1)
    if header is None:
        return _Trial(sep, rows, None, 0)
    body = [row.cells for row in rows[header.place + 1 :] if not is_blank(row.cells)]
    return _Trial(sep, rows, header, sum(fits(cells, header) for cells in body) / len(body) if body else 0.5)


def fits(cells: Sequence[str], header: Header) -> bool:
    """Whether a row has a field for every name, and nothing past the header's end."""
    return len(cells) == len(header.cells) or (
        is_blank(cells[len(header.cells) :]) and not any(header.cells[len(cells) :])
    )


def _has_row_names(lines: list[str], rows: list[Record], sep: str) -> bool:
    """R's write.table starts each row with a quoted name, which has no field in the header."""
    return (
        len(rows) > 1
        and all(line.startswith('"') for line in lines)
        and lines[0].count(f'"{sep}"') + 1 == len(rows[0].cells)
        and all(len(row.cells) == len(rows[0].cells) + 1 and row.cells[-1] for row in rows[1:])
    )


def _has_bare_words(text: str, sep: str) -> bool:
    outside = "".join(text.split('"')[::2])
    return any(cell[:1].isalpha() and cell not in _BARE_IN_R for cell in outside.replace(sep, "\n").split())


def _dialect(lines: list[str], sep: str, header: Header, rows: list[Record]) -> Dialect:
    first, last, _ = rows[header.place]
    body = [row.cells for row in rows[header.place + 1 :] if fits(row.cells, header)] or [list(header.cells)]
    header_text, body_text = "".join(lines[first - 1 : last]), "".join(lines[last:])
    return Dialect(
        sep=sep,
        header=header,
        header_lines=last,
        width=Counter(map(len, body)).most_common(1)[0][0],
        padded=f'{sep} "' in body_text or (sep == " " and bool(re.search(r"(?m)^ |  ", body_text))),
        bare_na=header_text.count('"') >= 2 * len(header.names) and not _has_bare_words(body_text, sep),
        likely_decimal=likely_decimal(chain.from_iterable(body), between_commas=sep == ","),
        field_bytes=tuple(sum(map(len, column)) / len(body) + 1 for column in zip(*body, strict=False)),
    )
