"""`tfmigrate-iam rewrite`"""

import sys
from pathlib import Path

import click

from ...rewrite.options import Options
from ...rewrite.run import migrate
from ..options.common import dry_run_option, exclude_option, paths_argument
from ..options.migration import rewrite_options
from ..terminal import echo_data


@click.command(short_help="Migrate every module under the paths.")
@paths_argument
@dry_run_option
@click.option("--check", is_flag=True, help="Write nothing; list what would change or is held, and exit 1 if any.")
@click.option(
    "--format",
    type=click.Choice(["text", "json", "sarif", "markdown"]),
    default="text",
    show_default=True,
    help="The report's format. With --dry-run, any but text takes the place of the diff.",
)
@exclude_option("--exclude")
@rewrite_options
def rewrite(paths: tuple[Path, ...], dry_run: bool, check: bool, format: str, options: Options) -> None:
    """Migrate every module under PATHS (default: the working directory). A file stands for its module."""
    paths = paths or (Path(),)
    writes = not dry_run and not check
    if format == "sarif" and writes:
        raise click.UsageError("--format sarif lists what is left to do, so it needs --check.")
    if format == "sarif":  # SARIF's levels come from the risks that an audit finds.
        from ...audit.findings import audit_paths

        audit, outcome = audit_paths(paths, options)
    else:
        outcome = migrate(paths, options, writing=writes)
    # Imported only now, so that the search starts sooner.
    from ..reports.common import print_diff, print_failures, print_report
    from ..reports.rewrite import details, outcome_json, summary

    if writes:
        from ...rewrite.writer import write

        write(outcome)
    print_failures(outcome.failures)
    here = Path.cwd()
    if format == "sarif":
        from ..reports.sarif import audit_sarif

        echo_data(audit_sarif(audit))
    elif format == "json":
        echo_data(outcome_json(outcome, here, writes))
    else:
        if dry_run and format == "text":
            print_diff(outcome.files, paths)
        rest = details(outcome, here, writes, with_failures=format == "markdown")
        print_report(format, summary(outcome, here, writes), rest, err=dry_run)
    sys.exit(2 if outcome.failures else int(bool(outcome.holds or (check and outcome.change_sets))))
