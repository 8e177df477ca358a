"""What the reports of several commands share: JSON, paths, errors in the code, and the diff of a dry run."""

import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from ...document import Document, printable, relative
from ..terminal import echo, echo_data, render_report, wants_colour

if TYPE_CHECKING:  # `verify` reads no code, and starts faster without this.
    from ...rewrite.outcome import Failure, FileChange
    from ...terraform.reading import InputError

JSON_VERSION = 1
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def json_text(document: dict[str, Any]) -> str:
    return json.dumps(document, indent=2) + "\n"


def print_report(format: str, summary: Document, details: Document, err: bool = False) -> None:
    """Prints a report as Markdown or else as text. With `err`, text goes to standard error."""
    if format == "markdown":
        from ...markdown import render  # Most runs never need it.

        echo_data(render([*summary, *details]))
    else:
        echo(render_report(summary, details, err), err)


def place(path: Path, base: Path, *position: int | None) -> str:
    """A path for a terminal, with its line and column. One outside `base` is absolute."""
    shown = relative(path, base) if path.is_relative_to(base) else str(path)
    return printable(":".join([shown, *(str(number) for number in position if number)]))


def failure_lines(failure: "Failure", base: Path) -> Iterator[str]:
    where = place(failure.path, base, failure.line, failure.column)
    message = printable(failure.message) if where == "." else f"{where}: {printable(failure.message)}"
    yield f"{click.style('error', fg='red', bold=True)}: {message}"
    if failure.source_line and failure.source_line.strip():
        column = (failure.column or 1) - 1
        start = max(0, column - 80)
        line = failure.source_line.replace("\t", " ")
        yield f"    {printable(line[start : start + 160])}"
        yield f"    {' ' * len(printable(line[start:column]))}^"


def print_failures(failures: Iterable["Failure"]) -> None:
    for failure in failures:
        echo("\n".join(failure_lines(failure, Path.cwd())), err=True)


def exit_with(error: "InputError") -> NoReturn:
    """Ends a command that cannot use one of its files."""
    from ...rewrite.outcome import Failure

    print_failures([Failure(*error.args)])
    sys.exit(2)


def print_diff(files: Sequence["FileChange"], paths: Sequence[Path]) -> None:
    """Prints the diff. Its paths start at the working directory or, for changes outside that, at the given folder."""
    from ...rewrite.diff import unified_diff

    base = Path.cwd()
    if not all(file.path.is_relative_to(base) for file in files):
        folders = [path.resolve() if path.is_dir() else path.absolute().parent.resolve() for path in paths]
        base = Path(os.path.commonpath(folders))
    diff = unified_diff(files, base)
    if not sys.stdout.isatty():
        click.echo(diff, nl=False)
        return
    for line in diff.decode(errors="replace").split("\n")[:-1]:
        shown = "\t".join(map(printable, line.removesuffix("\r").split("\t")))
        is_header = line.startswith(("--- ", "+++ "))
        style = click.style(shown, bold=True) if is_header else click.style(shown, fg=_DIFF_COLOURS.get(line[:1]))
        echo(style if wants_colour() else shown)
