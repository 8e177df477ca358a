"""One pass over a folder tree that keeps only what later questions need, so memory stays small."""

import os
import re
import subprocess
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ...graphs import reachable
from .files import MANIFEST_NAMES, STACK_FILE, TEST_SUFFIXES, UNIT_FILE, InputError, is_config_file, read_bytes
from .memory import Memory
from .module_sources import subfolder_of

DATA_FOLDER = ".terraform"
MANIFEST = os.path.join("modules", "modules.json")  # In a data folder: the modules that `init` has downloaded
SOURCE_VERSION_FILE = ".terragrunt-source-version"  # At the top of what Terragrunt has downloaded
CACHE_VARIABLES = ("TG_DOWNLOAD_DIR", "TERRAGRUNT_DOWNLOAD")
_DOWNLOAD_FOLDERS = frozenset({DATA_FOLDER, ".terragrunt-cache"})
_SKIPPED_FOLDERS = _DOWNLOAD_FOLDERS | {".git", ".terragrunt-stack"}
_SOURCE = re.compile(rb'source"?[ \t]*+[=:][ \t]*+"([^\n]*)"')
_MANIFEST_START = re.compile(rb'\s*\{\s*"Modules"\s*:\s*\[\s*\{\s*"Key"')
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")


class Search(NamedTuple):
    """What to look for in every file."""

    markers: Sequence[bytes]  # A file that holds one of these is marked.
    matches: Callable[[bytes], bool] | None = None  # The folders of the files that it accepts are noted.
    file_name: str | None = None  # A file of this name counts as marked.
    map: Callable[[Callable[[str], Any], list[str]], Iterable[Any]] = map  # Applies the search to each file.
    common: bytes = b""  # A part of every marker and of every match. One search for it rules most files out.


class _Findings(NamedTuple):
    """What the search found in one file."""

    is_marked: bool
    is_matching: bool = False
    callees: Sequence[str] = ()
    remote_subfolders: Sequence[str] = ()


class Scan(Memory):
    """Where the marked files, tests, module calls and manifests under one top folder are.

    Paths are strings here: making a Path for each of thousands of files costs more than reading them.
    """

    def __init__(self, top: Path, search: Search, confined: bool) -> None:
        super().__init__()
        self.top = top
        self.marked: dict[str, list[str]] = defaultdict(list)  # folder: its configuration files with a marker
        self.tests: list[str] = []
        self.marked_tests: list[str] = []
        self.marked_terragrunt: list[str] = []
        self.callers: dict[str, set[str]] = defaultdict(set)  # folder: the folders that seem to call it
        self.remote_subfolders: set[str] = set()  # from sources such as git::URL//modules/role
        self.terragrunt_folders: list[str] = []
        self.stack_folders: list[str] = []
        self.component_files: list[str] = []  # Of Terraform Stacks
        self.matching: set[str] = set()
        self.links: dict[str, list[str]] = defaultdict(list)  # file: the symbolic links to it
        self.checkouts: set[str] = set()  # The tops of git repositories
        self.data_folders: list[str] = []  # Where Terraform and Terragrunt keep their downloads
        self.manifests: list[str] = [] if confined else _manifests_above(top)  # They may say that code is a copy.
        self.ignored: set[str] = set()
        self.errors: list[InputError] = []
        self._files: dict[str, list[str]] = defaultdict(list)
        self._visited: set[str] = set()
        self._resolved: dict[str, str] = {}
        self._search = search
        self._confined = confined
        pending, folder_of = [str(top)], dict[str, str]()
        while pending:
            pending += self._visit(pending.pop(), folder_of)
        for (path, folder), found in zip(folder_of.items(), search.map(self._search_file, [*folder_of]), strict=True):
            self._index(folder, path, found)
        # Each file system lists a folder in an order of its own.
        self.errors.sort(key=lambda error: error.path)
        self.tests.sort()

    def contains(self, path: str | Path) -> bool:
        return f"{path}{os.sep}".startswith(os.path.join(self.top, ""))

    def skips(self, path: str) -> bool:
        return path in self.ignored or os.path.basename(path) in _SKIPPED_FOLDERS

    def may_read(self, path: Path) -> bool:
        """Whether there is such a file, and neither its path nor a link leads where a confined run must not look."""
        return os.path.isfile(path) and (not self._confined or self.contains(os.path.realpath(path)))

    def checkout_of(self, folder: Path) -> Path:
        """The top of the git repository that the folder is in, or else the top of the scan."""
        return next((above for above in (folder, *folder.parents) if str(above) in self.checkouts), self.top)

    @property
    def folders(self) -> list[str]:
        """The folders that have configuration files."""
        return [folder for folder, files in self._files.items() if files]

    @property
    def code_files(self) -> list[str]:
        """Configuration and test files."""
        return [*(file for files in self._files.values() for file in files), *self.tests]

    @property
    def may_have_downloads(self) -> bool:
        """False in a confined run, because a list of downloaded modules can name folders outside the repository."""
        is_moved = any(map(os.environ.get, ("TF_DATA_DIR", *CACHE_VARIABLES)))
        return not self._confined and (is_moved or bool(self.data_folders))

    def callers_above(self, folder: str) -> list[str]:
        """The folder, and all that seem to call it, directly or not."""
        return reachable([folder], lambda callee: self.callers.get(callee, ()))

    def file_count(self, folder: Path) -> int:
        return len(self._files[str(folder)])

    def contents(self, folder: str) -> Iterator[bytes]:
        """Reads the folder's configuration files again."""
        return map(read_bytes, self._files[folder])

    def real_path(self, link: str) -> str:
        real = os.path.realpath(link)
        if self._confined and not self.contains(real):
            raise InputError(Path(link), "is a link that leads out of the repository")
        if not os.path.isfile(real):
            raise InputError(Path(link), "is a link that leads to no file")
        return real

    def _visit(self, folder: str, folder_of: dict[str, str]) -> list[str]:
        """Gives the subfolders, and adds the files that are to be searched to `folder_of`."""
        try:
            with os.scandir(folder) as listing:
                entries = list(listing)
        except OSError as error:
            self.errors.append(InputError(Path(folder), f"cannot be listed: {error.strerror}"))
            return []
        self._visited.add(folder)
        names = {entry.name for entry in entries}
        if folder != str(self.top) and _holds_downloads(folder, names):
            self.data_folders.append(folder)
            self.ignored.add(folder)
            return []
        self.data_folders += (os.path.join(folder, name) for name in names & _DOWNLOAD_FOLDERS)
        if ".git" in names:
            if str(self.checkout_of(Path(folder))) in self.checkouts and _is_linked_worktree(folder):
                self.ignored.add(folder)  # Another branch of the same code
                return []
            self.checkouts.add(folder)
            if not self._confined:  # A confined run reads a new clone, in which git tracks every file.
                self.ignored |= _ignored_by_git(folder)
        subfolders = []
        for entry in entries:
            name = entry.name
            if entry.path in self.ignored or name in _SKIPPED_FOLDERS:
                continue
            if entry.is_dir(follow_symlinks=False):
                subfolders.append(entry.path)
            elif is_config_file(name) or (name.endswith((".hcl", *TEST_SUFFIXES)) and not name.startswith(".")):
                try:
                    if entry.is_symlink():
                        self.links[self.real_path(entry.path)].append(entry.path)
                    if entry.is_file():
                        folder_of[entry.path] = folder
                except InputError as error:
                    self._report(entry.path, error)
            elif _may_be_manifest(name, entry.path):
                self.manifests.append(entry.path)
        return subfolders

    def _search_file(self, path: str) -> _Findings | InputError | None:
        """May run in another process, so it only returns what it finds. None for most configuration files."""
        try:
            content = read_bytes(path)
        except InputError as error:
            return error
        may_match = self._search.common in content
        is_marked = may_match and any(marker in content for marker in self._search.markers)
        if path.endswith(TEST_SUFFIXES):
            return _Findings(is_marked)
        if path.endswith(".hcl"):
            return _Findings(is_marked and b"generate" in content)
        # UTF-16 hides the markers. Marking the file gets it parsed, and so reported.
        is_utf16 = content.startswith(_UTF16_MARKS) or b"\0" in content[:4]
        is_marked = is_marked or is_utf16 or path.endswith(self._search.file_name or "\0")
        lines = _SOURCE.findall(content) if b"module" in content else []
        if not (may_match or is_marked or lines):
            return None
        sources = {os.fsdecode(raw) for line in lines for raw in line.split(b'"')}  # JSON may hold many on one line.
        return _Findings(
            is_marked,
            is_matching=bool(may_match and self._search.matches and self._search.matches(content)),
            callees=[self.local_source(os.path.dirname(path), source) for source in sources if source.startswith(".")],
            remote_subfolders=[
                subfolder_of(source) for source in sources if "//" in source and not source.startswith(".")
            ],
        )

    def _index(self, folder: str, path: str, found: _Findings | InputError | None) -> None:
        if found is None:
            self._files[folder].append(path)
        elif isinstance(found, InputError):
            self._report(path, found)
        elif path.endswith(TEST_SUFFIXES):
            self.tests.append(path)
            if found.is_marked:
                self.marked_tests.append(path)
        elif path.endswith(".hcl"):
            if found.is_marked:
                self.marked_terragrunt.append(path)
            if os.path.basename(path) == UNIT_FILE:
                self.terragrunt_folders.append(folder)
            elif os.path.basename(path) == STACK_FILE:
                self.stack_folders.append(folder)
            elif path.endswith((".tfcomponent.hcl", ".tfstack.hcl")):
                self.component_files.append(path)
        else:
            self._files[folder].append(path)
            if found.is_marked:
                self.marked[folder].append(path)
            if found.is_matching:
                self.matching.add(folder)
            for callee in found.callees:
                self.callers[callee].add(folder)
            self.remote_subfolders.update(found.remote_subfolders)

    def _report(self, path: str, error: InputError) -> None:
        if is_config_file(os.path.basename(path)):
            self.errors.append(error)

    def local_source(self, folder: str | Path, source: str) -> str:
        """Where a relative module source leads, with links resolved."""
        path = os.path.join(folder, source.replace("\\", "/"))
        if path not in self._resolved:
            # The scan follows no link, so a way that only goes up and then down among its folders has none.
            plain, turns_once = os.path.normpath(path), ".." not in source.lstrip("./")
            has_no_link = turns_once and str(folder) in self._visited and plain in self._visited
            self._resolved[path] = plain if has_no_link else os.path.realpath(path)
        return self._resolved[path]


def _holds_downloads(folder: str, names: set[str]) -> bool:
    """Whether the folder holds downloaded modules. Its name cannot tell: TF_DATA_DIR and TG_DOWNLOAD_DIR choose any."""
    if SOURCE_VERSION_FILE in names:
        return True
    manifest = os.path.join(folder, MANIFEST)
    if "modules" not in names or any(map(is_config_file, names)) or not os.path.isfile(manifest):
        return False
    return os.access(manifest, os.R_OK) and _MANIFEST_START.match(read_bytes(manifest)) is not None


def _may_be_manifest(name: str, path: str) -> bool:
    return name in MANIFEST_NAMES or (name.endswith((".yaml", ".yml")) and "vendor" in path)


def _manifests_above(top: Path) -> list[str]:
    """The manifests between `top` and the top of its repository. One of them may say that `top` is itself a copy."""
    found = []
    for folder in (top, *top.parents[:-1]):
        if os.path.lexists(folder / ".git"):
            break
        candidates = (folder.parent / name for name in (*MANIFEST_NAMES, "vendor.yaml", "vendor.yml"))
        found += [str(path) for path in candidates if os.path.isfile(path)]
    return found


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
