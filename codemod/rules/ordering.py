"""Keeps whatever used a role waiting for the role's policies."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ..terraform.files import Declaration
from ..terraform.graph import consumers, upstream
from ..terraform.module import Module
from ..terraform.references import references
from ..terraform.repository import Repository
from .holds import Held
from .site import Site

_GRANT_TYPE = re.compile(r"aws_iam_(?:(?:role|user|group)_)?polic(?:y|ies)(?:_attachments?)?(?:_exclusive)?")


class Waiting(NamedTuple):
    ordered: list[Declaration]  # These get a depends_on.
    unordered: list[Declaration]  # These cannot take one.


def is_grant(declaration: Declaration) -> bool:
    return bool(_GRANT_TYPE.fullmatch(declaration.resource_type or ""))


def sort_out(repository: Repository, module: Module, users: Sequence[Declaration]) -> Waiting:
    """A depends_on on a data source or a module call would defer reads, and so replace what uses them."""
    waiting = Waiting([], [])
    for user in users:
        if user.file.is_test or user.type == "check" or (user.type == "output" and repository.is_root(module.folder)):
            continue
        can_wait = user.type in ("resource", "output") and not user.file.lock
        (waiting.ordered if can_wait else waiting.unordered).append(user)
    return waiting


def role_consumers(site: Site) -> Waiting:
    if not site.policy.ordering:
        return Waiting([], [])
    users = consumers(site.module, (user for user, _ in site.module.uses(site.address)))
    others = [user for user in users if not is_grant(user) and user.address != site.address]
    return sort_out(site.repository, site.module, others)


def refuse_cycle(site: Site, waiters: Sequence[Declaration], awaited: Sequence[str]) -> None:
    """`waiters` are about to wait, through a new resource, for the existing resources in `awaited`."""
    needed = upstream(site.module, awaited if waiters else ())
    stuck = [waiter.address for waiter in waiters if waiter.address in needed]
    if any(waiter.type == "output" for waiter in waiters):
        variables = {address for address in needed if address.startswith("var.")}
        variables -= upstream(site.module, [site.address]) if variables else set()
        for caller, call in site.repository.calls_to(site.module.folder):
            passed = [value for name in variables if (value := call.value(name.removeprefix("var.")))]
            if call.address in upstream(caller, (r.address for value in passed for r in references(value))):
                stuck.append(f"a user of {call.address}")
    if stuck:
        raise Held("ordering-cycle", f"{stuck[0]} must wait for the role's policies, but one of them waits for it")
