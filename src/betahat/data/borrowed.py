"""A table in the caller's memory, which they may overwrite or discard once the fit is theirs.

Arrow, polars and pandas can all view a NumPy array that is still writable. Copying a large table would cost more than
fitting it, so its numbers are fingerprinted, and every later pass checks them.
"""

import math
import sys
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from itertools import compress, islice
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from betahat.data.columns import Stored, convert, is_plain
from betahat.data.labels import Labels
from betahat.data.snapshot import FEW_CELLS
from betahat.data.table import DataTable, Fetch
from betahat.errors import ChangedDataError, listing
from betahat.numerics import threads

KEPT_BYTES = 2**22  # unused columns up to this size outlive the caller's table, as little is gained by freeing them
_FEWEST_THREADED = 2**21  # values; fewer are hashed in the time that threads take to start
_STRETCH = 2**17  # values, which stay in the cache between being squared and being hashed
# A fit does not pay to read the whole of a wide table. These bound the unused part that it fingerprints.
_WATCHED_COLUMNS, _WATCHED_CELLS = 32, 2**24


class Loan(NamedTuple):
    owner: object  # the caller's own table, whose end ends the loan; None if that cannot be told
    memory: Callable[
        [str], Sequence[NDArray[np.generic]]
    ]  # what of a column could be written to, with nothing converted
    size: Callable[[], float]  # of all the columns, in bytes


class _View(NamedTuple):
    values: NDArray[np.generic]
    digest: int


# By type and digest, so that many fits of one table share one copy of each column.
_copies: "weakref.WeakValueDictionary[tuple[str, int], NDArray[np.generic]]" = weakref.WeakValueDictionary()
# For the call under way in this thread, the columns of each table that it has found unchanged.
_checked: ContextVar[Mapping[DataTable, set[str]]] = ContextVar("checked", default=MappingProxyType({}))


class BorrowedTable(DataTable):
    def __init__(self, names: Sequence[str], fetch: Fetch, index: "pd.Index[Any]", loan: Loan | None) -> None:
        """There is no `loan` if the columns are copies already."""
        super().__init__(names, fetch, index=index if isinstance(index, pd.RangeIndex) else index.copy(deep=True))
        self._loan = loan
        self._handed_over = False
        self._views: dict[str, _View] = {}  # the columns in use that are not copies
        self._finite: set[str] = set()  # found while they were in the cache, which saves the fit a pass
        self._unused: dict[str, int] = {}  # digests, in case a later call such as with_vcov names one
        self._owner: weakref.ref[object] | None = None

    def head(self, names: Sequence[str]) -> DataTable:
        if self._handed_over:
            self._check_views(names)
        return super().head(names)

    def _load(self, names: Sequence[str]) -> Mapping[str, Stored]:
        if self._handed_over and (loan := self._loan):
            # A change in any column may mean that the rows were reordered.
            self._check_views(self.names)
            _refuse(name for name, digest in self._unused.items() if _digest(loan.memory(name)) not in (digest, None))
        columns = super()._load(names)
        return self._viewed(columns) if len(self.index) * len(names) > FEW_CELLS else self._copied(columns)

    def _copied(self, columns: Mapping[str, Stored]) -> dict[str, Stored]:
        """Doubles are copied and checked at one go, which is most of the cost of opening a small table."""
        doubles = {name: held for name, held in columns.items() if type(held) is np.ndarray and held.dtype.char == "d"}
        matrix = np.array([*doubles.values()], dtype=np.float64)
        copies = dict(zip(doubles, matrix, strict=True))
        self._columns.update(copies)
        self._finite.update(compress(doubles, np.isfinite(matrix).all(axis=-1).ravel().tolist()))
        others = {name: held for name, held in columns.items() if name not in doubles}
        self._finite.update(
            name for name, held in others.items() if type(held) is np.ndarray and held.dtype.kind != "f"
        )
        return copies | ({name: _own_copy(held) for name, held in others.items()} if self._loan else others)

    def _viewed(self, columns: Mapping[str, Stored]) -> dict[str, Stored]:
        views = {name: np.asarray(convert(name, held)) for name, held in columns.items() if _is_numbers(held)}
        digests, gaps = _scan(list(views.values()), for_gaps=True)
        self._views.update(zip(views, map(_View, views.values(), digests), strict=True))
        self._finite.update(name for place, name in enumerate(views) if place not in gaps)
        return {name: views[name] if name in views else _own_copy(held) for name, held in columns.items()}

    def labels(self, name: str) -> Labels:
        self.head([name])
        labels = super().labels(name)
        # Small whole numbers are their own codes, and codes are kept.
        shared = name in self._views and np.may_share_memory(labels.codes, self._series[name])
        return replace(labels, codes=labels.codes.copy()) if shared else labels

    def is_finite(self, name: str) -> bool:
        return name in self._finite

    def hand_over(self) -> None:
        if self._handed_over or (loan := self._loan) is None:
            return
        self._handed_over, self._loan = True, loan._replace(owner=None)
        if len(self._series) == len(self.names) and not self._views:
            return
        unused = (name for name in self.names if name not in self._series)
        for name in islice(unused, min(_WATCHED_COLUMNS, math.ceil(_WATCHED_CELLS / len(self.index)))):
            if (digest := _digest(loan.memory(name))) is not None:
                self._unused[name] = digest
        if loan.owner is not None:
            let_go = weakref.WeakMethod(self._let_go)
            self._owner = weakref.ref(loan.owner, lambda _: (method := let_go()) and method())

    def _let_go(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        """The caller has discarded the table. Keep only the columns in use, unless the rest are too small to matter."""
        if self._loan is None or is_finalizing():  # bound early, since at exit the module's names are already gone
            return
        used = sum(held.nbytes for held in self._series.values())
        # A view keeps alive the whole block of columns that it is part of.
        blocks = {id(view.base): getattr(view.base, "nbytes", 0) for view, _ in self._views.values()}
        if max(self._loan.size(), sum(blocks.values())) - used <= max(KEPT_BYTES, used / 2):
            return
        self._fetch = self._loan = None
        for name in self._views.keys() - self._changed(self.names):  # any that has changed stays, to be refused
            view, digest = self._views.pop(name)
            key = view.dtype.str, digest
            if (copy := _copies.get(key)) is None:
                copy = _copies[key] = view.copy()
            self._series[name] = self._columns[name] = copy

    def _changed(self, names: Sequence[str]) -> list[str]:
        views = {name: view for name in names if (view := self._views.get(name))}
        now, _ = _scan([view.values for view in views.values()])
        return [name for name, digest in zip(views, now, strict=True) if digest != views[name].digest]

    def _check_views(self, names: Sequence[str]) -> None:
        if self._views:
            checked = _checked.get().get(self, set())
            _refuse(self._changed([name for name in names if name not in checked]))
            checked.update(names)

    @contextmanager
    def checked_once(self) -> Iterator[None]:
        token = _checked.set({self: set(), **_checked.get()})
        try:
            yield
        finally:
            _checked.reset(token)

    def __getstate__(self) -> dict[str, object]:
        self._check_views(self.names)
        return {**super().__getstate__(), "_loan": None, "_owner": None, "_views": {}, "_unused": {}}


def _is_numbers(held: Stored) -> bool:
    """Whether an array of numbers holds all of the column. Integers with gaps would be rounded."""
    return is_plain(held.dtype) or held.dtype.kind == "f"


def _own_copy(held: Stored) -> Stored:
    if isinstance(held, pd.Series) and isinstance(held.dtype, pd.ArrowDtype):
        # pandas takes Arrow's memory for immutable, and would not copy it.
        return pd.Series(held.array.take(np.arange(len(held))), held.index, copy=False)
    return held.copy()


def _refuse(changed: Iterable[str]) -> None:
    if names := list(changed):
        raise ChangedDataError(
            f"The data have changed since this fit was made: the memory that holds {listing(names)} was written to. "
            "Fit again, or give the fit its own copy of the data."
        )


def _scan(columns: Sequence[NDArray[np.generic]], for_gaps: bool = False) -> tuple[list[int], set[int]]:
    """Each column's digest and, if asked, the places of those that may hold a value that is not finite."""
    from xxhash import xxh3_64_intdigest

    gaps: set[int] = set()

    def digest(stretch: tuple[int, slice]) -> int:
        place, rows = stretch
        values: Any = np.ascontiguousarray(columns[place][rows])
        if for_gaps and place not in gaps and not _is_finite(values):
            gaps.add(place)
        return xxh3_64_intdigest(values)

    stretches = [(j, rows) for j, column in enumerate(columns) for rows in threads.spans(len(column), _STRETCH)]
    with threads.single_threaded_blas(for_gaps):
        hashes = threads.each(stretches, digest, 0 if sum(map(len, columns)) > _FEWEST_THREADED else 1)
    digests = [0] * len(columns)
    for (place, _), hashed in zip(stretches, hashes, strict=True):
        digests[place] = hash((digests[place], hashed))
    return digests, gaps


def _is_finite(values: NDArray[np.generic]) -> bool:
    """Call it with NumPy's warnings off. The sum of squares is the quickest sign, though it may overflow."""
    return values.dtype.kind != "f" or math.isfinite(values.dot(values))


def _digest(pieces: Sequence[NDArray[np.generic]]) -> int | None:
    return hash(tuple(_scan(pieces)[0])) if pieces else None
