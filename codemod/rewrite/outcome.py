"""What a run would change, what it holds and why. Paths are absolute; lines count from 1."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple
from zlib import crc32

from .. import hcl
from ..graphs import linked_groups
from ..holds import Cap, Held
from ..notes import Note
from ..terraform.module_sources import Download
from ..terraform.reading import Codebase, InputError, RootReason, SourceFile
from ..terraform.reading.environments import environments_of, where_applied
from ..terraform.versions.constraints import OPENTOFU, TERRAFORM, Need


class FileChange(NamedTuple):
    path: Path
    before: bytes | None  # None: the file is new
    after: bytes | None  # None: the file is deleted


class Migrated(NamedTuple):
    """One rule applied to one resource."""

    rule: str
    path: Path
    line: int
    address: str
    new_addresses: tuple[str, ...]
    imported: bool  # False: the plan may show creates, which adopt grants that already exist
    was_guard: bool = False  # No old construct: only its guard became a `removed` block.
    adds_depends_on: bool = False  # Whether something that uses the role has gained a `depends_on`
    shows_update: bool = False  # An imported resource is updated, only to mark a value as sensitive.


class Hold(NamedTuple):
    """A construct that was left alone."""

    rule: str
    path: Path
    line: int
    address: str
    code: str
    reason: str
    remedy: str
    option: str | None = None  # The command-line option that would lift it
    cap: Cap | None = None

    @classmethod
    def of(cls, held: Held, rule: str, path: Path, line: int, address: str) -> "Hold":
        return cls(rule, path, line, address, held.code, held.reason, held.remedy, held.option, held.cap)


class Downloaded(NamedTuple):
    """A construct in a downloaded module, which only a new version of that module can remove."""

    download: Download
    rule: str
    path: Path
    line: int
    address: str  # Within its module

    @property
    def full_address(self) -> str:
        return self.download.address_of(self.address)


class StateRemoval(NamedTuple):
    """An old attachment that must leave a root's state before a plan gets past its guard."""

    folder: Path  # The root or Terragrunt unit. For a module whose roots are out of sight, that module.
    address: str
    command: str | None  # None: the code does not show the whole address.
    remark: str | None  # When the command applies, or how to get it


class Failure(NamedTuple):
    """Why a module was left untouched."""

    path: Path
    message: str
    line: int | None = None
    column: int | None = None
    source_line: str | None = None


class NotRead(NamedTuple):
    """A folder of generated or vendored code that the scan could not see."""

    path: Path
    text: str  # Why, and what to do


class PlaceToApply(NamedTuple):
    """A root or unit that must be planned and applied after a change to it, or to a module that it calls."""

    folder: Path
    why: RootReason
    why_several: str = ""  # Why it may serve more than one environment, such as "it has 2 variable files"
    has_ref: bool = False  # A unit that fetches the module from git sees no change until its `ref` moves.

    @property
    def kind(self) -> Literal["root", "terragrunt-unit"]:
        return "terragrunt-unit" if self.why == "terragrunt-unit" else "root"


def places_to_apply(codebase: Codebase, module_folder: Path) -> Iterator[PlaceToApply]:
    for deployment in codebase.deployments_of(module_folder):
        why = None if deployment.unit else codebase.root_reason(deployment.folder)
        has_ref = any("ref=" in source.value for source in deployment.unit.sources) if deployment.unit else False
        for folder in where_applied(codebase, deployment):
            try:
                why_several = environments_of(codebase, folder).why_several
            except InputError:  # In a module that the change does not touch, which must not stop it.
                why_several = None
            yield PlaceToApply(folder, why or "terragrunt-unit", why_several or "", has_ref)


def modules_to_release(codebase: Codebase, module_folder: Path) -> list[Path]:
    """The modules to release so that a change reaches callers outside the repository.

    Those are the top modules that call the changed one, or else that module itself.
    """
    if not codebase.has_unseen_callers(module_folder):
        return []
    above = [folder for folder in codebase.folders_above(module_folder) if not codebase.is_example(folder)]
    tops = (folder for folder in above if not any(call.caller.folder in above for call in codebase.calls_to(folder)))
    return [folder for folder in tops if codebase.has_unseen_callers(folder)] or [module_folder]


# A part of the new code that needs a newer engine or provider than the rest.
Feature = Literal["removed-blocks", "exclusive-resources", "import-blocks"]
OPTION_WITHOUT: dict[Feature, str] = {
    "removed-blocks": "--handover state-rm",
    "exclusive-resources": "--no-exclusive",
    "import-blocks": "--imports never",
}


class Requirement(NamedTuple):
    """A version that a module's new code needs."""

    folder: Path
    need: Need
    feature: Feature | None  # None: any new code needs it.


class Concession(NamedTuple):
    """A feature that a module's new code goes without."""

    folder: Path
    feature: Feature
    cap: Cap | None  # What --fit-pins gave way to. None: the user passed the option that does without the feature.


class ChangeSet(NamedTuple):
    """Files that are written together or not at all: one module's, or those of modules that share a file."""

    folders: tuple[Path, ...]
    files: tuple[FileChange, ...]
    migrations: tuple[Migrated, ...] = ()
    notes: tuple[Note, ...] = ()
    # The checksum of each file that the result was derived from, to notice an edit made during the run.
    read: tuple[tuple[Path, int], ...] = ()
    to_apply: tuple[PlaceToApply, ...] = ()
    to_release: tuple[Path, ...] = ()  # Modules whose callers are out of sight
    state_removals: tuple[StateRemoval, ...] = ()
    engines: tuple[str, ...] = ()  # Terraform, unless something shows that OpenTofu runs the code instead, or as well
    requirements: tuple[Requirement, ...] = ()  # For both engines, whichever of them runs
    concessions: tuple[Concession, ...] = ()

    @classmethod
    def of_files(cls, files: Sequence[FileChange]) -> "ChangeSet":
        return cls(tuple(dict.fromkeys(file.path.parent for file in files)), tuple(files))

    @property
    def is_before_0_12(self) -> bool:
        """Whether it is written for a Terraform whose plans and states this tool cannot read."""
        return any(need.subject == TERRAFORM and need.version < (0, 12) for _, need, _ in self.requirements)


def checksums(files: Iterable[SourceFile]) -> tuple[tuple[Path, int], ...]:
    """The value of `ChangeSet.read` for a change that was derived from these files."""
    return tuple((file.path, crc32(hcl.encode(file.text))) for file in files)


def merged_where_files_overlap(change_sets: Sequence[ChangeSet]) -> list[ChangeSet]:
    """Merges the change sets that edit a common file, so that they are written together."""
    groups = linked_groups([file.path for file in change_set.files] for change_set in change_sets)
    return [merged([change_sets[position] for position in group]) for group in groups]


def merged(change_sets: Sequence[ChangeSet]) -> ChangeSet:
    """One change set with the contents of all, without repeats."""
    fields = zip(*change_sets, strict=True)
    return ChangeSet(*(tuple(dict.fromkeys(item for items in field for item in items)) for field in fields))


@dataclass
class Outcome:
    """All that one run has found and would change. The reports are made from it, and `write` carries it out."""

    change_sets: list[ChangeSet] = field(default_factory=list)
    holds: list[Hold] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    ignored: int = 0
    downloaded: list[Downloaded] = field(default_factory=list)
    unread_downloads: list[Failure] = field(default_factory=list)  # They stop no migration.
    not_read: list[NotRead] = field(default_factory=list)

    @property
    def files(self) -> list[FileChange]:
        return [file for change_set in self.change_sets for file in change_set.files]

    @property
    def migrations(self) -> list[Migrated]:
        return [migration for change_set in self.change_sets for migration in change_set.migrations]

    @property
    def notes(self) -> list[Note]:
        found = dict.fromkeys(note for change_set in self.change_sets for note in change_set.notes)
        covered = {(note.path, note.about) for note in found if not note.is_fallback}
        return [note for note in found if not note.is_fallback or (note.path, note.about) not in covered]

    @property
    def may_change_permissions(self) -> bool:
        return any(note.kind in ("allowed-risk", "fight") for note in self.notes)

    @property
    def only_replaces_guards(self) -> bool:
        return bool(self.migrations) and all(migration.was_guard for migration in self.migrations)

    @property
    def to_apply(self) -> list[PlaceToApply]:
        return sorted({place for change_set in self.change_sets for place in change_set.to_apply})

    @property
    def to_release(self) -> list[Path]:
        return sorted({folder for change_set in self.change_sets for folder in change_set.to_release})

    @property
    def state_removals(self) -> list[StateRemoval]:
        found = (removal for change_set in self.change_sets for removal in change_set.state_removals)
        return sorted(found, key=lambda removal: removal.folder)

    @property
    def engines(self) -> list[str]:
        return sorted({engine for change_set in self.change_sets for engine in change_set.engines}, reverse=True)

    @property
    def needs(self) -> list[tuple[Need, str | None]]:
        """The newest version that the result needs of each engine in use and of the provider.

        With each comes the option to pass where the version is older, if there is one.
        """
        unused = {TERRAFORM, OPENTOFU}.difference(self.engines)
        found = [requirement for change_set in self.change_sets for requirement in change_set.requirements]
        # On a tie `removed` blocks come last, because the option that avoids them avoids import blocks too.
        found.sort(key=lambda requirement: (requirement.need.version, requirement.feature == "removed-blocks"))
        newest = {need.subject: (need, feature and OPTION_WITHOUT[feature]) for _, need, feature in found}
        return [newest[subject] for subject in (TERRAFORM, OPENTOFU, "aws") if subject in newest.keys() - unused]

    @property
    def concessions(self) -> list[Concession]:
        return [concession for change_set in self.change_sets for concession in change_set.concessions]

    @property
    def holds_by_option(self) -> list[tuple[str, int]]:
        """How many holds each option would lift, most first."""
        return Counter(hold.option for hold in self.holds if hold.option).most_common()
