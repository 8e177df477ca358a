"""Finds the migration in a commit, whichever release or person wrote it.

A new resource belongs to an old construct if it gives one of the construct's grants. Any other is the commit's own.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import NamedTuple

from .. import hcl
from ..expressions import attributes_within, is_blank, is_call, is_empty_collection, references, unwrap
from ..graphs import reachable
from ..iam.catalog import GRANT_TYPES, INLINE_POLICY, OLD_ATTACHMENT, ROLE_ARGUMENTS
from ..iam.grants import Comparison, Grant, any_grant_to, grants_of, provider_of
from ..iam.names import names_of
from ..iam.own_blocks import is_guard
from ..iam.sameness import NameIndex, Sameness
from ..migration.rollback_blocks import forgetting_blocks
from ..rules import RULES, Rule
from ..rules.constructs import find_constructs
from ..terraform.analysis import Scope, ScopedValue
from ..terraform.reading import BlockItem, Codebase, Declaration, Module, argument_name, remembered
from .possible_values import possible_values
from .revisions import Revisions

JOINING_LISTS = ("concat", "compact", "distinct", "setunion", "sort", "tolist", "toset")


@dataclass(eq=False)
class PastMigration:
    """What a commit made of one construct, and what is left of that today."""

    revisions: Revisions
    rule: Rule
    old: Declaration  # as it was before the commit
    items: Sequence[BlockItem]  # The role's argument. Empty for an attachment.
    resources: list[Declaration] = field(default_factory=list)  # as the commit left them

    @property
    def address(self) -> str:
        return self.old.address

    @property
    def title(self) -> str:
        return f"{self.rule.argument} of {self.address}" if self.rule.argument else self.address

    @property
    def exclusive(self) -> Declaration | None:
        return next(filter(is_exclusive, self.resources), None)

    @property
    def is_exclusive_alone(self) -> bool:
        return self.exclusive is not None and len(self.resources) == 1

    @cached_property
    def remaining(self) -> dict[Declaration, Declaration]:
        """For each of the `resources` that still exists, what it is today."""
        today = self.revisions.today
        return {resource: now for resource in self.resources if (now := standing(today, resource.address))}

    @cached_property
    def hoisted_locals(self) -> dict[str, hcl.Attribute]:
        """The locals that the commit added for the resources, such as a `for_each` that several of them share."""
        return _new_locals(self.revisions.before, self.revisions.after, self.resources)

    @cached_property
    def remaining_locals(self) -> dict[str, hcl.Attribute]:
        """Those of the `hoisted_locals` that the remaining resources still read, as they are today."""
        read = _new_locals(self.revisions.before, self.revisions.today, self.remaining.values())
        return {address: read[address] for address in self.hoisted_locals if address in read}

    def is_in(self, module: Module) -> bool:
        """Whether that revision of the module has the old construct."""
        if not (found := standing(module, self.address)):
            return False
        return not self.rule.argument or self.rule.argument in map(argument_name, found.block.items)

    @cached_property
    def is_back(self) -> bool:
        """Whether today's code has the old construct again, as after a revert."""
        return self.is_in(self.revisions.today)

    def granting_entries(self, codebase: Codebase) -> list[Grant]:
        """The entries of the old construct that could grant something."""
        entries = entries_of(Scope(self.revisions.before, self.old), self.rule)
        return [entry for entry in entries if grants_something(codebase, entry)]


class Holding(NamedTuple):
    """One principal having one policy, both spelled by `possible_values`, so that two revisions can be compared."""

    provider: str
    kind: str
    is_inline: bool
    principal: str
    policy: str


def find_migrations(codebase: Codebase, revisions: Revisions) -> list[PastMigration]:
    """The constructs that the commit migrated in a module, each with its new resources."""
    before, after, _, _ = revisions
    constructs = (
        PastMigration(revisions, rule, old, items) for rule in RULES for old, items in find_constructs(before, rule)
    )
    gone = [
        construct
        for construct in constructs
        if not construct.is_in(after) and (not construct.rule.argument or after.declared(construct.address))
    ]
    if not gone:
        return []
    givers: dict[Holding, list[int]] = defaultdict(list)
    for index, migration in enumerate(gone):
        for holding in _old_holdings(codebase, migration):
            givers[holding].append(index)
    for resource in after.blocks("resource"):
        is_new = resource.resource_type in GRANT_TYPES and not standing(before, resource.address)
        if is_new and not is_guard(after, resource):
            grants = grants_of(Scope(after, resource))
            if is_exclusive(resource):
                own = set(map(_of_any_policy, holdings(codebase, grants[:1])))
            else:  # No migration leaves a policy's name to the provider.
                own = holdings(codebase, (grant for grant in grants if grant.policy))
            fitting = [gone[index] for index in sorted({index for holding in own for index in givers.get(holding, ())})]
            if fitting:
                max(fitting, key=lambda migration: _shared_label(resource, migration.old)).resources.append(resource)
    forgotten = forgetting_blocks(after)

    def needed_no_resource(migration: PastMigration) -> bool:
        """Whether a construct with no new resource was migrated all the same, and not simply deleted."""
        is_forgotten = bool(migration.rule.argument) or migration.address in forgotten
        entries = migration.granting_entries(codebase)
        return is_forgotten and all(is_given_by_standalone(codebase, after, entry, Sameness.TODAY) for entry in entries)

    return [migration for migration in gone if migration.resources or needed_no_resource(migration)]


def _old_holdings(codebase: Codebase, migration: PastMigration) -> set[Holding]:
    """What the old construct granted, read with the locals of both revisions, as the commit may have edited those."""
    found = set()
    for module in (migration.revisions.before, migration.revisions.after):
        scope = Scope(module, migration.old)
        found |= holdings(codebase, entries_of(scope, migration.rule))
        if migration.rule.argument:
            to_role = any_grant_to(scope, ROLE_ARGUMENTS[migration.rule.argument].grant.is_inline)
            found |= set(map(_of_any_policy, holdings(codebase, [to_role])))
    return found


def _of_any_policy(holding: Holding) -> Holding:
    """The holding with `*` for its policy, so that an exclusive resource matches its role whatever it lists."""
    return holding._replace(policy="*")


def _shared_label(resource: Declaration, old: Declaration) -> int:
    """The length of the old label if the resource's label starts with it, else 0. It ranks the possible origins."""
    return len(old.labels[1]) if resource.labels[1].startswith(old.labels[1]) else 0


def holdings(codebase: Codebase, grants: Iterable[Grant]) -> set[Holding]:
    """Each pair of a principal and a policy that the grants can give.

    An empty text stands for a principal or a policy that has no value, as in a loop over an empty local.
    """
    found = set()
    for grant in grants:
        provider = provider_of(grant.block).partition("[")[0]
        values = (possible_values(codebase, value) or {""} for value in (grant.principal, grant.policy))
        found |= {Holding(provider, grant.kind, grant.is_inline, *pair) for pair in product(*values)}
    return found


def grants_something(codebase: Codebase, grant: Grant) -> bool:
    values = [grant.principal, grant.policy, *([grant.document] if grant.is_inline else [])]
    return all(possible_values(codebase, value) for value in values)


def entries_of(scope: Scope, rule: Rule) -> list[Grant]:
    """The grants of the old construct that owns the scope, with its lists taken apart where they are written out."""
    grants = grants_of(scope)
    if not rule.argument:
        return [grant._replace(principal=entry) for grant in grants for entry in list_entries(grant.principal)]
    if rule.argument == INLINE_POLICY.name:
        return [grant for grant in grants if grant.is_inline and not _is_in_an_empty_loop(grant)]
    listed = (grant for grant in grants if not grant.is_inline)
    return [grant._replace(policy=entry) for grant in listed if grant.policy for entry in list_entries(grant.policy)]


def inline_blocks(role: Scope) -> list[tuple[hcl.Block, Grant]]:
    """The role's `inline_policy` blocks that have a name, static or dynamic, each with its grant."""
    assert role.owner
    blocks = (block for block in role.owner.block.blocks() if argument_name(block) == INLINE_POLICY.name)
    named = [block for block in blocks if any(attribute.name == "name" for attribute in attributes_within(block))]
    grants = [grant for grant in grants_of(role) if grant.is_inline]
    return list(zip(named, grants, strict=True)) if len(named) == len(grants) else []


def list_entries(value: ScopedValue) -> Iterator[ScopedValue]:
    """Takes a list apart as far as it is written out.

    `concat(["a"], var.more)` gives `"a"`, and one entry that stands for any element of `var.more`.
    """
    node = unwrap(value.node)
    if not value.path:
        yield value
    elif isinstance(node, hcl.Tuple):
        yield from (ScopedValue(element, value.scope) for element in node.elements if not is_blank(element))
    elif isinstance(node, hcl.Conditional):
        yield from (entry for arm in (node.if_true, node.if_false) for entry in list_entries(value._replace(node=arm)))
    elif isinstance(node, hcl.Call) and is_call(node, *JOINING_LISTS) and not node.expands:
        yield from (entry for argument in node.arguments for entry in list_entries(value._replace(node=argument)))
    else:
        yield value


def _is_in_an_empty_loop(grant: Grant) -> bool:
    return bool(grant.policy and any(is_empty_collection(loop.collection) for loop in grant.policy.scope.bindings))


def is_given_by_standalone(codebase: Codebase, module: Module, grant: Grant, at_least: Sameness) -> bool:
    """Whether a standalone resource of the module gives the same grant, with the same document."""
    document = possible_values(codebase, grant.document)
    return any(
        Comparison(codebase, grant, other).whole >= at_least and possible_values(codebase, other.document) == document
        for other in _standalone_grants(codebase, module).meeting(names_of(codebase, grant.principal))
    )


@remembered
def _standalone_grants(codebase: Codebase, module: Module) -> NameIndex[Grant]:
    blocks = (block for block in module.blocks("resource") if block.resource_type in GRANT_TYPES)
    grants = (grant for block in blocks if not is_exclusive(block) for grant in grants_of(Scope(module, block)))
    return NameIndex((names_of(codebase, grant.principal), grant) for grant in grants)


def is_grant(address: str) -> bool:
    return address.partition(".")[0] in (*GRANT_TYPES, OLD_ATTACHMENT)


def reads_only_grants(node: hcl.Node) -> bool:
    addresses = [reference.address for reference in references(node)]
    return bool(addresses) and all(map(is_grant, addresses))


def is_exclusive(resource: Declaration) -> bool:
    return resource.resource_type in GRANT_TYPES and GRANT_TYPES[resource.labels[0]].is_exclusive


def standing(module: Module, address: str) -> Declaration | None:
    """The resource at the address. None if it is not declared, or only a guard is left of it."""
    found = module.declared(address)
    return found if found and not is_guard(module, found) else None


def _new_locals(before: Module, after: Module, resources: Iterable[Declaration]) -> dict[str, hcl.Attribute]:
    """The locals that the resources read in `after`, directly or through others, and that `before` lacks."""
    found: dict[str, hcl.Attribute] = {}

    def new_locals_in(node: hcl.Node) -> list[hcl.Node]:
        addresses = (reference.address for reference in references(node))
        symbols = (after.symbol(address) for address in addresses if not before.symbol(address))
        new = {symbol.address: symbol.node for symbol in symbols if symbol and isinstance(symbol.node, hcl.Attribute)}
        found.update(new)
        return list(new.values())

    reachable(list[hcl.Node](resource.block for resource in resources), new_locals_in)
    return found
