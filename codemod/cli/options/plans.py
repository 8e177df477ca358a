"""The PLAN arguments with their options, and what else `plan`, `verify` and `imports` share."""

import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NoReturn, TypeVar

import click

from ...document import printable
from ...processes import signals_raise_interrupted
from ...terraform.search.disk import CACHE
from ...verify.model import Plan, PlanError
from ...verify.reading import load_plan
from ...verify.search import STANDARD_INPUT, FoundPlans, PlanFile, find_plans, with_distinct_environments
from ..terminal import echo

T = TypeVar("T")
# Showing a saved plan starts its providers, and each of those takes several hundred megabytes.
_PLANS_AT_ONCE = 4


allow_option = click.option(
    "--allow",
    multiple=True,
    metavar="GLOB",
    help="Pass the resources whose addresses match. A change to a principal needs its address in full. Repeatable.",
)


def plan_input(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the parameters `plans`, `chdir` and `engine`."""
    for parameter in (
        click.argument("plans", metavar="PLAN...", nargs=-1, required=True, type=click.Path(allow_dash=True)),
        click.option(
            "--chdir",
            type=click.Path(exists=True, file_okay=False, path_type=Path),
            help="The plan's root module or Terragrunt unit. Default: PLAN's folder if it is one, or the current one.",
        ),
        click.option(
            "--engine",
            metavar="PROGRAM",
            help="What reads a saved plan. Default: terraform or tofu, whichever made it.",
        ),
    ):
        command = parameter(command)
    return command


def plans_named(arguments: Sequence[str], chdir: Path | None) -> FoundPlans:
    """The plans that the PLAN arguments stand for, and the units that have none. Exits 2 on a bad argument."""
    plans, units = [], []
    for argument in arguments:
        try:
            found = find_plans(argument, chdir)
        except (PlanError, OSError) as error:
            refuse(argument, str(error))
        plans += found.plans
        units += found.units_without_plan
    planned = {plan.root for plan in plans}
    return FoundPlans(with_distinct_environments(plans), [unit for unit in dict.fromkeys(units) if unit not in planned])


def with_each_plan(files: Sequence[PlanFile], engine: str | None, use: Callable[[Plan], T]) -> list[T | PlanError]:
    """What `use` makes of each plan, or why it cannot be read. Such errors are printed too."""

    def attempt(file: PlanFile) -> T | PlanError:
        try:
            with click.open_file(str(file.path), "rb") as opened:
                data = opened.read()
            folder = file.path.parent if CACHE in file.path.parts else file.root
            return use(load_plan(data, folder.absolute(), engine))
        except (PlanError, OSError) as error:
            return PlanError(str(error))
        except RecursionError:
            return PlanError("JSON that is nested too deeply for a plan.")

    # While an engine shows a saved plan, a copy with its secrets lies in a temporary folder.
    with signals_raise_interrupted(), ThreadPoolExecutor(_PLANS_AT_ONCE) as pool:
        # No signal could end another thread's wait for standard input.
        waits_for_input = any(file.is_standard_input for file in files)
        results = list(map(attempt, files) if waits_for_input or len(files) == 1 else pool.map(attempt, files))
    for file, result in zip(files, results, strict=True):
        if isinstance(result, PlanError):
            _complain(str(file.path), str(result))
    return results


def _complain(name: str, why: str) -> None:
    echo(printable(f"Error: {'standard input' if name == STANDARD_INPUT else name}: {why}"), err=True)


def refuse(name: str, why: str) -> NoReturn:
    _complain(name, why)
    sys.exit(2)
