"""Works out the deletion of the import blocks that this tool wrote, and of the blocks that served them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ...iam.own_blocks import OUTPUT_PREFIX
from ...notes import Note
from ...terraform.reading import Codebase, InputError, Search, SourceFile
from ..options import Options
from ..outcome import ChangeSet, Failure, FileChange, Outcome, merged_where_files_overlap
from ..selection import Selection
from .added_files import OUTPUTS, TEMPORARY_FILES, without_temporary_blocks


def clean_up(paths: Sequence[Path], options: Options) -> Outcome:
    selection, outcome = Selection(paths, options), Outcome()
    try:
        scans = selection.scans(Search([kind.marker.encode() for kind in TEMPORARY_FILES]))
    except InputError as error:
        return Outcome(failures=[Failure(*error.args)])
    for codebase in map(Codebase, scans):
        outcome.failures += (Failure(*error.args) for error in codebase.scan.errors if selection.covers(error.path))
        deletions: dict[Path, FileChange] = {}
        files_of_outputs = []
        for path in sorted(Path(file) for files in codebase.scan.marked.values() for file in files):
            if selection.covers(path) and not path.is_symlink():
                try:
                    file = SourceFile(path, codebase.read(path))
                    if change := without_temporary_blocks(file):
                        deletions[path] = change
                    if OUTPUTS.matches(file):
                        files_of_outputs.append(path)
                except InputError as error:
                    outcome.failures.append(Failure(*error.args))
        change_sets = [
            ChangeSet.of_files([change]) for path, change in deletions.items() if path not in files_of_outputs
        ]
        for path in files_of_outputs:
            try:
                change_sets.append(_deleting_outputs(codebase, path, deletions))
            except InputError as error:
                outcome.failures.append(Failure(*error.args))
        outcome.change_sets += merged_where_files_overlap(change_sets)
    return outcome


def _deleting_outputs(codebase: Codebase, path: Path, deletions: dict[Path, FileChange]) -> ChangeSet:
    """Delete a file of outputs together with the blocks that read it. If one of those stays, so does the file."""
    readers = list(_readers_of_outputs(codebase, path.parent))
    if any(reader not in deletions for reader in readers):
        note = Note(
            "tidy", path, "import blocks that are staying may read it. Run `cleanup` on paths that include their root."
        )
        return ChangeSet((path.parent,), (), notes=(note,))
    # The outputs of a module in between can go too: any root that reads them is among `readers`.
    return ChangeSet.of_files([deletions[file] for file in (*readers, path)])


def _readers_of_outputs(codebase: Codebase, folder: Path) -> Iterator[Path]:
    """Our temporary files in the callers of a module, direct or not, that read one of our outputs."""
    callers = {call.caller.folder for call in codebase.calls_above(folder)}
    units = {unit.folder for caller in callers for unit in codebase.terragrunt_units(caller)}
    for above in sorted(callers | units):
        marked = map(Path, codebase.scan.marked.get(str(above), ()))
        yield from (path for path in marked if f".{OUTPUT_PREFIX}" in codebase.read(path))
