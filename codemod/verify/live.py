"""What a plan shows of the account as it is now."""

from collections import defaultdict
from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple, get_args

from ..iam.catalog import OLD_ATTACHMENT, PRINCIPAL_TYPES, ROLE
from .accounts import Account, Accounts, may_be_same
from .grants import ROLE_ARGUMENT_FOR, ConcreteGrant, GrantKey, Relation, concrete_grants, exclusive_list, name_in
from .model import Attributes, Change, Plan


class Presence(Enum):
    """What a plan says about whether a grant exists. The best evidence comes first."""

    LIVE = auto()  # read from the account for this plan
    LIVE_OR_BOUNDARY = auto()  # read by an old attachment, which also lists those whose boundary the policy is
    RECORDED = auto()  # in the state of a resource that the plan forgets without reading
    ELSEWHERE = auto()  # held by a principal of that name, in an account that may or may not be this one
    ABSENT = auto()
    UNSEEN = auto()  # the plan says nothing either way


class Sighting(NamedTuple):
    grant: ConcreteGrant
    presence: Presence


class Live:
    """Who holds which policy before the apply, and how good the plan's evidence for each grant is."""

    def __init__(self, plan: Plan, missing: Iterable[str] = ()) -> None:
        """`missing` has the addresses of new resources whose import has shown that their grants do not exist."""
        self.accounts = Accounts(plan)
        self._sightings: dict[GrantKey, dict[Account, Sighting]] = defaultdict(dict)
        self._held: dict[tuple[Account, GrantKey], dict[str | None, ConcreteGrant]] = defaultdict(dict)  # By whole list
        self._fully_listed: set[tuple[Account, GrantKey]] = (
            set()
        )  # The whole lists from which `_held` leaves nothing out
        self._holders: dict[str | None, dict[tuple[Account, GrantKey], ConcreteGrant]] = defaultdict(dict)  # By ARN
        self._all_holders_listed: set[tuple[Account, str | None]] = set()  # The ARNs whose holders are all known
        self._planned: dict[GrantKey, set[Account]] = defaultdict(set)  # The principals that the plan creates
        self._boundaries: dict[tuple[Account, GrantKey], str | None] = {}  # By principal
        for change in (*plan.changes, *plan.data_sources):
            self._learn_boundary(change)
        for change in plan.changes:
            self._learn(change)
        self._recorded = {
            grant.key
            for change in (*plan.changes, *plan.drift)
            for grant in concrete_grants(change.type, change.before)
        }
        self._missing = frozenset(missing)

    def find(self, change: Change, grant: ConcreteGrant) -> tuple[Presence, str | None]:
        """Whether one of a resource's grants exists, and the document that it has now."""
        if change.address in self._missing:
            return Presence.ABSENT, None
        account = self.accounts.of(change)
        sightings = self._sightings.get(grant.key, {})
        here = sightings.get(account) if account else None
        if here and here.presence is Presence.LIVE:
            return Presence.LIVE, here.grant.document
        if self.lists_all(account, grant):
            return Presence.ABSENT, None
        if here and here.presence is Presence.LIVE_OR_BOUNDARY:
            return here.presence, None
        if (account, grant.policy) in self._all_holders_listed:
            return Presence.ABSENT, None
        if here:
            return here.presence, here.grant.document
        if any(may_be_same(account, other) for other in sightings):
            return Presence.ELSEWHERE, None
        return (Presence.ABSENT if not sightings and self.is_in_state(grant) else Presence.UNSEEN), None

    def is_in_state(self, grant: ConcreteGrant) -> bool:
        """Whether the state had the grant before it was refreshed. If it is absent now, Terraform did not remove it."""
        return grant.key in self._recorded

    def held_by(self, account: Account, grant: ConcreteGrant) -> list[ConcreteGrant]:
        """The grants of the same relation that this grant's principal has."""
        return list(self._held.get((account, grant.whole_list.key), {}).values())

    def lists_all(self, account: Account, grant: ConcreteGrant) -> bool:
        """Whether `held_by` is known to leave nothing out."""
        return (account, grant.whole_list.key) in self._fully_listed

    def holders_of(self, arn: str | None) -> list[tuple[Account, ConcreteGrant]]:
        return [(account, grant) for (account, _), grant in self._holders.get(arn, {}).items()]

    def boundary_of(self, account: Account, grant: ConcreteGrant) -> str | None:
        """The principal's permissions boundary: empty if it has none, and None if the plan does not show it."""
        return "" if grant.kind == "group" else self._boundaries.get((account, grant.holder))

    def is_yet_to_be_made(self, account: Account, grant: ConcreteGrant) -> bool:
        """Whether the plan may create the grant's principal."""
        return any(may_be_same(account, other) for other in self._planned.get(grant.holder, ()))

    def _learn(self, change: Change) -> None:
        if not change.type.startswith("aws_iam_"):
            return
        account = self.accounts.of(change)
        if change.before is None:
            if change.after and (kind := PRINCIPAL_TYPES.get(change.type)):  # yet to be made, so it holds nothing
                for relation in get_args(Relation):
                    empty_list = ConcreteGrant(kind, name_in(change.after, "name"), relation, None)
                    self._planned[empty_list.holder].add(account)
                    self._list_fully(account, empty_list)
            return
        refreshed = change.refreshed and not change.deposed
        for grant in concrete_grants(change.type, change.before):
            if not refreshed:
                self._see(account, Sighting(grant, Presence.RECORDED))
            elif change.type == OLD_ATTACHMENT and self.boundary_of(account, grant) in (None, grant.policy):
                self._see(account, Sighting(grant, Presence.LIVE_OR_BOUNDARY))
            else:
                self._see(account, Sighting(grant, Presence.LIVE))
        if refreshed and account:
            self._learn_complete_lists(account, change.type, change.before)

    def _learn_boundary(self, change: Change) -> None:
        if (kind := PRINCIPAL_TYPES.get(change.type)) and change.before and change.refreshed and not change.deposed:
            name = name_in(change.before, "name") or name_in(change.before, "user_name")  # the latter in a data source
            holder = ConcreteGrant(kind, name, "managed", None).holder
            self._boundaries[self.accounts.of(change), holder] = change.before.text("permissions_boundary")

    def _learn_complete_lists(self, account: Account, resource_type: str, before: Attributes) -> None:
        """Note which lists are complete. These types read back all that the account has, whatever their code lists."""
        if resource_type == ROLE:
            for relation, argument in ROLE_ARGUMENT_FOR.items():
                if before.known.get(argument) is not None:
                    self._list_fully(account, ConcreteGrant("role", name_in(before, "name"), relation, None))
        elif whole_list := exclusive_list(resource_type, before):
            self._list_fully(account, whole_list)
        elif resource_type == OLD_ATTACHMENT:
            self._all_holders_listed.add((account, before.text("policy_arn")))

    def _list_fully(self, account: Account, whole_list: ConcreteGrant) -> None:
        if account and whole_list.principal:
            self._fully_listed.add((account, whole_list.key))

    def _see(self, account: Account, sighting: Sighting) -> None:
        grant = sighting.grant
        sightings = self._sightings[grant.key]
        sightings[account] = max(sighting, sightings.get(account, sighting), key=_worth)
        if sighting.presence is Presence.LIVE and account:
            self._held[account, grant.whole_list.key][grant.policy] = grant
            if grant.relation == "managed":
                self._holders[grant.policy][account, grant.holder] = grant


def _worth(sighting: Sighting) -> tuple[int, bool]:
    return -sighting.presence.value, sighting.grant.document is not None
