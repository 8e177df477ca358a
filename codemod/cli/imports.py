"""`tfmigrate-iam imports`."""

import sys
from pathlib import Path

import click

from ..hcl import ParseError
from ..plan.imports import find_imports
from ..rewrite.imports_file import add_imports
from ..rewrite.outcome import ChangeSet, Outcome
from ..rewrite.writer import write as write_outcome
from .formats.common import counted, relative
from .plan_input import holds_code, plan_input, read_plan_argument, refuse, refusing_bad_input, root_module
from .terminal import echo, echo_data, printable


@click.command()
@plan_input
@click.option("--write", is_flag=True, help="Add the blocks to the root module, where `cleanup` finds them.")
def imports(plan: str, chdir: Path | None, engine: str | None, write: bool) -> None:
    """Print import blocks for the grants that a plan would adopt.

    With them, the next plan takes those grants over without an IAM write, at any module depth. PLAN is a saved plan,
    the output of `terraform show -json` for one, or - for standard input.

    Exit status: 0 done or nothing to import, 1 an adoption got no block, 2 not a plan.
    """
    with refusing_bad_input(plan):
        found = find_imports(read_plan_argument(plan, chdir, engine))
    blocks = [each.block for each in found.imports]
    if blocks and write:
        _write(root_module(plan, chdir).resolve(), blocks)
    elif blocks:
        echo_data("\n".join(blocks))
    elif not found.withheld:
        echo("Nothing to import: the plan adopts no grant.", err=True)
    for withheld in found.withheld:
        echo(printable(f"No block for {withheld.address}: {withheld.reason}."), err=True)
    sys.exit(1 if found.withheld else 0)


def _write(folder: Path, blocks: list[str]) -> None:
    if not holds_code(folder):
        refuse(str(folder), "holds no Terraform code. Name the plan's root module with --chdir.")
    try:
        change = add_imports(folder, blocks)
    except (ParseError, OSError) as error:
        refuse(str(folder), str(error))
    if change is None:
        echo("Nothing to add: the root module already has these imports. Plan again.", err=True)
        return
    outcome = Outcome([ChangeSet((folder,), (change,))])
    write_outcome(outcome)
    for failure in outcome.failures:
        refuse(str(failure.path), failure.message)
    name = printable(relative(change.path, Path.cwd()))
    echo(f"{name} now imports the {counted(len(blocks), 'resource')} that the plan would adopt.", err=True)
    echo("Plan again, verify and apply. Then run `tfmigrate-iam cleanup`.", err=True)
