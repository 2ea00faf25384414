"""Map and merge over row blocks, on threads."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from betahat.numerics.arrays import Floats

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

A = TypeVar("A")
T = TypeVar("T")

NARROW = 1500  # columns; the algebra on a wider factor is worth BLAS's own threads
_MOST_THREADS = 16  # past this, they only queue for memory and for the interpreter
_LARGE_ARRAY = 2**21  # doubles; more than any row block

_holding = threading.Lock()
_is_holder: ContextVar[bool] = ContextVar("is_holder", default=False)

# Until it has seen an array this large freed, glibc hands each row block's memory back to the system, and faulting it
# in again takes as long as the arithmetic. These pages are never touched.
np.empty(_LARGE_ARRAY)


def thread_count() -> int:
    """The cores that this process may use, unless BETAHAT_THREADS says otherwise."""
    chosen = os.environ.get("BETAHAT_THREADS", "")
    if chosen.isdecimal() and int(chosen) > 0:
        return int(chosen)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(_MOST_THREADS, cores)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Starting a thread can take as long as a short pass, so they are kept. A forked process needs its own."""
    return ThreadPoolExecutor(max(_MOST_THREADS, thread_count()), thread_name_prefix="betahat")


@cache
def _blas() -> "ThreadpoolController":
    import scipy.linalg  # noqa: F401  (SciPy's BLAS must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def single_threaded_blas(when: bool = True) -> Iterator[None]:
    """Hold BLAS to one thread. On narrow matrices its own threads gain nothing, and then spin on cores that ours need.

    The setting is global, and only the thread that changed it can restore it. So while one holds it, others ride along.
    """
    if not (when and _holding.acquire(blocking=False)):
        yield
        return
    token = _is_holder.set(True)
    try:
        with _blas().limit(limits=1):
            yield
    finally:
        _is_holder.reset(token)
        _holding.release()


def blas_on_every_core(when: bool) -> AbstractContextManager[object]:
    """For one large factorisation within `single_threaded_blas`, if this is the thread that holds it."""
    context: AbstractContextManager[object] = nullcontext()
    return _blas().limit(limits=thread_count()) if when and _is_holder.get() else context


def fold(items: Sequence[A], summarise: Callable[[A], T], merge: Callable[[T, T], T], threads: int = 0) -> T:
    """Merge the summaries of `items` in order. Each thread takes one run of them, so the result is repeatable."""
    if len(items) == 1:
        with np.errstate(all="ignore"):
            return summarise(items[0])
    threads = min(threads or thread_count(), len(items))
    stop = threading.Event() if threads > 1 else None

    def run(part: int) -> T:
        first, *rest = items[len(items) * part // threads : len(items) * (part + 1) // threads]
        with np.errstate(all="ignore"):
            total = summarise(first)
            for item in rest:
                if stop and stop.is_set():
                    break
                total = merge(total, summarise(item))
        return total

    if stop is None:
        return run(0)
    others: list[Future[T]] = []
    with single_threaded_blas():
        try:
            others.extend(_pool(os.getpid()).submit(run, part) for part in range(1, threads))
            total = run(0)
            for part, other in enumerate(others, 1):
                # A run that has not begun is taken back, so that folds within folds never wait for a free thread.
                total = merge(total, run(part) if other.cancel() else other.result())
        finally:
            stop.set()  # after an error or Ctrl-C, the other threads give up at their next block
            wait([other for other in others if not (other.cancel() or other.done())])
    return total


def each(items: Sequence[A], function: Callable[[A], T], threads: int = 0) -> list[T]:
    """`function` of every item, on threads."""
    return fold(items, lambda item: [function(item)], extend, threads) if items else []


def extend(first: list[T], second: list[T]) -> list[T]:
    first += second
    return first


def add(first: T, second: T) -> T:
    """Numbers, or arrays in place."""
    first += second  # type: ignore[operator]
    return first


def add_each(first: list[Floats], second: list[Floats]) -> list[Floats]:
    return list(map(add, first, second))


def spans(count: int, size: int) -> list[slice]:
    """`range(count)` cut into even slices of at most `size`. There is always one, though it may be empty."""
    pieces = max(1, -(-count // size))
    return [slice(count * i // pieces, count * (i + 1) // pieces) for i in range(pieces)]
