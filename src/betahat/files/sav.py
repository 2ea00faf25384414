"""Keeps from pyreadstat the .sav files that would make it end the process, where it should raise an error.

They are those whose records disagree on which variables are text, or that label a text which cannot be decoded.
"""

import io
from collections.abc import Iterator
from typing import IO, Literal

_HEADER_BYTES, _LAYOUT = 176, slice(64, 68)  # the layout is 2 or 3, which shows the order of bytes
_VARIABLE, _LABELS, _DOCUMENT, _EXTENSION, _END = 2, 3, 6, 7, 999  # the types of record
_VALUE_BYTES, _LINE_BYTES = 8, 80
_TEXT_FORMAT = 1  # the type, which is a format's third byte


def safe_to_read(stream: IO[bytes]) -> IO[bytes]:
    """The stream, or a copy in which such texts are blank. Labels on text are never applied, so nothing is lost."""
    places = list(_risky_values(stream))
    stream.seek(0)
    if not places:
        return stream
    content = bytearray(stream.read())
    for place in places:
        content[place : place + _VALUE_BYTES] = b" " * _VALUE_BYTES
    return io.BytesIO(content)


def _risky_values(stream: IO[bytes]) -> Iterator[int]:
    """Where each is in the file. A ValueError says that the records do not hold together."""
    order: Literal["little", "big"] = "little" if stream.read(_HEADER_BYTES)[_LAYOUT].endswith(b"\0") else "big"

    def number(size: int = 4, *, signed: bool = False) -> int:
        if len(found := stream.read(size)) < size:
            raise ValueError("it ends before its rows")
        return int.from_bytes(found, order, signed=signed)

    def skip(size: int, unit: int = 1) -> None:
        stream.seek(size + -size % unit, io.SEEK_CUR)

    widths: dict[int, int] = {}  # by place from 1: 0 for a number, and -1 where the text before goes on
    to_come = 0  # the further records of a text, each for one value's worth of it
    while (record := number()) != _END:
        if record == _VARIABLE:
            width, has_label, missing_values, *formats = (number(signed=True) for _ in range(5))
            is_shown_as_text = any(own >> 16 & 0xFF == _TEXT_FORMAT for own in formats)
            if (width < 0) != (to_come > 0) or (width == 0 and is_shown_as_text):
                raise ValueError("its variables do not have their stated types")
            widths[len(widths) + 1] = width
            to_come = to_come - 1 if to_come else max(width - 1, 0) // _VALUE_BYTES
            skip(_VALUE_BYTES)  # the name
            skip(number() if has_label else 0, 4)
            skip(abs(missing_values) * _VALUE_BYTES)
        elif record == _LABELS:
            values = {}
            for _ in range(number()):
                place = stream.tell()
                values[place] = stream.read(_VALUE_BYTES)
                length = number(1)
                skip(length + -(length + 1) % _VALUE_BYTES)
            skip(4)  # the type of the next record, which lists the variables that have these labels
            owners = [widths.get(number(), -1) for _ in range(number())]
            if min(owners, default=0) < 0 or 0 < owners.count(0) < len(owners):
                raise ValueError("its value labels do not fit its variables")
            if 0 not in owners:
                yield from (place for place, value in values.items() if not value.isascii())
        elif record == _DOCUMENT:
            skip(number() * _LINE_BYTES)
        elif record == _EXTENSION:
            skip(4)
            skip(number() * number())
        else:
            raise ValueError(f"it has a record of the unknown type {record}")
