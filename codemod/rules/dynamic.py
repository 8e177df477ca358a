"""Reads a nested block, static or dynamic, as settings and how often they occur."""

from collections.abc import Sequence
from typing import NamedTuple

from .. import hcl
from ..terraform.code import code_of, is_empty_collection, optional_value, unwrap
from ..terraform.names import fresh_name, substitute
from ..terraform.tracing import KEYS
from .holds import Held
from .repetition import Guard
from .resources import Setting
from .site import Item, Site

NEVER = (Guard("false"),)


class Iteration(NamedTuple):
    collection: str
    key_name: str
    value_name: str


class Unrolled(NamedTuple):
    settings: dict[str, Setting]  # In terms of the iteration, if there is one.
    origin: int
    above: tuple[str, ...]
    presence: tuple[Guard, ...] = ()  # When there is at least one block.
    iteration: Iteration | None = None


def unroll(site: Site, item: Item, names: Sequence[str]) -> Unrolled:
    if isinstance(item, hcl.Attribute):
        raise Held("invalid", f"{item.name} is written as an argument, but it is a block")
    contents = item.blocks("content") if item.type == "dynamic" else [item]
    if len(contents) != 1 or any(isinstance(each, hcl.Block) or each.name not in names for each in contents[0].items):
        raise Held("invalid", f"the block must hold {' and '.join(names)} and nothing else")
    settings = {name: setting for name in names if (setting := site.setting(name, contents[0]))}
    remarks = [site.remarks(node) for node in (item, item.attribute("for_each")) if node]
    block = Unrolled(
        settings, item.start, tuple(text for each in remarks for text in (*each.above, each.beside) if text)
    )
    return _dynamic(site, item, block) if item.type == "dynamic" else block


def _dynamic(site: Site, item: hcl.Block, block: Unrolled) -> Unrolled:
    for_each, custom = item.attribute("for_each"), item.attribute("iterator")
    if for_each is None:
        raise Held("invalid", "the dynamic block has no for_each")
    iterator = custom.value.code.strip('"') if custom else item.labels[0]

    def bound_to(key: str, value: str) -> dict[str, Setting]:
        whole = f"{{ key = {key}, value = {value} }}"
        replacements = {f"{iterator}.key": key, f"{iterator}.value": value, iterator: whole}
        return {name: s._replace(code=substitute(s.code, replacements)) for name, s in block.settings.items()}

    if is_empty_collection(for_each.value):
        return block._replace(presence=NEVER)
    if switch := _switch(unwrap(for_each.value)):
        condition, key, value = switch
        return block._replace(settings=bound_to(key, value), presence=(site.guard(condition),) if condition else ())
    collection = code_of(for_each.value)
    site.require_known(collection, (KEYS,))
    others = [collection, *(setting.code for setting in bound_to("0", "0").values())]
    key_name, value_name = fresh_name("key", others), fresh_name(iterator if custom else "policy", others)
    key_name = key_name if key_name != value_name else f"{value_name}_key"
    # The key of a set's element is the element.
    settings = bound_to(value_name if site.knowledge.kind(collection) == "set" else key_name, value_name)
    presence = f"length({collection}) > 0"
    guard = Guard(presence, site.knowledge.cannot_fail(presence))
    is_constant = _is_filled_literal(unwrap(for_each.value))
    return block._replace(
        settings=settings,
        presence=() if is_constant else (guard,),
        iteration=Iteration(collection, key_name, value_name),
    )


def _is_filled_literal(node: hcl.Expression) -> bool:
    return isinstance(node, hcl.Tuple | hcl.Object) and bool(node.nodes())


def _switch(node: hcl.Expression) -> tuple[str | None, str, str] | None:
    """For a collection of at most one element: when it has the element, and that element's key and value."""
    if isinstance(node, hcl.Call) and len(node.arguments) == 1:
        argument = unwrap(node.arguments[0])
        if node.name in ("toset", "tolist", "tomap") and (inner := _switch(argument)):
            return (inner[0], inner[2], inner[2]) if node.name == "toset" else inner
        if node.name == "range" and isinstance(argument, hcl.Conditional):
            is_toggle = (argument.if_true.code, argument.if_false.code) == ("1", "0")
            return (code_of(argument.condition), "0", "0") if is_toggle else None
    if isinstance(node, hcl.Tuple) and len(node.elements) == 1:
        return None, "0", code_of(node.elements[0])
    if isinstance(node, hcl.Object) and len(node.entries) == 1 and (name := node.entries[0].name) is not None:
        return None, hcl.quote(name), code_of(node.entries[0].value)
    if optional := optional_value(node, is_empty_collection):
        inner = _switch(unwrap(optional[1]))
        return (optional[0], inner[1], inner[2]) if inner and inner[0] is None else None
    return None
