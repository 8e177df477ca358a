"""Finds the standalone grants that may be a role's. A list of its policies that left one out would revoke it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from .. import hcl
from ..expressions import Code, is_null
from ..terraform.analysis import ANY, Input, Scope, ScopedValue, origins
from ..terraform.reading import (
    Codebase,
    Declaration,
    Module,
    Scan,
    argument_name,
    ignores_changes_to,
    remembered,
    remembered_for_good,
)
from .catalog import ROLE, RoleArgument
from .grants import Comparison, Grant, any_grant_to, compare_accounts, grants_of, provider_of
from .loose_grants import plainly_named_role
from .names import IamNames, RemoteOutput, ResourceName, Unknown, names_of
from .sameness import (
    NameIndex,
    Sameness,
    compare_names,
    resemble,
    shared_spellings,
    spellings_of,
)

_REMOTE_OUTPUT = re.compile(rb"\.outputs\.([\w-]+)")

# Only a grant that is "beside" the role, in its module instance and its account, can be named in its exclusive list.
Whereabouts = Literal["beside", "other provider", "other call", "other module"]


class Standalone(NamedTuple):
    """A grant that may be the role's, with the evidence."""

    comparison: Comparison  # Compares a grant of any policy to the role (first) with this grant (second).
    whereabouts: Whereabouts
    is_likely: bool  # The code shows the same name, or at least a part of it.

    @property
    def grant(self) -> Grant:
        return self.comparison.second

    @property
    def block(self) -> Declaration:
        return self.grant.block


@remembered
def standalone_grants(
    codebase: Codebase, role: Scope, types: tuple[str, ...], in_other_modules: bool
) -> list[Standalone]:
    """The resources of these types that may name the role which owns the scope, as the code stands."""
    found: dict[Declaration, Standalone] = {}
    for type in types:
        search = _Search(codebase, role, type)
        for candidate in (*search.in_own_module(), *(search.in_other_modules() if in_other_modules else ())):
            first = found.setdefault(candidate.block, candidate)
            if candidate.comparison.principal > first.comparison.principal:
                found[candidate.block] = candidate
    return list(found.values())


class Revocation(NamedTuple):
    """A standalone grant that a role's `inline_policy` or `managed_policy_arns` may take away at each apply."""

    standalone: Standalone
    sameness: Sameness  # PERHAPS, or TODAY if the code as it stands shows it


def revoked_by(codebase: Codebase, role: Scope, argument: RoleArgument) -> list[Revocation]:
    """The standalone grants that a role's argument may revoke, as it removes each policy that it does not list."""
    assert role.owner
    if ignores_changes_to(role.owner, argument.name):
        return []
    candidates = [
        found for found in standalone_grants(codebase, role, argument.standalone_types, True) if found.is_likely
    ]
    in_force = _is_in_force(codebase, role, argument) if candidates else Sameness.NEVER
    revocations = []
    for found in candidates:
        comparison = found.comparison
        account = Sameness.PERHAPS if found.whereabouts == "other provider" else Sameness.TODAY
        sameness = min(in_force, comparison.principal, comparison.instances, account)
        is_deployed = not codebase.is_never_deployed(found.grant.module.folder)
        if sameness >= Sameness.PERHAPS and is_deployed and not _is_listed(codebase, role, found.grant):
            revocations.append(Revocation(found, sameness))
    return revocations


def _is_listed(codebase: Codebase, role: Scope, grant: Grant) -> bool:
    """Whether the role's own arguments give it each policy that the grant may give, as the code stands."""
    own = [listed.policy for listed in grants_of(role) if listed.policy and listed.is_inline == grant.is_inline]
    names = frozenset(name for policy in own for name in names_of(codebase, policy))
    if grant.policy is None:
        return False
    given = names_of(codebase, grant.policy)
    shown = [name for name in given if not isinstance(name, Unknown)]  # A variable's default counts as its value.
    return all(compare_names(frozenset({name}), names) == Sameness.TODAY for name in shown or given)


def _is_in_force(codebase: Codebase, role: Scope, argument: RoleArgument) -> Sameness:
    """How sure it is that the role's argument manages its policies. PERHAPS if an optional input decides.

    A null list manages nothing, and neither does a dynamic block with no elements.
    """
    assert role.owner
    answers = [Sameness.NEVER]
    items = (item for part in role.owner.parts for item in part.block.items if argument_name(item) == argument.name)
    for item in items:
        if isinstance(item, hcl.Attribute):
            sources = origins(codebase, ScopedValue(item.value, role))
        elif item.type == "dynamic" and (collection := item.attribute("for_each")):
            sources = origins(codebase, ScopedValue(collection.value, role, (ANY,)))
        else:
            return Sameness.TODAY
        for source in sources:
            if isinstance(source, Input) and not source.is_in_view:
                is_required = not source.module.argument(source.address, "default")
                answers.append(Sameness.TODAY if is_required else Sameness.PERHAPS)
            elif not isinstance(source, Input) and not (isinstance(source, ScopedValue) and is_null(source.node)):
                answers.append(Sameness.TODAY)
    return max(answers)


class _Search:
    """Looks for one role's grants of one resource type."""

    def __init__(self, codebase: Codebase, role: Scope, type: str) -> None:
        assert role.owner
        self._codebase, self._module, self._role, self._type = codebase, role.module, role.owner, type
        self._any_grant = any_grant_to(role, is_inline=type.endswith("_policy"))
        self._names = names_of(codebase, self._any_grant.principal)

    def in_own_module(self) -> Iterator[Standalone]:
        index = _grants_in(self._codebase, self._module, self._type)
        # A role may take its name from another role, whose grants then name it too.
        resources = (spelling.name for spelling in spellings_of(self._names))
        addresses = {name.address for name in resources if isinstance(name, ResourceName)}
        plain = [block for address in sorted(addresses) for block in index.plain.get(address, ())]
        grants = [grant for block in plain for grant in grants_of(Scope(self._module, block))]
        for grant in (*grants, *index.loose.meeting(self._names, Sameness.PERHAPS)):
            comparison = Comparison(self._codebase, self._any_grant, grant)
            if comparison.principal < Sameness.PERHAPS:
                continue
            is_likely = comparison.principal >= Sameness.TODAY or resemble(self._names_in(grant), self._names)
            if comparison.account == Sameness.ALWAYS:
                yield Standalone(comparison, "other call" if self._is_passed_in(grant) else "beside", is_likely)
                continue
            may_be_ours = is_likely or provider_of(grant.block) == provider_of(self._role)
            if may_be_ours and not self._is_for_namesake(grant):
                yield Standalone(comparison, "other provider", is_likely=True)

    def _is_passed_in(self, grant: Grant) -> bool:
        """Whether a caller passes the role in to the grant, as from one call of the module to another."""
        sources = origins(self._codebase, grant.principal)
        inputs = (source for source in sources if isinstance(source, Input) and source.set_by != "nobody")
        variables = (source for source in inputs if source.module is self._module)
        passed = (
            ScopedValue(Code(variable.address).tree, grant.principal.scope, variable.path) for variable in variables
        )
        return any(self._is_referred_to(names_of(self._codebase, value)) for value in passed)

    def _is_for_namesake(self, grant: Grant) -> bool:
        """Whether another role of the same name is in the grant's account."""
        own_name = Scope(self._module, self._role).argument("name")
        names = self._names_in(grant) | (names_of(self._codebase, own_name) if own_name else frozenset())
        accounts = (
            compare_accounts(self._codebase, self._module, namesake, grant.block)
            for namesake in self._other_roles(self._module, names)
        )
        return Sameness.ALWAYS in accounts

    def in_other_modules(self) -> Iterator[Standalone]:
        """The grants in other modules that refer to the role, or that spell its name or a part of it.

        A grant whose role the code does not show at all is most likely another role's, and is left out.
        """
        for module in self._modules_to_search():
            for grant in _grants_in(self._codebase, module, self._type).loose.meeting(self._names, Sameness.PERHAPS):
                names = self._names_in(grant)
                is_spelled = shared_spellings(names, self._names) or resemble(names, self._names)
                if self._is_referred_to(names) or (is_spelled and not self._has_own_namesake(module, names)):
                    yield Standalone(Comparison(self._codebase, self._any_grant, grant), "other module", is_likely=True)

    def _modules_to_search(self) -> list[Module]:
        """The other modules that may grant to the role.

        They are applied with the role's module, or they spell the role's name or that of an output which exports it.
        """
        codebase, folder = self._codebase, self._module.folder
        spelled = (spelling.name for spelling in spellings_of(self._names))
        texts = (name.name if isinstance(name, RemoteOutput) else name for name in spelled)
        wanted = {hash(text.encode()) for text in texts if isinstance(text, str)}
        index = _quoted_names(codebase.scan) if wanted else []
        spelling = {found for names, folders in index if not wanted.isdisjoint(names) for found in folders}
        unrelated = [codebase.module(Path(found)) for found in sorted(spelling - {str(folder)})]
        by_role = _modules_with_loose_grants(codebase, self._type, *codebase.family_heads(folder))
        granting = set(by_role.meeting(self._names, Sameness.PERHAPS)) - {codebase.module(folder)}
        relatives = [module for module in codebase.family(folder) if module in granting] if granting else []
        return list(dict.fromkeys([*relatives, *unrelated]))

    def _has_own_namesake(self, module: Module, names: IamNames) -> bool:
        """Whether a grant in `module` has a nearer role of the same name, which it more likely means.

        Copies of one configuration for several accounts repeat their role names.
        """
        is_related = self._codebase.is_in_family(module.folder, self._module.folder)
        nearer = [module] if is_related else self._codebase.family(module.folder)
        return any(self._other_roles(relative, names) for relative in nearer)

    def _other_roles(self, module: Module, names: IamNames) -> list[Declaration]:
        itself = self._module.folder, self._role.address
        return [
            role for role in _roles_in(self._codebase, module).meeting(names) if (module.folder, role.address) != itself
        ]

    def _is_referred_to(self, names: IamNames) -> bool:
        return any(spelling.is_reference for spelling in shared_spellings(names, self._names))

    def _names_in(self, grant: Grant) -> IamNames:
        return names_of(self._codebase, grant.principal)


class _GrantsInModule(NamedTuple):
    # Nearly all grants plainly name one role of their module. They are filed under its address, without parsing.
    plain: dict[str, list[Declaration]]
    loose: NameIndex[Grant]  # All others, by the names that their role may have


@remembered
def _grants_in(codebase: Codebase, module: Module, type: str) -> _GrantsInModule:
    plain, loose = defaultdict(list), list[Grant]()
    for block in module.resources(type):
        if module.declared(block.address) is not block:
            continue
        if role := plainly_named_role(block):
            plain[role].append(block)
        else:
            loose += (grant for grant in grants_of(Scope(module, block)) if grant.kind == "role")
    return _GrantsInModule(plain, NameIndex((names_of(codebase, grant.principal), grant) for grant in loose))


@remembered
def _roles_in(codebase: Codebase, module: Module) -> NameIndex[Declaration]:
    roles = module.resources(ROLE)
    return NameIndex((names_of(codebase, any_grant_to(Scope(module, role)).principal), role) for role in roles)


@remembered
def _modules_with_loose_grants(codebase: Codebase, type: str, *tops: Path) -> NameIndex[Module]:
    """The modules at and below `tops`, by the names of the roles in their loose grants of this type."""
    scan, modules = codebase.scan, codebase.modules_below(*tops)
    likely = (module for module in modules if str(module.folder) in scan.matching or not scan.contains(module.folder))
    return NameIndex((names, module) for module in likely for names in _grants_in(codebase, module, type).loose.names)


@remembered_for_good
def _quoted_names(scan: Scan) -> list[tuple[set[int], list[str]]]:
    """An index for finding loose grants by a role's name, with an entry for each folder that has or calls one.

    An entry holds the hashes of the folder's quoted texts and of the remote outputs that it reads, and then the folders
    at or below it in the call graph that may hold a loose grant.
    """
    below = defaultdict(list)
    for folder in scan.matching:
        for source in scan.callers_above(folder):
            below[source].append(folder)
    index = []
    for source, folders in below.items():
        names: set[int] = set()
        for content in map(bytes.lower, scan.contents(source)):
            names.update(map(hash, content.split(b'"') + _REMOTE_OUTPUT.findall(content)))
        index.append((names, folders))
    return index
