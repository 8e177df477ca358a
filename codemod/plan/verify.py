"""Judges a plan: does it change anyone's permissions, or destroy anything?

Each resource is judged alone, never by the net result. A grant that one resource destroys and another creates is
lost for a moment at best, and for good if the destroy comes second.
"""

from collections.abc import Iterable, Iterator

from .accounts import Scope, is_account_id
from .documents import same_meaning
from .grants import EXCLUSIVE, GRANTING_TYPES, PRINCIPALS, Grant, Shape, grants_of, name_in
from .live import Live, Presence
from .model import Change, Plan, Values
from .policies import UNKNOWN_VALUE, document_changes, principal_changes
from .secrets import Secrets
from .verdict import EFFECTS, Effect, Finding, Principal, Verdict

KNOWN_ACTIONS = {"no-op", "create", "update", "delete", "forget"}
PROVE_IT = "Import it (`tfmigrate-iam imports`) and plan again"


def verify_plan(plan: Plan) -> Verdict:
    judge = _Judge(Live(plan))
    findings = list(_plan_findings(plan))
    for change in plan.changes:
        findings.extend(judge.findings(change))
    secrets = Secrets(plan)
    return Verdict(
        sorted((_hidden(finding, secrets) for finding in findings), key=_order),
        [secrets.hide_keys(address) for address in judge.unrefreshed],
        [secrets.hide_keys(address) for address in judge.unjudged],
    )


def _plan_findings(plan: Plan) -> Iterator[Finding]:
    if plan.errored:
        yield Finding("unknown", None, "Planning failed, so this plan is only a part of what would happen")
    elif plan.deferred:
        yield Finding("unknown", None, "The plan defers changes to a later round, where they cannot be judged yet")
    elif not plan.complete:
        yield Finding("unknown", None, "The plan leaves resources out, as -target does. Verify a full plan")


class _Judge:
    def __init__(self, live: Live) -> None:
        self._live = live
        self.unrefreshed: list[str] = []
        self.unjudged: list[str] = []

    def findings(self, change: Change) -> Iterator[Finding]:
        if change.actions in (("no-op",), ("forget",)):
            return
        if not KNOWN_ACTIONS.issuperset(change.actions):
            yield Finding("unknown", change.address, "has an action that this version does not know")
        elif change.type in GRANTING_TYPES:
            yield from self._granting_resource(change, self._live.accounts.scope(change))
        elif _fate(change):
            yield Finding("destroy", change.address, _fate(change))
        elif findings := list(document_changes(change)):
            yield from self._for_each_holder(change, findings)
        else:
            self.unjudged.append(change.address)

    def _granting_resource(self, change: Change, scope: Scope) -> Iterator[Finding]:
        old = list(grants_of(change.type, change.before))
        new = list(grants_of(change.type, change.after))
        shape = EXCLUSIVE.get(change.type)
        owner = _owner(change, scope)

        if fate := _fate(change):
            # Destroying an exclusive resource only ends its watch.
            lost = old if "delete" in change.actions and not shape else []
            yield from (_about(grant, "revoke", change, scope, fate) for grant in lost)
            if owner or not lost:
                yield Finding("destroy", change.address, fate, owner)
        elif change.actions == ("update",):
            yield from _dropped(old, new, change, scope, "no longer lists it")
            yield from (finding._replace(principal=owner) for finding in principal_changes(change))
        elif change.type == "aws_iam_role":
            yield Finding("grant", change.address, "is a new role, which someone can assume", owner, "trust")

        if "create" in change.actions:
            if shape and change.after:
                yield from self._new_exclusive(shape, change.after, new, change, scope)
            if change.type == "aws_iam_role":
                new = [grant for grant in new if grant.policy]  # what it does not configure is unknown, too
        if shape and shape.relation == "inline":
            new = [grant for grant in new if grant.policy is None]  # it has no documents, so it cannot grant
        earlier = {grant.identity: grant for grant in old}
        for grant in dict.fromkeys(new):
            if change.actions != ("update",):
                yield from self._granted(grant, *self._live.find(scope, grant), change, scope)
            elif (was := earlier.get(grant.identity)) is None:
                yield from self._granted(grant, Presence.ABSENT, None, change, scope)
            elif was != grant:
                yield from self._granted(grant, Presence.LIVE, was.document, change, scope)

    def _new_exclusive(
        self, shape: Shape, after: Values, listed: list[Grant], change: Change, scope: Scope
    ) -> Iterator[Finding]:
        """The plan shows only the list. What the create would revoke shows in the principal's own state."""
        name = name_in(after, shape.principal)
        held = self._live.held_by(scope, shape.kind, name, shape.relation)
        yield from _dropped(held, listed, change, scope, "does not list it, and revokes it when created")
        if not self._live.lists_all(scope, shape.kind, name, shape.relation):
            reason = f"revokes what it does not list, and the plan does not show what that is. {PROVE_IT}"
            yield Finding(
                "unknown", change.address, reason if name else UNKNOWN_VALUE, _principal(shape.kind, name, scope)
            )

    def _granted(
        self, grant: Grant, presence: Presence, document: str | None, change: Change, scope: Scope
    ) -> Iterator[Finding]:
        """Judge a grant that the change writes, given whether it exists now and with which document."""

        def finding(effect: Effect, reason: str) -> Finding:
            return _about(grant, effect, change, scope, reason)

        if grant.principal is None or grant.policy is None:
            yield finding("unknown", UNKNOWN_VALUE)
        elif presence is Presence.ABSENT:
            yield finding("grant", "adds it")
        elif presence is Presence.UNSEEN:
            yield finding("grant", "adds it, and nothing in the plan shows that it is held already")
        elif presence is Presence.ELSEWHERE:
            yield finding(
                "unknown", f"may adopt it, but the plan does not show in which account it is held. {PROVE_IT}"
            )
        elif grant.relation == "inline" and grant.document is None:
            yield finding("unknown", "overwrites it with a document that is known only after apply")
        elif grant.relation == "inline" and document is None:
            yield finding("unknown", f"overwrites it, and the plan does not show the live document. {PROVE_IT}")
        elif not same_meaning(document or "", grant.document or ""):
            yield finding("change", "overwrites it with a different document")
        elif presence is Presence.RECORDED:
            self.unrefreshed.append(change.address)

    def _for_each_holder(self, change: Change, findings: list[Finding]) -> Iterator[Finding]:
        """A managed policy's new document is a change to everyone who holds it."""
        arn = change.before.text("arn") if change.type == "aws_iam_policy" and change.before else None
        holders = self._live.holders_of(arn) if arn else []
        for finding in findings:
            yield from (_about(grant, finding.effect, change, scope, finding.reason) for scope, grant in holders)
            if not holders:
                yield finding


def _dropped(old: Iterable[Grant], new: list[Grant], change: Change, scope: Scope, reason: str) -> Iterator[Finding]:
    """Where a new value is unknown, it may turn out to be the old one. That is reported as unknown instead."""
    unsure = {(grant.kind, grant.relation) for grant in new if grant.principal is None or grant.policy is None}
    kept = {grant.identity for grant in new}
    for grant in old:
        if grant.identity not in kept and (grant.kind, grant.relation) not in unsure:
            yield _about(grant, "revoke", change, scope, reason)


def _fate(change: Change) -> str:
    if len(change.actions) > 1:
        return "is replaced"
    if change.actions == ("delete",):
        return "has a deposed object, which is destroyed" if change.deposed else "is destroyed"
    return ""


def _owner(change: Change, scope: Scope) -> Principal | None:
    """The principal that the resource is, if it is one."""
    values = change.before or change.after
    kind = PRINCIPALS.get(change.type)
    return _principal(kind, name_in(values, "name"), scope) if kind and values else None


def _principal(kind: str, name: str | None, scope: Scope) -> Principal:
    return Principal(kind, name, scope if is_account_id(scope) else None)


def _about(grant: Grant, effect: Effect, change: Change, scope: Scope, reason: str) -> Finding:
    principal = _principal(grant.kind, grant.principal, scope)
    return Finding(effect, change.address, reason, principal, grant.relation, grant.policy)


def _hidden(finding: Finding, secrets: Secrets) -> Finding:
    who = finding.principal
    return finding._replace(
        address=finding.address and secrets.hide_keys(finding.address),
        principal=who
        and Principal(who.kind, who.name and secrets.hide(who.name), who.account and secrets.hide(who.account)),
        policy=finding.policy and secrets.hide(finding.policy),
    )


def _order(finding: Finding) -> tuple[object, ...]:
    who = [part or "" for part in finding.principal or ()]
    return not who, who, EFFECTS.index(finding.effect), finding.policy or "", finding.address or ""
