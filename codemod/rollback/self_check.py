"""Checks that the restored code gives exactly the grants and documents that today's code gives, and that it can plan.

The old text is out of date wherever the migration's commit or a later one changed a grant. A list that is written out
is brought up to date first. Any difference that is left is an obstacle.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from .. import hcl
from ..expressions import as_reference, descendants, references, unwrap
from ..iam.catalog import INLINE_POLICY, PRINCIPAL_LISTS, ROLE_ARGUMENTS
from ..iam.grants import Grant, grants_of
from ..iam.role_grants import standalone_grants
from ..iam.sameness import Sameness
from ..terraform.addresses import Address, address_in
from ..terraform.analysis import ANY, Scope, ScopedValue, dependencies, repetition_of, upstream
from ..terraform.analysis.instances import accompanies
from ..terraform.reading import BlockItem, Codebase, Declaration, Module, argument_name, ignored_changes
from .conditions import exists_whenever_set, is_given_alike
from .outcome import Obstacle
from .possible_values import possible_values, spelling
from .recognition import (
    Holding,
    PastMigration,
    entries_of,
    grants_something,
    holdings,
    inline_blocks,
    is_exclusive,
    is_given_by_standalone,
    is_grant,
    list_entries,
    reads_only_grants,
)
from .revisions import in_style_of, signature


class GrantCheck:
    """Compares one restored construct with the resources that it replaces, as they are today."""

    def __init__(self, codebase: Codebase, restored: Module, migration: PastMigration) -> None:
        block, today = restored.declared(migration.address), migration.revisions.today
        assert block
        self._codebase, self._today, self._migration, self.block = codebase, today, migration, block
        self._scope, self._is_inline = Scope(restored, block), migration.rule.argument == INLINE_POLICY.name
        self._entries = entries_of(self._scope, migration.rule)
        self._exclusive = next(filter(is_exclusive, migration.remaining.values()), None)
        self._resources = [resource for resource in migration.remaining.values() if resource is not self._exclusive]
        self._grants = [grant for resource in self._resources for grant in grants_of(Scope(today, resource))]

    @cached_property
    def _listed_only(self) -> dict[ScopedValue, frozenset[str]]:
        """The entries of the exclusive list that name no grant of the role, each with its values."""
        role = self._today.declared(self.block.address)
        if not self._exclusive or not role:
            return {}
        argument = ROLE_ARGUMENTS[self._migration.rule.marker]
        standalone = standalone_grants(self._codebase, Scope(self._today, role), argument.standalone_types, False)
        grants = {found.block.address for found in standalone}
        listed = Scope(self._today, self._exclusive).argument(argument.exclusive.policy_argument, (ANY,))
        entries = (entry for entry in (list_entries(listed) if listed else ()) if not _picks_grants(entry.node))
        return {entry: values for entry in entries if (values := possible_values(self._codebase, entry, grants))}

    @cached_property
    def _given_today(self) -> set[Holding]:
        """What the migration's resources grant today, including ARNs that only the exclusive list attaches."""
        found = holdings(self._codebase, self._grants)
        if self._exclusive and not self._is_inline:
            to_role = holdings(
                self._codebase, [grants_of(Scope(self._today, self._exclusive))[0]._replace(policy=None)]
            )
            found |= {to._replace(policy=arn) for to in to_role for arns in self._listed_only.values() for arn in arns}
        return found

    @cached_property
    def _from_elsewhere(self) -> list[Grant]:
        """The restored entries that today's new resources do not give in full. Another resource may give them."""
        granting = (entry for entry in self._entries if grants_something(self._codebase, entry))
        return [entry for entry in granting if not holdings(self._codebase, [entry]) <= self._given_today]

    @cached_property
    def _surplus(self) -> list[Grant]:
        """The entries that would grant something which today's code does not."""
        codebase, today = self._codebase, self._today
        return [
            entry
            for entry in self._from_elsewhere
            if not is_given_by_standalone(codebase, today, entry, Sameness.ALWAYS)
        ]

    @cached_property
    def _missing(self) -> set[Holding]:
        """What today's resources grant and the restored construct would not."""
        granted = {holding for holding in self._given_today if holding.principal and holding.policy}
        return granted - holdings(self._codebase, self._entries)

    def updates(self, keeps_surplus: bool) -> list[hcl.Edit]:
        """Edits that delete what nothing gives today, add the ARNs of the exclusive list, and copy documents."""
        block, codebase = self.block, self._codebase
        gone = [entry for entry in self._surplus if holdings(codebase, [entry]).isdisjoint(self._given_today)]
        gone = [] if keeps_surplus else gone
        if self._is_inline:
            return [*self._without_blocks(gone), *self._with_documents_of_today()]
        values = [entry.policy if self._migration.rule.argument else entry.principal for entry in gone]
        elements = {value.node for value in values if value and not value.path}
        lists = (value.node for value in values if value and value.path)
        edits = [hcl.Edit(node.start, node.end, "[]") for node in lists]
        names = [self._migration.rule.argument] if self._migration.rule.argument else PRINCIPAL_LISTS
        for value in filter(None, map(block.value, names)):
            for listed in (node for node in descendants(value) if isinstance(node, hcl.Tuple)):
                dropped = {index: list[str]() for index, element in enumerate(listed.elements) if element in elements}
                added = self.arns_to_add if listed is value else []
                if dropped or added:
                    edits += hcl.edit_list(block.text, listed, dropped, added)
        return edits

    @cached_property
    def arns_to_add(self) -> list[str]:
        """The code of each ARN that only the exclusive list gives the role."""
        missing = {holding.policy for holding in self._missing}
        nodes = [entry.node for entry, arns in self._listed_only.items() if not entry.path and arns <= missing]
        for index, reference in enumerate(map(as_reference, nodes)):
            grant = self._today.declared(reference.address) if reference and is_grant(reference.address) else None
            if grant and not grant.is_repeated:  # It is another role's, and may wait for this one.
                nodes[index] = grant.value("policy_arn") or nodes[index]
        return [node.code for node in nodes]

    def _without_blocks(self, gone: Sequence[Grant]) -> list[hcl.Edit]:
        """Edits that delete the `inline_policy` blocks of these entries."""
        names = {spelling(self._codebase, entry.policy) for entry in gone if entry.policy}
        pairs = ((block, grant.policy) for block, grant in inline_blocks(self._scope) if grant.policy)
        blocks = [block for block, name in pairs if spelling(self._codebase, name) in names]
        edits = []
        if blocks and len(blocks) == len(self._items) and self._exclusive:  # An empty block keeps the role exclusive.
            last = blocks.pop()
            edits.append(hcl.Edit(last.start, last.end, f"{INLINE_POLICY.name} {{}}"))
        return [*hcl.remove_items(self.block.text, self.block.block, blocks), *edits] if blocks else edits

    def _with_documents_of_today(self) -> Iterator[hcl.Edit]:
        """Edits that copy today's policy documents into the restored blocks, where they differ.

        This catches edits made in the migration's own commit. `later_edits.py` has repeated the later ones.
        """
        codebase = self._codebase
        documents = {possible_values(codebase, grant.policy): grant for grant in self._grants}
        for block, grant in inline_blocks(self._scope):
            own, now = block.attribute("policy"), documents.get(possible_values(codebase, grant.policy))
            if not own or not now or not now.document or not accompanies(now.block, self.block):
                continue
            is_portable = now.block.meta_argument == self.block.meta_argument
            if is_portable and possible_values(codebase, grant.document) != possible_values(codebase, now.document):
                yield hcl.Edit(own.value.start, own.value.end, in_style_of(self.block, now.document.node.code))

    @cached_property
    def _items(self) -> list[BlockItem]:
        """The items of the restored block that decide what it grants."""
        names = [self._migration.rule.argument] if self._migration.rule.argument else [*PRINCIPAL_LISTS, "policy_arn"]
        return [item for item in self.block.block.items if argument_name(item) in names]

    def differences(self) -> Iterator[tuple[str, str]]:
        """The code and the reason of each obstacle."""
        codebase, title = self._codebase, self._migration.title
        if surplus := holdings(codebase, self._surplus) - self._given_today:
            yield "regrant", f"{title} would give {_described(surplus)}, which today's code does not"
        if self._missing:
            yield "conflict", f"today's code gives {_described(self._missing)}, which {title} would not"
        if self._surplus or self._missing:
            return
        own = [entry for entry in self._entries if entry not in self._from_elsewhere]
        if self._documents(own) != self._documents(self._grants):
            yield "conflict", f"{title} would not have the documents that its policies have today"
        elif unlike := self._configured_otherwise() or self._giving_at_other_times():
            yield "conflict", f"{title} would not grant under the same conditions as {unlike.address} does today"

    def _documents(self, grants: Sequence[Grant]) -> set[str]:
        granting = (grant for grant in grants if grants_something(self._codebase, grant))
        return {text for grant in granting for text in possible_values(self._codebase, grant.document)}

    def _configured_otherwise(self) -> Declaration | None:
        """A resource that reads or ignores more than the restored construct, or does not repeat with it."""
        is_alone = self._migration.is_exclusive_alone and not self._is_inline
        module = self._scope.module
        read = upstream(module, [self.block.address])
        for resource in self._resources or ([self._exclusive] if self._exclusive and is_alone else []):
            values = [item.value for item in resource.block.attributes if item.name != "depends_on"]
            nodes = [*self._with_hoisted_locals(resource.repetition), *values]
            addresses = {found.address for node in nodes for found in references(node)}
            inputs = {address for address in addresses if module.symbol(address) and not is_grant(address)}
            ignores_more = ignored_changes(resource) and not ignored_changes(self.block)
            if not inputs <= read or ignores_more or not self._repeats_with_the_construct(resource):
                return resource
        return None

    def _giving_at_other_times(self) -> Declaration | None:
        """A resource that gives some grant under other conditions than the restored construct does."""
        restored = self._by_holding(grant for grant in grants_of(self._scope) if grant.is_inline == self._is_inline)
        today = self._by_holding(self._grants)
        if self._exclusive and not self._is_inline:
            attached = frozenset[str]().union(*self._listed_only.values())  # The rest of its list only names grants.
            for holding, grants in self._by_holding(grants_of(Scope(self._today, self._exclusive))).items():
                if holding.policy in attached:
                    today[holding] += grants
        for holding, grants in today.items():
            if not is_given_alike(self._codebase, holding, grants, restored[holding], self._scope):
                return grants[0].block
        return None

    def _by_holding(self, grants: Iterable[Grant]) -> dict[Holding, list[Grant]]:
        found = defaultdict(list)
        for grant in grants:
            for holding in sorted(holdings(self._codebase, [grant])):
                if holding.principal and holding.policy:
                    found[holding].append(grant)
        return found

    @property
    def revokes_more(self) -> bool:
        """Whether the restored argument would revoke outside policies that today's exclusive resource leaves alone."""
        if not self._migration.exclusive:
            return False
        if not self._exclusive or ignored_changes(self._exclusive) or (self._is_inline and self._listed_only):
            return True
        is_as_often = exists_whenever_set(self._codebase, Scope(self._today, self._exclusive), self._scope, self._items)
        return not is_as_often or not self._repeats_with_the_construct(self._exclusive)

    def _with_hoisted_locals(self, node: hcl.Expression | None) -> list[hcl.Expression]:
        """The expression, and the locals in it that the rollback deletes."""
        addresses = (found.address for found in references(node)) if node else ()
        hoisted = (self._today.local_value(address) for address in addresses if not self._scope.module.symbol(address))
        return list(filter(None, [node, *hoisted]))

    def _repeats_with_the_construct(self, resource: Declaration) -> bool:
        """Whether the resource's `count` or `for_each` still follows that of the restored block."""
        own, theirs = repetition_of(self.block), repetition_of(resource)
        if own.is_switched_off != theirs.is_switched_off:
            return False
        if not own.is_many or accompanies(resource, self.block):
            return True
        followed = signature(unwrap(own.code.tree)), self.block.address
        loops = self._with_hoisted_locals(resource.repetition)
        return any(signature(node) in followed for loop in loops for node in descendants(loop))


def _picks_grants(node: hcl.Expression) -> bool:
    """Whether it is a loop over standalone grants that keeps those of one role, as a migration writes in a list."""
    return isinstance(node, hcl.For) and node.condition is not None and reads_only_grants(node.collection)


def _described(holdings: set[Holding]) -> str:
    first = min(holdings)
    more = f" (and {len(holdings) - 1} more)" if len(holdings) > 1 else ""
    return f"{first.policy} to the {first.kind} {first.principal}{more}"


def broken_references(restored: Module, migration: PastMigration) -> Iterator[Obstacle]:
    """An obstacle for each dangling reference, new cycle or `moved` block that would fail the restored module.

    The obstacles point at lines of today's code.
    """
    before, _, today, _ = migration.revisions

    def at(address: str, fallback: Declaration, reason: str) -> Obstacle:
        symbol = today.symbol(address)
        line = symbol.declaration.line(symbol.node) if symbol else None
        return Obstacle((symbol.declaration if symbol else fallback).file.path, line, "conflict", reason)

    for resource in migration.resources:
        for user, _ in restored.uses(resource.address):
            yield at(user.address, user.declaration, f"{user.address} refers to {resource.address}, which would go")
    address = migration.address
    if not (block := restored.declared(address)):
        return
    for needed in dict.fromkeys(reference.address for reference in block.references()):
        if (before.symbol(needed) or today.symbol(needed)) and not restored.symbol(needed):
            yield at(address, block, f"{migration.title} refers to {needed}, which is no longer declared")
    if _waits_for_itself(restored, address) and not _waits_for_itself(before, address):
        yield at(address, block, f"{migration.title} refers to something that now waits for it")
    for moved in (block for block in restored.mentions(address) if block.type == "moved"):
        source, target = address_in(moved, "from"), address_in(moved, "to")
        if source == Address((), address) and (not target or target.calls or target.resource != address):
            yield at(address, moved, f"a moved block leads away from {address}")


def _waits_for_itself(module: Module, address: str) -> bool:
    return address in upstream(module, (reference.address for reference in dependencies(module, address)))
