"""Finds a role's standalone grants. An exclusive list that left one out would revoke it."""

from typing import NamedTuple

from .. import hcl
from ..terraform.code import code_of, fingerprint, unwrap
from ..terraform.files import Declaration
from ..terraform.names import uses
from .grants import (
    grants_in,
    has_namesake,
    own_names,
    provider_of,
    role_argument,
)
from .holds import Held
from .outside_grants import (
    refuse_other_instance,
    refuse_outside_grants,
)
from .role_names import RoleNames, role_names
from .site import Site


class Sibling(NamedTuple):
    declaration: Declaration
    is_certain: bool  # Otherwise only a plan can tell whether it is this role's.


def siblings(site: Site, types: tuple[str, ...]) -> list[Sibling]:
    """The resources of these types in the role's module that may name the role. Raises Held for one elsewhere."""
    own = own_names(site.repository, site.module, site.declaration)
    found = []
    for type in types:
        grants = grants_in(site.repository, site.module, type)
        found += [Sibling(declaration, True) for declaration in grants.by_role.get(site.address, ())]
        for declaration, names in grants.that_may_name(own):
            if _is_in_same_account(site, declaration, names, own):
                refuse_other_instance(site, declaration, own)
                found.append(Sibling(declaration, _is_certain(site, declaration, names, own)))
        refuse_outside_grants(site, type, own)
    return found


def _is_in_same_account(site: Site, grant: Declaration, names: RoleNames, own: RoleNames) -> bool:
    provider = provider_of(site.module, grant)
    if provider == provider_of(site.module, site.declaration) or names.resources & own.resources:
        return True
    if names.resembles(own) and not has_namesake(site, site.module, names, provider):
        reason = (
            f"{grant.address} names a role of the same name through another provider, which may be the same account"
        )
        raise Held("outside-grant", reason, "Refer to the role's resource in that grant if it is the same role.")
    return False


def _is_certain(site: Site, grant: Declaration, names: RoleNames, own: RoleNames) -> bool:
    value, name = site.module.argument(grant.address, role_argument(grant)), site.declaration.value("name")
    assert value
    if role_argument(grant) == "roles":
        listed = unwrap(value)
        elements = listed.elements if isinstance(listed, hcl.Tuple) else []
        return any(role_names(site.repository, site.module, grant, element).is_only(own) for element in elements)
    is_same_code = name and fingerprint(name) == fingerprint(value) and not uses(code_of(value), "each", "count")
    return bool(is_same_code) or names.is_only(own)
