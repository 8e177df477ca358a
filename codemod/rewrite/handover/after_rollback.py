"""Migrating after a rollback: the new resources get their first names again."""

from collections.abc import Callable

from ... import hcl
from ...iam.catalog import OLD_ATTACHMENT
from ...iam.own_blocks import is_guard
from ...migration.editing import without_items
from ...migration.rollback_blocks import RollbackBlock, ignoring_comments, instances_digest, rollback_blocks
from ...terraform.editor import Editor
from ...terraform.reading import Declaration, Module, argument_name

_Ignored = list[tuple[str, str]]  # A resource's address, and the name of one of its arguments


def take_back(module: Module, migrate: Callable[[Module], Module]) -> Module:
    """Take out the blocks and `ignore_changes` entries of a rollback that stand in the way of migrating again.

    A `removed` block or guard goes only if `migrate` then declares the same instances at its address. An environment
    that has not applied the rollback still has the first migration's resource there, and would destroy any others.
    """
    blocks = [block for block in rollback_blocks(module) if not block.declaration.file.read_only]
    ignored = _ignored_for_rollback(module)
    while blocks or ignored:
        start = _without(module, blocks, ignored)
        result = migrate(start)
        reused = [block for block in blocks if _is_reused(result, block)]
        migrated = [(address, argument) for address, argument in ignored if not _is_left(result, address, argument)]
        if (reused, migrated) == (blocks, ignored):
            return start
        blocks, ignored = reused, migrated
    return module


def _is_reused(result: Module, block: RollbackBlock) -> bool:
    resource = result.declared(block.address)
    return resource is not None and instances_digest(resource) == block.digest


def _is_left(module: Module, address: str, argument: str) -> bool:
    """Whether the role still has the argument, or the old attachment still stands."""
    resource = module.declared(address)
    if not resource or is_guard(module, resource):
        return False
    return resource.resource_type == OLD_ATTACHMENT or argument in map(argument_name, resource.block.items)


def _ignored_for_rollback(module: Module) -> _Ignored:
    resources = (block for block in module.blocks("resource", "ignore_changes") if not block.file.read_only)
    return [(resource.address, argument) for resource in resources for argument in ignoring_comments(resource)]


def _without(module: Module, blocks: list[RollbackBlock], ignored: _Ignored) -> Module:
    """The module without these blocks, and without these `ignore_changes` entries and their comments."""
    editor = Editor(module)
    for block in blocks:
        editor.take_out(block.declaration)
    module = editor.apply()
    for argument in dict.fromkeys(argument for _, argument in ignored):
        addresses = [address for address, name in ignored if name == argument]
        for edits_of in (_delete_comment, without_items):
            editor = Editor(module)
            for resource in filter(None, map(module.declared, addresses)):
                editor.edit(resource, edits_of(resource, argument))
            module = editor.apply()
    return module


def _delete_comment(resource: Declaration, argument: str) -> list[hcl.Edit]:
    comment, text = ignoring_comments(resource).get(argument), resource.text
    return [hcl.Edit(comment.start, len(text) - len(text[comment.end :].lstrip()), "")] if comment else []
