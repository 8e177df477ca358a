"""What `verify` found. Nothing in here is sensitive by the time a caller sees it."""

from typing import Literal, NamedTuple

Effect = Literal["revoke", "grant", "change", "destroy", "unknown"]
EFFECTS: tuple[Effect, ...] = ("revoke", "grant", "change", "destroy", "unknown")


class Principal(NamedTuple):
    kind: str
    name: str | None  # None: known only after apply
    account: str | None  # None: the plan does not show it


class Finding(NamedTuple):
    effect: Effect
    address: str | None  # None: the plan as a whole
    reason: str  # reads on from the address
    principal: Principal | None = None
    policy_type: Literal["managed", "inline", "group", "trust", "boundary"] | None = None
    policy: str | None = None


class Verdict(NamedTuple):
    findings: list[Finding]
    # Adoptions that rest on the state alone, because Terraform did not refresh the resource that it forgets.
    unrefreshed: list[str]
    # Creates and updates of resources that are not known to bear on permissions.
    unjudged: list[str]

    @property
    def safe(self) -> bool:
        return not self.findings
