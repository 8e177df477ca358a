"""Holds a role that has grants which its module cannot list."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from ..terraform.code import parsed
from ..terraform.files import Declaration
from ..terraform.module import Module
from ..terraform.repository import Repository, remembered
from ..terraform.tracing import ANY, Input, Scope, trace, unfiltered
from .grants import (
    grants_in,
    has_namesake,
    role_argument,
)
from .holds import Held
from .role_names import RoleNames, role_names
from .site import Site

_GRANT_TYPE = re.compile(rb"aws_iam_(?:role_polic|policy_attachment)")
_PLAIN_ROLE = rb'(?:"\$\{)?aws_iam_role\.[\w.\[\]-]++(?:\}")?'
_LOOSE_ROLE = re.compile(
    rb'role(?<!\wrole)(?:s|_name)?"?\s*+[=:]\s*+(?!(?:%s|\[(?>(?:\s*+%s\s*+,?)*)\s*+\])[ \t\r]*+(?:[\n#]|//))'
    % (_PLAIN_ROLE, _PLAIN_ROLE)
)
_REMOTE_OUTPUT = re.compile(rb"\.outputs\.([\w-]+)")


def may_hold_loose_grant(content: bytes) -> bool:
    """A loose grant does not plainly name a role resource of its own module, and so may be for a role elsewhere."""
    return bool(_GRANT_TYPE.search(content) and _LOOSE_ROLE.search(content))


def refuse_other_instance(site: Site, grant: Declaration, own: RoleNames) -> None:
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


def refuse_outside_grants(site: Site, type: str, own: RoleNames) -> None:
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
    return any(has_namesake(site, relative, names) for relative in ([module] if is_related else family))


def _outside_grants(site: Site, type: str, own: RoleNames) -> Iterator[tuple[Module, Declaration, RoleNames]]:
    repository = site.repository
    wanted = {hash(name.encode()) for name in (*own.constants, *own.outputs)}
    spellings = _spellings(repository) if wanted else {}
    spelling = {folder for hashes, folders in spellings.items() if wanted & hashes for folder in folders}
    unrelated = [repository.module(Path(folder)) for folder in sorted(spelling)]
    for module in dict.fromkeys([*_relatives_with_grants(repository, site.module.folder, type), *unrelated]):
        if module.folder != site.module.folder:
            yield from ((module, grant, names) for grant, names in grants_in(repository, module, type).others)


@remembered
def _spellings(repository: Repository) -> dict[frozenset[int], list[str]]:
    """The folders with a loose grant, by the hashes of the names that they or one of their callers spell out."""
    below = defaultdict(list)
    for folder in repository.scan.matching:
        for source in repository.scan.callers_above(folder):
            below[source].append(folder)
    index: dict[frozenset[int], list[str]] = defaultdict(list)
    for source, folders in below.items():
        content = b"\n".join(repository.scan.contents(source)).lower()
        index[frozenset(map(hash, (*content.split(b'"'), *_REMOTE_OUTPUT.findall(content))))] += folders
    return index


@remembered
def _relatives_with_grants(repository: Repository, folder: Path, type: str) -> list[Module]:
    return [module for module in repository.family(folder)[1:] if _has_loose_grants(repository, module, type)]


def _has_loose_grants(repository: Repository, module: Module, type: str) -> bool:
    scan = repository.scan
    is_ruled_out = scan.contains(module.folder) and str(module.folder) not in scan.matching
    return not is_ruled_out and bool(grants_in(repository, module, type).others)
