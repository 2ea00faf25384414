"""SPSS's and SAS's files. pyreadstat reads the values; what they stand for is worked out here."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from betahat.errors import DataError
from betahat.files.datafile import DataFile
from betahat.files.options import ReadOptions
from betahat.files.sav import safe_to_read
from betahat.files.series import assemble, from_doubles, to_series
from betahat.files.source import InputFile
from betahat.files.value_labels import labelled
from betahat.numerics.arrays import Floats

_SECONDS_IN_DAY = 86_400
_MEMBER = b"HEADER RECORD*******MEMB"  # opens each table of a transport file
_ROWS = b"HEADER RECORD*******OBS"  # opens the record before its rows
_ROW_COUNT = slice(48, 63)  # in that record; zeros before version 8
_RECORD_BYTES = 80  # of a transport file


class _TimeFormats(NamedTuple):
    """A number is a time only by the format that shows it. Each pattern is of a format's name, without its width."""

    epoch: str
    seconds: Mapping[str, int]  # in a unit, for each pattern of dates
    durations: str  # in seconds
    periods: Mapping[str, str]  # those dates that stand for a quarter or a month


_SPSS = _TimeFormats(
    "1582-10-14", {"[AEJS]?DATE|DATETIME|YMDHMS|QYR|MOYR|WKYR": 1}, "[DM]?TIME", {"QYR": "Q", "MOYR": "M"}
)
_SAS = _TimeFormats(
    "1960-01-01",
    {
        r"DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|([BE]|IS)8601(D[NTXZ]|LX)|NLDATM\w*|EURDFDT": 1,
        r"DATE|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|MONYY|YYMON|(WEEK|WORD)DAT[EX]|JULIAN|YEAR|QTRR?"
        r"|MONTH|MONNAME|DAY|DOWNAME|WEEKDAY|([BE]|IS)8601DA|NLDATE\w*|EURDF(D[DE]|MY|WDX|WKX)": _SECONDS_IN_DAY,
    },
    r"TIME|TIMEAMPM|TOD|HHMM|MMSS|HOUR|([BE]|IS)8601(T[MZ]|LZ)|NLTIM\w*",
    {"YYQR?[CDNPS]?": "Q", "MONYY|YYMON|(MMYY|YYMM)[CDNPS]?": "M"},
)


class PackageFormat(NamedTuple):
    signature: bytes  # a pattern for the first bytes
    reader: str  # in pyreadstat
    times: _TimeFormats


KINDS = (
    PackageFormat(rb"\$FL[23]@\(#\)", "read_sav", _SPSS),
    PackageFormat(rb".{,200}ASCII SPSS PORT FILE|.{400,500}SPSSPORT", "read_por", _SPSS),
    PackageFormat(rb"\0{12}\xc2\xea\x81\x60", "read_sas7bdat", _SAS),
    PackageFormat(rb"HEADER RECORD\*{7}LIB", "read_xport", _SAS),
)


class SpssOrSasFile(DataFile):
    def __init__(self, source: InputFile, options: ReadOptions, kind: PackageFormat) -> None:
        super().__init__(source, options)
        options.refuse(self.label, "sheet", "sep", "decimal", "header", *["encoding"] * (kind.reader == "read_por"))
        self._kind = kind
        described = self._stored(metadataonly=True)[1]
        if kind.reader == "read_xport":
            _check_transport(source, sum(described.variable_storage_width.values()))
        self.names = tuple(described.column_names)

    def _stored(self, **which: object) -> tuple[pd.DataFrame, Any]:
        """The values, with those that the file declares missing as NaN, and the descriptions of the variables."""
        import pyreadstat

        encoding = {"encoding": self._options.encoding} if self._options.encoding else {}
        with self._source.open_seekable() as stream:
            read = getattr(pyreadstat, self._kind.reader)
            safe = safe_to_read(stream) if read is pyreadstat.read_sav else stream
            frame, described = read(safe, disable_datetime_conversion=True, **encoding, **which)
        return frame, described

    def _read(self, names: list[str]) -> pd.DataFrame:
        frame, described = self._stored(usecols=names or list(self.names[:1]))
        missing = self._options.missing_spellings

        def column(name: str) -> pd.Series:
            if described.readstat_variable_types[name] == "string":
                return to_series(pa.array(frame[name], pa.string(), from_pandas=True), ("", *missing))
            values = frame[name].to_numpy(np.float64)
            shown_as = re.sub(r"[\d.]+$", "", described.original_variable_types[name] or "").upper()
            if (times := _times(values, shown_as, self._kind.times)) is not None:
                return times
            return labelled(from_doubles(values, missing), described.variable_value_labels.get(name, {}), missing)

        return assemble(names, len(frame), column)


def _check_transport(source: InputFile, row_bytes: int) -> None:
    """pyreadstat reads rows until the file ends, so a second table would be more of them, and a cut not be seen.

    A whole file has whole records, and only blanks after its last whole row.
    """
    content = source.read()
    if (count := content.count(_MEMBER)) > 1:
        raise DataError(f"{source.label} holds {count} tables. Save the one that you need in a file of its own.")
    start = content.index(_ROWS)
    stated = content[start : start + _RECORD_BYTES][_ROW_COUNT].strip()
    rows, rest = divmod(len(content) - start - _RECORD_BYTES, row_bytes)
    is_short = stated.isdigit() and rows < int(stated)
    if len(content) % _RECORD_BYTES or content[len(content) - rest :].strip(b" ") or is_short:
        raise DataError(f"{source.label} is cut short, or damaged. Copy it again.")


def _times(values: Floats, shown_as: str, formats: _TimeFormats) -> pd.Series | None:
    if re.fullmatch(formats.durations, shown_as):
        return pd.Series(_microseconds(values))
    seconds = next((unit for names, unit in formats.seconds.items() if re.fullmatch(names, shown_as)), None)
    if seconds is None:
        return None
    dates = pd.Series(np.datetime64(formats.epoch, "us") + _microseconds(values * seconds))
    code = next((code for names, code in formats.periods.items() if re.fullmatch(names, shown_as)), None)
    # Days are often shown by their month alone, and must not be merged for that.
    return dates.dt.to_period(code) if code and dates.dt.to_period(code).nunique() == dates.nunique() else dates


def _microseconds(seconds: Floats) -> np.ndarray:
    return np.rint(seconds * 1e6).astype("m8[us]")
