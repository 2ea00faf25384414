"""Whether the rows of a file are held in memory, or streamed."""

from collections.abc import Sequence

from betahat.data.stream import FileSource
from betahat.data.table import DataTable, Source
from betahat.design.custom import is_custom
from betahat.design.rows import not_streamable
from betahat.design.sample import Needs
from betahat.design.schema import calls_in
from betahat.errors import DataError
from betahat.language.vocabulary import EVER, OF_CALENDAR


def other_rows_needed(needs: Needs) -> str:
    """What, if anything, makes one row's values depend on other rows."""
    if needs.averaged:
        return "group means"
    for call in calls_in(needs):
        if call.function in (EVER, *OF_CALENDAR):
            return call.text
        if call.function == "lag" or is_custom(call):
            return "lags" if call.function == "lag" else "a function of your own, which may look at other rows"
    return ""


def is_held(source: FileSource, columns: Sequence[str], stream: bool | None, obstacle: str = "") -> bool:
    """Unless `stream` says, a file is held if it is small; or if it fits, and an `obstacle` needs all its rows."""
    if stream is not None:
        return not stream
    return not source.is_large(columns) or (bool(obstacle) and source.fits_in_memory(columns))


def settled(source: Source, columns: Sequence[str], stream: bool | None, obstacle: str, cure: str = "") -> Source:
    """The source that passes are to read. With an `obstacle`, that is a table."""
    if isinstance(source, FileSource):
        if stream and not source.file.streamable:
            raise DataError(f"{source.label} cannot be streamed. Save it as Parquet or CSV, or leave stream unset.")
        if is_held(source, columns, stream, obstacle):
            return source.table
    if obstacle and not isinstance(source, DataTable):
        raise DataError(f"{not_streamable(obstacle)} {cure}".rstrip())
    return source
