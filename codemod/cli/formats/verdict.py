"""`verify`'s report, in each of its formats."""

from collections import Counter
from itertools import groupby

import click

from ...markdown import code, text
from ...plan.verdict import EFFECTS, Finding, Principal, Verdict
from ..terminal import counted, printable
from .common import JSON_VERSION, bounded_table, json_text

SAFE = "No permission changes, and nothing is destroyed."
UNKNOWN = "(known after apply)"
_COLOURS = {"revoke": "red", "grant": "yellow", "change": "yellow", "destroy": "red", "unknown": "magenta"}
_EFFECT_WIDTH = max(map(len, EFFECTS))


def verdict_text(verdict: Verdict) -> str:
    if verdict.safe:
        return click.style(SAFE, fg="green")
    lines = []
    for principal, findings in groupby(verdict.findings, key=lambda finding: finding.principal):
        lines.append(click.style(printable(_principal(principal)) if principal else "The rest of the plan", bold=True))
        for finding in findings:
            effect = click.style(finding.effect.ljust(_EFFECT_WIDTH), fg=_COLOURS[finding.effect])
            cause = " ".join(filter(None, (finding.address, finding.reason)))
            first, *rest = map(printable, filter(None, (_policy(finding), cause)))
            lines += [f"  {effect}  {first}", *(f"  {'':{_EFFECT_WIDTH}}  {line}" for line in rest)]
        lines.append("")
    return "\n".join([*lines, click.style(f"Not safe: {_tally(verdict)}.", fg="red", bold=True)])


def verdict_markdown(verdict: Verdict) -> str:
    if verdict.safe:
        parts = ["### tfmigrate-iam: safe to apply", SAFE]
    else:
        rows = [
            [
                code(_principal(finding.principal)) if finding.principal else "",
                finding.effect,
                code(_policy(finding)) if finding.policy_type else "",
                f"{code(finding.address)} {text(finding.reason)}" if finding.address else text(finding.reason),
            ]
            for finding in verdict.findings
        ]
        table = bounded_table(["Principal", "Effect", "Policy", "Cause"], rows)
        parts = ["### tfmigrate-iam: not safe to apply", f"{_tally(verdict)}.", table]
    return "\n\n".join([*parts, *map(text, caveats(verdict))]) + "\n"


def verdict_json(verdict: Verdict) -> str:
    return json_text(
        {
            "version": JSON_VERSION,
            "safe": verdict.safe,
            "findings": [
                {
                    "effect": finding.effect,
                    "principal": _principal_json(finding.principal),
                    "policy_type": finding.policy_type,
                    "policy": finding.policy,
                    "address": finding.address,
                    "reason": finding.reason,
                }
                for finding in verdict.findings
            ],
            "unrefreshed": verdict.unrefreshed,
            "unjudged": verdict.unjudged,
        }
    )


def _principal_json(who: Principal | None) -> dict[str, str | None] | None:
    return who and {"kind": who.kind, "name": who.name, "account": who.account}


def caveats(verdict: Verdict) -> list[str]:
    """What the verdict does not cover."""
    notes = []
    if verdict.unrefreshed:
        notes.append(
            f"For {counted(len(verdict.unrefreshed), 'adopted grant')}, the only evidence is the state of a resource "
            "that Terraform forgets and may not have refreshed. A grant revoked by hand since then would come back. "
            "To rule that out, run tfmigrate-iam imports --write and plan again."
        )
    if verdict.unjudged:
        notes.append(f"The plan also creates or updates {counted(len(verdict.unjudged), 'other resource')}.")
    return notes


def _tally(verdict: Verdict) -> str:
    counts = Counter(finding.effect for finding in verdict.findings)
    return ", ".join(
        f"{counts[effect]} {effect if effect == 'unknown' else f'to {effect}'}" for effect in EFFECTS if counts[effect]
    )


def _principal(principal: Principal) -> str:
    account = f" in {principal.account}" if principal.account else ""
    return f"{principal.kind} {principal.name or UNKNOWN}{account}"


def _policy(finding: Finding) -> str:
    name = finding.policy or UNKNOWN
    return {
        "managed": finding.policy or f"managed policy {UNKNOWN}",
        "inline": f"inline policy {name}",
        "group": f"membership of group {name}",
        "trust": "trust policy",
        "boundary": f"permissions boundary {name}",
        None: "",
    }[finding.policy_type]
