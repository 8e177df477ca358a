"""Reads each selected repository with the options that apply to it: those of its open pull request, or the run's.

The whole selection is read before anything is written, because a module and its callers are told about each other.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import NamedTuple

from ..audit.model import Finding
from ..rewrite.handover.cleanup import clean_up
from ..rewrite.options import Options
from ..rewrite.outcome import Outcome
from ..rewrite.run import migrate
from .auditing import SelectionAudit
from .branch import RemoteBranch, blocks_added_by, possible_change_ids
from .clone import Clone
from .marks import find_generated_part
from .model import BulkError, CutShort, PullRequest, RemoteRepository, Result, Status, path_in_git
from .modules.graph import ModuleGraph
from .session import Session

Flags = tuple[str, ...]  # Options of the migration as on a command line, such as ("--fit-pins", "--skip=inline-policy")

# Releases before 0.3.0 recorded no options. Those that shape the new code are found again by trying them. One that
# accepts a risk, such as --ignore-pins, is never guessed: that would hide a hold which only this release finds.
_LIKELY_FLAGS: tuple[Flags, ...] = (
    ("--no-exclusive",),
    ("--handover=state-rm",),
    ("--handover=state-rm", "--no-exclusive"),
)


class SurveySettings(NamedTuple):
    branch: str
    cleanup: bool
    flags: Flags  # Those given to this run
    parse_options: Callable[[Flags], Options]  # Raises BulkError for an option that this release lacks.
    replace: bool = False  # Open pull requests are made afresh, with `flags`.


class Checkout(NamedTuple):
    """A repository's base branch, and the change that it needs. The outcome has not been written to the clone."""

    clone: Clone
    pull: PullRequest | None
    branch: RemoteBranch
    flags: Flags
    options: Options
    outcome: Outcome
    findings: list[Finding]  # Empty unless the survey audits


class Reading(NamedTuple):
    """What is kept of a checkout once its clone is deleted."""

    pull: PullRequest | None
    flags: Flags
    has_changes: bool
    migrated: int
    held: list[str]
    unreadable: list[str]
    verdict_on_pull: tuple[Status, str] | None  # Only where a pull request is open and there is nothing to change


class Survey:
    """Clones each repository, works out its change, and keeps a `Reading` of it. `open` and `status` start here."""

    def __init__(
        self,
        session: Session,
        settings: SurveySettings,
        look_at: Callable[[Checkout], bool],
        audit: SelectionAudit | None = None,
    ) -> None:
        """`look_at` is called with each checkout before its clone is deleted, and returns True to keep that clone.

        If `audit` is given, each repository is added to it too.
        """
        self._session = session
        self.settings = settings
        self._look_at = look_at
        self._audit = audit
        self.modules = ModuleGraph(session, self._options(settings.flags))
        self._readings: dict[str, Reading | CutShort] = {}

    def read_all(self, on_read: Callable[[], None]) -> None:
        """Reads the selection and the modules that it calls. Calls `on_read` after each repository."""
        for _ in self._session.map(self._record, self._session.repositories):
            on_read()
        self.modules.follow_calls()

    @property
    def repositories_read(self) -> Iterator[RemoteRepository]:
        return (found for found in self._session.repositories if isinstance(self._readings.get(found.name), Reading))

    def fill_in(self, repository: RemoteRepository, result: Result) -> Reading:
        """Copies the repository's reading into the result, after reading it if need be. Raises CutShort."""
        if repository.name not in self._readings:
            self._record(repository)
        reading = self._readings[repository.name]
        if isinstance(reading, CutShort):
            raise reading
        result.migrated, result.held, result.unreadable = reading.migrated, reading.held, reading.unreadable
        result.url, result.options = reading.pull.url if reading.pull else None, reading.flags
        result.waiting = self.modules.awaited_by(repository)
        return reading

    def check_out(self, repository: RemoteRepository) -> Checkout:
        """Clones and reads the repository, and keeps its `Reading`. The caller deletes the clone."""
        pull = self._session.pull_request(repository, self.settings.branch)  # First, so that a merge is in the clone
        with ExitStack() as on_failure:
            clone = on_failure.enter_context(self._session.clone(repository))
            clone.fetch(self._session.base)
            branch = RemoteBranch(clone, self.settings.branch)
            flags = self._flags_for(clone, pull, branch)
            options = self._options(flags)
            outcome, findings = self._audit.add(clone, options) if self._audit else (self._outcome(clone, options), [])
            checkout = Checkout(clone, pull, branch, flags, options, outcome, findings)
            self._readings[repository.name] = self._reading_of(checkout)
            on_failure.pop_all()
        return checkout

    def _record(self, repository: RemoteRepository) -> None:
        if cut_short := self._session.attempt(self._read, repository):
            self._readings[repository.name] = cut_short

    def _read(self, repository: RemoteRepository) -> None:
        checkout = self.check_out(repository)
        is_kept = False
        try:
            if not self.settings.cleanup:
                self.modules.add_base(checkout.clone, checkout.options, checkout.outcome, checkout.findings)
            is_kept = self._look_at(checkout)
        finally:
            if not is_kept:
                checkout.clone.discard()

    def _reading_of(self, checkout: Checkout) -> Reading:
        outcome, root = checkout.outcome, checkout.clone.root
        return Reading(
            checkout.pull,
            checkout.flags,
            has_changes=bool(outcome.files),
            migrated=len(outcome.migrations),
            held=[
                f"{path_in_git(hold.path, root)}:{hold.line}: {hold.address} ({hold.code})" for hold in outcome.holds
            ],
            unreadable=[f"{path_in_git(failure.path, root)}: {failure.message}" for failure in outcome.failures],
            verdict_on_pull=None if outcome.files or outcome.failures else self._verdict_on_pull(checkout),
        )

    def _outcome(self, clone: Clone, options: Options) -> Outcome:
        return (
            clean_up([clone.root], options) if self.settings.cleanup else migrate([clone.root], options, writing=True)
        )

    def _options(self, flags: Flags) -> Options:
        return self.settings.parse_options(flags)._replace(confined=True)

    def _may_be_proposed(self, pull: PullRequest | None) -> bool:
        """Whether the pull request is open. Without a forge there is none, and only the branch can tell."""
        return pull.state == "open" if pull else self._session.forge is None

    def _flags_for(self, clone: Clone, pull: PullRequest | None, branch: RemoteBranch) -> Flags:
        """The options that made the open pull request, or else the run's own."""
        given = self.settings.flags
        if self.settings.replace or not self._may_be_proposed(pull) or not (pull or branch.trailers):
            return given
        part = find_generated_part(pull.body) if pull else None
        # The commit outranks the description, which a run that was cut short may not have reached.
        remembered = branch.trailers.options if branch.trailers else None
        if remembered is None and part and part.remembered:
            remembered = part.remembered.options
        if remembered == given or (pull is None and branch.seems_merged):
            return given
        if remembered is None:
            changes = {source.change for source in (part, branch.trailers) if source}
            return self._recovered_flags(clone, branch, changes) if changes else given
        try:
            self._options(remembered)
        except BulkError as error:
            advice = "Use the release that opened it, or --replace."
            raise CutShort(
                "blocked", f"Its pull request has options that this release cannot use: {error} {advice}"
            ) from None
        return remembered

    def _recovered_flags(self, clone: Clone, branch: RemoteBranch, changes: set[str]) -> Flags:
        """Guesses the options of a pull request that records none: those that give the same change or resources.

        If none do, the base has probably gained old code. Then the run's options or none will do, if they drop nothing.
        """
        plain = dict.fromkeys([self.settings.flags, ()])
        keeping_all = []
        for flags in dict.fromkeys([*plain, *_LIKELY_FLAGS]):
            files = self._outcome(clone, self._options(flags)).files
            is_same_change = not changes.isdisjoint(possible_change_ids(files, clone))
            if is_same_change or (branch.blocks and set(blocks_added_by(files, clone.root)) == set(branch.blocks)):
                return flags
            if flags in plain and not branch.blocks_dropped_by(files):
                keeping_all.append(flags)
        return keeping_all[0] if keeping_all else self.settings.flags

    def _verdict_on_pull(self, checkout: Checkout) -> tuple[Status, str] | None:
        """The status of an open pull request in a repository where this run finds nothing to change.

        It is stale only if the old code has gone from its base. If this run merely leaves that code alone, it is kept.
        """
        pull, branch, holds = checkout.pull, checkout.branch, checkout.outcome.holds
        if not self._may_be_proposed(pull):
            return None
        if pull and pull.base != checkout.clone.base:
            return "kept", f"It is for {pull.base}, not {checkout.clone.base}."
        if (branch.trailers and not branch.base_has_moved) or (pull and holds):
            return "kept", "This run would not propose it, but the old code is still there. It was left as it is."
        if pull is None:
            return None
        advice = "Withdraw it with `bulk close`, unless it was applied: the next apply would destroy its resources."
        return "stale", f"{self._session.base or 'The default branch'} no longer needs it. {advice}"
