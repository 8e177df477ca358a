"""Carries migrations out on a module's text: puts the new blocks in, redirects references and takes comments along."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from .. import hcl
from ..expressions import Code, attributes_within, listed_address, references, replacement
from ..iam.catalog import OLD_ATTACHMENT, GrantType
from ..terraform.analysis import blocks_behind, who_can_wait
from ..terraform.editor import Editor
from ..terraform.reading import BlockItem, Codebase, Declaration, Module, Symbol, argument_name, ignored_changes
from .blocks import guard_block, removed_block, resource_block
from .model import ADJACENT_SUPPRESSION, Migration, NewResource
from .redirects import GoneResource, Redirect

_Dependencies = list[tuple[str, Sequence[str]]]  # A block's address, and what it must now wait for

_ROLE_GOES_FIRST = ("# An attached policy cannot be deleted, so the role must be destroyed first.",)
# A suppression is a comment that silences a scanner. checkov reads this one anywhere inside a resource.
_SUPPRESSION_INSIDE = r"(?:checkov|bridgecrew|cortex):skip=\s*([\w-]+)"
# The checks that concern only one kind of resource. Any other check is taken to concern every grant.
_ROLE_CHECKS = frozenset({"CKV_AWS_60", "CKV_AWS_61", "aws_resource_missing_tags"})
_USER_CHECKS = frozenset({"CKV_AWS_40"})
_MANAGED_POLICY_CHECKS = frozenset({"CKV_AWS_274", "CKV2_AWS_56"})
_DOCUMENT_CHECKS = frozenset(
    {"CKV2_AWS_40", *(f"CKV_AWS_{number}" for number in (62, 63, 286, 287, 288, 289, 290, 355))}
)


def carry_out(codebase: Codebase, module: Module, migrations: Sequence[Migration], guarded: bool) -> Module:
    """The module with the migrations made in its text. No file is written.

    With `guarded`, an old resource leaves a guard behind in place of a `removed` block.
    """
    editor = Editor(module)
    for migration in migrations:
        if local := migration.shared_local:
            editor.insert_before(migration.old, f"locals {{\n{local.name} = {local.code}\n}}")
        if migration.forgets:
            _replace_resource(editor, migration, guarded)
        else:
            _trim_resource(editor, migration)
    # References come second, because the new blocks too may refer to an old resource.
    module, implied = _rewire(codebase, editor.apply(), redirects_of(migrations))
    module = _with_settings(module, migrations)
    dependencies: dict[str, list[str]] = defaultdict(list)
    for address, needed in (*(pair for migration in migrations for pair in migration.dependencies.items()), *implied):
        dependencies[address] += needed
    editor = Editor(module)
    # A role waits for policies only where the exclusive resource alone attaches them.
    roles = {migration.old.address for migration in migrations if migration.dependencies.get(migration.old.address)}
    for address, needed in dependencies.items():
        if needed and (declaration := module.declared(address)):
            editor.add_dependencies(
                declaration, list(dict.fromkeys(needed)), _ROLE_GOES_FIRST if address in roles else ()
            )
    return editor.apply()


def redirects_of(migrations: Iterable[Migration]) -> dict[str, Redirect]:
    return {migration.redirect.address: migration.redirect for migration in migrations if migration.redirect}


def _with_settings(module: Module, migrations: Sequence[Migration]) -> Module:
    """Sets the arguments in each migration's `settings`. If the old resource gets one, it ignores changes to it."""
    editor = Editor(module)
    settings = {address: argument for migration in migrations for address, argument in migration.settings.items()}
    for address, (name, code, comments) in settings.items():
        if declaration := module.declared(address):
            editor.set_argument(declaration, name, code, comments.above)
    module = editor.apply()
    editor = Editor(module)
    for migration in migrations:
        # Ignoring the change keeps an update out of the migration's plan.
        if (own := migration.settings.get(migration.old.address)) and (old := module.declared(migration.old.address)):
            editor.ignore_changes(old, own.name)
    return editor.apply()


def _replace_resource(editor: Editor, migration: Migration, guarded: bool) -> None:
    """Replaces an old resource by its new ones and a `removed` block or guard.

    They stand together, so that no commit can hold one without the other.
    """
    old = migration.old
    comments = hcl.comments(old.text)
    homeless = "" if migration.resources else "".join(f"{comment.text}\n" for comment in comments)
    remainder = guard_block(old.address, old) if guarded else removed_block(old.address)
    editor.replace(old, [*_commented_blocks(migration, comments), homeless + remainder])


def _trim_resource(editor: Editor, migration: Migration) -> None:
    """Takes the dropped items out of a resource that stays, and puts the new resources after it."""
    old = migration.old
    edits = without_items(old, argument_name(migration.dropped[0]), migration.dropped)
    comments = [c for c in hcl.comments(old.text) if any(edit.start <= c.start < edit.end for edit in edits)]
    if staying := [comment for comment in comments if "\n" in old.text and _still_concerns_role(comment.text)]:
        comments = [comment for comment in comments if comment not in staying]
        newline, indent = old.file.style
        lines = "".join(indent + comment.text + newline for comment in staying)
        first_line = old.text.index("\n", old.block.open) + 1
        edits.insert(0, hcl.Edit(first_line, first_line, lines))
    if migration.shared_local and (for_each := old.value("for_each")):
        edits.append(hcl.Edit(for_each.start, for_each.end, f"local.{migration.shared_local.name}"))
    if migration.resources:
        editor.insert_after(old, _commented_blocks(migration, comments))
    else:  # With no new resource to carry them, the comments go above the old one.
        edits.insert(0, hcl.Edit(0, 0, "".join(comment.text + old.file.style.newline for comment in comments)))
    editor.edit(old, edits)


def without_items(old: Declaration, argument: str, dropped: Sequence[BlockItem] = ()) -> list[hcl.Edit]:
    """The edits that take the `dropped` items out of a block, and `argument` out of its ignore_changes."""
    items, edits = list(dropped), []
    entry = ignored_changes(old).get(argument)
    for lifecycle in old.block.blocks("lifecycle"):
        ignored = lifecycle.attribute("ignore_changes")
        if not ignored or not isinstance(ignored.value, hcl.Tuple) or entry not in ignored.value.elements:
            continue
        if len(ignored.value.elements) > 1:
            edits += hcl.edit_list(old.text, ignored.value, {ignored.value.elements.index(entry): []})
        elif len(lifecycle.items) > 1:
            edits += hcl.remove_items(old.text, lifecycle, [ignored])
        else:
            items.append(lifecycle)
    return edits + hcl.remove_items(old.text, old.block, items)


# References


def _rewire(codebase: Codebase, module: Module, redirects: Mapping[str, Redirect]) -> tuple[Module, _Dependencies]:
    """The module with each reference to an old resource replaced, and the `depends_on` entries that it now needs.

    A reference also made its block wait. The entries keep that order where the replacement does not.
    """
    dependencies: _Dependencies = []
    # What replaces a reference may itself refer to an old resource. References have no cycles, so this ends.
    for _ in range(len(redirects) + 1):
        editor = Editor(module)
        for user in dict.fromkeys(user for address in redirects for user, _ in module.uses(address)):
            for attribute in attributes_within(user.node):
                if user.lists_addresses(attribute) and isinstance(attribute.value, hcl.Tuple):
                    edits = _in_address_list(user.declaration.text, attribute.value, redirects)
                else:
                    edits, needed = _in_value(codebase, module, user, attribute, redirects)
                    dependencies += needed
                if edits:
                    editor.edit(user.declaration, edits)
        if (edited := editor.apply()) is module:
            break
        module = edited
    return module, dependencies


def _in_address_list(text: str, node: hcl.Tuple, redirects: Mapping[str, Redirect]) -> list[hcl.Edit]:
    """The edits that put a gone resource's successors in its place in a list such as `depends_on`."""
    addresses = [reference.address if (reference := listed_address(element)) else "" for element in node.elements]
    listed, replace = set(addresses), {}
    for index, address in enumerate(addresses):
        if isinstance(redirect := redirects.get(address), GoneResource):
            replace[index] = [new for new in redirect.successors if new not in listed]
            listed.update(replace[index])
    return hcl.edit_list(text, node, replace) if replace else []


def _in_value(
    codebase: Codebase, module: Module, user: Symbol, attribute: hcl.Attribute, redirects: Mapping[str, Redirect]
) -> tuple[list[hcl.Edit], _Dependencies]:
    """The edits for the references in one attribute's value, and the `depends_on` entries that they make necessary."""
    edits: list[hcl.Edit] = []
    dependencies: _Dependencies = []
    text, file = user.declaration.text, user.declaration.file
    found = user.declaration.references(attribute)
    for reference in found:
        redirect = redirects.get(reference.address)
        new = redirect and redirect.replace(reference, attribute)
        if not redirect or not new or (edits and new.start < edits[-1].end):
            continue
        start, end, code = new.start, new.end, Code(new.text)
        named = {reference.address for reference in references(code.tree)}
        is_in_exclusive_list = start != reference.node.start  # Such a list waits for just what it lists.
        successors = redirect.successors if isinstance(redirect, GoneResource) and not is_in_exclusive_list else ()
        missing = [address for address in successors if address not in named]
        missing = missing[:1] if file.is_test else missing
        waiting = who_can_wait(codebase, module, blocks_behind(module, [user]))
        # A condition has to refer to something, and some blocks take no depends_on. Then the value must do the waiting.
        is_constant = attribute.name == "condition" and not named and all(r.address in redirects for r in found)
        if missing and (waiting.unordered or is_constant):
            end, code = reference.node.end, Code(f"[{code}{text[end : reference.node.end]}, {', '.join(missing)}][0]")
        else:
            dependencies += [(waiter.address, missing) for waiter in waiting.ordered if missing]
        edit = replacement(text[:start], (start, end), code, text[end:])
        edits.append(edit._replace(text=edit.text.replace("\n", file.style.newline)))
    return edits, dependencies


# Comments


def _commented_blocks(migration: Migration, comments: Sequence[hcl.Comment]) -> list[str]:
    """The text of each new resource. An old comment that none of them has yet goes into the nearest one."""
    placed = _with_suppressions(migration.old, migration.resources)
    blocks = [resource_block(resource) for resource in placed]
    carried = Counter(_words(c.text) for block in blocks for c in hcl.comments(block)) if comments else Counter()
    for comment in comments:
        carried[_words(comment.text)] -= 1
        if placed and carried[_words(comment.text)] < 0:
            if before := [index for index, resource in enumerate(placed) if resource.origin <= comment.start]:
                index = max(before, key=lambda index: placed[index].origin)
                placed[index] = placed[index]._replace(last=(*placed[index].last, comment.text))
            else:
                index, placed[0] = 0, placed[0]._replace(first=(*placed[0].first, comment.text))
            blocks[index] = resource_block(placed[index])
    return blocks


def _words(comment: str) -> str:
    return " ".join(comment.split())


def _still_concerns_role(comment: str) -> bool:
    """Whether a comment must stay in the role although its argument leaves."""
    found = re.search(_SUPPRESSION_INSIDE, comment)
    return found is not None and found[1] not in _MANAGED_POLICY_CHECKS | _DOCUMENT_CHECKS


def _with_suppressions(old: Declaration, resources: Sequence[NewResource]) -> list[NewResource]:
    """The resources, each with those suppressions in, above and beside the old block that concern it."""
    if not old.file.has(":skip=") and not old.file.has("ignore:"):
        return list(resources)
    inside = [comment.text for comment in hcl.comments(old.text) if re.search(_SUPPRESSION_INSIDE, comment.text)]
    above = [c.text for c in old.lead_comments if re.search(ADJACENT_SUPPRESSION, c.text)]
    header = old.text.partition("\n")[0]
    beside = [
        c.text for c in hcl.comments(old.text) if c.end <= len(header) and re.search(ADJACENT_SUPPRESSION, c.text)
    ]
    result: list[NewResource] = []
    for resource in resources:
        resource = resource._replace(above=tuple(text for text in resource.above if text not in inside))
        carried = {comment.text for comment in hcl.comments(resource_block(resource))}
        # The first resource takes the place of an old one that goes, under the comments that are there already.
        is_in_place = old.resource_type == OLD_ATTACHMENT and not result
        new_inside, new_above = (
            tuple(text for text in texts if text not in carried and _concerns(text, resource.type))
            for texts in (inside, beside if is_in_place else above + beside)
        )
        result.append(resource._replace(first=(*new_inside, *resource.first), above=(*resource.above, *new_above)))
    return result


def _concerns(comment: str, type: GrantType) -> bool:
    """Whether the check that a suppression silences can apply to a resource of this type."""
    found = re.search(_SUPPRESSION_INSIDE, comment) or re.search(ADJACENT_SUPPRESSION, comment)
    check = found[found.lastindex or 0] if found else ""
    if check in _MANAGED_POLICY_CHECKS:
        return not type.is_inline and not type.is_exclusive
    if check in _DOCUMENT_CHECKS:
        return type.is_inline and not type.is_exclusive
    if check in _USER_CHECKS:
        return type.principal == "user"
    # Only tflint, which checks names and style, has rules for an exclusive resource.
    return check not in _ROLE_CHECKS and (not type.is_exclusive or "tflint-ignore" in comment)
