"""What we write about a change: the description of its pull request, and its commit message.

The reader is a reviewer who has never heard of this tool. Each sentence must be true of that very change, and a plain
change must fit on one screen.
"""

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from .. import markdown
from ..document import (
    Alert,
    Block,
    Bullets,
    Cell,
    Document,
    Listing,
    Name,
    Section,
    Steps,
    Strong,
    Table,
    Text,
    counted,
)
from ..rewrite.outcome import FileChange, Migrated, Outcome
from ..rewrite.wording import Wording, construct_name
from ..rules import RULES
from .model import RemoteRepository, path_in_git
from .modules.graph import Caller

MIGRATION_TITLE = "Replace exclusive and deprecated AWS IAM constructs"
CLEANUP_TITLE = "Delete the import blocks of the AWS IAM migration"

_MOST_ROWS_UNFOLDED = 8
_PLACES_SHOWN = 3
_MOST_REMEMBERED = 200
_PRIVATE = "id:"  # With the repository's ID, this stands for a name that must not be shown.

_SIGNATURE = "Written by tfmigrate-iam. Once you push to this branch, it leaves the branch to you."
_EARLIER_CHANGE_GOING_BACK = Section(
    "Going back",
    "This change is safe to revert. The earlier one is not: a plain revert of that revokes every migrated permission. "
    "Undo that one with `tfmigrate-iam rollback COMMIT`.",
)

_PROMISE = "Applying this changes nobody's permissions."
_WHY_CLEANUP = (
    "An earlier change moved AWS IAM grants to resources of their own, and imported them. This deletes its `import` "
    "blocks: they are needed only once, and they fail in a new environment, where there is nothing to import."
)
_WHY_REPLACE_GUARDS = (
    "An earlier change left old AWS IAM attachments in the code as guards. This puts `removed` blocks in their place, "
    "now that the engine is new enough."
)
_CAVEATS = {
    "allowed-risk": "Some risks were accepted with --allow, so it may change permissions: check each plan.",
    "fight": "Where attachments have taken a policy from one another, applying this gives it back.",
    "breaking-change": "This is a breaking change for callers of the module.",
    "not-exclusive": "Afterwards, an apply no longer removes policies that others give some of these roles.",
}
_NO_REVERT = (
    "Do not revert this once it is applied: that would revoke every migrated grant. "
    "Use `tfmigrate-iam rollback` with this commit instead."
)


class CallerRow(NamedTuple):
    """One row of the table of callers."""

    repository: str
    calls: list[Text]
    effect: Text
    breaks: bool
    was_read: bool = True  # False: it is known only from an earlier run.


def describe(
    outcome: Outcome,
    root: Path,
    cleanup: bool,
    most_bytes: int,
    callers: Sequence[CallerRow] = (),
    changed_by_commands: Sequence[FileChange] = (),
) -> str:
    """The description, in Markdown. To fit `most_bytes`, long lists lose their last rows, and the advice stays."""
    wording = Wording(outcome, root, "the top folder")
    other_changes = Listing(wording.place(file.path) for file in changed_by_commands)
    introduction = "Whoever opened this had a command of their own run afterwards. It changed these files."
    besides = [
        Section("Other changes", introduction, other_changes) if changed_by_commands else None,
        Section("Modules left untouched", wording.failures()),
    ]
    document = _cleanup(outcome, wording, besides) if cleanup else _migration(outcome, root, wording, callers, besides)
    rest = "which `tfmigrate-iam rewrite --check` lists"
    return markdown.render([*document, _SIGNATURE], level=2, most_bytes=most_bytes, rest=rest).rstrip()


def lists_every_migration(body: str, outcome: Outcome, root: Path) -> bool:
    """Whether an earlier description lists every construct that this outcome replaces, as after a revert."""
    replaced = [migration for migration in outcome.migrations if migration.new_addresses]
    cells = ("<br>".join(map(markdown.inline, _old_construct(migration, root))) for migration in replaced)
    return bool(replaced) and all(f"| {cell} |" in body for cell in cells)


def _old_construct(migration: Migrated, root: Path) -> list[Text]:
    """A table cell that names the old construct. `lists_every_migration` needs every release to write the same."""
    return [construct_name(migration.rule, migration.address), Name(path_in_git(migration.path, root))]


def _migration(
    outcome: Outcome, root: Path, wording: Wording, callers: Sequence[CallerRow], besides: Document
) -> Document:
    promise = "" if outcome.may_change_permissions else (" ", Strong(_PROMISE))
    older = wording.options_for_older()
    needs = (
        "It needs ",
        wording.needs(),
        ".",
        older and (" If yours is older, ask for this to be redone with ", older, "."),
    )
    held = (
        "They could not be migrated safely, and work as before. They need not delay this change: "
        "the advice is for a later run of `tfmigrate-iam rewrite`."
    )
    return [
        (_why_migrate(outcome), promise),
        _warning_about_callers(callers),
        *wording.alerts(),
        needs,
        _changes(outcome, root, has_imports=bool(wording.import_files)),
        Section(f"Left as it is: {counted(len(outcome.holds), 'construct')}", held, wording.holds(), folded=True)
        if outcome.holds
        else None,
        *besides,
        wording.not_read(),
        wording.concessions(),
        *wording.notes(),
        Section("The plan to expect", Bullets(_plan(outcome, has_imports=bool(wording.import_files)))),
        _callers_section(callers),
        wording.state_removals(),
        None if outcome.only_replaces_guards else Section("After merging", Steps(wording.steps())),
        wording.places_to_apply(folded=len(outcome.to_apply) > _MOST_ROWS_UNFOLDED),
        _going_back(outcome),
    ]


def _changes(outcome: Outcome, root: Path, has_imports: bool) -> Section:
    def row(migration: Migrated) -> list[Cell]:
        old = _old_construct(migration, root)
        if not migration.new_addresses:
            return [old, "a `removed` block in place of its guard" if migration.was_guard else "nothing is needed", ""]
        effect = "imported" if migration.imported else "created"
        return [old, list(map(Name, migration.new_addresses)), effect if has_imports else ""]

    migrations = outcome.migrations
    table: Block = Table(["Old", "New", "Plan"], map(row, migrations))
    if len(migrations) > _MOST_ROWS_UNFOLDED:
        table = Section(counted(len(migrations), "construct"), table, folded=True)
    remarks = []
    if _has_exclusive(migrations):
        remarks.append("An `*_exclusive` resource removes policies that it does not list, as the old argument did.")
    if any(migration.adds_depends_on for migration in migrations):
        remarks.append("`depends_on` keeps whatever uses a role waiting for the role's policies.")
    return Section("What changes", table, " ".join(remarks))


def _plan(outcome: Outcome, has_imports: bool) -> Iterator[Text]:
    """What a plain `terraform plan` shows, so that a reviewer can judge it without this tool."""
    if outcome.only_replaces_guards:
        yield "No changes, where `state rm` has been run. Anywhere else, the plan is that of the earlier change."
        return
    replaced = [migration for migration in outcome.migrations if migration.new_addresses]
    adopted = [migration for migration in replaced if not migration.imported]
    if outcome.state_removals:
        yield "Old attachments stay as guards, whose `prevent_destroy` fails each plan until `state rm` is run."
    if adopted:
        how = ("imported or ", Strong("created")) if has_imports else Strong("created")
        yield "The new resources are ", how, ": 0 to destroy. Creating a grant that exists already is harmless."
    elif replaced:
        yield "The new resources are ", Strong("imported"), ": 0 to add, 0 to destroy."
    if _has_exclusive(adopted):
        yield (
            "A created `*_exclusive` resource removes any policy that was added to its role outside this code, "
            "and the plan does not show that. `tfmigrate-iam plan` does."
        )
    if any(migration.shows_update for migration in replaced):
        yield "A policy that is built from a sensitive value shows an update, which only marks it as sensitive."
    if _has_removed_blocks(outcome):
        yield "Old attachments are ", Strong("forgotten"), ", with a warning that they will no longer be managed."
    yield "If this change makes the plan update, replace or destroy anything else, ", Strong("do not apply it"), "."


def _going_back(outcome: Outcome) -> Section:
    if outcome.only_replaces_guards:
        return _EARLIER_CHANGE_GOING_BACK
    guards = " `tfmigrate-iam status` then prints its `state rm` commands." if outcome.state_removals else ""
    revert = Strong("a plain revert revokes every migrated permission")
    rollback = ". Run `tfmigrate-iam rollback COMMIT` instead, with the commit that merged this."
    return Section("Going back", ("Once this is applied, ", revert, rollback, guards))


def _has_exclusive(migrations: Sequence[Migrated]) -> bool:
    return any("_exclusive." in address for migration in migrations for address in migration.new_addresses)


def _has_removed_blocks(outcome: Outcome) -> bool:
    return any(
        requirement.feature == "removed-blocks"
        for change_set in outcome.change_sets
        for requirement in change_set.requirements
    )


def _cleanup(outcome: Outcome, wording: Wording, besides: Document) -> Document:
    files = [(wording.place(file.path), "" if file.after is None else " (only our blocks)") for file in outcome.files]
    return [
        (_WHY_CLEANUP, " ", Strong(_PROMISE)),
        Section("What changes", "These are deleted. The `removed` blocks stay.", Listing(files)),
        *besides,
        Section(
            "The plan to expect",
            "No changes, so there is nothing to apply. If an environment plans to create IAM resources, it has not "
            "applied the earlier change: apply that there before you merge this. "
            "`tfmigrate-iam status` tells which have.",
        ),
        _EARLIER_CHANGE_GOING_BACK,
    ]


def caller_rows(
    module: RemoteRepository,
    callers: Sequence[Caller],
    repositories_read: Iterable[RemoteRepository],
    earlier: Mapping[str, bool],
) -> list[CallerRow]:
    """The rows of the table of callers. Callers that merging would break come first.

    A run sees only its own selection. Other callers come from `earlier`, an earlier run's `callers_to_remember`.
    """
    alike: dict[tuple[str, str], list[Caller]] = defaultdict(list)
    for caller in callers:
        effect = _effect_on(caller, _may_name(module, caller.repository))
        alike[_public_name(module, caller.repository), markdown.inline(effect)].append(caller)
    found = []
    for (name, _), calls in sorted(alike.items()):
        first, is_named = calls[0], _may_name(module, calls[0].repository)
        breaks = first.follows_base and bool(first.caps)
        found.append(CallerRow(name, _first_places(calls) if is_named else [], _effect_on(first, is_named), breaks))
    read = {_public_name(module, repository) for repository in repositories_read} if earlier else set()
    for name, breaks in earlier.items():
        if name not in read:
            effect = (Strong("Breaks"), ", as an earlier run found.") if breaks else "An earlier run found a call."
            found.append(CallerRow(name, ["Not read this time"], effect, bool(breaks), was_read=False))
    return sorted(found, key=lambda row: (not row.breaks, row.repository))


def callers_to_remember(rows: Sequence[CallerRow]) -> dict[str, bool]:
    """Each calling repository, and whether merging breaks it."""
    breaks: dict[str, bool] = {}
    for row in rows[:_MOST_REMEMBERED]:
        breaks.setdefault(row.repository, row.breaks)
    return breaks


def _warning_about_callers(rows: Sequence[CallerRow]) -> Block:
    if not any(row.breaks for row in rows):
        return None
    why = (
        " It follows this branch, on a version too old for the new code, so it could no longer plan. "
        "Before merging, upgrade it or pin it to a release. It is listed below."
    )
    return Alert((Strong("Warning: merging this breaks a caller."), why))


def _callers_section(rows: Sequence[CallerRow]) -> Block:
    if not rows:
        return None
    why = (
        " A caller that pins a tag or a commit runs the old code until it moves to that release and applies. "
        "Only callers among the repositories given to `tfmigrate-iam bulk` are known."
    )
    cells = ([_caller_label(row.repository), row.calls, row.effect] for row in rows)
    table = Table(["Repository", "Calls", "After merging"], cells)
    return Section("Callers in other repositories", (Strong("A release is needed after merging."), why), table)


def _may_name(module: RemoteRepository, caller: RemoteRepository) -> bool:
    """A private caller is not named in a public module's pull request, which anyone can read."""
    return caller.public or not module.public


def _public_name(module: RemoteRepository, caller: RemoteRepository) -> str:
    return caller.name if _may_name(module, caller) else f"{_PRIVATE}{caller.id}"


def _caller_label(public_name: str) -> Text:
    if public_name.startswith(_PRIVATE):
        return f"The private repository with ID {public_name.removeprefix(_PRIVATE)}"
    return Name(public_name)


def _effect_on(caller: Caller, is_named: bool) -> Text:
    through = (" It calls this module through ", Name(caller.through), ".") if caller.through and is_named else ""
    if not caller.follows_base:
        return "Needs the release.", through
    if not caller.caps:
        return "Gets the change with its next `init`, as it follows this branch.", through
    needs: list[Text] = []
    for cap in caller.caps:
        allowed = (", and ", Name(cap.path), " allows only ", Name(cap.constraint)) if is_named else ""
        needs.append((f" The new code needs {cap.need}", allowed, "."))
    return Strong("Breaks:"), " it follows this branch.", *needs, through


def _first_places(calls: Sequence[Caller]) -> list[Text]:
    places = dict.fromkeys((f"{call.path}:{call.line}", call.ref) for call in calls)
    shown: list[Text] = [(Name(place), " at ", Name(ref)) for place, ref in list(places)[:_PLACES_SHOWN]]
    return [*shown, f"and {len(places) - len(shown)} more"] if len(places) > len(shown) else shown


def _why_migrate(outcome: Outcome) -> str:
    """The risk that the change removes, and how."""
    if outcome.only_replaces_guards:
        return _WHY_REPLACE_GUARDS
    names = {migration.rule for migration in outcome.migrations if not migration.was_guard}
    rules = [rule for rule in RULES if rule.name in names]
    sentences = [
        f"`{rule.resource_type}` owns its policy across the AWS account: any apply detaches the policy from every "
        "role, user and group that the resource does not list."
        for rule in rules
        if not rule.argument
    ]
    if arguments := [f"`{rule.argument}`" for rule in rules if rule.argument]:
        sentences.append(f"The AWS provider has deprecated a role's {' and '.join(arguments)}.")
    return " ".join([*sentences, "This moves the grants to resources of their own."])


def commit_body(outcome: Outcome, cleanup: bool) -> str:
    if cleanup or outcome.only_replaces_guards:
        paragraphs = [_WHY_CLEANUP if cleanup else _WHY_REPLACE_GUARDS]
    else:
        kinds = {note.kind for note in outcome.notes}
        effects = [] if outcome.may_change_permissions else [_PROMISE]
        effects += (caveat for kind, caveat in _CAVEATS.items() if kind in kinds)
        paragraphs = [_why_migrate(outcome), " ".join(effects), _NO_REVERT]
    return "\n\n".join(textwrap.fill(paragraph, 72, break_on_hyphens=False) for paragraph in paragraphs)
