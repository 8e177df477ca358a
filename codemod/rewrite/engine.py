"""Works out the migration of everything under some paths. Writes nothing."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from .. import hcl
from ..rules import SEARCH
from ..rules.holds import REMEDIES
from ..terraform.files import InputError, SourceFile, is_config_file
from ..terraform.repository import Repository
from .folder_run import FolderRun, run_folder
from .options import RULE_NAMES, Options
from .outcome import ChangeSet, Failure, Hold, Outcome
from .selection import Selection
from .workers import map_in_processes
from .writer import INCOMPLETE_NAME

_GENERATED = (
    r'resource\s+\\?"?aws_iam_policy_attachment\b',
    r'(?m)^\s*(?:dynamic\s+\\?"?)?inline_policy\\?"?\s*\{',
    r"\bmanaged_policy_arns\s*=",
)


def migrate(paths: Sequence[Path], options: Options, writing: bool = False) -> Outcome:
    """Pass `writing` if the outcome will be written: holds then give their lines as they will be afterwards."""
    selection, outcome = Selection(paths, options), Outcome()
    try:
        repositories = selection.repositories(SEARCH._replace(file_name=INCOMPLETE_NAME))
    except InputError as error:
        return Outcome(failures=[Failure(*error.args)])
    for repository in repositories:
        errors = [
            e for e in repository.scan.errors if selection.includes(e.path.parent) and not selection.excludes(e.path)
        ]
        runs = _run_folders(repository, selection, options, writing, errors)
        outcome.change_sets += _joined([run.change_set for run in runs if run.change_set.files])
        outcome.holds += [hold for run in runs for hold in run.holds]
        outcome.holds += _generated_holds(repository, selection, options)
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
        if selection.includes(folder) and not _only_lends_files(repository, folder)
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
        results = map_in_processes(attempt, pending) if options.parallel else map(attempt, pending)
        for folder, result in zip(pending, results, strict=True):
            runs.pop(folder, None)
            if isinstance(result, InputError):
                errors.append(result)
            else:
                runs[folder] = result
        disputed = _disputed(repository, runs) - frozen
        frozen |= disputed
        pending = [
            folder for folder, run in runs.items() if any(file.path in disputed for file in run.change_set.files)
        ]
    return [run for _, run in sorted(runs.items())]


def _only_lends_files(repository: Repository, folder: Path) -> bool:
    """A folder of files that other modules link to is no module itself."""
    links = repository.scan.links
    if not links or str(folder) in repository.scan.callers or not os.path.isdir(folder):
        return False
    own = [str(folder / name) for name in os.listdir(folder) if is_config_file(name)]
    return all(path in links for path in own)


def _disputed(repository: Repository, runs: dict[Path, FolderRun]) -> set[Path]:
    wishes: dict[Path, dict[Path, bytes | None]] = defaultdict(dict)
    for folder, run in runs.items():
        for file in run.change_set.files:
            wishes[file.path][folder] = file.after
    disputed = {path for run in runs.values() for path in run.disputed}
    for path, by_folder in wishes.items():
        sharers = {Path(link).parent for link in repository.scan.links.get(str(path), ())}
        if sharers and is_config_file(path.name) and not _only_lends_files(repository, path.parent):
            sharers.add(path.parent)
        if len({by_folder.get(folder) for folder in (*sharers, *by_folder)}) > 1:
            disputed.add(path)
    return disputed


def _joined(change_sets: Sequence[ChangeSet]) -> list[ChangeSet]:
    """Modules that edit a file together are written together."""
    groups: dict[int, ChangeSet] = {}
    group_of: dict[Path, int] = {}
    for number, change_set in enumerate(change_sets):
        earlier = sorted({group_of[file.path] for file in change_set.files if file.path in group_of})
        members = [*(groups.pop(each) for each in earlier), change_set]
        groups[number] = ChangeSet(
            *(tuple(dict.fromkeys(x for part in parts for x in part)) for parts in zip(*members, strict=True))
        )
        group_of |= dict.fromkeys((file.path for file in groups[number].files), number)
    return list(groups.values())


def _generated_holds(repository: Repository, selection: Selection, options: Options) -> Iterator[Hold]:
    """Constructs in the `generate` blocks of Terragrunt."""
    for path in map(Path, repository.scan.marked_terragrunt):
        if not selection.includes(path.parent) or selection.excludes(path):
            continue
        file = SourceFile(path, repository.read(path))
        try:
            outlines = [outline for outline in hcl.skim(file.text) if outline.type == "generate"]
        except hcl.ParseError:
            continue  # Many tools use the .hcl suffix.
        for outline in outlines:
            text = file.text[outline.start : outline.end]
            for rule, pattern in zip(RULE_NAMES, _GENERATED, strict=True):
                for match in (
                    re.finditer(pattern, text) if rule in options.rules and "tfmigrate-iam: ignore" not in text else ()
                ):
                    address, line = ".".join(["generate", *outline.labels]), file.line_at(outline.start + match.end())
                    yield Hold(rule, path, line, address, "generated", "Terragrunt generates it", REMEDIES["generated"])
