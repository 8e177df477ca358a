"""The progress bars of the `bulk` commands, and the results of `open` and `close`.

`open` and `close` print each result as it arrives, so that nothing piles up and a killed run still shows its work.
"""

import json
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import get_args

import click

from ...bulk.model import RemoteRepository, Result, Status, TokenRejected
from ...document import counted, printable
from ...rewrite.diff import unified_diff
from ..terminal import echo, echo_data
from .common import JSON_VERSION, json_text, print_diff

_UNLISTED = ("nothing-to-do", "skipped")  # Only counted, since most repositories have one of these.
_CARRY_THE_CHANGE = ("opened", "updated", "up-to-date", "pushed", "would-open", "would-update")
_STATUS_WIDTH = max(map(len, get_args(Status)))
_WIDEST_NAME = 50
_CLEAR_LINE = "\r\033[K"


class Report:
    """Prints the progress and results of one run, and notes whether any result needs a person."""

    def __init__(self, as_json: bool, diffs: bool = False) -> None:
        self.needs_a_person = False
        self._as_json = as_json
        self._diffs = diffs  # Diffs take standard output, so the table then goes to standard error.
        self._counts: Counter[str] = Counter()
        self._printing = threading.Lock()
        self._on_terminal = sys.stderr.isatty()

    def notify(self, message: str) -> None:
        """Prints a message above the progress bar. Any thread may call it."""
        with self._above_progress_bar():
            echo(message, err=True)

    @contextmanager
    def reading(self, count: int) -> Iterator[Callable[[], None]]:
        """Shows a progress bar while `count` repositories are read. Gives the function to call after each."""
        try:
            with self._progress_bar(count, "Reading") as advance:
                yield advance
        except TokenRejected:
            if self._as_json:
                echo_data(json_text({"version": JSON_VERSION, "repositories": [], "not_visited": count}))
            raise

    def show(self, selected: Sequence[RemoteRepository], results: Iterable[Result]) -> None:
        width = min(max((len(repository.name) for repository in selected), default=0), _WIDEST_NAME)
        if self._as_json:
            echo_data(f'{{"version": {JSON_VERSION}, "repositories": [')
        try:
            with self._progress_bar(len(selected)) as advance:
                for result in results:
                    with self._above_progress_bar():
                        if self._as_json:
                            echo_data(("," if self._counts else "") + "\n" + json.dumps(self._record(result)))
                        else:
                            self._print(result, width)
                        self._count(result)
                        advance()
        except TokenRejected:
            self._end_json(len(selected))
            raise
        self._end_json(len(selected))
        self._summarise(len(selected) - self._counts.total())

    def _end_json(self, selected: int) -> None:
        if self._as_json:
            echo_data(f'\n], "not_visited": {selected - self._counts.total()}}}\n')

    def _count(self, result: Result) -> None:
        self._counts[f"skipped ({result.detail})" if result.status == "skipped" else result.status] += 1
        self.needs_a_person |= result.needs_a_person

    def _print(self, result: Result, width: int) -> None:
        if result.status in _UNLISTED or (result.status == "none" and not result.detail):
            return
        name = printable(result.repository)
        if result.files:
            echo_data(f"# {name}\n")
            here = tuple(file._replace(path=file.path.absolute()) for file in result.files)
            print_diff(here, [])
        status = click.style(result.status.ljust(_STATUS_WIDTH), fg=_colour(result))
        counts = [f"{result.migrated} migrated"] if result.migrated and result.status in _CARRY_THE_CHANGE else []
        counts += [f"{len(result.held)} held"] if result.held else []
        counts += [f"{len(result.waiting)} waiting"] if result.waiting and result.status != "waiting" else []
        remarks = "  ".join(map(printable, filter(None, [result.url, ", ".join(counts), result.detail])))
        echo(f"{name:{width}}  {status}  {remarks}".rstrip(), err=self._diffs)
        waiting = [
            f"{call.path}:{call.line}: {call.module} {call.reason}"
            + (f"; {call.release} is migrated" if call.release else "")
            for call in result.waiting
        ]
        for kind, lines in (("held", result.held), ("waiting", waiting), ("untouched", result.unreadable)):
            for line in lines:
                echo(f"    {kind}: {printable(line)}", err=self._diffs)

    def _record(self, result: Result) -> dict[str, object]:
        if not self._diffs:
            return result_json(result)
        return result_json(result) | {"diff": unified_diff(result.files, Path()).decode(errors="surrogateescape")}

    def _summarise(self, unvisited: int) -> None:
        total = self._counts.total()
        counts = ", ".join(f"{count} {status}" for status, count in self._counts.most_common())
        echo(f"{counted_repositories(total)}: {counts}." if total else "No repository matches.", err=True)
        if unvisited:
            echo(f"Stopped at --limit, with {unvisited} more to look at.", err=True)

    @contextmanager
    def _progress_bar(self, length: int, label: str | None = None) -> Iterator[Callable[[], None]]:
        with click.progressbar(
            length=length, label=label, file=sys.stderr, hidden=not self._on_terminal, show_pos=True, show_eta=False
        ) as bar:
            yield lambda: bar.update(1)

    @contextmanager
    def _above_progress_bar(self) -> Iterator[None]:
        with self._printing:
            if self._on_terminal:
                click.echo(_CLEAR_LINE, nl=False, err=True)
            yield


def result_json(result: Result) -> dict[str, object]:
    fields = ("repository", "status", "url", "detail", "migrated", "held", "unreadable", "needs_a_person")
    record = {name: getattr(result, name) for name in fields}
    record["waiting"] = [awaited._asdict() for awaited in result.waiting]
    record["reviewers_not_added"] = result.reviewers_not_added
    record["options"] = result.options
    return record


def counted_repositories(count: int) -> str:
    return counted(count, "repository", "repositories")


def _colour(result: Result) -> str | None:
    if result.status == "failed":
        return "red"
    if result.needs_a_person:
        return "yellow"
    return "green" if result.status in ("opened", "updated", "pushed", "merged") else None
