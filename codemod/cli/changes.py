"""What `rewrite` and `cleanup` share: their paths, the diff, and the errors."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from ..rewrite.outcome import FileChange, Outcome
from .report import failure_lines
from .terminal import echo, printable, wants_colour

paths_argument = click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path))
dry_run_option = click.option("--dry-run", is_flag=True, help="Write nothing; print a diff that `git apply` accepts.")
_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def print_diff(files: Sequence[FileChange], paths: Sequence[Path]) -> None:
    """Its paths start from the working directory or, for changes outside that, from the given folder."""
    from ..rewrite.diff import unified_diff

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
        style = click.style(shown, bold=True) if is_header else click.style(shown, fg=_COLOURS.get(line[:1]))
        echo(style if wants_colour() else shown)


def print_failures(outcome: Outcome) -> None:
    for failure in outcome.failures:
        echo("\n".join(failure_lines(failure, Path.cwd())), err=True)
