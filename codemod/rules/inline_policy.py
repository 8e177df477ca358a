"""`inline_policy` becomes `aws_iam_role_policy` and `aws_iam_role_policies_exclusive`.

https://registry.terraform.io/providers/hashicorp/aws/latest/docs/resources/iam_role#inline_policy
"""

from collections.abc import Iterator, Sequence

from .. import hcl
from ..terraform.code import any_of, is_null, parsed, text_of
from ..terraform.files import Declaration
from ..terraform.module import Module
from ..terraform.pins import Need
from .dynamic import Unrolled, unroll
from .holds import Held
from .keys import keyed_loop
from .labels import hint_for
from .repetition import Guard
from .role import Exclusivity, Grant, Kind, split_role
from .site import Change, Item, Rule, Site

INLINE = Kind(
    argument="inline_policy",
    grant_type="aws_iam_role_policy",
    grant_attribute="name",
    exclusive_type="aws_iam_role_policies_exclusive",
    exclusive_attribute="policy_names",
    sibling_types=("aws_iam_role_policy",),
)


def find(module: Module) -> Iterator[tuple[Declaration, Sequence[Item]]]:
    for role in module.blocks("resource", INLINE.argument):
        if role.resource_type == "aws_iam_role" and (items := [item for item in role.block.items if _is_inline(item)]):
            yield role, items


def _is_inline(item: Item) -> bool:
    if isinstance(item, hcl.Attribute):
        return item.name == INLINE.argument
    return item.type == INLINE.argument or (item.type == "dynamic" and item.labels == (INLINE.argument,))


def migrate(site: Site) -> Change:
    blocks = [unroll(site, item, ("name", "policy")) for item in site.items]
    grants = [grant for block in blocks if (grant := _grant(site, block))]
    # A dynamic block with no iterations leaves the role's policies unmanaged.
    presences = [block.presence for block in blocks if block.presence]
    if len(presences) < len(blocks):
        return split_role(site, INLINE, grants, Exclusivity())
    stated = [presence for presence in presences if presence.code != "false"]
    guard = Guard(any_of([each.code for each in stated]), all(each.cannot_fail for each in stated)) if stated else None
    return split_role(site, INLINE, grants, guard and Exclusivity((guard,)))


def _grant(site: Site, block: Unrolled) -> Grant | None:
    name, policy = block.settings.get("name"), block.settings.get("policy")
    if policy and not name and not _is_blank(policy.code):
        raise Held(
            "unnamed-policy", "an inline policy without a name grants nothing today, but a resource would grant it"
        )
    if not name or not policy or _is_blank(name.code) or _is_blank(policy.code):
        return None
    if block.presence and block.presence.code == "false":
        return None
    grant = Grant((name, policy), hint_for(name.code), block.origin, above=block.above)
    if not block.iteration:
        guards = [block.presence] if block.presence else []
        guards += site.blank_guards(name.code, guards, null_grants=True)
        guards += site.blank_guards(policy.code, guards)
        return grant._replace(guards=tuple(guards))
    collection, key_name, value_name = block.iteration
    loop = keyed_loop(site, collection, key_name, value_name, name.code)
    inner = site.knowledge.looping(key_name, value_name, collection)
    # A null key is an error by itself.
    filters = site.blank_guards(name.code, [], inner, null_grants=loop.identity != name.code)
    filters += site.blank_guards(policy.code, filters, inner)
    return grant._replace(loop=loop._replace(filters=tuple(filters)), hint=grant.hint or hint_for(collection))


def _is_blank(code: str) -> bool:
    return is_null(parsed(code)) or text_of(parsed(code)) == ""


RULE = Rule("inline-policy", (Need("aws", (5, 68)),), find, migrate)
