"""`aws_iam_policy_attachment` becomes one attachment for each principal, and a `removed` block.

https://github.com/hashicorp/terraform-provider-aws/blob/main/website/docs/r/iam_policy_attachment.html.markdown
"""

from collections.abc import Iterator, Sequence

from .. import hcl
from ..expressions import Code, attributes_within, free_names, is_null, is_true, references, step_name
from ..holds import Held, Risk
from ..iam.catalog import MANAGED_POLICY, PRINCIPAL_LISTS, PRINCIPAL_TYPES, grant_type
from ..iam.fights import fights_of
from ..iam.grants import Grant
from ..iam.names import Unknown, names_of
from ..migration import Argument, Comments, Instances, Migration, NewResource
from ..splitting import (
    Construct,
    Element,
    attachments_alike,
    is_reusable,
    late_value_risk,
    redirect_attachment,
    split_list,
)
from ..terraform.analysis import readers, upstream
from ..terraform.reading import BlockItem, Declaration


def migrate(construct: Construct) -> Migration:
    """A standalone attachment for each principal or loop of principals. The old resource is forgotten."""
    construct.require_known_arguments()
    arn = construct.argument("policy_arn")
    if not arn or is_null(arn.code.tree):
        raise Held("invalid", "policy_arn is missing")
    found = fights_of(construct.codebase, construct.module, construct.declaration)
    fights = [fight for fight in found if not fight.is_dormant]
    resources, reused, risks = _attachments(construct, arn)
    awaited = _awaited_by_name(construct)
    return Migration(
        construct.declaration,
        dropped=(),
        resources=[new._replace(may_be_missing=any(fight.is_lost for fight in fights)) for new in resources],
        dependencies={new.address: awaited for new in resources if awaited},
        redirect=redirect_attachment(construct, resources, reused),
        waiters=readers(construct.module, construct.address),
        notes=construct.fight_notes(fights),
        risks=[*_ignored_changes_risks(construct, resources), *risks, *_lifecycle_risks(construct, resources)],
    )


def _attachments(construct: Construct, arn: Argument) -> tuple[list[NewResource], list[Declaration], list[Risk]]:
    """Gives the new attachments of `arn`, the existing ones that stand in for others, and the risks."""
    resources, reused, risks = list[NewResource](), list[Declaration](), list[Risk]()
    for attribute in filter(None, map(construct.declaration.block.attribute, PRINCIPAL_LISTS)):
        noun = PRINCIPAL_LISTS[attribute.name]
        elements, list_risks, _ = split_list(construct, attribute.value, noun)
        risks += list_risks
        for element in elements:
            principal = construct.values_in(element.loop).scoped(element.code)
            alike = attachments_alike(construct, Grant(noun, principal, construct.values.scoped(arn.code)))
            if not element.loop and (same := next(filter(is_reusable, alike), None)):
                reused.append(same.second.block)
                continue
            risks += _element_risks(construct, element, arn.code, [comparison.second.block for comparison in alike])
            resource = _new_attachment(construct, attribute, element, elements, arn)
            resources.append(_with_meta_arguments(construct, resource, keeps_comments=not resources))
            arn = arn._replace(comments=arn.comments.for_scanners)
    return resources, reused, risks


def _element_risks(construct: Construct, element: Element, arn: Code, alike: Sequence[Declaration]) -> Iterator[Risk]:
    """The risks of one new attachment. `alike` are the module's others that may give the same grant."""
    for other in alike:
        yield Risk("shared-grant", f"{other.address} may attach the same policy to the same principal")
    risk = late_value_risk(construct, element.code, element.loop)
    if risk and not late_value_risk(construct, arn):  # An ARN that is read late replaced the old resource too.
        yield risk


def _awaited_by_name(construct: Construct) -> list[str]:
    """The principals and policies that only the attachment's `name` refers to.

    The new resources have no `name`, so they need a `depends_on` to keep waiting for these.
    """
    module, name = construct.module, construct.declaration.value("name")
    read = upstream(module, (reference.address for reference in references(name))) if name else set()
    awaited = {address for address in read if address.partition(".")[0] in (*PRINCIPAL_TYPES, MANAGED_POLICY)}
    if not awaited:
        return []
    kept = (item for item in construct.declaration.block.attributes if item.name != "name")
    return sorted(
        awaited - upstream(module, (reference.address for item in kept for reference in references(item.value)))
    )


def _new_attachment(
    construct: Construct, attribute: hcl.Attribute, element: Element, elements: list[Element], arn: Argument
) -> NewResource:
    """The standalone attachment for one of the `elements` that a list of principals was split into."""
    noun = PRINCIPAL_LISTS[attribute.name]
    type = grant_type(noun)
    of_list = construct.comments(attribute)
    of_list = of_list if element is elements[0] else of_list.for_scanners
    own = element.comments
    principal = Argument(noun, element.code, Comments(of_list.above + own.above, own.beside or of_list.beside))
    ignored = [name for name, old in ((noun, attribute.name), ("policy_arn", "policy_arn")) if construct.ignores(old)]
    return NewResource(
        type,
        construct.labels.claim(
            type.name, construct.label, element.hint, prefer_base=len(elements) == 1, has_siblings=len(elements) > 1
        ),
        Instances(construct.repetition, element.conditions, element.loop),
        (principal, arn),
        element.origin,
        lifecycle=(f"ignore_changes = [{', '.join(ignored)}]",) if ignored else (),
    )


def _with_meta_arguments(construct: Construct, resource: NewResource, keeps_comments: bool) -> NewResource:
    """The new resource with the old one's `provider`, `depends_on`, `lifecycle` and provisioners. Raises Held."""

    def carried(name: str) -> Argument | None:
        argument = construct.argument(name)
        return argument if keeps_comments or not argument else argument._replace(comments=Comments())

    lifecycle = [
        _movable(resource, item)
        for block in construct.declaration.block.blocks("lifecycle")
        for item in block.items
        if not (isinstance(item, hcl.Attribute) and item.name in ("ignore_changes", "enabled"))
    ]
    repetition = carried("count") or carried("for_each")
    others = [block for block in construct.declaration.block.blocks() if block.type != "lifecycle"]
    return construct.with_provider(resource, keeps_comments)._replace(
        depends_on=carried("depends_on"),
        lifecycle=(*resource.lifecycle, *lifecycle),
        blocks=tuple(_movable(resource, block) for block in others),
        repetition_comments=repetition.comments if repetition else Comments(),
    )


def _movable(resource: NewResource, item: BlockItem) -> str:
    """The code of a condition or a provisioner. Raises Held if it would mean something else in the new resource."""
    for attribute in attributes_within(item):
        for name, use in free_names(attribute.value):
            first = use.steps[0] if isinstance(use, hcl.Traversal) else None
            reads_old = name == "self" and not (first and step_name(first) == "policy_arn")
            if reads_old or (name in ("each", "count") and not resource.instances.repeats_like_old):
                reason = f"`{use.code}` in a nested block would mean something else in the new resource"
                raise Held("side-effects", reason)
    return item.code


def _ignored_changes_risks(construct: Construct, resources: Sequence[NewResource]) -> list[Risk]:
    granted = {resource.type.principal for resource in resources}
    lists = [name for name, noun in PRINCIPAL_LISTS.items() if noun in granted]
    return construct.ignored_changes_risks(*lists, "policy_arn") if lists else []


def _lifecycle_risks(construct: Construct, resources: Sequence[NewResource]) -> Iterator[Risk]:
    """How a provisioner or a `lifecycle` setting would act differently in the new resources. Raises Held."""
    is_one_for_one = len(resources) == 1 and resources[0].instances.repeats_like_old
    if construct.declaration.block.blocks("provisioner"):
        if not is_one_for_one:
            raise Held("side-effects", "its provisioner would not run once, but once for each principal")
        reason = "its provisioner would run again when the new resource adopts the grant"
        yield Risk("side-effects", reason, only_if_adopting=True)
    if construct.is_kept and not all(resource.instances.repeats_like_old for resource in resources):
        yield Risk("side-effects", "with `destroy = false`, a principal that leaves the list would keep the policy")
    if is_true(construct.declaration.lifecycle_value("prevent_destroy")) and any(
        not resource.instances.repeats_like_old or _is_chosen_by_input(construct, resource.arguments[0].code)
        for resource in resources
    ):
        reason = "with `prevent_destroy`, a plan would fail when a principal leaves the list"
        yield Risk("side-effects", reason, remedy="Remove `prevent_destroy`, then run again.")
    if not any(resource.instances.repeats_like_old for resource in resources) and _checks_its_principals(construct):
        yield Risk("side-effects", "its condition on the principals would not be checked once there are none")


def _is_chosen_by_input(construct: Construct, principal: Code) -> bool:
    names = names_of(construct.codebase, construct.values.scoped(principal), after_edits=True)
    return any(isinstance(name, Unknown) for name in names)


def _checks_its_principals(construct: Construct) -> bool:
    """Whether a precondition or postcondition reads something that a principal list reads too."""
    block = construct.declaration.block
    checks = (check for lifecycle in block.blocks("lifecycle") for check in lifecycle.blocks())
    checked = {
        reference.address
        for check in checks
        if (test := check.attribute("condition"))
        for reference in references(test)
    }
    lists = filter(None, map(block.attribute, PRINCIPAL_LISTS))
    return any(reference.address in checked for attribute in lists for reference in references(attribute))
