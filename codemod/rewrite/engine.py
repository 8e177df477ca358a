"""Works out the migration of everything under some paths. Writes nothing."""

from collections.abc import Sequence
from pathlib import Path

from .. import hcl
from ..rules import SEARCH
from ..terraform.files import InputError
from ..terraform.repository import Repository
from .folder_run import FolderRun, run_folder
from .generated import generated_holds
from .options import Options
from .outcome import Failure, Outcome
from .selection import Selection
from .shared_files import disputed_files, joined, only_lends_files
from .workers import in_background, map_in_processes
from .writer import INCOMPLETE_NAME


def migrate(paths: Sequence[Path], options: Options, writing: bool = False) -> Outcome:
    """Pass `writing` if the outcome will be written: holds then give their lines as they will be afterwards."""
    selection, outcome = Selection(paths, options), Outcome()
    try:
        scanned = in_background(lambda: selection.repositories(SEARCH._replace(file_name=INCOMPLETE_NAME)))
        hcl.parse("")  # Loads the parser meanwhile, and once for all workers.
        repositories = scanned()
    except InputError as error:
        return Outcome(failures=[Failure(*error.args)])
    for repository in repositories:
        errors = [e for e in repository.scan.errors if selection.covers(e.path)]
        runs = _run_folders(repository, selection, options, writing, errors)
        outcome.change_sets += joined([run.change_set for run in runs if run.change_set.files])
        outcome.holds += [hold for run in runs for hold in run.holds]
        outcome.holds += generated_holds(repository, selection, options)
        outcome.ignored += sum(run.ignored for run in runs)
        outcome.failures += dict.fromkeys(Failure(*error.args) for error in errors)
    outcome.holds.sort(key=lambda hold: (hold.path, hold.line))
    return outcome


def _run_folders(
    repository: Repository, selection: Selection, options: Options, writing: bool, errors: list[InputError]
) -> list[FolderRun]:
    """A shared file is edited only if all its modules want the same edit. Otherwise they run again without it."""
    marked = {Path(folder): files for folder, files in repository.scan.marked.items()}
    pending = [
        folder
        for folder, files in sorted(marked.items())
        if selection.includes(folder) and not only_lends_files(repository, folder)
        if not all(selection.excludes(Path(file)) for file in files)
    ]
    runs: dict[Path, FolderRun] = {}
    frozen: set[Path] = set()

    def attempt(folder: Path) -> FolderRun | InputError:
        repository.shed_memory()
        try:
            return run_folder(repository, folder, selection, frozen, options, writing)
        except InputError as error:
            return error
        except RecursionError:
            return InputError(folder, "its locals and variables refer to one another too deeply to follow")

    while pending:
        for folder, result in zip(pending, map_in_processes(attempt, pending), strict=True):
            runs.pop(folder, None)
            if isinstance(result, InputError):
                errors.append(result)
            else:
                runs[folder] = result
        disputed = disputed_files(repository, runs) - frozen
        frozen |= disputed
        pending = [
            folder for folder, run in runs.items() if any(file.path in disputed for file in run.change_set.files)
        ]
    return [run for _, run in sorted(runs.items())]
