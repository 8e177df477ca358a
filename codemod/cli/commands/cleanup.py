"""`tfmigrate-iam cleanup`"""

import sys
from collections.abc import Iterator
from pathlib import Path

import click

from ...document import Listing, Name, Text
from ...rewrite.handover.cleanup import clean_up
from ...rewrite.options import Options
from ...rewrite.outcome import Outcome
from ...rewrite.writer import write
from ..options.common import dry_run_option, exclude_option, paths_argument
from ..reports.common import place, print_diff, print_failures
from ..terminal import echo, render


@click.command(short_help="Delete the import blocks that this tool wrote.")
@paths_argument
@dry_run_option
@exclude_option("--exclude")
def cleanup(paths: tuple[Path, ...], dry_run: bool, exclude_paths: tuple[str, ...]) -> None:
    """Delete the import blocks that this tool wrote under PATHS, once every existing environment has applied them.

    The outputs and `moved` blocks that served them go too. `removed` blocks stay: an environment that is behind
    still needs them.
    """
    paths = paths or (Path(),)
    outcome = clean_up(paths, Options(exclude=exclude_paths))
    if dry_run:
        print_diff(outcome.files, paths)
    else:
        write(outcome)
    print_failures(outcome.failures)
    if report := render([Listing(_lines(outcome, dry_run))], err=dry_run):
        echo(report, err=dry_run)
    sys.exit(2 if outcome.failures else 0)


def _lines(outcome: Outcome, dry_run: bool) -> Iterator[Text]:
    for file in outcome.files:
        part = "" if file.after is None else "our blocks in "
        yield "Would delete " if dry_run else "Deleted ", part, Name(place(file.path, Path.cwd()))
    for note in outcome.notes:
        yield "Kept ", Name(place(note.path, Path.cwd())), f": {note.text}"
    if not outcome.change_sets and not outcome.failures:
        yield "Nothing to clean up."
