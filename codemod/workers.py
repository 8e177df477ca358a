"""Runs jobs in worker processes, while this process works too."""

from __future__ import annotations

import os
import signal
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from math import ceil
from typing import TYPE_CHECKING, Any, Generic, TypeVar

if TYPE_CHECKING:
    from multiprocessing.connection import Connection
    from multiprocessing.context import ForkContext, SpawnContext
    from multiprocessing.synchronize import Lock

T = TypeVar("T")
R = TypeVar("R")

CAN_FORK = sys.platform == "linux"  # Only there is it safe. A forked worker starts with all that is loaded.
_MOST_PROCESSES = 4  # Each holds a module in memory.
_MOST_BATCHES = 64  # Each has a lock, which on macOS is an open file.


def in_background(job: Callable[[], R], meanwhile: deque[Callable[[], object]]) -> R:
    """Runs `job` in a worker. Until its result is there, this process takes steps out of `meanwhile` and runs them.

    If no step is left, or no worker can start quickly, this process runs `job` itself.
    """
    if not meanwhile or not CAN_FORK or _cores() < 2:
        return job()
    with _worker(job) as receiver:
        while meanwhile and not receiver.poll():
            meanwhile.popleft()()
        result: R = _result_from(receiver)
    return result


def map_in_processes(job: Callable[[T], R], items: Sequence[T], processes: int) -> list[R]:
    """Runs `job` on each item, in at most that many processes, and returns the results in order.

    A process that is free takes the next items, so the slowest should come first. `job` must be fit for pickling.
    """
    processes = min(processes, len(items), _cores())
    if processes < 2:
        return list(map(job, items))
    size = ceil(len(items) / _MOST_BATCHES)
    starts = range(0, len(items), size)
    try:
        batches = [_Batch(start, items[start : start + size], _context().Lock()) for start in starts]
    except OSError:  # Locks live in /dev/shm, which some containers lack.
        return list(map(job, items))
    do_share = partial(_do_unclaimed, job, batches)
    with ExitStack() as workers:
        receivers = [workers.enter_context(_worker(do_share)) for _ in range(processes - 1)]
        done = do_share()
        for receiver in receivers:
            done |= _result_from(receiver)
    return [result for batch in batches for result in done[batch.start]]


class _Batch(Generic[T]):
    """Neighbouring items. They belong to the process that takes the lock, which is never released."""

    def __init__(self, start: int, items: Sequence[T], lock: Lock) -> None:
        self.start, self.items, self.lock = start, items, lock


def _do_unclaimed(job: Callable[[T], R], batches: Sequence[_Batch[T]]) -> dict[int, list[R]]:
    """Does each batch that no other process has taken, and gives its results by its start."""
    return {batch.start: list(map(job, batch.items)) for batch in batches if batch.lock.acquire(block=False)}


def _cores() -> int:
    # `bulk` has threads of its own to keep the cores busy. The one daemon thread, a worker's, only waits.
    if sum(not thread.daemon for thread in threading.enumerate()) > 1:
        return 1
    return min(len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1, _MOST_PROCESSES)


def _context() -> ForkContext | SpawnContext:
    import multiprocessing  # Slow to import.

    return multiprocessing.get_context("fork") if CAN_FORK else multiprocessing.get_context("spawn")


@contextmanager
def _worker(job: Callable[[], object]) -> Iterator[Connection]:
    """Starts a process that runs `job`, and gives the pipe on which its result comes. Leaving ends the process."""
    receiver, sender = _context().Pipe(duplex=False)
    with receiver:
        with sender:  # Once only the worker has this end, its death ends the pipe.
            process = _context().Process(target=_work, args=(job, sender))
            process.start()
        try:
            yield receiver
        finally:
            process.kill()


def _result_from(receiver: Connection) -> Any:
    """Waits for a worker's result. Raises what its job raised, or ChildProcessError if it has died."""
    try:
        result = receiver.recv()
    except EOFError:
        raise ChildProcessError("a worker process ended before its work was done") from None
    if isinstance(result, Exception):
        raise result
    return result


def _work(job: Callable[[], object], results: Connection) -> None:
    # The parent answers Ctrl-C. Unlike SIG_IGN, a handler does not pass to programs that the job starts.
    signal.signal(signal.SIGINT, lambda *_: None)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # Not a handler that came with the fork
    threading.Thread(target=_end_with_parent, daemon=True).start()
    # That thread only waits and holds no lock, so this worker can safely fork workers of its own.
    warnings.filterwarnings("ignore", "This process .* is multi-threaded", DeprecationWarning)
    try:
        result = job()
    except Exception as error:
        from traceback import format_exc

        error.add_note(f"In a worker process:\n{format_exc()}")  # Pickling drops the traceback.
        result = error
    results.send(result)


def _end_with_parent() -> None:
    """Ends this worker when its parent ends, even by a kill. It would otherwise hold standard output open for ever."""
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)
