"""Chooses `for_each` keys that a first plan knows and that stay put when a list changes."""

from collections.abc import Sequence

from .. import hcl
from ..terraform.code import code_of, parsed, unwrap
from ..terraform.compose import template
from ..terraform.knowledge import Knowledge
from ..terraform.names import uses
from ..terraform.references import as_reference, is_managed
from ..terraform.tracing import KEYS
from .repetition import Guard, Loop
from .site import Site


def repeated_resource(site: Site, collection: str) -> str | None:
    """`count` or `for_each`, if the collection is all instances of a managed resource or a module."""
    reference = as_reference(parsed(collection))
    if (
        not reference
        or reference.steps
        or not (is_managed(reference.address) or reference.address.startswith("module."))
    ):
        return None
    return next((name for name in ("count", "for_each") if site.module.argument(reference.address, name)), None)


def keyed_loop(
    site: Site, collection: str, key_name: str, value_name: str, subject: str, filters: Sequence[Guard], *others: str
) -> Loop:
    """A loop with one instance for each value of `subject`. It and the `others` are in terms of the two names."""
    site.require_known(collection, (KEYS,))
    inner = site.knowledge.looping(key_name, value_name, collection)
    repetition = repeated_resource(site, collection)
    kind = site.knowledge.kind(collection)
    by_key = Loop(
        collection, key_name, value_name, key_name, "map", site.knowledge.is_uniform(collection), tuple(filters)
    )
    if repetition:
        return by_key._replace(form="counted") if repetition == "count" else by_key
    if kind == "map" and not uses(subject, value_name) and uses(subject, key_name):
        return by_key
    parts = distinguishing_parts(parsed(subject), inner, (key_name, value_name))
    if parts is None and kind == "map":
        return by_key
    identity = template(*dict.fromkeys(code_of(part) for part in parts), separator="/") if parts else subject
    site.require_known(identity, (), inner)
    uses_key = any(uses(code, key_name) for code in (subject, *others, *(guard.code for guard in filters)))
    is_set = identity == value_name and kind in ("list", "set") and not uses_key and inner.is_string(value_name)
    return by_key._replace(identity=identity, form="names" if is_set else "other")


def distinguishing_parts(
    node: hcl.Expression, knowledge: Knowledge, loop_names: Sequence[str]
) -> list[hcl.Expression] | None:
    """Known strings within `node` that alone make it differ from one turn of the loop to the next, if there are any."""
    node = unwrap(node)
    if not uses(node.code, *loop_names):
        return []
    inner: list[hcl.Expression] | None = None
    if isinstance(node, hcl.Template) and all(isinstance(part, hcl.Text | hcl.Interpolation) for part in node.parts):
        inner = [part.expression for part in node.parts if isinstance(part, hcl.Interpolation)]
    elif knowledge.is_keyable(node.code):
        return [node]
    elif isinstance(node, hcl.Traversal) and not uses(node.source.code, *loop_names):
        inner = [step.key for step in node.steps if isinstance(step, hcl.Index)]
    elif isinstance(node, hcl.Call) and node.name in ("try", "format", "lower", "upper"):
        inner = node.arguments
    found = [distinguishing_parts(child, knowledge, loop_names) for child in inner or ()]
    return None if inner is None or None in found else [part for parts in found for part in parts or ()]
