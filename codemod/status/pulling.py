"""Asks the user's engine for the workspaces of a backend, and for their states."""

import os
import re
import shutil
import threading
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path

from .. import hcl
from ..expressions import free_names, text_of
from ..terraform import engines
from ..terraform.reading import InputError, Module, read_bytes
from ..terraform.reading.environments import LOCAL_PATHS, Backend, Environments, is_loaded_by_itself, recorded_location
from ..terraform.search.walk import DATA_FOLDER
from .state import State, Unreadable, read_state

_DEFAULT_WORKSPACE = "default"
_WORKSPACE = re.compile(r"(?m)^[* ] (\S+)\r?$")
_HAS_NO_WORKSPACES = re.compile(r"workspaces not supported|does not support (?:multiple )?workspaces", re.IGNORECASE)
# Where S3 refuses the listing, both engines list `default` alone and succeed. Only their debug logs tell.
_DEBUG_LOG = {"TF_LOG": "debug", "TF_LOG_CORE": "", "TF_LOG_PATH": ""}
_REFUSED_LISTING = re.compile(r"list non-default workspaces|ListObjects.*AccessDenied|AccessDenied.*ListObjects")
_ANSWERED_LISTING = re.compile(r"ListBucketResult|ListObjects.*http\.status_code=200")
# An engine's errors can quote a backend's password or a part of the state. So they are recognised, never repeated.
_CAUSES = {
    r"initialization required|run \W?\w+ init|not installed|Required plugins": "the folder needs `init`",
    r"Unsupported \w+ Core version|state snapshot was created by": "this version of the engine is not the right one",
    r"encrypt": "the state is encrypted, and no key for it is configured",
    r"credential|ExpiredToken|InvalidClientTokenId|token (?:could not|has expired)|requires auth|[Uu]nauthorized": (
        "the backend's credentials are missing, wrong or expired"
    ),
    r"AccessDenied|Forbidden|invalid auth|permission denied": "access to the state is denied",
    r"connection refused|no such host|dial tcp|i/o timeout|giving up after": "the backend cannot be reached",
    r"state file (?:format|could not be parsed)|parsed as JSON": "the state is damaged",
    r"executable file not found": "Terragrunt finds no engine to run",
    r"Missing Required Value|[Mm]issing required argument|is required": "a setting of the backend is missing",
}
_PLAIN_HEADLINE = re.compile(r"Error: ((?:[A-Za-z][a-z]{0,15} ){0,7}?[A-Za-z][a-z]{0,15})(?=[:,.]| [A-Z\"]| on |$)")


class StateReader:
    """Reads the states in the backend that a root or a Terragrunt unit is initialised with, and keeps them."""

    backend_file: Path | None = None

    def __init__(self, engine: engines.Engine, timeout: float, signs: Environments) -> None:
        self._engine, self._timeout = engine, timeout
        self._is_s3 = signs.backend is not None and signs.backend.type == "s3"
        self._uses_workspaces = signs.uses_workspaces
        self.workspaces: list[str] = []
        self.why_not_listed: str | None = None
        self.may_have_more_workspaces = False
        self.states: dict[str, State | Unreadable] = {}  # By workspace
        # Each run of Terragrunt refreshes the unit's cache, which two must not do at once.
        self._turn: AbstractContextManager[object] = threading.Lock() if engine.is_terragrunt else nullcontext()

    @property
    def place(self) -> Path:
        """What stands for the backend in a message."""
        return self.backend_file or self._engine.folder

    def location(self) -> str | None:
        """Where `init` has recorded that the states are, such as `s3: states/prod.tfstate`."""
        return recorded_location(self._engine.folder)

    def has_same_backend(self, other: "StateReader") -> bool:
        """Whether both surely read the same states. A location such as `http`, with no place, cannot tell."""
        location = self.location()
        return location is not None and ": " in location and location == other.location()

    def list_workspaces(self) -> None:
        try:
            self.workspaces = self._listed_workspaces()
        except Unreadable as error:
            self.why_not_listed = str(error)

    def _listed_workspaces(self) -> list[str]:
        command = ["workspace", "list"]
        output, log = self._with_debug_log(command) or (None, "")
        try:
            listed = _WORKSPACE.findall((output or self._run(command, {})[0]).decode(errors="replace"))
        except engines.EngineFailed as failure:
            if _HAS_NO_WORKSPACES.search(str(failure)):
                return [_DEFAULT_WORKSPACE]
            raise self._explained(failure, command) from None
        if not listed:
            raise Unreadable("`workspace list` names no workspace")
        is_suspect = self._is_s3 and self._uses_workspaces and not _ANSWERED_LISTING.search(log)
        if listed == [_DEFAULT_WORKSPACE]:
            self.may_have_more_workspaces = is_suspect or bool(_REFUSED_LISTING.search(log))
        return listed

    def _with_debug_log(self, command: Sequence[str]) -> tuple[bytes, str] | None:
        """A command's output and debug log, if the backend may be S3. None if it fails, as the log buries the error."""
        if self._is_s3 or self._engine.is_terragrunt:
            with suppress(engines.EngineFailed):
                output, log = self._run(command, _DEBUG_LOG)
                return output, log.decode(errors="replace")
        return None

    def pull(self, workspace: str) -> None:
        command = ["state", "pull"]
        try:
            self.states[workspace] = read_state(self._run(command, {"TF_WORKSPACE": workspace})[0])
        except engines.EngineFailed as failure:
            self.states[workspace] = self._explained(failure, command)
        except Unreadable as error:
            self.states[workspace] = error

    def command_line(self, arguments: Sequence[str], workspace: str | None = None) -> str:
        """What the user types in the folder to run a command on this backend."""
        return self._engine.command_line(arguments, {"TF_WORKSPACE": workspace} if workspace else {})

    def _run(self, arguments: Sequence[str], variables: Mapping[str, str]) -> tuple[bytes, bytes]:
        try:
            with self._turn:
                return self._engine.run(arguments, {**variables, "TF_CLI_ARGS": "-no-color"}, self._timeout)
        except engines.EngineMissing:
            raise Unreadable(f"`{self._engine.program}` is not installed; name the program with --engine") from None
        except engines.EngineTimedOut:
            raise Unreadable(f"no answer came in {self._timeout:g} seconds; see --timeout") from None
        except OSError as error:
            raise Unreadable(f"`{self._engine.program}` cannot be run: {error.strerror}") from None

    def _explained(self, failure: engines.EngineFailed, command: Sequence[str]) -> Unreadable:
        text = str(failure).replace("Detected that init is needed", "")
        cause = next((cause for pattern, cause in _CAUSES.items() if re.search(pattern, text)), None)
        if not cause:
            headline = _PLAIN_HEADLINE.search(text)
            cause = f'it says "{headline[1]}"' if headline else "it failed"
        return Unreadable(f"{cause}. For the whole error, run `{self.command_line(command)}` there")


class BackendFileReader(StateReader):
    """Reads the backend that a file of settings chooses, by initialising a copy of the root's backend block.

    The copy lies in a scratch folder, so the root's own `.terraform` stays as it is and no module is downloaded.
    """

    def __init__(
        self,
        engine: engines.Engine,
        timeout: float,
        signs: Environments,
        root: Module,
        backend_file: Path | None,
        scratch: Path,
    ) -> None:
        """Without a `backend_file`, it reads what the block itself says. Raises InputError."""
        super().__init__(engine, timeout, signs)
        backend = signs.backend
        assert backend
        self.backend_file, self._scratch = backend_file, scratch
        self._settings = [f"-backend-config={backend_file}"] if backend_file else []
        if backend.type == "local":
            self._settings += _local_paths(backend, backend_file, root.folder)
        (scratch / "no-plugins").mkdir()
        _copy_backend(root, backend, scratch)

    def location(self) -> str | None:
        return recorded_location(self._engine.folder, self._scratch / DATA_FOLDER)

    def _listed_workspaces(self) -> list[str]:
        try:
            self._run(["init", "-input=false", "-plugin-dir=no-plugins", *self._settings], {})
        except engines.EngineFailed as failure:
            # `init` also fails on the providers that the state names. That is harmless once the backend is recorded.
            if self.location() is None:
                raise self._explained(failure, []) from None
        return super()._listed_workspaces()

    def command_line(self, arguments: Sequence[str], workspace: str | None = None) -> str:
        chosen = [os.path.relpath(self.backend_file, self._engine.folder)] if self.backend_file else []
        init = self._engine.command_line(["init", "-reconfigure", *(f"-backend-config={path}" for path in chosen)])
        return f"{init} && {super().command_line(arguments, workspace)}" if arguments else init

    def _run(self, arguments: Sequence[str], variables: Mapping[str, str]) -> tuple[bytes, bytes]:
        """Run a command on the copy. It starts in the root, so that a version manager picks the root's version."""
        own = {"TF_DATA_DIR": str(self._scratch / DATA_FOLDER), "TF_WORKSPACE": "", "TF_CLI_ARGS_init": ""}
        return super()._run([f"-chdir={self._scratch}", *arguments], {**own, **variables})


def _copy_backend(root: Module, backend: Backend, scratch: Path) -> None:
    """Copy the backend block, OpenTofu's `encryption` block, and the variables and locals that the two may read."""
    encryption = [block for settings in root.blocks("terraform") for block in settings.block.blocks("encryption")]
    blocks = [backend.block, *encryption]
    texts = ["\n".join(["terraform {", *(block.code for block in blocks), "}"])]
    copied = [_nearest(root.folder, name) for name in (".terraform-version", ".opentofu-version")]  # tfenv obeys -chdir
    if any(name in ("var", "local") for block in blocks for name, _ in free_names(block)):
        texts += [block.text for type in ("variable", "locals") for block in root.blocks(type)]
        copied += [root.folder / name for name in os.listdir(root.folder) if is_loaded_by_itself(name)]
    (scratch / "backend.tf").write_bytes(hcl.encode("\n".join(texts) + "\n"))
    for path in filter(None, copied):
        shutil.copy(path, scratch)


def _nearest(folder: Path, name: str) -> Path | None:
    return next((above / name for above in (folder, *folder.parents) if os.path.isfile(above / name)), None)


def _local_paths(backend: Backend, backend_file: Path | None, root: Path) -> list[str]:
    """Options that keep the local backend's paths pointing into the root, since the engine runs elsewhere."""
    bodies: list[hcl.Body] = [backend.block]
    if backend_file:
        try:
            bodies.append(hcl.parse(hcl.decode(read_bytes(backend_file))))
        except hcl.ParseError as error:
            raise InputError.from_syntax(backend_file, error) from None
    paths = LOCAL_PATHS | {item.name: text_of(item.value) or "" for body in bodies for item in body.attributes}
    return [f"-backend-config={name}={root / paths[name]}" for name in LOCAL_PATHS]
