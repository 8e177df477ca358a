"""`tfmigrate-iam status`"""

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import click

from ...document import printable
from ...rewrite.handover.cleanup import clean_up
from ...rewrite.options import Options
from ...status.surveying import StatusOptions, judge_state_file, read_environments
from ...status.targets import Target, find_targets
from ...terraform.reading import UNIT_FILE, InputError, is_config_file
from ..options.common import exclude_option, paths_argument
from ..reports.common import exit_with, place, print_report
from ..reports.status import details, is_all_done, status_json, summary
from ..terminal import echo, echo_data

_DEFAULTS = StatusOptions()


@click.command(short_help="Say which environments have applied the migration.")
@paths_argument
@click.option(
    "--state",
    "state_files",
    multiple=True,
    type=click.File("rb"),
    help="Judge this output of `state pull` against the code in PATH, and run no engine. Repeatable.",
)
@click.option(
    "--backend-config",
    "backend_globs",
    multiple=True,
    metavar="GLOB",
    help="A root's files for `init -backend-config`, one for each backend. Default: its *.tfbackend. Repeatable.",
)
@click.option("--engine", metavar="PROGRAM", help="What reads the states. Default: terraform, or tofu if it is pinned.")
@click.option("--jobs", type=click.IntRange(1, 64), default=_DEFAULTS.jobs, show_default=True, help="States at a time.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, 86400, min_open=True),
    default=_DEFAULTS.timeout,
    show_default=True,
    help="Seconds to wait for each command of the engine.",
)
@click.option(
    "--no-instances",
    "known_empty",
    multiple=True,
    metavar="GLOB",
    help="Grants that are reported as unclear, and that you know to have no instances. Repeatable.",
)
@click.option("--format", type=click.Choice(["text", "json", "markdown"]), default="text", show_default=True)
@exclude_option("--exclude")
def status(
    paths: tuple[Path, ...],
    state_files: tuple[BinaryIO, ...],
    backend_globs: tuple[str, ...],
    engine: str | None,
    jobs: int,
    timeout: float,
    known_empty: tuple[str, ...],
    format: str,
    exclude_paths: tuple[str, ...],
) -> None:
    """Read the state of each root and Terragrunt unit under PATHS, in each backend and workspace.

    It says what is left to do, and exits 0 only if every environment is done, so `status && cleanup` is safe.
    """
    cleanup = shlex.join(["tfmigrate-iam", "cleanup", *map(str, paths), *(f"--exclude={g}" for g in exclude_paths)])
    if backend_globs and state_files:
        raise click.UsageError("--state reads no backend, so it cannot go with --backend-config.")
    if backend_globs and any(
        path.is_file() and path.name != UNIT_FILE and not is_config_file(path.name) for path in paths
    ):
        raise click.UsageError("Quote the GLOB of --backend-config: the shell has turned some of its files into PATHS.")
    paths, base = paths or (Path(),), Path.cwd()
    options = StatusOptions(engine, jobs, timeout, known_empty)
    try:
        targets = find_targets(paths, exclude_paths, backend_globs)
        if not targets:
            raise InputError(paths[0].resolve(), "no root module or Terragrunt unit is here, or applies what is here")
    except InputError as error:
        exit_with(error)
    if state_files:
        target = _only_target(targets, paths)
        environments = [
            judge_state_file(target, options, getattr(file, "name", "-"), file.read()) for file in state_files
        ]
    else:
        environments = read_environments(targets, options, _show_progress)
    if format == "json":
        echo_data(status_json(environments, base))
    else:
        deletions = clean_up(paths, Options(exclude=exclude_paths))
        is_clean = not deletions.change_sets and not deletions.failures
        print_report(format, summary(environments, None if is_clean else cleanup), details(environments, base))
    if any(environment.readiness == "unreadable" for environment in environments):
        sys.exit(2)
    sys.exit(0 if is_all_done(environments) else 1)


def _only_target(targets: Sequence[Target], paths: Sequence[Path]) -> Target:
    named = [target for target in targets if target.deployment.folder in map(Path.resolve, paths)] or targets
    if len(named) > 1:
        raise click.UsageError("--state needs one root or unit as PATH: the one whose code is applied to that state.")
    return named[0]


def _show_progress(step: str, folder: Path, workspace: str | None) -> None:
    suffix = f" ({printable(workspace)})" if workspace else ""
    echo(click.style(f"{step}: {place(folder, Path.cwd())}{suffix}", dim=True), err=True)
