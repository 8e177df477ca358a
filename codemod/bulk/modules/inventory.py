"""Reduces a checkout to an inventory: for each folder, whether it has old constructs and which modules it calls.

An inventory is small, so it is kept after the clone is deleted. A module's repository gets one for each tag, branch or
commit that a caller asks for.
"""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from ... import hcl
from ...audit.findings import AuditRun
from ...audit.model import Finding, RiskLevel, worst_of
from ...document import relative
from ...rewrite.options import Options
from ...rewrite.outcome import Outcome
from ...rewrite.selection import Selection
from ...rules import RULES
from ...terraform.reading import STACK_FILE, UNIT_FILE, Codebase, InputError, Module, Search, is_config_file
from ...terraform.reading.constants import UNKNOWN, Evaluation, ModuleContext, Term
from ...terraform.reading.terragrunt.unit import StatedSource
from ...terraform.versions.constraints import Need
from ...terraform.versions.pins import capping_pin
from ..clone import Clone
from ..model import BulkError, path_in_git
from .sources import (
    ModuleAtRef,
    Ref,
    RegistryVersion,
    SourceIndex,
    UnreadSource,
    highest_admitted,
    is_registry_address,
    submodule_url,
)


class VersionCap(NamedTuple):
    """A constraint in a caller that rules out a version which migrated code may need."""

    need: Need
    path: str
    constraint: str


class RemoteCall(NamedTuple):
    """A call of a module in a selected repository, with the caps that hold where it is called."""

    path: str
    line: int
    module: ModuleAtRef
    caps: tuple[VersionCap, ...]
    is_deployed: bool  # False in an example, a test or an excluded path


@dataclass
class FolderSummary:
    """What is known of one folder of Terraform code."""

    has_old_constructs: bool = False
    risk: RiskLevel | None = None  # The worst of its old constructs, if it was audited
    is_unreadable: bool = False
    needs: set[Need] | None = None  # what its migrated code needs; None if the migration does not change it
    local_calls: list[str] = field(default_factory=list)
    remote_calls: list[RemoteCall] = field(default_factory=list)  # only those into the selection
    unread_sources: list[UnreadSource] = field(default_factory=list)  # of its other calls


class Inventory(NamedTuple):
    """The folders of one repository at one commit."""

    branch: str | None  # None: it is of a tag or a commit
    folders: dict[str, FolderSummary]
    tag: str | None = None  # The one that a registry would serve, if a call through one led here
    committed_at: int = 0  # In seconds


def take_inventory(
    clone: Clone, options: Options, outcome: Outcome, findings: Sequence[Finding], index: SourceIndex
) -> dict[str, FolderSummary]:
    """Each folder of Terraform code in the checkout, by its path."""
    reader = _Reader(clone, options, index)
    reader.read_calls()
    reader.add_outcome(outcome, findings)
    return dict(reader.folders)


class _Reader:
    def __init__(self, clone: Clone, options: Options, index: SourceIndex) -> None:
        self.folders: dict[str, FolderSummary] = defaultdict(FolderSummary)
        self._root = clone.root
        self._repository = clone.repository
        self._submodules = {clone.root / path: submodule for path, submodule in clone.submodules().items()}
        self._index = index
        self._selection = Selection([clone.root], options)
        (self._codebase,) = map(Codebase, self._selection.scans(Search([])))

    def add_outcome(self, outcome: Outcome, findings: Sequence[Finding]) -> None:
        for finding in findings:
            if finding.state != "ignored":
                folder = self._folder(finding.place.path.parent)
                folder.risk = worst_of([folder.risk, finding.risk])
        for unseen in outcome.not_read:
            if not self._submodule_around(unseen.path):
                self._add_unread(self._root, self._named(unseen.path), unseen.text)
        for change_set in outcome.change_sets:
            for folder in map(self._folder, change_set.folders if change_set.migrations else ()):
                folder.has_old_constructs = True
                lasting = ("removed-blocks", "exclusive-resources")
                folder.needs = {need for _, need, feature in change_set.requirements if feature in lasting}
        for hold in outcome.holds:
            self._folder(hold.path.parent).has_old_constructs = True
        for failure in outcome.failures:
            self._folder(failure.path if failure.path.is_dir() else failure.path.parent).is_unreadable = True

    def read_calls(self) -> None:
        for name, subfolders, files in os.walk(self._root):
            folder = Path(name)
            subfolders[:] = [sub for sub in subfolders if not self._codebase.scan.skips(os.path.join(name, sub))]
            for link in (folder / sub for sub in subfolders if (folder / sub).is_symlink()):
                self._add_local_call(link, Path(os.path.realpath(link)))
            if any(is_config_file(file) or file in (UNIT_FILE, STACK_FILE) for file in files):
                self._read_folder(folder)

    def _read_folder(self, folder: Path) -> None:
        entry = self._folder(folder)
        self._codebase.shed_memory()
        try:
            for source in _sources_called_from(self._codebase, folder):
                self._add_call(folder, source)
        except (InputError, RecursionError):
            entry.is_unreadable = True
            if self._is_deployed(folder, folder):
                self._add_unread(folder, self._named(folder), "It cannot be parsed, so its calls are not known.")

    def _add_call(self, folder: Path, source: StatedSource) -> None:
        address, module = source.value, self._index.module_named_by(source.value)
        if module is None and address.startswith((".", self._root.as_posix())) and UNKNOWN not in address:
            target = Path(os.path.realpath(folder / address.partition("?")[0].replace("\\", "/")))
            top = self._submodule_around(target)
            if top is None:
                self._add_local_call(folder, target)
                exists = target.is_relative_to(self._root) and target.is_dir()
                if not exists and self._is_deployed(folder, source.path):
                    self._add_unread(folder, self._named(target), "The repository has no code in that folder.")
                return
            url, commit = self._submodules[top]
            address = f"git::{submodule_url(url, self._repository)}" if url else self._named(top)
            if module := self._index.module_named_by(address):
                module = module._replace(ref=commit, folder=path_in_git(target, top))
        is_deployed = self._is_deployed(folder, source.path)
        if module:
            call = RemoteCall(
                path_in_git(source.path, self._root), source.line, module, self._caps(folder), is_deployed
            )
            self._folder(folder).remote_calls.append(call)
        elif is_deployed:
            self._add_unread(folder, *self._index.unread(address.replace(self._root.as_posix(), self._repository.name)))

    def _is_deployed(self, folder: Path, file: Path) -> bool:
        """Whether a call in this file counts. One in an example, a test or an excluded path does not."""
        if self._selection.excludes(folder) or self._selection.excludes(file):
            return False
        try:
            return not self._codebase.is_never_deployed(folder)
        except InputError:  # The call counts even if some file around it cannot be read.
            return True

    def _caps(self, folder: Path) -> tuple[VersionCap, ...]:
        wanted = sorted({need for rule in RULES for need in rule.needs})
        try:
            pins = [(need, capping_pin(self._codebase, folder, need)) for need in wanted]
        except InputError:
            return ()
        return tuple(VersionCap(need, path_in_git(pin.path, self._root), pin.text) for need, pin in pins if pin)

    def _submodule_around(self, path: Path) -> Path | None:
        return next((top for top in (path, *path.parents) if top in self._submodules), None)

    def _add_local_call(self, folder: Path, target: Path) -> None:
        if target.is_relative_to(self._root):
            self._folder(folder).local_calls.append(path_in_git(target, self._root))

    def _add_unread(self, folder: Path, source: str, remedy: str) -> None:
        self._folder(folder).unread_sources.append(UnreadSource(source, remedy))

    def _named(self, path: Path) -> str:
        """A folder of this repository, as reports name it."""
        return f"{self._repository.name}//{relative(path, self._root)}"

    def _folder(self, path: Path) -> FolderSummary:
        return self.folders[path_in_git(path, self._root)]


def _sources_called_from(codebase: Codebase, folder: Path) -> Iterator[StatedSource]:
    """The source of each `module` block, Terragrunt unit and stack entry in the folder. Raises InputError."""
    for module in codebase.views(folder):
        yield from _module_blocks(module)
    if unit := codebase.unit_at(folder):
        if unit.error:
            raise unit.error
        yield from unit.sources
        yield from _module_blocks(
            Module(folder, [generated.file() for generated in unit.generated if "module" in generated.contents])
        )
    for block_type in ("unit", "stack"):
        yield from codebase.terragrunt.stack_sources(folder, block_type)


def _module_blocks(module: Module) -> Iterator[StatedSource]:
    for call in module.blocks("module"):
        source = call.source or _string(module, call.value("source"))  # A plain one is found without parsing.
        if is_registry_address(source) and (version := call.value("version")):
            source += f"?version={quote(_string(module, version))}"  # As Terragrunt writes it
        yield StatedSource(source, call.file.path, call.line())


def _string(module: Module, node: hcl.Expression | None) -> str:
    """The value of a source or a version, in which OpenTofu allows locals and variables."""
    return Evaluation().text(Term(node, ModuleContext(module, trusts_defaults=True))) if node else UNKNOWN


class ReadRefs(NamedTuple):
    inventories: dict[Ref, Inventory | str]  # A string says why that ref could not be read.
    tags: list[str]  # All that the repository has


def read_at_refs(clone: Clone, refs: Collection[Ref], options: Options, index: SourceIndex) -> ReadRefs:
    """Takes an inventory at each of the refs. The clone must start on the default branch."""
    remote = clone.remote_refs("--heads", "--tags")
    tags = [name.removeprefix("refs/tags/") for name in remote if name.startswith("refs/tags/") and "^" not in name]
    by_object: dict[str, Inventory] = {}  # Several refs often name one commit.

    def read(ref: str | None) -> Inventory | str:
        if ref and UNKNOWN in ref:
            return "its ref is known only when the code runs"
        target = _resolve(ref, remote, clone.base)
        if target is None:
            return "it has no such tag or branch"
        object_id = remote.get(f"{target}^{{}}") or remote.get(target, target)
        if object_id not in by_object:
            try:
                clone.switch_to(target)
            except BulkError as error:
                if target in remote:
                    raise
                return f"that commit could not be fetched ({error})"
            run = AuditRun([clone.root], options, clone.repository.name)
            folders = take_inventory(clone, options, run.outcome, run.audit.findings, index)
            by_object[object_id] = Inventory(None, folders, committed_at=clone.committed_at())
        branch = target.removeprefix("refs/heads/") if target.startswith("refs/heads/") else None
        return by_object[object_id]._replace(branch=branch)

    def read_version(version: RegistryVersion) -> Inventory | str:
        if UNKNOWN in version.constraint:
            return "its version is known only when the code runs"
        tag = highest_admitted(tags, version.constraint)
        found = read(f"refs/tags/{tag}") if tag else "it has no tag for that version"
        return found._replace(tag=tag) if isinstance(found, Inventory) else found

    return ReadRefs({ref: read_version(ref) if isinstance(ref, RegistryVersion) else read(ref) for ref in refs}, tags)


def _resolve(ref: str | None, remote: Mapping[str, str], default_branch: str) -> str | None:
    """What `git checkout REF` chooses in a new clone: a full name that the remote lists, or a commit's ID."""
    if ref is None or ref in ("HEAD", default_branch):
        return f"refs/heads/{default_branch}"
    names = (ref, f"refs/{ref}", f"refs/tags/{ref}", f"refs/heads/{ref}", f"refs/heads/{ref.removeprefix('origin/')}")
    for name in names:
        if name in remote:
            return name
    return ref.lower() if re.fullmatch("[0-9a-fA-F]{4,64}", ref) else None
