"""What the reader of a report should know or do about a change that is made."""

from pathlib import Path
from typing import Literal, NamedTuple

# In the order in which reports show them. docs/reference/formats.md lists them for programs.
NoteKind = Literal[
    "allowed-risk",  # --allow has lifted a hold, so permissions may change.
    "fight",  # The apply may give back a grant that another attachment took away.
    "breaking-change",  # Callers of the module may have to change.
    "before-plan",  # No plan works until someone has done this.
    "not-exclusive",  # After --no-exclusive, an apply leaves other people's policies alone.
    "ignored-edits",  # A rollback has put a list into `ignore_changes`.
    "behaviour",  # Something else is different afterwards.
    "version",  # A version constraint was raised, or admits too much.
    "tidy",  # Something is now unused or out of date.
]


class Note(NamedTuple):
    """One remark in a report, about one place.

    Notes with the same text are shown as one, with a list of their places. So put what differs in `about`.
    """

    kind: NoteKind
    path: Path
    text: str  # Whole sentences, with `backticks` around code
    about: str = ""  # What it is about at this place, such as a resource's address
    is_fallback: bool = False  # It is left out where another note has the same `path` and `about`.

    @property
    def full_text(self) -> str:
        return f"{self.about}: {self.text}" if self.about else self.text
