"""Finds a role's standalone grants. An exclusive list that left one out would revoke it."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from .. import hcl
from ..terraform.code import code_of, fingerprint, parsed, unwrap, uses
from ..terraform.files import Declaration
from ..terraform.module import Module
from ..terraform.repository import Repository, remembered
from ..terraform.tracing import ANY, Input, Scope, trace, unfiltered
from .holds import Held
from .role_names import Resource, RoleNames, role_names
from .site import Site

# A grant that does not plainly name a role resource of its own module, and so may be for a role elsewhere.
LOOSE_GRANT = re.compile(
    rb'aws_iam_(?:role_polic|policy_attachment)\w*+"?[ \t:]'
    rb'(?![^{]*+\{(?:[^{}\n]*+(?:\$\{[^{}\n]*+\}[^{}\n]*+)*\n)*?[ \t]*+role[ \t]*+=[ \t]*+(?:"\$\{)?aws_iam_role\.)'
)
# A string that could be a role's name, or an output of another configuration.
_POSSIBLE_NAME = re.compile(rb'"([\w+=,.@-]{1,64})"|\.outputs\.([\w-]+)')
_ROLE_ARGUMENTS = {"aws_iam_policy_attachment": "roles"}
_ANY_ROLE_ARGUMENT = re.compile(r"\brole(?:s|_name)?\s*=")
_PLAIN_ROLE_ARGUMENT = re.compile(
    r'(?m)^[ \t]*role(?:_name)?\s*=\s*(?:"\$\{)?(aws_iam_role\.[\w-]+)(?:\[[^\]\n]*\])?\.(?:name|id)(?:\}")?[ \t\r]*$'
)


class Sibling(NamedTuple):
    declaration: Declaration
    is_certain: bool  # Otherwise only a plan can tell whether it is this role's.


class _Grants(NamedTuple):
    by_role: dict[str, list[Declaration]]  # Those that plainly name a role of their own module.
    others: list[tuple[Declaration, RoleNames]]


def siblings(site: Site, types: tuple[str, ...]) -> list[Sibling]:
    """The resources of these types in the role's module that may name the role. Raises Held for one elsewhere."""
    own = _own_names(site.repository, site.module, site.declaration)
    found = []
    for type in types:
        grants = _grants(site.repository, site.module, type)
        found += [Sibling(declaration, True) for declaration in grants.by_role.get(site.address, ())]
        for declaration, names in grants.others:
            if _is_in_same_account(site, declaration, names, own) and names.may_be(own):
                _refuse_other_instance(site, declaration, own)
                found.append(Sibling(declaration, _is_certain(site, declaration, names, own)))
        _refuse_outside_grants(site, type, own)
    return found


def role_argument(declaration: Declaration) -> str:
    type = declaration.labels[0]
    return "role_name" if type.endswith("_exclusive") else _ROLE_ARGUMENTS.get(type, "role")


def _own_names(repository: Repository, module: Module, role: Declaration) -> RoleNames:
    name = module.argument(role.address, "name")
    spelled = role_names(repository, module, role, name) if name else RoleNames()
    users = (user for user in module.mentions(role.address) if user.type == "output")
    outputs = frozenset(label.lower() for user in users for label in user.labels)
    return spelled._replace(resources=frozenset({Resource(module.folder, role.address)}), outputs=outputs)


@remembered
def _grants(repository: Repository, module: Module, type: str) -> _Grants:
    grants = _Grants(defaultdict(list), [])
    for declaration in module.resources(type):
        address, argument = declaration.address, role_argument(declaration)
        if module.declared(address) is not declaration:
            continue
        # Nearly all grants name their role plainly. Those of other roles are then never parsed.
        plain = _PLAIN_ROLE_ARGUMENT.search(declaration.text)
        if plain and len(_ANY_ROLE_ARGUMENT.findall(declaration.text)) == 1 and not module.overrides(address):
            grants.by_role[plain[1]].append(declaration)
        elif value := module.argument(address, argument):
            path = (ANY,) if argument == "roles" else ()
            grants.others.append((declaration, role_names(repository, module, declaration, value, path)))
    return grants


def _provider(module: Module, declaration: Declaration) -> str:
    provider = module.argument(declaration.address, "provider")
    return provider.code.strip('"') if provider else "aws"


def _is_in_same_account(site: Site, grant: Declaration, names: RoleNames, own: RoleNames) -> bool:
    provider = _provider(site.module, grant)
    if provider == _provider(site.module, site.declaration) or names.resources & own.resources:
        return True
    if names.resembles(own) and not _has_namesake(site, site.module, names, provider):
        reason = (
            f"{grant.address} names a role of the same name through another provider, which may be the same account"
        )
        raise Held("outside-grant", reason, "Refer to the role's resource in that grant if it is the same role.")
    return False


def _has_namesake(site: Site, module: Module, names: RoleNames, provider: str | None = None) -> bool:
    """Whether `module` has another role by one of these names, to which a grant then belongs."""
    return any(
        _own_names(site.repository, module, role).shares_spelling(names) and provider in (None, _provider(module, role))
        for role in module.resources("aws_iam_role")
        if (module.folder, role.address) != (site.module.folder, site.address)
    )


def _is_certain(site: Site, grant: Declaration, names: RoleNames, own: RoleNames) -> bool:
    value, name = site.module.argument(grant.address, role_argument(grant)), site.declaration.value("name")
    assert value
    if role_argument(grant) == "roles":
        listed = unwrap(value)
        elements = listed.elements if isinstance(listed, hcl.Tuple) else []
        return any(role_names(site.repository, site.module, grant, element).is_only(own) for element in elements)
    is_same_code = name and fingerprint(name) == fingerprint(value) and not uses(code_of(value), "each", "count")
    return bool(is_same_code) or names.is_only(own)


def _refuse_other_instance(site: Site, grant: Declaration, own: RoleNames) -> None:
    """A module that is called twice can be handed the role of its other instance, whose list cannot see the grant."""
    argument = role_argument(grant)
    value = site.module.argument(grant.address, argument)
    assert value
    for source in map(
        unfiltered, trace(site.repository, value, Scope(site.module, grant), (ANY,) * (argument == "roles"))
    ):
        if isinstance(source, Input) and source.module is site.module:
            passed = role_names(site.repository, site.module, grant, parsed(source.address), source.path)
            if passed.resources & own.resources:
                raise Held("outside-grant", f"{grant.address} may name this role from another call of the same module")


def _refuse_outside_grants(site: Site, type: str, own: RoleNames) -> None:
    for module, grant, names in _outside_grants(site, type, own):
        is_exported = names.outputs & own.outputs and not site.repository.calls_to(site.module.folder)
        if (
            names.resources & own.resources
            or is_exported
            or (names.resembles(own) and not _is_anothers(site, module, names))
        ):
            place = f"{os.path.relpath(grant.file.path, site.module.folder)}:{grant.line()}"
            reason = (
                f"{grant.address} ({place}) may be this role's; an exclusive list cannot name it and would revoke it"
            )
            raise Held("outside-grant", reason)


def _is_anothers(site: Site, module: Module, names: RoleNames) -> bool:
    """Copies of one configuration for several accounts repeat their role names."""
    family = site.repository.family(module.folder)
    is_related = any(relative.folder == site.module.folder for relative in family)
    return any(_has_namesake(site, relative, names) for relative in ([module] if is_related else family))


def _outside_grants(site: Site, type: str, own: RoleNames) -> Iterator[tuple[Module, Declaration, RoleNames]]:
    repository = site.repository
    names = [name.encode() for name in (*own.constants, *own.outputs)]
    spelling = {folder for name in names for folder in _folders_by_name(repository).get(name, ())}
    unrelated = [repository.module(Path(folder)) for folder in sorted(spelling)]
    for module in dict.fromkeys([*_relatives_with_grants(repository, site.module.folder, type), *unrelated]):
        if module.folder != site.module.folder:
            yield from ((module, grant, names) for grant, names in _grants(repository, module, type).others)


@remembered
def _folders_by_name(repository: Repository) -> dict[bytes, set[str]]:
    """The folders with a loose grant, by each name that they or their callers spell out."""
    index = defaultdict(set)
    names_in: dict[str, set[bytes]] = {}
    for folder in repository.scan.matching:
        for source in repository.scan.callers_above(folder):
            if source not in names_in:
                found = (
                    match for content in repository.scan.contents(source) for match in _POSSIBLE_NAME.findall(content)
                )
                names_in[source] = {(quoted or output).lower() for quoted, output in set(found)}
            for name in names_in[source]:
                index[name].add(folder)
    return index


@remembered
def _relatives_with_grants(repository: Repository, folder: Path, type: str) -> list[Module]:
    return [module for module in repository.family(folder)[1:] if _has_loose_grants(repository, module, type)]


def _has_loose_grants(repository: Repository, module: Module, type: str) -> bool:
    scan = repository.scan
    is_ruled_out = scan.contains(module.folder) and str(module.folder) not in scan.matching
    return not is_ruled_out and bool(_grants(repository, module, type).others)
