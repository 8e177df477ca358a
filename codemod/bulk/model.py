"""Repositories, pull requests and results, in a form that is the same for every forge."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Literal, NamedTuple

from ..rewrite.outcome import FileChange

if TYPE_CHECKING:
    from ..audit.model import RiskLevel

MIGRATION_BRANCH = "tfmigrate-iam/migrate"
CLEANUP_BRANCH = "tfmigrate-iam/cleanup"

PullState = Literal["open", "merged", "closed"]
Status = Literal[
    "opened",
    "updated",
    "up-to-date",
    "pushed",
    "would-open",
    "would-update",
    "nothing-to-do",
    "held",
    "waiting",
    "edited",
    "kept",
    "blocked",
    "stale",
    "open",
    "draft",
    "merged",
    "closed",
    "none",
    "withdrawn",
    "would-withdraw",
    "skipped",
    "failed",
]
# How far the rollout is in one repository. `unread` is for one whose code could not be read.
Stage = Literal["not-started", "held", "open", "merged", "waiting", "finished", "unread"]
Checks = Literal["failing", "pending", "passing", "none", "unknown"]


class BulkError(Exception):
    """A failure that its message explains in full."""


class TokenRejected(Exception):
    """The forge does not accept the token. That ends the whole run, where a BulkError ends one repository."""


class CutShort(Exception):
    """Ends the work on one repository early, with this status: `skipped` because it is empty, for example."""

    def __init__(self, status: Status, detail: str = "") -> None:
        self.status = status
        self.detail = detail


class RepositorySelection(NamedTuple):
    """The options with which every `bulk` command chooses a forge and repositories."""

    forge: str  # A key of `FORGES`, or `git` for none
    url: str | None = None
    organisations: tuple[str, ...] = ()
    users: tuple[str, ...] = ()
    repos: tuple[str, ...] = ()
    repos_file: BinaryIO | None = None
    topics: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    base: str | None = None  # None: each repository's default branch
    jobs: int = 1


class RemoteRepository(NamedTuple):
    """A selected repository, as the forge or the user names it."""

    name: str
    clone_url: str
    default_branch: str | None = None  # None: the remote's HEAD
    id: int = 0
    topics: tuple[str, ...] = ()
    kilobytes: int | None = None
    fork: bool = False
    public: bool = False
    ssh_url: str | None = None  # never used to connect: module sources may spell the repository this way
    skip_reason: str | None = None  # why it can take no pull request
    lookup_error: str | None = None  # it was asked for by name, and the forge did not show it


class PullRequest(NamedTuple):
    number: int
    url: str
    state: PullState
    base: str
    draft: bool
    body: str
    author: str
    labels: tuple[str, ...]
    reviewers: tuple[str, ...]
    opened_at: datetime


class Mergeability(NamedTuple):
    """Whether an open pull request can be merged."""

    checks: Checks
    conflicts: bool | None  # None: not known


class NewPullRequest(NamedTuple):
    """A pull request that is yet to be opened."""

    branch: str
    base: str
    title: str
    body: str
    draft: bool


class AwaitedModule(NamedTuple):
    """A call of a module in a selected repository, at a ref that has old constructs or cannot be judged."""

    path: str  # of the call
    line: int
    repository: str
    folder: str  # "." is the top of the repository
    ref: str
    reason: str
    release: str | None = None  # The first later tag at which the module is migrated

    @property
    def module(self) -> str:
        subfolder = "" if self.folder == "." else f"//{self.folder}"
        return f"{self.repository}{subfolder} at {self.ref}"


class Progress(NamedTuple):
    """One repository's line in the dashboard."""

    stage: Stage
    risk: "RiskLevel | None" = None  # The worst of the old constructs that it has or calls
    next_step: str = ""
    url: str | None = None  # Of the pull request that the next step is about
    days_open: int | None = None
    checks: Checks | None = None
    conflicts: bool | None = None


@dataclass
class Result:
    """What happened to one repository. Filled in step by step, so that a failure keeps what came before it."""

    repository: str
    status: Status = "failed"
    detail: str = ""
    url: str | None = None
    migrated: int = 0
    held: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)
    waiting: list[AwaitedModule] = field(default_factory=list)
    reviewers_not_added: list[str] = field(default_factory=list)
    files: list[FileChange] = field(default_factory=list)  # in a dry run; relative to the repository
    options: tuple[str, ...] = ()  # Those that it was read with, as words of a command line
    is_closed_over_old_code: bool = False
    progress: Progress | None = None  # Only from `bulk status`
    counts_towards_limit: bool = False

    @property
    def needs_a_person(self) -> bool:
        left_over = self.held or self.unreadable or self.waiting or self.reviewers_not_added
        is_stuck = self.progress is not None and (self.progress.conflicts or self.progress.checks == "failing")
        return (
            self.status in ("failed", "blocked", "stale") or self.is_closed_over_old_code or bool(left_over or is_stuck)
        )

    @property
    def stage(self) -> Stage | None:
        """The stage in the dashboard. A skipped repository has none."""
        return self.progress.stage if self.progress else None if self.status == "skipped" else "unread"

    def verdict_on_closed_pull(self, has_changes: bool) -> tuple[Status, str]:
        """The status and detail of a repository whose pull request was closed. Over old code, that needs a person."""
        self.is_closed_over_old_code = has_changes
        advice = "Ask its owners why. To propose it again, reopen it or choose another --branch."
        return "closed", f"It was closed, and the old code is still there. {advice}" if has_changes else ""

    def verdict_without_changes(self, was_merged: bool) -> tuple[Status, str]:
        """The status and detail of a repository in which we have nothing to change."""
        if self.unreadable:
            return "failed", self.unreadable[0]
        if self.waiting:
            modules = list(dict.fromkeys(awaited.module for awaited in self.waiting))
            return "waiting", f"For {modules[0]}" + (f" and {len(modules) - 1} more." if modules[1:] else ".")
        if was_merged:
            return "merged", ""
        return "held" if self.held else "nothing-to-do", ""


def names_missing_from(present: Iterable[str], wanted: Iterable[str]) -> list[str]:
    """The wanted labels or users that are not present. Like the forges, it ignores case."""
    known = set(map(str.casefold, present))
    return [name for name in dict.fromkeys(wanted) if name.casefold() not in known]


def path_in_git(path: Path, root: Path) -> str:
    """The path from the top of the repository, with forward slashes."""
    return path.relative_to(root).as_posix()
