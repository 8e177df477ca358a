"""The standalone grants of a module, by the role that each may name."""

import re
from collections import defaultdict
from typing import NamedTuple

from ..terraform.files import Declaration
from ..terraform.module import Module
from ..terraform.repository import Repository, remembered
from ..terraform.tracing import ANY
from .role_names import Resource, RoleNames, role_names
from .site import Site

_ROLE_ARGUMENTS = {"aws_iam_policy_attachment": "roles"}
_ANY_ROLE_ARGUMENT = re.compile(r"\brole(?:s|_name)?\s*=")
_PLAIN_ROLE_ARGUMENT = re.compile(
    r'(?m)^[ \t]*role(?:_name)?\s*=\s*(?:"\$\{)?(aws_iam_role\.[\w-]+)(?:\[[^\]\n]*\])?\.(?:name|id)(?:\}")?[ \t\r]*$'
)


class Grants(NamedTuple):
    by_role: dict[str, list[Declaration]]  # Those that plainly name a role of their own module.
    others: list[tuple[Declaration, RoleNames]]
    # Positions in `others`, by each resource and constant that they name. Those with a pattern are under None.
    positions: dict[object, list[int]]

    def that_may_name(self, role: RoleNames) -> list[tuple[Declaration, RoleNames]]:
        keys: list[object] = [None, *role.resources, *role.constants]
        keys += [key for key in self.positions if isinstance(key, str)] if role.patterns else []
        candidates = sorted({position for key in keys for position in self.positions.get(key, ())})
        return [self.others[position] for position in candidates if self.others[position][1].may_be(role)]


def role_argument(declaration: Declaration) -> str:
    type = declaration.labels[0]
    return "role_name" if type.endswith("_exclusive") else _ROLE_ARGUMENTS.get(type, "role")


def own_names(repository: Repository, module: Module, role: Declaration) -> RoleNames:
    name = module.argument(role.address, "name")
    spelled = role_names(repository, module, role, name) if name else RoleNames()
    users = (user for user in module.mentions(role.address) if user.type == "output")
    outputs = frozenset(label.lower() for user in users for label in user.labels)
    return spelled._replace(resources=frozenset({Resource(module.folder, role.address)}), outputs=outputs)


@remembered
def grants_in(repository: Repository, module: Module, type: str) -> Grants:
    grants = Grants(defaultdict(list), [], defaultdict(list))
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
            names = role_names(repository, module, declaration, value, path)
            for key in (None,) if names.patterns else (*names.resources, *names.constants):
                grants.positions[key].append(len(grants.others))
            grants.others.append((declaration, names))
    return grants


def provider_of(module: Module, declaration: Declaration) -> str:
    provider = module.argument(declaration.address, "provider")
    return provider.code.strip('"') if provider else "aws"


def has_namesake(site: Site, module: Module, names: RoleNames, provider: str | None = None) -> bool:
    """Whether `module` has another role by one of these names, to which a grant then belongs."""
    return any(
        own_names(site.repository, module, role).shares_spelling(names)
        and provider in (None, provider_of(module, role))
        for role in module.resources("aws_iam_role")
        if (module.folder, role.address) != (site.module.folder, site.address)
    )
