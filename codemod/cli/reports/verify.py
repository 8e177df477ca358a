"""The report of `verify`: a document for people, and JSON."""

import shlex
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, groupby
from typing import Any, NamedTuple

from ...document import (
    Block,
    Bullets,
    Colour,
    Commands,
    Document,
    Either,
    Item,
    Listing,
    Name,
    Section,
    Strong,
    Table,
    Text,
    Title,
    counted,
    joined,
)
from ...verify.judge import EFFECTS, Effect, PlanFinding, Principal, Verification
from ...verify.model import without_keys
from ...verify.secrets import HIDDEN
from .common import JSON_VERSION, json_text

_SAFE = "No permission changes, and nothing is destroyed."
_UNKNOWN = "(known after apply)"
_COLOURS: dict[Effect, Colour] = {
    "revoke": "red",
    "grant": "yellow",
    "change": "yellow",
    "destroy": "red",
    "unknown": "magenta",
}
_EFFECT_WIDTH = max(map(len, EFFECTS))
_MOST_ADDRESSES_TO_ALLOW = 10


class VerifiedPlan(NamedTuple):
    environment: str
    path: str | None
    verification: Verification


def verify_document(plans: Sequence[VerifiedPlan], summed_up: bool) -> tuple[Document, Document]:
    """The summary and the details. With `summed_up`, the plans are listed by environment."""
    whole = _combined(plans)
    failed = [plan for plan in plans if not plan.verification.safe]
    if not summed_up:
        return [result_title(whole), next_steps(whole, _plan_advice(whole))], findings_blocks(whole)
    title = f"Not safe: {len(failed)} of {counted(len(plans), 'environment')}."
    rows = ((Name(plan.environment), _brief(plan.verification)) for plan in sorted(plans, key=_is_safe))
    summary: Document = [
        Title(Strong(title, "red")) if failed else _safe_title(sum(_allowed(plan.verification) for plan in plans)),
        next_steps(whole, _plan_advice(whole)),
        Table(["Environment", "Result"], rows),
    ]
    return summary, [Section(Name(plan.environment), *findings_blocks(plan.verification)) for plan in plans]


def result_title(verification: Verification) -> Title:
    if verification.safe:
        return _safe_title(_allowed(verification))
    return Title(Strong(f"Not safe: {_tally(verification)}.", "red"))


def next_steps(verification: Verification, *first: "Text | Item") -> Section:
    """What to do about a plan that has failed. `first` is the command's own advice."""
    findings, steps = verification.findings, list(first)
    revokes_anyway = any(finding.effect == "revoke" and not finding.may_be_meant for finding in findings)
    if _only_unrelated(verification):
        advice = "Only changes outside IAM fail. Read them, and to pass them, run this command again with:"
        steps.append(Item(advice, _allow(findings)))
    elif (meant := [finding for finding in findings if finding.may_be_meant]) and not revokes_anyway:
        steps.append(Item("To pass what you have checked yourself, run this command again with:", _allow(meant)))
    return Section("Next", Bullets(steps))


def findings_blocks(verification: Verification) -> list[Block]:
    """The findings by principal, and then what `--allow` has passed."""
    by_principal = [(who, list(found)) for who, found in groupby(verification.findings, lambda found: found.principal)]
    return [
        # One listing, not a section for each principal, so that Markdown can cut it to fit.
        Listing(
            Item(Strong(Name(_principal_words(who)) if who else "The rest of the plan"), Listing(map(_item, found)))
            for who, found in by_principal
        ),
        Section("Passed by --allow", Listing(map(_allowed_line, verification.allowed))),
    ]


def _plan_advice(verification: Verification) -> "Text | Item":
    if any(finding.lacks_evidence or finding.effect == "revoke" for finding in verification.findings):
        advice = "`plan` reads what this plan does not show, and keeps grants that only change hands:"
        return Item(advice, Commands(["tfmigrate-iam plan"]))
    return ""


def _allow(findings: Iterable[PlanFinding]) -> Commands:
    addresses = (finding.address for finding in findings if finding.address)
    shown = list(dict.fromkeys(_without_hidden_keys(address) for address in addresses))
    options = " ".join(f"--allow {shlex.quote(address)}" for address in shown)
    return Commands([options if len(shown) <= _MOST_ADDRESSES_TO_ALLOW else "--allow ADDRESS_OR_GLOB"])


def _without_hidden_keys(address: str) -> str:
    return without_keys(address.replace(f"[{HIDDEN}]", "")) if HIDDEN in address else address


def _item(finding: PlanFinding) -> Item:
    padding = " " * (_EFFECT_WIDTH - len(finding.effect) + 2)
    effect = (Strong(finding.effect, _COLOURS[finding.effect]), Either(padding, " "))
    if policy := _policy_words(finding):
        return Item((effect, Name(policy)), (Either(" " * _EFFECT_WIDTH, ""), _cause(finding)))
    return Item((effect, _cause(finding)))


def _allowed_line(finding: PlanFinding) -> Text:
    names = (_principal_words(finding.principal) if finding.principal else "", _policy_words(finding))
    return joined([*map(Name, filter(None, names)), _cause(finding)], ": ")


def _cause(finding: PlanFinding) -> Text:
    return (Name(finding.address), f" {finding.reason}") if finding.address else finding.reason


def _principal_words(principal: Principal) -> str:
    account = f" in {principal.account}" if principal.account else ""
    return f"{principal.kind} {principal.name or _UNKNOWN}{account}"


def _policy_words(finding: PlanFinding) -> str:
    name = finding.policy or _UNKNOWN
    return {
        "managed": finding.policy or f"managed policy {_UNKNOWN}",
        "inline": f"inline policy {name}",
        "group": f"membership of group {name}",
        "trust": "trust policy",
        "boundary": f"permissions boundary {name}",
        None: "",
    }[finding.policy_type]


def _safe_title(allowed: int) -> Title:
    words = f"Safe, apart from what was not checked: {counted(allowed, 'allowed resource')}." if allowed else _SAFE
    return Title(Strong(words, "green"))


def _brief(verification: Verification) -> str:
    if not verification.safe:
        return f"not safe: {_tally(verification)}"
    allowed = _allowed(verification)
    return f"safe, apart from {counted(allowed, 'allowed resource')}" if allowed else "safe"


def _tally(verification: Verification) -> str:
    counts = Counter(finding.effect for finding in verification.findings)
    return ", ".join(
        f"{counts[effect]} {effect if effect == 'unknown' else f'to {effect}'}" for effect in EFFECTS if counts[effect]
    )


def _allowed(verification: Verification) -> int:
    return len({finding.address for finding in verification.allowed})


def _only_unrelated(verification: Verification) -> bool:
    return not verification.safe and all(finding.is_unrelated for finding in verification.findings)


def _is_safe(plan: VerifiedPlan) -> bool:
    return plan.verification.safe


def _combined(plans: Sequence[VerifiedPlan]) -> Verification:
    verifications = [plan.verification for plan in plans]
    return Verification(*(list(chain.from_iterable(lists)) for lists in zip(*verifications, strict=True)))


def verify_json(plans: Sequence[VerifiedPlan], summed_up: bool) -> str:
    """The report as JSON. Its top level covers all the plans, so a program that expects one plan misses nothing."""
    document = {"version": JSON_VERSION, **_verification_json(_combined(plans))}
    if summed_up:
        document["environments"] = [
            {"name": plan.environment, "plan": plan.path, **_verification_json(plan.verification)} for plan in plans
        ]
    return json_text(document)


def _verification_json(verification: Verification) -> dict[str, Any]:
    return {
        "safe": verification.safe,
        "findings": list(map(_finding_json, verification.findings)),
        "allowed": list(map(_finding_json, verification.allowed)),
        "unproven": [],  # A field of JSON version 1. No grant passes without proof.
        "unrefreshed": verification.unrefreshed,
        "unjudged": verification.unjudged,
    }


def _finding_json(finding: PlanFinding) -> dict[str, Any]:
    who = finding.principal
    return {
        "effect": finding.effect,
        "principal": who and {"kind": who.kind, "name": who.name, "account": who.account},
        "policy_type": finding.policy_type,
        "policy": finding.policy,
        "address": finding.address,
        "reason": finding.reason,
    }
