"""What an audit finds. Paths are absolute; lines count from 1."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from ..iam.fights import ENOUGH_BLOCKS
from ..iam.sameness import Spelling
from ..rewrite.outcome import Failure, Hold, NotRead
from ..terraform.module_sources import Package
from ..terraform.reading import Declaration

RiskLevel = Literal["high", "medium", "low"]
RISK_LEVELS: tuple[RiskLevel, ...] = ("high", "medium", "low")
# What `rewrite` would do about a construct
FindingState = Literal["automatic", "held", "downloaded", "error", "ignored"]
MOST_OTHER_PLACES = ENOUGH_BLOCKS - 1


def worst_of(risks: Iterable[RiskLevel | None]) -> RiskLevel | None:
    return min(filter(None, risks), key=RISK_LEVELS.index, default=None)


class Cause(NamedTuple):
    """Why a construct has its risk. The codes are stable; docs/reference/commands.md explains each."""

    code: str
    risk: RiskLevel
    summary: str


AWS_MANAGED = Cause("aws-managed-policy", "high", "an AWS-managed policy is taken from everyone else in the account")
SHARED = Cause("shared-policy", "high", "a policy is taken from other code that attaches it")
FIGHT = Cause("fights-grant", "high", "a role removes a policy that other code gives it")
OUTSIDE = Cause("outside-policy", "medium", "the policy comes from outside, so others may attach it")
EXPORTED = Cause("exported-policy", "medium", "the policy is handed to code that is out of sight")
MAY_FIGHT = Cause("may-fight-grant", "medium", "a role may remove a policy that other code gives it")
LOSES = Cause("loses-policy", "medium", "an old attachment takes a policy from a role that lists it")
UNNAMED = Cause("unnamed-policy", "medium", "an inline policy has no name, and so grants nothing")
UNREADABLE = Cause("unreadable", "medium", "code that it depends on cannot be read")
OWN = Cause("own-policy", "low", "nothing else can attach the policy")
UNUSED = Cause("never-deployed", "low", "an example, a test or a switched-off resource")
DEPRECATED = Cause("deprecated", "low", "deprecated, and otherwise harmless")
CAUSES = (AWS_MANAGED, SHARED, FIGHT, OUTSIDE, EXPORTED, MAY_FIGHT, LOSES, UNNAMED, UNREADABLE, OWN, UNUSED, DEPRECATED)


class Repository(NamedTuple):
    """A git repository, or a given folder that is in none."""

    name: str
    top: Path  # SARIF's paths start here.
    is_clone: bool = False  # `bulk` made it, and has deleted it.

    @property
    def base(self) -> Path:
        """The folder that paths are relative to in every report but SARIF."""
        return self.top if self.is_clone else Path.cwd()


class Place(NamedTuple):
    repository: Repository
    path: Path
    line: int
    address: str


class Assessment(NamedTuple):
    """The rating of one construct: the cause of its risk, and the reason in words."""

    cause: Cause
    reason: str  # Whole sentences
    others: tuple[Declaration, ...] = ()  # The other blocks that are involved
    is_fight: bool = False  # The migration may give a grant back, and `rewrite` says so.


@dataclass(slots=True)
class Finding:
    """One old construct in an audit: where it is, its risk, and what `rewrite` would do about it."""

    rule: str
    place: Place
    cause: Cause
    usual_reason: str  # As it is without `ignore_changes`
    policies: tuple[str, ...] = ()
    principals: tuple[tuple[str, str], ...] = ()  # Each one's kind and name
    others: tuple[Place, ...] = ()  # Nearest first
    has_more_others: bool = False
    is_fight: bool = False
    owned: tuple[Spelling, ...] = ()  # The policies that it detaches from everyone else
    ignores_its_lists: bool = False  # An old attachment with all three in `ignore_changes`, as `rollback` may leave it
    state: FindingState = "error"
    hold: Hold | None = None
    package: Package | None = None  # If it is in a downloaded module

    @property
    def risk(self) -> RiskLevel:
        return self.cause.risk

    @property
    def reason(self) -> str:
        if self.ignores_its_lists and self.cause in (AWS_MANAGED, SHARED, OUTSIDE):
            return f"{self.usual_reason} But its lists are ignored, so that waits until it is deleted or replaced."
        return self.usual_reason

    @property
    def policy_arn(self) -> str | None:
        """The ARN of the construct's policy, if it has exactly one and that is shown as an ARN."""
        return self.policies[0] if len(self.policies) == 1 and self.policies[0].startswith("arn:") else None

    @property
    def own_place(self) -> Place:
        """The finding's place in the user's own code. For a downloaded module, that is the module call."""
        if not self.package:
            return self.place
        return Place(self.place.repository, self.package.path, self.package.line, self.package.address)

    def add_others(self, places: list[Place]) -> None:
        merged = tuple(dict.fromkeys([*self.others, *places]))
        self.others = merged[:MOST_OTHER_PLACES]
        self.has_more_others |= len(merged) > MOST_OTHER_PLACES


class UnreadModule(NamedTuple):
    """A module that repositories of a `bulk` run call, and that the run did not read."""

    source: str
    callers: tuple[str, ...]  # The calling repositories
    remedy: str  # How to have it read


@dataclass
class Audit:
    repositories: list[Repository] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    failures: list[tuple[Repository, Failure]] = field(default_factory=list)
    not_read: list[tuple[Repository, NotRead]] = field(default_factory=list)
    # The repositories that `bulk` did not read: each one's name, `failed` or `skipped`, and the reason
    unread: list[tuple[str, str, str]] = field(default_factory=list)
    unread_modules: list[UnreadModule] = field(default_factory=list)

    def sort(self) -> None:
        """Sorts the findings by risk, highest first, and then by place."""
        self.findings.sort(key=lambda finding: (RISK_LEVELS.index(finding.risk), finding.place, finding.rule))

    @property
    def failed_repositories(self) -> list[tuple[str, str]]:
        """The name of each repository that `bulk` tried to read and could not, with the reason."""
        return [(name, reason) for name, status, reason in self.unread if status == "failed"]

    @property
    def is_complete(self) -> bool:
        return not self.failures and not self.failed_repositories

    def reaches(self, risk: RiskLevel) -> bool:
        """Whether a construct that no comment opts out has this risk or a higher one."""
        wanted = RISK_LEVELS[: RISK_LEVELS.index(risk) + 1]
        return any(finding.risk in wanted and finding.state != "ignored" for finding in self.findings)
