"""Blocks of a text file that are split into cells on a thread, before anyone asks for them."""

import threading
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar

import pyarrow as pa

_MOST_BYTES = 128 << 20

_current: ContextVar["_Splitter | None"] = ContextVar("ahead", default=None)  # a new thread sees the default


class _Splitter(threading.Thread):
    def __init__(self, blocks: Iterator[tuple[Hashable, pa.Table]]) -> None:
        super().__init__()
        self._blocks, self._is_enough = blocks, threading.Event()
        self.tables: dict[Hashable, pa.Table] = {}

    def run(self) -> None:
        size = 0
        with suppress(Exception):  # whoever reads the file in earnest meets the same fault, and reports it
            for key, table in self._blocks:
                self.tables[key] = table
                if (size := size + table.nbytes) > _MOST_BYTES or self._is_enough.is_set():
                    return

    def finish(self) -> None:
        self._is_enough.set()
        self.join()


@contextmanager
def splitting_ahead(blocks: Iterator[tuple[Hashable, pa.Table]]) -> Iterator[None]:
    """Each block's key must hold all that its cells depend on."""
    token = _current.set(ahead := _Splitter(blocks))
    ahead.start()
    try:
        yield
    finally:
        ahead.finish()
        _current.reset(token)


def split_already(key: Hashable, places: Sequence[int]) -> pa.Table | None:
    """These columns of the block, if they are at hand. A block is handed over once, which frees its memory."""
    if (ahead := _current.get()) is None:
        return None
    ahead.finish()
    if (table := ahead.tables.pop(key, None)) is None:
        return None
    names = list(map(str, places))
    return table.select(names) if set(names) <= set(table.column_names) else None
