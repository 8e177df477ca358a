"""The files that `imports --write` and `plan` write in a root module or a Terragrunt unit."""

import os
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from .. import hcl
from ..expressions import fingerprint
from ..migration.blocks import import_text
from ..migration.rollback_blocks import forgetting_blocks
from ..rewrite.handover.added_files import IMPORTS, REMOVALS, AddedFile, without_temporary_blocks
from ..rewrite.options import Options
from ..rewrite.outcome import FileChange
from ..rewrite.selection import Selection
from ..rewrite.writer import write_files
from ..terraform.editor import Editor
from ..terraform.engines import files_read_by
from ..terraform.reading import Codebase, InputError, Module, Search, SourceFile, is_config_file, read_bytes
from ..terraform.reading.files import ONE_PLAN_MARKER, ONE_PLAN_NAME, is_for_one_plan
from ..terraform.reading.json_syntax import JsonFile
from ..terraform.reading.terragrunt.folders import is_unit, working_folders
from ..terraform.versions.constraints import OPENTOFU, TERRAFORM
from ..verify.model import instance_keys, with_keys, without_keys
from .blocks import Blocks, Import

# A unit's file would hide one of the same name in its source.
_REMOVALS_OF_UNIT = REMOVALS._replace(name=f"{REMOVALS.name}_unit")
_FOR_ONE_PLAN = AddedFile(
    ONE_PLAN_NAME,
    ONE_PLAN_MARKER,
    "# If `tfmigrate-iam plan` is not running, it was killed: delete this file.",
)
_SWITCH = "tfmigrate_iam_plan"
SWITCH_ON = f"-var={_SWITCH}=true"
_SWITCH_BLOCK = f'variable "{_SWITCH}" {{\ntype = bool\ndefault = false\n}}'
_REFUSAL = f"Delete {_FOR_ONE_PLAN.name}.tf, which a killed run has left, and run tfmigrate-iam plan again."
# It has no default, because a plan with `-target` skips the validation. The engine's error for a missing value quotes
# the first line, and its prompt shows the description.
_REFUSING_SWITCH_BLOCK = f"""\
variable "{_SWITCH}" {{ # {_REFUSAL}
  type        = bool
  description = "{_REFUSAL}"

  validation {{
    condition     = var.{_SWITCH}
    error_message = "{_REFUSAL}"
  }}
}}"""


def codebase_around(folder: Path) -> Codebase:
    """The code of the repository that `folder`, a resolved path, is in. Raises InputError."""
    return Codebase(Selection([folder], Options()).scans(Search([]))[0])


def import_files(folder: Path, found: Blocks) -> list[FileChange]:
    """The changes that add the found blocks to the folder, apart from any that it has already. Raises InputError.

    Imports and moves go into the imports file, and `removed` blocks into a file that stays.
    """
    # Terragrunt copies a unit's files over its source, which is where the resources are declared.
    if not is_unit(folder):
        addresses = [*(wanted.address for wanted in found.imports), *(move.source for move in found.moves)]
        _require_declared(folder, _files_in(folder), addresses)

    temporary = [*(wanted.block for wanted in found.imports), *(move.moved_block for move in found.moves)]
    # The `removed` blocks come first: a `moved` block without its own would destroy the attachment.
    return [
        *_adding(_keep_file(folder), folder, [move.removed_block for move in found.moves], found.engine),
        *_adding(IMPORTS, folder, temporary, found.engine),
    ]


def _adding(kind: AddedFile, folder: Path, blocks: Sequence[str], engine: str) -> list[FileChange]:
    """The changes that add to our file of this kind those of the blocks that the engine does not find in the folder.

    If the file has a `.tofu` twin, each of the two gets the blocks that its own engine lacks.
    """
    files = _files_in(folder) if blocks else []
    has_twin = any(file.path.suffix == ".tofu" and kind.matches(file) for file in files)
    changes = []
    for suffix, reader in {".tf": TERRAFORM, ".tofu": OPENTOFU}.items() if has_twin else [(".tf", engine)]:
        if lacking := _lacking(blocks, files_read_by(reader, files)):
            changes.append(kind.with_blocks(folder, files, lacking, suffix))
    return changes


def blocks_for_one_plan(imports: Collection[Import], others: Sequence[str], has_import_for_each: bool) -> list[str]:
    """The blocks, written so that they act only in a plan with `SWITCH_ON`, even if a kill leaves their file behind.

    `moved` and `removed` blocks, which are the `others`, cannot be switched off. Nor can an import block before it had
    `for_each`. With any of those, the variable fails every other plan.
    """
    if not imports and not others:
        return []
    if not has_import_for_each:
        return [_REFUSING_SWITCH_BLOCK, *(wanted.block for wanted in imports), *others]
    return [_REFUSING_SWITCH_BLOCK if others else _SWITCH_BLOCK, *_switched_imports(imports), *others]


def _switched_imports(imports: Iterable[Import]) -> list[str]:
    """One block for each resource, with no instances unless the variable is set.

    import {
      for_each = { for position, instance in [
        { id = "app:read", key0 = "blue" },
      ] : position => instance if var.tfmigrate_iam_plan }

      to = module.team[each.value.key0].aws_iam_role_policy.read
      id = each.value.id
    }
    """
    by_resource: dict[str, list[Import]] = defaultdict(list)  # Terraform 1.16.0 honours one block for each.
    for wanted in imports:
        by_resource[without_keys(wanted.address)].append(wanted)
    blocks = []
    for instances in by_resource.values():
        names = [f"key{position}" for position in range(len(instance_keys(instances[0].address)))]
        rows = ""
        for address, import_id in instances:
            fields = zip(("id", *names), (hcl.quote(import_id), *instance_keys(address)), strict=True)
            rows += f"{{ {', '.join(f'{name} = {value}' for name, value in fields)} }},\n"
        for_each = f"{{ for position, instance in [\n{rows}] : position => instance if var.{_SWITCH} }}"
        target = with_keys(instances[0].address, (f"each.value.{name}" for name in names))
        blocks.append(import_text(target, "each.value.id", for_each))
    return blocks


class PlanningFolder:
    """The folder in which `plan` runs. Whatever changes in it is undone, unless `keep` is called.

    Its methods raise InputError.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._originals: dict[Path, bytes | None] = {}
        self._lasting: set[Path] = set()  # The files whose changes `keep` keeps

    @contextmanager
    def in_use(self) -> Iterator[None]:
        with _locked(self.path):
            try:
                self._delete_file_for_one_plan()  # A run that was killed has left it.
                yield
            finally:
                self._undo()

    def write_for_one_plan(self, blocks: Sequence[str]) -> None:
        self._delete_file_for_one_plan()
        if blocks:
            self._change([_FOR_ONE_PLAN.with_blocks(self.path, [], blocks, ".tf")])

    def lacking(self, blocks: Sequence[str], engine: str) -> list[str]:
        """Those of the blocks that the engine does not find in the folder."""
        return _lacking(blocks, files_read_by(engine, _files_in(self.path))) if blocks else []

    def removed_addresses(self) -> set[str]:
        """The addresses in the `removed` blocks of `iam_migration_keep.tf`."""
        return set(forgetting_blocks(Module(self.path, self._marked(REMOVALS))))

    def delete_removed_blocks(self, addresses: set[str]) -> None:
        self._change([_without_removed_blocks(file, addresses) for file in self._marked(REMOVALS)], is_lasting=True)

    def set_imports_aside(self) -> bool:
        """Take out the import blocks that `rewrite` wrote, until the run ends. Returns whether there were any."""
        changes = list(filter(None, map(without_temporary_blocks, self._marked(IMPORTS))))
        self._change(changes)
        return bool(changes)

    def add_removed_blocks(self, blocks: Sequence[str], engine: str) -> None:
        self._change(_adding(_keep_file(self.path), self.path, blocks, engine), is_lasting=True)

    def keep(self) -> list[FileChange]:
        """Keep the changes to `removed` blocks, and return them."""
        changes = (FileChange(path, self._originals.pop(path), _content(path)) for path in sorted(self._lasting))
        return [change for change in changes if change.before != change.after]

    def _undo(self) -> None:
        self._delete_file_for_one_plan()
        changes = (FileChange(path, _content(path), original) for path, original in self._originals.items())
        self._change([change for change in changes if change.before != change.after])

    def _delete_file_for_one_plan(self) -> None:
        for folder in (self.path, *working_folders(self.path)):  # Terragrunt has copied it into its cache.
            for path in folder.glob(f"{_FOR_ONE_PLAN.name}*.tf"):
                if is_for_one_plan(path.name, hcl.decode(read_bytes(path))):
                    path.unlink()

    def _marked(self, kind: AddedFile) -> list[SourceFile]:
        return [file for file in _files_in(self.path) if kind.matches(file) and not file.path.is_symlink()]

    def _change(self, changes: Sequence[FileChange], is_lasting: bool = False) -> None:
        self._lasting.update(change.path for change in changes if is_lasting)
        for change in changes:
            self._originals.setdefault(change.path, change.before)
            write_files([change])


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Refuse a second run in the folder. The lock is on the folder itself, so it leaves no file, even after a kill."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # Some network file systems cannot lock a folder.
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(folder, "another `tfmigrate-iam plan` is running here. Wait for it.") from None
        yield
    finally:
        os.close(descriptor)


def _content(path: Path) -> bytes | None:
    return read_bytes(path) if path.exists() else None


def _keep_file(folder: Path) -> AddedFile:
    """The kind of file that holds the folder's `removed` blocks."""
    return _REMOVALS_OF_UNIT if is_unit(folder) else REMOVALS


def _files_in(folder: Path) -> list[SourceFile]:
    """The folder's code as it is now, without the file for one plan."""
    paths = sorted(path for path in folder.iterdir() if is_config_file(path.name) and path.is_file())
    files = ((JsonFile if path.suffix == ".json" else SourceFile)(path, hcl.decode(read_bytes(path))) for path in paths)
    return [file for file in files if not _FOR_ONE_PLAN.matches(file)]


def _without_removed_blocks(file: SourceFile, addresses: set[str]) -> FileChange:
    """Delete the `removed` blocks for those addresses with their comments, and the file if nothing else is in it."""
    editor = Editor(Module(file.path.parent, [file]))
    for address, block in forgetting_blocks(editor.module).items():
        if address in addresses:
            editor.take_out(block)
    rest = editor.apply().files[0].text
    is_empty = rest.removeprefix("\ufeff").split() == REMOVALS.header.split()
    return FileChange(file.path, hcl.encode(file.text), None if is_empty else hcl.encode(rest))


def _require_declared(folder: Path, files: Sequence[SourceFile], addresses: Sequence[str]) -> None:
    """Refuse a folder that lacks the resources, or the module calls that hold them: it is not the plan's."""
    declared = {declaration.address for file in files for declaration in file.declarations}
    for address in addresses:
        needed = ".".join(address.partition("[")[0].split(".")[:2])
        if needed not in declared:
            raise InputError(folder, f"does not declare {needed}. Name the plan's root module or unit with --chdir.")


def _lacking(blocks: Sequence[str], files: Sequence[SourceFile]) -> list[str]:
    """The `import`, `moved` and `removed` blocks for whose address the files have no block of that type."""
    declarations = (found for file in files for found in file.declarations)
    present = {_subject(found.block) for found in declarations if found.type in ("import", "moved", "removed")}
    subjects = {block: _subject(hcl.parse(block).blocks()[0]) for block in blocks}
    return [block for block, (*about, key) in subjects.items() if not present & {(*about, key), (*about, None)}]


def _subject(block: hcl.Block) -> tuple[str, str, str | None]:
    """A block's type, the resource that it is about, and its instance key. None stands for all instances."""
    named = block.attribute("to" if block.type == "import" else "from")
    address = fingerprint(named.value) if named else ""
    last = named.value.steps[-1] if named and isinstance(named.value, hcl.Traversal) else None
    if not isinstance(last, hcl.Index):
        return block.type, address, ""
    key = fingerprint(last.key)
    return block.type, address.removesuffix(f"[{key}]"), None if block.attribute("for_each") else key
