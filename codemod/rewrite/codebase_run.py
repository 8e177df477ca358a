"""Works out the migration of all that a search has found. Writes nothing.

The folders are migrated on several cores. Then shared files are settled, and roots get the imports for their modules.
The code that migrates a folder is imported late, because a run that finds nothing does not need it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from ..graphs import linked_groups
from ..hcl import lalr
from ..terraform.reading import Codebase, InputError, Scan
from ..terraform.search.disk import is_config_file
from ..workers import map_in_processes
from .exemptions import generated_holds
from .options import Options
from .outcome import ChangeSet, Failure, FileChange, NotRead, Outcome, merged, merged_where_files_overlap
from .selection import Selection

if TYPE_CHECKING:
    from .handover.takeover import Reach
    from .module_run import FolderRun

T = TypeVar("T")

_FOLDERS_PER_PROCESS = 6  # With fewer, starting a worker costs more than it saves.
_FOLDERS_PER_BATCH = 4


class Inspector(Protocol[T]):
    """Another analysis of each folder. It runs in the worker that migrates the folder, so both parse it once."""

    def look_at(self, folder: Path) -> T: ...

    def keep(self, found: T) -> None:
        """Receives, in the main process, what `look_at` returned in a worker."""


def migrate_scans(
    scans: Sequence[Scan],
    selection: Selection,
    options: Options,
    writing: bool,
    inspect: Callable[[Codebase], Inspector[Any]] | None,
) -> Outcome:
    """Migrates the selected folders that the scans have marked. `run.migrate` explains the last two arguments."""
    codebases, outcome = list(map(Codebase, scans)), Outcome()
    try:
        outcome.not_read = _not_read(codebases, selection)
    except InputError as error:
        return Outcome(failures=[Failure(*error.args)])
    for codebase in codebases:
        inspector = inspect(codebase) if inspect else None
        errors = [e for e in codebase.scan.errors if selection.covers(e.path)]
        if folders := _folders_to_migrate(codebase, selection):
            runs = _run_folders(codebase, folders, selection, options, writing, errors, inspector)
            outcome.change_sets += _change_sets_of(codebase, selection, runs, errors)
            outcome.holds += [hold for run in runs for hold in run.holds]
            outcome.ignored += sum(run.ignored for run in runs)
        outcome.holds += generated_holds(codebase, selection, options)
        outcome.failures += dict.fromkeys(Failure(*error.args) for error in errors)
        if codebase.scan.may_have_downloads:
            from .downloaded import downloaded_constructs  # Most runs never need it.

            found = downloaded_constructs(codebase, selection, options, outcome.unread_downloads)
            outcome.downloaded += dict.fromkeys(found)
    outcome.holds.sort(key=lambda hold: (hold.path, hold.line))
    outcome.failures.sort(key=lambda failure: (failure.path, failure.line or 0, failure.message))
    return outcome


def _not_read(codebases: Sequence[Codebase], selection: Selection) -> list[NotRead]:
    """The selected folders of generated or vendored code that the scan could not see.

    A git-ignored folder that was given as a path is not among them, because it has a scan of its own.
    """
    tops = [codebase.scan.top for codebase in codebases if codebase.scan.folders]
    return [
        NotRead(folder, reason)
        for folder, reason in dict.fromkeys(copy for codebase in codebases for copy in codebase.copies.not_read)
        if selection.includes(folder) and not selection.excludes(folder) and folder not in tops
    ]


def _folders_to_migrate(codebase: Codebase, selection: Selection) -> list[Path]:
    marked = {Path(folder): files for folder, files in codebase.scan.marked.items()}
    return [
        folder
        for folder, files in sorted(marked.items())
        if selection.includes(folder) and not codebase.only_lends_files(folder)
        if not all(selection.excludes(Path(file)) for file in files)
    ]


def _run_folders(
    codebase: Codebase,
    pending: list[Path],
    selection: Selection,
    options: Options,
    writing: bool,
    errors: list[InputError],
    inspector: Inspector[Any] | None,
) -> list[FolderRun]:
    """Migrates the pending folders, and adds to `errors` why any could not be migrated.

    A shared file is edited only if all its modules want the same edit. Otherwise they run again without it. So does a
    module that would hand over to a folder which has failed.
    """
    from .handover.takeover import Reach

    # What is loaded before the workers start is loaded once for them all.
    import_module(".module_run", __package__)
    lalr.load_if_cached()
    runs: dict[Path, FolderRun] = {}
    frozen: set[Path] = set()
    failed: set[Path] = set()
    while pending:
        attempt = partial(_attempt, codebase, Reach(selection, failed), frozen, options, writing)
        job = partial(_run_batch, inspector, attempt)
        done = map_in_processes(job, _batches(codebase, pending), len(pending) // _FOLDERS_PER_PROCESS)
        results = dict(chain(*done))
        for folder in pending:
            result, found = results[folder]
            if inspector:
                inspector.keep(found)
            runs.pop(folder, None)
            if isinstance(result, InputError):
                errors.append(result)
                failed.add(folder)
            else:
                runs[folder] = result
        inspector = None  # It has seen every folder.
        disputed = _disputed_files(codebase, runs) - frozen
        frozen |= disputed
        pending = [
            folder
            for folder, run in runs.items()
            if any(file.path in disputed for file in run.change_set.files)
            or any(root_import.folders & failed for root_import in run.root_imports)
        ]
    return [run for _, run in sorted(runs.items())]


def _change_sets_of(
    codebase: Codebase, selection: Selection, runs: Sequence[FolderRun], errors: list[InputError]
) -> list[ChangeSet]:
    """Writes out the hand-overs, and groups the changes: a module goes with every folder that it hands over to."""
    from .handover.from_root import import_from_roots

    changes: dict[Path, dict[Path, FileChange]] = defaultdict(dict)  # By folder, then by file
    for file in (file for run in runs for file in run.change_set.files):
        changes[file.path.parent][file.path] = file
    change_sets = [run.change_set for run in runs if run.change_set.files and not run.root_imports]
    abandoned = set[Path]()
    for group in _sharing_folders([run for run in runs if run.root_imports]):
        codebase.shed_memory()
        change_set = merged([run.change_set for run in group])
        root_imports = [root_import for run in group for root_import in run.root_imports]
        try:
            added = import_from_roots(codebase, selection, changes, root_imports)
        except InputError as error:
            errors.append(error)
            abandoned.update(change_set.folders)
        else:
            for file in added.files:
                changes[file.path.parent][file.path] = file
            change_set = merged([change_set, added])
        change_sets.append(change_set)
    latest = [
        change_set._replace(files=tuple(changes[file.path.parent][file.path] for file in change_set.files))
        for change_set in sorted(change_sets, key=lambda change_set: change_set.folders[0])
    ]
    return [change_set for change_set in merged_where_files_overlap(latest) if abandoned.isdisjoint(change_set.folders)]


def _sharing_folders(runs: Sequence[FolderRun]) -> list[list[FolderRun]]:
    """Groups the runs whose hand-overs meet in a folder, so that a root of many modules is edited once."""
    groups = linked_groups(
        [folder for root_import in run.root_imports for folder in root_import.folders] for run in runs
    )
    return [[runs[position] for position in sorted(group)] for group in sorted(groups, key=min)]


def _batches(codebase: Codebase, folders: Sequence[Path]) -> list[list[Path]]:
    """Groups the folders for the processes, the largest first so that all finish together.

    A folder goes with those below it, so that one process loads what they have in common.
    """
    batches: list[list[Path]] = []
    for folder in sorted(folders):
        if batches and len(batches[-1]) < _FOLDERS_PER_BATCH and folder.is_relative_to(batches[-1][0]):
            batches[-1].append(folder)
        else:
            batches.append([folder])
    return sorted(batches, key=lambda batch: sum(map(codebase.scan.file_count, batch)), reverse=True)


def _run_batch(
    inspector: Inspector[Any] | None, attempt: Callable[[Path], T], folders: Sequence[Path]
) -> list[tuple[Path, tuple[T, Any]]]:
    """Each folder, with the result of migrating it and what the inspector finds there."""
    return [(folder, (attempt(folder), inspector.look_at(folder) if inspector else None)) for folder in folders]


def _attempt(
    codebase: Codebase, reach: Reach, frozen: set[Path], options: Options, writing: bool, folder: Path
) -> FolderRun | InputError:
    """Migrates one folder. An error is returned and not raised, so that the other folders go on."""
    from .module_run import run_folder

    codebase.shed_memory()
    try:
        return run_folder(codebase, folder, reach, frozen, options, writing)
    except InputError as error:
        return error
    except RecursionError:
        return InputError(folder, "its locals and variables refer to one another too deeply to follow")


def _disputed_files(codebase: Codebase, runs: dict[Path, FolderRun]) -> set[Path]:
    """The shared files that would be edited differently by the modules, or the two engines, that read them."""
    wishes: dict[Path, dict[Path, bytes | None]] = defaultdict(dict)
    for folder, run in runs.items():
        for file in run.change_set.files:
            wishes[file.path][folder] = file.after
    disputed = {path for run in runs.values() for path in run.disputed}
    for path, by_folder in wishes.items():
        sharers = {Path(link).parent for link in codebase.scan.links.get(str(path), ())}
        if sharers and is_config_file(path.name) and not codebase.only_lends_files(path.parent):
            sharers.add(path.parent)
        if len({by_folder.get(folder) for folder in (*sharers, *by_folder)}) > 1:
            disputed.add(path)
    return disputed
