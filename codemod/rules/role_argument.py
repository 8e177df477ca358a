"""Takes an argument out of a role, and redirects what read it."""

import re
from collections.abc import Sequence

from .. import hcl
from ..terraform.files import Declaration
from ..terraform.graph import consumers
from ..terraform.references import Reference
from .holds import Held
from .resources import NewResource
from .site import Item, Rewiring, Site


def rewire_readers(
    site: Site, argument: str, exclusive: NewResource | None
) -> tuple[Rewiring | None, list[Declaration]]:
    """Once the argument is gone, the role's attribute of that name is stale until the next refresh."""
    uses = [(user, ref) for user, ref in site.module.uses(site.address) if ref.attribute == argument]
    if f"self.{argument}" in site.declaration.text:
        raise Held("referenced", f"the role reads its own {argument}, which would be empty when it is created")
    indirect = re.compile(rf"(?<!\bvar)(?<!\blocal)\.{argument}\b")
    for user, reference in site.module.uses(site.address):
        if reference.attribute is None and indirect.search(user.node.code) and user.address != site.address:
            raise Held("referenced", f"{user.address} may read the role's {argument} through a loop")
    if not uses:
        return None, []
    locked = next((user for user, _ in uses if user.declaration.file.lock), None)
    if locked or argument != "managed_policy_arns" or not exclusive or not exclusive.instances.mirrors_outer:
        reader = (locked or uses[0][0]).address
        raise Held("referenced", f"{reader} reads the role's {argument}, which would be empty in a first apply")
    address = exclusive.address

    def edit(reference: Reference, text: str) -> hcl.Edit | None:
        step = next((step for step in reference.steps if isinstance(step, hcl.GetAttr)), None)
        if not step or step.name != argument:
            return None
        index = text[reference.steps[0].start : step.start]
        return hcl.Edit(reference.node.start, step.end, f"{address}{index}.policy_arns")

    return Rewiring(site.address, edit), consumers(site.module, (user for user, _ in uses))


def remove_argument(site: Site, argument: str) -> list[hcl.Edit]:
    """Takes the argument out of the role, and out of its ignore_changes."""
    text, block = site.declaration.text, site.declaration.block
    items: list[Item] = list(site.items)
    edits = []
    entry = site.ignored_changes().get(argument)
    for lifecycle in block.blocks("lifecycle") if entry else ():
        ignored = lifecycle.attribute("ignore_changes")
        if not ignored or not isinstance(ignored.value, hcl.Tuple) or entry not in ignored.value.elements:
            continue
        if len(ignored.value.elements) > 1:
            edits += hcl.edit_list(text, ignored.value, {ignored.value.elements.index(entry): []})
        elif len(lifecycle.items) > 1:
            edits += hcl.remove_items(text, lifecycle, [ignored])
        else:
            items.append(lifecycle)
    return edits + hcl.remove_items(text, block, items)


def keeping_comments(site: Site, edits: list[hcl.Edit], comments: Sequence[hcl.Comment]) -> list[hcl.Edit]:
    """With no new resource to carry them, the comments of a removed argument go above the role."""
    newline = site.declaration.file.style.newline
    return [hcl.Edit(0, 0, "".join(comment.text + newline for comment in comments)), *edits]
