"""Finds the blocks that a plan lacks, so that the next one hands its grants over with no IAM write and no destroy.

`import` blocks take over the grants that the plan would adopt. `removed` blocks forget the resources that it would
destroy although others take their grants over, as after a revert or in a module that was migrated by hand. `moved`
blocks take a resource to the root where it cannot be forgotten in place.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .. import hcl
from ..iam.catalog import GRANT_TYPES, OLD_ATTACHMENT, PRINCIPAL_TYPES, ROLE
from ..migration.blocks import import_text
from ..rewrite.handover.guards import successors_by_label
from ..rewrite.handover.moves import MoveToRoot
from ..rules import ATTACHMENT_RULE
from ..terraform.versions.constraints import Need
from ..verify.accounts import Account, Accounts, may_be_same
from ..verify.grants import EXCLUSIVE, SINGLE, ConcreteGrant, concrete_grants, exclusive_list
from ..verify.live import Live, Presence
from ..verify.model import Change, Declared, Plan, PlanError, without_keys, without_last_key
from ..verify.owners import Owners, managed_by
from ..verify.secrets import Secrets

_HANDED_OVER_TYPES = frozenset({OLD_ATTACHMENT, *GRANT_TYPES})
_FIRST_WITH_IMPORT_BLOCKS = (1, 5)
_SENSITIVE = "its block would hold a sensitive value."
_CANNOT_FORGET = f"`removed` blocks need {' or '.join(map(str, ATTACHMENT_RULE.needs))}."


class Import(NamedTuple):
    address: str
    id: str

    @property
    def block(self) -> str:
        return import_text(self.address, hcl.quote(self.id), None)


class Withheld(NamedTuple):
    """An import or a forget for which no block can be written, and why."""

    address: str
    reason: str
    command: tuple[str, ...] = ()  # The arguments with which the engine does that step instead


@dataclass
class Blocks:
    """The blocks that one plan lacks, and the steps for which no block can be written."""

    engine: str  # The one that made the plan
    imports: list[Import] = field(default_factory=list)
    moves: list[MoveToRoot] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)  # Addresses without keys. A move has a `removed` block of its own.
    withheld: list[Withheld] = field(default_factory=list)


def engine_meets(plan: Plan, needs: Sequence[Need]) -> bool:
    return all(plan.engine_version >= need.version for need in needs if need.subject == plan.engine)


def find_imports(plan: Plan, try_unseen: bool = False) -> Blocks:
    """The imports and moves that the plan lacks. Raises PlanError.

    With `try_unseen`, a grant of which the plan shows nothing is imported too, to learn whether it exists.
    """
    if plan.errored:
        raise PlanError("a plan that failed, so some of its creates are missing. Fix the error and plan again.")
    live, secrets = Live(plan), Secrets(plan)
    taken_away = _TakenAway(plan, live)
    successors = _successors_of_guards(plan)
    found = Blocks(plan.engine)
    for change in plan.changes:
        if change.actions != ("create",):
            continue
        if not (adopted := _adopted(change, live, try_unseen or change.address in successors)):
            continue
        address, import_id = secrets.hide_keys(change.address), _import_id(change, adopted)
        if taken_away.includes(live.accounts.of(change), adopted):
            # A create may put the grant back after the destroy. An import would leave it revoked.
            found.withheld.append(Withheld(address, "the same plan destroys what it would adopt."))
        elif address != change.address or any(map(secrets.reveals, (adopted.principal or "", adopted.policy or ""))):
            found.withheld.append(Withheld(address, _SENSITIVE))
        elif plan.engine_version and plan.engine_version < _FIRST_WITH_IMPORT_BLOCKS:
            reason = "import blocks need Terraform 1.5."
            found.withheld.append(Withheld(address, reason, ("import", address, import_id)))
        else:
            found.imports.append(Import(address, import_id))
    for move in dict.fromkeys(_moves_to_root(plan)):
        if (address := secrets.hide_keys(move.source)) == move.source:
            found.moves.append(move)
        else:
            found.withheld.append(Withheld(address, _SENSITIVE))
    return found


def _adopted(change: Change, live: Live, try_unseen: bool) -> ConcreteGrant | None:
    """The existing grant that a create would take over, if any. For an exclusive resource, it names no policy."""
    if whole_list := exclusive_list(change.type, change.after):
        # A principal that the plan does not make must exist already, or the create would fail too.
        if whole_list.principal and not live.is_yet_to_be_made(live.accounts.of(change), whole_list):
            return whole_list
    elif change.type in SINGLE:
        (grant,) = concrete_grants(change.type, change.after)
        presence, _ = live.find(change, grant)
        # Where the plan leaves a doubt, the import settles it: it fails if the grant is not there.
        may_exist = try_unseen if presence is Presence.UNSEEN else presence is not Presence.ABSENT
        if grant.principal and grant.policy and may_exist:
            return grant
    return None


def _import_id(change: Change, grant: ConcreteGrant) -> str:
    return GRANT_TYPES[change.type].import_separator.join(filter(None, (grant.principal, grant.policy)))


def _moves_to_root(plan: Plan) -> Iterator[MoveToRoot]:
    """Take forgotten resources out of their modules, if the plan reads a data source late.

    A forget is a pending change of its module. A data source that waits for the module is then read late, whatever is
    imported, and what uses its result is replaced. A move out of the module is no such change, but it costs a
    `removed` block that stays for good.
    """
    if not plan.reads_data_late:
        return
    called = {address.rsplit(".", 2)[0] for address in plan.declared}
    for change in plan.changes:
        is_forgotten = change.actions == ("forget",) and change.type in _HANDED_OVER_TYPES and not change.declared
        if is_forgotten and change.module and without_keys(change.module) in called:
            yield MoveToRoot(without_last_key(change.address), change.type)


class _TakenAway:
    """The principals and grants that a plan takes away."""

    def __init__(self, plan: Plan, live: Live) -> None:
        self._accounts: dict[tuple[str | None, ...], set[Account]] = defaultdict(set)
        for change in plan.changes:
            if not change.before or not {"delete", "update"} & set(change.actions):
                continue
            account = live.accounts.of(change)
            destroyed = "delete" in change.actions
            if destroyed and change.type in EXCLUSIVE:
                continue
            if destroyed and (kind := PRINCIPAL_TYPES.get(change.type)):
                self._accounts[kind, change.before.text("name")].add(account)
            kept = set() if destroyed else {grant.identity for grant in concrete_grants(change.type, change.after)}
            for grant in concrete_grants(change.type, change.before):
                if grant.identity not in kept:
                    self._accounts[grant.identity].add(account)

    def includes(self, account: Account, grant: ConcreteGrant) -> bool:
        accounts = (*self._accounts.get((grant.kind, grant.principal), ()), *self._accounts.get(grant.identity, ()))
        return any(may_be_same(account, other) for other in accounts)


def _successors_of_guards(plan: Plan) -> set[str]:
    """The addresses of the creates that may take over from a guard.

    After `terraform state rm` a plan holds no trace of the old grants, only the guard. A guard stays in the code for
    good, so it counts only until the state holds one of its successors.
    """
    if not any(declared.is_placeholder for declared in plan.declared.values()):
        return set()
    modules: dict[str, dict[str, Declared]] = defaultdict(dict)  # By the module's prefix, then by the address in it
    for address, declared in plan.declared.items():
        local = f"{declared.type}.{declared.label}"
        modules[address.removesuffix(local)][local] = declared

    guard_of: dict[str, Declared] = {}
    for prefix, blocks in modules.items():
        guards = [address for address, declared in blocks.items() if declared.is_placeholder]
        guards.sort(key=lambda guard: -len(guard.rpartition(".")[2]))  # The longest label is the best match.
        for guard, successors in successors_by_label(guards, blocks).items():
            for successor in successors:
                guard_of.setdefault(prefix + successor, blocks[guard]._replace(provider=""))

    # Calls of one module have equal guards. So a new call of it, beside one that has applied, takes nothing over.
    changes_after: dict[Declared, list[Change]] = defaultdict(list)
    for change in plan.changes:
        if found := guard_of.get(without_keys(change.address)):
            changes_after[found].append(change)
    return {
        change.address
        for changes in changes_after.values()
        if all(change.actions == ("create",) for change in changes)
        for change in changes
    }


def find_forgets(plan: Plan) -> tuple[Blocks, Plan]:
    """The blocks that turn the plan's destroys of handed-over grants into forgets, and the plan as it will then be."""
    accounts, secrets = Accounts(plan), Secrets(plan)
    owners = Owners(plan, accounts)
    destroyed: dict[str, list[Change]] = defaultdict(list)
    for change in plan.changes:
        if change.actions == ("delete",) and change.type in _HANDED_OVER_TYPES:
            destroyed[without_keys(change.address)].append(change)

    found, forgotten = Blocks(plan.engine), {}
    for block, instances in destroyed.items():
        handed_over = [change for change in instances if _is_handed_over(change, owners, accounts)]
        # A `removed` block takes every instance, and is an error while the resource is declared.
        is_whole = len(handed_over) == len(instances) and block not in plan.declared
        for change in handed_over:
            shown = secrets.hide_keys(change.address)
            if not engine_meets(plan, ATTACHMENT_RULE.needs):
                command = ("state", "rm", change.address_in_state) if shown == change.address else ()
                found.withheld.append(Withheld(shown, _CANNOT_FORGET, command))
            elif is_whole:
                found.removed.append(block)
                forgotten[change.address] = change._replace(actions=("forget",))
            elif shown == change.address:
                found.moves.append(MoveToRoot(change.address, change.type, is_one_instance=True))
                forgotten[change.address] = change._replace(actions=("forget",), module="")
            else:
                found.withheld.append(Withheld(shown, _SENSITIVE))
    changes = [change if change.deposed else forgotten.get(change.address, change) for change in plan.changes]
    found.removed = list(dict.fromkeys(found.removed))
    return found, plan._replace(changes=changes)


def roles_in_doubt(plan: Plan) -> list[str]:
    """The roles whose `inline_policy` or `managed_policy_arns` may take over a grant that no other resource does.

    The engine must be asked about those. A plan leaves out dynamic blocks, and shows a null argument as if it were set.
    """
    owners = Owners(plan, Accounts(plan))
    roles = []
    for change in plan.changes:
        is_destroyed = change.actions == ("delete",) and change.type in _HANDED_OVER_TYPES
        is_forgotten = change.actions == ("forget",) and change.type in _HANDED_OVER_TYPES - EXCLUSIVE.keys()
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
        account = accounts.of(change)
        return owner.actions != ("no-op",) or (account is not None and account == accounts.of(owner))

    candidates = (owner for grant in _to_hand_over(change) for owner in owners.that_name(grant, change))
    return not change.deposed and any(map(takes_over, candidates))


def _to_hand_over(change: Change) -> list[ConcreteGrant]:
    """A resource's grants. An exclusive resource has one without a policy, which stands for the whole list."""
    whole_list = exclusive_list(change.type, change.before)
    return [whole_list] if whole_list else managed_by(change)
