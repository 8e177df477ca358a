"""What a reference to an old attachment becomes."""

import os
from collections.abc import Sequence
from pathlib import Path

from .. import hcl
from ..terraform.code import operand, step_name
from ..terraform.files import Declaration
from ..terraform.graph import consumers
from ..terraform.module import Symbol
from ..terraform.references import Reference, attributes_within, references
from ..terraform.tracing import NULL
from .holds import Held
from .members import clean_list
from .repetition import over_outer
from .resources import Listed, NewResource, collect
from .site import Rewiring, Site

PRINCIPALS = {"roles": "role", "users": "user", "groups": "group"}
_ATTRIBUTES = ("id", "name", "policy_arn", *PRINCIPALS)


def rewire_attachment(site: Site, resources: Sequence[NewResource]) -> tuple[Rewiring, list[Declaration]]:
    """The rewiring, and the blocks that it touches. Raises Held if a reference cannot be kept."""
    rewiring = Rewiring(
        site.address, _Rewriter(site, resources).edit, tuple(r.address for r in resources), is_gone=True
    )
    uses = site.module.uses(site.address)
    for user, reference in uses:
        if lock := user.declaration.file.lock:
            reason = (
                f"{user.address} refers to it from {user.declaration.file.path.name}, which cannot be edited ({lock})"
            )
            raise Held("shared-file" if lock == "shared" else "referenced", reason)
        holder = next(a for a in attributes_within(user.node) if a.start <= reference.node.start < a.end)
        if holder.name == "replace_triggered_by" or (holder.name == "target" and user.declaration.file.is_test):
            raise Held("referenced", f"{user.address} names it in {holder.name}, which has no exact equivalent")
        if holder.name not in ("depends_on", "expect_failures"):
            _require_same_value(site, user, reference, rewiring.edit(reference, user.declaration.text))
    for declaration in site.module.mentions(site.address):
        target = declaration.value("to") if declaration.type == "import" else None
        if target and any(reference.address == site.address for reference in references(target)):
            raise Held("referenced", "an import block targets it")
    _refuse_outside_tests(site)
    return rewiring, consumers(site.module, (user for user, _ in uses))


def _require_same_value(site: Site, user: Symbol, reference: Reference, edit: hcl.Edit | None) -> None:
    """Our stand-in for the whole object, or for a list that is not set, differs in type from what the provider gave."""
    is_inexact = edit and ("toset([])" in edit.text or (reference.attribute is None and "policy_arn = " in edit.text))
    for consumer in consumers(site.module, [user]) if is_inexact else ():
        if consumer.type in ("resource", "module") and not consumer.file.is_test:
            reason = f"{consumer.address} takes it whole or takes a list that it does not set, and might be replaced"
            raise Held("referenced", reason)


def _refuse_outside_tests(site: Site) -> None:
    """The tests of another module can run this one, or reach into it."""
    own = {str(file.path) for file in site.module.files}
    for path in site.repository.scan.marked_tests:
        test = site.repository.test_file(Path(path)) if path not in own else None
        if test and site.address in test.text:
            home = site.repository.home_of_test(test.path)
            sources = [
                s.value.code.strip('"')
                for run in test.declarations
                for m in run.block.blocks("module")
                if (s := m.attribute("source"))
            ]
            runs_this = any(
                site.repository.scan.local_source(home, source) == str(site.module.folder) for source in sources
            )
            calls_this = any(call.caller.folder == home for call in site.repository.calls_above(site.module.folder))
            if runs_this or (calls_this and f".{site.address}" in test.text):
                raise Held(
                    "referenced", f"the test {os.path.relpath(path, site.module.folder)} of another module refers to it"
                )


class _Rewriter:
    def __init__(self, site: Site, resources: Sequence[NewResource]) -> None:
        self.site, self.resources = site, resources
        self.mirror = next((resource.address for resource in resources if resource.instances.mirrors_outer), None)

    def edit(self, reference: Reference, text: str) -> hcl.Edit:
        outer, node, steps = self.site.outer, reference.node, reference.steps
        address_end = steps[0].start if steps else node.end
        is_counted = not steps and text[: node.start].rstrip().endswith(("length(", "keys("))
        if self.mirror and (reference.attribute == "policy_arn" or is_counted):
            return hcl.Edit(node.start, address_end, self.mirror)
        first = next(iter(steps), None)
        is_repeated = outer.argument in ("count", "for_each")
        selector = first if isinstance(first, hcl.Splat) or (is_repeated and isinstance(first, hcl.Index)) else None
        named = next(iter(steps[bool(selector) :]), None)
        attribute = step_name(named) if named else None
        value = self._value(attribute) if attribute else self._object()
        end = named.end if named and attribute else selector.end if selector else address_end
        if isinstance(selector, hcl.Splat) and not selector.is_legacy:  # The steps after it apply to each element.
            value, end = operand(value) + text[end : node.end], node.end
        if is_repeated:
            value = over_outer(outer, value) + (selector.code if isinstance(selector, hcl.Index) else "")
        elif outer.argument == "enabled":
            raise Held("referenced", "it is null while disabled, which a rewritten reference would not be")
        elif isinstance(selector, hcl.Splat):
            value = f"[{value}]"
        return hcl.Edit(node.start, end, operand(value))

    def _object(self) -> str:
        return "\n".join(["{", *(f"{name} = {self._value(name)}" for name in _ATTRIBUTES), "}"])

    def _value(self, attribute: str) -> str:
        if attribute not in _ATTRIBUTES:
            raise Held("invalid", f"something reads its {attribute}, which it does not have")
        setting = self.site.setting("name" if attribute == "id" else attribute)
        if attribute not in PRINCIPALS:
            if not setting:
                raise Held("invalid", "name is missing")
            return setting.code
        if setting and self.site.outer.argument:
            code = f"coalesce({setting.code}, [])" if self.site.knowledge.can_be(setting.code, NULL) else setting.code
            return f"toset({clean_list(self.site, code)})"
        noun = PRINCIPALS[attribute]
        listed = [Listed(r.address, noun, r.meta_argument) for r in self.resources if r.arguments[0].name == noun]
        return f"toset({collect(listed)})"
