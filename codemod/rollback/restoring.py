"""Rolls one module back: the old constructs return, and `removed` blocks or guards replace the new resources.

The blocks that stayed lose the migration's edits too: a role's arguments, references, and `depends_on`.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from .. import hcl
from ..expressions import is_address_list, listed_address, references
from ..iam.catalog import FORCE_DETACH, GRANT_TYPES, ROLE_ARGUMENTS
from ..iam.sameness import Sameness
from ..migration.rollback_blocks import forgetting_blocks, rollback_block
from ..notes import Note
from ..rewrite.handover.moves import moves_in
from ..rewrite.leftovers import without_locals
from ..rules import RULES, Rule
from ..terraform.addresses import only_forgets
from ..terraform.analysis import upstream
from ..terraform.editor import Editor, with_comments_above
from ..terraform.reading import BOOKKEEPING_TYPES, BlockItem, Codebase, Declaration, Module, Symbol, ignored_changes
from .conditions import MOST_STEPS, TooIntricate
from .late_reads import without_awaited_updates
from .later_edits import with_later_edits
from .outcome import Obstacle, RolledBack
from .protection import ignoring
from .recognition import PastMigration, find_migrations, is_given_by_standalone, standing
from .revisions import Revisions, Slot, counterpart, differences, in_style_of, signature, slots
from .self_check import GrantCheck

# What a migration may add to a role whose list it hands to an exclusive resource.
_ROLE_ADDITIONS = ("depends_on", FORCE_DETACH)
_LISTED_ONLY = "Only the exclusive list gave the role this policy. The role keeps it: check that it should."
_PAST_THE_LIMIT = f"cannot be compared in {MOST_STEPS:,} steps. Give them fewer tests"
_STAYS = "It stays as it is: later commits have deleted or moved what it became."


class ModuleRollback:
    """The rollback of one module.

    Making it finds the `migrations`, and puts those to roll back into `undone`. Calling `restored` gives the new code,
    and adds to `obstacles`, `notes` and `loosened`.
    """

    def __init__(self, codebase: Codebase, revisions: Revisions) -> None:
        self._codebase, self._revisions, self.today = codebase, revisions, revisions.today
        self._forgetting = forgetting_blocks(revisions.today)
        self.migrations = find_migrations(codebase, revisions)
        self.undone: list[PastMigration] = []
        self.obstacles: list[Obstacle] = []
        self.notes: list[Note] = []
        self.loosened: set[PastMigration] = set()  # Today their exclusive resources allow policies from outside.
        for migration in self.migrations:
            self._consider(migration)

    def _consider(self, migration: PastMigration) -> None:
        """Decides whether the migration is rolled back, is an obstacle, or is left as it is."""
        remaining = list(migration.remaining.values())
        blocks = filter(None, (self._forgetting.get(resource.address) for resource in migration.resources))
        destroying = [block for block in blocks if block.type == "removed" and not only_forgets(block)]
        if destroying and migration.is_back:
            reason = f"this `removed` block lacks `destroy = false`, so it would revoke what {migration.title} grants"
            self.obstacles += (Obstacle.at(block, "conflict", reason) for block in destroying)
        elif migration.is_back and not remaining:
            # After a plain revert, nothing forgets the new resources yet.
            if not all(resource.address in self._forgetting for resource in migration.resources):
                self.undone.append(migration)
        elif not remaining and (migration.resources or self._has_vanished(migration)):
            self.notes.append(Note("behaviour", self.today.folder, _STAYS, migration.title))
        elif migration.rule.argument and not self.today.declared(migration.address):
            self.obstacles.append(Obstacle.at(remaining[0], "conflict", f"{migration.address} is no longer declared"))
        elif fixed := [resource for resource in remaining if len(resource.parts) > 1 or resource.file.is_json]:
            reason = f"{fixed[0].address} is now overridden or written in JSON, and {migration.title} would not be"
            self.obstacles.append(Obstacle.at(fixed[0].parts[-1], "conflict", reason))
        else:
            self.undone.append(migration)

    def _has_vanished(self, migration: PastMigration) -> bool:
        """Whether a construct that needed no new resource has no place today, or has lost all the grants it reused."""
        if not self._places(migration):
            return True
        entries = [] if migration.rule.argument else migration.granting_entries(self._codebase)
        reused = (is_given_by_standalone(self._codebase, self.today, entry, Sameness.TODAY) for entry in entries)
        return bool(entries) and not any(reused)

    def _to_forget(self, migration: PastMigration) -> list[Declaration]:
        """The new resources to forget: those that remain or, if none does, as after a revert, all of them.

        One that a later commit deleted by itself is left out, because its destroy may still be due somewhere.
        """
        return list(migration.remaining.values()) or migration.resources

    def _names_of(self, resource: Declaration) -> list[str]:
        """Every address that the resource has had, today's last. A state may have it under any of them."""
        return [*self._revisions.earlier_names.get(resource.address, ()), resource.address]

    def _places(self, migration: PastMigration) -> list[Declaration]:
        """The blocks that stand today where the construct stood. The first is where it is put back."""
        own, forgetting = standing(self.today, migration.address), self._forgetting.get(migration.address)
        return list(filter(None, [own, *migration.remaining.values(), forgetting]))

    @property
    def was_handed_over_by_guards(self) -> bool:
        blocks = (self._forgetting.get(migration.address) for migration in self.undone)
        return any(block and block.type == "resource" for block in blocks)

    @cached_property
    def constructs(self) -> list[RolledBack]:
        found = []
        for migration in self.undone:
            place = self._places(migration)[0]
            forgotten = tuple(name for resource in self._to_forget(migration) for name in self._names_of(resource))
            found.append(RolledBack(migration.rule.name, place.file.path, place.line(), migration.address, forgotten))
        return found

    def restored(self, with_guards: bool, keeps_surplus: bool) -> Module:
        """The module with its old constructs, brought up to date with what has been edited since.

        With `keeps_surplus`, entries that today's code no longer grants are not deleted.
        """
        editor = Editor(self.today)
        for migration in self.undone:
            self._replace_resources(editor, migration, with_guards)
        module = _EditedBlocks(self._revisions, self.undone).undo(editor.apply())
        hoisted = dict.fromkeys(address for migration in self.undone for address in migration.hoisted_locals)
        module = self._with_dropped_locals(without_locals(module, _unused(module, hoisted)))
        module, notes = without_awaited_updates(self._codebase, self.today, module, self.undone)
        self.notes += notes
        return self._up_to_date(module, keeps_surplus)

    def _replace_resources(self, editor: Editor, migration: PastMigration, with_guards: bool) -> None:
        address, place = migration.address, self._places(migration)[0]
        restores_block = not migration.rule.argument and not standing(self.today, address)
        beside_place = []
        for resource in self._to_forget(migration):
            *earlier_names, _ = names = self._names_of(resource)
            blocks = [rollback_block(name, resource, with_guards) for name in names if name not in self._forgetting]
            if standing(self.today, resource.address) and resource is not place:
                editor.take_out(resource, instead=blocks)
            else:
                beside_place += blocks
            for move in (move for name in earlier_names for move in self._moves.get(name, ())):
                editor.take_out(move)  # Each name is forgotten by itself, so that it can be used again.
        forgetting = self._forgetting.get(address)
        if restores_block and place is forgetting:  # The comments above it are about forgetting.
            editor.restore(place, in_style_of(place, with_comments_above(migration.old)), over_comments=True)
        elif restores_block:
            editor.restore(place, in_style_of(place, migration.old.text))
        if forgetting and forgetting is not place:
            editor.take_out(forgetting)
        if beside_place:
            editor.insert_after(place, beside_place)

    @cached_property
    def _moves(self) -> dict[str, list[Declaration]]:
        """Today's `moved` blocks, by the address that each leads away from."""
        found = defaultdict(list)
        for move in moves_in(self.today):
            found[move.source].append(move.block)
        return found

    def _with_dropped_locals(self, module: Module) -> Module:
        """Brings back the locals that only the old code needed."""
        before, after, _, _ = self._revisions
        editor, seen = Editor(module), set[str]()
        for migration in self.undone:
            needed = upstream(before, [migration.address]) - seen
            seen |= needed
            gone = [address for address in needed if not after.symbol(address) and not module.symbol(address)]
            symbols = filter(None, (before.symbol(address) for address in gone if address.startswith("local.")))
            lines = [local.node.code for local in sorted(symbols, key=lambda local: (local.node.start, local.address))]
            if lines and (user := module.declared(migration.address)):
                editor.insert_before(user, "\n".join(["locals {", *lines, "}"]))
        return editor.apply()

    def _up_to_date(self, module: Module, keeps_surplus: bool) -> Module:
        """The restored module, edited to grant what today's code does. Each difference that is left is an obstacle."""
        codebase = self._codebase
        restored = [migration for migration in self.undone if not migration.is_back]
        module, conflicts = with_later_edits(codebase, module, restored)
        self.obstacles += (obstacle for obstacles in conflicts.values() for obstacle in obstacles)
        checks = {
            migration: GrantCheck(codebase, module, migration)
            for migration in self.undone
            if migration.remaining or not migration.is_back
            if migration not in conflicts and module.declared(migration.address)
        }
        editor = Editor(module)
        for migration, check in checks.items():
            if edits := check.updates(keeps_surplus):
                editor.edit(check.block, edits)
                about = (f"{migration.title} ({arn})" for arn in check.arns_to_add)
                self.notes += (Note("behaviour", check.block.file.path, _LISTED_ONLY, text) for text in about)
        if (updated := editor.apply()) is not module:
            checks = {migration: GrantCheck(codebase, updated, migration) for migration in checks}
        for migration, check in checks.items():
            place = next(iter(migration.remaining.values()), self._places(migration)[0])
            try:
                self.obstacles += [Obstacle.at(place, code, reason) for code, reason in check.differences()]
                if check.revokes_more:
                    self.loosened.add(migration)
            except TooIntricate:
                reason = f"the conditions of {migration.title} and of its new resources {_PAST_THE_LIMIT}"
                self.obstacles.append(Obstacle.at(place, "conflict", reason))
        return updated


def _unused(module: Module, addresses: Iterable[str]) -> list[Symbol]:
    """The locals among these that nothing reads but import blocks, which a later step deletes."""
    symbols = filter(None, map(module.symbol, addresses))
    return [
        local for local in symbols if all(user.declaration.type == "import" for user, _ in module.uses(local.address))
    ]


class _EditedBlocks:
    """Undoes the migrations' edits to blocks that still exist.

    A block that nothing else has changed gets its whole old text back. In any other, only the edited attributes do.
    """

    def __init__(self, revisions: Revisions, migrations: Sequence[PastMigration]) -> None:
        self._before, self._after, self._migrations = revisions.before, revisions.after, migrations
        # For each resource and local that the migrations added, the old resource that it came from
        self._added = {
            address: migration.address
            for migration in migrations
            for address in (*(resource.address for resource in migration.resources), *migration.hoisted_locals)
        }
        self._old = {(migration.address, migration.rule.argument) for migration in migrations}
        self._roles = {address for address, argument in self._old if argument}
        self._with_exclusive_alone = {migration.address for migration in migrations if migration.is_exclusive_alone}
        self._needed = upstream(self._before, (migration.address for migration in migrations))

    def undo(self, today: Module) -> Module:
        editor = Editor(today)
        untouched = {block.text for file in self._before.files for block in file.declarations}
        for migrated in (block for file in self._after.files for block in file.declarations):
            if migrated.text in untouched or migrated.address in self._added:
                continue
            if migrated.type not in (*BOOKKEEPING_TYPES, "import"):
                old, now = (counterpart(migrated, self._after, other) for other in (self._before, today))
                if old and now and not now.file.is_json:
                    self._undo_block(editor, old, migrated, now)
        today = editor.apply()
        for rule in RULES:  # One at a time, as two may edit the same role.
            if rule.argument:
                today = _put_back(today, rule, [migration for migration in self._migrations if migration.rule is rule])
        return self._redirect_waiting(today)

    def _undo_block(self, editor: Editor, old: Declaration, migrated: Declaration, now: Declaration) -> None:
        changes = list(differences(old, migrated))
        ours = [change for change in changes if self._is_migration_edit(old.address, *change)]
        has_argument = old.address in self._roles
        if ours == changes and (ours or has_argument) and in_style_of(now, migrated.text) == now.text:
            # Nothing else has changed it, so its comments and layout come back too.
            above_too = in_style_of(now, with_comments_above(migrated)) == with_comments_above(now)
            editor.restore(now, in_style_of(now, with_comments_above(old) if above_too else old.text), above_too)
            return
        present = slots(now.block)
        for slot, was, became in ours:
            holder, attribute = present.get(slot, (now.block, None))
            if attribute and signature(attribute) == signature(became):
                if was:
                    code = in_style_of(now, was.value.code)
                    editor.edit(now, [hcl.Edit(attribute.value.start, attribute.value.end, code)])
                else:
                    editor.edit(now, hcl.remove_items(now.text, holder, [attribute]))

    def _is_migration_edit(
        self, address: str, slot: Slot, was: hcl.Attribute | None, became: hcl.Attribute | None
    ) -> bool:
        """Whether the migration explains this difference in a block."""
        outermost, name = slot[0][0], slot[-1][0]
        arguments = {argument for argument in ROLE_ARGUMENTS if (address, argument) in self._old}
        if outermost in arguments:
            return True
        if address == "locals" and became is None:
            return f"local.{name}" in self._needed
        read, now_read = (list(references(node)) if node else [] for node in (was, became))
        old, new = {found.address for found in read}, {found.address for found in now_read}
        is_list = became is not None and is_address_list(became)
        if arguments and name == "ignore_changes":
            return _entries(was) ^ _entries(became) <= {*arguments, *_ROLE_ADDITIONS}
        if arguments and name in _ROLE_ADDITIONS and address in self._with_exclusive_alone:
            return True
        if name == "role" and old == new and self._may_be_reused(address):
            return True  # It was made to name the role by its ID.
        if is_list and new - old:
            return all(entry in self._added or self._may_be_reused(entry) for entry in new - old)
        reads_old = any({(found.address, None), (found.address, found.attribute)} & self._old for found in read)
        return reads_old or (not new.isdisjoint(self._added) and was is not None)

    def _may_be_reused(self, address: str) -> bool:
        """Whether this is a standalone grant of a migrated role, which a migration uses in place of a new one."""
        grant = self._before.declared(address)
        if not grant or grant.resource_type not in GRANT_TYPES:
            return False
        return any(reference.address in self._roles for reference in grant.references())

    def _redirect_waiting(self, module: Module) -> Module:
        """Points each `depends_on` that still names a new resource at the old one. Later commits may have added it."""
        editor = Editor(module)
        users = (user for address in self._added for user, _ in module.uses(address))
        for user in dict.fromkeys(user for user in users if user.address not in self._added):
            declaration = user.declaration
            if declaration.file.is_json or not (waiting := declaration.block.attribute("depends_on")):
                continue
            if declaration.type == "locals" or not isinstance(listed := waiting.value, hcl.Tuple):
                continue
            awaited, replace = {declaration.address, *(reference.address for reference in user.references)}, {}
            for index, reference in enumerate(map(listed_address, listed.elements)):
                if reference and (origin := self._added.get(reference.address)):
                    replace[index] = [] if origin in awaited else [origin]
                    awaited.add(origin)
            if len(replace) == len(listed.elements) and not any(replace.values()):
                editor.edit(declaration, hcl.remove_items(declaration.text, declaration.block, [waiting]))
            elif replace:
                editor.edit(declaration, hcl.edit_list(declaration.text, listed, replace))
        return editor.apply()


def _entries(attribute: hcl.Attribute | None) -> set[str]:
    listed = attribute.value if attribute else None
    return {element.code.strip('"') for element in listed.elements} if isinstance(listed, hcl.Tuple) else set()


def _put_back(module: Module, rule: Rule, migrations: Sequence[PastMigration]) -> Module:
    """Appends the argument to each role that could not be restored whole, because it has had other edits."""
    editor = Editor(module)
    lacking = [migration for migration in migrations if not migration.is_in(module)]
    for migration in lacking:
        if role := module.declared(migration.address):
            code = "\n\n".join(_with_comments(migration.old.text, item) for item in migration.items)
            editor.edit(role, hcl.append_item(role.text, role.block, code.replace("\r\n", "\n"), before="lifecycle"))
    ignored_before = [migration.address for migration in lacking if rule.marker in ignored_changes(migration.old)]
    return ignoring(editor.apply(), dict.fromkeys(ignored_before, (rule.marker,)), says_why=False)


def _with_comments(text: str, item: BlockItem) -> str:
    beside = hcl.line_comment(text, item.end)
    above = [comment.text for comment in hcl.lead_comments(text, item.start)]
    return "\n".join([*above, text[item.start : beside.end if beside else item.end]])
