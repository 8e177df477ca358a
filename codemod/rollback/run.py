"""Works out the rollback of a commit, for the whole repository. Writes nothing."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from .. import hcl
from ..iam.claims import POLICY_MARKER
from ..iam.loose_grants import may_hold_loose_grant
from ..notes import Note
from ..rewrite.handover.added_files import IMPORTS, OUTPUTS
from ..rewrite.options import Options
from ..rewrite.outcome import FileChange, places_to_apply
from ..rewrite.selection import Selection
from ..rewrite.versions import raise_floors
from ..rules import ATTACHMENT_RULE, RULES
from ..terraform.reading import Codebase, InputError, Module, Search, SourceFile, is_config_file
from ..terraform.versions.pins import capping_pin
from .history import History
from .late_reads import report_late_reads, two_steps_note
from .outcome import Obstacle, Rollback, RollbackOptions
from .protection import RestoredCodebase, protected
from .restoring import ModuleRollback
from .self_check import broken_references
from .spent_imports import without_spent_imports

_REMOVED_NEEDS = ATTACHMENT_RULE.needs
_RENEWAL = (
    "This file is a copy. Apply the rollback in every environment before it is pulled or generated again: "
    "that deletes the blocks which keep the grants from being revoked."
)


def roll_back(folder: Path, commit: str, options: RollbackOptions) -> Rollback:
    """Works out the rollback of `commit` in the repository around `folder`.

    Raises InputError, also for a commit that holds no migration.
    """
    history = History(folder, commit)
    selection = Selection([history.top], Options(exclude=options.exclude))
    (codebase,) = map(Codebase, selection.scans(Search([POLICY_MARKER.encode()], may_hold_loose_grant)))
    changed = [path for path in history.changed_code if is_config_file(path.name)]
    links = (Path(link) for path in changed for link in codebase.scan.links.get(str(path), ()))
    paths = sorted({path.parent for path in (*changed, *links)})
    folders = [history.revisions(codebase, path) for path in paths if not selection.excludes(path)]
    rollback, texts = Rollback(history.top, options), dict[Path, tuple[SourceFile, str]]()
    is_migration = False
    for view in (0, -1) if any(len(views) > 1 for views in folders) else (0,):  # OpenTofu's, then Terraform's
        modules = [ModuleRollback(codebase, views[view]) for views in folders]
        is_migration = is_migration or any(module.migrations for module in modules)
        for old, new in _changed_files(codebase, modules, view, rollback):
            if texts.setdefault(old.path.resolve(), (old, new.text))[1] != new.text:
                reason = "the modules or engines that share this file need different edits of it"
                rollback.obstacles.append(Obstacle(old.path, None, "conflict", reason))
    if not is_migration:
        where = " outside --exclude" if options.exclude else ""
        search = f"git log -G '{'|'.join(rule.marker for rule in RULES)}'"
        raise InputError(history.top, f"{commit} holds no migration{where}. To find one that does, run `{search}`")
    rollback.files = [_file_change(path, old, text) for path, (old, text) in sorted(texts.items())]
    _judge_copies(history, [old for old, _ in texts.values()], rollback)
    rollback.obstacles += _uncommitted(history, rollback.files)
    rollback.notes += (two_steps_note(place, targets) for place, targets in sorted(rollback.first_targets.items()))
    for found in (found for found in rollback.obstacles if found.code in options.allow):
        rollback.notes.append(Note("allowed-risk", found.path, f"You have allowed `{found.code}`.", found.reason))
    rollback.obstacles = [found for found in dict.fromkeys(rollback.obstacles) if found.code not in options.allow]
    rollback.constructs, rollback.notes = list(dict.fromkeys(rollback.constructs)), list(dict.fromkeys(rollback.notes))
    rollback.to_apply = sorted(set(rollback.to_apply))
    return rollback


def _changed_files(
    codebase: Codebase, modules: list[ModuleRollback], view: int, rollback: Rollback
) -> Iterator[tuple[SourceFile, SourceFile]]:
    """Each file that changes, as it is and as it will be. Adds everything else that it finds to `rollback`."""
    changing = {module.today.folder: module for module in modules if module.undone}
    results = {folder: _restore(codebase, module, rollback) for folder, module in changing.items()}
    # What one module's construct would revoke may be in another, so all are restored before any is protected.
    restored = RestoredCodebase(codebase, dict(results))
    for folder, module in changing.items():
        results[folder], notes = protected(restored, results[folder], module.undone, module.loosened)
        rollback.notes += notes
    done = [(folder, construct) for folder, module in changing.items() for construct in module.constructs]
    results |= without_spent_imports(
        codebase,
        lambda folder: results.get(folder) or codebase.views(folder)[view],
        forgotten=[(folder, address) for folder, construct in done for address in construct.forgotten],
        restored=[(folder, construct.address) for folder, construct in done],
    )
    rollback.constructs += [construct for _, construct in done]
    for module in modules:
        rollback.obstacles += module.obstacles
        rollback.notes += module.notes
    for folder, module in changing.items():
        rollback.obstacles += (
            found for migration in module.undone for found in broken_references(results[folder], migration)
        )
        rollback.to_apply += places_to_apply(codebase, folder)
    for folder, result in results.items():
        original = changing[folder].today if folder in changing else codebase.views(folder)[view]
        for old, new in zip(original.files, result.files, strict=True):
            if new.text != old.text:
                old.validate()
                new.validate()
                yield old, new


def _restore(codebase: Codebase, module: ModuleRollback, rollback: Rollback) -> Module:
    """The module with its old constructs and raised floors. Adds its notes and late reads to `rollback`."""
    folder, options = module.today.folder, rollback.options
    is_old_engine = (
        any(capping_pin(codebase, folder, need) for need in _REMOVED_NEEDS) or module.was_handed_over_by_guards
    )
    with_guards = options.handover == "state-rm" or (options.handover == "auto" and is_old_engine)
    result = module.restored(with_guards, keeps_surplus="regrant" in options.allow)
    if any(migration.resources for migration in module.undone):
        rollback.has_guards |= with_guards
        # No floor is lowered: to forget a resource, the engine needs a provider that knows its type.
        result, notes = raise_floors(codebase, result, () if with_guards else _REMOVED_NEEDS)
        rollback.notes += notes
    report_late_reads(codebase, result, module.undone, with_guards, rollback)
    return result


def _judge_copies(history: History, edited: Sequence[SourceFile], rollback: Rollback) -> None:
    """Adds an obstacle for each generated or vendored file that would change, or a note if the migration edited it.

    Release 0.2.0 could migrate such files, and its migrations must be possible to undo.
    """
    migrated = {history.present_place(path.parent) / path.name for path in history.changed_code}
    for file in edited:
        if file.read_only not in ("generated", "vendored") or IMPORTS.matches(file) or OUTPUTS.matches(file):
            continue
        if migrated.isdisjoint({file.path, file.path.resolve()}):
            reason = f"it would have to change, but it is {file.read_only}, and the migration did not touch it"
            rollback.obstacles.append(Obstacle(file.path, None, "conflict", reason))
        else:
            rollback.notes.append(Note("before-plan", file.path, _RENEWAL))


def _file_change(path: Path, old: SourceFile, text: str) -> FileChange:
    is_spent = (IMPORTS.matches(old) or OUTPUTS.matches(old)) and not old.edited(text).declarations
    return FileChange(path, hcl.encode(old.text), None if is_spent else hcl.encode(text))


def _uncommitted(history: History, files: list[FileChange]) -> list[Obstacle]:
    """An obstacle for each uncommitted edit in a module that changes, since it would get mixed with the rollback."""
    modified, untracked = history.uncommitted()
    paths, folders = {file.path for file in files}, {file.path.parent for file in files}
    found = {path for path in modified if path.parent in folders and is_config_file(path.name)}
    found |= paths & (modified | untracked)
    return [Obstacle(path, None, "uncommitted", "it has changes that are not committed") for path in sorted(found)]
