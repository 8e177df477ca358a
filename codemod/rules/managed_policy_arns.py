"""`managed_policy_arns` becomes `aws_iam_role_policy_attachment` and `aws_iam_role_policy_attachments_exclusive`.

https://github.com/hashicorp/terraform-provider-aws/blob/main/website/docs/r/iam_role.html.markdown
"""

from collections.abc import Iterator, Sequence

from .. import hcl
from ..terraform.code import code_of, fingerprint, is_null, operand, optional_value, parsed
from ..terraform.doubt import Doubt
from ..terraform.files import Declaration
from ..terraform.module import Module
from ..terraform.pins import Need
from ..terraform.references import Reference, references
from ..terraform.tracing import NULL
from .holds import Held
from .members import Member, clean_list, members
from .repetition import Guard
from .resources import Remarks, Setting
from .role import Exclusivity, Grant, Kind, split_role, standalone_grants
from .site import Change, Item, Rule, Site

MANAGED = Kind(
    argument="managed_policy_arns",
    grant_type="aws_iam_role_policy_attachment",
    grant_attribute="policy_arn",
    exclusive_type="aws_iam_role_policy_attachments_exclusive",
    exclusive_attribute="policy_arns",
    sibling_types=("aws_iam_role_policy_attachment", "aws_iam_policy_attachment"),
)


def find(module: Module) -> Iterator[tuple[Declaration, Sequence[Item]]]:
    for role in module.blocks("resource", MANAGED.argument):
        if role.resource_type == "aws_iam_role" and (attribute := role.block.attribute(MANAGED.argument)):
            yield role, [attribute]


def migrate(site: Site) -> Change:
    (attribute,) = site.items
    assert isinstance(attribute, hcl.Attribute)
    if is_null(attribute.value):
        return split_role(site, MANAGED, [], None)
    try:
        found = members(site, attribute.value, "arn", allow_overlap=False)
    except Held:
        if site.ignores(MANAGED.argument):
            raise
        return _exclusive_alone(site, attribute)
    if site.assumed and not site.ignores(MANAGED.argument):
        return _exclusive_alone(site, attribute)
    twins = _standalone_twins(site)
    granted_by = {member: twins.get(fingerprint(parsed(member.code))) for member in found if not member.loop}
    grants = [_grant(site, member) for member in found if not granted_by.get(member)]
    remarks = site.remarks(attribute)
    if grants:
        grants[0] = grants[0]._replace(above=remarks.above + grants[0].above)
        remarks = remarks._replace(above=())
    exclusivity = Exclusivity(_unless_null(site, attribute.value)[0], remarks=remarks)
    return split_role(site, MANAGED, grants, exclusivity, list(filter(None, granted_by.values())))


def _grant(site: Site, member: Member) -> Grant:
    (attribute,) = site.items
    # What follows the last element of a one-line list is the argument's comment, not the element's.
    remarks = site.remarks(member.origin) if member.origin.end < attribute.end else Remarks()
    setting = Setting("policy_arn", member.code, remarks._replace(above=()))
    return Grant((setting,), member.hint, member.origin.start, member.guards, member.loop, remarks.above)


def _standalone_twins(site: Site) -> dict[str, str]:
    """Attachments that always give this role an ARN. A second resource for it would detach it when either goes."""
    if site.outer.argument or site.ignores(MANAGED.argument):
        return {}
    return {
        fingerprint(arn): grant.address
        for grant, is_certain in standalone_grants(site, MANAGED)
        if is_certain and grant.resource_type == MANAGED.grant_type and not site.module.overrides(grant.address)
        if {item.name for item in grant.block.attributes} <= {"role", "policy_arn", "provider"}
        # One that reaches the role through something else could close a cycle with what is to wait for it.
        if (role := grant.value("role")) and fingerprint(role) in (f"{site.address}.id", f"{site.address}.name")
        if not grant.block.blocks() and (arn := grant.value("policy_arn"))
    }


def _exclusive_alone(site: Site, attribute: hcl.Attribute) -> Change:
    """The exclusive resource attaches what is missing and takes unknown values, so it needs no keys."""
    guards, arns = _unless_null(site, attribute.value)
    site.assumed.clear()  # Whether a list is null is known even when its elements are not.
    # Destroying the exclusive resource detaches nothing, so the role must go before its policies can.
    needs = [
        _dependency(reference) for reference in references(attribute.value) if _can_hold_resources(site, reference)
    ]
    own_list = clean_list(site, arns)
    exclusivity = Exclusivity(guards, own_list, tuple(dict.fromkeys(needs)), site.remarks(attribute))
    return split_role(site, MANAGED, [], exclusivity)


def _can_hold_resources(site: Site, reference: Reference) -> bool:
    if reference.address.startswith("var."):
        declared = site.module.argument(reference.address, "type")
        return not site.repository.is_root(site.module.folder) and not (declared and declared.code == "bool")
    return not reference.address.startswith("data.") or bool(site.knowledge.doubt(reference.node.code) & Doubt.UNKNOWN)


def _dependency(reference: Reference) -> str:
    """Waiting for a whole module, rather than for its output, could close a cycle."""
    first = next(iter(reference.steps), None)
    is_output = reference.address.startswith("module.") and isinstance(first, hcl.GetAttr)
    return f"{reference.address}.{reference.attribute}" if is_output else reference.address


def _unless_null(site: Site, value: hcl.Expression) -> tuple[tuple[Guard, ...], str]:
    """Null leaves the role's policies unmanaged. Gives the guards for that, and the list while they hold."""
    if optional := optional_value(value, is_null):
        condition, arm = optional
        guards, arns = _unless_null(site, arm)
        return (site.guard(condition), *guards), arns
    code = code_of(value)
    knowledge = site.knowledge
    test = f"{operand(code)} != null"
    if knowledge.is_blank_at_times(code, NULL) or (knowledge.can_be(code, NULL) and knowledge.is_keyable(test)):
        return (site.guard(test),), code
    return (), code


RULE = Rule("managed-policy-arns", (Need("aws", (5, 72)),), find, migrate)
