"""`managed_policy_arns` becomes `aws_iam_role_policy_attachment` and `aws_iam_role_policy_attachments_exclusive`.

https://github.com/hashicorp/terraform-provider-aws/blob/main/website/docs/r/iam_role.html.markdown
"""

from collections.abc import Iterator, Sequence

from .. import hcl
from ..expressions import (
    Code,
    Reference,
    descendants,
    is_managed,
    is_null,
    is_true,
    operand,
    optional_value,
    references,
    text_of,
)
from ..graphs import reachable
from ..holds import Held, Risk
from ..iam.catalog import FORCE_DETACH, MANAGED_POLICY_ARNS
from ..iam.names import ResourceName, names_of
from ..iam.sameness import spellings_of
from ..migration import Argument, Comments, Condition, Migration, plan_needs_of
from ..splitting import (
    Construct,
    Element,
    Exclusivity,
    clean_list,
    condition,
    late_value_risk,
    split_list,
    split_role,
    without_standalone_grants,
)
from ..terraform.analysis import NULL, Uncertainty, dependencies
from ..terraform.reading import Declaration

_CREATE_FIRST = "create_before_destroy"
_WHY_FORCE_DETACH = (
    "# Destroying the exclusive resource detaches nothing, so the role must.",
    "# Only a destroy without a refresh needs this, so existing roles ignore it.",
)


def migrate(construct: Construct) -> Migration:
    """An attachment for each ARN and an exclusive list of them or, where attachments are unsafe, that list alone."""
    (attribute,) = construct.items
    if not isinstance(attribute, hcl.Attribute):
        raise Held("invalid", "managed_policy_arns is written as a block, but it is an argument")
    if is_null(attribute.value):
        return split_role(construct, MANAGED_POLICY_ARNS, [], None)
    presence, arns = _unless_null(construct, attribute.value)
    elements, overlap_risks, is_partly_keyed = split_list(construct, attribute.value, "arn")
    elements, reused, reuse_risks = without_standalone_grants(construct, MANAGED_POLICY_ARNS, elements)
    risks = [*overlap_risks, *reuse_risks, *_attachment_risks(construct, elements)]
    may_be_exclusive = construct.wants_exclusive and not construct.ignores(MANAGED_POLICY_ARNS.name)
    uncertain = (_is_uncertain(construct, element) for element in elements)
    if may_be_exclusive and (risks or is_partly_keyed or any(uncertain)):
        return _exclusive_alone(construct, attribute, presence, arns)
    comments = construct.comments(attribute)
    exclusivity = Exclusivity(presence, comments=comments._replace(above=()) if elements else comments)
    return split_role(construct, MANAGED_POLICY_ARNS, _commented(elements, comments), exclusivity, reused, risks)


def _unless_null(construct: Construct, value: hcl.Expression) -> tuple[tuple[Condition, ...], Code]:
    """The conditions under which the list is not null, and the list while they hold.

    A null list leaves the role's policies unmanaged, so the exclusive resource exists only under these conditions.
    """
    if optional := optional_value(value, is_null):
        test, arm = optional
        conditions, arns = _unless_null(construct, arm.tree)
        return (condition(construct.values, test), *conditions), arns
    code = Code.of(value)
    values = construct.values
    test = Code(f"{operand(code)} != null")
    if values.is_blank_at_times(code, NULL) or (values.can_be(code, NULL) and values.is_keyable(test)):
        return (condition(construct.values, test),), code
    return (), code


def _commented(elements: Sequence[Element], of_list: Comments) -> list[Element]:
    """Hands the list's comments to its elements: the first gets those above it, and all get those for scanners."""
    commented: list[Element] = []
    for element in elements:
        above = (of_list.for_scanners if commented else of_list).above + element.comments.above
        beside = element.comments.beside or of_list.for_scanners.beside
        commented.append(element._replace(comments=Comments(beside=beside), above=above))
    return commented


# Where attachments are unsafe


def _is_uncertain(construct: Construct, element: Element) -> bool:
    """Whether a plan may not know the element's `count` or `for_each`, or a caller may make its ARN unknown."""
    is_assumed = construct.values_in(element.loop).uncertainty(element.code) & Uncertainty.ASSUMED
    return bool(is_assumed or plan_needs_of(element.conditions, element.loop))


def _attachment_risks(construct: Construct, elements: Sequence[Element]) -> Iterator[Risk]:
    """How an attachment for each element could leave a gap that the argument did not."""
    yield from filter(None, (late_value_risk(construct, element.code, element.loop) for element in elements))
    for policy in (policy for element in elements for policy in _created_first(construct, element)):
        reason = f"{policy} is replaced under `create_before_destroy`, but an attachment would let go of it first"
        yield Risk("side-effects", reason, remedy="Give the role `create_before_destroy` too, then run again.")


def _created_first(construct: Construct, element: Element) -> list[str]:
    """The element's policies that are replaced under `create_before_destroy`, their own or one that they inherit.

    The argument kept such a policy until its successor was there. A standalone attachment would let go of it first,
    unless it has the setting too, which it gets from the role.
    """
    if is_true(construct.declaration.lifecycle_value(_CREATE_FIRST)):
        return []
    names = names_of(construct.codebase, construct.values_in(element.loop).scoped(element.code))
    policies = (spelling.name for spelling in spellings_of(names) if isinstance(spelling.name, ResourceName))
    return sorted(policy.address for policy in policies if _is_created_first(construct, policy))


def _is_created_first(construct: Construct, policy: ResourceName) -> bool:
    is_here = policy.folder == construct.module.folder
    module = construct.module if is_here else construct.codebase.module(policy.folder)
    if not any(file.has(_CREATE_FIRST) for file in module.files):
        return False

    def users(block: Declaration) -> list[Declaration]:
        found = (user for address in module.addresses_in(block) for user in module.mentions(address))
        # What uses the role will wait for its grants, and so hands the setting to them.
        return [user for user in found if not (is_here and user.address == construct.address)]

    blocks = reachable(filter(None, [module.declared(policy.address)]), users)
    return any(is_true(block.lifecycle_value(_CREATE_FIRST)) for block in blocks)


# The exclusive resource alone


def _exclusive_alone(
    construct: Construct, attribute: hcl.Attribute, presence: tuple[Condition, ...], arns: Code
) -> Migration:
    """Migrates `managed_policy_arns` to the exclusive resource alone, with no standalone attachments.

    That resource takes a set, attaches what is missing and accepts unknown values, as the argument did. But destroying
    it detaches nothing. So the role must detach the policies itself, and must be destroyed before they are.
    """
    exclusivity = Exclusivity(presence, clean_list(construct.values, arns), construct.comments(attribute))
    migration = split_role(construct, MANAGED_POLICY_ARNS, [], exclusivity)
    sources = [_dependency(read) for read in _passed_on(attribute.value) if _can_hold_resources(construct, read)]
    migration = migration._replace(dependencies={construct.address: sources, **migration.dependencies})
    if (forced := construct.declaration.value(FORCE_DETACH)) and forced.code != "false":
        return migration
    setting = Argument(FORCE_DETACH, Code("true"), Comments(_WHY_FORCE_DETACH))
    return migration._replace(settings={construct.address: setting})


def _passed_on(value: hcl.Expression) -> list[Reference]:
    """What the value reads, except for variables that only choose a branch or complete an AWS-managed policy's ARN."""
    tests = [node.condition for node in descendants(value) if isinstance(node, hcl.Conditional)]
    of_aws = [
        node for node in descendants(value) if isinstance(node, hcl.Template) and ":iam::aws:policy/" in node.code
    ]
    idle = {
        read.node.start for node in (*tests, *of_aws) for read in references(node) if read.address.startswith("var.")
    }
    return [read for read in references(value) if read.node.start not in idle]


def _can_hold_resources(construct: Construct, reference: Reference) -> bool:
    """Whether the value may come from a policy that the same configuration creates."""

    def behind(address: str) -> list[str]:
        value = construct.module.local_value(address)
        return [read.address for read in (_passed_on(value) if value else dependencies(construct.module, address))]

    for address in reachable([reference.address], behind):
        declared = construct.module.argument(address, "type")
        is_passed_in = address.startswith("var.") and not construct.codebase.is_root(construct.module.folder)
        is_created = address.startswith("module.") or (is_managed(address) and construct.module.declared(address))
        if is_created or (is_passed_in and not (declared and declared.code == "bool")):
            return True
    return False


def _dependency(reference: Reference) -> str:
    """The `depends_on` entry for a reference.

    For a module it names the output if it can, since waiting for the whole module could close a cycle.
    """
    match reference.steps if reference.address.startswith("module.") else ():
        case (hcl.GetAttr() as output, *_):
            return reference.address + output.code
        case (hcl.Index(key=key) as index, hcl.GetAttr() as output, *_) if isinstance(key, hcl.Literal) or text_of(key):
            return reference.address + index.code + output.code
    return reference.address
