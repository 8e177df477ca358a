"""What a reference to an old resource becomes."""

from collections.abc import Mapping
from typing import NamedTuple

from .. import hcl
from ..expressions import (
    Code,
    Reference,
    TraversalStep,
    descendants,
    fingerprint,
    is_call,
    object_of,
    operand,
    references,
    step_name,
)
from ..iam.catalog import MANAGED_POLICY_ARNS, OLD_ATTACHMENT
from ..terraform.analysis import Repetition
from .repetition import GRANT, Listed, collect, over_instances


class MovedAttribute(NamedTuple):
    """An attribute of a resource that stays, which must now be read from a new resource with the same instances."""

    address: str
    attribute: str
    new_address: str
    new_attribute: str

    def replace(self, reference: Reference, within: hcl.Node) -> hcl.Edit | None:
        position = next((i for i, step in enumerate(reference.steps) if isinstance(step, hcl.GetAttr)), None)
        if position is None or reference.attribute != self.attribute:
            return None
        index = "".join(step.code for step in reference.steps[:position])
        code = f"{self.new_address}{index}.{self.new_attribute}"
        return hcl.Edit(reference.node.start, reference.steps[position].end, code)


class GoneResource(NamedTuple):
    """A resource that no longer exists. Expressions stand in for its attributes."""

    address: str
    successors: tuple[str, ...]  # The resources that take its place in depends_on
    repetition: Repetition
    attributes: Mapping[str, Code]  # In terms of its own `each` or `count`
    mirror: str | None  # A successor with the same instances and the same `policy_arn`
    role_grants: tuple[Listed, ...]  # The successors that attach to roles

    def replace(self, reference: Reference, within: hcl.Node) -> hcl.Edit:
        """The edit that replaces a reference to the resource. `within` is the expression or attribute around it."""
        node, steps = reference.node, reference.steps
        if listing := self.in_exclusive_list(reference, within):
            return listing
        if self.mirror and self.is_mirrored(reference, within):
            return hcl.Edit(node.start, steps[0].start if steps else node.end, self.mirror)
        selector, attribute, end = self.parts_of(reference)
        value = self.attributes[attribute] if attribute else object_of(self.attributes)
        if isinstance(selector, hcl.Splat) and not selector.is_legacy:  # The steps after it apply to each element.
            value, end = Code(operand(value) + node.code[end - node.start :]), node.end
        if self.repetition.argument:
            index = selector.code if isinstance(selector, hcl.Index) else ""
            value = Code(over_instances(self.repetition, value) + index)
        elif isinstance(selector, hcl.Splat):
            value = Code(f"[{value}]")
        match value.tree:
            case hcl.Call(name="toset", arguments=[items]) if end == node.end and _is_argument(node, within, "toset"):
                value = Code.of(items)  # What stands around it makes it a set.
        return hcl.Edit(node.start, end, operand(value))

    def in_exclusive_list(self, reference: Reference, within: hcl.Node) -> hcl.Edit | None:
        """If the reference is in a loop that an earlier run wrote into an exclusive list, the edit for that loop."""
        for node in descendants(within):
            match node:
                case hcl.For(
                    condition=hcl.Call(name="contains", arguments=[roles, role]), value=value, collection=collection
                ) if collection is reference.node and node.value_name == GRANT:
                    if (fingerprint(roles), value.code) == (f"coalesce({GRANT}.roles,[])", f"{GRANT}.policy_arn"):
                        listed = [grant._replace(test=f"{GRANT}.role == {role.code}") for grant in self.role_grants]
                        return hcl.Edit(node.start, node.end, collect(listed))
        return None

    def is_mirrored(self, reference: Reference, within: hcl.Node) -> bool:
        """Whether the reference reads only what the mirror has too: the ARN, or which instances there are."""
        if self.mirror is None:
            return False
        if reference.steps:
            return reference.attribute == "policy_arn"
        return _is_argument(reference.node, within, "length", "keys")

    def parts_of(self, reference: Reference) -> tuple[TraversalStep | None, str | None, int]:
        """A reference's index or splat, the attribute after that, and the offset at which those two end."""
        steps, selector = list(reference.steps), None
        end = steps[0].start if steps else reference.node.end
        is_repeated = self.repetition.argument in ("count", "for_each")
        if steps and (isinstance(steps[0], hcl.Splat) or (is_repeated and isinstance(steps[0], hcl.Index))):
            selector = steps.pop(0)
            end = selector.end
        attribute = step_name(steps[0]) if steps else None
        return selector, attribute, steps[0].end if attribute else end


Redirect = MovedAttribute | GoneResource


def _is_argument(node: hcl.Node, within: hcl.Node, *functions: str) -> bool:
    return any(is_call(call, *functions) and node in call.nodes() for call in descendants(within))


def redirected(code: Code, redirects: Mapping[str, Redirect]) -> Code:
    """`code` with each reference to an old resource replaced, including those that a replacement brings in."""
    if OLD_ATTACHMENT not in code and MANAGED_POLICY_ARNS.name not in code:
        return code
    for reference in references(code.tree):
        redirect = redirects.get(reference.address)
        if new := redirect and redirect.replace(reference, code.tree):
            return redirected(code.edited([new]), redirects)
    return code
