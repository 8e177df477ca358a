"""Changes to permissions that are not grants: trust, boundaries, and the documents of shared and resource policies."""

from collections.abc import Iterator

from .documents import same_meaning
from .grants import PRINCIPALS
from .model import Change, Values
from .verdict import Finding

DOCUMENT_ATTRIBUTES = ("policy", "policy_document", "resource_policy", "access_policy", "access_policies")
# Types that hand out access in ways of their own. Any create or update of one needs a person.
ACCESS_TYPES = (
    "aws_eks_access_",
    "aws_eks_pod_identity_association",
    "aws_iam_instance_profile",
    "aws_iam_openid_connect_provider",
    "aws_iam_saml_provider",
    "aws_iam_service_linked_role",
    "aws_identitystore_group_membership",
    "aws_kms_grant",
    "aws_lakeformation_permissions",
    "aws_lambda_layer_version_permission",
    "aws_lambda_permission",
    "aws_organizations_policy",
    "aws_ssoadmin_",
    "awscc_iam_",
)
UNKNOWN_VALUE = "has a value that is known only after apply"


def principal_changes(change: Change) -> Iterator[Finding]:
    """What an update does to a role, user or group itself. The caller fills in the principal."""
    if change.type not in PRINCIPALS or change.actions != ("update",) or not change.before or not change.after:
        return
    old, new = change.before, change.after
    trust = new.text("assume_role_policy")
    if trust is None:
        yield Finding("unknown", change.address, UNKNOWN_VALUE, policy_type="trust")
    elif not same_meaning(old.text("assume_role_policy") or "", trust):
        yield Finding("change", change.address, "changes who can assume the role", policy_type="trust")

    old_boundary, boundary = old.text("permissions_boundary"), new.text("permissions_boundary")
    if boundary is None:
        yield Finding("unknown", change.address, UNKNOWN_VALUE, policy_type="boundary")
    elif boundary != old_boundary:
        reason = "sets the boundary" if boundary else "removes the boundary"
        yield Finding("change", change.address, reason, policy_type="boundary", policy=boundary or old_boundary)

    if any(old.text(name) != new.text(name) for name in ("name", "path")):
        yield Finding("change", change.address, "changes its ARN, which policies may name")


def document_changes(change: Change) -> Iterator[Finding]:
    """For a resource that is created or updated and is not itself a grant or a principal."""
    if not change.after or not change.type.startswith(("aws_", "awscc_")):
        return
    if change.type.startswith(ACCESS_TYPES):
        if not change.before or _without_tags(change.before) != _without_tags(change.after):
            yield Finding("change", change.address, "controls access, and is created or updated")
        return
    if change.type == "aws_iam_policy" and not change.before:
        return  # nobody holds it until an attachment says so
    for name in DOCUMENT_ATTRIBUTES:
        old, new = _document(change.before, name), _document(change.after, name)
        if change.after.unknown.get(name) is True:
            # On a new bucket, key or queue this is only the default that AWS will fill in.
            if change.before or change.type.endswith("_policy"):
                yield Finding("unknown", change.address, "has a policy document that is known only after apply")
        elif not same_meaning(old, new):
            yield Finding("change", change.address, "changes a policy document")


def _document(values: Values | None, name: str) -> str:
    """Lifecycle and scaling policies use the same attribute names, but have no statements."""
    value = values.known.get(name) if values else None
    return value if isinstance(value, str) and '"Statement"' in value else ""


def _without_tags(values: Values) -> dict[str, object]:
    return {name: value for name, value in values.known.items() if name not in ("tags", "tags_all")}
