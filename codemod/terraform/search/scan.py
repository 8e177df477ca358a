"""One pass over a folder tree that keeps only what later questions need, so memory stays small."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ...graphs import reachable
from ...memory import Memory
from ...workers import CAN_FORK, map_in_processes
from ..module_sources import subfolder_of
from .disk import MANIFEST_NAMES, STACK_FILE, TEST_SUFFIXES, UNIT_FILE, InputError, is_config_file, read_bytes
from .walk import SKIPPED_FOLDERS, Walk, is_within, linked_file

CACHE_VARIABLES = ("TG_DOWNLOAD_DIR", "TERRAGRUNT_DOWNLOAD")
_SOURCE = re.compile(rb'source"?[ \t]*+[=:][ \t]*+"([^\n]*)"')
_GENERATE = re.compile(rb"generate\b")  # Only Terragrunt's `generate` puts Terraform code in an .hcl file.
_LARGE_TREE = 1000  # From this many files and unlisted folders on, several processes share the search.
_PARTS = 48
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")


class _Findings(NamedTuple):
    """What the search found in one file."""

    is_marked: bool
    is_matching: bool = False
    local_sources: Sequence[str] = ()
    remote_subfolders: Sequence[str] = ()


class _SearchedPart(NamedTuple):
    """A part of a folder tree that has been walked, with what the search found in each of its files."""

    walk: Walk
    findings: Sequence[_Findings | InputError | None]


class Search(NamedTuple):
    """What to look for in every file."""

    markers: Sequence[bytes]  # A file that holds one of these is marked.
    matches: Callable[[bytes], bool] | None = None  # The folders of the files that it accepts are noted.
    file_name: str | None = None  # A file of this name counts as marked.
    common: bytes = b""  # A part of every marker and of every match. One search for it rules most files out.


class Scan(Memory):
    """Where the marked files, tests, module calls and manifests under one top folder are.

    Paths are strings here, as in a `Walk`.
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
        self.confined = confined  # No link or module source may lead out of the top folder.
        start = Walk(str(top), confined)
        start.go_on(until_size=_LARGE_TREE)
        self._add(start)
        walks = start.split(_PARTS if start.size >= _LARGE_TREE and CAN_FORK else 1)
        parts = []
        for part in map_in_processes(self._finish, walks, len(walks)):
            if isinstance(part, InputError):
                raise part
            parts.append(part)
            self._add(part.walk)
        for part in parts:  # Only now are all folders known, which `local_source` needs.
            for (path, folder), found in zip(part.walk.files, part.findings, strict=True):
                self._index(path, folder, found)
        # Each file system lists a folder in an order of its own.
        self.errors.sort(key=lambda error: error.path)
        self.tests.sort()

    def contains(self, path: str | Path) -> bool:
        return is_within(path, self.top)

    def skips(self, path: str) -> bool:
        return path in self.ignored or os.path.basename(path) in SKIPPED_FOLDERS

    def may_read(self, path: Path) -> bool:
        """Whether there is such a file, and neither its path nor a link leads where a confined run must not look."""
        return os.path.isfile(path) and (not self.confined or self.contains(os.path.realpath(path)))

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
        return not self.confined and (is_moved or bool(self.data_folders))

    def callers_above(self, folder: str) -> list[str]:
        """The folder, and all that seem to call it, directly or not."""
        return reachable([folder], lambda callee: self.callers.get(callee, ()))

    def file_count(self, folder: Path) -> int:
        return len(self._files[str(folder)])

    def contents(self, folder: str) -> Iterator[bytes]:
        """Reads the folder's configuration files again."""
        return map(read_bytes, self._files[folder])

    def real_path(self, link: str) -> str:
        return linked_file(link, self.top if self.confined else None)

    def _finish(self, walk: Walk) -> _SearchedPart | InputError:
        """Walks on and searches each file. This may run in another process, so it only returns what it finds."""
        try:
            walk.go_on()
        except InputError as error:
            return error  # If it were raised, the fastest process would decide which of several errors is reported.
        return _SearchedPart(walk, [self._search_file(path) for path, _ in walk.files])

    def _add(self, walk: Walk) -> None:
        self._visited.update(walk.visited)
        self.checkouts |= walk.checkouts
        self.ignored |= walk.ignored
        self.data_folders += walk.data_folders
        self.manifests += walk.manifests
        self.errors += walk.errors
        for file, link in walk.links:
            self.links[file].append(link)

    def _search_file(self, path: str) -> _Findings | InputError | None:
        """None for most configuration files."""
        try:
            content = read_bytes(path)
        except InputError as error:
            return error
        may_match = self._search.common in content
        is_marked = may_match and any(marker in content for marker in self._search.markers)
        if path.endswith(TEST_SUFFIXES):
            return _Findings(is_marked)
        if path.endswith(".hcl"):
            return _Findings(is_marked and _GENERATE.search(content) is not None)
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
            local_sources=[source for source in sources if source.startswith(".")],
            remote_subfolders=[
                subfolder_of(source) for source in sources if "//" in source and not source.startswith(".")
            ],
        )

    def _index(self, path: str, folder: str, found: _Findings | InputError | None) -> None:
        if found is None:
            self._files[folder].append(path)
        elif isinstance(found, InputError):
            if is_config_file(os.path.basename(path)):
                self.errors.append(found)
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
            for source in found.local_sources:
                self.callers[self.local_source(folder, source)].add(folder)
            self.remote_subfolders.update(found.remote_subfolders)

    def local_source(self, folder: str | Path, source: str) -> str:
        """Where a relative module source leads, with links resolved."""
        path = os.path.join(folder, source.replace("\\", "/"))
        if path not in self._resolved:
            # The scan follows no link, so a way that only goes up and then down among its folders has none.
            plain, turns_once = os.path.normpath(path), ".." not in source.lstrip("./")
            has_no_link = turns_once and str(folder) in self._visited and plain in self._visited
            self._resolved[path] = plain if has_no_link else os.path.realpath(path)
        return self._resolved[path]


def _manifests_above(top: Path) -> list[str]:
    """The manifests between `top` and the top of its repository. One of them may say that `top` is itself a copy."""
    found = []
    for folder in (top, *top.parents[:-1]):
        if os.path.lexists(folder / ".git"):
            break
        candidates = (folder.parent / name for name in (*MANIFEST_NAMES, "vendor.yaml", "vendor.yml"))
        found += [str(path) for path in candidates if os.path.isfile(path)]
    return found
