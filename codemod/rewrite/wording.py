"""The parts of a document that `rewrite`'s report and a pull request share. Each is said only where it applies."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import get_args

from ..document import (
    Alert,
    Commands,
    Either,
    Item,
    Listing,
    Name,
    Section,
    Strong,
    Text,
    counted,
    grouped_by,
    joined,
    listed,
    relative,
)
from ..notes import Note, NoteKind
from ..rules import RULES
from ..terraform.versions.constraints import subject_name
from .handover.added_files import IMPORTS
from .outcome import Concession, Feature, Hold, Migrated, Outcome, PlaceToApply, StateRemoval

_ARGUMENT_OF_RULE = {rule.name: rule.argument for rule in RULES}

_ALARMING = {
    "allowed-risk": "Risk",
    "fight": "Permissions may come back",
    "breaking-change": "Breaking change",
    "not-exclusive": "No longer exclusive",
    "ignored-edits": "Later edits are ignored",
}
_FEW_PLACES = 3
_OPTION = r"--(?:(?:allow|handover|imports) )?[a-z-]+"
# What is in backticks already, an option, a quoted string, or a word with a dot or a slash before a letter
_NAME = rf"(`[^`]*`|(?<![^\s(])(?:{_OPTION}|\"[^\"]*\"|[\w./-]*[./][A-Za-z_](?:[\w./:-]*\w)?))"
_WHY_A_ROOT = {
    "backend": "a root, as it has a backend",
    "cloud": "a root, as it has a `cloud` block",
    "state-file": "a root, as it has a state file",
    "provider": "taken for a root, as it configures the AWS provider and nothing calls it",
    "terragrunt-unit": "a Terragrunt unit",
}
_WITHOUT: dict[Feature, str] = {
    "removed-blocks": "Too old for `removed` blocks, so old attachments stay as guards and need `state rm`.",
    "exclusive-resources": "Too old for exclusive resources, so an apply no longer removes policies that others add.",
    "import-blocks": "Our import blocks need Terraform 1.7, so here the plan creates the new resources.",
}


def said_of(places: Sequence[Text], sentence: Text) -> Item:
    """A list item that says one sentence about some places: "place: sentence", or the sentence with a list below."""
    return Item((places[0], ": ", sentence)) if len(places) == 1 else Item(sentence, Listing(places))


def construct_name(rule: str, address: str) -> Text:
    """A construct's name in a report, such as `inline_policy of aws_iam_role.app`."""
    argument = _ARGUMENT_OF_RULE.get(rule)
    return (Name(argument), " of ", Name(address)) if argument else Name(address)


def with_names(message: str) -> Text:
    """The message, with the addresses, paths, options and quoted strings in it marked as code."""
    parts = re.split(_NAME, message)
    return tuple(Name(part) if position % 2 and part[0] != "`" else part for position, part in enumerate(parts) if part)


def sentence(clause: str) -> str:
    """The clause with a full stop, and with a capital unless it starts with a name from the code."""
    is_word = clause.partition(" ")[0].isalpha()
    return (clause[0].upper() + clause[1:] if is_word else clause).rstrip(".") + "."


class Wording:
    """Puts an outcome into words. Most methods give one part of a report."""

    def __init__(self, outcome: Outcome, base: Path, base_name: str = "this folder") -> None:
        """Paths start at `base`, which is itself called `base_name`."""
        self._outcome, self._base, self._base_name = outcome, base, base_name
        by_importance = sorted(outcome.notes, key=lambda note: get_args(NoteKind).index(note.kind))
        self._notes = list(grouped_by(by_importance, attrgetter("kind", "text")).values())

    def place(self, path: Path, line: int | None = None) -> Text:
        if path == self._base:
            return self._base_name
        position = f":{line}" if line else ""
        short = Name(relative(path, self._base) + position)
        return short if path.is_relative_to(self._base) else Either(Name(f"{path}{position}"), short)

    def construct(self, found: Migrated | Hold) -> Text:
        return self.place(found.path, found.line), "  ", construct_name(found.rule, found.address)

    def alerts(self) -> Iterator[Alert]:
        """The notes that nobody may miss. Places that do not fit here are in `notes`."""
        for alike in self._notes:
            if label := _ALARMING.get(alike[0].kind):
                places = list(map(self._noted, alike if _fit_in_alert(alike) else alike[:_FEW_PLACES]))
                if len(alike) > len(places):
                    places.append(f'and {len(alike) - len(places)} more, under "Notes"')
                yield Alert((Strong(f"{label}.", "yellow"), " ", alike[0].text), Listing(places))

    def notes(self) -> Iterator[Section]:
        first = [alike for alike in self._notes if alike[0].kind == "before-plan"]
        others = [
            alike
            for alike in self._notes
            if alike[0].kind != "before-plan" and (alike[0].kind not in _ALARMING or not _fit_in_alert(alike))
        ]
        for heading, groups in (("Before you plan", first), ("Notes", others)):
            yield Section(heading, Listing(map(self._note_item, groups)))

    def _note_item(self, alike: Sequence[Note]) -> Item:
        places = list(map(self._noted, alike))
        return Item(alike[0].text, Listing(places)) if alike[0].about else said_of(places, alike[0].text)

    def _noted(self, note: Note) -> Text:
        return joined([self.place(note.path), with_names(note.about)], "  ")

    def needs(self) -> Text:
        """The versions that the result needs, such as "at least Terraform 1.7".

        Every report states them, because there may be pins that we cannot see.
        """
        needs = [need for need, _ in self._outcome.needs]
        first, *others = [str(need) for need in needs if need.subject != "aws"] or [""]
        engines = first + "".join(f" (or {other})" for other in others)
        fitted = {cap.subject == "aws" for _, _, cap in self._outcome.concessions if cap}
        is_less_there = any(option and (need.subject == "aws") in fitted for need, option in self._outcome.needs)
        but = ", except where it is fitted to old pins" if is_less_there else ""
        return "at least ", listed([engines, *(str(need) for need in needs if need.subject == "aws")]), but

    def options_for_older(self) -> Text:
        """The options to pass where a version is too old, such as "`--no-exclusive` for the provider"."""
        engine = " or ".join(map(subject_name, self._outcome.engines))
        options = {option: need.subject == "aws" for need, option in self._outcome.needs if option}
        return listed(
            f"`{option}` for {'the provider' if is_provider else engine}" for option, is_provider in options.items()
        )

    def concessions(self) -> Section:
        """What --fit-pins gave up, and where."""
        fitted = [concession for concession in dict.fromkeys(self._outcome.concessions) if concession.cap]
        by_feature = grouped_by(sorted(fitted, key=attrgetter("folder")), attrgetter("feature"))
        items = (
            said_of(list(self._under_caps(by_feature[feature])), words)
            for feature, words in _WITHOUT.items()
            if feature in by_feature
        )
        return Section("Fitted to old pins", Listing(items))

    def _under_caps(self, concessions: Sequence[Concession]) -> Iterator[Text]:
        """One line for each pin, with the folders that it caps. A pin in a CI workflow may cap many."""
        pins = grouped_by(
            concessions, lambda concession: concession.cap and (concession.cap.path, concession.cap.constraint)
        )
        for pin, alike in pins.items():
            if pin:
                folders = listed(map(self.place, dict.fromkeys(concession.folder for concession in alike)))
                yield folders, " (", self.place(pin[0]), " says ", Name(f'"{pin[1]}"'), ")"

    def holds(self) -> Listing:
        """The list of holds, grouped so that each remedy is given once, after its reasons and their constructs."""
        items = []
        for (code, remedy), alike in grouped_by(self._outcome.holds, lambda hold: (hold.code, hold.remedy)).items():
            reasons = list(map(self._held_alike, grouped_by(alike, _reason_without_place).values()))
            head = reasons[0] if len(reasons) == 1 else Item(counted(len(alike), "construct"), Listing(reasons))
            to_do = (Strong("To do"), ": ", with_names(remedy))
            items.append(Item((Strong(code, "yellow"), ": ", head.text), *head.blocks, to_do))
        return Listing(items)

    def _held_alike(self, holds: Sequence[Hold]) -> Item:
        if len({hold.reason for hold in holds}) == 1:
            return Item(with_names(sentence(holds[0].reason)), Listing(map(self.construct, holds)))
        places = (
            (self.construct(hold), ("  (pin in ", self.place(hold.cap.path), ")") if hold.cap.path != hold.path else "")
            for hold in holds
            if hold.cap
        )
        return Item(sentence(_reason_without_place(holds[0])), Listing(places))

    def failures(self) -> Listing:
        return Listing(
            (self.place(path, line), ": ", with_names(message)) for path, message, line, *_ in self._outcome.failures
        )

    def not_read(self) -> Section:
        texts = grouped_by(self._outcome.not_read, lambda folder: folder.text)
        items = [said_of([self.place(folder.path) for folder in alike], text) for text, alike in texts.items()]
        downloads = self._outcome.unread_downloads
        items += (said_of([self.place(failure.path, failure.line)], failure.message) for failure in downloads)
        return Section("Not read", Listing(items))

    def state_removals(self) -> Section:
        def line(removal: StateRemoval) -> str:
            if not removal.command:
                return f"# {removal.address}: {removal.remark}"
            return f"{removal.command}  # {removal.remark}" if removal.remark else removal.command

        folders = grouped_by(self._outcome.state_removals, lambda removal: removal.folder)
        items = (Item(("In ", self.place(folder)), Commands(map(line, own))) for folder, own in folders.items())
        return Section("Remove from the state, in each environment", Listing(items))

    def places_to_apply(self, folded: bool = False) -> Section:
        """The section "Where to apply", which `steps` refers to. It is empty unless there are several places."""
        places = self._outcome.to_apply
        groups = grouped_by(places if len(places) > 1 else [], _why_applied).items()
        items = (said_of([self.place(place.folder) for place in alike], sentence(why)) for why, alike in groups)
        return Section("Where to apply", Listing(items), folded=folded)

    def steps(self) -> Iterator[Text]:
        """What to do once the change is committed."""
        outcome = self._outcome
        if any(alike[0].kind == "before-plan" for alike in self._notes):
            yield 'Do what "Before you plan" says.'
        if outcome.state_removals:
            yield "Run the `state rm` commands. Until then each plan fails, so that nothing is detached."
        are_too_old = [change_set.is_before_0_12 for change_set in outcome.change_sets if change_set.files]
        plan = "`terraform plan -out=tfplan`" if are_too_old and all(are_too_old) else "`tfmigrate-iam plan`"
        is_mixed = any(are_too_old) and not all(are_too_old)
        older = " Before Terraform 0.12, use `terraform plan` instead." if is_mixed else ""
        if outcome.to_apply:
            is_remote = any(place.why == "cloud" for place in outcome.to_apply)
            remote = " Where HCP Terraform runs the plan, check that with `tfmigrate-iam verify`." if is_remote else ""
            yield "Run ", Strong(plan), " in ", self._where(), ", and apply what it saves.", older, remote
        if outcome.to_release:
            then = f". Wherever the new code is applied, plan it with {plan}.{older}"
            yield Strong("Release"), " ", self._modules(), then
        if not outcome.to_apply and not outcome.to_release:
            yield f"Nothing that changes looks deployed. If some of it is, run {plan} there.{older}"
        if files := self.import_files:
            name = self.place(files[0]) if len(files) == 1 else ("each ", Name(f"{IMPORTS.name}.tf"))
            yield (
                ("Once `tfmigrate-iam status` shows that every environment has applied, delete ", name),
                " with `tfmigrate-iam cleanup`. Until then a new environment cannot plan.",
            )
        elif outcome.to_apply and not any(are_too_old):
            yield "`tfmigrate-iam status` shows which environments have applied. There are no import blocks to delete."

    def _where(self) -> Text:
        first, *others = places = self._outcome.to_apply
        each = "each environment of " if any(place.why_several for place in places) else "each of " if others else ""
        if others:
            return f'{each}the {len(places)} folders under "Where to apply"'
        return each, self.place(first.folder), f" ({_why_applied(first)})"

    def _modules(self) -> Text:
        folders = self._outcome.to_release
        if folders == [self._base]:
            return "this module"
        if len(folders) > _FEW_PLACES:
            return f"the {len(folders)} modules that nothing here applies"
        return f"the module{'s' if folders[1:] else ''} in ", listed(map(self.place, folders))

    @cached_property
    def import_files(self) -> list[Path]:
        marker = IMPORTS.marker.encode()
        return [file.path for file in self._outcome.files if file.after and marker in file.after]


def _fit_in_alert(alike: Sequence[Note]) -> bool:
    """Whether an alert lists all these places. One over the limit fits, as "and 1 more" would take a line too."""
    return len(alike) <= _FEW_PLACES + 1


def _why_applied(place: PlaceToApply) -> str:
    ref = "; its source names a `ref`, which must move to this change first" if place.has_ref else ""
    several = f"; it may serve several environments, as {place.why_several}" if place.why_several else ""
    return _WHY_A_ROOT[place.why] + several + ref


def _reason_without_place(hold: Hold) -> str:
    """A hold's reason without the path of its pin, so that modules with the same cap are listed together."""
    if not hold.cap:
        return hold.reason
    return f'it needs {subject_name(hold.cap.subject)} {hold.cap.needs}, but a pin says "{hold.cap.constraint}"'
