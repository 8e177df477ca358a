"""Signals that end this program, and ending a program that we started."""

import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from subprocess import Popen, TimeoutExpired

_SECONDS_TO_NOTICE = 2
_SECONDS_TO_STOP = 60
_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class Interrupted(SystemExit):
    """Raised when a signal ends this program. The exit status is 128 plus the signal's number, as in a shell."""

    def __init__(self, signal_number: int) -> None:
        super().__init__(128 + signal_number)
        self.signal_number = signal_number


@contextmanager
def signals_raise_interrupted() -> Iterator[None]:
    """Turn Ctrl-C, SIGTERM and SIGHUP into an exception, so that temporary files are deleted on the way out."""

    def interrupt(number: int) -> None:
        raise Interrupted(number)

    # `nohup` ignores SIGHUP on purpose.
    with _handling((number for number in _SIGNALS if signal.getsignal(number) is not signal.SIG_IGN), interrupt):
        yield


@contextmanager
def signals_put_off() -> Iterator[None]:
    """Let Ctrl-C, SIGTERM and SIGHUP take effect only afterwards, so that they leave no temporary file behind."""
    is_main_thread = threading.current_thread() is threading.main_thread()  # Python interrupts no other.
    received: list[int] = []
    try:
        with _handling(_SIGNALS if is_main_thread else (), received.append):
            yield
    finally:
        for number in received:
            signal.raise_signal(number)


@contextmanager
def _handling(numbers: Iterable[int], handler: Callable[[int], None]) -> Iterator[None]:
    earlier = {number: signal.signal(number, lambda caught, _: handler(caught)) for number in numbers}
    try:
        yield
    finally:
        for number, previous in earlier.items():
            signal.signal(number, previous)


def ignore_signals() -> None:
    """Ignore Ctrl-C, SIGTERM and SIGHUP until `signals_raise_interrupted` ends, so that the last writes finish."""
    for number in _SIGNALS:
        if callable(signal.getsignal(number)):
            signal.signal(number, lambda *_: None)


def kill_with_children(process: Popen[bytes]) -> None:
    """Kill a process and all that it has started, unless it has ended already.

    A shell, a version manager or Terragrunt would leave its children running if it alone were killed.

    A process group would be simpler, but Ctrl-C and a cancelled CI job would then no longer reach the program.
    """
    if process.poll() is not None:
        return
    import psutil  # Most runs never need it.

    children = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    for child in children:
        with suppress(psutil.Error):  # It has ended meanwhile.
            child.kill()
    process.wait()


def stop_gently(process: Popen[bytes], signal_number: int) -> None:
    """Pass on a signal that we received, and give the program time to end, as Terraform needs to unlock its state.

    The signal may have gone to the whole process group, and a second one makes Terraform quit at once. So it is
    passed on only if it is not a terminal's Ctrl-C, and the program does not end by itself.
    """
    import psutil

    try:
        if signal_number != signal.SIGINT or not _is_in_foreground():
            with suppress(TimeoutExpired):
                process.communicate(timeout=_SECONDS_TO_NOTICE)
                return
            with suppress(psutil.Error):  # It has ended meanwhile.
                program = psutil.Process(process.pid)
                for member in (program, *program.children(recursive=True)):
                    member.send_signal(signal_number)
        with suppress(TimeoutExpired):
            process.communicate(timeout=_SECONDS_TO_STOP)
    finally:
        kill_with_children(process)


def _is_in_foreground() -> bool:
    try:
        with open("/dev/tty", "rb") as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return os.name == "nt"  # There, Ctrl-C always reaches every program of the console.
