"""Finds fights: grants in the code that an old attachment or a role's argument takes away at each apply.

An old attachment detaches its policy from everyone in the account that it does not list. Where two want one policy for
different principals, some of the code's grants are missing from the account. They cannot be imported, and the
migration gives them back. All of this is judged on the code as it is deployed, so examples count for nothing.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import combinations, filterfalse, islice, product, starmap
from operator import attrgetter
from pathlib import Path
from typing import Literal, NamedTuple

from .. import hcl
from ..expressions import as_reference, descendants, free_names, is_call, is_managed, references, step_name
from ..terraform.analysis import ANY, KEYS, Entered, Scope, ScopedValue, repetition_of, upstream
from ..terraform.analysis.instances import exclude_each_other, may_have_several
from ..terraform.reading import Codebase, Declaration, Module, ModuleCall, in_a_cycle, remembered, remembered_for_good
from ..terraform.reading.deployed import DeployedCodebase, as_deployed
from ..terraform.reading.environments import environments_of
from ..terraform.reading.files import ignores_changes_to
from .catalog import MANAGED_POLICY_ARNS, OLD_ATTACHMENT, ROLE, RoleArgument
from .claims import Claim, ClaimIndex, attaching_blocks, attaching_by_address, managed_grants, policies_in
from .grants import Grant, compare_accounts, grants_of
from .names import IamName, NameTemplate, ResourceName, Unknown, names_of
from .role_grants import revoked_by, standalone_grants
from .sameness import NameIndex, Sameness, Spelling, shared_spellings, spellings_of

# The search for the other side of a fight stops at this many blocks, so that many attachments of one policy are not
# compared in pairs. It is one more than a report lists.
ENOUGH_BLOCKS = 11
# Chains of calls to one module can multiply at each level. Beyond one for each call, only this many are followed.
_MOST_FURTHER_ROUTES = 200
# The other side of each kind of fight that an attachment has with itself
COPIES = {
    "calls": "its copies from other calls of its module",
    "instances": "its own other instances",
    "environments": "its copies in other environments, if they share an account",
}


class Fight(NamedTuple):
    """Evidence that an apply of the old code takes away a grant that the code states."""

    # attachment: another old attachment takes the policy away. role: a role's argument does.
    # victim: the construct that was asked about takes a policy from others.
    # calls, instances, environments: copies of one attachment take it from each other.
    kind: Literal["attachment", "role", "victim", "calls", "instances", "environments"]
    blocks: tuple[Declaration, ...] = ()  # The other side, or the calls that make the copies
    folder: Path | None = None  # The folder that is applied to several environments
    is_dormant: bool = False  # The copies list the same principals, so nothing is taken until one changes or goes.

    @property
    def is_lost(self) -> bool:
        """Whether the grant is too likely to be missing for an import block.

        Between attachments, one side is missing after every apply. A role's argument takes a grant only now and then,
        and until that is back, its import fails the plan and harms nobody.
        """
        return self.kind not in ("victim", "role") and not self.is_dormant


class _Claimant(NamedTuple):
    """A block that attaches managed policies, in the code as it is deployed."""

    codebase: DeployedCodebase
    scope: Scope
    grants: Sequence[Grant]
    claim: Claim


def _claimant(whole: Codebase, module: Module, attachment: Declaration) -> _Claimant | None:
    """None if the attachment can fight nobody, because it is switched off or never deployed."""
    codebase, scope = as_deployed(whole), Scope(module, attachment)
    grants = managed_grants(scope)
    if not grants or codebase.is_never_deployed(module.folder):
        return None
    return _Claimant(codebase, scope, grants, Claim.of(codebase, grants))


def fights_of(whole: Codebase, module: Module, attachment: Declaration) -> list[Fight]:
    """Every fight of an old attachment. Grants that it takes its policy from are sought only in its own module."""
    if not (own := _claimant(whole, module, attachment)):
        return []
    beside = _claims_beside(own.codebase, module.folder).meeting(own.claim.policies)
    found = [
        Fight("attachment", rivals_of(own.codebase, own.grants)),
        Fight("role", tuple(role for grant in own.grants for role in _roles_revoking(own.codebase, grant))),
        Fight("victim", _sharing(own, filterfalse(own.claim.covers, beside))),
    ]
    return [*(fight for fight in found if fight.blocks), *_fights_between_copies(own)]


def fights_between_copies(whole: Codebase, module: Module, attachment: Declaration) -> list[Fight]:
    """The fights of an old attachment with itself: in other calls, other instances or other environments."""
    own = _claimant(whole, module, attachment)
    return _fights_between_copies(own) if own else []


def victims_of(whole: Codebase, module: Module, attachment: Declaration) -> Iterator[Declaration]:
    """The blocks, anywhere in the codebase, from whose principals an old attachment takes its policy.

    The codebase's scan must have marked the files that hold POLICY_MARKER.
    """
    if own := _claimant(whole, module, attachment):
        for claim in filterfalse(own.claim.covers, _all_claims(own.codebase).meeting(own.claim.policies)):
            yield from _sharing(own, [claim])


def fights_of_role(whole: Codebase, role: Scope, argument: RoleArgument) -> list[Fight]:
    """The grants that a role's argument takes away, and the old attachments that take a policy which it lists."""
    victims: tuple[Declaration, ...] = ()
    assert role.owner
    # A rewrite has already taken a rollback's `ignore_changes` out of `role`, though it is in force until the apply.
    on_disk = whole.module(role.module.folder).declared(role.owner.address) or role.owner
    is_ignored = ignores_changes_to(on_disk, argument.name)
    if not is_ignored and standalone_grants(whole, role, argument.standalone_types, True):
        revoked = revoked_by(as_deployed(whole), role, argument)
        victims = tuple(found.block for found, sameness in revoked if sameness == Sameness.TODAY)
    listed = [] if argument.grant.is_inline else managed_grants(role)
    fights = Fight("victim", victims), Fight("attachment", rivals_of(whole, listed) if listed else ())
    return [fight for fight in fights if fight.blocks]


def rivals_of(whole: Codebase, grants: Sequence[Grant]) -> tuple[Declaration, ...]:
    """The old attachments, anywhere in the codebase, that take their policy from one of these grants of one block."""
    codebase, scope = as_deployed(whole), grants[0].principal.scope
    if codebase.is_never_deployed(scope.module.folder) or not (index := _old_attachments(codebase)):
        return ()
    if not (claims := index.meeting(policies_in(codebase, grants))):
        return ()
    own = _Claimant(codebase, scope, grants, Claim.of(codebase, grants))
    return _sharing(own, (claim for claim in claims if not claim.covers(own.claim)))


def others_attaching(whole: Codebase, module: Module, attachment: Declaration) -> tuple[Declaration, ...]:
    """The other blocks that attach an old attachment's policy to anyone, in the modules that are applied with it."""
    if not (own := _claimant(whole, module, attachment)):
        return ()
    codebase = own.codebase
    claims = _claims_below(codebase, *codebase.family_heads(module.folder)).meeting(own.claim.policies)
    return _sharing(own, (claim for claim in claims if codebase.is_in_family(module.folder, claim.folder)))


def _sharing(claimant: _Claimant, claims: Iterable[Claim]) -> tuple[Declaration, ...]:
    """The other blocks behind `claims` that can exist together with the claimant, and in the same account.

    The search stops at ENOUGH_BLOCKS.
    """
    codebase, scope, _, own = claimant
    module, block = scope.module, scope.owner
    assert block
    found = []
    for claim in claims:
        is_beside = claim.folder == own.folder
        other = attaching_by_address(codebase, codebase.module(claim.folder)).get(claim.address)
        if other is None or (is_beside and (claim.address == own.address or exclude_each_other(module, block, other))):
            continue
        # Through another provider, an ARN that leaves its account open is another account's policy.
        has_account = any(map(_names_its_account, shared_spellings(own.policies, claim.policies)))
        if not is_beside or has_account or compare_accounts(codebase, module, block, other) >= Sameness.TODAY:
            found.append(other)
        if len(found) == ENOUGH_BLOCKS:
            break
    return tuple(found)


def _names_its_account(spelling: Spelling) -> bool:
    return spelling.is_reference or spelling.account.isdecimal()


@remembered
def _claims_below(codebase: DeployedCodebase, *tops: Path) -> ClaimIndex:
    """The claims in these modules and in all that they call."""
    modules = codebase.modules_below(*tops)
    blocks = ((module.folder, block) for module in modules for block in attaching_blocks(codebase, module))
    return ClaimIndex(codebase, blocks)


@remembered
def _claims_beside(codebase: DeployedCodebase, folder: Path) -> ClaimIndex:
    """The claims in one module, in the order of their addresses. Old attachments are left out."""
    blocks = sorted(attaching_blocks(codebase, codebase.module(folder)), key=attrgetter("address"))
    return ClaimIndex(codebase, ((folder, block) for block in blocks if block.resource_type != OLD_ATTACHMENT))


@remembered_for_good
def _all_claims(codebase: DeployedCodebase) -> ClaimIndex:
    return _claims_in_marked_folders(codebase, lambda folder: attaching_blocks(codebase, codebase.module(folder)))


@remembered_for_good
def _old_attachments(codebase: DeployedCodebase) -> ClaimIndex:
    """The claims of all deployed old attachments in the codebase."""

    def attachments_in(folder: Path) -> list[Declaration]:
        if not any(OLD_ATTACHMENT in codebase.read(Path(path)) for path in codebase.scan.marked[str(folder)]):
            return []
        return [] if codebase.is_never_deployed(folder) else codebase.module(folder).resources(OLD_ATTACHMENT)

    return _claims_in_marked_folders(codebase, attachments_in)


def _claims_in_marked_folders(codebase: DeployedCodebase, blocks_in: Callable[[Path], list[Declaration]]) -> ClaimIndex:
    folders = map(Path, sorted(codebase.scan.marked))
    found = ((folder, codebase.despite_errors(partial(blocks_in, folder)) or []) for folder in folders)
    return ClaimIndex(codebase, ((folder, block) for folder, blocks in found for block in blocks))


def _roles_revoking(codebase: Codebase, grant: Grant) -> Iterator[Declaration]:
    """The roles that an attachment refers to, and whose `managed_policy_arns` does not list its policy."""
    for name in names_of(codebase, grant.principal) if grant.kind == "role" else ():
        if isinstance(name, ResourceName) and name.type == ROLE:
            module = grant.module if name.folder == grant.module.folder else codebase.module(name.folder)
            role = module.declared(name.address)
            if role and role.value(MANAGED_POLICY_ARNS.name):
                revoked = revoked_by(codebase, Scope(module, role), MANAGED_POLICY_ARNS)
                if any(
                    found.block.address == grant.block.address and sameness == Sameness.TODAY
                    for found, sameness in revoked
                ):
                    yield role


# Copies of one attachment


def _fights_between_copies(claimant: _Claimant) -> list[Fight]:
    codebase, scope, grants, claim = claimant
    assert scope.owner
    found = [fight for fight in _fights_between_calls(codebase, scope.module, scope.owner) if fight.blocks]
    if _instances_fight(codebase, scope, grants):
        found.append(Fight("instances"))
    for folder in _environments_sharing(codebase, scope.module, claim):
        found.append(Fight("environments", folder=folder, is_dormant=claim.has_fixed_names))
    return sorted(found, key=lambda fight: fight.is_dormant)


def _fights_between_calls(codebase: Codebase, module: Module, attachment: Declaration) -> Iterator[Fight]:
    """The fights that arise where module calls make several copies of the attachment, with the same policy."""
    scopes = [Scope(module, attachment, entered=way) for way in _ways_in(codebase, module) if way]
    copies = [(scope, Claim.of(codebase, grants_of(scope))) for scope in scopes]
    fighting = set[Declaration]()
    for fight in _fights_of_pairs(copies):
        yield fight
        fighting.update(() if fight.is_dormant else fight.blocks)
        if len(fighting) >= ENOUGH_BLOCKS:
            break
    for scope, claim in copies:
        yield Fight("calls", tuple(_repeated_calls(codebase, scope, claim)), is_dormant=claim.has_fixed_names)


def _fights_of_pairs(copies: Sequence[tuple[Scope, Claim]]) -> Iterator[Fight]:
    """Compares the copies that attach one policy. Those with equal claims fight alike, so a few such fights will do."""
    routes: dict[Claim, list[Sequence[ModuleCall]]] = defaultdict(list)
    for scope, claim in copies:
        routes[claim].append(scope.route)
    by_policy, done = NameIndex((claim.policies, claim) for claim in routes), set[Claim]()
    for claim in routes:
        for other in filterfalse(done.__contains__, by_policy.meeting(claim.policies)):
            pairs = combinations(routes[claim], 2) if other == claim else product(routes[claim], routes[other])
            is_dormant = claim.covers(other) and other.covers(claim)
            fights = (Fight("calls", calls, is_dormant=is_dormant) for calls in starmap(_parting_calls, pairs) if calls)
            yield from islice(fights, ENOUGH_BLOCKS**2)
        done.add(claim)


def _parting_calls(route: Sequence[ModuleCall], other_route: Sequence[ModuleCall]) -> tuple[Declaration, ...]:
    """The two calls at which the routes part. Empty if those never have instances together."""
    parting = (pair for pair in zip(route, other_route, strict=False) if pair[0] != pair[1])
    (caller, call), (other_caller, other_call) = next(parting)
    return () if caller == other_caller and exclude_each_other(caller, call, other_call) else (call, other_call)


@in_a_cycle(list[Entered | None]())
def _ways_in(codebase: Codebase, module: Module) -> list[Entered | None]:
    """Each chain of calls that leads to the module. None stands for no call."""
    calls = (call for call in codebase.calls_to(module.folder) if not repetition_of(call.declaration).is_switched_off)
    ways = (Entered(Scope(*call, entered=above), ANY) for call in calls for above in _ways_in(codebase, call.caller))
    return list(islice(ways, len(codebase.calls_above(module.folder)) + _MOST_FURTHER_ROUTES)) or [None]


def _repeated_calls(codebase: Codebase, scope: Scope, claim: Claim) -> Iterator[Declaration]:
    """The module calls above the attachment whose several instances all attach one policy, made outside the call."""
    policies = [spelling.name for spelling in spellings_of(claim.policies) if not spelling.is_created]
    arguments = [policy.node] if (policy := scope.argument("policy_arn")) else []
    while scope.entered and (call := scope.entered.scope).owner:
        arguments = list(filter(None, map(call.owner.value, _variables_behind(scope, arguments))))
        is_from_outside = not all(_is_made_in(name, call) for name in policies)
        if is_from_outside and may_have_several(call) and _repeats_a_value(codebase, call, arguments):
            yield call.owner
        scope = call


def _variables_behind(scope: Scope, nodes: Sequence[hcl.Expression]) -> list[str]:
    """The names of the module's variables that the expressions depend on."""
    collection = scope.argument("for_each") if _instance_reads(nodes) else None
    read = (
        reference for node in (*nodes, *([collection.node] if collection else ())) for reference in references(node)
    )
    addresses = upstream(scope.module, (reference.address for reference in read))
    return [address.removeprefix("var.") for address in sorted(addresses) if address.startswith("var.")]


def _is_made_in(name: IamName, call: Scope) -> bool:
    """Whether the name arises inside each instance of the call: from a resource, or from code that is not followed."""
    if isinstance(name, NameTemplate):
        return any(_is_made_in(filling, call) for part in name.parts if isinstance(part, frozenset) for filling in part)
    place = name.instance if isinstance(name, ResourceName) else name.place if isinstance(name, Unknown) else ()
    assert call.owner
    return (call.module.folder, call.owner.address, ANY) in place


def _instances_fight(codebase: Codebase, scope: Scope, grants: Sequence[Grant]) -> bool:
    """Whether the instances of an attachment give one policy to different principals, in one account."""
    provider, policy = scope.argument("provider"), scope.argument("policy_arn")
    if not policy or not _instance_reads(grant.principal.node for grant in grants):
        return False
    has_one_account = not (provider and _instance_reads([provider.node]))
    return has_one_account and may_have_several(scope) and _repeats_a_value(codebase, scope, [policy.node])


def _instance_reads(nodes: Iterable[hcl.Expression]) -> list[hcl.Expression]:
    """The uses of `each` and `count` in the expressions."""
    return [use for node in nodes for name, use in free_names(node) if name in ("each", "count")]


def _repeats_a_value(codebase: Codebase, repeated: Scope, arguments: Sequence[hcl.Expression]) -> bool:
    """Whether the code shows that two instances of a block have the same values for these arguments."""
    assert repeated.owner
    module, collection, reads = repeated.module, repetition_of(repeated.owner).code.tree, _instance_reads(arguments)
    if not reads:
        return True
    if any(map(_is_chosen_by_position, arguments)) or any(map(_is_own_key, reads)):
        return False
    if _makes_pairs(module, collection):
        return True
    keys, values = (
        [name for name in names_of(codebase, scoped) if not isinstance(name, Unknown)]
        for scoped in (ScopedValue(collection, repeated.within(None), (KEYS,)), ScopedValue(reads[0], repeated))
    )
    are_single = all(
        isinstance(name, str) or (isinstance(name, ResourceName) and name.is_one_object) for name in values
    )
    return len(reads) == 1 and are_single and 0 < len(values) < len(keys)


def _is_chosen_by_position(node: hcl.Expression) -> bool:
    """Whether the expression picks a resource's instance by position, as `aws_iam_policy.own[count.index].arn` does."""
    reference = as_reference(node)
    first = reference.steps[0] if reference and reference.steps and is_managed(reference.address) else None
    return isinstance(first, hcl.Index) and first.key.code == "count.index"


def _is_own_key(read: hcl.Expression) -> bool:
    return isinstance(read, hcl.Traversal) and step_name(read.steps[0]) == "key"


def _makes_pairs(module: Module, collection: hcl.Expression) -> bool:
    """Whether the collection comes from `setproduct` or a nested loop, as pairs of principal and policy do."""
    addresses = upstream(module, (reference.address for reference in references(collection)))
    symbols = filter(None, (module.symbol(address) for address in addresses if address.startswith("local.")))
    nodes = [node for root in (collection, *(symbol.node for symbol in symbols)) for node in descendants(root)]
    has_nested_loop = any(isinstance(node, hcl.For) and isinstance(node.value, hcl.For) for node in nodes)
    return has_nested_loop or any(is_call(node, "setproduct") for node in nodes)


def _environments_sharing(codebase: Codebase, module: Module, claim: Claim) -> list[Path]:
    """The folders that apply the attachment several times, with one policy."""
    policies = [spelling.name for spelling in spellings_of(claim.policies) if not spelling.is_created]
    if not any(isinstance(name, str) for name in policies):
        return []
    return [
        folder
        for folder in sorted(codebase.folders_above(module.folder))
        if _is_applied_several_times(codebase, folder)
        and all(_is_alike_in_all(codebase, folder, name) for name in policies)
    ]


def _is_applied_several_times(codebase: Codebase, folder: Path) -> bool:
    if len(codebase.terragrunt_units(folder)) > 1:
        return True
    return codebase.is_root(folder) and environments_of(codebase, folder).are_shown_to_be_several


def _is_alike_in_all(codebase: Codebase, folder: Path, name: IamName) -> bool:
    """Whether a name is the same in all of the folder's environments. A variable is, if no variable file sets it."""
    if isinstance(name, NameTemplate):
        holes = (part for part in name.parts if isinstance(part, frozenset))
        return all(_is_alike_in_all(codebase, folder, filling) for hole in holes for filling in hole)
    if isinstance(name, Unknown) and name.code.startswith("var.") and not codebase.terragrunt_units(folder):
        texts = [codebase.read(path) for path in environments_of(codebase, folder).variable_files]
        variable = re.escape(name.code.removeprefix("var."))
        assignment = re.compile(rf'(?m)^\s*{variable}\s*=|"{variable}"\s*[=:]')
        return bool(texts) and not any(map(assignment.search, texts))
    return isinstance(name, str)
