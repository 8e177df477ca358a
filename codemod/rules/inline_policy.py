"""`inline_policy` becomes `aws_iam_role_policy` and `aws_iam_role_policies_exclusive`.

https://github.com/hashicorp/terraform-provider-aws/blob/main/website/docs/r/iam_role.html.markdown
"""

from collections.abc import Sequence
from typing import NamedTuple

from .. import hcl
from ..expressions import (
    Code,
    bracketed,
    embedded,
    fingerprint,
    fresh_name,
    is_blank,
    is_empty_collection,
    is_filled_literal,
    iterator_of,
    key_and_value,
    map_of,
    operand,
    optional_value,
    substitute,
    text_of,
    unwrap,
)
from ..holds import Held, Risk
from ..iam.catalog import INLINE_POLICY
from ..migration import (
    Argument,
    Condition,
    Iteration,
    Loop,
    Migration,
    PlanNeed,
    all_of,
    any_of,
    as_map,
    gated,
    hint_for,
    plan_needs_of,
)
from ..splitting import (
    Construct,
    Element,
    Exclusivity,
    condition,
    keyed_loop,
    late_value_risk,
    may_overlap,
    needed_by_plan,
    overlapping_groups,
    shared_grant_risk,
    split_role,
    unless_blank,
    without_standalone_grants,
)
from ..terraform.analysis import EMPTY, KEYS, NULL, Input, ScopedValue
from ..terraform.reading import BlockItem

_ZERO = Code("0")


def migrate(construct: Construct) -> Migration:
    """A resource for each policy or loop of policies, and an exclusive list for as long as the role had any block."""
    blocks = [block for item in construct.items if (block := _read(construct, item))]
    policies = _taking_turns([policy for block in blocks if (policy := _policy(construct, block))])
    policies, reused, reuse_risks = without_standalone_grants(construct, INLINE_POLICY, policies)
    policies, overlap_risks = _with_one_owner(construct, policies)
    risks = [*reuse_risks, *overlap_risks, *_late_name_risks(construct, policies)]
    exclusivity = Exclusivity(any_of([block.presence for block in blocks])) if blocks else None
    return split_role(construct, INLINE_POLICY, policies, exclusivity, reused, risks)


# Reading the blocks


class _Block(NamedTuple):
    """A static or dynamic block, read as its arguments and how often they occur."""

    arguments: dict[str, Argument]  # In terms of the iteration, if there is one.
    origin: int
    above: tuple[str, ...]
    presence: tuple[Condition, ...] = ()  # When there is at least one block.
    iteration: Iteration | None = None


def _read(construct: Construct, item: BlockItem) -> _Block | None:
    """Reads one block. None for a dynamic block whose collection is written as empty, which counts for nothing."""
    names = ("name", "policy")
    if isinstance(item, hcl.Attribute):
        raise Held("invalid", f"{item.name} is written as an argument, but it is a block")
    contents = item.blocks("content") if item.type == "dynamic" else [item]
    if len(contents) != 1 or any(isinstance(item, hcl.Block) or item.name not in names for item in contents[0].items):
        raise Held("invalid", f"the block must hold {' and '.join(names)} and nothing else")
    arguments = {name: argument for name in names if (argument := construct.argument(name, contents[0]))}
    comments = [construct.comments(node) for node in (item, item.attribute("for_each")) if node]
    above = tuple(text for comment in comments for text in (*comment.above, comment.beside) if text)
    block = _Block(arguments, item.start, above)
    return _dynamic(construct, item, block) if item.type == "dynamic" else block


def _dynamic(construct: Construct, item: hcl.Block, block: _Block) -> _Block | None:
    """Completes a dynamic block: as one optional block if it has one element at most, or else as a loop."""
    for_each = item.attribute("for_each")
    if for_each is None:
        raise Held("invalid", "the dynamic block has no for_each")
    iterator = iterator_of(item)

    def bound_to(key: Code, value: Code) -> dict[str, Argument]:
        replacements = key_and_value(iterator, key, value)
        return {name: old._replace(code=substitute(old.code, replacements)) for name, old in block.arguments.items()}

    if is_empty_collection(for_each.value):
        return None
    if switch := _switch(unwrap(for_each.value)):
        test, key, value = switch
        presence = (condition(construct.values, test),) if test else ()
        return block._replace(arguments=bound_to(key, value), presence=presence)
    collection = Code.of(for_each.value)
    plan_needs = needed_by_plan(construct.values, collection, (KEYS,))
    others = [collection, *(argument.code for argument in bound_to(_ZERO, _ZERO).values())]
    key_name = fresh_name("key", others)
    value_name = fresh_name(iterator if item.attribute("iterator") else "policy", others)
    key_name = key_name if key_name != value_name else Code(f"{value_name}_key")
    # The key of a set's element is the element.
    arguments = bound_to(value_name if construct.values.kind(collection) == "set" else key_name, value_name)
    test = Code(f"length({collection}) > 0")
    is_filled = Condition(test, construct.values.cannot_fail(test), plan_needs)
    presence = () if is_filled_literal(unwrap(for_each.value)) else (is_filled,)
    return block._replace(arguments=arguments, presence=presence, iteration=Iteration(collection, key_name, value_name))


def _switch(node: hcl.Expression) -> tuple[Code | None, Code, Code] | None:
    """Reads a collection of one element at most, such as `var.on ? [1] : []`. None for any other collection.

    Gives the condition under which it has the element (None if it always does), and that element's key and value.
    """
    if isinstance(node, hcl.Call) and len(node.arguments) == 1:
        argument = unwrap(node.arguments[0])
        if node.name in ("toset", "tolist", "tomap") and (inner := _switch(argument)):
            return (inner[0], inner[2], inner[2]) if node.name == "toset" else inner
        if node.name == "range" and isinstance(argument, hcl.Conditional):
            is_toggle = (argument.if_true.code, argument.if_false.code) == ("1", "0")
            return (Code.of(argument.condition), _ZERO, _ZERO) if is_toggle else None
    if isinstance(node, hcl.Tuple) and len(node.elements) == 1:
        return None, _ZERO, Code.of(node.elements[0])
    if isinstance(node, hcl.Object) and len(node.entries) == 1 and (name := node.entries[0].name) is not None:
        return None, Code(hcl.quote(name)), Code.of(node.entries[0].value)
    if optional := optional_value(node, is_empty_collection):
        inner = _switch(unwrap(optional[1].tree))
        return (optional[0], inner[1], inner[2]) if inner and inner[0] is None else None
    return None


def _policy(construct: Construct, block: _Block) -> Element | None:
    """The policy that a block gives, or None if its name is blank or it has no document.

    Raises Held for a document with no `name` argument.
    """
    name, document, iteration = block.arguments.get("name"), block.arguments.get("policy"), block.iteration
    if not document or is_blank(document.code.tree) or (name and is_blank(name.code.tree)):
        return None
    if not name:
        reason = "an inline policy without a name grants nothing today, but a resource would grant it"
        raise Held("unnamed-policy", reason)
    values, conditions = construct.values_in(iteration), () if iteration else block.presence
    # A resource with a null name is granted under a generated one. Callers pass null to mean "not set".
    is_passed = not iteration and any(isinstance(source, Input) for source in values.sources(name.code))
    is_expected = is_passed and values.is_keyable(Code(f"{operand(name.code)} != null"))
    name_code, conditions = unless_blank(construct, values, name.code, conditions, (NULL,), is_expected)
    tests_of_name = len(conditions)
    document_code, conditions = unless_blank(construct, values, document.code, conditions, (NULL, EMPTY))
    hint, document = hint_for(name_code.tree), document._replace(code=document_code)
    policy = Element(name_code, block.origin, hint, conditions, None, name.comments, document, block.above)
    if not iteration:
        return policy
    # The old block evaluated the document whatever the name was.
    filters = [test._replace(cannot_fail=True) if at == tests_of_name else test for at, test in enumerate(conditions)]
    loop = keyed_loop(construct, iteration, name_code, filters, document_code)
    return policy._replace(conditions=(), loop=loop, hint=hint or hint_for(iteration.collection.tree))


def _late_name_risks(construct: Construct, policies: Sequence[Element]) -> list[Risk]:
    """A risk for each policy whose name a later plan may not know, which would replace the new resource.

    There are none if the role's own name is read late, since the role is then replaced anyway.
    """
    if (name := construct.argument("name")) and late_value_risk(construct, name.code):
        return []
    return [risk for policy in policies if (risk := late_value_risk(construct, policy.code, policy.loop))]


# One owner for each name. With two, one could delete what the other has just put.


def _taking_turns(policies: Sequence[Element]) -> list[Element]:
    """Merges the policies that have the same name into one, whose document is chosen by their conditions.

    Raises Held for two documents under one name if either is always there.
    """
    by_name: dict[object, Element] = {}
    for policy in policies:
        key = policy.origin if policy.loop else fingerprint(policy.code.tree)
        if first := by_name.get(key):
            assert first.document and policy.document
            document, other = first.document, policy.document.code
            if fingerprint(document.code.tree) != fingerprint(other.tree):
                if not first.conditions or not policy.conditions:
                    reason = f"two inline policies are named {policy.code.brief}, and either may win"
                    raise Held("duplicate-name", reason)
                chosen = gated([Condition(all_of(first.conditions))], document.code, embedded(other))
                document = document._replace(code=chosen)
            policy = first._replace(document=document, conditions=any_of([first.conditions, policy.conditions]))
        by_name[key] = policy
    return list(by_name.values())


def _with_one_owner(construct: Construct, policies: Sequence[Element]) -> tuple[list[Element], list[Risk]]:
    """Regroups the policies so that no two resources can come to have the same name.

    Policies whose names can become equal share a `for_each`, or skip the name of one that is always there. If a plan
    may not know those names, the policies stay apart and a risk is given.
    """

    def name_of(policy: Element) -> ScopedValue:
        return construct.values_in(policy.loop).scoped(policy.code)

    result, risks = [], []
    for group in overlapping_groups(construct.codebase, policies, name_of):
        if len(group) > 1 and all(construct.values_in(policy.loop).is_keyable(policy.code) for policy in group):
            group = _sharing(construct, group)
        elif len(group) > 1:
            risks.append(shared_grant_risk(group[0].code, group[1].code))
        result += group
    return sorted(result, key=lambda policy: policy.origin), risks


def _sharing(construct: Construct, policies: Sequence[Element]) -> list[Element]:
    """Regroups policies whose names can become equal.

    One that is always there under a constant name keeps its own resource. The others skip that name and are merged.
    """
    fixed = {text_of(policy.code.tree): policy for policy in policies if not policy.conditions and not policy.loop}
    fixed.pop(None, None)
    taken = [policy.code for policy in fixed.values()]
    others = [_skipping(construct, policy, taken) for policy in policies if policy not in fixed.values()]
    return [*fixed.values(), *([_merged(construct, others)] if len(others) > 1 else others)]


def _skipping(construct: Construct, policy: Element, taken: Sequence[Code]) -> Element:
    """The policy with a condition that its name is none of those in `taken`.

    `if !contains(["base", "logs"], policy.name)`
    """
    own, loop, values = policy.code, policy.loop, construct.values_in(policy.loop)
    taken = [name for name in taken if may_overlap(construct.codebase, values.scoped(own), values.scoped(name))]
    if not taken:
        return policy
    is_one = len(taken) == 1
    test = f"{operand(own)} != {taken[0]}" if is_one else f"!contains([{', '.join(taken)}], {embedded(own)})"
    differs = Condition(Code(test), cannot_fail=is_one and bool(loop), plan_needs=needed_by_plan(values, own))
    if loop:
        return policy._replace(loop=loop._replace(filters=(*loop.filters, differs)))
    return policy._replace(conditions=(*policy.conditions, differs))


def _merged(construct: Construct, policies: Sequence[Element]) -> Element:
    """One loop over the names and documents of all the policies.

    `for_each = merge({ (var.name) = local.read }, var.debug ? { "debug" = local.debug } : {})`
    """
    maps, needs = [], list[PlanNeed]()
    for policy in policies:
        assert policy.document
        name, document, loop = policy.code, policy.document.code, policy.loop
        maps.append(gated(policy.conditions, as_map(loop, name, document) if loop else map_of(name, document), "{}"))
        needs += plan_needs_of(policy.conditions, loop) + needed_by_plan(construct.values_in(loop), name)
    name, document = Code("policy_name"), Code("policy_document")
    loop = Loop(bracketed("merge(", maps, ")"), name, document, name, "map", is_uniform=True, plan_needs=tuple(needs))
    above = tuple(comment for policy in policies for comment in policy.above)
    return Element(name, policies[0].origin, "", loop=loop, document=Argument("policy", document), above=above)
