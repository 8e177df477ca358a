"""Recognises the blocks that we have written. Users keep them, so later releases must recognise them too."""

from .. import hcl
from ..terraform.reading import Declaration, Module
from .catalog import GRANT_TYPES, OLD_ATTACHMENT

# The comment in our `moved` blocks, by which `cleanup` knows them
TEMPORARY_MOVE = "# Temporary: without this block, the module forgets the attachment itself."
OUTPUT_PREFIX = "iam_migration_"  # Of the outputs that pass import IDs up to a root
_GUARDED_TYPES = frozenset({OLD_ATTACHMENT, *GRANT_TYPES})  # A rollback guards the new resources.


def is_guard(module: Module, declaration: Declaration) -> bool:
    """Whether a resource is a guard: it has `count = 0`, `prevent_destroy = true` and constant arguments."""
    if declaration.resource_type not in _GUARDED_TYPES or "prevent_destroy" not in declaration.text:
        return False
    arguments = (argument for argument in declaration.block.attributes if argument.name != "provider")
    return (
        _is_literal(declaration.value("count"), "0")
        and _is_literal(declaration.lifecycle_value("prevent_destroy"), "true")
        and not any(map(declaration.references, arguments))
        and not module.overrides(declaration.address)
    )


def _is_literal(node: hcl.Expression | None, code: str) -> bool:
    return isinstance(node, hcl.Literal) and node.code == code
