"""Repeats in a restored construct the edits that later commits made to its new resources.

A migration moves expressions as they are. So the part of a resource that an edit changed is usually found, word for
word, in the old construct:

    migrated   policy = jsonencode({ Action = "s3:Get*", Resource = each.value })
    today      policy = jsonencode({ Action = "s3:*", Resource = each.value })
    restored   policy = jsonencode({ Action = "s3:Get*", Resource = inline_policy.value })    # takes "s3:*"
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .. import hcl
from ..expressions import attributes_within, descendants, fingerprint, free_names
from ..iam.catalog import GRANT_TYPES, INLINE_POLICY, PRINCIPAL_LISTS
from ..terraform.analysis import ANY, Scope, ScopedValue, repetition_of
from ..terraform.analysis.instances import accompanies
from ..terraform.editor import Editor
from ..terraform.reading import Codebase, Declaration, Module, argument_name
from .outcome import Obstacle
from .possible_values import possible_values
from .recognition import PastMigration, inline_blocks, is_exclusive, list_entries, reads_only_grants
from .revisions import differences, in_style_of, signature

_REPETITION = ("count", "for_each")
_CARRIED_OVER = ("count", "depends_on", "provider")  # An attachment's resources have these as it had them.


class _Replacement(NamedTuple):
    """One edit to repeat: `was` has become `now` in a new resource, so `target` must become `now` too."""

    target: hcl.Node  # In the restored block
    was: hcl.Node  # In the migrated code
    now: hcl.Node


class _Argument(NamedTuple):
    """An argument of a new resource, or a local that the migration added, as migrated and as it is today."""

    block: Declaration  # as it is today
    address: str
    name: str
    was: hcl.Expression | None
    now: hcl.Expression | None
    sources: Sequence[hcl.Node]  # The parts of the restored block that it may have come from
    repeats_alike: bool  # `each` and `count` mean the same here as in the restored block.


def with_later_edits(
    codebase: Codebase, restored: Module, migrations: Sequence[PastMigration]
) -> tuple[Module, dict[PastMigration, list[Obstacle]]]:
    """The restored module, with the later edits to the new resources repeated in its old constructs.

    Also gives a conflict for each edit that has no place in the old construct.
    """
    editor, conflicts = Editor(restored), dict[PastMigration, list[Obstacle]]()
    done: set[tuple[str, int]] = set()  # Both arguments of a role may lead to one edit of its `for_each`.
    for migration in migrations:
        if not (block := restored.declared(migration.address)) or not _is_edited(migration):
            continue
        arguments = list(_arguments(codebase, migration, Scope(restored, block)))
        if not migration.rule.argument:
            arguments = _after_common_edits(editor, block, arguments)
        replacements, unplaced = _replacements(arguments)
        for target, _, now in replacements:
            if (block.address, target.start) not in done:
                done.add((block.address, target.start))
                editor.edit(block, [hcl.Edit(target.start, target.end, in_style_of(block, now.code))])
        for argument in unplaced:
            edited = argument.address if argument.block.type == "locals" else f"`{argument.name}` of {argument.address}"
            reason = f"{edited} has been changed in a way that {migration.title} cannot take over"
            conflicts.setdefault(migration, []).append(Obstacle.at(argument.block, "conflict", reason))
    return editor.apply(), conflicts


def _is_edited(migration: PastMigration) -> bool:
    today, hoisted = migration.revisions.today, migration.hoisted_locals.items()
    return any(any(differences(resource, now)) for resource, now in migration.remaining.items()) or any(
        signature(local.value) != signature(today.local_value(address)) for address, local in hoisted
    )


def _arguments(codebase: Codebase, migration: PastMigration, scope: Scope) -> Iterator[_Argument]:
    """The arguments and added locals of a migration's resources whose edits may have to be repeated.

    References to the role and most exclusive lists are left out. The self-check compares those by their values.
    """
    _, after, today, _ = migration.revisions
    block, is_role = scope.owner, bool(migration.rule.argument)
    assert block
    role_today = today.declared(block.address) if is_role else None
    for resource, now in migration.remaining.items():
        if is_exclusive(resource) and not migration.is_exclusive_alone:
            continue
        follows_role = bool(role_today and _repeats_like(now, role_today))
        repeats_alike = follows_role if is_role else _repeats_like(resource, migration.old, after)
        changed = {slot[0][0] for slot, _, _ in differences(resource, now)}
        for name in dict.fromkeys([*map(argument_name, resource.block.items), *sorted(changed)]):
            if is_role and (name in ("role", "role_name", "provider") or (follows_role and name in _REPETITION)):
                continue
            was, value = resource.value(name), now.value(name)
            if was or value or name in changed:
                sources = _sources(codebase, migration, scope, Scope(after, resource), name)
                yield _Argument(now, now.address, name, was, value, sources, repeats_alike)
    for address, local in migration.remaining_locals.items():
        if symbol := today.symbol(address):
            was, sources = migration.hoisted_locals[address].value, list(filter(None, [block.repetition]))
            yield _Argument(symbol.declaration, address, "", was, local.value, sources, False)


def _repeats_like(resource: Declaration, old: Declaration, module: Module | None = None) -> bool:
    """Whether the resource has the same instances as the old block.

    With `module`, that includes a `for_each` that the migration moved into a local of that module.
    """
    hoisted = module.local_value(repetition_of(resource).code) if module else None
    if hoisted and signature(hoisted) == signature(old.repetition):
        return True
    return resource.meta_argument == old.meta_argument and accompanies(resource, old)


def _sources(codebase: Codebase, migration: PastMigration, restored: Scope, new: Scope, name: str) -> list[hcl.Node]:
    """The values in the restored block from which the argument `name` of a new resource may have come."""
    block, resource = restored.owner, new.owner
    assert block and resource
    type = GRANT_TYPES[resource.labels[0]]
    if not migration.rule.argument:
        own_list = next(listed for listed, kind in PRINCIPAL_LISTS.items() if kind == type.principal)
        names = [own_list, *_REPETITION] if name in (*_REPETITION, type.principal) else [name]
        return list(filter(None, map(block.value, [*names, "policy_arn"] if name in _REPETITION else names)))
    if name not in (*_REPETITION, type.policy_argument, "policy"):
        return []
    items = [item for item in block.block.items if argument_name(item) == migration.rule.argument]
    if type == INLINE_POLICY.grant and len(items) > 1:
        own_names = possible_values(codebase, new.argument("name"))
        named = ((item, possible_values(codebase, grant.policy)) for item, grant in inline_blocks(restored))
        items = [item for item, names in named if not own_names.isdisjoint(names)]
    wanted = {"name": ("name", "for_each"), "policy": ("policy", "for_each")}.get(name)
    attributes = (attribute for item in items for attribute in attributes_within(item))
    return [attribute.value for attribute in attributes if not wanted or attribute.name in wanted]


def _after_common_edits(editor: Editor, attachment: Declaration, arguments: list[_Argument]) -> list[_Argument]:
    """Repeats on an attachment each meta-argument that all its new resources have gained or lost.

    Returns the arguments that are still to be dealt with.
    """
    resources = {argument.address for argument in arguments if argument.name}
    for name in _CARRIED_OVER:
        alike = [argument for argument in arguments if argument.name == name]
        revisions = {(signature(argument.was), signature(argument.now)) for argument in alike}
        if len(alike) != len(resources) or len(revisions) != 1:
            continue
        was, now, own = alike[0].was, alike[0].now, attachment.attribute(name)
        if name == "count" and not all(argument.repeats_alike for argument in alike):
            continue
        if now and not was and not own:
            editor.set_argument(attachment, name, now.code)
        elif was and not now and own and signature(own.value) == signature(was):
            editor.edit(attachment, hcl.remove_items(attachment.text, attachment.block, [own]))
        else:
            continue
        arguments = [argument for argument in arguments if argument.name != name]
    return arguments


def _replacements(arguments: Sequence[_Argument]) -> tuple[list[_Replacement], list[_Argument]]:
    """The edits to make in the restored block, and the arguments whose edit cannot be made there."""
    placed: list[list[_Replacement]] = []
    unplaced = []
    for argument in arguments:
        found = _placed(argument, argument.was, argument.now) if argument.was and argument.now else None
        placed.append(found or [])
        if found is None and not _only_gains_and_loses_entries(argument):
            unplaced.append(argument)
    agreed = []
    for argument, own in zip(arguments, placed, strict=True):
        if all(_is_agreed(replacement, arguments, placed) for replacement in own):
            agreed += own
        else:
            unplaced.append(argument)
    return agreed, unplaced


def _only_gains_and_loses_entries(argument: _Argument) -> bool:
    """Whether all that an exclusive list has gained is single values and standalone grants.

    Such an edit is no conflict here, because the self-check brings the restored list up to date.
    """
    if argument.name not in ("policy_arns", "policy_names") or not argument.was or not argument.now:
        return False
    scope = Scope(Module(argument.block.file.path.parent, []))
    was, now = (list(list_entries(ScopedValue(node, scope, (ANY,)))) for node in (argument.was, argument.now))
    known = {signature(entry.node) for entry in was}
    lists = (entry.node for entry in now if entry.path and signature(entry.node) not in known)
    return all(reads_only_grants(node.collection if isinstance(node, hcl.For) else node) for node in lists)


def _placed(argument: _Argument, was: hcl.Node, now: hcl.Node) -> list[_Replacement] | None:
    """The replacements that repeat the edit from `was` to `now` in the restored block, or None if it has no place.

    If `was` is not there exactly once, each of its parts that differs from `now` is looked for instead.
    """
    if signature(was) == signature(now):
        return []
    if isinstance(was, hcl.Expression) and isinstance(now, hcl.Expression) and fingerprint(was) == fingerprint(now):
        return []  # Only `"${x}"` has become `x`.
    is_switch = isinstance(was, hcl.Literal) and argument.name in _REPETITION and was is not argument.was
    targets = _occurrences(was, argument.sources) if isinstance(was, hcl.Expression | hcl.Text) else []
    if len(targets) == 1 and not is_switch and _means_the_same(argument, was, now):
        is_operand = isinstance(now, hcl.Conditional | hcl.Operation) and targets[0] not in argument.sources
        return None if is_operand and type(now) is not type(was) else [_Replacement(targets[0], was, now)]
    if type(was) is not type(now) or _shape(was) != _shape(now) or not was.nodes():
        return None
    parts = [_placed(argument, *pair) for pair in zip(was.nodes(), now.nodes(), strict=True)]
    return None if None in parts else [replacement for part in parts for replacement in part or ()]


def _shape(node: hcl.Node) -> list[str | None]:
    """The texts of a node's own tokens, with None in the place of each child node."""
    children = (child for child in node.children if isinstance(child, hcl.Node) or child.type != "NEWLINE")
    return [None if isinstance(child, hcl.Node) else child.text for child in children]


def _occurrences(wanted: hcl.Node, roots: Sequence[hcl.Node]) -> list[hcl.Node]:
    text, nodes = signature(wanted), (node for root in roots for node in descendants(root))
    return [node for node in nodes if type(node) is type(wanted) and signature(node) == text]


def _means_the_same(argument: _Argument, was: hcl.Node, now: hcl.Node) -> bool:
    """Whether `now` can stand in the restored block, where the variables of a new resource's loop do not exist."""
    loops = (node for node in descendants(argument.now or now) if isinstance(node, hcl.For | hcl.TemplateFor))
    loop_names = {name for loop in loops for name in (loop.key_name, loop.value_name)}
    loop_names |= set() if argument.repeats_alike else {"each", "count"}
    known = {name for name, _ in free_names(was)} - {"each", "count"}
    return all(name not in loop_names or name in known for name, _ in free_names(now))


def _is_agreed(replacement: _Replacement, arguments: Sequence[_Argument], placed: Sequence[list[_Replacement]]) -> bool:
    """Whether every copy of the replaced part, in all the new resources, has had the same edit.

    A migration can copy one expression into several resources, but the old construct has room for only one version.
    """
    target, was, now = replacement
    for argument, own in zip(arguments, placed, strict=True):
        overlapping = [other for other in own if other.target.start < target.end and target.start < other.target.end]
        if any(other.target is not target or signature(other.now) != signature(now) for other in overlapping):
            return False
        is_source = any(source.start <= target.start < source.end for source in argument.sources)
        if is_source and argument.was and len(_occurrences(was, [argument.was])) != len(overlapping):
            return False
    return True
