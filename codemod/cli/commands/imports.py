"""`tfmigrate-iam imports`."""

import shlex
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from ...document import Listing, Name, Text, counted, printable, relative
from ...hcl import format_code
from ...plan.blocks import Blocks, find_imports
from ...plan.folder import codebase_around, import_files
from ...rewrite.outcome import ChangeSet, Outcome
from ...rewrite.writer import write as write_outcome
from ...terraform.reading import InputError
from ...terraform.reading.environments import environments_of
from ...verify.search import PlanFile
from ..options.plans import plan_input, plans_named, refuse, with_each_plan
from ..reports.common import exit_with, print_failures
from ..terminal import echo, echo_data, render

_ONE_ENVIRONMENT = "Let no other environment plan with these blocks: it would import the grants, and revoke them."
_KEEP_REMOVED = "Keep the `removed` blocks for good: without them, the `moved` blocks detach the policies."


@click.command()
@plan_input
@click.option("--write", is_flag=True, help="Add the blocks to the root module or unit, if it serves one environment.")
def imports(plans: tuple[str, ...], chdir: Path | None, engine: str | None, write: bool) -> None:
    """Print import blocks for the grants that a plan would adopt.

    `tfmigrate-iam plan` does this by itself; use `imports` where that cannot run. With these blocks,
    the next plan takes those grants over without an IAM write, at any module depth. Where a data source is read
    late, `moved` and `removed` blocks also take the old resources out of their modules.

    PLAN is a saved plan, the output of `terraform show -json` for one, a folder of those, or - for standard input.

    Exit status: 0 done or nothing to import, 1 an adoption got no block, 2 not a plan.
    """
    files, units_without_plan = plans_named(plans, chdir)
    results = with_each_plan(files, engine, find_imports)
    found = {file: result for file, result in zip(files, results, strict=True) if isinstance(result, Blocks)}
    if len(found) < len(files):
        sys.exit(2)

    with_blocks = {file: result for file, result in found.items() if result.imports or result.moves}
    withheld = [(file, step) for file, result in found.items() for step in result.withheld]
    if with_blocks and write:
        _require_one_plan_for_each_root(files)
        _require_one_environment(list(with_blocks))
        _write(with_blocks)
    elif with_blocks:
        _print(with_blocks, with_headings=len(files) > 1)
    elif not withheld:
        echo("Nothing to import: no create repeats a grant that the plan shows. `verify` judges the rest.", err=True)
    for unit in units_without_plan:
        echo(printable(f"Not read: {unit} has no plan."), err=True)
    for file, step in withheld:
        where = f" in {file.environment}" if len(files) > 1 else ""
        instead = f" Run: {shlex.join(['terraform', *step.command])}" if step.command else ""
        echo(printable(f"No block for {step.address}{where}: {step.reason}{instead}"), err=True)
    sys.exit(1 if withheld else 0)


def _print(found: dict[PlanFile, Blocks], with_headings: bool) -> None:
    parts = []
    for file, result in found.items():
        if with_headings:
            parts.append(f"# For {printable(file.environment)}:")
        parts += [wanted.block for wanted in result.imports]
        parts += [block for move in result.moves for block in (move.moved_block, move.removed_block)]
    echo_data(format_code("\n\n".join(parts) + "\n"))
    echo(_ONE_ENVIRONMENT, err=True)
    if any(result.moves for result in found.values()):
        echo(_KEEP_REMOVED, err=True)


def _require_one_plan_for_each_root(files: Sequence[PlanFile]) -> None:
    first: dict[Path, PlanFile] = {}
    for file in files:
        other = first.setdefault(file.root.resolve(), file)
        if other != file:
            why = "Import blocks hold the names of one environment, so pass one plan for each root module."
            refuse(str(file.path), f"is for the same folder as {other.path}. {why}")


def _require_one_environment(files: Sequence[PlanFile]) -> None:
    """Refuse a root with several environments. Another one would import these grants, and then revoke them."""
    codebase = None
    for file in files:
        folder = file.root.resolve()
        try:
            if not codebase or not codebase.scan.contains(folder):
                codebase = codebase_around(folder)
            why = environments_of(codebase, folder).why_several
        except InputError as error:
            exit_with(error)
        if why:
            risk = "The plan of another would act on these import blocks, and revoke this one's grants."
            advice = "Run `tfmigrate-iam plan` there instead: its imports last for one plan."
            refuse(str(file.root), f"may serve several environments: {why}. {risk} {advice}")


def _write(found: dict[PlanFile, Blocks]) -> None:
    change_sets = [_change_set(file.root.resolve(), result) for file, result in found.items()]
    outcome = Outcome([change_set for change_set in change_sets if change_set.files])
    if not outcome.change_sets:
        echo("Nothing to add: the root module already has these blocks. Plan again.", err=True)
        return
    write_outcome(outcome)
    written = [("Wrote ", Name(relative(file.path, Path.cwd()))) for file in outcome.files]
    if report := render([Listing([*written, *([] if outcome.failures else _what_follows(found))])], err=True):
        echo(report, err=True)
    if outcome.failures:
        print_failures(outcome.failures)
        sys.exit(2)


def _what_follows(found: dict[PlanFile, Blocks]) -> Iterator[Text]:
    yield f"The next plan imports {counted(sum(len(result.imports) for result in found.values()), 'resource')}."
    if moved := sum(len(result.moves) for result in found.values()):
        yield f"It also takes {counted(moved, 'old resource')} out of a module. {_KEEP_REMOVED}"
    yield "Plan again, verify and apply. Then run `tfmigrate-iam cleanup`."


def _change_set(folder: Path, found: Blocks) -> ChangeSet:
    try:
        return ChangeSet((folder,), tuple(import_files(folder, found)))
    except InputError as error:
        exit_with(error)
    except OSError as error:
        refuse(str(folder), str(error))
