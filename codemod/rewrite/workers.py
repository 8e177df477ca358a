"""Work on several cores.

Children are forked, so that they share the scan and the loaded parser. Importing and starting `multiprocessing`
would cost a twentieth of a large repository's whole run.
"""

import os
import pickle
import signal
import sys
from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_ITEMS_PER_WORKER = 4  # With fewer, starting a worker costs more than it saves.
_MOST_WORKERS = 4  # Each holds a module in memory.
_BATCHES = 256  # Each is named by one byte.


def _cores() -> int:
    # Forking is unsafe on other systems, and beside other threads, as `bulk` has.
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" and len(sys._current_frames()) == 1 else 1


def in_background(function: Callable[[], R]) -> Callable[[], R]:
    """Starts `function`, and gives a function that waits for its result.

    If the child fails, the work is done again here, so that the failure shows as it would without a child.
    """
    if _cores() < 2:
        return function
    reader, writer = os.pipe()
    child = os.fork()
    if not child:
        try:
            os.close(reader)
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # The parent answers Ctrl-C.
            with open(writer, "wb") as pipe:
                pickle.dump(function(), pipe)
            os._exit(0)
        finally:
            os._exit(1)
    os.close(writer)

    def result() -> R:
        with open(reader, "rb") as pipe:
            answer = pipe.read()
        has_failed = os.waitpid(child, 0)[1]
        value: R = function() if has_failed else pickle.loads(answer)
        return value

    return result


def map_in_processes(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    workers = min(_cores(), len(items) // _ITEMS_PER_WORKER, _MOST_WORKERS)
    if workers < 2:
        return list(map(function, items))
    queue, filler = os.pipe()
    os.write(filler, bytes(range(_BATCHES)))
    os.close(filler)

    def work() -> dict[int, R]:
        batches = iter(lambda: os.read(queue, 1), b"")
        return {index: function(items[index]) for (first,) in batches for index in range(first, len(items), _BATCHES)}

    helpers = [in_background(work) for _ in range(workers - 1)]
    results = work()
    for helper in helpers:
        results |= helper()
    os.close(queue)
    # A child that failed took some items with it.
    return [results[index] if index in results else function(item) for index, item in enumerate(items)]
