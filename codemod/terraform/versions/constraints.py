"""Version constraints: their floors and caps, raising a floor, and the types for a needed and a pinned version."""

import re
from pathlib import Path
from typing import Literal, NamedTuple

Version = tuple[int, ...]
_CLAUSE = re.compile(r"(?P<operator>~>|[<>!]?=|[<>])?\s*v?(?P<version>\d{1,9}(?:\.\d{1,9})*)[\w.+-]*")


def is_constraint(text: str) -> bool:
    return all(re.fullmatch(r"\s*[~<>!=]*\s*v?\d+(?:\.\d+)*(?:-[\w.]+)?\s*", clause) for clause in text.split(","))


def floor_of(constraint: str) -> Version:
    """The lowest version that a constraint admits, roughly: `> 1.5` gives 1.5.0. Empty if it has no floor."""
    clauses = map(_clause, _CLAUSE.finditer(constraint))
    return max((_padded(version) for operator, version in clauses if operator in ("=", ">=", ">", "~>")), default=())


def version_text(version: Version) -> str:
    return ".".join(map(str, version))


def is_capped_below(constraint: str, needed: Version) -> bool:
    """Whether the constraint admits neither `needed` nor anything later."""
    return any(_caps(*_clause(match), needed) for match in _CLAUSE.finditer(constraint))


def with_floor(constraint: str, needed: Version) -> str:
    """The constraint with a floor that is below `needed` raised to it. It must not be capped below `needed`.

    Clauses that no longer matter are dropped: `>= 4.0, != 4.9.0, >= 5.1, < 7` becomes `>= 5.72, < 7`.
    """
    if not () < floor_of(constraint) < _padded(needed):
        return constraint
    clauses = list(_CLAUSE.finditer(constraint))
    floors = [match for match in clauses if match["operator"] in (">=", ">", "~>")]
    # `~>` is a ceiling too. The one with the most digits is the lowest ceiling.
    kept = max(floors, key=lambda match: (match["operator"] == "~>" and 1 + match[0].count("."), _clause(match)[1]))
    texts = []
    for match in clauses:
        operator, version = _clause(match)
        if match is kept:
            prefix = match[0][: match.start("version") - match.start()]
            digits = _padded(needed)[: max(len(version), len(needed))]
            texts.append((prefix.replace(">", ">=") if operator == ">" else prefix) + version_text(digits))
        elif match not in floors and (operator != "!=" or _padded(version) >= _padded(needed)):
            texts.append(match[0].strip())
    return ("," if "," in constraint and ", " not in constraint else ", ").join(texts)


def _clause(match: re.Match[str]) -> tuple[str, Version]:
    return match["operator"] or "=", tuple(map(int, match["version"].split(".")))


def _padded(version: Version) -> Version:
    return (*version, 0, 0)[:3]


def _caps(operator: str, version: Version, needed: Version) -> bool:
    if operator == "~>":
        fixed = version[:-1] or version
        return fixed < needed[: len(fixed)]
    if operator == "<":
        return _padded(version) <= _padded(needed)
    return operator in ("=", "<=") and _padded(version) < _padded(needed)


TERRAFORM, OPENTOFU = "Terraform", "OpenTofu"
ENGINES = {"terraform": TERRAFORM, "opentofu": OPENTOFU}  # As other tools name them
EITHER_ENGINE = "either engine"  # The subject of a pin that binds whichever of the two runs the code
NEWEST_TERRAFORM_NEEDED = (1, 7)  # No code that we write needs more, so a pin that admits this caps nothing.


def subject_name(subject: str) -> str:
    """An engine or a provider as a message names it: `Terraform`, or `the aws provider`."""
    return subject if subject in (TERRAFORM, OPENTOFU) else f"the {subject} provider"


class Need(NamedTuple):
    """The oldest version of an engine, or of the provider of that name, that will do."""

    subject: str
    version: Version

    def __str__(self) -> str:
        return f"{subject_name(self.subject)} {version_text(self.version)}"


class Pin(NamedTuple):
    """A constraint in the code, a version that some tool selects, or one in a lock file.

    A file that may hold a pin but cannot be read is of the kind `unreadable`. It caps nothing, and its text says why.
    """

    subject: str
    text: str  # As its file has it
    path: Path
    admits: str  # The same in Terraform's syntax. Empty if it admits any version.
    kind: Literal["constraint", "selection", "lock", "unreadable"]

    def is_behind(self, need: Need) -> bool:
        """Whether the pin rules out the needed version and all later ones."""
        return self.subject == need.subject and is_capped_below(self.admits, need.version)

    def caps(self, need: Need) -> bool:
        """Whether the pin stands in the way of the needed version.

        A lock file does so only if it has an older major version, since an upgrade within one is routine.
        """
        return self.is_behind(need._replace(version=need.version[:1]) if self.kind == "lock" else need)
