"""The options of a rollback, what it would change, and what stands in its way. Paths are absolute."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from ..notes import Note
from ..rewrite.outcome import FileChange, PlaceToApply
from ..terraform.reading import Declaration

REMEDIES = {
    "conflict": "Undo that change and commit, or leave its module out with --exclude.",
    "uncommitted": "Commit or stash it.",
    "deferred-read": "Pass --allow deferred-read, and apply in the two steps that the report then gives.",
    "regrant": "Pass --allow regrant if the grant should come back, or leave its module out with --exclude.",
}
ALLOWABLE = ("deferred-read", "regrant")


class RollbackOptions(NamedTuple):
    handover: Literal["auto", "removed", "state-rm"] = "auto"
    allow: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()


class RolledBack(NamedTuple):
    """One old construct that a rollback restores, with the addresses of the new resources that it forgets."""

    rule: str
    path: Path
    line: int
    address: str
    forgotten: tuple[str, ...]


class Obstacle(NamedTuple):
    """A reason to write nothing at all."""

    path: Path
    line: int | None
    code: str  # A key of REMEDIES
    reason: str

    @classmethod
    def at(cls, declaration: Declaration, code: str, reason: str) -> "Obstacle":
        return cls(declaration.file.path, declaration.line(), code, reason)


@dataclass
class Rollback:
    """All that a rollback would change and report. It is written only if it has no obstacles."""

    top: Path  # Of the repository
    options: RollbackOptions
    files: list[FileChange] = field(default_factory=list)
    constructs: list[RolledBack] = field(default_factory=list)
    obstacles: list[Obstacle] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    to_apply: list[PlaceToApply] = field(default_factory=list)
    first_targets: dict[Path, list[str]] = field(default_factory=dict)  # `-target`s for the first of two applies
    has_guards: bool = False
