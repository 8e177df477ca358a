"""`aws_iam_policy_attachment` becomes one attachment for each principal, and a `removed` block.

https://github.com/hashicorp/terraform-provider-aws/blob/main/website/docs/r/iam_policy_attachment.html.markdown
"""

from collections.abc import Iterator, Sequence

from .. import hcl
from ..terraform.code import is_null, parsed
from ..terraform.files import Declaration
from ..terraform.module import Module
from ..terraform.names import free_names
from ..terraform.pins import OPENTOFU, TERRAFORM, Need
from ..terraform.references import attributes_within
from .attachment_references import PRINCIPALS, rewire_attachment
from .holds import Held
from .members import Member, members
from .repetition import Instances
from .resources import NewResource, Remarks, Setting, with_comments
from .role import ignored_changes_hold
from .site import Change, Item, Rule, Site

OLD_TYPE = "aws_iam_policy_attachment"
_ARGUMENTS = {"name", "policy_arn", *PRINCIPALS, "count", "for_each", "provider", "depends_on"}
_REMOVED = """\
# Forgets the old resource without detaching the policy. Keep this block.
removed {{
  from = {}

  lifecycle {{
    destroy = false
  }}
}}"""


def find(module: Module) -> Iterator[tuple[Declaration, Sequence[Item]]]:
    return ((declaration, []) for declaration in module.resources(OLD_TYPE))


def migrate(site: Site) -> Change:
    block = site.declaration.block
    arn = site.setting("policy_arn")
    if unknown := [item.name for item in block.attributes if item.name not in _ARGUMENTS]:
        raise Held("invalid", f"{unknown[0]} is not an argument of {OLD_TYPE}")
    if not arn or is_null(parsed(arn.code)):
        raise Held("invalid", "policy_arn is missing")
    resources: list[NewResource] = []
    for argument, noun in PRINCIPALS.items():
        attribute = block.attribute(argument)
        found = members(site, attribute.value, noun, allow_overlap=True) if attribute else []
        for member in found:
            assert attribute
            resource = _attachment(site, attribute, member, arn, is_alone=len(found) == 1, is_first=member is found[0])
            resources.append(_with_meta_arguments(site, resource, keeps_remarks=not resources))
            arn = arn._replace(remarks=Remarks())
    ignored = [
        a for a, noun in PRINCIPALS.items() if site.ignores(a) and any(r.arguments[0].name == noun for r in resources)
    ]
    ignored += ["policy_arn"] * (site.ignores("policy_arn") and bool(resources))
    comments = hcl.comments(site.declaration.text)
    homeless = "" if resources else "".join(f"{comment.text}\n" for comment in comments)
    rewiring, waiters = rewire_attachment(site, resources)
    return Change(
        resources=_with_provisioners(site, with_comments(resources, comments) if resources else []),
        trailer=[homeless + _REMOVED.format(site.address)],
        waiters=waiters,
        rewiring=rewiring,
        needs_import=ignored_changes_hold(ignored[0]) if ignored else _provisioner_hold(site),
    )


def _attachment(
    site: Site, attribute: hcl.Attribute, member: Member, arn: Setting, is_alone: bool, is_first: bool
) -> NewResource:
    noun = PRINCIPALS[attribute.name]
    type = f"aws_iam_{noun}_policy_attachment"
    of_list = site.remarks(attribute) if is_first else Remarks()
    own = site.remarks(member.origin) if member.origin.end < attribute.end else Remarks()
    principal = Setting(noun, member.code, Remarks(of_list.above + own.above, own.beside or of_list.beside))
    ignored = [name for name, old in ((noun, attribute.name), ("policy_arn", "policy_arn")) if site.ignores(old)]
    return NewResource(
        type,
        site.labels.claim(type, site.label, member.hint, prefer_base=is_alone),
        Instances(site.outer, member.guards, member.loop),
        (principal, arn),
        member.origin.start,
        lifecycle=(f"ignore_changes = [{', '.join(ignored)}]",) * bool(ignored),
    )


def _with_meta_arguments(site: Site, resource: NewResource, keeps_remarks: bool) -> NewResource:
    def carried(name: str) -> Setting | None:
        setting = site.setting(name)
        return setting if keeps_remarks or not setting else setting._replace(remarks=Remarks())

    lifecycle = [
        _movable(site, resource, item)
        for block in site.declaration.block.blocks("lifecycle")
        for item in block.items
        if not (isinstance(item, hcl.Attribute) and item.name in ("ignore_changes", "enabled"))
    ]
    repetition = carried("count") or carried("for_each")
    others = [block for block in site.declaration.block.blocks() if block.type != "lifecycle"]
    return resource._replace(
        provider=carried("provider"),
        depends_on=carried("depends_on"),
        lifecycle=(*resource.lifecycle, *lifecycle),
        blocks=tuple(_movable(site, resource, block) for block in others),
        repetition_remarks=repetition.remarks if repetition else Remarks(),
    )


def _movable(site: Site, resource: NewResource, item: Item) -> str:
    """The code of a condition or a provisioner, if it means the same in the new resource."""
    for attribute in attributes_within(item):
        for name, use in free_names(attribute.value):
            reads_old = name == "self" and not use.code.startswith("self.policy_arn")
            if reads_old or (name in ("each", "count") and not resource.instances.mirrors_outer):
                raise Held(
                    "side-effects", f"`{use.code}` in a nested block would mean something else in the new resource"
                )
    return item.code


def _with_provisioners(site: Site, resources: list[NewResource]) -> list[NewResource]:
    if site.declaration.block.blocks("provisioner") and not (
        len(resources) == 1 and resources[0].instances.mirrors_outer
    ):
        raise Held("side-effects", "its provisioner would not run once, but once for each principal")
    return resources


def _provisioner_hold(site: Site) -> Held | None:
    has_provisioner = site.declaration.block.blocks("provisioner")
    return (
        Held("side-effects", "its provisioner would run again when the new resource adopts the grant")
        if has_provisioner
        else None
    )


RULE = Rule("policy-attachment", (Need(TERRAFORM, (1, 7)), Need(OPENTOFU, (1, 10))), find, migrate)
