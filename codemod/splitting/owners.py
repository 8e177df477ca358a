"""Finds where a grant would get two owners: two parts of one construct, or a part and a resource that exists already.

The old arguments were sets. Two resources that hold the same principal and policy are two owners of one grant: when
either goes, the grant goes. Parts that trade values would detach what the other has just attached.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import TypeVar

from ..expressions import Code, fingerprint
from ..graphs import reachable
from ..holds import Held, Risk
from ..iam.catalog import OLD_ATTACHMENT, PrincipalKind, RoleArgument, grant_type
from ..iam.claims import filing_keys, search_keys
from ..iam.grants import Comparison, Grant, any_grant_to, grants_of, provider_of
from ..iam.names import IamName, NameTemplate, ResourceName, names_of
from ..iam.role_grants import Standalone, standalone_grants
from ..iam.sameness import Sameness, compare_values, spellings_of
from ..terraform.analysis import Scope, ScopedValue
from ..terraform.reading import Codebase, Declaration, Module, remembered
from .construct import Construct, Element

T = TypeVar("T")


def may_overlap(
    codebase: Codebase, first: ScopedValue | None, second: ScopedValue | None, at_least: Sameness = Sameness.IF_EDITED
) -> bool:
    """Whether two values can become equal. A resource is taken to differ from any input that does not spell it."""
    if not first or not second:
        return False
    sameness = compare_values(codebase, first, second)
    if sameness >= Sameness.TODAY or sameness < at_least:
        return sameness >= at_least
    own, theirs = (names_of(codebase, value, after_edits=True) for value in (first, second))
    return not {_resources_in(name) for name in own}.isdisjoint(map(_resources_in, theirs))


def _resources_in(name: IamName) -> frozenset[IamName]:
    """The resources that make up a part of the name."""
    holes = name.parts if isinstance(name, NameTemplate) else [frozenset({name})]
    made_up = (hole for hole in holes if isinstance(hole, frozenset) and all(isinstance(n, ResourceName) for n in hole))
    return frozenset().union(*made_up)


def overlapping_groups(codebase: Codebase, parts: Sequence[T], scoped: Callable[[T], ScopedValue]) -> list[list[T]]:
    """The parts, in order, in groups such that no value of one group can become a value of another."""
    if len(parts) < 2:
        return [list(parts)] if parts else []
    values, left, groups = list(map(scoped, parts)), list(range(len(parts))), []

    def neighbours(index: int) -> list[int]:
        return [other for other in left if other != index and may_overlap(codebase, values[index], values[other])]

    while left:
        found = reachable(left[:1], neighbours)
        groups.append([parts[index] for index in sorted(found)])
        left[:] = [index for index in left if index not in found]
    return groups


def shared_grant_risk(first: Code, second: Code) -> Risk:
    reason = f"{first.brief} and {second.brief} may be equal, and no plan can tell in time to give the grant one owner"
    return Risk("shared-grant", reason)


# Standalone grants that exist already


def is_reusable(comparison: Comparison) -> bool:
    """Whether the second grant is a standalone resource that can stand in for the first, whatever the inputs become."""
    block = comparison.second.block
    is_plain = block.resource_type != OLD_ATTACHMENT and len(block.parts) == 1 and not block.block.blocks()
    return is_plain and comparison.whole == Sameness.ALWAYS


def attachments_alike(construct: Construct, grant: Grant) -> list[Comparison]:
    """The module's other attachments that the code shows to give the same grant, one comparison for each.

    An old attachment counts only if it stands before this one. So the first of two is migrated, and the next round of
    the rules finds it as a standalone attachment.
    """
    codebase, own = construct.codebase, construct.declaration
    policies = names_of(codebase, grant.policy) if grant.policy else frozenset()
    indexes = [_attachments(codebase, construct.module, grant.kind, filed) for filed in search_keys(policies)]
    others = dict.fromkeys(other for key in _keys(codebase, grant) for index in indexes for other in index.get(key, ()))
    alike = {}
    for other in sorted(others, key=lambda other: _place(other.block)):
        if other.block.resource_type != OLD_ATTACHMENT or _place(other.block) < _place(own):
            found = Comparison(codebase, grant, other)
            is_one_account = provider_of(other.block) == provider_of(own) or found.account >= Sameness.TODAY
            if is_one_account and min(found.principal, found.policy) >= Sameness.TODAY:
                alike[other.block] = found
    return list(alike.values())


def _place(declaration: Declaration) -> tuple[Path, int]:
    return declaration.file.path, declaration.start


@remembered
def _attachments(
    codebase: Codebase, module: Module, kind: PrincipalKind, filed: Hashable
) -> dict[Hashable, list[Grant]]:
    """The grants of the attachments that are filed under one key, by their `_keys`."""
    index = defaultdict(list)
    for block in _filed_attachments(codebase, module, kind).get(filed, ()):
        for grant in grants_of(Scope(module, block)):
            for key in _keys(codebase, grant) if grant.kind == kind else ():
                index[key].append(grant)
    return index


@remembered
def _filed_attachments(codebase: Codebase, module: Module, kind: PrincipalKind) -> dict[Hashable, list[Declaration]]:
    """The module's attachments by their `filing_keys`, unparsed.

    A `ClaimIndex` will not do: it reads the code as deployed, and this is the module as earlier rules have edited it.
    """
    filed = defaultdict(list)
    for block in (*module.resources(grant_type(kind).name), *module.resources(OLD_ATTACHMENT)):
        for key in filing_keys(module.folder, block):
            filed[key].append(block)
    return filed


def _keys(codebase: Codebase, grant: Grant) -> Iterator[Hashable]:
    """Index keys for a grant's principal and policy. Two grants that are the same today have a key in common."""
    names = (names_of(codebase, value) if value else frozenset() for value in (grant.principal, grant.policy))
    return product(*({spelling.key for spelling in spellings_of(found)} for found in names))


def listable_grants(construct: Construct, argument: RoleArgument) -> list[Standalone]:
    """The role's standalone grants of the same kind as the argument. Raises Held for one that no list can name."""
    codebase, role, is_exclusive = construct.codebase, construct.values.scope, construct.wants_exclusive
    for found in standalone_grants(codebase, role, (argument.exclusive.name,), True) if is_exclusive else ():
        _refuse_unlistable(codebase, found)
        if found.comparison.principal >= Sameness.TODAY:
            raise Held("already-exclusive", f"{found.block.address} manages the same policies of this role")
    # Without an exclusive resource, nothing revokes the grants in other modules.
    grants = standalone_grants(codebase, role, argument.standalone_types, is_exclusive)
    for found in grants:
        _refuse_unlistable(codebase, found)
    return grants


def _refuse_unlistable(codebase: Codebase, found: Standalone) -> None:
    """Raises Held if the role's exclusive list cannot name the grant: it has another module, call or provider."""
    address = found.block.address
    if found.whereabouts == "other module":
        reason = "may be this role's; an exclusive list cannot name it and would revoke it"
        raise Held("outside-grant", f"{address} ({codebase.place_of(found.block)}) {reason}")
    if found.whereabouts == "other call":
        raise Held("outside-grant", f"{address} may name this role from another call of the same module")
    if found.whereabouts == "other provider":
        reason = f"{address} may name this role, and the code does not show that it is always in the role's account"
        raise Held("outside-grant", reason, "If it is the same account, give that grant the role's provider.")


def grant_to_role(construct: Construct, argument: RoleArgument, element: Element) -> Grant:
    """The grant of an element of the role's argument to the role."""
    policy = construct.values_in(element.loop).scoped(element.code)
    return any_grant_to(construct.values.scope, argument.grant.is_inline)._replace(policy=policy)


def without_standalone_grants(
    construct: Construct, argument: RoleArgument, elements: Sequence[Element]
) -> tuple[list[Element], list[Declaration], list[Risk]]:
    """Gives the role's elements that still need a resource, the existing resources for the others, and the risks.

    Raises Held if a resource could stand in for an inline policy but for its document.
    """
    kept, reused, risks = list(elements), [], []
    for other in listable_grants(construct, argument) if elements else ():
        address = other.block.address
        for element in list(kept):
            own = grant_to_role(construct, argument, element)
            comparison = Comparison(construct.codebase, own, other.grant)
            if not element.loop and _stands_in(construct, comparison):
                _require_same_document(element, other.grant)
                kept.remove(element)
                reused.append(other.block)
            elif own.is_inline and comparison.policy >= Sameness.TODAY:
                risks.append(Risk("shared-grant", f"{address} may put a policy of the same name"))
            # A doubt is enough for an ARN, because the exclusive resource alone can then take the list.
            elif not own.is_inline and may_overlap(
                construct.codebase, own.policy, other.grant.policy, Sameness.PERHAPS
            ):
                risks.append(Risk("shared-grant", f"{address} may attach the same policy"))
    return kept, reused, risks


def _require_same_document(element: Element, other: Grant) -> None:
    own, theirs = element.document, other.document
    if own and not (theirs and fingerprint(own.code.tree) == fingerprint(theirs.node)):
        reason = f"{other.block.address} puts another document under the name {element.code.brief}"
        raise Held("duplicate-name", f"{reason}, and either may be live")


def _stands_in(construct: Construct, comparison: Comparison) -> bool:
    """Whether a standalone grant is reusable, and can be made to name the role by its ID."""
    block = comparison.second.block
    outlives_role = construct.repetition.argument and not block.meta_argument
    return not block.file.read_only and not outlives_role and is_reusable(comparison)
