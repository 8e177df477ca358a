"""Data sources that the plan of a rollback would read late, and how to avoid that."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from .. import hcl
from ..document import relative
from ..expressions import Code, is_true, operand
from ..iam.catalog import FORCE_DETACH, MANAGED_POLICY_ARNS
from ..notes import Note
from ..terraform.analysis import ANY, EMPTY, NULL, Scope, trace
from ..terraform.analysis.late_reads import LateReader, awaited
from ..terraform.analysis.routes import routes_to
from ..terraform.analysis.value_types import can_be_blank
from ..terraform.editor import Editor
from ..terraform.reading import Codebase, Module
from .outcome import Obstacle, Rollback
from .protection import ignoring
from .recognition import PastMigration

_STILL_IGNORES = (
    f"`{FORCE_DETACH}` stays in `ignore_changes`: an update of the role would delay a data source that waits for it."
)
_COMPACTED = (
    "`managed_policy_arns` is put in `compact`: an empty string in it would update the role in every plan, and so "
    "delay a data source that waits for it."
)


def without_awaited_updates(
    codebase: Codebase, today: Module, restored: Module, migrations: Sequence[PastMigration]
) -> tuple[Module, list[Note]]:
    """Keeps the plan from updating a role that a data source waits for, which would then be read late.

    Two things would update it. A role that was created after the migration has `force_detach_policies` set in the
    state, so it goes on ignoring that. And an empty string in a list of ARNs never reaches the state, so it is dropped.
    """
    roles = sorted({migration.address for migration in migrations if migration.rule.argument})
    reset = [
        role
        for role in roles
        if is_true(today.argument(role, FORCE_DETACH)) and not is_true(restored.argument(role, FORCE_DETACH))
    ]
    with_blanks = [role for role in roles if _may_list_an_empty_arn(codebase, restored, role)]
    if not reset and not with_blanks:
        return restored, []
    waits = awaited(codebase, today)
    spared = {role for role in roles if waits.whole_module or role in waits.directly or role in waits.transitively}
    reset, with_blanks = ([role for role in found if role in spared] for found in (reset, with_blanks))
    notes = [Note("behaviour", restored.folder, _STILL_IGNORES, role) for role in reset]
    notes += [Note("behaviour", restored.folder, _COMPACTED, role) for role in with_blanks]
    restored = _compacted(codebase, restored, with_blanks)
    return ignoring(restored, dict.fromkeys(reset, (FORCE_DETACH,)), says_why=False), notes


def _may_list_an_empty_arn(codebase: Codebase, module: Module, role: str) -> bool:
    """Whether the role's `managed_policy_arns` can hold an empty string, including one that people or callers pass."""
    arns = Scope(module, module.declared(role)).argument(MANAGED_POLICY_ARNS.name, (ANY,))
    return arns is not None and can_be_blank(trace(codebase, arns), EMPTY)


def _compacted(codebase: Codebase, module: Module, roles: Sequence[str]) -> Module:
    editor = Editor(module)
    for role in filter(None, map(module.declared, roles)):
        arns = Scope(module, role).argument(MANAGED_POLICY_ARNS.name)
        assert arns
        # A null list must stay null, and `compact` fails on one.
        may_be_null = can_be_blank(trace(codebase, arns), NULL)
        guard = f"{operand(Code.of(arns.node))} == null ? null : " if may_be_null else ""
        start, end = arns.node.start, arns.node.end
        editor.edit(role, [hcl.Edit(start, start, f"{guard}compact("), hcl.Edit(end, end, ")")])
    return editor.apply()


def report_late_reads(
    codebase: Codebase, restored: Module, migrations: Sequence[PastMigration], with_guards: bool, rollback: Rollback
) -> None:
    """Adds an obstacle for each construct whose rollback something waits for, and the targets of a first apply."""
    folder, waiting_in = restored.folder, set[Path]()
    for migration in migrations:
        readers = _readers(codebase, restored, migration, with_guards)
        if readers and (block := restored.declared(migration.address)):
            waiting_in.update(reader.folder for reader in readers)
            first = readers[0]
            where = "" if first.folder == folder else f" in the folder {relative(first.folder, folder)}"
            reason = (
                f"{first.address}{where} waits for {migration.title}. In the plan of the rollback, data sources there "
                "would be read late, and resources that use them could be replaced"
            )
            rollback.obstacles.append(Obstacle(block.file.path, None, "deferred-read", reason))
    if waiting_in and routes_to(codebase, folder) is None:
        reason = "it is called in too many ways to list the targets that would avoid a late read"
        rollback.obstacles.append(Obstacle(folder, None, "conflict", reason))
    elif waiting_in and "deferred-read" in rollback.options.allow:
        for place, target in _first_targets(codebase, folder, migrations, is_inside=folder in waiting_in):
            rollback.first_targets.setdefault(place, []).append(target)


def _readers(codebase: Codebase, restored: Module, migration: PastMigration, with_guards: bool) -> list[LateReader]:
    """The data sources and module calls that wait for a change which the construct's rollback plans.

    A restored attachment cannot be imported, so the plan creates it. Forgetting a resource is a pending change too.
    """
    found, address = awaited(codebase, restored), migration.address
    if migration.rule.argument:
        return [found.whole_module] if found.whole_module and migration.resources and not with_guards else []
    users = (user.address for user, _ in restored.uses(address) if user.declaration.type == "data")
    readers = filter(None, [found.whole_module, found.directly.get(address), found.transitively.get(address)])
    return [*readers, *(LateReader(restored.folder, user) for user in users)]


def _first_targets(
    codebase: Codebase, folder: Path, migrations: Sequence[PastMigration], is_inside: bool
) -> Iterator[tuple[Path, str]]:
    """The `-target` addresses of a first apply, each with the folder to run it in. It leaves out whatever waits.

    The module is the target, unless it holds something that waits. Then its resources are.
    """
    restored = [migration.address for migration in migrations if not migration.rule.argument]
    forgotten = [resource.address for migration in migrations for resource in migration.resources]
    for route in routes_to(codebase, folder) or ():
        place = route.deployment.folder if route.deployment else route.top
        calls = [call.address_with_any_key() for call in route.calls]
        if not calls:
            yield from ((place, address) for address in restored)
        elif is_inside:
            yield from ((place, ".".join([*calls, address])) for address in (*restored, *forgotten))
        else:  # Only the last step of a target stands for all instances.
            yield place, ".".join([*calls[:-1], route.calls[-1].declaration.address])


def two_steps_note(folder: Path, targets: Sequence[str]) -> Note:
    options = shlex.join(f"-target={target}" for target in dict.fromkeys(targets))
    keys = " Repeat each target that has KEY, with each key of that module." if "[KEY]" in options else ""
    return Note(
        "before-plan",
        folder,
        f"Apply in two steps, so that nothing is read late: first with `{options}`, then without.{keys}",
    )
