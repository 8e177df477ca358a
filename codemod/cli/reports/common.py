"""What the reports of several commands share: JSON, paths, errors in the code, and the diff of a dry run."""

import json
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from ...document import printable, relative
from ..terminal import echo, wants_colour

if TYPE_CHECKING:  # `verify` reads no code, and starts faster without this.
    from ...rewrite.outcome import Failure, FileChange, Outcome
    from ...terraform.reading import InputError

JSON_VERSION = 1
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def json_text(document: dict[str, Any]) -> str:
    return json.dumps(document, indent=2) + "\n"


def place(path: Path, base: Path, *position: int | None) -> str:
    """A path for a terminal, with its line and column. One outside `base` is absolute."""
    shown = relative(path, base) if path.is_relative_to(base) else str(path)
    return printable(":".join([shown, *(str(number) for number in position if number)]))


def failure_lines(failure: "Failure", base: Path) -> Iterator[str]:
    where = place(failure.path, base, failure.line, failure.column)
    yield f"{click.style('error', fg='red', bold=True)}: {where}: {printable(failure.message)}"
    if failure.source_line and failure.source_line.strip():
        column = (failure.column or 1) - 1
        start = max(0, column - 80)
        line = failure.source_line.replace("\t", " ")
        yield f"    {printable(line[start : start + 160])}"
        yield f"    {' ' * len(printable(line[start:column]))}^"


def print_failures(outcome: "Outcome") -> None:
    for failure in outcome.failures:
        echo("\n".join(failure_lines(failure, Path.cwd())), err=True)


def exit_with(error: "InputError") -> NoReturn:
    """Ends a command that cannot use one of its files."""
    from ...rewrite.outcome import Failure, Outcome

    print_failures(Outcome(failures=[Failure(*error.args)]))
    sys.exit(2)


def print_diff(files: Sequence["FileChange"], paths: Sequence[Path]) -> None:
    """Prints the diff. Its paths start at the working directory or, for changes outside that, at the given folder."""
    from ...rewrite.diff import unified_diff

    base = Path.cwd()
    if not all(file.path.is_relative_to(base) for file in files):
        base = Path(
            os.path.commonpath(
                [path.resolve() if path.is_dir() else path.absolute().parent.resolve() for path in paths]
            )
        )
    diff = unified_diff(files, base)
    if not sys.stdout.isatty():
        click.echo(diff, nl=False)
        return
    for line in diff.decode(errors="replace").split("\n")[:-1]:
        shown = "\t".join(map(printable, line.removesuffix("\r").split("\t")))
        is_header = line.startswith(("--- ", "+++ "))
        style = click.style(shown, bold=True) if is_header else click.style(shown, fg=_DIFF_COLOURS.get(line[:1]))
        echo(style if wants_colour() else shown)
