"""What both role rules do: grants that repeat with their role, an exclusive list, and ordering."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from .. import hcl
from ..terraform.code import is_true, text_of
from ..terraform.files import Declaration
from .grants import role_argument
from .holds import Held
from .ordering import refuse_cycle, role_consumers
from .repetition import Guard, Instances, Loop, MetaArgument
from .resources import GRANT, Listed, NewResource, Remarks, Setting, collect, with_comments
from .role_argument import keeping_comments, remove_argument, rewire_readers
from .siblings import Sibling, siblings
from .site import Change, Site


class Kind(NamedTuple):
    """Inline or managed policies."""

    argument: str
    grant_type: str
    grant_attribute: str
    exclusive_type: str
    exclusive_attribute: str
    sibling_types: tuple[str, ...]


class Grant(NamedTuple):
    settings: tuple[Setting, ...]  # All but the role
    hint: str
    origin: int
    guards: tuple[Guard, ...] = ()
    loop: Loop | None = None
    above: tuple[str, ...] = ()


class Exclusivity(NamedTuple):
    guards: tuple[Guard, ...] = ()
    # A list that the exclusive resource grants by itself, and what the role must outlive for that.
    own_list: str | None = None
    own_list_needs: tuple[str, ...] = ()
    remarks: Remarks = Remarks()


def standalone_grants(site: Site, kind: Kind) -> list[Sibling]:
    for existing, is_certain in siblings(site, (kind.exclusive_type,)):
        if is_certain:
            raise Held("already-exclusive", f"{existing.address} manages the same policies of this role")
    return siblings(site, kind.sibling_types)


def split_role(
    site: Site, kind: Kind, grants: Sequence[Grant], exclusivity: Exclusivity | None, granted_by: Sequence[str] = ()
) -> Change:
    """Move the role's argument into resources. `granted_by` are standalone grants that stand in for a part of it."""
    if grants or (exclusivity and exclusivity.own_list):
        _refuse_provisioners(site)
    create_only = site.ignores(kind.argument)
    exclusivity = None if create_only else exclusivity
    standalone = standalone_grants(site, kind) if exclusivity else []
    resources = [_grant(site, kind, grant, create_only) for grant in grants]
    awaited = [*(resource.address for resource in resources), *granted_by]
    waiting = role_consumers(site)
    dependencies: dict[str, Sequence[str]] = {}
    exclusive = _exclusive(site, kind, resources, standalone, exclusivity) if exclusivity else None
    if exclusive and exclusivity and exclusivity.own_list:
        awaited.append(exclusive.address)
        refuse_cycle(site, waiting.ordered, [sibling.declaration.address for sibling in standalone])
        dependencies[site.address] = exclusivity.own_list_needs
    elif exclusive and len(awaited) > 2 and not standalone and exclusive.instances.mirrors_outer:
        awaited = [exclusive.address]  # It waits for them all, and with no standalone grant it closes no cycle.
    ordered, unordered = waiting if awaited else ([], [])
    dependencies |= {consumer.address: awaited for consumer in ordered}
    rewiring, readers = rewire_readers(site, kind.argument, exclusive)
    refuse_cycle(site, readers, [sibling.declaration.address for sibling in standalone])

    edits = remove_argument(site, kind.argument)
    text = site.declaration.text
    removed = [c for c in hcl.comments(text) if any(edit.start <= c.start < edit.end for edit in edits)]
    resources += [exclusive] if exclusive else []
    if not resources:
        edits = keeping_comments(site, edits, removed)
    return Change(
        resources=with_comments(resources, removed) if resources else (),
        edits=edits,
        dependencies=dependencies,
        waiters=[*ordered, *readers],
        rewiring=rewiring,
        notes=[_unordered_note(site, unordered)] if unordered else [],
        needs_import=ignored_changes_hold(kind.argument) if create_only and resources else None,
    )


def _refuse_provisioners(site: Site) -> None:
    for provisioner in site.declaration.block.blocks("provisioner"):
        command = provisioner.attribute("command")
        # A pause lets IAM learn of the role, which it still does.
        if not (command and re.fullmatch(r"sleep \d+s?", text_of(command.value) or "")):
            raise Held("side-effects", "the role's provisioner would run while the role has no policies")


def ignored_changes_hold(argument: str) -> Held:
    reason = f"changes to {argument} are ignored, so the account may differ from the code and adopting would undo that"
    return Held("ignored-changes", reason)


def _role_id(site: Site) -> str:
    # Unlike the name, the ID is unknown while the role is replaced, so its policies are put back in the same apply.
    return f"{site.address}{site.outer.selector}.id"


def _resource(
    site: Site, type: str, label: str, instances: Instances, settings: Sequence[Setting], origin: int
) -> NewResource:
    provider = site.setting("provider")
    # A role that is replaced make-before-break kept its policies until it went.
    keeps_order = is_true(site.declaration.lifecycle_value("create_before_destroy"))
    return NewResource(
        type,
        label,
        instances,
        tuple(settings),
        origin,
        provider=provider and provider._replace(remarks=Remarks()),
        lifecycle=("create_before_destroy = true",) * keeps_order,
    )


def _grant(site: Site, kind: Kind, grant: Grant, create_only: bool) -> NewResource:
    label = site.labels.claim(
        kind.grant_type, site.label, grant.hint, prefer_base=grant.loop is not None and len(site.items) == 1
    )
    *leading, last = grant.settings
    settings = [*leading, Setting("role", _role_id(site)), last]
    resource = _resource(
        site, kind.grant_type, label, Instances(site.outer, grant.guards, grant.loop), settings, grant.origin
    )
    ignored = (f"ignore_changes = [{', '.join(setting.name for setting in grant.settings)}]",) * create_only
    return resource._replace(above=grant.above, lifecycle=resource.lifecycle + ignored)


def _exclusive(
    site: Site, kind: Kind, grants: Sequence[NewResource], standalone: Sequence[Sibling], exclusivity: Exclusivity
) -> NewResource:
    outer = site.outer
    same_role = f"{GRANT}.role == {_role_id(site)}"
    listed = [
        Listed(grant.address, kind.grant_attribute, grant.meta_argument, outer.selector)
        if grant.instances.mirrors_outer
        else Listed(
            grant.address, kind.grant_attribute, grant.meta_argument, None, same_role if outer.is_many else None
        )
        for grant in grants
    ]
    for declaration, is_certain in standalone:
        is_list = role_argument(declaration) == "roles"
        test = f"contains(coalesce({GRANT}.roles, []), {_role_id(site)})" if is_list else same_role
        needs_test = outer.is_many or not is_certain
        argument = _meta_argument(site, declaration)
        listed.append(Listed(declaration.address, kind.grant_attribute, argument, None, test if needs_test else None))
    own = exclusivity.own_list
    if own and listed and not own.startswith("compact("):
        own = f"tolist({own})"  # concat takes no set.
    settings = [
        Setting("role_name", _role_id(site)),
        Setting(kind.exclusive_attribute, collect(listed, [own] if own else []), exclusivity.remarks),
    ]
    label = site.labels.claim(kind.exclusive_type, site.label, prefer_base=True)
    end = site.items[-1].end if grants else 0
    return _resource(site, kind.exclusive_type, label, Instances(outer, exclusivity.guards), settings, end + 1)


def _meta_argument(site: Site, declaration: Declaration) -> MetaArgument | None:
    if site.module.argument(declaration.address, "for_each"):
        return "for_each"
    if site.module.argument(declaration.address, "count"):
        return "count"
    return "enabled" if declaration.lifecycle_value("enabled") else None


def _unordered_note(site: Site, users: Sequence[Declaration]) -> str:
    names = ", ".join(user.address for user in users)
    note = f"In a new environment, these no longer wait for the policies of {site.address}: {names}."
    is_remote = any(user.type == "module" and not site.repository.callee(site.module, user) for user in users)
    return note + " A policy that a remote module gives this role is revoked, as it is today." * is_remote
