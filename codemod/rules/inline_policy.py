"""`inline_policy` becomes `aws_iam_role_policy` and `aws_iam_role_policies_exclusive`.

https://github.com/hashicorp/terraform-provider-aws/blob/main/website/docs/r/iam_role.html.markdown
"""

from collections.abc import Iterator, Sequence

from .. import hcl
from ..terraform.code import embedded, fingerprint, is_blank, parsed
from ..terraform.compose import branch
from ..terraform.doubt import Doubt
from ..terraform.files import Declaration
from ..terraform.module import Module
from ..terraform.pins import Need
from ..terraform.tracing import NULL
from .dynamic import NEVER, Unrolled, unroll
from .holds import Held
from .keys import keyed_loop
from .labels import hint_for
from .repetition import all_of, any_of
from .role import Exclusivity, Grant, Kind, split_role
from .site import Change, Item, Rule, Site, brief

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
    blocks = [block for block in blocks if block.presence != NEVER]
    grants = _merged([grant for block in blocks if (grant := _grant(site, block))])
    # A dynamic block with no iterations leaves the role's policies unmanaged.
    return split_role(
        site, INLINE, grants, Exclusivity(any_of([block.presence for block in blocks])) if blocks else None
    )


def _grant(site: Site, block: Unrolled) -> Grant | None:
    name, policy = block.settings.get("name"), block.settings.get("policy")
    if not policy or is_blank(parsed(policy.code)) or (name and is_blank(parsed(name.code))):
        return None
    if not name:
        reason = "an inline policy without a name grants nothing today, but a resource would grant it"
        raise Held("unnamed-policy", reason)
    knowledge, guards = site.knowledge, block.presence
    if block.iteration:
        collection, key_name, value_name = block.iteration
        knowledge, guards = knowledge.looping(key_name, value_name, collection), ()
    # A resource with a null name is granted under a generated one. Callers pass null to mean "not set".
    may_be_null = not block.iteration and knowledge.can_be(name.code, NULL)
    suspected = (NULL,) * (may_be_null and knowledge.doubt(name.code) == Doubt.ASSUMED)
    name_code, guards = site.unless_blank(name.code, guards, knowledge, suspected, is_name=True)
    first = len(guards)
    policy_code, guards = site.unless_blank(policy.code, guards, knowledge)
    if block.iteration:  # The old block evaluated the policy whatever the name was.
        guards = tuple(g._replace(cannot_fail=True) if index == first else g for index, g in enumerate(guards))
    settings = name._replace(code=name_code), policy._replace(code=policy_code)
    grant = Grant(settings, hint_for(name_code), block.origin, guards, above=block.above)
    if not block.iteration:
        return grant
    loop = keyed_loop(site, collection, key_name, value_name, name_code, guards, policy_code)
    return grant._replace(guards=(), loop=loop, hint=grant.hint or hint_for(collection))


def _merged(grants: Sequence[Grant]) -> list[Grant]:
    """Blocks that take turns under one name share a resource. With two, one could delete what the other just put."""
    by_name: dict[object, Grant] = {}
    for grant in grants:
        name, policy = grant.settings
        key = grant.origin if grant.loop else fingerprint(parsed(name.code))
        if first := by_name.get(key):
            kept, code = first.settings[1], first.settings[1].code
            if fingerprint(parsed(code)) != fingerprint(parsed(policy.code)):
                if not first.guards or not grant.guards:
                    raise Held(
                        "duplicate-name", f"two inline policies are named {brief(name.code)}, and either may win"
                    )
                code = f"{branch(all_of(first.guards))} ? {branch(code)} : {embedded(policy.code)}"
            settings = first.settings[0], kept._replace(code=code)
            grant = first._replace(settings=settings, guards=any_of([first.guards, grant.guards]))
        by_name[key] = grant
    return list(by_name.values())


RULE = Rule("inline-policy", (Need("aws", (5, 68)),), find, migrate)
