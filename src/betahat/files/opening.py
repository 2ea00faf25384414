"""Choosing the reader for a file, by what it holds more than by its name."""

import os
import re
from collections.abc import Sequence

from betahat.errors import DataError
from betahat.files.columnar import ColumnarFiles
from betahat.files.datafile import DataFile
from betahat.files.delimited import DelimitedFile
from betahat.files.options import ReadOptions
from betahat.files.source import PARQUET_SUFFIXES, InputFile, find_source, reading
from betahat.files.spss_sas import KINDS, SpssOrSasFile
from betahat.files.stata import StataFile
from betahat.files.workbook import Workbook

_NO_OPTIONS = ReadOptions()
_SIGNATURE_BYTES = 512  # enough to tell every format that is read
_BINARY_SUFFIXES = {*PARQUET_SUFFIXES, ".feather", ".arrow", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".dta", ".gdt"}
_BINARY_SUFFIXES |= {".sav", ".zsav", ".por", ".sas7bdat", ".xpt"}
_UNREAD_SUFFIXES = (".gdtb", ".wf1", ".rds", ".rda", ".rdata", ".json", ".jsonl", ".pkl", ".pdf", ".html")


def open_file(path: str | os.PathLike[str], options: ReadOptions = _NO_OPTIONS, wanted: Sequence[str] = ()) -> DataFile:
    """Open a local file, a folder of Parquet files, or standard input ("-").

    `wanted` holds names expected among the columns. They point to the header, the separator and the sheet; one that
    is not there does no harm.
    """
    with reading("standard input" if path == "-" else os.fspath(path)):
        return _open(find_source(path), options, wanted)


def _open(source: InputFile, options: ReadOptions, wanted: Sequence[str]) -> DataFile:
    if source.content is None and source.path.is_dir():
        return ColumnarFiles(source, options)
    start, suffix = source.read(_SIGNATURE_BYTES), source.path.suffix.lower()
    if not start:
        raise DataError(f"{source.label} is empty.")
    if start.startswith(b"PAR1") and not start[4:5].decode("latin-1").isprintable():  # else a column is called PAR1
        return ColumnarFiles(source, options)
    if start.startswith((b"ARROW1\0", b"FEA1\0")):
        return ColumnarFiles(source, options, is_feather=True)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return Workbook(source, options, wanted)
    # Before Stata 13 a file starts with a version, a byte order and a 1.
    if start.startswith(b"<stata_dta>") or start[1:4] in (b"\1\1\0", b"\2\1\0"):
        return StataFile(source, options)
    if start.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"<") and b"<gretldata" in start:
        from betahat.files.gretl import GretlFile  # and with it the XML parser

        return GretlFile(source, options)
    if kind := next((kind for kind in KINDS if re.match(kind.signature, start, re.S)), None):
        return SpssOrSasFile(source, options, kind)
    if suffix in _BINARY_SUFFIXES:
        raise DataError(f"{source.label} does not hold what its name says. If it is text, rename it to end in .csv.")
    if suffix in _UNREAD_SUFFIXES:
        raise DataError(f"{source.label} is in a format that is not read. Save it as CSV, xlsx, Stata or Parquet.")
    return DelimitedFile(source, options, wanted)
