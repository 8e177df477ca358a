"""`tfmigrate-iam verify`."""

import sys
from pathlib import Path

import click

from ..plan.verify import verify_plan
from .formats.verdict import caveats, verdict_json, verdict_markdown, verdict_text
from .plan_input import plan_input, read_plan_argument, refusing_bad_input
from .terminal import echo, echo_data


@click.command()
@plan_input
@click.option("--format", type=click.Choice(["text", "json", "markdown"]), default="text", show_default=True)
def verify(plan: str, chdir: Path | None, engine: str | None, format: str) -> None:
    """Say whether a plan changes permissions or destroys anything.

    PLAN is a saved plan, the output of `terraform show -json` for one, or - for standard input. No AWS credentials
    are needed, and no sensitive value is printed.

    Exit status: 0 safe, 1 not safe or not provably so, 2 not a plan.
    """
    with refusing_bad_input(plan):
        verdict = verify_plan(read_plan_argument(plan, chdir, engine))
    if format == "text":
        echo(verdict_text(verdict))
        for caveat in caveats(verdict):
            echo(caveat, err=True)
    else:
        echo_data(verdict_json(verdict) if format == "json" else verdict_markdown(verdict))
    sys.exit(0 if verdict.safe else 1)
