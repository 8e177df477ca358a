"""Finds which resources own a grant after the apply, and the forgotten grants that none does."""

from collections import defaultdict
from collections.abc import Iterator

from ..iam.catalog import MANAGED_POLICY_ARNS, OLD_ATTACHMENT, ROLE
from .accounts import Accounts, may_be_same
from .grants import ROLE_ARGUMENT_FOR, SINGLE, ConcreteGrant, GrantKey, concrete_grants, exclusive_list, name_in
from .live import Live, Presence
from .model import Attributes, Change, Plan


class Owners:
    """The resources that stay after the apply, by the grants that they manage."""

    def __init__(self, plan: Plan, accounts: Accounts) -> None:
        self._accounts = accounts
        self._owners: dict[GrantKey, list[Change]] = defaultdict(list)
        for change in plan.changes:
            for grant in _claimed_by(change):
                self._owners[grant.key].append(change)

    def that_name(self, grant: ConcreteGrant, old_owner: Change) -> list[Change]:
        """The owners whose code names this grant. Without a policy, those that own all of the principal's policies."""
        account = self._accounts.of(old_owner)
        owners = self._owners.get(grant.key, ())
        return [owner for owner in owners if may_be_same(account, self._accounts.of(owner))]

    def that_may_own(self, grant: ConcreteGrant, old_owner: Change) -> list[Change]:
        """Like `that_name`, and also the owners with an unknown value or of all of the principal's policies."""
        return [
            owner
            for principal in (grant.principal, None)
            for policy in (grant.policy, None)
            for owner in self.that_name(grant._replace(principal=principal, policy=policy), old_owner)
        ]


def abandoned_grants(plan: Plan, live: Live) -> Iterator[tuple[Change, ConcreteGrant]]:
    """The grants that a plan forgets and hands to no other resource. They stay in the account, unmanaged."""
    forgotten = [
        change
        for change in plan.changes
        if change.actions == ("forget",) and (change.type in SINGLE or change.type == OLD_ATTACHMENT)
    ]
    if not forgotten:
        return
    owners = Owners(plan, live.accounts)
    for change in forgotten:
        for grant in managed_by(change):
            is_boundary = live.boundary_of(live.accounts.of(change), grant) == grant.policy
            is_gone = live.find(change, grant)[0] is Presence.ABSENT
            if not is_boundary and not is_gone and not owners.that_may_own(grant, change):
                yield change, grant


def managed_by(change: Change) -> list[ConcreteGrant]:
    """The grants in a resource's state before the refresh, which adds other holders of an old attachment's policy."""
    return list(concrete_grants(change.type, change.before_refresh or change.before))


def _claimed_by(change: Change) -> Iterator[ConcreteGrant]:
    """The grants that a resource manages after the apply. One without a policy stands for all of them."""
    if not change.after:
        return
    if change.type == ROLE:
        yield from _claimed_by_role(change, change.after)
        return
    if whole_list := exclusive_list(change.type, change.after):
        yield whole_list
    if not whole_list or whole_list.relation != "inline":  # A list of names has no documents, so it cannot grant.
        yield from concrete_grants(change.type, change.after)


def _claimed_by_role(role: Change, after: Attributes) -> Iterator[ConcreteGrant]:
    """The grants that a role's own arguments manage. Its state cannot tell, as that lists all that the role holds."""
    if not (name := name_in(after, "name")):
        return
    if role.configured:
        listed = [grant._replace(principal=name) for grant in concrete_grants(ROLE, role.configured) if grant.policy]
        yield from listed
        owns_all = [
            relation for relation, key in ROLE_ARGUMENT_FOR.items() if role.configured.known.get(key) is not None
        ]
    else:
        # A plan does not show a dynamic inline_policy, so any role may have one.
        has_list = role.declared and MANAGED_POLICY_ARNS.name in role.declared.arguments
        owns_all = ["inline", "managed"] if has_list else ["inline"]
    yield from (ConcreteGrant("role", name, relation, None) for relation in owns_all)
