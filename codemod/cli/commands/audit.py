"""`tfmigrate-iam audit`, and the options for its report, which `bulk audit` has too."""

import sys
from pathlib import Path
from typing import Literal, NamedTuple, NoReturn

import click

from ...audit.findings import audit_paths
from ...audit.model import Audit, RiskLevel
from ...rewrite.options import Options
from ..options.common import exclude_option, option_group, paths_argument
from ..options.migration import rewrite_options
from ..reports.audit import print_audit


class AuditOutput(NamedTuple):
    """How an audit is shown, and which risk makes it exit with status 1."""

    format: str
    summary_only: bool
    fail_on: RiskLevel | Literal["never"]

    def show_and_exit(self, audit: Audit) -> NoReturn:
        print_audit(audit, self.format, self.summary_only)
        if not audit.is_complete:
            sys.exit(2)
        sys.exit(1 if self.fail_on != "never" and audit.reaches(self.fail_on) else 0)


def _output(format: str, summary_only: bool, fail_on: RiskLevel | Literal["never"]) -> AuditOutput:
    if summary_only and format == "sarif":
        raise click.UsageError("--format sarif has no summary.")
    return AuditOutput(format, summary_only, fail_on)


output_options = option_group(
    "output",
    _output,
    click.option(
        "--format", type=click.Choice(["text", "json", "sarif", "markdown"]), default="text", show_default=True
    ),
    click.option("--summary", "summary_only", is_flag=True, help="Leave out the list of constructs."),
    click.option(
        "--fail-on",
        type=click.Choice(["high", "medium", "low", "never"]),
        default="high",
        show_default=True,
        help="Exit 1 if a construct has this risk or a higher one.",
    ),
)


@click.command(short_help="List every old construct by its risk, and how much is automatic.")
@paths_argument
@output_options
@exclude_option("--exclude")
@rewrite_options
def audit(paths: tuple[Path, ...], output: AuditOutput, options: Options) -> None:
    """List every old construct under PATHS (default: the working directory), worst first.

    It writes nothing and needs no credentials. Give it options of `rewrite` to see how much they would make automatic.
    """
    found, _ = audit_paths(paths or (Path(),), options)
    output.show_and_exit(found)
