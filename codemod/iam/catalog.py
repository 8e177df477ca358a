"""The IAM resource types that grant: whom they name, what they give, and how they are imported."""

from typing import Literal, NamedTuple

PrincipalKind = Literal["role", "user", "group"]
PRINCIPALS: tuple[PrincipalKind, ...] = ("role", "user", "group")
PRINCIPAL_TYPES: dict[str, PrincipalKind] = {f"aws_iam_{principal}": principal for principal in PRINCIPALS}
ROLE = "aws_iam_role"
MANAGED_POLICY = "aws_iam_policy"
OLD_ATTACHMENT = "aws_iam_policy_attachment"
USERS_OF_GROUP = "aws_iam_group_membership"
GROUPS_OF_USER = "aws_iam_user_group_membership"
# The arguments in which an old attachment lists its principals
PRINCIPAL_LISTS: dict[str, PrincipalKind] = {f"{principal}s": principal for principal in PRINCIPALS}


class GrantType(NamedTuple):
    """A resource type that gives one principal one policy or, if it is exclusive, exactly a list of them."""

    name: str
    principal: PrincipalKind
    is_inline: bool
    is_exclusive: bool

    @property
    def principal_argument(self) -> str:
        return f"{self.principal}_name" if self.is_exclusive else self.principal

    @property
    def policy_argument(self) -> str:
        if self.is_exclusive:
            return "policy_names" if self.is_inline else "policy_arns"
        return "name" if self.is_inline else "policy_arn"

    @property
    def import_arguments(self) -> tuple[str, ...]:
        """The arguments whose values, joined by `import_separator`, make the import ID."""
        return (self.principal_argument,) if self.is_exclusive else (self.principal_argument, self.policy_argument)

    @property
    def import_separator(self) -> str:
        return ":" if self.is_inline else "/"


def grant_type(principal: PrincipalKind, *, is_inline: bool = False, is_exclusive: bool = False) -> GrantType:
    if is_exclusive:
        suffix = "policies_exclusive" if is_inline else "policy_attachments_exclusive"
    else:
        suffix = "policy" if is_inline else "policy_attachment"
    return GrantType(f"aws_iam_{principal}_{suffix}", principal, is_inline, is_exclusive)


_ALL_TYPES = [
    grant_type(principal, is_inline=is_inline, is_exclusive=is_exclusive)
    for principal in PRINCIPALS
    for is_inline in (False, True)
    for is_exclusive in (False, True)
]
GRANT_TYPES = {type.name: type for type in _ALL_TYPES}


class RoleArgument(NamedTuple):
    """A deprecated argument of a role, and the two resource types that take over its job."""

    name: str
    grant: GrantType
    exclusive: GrantType

    @property
    def standalone_types(self) -> tuple[str, ...]:
        """The other resources that can give the role a policy of this kind."""
        return (self.grant.name,) if self.grant.is_inline else (self.grant.name, OLD_ATTACHMENT)


INLINE_POLICY = RoleArgument(
    "inline_policy", grant_type("role", is_inline=True), grant_type("role", is_inline=True, is_exclusive=True)
)
MANAGED_POLICY_ARNS = RoleArgument("managed_policy_arns", grant_type("role"), grant_type("role", is_exclusive=True))
ROLE_ARGUMENTS = {argument.name: argument for argument in (INLINE_POLICY, MANAGED_POLICY_ARNS)}
FORCE_DETACH = "force_detach_policies"  # The argument that lets a role be destroyed while it has policies

_META_ARGUMENTS = {"count", "for_each", "provider", "depends_on", "lifecycle", "provisioner", "connection"}
_ARGUMENTS = {
    OLD_ATTACHMENT: {"name", "policy_arn", *PRINCIPAL_LISTS},
    ROLE: {
        *("name", "name_prefix", "path", "description", "tags", "tags_all", "assume_role_policy"),
        *(FORCE_DETACH, "max_session_duration", "permissions_boundary"),
        *ROLE_ARGUMENTS,
    },
    **{
        name: {type.principal_argument, type.policy_argument, *(("name_prefix", "policy") if type.is_inline else ())}
        for name, type in GRANT_TYPES.items()
    },
}


def known_arguments(type: str) -> set[str]:
    """The arguments that a role, an old attachment or a standalone grant can have, up to AWS provider 6."""
    return _ARGUMENTS[type] | _META_ARGUMENTS


def is_policy_or_grant(type: str | None) -> bool:
    return type in GRANT_TYPES or type in (MANAGED_POLICY, OLD_ATTACHMENT)
