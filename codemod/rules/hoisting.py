"""Keeps a `for_each` literal in one place. Copies of it would drift apart, and leave a role without its policies."""

from .. import hcl
from ..terraform.code import parsed
from .site import Change, Site


def hoist_for_each(site: Site, change: Change) -> Change:
    outer, resources = site.outer, change.resources
    if outer.argument != "for_each" or not resources or not _holds_literal(parsed(outer.code)):
        return change
    stays_readable = len(resources) == 1 and (resources[0].instances.mirrors_outer or "\n" not in outer.code)
    if change.edits is None and stays_readable:
        return change
    name = site.labels.claim("local", site.label, f"{outer.noun}s")
    shared = outer._replace(code=f"local.{name}")
    old = site.declaration.value("for_each")
    assert old
    return change._replace(
        resources=[each._replace(instances=each.instances._replace(outer=shared)) for each in resources],
        edits=None if change.edits is None else [*change.edits, hcl.Edit(old.start, old.end, shared.code)],
        preamble=f"locals {{\n{name} = {outer.code}\n}}",
    )


def _holds_literal(node: hcl.Node) -> bool:
    if isinstance(node, hcl.Tuple | hcl.Object):
        return bool(node.nodes())
    return any(map(_holds_literal, node.nodes()))
