"""Which repositories of the selection still get old constructs through a module, and who calls each module."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from ...audit.model import Finding, RiskLevel, UnreadModule, worst_of
from ...graphs import reachable
from ...rewrite.options import Options
from ...rewrite.outcome import Outcome
from ...terraform.reading.constants import UNKNOWN
from ..clone import Clone
from ..model import AwaitedModule, CutShort, RemoteRepository
from ..session import Session
from .inventory import FolderSummary, Inventory, ReadRefs, RemoteCall, VersionCap, read_at_refs, take_inventory
from .sources import ModuleAtRef, Ref, RegistryVersion, SourceIndex, releases_after, with_placeholders


class Caller(NamedTuple):
    """A call, in another repository, that leads to a module which the migration changes."""

    repository: RemoteRepository
    path: str
    line: int
    ref: str  # of the changed module
    through: str | None  # the repository that it calls, if that is only on the way
    follows_base: bool  # it gets the change as soon as that is merged
    caps: tuple[VersionCap, ...]  # those that the changed module would not run under


class ModuleGraph:
    """The module calls between repositories. Call `add_base` for each one, and `follow_calls` before any query."""

    def __init__(self, session: Session, options: Options) -> None:
        self._session = session
        self._repositories = {repository.name: repository for repository in session.repositories}
        self._index = SourceIndex(session.repositories, session.forge.web_url if session.forge else None)
        self._options = options
        self._bases: dict[str, Inventory] = {}  # of the branch that the repository's pull request is for
        self._at_ref: dict[tuple[str, Ref], Inventory | str] = {}  # a string says why it could not be read
        self._tags: dict[str, list[str]] = {}
        self._first_releases: dict[ModuleAtRef, str] = {}
        self._callers: dict[str, dict[Caller, None]] = defaultdict(dict)

    def add_base(self, clone: Clone, options: Options, outcome: Outcome, findings: Sequence[Finding]) -> None:
        name = clone.repository.name
        inventory = Inventory(clone.base, take_inventory(clone, options, outcome, findings, self._index))
        self._bases[name] = inventory
        # A pull request's own options, such as --only, may hide old constructs from the module's callers.
        if self._session.base is None and options == self._options:
            self._at_ref[name, None] = self._at_ref[name, clone.base] = inventory

    def follow_calls(self) -> None:
        """Reads each called module at the ref that is asked for. What it finds there may call further modules."""
        called = {call.module for name in self._bases for call in self._calls_from(name)}
        self._read_with_all_they_call(called)
        self._find_first_releases([module for module in called if self._why_awaited(module)])
        for name in sorted(self._bases):
            for call in self._calls_from(name):
                self._note_caller(self._repositories[name], call)

    def awaited_by(self, repository: RemoteRepository) -> list[AwaitedModule]:
        awaited = []
        for call in self._calls_from(repository.name):
            module = call.module
            if reason := self._why_awaited(module):
                folder, ref, release = (
                    with_placeholders(module.folder),
                    self._ref_name(module),
                    self._first_releases.get(module),
                )
                awaited.append(AwaitedModule(call.path, call.line, module.repository, folder, ref, reason, release))
        return list(dict.fromkeys(awaited))

    def awaited_risk(self, repository: RemoteRepository) -> RiskLevel | None:
        """The worst risk of the old constructs that the repository gets through its modules."""
        return worst_of(folder.risk for folder in self._folders_called_from(repository.name))

    def is_migrated_on_base(self, repository: str, folder: str) -> bool:
        """Whether the base branch has the module, and neither it nor what it calls has old constructs there."""
        base = self._bases.get(repository)
        if base is None or (repository, base.branch) not in self._at_ref:
            return False
        return self._why_awaited(ModuleAtRef(repository, base.branch, folder)) is None

    def unread_modules(self) -> list[UnreadModule]:
        """The modules that are called, directly or through a module that was read, and are not in the selection."""
        callers: dict[tuple[str, str], set[str]] = defaultdict(set)
        for name, base in self._bases.items():
            for folder in (*base.folders.values(), *self._folders_called_from(name)):
                for unread in folder.unread_sources:
                    callers[unread].add(name)
        return _most_called_first(callers)

    def older_versions_in_use(self) -> list[UnreadModule]:
        """Versions of selected modules that callers wait on. An audit leaves them out: it reads the base branch."""
        callers: dict[tuple[str, str], set[str]] = defaultdict(set)
        for name in self._bases:
            for awaited in self.awaited_by(self._repositories[name]):
                base = self._bases.get(awaited.repository)
                if base is None or awaited.ref != base.branch:
                    release = f" {awaited.release} is migrated." if awaited.release else ""
                    remedy = f"That version is not counted here, and {awaited.reason}.{release}"
                    callers[awaited.module, remedy].add(name)
        return _most_called_first(callers)

    def callers_of(self, repository: RemoteRepository) -> list[Caller]:
        return list(self._callers.get(repository.name, ()))

    def _calls_from(self, name: str) -> list[RemoteCall]:
        folders = self._bases[name].folders.values() if name in self._bases else ()
        calls = {call for folder in folders for call in folder.remote_calls if call.is_deployed}
        return sorted(calls, key=lambda call: (call.path, call.line, str(call.module), call.caps))

    def _folders_called_from(self, name: str) -> list[FolderSummary]:
        reached = reachable((call.module for call in self._calls_from(name)), self._called_by)
        return [folder for folder in map(self._contents, reached) if isinstance(folder, FolderSummary)]

    def _reachable(self, start: ModuleAtRef) -> list[tuple[ModuleAtRef, FolderSummary | str]]:
        """The module and all that it calls, nearest first, each with what `_contents` gives."""
        return [(module, self._contents(module)) for module in reachable([start], self._called_by)]

    def _called_by(self, module: ModuleAtRef) -> list[ModuleAtRef]:
        folder = self._contents(module)
        if isinstance(folder, str):
            return []
        local = [module._replace(folder=name) for name in folder.local_calls]
        return local + [call.module for call in folder.remote_calls]

    def _contents(self, module: ModuleAtRef) -> FolderSummary | str:
        """The module's folder, or a string that says why its contents are not known."""
        inventory = self._at_ref.get((module.repository, module.ref), "it has not been read")
        if isinstance(inventory, str):
            return inventory
        if UNKNOWN in module.folder:
            return "its folder is known only when the code runs"
        if module.folder not in inventory.folders:
            return "it has no Terraform code in that folder"
        folder = inventory.folders[module.folder]
        return "it cannot be parsed" if folder.is_unreadable else folder

    def _read_with_all_they_call(self, modules: Collection[ModuleAtRef]) -> None:
        while True:
            unread: dict[str, set[Ref]] = defaultdict(set)
            for module in reachable(modules, self._called_by):
                if (module.repository, module.ref) not in self._at_ref:
                    unread[module.repository].add(module.ref)
            if not unread:
                return
            for name, found in self._session.map(self._read_refs, sorted(unread.items())):
                self._at_ref.update({(name, ref): inventory for ref, inventory in found.inventories.items()})
                self._tags.setdefault(name, found.tags)

    def _find_first_releases(self, awaited: Sequence[ModuleAtRef]) -> None:
        """Finds the first migrated release after each module's ref. If the newest is migrated, it bisects the rest."""
        candidates = {
            module: releases_after(self._tags.get(module.repository, ()), self._ref_name(module)) for module in awaited
        }
        while candidates := {module: tags for module, tags in candidates.items() if tags}:
            tried = {
                module: len(tags) // 2 if module in self._first_releases else len(tags) - 1
                for module, tags in candidates.items()
            }
            releases = {
                module: module._replace(ref=f"refs/tags/{candidates[module][tried[module]]}") for module in tried
            }
            self._read_with_all_they_call(releases.values())
            for module, position in tried.items():
                tags = candidates[module]
                if self._is_migrated_successor(releases[module], module):
                    self._first_releases[module], candidates[module] = tags[position], tags[:position]
                else:
                    candidates[module] = tags[position + 1 :]

    def _is_migrated_successor(self, release: ModuleAtRef, called: ModuleAtRef) -> bool:
        """Whether the release is migrated, and not merely from a time before the old constructs were written."""
        new, old = (self._at_ref[module.repository, module.ref] for module in (release, called))
        if isinstance(new, str) or isinstance(old, str) or self._why_awaited(release):
            return False
        is_tag = self._ref_name(called) in self._tags[called.repository]
        return is_tag or new.committed_at >= old.committed_at

    def _read_refs(self, wanted: tuple[str, set[Ref]]) -> tuple[str, ReadRefs]:
        name, refs = wanted

        def read(repository: RemoteRepository) -> ReadRefs:
            with self._session.clone(repository) as clone:
                clone.fetch()
                return read_at_refs(clone, refs, self._options, self._index)

        # An archived repository takes no pull request, but its callers still run its code.
        found = self._session.attempt(read, self._repositories[name]._replace(skip_reason=None))
        if isinstance(found, CutShort):
            return name, ReadRefs(dict.fromkeys(refs, f"it could not be read ({found.detail})"), [])
        return name, found

    def _why_awaited(self, start: ModuleAtRef) -> str | None:
        """Why a caller of the module must wait, or None if the module and all that it calls are migrated."""
        reached = self._reachable(start)

        def where(module: ModuleAtRef) -> str:
            is_elsewhere = (module.repository, module.ref) != (start.repository, start.ref)
            return f", through {module.repository} at {self._ref_name(module)}" if is_elsewhere else ""

        for module, folder in reached:
            if isinstance(folder, FolderSummary) and folder.has_old_constructs:
                return f"still has old constructs{where(module)}"
        for module, folder in reached:
            if isinstance(folder, str):
                return f"cannot be judged{where(module)}: {folder}"
        return None

    def _note_caller(self, repository: RemoteRepository, call: RemoteCall) -> None:
        """Records the repository as a caller of each module behind the call that the migration changes."""
        for module, folder in self._reachable(call.module):
            base = self._bases.get(module.repository)
            if base is None or module.repository == repository.name:
                continue
            today = base.folders.get(module.folder)
            is_changed = today is not None and today.needs is not None
            has_moved_since = today is None and isinstance(folder, FolderSummary) and folder.has_old_constructs
            if is_changed or has_moved_since:
                inventory = self._at_ref[module.repository, module.ref]
                follows_base = isinstance(inventory, Inventory) and inventory.branch == base.branch
                needs = (today.needs if today else None) or set()
                caps = tuple(cap for cap in call.caps if cap.need in needs)
                through = call.module.repository if call.module.repository != module.repository else None
                caller = Caller(repository, call.path, call.line, self._ref_name(module), through, follows_base, caps)
                self._callers[module.repository][caller] = None

    def _ref_name(self, module: ModuleAtRef) -> str:
        inventory = self._at_ref[module.repository, module.ref]
        branch, tag = (inventory.branch, inventory.tag) if isinstance(inventory, Inventory) else (None, None)
        if isinstance(module.ref, RegistryVersion):
            return tag or with_placeholders(module.ref.constraint) or "any version"
        return with_placeholders(module.ref or branch or "HEAD")


def _most_called_first(callers: Mapping[tuple[str, str], set[str]]) -> list[UnreadModule]:
    found = [UnreadModule(source, tuple(sorted(names)), remedy) for (source, remedy), names in callers.items()]
    return sorted(found, key=lambda module: (-len(module.callers), module))
