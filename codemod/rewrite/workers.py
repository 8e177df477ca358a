"""Runs a job on many items in several processes, of which this one is one."""

from __future__ import annotations

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from math import ceil
from typing import TYPE_CHECKING, Generic, TypeVar

if TYPE_CHECKING:
    from multiprocessing.connection import Connection
    from multiprocessing.synchronize import Lock

T = TypeVar("T")
R = TypeVar("R")

CAN_FORK = sys.platform == "linux"  # Only there is it safe. A forked worker starts with all that is loaded.
_MOST_PROCESSES = 4  # Each holds a module in memory.
_MOST_BATCHES = 64  # Each has a lock, which on macOS is an open file.


def map_in_processes(
    job: Callable[[T], R], items: Sequence[T], processes: int, on_own_result: Callable[[R], None] = lambda _: None
) -> list[R]:
    """Runs `job` on each item, in at most that many processes, and returns the results in order.

    A process that is free takes the next items, so the slowest should come first. While there are workers, this process
    calls `on_own_result` with each result that it has worked out itself. `job` must be fit for pickling. A worker that
    fails prints why, and ChildProcessError is raised here.
    """
    processes = min(processes, len(items), _cores())
    if processes < 2:
        return list(map(job, items))
    import multiprocessing  # Slow to import.

    context = multiprocessing.get_context("fork") if CAN_FORK else multiprocessing.get_context("spawn")
    size = ceil(len(items) / _MOST_BATCHES)
    batches = [_Batch(start, items[start : start + size], context.Lock()) for start in range(0, len(items), size)]
    with ExitStack() as at_the_end:
        receivers = []
        for _ in range(processes - 1):
            receiver, sender = context.Pipe(duplex=False)
            with sender:  # Once only the worker has this end, its death ends the pipe.
                worker = context.Process(target=_work, args=(job, batches, sender))
                worker.start()
            at_the_end.callback(worker.kill)
            receivers.append(at_the_end.enter_context(receiver))
        done = {}
        for start, results in _do_unclaimed(job, batches):
            done[start] = results
            for result in results:
                on_own_result(result)
        try:
            for receiver in receivers:
                done |= receiver.recv()
        except EOFError:
            raise ChildProcessError("a worker process ended before its work was done") from None
    return [result for batch in batches for result in done[batch.start]]


class _Batch(Generic[T]):
    """Neighbouring items. They belong to the process that takes the lock, which is never released."""

    def __init__(self, start: int, items: Sequence[T], lock: Lock) -> None:
        self.start, self.items, self.lock = start, items, lock


def _do_unclaimed(job: Callable[[T], R], batches: Sequence[_Batch[T]]) -> Iterator[tuple[int, list[R]]]:
    """Does each batch that no other process has taken, and gives its start and its results."""
    return ((batch.start, list(map(job, batch.items))) for batch in batches if batch.lock.acquire(block=False))


def _cores() -> int:
    if threading.active_count() > 1:  # `bulk` has threads of its own to keep the cores busy.
        return 1
    return min(len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1, _MOST_PROCESSES)


def _work(job: Callable[[T], R], batches: Sequence[_Batch[T]], results: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # Not a handler that came with the fork
    threading.Thread(target=_end_with_parent, daemon=True).start()
    results.send(dict(_do_unclaimed(job, batches)))


def _end_with_parent() -> None:
    """Ends this worker when its parent ends, even by a kill. It would otherwise hold standard output open for ever."""
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)
