"""A data file, visited in batches or loaded column by column."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import reduce
from typing import TYPE_CHECKING, Any, TypeVar

import pandas as pd

from betahat.data.table import Source, Table, frame_table

if TYPE_CHECKING:
    from betahat.files import DataFile

T = TypeVar("T")

_LOAD_BYTES = 128 * 2**20  # columns up to this size are simply read into memory
_QUIET_SECONDS = 1.0


class FileSource(Source):
    def __init__(self, file: "DataFile") -> None:
        self.file, self.names, self.label = file, file.names, file.label
        self.table = Table(file.names, lambda names: dict(file.read(names).items()), file.label, file.locate)  # type: ignore[arg-type]

    def is_large(self, names: Sequence[str]) -> bool:
        return self.file.streamable and self.file.estimated_bytes(names) > _LOAD_BYTES

    def fits_in_memory(self, names: Sequence[str]) -> bool:
        """With room for the working copies that a fit in memory makes."""
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else 8 * 2**30
        return 4 * self.file.estimated_bytes(names) < memory

    def _table(self, batch: pd.DataFrame) -> Table:
        return frame_table(batch, self.label, self.file.locate)

    def head(self, names: Sequence[str]) -> Table:
        with closing(self._batches(names)) as batches:
            return self._table(next(batches))

    def fold(self, names: Sequence[str], summarise: Callable[[Table], T], merge: Callable[[T, T], T]) -> T:
        self.passes += 1
        with closing(self._batches(names)) as batches, closing(_with_progress(batches, self, names)) as shown:
            return reduce(merge, (summarise(self._table(batch)) for batch in shown))

    def _batches(self, names: Sequence[str]) -> Any:
        empty = True
        for batch in self.file.batches(names):
            empty = False
            yield batch
        if empty:
            yield self.file.read(names)


def _with_progress(batches: Iterator[pd.DataFrame], source: FileSource, names: Sequence[str]) -> Any:
    """Pass the batches on, with a progress bar once the work has proved long and someone is watching."""
    started, rows, bar = time.monotonic(), 0, None
    with ExitStack() as stack:
        for batch in batches:
            yield batch
            rows += len(batch)
            if bar is None and time.monotonic() - started > _QUIET_SECONDS and sys.stderr and sys.stderr.isatty():
                from rich.console import Console
                from rich.progress import Progress

                bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
                row_bytes = batch.memory_usage(index=False).sum() / max(1, len(batch))
                task = bar.add_task("", total=source.file.estimated_bytes(names) / row_bytes)
            if bar is not None:
                bar.update(task, completed=rows, description=f"Pass {source.passes}: {rows:,} rows")
