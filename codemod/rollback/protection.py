"""Keeps a restored construct from revoking the grants around it, by having it ignore changes.

A role's argument revokes what it does not list, and an old attachment takes its policy from everyone whom it does not
list. Both see those grants as drift, and `ignore_changes` leaves drift alone.
"""

from collections.abc import Collection, Mapping, Sequence
from itertools import islice
from pathlib import Path

from .. import hcl
from ..iam.catalog import OLD_ATTACHMENT, PRINCIPAL_LISTS, ROLE_ARGUMENTS
from ..iam.claims import attaching_blocks, policies_of
from ..iam.fights import COPIES, fights_between_copies, victims_of
from ..iam.grants import Comparison, Grant, grants_of
from ..iam.own_blocks import is_guard
from ..iam.role_grants import standalone_grants
from ..iam.sameness import NameIndex, Sameness
from ..migration.rollback_blocks import ignoring_comment
from ..notes import Note
from ..terraform.analysis import Scope, repetition_of
from ..terraform.editor import Editor
from ..terraform.reading import Codebase, Declaration, Module, SourceFile, ignored_changes, remembered
from .possible_values import possible_values
from .recognition import PastMigration, is_exclusive, standing
from .revisions import in_style_of

_MOST_NAMED = 3
_IGNORED = (
    "This could revoke another grant, so it now has `ignore_changes`. Adding to its list now grants nothing, and "
    "taking from it revokes nothing, except in a new environment. If there is no such grant, delete what the rollback "
    "has put into `ignore_changes`."
)
_STILL_DANGEROUS = " Deleting the resource, or changing its `policy_arn`, still detaches the policy from everyone."
_EXCLUSIVE_AGAIN = "It again removes policies that others give the role. Look for that in the plan."


class RestoredCodebase(Codebase):
    """The repository as the rollback would leave it."""

    def __init__(self, today: Codebase, restored: Mapping[Path, Module]) -> None:
        super().__init__(today.scan)
        self._today, self._restored = today, restored

    def files(self, folder: Path) -> list[SourceFile]:
        return list(self._restored[folder].files) if folder in self._restored else self._today.files(folder)

    def views(self, folder: Path) -> list[Module]:
        return [self._restored[folder]] if folder in self._restored else self._today.views(folder)


def protected(
    codebase: RestoredCodebase, module: Module, migrations: Sequence[PastMigration], loosened: Collection[PastMigration]
) -> tuple[Module, list[Note]]:
    """The restored module, with `ignore_changes` on each construct that would revoke another grant, and notes.

    `loosened` are the migrations whose exclusive resource now allows policies from outside.
    """
    notes, to_ignore = [], dict[str, list[str]]()
    for migration in migrations:
        if not (block := module.declared(migration.address)):
            continue
        argument, ignored, scope = migration.rule.argument, ignored_changes(block), Scope(module, block)
        arguments = [name for name in ([argument] if argument else PRINCIPAL_LISTS) if name not in ignored]
        if not arguments or "all" in ignored or repetition_of(block).is_switched_off:
            continue
        if not argument:
            victims = _victims_of_attachment(codebase, migration.revisions.before, scope)
        elif not (victims := _victims_of_role(codebase, scope, argument)) and migration in loosened:
            victims = ["policies that the role may get outside the code"]
        if victims:
            to_ignore.setdefault(block.address, []).extend(arguments)
            text = _IGNORED if argument else _IGNORED + _STILL_DANGEROUS
            about = f"{migration.title} would revoke {', '.join(victims)}"
            notes.append(Note("ignored-edits", block.file.path, text, about))
        elif argument and migration.resources and not migration.exclusive:
            notes.append(Note("behaviour", block.file.path, _EXCLUSIVE_AGAIN, migration.title))
    return ignoring(module, to_ignore, says_why=True), notes


def _victims_of_role(codebase: Codebase, role: Scope, argument_name: str) -> list[str]:
    """The names of the standalone grants that the role's restored argument may revoke.

    Any grant that may be the role's counts, unless the argument is sure to list it.
    """
    argument = ROLE_ARGUMENTS[argument_name]
    listed = [grant for grant in grants_of(role) if grant.is_inline == argument.grant.is_inline]
    return [
        _named(codebase, role, found.block)
        for found in standalone_grants(codebase, role, (*argument.standalone_types, argument.exclusive.name), True)
        if not is_guard(found.grant.module, found.block)
        if found.whereabouts != "beside" or not _is_always_listed(codebase, listed, found.grant)
    ]


def _victims_of_attachment(codebase: Codebase, before: Module, scope: Scope) -> list[str]:
    """The names of the first few blocks from whose principals the restored attachment may detach its policy."""
    module, attachment = scope.module, scope.owner
    assert attachment
    listed = grants_of(scope)

    def is_spared(block: Declaration) -> bool:
        if module.declared(block.address) != block:
            return False
        sharing = [
            grant
            for grant in grants_of(Scope(module, block))
            if not grant.is_inline and Comparison(codebase, listed[0], grant).policy >= Sameness.PERHAPS
        ]
        return block == attachment or all(_is_always_listed(codebase, listed, grant) for grant in sharing)

    # The old code never ran beside a grant that was added since, so there a doubt about the policy is enough.
    added = _added_since(codebase, before, module).meeting(policies_of(codebase, scope), Sameness.PERHAPS)
    for candidates in (victims_of(codebase, module, attachment), added):
        if victims := list(islice((block for block in candidates if not is_spared(block)), _MOST_NAMED)):
            return [_named(codebase, scope, block) for block in victims]
    kinds = (fight.kind for fight in fights_between_copies(codebase, module, attachment) if not fight.is_dormant)
    return [f"the grants of {COPIES[kind]}" for kind in dict.fromkeys(kinds)]


@remembered
def _added_since(codebase: Codebase, before: Module, restored: Module) -> NameIndex[Declaration]:
    """The blocks that attach a policy and did not exist before the migration, indexed by that policy."""
    blocks = (block for block in attaching_blocks(codebase, restored) if not standing(before, block.address))
    granting = (block for block in blocks if not is_exclusive(block))
    return NameIndex((policies_of(codebase, Scope(restored, block)), block) for block in granting)


def _is_always_listed(codebase: Codebase, listed: Sequence[Grant], other: Grant) -> bool:
    """Whether one of a construct's grants is the same as `other`, whatever the inputs become."""
    for own in listed:
        if not own.policy or own.policy.scope.bindings:  # A dynamic block may have no elements.
            continue
        comparison = Comparison(codebase, own, other)
        # A role's argument leaves the policy alone whoever has it. An attachment leaves only its own principals alone.
        is_role = own.block.resource_type != OLD_ATTACHMENT
        is_same = comparison.whole == Sameness.ALWAYS or (
            not other.block.is_repeated
            and comparison.policy == Sameness.ALWAYS
            and (is_role or comparison.principal == Sameness.ALWAYS)
        )
        if is_same and possible_values(codebase, own.document) == possible_values(codebase, other.document):
            return True
    return False


def _named(codebase: Codebase, scope: Scope, block: Declaration) -> str:
    is_beside = block.file.path.parent == scope.module.folder
    return block.address if is_beside else f"{block.address} ({codebase.place_of(block)})"


def ignoring(module: Module, arguments: Mapping[str, Sequence[str]], says_why: bool) -> Module:
    """Makes the resource at each address ignore changes to these arguments.

    # Left by tfmigrate-iam rollback: otherwise inline_policy would revoke the role's standalone grants.
    lifecycle {
      ignore_changes = [inline_policy]
    }
    """
    for position in range(max(map(len, arguments.values()), default=0)):  # Two edits of one list would overlap.
        editor = Editor(module)
        for address, names in arguments.items():
            if names[position:] and (resource := module.declared(address)):
                editor.ignore_changes(resource, names[position])
        module = editor.apply()
    editor = Editor(module)
    for resource in filter(None, map(module.declared, arguments)) if says_why else ():
        start = resource.block.blocks("lifecycle")[0].start
        comment = ignoring_comment(resource.resource_type, arguments[resource.address])
        editor.edit(
            resource, [hcl.Edit(start, start, in_style_of(resource, f"{comment}\n{resource.file.style.indent}"))]
        )
    return editor.apply()
