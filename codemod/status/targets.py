"""Finds the roots and Terragrunt units whose states `status` must read."""

import glob
import os
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from ..rewrite.handover.added_files import IMPORTS
from ..rewrite.options import Options
from ..rewrite.selection import Selection
from ..terraform.engines import Engine
from ..terraform.reading import UNIT_FILE, Codebase, Deployment, InputError, Search, is_config_file, read_bytes
from ..terraform.reading.environments import where_applied
from ..terraform.reading.terragrunt.folders import holds_code
from ..terraform.reading.terragrunt.index import StackUnit
from ..terraform.search.disk import STACK_FOLDER
from ..terraform.versions.constraints import OPENTOFU
from ..terraform.versions.pins import engines_named_by, setups, usual_engine


class Target(NamedTuple):
    """A root or a Terragrunt unit."""

    codebase: Codebase
    deployment: Deployment
    named_backend_files: tuple[Path, ...] = ()  # From --backend-config, which says that there are no others
    not_generated: str | None = None  # Why a stack's unit cannot be read yet

    @property
    def folder(self) -> Path:
        return self.deployment.folder

    @property
    def is_unit(self) -> bool:
        return self.deployment.unit is not None or self.not_generated is not None

    def engine(self, program: str | None) -> Engine:
        """The engine to run in order to read its states. `program` is from --engine."""
        if not program and not self.is_unit:
            program = usual_engine(self.codebase, self.folder)
        return Engine(self.folder, program, self.is_unit, auto_init=False)

    def possible_engines(self, program: str | None) -> list[str]:
        """Which of Terraform and OpenTofu may apply its code. Unless told, Terragrunt takes whichever is installed."""
        if unit := self.deployment.unit:
            program = program or os.environ.get("TG_TF_PATH") or os.environ.get("TERRAGRUNT_TFPATH")
            program = program or (unit.binary.value if unit.binary else None)
        if named := engines_named_by(program):
            return sorted(named)
        shown = {engine for setup in setups(self.codebase, self.folder) for engine in setup.engines}
        return sorted(shown | (engines_named_by(self.engine(program).program) or {OPENTOFU}))


def find_targets(paths: Sequence[Path], exclude: tuple[str, ...], backend_globs: Sequence[str]) -> list[Target]:
    """The roots and units under the paths, and those that apply a module under them. Raises InputError.

    The states of all these must be done before `cleanup` may run on the paths.
    """
    selection, targets = Selection(paths, Options(exclude=exclude)), dict[Path, Target]()
    given = [path.resolve() if path.is_dir() else path.absolute().parent.resolve() for path in paths]
    # A generated unit can only be understood together with the repository around its stack.
    outside_stacks = [Path(*takewhile(lambda name: name != STACK_FOLDER, path.parts)) for path in given]
    for codebase in map(Codebase, Selection(outside_stacks, Options()).scans(Search([IMPORTS.marker.encode()]))):
        if error := next((error for error in codebase.scan.errors if selection.covers(error.path)), None):
            raise error
        for target in _targets_in(codebase, selection, list(filter(codebase.scan.contains, given))):
            if not selection.excludes(target.folder):
                targets[target.folder] = target
    return _with_backend_files([targets[folder] for folder in sorted(targets)], backend_globs)


def _targets_in(codebase: Codebase, selection: Selection, given: list[Path]) -> Iterator[Target]:
    deployments, reached = _deployments(codebase, selection, given), set[Path]()
    for deployment in deployments:
        reached.update(folders := where_applied(codebase, deployment))
        if folders == [deployment.folder]:
            yield Target(codebase, deployment)
    for stack_unit in codebase.terragrunt.stack_units if codebase.scan.stack_folders else ():
        folder, unit = stack_unit.folder, codebase.terragrunt.unit_at(stack_unit.folder)
        is_deployed = codebase.is_deployed(unit) if unit else not codebase.is_example(folder)
        if is_deployed and (folder in reached or selection.includes(folder)):
            deployment = Deployment(folder, unit.module if unit else None, unit)
            yield Target(codebase, deployment, not_generated=_why_not_generated(stack_unit))


def _deployments(codebase: Codebase, selection: Selection, given: Sequence[Path]) -> list[Deployment]:
    under = (deployment for path in given for deployment in codebase.deployments_under(path))
    found = [deployment for deployment in under if selection.includes(deployment.folder)]
    for folder in filter(selection.includes, map(Path, codebase.scan.folders)):
        applying = codebase.deployments_of(folder)
        # Whatever else it looks like, a folder is applied if it has imports or is asked about by itself.
        is_applied = str(folder) in codebase.scan.marked or (given == [folder] and not found and holds_code(folder))
        found += applying or ([Deployment(folder, folder)] if is_applied else [])
    return list({deployment.folder: deployment for deployment in found}.values())


def _why_not_generated(unit: StackUnit) -> str | None:
    """Why a stack's unit cannot be judged: it is missing, or differs from the template that will overwrite it."""
    remedy = f"Run `terragrunt stack generate` and `init` in {os.path.relpath(unit.stack)}"
    if not os.path.isfile(unit.folder / UNIT_FILE):
        return f"its stack has not generated it. {remedy}"
    for name in os.listdir(unit.template) if unit.template and unit.template.is_dir() else ():
        if unit.template and (name == UNIT_FILE or is_config_file(name)):
            copy = unit.folder / name
            if not copy.is_file() or read_bytes(copy) != read_bytes(unit.template / name):
                return f"its template has changed since it was generated. {remedy}"
    return None


def _with_backend_files(targets: list[Target], globs: Sequence[str]) -> list[Target]:
    """Give each root the files that `--backend-config` names. Raises InputError.

    A glob is tried from each root, and from the working directory. A file found that way belongs to the root that it
    lies in, or to the only root there is.
    """
    roots = [target.folder for target in targets if not target.deployment.unit]
    named: dict[Path, list[Path]] = {root: [] for root in roots}
    for pattern in globs if roots else ():
        matches = {root: _files_matching(pattern, root) for root in roots}
        for path in _files_matching(pattern, Path.cwd()):
            around = [root for root in roots if len(roots) == 1 or path.is_relative_to(root)]
            if around:
                matches[max(around)].append(path)
        if not any(matches.values()):
            raise InputError(Path.cwd(), f"--backend-config {pattern} matches no file of any root")
        for root, paths in matches.items():
            named[root] += paths
    return [target._replace(named_backend_files=tuple(sorted({*named.get(target.folder, ())}))) for target in targets]


def _files_matching(pattern: str, start: Path) -> list[Path]:
    paths = (Path(os.path.normpath(start / match)) for match in glob.glob(pattern, root_dir=start, recursive=True))
    return [path for path in paths if path.is_file()]
