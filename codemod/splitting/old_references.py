"""Whether the references to an old attachment or argument can be kept, and what stands in for it."""

import re
from collections.abc import Sequence
from pathlib import Path

from .. import hcl
from ..expressions import Code, free_names, is_empty_collection, step_name
from ..holds import Held
from ..iam.catalog import GRANT_TYPES, PRINCIPAL_LISTS
from ..migration import GoneResource, Listed, NewResource, collect
from ..migration.redirects import MovedAttribute
from ..notes import Note
from ..terraform.addresses import imports_into
from ..terraform.analysis import blocks_behind
from ..terraform.analysis.dependencies import indirect_readers, whole_users
from ..terraform.analysis.tracing import ANY, Field, Scope, ScopedValue, origins
from ..terraform.reading import Codebase, Declaration, Module, Symbol
from .construct import Construct
from .lists import clean_list, or_empty

_TRIGGERS = "replace_triggered_by"
_ATTRIBUTES = ("id", "name", "policy_arn", *PRINCIPAL_LISTS)


def redirect_attachment(
    construct: Construct, resources: Sequence[NewResource], reused: Sequence[Declaration]
) -> GoneResource:
    """What the references to an old attachment become. Raises Held if one of them cannot be kept.

    `reused` are existing standalone attachments that take over a part of the old one.
    """
    module, address = construct.module, construct.address
    uses = module.uses(address)
    successors = [Listed(r.address, r.type.principal, r.meta_argument) for r in resources]
    for block in reused:
        principal = GRANT_TYPES[block.labels[0]].principal
        successors.append(Listed(block.address, principal, module.meta_argument(block.address)))
    stand_ins = {name: code for name in _ATTRIBUTES if uses and (code := _stand_in(construct, successors, name))}
    role_grants = tuple(
        successor._replace(attribute="policy_arn") for successor in successors if successor.attribute == "role"
    )
    mirror = next((resource.address for resource in resources if resource.instances.repeats_like_old), None)
    addresses = tuple(successor.address for successor in successors)
    redirect = GoneResource(address, addresses, construct.repetition, stand_ins, mirror, role_grants)
    for user, reference in uses:
        file, holder = user.declaration.file, user.holder_of(reference)
        if file.read_only:
            reason = f"{user.address} refers to it from {file.path.name}, which cannot be edited ({file.read_only})"
            raise Held("shared-file" if file.read_only == "shared" else "referenced", reason)
        is_listed = user.lists_addresses(holder)
        if (is_listed and holder.name == _TRIGGERS) or (holder.name == "target" and file.is_test):
            raise Held("referenced", f"{user.address} names it in {holder.name}, which has no exact equivalent")
        if not (is_listed or redirect.is_mirrored(reference, holder) or redirect.in_exclusive_list(reference, holder)):
            _require_same_value(construct, user, redirect, redirect.parts_of(reference)[1])
    if imports_into(module, address):
        raise Held("referenced", "an import block targets it")
    _refuse_outside_tests(construct.codebase, module, address)
    return redirect


def _require_same_value(construct: Construct, user: Symbol, redirect: GoneResource, attribute: str | None) -> None:
    """Raises Held if `user` could notice the difference between the old attachment and our stand-in for it.

    `attribute` is what `user` reads, or None for the whole object.
    """
    if attribute and attribute not in _ATTRIBUTES:
        raise Held("invalid", f"something reads its {attribute}, which it does not have")
    if (attribute or "name") not in redirect.attributes:
        raise Held("invalid", "name is missing")
    if construct.repetition.argument == "enabled":
        raise Held("referenced", "it is null while disabled, which a rewritten reference would not be")
    if attribute and not is_empty_collection(redirect.attributes[attribute].tree):
        return
    # Our stand-in for the whole object, or for a list that is not set, differs in type from what the provider gave.
    for consumer in blocks_behind(construct.module, [user]):
        if consumer.type in ("resource", "module") and not consumer.file.is_test:
            reason = f"{consumer.address} takes it whole or takes a list that it does not set, and might be replaced"
            raise Held("referenced", reason)


def _refuse_outside_tests(codebase: Codebase, module: Module, address: str) -> None:
    """Raises Held if a test of another module refers to the address. Such a test can run this module or a caller."""
    own = {str(file.path) for file in module.files}
    tests = (codebase.test_file(Path(path)) for path in codebase.scan.marked_tests if path not in own)
    for test in (test for test in tests if re.search(rf"{re.escape(address)}(?![\w-])", test.text)):
        home = codebase.home_of_test(test.path)
        sources = filter(None, (m.attribute("source") for run in test.declarations for m in run.block.blocks("module")))
        targets = [codebase.scan.local_source(home, source.value.code.strip('"')) for source in sources]
        calls_this = any(call.caller.folder == home for call in codebase.calls_above(module.folder))
        if str(module.folder) in targets or (calls_this and f".{address}" in test.text):
            raise Held("referenced", f"the test {codebase.path_to(test.path)} of another module refers to it")


def _stand_in(construct: Construct, successors: Sequence[Listed], attribute: str) -> Code | None:
    """The expression that replaces one attribute of the old attachment, or None if there is none."""
    argument = construct.argument("name" if attribute == "id" else attribute)
    if attribute not in PRINCIPAL_LISTS:
        return argument.code if argument else None
    if argument and construct.repetition.argument:
        return Code(f"toset({clean_list(construct.values, or_empty(construct.values, argument.code))})")
    of_kind = [successor for successor in successors if successor.attribute == PRINCIPAL_LISTS[attribute]]
    return Code(f"toset({collect(of_kind)})")


def redirect_readers(
    construct: Construct, argument: str, exclusive: NewResource | None
) -> tuple[MovedAttribute | None, list[Declaration]]:
    """Points what reads a role's old argument at the exclusive resource. Gives the redirect and the reading blocks.

    Once the argument is gone, the role's attribute of that name is stale until the next refresh. Raises Held for a
    reader that cannot be redirected.
    """
    candidates = construct.module.uses(construct.address, lambda block: argument in block.text)
    uses = [(user, ref) for user, ref in candidates if ref.attribute == argument]
    own = free_names(construct.declaration.block) if "self" in construct.declaration.text else ()
    own_reads = (use for name, use in own if name == "self")
    if any(not isinstance(use, hcl.Traversal) or step_name(use.steps[0]) == argument for use in own_reads):
        raise Held("referenced", f"the role reads its own {argument}, which would be empty when it is created")
    for user, reference in construct.module.uses(construct.address, lambda block: _TRIGGERS in block.text):
        if user.holder_of(reference).name == _TRIGGERS and reference.attribute in (None, argument):
            reason = f"{user.address} names the role in {_TRIGGERS}, which a policy change would no longer fire"
            raise Held(
                "referenced",
                reason,
                "Trigger it from a terraform_data resource that holds the policies, then run again.",
            )
    for block in indirect_readers(construct.codebase, construct.module, construct.address, argument):
        place = construct.codebase.place_of(block)
        raise Held("referenced", f"{place} may read the role's {argument}, which would be empty in a first apply")
    if not uses:
        return None, []
    locked = next((user for user, _ in uses if user.declaration.file.read_only), None)
    if locked or not exclusive or exclusive.type.is_inline or not exclusive.instances.repeats_like_old:
        reader = (locked or uses[0][0]).address
        raise Held("referenced", f"{reader} reads the role's {argument}, which would be empty in a first apply")
    redirect = MovedAttribute(construct.address, argument, exclusive.address, exclusive.type.policy_argument)
    return redirect, blocks_behind(construct.module, (user for user, _ in uses))


def export_notes(construct: Construct, argument: str) -> list[Note]:
    """A note if an output hands the whole role to other code, which may read the old argument.

    Code in other repositories, or behind a remote state, cannot be searched for readers.
    """
    codebase, module = construct.codebase, construct.module
    for output in blocks_behind(module, whole_users(module, construct.address)):
        value = output.value("value") if output.type == "output" and not output.file.is_test else None
        if not value or not (codebase.has_unseen_callers(module.folder) or codebase.is_root(module.folder)):
            continue
        parts = (ScopedValue(value, Scope(module), path) for path in ((), (ANY,)))
        sources = (source for part in parts for source in origins(codebase, part))
        if any(isinstance(s, Field) and s.address == construct.address and not s.path for s in sources):
            text = f"An output exports the whole role. In a new environment, its `{argument}` is now empty until the "
            return [construct.note("behaviour", f"{text}second apply.", f"in {output.address}")]
    return []
