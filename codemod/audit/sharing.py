"""Matches old attachments with what attaches their policies in unrelated modules and in other repositories.

Such code cannot refer to the same resource, so policies are compared by the names that it spells out. A search of the
text spares most blocks from being parsed.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import filterfalse
from pathlib import Path

from ..iam.claims import POLICY_MARKER, attaching_blocks, plain_policy, policies_of
from ..iam.names import IamNames, RemoteOutput, ResourceName
from ..iam.sameness import AWS_ACCOUNT, Spelling, spellings_of
from ..terraform.analysis import ANY, Entered, Scope
from ..terraform.reading import Declaration, InputError, Scan
from ..terraform.reading.deployed import DeployedCodebase
from .model import SHARED, Finding, Place
from .risks import SHARED_REASON

Attached = tuple[Spelling, Place]

# What can turn a bare name into an ARN: the start of one whose end is left open, or a data source
_BUILDS_ARN = re.compile(rb':policy(?:[^"\n]*(?:[$%]|/")|")|policy_arn[^\n]*/[$%]|data\s+"?aws_iam_policy\b')
_AFTER_SLASH = re.compile(rb"/[\w+=,.@-]+")
# For bytes.translate: lower case, with a space for each character that is no part of a word
_WORDS = bytes(byte if chr(byte).isalnum() or byte in b"_-" else ord(" ") for byte in range(256)).lower()


def spelled_out(policies: IamNames) -> tuple[Spelling, ...]:
    """The spellings that mean the same to code that cannot refer to the policy's resource."""
    return tuple(spelling for spelling in spellings_of(policies) if isinstance(spelling.name, str | RemoteOutput))


def add_sharing(findings: Sequence[Finding], attached: Iterable[Attached]) -> None:
    """Adds to each finding the places in other folders that attach its policy. Any such place makes its risk high.

    `attached` is read once and only a few places are kept for each finding, so it may be a stream of any length.
    """
    # Findings with one spelling are compared as one: many repositories may create a policy of the same name.
    owners: dict[Hashable, dict[Spelling, list[Finding]]] = defaultdict(dict)
    for finding in findings:
        for own in () if _is_settled(finding) else finding.owned:
            owners[own.key].setdefault(own, []).append(finding)
    for spelling, place in attached:
        for own, waiting in owners.get(spelling.key, {}).items():
            if spelling.meets(own):
                for finding in waiting:
                    _add_sharer(finding, place)
                waiting[:] = filterfalse(_is_settled, waiting)


def _add_sharer(finding: Finding, place: Place) -> None:
    if place.path.parent != finding.place.path.parent:  # Its own module was judged with the providers in view.
        finding.add_others([place])
        if finding.risk != "high":
            finding.cause, finding.usual_reason = SHARED, SHARED_REASON


def _is_settled(finding: Finding) -> bool:
    """Whether further places could change neither the finding's risk nor what a report shows of it."""
    return finding.has_more_others and finding.risk == "high"


class Wanted:
    """The policies of the findings' old attachments, as a filter that spares reading code which cannot attach them.

    It assumes that code which attaches one of them spells the policy's name out somewhere.
    """

    def __init__(self, findings: Sequence[Finding]) -> None:
        owned = {spelling for finding in findings for spelling in finding.owned}
        self._words = set(map(_word, owned))
        # These names can raise a risk, so they are followed through module calls. AWS's policies are high anyway.
        self._deciding = {_word(spelling) for spelling in owned if spelling.account != AWS_ACCOUNT}
        # To attach a policy that a finding creates, other code needs its ARN. The name alone will not do.
        by_name = {_word(spelling) for spelling in owned if not spelling.is_created or spelling.is_reference}
        self._need_arn = self._deciding - by_name
        self._may_be_created = any(not is_created and account != AWS_ACCOUNT for _, account, is_created in owned)
        self._created = {
            (str(finding.place.path.parent), _word(spelling))
            for finding in findings
            for spelling in finding.owned
            if spelling.is_created
        }

    def folders(self, scan: Scan) -> dict[str, bool]:
        """The folders to read. Each has True if a wanted name may reach it from a caller, which is slow to follow."""
        attaching = []  # Folders that attach some policy
        naming = set()  # Folders whose text has a wanted name
        sources = set[str]()  # Folders from which a wanted policy may be passed down to a module
        bare_sources = set[str]()  # The same, but with only its name, from which some module must build the ARN
        for folder in scan.folders if self._words else ():
            with suppress(InputError):  # The scan has reported it.
                content = b"\n".join(scan.contents(folder))
                if POLICY_MARKER.encode() in content:
                    attaching.append(folder)
                if words := self._words.intersection(_words(content)):
                    naming.add(folder)
                # The name can be passed down to a module, or read by a caller. Its creator has been judged so already.
                if named := {word for word in words & self._deciding if (folder, word) not in self._created}:
                    is_bare = named <= self._need_arn and named.isdisjoint(_words_after_slashes(content))
                    (bare_sources if is_bare else sources).update([folder], scan.callers.get(folder, ()))
        sources |= _with_arn_builders(scan, bare_sources)
        below = {folder for folder in attaching if not sources.isdisjoint(scan.callers_above(folder))}
        return {folder: folder in below for folder in attaching if folder in naming or folder in below}

    def among(self, policies: IamNames) -> IamNames:
        """The policies without those that the code creates, unless a finding may name such a policy from outside."""
        return policies if self._may_be_created else frozenset(p for p in policies if not isinstance(p, ResourceName))

    def rules_out(self, block: Declaration) -> bool:
        """Whether a block's text alone shows that it attaches no wanted policy."""
        plain = plain_policy(block)
        if not plain:
            return False
        if plain["arn"]:
            return self._words.isdisjoint(_words(plain["arn"].encode(errors="replace")))
        return not self._may_be_created


def _with_arn_builders(scan: Scan, folders: set[str]) -> set[str]:
    """Those of the folders whose code, or that of a module which they call, can build a policy's ARN from a name."""
    found = set()
    for folder in scan.folders if folders else ():
        if above := folders.intersection(scan.callers_above(folder)):
            with suppress(InputError):  # The scan has reported it.
                if any(map(_BUILDS_ARN.search, scan.contents(folder))):
                    found |= above
    return found


def attached_policies(codebase: DeployedCodebase, wanted: Wanted | None) -> Iterator[tuple[Spelling, Declaration]]:
    """Each policy that the codebase attaches, with the block that does. With `wanted`, it may leave out others."""

    def attached_in(folder: Path, with_callers: bool) -> list[tuple[Spelling, Declaration]]:
        module, found = codebase.module(folder), list[tuple[Spelling, Declaration]]()
        entered = None if with_callers else Entered(Scope(module), ANY)  # Such a call leaves each variable its default.
        for block in attaching_blocks(codebase, module):
            if not (wanted and wanted.rules_out(block)) and not codebase.is_overlaid(block.file.path):
                policies = policies_of(codebase, Scope(module, block, entered=entered))
                found += ((spelling, block) for spelling in spelled_out(wanted.among(policies) if wanted else policies))
        return found

    named = wanted.folders(codebase.scan) if wanted else dict.fromkeys(codebase.scan.folders, True)
    folders = {Path(folder): named[folder] for folder in sorted(named)} | dict.fromkeys(codebase.downloads, True)
    for folder, with_callers in folders.items():
        codebase.shed_memory()
        yield from codebase.despite_errors(partial(attached_in, folder, with_callers)) or ()


def _word(spelling: Spelling) -> bytes:
    """The longest word of a spelling's name, which is what files are searched for."""
    text = spelling.name.name if isinstance(spelling.name, RemoteOutput) else str(spelling.name)
    return max(_words(text.encode(errors="replace")), key=len, default=b"")


def _words_after_slashes(content: bytes) -> list[bytes]:
    return _words(b" ".join(_AFTER_SLASH.findall(content)))


def _words(content: bytes) -> list[bytes]:
    return content.translate(_WORDS).split()
