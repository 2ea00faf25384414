"""A text file as blocks of whole lines in UTF-8."""

import codecs
import re
from collections.abc import Iterator
from itertools import chain

from betahat.errors import DataError
from betahat.files.source import Source

FIRST_BLOCK_BYTES = 256 << 10  # enough to find the header in
BLOCK_BYTES = 8 << 20


def text_blocks(source: Source, encoding: str | None) -> Iterator[bytes]:
    """Blocks that each end with a line end, without a byte-order mark."""
    rest, mark = b"", codecs.BOM_UTF8
    for chunk in _in_utf8(_chunks(source), encoding, source.label):
        chunk, mark = chunk.removeprefix(mark), b""
        # A final \r is held back, as its \n may be the next chunk's first byte.
        if cut := chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r", 0, -1) + 1:
            yield b"".join((rest, memoryview(chunk)[:cut]))
            rest = b""
        rest += chunk[cut:]
    if rest:
        yield rest + b"\n"


def count_lines(block: bytes) -> int:
    return block.count(b"\n") + block.count(b"\r") - block.count(b"\r\n")


def encoding_error(label: str, error: UnicodeError) -> DataError:
    detail = (
        f" as {error.encoding} near {error.object[max(0, error.start - 20) : error.end + 5]!r}"
        if isinstance(error, UnicodeDecodeError)
        else ""
    )
    return DataError(f"{label} cannot be read{detail}. Name its encoding, as in encoding: cp1252")


def _chunks(source: Source) -> Iterator[bytes]:
    with source.open() as stream:
        size = FIRST_BLOCK_BYTES
        while chunk := stream.read(size):
            yield chunk
            # Growing by steps keeps a small file from costing a large allocation.
            size = min(8 * size, BLOCK_BYTES)


def _in_utf8(chunks: Iterator[bytes], encoding: str | None, label: str) -> Iterator[bytes]:
    if encoding is None:
        # ASCII needs no decoding, and says nothing of the rest: the first accent may be a million lines down.
        for chunk in chunks:
            if not chunk.isascii() or b"\0" in chunk:
                chunk += next(chunks, b"")  # the first accent may be the chunk's last byte, or even be cut in two
                encoding, chunks = _detect(chunk, label), chain([chunk], chunks)
                break
            yield chunk
    if encoding is None or codecs.lookup(encoding).name in ("utf-8", "utf-8-sig"):
        yield from chunks
        return
    try:
        yield from map(str.encode, codecs.iterdecode(chunks, encoding))
    except UnicodeError as error:
        raise encoding_error(label, error) from None


def _detect(chunk: bytes, label: str) -> str:
    import chardet

    ascii_start = re.match(rb"[\x01-\x7f]*", chunk)
    line_start = chunk.rfind(b"\n", 0, ascii_start.end() if ascii_start else 0) + 1
    if encoding := chardet.detect(chunk[line_start:])["encoding"]:
        return encoding
    raise DataError(
        f"{label} is not text, nor a format that is read. If it is text, name its encoding, as in encoding: utf-8"
    )
