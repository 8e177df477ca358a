"""The reports of `rollback`: one document for people, and JSON."""

from collections.abc import Iterator
from pathlib import Path

from ...document import (
    Alert,
    Document,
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
from ...rewrite.outcome import ChangeSet, Outcome
from ...rewrite.wording import Wording, construct_name, sentence, with_names
from ...rollback.outcome import REMEDIES, Rollback
from ...rules import ATTACHMENT_RULE
from .common import JSON_VERSION, json_text
from .rewrite import to_apply_json

_OWNS_ITS_POLICY = (
    "A restored `aws_iam_policy_attachment` owns its policy again: the applies after the first detach it from "
    "everyone that the resource does not list, such as principals in other repositories. "
    "Only `ignore_changes` on its lists prevents that."
)


def refusal(rollback: Rollback, base: Path) -> Document:
    """The report of a rollback that wrote nothing: its obstacles, and what to do about each kind."""
    wording, items = _wording(rollback, base), []
    for code, alike in grouped_by(rollback.obstacles, lambda obstacle: obstacle.code).items():
        reasons = ((wording.place(found.path, found.line), ": ", with_names(sentence(found.reason))) for found in alike)
        items.append(Item(Strong(code, "red"), Listing(reasons), (Strong("To do"), ": ", with_names(REMEDIES[code]))))
    return [Title(f"Nothing was written: {counted(len(rollback.obstacles), 'obstacle')}."), Listing(items)]


def summary(rollback: Rollback, base: Path, written: bool) -> Document:
    """The first screen: the result, and what comes next."""
    if not rollback.constructs:
        return [Title("Nothing to roll back.")]
    wording, verb = _wording(rollback, base), "rolled back" if written else "to roll back"
    result = (
        f"{counted(len(rollback.constructs), 'construct')} {verb}, changing {counted(len(rollback.files), 'file')}."
    )
    has_attachments = any(construct.rule == ATTACHMENT_RULE.name for construct in rollback.constructs)
    return [
        Title(result),
        *wording.alerts(),
        Alert(_OWNS_ITS_POLICY) if has_attachments else None,
        Section("Next", Steps(_steps(rollback, wording, written, has_attachments))),
    ]


def details(rollback: Rollback, base: Path, written: bool) -> Document:
    wording = _wording(rollback, base)
    constructs = (
        Item(
            (wording.place(construct.path), "  ", construct_name(construct.rule, construct.address)),
            Listing(("forgets ", Name(address)) for address in construct.forgotten),
        )
        for construct in sorted(rollback.constructs, key=lambda construct: (construct.path, construct.line))
    )
    return [
        *wording.notes(),
        wording.places_to_apply(),
        Section("Rolled back" if written else "To roll back", Listing(constructs)),
    ]


def _wording(rollback: Rollback, base: Path) -> Wording:
    """A `Wording` for the rollback's notes and places to apply, so that they read as they do for `rewrite`."""
    return Wording(Outcome([ChangeSet((), (), notes=tuple(rollback.notes), to_apply=tuple(rollback.to_apply))]), base)


def _steps(rollback: Rollback, wording: Wording, written: bool, has_attachments: bool) -> Iterator[Text]:
    if written:
        yield "Review the change, and commit all of it together."
    else:
        yield "Run the same command without `--dry-run`, and commit the change."
    if rollback.has_guards:
        yield "Run the `state rm` commands that `tfmigrate-iam status` prints. Until then a guard fails each plan."
    if rollback.first_targets:
        yield "Where a note gives targets, apply with those first. A plain apply there could replace resources."
    if rollback.to_apply:
        yield from wording.steps()
    else:
        yield "Wherever this code is applied, run ", Strong("`tfmigrate-iam plan`"), ", and apply what it saves."
    creates = ", and a create for each restored attachment" if has_attachments else ""
    yield f"Expect nothing destroyed{creates}. `tfmigrate-iam verify` checks a plan that something else has made."


def rollback_json(rollback: Rollback, base: Path, written: bool) -> str:
    return json_text(
        {
            "version": JSON_VERSION,
            "written": written,
            "files": [
                {"path": relative(file.path, base), "action": "delete" if file.after is None else "edit"}
                for file in rollback.files
            ],
            "constructs": [
                {
                    "rule": construct.rule,
                    "path": relative(construct.path, base),
                    "address": construct.address,
                    "forgotten": construct.forgotten,
                }
                for construct in rollback.constructs
            ],
            "obstacles": [
                {
                    "path": relative(obstacle.path, base),
                    "line": obstacle.line,
                    "code": obstacle.code,
                    "reason": obstacle.reason,
                    "remedy": REMEDIES[obstacle.code],
                }
                for obstacle in rollback.obstacles
            ],
            "notes": [{"path": relative(note.path, base), "text": note.full_text} for note in rollback.notes],
            "guards": rollback.has_guards,
            "to_apply": to_apply_json(rollback.to_apply, base),
        }
    )
