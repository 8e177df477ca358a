"""Spreads independent work over processes. They are forked, so that they share the scan and the loaded parser."""

import os
import signal
import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_ITEMS_PER_WORKER = 4  # With fewer, starting a worker costs more than it saves.
_MOST_WORKERS = 4  # Each holds a module in memory.
_inherited: list[Callable[[Any], Any]] = []


def map_in_processes(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Only for a process without threads."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1  # Elsewhere forking is unsafe.
    workers = min(cores, len(items) // _ITEMS_PER_WORKER, _MOST_WORKERS)
    if workers < 2:
        return list(map(function, items))
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    pool = ProcessPoolExecutor(workers, get_context("fork"), initializer=_start, initargs=(function,))
    try:
        return list(pool.map(_call, items))
    finally:
        pool.shutdown(cancel_futures=True)


def _start(function: Callable[[Any], Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C.
    _inherited.append(function)


def _call(item: Any) -> Any:
    return _inherited[0](item)
