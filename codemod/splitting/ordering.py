"""Keeps whatever used a role waiting for the role's policies."""

import re
from collections.abc import Iterable, Iterator, Sequence, Set

from ..expressions import references
from ..graphs import reachable
from ..holds import Held
from ..iam.catalog import is_policy_or_grant
from ..iam.own_blocks import OUTPUT_PREFIX
from ..notes import Note
from ..terraform.analysis import Waiting, readers, upstream, who_can_wait
from ..terraform.reading import Codebase, Declaration, Module
from .construct import Construct

# Resources that store a role's ARN or name it in a policy. Nothing acts as the role while they are created.
# An SSM parameter is not among them: it is a common way to tell another system that the role is ready.
_RECORDS = (
    r"aws_secretsmanager_secret_version|aws_lambda_permission|aws_eks_access_entry|local_(sensitive_)?file"
    r"|aws_(s3_bucket|sqs_queue|sns_topic|kms_key|ecr_repository|secretsmanager_secret)_policy"
    r"|(github|gitlab|tfe|spacelift|circleci)_(\w+_)?(secret|variable)|vault_(generic|kv)_secret(_v2)?|consul_keys"
)


def role_consumers(construct: Construct) -> Waiting:
    """The blocks that use the role and should wait for its policies, split by whether they can take a `depends_on`."""

    def is_consumer(block: Declaration) -> bool:
        if block.address.startswith(f"output.{OUTPUT_PREFIX}"):
            return False  # A grant's import reads it, so it must not wait for grants.
        if _only_records(construct.module, block):
            return False
        return not is_policy_or_grant(block.resource_type) and block.address != construct.address

    users = readers(construct.module, construct.address, is_consumer) if construct.wants_ordering else []
    return who_can_wait(construct.codebase, construct.module, users)


def _only_records(module: Module, block: Declaration) -> bool:
    """Whether a resource only stores the role's ARN or names it in a policy, and so need not wait for its policies.

    One that something else reads does not count: the reader may get the role through it, and must still wait.
    """
    if not re.fullmatch(_RECORDS, block.resource_type or ""):
        return False
    return not block.block.blocks("provisioner") and not module.uses(block.address)


def refuse_cycle(construct: Construct, waiters: Sequence[Declaration], awaited: Sequence[str]) -> None:
    """Raises Held if making `waiters` wait for the addresses in `awaited` would close a dependency cycle."""
    needed = upstream(construct.module, awaited if waiters else ())
    stuck = [waiter.address for waiter in waiters if waiter.address in needed]
    if any(waiter.type == "output" for waiter in waiters):
        newly_needed = needed - upstream(construct.module, [construct.address]) if needed else needed
        calls = _calls_fed_back(construct.codebase, construct.module, newly_needed)
        stuck += [f"a user of {call.address}" for call in calls]
    if stuck:
        raise cycle_hold(construct, stuck[0])


def _calls_fed_back(codebase: Codebase, module: Module, needed: Set[str]) -> Iterator[Declaration]:
    """The calls, at any height, whose own outputs lead to a variable among the module's `needed` addresses."""

    def needed_by_callers(needed_there: tuple[Module, str]) -> Iterator[tuple[Module, str]]:
        callee, address = needed_there
        if not address.startswith("var."):
            return
        for caller, call in codebase.calls_to(callee.folder):
            if value := call.value(address.removeprefix("var.")):
                yield from ((caller, found) for found in upstream(caller, (r.address for r in references(value))))

    above = set(reachable([(module, address) for address in needed], needed_by_callers))
    return (call for caller, call in codebase.calls_above(module.folder) if (caller, call.address) in above)


def cycle_hold(construct: Construct, waiter: str) -> Held:
    """The hold for a role whose user `waiter` cannot wait for its policies without a cycle."""
    reason = f"{waiter} must wait for the role's policies, but one of them waits for it"
    return Held("ordering-cycle", reason, option="--no-ordering" if construct.wants_ordering else None)


def no_longer_waiting(construct: Construct, users: Iterable[str]) -> Note:
    text = (
        "In a new environment, some users of a role no longer wait for its policies. "
        "If the first apply there lacks a permission, apply again."
    )
    return construct.note("behaviour", text, f"used by {', '.join(users)}")
