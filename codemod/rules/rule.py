"""All that the rest of the program needs to know about a rule."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ..migration import Migration, is_guard
from ..splitting import Construct
from ..terraform.reading import BlockItem, Declaration, Module, argument_name
from ..terraform.versions.constraints import Need

# The arguments of a role that decide how its new resources must be written
STRUCTURAL_ARGUMENTS = frozenset({"count", "for_each", "provider", "lifecycle"})


class Rule(NamedTuple):
    """How to find one kind of construct, describe it in a report and migrate it."""

    name: str
    title: str  # What is wrong, in a line
    explanation: str  # The consequence, in a sentence or two
    resource_type: str
    argument: str | None  # The construct is this argument of the resource, or with None the whole resource.
    needs: tuple[Need, ...]  # The versions that its `removed` block or its exclusive resource needs
    migrate: Callable[[Construct], Migration]  # Raises Held

    @property
    def marker(self) -> str:
        """The text to search files for. A file without it has nothing for the rule."""
        return self.argument or self.resource_type

    def is_changed_by(self, override: Declaration, deciding: frozenset[str] = STRUCTURAL_ARGUMENTS) -> bool:
        """Whether a block that is merged into the construct's resource sets the construct, or one of `deciding`."""
        names = set(map(argument_name, override.block.items))
        return self.argument is None or self.argument in names or not names.isdisjoint(deciding)

    def find(self, module: Module) -> Iterator[tuple[Declaration, Sequence[BlockItem]]]:
        """Each resource with the construct, and the items that make up its argument. Overrides come separately."""
        for resource in module.blocks("resource", self.marker):
            if resource.resource_type != self.resource_type or len(resource.labels) != 2 or is_guard(module, resource):
                continue
            for block in (resource, *resource.parts[1:]):
                if self.argument is None:
                    yield block, []
                elif items := [item for item in block.block.items if argument_name(item) == self.argument]:
                    yield block, items
