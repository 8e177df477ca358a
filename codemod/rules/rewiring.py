"""Points references at the new resources, without losing the order that they implied."""

from collections.abc import Mapping, Sequence

from .. import hcl
from ..terraform.code import parsed
from ..terraform.editor import Editor
from ..terraform.graph import consumers
from ..terraform.module import Module, Symbol
from ..terraform.names import spliced
from ..terraform.references import ADDRESS_LISTS, attributes_within, listed_address, references
from ..terraform.repository import Repository
from .ordering import sort_out
from .site import Rewiring


def rewire(
    repository: Repository, module: Module, rewirings: Sequence[Rewiring], dependencies: dict[str, list[str]]
) -> Module:
    """Adds to `dependencies` what a rewritten reference no longer waits for by itself."""
    by_address = {rewiring.address: rewiring for rewiring in rewirings}
    # What replaces a reference may itself refer to an old resource. References have no cycles, so this ends.
    for _ in range(len(rewirings) + 1):
        editor = Editor(module)
        for user in dict.fromkeys(user for address in by_address for user, _ in module.uses(address)):
            for attribute in attributes_within(user.node):
                if attribute.name in ADDRESS_LISTS and isinstance(attribute.value, hcl.Tuple):
                    edits = _in_address_list(user.declaration.text, attribute.value, by_address)
                else:
                    edits = _in_value(repository, module, user, attribute, by_address, dependencies)
                if edits:
                    editor.edit(user.declaration, edits)
        if (edited := editor.apply()) is module:
            break
        module = edited
    return module


def _in_address_list(text: str, node: hcl.Tuple, rewirings: Mapping[str, Rewiring]) -> list[hcl.Edit]:
    addresses = [reference.address if (reference := listed_address(element)) else "" for element in node.elements]
    listed, replace = set(addresses), {}
    for index, address in enumerate(addresses):
        if address in rewirings and rewirings[address].is_gone:
            replace[index] = [new for new in rewirings[address].awaited if new not in listed]
            listed.update(replace[index])
    return hcl.edit_list(text, node, replace) if replace else []


def _in_value(
    repository: Repository,
    module: Module,
    user: Symbol,
    attribute: hcl.Attribute,
    rewirings: Mapping[str, Rewiring],
    dependencies: dict[str, list[str]],
) -> list[hcl.Edit]:
    edits: list[hcl.Edit] = []
    for reference in references(attribute.value):
        rewiring = rewirings.get(reference.address)
        edit = rewiring.edit(reference, user.declaration.text) if rewiring else None
        if not rewiring or not edit or (edits and edit.start < edits[-1].end):
            continue
        named = {each.address for each in references(parsed(edit.text))}
        missing = [address for address in rewiring.awaited if address not in named]
        waiting = sort_out(repository, module, consumers(module, [user]))
        # A condition has to refer to something, and some blocks take no depends_on. Then the value must do the waiting.
        is_constant = (
            attribute.name == "condition" and not named and all(r.address in rewirings for r in references(attribute))
        )
        missing = missing[:1] if user.declaration.file.is_test else missing
        if missing and (waiting.unordered or is_constant):
            rest = user.declaration.text[edit.end : reference.node.end]
            edit = hcl.Edit(edit.start, reference.node.end, f"[{edit.text}{rest}, {', '.join(missing)}][0]")
        else:
            for waiter in waiting.ordered if missing else ():
                dependencies[waiter.address] += missing
        edit = spliced(user.declaration.text, edit)
        edits.append(edit._replace(text=edit.text.replace("\n", user.declaration.file.style.newline)))
    return edits
