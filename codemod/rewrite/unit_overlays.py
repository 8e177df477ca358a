"""Holds a construct whose migration would be wrong once a Terragrunt unit has added its files to the module."""

from ..expressions import fingerprint, text_of
from ..graphs import reachable
from ..holds import Held
from ..iam.catalog import ROLE_ARGUMENTS, RoleArgument, is_policy_or_grant
from ..iam.role_grants import standalone_grants
from ..migration import Migration
from ..rules import RULES, Rule
from ..rules.constructs import STRUCTURAL_ARGUMENTS, changes_construct, find_constructs
from ..splitting import Construct, no_longer_waiting
from ..terraform.addresses import imports_into
from ..terraform.analysis import Scope, readers
from ..terraform.reading import Module
from ..terraform.reading.terragrunt.overlays import Overlay, overlays

_REMEDY = "Move what the unit changes into the module, behind a variable. Then run again."
# What a migration reads from a block: how it repeats, what it is called, and what a variable may hold. A module's own
# overrides are merged before these are read, but a unit's are not.
_DECIDING = STRUCTURAL_ARGUMENTS | {"name", "name_prefix", "source", "depends_on"}
_DECIDING |= {"type", "default", "nullable", "sensitive"}


def refuse_changed_by_units(construct: Construct, rule: Rule) -> None:
    """Raises Held if the files that any unit adds to the module would make the construct's migration wrong."""
    for overlay in overlays(construct.codebase, construct.module.folder):
        _refuse_overrides(construct, rule, overlay)
        _refuse_other_inputs(construct, overlay)
        _refuse_references(construct, rule, overlay)
        _refuse_rival_labels(construct, overlay)
        if rule.argument in ROLE_ARGUMENTS:
            _refuse_other_grants(construct, ROLE_ARGUMENTS[rule.argument], overlay)


def with_unit_caveats(construct: Construct, migration: Migration) -> Migration:
    """The migration, with a note on blocks that Terragrunt adds and that use the role: they get no `depends_on`."""
    if migration.forgets or not migration.resources or not construct.wants_ordering:
        return migration
    module, unordered = construct.module, {}
    for overlay in overlays(construct.codebase, module.folder):
        for user in readers(overlay.added, construct.address):
            if user.type in ("resource", "data", "module") and not is_policy_or_grant(user.resource_type):
                unordered[user.address] = f"{user.address} in {construct.codebase.path_to(user.file.path)}"
    notes = [no_longer_waiting(construct, unordered.values())] if unordered else []
    return migration._replace(notes=[*migration.notes, *notes])


def _refuse_rival_labels(construct: Construct, overlay: Overlay) -> None:
    """Raises Held if a construct in a unit's folder and one in its source could give new resources the same label.

    A new label starts with the old one, and the two folders are migrated separately. So the source must go first.
    """
    if not construct.codebase.unit_at(construct.module.folder):
        return
    for other, _ in (found for rule in RULES for found in find_constructs(overlay.added, rule)):
        shorter, longer = sorted([construct.label, other.labels[1]], key=len)
        if f"{longer}_".startswith(f"{shorter}_") and other.address != construct.address and not other.file.read_only:
            reason = f"its new resources could get the same labels as those of {other.address} in the unit's source"
            raise Held("override", reason, "Run again once that one is migrated.")


def _refuse_overrides(construct: Construct, rule: Rule, overlay: Overlay) -> None:
    """Raises Held if the unit replaces the construct's file, or overrides a part of it that matters."""
    path_to = construct.codebase.path_to
    if replacement := overlay.replacing.get(construct.declaration.file.name):
        raise Held("override", f"Terragrunt replaces its file with {path_to(replacement.path)}", _REMEDY)
    for other in filter(None, [overlay.added.declared(construct.address), *overlay.added.overrides(construct.address)]):
        if changes_construct(other, rule, _DECIDING):
            reason = f"Terragrunt merges it with a block of the same name in {path_to(other.file.path)}"
            raise Held("override", reason, _REMEDY)


def _refuse_other_inputs(construct: Construct, overlay: Overlay) -> None:
    """Raises Held if the unit redefines a local, variable or resource that shapes the construct's new resources."""
    module, added = construct.module, overlay.added
    for address in _inputs(construct):
        ours, theirs = module.symbol(address), added.symbol(address)
        if ours and theirs and _meaning(module, address) != _meaning(overlay.merged(module), address):
            place = construct.codebase.path_to(theirs.declaration.file.path)
            raise Held("override", f"it reads {address}, which Terragrunt redefines with {place}", _REMEDY)


def _inputs(construct: Construct) -> list[str]:
    """The addresses that shape the construct's new resources, directly or through locals."""
    declaration = construct.declaration
    deciding = [attribute for attribute in declaration.block.attributes if attribute.name in _DECIDING]
    parts = [*construct.items, *deciding] if construct.items else [declaration.block]

    def read_by(address: str) -> list[str]:
        symbol = construct.module.symbol(address) if address.startswith("local.") else None
        return [reference.address for reference in symbol.references] if symbol else []

    return reachable((reference.address for part in parts for reference in declaration.references(part)), read_by)


def _meaning(module: Module, address: str) -> object:
    """A value for comparing two definitions of an address: it is equal if they lead to the same migration."""
    if address.startswith("local."):
        symbol = module.symbol(address)
        return symbol and [token.text for token in symbol.node.tokens()]
    values = {name: module.argument(address, name) for name in _DECIDING}
    return {name: text_of(value) or fingerprint(value) for name, value in values.items() if value}


def _refuse_references(construct: Construct, rule: Rule, overlay: Overlay) -> None:
    """Raises Held if a file that the unit adds refers to the construct. We could not redirect that."""
    uses = overlay.added.uses(construct.address)
    users = [user.declaration for user, reference in uses if rule.argument in (None, reference.attribute)]
    if rule.argument is None:
        users += imports_into(overlay.added, construct.address)
    if users:
        place = construct.codebase.path_to(users[0].file.path)
        raise Held("referenced", f"Terragrunt adds {place} to its module, and that file refers to it")


def _refuse_other_grants(construct: Construct, argument: RoleArgument, overlay: Overlay) -> None:
    """Raises Held if the unit adds, removes or overrides a standalone grant that may be the role's.

    One exclusive list serves all units, so they must all have the same grants.
    """
    types = (*argument.standalone_types, argument.exclusive.name)
    if not overlay.replacing and not any(overlay.added.resources(type) for type in types):
        return
    roles = (Scope(module, construct.declaration) for module in (construct.module, overlay.merged(construct.module)))
    alone, merged = (
        {found.block for found in standalone_grants(construct.codebase, role, types, False)} for role in roles
    )
    overridden = {other for grant in alone for other in overlay.added.overrides(grant.address)}
    for grant in sorted((alone ^ merged) | overridden, key=lambda block: (block.address, block.file.path)):
        place = construct.codebase.path_to(overlay.replacing.get(grant.file.name, grant.file).path)
        raise Held("outside-grant", f"{grant.address} may be this role's, and Terragrunt changes it with {place}")
