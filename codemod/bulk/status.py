"""`bulk status`: how far the rollout is in each repository, and what comes next there."""

import shlex
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from ..audit.model import RiskLevel, UnreadModule, worst_of
from ..document import counted
from ..rewrite.handover.cleanup import clean_up
from ..rewrite.outcome import Hold
from .auditing import SelectionAudit
from .branch import RemoteBranch
from .marks import find_generated_part
from .model import (
    CLEANUP_BRANCH,
    MIGRATION_BRANCH,
    AwaitedModule,
    Mergeability,
    Progress,
    PullRequest,
    RemoteRepository,
    Result,
    Stage,
    Status,
)
from .modules.graph import ModuleGraph
from .session import Session
from .survey import Checkout, Reading, Survey, SurveySettings


class _Proposal(NamedTuple):
    """What has been proposed on one branch: the migration's, or the cleanup's."""

    pull: PullRequest | None
    mergeability: Mergeability | None = None  # None: nothing is open.
    is_edited: bool = False


class _Extras(NamedTuple):
    """What `status` keeps of a checkout, in addition to the survey's `Reading`."""

    migration: _Proposal
    cleanup: _Proposal
    has_imports: bool
    about_holds: str


def read_status(
    session: Session, settings: SurveySettings, limit: int | None, on_read: Callable[[], None]
) -> tuple[list[Result], list[UnreadModule]]:
    """Each repository's status, stage and next step, and the called modules that were not read.

    With `settings.cleanup`, a result's status and URL are those of the follow-up pull request.
    """
    reader = _StatusReader(session, settings)
    reader.read_all(on_read)
    return list(session.work_on_each(reader.fill_in, limit)), reader.survey.modules.unread_modules()


class _StatusReader:
    """Call `read_all` once, and then `fill_in` for each repository."""

    def __init__(self, session: Session, settings: SurveySettings) -> None:
        self._session = session
        self._about_cleanup = settings.cleanup
        self._cleanup_branch = settings.branch if settings.cleanup else CLEANUP_BRANCH
        if settings.cleanup:  # The stage depends on the migration all the same.
            settings = settings._replace(branch=MIGRATION_BRANCH, cleanup=False)
        self._audit = SelectionAudit(session)
        self.survey = Survey(session, settings, self._look_at, self._audit)
        self._extras: dict[str, _Extras] = {}
        self._risks: dict[str, RiskLevel] = {}

    def read_all(self, on_read: Callable[[], None]) -> None:
        self.survey.read_all(on_read)
        for finding in self._audit.finish().findings:  # Worst first
            if finding.state != "ignored":
                self._risks.setdefault(finding.place.repository.name, finding.risk)

    def fill_in(self, repository: RemoteRepository, result: Result) -> None:
        reading, extras = self.survey.fill_in(repository, result), self._extras[repository.name]
        result.status, result.detail = self._status(result, extras.migration, reading.has_changes, reading)
        stage, next_step = _stage_and_step(result, reading, extras, self.survey.modules)
        risk = worst_of([self._risks.get(repository.name), self.survey.modules.awaited_risk(repository)])
        result.progress = Progress(stage, risk, next_step)
        pull, mergeability, _ = extras.cleanup if stage == "merged" and extras.cleanup.pull else extras.migration
        if pull:
            days_open = max(0, (datetime.now(UTC) - pull.opened_at).days) if mergeability else None
            result.progress = result.progress._replace(url=pull.url, days_open=days_open)
        if mergeability:
            result.progress = result.progress._replace(checks=mergeability.checks, conflicts=mergeability.conflicts)
        shown = extras.cleanup if self._about_cleanup else extras.migration
        if self._about_cleanup:
            result.migrated, result.held, result.waiting = 0, [], []
            result.status, result.detail = self._status(result, shown, extras.has_imports, None)
        result.url = shown.pull.url if shown.pull else None
        result.counts_towards_limit = bool(shown.pull or shown.mergeability)

    def _look_at(self, checkout: Checkout) -> bool:
        clone, outcome = checkout.clone, checkout.outcome
        has_imports = bool(clean_up([clone.root], checkout.options).files)
        cleanup = _Proposal(None)
        if has_imports or self._about_cleanup:
            pull = self._session.pull_request(clone.repository, self._cleanup_branch)
            cleanup = self._proposal(checkout, pull, RemoteBranch(clone, self._cleanup_branch), has_imports)
        migration = self._proposal(checkout, checkout.pull, checkout.branch, bool(outcome.files or outcome.holds))
        self._extras[clone.repository.name] = _Extras(migration, cleanup, has_imports, _about_holds(outcome.holds))
        return False

    def _proposal(
        self, checkout: Checkout, pull: PullRequest | None, branch: RemoteBranch, is_needed: bool
    ) -> _Proposal:
        forge = self._session.forge
        if forge and pull and pull.state == "open":
            checks, conflicts = forge.mergeability(checkout.clone.repository, pull)
            if conflicts is None and pull.base == checkout.clone.base:
                conflicts = branch.conflicts
            return _Proposal(pull, Mergeability(checks, conflicts), branch.is_someone_elses)
        if pull is None and is_needed and branch.tip and not branch.seems_merged:
            return _Proposal(None, Mergeability("unknown", branch.conflicts), branch.is_someone_elses)
        return _Proposal(pull)

    def _status(
        self, result: Result, proposal: _Proposal, has_changes: bool, reading: Reading | None
    ) -> tuple[Status, str]:
        pull = proposal.pull
        if pull and pull.state == "closed":
            return result.verdict_on_closed_pull(has_changes)
        if pull and pull.state == "open":
            if reading and reading.verdict_on_pull and reading.verdict_on_pull[0] == "stale":
                return reading.verdict_on_pull
            return "draft" if pull.draft else "open", ""
        if proposal.mergeability:
            return "pushed", "The branch has no pull request. `bulk open` adds it." if self._session.forge else ""
        if not has_changes:
            return result.verdict_without_changes(was_merged=pull is not None)
        if pull:
            part = find_generated_part(pull.body)
            flags = part.remembered.options if part and part.remembered else ()
            earlier = f" The merged pull request had {shlex.join(flags)}." if flags else ""
            return "merged", f"It has more to change by now. Run `bulk open`.{earlier}"
        return "none", "It needs a pull request. Run `bulk open`."


def _stage_and_step(result: Result, reading: Reading, extras: _Extras, modules: ModuleGraph) -> tuple[Stage, str]:
    """The repository's stage, which is the first that fits, and what a person should do next."""
    if extras.migration.mergeability:
        step = result.detail or _step_for_open(extras.migration, "bulk open", "Review it, then merge and apply.")
        if result.held:  # An open pull request keeps its options, so the remedy is for the next one.
            step += f" For after the merge: {extras.about_holds}"
        if result.unreadable:
            step += f" It leaves out {counted(len(result.unreadable), 'module')} with an error."
        return "open", step
    if reading.has_changes:
        return "not-started", result.detail
    if result.unreadable:
        return "unread", f"Fix {result.unreadable[0]}"
    if result.held:
        return "held", extras.about_holds
    if extras.has_imports:
        first = "Apply it everywhere, which `tfmigrate-iam status` confirms."
        if extras.cleanup.mergeability:
            return "merged", _step_for_open(extras.cleanup, "bulk open --cleanup", f"{first} Then merge the cleanup.")
        if extras.cleanup.pull and extras.cleanup.pull.state == "closed":
            return "merged", f"{first} Then reopen the cleanup, which was closed."
        return "merged", f"{first} Then run `bulk open --cleanup`."
    if result.waiting:
        return "waiting", _step_for_waiting(result.waiting, modules)
    return "finished", ""


def _step_for_open(proposal: _Proposal, command: str, usual_step: str) -> str:
    assert proposal.mergeability
    if proposal.mergeability.conflicts:
        return "Resolve the conflict on its branch." if proposal.is_edited else f"Run `{command}` to update it."
    if proposal.mergeability.checks == "failing":
        return "Find out why its checks fail."
    if proposal.pull is None:
        return "Open a pull request from the branch, or merge it."
    return "Mark the draft as ready." if proposal.pull.draft else usual_step


def _about_holds(holds: Sequence[Hold]) -> str:
    """A count of the holds, and the remedy for the commonest kind."""
    if not holds:
        return ""
    codes = Counter(hold.code for hold in holds).most_common()
    example = next(hold for hold in holds if hold.code == codes[0][0])
    kinds = codes[0][0] if len(codes) == 1 else ", ".join(f"{count} {code}" for code, count in codes)
    return f"{len(holds)} held ({kinds}). {example.remedy}"


def _step_for_waiting(waiting: Sequence[AwaitedModule], modules: ModuleGraph) -> str:
    """The next step for one of the awaited modules. One that has a migrated release is preferred."""
    awaited = next((module for module in waiting if module.release), waiting[0])
    others = len({module.module for module in waiting}) - 1
    more = f" It waits for {others} more." if others else ""
    if awaited.release:
        return f"Move from {awaited.module} to {awaited.release}, its first migrated release, and apply.{more}"
    is_unreleased = modules.is_migrated_on_base(awaited.repository, awaited.folder)
    advice = " Its base branch is migrated: release that, and move to the release." if is_unreleased else ""
    return f"{awaited.module} {awaited.reason}.{advice}{more}"
