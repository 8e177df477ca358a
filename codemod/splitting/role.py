"""What both role rules do: grants that repeat with their role, an exclusive list, and ordering."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..expressions import Code, is_call, is_true, references, text_of
from ..holds import Held, Risk
from ..iam.catalog import OLD_ATTACHMENT, RoleArgument
from ..iam.fights import fights_of_role, rivals_of
from ..iam.grants import provider_key
from ..iam.role_grants import Standalone
from ..iam.sameness import Sameness
from ..migration import Argument, Comments, Migration, NewResource
from ..migration.repetition import GRANT, GRANT_KEY, Condition, Instances, Listed, collect, without_slash
from ..notes import Note
from ..terraform.analysis import EMPTY, can_be_blank, trace
from ..terraform.reading import Declaration, ignored_changes
from .construct import Construct, Element
from .old_references import export_notes, redirect_readers
from .ordering import no_longer_waiting, refuse_cycle, role_consumers
from .owners import grant_to_role, listable_grants


class Exclusivity(NamedTuple):
    """What a role's exclusive resource is made from. Under `conditions`, the role may have only the listed policies."""

    conditions: tuple[Condition, ...] = ()
    own_list: Code | None = None  # ARNs that the exclusive resource attaches itself, with no standalone grants
    comments: Comments = Comments()


def split_role(
    construct: Construct,
    argument: RoleArgument,
    elements: Sequence[Element],
    exclusivity: Exclusivity | None,
    reused: Sequence[Declaration] = (),
    risks: Sequence[Risk] = (),
) -> Migration:
    """Moves the role's argument into a grant for each element and an exclusive resource. Raises Held.

    `reused` are standalone grants that stand in for a part of the argument.
    """
    construct.require_known_arguments()
    has_own_list = bool(exclusivity and exclusivity.own_list)
    if elements or has_own_list:
        _refuse_provisioners(construct)
    fights = fights_of_role(construct.codebase, construct.values.scope, argument)
    notes = [*construct.fight_notes(fights), *export_notes(construct, argument.name)]
    if construct.ignores(argument.name):  # The argument then counted only when the role was created.
        exclusivity = None
    elif exclusivity and not construct.wants_exclusive:
        exclusivity = None
        text = "An apply no longer removes policies that others give the role."
        notes.append(construct.note("not-exclusive", text, f"was `{argument.name}`"))

    standalone = listable_grants(construct, argument) if exclusivity else []
    grants = [_grant(construct, argument, element, has_siblings=len(elements) > 1) for element in elements]
    exclusive = _exclusive(construct, argument, grants, standalone, exclusivity) if exclusivity else None

    # What used the role waits for the grants. The exclusive resource stands for them if it attaches the policies
    # itself, or if that shortens a long `depends_on` and adds no standalone grant to it.
    listed_too = [found.block.address for found in standalone]
    awaited = [*(grant.address for grant in grants), *(block.address for block in reused)]
    needed_by_awaited = [address for block in reused for address in _needs_besides_role(block)]
    if exclusive and (has_own_list or (len(awaited) > 2 and not standalone and exclusive.instances.repeats_like_old)):
        awaited, needed_by_awaited = [exclusive.address], listed_too
    ordered, unordered = role_consumers(construct) if awaited else ([], [])
    refuse_cycle(construct, ordered, needed_by_awaited)
    redirect, readers = redirect_readers(construct, argument.name, exclusive)
    refuse_cycle(construct, readers, listed_too)

    return Migration(
        construct.declaration,
        dropped=construct.items,
        resources=[*grants, exclusive] if exclusive else grants,
        settings={block.address: Argument("role", _role_id(construct)) for block in reused},
        dependencies={consumer.address: awaited for consumer in ordered},
        waiters=[*ordered, *readers],
        redirect=redirect,
        notes=[*notes, *_unordered_notes(construct, unordered, bool(exclusive))],
        risks=[*risks, *_risks(construct, argument, grants, exclusive)],
    )


def _needs_besides_role(reused: Declaration) -> list[str]:
    """What a reused grant still waits for once it names the role directly."""
    others = (item for item in reused.block.attributes if item.name != "role")
    return [reference.address for item in others for reference in references(item.value)]


def _risks(
    construct: Construct, argument: RoleArgument, grants: Sequence[NewResource], exclusive: NewResource | None
) -> Iterator[Risk]:
    if grants:
        yield from construct.ignored_changes_risks(argument.name)
    if construct.is_kept and not exclusive and not all(grant.instances.repeats_like_old for grant in grants):
        reason = "with `destroy = false` and no exclusive list, a policy that leaves the code would stay"
        yield Risk("side-effects", reason)


def _refuse_provisioners(construct: Construct) -> None:
    for provisioner in construct.declaration.block.blocks("provisioner"):
        command = provisioner.attribute("command")
        # A plain `sleep` only waits for the new role to spread through IAM, and needs no policies.
        if not (command and re.fullmatch(r"sleep \d+s?", text_of(command.value) or "")):
            raise Held("side-effects", "the role's provisioner would run while the role has no policies")


def _role_id(construct: Construct) -> Code:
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


def _grant(construct: Construct, argument: RoleArgument, element: Element, has_siblings: bool) -> NewResource:
    """The standalone grant for one element of the role's argument."""
    type, loop, document = argument.grant, element.loop, element.document
    if loop and provider_key(construct.declaration):  # The exclusive list tells the roles apart by their keys.
        loop = loop._replace(escapes_old_key=True)
    is_only_loop = loop is not None and len(construct.items) == 1
    role, policy = Argument("role", _role_id(construct)), Argument(type.policy_argument, element.code, element.comments)
    ignored = f"{policy.name}, {document.name}" if document else policy.name
    rivals = () if type.is_inline else rivals_of(construct.codebase, [grant_to_role(construct, argument, element)])
    resource = NewResource(
        type,
        construct.labels.claim(type.name, construct.label, element.hint, is_only_loop, has_siblings),
        Instances(construct.repetition, element.conditions, loop),
        (policy, role, document) if document else (role, policy),
        element.origin,
        may_be_missing=bool(rivals),
        above=element.above,
        lifecycle=(f"ignore_changes = [{ignored}]",) if construct.ignores(argument.name) else (),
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
    same_role = f"{GRANT}.role == {_role_id(construct)}"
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
        test = f"contains(coalesce({GRANT}.roles, []), {_role_id(construct)})" if is_list else same_role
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
        (Argument(type.principal_argument, _role_id(construct)), policies),
        origin=1 + (construct.items[-1].end if grants else 0),
    )
    return _beside_role(construct, resource)


def _of_same_instance(grant: NewResource) -> str:
    """A test that the key of one of the grant's instances belongs to the role's present instance."""
    if grant.instances.old_repetition.argument == "count":
        return f'startswith("${{{GRANT_KEY}}}/", "${{count.index}}/")'
    if grant.instances.loop:
        role_key = without_slash(Code("each.key"))
        return f'startswith({GRANT_KEY}, "${{{role_key}}}/")'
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
    """Notes on the role's users that cannot take a `depends_on`: data sources and module calls."""
    # A policy document only spells the role's ARN out.
    if waited := [user.address for user in users if not user.address.startswith("data.aws_iam_policy_document.")]:
        yield no_longer_waiting(construct, waited)
    remote = [user for user in users if user.type == "module" and not construct.codebase.callee(construct.module, user)]
    if remote and is_exclusive:
        text = "If a remote module gives the role a policy, an apply revokes that, as it does today."
        yield construct.note("behaviour", text, f"passed to {', '.join(call.address for call in remote)}")
