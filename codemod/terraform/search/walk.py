"""Lists the code files in a folder tree, without downloads and what git ignores. Parts of a walk can run side by side.

Paths are strings here: making a Path for each of thousands of files costs more than reading them.
"""

import os
import re
import subprocess
from collections import deque
from collections.abc import Sequence
from math import inf
from pathlib import Path

from .disk import (
    CACHE,
    CONFIG_SUFFIXES,
    MANIFEST_NAMES,
    STACK_FOLDER,
    TEST_SUFFIXES,
    InputError,
    is_config_file,
    read_bytes,
)

DATA_FOLDER = ".terraform"
MANIFEST = os.path.join("modules", "modules.json")  # In a data folder: the modules that `init` has downloaded
SOURCE_VERSION_FILE = ".terragrunt-source-version"  # At the top of what Terragrunt has downloaded
_DOWNLOAD_FOLDERS = frozenset({DATA_FOLDER, CACHE})
SKIPPED_FOLDERS = _DOWNLOAD_FOLDERS | {".git", STACK_FOLDER}
# Only a folder with one of these entries can hold downloads or be the top of a repository.
_TELLING_NAMES = _DOWNLOAD_FOLDERS | {".git", "modules", SOURCE_VERSION_FILE}
_CODE_SUFFIXES = (*CONFIG_SUFFIXES, *TEST_SUFFIXES, ".hcl")
_MANIFEST_START = re.compile(rb'\s*\{\s*"Modules"\s*:\s*\[\s*\{\s*"Key"')


class Walk:
    """The folders that are still to be listed, and what the listed ones hold."""

    def __init__(self, top: str, confined: bool) -> None:
        self._top, self._confined = top, confined
        self.pending = deque([top])
        self.visited: list[str] = []
        self.files: list[tuple[str, str]] = []  # Each with its folder
        self.links: list[tuple[str, str]] = []  # Each file that a symbolic link leads to, with that link
        self.data_folders: list[str] = []
        self.manifests: list[str] = []
        self.errors: list[InputError] = []
        self.checkouts: set[str] = set()
        self.ignored: set[str] = set()

    @property
    def size(self) -> int:
        """The number of files that have been found, and of folders that may hold more."""
        return len(self.files) + len(self.pending)

    def go_on(self, until_size: float = inf) -> None:
        """Lists folders, the highest first. Raises InputError if git fails."""
        while self.pending and self.size < until_size:
            self._visit(self.pending.popleft())

    def split(self, count: int) -> "list[Walk]":
        """Deals this walk's files and pending folders out to new walks."""
        parts, pending = [Walk(self._top, self._confined) for _ in range(count)], list(self.pending)
        for position, part in enumerate(parts):
            part.files, part.pending = self.files[position::count], deque(pending[position::count])
            part.checkouts, part.ignored = self.checkouts, self.ignored
        return parts

    def _visit(self, folder: str) -> None:
        try:
            with os.scandir(folder) as listing:
                entries = list(listing)
        except OSError as error:
            self.errors.append(InputError(Path(folder), f"cannot be listed: {error.strerror}"))
            return
        self.visited.append(folder)
        names = {entry.name for entry in entries}
        if not names.isdisjoint(_TELLING_NAMES) and not self._enters(folder, names):
            self.ignored.add(folder)
            return
        for entry in entries:
            name = entry.name
            if entry.path in self.ignored or name in SKIPPED_FOLDERS:
                continue
            if entry.is_dir(follow_symlinks=False):
                self.pending.append(entry.path)
            elif name.endswith(_CODE_SUFFIXES) and not name.startswith("."):
                if entry.is_symlink():
                    self._follow(entry.path, folder)
                elif entry.is_file():
                    self.files.append((entry.path, folder))
            elif name in MANIFEST_NAMES or ("vendor" in entry.path and name.endswith((".yaml", ".yml"))):
                self.manifests.append(entry.path)

    def _enters(self, folder: str, names: set[str]) -> bool:
        """Notes the downloads and the repository that a folder's entries show, and says whether to walk on in it."""
        if folder != self._top and _holds_downloads(folder, names):
            self.data_folders.append(folder)
            return False
        self.data_folders += [os.path.join(folder, name) for name in names & _DOWNLOAD_FOLDERS]
        if ".git" in names:
            if any(is_within(folder, checkout) for checkout in self.checkouts) and _is_linked_worktree(folder):
                return False  # Another branch of the same code
            self.checkouts.add(folder)
            if not self._confined:  # A confined run reads a new clone, in which git tracks every file.
                self.ignored |= _ignored_by_git(folder)
        return True

    def _follow(self, link: str, folder: str) -> None:
        try:
            self.links.append((linked_file(link, self._top if self._confined else None), link))
            self.files.append((link, folder))
        except InputError as error:
            if is_config_file(os.path.basename(link)):
                self.errors.append(error)


def is_within(path: str | Path, folder: str | Path) -> bool:
    return f"{path}{os.sep}".startswith(os.path.join(folder, ""))


def linked_file(link: str, boundary: str | Path | None) -> str:
    """The file that a symbolic link leads to. Raises InputError if there is none, or it lies outside `boundary`."""
    real = os.path.realpath(link)
    if boundary and not is_within(real, boundary):
        raise InputError(Path(link), "is a link that leads out of the repository")
    if not os.path.isfile(real):
        raise InputError(Path(link), "is a link that leads to no file")
    return real


def _holds_downloads(folder: str, names: set[str]) -> bool:
    """Whether the folder holds downloaded modules. Its name cannot tell: TF_DATA_DIR and TG_DOWNLOAD_DIR choose any."""
    if SOURCE_VERSION_FILE in names:
        return True
    manifest = os.path.join(folder, MANIFEST)
    if "modules" not in names or any(map(is_config_file, names)) or not os.path.isfile(manifest):
        return False
    return os.access(manifest, os.R_OK) and _MANIFEST_START.match(read_bytes(manifest)) is not None


def _is_linked_worktree(folder: str) -> bool:
    """Its `.git` is a file that leads to `worktrees/NAME`. A submodule's leads to `modules/NAME`."""
    link = os.path.join(folder, ".git")
    return os.path.isfile(link) and read_bytes(link).strip().split(b"/")[-2:-1] == [b"worktrees"]


def _ignored_by_git(checkout: str) -> set[str]:
    command = ("ls-files", "-z", "-oi", "--exclude-standard", "--directory")
    paths = ask_git(Path(checkout), "which files are ignored", *command)
    return {os.path.normpath(os.path.join(checkout, path)) for path in paths}


def ask_git(folder: Path, question: str, *arguments: str, names: Sequence[str] = ()) -> list[str]:
    """Runs git with `names` as its input, and gives its output. Null bytes separate both. Raises InputError."""
    command = ["git", "-c", "core.fsmonitor=false", *arguments]
    # Inside a git hook these would point at the wrong repository for a nested one.
    environment = {k: v for k, v in os.environ.items() if k not in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")}
    listed = os.fsencode("".join(f"{name}\0" for name in names))
    try:
        done = subprocess.run(command, cwd=folder, env=environment, input=listed, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        cause = os.fsdecode(error.stderr).strip() if isinstance(error, subprocess.CalledProcessError) else error
        raise InputError(folder, f"git cannot say {question}: {cause}") from None
    return os.fsdecode(done.stdout).split("\0")[:-1]
