"""The reports of `rewrite`: one document for people, and JSON."""

from collections.abc import Iterator
from operator import attrgetter
from pathlib import Path

from ...document import (
    Block,
    Document,
    Either,
    Item,
    Listing,
    Name,
    Section,
    Steps,
    Strong,
    Text,
    Title,
    counted,
    grouped_by,
    relative,
)
from ...holds import DOWNLOAD_REMEDY, Cap
from ...rewrite.outcome import Failure, FileChange, Hold, Migrated, Outcome, PlaceToApply
from ...rewrite.wording import Wording, construct_name
from ...terraform.module_sources import Package
from ...terraform.versions.constraints import version_text
from .common import JSON_VERSION, json_text

_GOING_BACK = "To undo it after an apply, use `tfmigrate-iam rollback`: a plain revert would revoke the grants."


def summary(outcome: Outcome, base: Path, written: bool) -> Document:
    """The first screen: the result, and what comes next."""
    wording = Wording(outcome, base)
    lifted = [f"`{option}` would lift {counted(count, 'hold')}." for option, count in outcome.holds_by_option]
    head: list[Block] = [Title((Either("", "tfmigrate-iam: "), _result(outcome, written))), " ".join(lifted)]
    if not outcome.migrations:
        return head
    needs: Text = ("The result needs ", wording.needs(), ".")
    if options := wording.options_for_older():
        needs = (needs, " If yours is older, ", "discard the change and " if written else "", "pass ", options, ".")
    going_back = "" if outcome.only_replaces_guards else _GOING_BACK
    return [*head, *wording.alerts(), needs, Section("Next", Steps(_steps(outcome, wording, written)), going_back)]


def details(outcome: Outcome, base: Path, written: bool, with_failures: bool) -> Document:
    wording = Wording(outcome, base)
    migrations = sorted(outcome.migrations, key=lambda migration: (migration.path, migration.line))
    return [
        Section("Errors", wording.failures()) if with_failures else None,
        Section("Held", wording.holds()),
        wording.not_read(),
        _downloads(outcome, wording),
        wording.concessions(),
        *wording.notes(),
        wording.state_removals(),
        wording.places_to_apply(),
        Section(
            "Migrated" if written else "To migrate",
            Listing(Item(wording.construct(migration), Listing(_successors(migration))) for migration in migrations),
        ),
    ]


def _result(outcome: Outcome, written: bool) -> str:
    migrated = f"{counted(len(outcome.migrations), 'construct')} {'migrated' if written else 'to migrate'}"
    counts = (
        (outcome.migrations, f"{migrated}, changing {counted(len(outcome.files), 'file')}"),
        (
            outcome.holds,
            f"{len(outcome.holds) if outcome.migrations else counted(len(outcome.holds), 'construct')} held",
        ),
        (outcome.downloaded, f"{len(outcome.downloaded)} in downloaded modules"),
        (outcome.ignored, f"{outcome.ignored} ignored by a comment"),
        (outcome.failures, f"{counted(len(outcome.failures), 'error')} (a module with an error is left alone)"),
        (outcome.not_read, f"{counted(len(outcome.not_read), 'folder')} not read"),
        (outcome.unread_downloads, f"{counted(len(outcome.unread_downloads), 'downloaded file')} not read"),
    )
    return ("; ".join(words for count, words in counts if count) or "Nothing to migrate") + "."


def _steps(outcome: Outcome, wording: Wording, written: bool) -> Iterator[Text]:
    if written:
        yield "Review the change, and commit all of it together."
    else:
        yield "Run ", Strong("`tfmigrate-iam rewrite`"), " with the same paths and options, and commit the change."
    if outcome.only_replaces_guards:
        yield "Plan. Expect no changes where `state rm` has been run, and the migration itself anywhere else."
    else:
        yield from wording.steps()


def _successors(migration: Migrated) -> list[Text]:
    if migration.was_guard:
        return ["Its guard becomes a `removed` block."]
    plus = Either((Strong("+", "green"), " "), "")
    return [(plus, Name(address)) for address in migration.new_addresses] or [
        "It grants nothing, so nothing replaces it."
    ]


def _downloads(outcome: Outcome, wording: Wording) -> Section:
    items = []
    by_package = grouped_by(outcome.downloaded, attrgetter("download.package.source", "download.package.version"))
    for (source, version), constructs in by_package.items():
        lines = []
        for construct in constructs:
            call, name = construct.download.package, construct_name(construct.rule, construct.full_address)
            lines.append((wording.place(call.path, call.line), "  ", name))
        items.append(Item((Name(source), "  ", Name(version) if version else "(version not known)"), Listing(lines)))
    return Section("In downloaded modules", Listing(items), (Strong("To do"), ": ", DOWNLOAD_REMEDY) if items else None)


def outcome_json(outcome: Outcome, base: Path, written: bool) -> str:
    """The outcome as JSON. Fields are named one by one, so that a change to our types cannot change the format."""
    return json_text(
        {
            "version": JSON_VERSION,
            "written": written,
            "files": [{"path": relative(file.path, base), "action": _action(file)} for file in outcome.files],
            "migrations": [
                {
                    "rule": migration.rule,
                    "path": relative(migration.path, base),
                    "line": migration.line,
                    "address": migration.address,
                    "new_addresses": migration.new_addresses,
                    "imported": migration.imported,
                    "was_guard": migration.was_guard,
                }
                for migration in outcome.migrations
            ],
            "holds": [
                {
                    "rule": hold.rule,
                    "path": relative(hold.path, base),
                    "line": hold.line,
                    "address": hold.address,
                    **hold_json(hold, base),
                }
                for hold in outcome.holds
            ],
            "state_removals": [
                {
                    "path": relative(removal.folder, base),
                    "address": removal.address,
                    "command": removal.command,
                    "remark": removal.remark,
                }
                for removal in outcome.state_removals
            ],
            "to_apply": to_apply_json(outcome.to_apply, base),
            "needs": [
                {"subject": need.subject, "version": version_text(need.version), "option": option}
                for need, option in outcome.needs
            ],
            "concessions": [
                {"path": relative(folder, base), "feature": feature, "cap": _cap_json(cap, base)}
                for folder, feature, cap in outcome.concessions
            ],
            "to_release": [{"path": relative(folder, base)} for folder in outcome.to_release],
            "downloaded": [
                {
                    "rule": construct.rule,
                    "path": relative(construct.path, base),
                    "line": construct.line,
                    "address": construct.full_address,
                    **package_json(construct.download.package, base),
                }
                for construct in outcome.downloaded
            ],
            "unread_downloads": [failure_json(failure, base) for failure in outcome.unread_downloads],
            "not_read": [{"path": relative(note.path, base), "text": note.text} for note in outcome.not_read],
            "notes": [
                {"kind": note.kind, "path": relative(note.path, base), "text": note.full_text} for note in outcome.notes
            ],
            "failures": [failure_json(failure, base) for failure in outcome.failures],
            "ignored": outcome.ignored,
        }
    )


def hold_json(hold: Hold, base: Path) -> dict[str, object]:
    cap = _cap_json(hold.cap, base)
    return {"code": hold.code, "reason": hold.reason, "remedy": hold.remedy, "option": hold.option, "cap": cap}


def _cap_json(cap: Cap | None, base: Path) -> dict[str, str] | None:
    if not cap:
        return None
    return {"path": relative(cap.path, base), "constraint": cap.constraint, "subject": cap.subject, "needs": cap.needs}


def package_json(package: Package, base: Path) -> dict[str, object]:
    call = {"path": relative(package.path, base), "line": package.line, "address": package.address}
    return {"source": package.source, "version": package.version, "call": call}


def failure_json(failure: Failure, base: Path) -> dict[str, object]:
    path = relative(failure.path, base)
    return {"path": path, "line": failure.line, "column": failure.column, "message": failure.message}


def to_apply_json(places: list[PlaceToApply], base: Path) -> list[dict[str, str]]:
    return [{"path": relative(place.folder, base), "kind": place.kind} for place in places]


def _action(file: FileChange) -> str:
    return "create" if file.before is None else "delete" if file.after is None else "edit"
