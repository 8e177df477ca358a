"""Where a rewrite starts: it searches the paths, and then migrates what it has found.

Loading the parser and the analysis takes as long as searching thousands of files, so the two go on side by side. For
that, nothing that this file imports at its top may import the parser.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..iam.loose_grants import may_hold_loose_grant
from ..rules import RULES
from ..terraform.search.disk import INCOMPLETE_NAME, InputError
from ..terraform.search.scan import Search
from ..workers import in_background
from .options import Options
from .selection import Selection

if TYPE_CHECKING:
    from ..terraform.reading import Codebase
    from .codebase_run import Inspector
    from .outcome import Outcome


def _load_parser() -> None:
    from ..hcl import lalr

    lalr.load_if_cached()


_NEEDED_NEXT = (
    ".codebase_run",
    ".wording",
    ".module_run",
    "..rules.policy_attachment",
    "..rules.inline_policy",
    "..rules.managed_policy_arns",
    "..terraform.versions.workflows",
    ".diff",
)
_IMPORTS = [partial(import_module, name, __package__) for name in _NEEDED_NEXT]
_STILL_TO_LOAD = deque[Callable[[], object]]([*_IMPORTS, _load_parser])
_MARKERS = [rule.marker.encode() for rule in RULES]
_COMMON = b"_polic" if all(b"_polic" in marker for marker in _MARKERS) else b""  # Grant types contain `_polic` too.
_SEARCH = Search(_MARKERS, may_hold_loose_grant, INCOMPLETE_NAME, _COMMON)


def migrate(
    paths: Sequence[Path],
    options: Options,
    writing: bool = False,
    inspect: Callable[[Codebase], Inspector[Any]] | None = None,
) -> Outcome:
    """Works out the changes, holds and failures for every module under the paths. Writes nothing.

    Pass `writing` if the outcome will be written: holds then give their lines as they will be afterwards. `inspect` is
    called with each codebase, so that another analysis can share what is read and parsed.
    """
    selection = Selection(paths, options)
    try:
        scans = in_background(partial(selection.scans, _SEARCH), meanwhile=_STILL_TO_LOAD)
    except InputError as error:
        from .outcome import Failure, Outcome

        return Outcome(failures=[Failure(*error.args)])
    from .codebase_run import migrate_scans

    return migrate_scans(scans, selection, options, writing, inspect)
