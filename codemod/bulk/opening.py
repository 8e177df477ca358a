"""`bulk open`. Each step first checks what exists already, so that any run finishes an interrupted one."""

import re
import shlex
import sys
import threading
from collections.abc import Sequence
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from .. import markdown
from ..rewrite.outcome import FileChange
from .branch import ProposedBlock, blocks_added_by, check_not_a_base, replacement_comment
from .description import (
    CLEANUP_TITLE,
    MIGRATION_TITLE,
    caller_rows,
    callers_to_remember,
    commit_body,
    describe,
    lists_every_migration,
)
from .forges.forge import Forge
from .marks import (
    Remembered,
    Trailers,
    change_id,
    find_generated_part,
    refusal_lines,
    reviewers_not_refused,
    with_markers,
    with_note,
)
from .model import (
    CutShort,
    NewPullRequest,
    PullRequest,
    RemoteRepository,
    Result,
    Status,
    names_missing_from,
)
from .session import Session
from .staging import stage
from .survey import Checkout, Survey, SurveySettings

# Beyond this many, a repository that needs a change is cloned again when its turn comes. That bounds disk and memory.
MOST_CHECKOUTS_KEPT = 128


class OpenSettings(NamedTuple):
    dry_run: bool
    title: str | None
    note: str | None
    draft: bool
    labels: tuple[str, ...]
    reviewers: tuple[str, ...]
    signoff: bool
    commands: tuple[str, ...]
    descriptions: Path


class Opener:
    """Opens or updates the pull request of each repository that it is given."""

    def __init__(self, session: Session, survey: SurveySettings, settings: OpenSettings) -> None:
        self.survey = Survey(session, survey, self._keep)
        self._session = session
        self._settings = settings
        self._kept: dict[str, Checkout] = {}
        self._keeping = threading.Lock()

    def open(self, repository: RemoteRepository, result: Result) -> None:
        self._check_for_work(repository, result)
        checkout = self._current_checkout(repository)
        with checkout.clone:  # Deleted before any long wait for the forge
            self._check_for_work(repository, result)
            opening = _Opening(self._session, self.survey, self._settings, checkout, result)
            opening.update_branch()
        opening.update_pull_request()

    def _keep(self, checkout: Checkout) -> bool:
        """Keeps a checkout of the survey for the push, if it has a change and there is room."""
        with self._keeping:
            is_closed = checkout.pull is not None and checkout.pull.state == "closed"
            if is_closed or not checkout.outcome.files or len(self._kept) >= MOST_CHECKOUTS_KEPT:
                return False
            self._kept[checkout.clone.repository.name] = checkout
            return True

    def _check_for_work(self, repository: RemoteRepository, result: Result) -> None:
        """Raises CutShort unless the repository has a change to propose."""
        reading = self.survey.fill_in(repository, result)
        state = reading.pull.state if reading.pull else None
        if state == "closed":
            raise CutShort(*result.verdict_on_closed_pull(reading.has_changes))
        if not reading.has_changes:
            raise CutShort(*reading.verdict_on_pull or result.verdict_without_changes(was_merged=state == "merged"))

    def _current_checkout(self, repository: RemoteRepository) -> Checkout:
        """The survey's checkout, or a new one if the pull request has changed since, which may be hours ago."""
        if kept := self._kept.pop(repository.name, None):
            if self._session.pull_request(repository, self.survey.settings.branch) == kept.pull:
                return kept
            kept.clone.discard()
        return self.survey.check_out(repository)


class _Opening:
    """The work on one repository that has a change: first `update_branch`, then `update_pull_request`."""

    def __init__(
        self, session: Session, survey: Survey, settings: OpenSettings, checkout: Checkout, result: Result
    ) -> None:
        self._session = session
        self._survey = survey
        self._settings = settings
        self._checkout = checkout
        self._result = result
        self._clone, self._branch, self._outcome = checkout.clone, checkout.branch, checkout.outcome
        self._repository = checkout.clone.repository
        self._branch_name, self._cleanup = survey.settings.branch, survey.settings.cleanup
        self._title = settings.title or (CLEANUP_TITLE if self._cleanup else MIGRATION_TITLE)
        self._open = checkout.pull if checkout.pull and checkout.pull.state == "open" else None
        self._may_be_applied = bool(self._open) if session.forge else not self._branch.seems_merged
        self._by_commands: list[FileChange] = []
        self._pushed = False
        self._left_alone: tuple[Status, str] | None = None  # Why the branch and its description stay as they are
        self._comment = ""  # On a replacement, where there is no forge to post it to

    def update_branch(self) -> None:
        clone, settings = self._clone, self._settings
        check_not_a_base(clone, self._branch_name)
        self._check_earlier_pull_request()
        self._by_commands = stage(self._session, clone, self._outcome, settings.commands)
        other_base = None if clone.base == clone.default_branch else clone.base
        change = change_id(self._outcome.files, clone.root, other_base, settings.commands, self._by_commands)

        @cache
        def commit() -> None:
            message = f"{self._title}\n\n{commit_body(self._outcome, self._cleanup)}"
            clone.commit(message, Trailers(change, self._checkout.flags), settings.signoff)

        is_probably_new = self._session.forge and not self._checkout.pull and not settings.dry_run
        if is_probably_new and self._branch.push_if_new(commit):
            self._pushed = True
        elif self._needs_push(change):
            if not settings.dry_run:
                self._branch.push(commit)
            elif not self._branch.tip:
                self._branch.check_name_is_free()
            self._pushed = True
        self._result.counts_towards_limit = self._pushed
        if settings.dry_run and not self._left_alone:
            files = clone.staged_since("HEAD") if self._by_commands else self._outcome.files
            self._result.files = [file._replace(path=file.path.relative_to(clone.root)) for file in files]

    def update_pull_request(self) -> None:
        given, own = self._survey.settings.flags, self._checkout.flags
        if given and given != own:
            self._result.detail = f"It keeps its own options ({shlex.join(own) or 'none'}). --replace applies yours."
        if forge := self._session.forge:
            self._propose(forge)
        else:
            self._save()
        if self._left_alone:
            self._result.status, self._result.detail = self._left_alone

    def _check_earlier_pull_request(self) -> None:
        """Raises CutShort if the open pull request is for another base, or if this change was merged before."""
        clone, pull = self._clone, self._checkout.pull
        if self._open and self._open.base != clone.base:
            advice = f"Give --base {self._open.base} to update it, or another --branch to open a second one."
            raise CutShort("blocked", f"The open pull request is for {self._open.base}, not {clone.base}. {advice}")
        merged_body = pull.body if pull and pull.state == "merged" and pull.base == clone.base else ""
        part = find_generated_part(merged_body)
        is_same_change = part and part.change == change_id(self._outcome.files, clone.root)
        # After a rollback, or with a newer release, the edits differ although the constructs are the same.
        if is_same_change or lists_every_migration(merged_body, self._outcome, clone.root):
            raise CutShort("blocked", "It was merged and then reverted. To propose it again, choose another --branch.")

    def _needs_push(self, change: str) -> bool:
        """Whether to push this change. If the branch must stay as it is, sets `_left_alone` or raises CutShort."""
        branch = self._branch
        if branch.is_someone_elses:
            if self._open:
                raise CutShort("edited", "Someone else has changed the branch, so it was left alone.")
            advice = "To propose the change anyway, choose another --branch."
            raise CutShort("blocked", f"{self._branch_name} holds someone else's commits and was left alone. {advice}")
        if branch.trailers and branch.trailers.change == change:
            return False
        if not branch.trailers or not self._may_be_applied:
            return True
        dropped = branch.blocks_dropped_by([])  # The new change is written by now.
        drops_commands = self._drops_command_changes()
        if self._survey.settings.replace:
            self._announce_replacement(dropped, drops_commands)
        elif drops_commands:
            self._left_alone = "kept", "It was made with --run. To update it, give that command again, or --replace."
        elif dropped:
            more = f" and {len(dropped) - 1} more" if dropped[1:] else ""
            flags = shlex.join(["--replace", *self._checkout.flags])
            self._left_alone = (
                "blocked" if branch.base_has_moved else "kept",
                f"An update would drop or alter {dropped[0]}{more}, which may have been applied. "
                f"If not, run `bulk open {flags}` on this repository.",
            )
        return self._left_alone is None

    def _drops_command_changes(self) -> bool:
        """Whether an earlier --run command changed files, and this run has no command or leaves out such a file."""
        changed_now = {file.path for file in (*self._outcome.files, *self._by_commands)}
        covers_all = self._settings.commands and all(file.path in changed_now for file in self._branch.files)
        return self._branch.has_command_changes and not covers_all

    def _announce_replacement(self, dropped: Sequence[ProposedBlock], drops_commands: bool) -> None:
        """Posts the comment of --replace. It goes before the push, after which no run could tell what has changed."""
        tip = self._branch.tip
        assert tip and tip.trailers
        earlier = set(self._branch.blocks)
        added = [block for block in blocks_added_by(self._outcome.files, self._clone.root) if block not in earlier]
        flags = self._checkout.flags
        comment = replacement_comment(tip.commit, dropped, added, tip.trailers.options, flags, drops_commands)
        if dropped:
            self._result.detail = f"It drops or alters {', '.join(map(str, dropped))}."
        if not (self._session.forge and self._open):
            self._comment = f"\n\n---\n\n{comment}"
        elif not self._settings.dry_run:
            self._session.forge.comment_once(self._repository, self._open, comment)

    def _description(self, old_body: str | None) -> str:
        """The description as it should be. `old_body` is None for a new pull request."""
        forge, root = self._session.forge, self._clone.root
        noted = with_note(old_body or "", self._settings.note)
        old = find_generated_part(noted)
        if old_body is not None and (self._left_alone or not old):
            return noted  # A description without our markers has been replaced by someone, and is theirs.
        above, below = (old.above, old.below) if old else (noted, "")
        room_for_reviewers = refusal_lines(reviewers_not_refused(self._settings.reviewers, noted))
        earlier_callers = old.remembered.callers if old and old.remembered else {}
        calling = self._survey.modules.callers_of(self._repository)
        rows = caller_rows(self._repository, calling, self._survey.repositories_read, earlier_callers)
        remembered = Remembered(self._checkout.flags, callers_to_remember(rows))
        change = change_id(self._outcome.files, root)

        def whole(text: str) -> str:
            return above + with_markers(text, change, remembered) + below

        room = forge.body_limit - len((whole("") + room_for_reviewers).encode()) if forge else sys.maxsize
        body = whole(describe(self._outcome, root, self._cleanup, room, rows, self._by_commands))
        new = find_generated_part(body)
        if not (old and new) or (old.change, old.remembered) != (new.change, new.remembered):
            return body
        # A run that has not read all the callers knows less than the one that wrote the description.
        return body if old.text_id != new.text_id and all(row.was_read for row in rows) else noted

    def _propose(self, forge: Forge) -> None:
        """Opens the pull request, or brings its description, labels and reviewers up to date."""
        settings, result, pull = self._settings, self._result, self._open
        body = self._description(pull.body if pull else None)
        new_body = body if pull and body != pull.body else None
        if pull is None:
            result.url, result.counts_towards_limit = None, True
            if settings.dry_run:
                raise CutShort("would-open")
            new_pull = NewPullRequest(self._branch_name, self._clone.base, self._title, body, settings.draft)
            pull = forge.open(self._repository, new_pull)
            result.url = pull.url
        labels = names_missing_from(pull.labels, settings.labels)
        to_ask = self._reviewers_to_ask(forge, pull)
        if self._open and not (self._pushed or new_body or labels or to_ask):
            result.status = "up-to-date"
            return
        if not settings.dry_run:
            self._finish(forge, pull, new_body, labels, to_ask)
        # Only now: a step that fails on every run must not use up --limit on every run.
        result.counts_towards_limit = True
        result.status = "would-update" if settings.dry_run else "updated" if self._open else "opened"

    def _reviewers_to_ask(self, forge: Forge, pull: PullRequest) -> Sequence[str]:
        missing = names_missing_from([*pull.reviewers, pull.author], self._settings.reviewers)
        to_ask = reviewers_not_refused(missing, pull.body)
        return forge.yet_to_review(self._repository, pull, to_ask) if to_ask and self._open else to_ask

    def _finish(
        self, forge: Forge, pull: PullRequest, new_body: str | None, labels: Sequence[str], to_ask: Sequence[str]
    ) -> None:
        repository, result = self._repository, self._result
        if new_body:
            forge.describe(repository, pull, new_body)
        if labels:
            forge.add_labels(repository, pull, labels)
        if to_ask and (left_out := forge.request_reviews(repository, pull, to_ask)):
            result.reviewers_not_added = left_out
            result.detail = f"The forge would not add {', '.join(left_out)} as a reviewer: check the name and access."
            forge.describe(repository, pull, (new_body or pull.body) + refusal_lines(left_out))

    def _save(self) -> None:
        """Saves the title and the description to a file, for a run without a forge."""
        result, name = self._result, self._repository.name
        if self._settings.dry_run:
            result.status = "would-open" if self._pushed else "up-to-date"
            return
        readable = re.sub(r"[^\w.-]+", "-", name.rpartition("/")[2]).strip(".-")[:50]
        unique = sha256(f"{name}\n{self._branch_name}".encode()).hexdigest()[:8]
        path = self._settings.descriptions / f"{readable}-{unique}.md"
        saved = path.read_text("utf-8", "replace").partition("\n\n")[2].removesuffix("\n") if path.exists() else ""
        old_body = saved if find_generated_part(saved) else None
        if old_body or not self._left_alone:
            body = self._description(old_body) + self._comment
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"# {markdown.inline(self._title)}\n\n{body}\n", encoding="utf-8")
        result.status = "pushed" if self._pushed else "up-to-date"
        result.detail = f"{path} {result.detail}" if result.detail else str(path)
