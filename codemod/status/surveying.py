"""Finds the environments under some paths, reads their states several at a time, and judges each."""

import glob
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Literal, NamedTuple, TypeVar

from ..processes import signals_raise_interrupted
from ..rewrite.handover.added_files import IMPORTS
from ..rewrite.options import Options
from ..rewrite.selection import Selection
from ..terraform.engines import Engine, engine_named_by
from ..terraform.reading import UNIT_FILE, Codebase, Deployment, InputError, Search, is_config_file, read_bytes
from ..terraform.reading.environments import Environments, environments_of, where_applied
from ..terraform.reading.terragrunt.folders import holds_code
from ..terraform.reading.terragrunt.index import STACK_FOLDER, StackUnit
from ..terraform.versions.constraints import OPENTOFU
from ..terraform.versions.pins import setups, usual_engine
from .configuration import Configuration
from .judging import Judgement, Leftover, has_guards, module_name
from .pulling import BackendFileReader, StateReader, Workspaces
from .state import State, Unreadable, read_state

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[str, int, int, Path, str | None], None]  # The step, how many of how many, folder and workspace

# docs/reference/commands.md explains each, under the name "verdict".
Readiness = Literal["done", "empty", "pending", "unclear", "unmigrated", "no-state", "unseen", "unreadable"]
FINISHED: tuple[Readiness, ...] = ("done", "empty")

_NO_STATE = "nothing has been applied here, or the state is in a backend that `init` has not been pointed at"
_NAME_THE_STATES = "Name its backend files with --backend-config, or pass each state with --state"
_CUT_SHORT = "S3 has not listed its workspaces, so only `default` was read. Allow s3:ListBucket, or use --state"


class StatusOptions(NamedTuple):
    engine: str | None = None
    jobs: int = 4
    timeout: float = 120
    exclude: tuple[str, ...] = ()
    known_empty: tuple[str, ...] = ()
    backend_globs: tuple[str, ...] = ()


class EnvironmentStatus(NamedTuple):
    """One state of one root or Terragrunt unit. If it is `unseen`, it stands for states that were not read."""

    folder: Path
    is_unit: bool
    readiness: Readiness
    workspace: str | None = None  # None for a state file, and where the workspaces cannot be listed
    state_file: str | None = None
    backend_file: Path | None = None
    location: str | None = None  # Such as `s3: states/prod.tfstate`
    cause: str | None = None  # Why nothing could be judged
    left: tuple[Leftover, ...] = ()
    assumed_empty: tuple[str, ...] = ()  # Repeated grants that the state lacks, taken to have no instances
    unseen_modules: tuple[str, ...] = ()  # The modules whose code is not on this machine
    is_run_remotely: bool = False  # HCP Terraform may run its plans, so `plan` may be of no use.

    @property
    def is_rolled_back(self) -> bool:
        return self.readiness == "unmigrated" and any(leftover.is_rolled_back for leftover in self.left)


class Target(NamedTuple):
    """A root or a Terragrunt unit."""

    codebase: Codebase
    deployment: Deployment
    engine: str | None  # None: Terragrunt's choice
    named_backend_files: tuple[Path, ...] = ()  # From --backend-config, which says that there are no others
    not_generated: str | None = None  # Why a stack's unit cannot be read yet

    @property
    def folder(self) -> Path:
        return self.deployment.folder

    def row(self, readiness: Readiness, cause: str | None = None) -> EnvironmentStatus:
        is_unit = self.deployment.unit is not None or self.not_generated is not None
        return EnvironmentStatus(self.folder, is_unit, readiness, cause=cause)


def find_targets(paths: Sequence[Path], options: StatusOptions) -> list[Target]:
    """The roots and units under the paths, and those that apply a module under them. Raises InputError.

    The states of all these must be done before `cleanup` may run on the paths.
    """
    selection, targets = Selection(paths, Options(exclude=options.exclude)), dict[Path, Target]()
    given = [path.resolve() if path.is_dir() else path.absolute().parent.resolve() for path in paths]
    # A generated unit can only be understood together with the repository around its stack.
    outside_stacks = [Path(*takewhile(lambda name: name != STACK_FOLDER, path.parts)) for path in given]
    for codebase in Selection(outside_stacks, Options()).codebases(Search([IMPORTS.marker.encode()])):
        if error := next((error for error in codebase.scan.errors if selection.covers(error.path)), None):
            raise error
        for target in _targets_in(codebase, selection, list(filter(codebase.scan.contains, given)), options.engine):
            if not selection.excludes(target.folder):
                targets[target.folder] = target
    return _with_backend_files([targets[folder] for folder in sorted(targets)], options.backend_globs)


def _targets_in(codebase: Codebase, selection: Selection, given: list[Path], engine: str | None) -> Iterator[Target]:
    deployments, reached = _deployments(codebase, selection, given), set[Path]()
    for deployment in deployments:
        reached.update(folders := where_applied(codebase, deployment))
        if folders == [deployment.folder]:
            usual = None if engine or deployment.unit else usual_engine(codebase, deployment.folder)
            yield Target(codebase, deployment, engine or usual)
    for stack_unit in codebase.terragrunt.stack_units if codebase.scan.stack_folders else ():
        folder, unit = stack_unit.folder, codebase.terragrunt.unit_at(stack_unit.folder)
        is_deployed = codebase.is_deployed(unit) if unit else not codebase.is_example(folder)
        if is_deployed and (folder in reached or selection.includes(folder)):
            deployment = Deployment(folder, unit.module if unit else None, unit)
            yield Target(codebase, deployment, engine, not_generated=_why_not_generated(stack_unit))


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


def read_environments(targets: Sequence[Target], options: StatusOptions, progress: Progress) -> list[EnvironmentStatus]:
    """Lists each target's workspaces, pulls their states several at a time, and gives a verdict on each."""
    # `init` records a backend's settings in the scratch folder, and those may be secrets.
    with (
        signals_raise_interrupted(),
        TemporaryDirectory(prefix="tfmigrate-iam-", ignore_cleanup_errors=True) as scratch,
    ):
        surveys = [_Survey(target, options, Path(scratch)) for target in targets]
        backends = [(survey, reader) for survey in surveys for reader in survey.readers]
        for count, ((survey, reader), listing) in _in_parallel(lambda pair: pair[1].workspaces(), backends, options):
            survey.listings[reader] = listing
            progress("Listed workspaces", count, len(backends), reader.backend_file or survey.target.folder, None)
        wanted = [(survey, reader, name) for survey in surveys for reader, name in survey.states_to_read()]
        for count, ((survey, reader, name), state) in _in_parallel(lambda job: job[1].state(job[2]), wanted, options):
            survey.states[reader, name] = state
            progress("Read state", count, len(wanted), reader.backend_file or survey.target.folder, name)
        return [row for survey in surveys for row in survey.rows()]


def judge_state_file(target: Target, options: StatusOptions, name: str, data: bytes) -> EnvironmentStatus:
    survey, row = _Survey(target, options, None), target.row("unreadable")._replace(state_file=name)
    try:
        state = read_state(data)
    except Unreadable as error:
        return row._replace(cause=str(error))
    if not state.exists:
        return row._replace(readiness="no-state", cause=_NO_STATE)
    return survey.judged(row, state, survey.initialised, None)


def _in_parallel(
    work: Callable[[Item], Result], items: Sequence[Item], options: StatusOptions
) -> Iterator[tuple[int, tuple[Item, Result | Unreadable]]]:
    """Each item with its result, in the order in which they finish, and numbered from 1 for the progress line."""
    workers = ThreadPoolExecutor(options.jobs)
    try:
        futures = {workers.submit(work, item): item for item in items}
        for count, future in enumerate(as_completed(futures), 1):
            try:
                yield count, (futures[future], future.result())
            except Unreadable as error:
                yield count, (futures[future], error)
    finally:
        workers.shutdown(cancel_futures=True)


class _Survey:
    """All the states of one target: which backends to read, what they held, and whether that was everything."""

    def __init__(self, target: Target, options: StatusOptions, scratch: Path | None) -> None:
        """`scratch` is None where the states come from files, and no backend is read."""
        self.target, self._options = target, options
        self.readers: list[StateReader] = []
        self.listings: dict[StateReader, Workspaces | Unreadable] = {}
        self.states: dict[tuple[StateReader, str], State | Unreadable] = {}
        self._signs, self._error = Environments(), None
        self._configurations: dict[str, Configuration] = {}  # By engine
        self._engine = Engine(target.folder, target.engine, target.deployment.unit is not None, auto_init=False)
        self.initialised = StateReader(self._engine, options.timeout, None, uses_workspaces=False)
        if scratch and not target.not_generated:
            try:
                self._choose_readers(scratch)
            except InputError as error:
                self._error = _unreadable_code(error)

    def _choose_readers(self, scratch: Path) -> None:
        """Makes a reader for each backend: those that backend files name, and the one that `init` has recorded."""
        codebase, folder, named = self.target.codebase, self.target.folder, self.target.named_backend_files
        codebase.shed_memory()
        signs = self._signs = environments_of(codebase, folder)
        common = self._engine, self._options.timeout
        self.initialised = StateReader(*common, signs.backend, signs.uses_workspaces)
        files: list[Path | None] = [*(named or signs.backend_files)]
        if not files or not signs.backend:
            self.readers = [self.initialised]
            return
        if not named and not signs.why_backend_varies:
            files.append(None)  # A complete backend block is an environment too, and the files may leave it out.
        root = codebase.module(folder)
        for file in files:
            place = Path(mkdtemp(dir=scratch))
            self.readers.append(BackendFileReader(*common, signs.backend, signs.uses_workspaces, root, file, place))
        if self.initialised.location():
            self.readers.append(self.initialised)

    def states_to_read(self) -> list[tuple[StateReader, str]]:
        """The reader and workspace of each state, once workspaces are listed. Drops a reader that repeats a backend."""
        kept = [reader for reader in self.readers if reader.backend_file]
        for reader in self.readers:
            if not reader.backend_file and not any(map(reader.has_same_backend, kept)):
                kept.append(reader)
        self.readers = kept
        listings = ((reader, self.listings[reader]) for reader in self.readers)
        return [(reader, name) for reader, found in listings if isinstance(found, Workspaces) for name in found.names]

    def rows(self) -> list[EnvironmentStatus]:
        self.target.codebase.shed_memory()
        if self.target.not_generated:
            return [self.target.row("unseen", self.target.not_generated)]
        if self._error:
            return [self.target.row("unreadable", self._error)]
        rows = [row for reader in self.readers for row in self._rows_of(reader)]
        self._configurations.clear()  # They would keep their modules in memory.
        return rows + ([self.target.row("unseen", why)] if (why := self._why_there_may_be_more(rows)) else [])

    def _rows_of(self, reader: StateReader) -> Iterator[EnvironmentStatus]:
        listing = self.listings[reader]
        row = self.target.row("unreadable")._replace(backend_file=reader.backend_file, location=reader.location())
        if isinstance(listing, Unreadable):
            yield row._replace(cause=str(listing))
            return
        states = {name: self.states[reader, name] for name in listing.names}
        # A workspace that was never used, as `default` often is, shows nothing if others have states in the backend.
        has_a_state = any(isinstance(state, State) and state.exists for state in states.values())
        is_placeholder = len(self.readers) > 1 and not reader.backend_file
        for name, state in states.items():
            if isinstance(state, Unreadable):
                yield row._replace(workspace=name, cause=str(state))
            elif has_a_state:
                yield self.judged(row._replace(workspace=name), state, reader, name if len(states) > 1 else None)
            elif not is_placeholder:
                yield row._replace(workspace=name, readiness="no-state", cause=_NO_STATE)
        if listing.may_be_more:
            yield row._replace(readiness="unseen", cause=_CUT_SHORT)

    def _why_there_may_be_more(self, rows: Sequence[EnvironmentStatus]) -> str | None:
        """Why the target may have states besides those in `rows`. None if nothing suggests that."""
        has_files = any(reader.backend_file for reader in self.readers)
        if has_files and self.target.named_backend_files:
            return None
        if not has_files and (why := self._signs.why_backend_varies or self._signs.why_init_differs):
            return f"{why}, so there may be states besides the one that it is initialised with. {_NAME_THE_STATES}"
        count = len(self._signs.variable_files)
        used = [row for row in rows if row.readiness != "empty"] or rows[:1]  # `default` is often unused.
        if count > 1 and len(used) == 1 and used[0].readiness not in ("no-state", "unreadable"):
            return f"it has {count} variable files, but only one state was found. {_NAME_THE_STATES}"
        return None

    def judged(
        self, row: EnvironmentStatus, state: State, reader: StateReader, workspace: str | None
    ) -> EnvironmentStatus:
        """The row with its verdict on `state`. `workspace` goes into the commands, and is None if there is only one."""
        by_engine: dict[str, EnvironmentStatus] = {}
        try:
            for engine in self._possible_engines():
                if engine not in self._configurations:
                    self._configurations[engine] = Configuration(self.target.codebase, self.target.deployment, engine)
                by_engine[engine] = self._compared(row, state, self._configurations[engine])
                if not self._configurations[engine].has_tofu_files:
                    break  # Both engines read the same code.
            backend = environments_of(self.target.codebase, self.target.folder).backend
        except InputError as error:
            return row._replace(cause=_unreadable_code(error))
        row = _for_either_engine(by_engine)
        # Each address gets its own command: given several, `state rm` ignores a wrong one and succeeds.
        left = tuple(
            leftover._replace(command=reader.command_line(["state", "rm", leftover.address], workspace))
            if leftover.kind == "guarded"
            else leftover
            for leftover in row.left
        )
        return row._replace(left=left, is_run_remotely=backend is not None and backend.type in ("cloud", "remote"))

    def _compared(self, row: EnvironmentStatus, state: State, configuration: Configuration) -> EnvironmentStatus:
        # `state rm` can empty a state that has yet to apply.
        if state.is_empty and not (state.exists and has_guards(configuration)):
            return row._replace(readiness="empty")
        judgement = Judgement(configuration, state, self._options.known_empty)
        unseen = {configuration.unseen_module(calls) for calls in configuration.called}
        return row._replace(
            readiness=_readiness(judgement.left),
            left=tuple(judgement.left),
            assumed_empty=tuple(judgement.assumed_empty),
            unseen_modules=tuple(sorted(module_name(calls) for calls in unseen if calls is not None)),
        )

    def _possible_engines(self) -> list[str]:
        """The engines that may apply the target's code. Unless it is told, Terragrunt takes whichever is installed."""
        target, unit = self.target, self.target.deployment.unit
        told = [os.environ.get("TG_TF_PATH"), os.environ.get("TERRAGRUNT_TFPATH")] if unit else []
        programs = [self._options.engine, *told, unit.binary.value if unit and unit.binary else None]
        if named := engine_named_by(next(filter(None, programs), None)):
            return [named]
        shown = {engine for setup in setups(target.codebase, target.folder) for engine in setup.engines}
        return sorted({*shown, engine_named_by(target.engine) or OPENTOFU})


def _for_either_engine(by_engine: dict[str, EnvironmentStatus]) -> EnvironmentStatus:
    """One row with all that is left for any of the engines. What is not left for all of them says so."""
    rows = list(by_engine.values())
    shared = set.intersection(*(set(row.left) for row in rows))
    left = [leftover for leftover in rows[0].left if leftover in shared]
    for engine, row in by_engine.items():
        condition = f"if {engine} applies this code (see --engine), "
        left += (found._replace(reason=condition + found.reason) for found in row.left if found not in shared)
    return rows[0]._replace(readiness=_readiness(left), left=tuple(left)) if left else rows[0]


def _unreadable_code(error: InputError) -> str:
    return f"its code cannot be read: {error.path}{f':{error.line}' if error.line else ''}: {error.message}"


def _readiness(left: Sequence[Leftover]) -> Readiness:
    kinds = {leftover.kind for leftover in left}
    if kinds - {"unclear", "old-code"}:
        return "pending"
    if "unclear" in kinds:
        return "unclear"
    return "unmigrated" if kinds else "done"
