"""What both role rules do: grants that repeat with their role, an exclusive list, and ordering."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..expressions import Code, is_call, is_true, references, text_of
from ..holds import Held, Risk, ignored_changes_risk
from ..iam.catalog import OLD_ATTACHMENT, RoleArgument
from ..iam.fights import fights_of_role
from ..iam.grants import provider_key
from ..iam.role_grants import Standalone, standalone_grants
from ..iam.sameness import Sameness
from ..migration.model import Argument, Comments, Migration, NewResource
from ..migration.repetition import GRANT, GRANT_KEY, Condition, Instances, Listed, Loop, collect, without_slash
from ..notes import Note
from ..terraform.analysis import EMPTY, can_be_blank, trace
from ..terraform.reading import Codebase, Declaration, ignored_changes
from .construct import Construct
from .old_references import export_notes, redirect_readers
from .ordering import no_longer_waiting, refuse_cycle, role_consumers

_FORCE_DETACH = Argument(
    "force_detach_policies",
    Code("true"),
    Comments(
        (
            "# Destroying the exclusive resource detaches nothing, so the role must.",
            "# Only a destroy without a refresh needs this, so existing roles ignore it.",
        )
    ),
)


class RoleGrant(NamedTuple):
    """One policy, or one loop of policies, that the role's argument gave."""

    arguments: tuple[Argument, ...]  # All but the role
    hint: str  # Words for the label
    origin: int
    conditions: tuple[Condition, ...] = ()
    loop: Loop | None = None
    above: tuple[str, ...] = ()  # Comments
    may_be_missing: bool = False

    @property
    def subject(self) -> Code:
        """The policy's name or ARN."""
        return self.arguments[0].code


class Exclusivity(NamedTuple):
    """What a role's exclusive resource is made from. Under `conditions`, the role may have only the listed policies."""

    conditions: tuple[Condition, ...] = ()
    own_list: Code | None = None  # ARNs that the exclusive resource attaches itself, with no standalone grants
    own_list_needs: tuple[str, ...] = ()  # Their sources. The role depends on these, so that it is destroyed first.
    comments: Comments = Comments()


def listable_grants(construct: Construct, argument: RoleArgument) -> list[Standalone]:
    """The role's standalone grants of the same kind as the argument. Raises Held for one that no list can name."""
    codebase, role, is_exclusive = construct.codebase, construct.values.scope, construct.options.exclusive
    for found in standalone_grants(codebase, role, (argument.exclusive.name,), True) if is_exclusive else ():
        refuse_unlistable(codebase, found)
        if found.comparison.principal >= Sameness.TODAY:
            raise Held("already-exclusive", f"{found.block.address} manages the same policies of this role")
    # Without an exclusive resource, nothing revokes the grants in other modules.
    grants = standalone_grants(codebase, role, argument.standalone_types, is_exclusive)
    for found in grants:
        refuse_unlistable(codebase, found)
    return grants


def refuse_unlistable(codebase: Codebase, found: Standalone) -> None:
    """Raises Held if the role's exclusive list cannot name the grant: it has another module, call or provider."""
    address = found.block.address
    if found.whereabouts == "other module":
        reason = "may be this role's; an exclusive list cannot name it and would revoke it"
        raise Held("outside-grant", f"{address} ({codebase.place_of(found.block)}) {reason}")
    if found.whereabouts == "other call":
        raise Held("outside-grant", f"{address} may name this role from another call of the same module")
    if found.whereabouts == "other provider":
        reason = f"{address} may name this role, and the code does not show that it is always in the role's account"
        raise Held("outside-grant", reason, "If it is the same account, give that grant the role's provider.")


def split_role(
    construct: Construct,
    argument: RoleArgument,
    grants: Sequence[RoleGrant],
    exclusivity: Exclusivity | None,
    reused: Sequence[Declaration] = (),
    risks: Sequence[Risk] = (),
) -> Migration:
    """Move the role's argument into resources. `reused` are standalone grants that stand in for a part of it."""
    construct.require_known_arguments()
    if grants or (exclusivity and exclusivity.own_list):
        _refuse_provisioners(construct)
    create_only = construct.ignores(argument.name)
    exclusivity = None if create_only else exclusivity
    fights = fights_of_role(construct.codebase, construct.values.scope, argument)
    notes = [*construct.fight_notes(fights), *export_notes(construct, argument.name)]
    if exclusivity and not construct.options.exclusive:
        exclusivity = None
        text = "An apply no longer removes policies that others give the role."
        notes.append(construct.note("not-exclusive", text, f"was `{argument.name}`"))
    standalone = listable_grants(construct, argument) if exclusivity else []
    listed_too = [grant.block.address for grant in standalone]
    resources = [_grant(construct, argument, grant, create_only, len(grants) > 1) for grant in grants]
    awaited = [
        *(resource.address for resource in resources),
        *(standalone_block.address for standalone_block in reused),
    ]
    waiting = role_consumers(construct)
    dependencies: dict[str, Sequence[str]] = {}
    settings = {standalone_block.address: Argument("role", role_id(construct)) for standalone_block in reused}
    exclusive = _exclusive(construct, argument, resources, standalone, exclusivity) if exclusivity else None
    if exclusive and exclusivity and exclusivity.own_list:
        awaited.append(exclusive.address)
        refuse_cycle(construct, waiting.ordered, listed_too)
        dependencies[construct.address] = exclusivity.own_list_needs
        if not (forced := construct.declaration.value(_FORCE_DETACH.name)) or forced.code == "false":
            settings[construct.address] = _FORCE_DETACH
    elif exclusive and len(awaited) > 2 and not standalone and exclusive.instances.repeats_like_old:
        awaited = [exclusive.address]  # It waits for them all, and with no standalone grant it closes no cycle.
    ordered, unordered = waiting if awaited else ([], [])
    refuse_cycle(
        construct,
        ordered,
        [address for standalone_block in reused for address in _needs_besides_role(standalone_block)],
    )
    dependencies |= {consumer.address: awaited for consumer in ordered}
    redirect, readers = redirect_readers(construct, argument.name, exclusive)
    refuse_cycle(construct, readers, listed_too)
    return Migration(
        construct.declaration,
        dropped=construct.items,
        resources=[*resources, exclusive] if exclusive else resources,
        settings=settings,
        dependencies=dependencies,
        waiters=[*ordered, *readers],
        redirect=redirect,
        notes=[*notes, *_unordered_notes(construct, unordered, bool(exclusive))],
        risks=[*risks, *_risks(construct, argument, resources, exclusive)],
    )


def _needs_besides_role(standalone_block: Declaration) -> list[str]:
    """What a reused grant still waits for once it names the role directly."""
    return [
        reference.address
        for item in standalone_block.block.attributes
        if item.name != "role"
        for reference in references(item.value)
    ]


def _risks(
    construct: Construct, argument: RoleArgument, grants: Sequence[NewResource], exclusive: NewResource | None
) -> Iterator[Risk]:
    if grants and construct.ignores(argument.name):
        yield ignored_changes_risk(argument.name)
    if construct.is_kept and not exclusive and not all(grant.instances.repeats_like_old for grant in grants):
        reason = "with `destroy = false` and no exclusive list, a policy that leaves the code would stay"
        yield Risk("side-effects", reason)


def _refuse_provisioners(construct: Construct) -> None:
    for provisioner in construct.declaration.block.blocks("provisioner"):
        command = provisioner.attribute("command")
        # A plain `sleep` only waits for the new role to spread through IAM, and needs no policies.
        if not (command and re.fullmatch(r"sleep \d+s?", text_of(command.value) or "")):
            raise Held("side-effects", "the role's provisioner would run while the role has no policies")


def role_id(construct: Construct) -> Code:
    # Unlike the name, the ID is unknown while the role is replaced, so its policies are put back in the same apply.
    return Code(f"{construct.address}{construct.repetition.selector}.id")


def _beside_role(construct: Construct, resource: NewResource) -> NewResource:
    """The resource with those of the role's meta-arguments that it needs too."""
    # Under `create_before_destroy`, a replaced role kept its policies until it was destroyed.
    keeps_order = is_true(construct.declaration.lifecycle_value("create_before_destroy"))
    lifecycle = ["create_before_destroy = true"] if keeps_order else []
    if construct.is_kept and not resource.type.is_exclusive:
        lifecycle.append("destroy = false")
    return construct.with_provider(resource._replace(lifecycle=(*lifecycle, *resource.lifecycle)))


def _grant(
    construct: Construct, argument: RoleArgument, grant: RoleGrant, create_only: bool, has_siblings: bool
) -> NewResource:
    is_only_loop = grant.loop is not None and len(construct.items) == 1
    if grant.loop and provider_key(construct.declaration):  # The exclusive list tells the roles apart by their keys.
        grant = grant._replace(loop=grant.loop._replace(escapes_old_key=True))
    *leading, last = grant.arguments
    ignored = ", ".join(argument.name for argument in grant.arguments)
    resource = NewResource(
        argument.grant,
        construct.labels.claim(argument.grant.name, construct.label, grant.hint, is_only_loop, has_siblings),
        Instances(construct.repetition, grant.conditions, grant.loop),
        (*leading, Argument("role", role_id(construct)), last),
        grant.origin,
        may_be_missing=grant.may_be_missing,
        above=grant.above,
        lifecycle=(f"ignore_changes = [{ignored}]",) if create_only else (),
    )
    return _beside_role(construct, resource)


def _exclusive(
    construct: Construct,
    argument: RoleArgument,
    grants: Sequence[NewResource],
    standalone: Sequence[Standalone],
    exclusivity: Exclusivity,
) -> NewResource:
    """The exclusive resource, which lists the role's new grants and its existing standalone ones."""
    old_repetition, type, attribute = construct.repetition, argument.exclusive, argument.grant.policy_argument
    same_role = f"{GRANT}.role == {role_id(construct)}"
    is_in_several_accounts = provider_key(construct.declaration) is not None
    listed = []
    for grant in grants:
        entry = Listed(grant.address, attribute, grant.meta_argument)
        if grant.instances.repeats_like_old:
            entry = entry._replace(selector=old_repetition.selector)
        elif old_repetition.is_many and is_in_several_accounts:  # Roles in different accounts may share a name.
            entry = entry._replace(test=f"{_of_same_instance(grant)} && {same_role}", reads_key=True)
        elif old_repetition.is_many:
            entry = entry._replace(test=same_role)
        listed.append(entry)
    for found in standalone:
        block = found.block
        is_list = block.resource_type == OLD_ATTACHMENT
        test = f"contains(coalesce({GRANT}.roles, []), {role_id(construct)})" if is_list else same_role
        needs_test = old_repetition.is_many or not _is_always_the_roles(construct, found)
        listed.append(Listed(block.address, attribute, block.meta_argument, None, test if needs_test else None))
    own = exclusivity.own_list
    if own and listed and not is_call(own.tree, "compact"):
        own = Code(f"tolist({own})")  # concat takes no set.
    policies = Argument(type.policy_argument, collect(listed, [own] if own else []), exclusivity.comments)
    resource = NewResource(
        type,
        construct.labels.claim(type.name, construct.label, prefer_base=True),
        Instances(old_repetition, exclusivity.conditions),
        (Argument(type.principal_argument, role_id(construct)), policies),
        origin=1 + (construct.items[-1].end if grants else 0),
    )
    return _beside_role(construct, resource)


def _of_same_instance(grant: NewResource) -> str:
    """A test that the key of one of the grant's instances belongs to the role's present instance."""
    if grant.instances.old_repetition.argument == "count":
        return f'startswith("${{{GRANT_KEY}}}/", "${{count.index}}/")'
    if grant.instances.loop:
        return f'startswith({GRANT_KEY}, "${{{without_slash(Code("each.key"))}}}/")'
    return f"{GRANT_KEY} == each.key"


def _is_always_the_roles(construct: Construct, found: Standalone) -> bool:
    """Whether a standalone grant is for this role whenever it exists, so that the exclusive list needs no test.

    An old attachment can exist and leave the role out: the role's entry may be blank, or changes to the list ignored.
    """
    if found.comparison.principal < Sameness.ALWAYS:
        return False
    if found.block.resource_type != OLD_ATTACHMENT:
        return True
    return not ignored_changes(found.block) and not can_be_blank(
        trace(construct.codebase, found.grant.principal), EMPTY
    )


def _unordered_notes(construct: Construct, users: Sequence[Declaration], is_exclusive: bool) -> Iterator[Note]:
    # A policy document only spells the role's ARN out.
    if waited := [user.address for user in users if not user.address.startswith("data.aws_iam_policy_document.")]:
        yield no_longer_waiting(construct, waited)
    remote = [user for user in users if user.type == "module" and not construct.codebase.callee(construct.module, user)]
    if remote and is_exclusive:
        text = "If a remote module gives the role a policy, an apply revokes that, as it does today."
        yield construct.note("behaviour", text, f"passed to {', '.join(call.address for call in remote)}")
