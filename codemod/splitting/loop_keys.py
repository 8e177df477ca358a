"""Chooses `for_each` keys that every plan knows, that stay put when a list changes, and that no two grants share."""

from collections.abc import Sequence

from .. import hcl
from ..expressions import Code, as_reference, is_managed, template, unwrap, uses
from ..iam.catalog import PRINCIPAL_TYPES
from ..migration import Condition, Iteration, Loop
from ..migration.repetition import without_slash
from ..terraform.analysis import KEYS, Field, Values, format_as_template
from ..terraform.reading import Declaration
from .conditions import needed_by_plan
from .construct import Construct

_IDENTIFIERS = (("id",), ("arn",), ("name",))


def instances_of(construct: Construct, collection: Code) -> Declaration | None:
    """The managed resource or the module call whose instances are the collection."""
    reference = as_reference(collection.tree)
    declaration = construct.module.declared(reference.address) if reference and not reference.steps else None
    return declaration if declaration and declaration.type in ("resource", "module") else None


def keyed_loop(
    construct: Construct,
    iteration: Iteration,
    subject: Code,
    filters: Sequence[Condition],
    *others: Code,
    is_arn: bool = False,
) -> Loop:
    """A loop with one instance for each value of `subject`, which is a name or an ARN.

    `others` are the new resource's other arguments. Like `subject`, they may use the iteration's variables.
    """
    values, inner = construct.values, construct.values_in(iteration)
    collection, key_name, value_name = iteration
    plan_needs = needed_by_plan(values, collection, (KEYS,))
    loop = Loop(*iteration, key_name, "map", values.is_uniform(collection), tuple(filters), plan_needs)
    source = instances_of(construct, collection)
    repetition = construct.module.meta_argument(source.address) if source else None
    kind = values.kind(collection)
    parts = list(dict.fromkeys(distinguishing_parts(construct, iteration, subject.tree) or ()))

    def may_hold_slash(part: Code) -> bool:
        """An IAM name holds none, and neither does an index. A whole ARN does, but no key is the start of one."""
        is_index = part == key_name and (kind == "list" or repetition == "count")
        return not (is_index or part == subject or (not is_arn and _is_spelled_in(subject.tree, part)))

    if key_name in parts and (repetition == "for_each" or kind == "map"):
        return loop._replace(escapes_old_key=may_hold_slash(key_name))
    if key_name in parts and repetition == "count":
        return loop._replace(form="counted")
    uses_key = any(uses(code, key_name) for code in (subject, *others, *(condition.code for condition in filters)))
    if parts == [value_name] and kind in ("list", "set") and not uses_key and inner.is_string(value_name):
        plan_needs += needed_by_plan(inner, value_name)
        return loop._replace(
            identity=value_name, form="names", plan_needs=plan_needs, escapes_old_key=may_hold_slash(value_name)
        )
    # The name itself is the surest key. Its parts serve where only they are known.
    is_known = inner.is_keyable(subject) and not (parts and inner.uncertainty(subject))
    *leading, last = [subject] if is_known or not parts else parts
    identity = template(*(without_slash(p) if may_hold_slash(p) else p for p in leading), last, separator="/")
    plan_needs += needed_by_plan(inner, identity) if identity != key_name else ()
    loop = loop._replace(identity=identity, plan_needs=plan_needs, escapes_old_key=may_hold_slash(last))
    return loop._replace(form="unique" if parts == [key_name] else "grouped")


def distinguishing_parts(construct: Construct, iteration: Iteration, node: hcl.Expression) -> list[Code] | None:
    """The parts of `node` that vary in a loop and can serve as its key. None if a plan may not know them.

    Equal parts give an equal value, and different parts a different one. For `"app-${team.name}"` that is `team.name`.
    """
    node, inner = unwrap(node), construct.values_in(iteration)
    if not uses(Code.of(node), iteration.key_name, iteration.value_name):
        return []
    children = _holes(node)
    if isinstance(node, hcl.Traversal) and node.source.code == iteration.value_name:
        if _identifies(inner, node, instances_of(construct, iteration.collection)):
            return [iteration.key_name]
    elif (reference := as_reference(node)) and reference.steps and isinstance(index := reference.steps[0], hcl.Index):
        repeated = construct.module.declared(reference.address)
        children = [index.key] if _identifies(inner, node, repeated) else None
    if children is None:
        return [Code.of(node)] if inner.is_keyable(Code.of(node)) else None
    found = [distinguishing_parts(construct, iteration, child) for child in children]
    return None if None in found else [part for parts in found for part in parts or ()]


def _holes(node: hcl.Expression) -> list[hcl.Expression] | None:
    """What a template or a `format` call puts between its fixed texts. None for any other expression."""
    if isinstance(node, hcl.Call) and node.name == "format":
        node = format_as_template(node) or node
    if isinstance(node, hcl.Template) and all(isinstance(part, hcl.Text | hcl.Interpolation) for part in node.parts):
        return [part.expression for part in node.parts if isinstance(part, hcl.Interpolation)]
    return None


def _is_spelled_in(node: hcl.Expression, part: Code) -> bool:
    """Whether the value of `node` contains that of `part`, as `"app-${key}"` does that of `key`."""
    node = unwrap(node)
    return Code.of(node) == part or any(_is_spelled_in(hole, part) for hole in _holes(node) or ())


def _identifies(values: Values, node: hcl.Expression, repeated: Declaration | None) -> bool:
    """Whether `node`, read from one instance of `repeated`, differs for every other.

    The name of a role does. An output does if it is that of a resource inside the module, and not one passed in.
    """
    sources = values.origins(Code.of(node))
    if not repeated or repeated.type == "data" or not sources:
        return False
    return all(
        isinstance(source, Field)
        and is_managed(source.address)
        and source.path in _IDENTIFIERS
        and (source.path != ("name",) or source.type in PRINCIPAL_TYPES)
        and repeated.address in (address for address, _ in source.scope.calls or [(source.address, "")])
        for source in sources
    )
