"""Finds the import blocks and moves with which the next plan takes its grants over without an IAM write."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from .. import hcl
from ..expressions import Code
from ..iam.catalog import GRANT_TYPES, OLD_ATTACHMENT, PRINCIPAL_TYPES
from ..migration import Identity, import_block
from ..rewrite.handover.guards import successors_by_label
from ..rewrite.handover.moves import MoveToRoot
from ..verify.accounts import Scope, may_be_same
from ..verify.grants import EXCLUSIVE, SINGLE, ConcreteGrant, grants_of, name_in, relation_of
from ..verify.live import Live, Presence
from ..verify.model import Change, Declared, Plan, PlanError, without_keys, without_last_key
from ..verify.secrets import Secrets

HANDED_OVER_TYPES = frozenset({OLD_ATTACHMENT, *GRANT_TYPES})
_FIRST_WITH_IMPORT_BLOCKS = (1, 5)
SENSITIVE = "its block would hold a sensitive value."


class Import(NamedTuple):
    address: str
    id: str

    @property
    def block(self) -> str:
        return import_block(Identity(self.address, None, Code(), Code(hcl.quote(self.id))))


class Withheld(NamedTuple):
    """An import or a forget for which no block can be written, and why."""

    address: str
    reason: str
    command: tuple[str, ...] = ()  # The arguments with which the engine does that step instead


class Imports(NamedTuple):
    """The blocks that one plan lacks, and the steps for which no block can be written."""

    imports: list[Import]
    moves: list[MoveToRoot]
    withheld: list[Withheld]
    engine: str  # The one that made the plan


def find_imports(plan: Plan, try_unseen: bool = False) -> Imports:
    """The blocks that the plan lacks. Raises PlanError.

    With `try_unseen`, a grant of which the plan shows nothing is imported too, to learn whether it exists.
    """
    if plan.errored:
        raise PlanError("a plan that failed, so some of its creates are missing. Fix the error and plan again.")
    live, secrets = Live(plan), Secrets(plan)
    taken_away = _TakenAway(plan, live)
    successors = _successors_of_guards(plan)
    found = Imports([], [], [], plan.engine)
    for change in plan.changes:
        if change.actions != ("create",):
            continue
        if not (adopted := _adopted(change, live, try_unseen or change.address in successors)):
            continue
        address, import_id = secrets.hide_keys(change.address), _import_id(change, adopted)
        if taken_away.includes(live.accounts.scope(change), adopted):
            # A create may put the grant back after the destroy. An import would leave it revoked.
            found.withheld.append(Withheld(address, "the same plan destroys what it would adopt."))
        elif address != change.address or any(map(secrets.reveals, (adopted.principal or "", adopted.policy or ""))):
            found.withheld.append(Withheld(address, SENSITIVE))
        elif plan.engine_version and plan.engine_version < _FIRST_WITH_IMPORT_BLOCKS:
            reason = "import blocks need Terraform 1.5."
            found.withheld.append(Withheld(address, reason, ("import", address, import_id)))
        else:
            found.imports.append(Import(address, import_id))
    for move in dict.fromkeys(_moves_to_root(plan)):
        if (address := secrets.hide_keys(move.source)) == move.source:
            found.moves.append(move)
        else:
            found.withheld.append(Withheld(address, SENSITIVE))
    return found


def _adopted(change: Change, live: Live, try_unseen: bool) -> ConcreteGrant | None:
    """The existing grant that a create would take over, if any. For an exclusive resource, it names no policy."""
    if (exclusive := EXCLUSIVE.get(change.type)) and change.after:
        name = name_in(change.after, exclusive.principal_argument)
        # A principal that the plan does not make must exist already, or the create would fail too.
        if name and not live.is_yet_to_be_made(live.accounts.scope(change), exclusive.principal, name):
            return ConcreteGrant(exclusive.principal, name, relation_of(exclusive), None)
    elif change.type in SINGLE:
        (grant,) = grants_of(change.type, change.after)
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
        is_forgotten = change.actions == ("forget",) and change.type in HANDED_OVER_TYPES and not change.declared
        if is_forgotten and change.module and without_keys(change.module) in called:
            yield MoveToRoot(without_last_key(change.address), change.type)


class _TakenAway:
    """The principals and grants that a plan takes away."""

    def __init__(self, plan: Plan, live: Live) -> None:
        self._scopes: dict[tuple[str | None, ...], set[Scope]] = defaultdict(set)
        for change in plan.changes:
            if not change.before or not {"delete", "update"} & set(change.actions):
                continue
            scope = live.accounts.scope(change)
            destroyed = "delete" in change.actions
            if destroyed and change.type in EXCLUSIVE:
                continue
            if destroyed and (kind := PRINCIPAL_TYPES.get(change.type)):
                self._scopes[kind, change.before.text("name")].add(scope)
            kept = set() if destroyed else {grant.identity for grant in grants_of(change.type, change.after)}
            for grant in grants_of(change.type, change.before):
                if grant.identity not in kept:
                    self._scopes[grant.identity].add(scope)

    def includes(self, scope: Scope, grant: ConcreteGrant) -> bool:
        scopes = (*self._scopes.get((grant.kind, grant.principal), ()), *self._scopes.get(grant.identity, ()))
        return any(may_be_same(scope, other) for other in scopes)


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
