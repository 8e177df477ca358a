"""`tfmigrate-iam rollback`"""

import sys
from pathlib import Path
from typing import Literal

import click

from ...rewrite.writer import write_files
from ...rollback.outcome import ALLOWABLE, RollbackOptions
from ...rollback.run import roll_back
from ...terraform.reading import InputError
from ..options.common import dry_run_option, exclude_option
from ..reports.common import exit_with, print_diff, print_report
from ..reports.rollback import details, refusal, rollback_json, summary
from ..terminal import echo, echo_data, render


@click.command(short_help="Undo a migration without revoking anything.")
@click.argument("commit")
@dry_run_option
@click.option(
    "--handover",
    type=click.Choice(["auto", "removed", "state-rm"]),
    default="auto",
    show_default=True,
    help="Forget the new resources by `removed` blocks, or by `state rm` behind guards. `auto` goes by version pins.",
)
@click.option("--allow", multiple=True, type=click.Choice(ALLOWABLE), help="Go ahead despite this risk. Repeatable.")
@click.option(
    "--format",
    type=click.Choice(["text", "json"]),
    default="text",
    show_default=True,
    help="The report's format. With --dry-run, JSON takes the place of the diff.",
)
@exclude_option("--exclude")
def rollback(
    commit: str,
    dry_run: bool,
    handover: Literal["auto", "removed", "state-rm"],
    allow: tuple[str, ...],
    format: str,
    exclude_paths: tuple[str, ...],
) -> None:
    """Undo the migration in COMMIT, in the work tree of the whole repository. COMMIT may be a range, BEFORE..AFTER.

    To find COMMIT, run `git log -G 'aws_iam_policy_attachment|inline_policy|managed_policy_arns'`.

    The old constructs return, and the next apply forgets the new resources where a revert would destroy them.
    Later edits to the grants are taken along. If the result would not grant what today's code does, nothing is written.
    """
    here = Path.cwd()
    try:
        result = roll_back(here, commit, RollbackOptions(handover, allow, exclude_paths))
        writes = bool(result.files) and not result.obstacles and not dry_run
        if writes:
            write_files(result.files)
    except InputError as error:
        exit_with(error)
    if format == "json":
        echo_data(rollback_json(result, here, writes))
    elif result.obstacles:
        echo(render(refusal(result, here), err=True), err=True)
    else:
        if dry_run:
            print_diff(result.files, [result.top])
        print_report(format, summary(result, here, writes), details(result, here, writes), err=dry_run)
    sys.exit(1 if result.obstacles else 0)
