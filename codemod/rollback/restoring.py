"""Rolls one module back: the old constructs return, and `removed` blocks or guards replace the new resources."""

from collections import defaultdict
from collections.abc import Collection
from functools import cached_property

from .. import hcl
from ..expressions import is_true
from ..iam.sameness import Sameness
from ..migration.rollback_blocks import forgetting_blocks, rollback_block
from ..notes import Note
from ..rewrite.handover.moves import moves_in
from ..terraform.addresses import only_forgets
from ..terraform.analysis import Scope, upstream
from ..terraform.analysis.late_reads import awaited
from ..terraform.editor import Editor, with_comments_above
from ..terraform.reading import Codebase, Declaration, Module
from .edited_blocks import EditedBlocks
from .later_edits import with_later_edits
from .outcome import Obstacle, RolledBack
from .protection import ignoring
from .recognition import (
    PastMigration,
    entries_of,
    find_migrations,
    grants_something,
    has_construct,
    hoisted_locals,
    is_given_by_standalone,
    standing,
)
from .revisions import Revisions, in_style_of
from .self_check import GrantCheck

_LISTED_ONLY = "Only the exclusive list gave the role this policy. The role keeps it: check that it should."
_FORCE_DETACH = "force_detach_policies"
_STILL_IGNORES = (
    f"`{_FORCE_DETACH}` stays in `ignore_changes`: an update of the role would delay a data source that waits for it."
)
_STAYS = "It stays as it is: later commits have deleted or moved what it became."


class ModuleRollback:
    """The rollback of one module.

    Making it finds the `migrations`, and puts those to roll back into `undone`. Calling `restored` gives the new code,
    and adds to `obstacles`, `notes` and `loosened`.
    """

    def __init__(self, codebase: Codebase, revisions: Revisions) -> None:
        self._codebase, self.revisions, self._today = codebase, revisions, revisions.today
        self._forgetting = forgetting_blocks(revisions.today)
        self.migrations = find_migrations(codebase, revisions.before, revisions.after)
        self.undone: list[PastMigration] = []
        self.obstacles: list[Obstacle] = []
        self.notes: list[Note] = []
        self.loosened: set[str] = set()  # See `protection.protected`.
        for migration in self.migrations:
            self._consider(migration)

    def _consider(self, migration: PastMigration) -> None:
        """Decides whether the migration is rolled back, is an obstacle, or is left as it is."""
        today, remaining = self._today, self._remaining(migration)
        blocks = filter(None, (self._forgetting.get(resource.address) for resource in migration.resources))
        destroying = [block for block in blocks if block.type == "removed" and not only_forgets(block)]
        if destroying and self._is_back(migration):
            reason = f"this `removed` block lacks `destroy = false`, so it would revoke what {migration.title} grants"
            self.obstacles += (Obstacle.at(block, "conflict", reason) for block in destroying)
        elif self._is_back(migration) and not remaining:
            # After a plain revert, nothing forgets the new resources yet.
            if not all(resource.address in self._forgetting for resource in migration.resources):
                self.undone.append(migration)
        elif not remaining and (
            migration.resources or not self._place_of(migration) or self._lost_its_reused_grants(migration)
        ):
            self.notes.append(Note("behaviour", today.folder, _STAYS, migration.title))
        elif migration.rule.argument and not today.declared(migration.old.address):
            self.obstacles.append(
                Obstacle.at(remaining[0], "conflict", f"{migration.old.address} is no longer declared")
            )
        elif fixed := [resource for resource in remaining if len(resource.parts) > 1 or resource.file.is_json]:
            reason = f"{fixed[0].address} is now overridden or written in JSON, and {migration.title} would not be"
            self.obstacles.append(Obstacle.at(fixed[0].parts[-1], "conflict", reason))
        else:
            self.undone.append(migration)

    def _is_back(self, migration: PastMigration) -> bool:
        return has_construct(self._today, migration.rule, migration.old.address)

    def _remaining(self, migration: PastMigration) -> list[Declaration]:
        """The migration's new resources that still exist, as they are today."""
        return [now for resource in migration.resources if (now := standing(self._today, resource.address))]

    def _lost_its_reused_grants(self, migration: PastMigration) -> bool:
        """Whether standalone resources gave all of an attachment's grants, and none of them is left."""
        entries = (
            [] if migration.rule.argument else entries_of(Scope(self.revisions.before, migration.old), migration.rule)
        )
        granting = [entry for entry in entries if grants_something(self._codebase, entry)]
        reused = (is_given_by_standalone(self._codebase, self._today, entry, Sameness.TODAY) for entry in granting)
        return bool(granting) and not any(reused)

    def _to_forget(self, migration: PastMigration) -> list[Declaration]:
        """The new resources to forget: those that remain or, if none does, as after a revert, all of them.

        One that a later commit deleted by itself is left out, because its destroy may still be due somewhere.
        """
        return self._remaining(migration) or migration.resources

    def _names_of(self, resource: Declaration) -> list[str]:
        """Every address that the resource has had, today's last. A state may have it under any of them."""
        return [*self.revisions.earlier_names.get(resource.address, ()), resource.address]

    def _place_of(self, migration: PastMigration) -> Declaration | None:
        """The block that stands today where the construct stood."""
        address = migration.old.address
        candidates = [standing(self._today, address), *self._remaining(migration), self._forgetting.get(address)]
        return next(filter(None, candidates), None)

    def _known_place_of(self, migration: PastMigration) -> Declaration:
        place = self._place_of(migration)
        assert place
        return place

    @property
    def was_handed_over_by_guards(self) -> bool:
        blocks = (self._forgetting.get(migration.old.address) for migration in self.undone)
        return any(block and block.type == "resource" for block in blocks)

    @cached_property
    def constructs(self) -> list[RolledBack]:
        found = []
        for migration in self.undone:
            place = self._known_place_of(migration)
            forgotten = tuple(name for resource in self._to_forget(migration) for name in self._names_of(resource))
            found.append(
                RolledBack(migration.rule.name, place.file.path, place.line(), migration.old.address, forgotten)
            )
        return found

    def restored(self, with_guards: bool, allow: Collection[str]) -> Module:
        """The module with its old constructs, brought up to date with what has been edited since."""
        before, after, today, _ = self.revisions
        editor = Editor(today)
        for migration in self.undone:
            self._replace_resources(editor, migration, with_guards)
        added = {resource.address: past.old.address for past in self.undone for resource in past.resources}
        hoisted = {
            name: past.old.address for past in self.undone for name in hoisted_locals(before, after, past.resources)
        }
        module = EditedBlocks(before, after, self.undone, added | hoisted).undo(editor.apply())
        module = self._with_dropped_locals(_without_unused_locals(module, hoisted))
        return self._up_to_date(self._without_awaited_updates(module), keeps_surplus="regrant" in allow)

    def _without_awaited_updates(self, module: Module) -> Module:
        """Has each role that a data source waits for keep ignoring the `force_detach_policies` that it now loses.

        A role that was created after the migration has it set in the state. Resetting it would be an update, so the
        data source would be read late.
        """
        roles = {migration.old.address for migration in self.undone if migration.rule.argument}
        reset = [
            address
            for address in sorted(roles)
            if is_true(self._today.argument(address, _FORCE_DETACH))
            and not is_true(module.argument(address, _FORCE_DETACH))
        ]
        if not reset:
            return module
        waits = awaited(self._codebase, self._today)
        reset = [role for role in reset if waits.whole_module or role in waits.directly or role in waits.transitively]
        self.notes += (Note("behaviour", module.folder, _STILL_IGNORES, role) for role in reset)
        return ignoring(module, dict.fromkeys(reset, (_FORCE_DETACH,)), says_why=False)

    def _replace_resources(self, editor: Editor, migration: PastMigration, with_guards: bool) -> None:
        address, place = migration.old.address, self._known_place_of(migration)
        restores_block = not migration.rule.argument and not standing(self._today, address)
        beside_place = []
        for resource in self._to_forget(migration):
            *earlier_names, _ = names = self._names_of(resource)
            blocks = [rollback_block(name, resource, with_guards) for name in names if name not in self._forgetting]
            if standing(self._today, resource.address) and resource is not place:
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
        for move in moves_in(self._today):
            found[move.source].append(move.block)
        return found

    def _with_dropped_locals(self, module: Module) -> Module:
        """Brings back the locals that only the old code needed."""
        before, after, _, _ = self.revisions
        editor, seen = Editor(module), set[str]()
        for migration in self.undone:
            needed = upstream(before, [migration.old.address]) - seen
            seen |= needed
            gone = [address for address in needed if not after.symbol(address) and not module.symbol(address)]
            symbols = filter(None, (before.symbol(address) for address in gone if address.startswith("local.")))
            lines = [local.node.code for local in sorted(symbols, key=lambda local: (local.node.start, local.address))]
            if lines and (user := module.declared(migration.old.address)):
                editor.insert_before(user, "\n".join(["locals {", *lines, "}"]))
        return editor.apply()

    def _up_to_date(self, module: Module, keeps_surplus: bool) -> Module:
        """The restored module, edited to grant what today's code does. Each difference that is left is an obstacle.

        With `keeps_surplus`, entries that today's code no longer grants are not deleted.
        """
        codebase, today = self._codebase, self._today
        restored = [migration for migration in self.undone if not self._is_back(migration)]
        module, conflicts = with_later_edits(codebase, self.revisions, module, restored)
        self.obstacles += (obstacle for _, obstacle in conflicts)
        in_conflict = {title for title, _ in conflicts}
        to_check = [past for past in self.undone if self._remaining(past) or not self._is_back(past)]
        to_check = [past for past in to_check if past.title not in in_conflict and module.declared(past.old.address)]
        checks = [GrantCheck(codebase, today, module, migration) for migration in to_check]
        editor = Editor(module)
        for migration, check in zip(to_check, checks, strict=True):
            if edits := check.updates(keeps_surplus):
                editor.edit(check.block, edits)
                about = (f"{migration.title} ({arn})" for arn in check.arns_to_add)
                self.notes += (Note("behaviour", check.block.file.path, _LISTED_ONLY, text) for text in about)
        if (updated := editor.apply()) is not module:
            checks = [GrantCheck(codebase, today, updated, migration) for migration in to_check]
        for migration, check in zip(to_check, checks, strict=True):
            place = next(iter(self._remaining(migration)), self._known_place_of(migration))
            self.obstacles += (Obstacle.at(place, code, reason) for code, reason in check.differences())
            if check.revokes_more:
                self.loosened.add(migration.title)
        return updated


def _without_unused_locals(module: Module, addresses: Collection[str]) -> Module:
    editor, unused = Editor(module), defaultdict(list)
    for symbol in filter(None, map(module.symbol, addresses)):
        if all(user.declaration.type == "import" for user, _ in module.uses(symbol.address)):  # Imports go later.
            unused[symbol.declaration].append(symbol.node)
    for block, attributes in unused.items():
        if len(attributes) == len(block.block.items):
            editor.take_out(block)
        else:
            editor.edit(block, hcl.remove_items(block.text, block.block, attributes))
    return editor.apply()
