"""The rules. Each takes one old construct and returns a migration, or holds it."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from ..iam.catalog import INLINE_POLICY, MANAGED_POLICY_ARNS, OLD_ATTACHMENT, ROLE
from ..terraform.versions.constraints import OPENTOFU, TERRAFORM, Need

if TYPE_CHECKING:
    from ..migration import Migration
    from ..splitting import Construct


class Rule(NamedTuple):
    """How to find one kind of construct, describe it in a report and migrate it."""

    name: str
    title: str  # What is wrong, in a line
    explanation: str  # The consequence, in a sentence or two
    resource_type: str
    argument: str | None  # The construct is this argument of the resource, or with None the whole resource.
    needs: tuple[Need, ...]  # The versions that its `removed` block or its exclusive resource needs
    migrate: Callable[["Construct"], "Migration"]  # Raises Held

    @property
    def marker(self) -> str:
        """The text to search files for. A file without it has nothing for the rule."""
        return self.argument or self.resource_type


def _migrate(file: str, construct: "Construct") -> "Migration":
    """Calls the `migrate` in a rule's own file. That is imported only now, as searching and reporting need none."""
    migration: Migration = import_module(file, __package__).migrate(construct)
    return migration


ATTACHMENT_RULE = Rule(
    name="policy-attachment",
    title="aws_iam_policy_attachment owns its policy across the account",
    explanation="It detaches the policy from every role, user and group that it does not list.",
    resource_type=OLD_ATTACHMENT,
    argument=None,
    needs=(Need(TERRAFORM, (1, 7)), Need(OPENTOFU, (1, 10))),
    migrate=partial(_migrate, ".policy_attachment"),
)
_INLINE_POLICY_RULE = Rule(
    name="inline-policy",
    title="inline_policy is deprecated",
    explanation="Its place is taken by aws_iam_role_policy and aws_iam_role_policies_exclusive.",
    resource_type=ROLE,
    argument=INLINE_POLICY.name,
    needs=(Need("aws", (5, 68)),),
    migrate=partial(_migrate, ".inline_policy"),
)
_MANAGED_POLICY_ARNS_RULE = Rule(
    name="managed-policy-arns",
    title="managed_policy_arns is deprecated",
    explanation="Its place is taken by aws_iam_role_policy_attachment and aws_iam_role_policy_attachments_exclusive.",
    resource_type=ROLE,
    argument=MANAGED_POLICY_ARNS.name,
    needs=(Need("aws", (5, 72)),),
    migrate=partial(_migrate, ".managed_policy_arns"),
)

# Attachments go first, so that the role rules see their replacements as ordinary standalone grants.
# New resources go directly after their role, so those of the last rule come first.
RULES = (ATTACHMENT_RULE, _INLINE_POLICY_RULE, _MANAGED_POLICY_ARNS_RULE)
