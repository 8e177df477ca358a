"""`tfmigrate-iam verify`."""

import os
import sys
from functools import partial
from pathlib import Path

import click

from ...verify.judge import Verification, verify_plan
from ...verify.model import PlanError
from ..options.plans import allow_option, plan_input, plans_named, with_each_plan
from ..reports.common import print_report
from ..reports.verify import VerifiedPlan, verify_document, verify_json
from ..terminal import echo_data


@click.command(short_help="Say whether plans change permissions or destroy anything.")
@plan_input
@allow_option
@click.option("--format", type=click.Choice(["text", "json", "markdown"]), default="text", show_default=True)
def verify(plans: tuple[str, ...], chdir: Path | None, engine: str | None, allow: tuple[str, ...], format: str) -> None:
    """Pass a plan only if all of it belongs to a migration or is known to be harmless.

    PLAN is a saved plan, the output of `terraform show -json` for one, a folder of those, or - for standard input.
    Several plans are summed up by environment. No AWS credentials are needed, and no sensitive value is printed.

    Exit status: 0 safe, 1 not safe or not provably so, 2 not a plan.
    """
    files, units_without_plan = plans_named(plans, chdir)
    results = with_each_plan(files, engine, partial(verify_plan, allow=allow))
    is_unreadable = any(isinstance(result, PlanError) for result in results)
    summed_up = len(files) + len(units_without_plan) > 1 or any(map(os.path.isdir, plans))
    if is_unreadable and not summed_up:
        sys.exit(2)

    unreadable = Verification.not_judged("The plan cannot be read")
    verified = [
        VerifiedPlan(file.environment, file.path.as_posix(), unreadable if isinstance(result, PlanError) else result)
        for file, result in zip(files, results, strict=True)
    ]
    no_plan = Verification.not_judged("This Terragrunt unit has no plan")
    verified += [VerifiedPlan(unit.as_posix(), None, no_plan) for unit in units_without_plan]
    if format == "json":
        echo_data(verify_json(verified, summed_up))
    else:
        print_report(format, *verify_document(verified, summed_up))
    if is_unreadable:
        sys.exit(2)
    sys.exit(0 if all(plan.verification.safe for plan in verified) else 1)
