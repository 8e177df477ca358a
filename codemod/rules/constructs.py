"""Finds a rule's constructs in a module, and tells which overrides touch them."""

from collections.abc import Iterator, Sequence

from ..iam.own_blocks import is_guard
from ..terraform.reading import BlockItem, Declaration, Module, argument_name
from . import Rule

# The arguments of a role that decide how its new resources must be written
STRUCTURAL_ARGUMENTS = frozenset({"count", "for_each", "provider", "lifecycle"})


def find_constructs(module: Module, rule: Rule) -> Iterator[tuple[Declaration, Sequence[BlockItem]]]:
    """Each resource with the rule's construct, and the items that make up its argument. Overrides come separately."""
    for resource in module.blocks("resource", rule.marker):
        if resource.resource_type != rule.resource_type or len(resource.labels) != 2 or is_guard(module, resource):
            continue
        for block in (resource, *resource.parts[1:]):
            if rule.argument is None:
                yield block, []
            elif items := [item for item in block.block.items if argument_name(item) == rule.argument]:
                yield block, items


def changes_construct(override: Declaration, rule: Rule, deciding: frozenset[str] = STRUCTURAL_ARGUMENTS) -> bool:
    """Whether a block that is merged into a construct's resource sets the construct, or one of `deciding`."""
    names = set(map(argument_name, override.block.items))
    return rule.argument is None or rule.argument in names or not names.isdisjoint(deciding)
