"""Recognises common ways of writing a value."""

import re

from ... import hcl
from ...expressions import Code, Reference, as_reference, fingerprint, is_blank, template, text_of, unwrap
from ..reading import Module

_MOST_LOCALS = 8


def optional_resource(module: Module, node: hcl.Expression) -> str | None:
    """The counted resource whose attribute `node` is, if `node` is blank exactly when that resource has no instance."""
    return _counted(module, _optional_instance(_behind_locals(module, node)))


def as_choice(module: Module, node: hcl.Expression) -> tuple[Code, Code, Code] | None:
    """The condition and the two branches of a conditional, or of `try(x[0].a, other)` over a counted resource."""
    match _behind_locals(module, node):
        case hcl.Conditional() as found:
            return Code.of(found.condition), Code.of(found.if_true), Code.of(found.if_false)
        case hcl.Call(name="try", arguments=[read, other]) if resource := _counted(module, _instance_attribute(read)):
            return Code(f"length({resource}) > 0"), Code.of(read), Code.of(other)
    return None


def _behind_locals(module: Module, node: hcl.Expression) -> hcl.Expression:
    for _ in range(_MOST_LOCALS):
        node = module.local_behind(node) or node
    return unwrap(node)


def _counted(module: Module, reference: Reference | None) -> str | None:
    if reference and not reference.address.startswith("module.") and module.argument(reference.address, "count"):
        return reference.address
    return None


def _optional_instance(node: hcl.Expression) -> Reference | None:
    """The `x` of `one(x[*].a)`, `join("", x[*].a)`, `try(x[0].a, null)` and `element(concat(x[*].a, [""]), 0)`."""
    match node:
        case hcl.Call(name="one", arguments=[read]):
            return _instance_attribute(read)
        case hcl.Call(name="join", arguments=[blank, read]) | hcl.Call(name="try", arguments=[read, blank]):
            return _instance_attribute(read) if is_blank(blank) else None
        case (
            hcl.Call(name="element", arguments=[hcl.Call(name="concat", arguments=[read, padding]), first])
            | hcl.Traversal(source=hcl.Call(name="concat", arguments=[read, padding]), steps=[hcl.Index(key=first)])
        ) if first.code == "0" and fingerprint(padding) in ('[""]', "[null]"):
            return _instance_attribute(read)
    return None


def _instance_attribute(node: hcl.Expression) -> Reference | None:
    reference = as_reference(node)
    match reference and reference.steps:
        case (hcl.Splat() | hcl.Index(key=hcl.Literal(value=0)), hcl.GetAttr()):
            return reference
    return None


def format_as_template(call: hcl.Call) -> hcl.Expression | None:
    """The template that a call of `format` with plain verbs amounts to."""
    pattern = text_of(call.arguments[0]) if call.arguments else None
    texts, values = re.split("%[svd]", pattern or "%"), call.arguments[1:]
    if len(texts) != len(values) + 1 or "%" in "".join(texts) or call.expands:
        return None
    parts = [Code(hcl.quote(texts[0]))]
    for value, text in zip(values, texts[1:], strict=True):
        parts += [Code.of(value), Code(hcl.quote(text))]
    return template(*parts, separator="").tree
