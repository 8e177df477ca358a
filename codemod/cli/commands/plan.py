"""`tfmigrate-iam plan`."""

import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import NoReturn

import click

from ... import markdown
from ...document import printable
from ...plan.engine_runs import PlanFailed, options_among, print_errors
from ...plan.folder import codebase_around
from ...plan.planning import plan_exactly
from ...processes import Interrupted
from ...terraform import engines
from ...terraform.reading import InputError
from ...terraform.reading.terragrunt.folders import holds_code, is_unit
from ...terraform.versions.pins import usual_engine
from ...verify.model import PlanError
from ...verify.search import looks_like_plan
from ..options.plans import allow_option
from ..reports.common import exit_with, place
from ..reports.plan import NOTHING_LEFT, plan_document
from ..terminal import echo, echo_data, render_report

_REFUSED_OPTIONS = {
    "out": "name the file with --out",
    "refresh": "only a refreshed plan can be verified",
    "refresh-only": "such a plan hands nothing over",
    "json": "the engine's output goes to standard error, as text",
    "chdir": "run this command in that folder",
}
_CHOOSE_THE_STATE = ("TF_WORKSPACE", "TF_DATA_DIR")


class _PlanCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Refuses an engine's option before `--`. Click would report `-var-file=x` as the unknown option `-v`."""
        for argument in takewhile(lambda argument: argument != "--", args):
            if re.match(r"-[a-z]{2}", argument):
                name = argument.partition("=")[0]
                raise click.UsageError(f"The engine's options, such as {printable(name)}, go after `--`.", ctx)
        return super().parse_args(ctx, args)


@click.command(cls=_PlanCommand, short_help="Plan so that the apply changes no permission and writes nothing to IAM.")
@click.argument("arguments", metavar="[-- ENGINE ARGUMENTS]", nargs=-1)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    default="tfplan",
    show_default=True,
    help="Where the verified plan is saved.",
)
@click.option(
    "--engine",
    "program",
    metavar="PROGRAM",
    help="Default: terraform, or tofu where the folder is OpenTofu's. In a unit, what Terragrunt picks.",
)
@allow_option
@click.option("--format", type=click.Choice(["text", "markdown"]), default="text", show_default=True)
def plan(arguments: tuple[str, ...], out: Path, program: str | None, allow: tuple[str, ...], format: str) -> None:
    """Run your own plan in this root module or Terragrunt unit, with the hand-over of IAM grants made exact.

    It imports what the plan would adopt, has it forget what another resource takes over, plans again and verifies.
    It never applies. ENGINE ARGUMENTS, such as -var-file=prod.tfvars, go to each plan.

    Exit status: 0 a verified plan is saved, 1 the plan is not safe, 2 it could not be made.
    """
    folder = Path.cwd()
    _require_usable(folder, arguments, out)
    try:
        out.unlink(missing_ok=True)  # An earlier plan must not be taken for this one.
        engine = _engine_in(folder, program)
        result = plan_exactly(engine, arguments, allow, out.absolute(), _say)
    except Interrupted as interrupted:
        _fail("Interrupted.", 128 + interrupted.signal_number)
    except PlanFailed as failure:
        print_errors(failure.errors)
        _fail(f"`{Path(engine.program).name} plan` has failed. {failure.hint}".rstrip())
    except engines.EngineMissing as missing:
        _fail(f"`{missing}` is not installed. Name the program with --engine.")
    except (engines.EngineFailed, PlanError) as error:
        _fail(f"The plan cannot be read: {error}")
    except InputError as error:
        exit_with(error)
    except OSError as error:
        _fail(f"{error}.")

    # Terragrunt runs the engine in its cache, where a relative path means something else.
    saved = out.absolute() if engine.is_terragrunt or str(out).startswith("-") else out
    command_line = partial(_command_line, engine, arguments)
    summary, details = plan_document(result, command_line(["apply", str(saved)]), command_line)
    if format == "markdown":
        echo_data(markdown.render([*summary, *details], rest="which the text report lists"))
    else:
        echo(err=True)
        echo(render_report(summary, details))
    sys.exit(0 if result.verification.safe else 1)


def _require_usable(folder: Path, arguments: Sequence[str], out: Path) -> None:
    for name, why in _REFUSED_OPTIONS.items():
        if set(options_among(arguments, name)) - {"-refresh=true"}:
            raise click.UsageError(f"-{name} cannot be passed to the engine: {why}.")
    for name in ("allow", "engine", "format"):
        if options_among(arguments, name):
            raise click.UsageError(f"--{name} is an option of this command, so it goes before `--`.")
    if not holds_code(folder) and not is_unit(folder):
        raise click.UsageError(
            f"This folder is no root module and no Terragrunt unit. Run `plan` in each{_such_as(folder)}."
        )
    if not out.parent.is_dir():
        raise click.BadParameter(f"there is no folder {printable(str(out.parent))}.", param_hint="--out")
    is_empty_file = out.is_file() and not out.stat().st_size  # As `mktemp` makes one
    if out.exists() and not is_empty_file and not looks_like_plan(out):
        raise click.BadParameter(f"{printable(str(out))} exists, and is not a saved plan.", param_hint="--out")


def _such_as(folder: Path) -> str:
    with suppress(InputError):
        for deployment in codebase_around(folder).deployments_under(folder):
            return f", such as {place(deployment.folder, folder)}"
    return " of those"


def _engine_in(folder: Path, program: str | None) -> engines.Engine:
    if is_unit(folder):
        return engines.Engine(folder, program, is_unit=True)
    return engines.Engine(folder, program or usual_engine(codebase_around(folder), folder), is_unit=False)


def _command_line(engine: engines.Engine, plan_arguments: Sequence[str], command: Sequence[str]) -> str:
    """What to type for a command that must work on the same state as the plan."""
    variables = {name: os.environ[name] for name in _CHOOSE_THE_STATE if os.environ.get(name)}
    options = options_among(plan_arguments, "state", *(("var", "var-file") if command[0] == "import" else ()))
    # A variable's value may be a secret, and the report may become a comment.
    options = [f"-var={option.split('=')[1]}=VALUE" if option.startswith("-var=") else option for option in options]
    words = 2 if command[0] == "state" else 1
    return engine.command_line([*command[:words], *options, *command[words:]], variables)


def _say(progress: str) -> None:
    echo(click.style(f"\ntfmigrate-iam: {progress}", fg="cyan", bold=True), err=True)


def _fail(why: str, status: int = 2) -> NoReturn:
    echo(printable(f"Error: {why} {NOTHING_LEFT}"), err=True)
    sys.exit(status)
