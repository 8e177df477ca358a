"""The addresses in `import`, `moved` and `removed` blocks, which may reach into called modules."""

from typing import NamedTuple

from .. import hcl
from ..expressions import references
from .reading import Declaration, Module


class Address(NamedTuple):
    """An address without its keys: `module.a["x"].module.b.aws_iam_role.r[0]` is `("a", "b"), "aws_iam_role.r"`."""

    calls: tuple[str, ...]
    resource: str  # Empty where the address is that of a module call

    @classmethod
    def parse(cls, text: str) -> "Address":
        """The opposite of `str`."""
        names, calls = text.split("."), []
        while len(names) > 1 and names[0] == "module":
            calls.append(names[1])
            names = names[2:]
        return cls(tuple(calls), ".".join(names))

    def __str__(self) -> str:
        return ".".join([*(f"module.{call}" for call in self.calls), *filter(None, [self.resource])])


def address_in(block: Declaration, argument: str) -> Address | None:
    node = block.value(argument)
    if not isinstance(node, hcl.Traversal):
        return None
    names = [node.source.code, *(step.name for step in node.steps if isinstance(step, hcl.GetAttr))]
    return Address.parse(".".join(names))


def only_forgets(block: Declaration) -> bool:
    """Whether it is a `removed` block with `destroy = false`. Without that, Terraform destroys the resource."""
    destroy = block.lifecycle_value("destroy") if block.type == "removed" else None
    return destroy is not None and destroy.code == "false"


def imports_into(module: Module, address: str) -> list[Declaration]:
    """The `import` blocks whose target is that resource of the module."""
    targets = {block: block.value("to") for block in module.mentions(address) if block.type == "import"}
    return [
        block
        for block, to in targets.items()
        if to and any(reference.address == address for reference in references(to))
    ]
