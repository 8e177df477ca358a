"""Runs one rule over one module: the checks that all rules share, then the edits."""

import os
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from .. import hcl
from ..terraform.doubt import Doubt
from ..terraform.editor import Editor
from ..terraform.files import Declaration
from ..terraform.graph import Awaited, Reader, awaited
from ..terraform.module import Module
from ..terraform.pins import OPENTOFU, TERRAFORM, cap
from ..terraform.repository import Repository
from .hoisting import hoist_for_each
from .holds import OLD_ENGINE_REMEDY, Held
from .labels import Labels
from .opt_out import is_opted_out
from .resources import NewResource, render, render_import
from .rewiring import rewire
from .site import Change, Policy, Rule, Site

# An override of one of these changes how the role's new resources must be written.
_STRUCTURAL = {"count", "for_each", "provider", "lifecycle"}


class Migrated(NamedTuple):
    address: str
    new_addresses: tuple[str, ...]
    imports: tuple[str, ...]
    notes: tuple[str, ...]


class Result(NamedTuple):
    module: Module
    migrated: list[tuple[Declaration, Migrated]]
    held: list[tuple[Declaration, Held]]
    ignored: int


def run_rule(repository: Repository, module: Module, rule: Rule, policy: Policy) -> Result:
    found = [(declaration, items) for declaration, items in rule.find(module) if len(declaration.labels) == 2]
    in_scope = [each for each in found if each[0].file.lock not in ("ignored", "excluded")]
    wanted = [each for each in in_scope if not is_opted_out(*each)]
    result = Result(module, [], [], len(in_scope) - len(wanted))
    if not wanted:
        return result
    labels, editor, changes = Labels(module), Editor(module), []
    version_hold = None if policy.ignore_pins else _version_hold(repository, module, rule)
    overridden = {declaration.address for declaration, _ in found if declaration.file.is_override}
    readers: Awaited | None = None
    for declaration, items in wanted:
        site = Site(repository, module, policy, labels, declaration, items)
        try:
            _require_editable(site, overridden)
            if version_hold:
                raise version_hold
            change = hoist_for_each(site, rule.migrate(site))
            imported = [resource for resource in change.resources if policy.imports and _can_import(site, resource)]
            if len(imported) < len(change.resources):
                readers = readers or awaited(repository, module)
                _require_adoptable(site, change, readers)
        except Held as held:
            result.held.append((declaration, held))
            continue
        _edit(editor, declaration, change)
        changes.append(change)
        addresses = tuple(resource.address for resource in change.resources)
        migrated = Migrated(site.address, addresses, tuple(map(render_import, imported)), _notes(site, change))
        result.migrated.append((declaration, migrated))
    return result._replace(module=_connect(repository, editor.apply(), changes))


def _require_editable(site: Site, overridden: set[str]) -> None:
    file = site.declaration.file
    if file.lock == "json":
        raise Held("json", "it is written in JSON")
    for override in site.module.overrides(site.address):
        names = {item.name if isinstance(item, hcl.Attribute) else item.type for item in override.block.items}
        if site.address in overridden or names & _STRUCTURAL:
            raise Held("override", f"{override.file.path.name} overrides this resource")
    if file.lock == "shared":
        raise Held("shared-file", "its file is shared with a module that is out of reach or needs a different edit")


def _version_hold(repository: Repository, module: Module, rule: Rule) -> Held | None:
    for need in rule.needs:
        if pin := cap(repository, module, need):
            reason = f'it needs {need}, but {os.path.relpath(pin.path, module.folder)} says "{pin.text}"'
            return Held("version-cap", reason, OLD_ENGINE_REMEDY if need.subject in (TERRAFORM, OPENTOFU) else None)
    return None


def _can_import(site: Site, resource: NewResource) -> bool:
    """An import ID cannot be sensitive, and declassifying it would print it in the plan."""
    loop = resource.instances.loop
    knowledge = site.knowledge.looping(loop.key_name, loop.value_name, loop.collection) if loop else site.knowledge
    codes = list(resource.identifying_arguments.values())
    if resource.meta_argument == "count":  # It becomes a for_each, which is stricter.
        codes += [code for code in (site.outer.code, *(guard.code for guard in resource.instances.guards)) if code]
    return not any(knowledge.doubt(code) & Doubt.SENSITIVE for code in codes)


def _require_adoptable(site: Site, change: Change, readers: Awaited) -> None:
    """Without an import the plan shows a create, which delays every data source that waits for it."""
    if change.needs_import:
        raise change.needs_import
    candidates = [readers.whole_module, *(readers.transitively.get(waiter.address) for waiter in change.waiters)]
    if change.rewiring and change.rewiring.is_gone:
        candidates += [readers.directly.get(site.address), readers.transitively.get(site.address)]
    for user, _ in site.module.uses(site.address) if change.rewiring else ():
        # A data source waits for a resource that it refers to, though not for one behind a local.
        if user.declaration.type == "data" and (change.edits is None or user.declaration in change.waiters):
            candidates.append(Reader(site.module.folder, user.address))
    if reader := next(filter(None, candidates), None):
        where = (
            "" if reader.folder == site.module.folder else f" in {os.path.relpath(reader.folder, site.module.folder)}"
        )
        reason = (
            f"{reader.address}{where} waits for it. Without an import block, data sources there "
            "would be read late, and resources that use them could be replaced"
        )
        raise Held("deferred-read", reason)


def _edit(editor: Editor, declaration: Declaration, change: Change) -> None:
    blocks = [*map(render, change.resources), *change.trailer]
    if change.preamble:
        editor.insert_before(declaration, change.preamble)
    if change.edits is None:
        editor.replace(declaration, blocks)
        return
    editor.edit(declaration, change.edits)
    if blocks:
        editor.insert_after(declaration, blocks)


def _notes(site: Site, change: Change) -> tuple[str, ...]:
    assumed = ", ".join(dict.fromkeys(site.assumed))
    callers = [f"For {site.address}, callers must now pass values that make this known at plan time: {assumed}."]
    return (*change.notes, *callers * bool(assumed))


def _connect(repository: Repository, module: Module, changes: Sequence[Change]) -> Module:
    """Comes after the new blocks are in place, because they too may refer to an old resource."""
    dependencies: dict[str, list[str]] = defaultdict(list)
    for change in changes:
        for address, needed in change.dependencies.items():
            dependencies[address] += needed
    if rewirings := [change.rewiring for change in changes if change.rewiring]:
        module = rewire(repository, module, rewirings, dependencies)
    editor = Editor(module)
    for address, needed in dependencies.items():
        if needed and (declaration := module.declared(address)):
            editor.add_dependencies(declaration, list(dict.fromkeys(needed)))
    return editor.apply()
