"""Judges a plan. It passes only what is known to belong to a migration or to be harmless.

Each resource is judged alone, never by the net result. A grant that one resource destroys and another creates is
lost for a moment at best, and for good if the destroy comes second.
"""

from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from ..iam.catalog import FORCE_DETACH, MANAGED_POLICY, PRINCIPAL_TYPES, ROLE, ROLE_ARGUMENTS
from .accounts import Account, is_account_id
from .grants import GRANTING_TYPES, SINGLE, ConcreteGrant, concrete_grants, exclusive_list, name_in
from .live import Live, Presence
from .model import Attributes, Change, Plan, without_keys, without_last_key
from .owners import abandoned_grants
from .policy_documents import same_json, same_meaning
from .secrets import Secrets

_KNOWN_ACTIONS = {"no-op", "create", "update", "delete", "forget"}
_NOT_JUDGED = "which is not known to be harmless"
_PUT_AGAIN = "deletes it and puts it back, as a role does with an inline_policy whose text changes"
_REMOVED_BY_HAND = "adds it back: the state has it, but it was removed by hand"
_DOUBTS = {
    Presence.LIVE_OR_BOUNDARY: "may add it: the old attachment also lists those who have the policy only as a boundary",
    Presence.RECORDED: "may add it: only a state that was not refreshed says that it is held",
    Presence.ELSEWHERE: "may add it: the plan does not show in which account it is held",
}
_UNKNOWN_VALUE = "has a value that is known only after apply"

ONLY_IN_STATE = frozenset({"force_destroy", FORCE_DETACH, "name_prefix"})  # An update of these makes no IAM call.
_HARMLESS = {"description", *ONLY_IN_STATE}  # Tags are not harmless: a policy's condition can test them.
_JUDGED_ON_PRINCIPALS = {
    *("arn", "name", "path"),
    *("assume_role_policy", "permissions_boundary"),
    *ROLE_ARGUMENTS,  # as grants
}

Effect = Literal["revoke", "grant", "change", "destroy", "unknown"]
EFFECTS: tuple[Effect, ...] = ("revoke", "grant", "change", "destroy", "unknown")


class Principal(NamedTuple):
    kind: str
    name: str | None  # None: known only after apply
    account: str | None  # None: the plan does not show it


class PlanFinding(NamedTuple):
    effect: Effect
    address: str | None  # None: the plan as a whole
    reason: str  # reads on from the address
    principal: Principal | None = None
    policy_type: Literal["managed", "inline", "group", "trust", "boundary"] | None = None
    policy: str | None = None
    lacks_evidence: bool = False  # `tfmigrate-iam plan` can read from the account what this plan does not show
    may_be_meant: bool = False  # only a person can tell, and pass it with --allow
    is_unrelated: bool = False  # the resource is no part of IAM


class Verification(NamedTuple):
    """The result for one plan. It holds no sensitive value."""

    findings: list[PlanFinding]
    allowed: list[PlanFinding]  # passed by --allow
    # The addresses of two kinds of finding, allowed or not:
    unrefreshed: list[str]  # adoptions that rest on the state of a resource that was not refreshed
    unjudged: list[str]  # changes that are not known to be harmless

    @classmethod
    def not_judged(cls, reason: str) -> "Verification":
        return cls([PlanFinding("unknown", None, reason)], [], [], [])

    @property
    def safe(self) -> bool:
        return not self.findings


def verify_plan(plan: Plan, allow: Sequence[str] = (), missing: Iterable[str] = ()) -> Verification:
    """Judges each change of the plan. `allow` has the globs of `--allow`. For `missing`, see `Live`."""
    live = Live(plan, missing)
    judges = [_Judge(live, change) for change in plan.changes if change.actions not in (("no-op",), ("forget",))]
    findings = [*_plan_findings(plan), *(finding for judge in judges for finding in judge.findings())]
    for change, grant in abandoned_grants(plan, live):
        reason = "is forgotten, and no resource takes this grant over: it stays until you take it away by hand"
        finding = _finding_about(grant, "change", change, live.accounts.of(change), reason)
        findings.append(finding._replace(may_be_meant=True))

    secrets = Secrets(plan)

    def shown(findings: Iterable[PlanFinding]) -> list[PlanFinding]:
        return sorted((_hidden(finding, secrets) for finding in findings), key=_order)

    return Verification(
        findings=shown(finding for finding in findings if not _is_allowed(finding, allow)),
        allowed=shown(finding for finding in findings if _is_allowed(finding, allow)),
        unrefreshed=[secrets.hide_keys(judge.change.address) for judge in judges if judge.is_unrefreshed],
        unjudged=[secrets.hide_keys(judge.change.address) for judge in judges if judge.is_unjudged],
    )


def _is_allowed(finding: PlanFinding, globs: Sequence[str]) -> bool:
    """Whether a glob matches the finding's address.

    A finding about a principal is passed only by its exact address, or `module.app.*` could hide a revocation.
    """
    if not finding.address or not globs:
        return False
    names = {finding.address, without_last_key(finding.address), without_keys(finding.address)}
    if finding.principal:
        return not names.isdisjoint(globs)
    # Brackets are part of an address, so they start no set of characters.
    return any(fnmatchcase(name, glob.replace("[", "[[]")) for glob in globs for name in names)


def _plan_findings(plan: Plan) -> Iterator[PlanFinding]:
    if plan.errored:
        yield PlanFinding("unknown", None, "Planning failed, so this plan is only a part of what would happen")
    elif plan.deferred:
        yield PlanFinding("unknown", None, "The plan defers changes to a later round, where they cannot be judged yet")
    elif not plan.complete:
        yield PlanFinding("unknown", None, "The plan leaves resources out, as -target does. Verify a full plan")
    for address in dict.fromkeys(plan.invoked_actions):
        yield PlanFinding("unknown", address, f"is invoked, {_NOT_JUDGED}", is_unrelated=True)


class _Judge:
    """Judges the change to one resource. Calling `findings` sets the two flags that `Verification` lists."""

    def __init__(self, live: Live, change: Change) -> None:
        self._live, self.change, self._account = live, change, live.accounts.of(change)
        self.is_unrefreshed = self.is_unjudged = False

    def findings(self) -> list[PlanFinding]:
        is_unrelated = not self.change.type.startswith("aws_iam_")
        return [finding._replace(is_unrelated=is_unrelated) for finding in self._of_any_resource()]

    def _of_any_resource(self) -> Iterator[PlanFinding]:
        change = self.change
        if not _KNOWN_ACTIONS.issuperset(change.actions):
            yield PlanFinding("unknown", change.address, "has an action that this version does not know")
            return
        if change.type in GRANTING_TYPES:
            yield from self._of_granting_resource()
        elif fate := _fate(change):
            yield PlanFinding("destroy", change.address, fate)
        elif change.type == MANAGED_POLICY and change.before and change.after:
            yield from self._of_updated_policy(change.before, change.after)
        if rest := _unjudged_part(change):
            self.is_unjudged = True
            yield PlanFinding("unknown", change.address, f"{rest}, {_NOT_JUDGED}", may_be_meant=True)

    def _of_granting_resource(self) -> Iterator[PlanFinding]:
        change = self.change
        old = list(concrete_grants(change.type, change.before))
        new = list(concrete_grants(change.type, change.after))
        exclusive = exclusive_list(change.type, change.after or change.before)
        owner = _owner(change, self._account)

        if fate := _fate(change):
            # Destroying an exclusive resource only ends its watch.
            lost = old if "delete" in change.actions and not exclusive else []
            yield from (self._about(grant, "revoke", fate) for grant in lost)
            if owner or not lost:
                yield PlanFinding("destroy", change.address, fate, owner)
        elif change.actions == ("update",):
            yield from self._dropped(old, new, "no longer lists it")
            yield from (finding._replace(principal=owner) for finding in _principal_changes(change))
        elif change.type == ROLE:
            yield PlanFinding("grant", change.address, "is a new role, which someone can assume", owner, "trust")

        if "create" in change.actions:
            if exclusive:
                yield from self._of_new_exclusive(exclusive, new)
            if change.type == ROLE:
                new = [grant for grant in new if grant.policy]  # what it does not configure is unknown, too
        if exclusive and exclusive.relation == "inline":
            new = [grant for grant in new if grant.policy is None]  # it has no documents, so it cannot grant
        earlier = {grant.identity: grant for grant in old}
        for grant in dict.fromkeys(new):
            if change.actions != ("update",):
                yield from self._of_write(grant, *self._live.find(change, grant))
            elif (was := earlier.get(grant.identity)) is None:
                yield from self._of_write(grant, Presence.ABSENT, None)
            elif was != grant:
                differences = list(self._of_write(grant, Presence.LIVE, was.document))
                yield from differences
                if change.type == ROLE and not differences and not same_json(was.document, grant.document):
                    yield self._about(grant, "revoke", _PUT_AGAIN)

    def _of_new_exclusive(self, whole_list: ConcreteGrant, listed: list[ConcreteGrant]) -> Iterator[PlanFinding]:
        """Judge a new exclusive resource, which revokes whatever its principal holds and it does not list."""
        held = self._live.held_by(self._account, whole_list)
        yield from self._dropped(held, listed, "does not list it, and revokes it when created")
        if not self._live.lists_all(self._account, whole_list):
            name = whole_list.principal
            reason = (
                "revokes what it does not list, and the plan does not show what that is" if name else _UNKNOWN_VALUE
            )
            principal = _principal(whole_list.kind, name, self._account)
            yield PlanFinding("unknown", self.change.address, reason, principal, lacks_evidence=name is not None)

    def _of_write(self, grant: ConcreteGrant, presence: Presence, document: str | None) -> Iterator[PlanFinding]:
        """Judge a grant that the change writes, given whether it exists now and with which document."""

        def doubt(effect: Effect, reason: str) -> PlanFinding:
            # An old attachment cannot be imported, but the resources that it takes over from can be read.
            can_be_read = self.change.type in SINGLE or presence is Presence.RECORDED
            return self._about(grant, effect, reason)._replace(lacks_evidence=can_be_read, may_be_meant=not can_be_read)

        if grant.principal is None or grant.policy is None:
            yield self._about(grant, "unknown", _UNKNOWN_VALUE)
        elif presence is Presence.ABSENT and self._live.is_in_state(grant):
            yield self._about(grant, "grant", _REMOVED_BY_HAND)._replace(may_be_meant=True)
        elif presence is Presence.ABSENT:
            yield self._about(grant, "grant", "adds it")
        elif presence is Presence.UNSEEN:
            yield doubt("grant", "adds it, and nothing in the plan shows that it is held already")
        elif presence in _DOUBTS:
            self.is_unrefreshed |= presence is Presence.RECORDED
            yield doubt("unknown", _DOUBTS[presence])
        elif grant.relation == "inline" and grant.document is None:
            yield self._about(grant, "unknown", "overwrites it with a document that is known only after apply")
        elif grant.relation == "inline" and document is None:
            yield doubt("unknown", "overwrites it, and the plan does not show the live document")
        elif not same_meaning(document or "", grant.document or ""):
            yield self._about(grant, "change", "overwrites it with a different document")

    def _of_updated_policy(self, before: Attributes, after: Attributes) -> list[PlanFinding]:
        """Report a managed policy's new document as a change to everyone who holds it."""
        effect: Effect
        if (document := after.text("policy")) is None:
            effect, reason = "unknown", "has a policy document that is known only after apply"
        elif not same_meaning(before.text("policy") or "", document):
            effect, reason = "change", "changes a policy document"
        else:
            return []
        holders = self._live.holders_of(before.text("arn"))
        findings = [_finding_about(grant, effect, self.change, account, reason) for account, grant in holders]
        return findings or [PlanFinding(effect, self.change.address, reason)]

    def _dropped(self, old: Iterable[ConcreteGrant], new: list[ConcreteGrant], reason: str) -> Iterator[PlanFinding]:
        """Report the old grants that are not among the new ones, unless an unknown value may stand for them."""
        unsure = {(grant.kind, grant.relation) for grant in new if grant.principal is None or grant.policy is None}
        kept = {grant.identity for grant in new}
        for grant in old:
            if grant.identity not in kept and (grant.kind, grant.relation) not in unsure:
                yield self._about(grant, "revoke", reason)

    def _about(self, grant: ConcreteGrant, effect: Effect, reason: str) -> PlanFinding:
        return _finding_about(grant, effect, self.change, self._account, reason)


def _unjudged_part(change: Change) -> str:
    """What a create or an update does that no rule here judges. Empty if there is nothing."""
    only_grants = change.type in GRANTING_TYPES and change.type not in PRINCIPAL_TYPES
    if change.actions == ("create",):
        if change.declared and change.declared.has_provisioner:
            return "runs a provisioner"
        # A new role is reported as a grant. Nobody holds a new managed policy until an attachment says so.
        return "" if only_grants or change.type in (ROLE, MANAGED_POLICY) else "is created"
    if change.actions == ("update",) and change.before and change.after and not only_grants:
        names = _unjudged_attributes(change.type, change.before, change.after)
        return f"changes {', '.join(names)}" if names else ""
    return ""


def _fate(change: Change) -> str:
    """Words for a replacement or a destroy. Empty for any other change."""
    if len(change.actions) > 1:
        return "is replaced"
    if change.actions == ("delete",):
        return "has a deposed object, which is destroyed" if change.deposed else "is destroyed"
    return ""


def _owner(change: Change, account: Account) -> Principal | None:
    """The principal that the resource is, if it is one."""
    values = change.before or change.after
    kind = PRINCIPAL_TYPES.get(change.type)
    return _principal(kind, name_in(values, "name"), account) if kind and values else None


def _principal(kind: str, name: str | None, account: Account) -> Principal:
    return Principal(kind, name, account if is_account_id(account) else None)


def _finding_about(grant: ConcreteGrant, effect: Effect, change: Change, account: Account, reason: str) -> PlanFinding:
    principal = _principal(grant.kind, grant.principal, account)
    return PlanFinding(effect, change.address, reason, principal, grant.relation, grant.policy)


def _unjudged_attributes(resource_type: str, before: Attributes, after: Attributes) -> list[str]:
    """The attributes that an update changes, apart from those that are harmless or that another rule judges."""
    names = {*before.known, *after.known, *after.unknown}
    changed = {name for name in names if before.known.get(name) != after.known.get(name)}
    if resource_type in PRINCIPAL_TYPES or resource_type == MANAGED_POLICY:
        # To the provider, null and an empty value are the same here.
        changed = {name for name in changed if before.known.get(name) or after.known.get(name)}
        names -= _HARMLESS | (_JUDGED_ON_PRINCIPALS if resource_type in PRINCIPAL_TYPES else {"policy"})
    return sorted(name for name in names if name in changed or after.is_partly_unknown(name))


def _principal_changes(change: Change) -> Iterator[PlanFinding]:
    """What an update does to a role, user or group itself. The caller fills in the principal."""
    if change.type not in PRINCIPAL_TYPES or not change.before or not change.after:
        return
    old, new = change.before, change.after
    trust = new.text("assume_role_policy")
    if trust is None:
        yield PlanFinding("unknown", change.address, _UNKNOWN_VALUE, policy_type="trust")
    elif not same_meaning(old.text("assume_role_policy") or "", trust):
        yield PlanFinding("change", change.address, "changes who can assume the role", policy_type="trust")

    old_boundary, boundary = old.text("permissions_boundary"), new.text("permissions_boundary")
    if boundary is None:
        yield PlanFinding("unknown", change.address, _UNKNOWN_VALUE, policy_type="boundary")
    elif boundary != old_boundary:
        reason = "sets the boundary" if boundary else "removes the boundary"
        yield PlanFinding("change", change.address, reason, policy_type="boundary", policy=boundary or old_boundary)

    if any(old.text(name) != new.text(name) for name in ("name", "path")):
        yield PlanFinding("change", change.address, "changes its ARN, which policies may name")


def _hidden(finding: PlanFinding, secrets: Secrets) -> PlanFinding:
    who = finding.principal
    return finding._replace(
        address=finding.address and secrets.hide_keys(finding.address),
        principal=who
        and Principal(who.kind, who.name and secrets.hide(who.name), who.account and secrets.hide(who.account)),
        policy=finding.policy and secrets.hide(finding.policy),
    )


def _order(finding: PlanFinding) -> tuple[object, ...]:
    who = [part or "" for part in finding.principal or ()]
    return not who, who, EFFECTS.index(finding.effect), finding.policy or "", finding.address or ""
