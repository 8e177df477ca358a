"""Reads the states of roots and Terragrunt units, several at a time, and gives each environment its verdict."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import NamedTuple

from ..processes import signals_raise_interrupted
from ..terraform.reading import InputError
from ..terraform.reading.environments import Environments, environments_of
from ..terraform.versions.constraints import OPENTOFU
from .configuration import Configuration
from .judging import Judgement, Leftover, Readiness, left_for_any, readiness_with
from .pulling import BackendFileReader, StateReader
from .state import State, Unreadable, read_state
from .targets import Target

Progress = Callable[[str, Path, str | None], None]  # Takes words such as "Read state 2/5", a place and a workspace
FINISHED: tuple[Readiness, ...] = ("done", "empty")

_NO_STATE = "nothing has been applied here, or the state is in a backend that `init` has not been pointed at"
_NAME_THE_STATES = "Name its backend files with --backend-config, or pass each state with --state"
_CUT_SHORT = "S3 has not listed its workspaces, so only `default` was read. Allow s3:ListBucket, or use --state"


class StatusOptions(NamedTuple):
    engine: str | None = None
    jobs: int = 4
    timeout: float = 120
    known_empty: tuple[str, ...] = ()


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


def read_environments(targets: Sequence[Target], options: StatusOptions, progress: Progress) -> list[EnvironmentStatus]:
    """Lists each target's workspaces, pulls their states several at a time, and gives a verdict on each."""

    def run_all(step: str, jobs: Mapping[Callable[[], None], tuple[Path, str | None]]) -> None:
        workers = ThreadPoolExecutor(options.jobs)
        try:
            running = {workers.submit(job): place for job, place in jobs.items()}
            for count, finished in enumerate(as_completed(running), 1):
                finished.result()
                progress(f"{step} {count}/{len(jobs)}", *running[finished])
        finally:
            workers.shutdown(cancel_futures=True)

    # `init` records a backend's settings in the scratch folder, and those may be secrets.
    with (
        signals_raise_interrupted(),
        TemporaryDirectory(prefix="tfmigrate-iam-", ignore_cleanup_errors=True) as scratch,
    ):
        surveys = [_Survey(target, options, Path(scratch)) for target in targets]
        readers = [reader for survey in surveys for reader in survey.readers]
        run_all("Listed workspaces", {reader.list_workspaces: (reader.place, None) for reader in readers})
        readers = [reader for survey in surveys for reader in survey.drop_repeated_backends()]
        states = [(reader, workspace) for reader in readers for workspace in reader.workspaces]
        run_all("Read state", {partial(reader.pull, name): (reader.place, name) for reader, name in states})
        return [row for survey in surveys for row in survey.rows()]


def judge_state_file(target: Target, options: StatusOptions, name: str, data: bytes) -> EnvironmentStatus:
    row = _row(target, "unreadable")._replace(state_file=name)
    try:
        state, engine = read_state(data), target.engine(options.engine)
    except Unreadable as error:
        return row._replace(cause=str(error))
    except InputError as error:
        return row._replace(cause=_unreadable_code(error))
    if not state.exists:
        return row._replace(readiness="no-state", cause=_NO_STATE)
    return _Judge(target, options).judged(row, state, engine.command_line)


class _Survey:
    """All the states of one target: which backends to read, what they held, and whether that was everything."""

    def __init__(self, target: Target, options: StatusOptions, scratch: Path) -> None:
        self._target, self._options, self._signs = target, options, Environments()
        self._not_read = _row(target, "unseen", target.not_generated) if target.not_generated else None
        try:
            self.readers = [] if self._not_read else self._choose_readers(scratch)
        except InputError as error:
            self.readers, self._not_read = [], _row(target, "unreadable", _unreadable_code(error))

    def _choose_readers(self, scratch: Path) -> list[StateReader]:
        """A reader for each backend: those that backend files name, and the one that `init` has recorded."""
        codebase, folder, named = self._target.codebase, self._target.folder, self._target.named_backend_files
        codebase.shed_memory()
        signs = self._signs = environments_of(codebase, folder)
        engine, timeout = self._target.engine(self._options.engine), self._options.timeout
        initialised = StateReader(engine, timeout, signs)
        files: list[Path | None] = [*(named or signs.backend_files)]
        if not files or not signs.backend:
            return [initialised]
        if not named and not signs.why_backend_varies:
            files.append(None)  # A complete backend block is an environment too, and the files may leave it out.
        root = codebase.module(folder)
        readers = [BackendFileReader(engine, timeout, signs, root, file, Path(mkdtemp(dir=scratch))) for file in files]
        return [*readers, initialised] if initialised.location() else [*readers]

    def drop_repeated_backends(self) -> list[StateReader]:
        """Keeps one reader for each backend, and returns those. Call it once the readers have listed workspaces."""
        kept = [reader for reader in self.readers if reader.backend_file]
        for reader in self.readers:
            if not reader.backend_file and not any(map(reader.has_same_backend, kept)):
                kept.append(reader)
        self.readers = kept
        return kept

    def rows(self) -> list[EnvironmentStatus]:
        if self._not_read:
            return [self._not_read]
        self._target.codebase.shed_memory()
        judge = _Judge(self._target, self._options)
        rows = [row for reader in self.readers for row in self._rows_of(reader, judge)]
        return rows + ([_row(self._target, "unseen", why)] if (why := self._why_there_may_be_more(rows)) else [])

    def _rows_of(self, reader: StateReader, judge: "_Judge") -> Iterator[EnvironmentStatus]:
        row = _row(self._target, "unreadable")._replace(backend_file=reader.backend_file, location=reader.location())
        if reader.why_not_listed:
            yield row._replace(cause=reader.why_not_listed)
        # A workspace that was never used, as `default` often is, shows nothing if others have states in the backend.
        has_a_state = any(isinstance(state, State) and state.exists for state in reader.states.values())
        is_placeholder = len(self.readers) > 1 and not reader.backend_file
        for name in reader.workspaces:
            if isinstance(state := reader.states[name], Unreadable):
                yield row._replace(workspace=name, cause=str(state))
            elif has_a_state:
                command_line = partial(reader.command_line, workspace=name if len(reader.workspaces) > 1 else None)
                yield judge.judged(row._replace(workspace=name), state, command_line)
            elif not is_placeholder:
                yield row._replace(workspace=name, readiness="no-state", cause=_NO_STATE)
        if reader.may_have_more_workspaces:
            yield row._replace(readiness="unseen", cause=_CUT_SHORT)

    def _why_there_may_be_more(self, rows: Sequence[EnvironmentStatus]) -> str | None:
        """Why the target may have states besides those in `rows`. None if nothing suggests that."""
        has_files = any(reader.backend_file for reader in self.readers)
        if has_files and self._target.named_backend_files:
            return None
        if not has_files and (why := self._signs.why_backend_varies or self._signs.why_init_differs):
            return f"{why}, so there may be states besides the one that it is initialised with. {_NAME_THE_STATES}"
        count = len(self._signs.variable_files)
        used = [row for row in rows if row.readiness != "empty"] or rows[:1]  # `default` is often unused.
        if count > 1 and len(used) == 1 and used[0].readiness not in ("no-state", "unreadable"):
            return f"it has {count} variable files, but only one state was found. {_NAME_THE_STATES}"
        return None


class _Judge:
    """Compares the states of one target with its code, which it reads once for each engine that may apply it."""

    def __init__(self, target: Target, options: StatusOptions) -> None:
        self._target, self._options = target, options
        self._configurations: dict[str, Configuration] = {}

    def judged(
        self, row: EnvironmentStatus, state: State, command_line: Callable[[Sequence[str]], str]
    ) -> EnvironmentStatus:
        """The row with its verdict on `state`. `command_line` gives what the user types to work on that state."""
        try:
            by_engine = self._judgements(state)
            backend = environments_of(self._target.codebase, self._target.folder).backend
        except InputError as error:
            return row._replace(cause=_unreadable_code(error))
        # Each address gets its own command: given several, `state rm` ignores a wrong one and succeeds.
        left = tuple(
            found._replace(command=command_line(["state", "rm", found.address])) if found.kind == "guarded" else found
            for found in left_for_any(by_engine)
        )
        first = next(iter(by_engine.values()))
        return row._replace(
            readiness="empty" if first.is_empty and not left else readiness_with(left),
            left=left,
            assumed_empty=tuple(first.assumed_empty),
            unseen_modules=tuple(first.unseen_modules),
            is_run_remotely=backend is not None and backend.type in ("cloud", "remote"),
        )

    def _judgements(self, state: State) -> dict[str, Judgement]:
        judgement = self._judgement(state, OPENTOFU)
        if not self._configurations[OPENTOFU].has_tofu_files:  # Then both engines read the same code.
            return {OPENTOFU: judgement}
        engines = self._target.possible_engines(self._options.engine)
        return {engine: self._judgement(state, engine) for engine in engines}

    def _judgement(self, state: State, engine: str) -> Judgement:
        if engine not in self._configurations:
            self._configurations[engine] = Configuration(self._target.codebase, self._target.deployment, engine)
        return Judgement(self._configurations[engine], state, self._options.known_empty)


def _row(target: Target, readiness: Readiness, cause: str | None = None) -> EnvironmentStatus:
    return EnvironmentStatus(target.folder, target.is_unit, readiness, cause=cause)


def _unreadable_code(error: InputError) -> str:
    return f"its code cannot be read: {error.path}{f':{error.line}' if error.line else ''}: {error.message}"
