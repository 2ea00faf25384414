"""The options that settle what a file leaves open."""

from dataclasses import dataclass

from betahat.errors import DataError, listing

_MARK_NAMES = {"comma": ",", "point": ".", "semicolon": ";", "pipe": "|", "space": " ", "tab": "\t", "\\t": "\t"}
_SEPARATORS = [chr(code) for code in range(1, 128) if chr(code) not in '"\r\n']


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. Whatever is left as None is worked out from the file."""

    sheet: str | int | None = None  # a name, or a number from 1
    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: int | None = None  # the line or row of the column names, from 1
    dates: str | None = None
    missing: str | None = None  # further spellings of a missing value, separated by commas
    totals: str | None = None  # keep, to take a row that looks like totals as an observation

    def __post_init__(self) -> None:
        for name in ("sep", "decimal"):
            if isinstance(mark := getattr(self, name), str):
                object.__setattr__(self, name, _MARK_NAMES.get(mark.lower(), mark))
        for name, valid, expected in (
            ("sheet", isinstance(self.sheet, str) or _is_count(self.sheet), "a sheet's name, or its number from 1"),
            ("sep", self.sep in _SEPARATORS, "one character, or comma, semicolon, tab, pipe or space"),
            ("decimal", self.decimal in (".", ","), "point or comma"),
            ("encoding", _is_encoding(self.encoding), "the name of an encoding, such as utf-8 or cp1252"),
            ("header", _is_count(self.header), "a line or row number, counted from 1"),
            ("dates", self.dates in ("dmy", "mdy"), "dmy or mdy"),
            ("missing", isinstance(self.missing, str), "text, such as '-99, refused'"),
            ("totals", self.totals == "keep", "keep"),
        ):
            if not valid and getattr(self, name) is not None:
                raise DataError(f"The option {name} must be {expected}, not {getattr(self, name)!r}.")

    @property
    def missing_spellings(self) -> tuple[str, ...]:
        return tuple(filter(None, map(str.strip, (self.missing or "").split(","))))

    def refuse(self, label: str, *names: str) -> None:
        """Object to any of these options that is set, since the file's format has no use for it."""
        if given := [name for name in names if getattr(self, name) is not None]:
            raise DataError(f"The format of {label} has no use for {listing(given)}. Leave that out.")


def _is_count(value: object) -> bool:
    return type(value) is int and value >= 1


def _is_encoding(value: object) -> bool:
    try:
        return isinstance(value, str) and bool("a".encode(value))
    except (LookupError, ValueError):
        return False
