"""Which grants each type of resource stands for."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from ..iam.catalog import (
    GRANT_TYPES,
    GROUPS_OF_USER,
    INLINE_POLICY,
    MANAGED_POLICY_ARNS,
    OLD_ATTACHMENT,
    PRINCIPAL_LISTS,
    PRINCIPAL_TYPES,
    ROLE,
    USERS_OF_GROUP,
    GrantType,
)
from .model import Attributes

Relation = Literal["managed", "inline", "group"]
GrantKey = tuple[str | None, ...]  # Some fields of a grant, to look it up by
ROLE_ARGUMENT_FOR: dict[Relation, str] = {"inline": INLINE_POLICY.name, "managed": MANAGED_POLICY_ARNS.name}
SINGLE = {name: type for name, type in GRANT_TYPES.items() if not type.is_exclusive}
EXCLUSIVE = {name: type for name, type in GRANT_TYPES.items() if type.is_exclusive}
GRANTING_TYPES = {*GRANT_TYPES, *PRINCIPAL_TYPES, OLD_ATTACHMENT, USERS_OF_GROUP, GROUPS_OF_USER}


class ConcreteGrant(NamedTuple):
    """One principal having one policy, by their names in the account. None is a name known only after apply.

    A grant with no policy also stands for the whole list of the principal's policies of that relation.
    """

    kind: str
    principal: str | None
    relation: Relation
    policy: str | None  # an ARN, an inline policy's name, or the group that a user is in
    document: str | None = None

    @property
    def identity(self) -> GrantKey:
        return self.kind, self.principal, self.relation, self.policy

    @property
    def holder(self) -> GrantKey:
        """The principal as IAM knows it, which does not tell names apart by case."""
        return self.kind, self.principal and self.principal.lower()

    @property
    def key(self) -> GrantKey:
        """Like `identity`, and equal for principals whose names differ only in case."""
        return *self.holder, self.relation, self.policy

    @property
    def whole_list(self) -> "ConcreteGrant":
        return ConcreteGrant(self.kind, self.principal, self.relation, None)


def exclusive_list(resource_type: str, values: Attributes | None) -> ConcreteGrant | None:
    """The whole list of policies that an exclusive resource manages. None for any other resource."""
    type = EXCLUSIVE.get(resource_type)
    return _whole_list(type, values) if type and values else None


def _whole_list(type: GrantType, values: Attributes) -> ConcreteGrant:
    relation: Relation = "inline" if type.is_inline else "managed"
    return ConcreteGrant(type.principal, name_in(values, type.principal_argument), relation, None)


def concrete_grants(resource_type: str, values: Attributes | None) -> Iterator[ConcreteGrant]:
    if values is None:
        return
    if type := GRANT_TYPES.get(resource_type):
        yield from _listed_grants(type, values)
    elif resource_type == OLD_ATTACHMENT:
        for argument, kind in PRINCIPAL_LISTS.items():
            for principal in values.texts(argument):
                yield ConcreteGrant(kind, principal, "managed", name_in(values, "policy_arn"))
    elif resource_type == ROLE:
        yield from _role_grants(values)
    elif resource_type == USERS_OF_GROUP:
        yield from (ConcreteGrant("user", user, "group", name_in(values, "group")) for user in values.texts("users"))
    elif resource_type == GROUPS_OF_USER:
        yield from (ConcreteGrant("user", name_in(values, "user"), "group", group) for group in values.texts("groups"))


def _listed_grants(type: GrantType, values: Attributes) -> list[ConcreteGrant]:
    kind, principal, relation, _, _ = _whole_list(type, values)
    if type.is_exclusive:
        return [ConcreteGrant(kind, principal, relation, policy) for policy in values.texts(type.policy_argument)]
    document = values.text("policy") if type.is_inline else None
    return [ConcreteGrant(kind, principal, relation, name_in(values, type.policy_argument), document)]


def name_in(values: Attributes, attribute: str) -> str | None:
    """A name or an ARN. None if it is unknown, or empty because the provider has yet to generate it."""
    return values.text(attribute) or None


def _role_grants(values: Attributes) -> Iterator[ConcreteGrant]:
    role = name_in(values, "name")
    for arn in values.texts(MANAGED_POLICY_ARNS.name):
        yield ConcreteGrant("role", role, "managed", arn)
    for block in values.blocks(INLINE_POLICY.name):
        name, document = (block.text("name"), block.text("policy")) if block else (None, None)
        if name != "" and document != "":  # without either, a block grants nothing
            yield ConcreteGrant("role", role, "inline", name, document)
