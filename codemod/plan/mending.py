"""Finds the resources that a plan destroys although others take their grants over, so that it forgets them instead.

That happens when a module was migrated without `removed` blocks, and when a migration is reverted.
"""

from collections import defaultdict
from typing import NamedTuple

from ..iam.catalog import ROLE
from ..rewrite.handover.moves import MoveToRoot
from ..terraform.versions.constraints import OPENTOFU
from ..verify.accounts import Accounts
from ..verify.grants import EXCLUSIVE, ConcreteGrant, name_in, relation_of
from ..verify.model import Change, Plan, without_keys
from ..verify.owners import Owners, managed_by
from ..verify.secrets import Secrets
from .imports import HANDED_OVER_TYPES, SENSITIVE, Withheld

_FIRST_TERRAFORM_THAT_FORGETS = (1, 7)
_FIRST_OPENTOFU_THAT_FORGETS = (1, 10)  # Earlier ones reject the `lifecycle` block, without which Terraform destroys.


class Mending(NamedTuple):
    """The blocks that make a plan forget, and not destroy, the resources whose grants others take over."""

    removed: list[str]  # Addresses without keys, for `removed` blocks
    moves: list[MoveToRoot]  # Instances for which no such block can be written
    withheld: list[Withheld]
    expected: Plan  # The plan as it will be with those blocks


def mend(plan: Plan) -> Mending:
    """Finds the blocks that turn the plan's destroys of handed-over grants into forgets."""
    accounts, secrets = Accounts(plan), Secrets(plan)
    owners = Owners(plan, accounts)
    destroyed: dict[str, list[Change]] = defaultdict(list)
    for change in plan.changes:
        if change.actions == ("delete",) and change.type in HANDED_OVER_TYPES:
            destroyed[without_keys(change.address)].append(change)

    mending, forgotten = Mending([], [], [], plan), {}
    for block, instances in destroyed.items():
        handed_over = [change for change in instances if _is_handed_over(change, owners, accounts)]
        # A `removed` block takes every instance, and is an error while the resource is declared.
        is_whole = len(handed_over) == len(instances) and block not in plan.declared
        for change in handed_over:
            shown = secrets.hide_keys(change.address)
            if not _can_forget(plan):
                command = ("state", "rm", change.address_in_state) if shown == change.address else ()
                reason = "`removed` blocks need Terraform 1.7 or OpenTofu 1.10."
                mending.withheld.append(Withheld(shown, reason, command))
            elif is_whole:
                mending.removed.append(block)
                forgotten[change.address] = change._replace(actions=("forget",))
            elif shown == change.address:
                mending.moves.append(MoveToRoot(change.address, change.type, is_one_instance=True))
                forgotten[change.address] = change._replace(actions=("forget",), module="")
            else:
                mending.withheld.append(Withheld(shown, SENSITIVE))
    changes = [change if change.deposed else forgotten.get(change.address, change) for change in plan.changes]
    return mending._replace(removed=list(dict.fromkeys(mending.removed)), expected=plan._replace(changes=changes))


def roles_in_doubt(plan: Plan) -> list[str]:
    """The roles whose `inline_policy` or `managed_policy_arns` may take over a grant that no other resource does.

    The engine must be asked about those. A plan leaves out dynamic blocks, and shows a null argument as if it were set.
    """
    owners = Owners(plan, Accounts(plan))
    roles = []
    for change in plan.changes:
        is_destroyed = change.actions == ("delete",) and change.type in HANDED_OVER_TYPES
        is_forgotten = change.actions == ("forget",) and change.type in HANDED_OVER_TYPES - EXCLUSIVE.keys()
        for grant in _to_hand_over(change) if is_destroyed or is_forgotten else ():
            if all(owner.type == ROLE for owner in owners.that_name(grant, change)):
                roles += [owner for owner in owners.that_may_own(grant, change) if owner.type == ROLE and owner.before]
    return list(dict.fromkeys(role.address for role in roles))


def _is_handed_over(change: Change, owners: Owners, accounts: Accounts) -> bool:
    """Whether another resource takes over a grant of this one.

    An old attachment has several grants, and its destroy would revoke them all. So it is forgotten as soon as one is
    taken over, and `verify` names any that are left behind.
    """

    def takes_over(owner: Change) -> bool:
        if owner.type == ROLE:
            return owner.configured is not None
        # An unchanged owner counts only if it is shown to be in the same account. It could be a namesake elsewhere.
        scope = accounts.scope(change)
        return owner.actions != ("no-op",) or (scope is not None and scope == accounts.scope(owner))

    candidates = (owner for grant in _to_hand_over(change) for owner in owners.that_name(grant, change))
    return not change.deposed and any(map(takes_over, candidates))


def _to_hand_over(change: Change) -> list[ConcreteGrant]:
    """A resource's grants. An exclusive resource has one without a policy, which stands for the whole list."""
    if (exclusive := EXCLUSIVE.get(change.type)) and change.before:
        principal = name_in(change.before, exclusive.principal_argument)
        return [ConcreteGrant(exclusive.principal, principal, relation_of(exclusive), None)]
    return managed_by(change)


def _can_forget(plan: Plan) -> bool:
    first = _FIRST_OPENTOFU_THAT_FORGETS if plan.engine == OPENTOFU else _FIRST_TERRAFORM_THAT_FORGETS
    return plan.engine_version >= first
