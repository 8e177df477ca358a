"""The rules: a module in, edits or holds out. No I/O."""

from ..terraform.scan import Search
from . import inline_policy, managed_policy_arns, policy_attachment
from .outside_grants import may_hold_loose_grant

# Attachments go first, so that the role rules see their replacements as ordinary standalone grants.
# New resources go directly after their role, so those of the last rule come first.
RULES = (policy_attachment.RULE, inline_policy.RULE, managed_policy_arns.RULE)
SEARCH = Search((b"aws_iam_policy_attachment", b"inline_policy", b"managed_policy_arns"), may_hold_loose_grant)
