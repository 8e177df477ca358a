"""Writes the hand-over from the root: outputs on the way up, and import, moved and removed blocks at the top.

It runs after every module has had its own run, and edits what those runs left.
"""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ... import hcl
from ...expressions import Code, bracketed, branch, embedded
from ...iam.catalog import OLD_ATTACHMENT
from ...iam.own_blocks import OUTPUT_PREFIX
from ...migration import Identity, Labels, import_block, moved_block, output_block, removed_block
from ...migration.blocks import import_text
from ...migration.repetition import over_instances
from ...notes import Note
from ...terraform.addresses import only_forgets
from ...terraform.analysis import Repetition
from ...terraform.analysis.instances import CallInstances
from ...terraform.analysis.routes import instance_addresses
from ...terraform.editor import Editor
from ...terraform.reading import Codebase, MetaArgument, Module, SourceFile, is_config_file
from ...terraform.versions.constraints import Need
from ..check import check
from ..outcome import ChangeSet, FileChange, checksums
from ..selection import Selection
from ..versions import IMPORTS_NEED, raise_floors
from .added_files import IMPORTS, OUTPUTS, REMOVALS, AddedFile
from .moves import label_in_root
from .takeover import ImportRoute, note_on_tests

ChangesByFolder = Mapping[Path, Mapping[Path, FileChange]]  # By folder, then by file
_REMOVED_COMMENT = "Forgets an old resource that was moved out of the module."


class RootImport(NamedTuple):
    """One migration that roots import on behalf of its module."""

    grants: tuple[Identity, ...]
    forgotten: str | None  # The address of the old attachment, if it is one
    needs: tuple[Need, ...]  # For a `removed` block
    routes: tuple[ImportRoute, ...]

    @property
    def folders(self) -> set[Path]:
        return {folder for route in self.routes for folder in (route.place, *route.modules)}


def import_from_roots(
    codebase: Codebase, selection: Selection, earlier: ChangesByFolder, root_imports: Sequence[RootImport]
) -> ChangeSet:
    """The outputs and the import, `moved` and `removed` blocks with which roots import for their modules.

    They are made on top of the `earlier` changes. Raises InputError.
    """
    drafts = _Drafts(codebase, selection, earlier)
    edits = _RootEdits(codebase, drafts)
    for root_import in root_imports:
        edits.add(root_import)
    notes = edits.finish()
    folders = sorted({folder for root_import in root_imports for folder in root_import.folders})
    read = checksums(file for folder in folders for file in codebase.files(folder))
    return ChangeSet(tuple(folders), tuple(drafts.changes), notes=tuple(notes), read=read)


class _Drafts:
    """The files of several modules as the run has left them so far. Nothing is on the disk yet."""

    def __init__(self, codebase: Codebase, selection: Selection, earlier: ChangesByFolder) -> None:
        self._codebase, self._selection, self._earlier = codebase, selection, earlier
        self._own: dict[Path, dict[Path, FileChange]] = defaultdict(dict)

    @property
    def changes(self) -> list[FileChange]:
        """The files that the hand-over has changed, each compared with the file on the disk."""
        return [change for changes in self._own.values() for change in changes.values()]

    def _changes_in(self, folder: Path) -> dict[Path, FileChange]:
        return {**self._earlier.get(folder, {}), **self._own[folder]}

    def module(self, folder: Path) -> Module:
        """The module, with the files of both engines. A file that is shared or excluded is locked against edits."""
        files = {file.path: file for file in self._codebase.files(folder)}
        for path, _, after in self._changes_in(folder).values():
            if after is not None and is_config_file(path.name):
                files[path] = SourceFile(path, hcl.decode(after))
        return Module(folder, [self._locked(file) for file in files.values()])

    def _locked(self, file: SourceFile) -> SourceFile:
        if self._selection.excludes(file.path):
            return file.as_read_only("excluded")
        is_shared = os.path.islink(file.path) or str(file.path) in self._codebase.scan.links
        return file.as_read_only("shared") if is_shared and not file.read_only else file

    def put(self, edited: Module) -> None:
        """Checks an edited copy of a module from `self.module`, and records its changes. Raises InputError."""
        pairs = list(zip(self.module(edited.folder).files, edited.files, strict=True))
        if changed := [(old, new) for old, new in pairs if old.text != new.text]:
            before, after = (Module(edited.folder, files) for files in zip(*changed, strict=True))
            check(before, after, {})
        for old, new in changed:
            self._keep(FileChange(old.path, hcl.encode(old.text), hcl.encode(new.text)))

    def add_blocks(self, folder: Path, kind: AddedFile, blocks: Sequence[str]) -> None:
        """Add blocks to the folder's file of that kind. Raises InputError."""
        if not blocks:
            return
        files = [file for file in self.module(folder).files if not file.read_only]
        for change in kind.for_both_engines(folder, files, blocks):
            SourceFile(change.path, hcl.decode(change.after or b"")).validate()
            self._keep(change)

    def _keep(self, change: FileChange) -> None:
        folder = change.path.parent
        previous = self._changes_in(folder).get(change.path, change)
        self._own[folder][change.path] = change._replace(before=previous.before)


class _RootEdits:
    """Gathers the blocks of all hand-overs, so that `finish` can edit each module once."""

    def __init__(self, codebase: Codebase, drafts: _Drafts) -> None:
        self._codebase, self._drafts = codebase, drafts
        self._labels: dict[Path, Labels] = {}
        self._output_names: dict[tuple[Path, Code], str] = {}  # By module and value, since routes share their ends
        self._outputs: dict[Path, list[str]] = defaultdict(list)
        self._imports: dict[Path, list[str]] = defaultdict(list)
        self._targets: dict[tuple[Path, str], str] = {}  # By top module and old address: where that moves to
        self._reused: set[tuple[Path, str]] = set()  # Targets that have a `removed` block already
        self._to_forget: dict[Path, dict[str, list[str]]] = defaultdict(dict)  # The targets by top module and call
        self._needs: dict[Path, set[Need]] = defaultdict(set)

    def add(self, root_import: RootImport) -> None:
        calls = _calls_for_all_routes(root_import.routes)
        for route in root_import.routes:
            self._needs[route.modules[0]].update(IMPORTS_NEED)
            self._imports[route.place] += [self._import(route, grant, calls) for grant in root_import.grants]
            if root_import.forgotten and route.is_awaited and route.calls:
                self._needs[route.modules[0]].update(root_import.needs)
                self._imports[route.place] += self._moves(route, root_import.forgotten)

    def _import(self, route: ImportRoute, grant: Identity, shared: dict[tuple[Path, str], CallInstances]) -> str:
        """The root's import block for a grant. Also adds the outputs that pass its IDs up the route."""
        if not route.calls:
            return import_block(grant)  # The top module of a Terragrunt unit declares it.
        name, ids = grant.address.removeprefix("aws_iam_").replace(".", "_"), _ids_of_resource(grant)
        for depth, call in reversed(list(enumerate(route.calls))):
            output = self._output(route.modules[depth + 1], name, ids)
            ids = _ids_of_call(shared[route.modules[depth], call.address] if depth else call, output)
            name = f"{call.address.removeprefix('module.')}_{name}"
        path = [*((call.address, call.meta_argument) for call in route.calls), (grant.address, grant.meta_argument)]
        return _import_into_module(path, ids)

    def _output(self, folder: Path, name: str, value: Code) -> str:
        if (folder, value) not in self._output_names:
            self._output_names[folder, value] = label = self._claim(folder, "output", OUTPUT_PREFIX + name)
            self._outputs[folder].append(output_block(label, value))
        return self._output_names[folder, value]

    def _moves(self, route: ImportRoute, address: str) -> Iterator[str]:
        """A `moved` block for each instance of the module, which takes the old attachment up to the top module."""
        top = route.modules[0]
        for source in instance_addresses(route.calls, address):
            if (top, source) not in self._targets:  # Terragrunt units share their top module and its `removed` blocks.
                self._targets[top, source] = self._new_target(top, route.calls[0].address, source)
            yield moved_block(source, self._targets[top, source])

    def _new_target(self, top: Path, call: str, source: str) -> str:
        """The address in the top module to which `source` moves. It reuses one that a rollback has left forgotten."""
        label = label_in_root(source) or "old"
        target = f"{OLD_ATTACHMENT}.{label}"
        if (top, target) not in self._reused and _is_only_forgotten(self._codebase.module(top), target):
            self._reused.add((top, target))
        else:
            target = f"{OLD_ATTACHMENT}.{self._claim(top, OLD_ATTACHMENT, label)}"
            self._to_forget[top].setdefault(call, []).append(target)
        return target

    def _claim(self, folder: Path, type: str, label: str) -> str:
        if folder not in self._labels:
            self._labels[folder] = Labels(self._codebase, self._drafts.module(folder))
        return self._labels[folder].claim(type, label)

    def finish(self) -> list[Note]:
        notes = []
        for top, needs in self._needs.items():
            self._add_removed_blocks(top)
            module, floor_notes = raise_floors(self._codebase, self._drafts.module(top), needs)
            self._drafts.put(module)
            notes += floor_notes + (note_on_tests(self._codebase, top) if top in self._imports else [])
        for kind, blocks_by_folder in ((OUTPUTS, self._outputs), (IMPORTS, self._imports)):
            for folder, blocks in blocks_by_folder.items():
                self._drafts.add_blocks(folder, kind, blocks)
        return notes

    def _add_removed_blocks(self, top: Path) -> None:
        """Put `removed` blocks after the module call if possible: a new file could be left out of the commit."""
        module, for_own_file = self._drafts.module(top), []
        editor = Editor(module)
        for address, targets in self._to_forget[top].items():
            blocks = [removed_block(target, _REMOVED_COMMENT) for target in targets]
            call = module.declared(address)
            if call and not call.file.read_only:
                editor.insert_after(call, blocks)
            else:
                for_own_file += blocks
        self._drafts.put(editor.apply())
        self._drafts.add_blocks(top, REMOVALS, for_own_file)


def _is_only_forgotten(module: Module, address: str) -> bool:
    """Whether a `removed` block that destroys nothing is all that names the address, as after a rollback."""
    blocks = module.mentions(address)
    return bool(blocks) and all(map(only_forgets, blocks))


def _calls_for_all_routes(routes: Sequence[ImportRoute]) -> dict[tuple[Path, str], CallInstances]:
    """The instances of each call on any route. A module in the middle has one output, which must serve all roots."""
    merged: dict[tuple[Path, str], CallInstances] = {}
    for route in routes:
        for folder, call in zip(route.modules, route.calls, strict=False):
            other = merged.setdefault((folder, call.address), call)
            if other != call:
                keys = tuple(dict.fromkeys((*other.keys, *call.keys)))
                merged[folder, call.address] = call._replace(keys=keys, is_certain=False)
    return merged


# Import IDs on their way up. An output of the child gives a resource's import ID. Each level that repeats, the
# resource's own or a call's, wraps the value from below: in a list for `count` and `enabled`, in a map for `for_each`.


def _ids_of_resource(identity: Identity) -> Code:
    """The expression for a resource's import ID, or for a list or map of them if it repeats.

    For example `{ for item_key, item in var.users : item_key => "${item}/${var.arn}" }`.
    """
    if identity.meta_argument is None:
        return identity.import_id
    if identity.meta_argument == "enabled":
        return Code(f"{branch(identity.repetition)} ? [{embedded(identity.import_id)}] : []")
    return over_instances(Repetition(identity.meta_argument, identity.repetition), identity.import_id)


def _ids_of_call(call: CallInstances, output: str) -> Code:
    """The expression that collects an output from each instance of a module call.

    For example `[module.team[0].ids, module.team[1].ids]`, or `try([module.team[0].ids], [])` if an instance may not
    exist. Every key is written out. With a computed one, Terraform would wait for the whole module, which is a cycle.
    """
    values = [f"{address}.{output}" for address in call.addresses]
    if call.meta_argument is None:
        return Code(values[0])
    if call.meta_argument == "for_each":
        entries = [f"{hcl.quote(str(key))} = {value}" for key, value in zip(call.keys, values, strict=True)]
        whole, join, parts = Code("\n".join(["{", *entries, "}"])), "merge(", [f"try({{ {e} }}, {{}})" for e in entries]
    else:
        whole, join, parts = bracketed("[", values, "]"), "concat(", [f"try([{value}], [])" for value in values]
    if call.is_certain or not parts:
        return whole
    return bracketed(join, parts, ")") if len(parts) > 1 else Code(parts[0])


def _import_into_module(path: Sequence[tuple[str, MetaArgument | None]], ids: Code) -> str:
    """One import block for all instances. `path` has the calls and then the resource, each with its meta-argument.

    import {
      for_each = { for key, id in IDS : key => { key = key, id = id } }

      to = module.team[each.value.key].aws_iam_role_policy.read
      id = each.value.id
    }
    """
    repeated = [meta_argument for _, meta_argument in path if meta_argument]
    if not repeated:
        keys, for_each, identifier = [], None, ids
    elif repeated == ["for_each"]:
        keys, for_each, identifier = ["each.key"], ids, Code("each.value")
    else:
        names = ["key"] if len(repeated) == 1 else [f"key_{number}" for number in range(1, len(repeated) + 1)]
        keys, for_each = [f"each.value.{name}" for name in names], _flattened(ids, names)
        identifier = Code("each.value.id")
    parts, unused_keys = [], iter(keys)
    for address, meta_argument in path:
        key = next(unused_keys) if meta_argument else None
        parts.append(f"{address}[{key}]" if meta_argument in ("count", "for_each") else address)
    return import_text(".".join(parts), identifier, for_each)


def _flattened(ids: Code, keys: Sequence[str]) -> Code:
    """A `for_each` that turns the nested `ids` into one map of objects, each with an ID and its key at every level.

    The keys go into the objects because a map's own keys are strings, and a `count` index must stay a number.
    """
    grant = f"{{ {', '.join(f'{name} = {name}' for name in (*keys, 'id'))} }}"
    if len(keys) == 1:
        return Code(f"{{\nfor {keys[0]}, id in {ids} :\n{keys[0]} => {grant}\n}}")
    values = [*(f"ids_{number}" for number in range(1, len(keys))), "id"]
    loops = grant
    for key, value, collection in reversed(list(zip(keys, values, [ids, *values], strict=False))):
        loops = f"[\nfor {key}, {value} in {collection} : {loops}\n]"
    return Code(f"{{\nfor position, grant in flatten({loops}) : position => grant\n}}")
