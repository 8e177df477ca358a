"""Finds the blocks that attach a managed policy, and says to whom.

Most blocks name their policy so plainly that the text shows it. They are filed under that policy, and parsed only when
someone asks about it.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from ..terraform.analysis import EMPTY, Scope, repetition_of, trace
from ..terraform.analysis.value_types import is_blank_at_times
from ..terraform.reading import Codebase, Declaration, Module, remembered
from ..terraform.reading.deployed import DeployedCodebase
from .catalog import GRANT_TYPES, MANAGED_POLICY, OLD_ATTACHMENT, ROLE, PrincipalKind
from .grants import Grant, grants_of
from .names import IamName, IamNames, RemoteOutput, ResourceName, names_of
from .sameness import AWS_ACCOUNT, NameIndex, spellings_of

POLICY_MARKER = "policy_arn"  # Every argument that attaches a managed policy has this in its name.
_ATTACHING_TYPES = {OLD_ATTACHMENT, ROLE, *(name for name, type in GRANT_TYPES.items() if not type.is_inline)}
# An ARN that is written out, or that of a policy which the same module creates
_PLAIN_POLICY = re.compile(
    r'(?m)^\s*policy_arn\s*=\s*(?:"(?P<arn>arn:[^"$%\\]*)"|(?P<address>aws_iam_policy\.[\w-]+)(?:\[[^\]\n]*\])?\.arn)\s*$'
)
# A block is filed under the `Spelling.key` of its policy. There are two more keys:
_NOT_PLAIN = object()  # For the blocks whose text does not show their policy. Every search includes them.
_CREATED_BESIDE = object()  # For those that attach a policy of their own module, which may have any name


class Claim(NamedTuple):
    """The managed policies that one block attaches, and to whom.

    A claim holds no syntax tree, so it can be kept after its module is dropped from memory.
    """

    folder: Path
    address: str
    policies: IamNames
    principals: frozenset[
        tuple[PrincipalKind, IamName] | None
    ]  # None stands for any that `_fixed_principal` cannot name.

    @staticmethod
    def of(codebase: Codebase, grants: Sequence[Grant]) -> "Claim":
        """The claim that the grants make. There must be at least one grant, and all must be of one block."""
        principals = frozenset(_fixed_principal(codebase, grant) for grant in grants)
        return Claim(grants[0].module.folder, grants[0].block.address, policies_in(codebase, grants), principals)

    @property
    def has_fixed_names(self) -> bool:
        """Whether each principal's name is a constant, so that all copies of the block list the same names."""
        return all(principal and isinstance(principal[1], str) for principal in self.principals)

    def covers(self, other: "Claim") -> bool:
        """Whether this block is sure to list every principal of the other, and so takes the policy from none."""
        return None not in other.principals and other.principals <= self.principals


def _fixed_principal(codebase: Codebase, grant: Grant) -> tuple[PrincipalKind, IamName] | None:
    """The kind and name of a grant's principal if every copy of the block has the same one, or else None.

    A principal whose name is not a constant is given as its resource, if that is a single object.
    """
    names = names_of(codebase, grant.principal)
    if grant.principal.path or len(names) != 1 or is_blank_at_times(trace(codebase, grant.principal), EMPTY):
        return None
    (name,) = names
    if isinstance(name, ResourceName):
        spelled = [text for text in name.spelled if not isinstance(text, RemoteOutput)]
        if len(spelled) == 1 and isinstance(spelled[0], str):
            return grant.kind, spelled[0]
        return (grant.kind, name) if name.is_one_object else None
    return (grant.kind, name) if isinstance(name, str) else None


def managed_grants(scope: Scope) -> list[Grant]:
    """The grants of managed policies in the block that owns the scope. A block that is switched off has none."""
    assert scope.owner
    if repetition_of(scope.owner).is_switched_off:
        return []
    return [grant for grant in grants_of(scope) if not grant.is_inline]


def attaching_blocks(codebase: Codebase, module: Module) -> list[Declaration]:
    """The resources that seem to attach a managed policy, unparsed."""
    blocks = [] if codebase.is_never_deployed(module.folder) else module.blocks("resource", POLICY_MARKER)
    return [block for block in blocks if block.resource_type in _ATTACHING_TYPES]


def plain_policy(block: Declaration) -> re.Match[str] | None:
    """The block's one policy, if its text alone shows it: the match has an `arn`, or a policy resource's `address`."""
    has_one = block.text.count(POLICY_MARKER) == len(block.parts) == 1
    return _PLAIN_POLICY.search(block.text) if has_one else None


def policies_of(codebase: Codebase, scope: Scope) -> IamNames:
    """The managed policies that the block which owns the scope attaches."""
    return policies_in(codebase, managed_grants(scope))


def policies_in(codebase: Codebase, grants: Sequence[Grant]) -> IamNames:
    values = {grant.policy for grant in grants if grant.policy}
    return frozenset(name for value in values for name in names_of(codebase, value))


@remembered
def attaching_by_address(codebase: Codebase, module: Module) -> dict[str, Declaration]:
    """The module's resources that attach a managed policy, by address.

    Unlike `Module.declared`, this reads no file without a grant, so an error in such a file stops no other module.
    """
    return {block.address: block for block in attaching_blocks(codebase, module)}


def filing_keys(folder: Path, block: Declaration) -> list[Hashable]:
    """The keys under which to file a block, judged by its text."""
    plain = plain_policy(block)
    if not plain:
        return [_NOT_PLAIN]
    return [plain["arn"].rpartition("/")[2].lower()] if plain["arn"] else [(folder, plain["address"]), _CREATED_BESIDE]


def search_keys(policies: IamNames) -> set[Hashable]:
    """The keys under which every block that attaches one of the policies is filed."""
    keys: set[Hashable] = {_NOT_PLAIN}
    for spelling in spellings_of(policies):
        keys.add(spelling.key)
        is_resource = isinstance(spelling.name, ResourceName) and spelling.name.type == MANAGED_POLICY
        # A name that is spelled out may be that of any policy which the code creates.
        if not is_resource and not spelling.is_created and spelling.account != AWS_ACCOUNT:
            keys.add(_CREATED_BESIDE)
    return keys


class ClaimIndex:
    """Finds the claims of some blocks by policy. It holds no syntax tree, so it can outlast the blocks' modules."""

    def __init__(self, codebase: DeployedCodebase, blocks: Iterable[tuple[Path, Declaration]]) -> None:
        """Each block comes with the folder of its module."""
        self._codebase = codebase
        self._places: list[tuple[Path, str]] = []
        self._positions: dict[Hashable, list[int]] = defaultdict(list)
        self._claims: dict[int, Claim] = {}
        self._opened: dict[Hashable, NameIndex[int]] = {}
        for position, (folder, block) in enumerate(blocks):
            self._places.append((folder, block.address))
            for key in filing_keys(folder, block):
                self._positions[key].append(position)

    def __bool__(self) -> bool:
        return bool(self._places)

    def meeting(self, policies: IamNames) -> list[Claim]:
        """The claims on one of the policies, in the order in which their blocks were given."""
        found = (self._filed_under(key).meeting(policies) for key in search_keys(policies) & self._positions.keys())
        return list(map(self._claims.__getitem__, sorted(set(chain(*found)))))

    def _filed_under(self, key: Hashable) -> NameIndex[int]:
        """The positions of the blocks with this key, by their policies. The first call for a key parses its blocks."""
        if key not in self._opened:
            policies = []
            for position in self._positions[key]:
                if claim := self._codebase.despite_errors(partial(self._claim_at, *self._places[position])):
                    self._claims[position] = claim
                    policies.append((claim.policies, position))
            self._opened[key] = NameIndex(policies)
        return self._opened[key]

    def _claim_at(self, folder: Path, address: str) -> Claim | None:
        module = self._codebase.module(folder)
        block = attaching_by_address(self._codebase, module).get(address)
        grants = managed_grants(Scope(module, block)) if block else []
        return Claim.of(self._codebase, grants) if grants else None
